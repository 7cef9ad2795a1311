//! Finds the state directory: the one that is configured, or else one in the user's own.

use std::env;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::Context;
use partwise_core::pipeline::Memory;
use tracing::{info, warn};

use super::state_dir::StateDir;
use crate::config::Config;

/// `None` if no history is to be kept. A directory that nobody asked for is no reason not to start.
pub fn open(config: &Config) -> anyhow::Result<Option<(StateDir, Memory)>> {
    if !config.state.enabled {
        info!("history will end with this process, as state.enabled is false");
        return Ok(None);
    }
    if let Some(dir) = &config.state.dir {
        return StateDir::open(dir, config).map(Some);
    }
    match open_default(config) {
        Ok(opened) => Ok(Some(opened)),
        Err(error) => {
            warn!(
                "history will end with this process, unless --state-dir gives it a place: {error:#}"
            );
            Ok(None)
        }
    }
}

fn open_default(config: &Config) -> anyhow::Result<(StateDir, Memory)> {
    let client = config.kafka.client_config()?;
    let servers = client.get("bootstrap.servers").unwrap_or_default();
    let dir = state_home()?.join("partwise").join(folder_name(servers));
    // Private, as the XDG Base Directory Specification asks.
    let created = DirBuilder::new().recursive(true).mode(0o700).create(&dir);
    created.with_context(|| format!("cannot create {}", dir.display()))?;
    let opened = StateDir::open(&dir, config)?;
    info!("history is kept in {}; --no-state keeps none", dir.display());
    Ok(opened)
}

fn state_home() -> anyhow::Result<PathBuf> {
    let path = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    (path("XDG_STATE_HOME").or_else(|| Some(path("HOME")?.join(".local/state"))))
        .context("neither XDG_STATE_HOME nor HOME is set")
}

/// A cluster's id is unknown until it answers, so its folder is named after its first server in the
/// order of the alphabet.
fn folder_name(servers: &str) -> String {
    let first =
        servers.split(',').map(str::trim).filter(|it| !it.is_empty()).min().unwrap_or_default();
    let safe = first.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '-', "_");
    format!("kafka-{safe:.200}")
}

#[test]
fn a_folder_is_named_after_one_server_whatever_their_order_and_stays_in_its_place() {
    assert_eq!(["b:9092, a:9092", "a:9092,b:9092,"].map(folder_name), ["kafka-a_9092"; 2]);
    assert_eq!(folder_name("../[::1]:9092"), "kafka-..____1__9092");
}
