//! The command line. Each command has a module with its `Args` and its `run`.

mod check;
mod exit;
mod health;
mod import;
mod options;
mod plan;
mod reassign;
mod record;
mod replay;
mod report;
mod run;
mod wait;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

pub use self::exit::{Usage, print};
pub use self::options::{ConfigArgs, RemoteArgs};
use crate::schemas::Schema;

const EXAMPLES: &str = "\
Examples:
  partwise demo                                  Try it on a simulated cluster
  partwise import --prometheus prometheus:9090   Review a real one from its history
  partwise run --bootstrap-servers kafka:9092    Watch it; metrics on 127.0.0.1:10308
  partwise report                                Ask the running daemon what needs doing

Results go to standard output, logs to standard error.
The exit code is 0 on success, 1 on failure, and 2 for bad usage or config.";

/// Tells how many partitions and consumers each Kafka topic needs, from offsets alone
#[derive(Parser)]
#[command(name = "partwise", version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Watch a cluster, and serve advice as metrics, JSON and a page
    Run(run::Args),
    /// Run the daemon on a simulated cluster that shows every status
    Demo(run::DemoArgs),
    /// Print the capacity review from the offsets that Prometheus holds, with no Kafka login
    Import(import::Args),
    /// Try the config on the cluster, and say which setting or permission is missing
    Check(check::Args),
    /// Calculate partitions, producers and consumers, with no cluster
    Plan(plan::Args),
    /// Print a running daemon's capacity review, or its answer to a what-if
    Report(report::Args),
    /// Wait until a running daemon sees that a step is done
    Wait(wait::Args),
    /// Plan a reassignment that evens out replicas and leaders
    Reassign(reassign::Args),
    /// Write a trace of a live cluster
    Record(record::Args),
    /// Run a trace through the daemon's pipeline, and print the review
    Replay(replay::Args),
    /// Exit with 0 if the daemon on this machine is alive
    Health(health::Args),
    /// Print the JSON Schema of the review, or of the config
    #[command(after_help = "Example:\n  partwise schema config > partwise.schema.json")]
    Schema { of: Schema },
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  partwise completions bash > /etc/bash_completion.d/partwise"
    )]
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(error) => return exit::not_parsed(error),
    };
    let outcome = match command {
        Command::Run(args) => run::run(args),
        Command::Demo(args) => run::demo(args),
        Command::Import(args) => import::run(args),
        Command::Check(args) => check::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Report(args) => report::run(args),
        Command::Wait(args) => wait::run(args),
        Command::Reassign(args) => reassign::run(args),
        Command::Record(args) => record::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Health(args) => health::run(args),
        Command::Schema { of } => print(of.text()).map(|()| ExitCode::SUCCESS),
        Command::Completions { shell } => completions(shell),
    };
    outcome.unwrap_or_else(|error| exit::failed(&error))
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "partwise", &mut script);
    print(&String::from_utf8_lossy(&script))?;
    Ok(ExitCode::SUCCESS)
}
