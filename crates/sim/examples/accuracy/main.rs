//! The program behind `bench/accuracy` and `bench/autoscaling`.

mod autoscaling;
mod coverage;
mod probes;
mod traces;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;

use partwise_sim::score::sweep::{Sweep, Workload, judge, obey};

/// Prints how close partwise comes to the truth. docs/measurements.md explains the figures.
#[derive(Parser)]
#[command(bin_name = "bench/accuracy")]
enum Command {
    /// The tables of `traces`, `probes` and `sweep`
    All,
    /// Truth, estimate, bounds and status of each recording
    Traces,
    /// One recording's timeline
    Trace {
        name: String,
        /// Seconds between the samples that are kept
        #[arg(default_value_t = 10.0)]
        every: f64,
        /// Samples to leave out at the start
        #[arg(default_value_t = 0)]
        skip: usize,
    },
    /// Recordings with probes, by utilisation, and the timeline of the one named
    Probes { folder: Option<PathBuf>, name: Option<String> },
    /// Seeded random workloads, each with an operator who follows the advice
    Sweep {
        #[arg(default_value_t = SWEEP)]
        count: u64,
        #[arg(default_value_t = 0)]
        first_seed: u64,
    },
    /// The timelines of single workloads of the sweep
    Seed {
        #[arg(required = true)]
        seeds: Vec<u64>,
    },
    /// A workload of the sweep, as an entry for hard_cases.toml
    Case { seed: u64, what_is_hard: String },
    /// How soon probes get round many groups on 6 brokers
    Coverage {
        #[arg(default_value_t = 300)]
        groups: usize,
        #[arg(default_value_t = 1)]
        seed: u64,
    },
    /// Simulated weeks under the autoscaling signal, beside scaling by lag
    Weeks(autoscaling::Weeks),
    /// Each change that the signal made in those weeks
    Course(autoscaling::Weeks),
}

/// The workloads of a sweep, unless another count is given.
const SWEEP: u64 = 1_000;

fn main() -> Result<()> {
    match Command::parse() {
        Command::All => {
            traces::print_table();
            probes::print(None, None);
            print_sweep(SWEEP, 0)?;
        }
        Command::Traces => traces::print_table(),
        Command::Trace { name, every, skip } => traces::print_timeline(&name, every, skip)?,
        Command::Probes { folder, name } => {
            let folder = folder.map(std::path::absolute).transpose()?;
            probes::print(folder.as_deref(), name.as_deref());
        }
        Command::Sweep { count, first_seed } => print_sweep(count, first_seed)?,
        Command::Seed { seeds } => seeds.into_iter().for_each(print_seed),
        Command::Case { seed, what_is_hard } => {
            let entry = BTreeMap::from([(what_is_hard, Workload::draw(seed))]);
            print!("{}", toml::to_string(&entry)?);
        }
        Command::Coverage { groups, seed } => {
            ensure!(coverage::print(groups, seed), "the coverage falls short");
        }
        Command::Weeks(weeks) => autoscaling::print_tables(&weeks),
        Command::Course(weeks) => autoscaling::print_course(&weeks),
    }
    Ok(())
}

fn print_sweep(count: u64, first_seed: u64) -> Result<()> {
    let sweep = Sweep::obeyed(first_seed..first_seed + count);
    println!("{sweep}");
    ensure!(sweep.passes() && sweep.cures(), "the sweep falls short");
    Ok(())
}

fn print_seed(seed: u64) {
    let workload = Workload::draw(seed);
    let (mut verdict, mut watch) = judge(&workload);
    obey(&workload, &mut watch, &mut verdict);
    println!("{workload}");
    workload.topics.iter().for_each(|topic| print!("{}", watch.timeline.of(&topic.name)));
    println!("{}", verdict.outcome.steps.join("\n"));
    println!("{}", verdict.complaints.join("\n"));
}
