//! `partwise reassign`: a plan for Kafka's reassignment tool. partwise never carries it out.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail, ensure};

use super::{ConfigArgs, RemoteArgs, Usage, print};
use crate::output::report::{PlainFormat, Reassignment};
use partwise_core::model::BrokerId;
use partwise_core::model::observation::Observation;
use partwise_core::model::read_plan::ReadPlan;
use partwise_core::model::review::Review;
use partwise_core::model::units::BytesPerSecond;
use partwise_core::model::what_if::WhatIf;
use partwise_core::pipeline::Pipeline;
use partwise_core::reassign::{Plan, Refusal, Wishes};
use partwise_core::source::Source;
use partwise_sources::kafka::KafkaSource;

/// Without a daemon, the traffic is what the logs grow by in this time.
const MEASURE_FOR: Duration = Duration::from_secs(3);

const EXAMPLES: &str = "\
Examples:
  partwise reassign --output plan.json                           From the running daemon
  partwise reassign -b kafka:9092 --brokers 1,2,4 -o plan.json   Empty broker 3
  partwise reassign --format text                                Only list the moves

With --bootstrap-servers or --config it reads the cluster itself, and otherwise asks the daemon.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The ids of the brokers that should hold the replicas; any other is emptied [default: all]
    #[arg(long, value_name = "ID,ID,...", value_delimiter = ',', value_parser = broker_id)]
    brokers: Vec<BrokerId>,
    /// Write the plan to this file instead of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(long, requires = "output")]
    force: bool,
    /// The bandwidth that the plan's partitions may take on each broker [default: their traffic, and
    /// 50MB/s for copying]
    #[arg(long, value_name = "BANDWIDTH", allow_hyphen_values = true)]
    throttle: Option<BytesPerSecond>,
    /// How full the plan may make a disk
    #[arg(long, value_name = "PERCENT", default_value_t = 85)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=100))]
    disk_limit: u8,
    /// What goes to standard output: the plan, or its moves and commands [default: json, or text
    /// with --output]
    #[arg(long, value_enum)]
    format: Option<PlainFormat>,
    #[command(flatten, next_help_heading = "The cluster")]
    config: ConfigArgs,
    #[command(flatten, next_help_heading = "The daemon")]
    daemon: RemoteArgs,
}

fn broker_id(text: &str) -> Result<BrokerId, &'static str> {
    text.trim().parse().map_err(|_| "expected broker ids, such as 1,2,3")
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let review = read(&args)?;
    let disk_limit = f64::from(args.disk_limit) / 100.0;
    let wishes = Wishes { keep: &args.brokers, throttle: args.throttle, disk_limit };
    let plan = match Plan::new(&review, &wishes) {
        Err(unknown @ Refusal::UnknownBroker { .. }) => bail!(Usage(unknown.to_string())),
        planned => planned?,
    };
    let tool_flags = &review.cluster.tool_flags;
    let plan = Reassignment { plan: &plan, tool_flags, file: args.output.as_deref() };
    if let Some(path) = &args.output {
        write(path, &plan.json(), args.force)?;
    }
    match (args.format, &args.output) {
        (Some(PlainFormat::Text), _) => print(&(plan.moves() + &plan.instructions()))?,
        (None, Some(_)) => print(&plan.instructions())?,
        _ => {
            print(&plan.json())?;
            _ = write!(std::io::stderr(), "{}", plan.instructions());
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// A review of the cluster itself if the command was told where it is, or else the daemon's.
fn read(args: &Args) -> anyhow::Result<Review> {
    let sources = args.config.sources();
    let direct = sources.file.is_some()
        || sources.flags.iter().any(|flag| flag.key.starts_with("kafka."))
        || sources.environment.iter().any(|(name, _)| name == "PARTWISE_KAFKA__BOOTSTRAP_SERVERS");
    if !direct {
        let review = args.daemon.review(&WhatIf::default(), None);
        let review =
            review.context("no --bootstrap-servers or --config, so the daemon was asked")?;
        let fresh = review.is_fresh();
        ensure!(fresh, "the daemon has no fresh sample of the cluster to plan from");
        return Ok(review);
    }
    let config = args.config.load()?;
    let mut pipeline = Pipeline::new(config.policy());
    let log_dirs = config.sampling.read_sizes;
    let source = KafkaSource::new(config.kafka, config.sampling)?;
    for pause in [Duration::ZERO, MEASURE_FOR] {
        std::thread::sleep(pause);
        let observation = source.sample(&ReadPlan { log_dirs, ..ReadPlan::default() });
        if let Observation::Silence { error, .. } = &observation {
            bail!("cannot read the cluster: {error}");
        }
        pipeline.learn(&observation);
    }
    Ok((*pipeline.review().review).clone())
}

/// An earlier plan is kept, since only it can lift its own throttle.
fn write(path: &Path, plan: &str, replace: bool) -> anyhow::Result<()> {
    if !replace && path.is_file() {
        bail!(Usage(format!("{} exists; --force replaces it", path.display())));
    }
    let written = File::create(path).and_then(|mut file| file.write_all(plan.as_bytes()));
    written.with_context(|| format!("cannot write {}", path.display()))
}
