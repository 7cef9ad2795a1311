//! `partwise record`: a trace of a live cluster.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use super::options::{ConfigArgs, flag, logged, positive_duration};
use crate::config;
use crate::daemon::{self, TraceFile};

const EXAMPLES: &str = "\
Examples:
  partwise record monday.jsonl.gz --bootstrap-servers kafka:9092 --duration 1h
  partwise record close.jsonl --config partwise.toml --interval 1s --duration 5m

A trace holds names, hosts and offsets, but no message and no secret.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The trace to write; a name that ends in .gz is compressed, and - is standard output
    out: PathBuf,
    /// How long to record
    #[arg(long, default_value = "15m", value_parser = positive_duration, allow_hyphen_values = true)]
    duration: Duration,
    /// The mean time between samples [default: sampling.interval]
    #[arg(long, value_name = "DURATION", allow_hyphen_values = true)]
    interval: Option<String>,
    /// Replace the trace if it exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    config: ConfigArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut sources = args.config.sources();
    sources.flags.extend(flag("--interval", "sampling.interval", args.interval));
    let config = logged(config::load_for_kafka(&sources)?);
    daemon::record(&config, &TraceFile { path: args.out, overwrite: args.force }, args.duration)?;
    Ok(ExitCode::SUCCESS)
}
