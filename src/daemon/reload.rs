//! Reads the config again on SIGHUP. It takes effect whole, or not at all.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;
use tracing::{error, info, warn};

use super::http::{Rules, Site};
use super::published::Published;
use super::sampler::{Change, Control};
use super::{connect, logging, systemd};
use crate::config::{self, Config, Sources};

pub struct Reloader {
    pub sources: Sources,
    /// What is in force.
    pub config: Config,
    pub site: Arc<Site>,
    /// The demo's cluster and policy do not come from the config.
    pub simulated: bool,
}

impl Reloader {
    pub fn reload(&mut self, control: &mut Control, published: &Published) {
        systemd::reloading();
        let outcome = self.apply(control);
        published.edit().stats.reload_failed = outcome.is_err();
        match outcome {
            Ok(()) => info!("reloaded the config"),
            Err(cause) => error!(
                cause = format!("{cause:#}"),
                "the reload failed, so the old config stays in force"
            ),
        }
        systemd::ready();
    }

    fn apply(&mut self, control: &mut Control) -> anyhow::Result<()> {
        let load = if self.simulated { config::load } else { config::load_for_kafka };
        let mut new = load(&self.sources)?;
        let old = &self.config;
        // A pipe that has been read, or a file caught halfway through being written, would drop the password.
        let is_empty = |file: &PathBuf| file.metadata().is_ok_and(|file| file.len() == 0);
        let emptied = self.sources.file.as_ref().is_some_and(is_empty) && new != *old;
        ensure!(!emptied, "the config file is empty, or cannot be read twice");
        let rules = Rules::new(&new)?;
        if !self.simulated {
            let same_source = (&new.kafka, &new.sampling) == (&old.kafka, &old.sampling);
            let source = if same_source { None } else { Some(connect(&new)?) };
            control.change(Change {
                policy: new.policy(),
                save_interval: new.state.save_interval,
                prometheus: new.prometheus.clone(),
                kafka_exporter: new.metrics.kafka_exporter,
                source,
            });
        }
        self.site.set_rules(rules);
        keep("http.listen", &mut new.http.listen, &old.http.listen);
        keep("state.enabled", &mut new.state.enabled, &old.state.enabled);
        keep("state.dir", &mut new.state.dir, &old.state.dir);
        keep("log.format", &mut new.log.format, &old.log.format);
        logging::apply(new.log);
        self.config = new;
        Ok(())
    }
}

fn keep<T: PartialEq + Clone>(key: &str, new: &mut T, old: &T) {
    if new != old {
        warn!("{key} has changed, which takes a restart");
        new.clone_from(old);
    }
}
