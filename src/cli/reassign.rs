//! `partwise reassign`: a plan for Kafka's reassignment tool. partwise never carries it out.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use partwise_core::model::BrokerId;
use partwise_core::model::capacity::BrokerLoad;
use partwise_core::model::observation::{Broker, Observation, PartitionLayout};
use partwise_core::model::review::{Review, TopicReview};
use partwise_core::model::units::BytesPerSecond;
use partwise_core::model::what_if::WhatIf;
use partwise_core::pipeline::Pipeline;
use partwise_core::reassign::{self, Placement};
use partwise_core::source::Source;
use partwise_sources::kafka::KafkaSource;

use super::{ConfigArgs, RemoteArgs, Usage, print};
use crate::output::report::{PlainFormat, Reassignment};

const EXAMPLES: &str = "\
Examples:
  partwise reassign --output plan.json                 From the running daemon, which knows the traffic
  partwise reassign -b kafka:9092 --brokers 1,2,3,4 > plan.json
  partwise reassign --format text                      Only list the moves

With --bootstrap-servers or --config it reads the cluster itself, and otherwise asks the daemon.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The ids of the brokers that should hold the replicas [default: all]
    #[arg(long, value_name = "ID,ID,...", value_delimiter = ',', value_parser = broker_id)]
    brokers: Vec<BrokerId>,
    /// Write the plan to this file instead of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(long, requires = "output")]
    force: bool,
    /// The bandwidth that copying may take on each broker
    #[arg(long, value_name = "BANDWIDTH", default_value = "50MB/s", allow_hyphen_values = true)]
    throttle: BytesPerSecond,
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
    let cluster = &review.cluster;
    if let Some(service) = cluster.service.filter(|service| service.balances_itself()) {
        bail!("{} places replicas itself, and would undo or refuse a plan", service.title());
    }
    let targets = targets(&args.brokers, &cluster.brokers)?;
    let (current, unsettled) = placements(&review)?;
    let broker = |load: &BrokerLoad| Some(Broker { id: load.id?, rack: load.rack.clone() });
    let brokers: Vec<Broker> = cluster.brokers.iter().filter_map(broker).collect();
    let planned = reassign::plan(&current, &brokers, &targets).map_err(Usage)?;
    if let Some(left_out) = brokers.iter().find(|broker| !targets.contains(&broker.id)) {
        bail!(
            "cannot empty broker {}: the plan would leave internal and excluded topics on it, \
             __consumer_offsets among them",
            left_out.id
        );
    }

    let plan = Reassignment {
        current: &current,
        planned: &planned,
        unsettled,
        brokers: &brokers,
        targets: &targets,
        tool_flags: &cluster.tool_flags,
        throttle: args.throttle,
        file: args.output.as_deref(),
    };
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
    let source = KafkaSource::new(config.kafka, config.sampling)?;
    let observation = source.sample(&pipeline.read_plan());
    if let Observation::Silence { error, .. } = &observation {
        bail!("cannot read the cluster: {error}");
    }
    pipeline.learn(&observation);
    Ok((*pipeline.review().review).clone())
}

fn targets(asked: &[BrokerId], brokers: &[BrokerLoad]) -> anyhow::Result<Vec<BrokerId>> {
    let known: Vec<BrokerId> = brokers.iter().filter_map(|broker| broker.id).collect();
    if let Some(unknown) = asked.iter().find(|id| !known.contains(id)) {
        bail!(Usage(format!(
            "--brokers takes ids, and the cluster has no {unknown}: only {known:?}"
        )));
    }
    let chosen = |id: &BrokerId| asked.is_empty() || asked.contains(id);
    let mut down = brokers.iter().filter(|broker| !broker.up).filter_map(|broker| broker.id);
    if let Some(id) = down.find(chosen) {
        bail!("broker {id} is down; wait for it");
    }
    Ok(known.into_iter().filter(chosen).collect())
}

/// The partitions that may be moved, and how many may not.
fn placements(review: &Review) -> anyhow::Result<(Vec<Placement>, usize)> {
    let up = |id| review.cluster.brokers.iter().any(|broker| broker.id == Some(id) && broker.up);
    // During a reassignment a partition lists its old and new replicas together, and a plan made
    // from that list would keep them all. Without a leader, there is nothing to copy from.
    let settled = |at: &PartitionLayout| {
        at.leader.is_some() && at.replicas.iter().all(|id| at.in_sync.contains(id) || !up(*id))
    };
    let mut topics: Vec<&TopicReview> = review.topics.iter().collect();
    topics.sort_by_key(|topic| &topic.topic);
    let (mut placements, mut unsettled) = (Vec::new(), 0);
    for topic in topics {
        let (name, capacity) = (&topic.topic, &topic.capacity);
        let layout = capacity.layout.as_ref();
        let layout =
            layout.with_context(|| format!("the replicas of {name:?} could not be read"))?;
        let peak = topic.peak_messages_per_second.unwrap_or(0.0);
        unsettled += layout.iter().filter(|at| !settled(at)).count();
        for (partition, at) in (0..).zip(layout.iter()).filter(|(_, at)| settled(at)) {
            let share = capacity.partition_shares.get(partition as usize).copied();
            let traffic = peak * share.map_or(1.0 / layout.len() as f64, f64::from);
            placements.push(Placement {
                topic: name.clone(),
                partition,
                replicas: at.replicas.to_vec(),
                traffic,
            });
        }
    }
    Ok((placements, unsettled))
}

/// An earlier plan is kept, since only it can lift its own throttle.
fn write(path: &Path, plan: &str, replace: bool) -> anyhow::Result<()> {
    if !replace && path.is_file() {
        bail!(Usage(format!("{} exists; --force replaces it", path.display())));
    }
    let written = File::create(path).and_then(|mut file| file.write_all(plan.as_bytes()));
    written.with_context(|| format!("cannot write {}", path.display()))
}
