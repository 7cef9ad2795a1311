//! `partwise run` and `partwise demo`: the daemon, on a real cluster or on the simulated one.

use std::path::PathBuf;
use std::process::ExitCode;

use super::options::{ConfigArgs, FileArgs, ListenArgs, flag, logged};
use crate::config;
use crate::daemon::{self, TraceFile};

const EXAMPLES: &str = "\
Examples:
  partwise run --bootstrap-servers kafka-1:9092,kafka-2:9092
  partwise run --config /etc/partwise/partwise.toml --log-format json
  PARTWISE_ADVICE__LOAD_FACTOR=0.7 partwise run --listen 0.0.0.0:10308

Settings come from the defaults, then the config file, then PARTWISE_SECTION__KEY variables, then
flags. SIGHUP reloads them and keeps the history. SIGTERM saves the history and stops.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    listen: ListenArgs,
    /// Where history is kept across restarts [default: $STATE_DIRECTORY, or under ~/.local/state/partwise]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<String>,
    /// Keep no history: it ends with the process
    #[arg(long, conflicts_with = "state_dir")]
    no_state: bool,
    /// Also write everything that is observed to a trace, for replay
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Replace the trace if it exists
    #[arg(long, requires = "record")]
    force: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut sources = args.config.sources();
    sources.flags.extend(args.listen.flag());
    sources.flags.extend(flag("--state-dir", "state.dir", args.state_dir));
    sources.flags.extend(flag("--no-state", "state.enabled", args.no_state.then_some(false)));
    let config = logged(config::load_for_kafka(&sources)?);
    let trace = args.record.map(|path| TraceFile { path, overwrite: args.force });
    daemon::run(sources, config, trace)?;
    Ok(ExitCode::SUCCESS)
}

const DEMO_EXAMPLES: &str = "\
Examples:
  partwise demo          Then open http://127.0.0.1:10308, or run: partwise report

Of a config, only [http], [metrics] and [log] apply.";

#[derive(Debug, clap::Args)]
#[command(after_help = DEMO_EXAMPLES)]
pub struct DemoArgs {
    #[command(flatten)]
    listen: ListenArgs,
    #[command(flatten)]
    file: FileArgs,
}

pub fn demo(args: DemoArgs) -> anyhow::Result<ExitCode> {
    let mut sources = args.file.sources();
    sources.flags.extend(args.listen.flag());
    let config = logged(config::load(&sources)?);
    daemon::demo(sources, config)?;
    Ok(ExitCode::SUCCESS)
}
