//! `partwise health`: a health check for images that have no HTTP client.

use std::process::ExitCode;
use std::time::Duration;

use partwise_sources::io::address::Address;
use partwise_sources::io::http::Trust;

use super::options::{FileArgs, ListenArgs};
use super::print;
use crate::config;
use crate::daemon::client::{self, Access};

/// Under Docker's own limit of 30 s, so that the cause gets printed.
const TIMEOUT: Duration = Duration::from_secs(10);

const EXAMPLES: &str = "\
Examples:
  partwise health
  partwise health --config /etc/partwise/partwise.toml --ready

It finds the daemon's port, and whether it speaks TLS, in the same settings as `partwise run`.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Also require a fresh sample from Kafka
    #[arg(long)]
    ready: bool,
    #[command(flatten)]
    listen: ListenArgs,
    #[command(flatten)]
    file: FileArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut sources = args.file.sources();
    sources.flags.extend(args.listen.flag());
    let http = config::load(&sources)?.http;
    let host = match http.listen.host.as_str() {
        "0.0.0.0" => "127.0.0.1",
        "::" => "::1",
        host => host,
    };
    let address = Address { host: host.to_owned(), port: http.listen.port };
    let scheme = if http.tls.is_some() { "https" } else { "http" };
    let path = if args.ready { "readyz" } else { "healthz" };
    let access = Access { credentials: None, trust: Trust::Any, timeout: TIMEOUT };
    client::get(&format!("{scheme}://{address}/{path}"), &access)?;
    print(if args.ready { "ready" } else { "ok" })?;
    Ok(ExitCode::SUCCESS)
}
