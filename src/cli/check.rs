//! `partwise check`: tries the config on the cluster, and says which step fails.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use anyhow::{Result, anyhow};
use partwise_core::advice::link_finding;
use partwise_core::history::link::LinkHistory;
use partwise_core::model::observation::{Observation, Reading, Sample, TopicSample};
use partwise_core::model::policy::{Policy, SamplingPolicy};
use partwise_core::model::read_plan::ReadPlan;
use partwise_core::model::units::counted;
use partwise_core::source::Source;
use partwise_sources::kafka::check::{AclChecker, CheckStep, Diagnosis, Stage, Verdict};
use partwise_sources::kafka::{KafkaSource, Route};
use partwise_sources::prometheus::api::Api;

use super::options::{logged, positive_duration};
use super::{ConfigArgs, print};
use crate::config::{self, Config, ConfigError, idle_rules, lapsed_acceptances};
use crate::output::report::PlainFormat;

const EXAMPLES: &str = "\
Examples:
  partwise check --config /etc/partwise/partwise.toml
  partwise check --offline --config partwise.toml
  PARTWISE_KAFKA__PROPERTIES_FILE=client.properties partwise check -b kafka:9093

The exit code is 0 if no step failed, 1 if one did, and 2 for a bad config.";

/// librdkafka counts a timeout in 32 bits of milliseconds.
const LONGEST_WAIT: Duration = Duration::from_secs(3_600);

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    config: ConfigArgs,
    /// Check the config alone, and connect to nothing
    #[arg(long)]
    offline: bool,
    /// How long to wait for each step
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = positive_duration)]
    timeout: Duration,
    /// How the result is printed
    #[arg(long, value_enum, default_value_t = PlainFormat::Text)]
    format: PlainFormat,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (config, diagnosis) = if args.offline {
        let config = logged(config::load(&args.config.sources())?);
        let refusal = |error| ConfigError(format!("{error:#}"));
        let diagnosis = diagnose_offline(&config).map_err(refusal)?;
        (config, diagnosis)
    } else {
        let config = args.config.load()?;
        let diagnosis = diagnose(&config, args.timeout.min(LONGEST_WAIT));
        (config, diagnosis)
    };
    let mut steps = diagnosis.steps;
    steps.iter_mut().for_each(|step| step.message = config.kafka.redact(&step.message));
    let ok = steps.iter().all(|step| step.outcome != Verdict::Failed);
    print(&match args.format {
        PlainFormat::Text => steps.iter().map(line).collect(),
        PlainFormat::Json => format!("{:#}\n", serde_json::json!({ "ok": ok, "steps": steps })),
    })?;
    Ok(if ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Fails where the daemon would refuse to start. A pipeline seldom has the daemon's secrets, so their
/// absence is only a warning.
fn diagnose_offline(config: &Config) -> Result<Diagnosis> {
    let mut diagnosis = Diagnosis::default();
    let in_part = |section: &str, absent: String| {
        format!("[{section}] was checked only in part: {absent} is not here")
    };
    if let Some(absent) = config.kafka.absent_source() {
        config.kafka.refuse_slips()?;
        diagnosis.note(Stage::Config, Verdict::Ok, "valid");
        diagnosis.note(Stage::Config, Verdict::Warning, in_part("kafka", absent));
    } else {
        diagnosis.describe_config(&config.kafka.client_config()?, &config.kafka);
    }
    if let Some(absent) = config.prometheus.absent_source() {
        diagnosis.note(Stage::Config, Verdict::Warning, in_part("prometheus", absent));
    } else if config.prometheus.url.is_some() {
        Api::new(&config.prometheus)?;
    }
    for warning in lapsed_acceptances(config, SystemTime::now().into()) {
        diagnosis.note(Stage::Config, Verdict::Warning, warning);
    }
    Ok(diagnosis)
}

fn diagnose(config: &Config, timeout: Duration) -> Diagnosis {
    let policy = SamplingPolicy { timeout, ..config.sampling.clone() };
    let reads_sizes = policy.read_sizes && !config.policy().hides_brokers();
    let mut diagnosis = Diagnosis::default();
    if let Some(acls) = diagnosis.connect(&config.kafka, timeout)
        && let Some(source) =
            diagnosis.attempt(Stage::Sample, KafkaSource::new(config.kafka.clone(), policy))
        && let Some(sample) = diagnosis.attempt(Stage::Sample, sample(&source, reads_sizes))
    {
        judge_describe_acls(&mut diagnosis, &acls, &sample);
        judge_settings(&mut diagnosis, &sample);
        if config.sampling.read_records {
            judge_reading(&mut diagnosis, &acls, &sample);
        }
        judge_transports(&mut diagnosis, &source, config.sampling.direct_reads);
        judge_rules(&mut diagnosis, config, &sample);
        if reads_sizes {
            judge_sizes(&mut diagnosis, &sample);
        }
        judge_link(&mut diagnosis, &sample, &config.policy());
        judge_sample(&mut diagnosis, &sample);
    }
    diagnosis
}

/// One sample as the daemon takes it, with the settings of every topic.
fn sample(source: &KafkaSource, log_dirs: bool) -> Result<Sample> {
    let take = |plan: &ReadPlan| match source.sample(plan) {
        Observation::Sample(sample) => Ok(sample),
        Observation::Silence { error, .. } => Err(anyhow!(error)),
        Observation::Probe(_) | Observation::ClientMetrics(_) | Observation::Past(_) => {
            Err(anyhow!("the cluster gave no sample"))
        }
    };
    let topics = take(&ReadPlan::default())?.topics.into_iter().map(|(name, _)| name);
    let plan = ReadPlan { configs: topics.collect(), log_dirs, ..ReadPlan::default() };
    // The source logs a missing permission, which the report is about to name anyway.
    tracing::subscriber::with_default(tracing::subscriber::NoSubscriber::default(), || take(&plan))
}

fn judge_describe_acls(diagnosis: &mut Diagnosis, acls: &AclChecker, sample: &Sample) {
    let kinds = [
        ("Topic", "topic", acls.may_describe_every_topic(), sample.topics.len()),
        ("Group", "group", acls.may_describe_every_group(), sample.groups.len()),
    ];
    for (resource, kind, sees_all, seen) in kinds {
        let missing = format!("missing Describe on {resource} '*'");
        let (outcome, message) = match sees_all {
            Ok(true) => (Verdict::Ok, format!("may describe every {kind}")),
            Ok(false) if seen == 0 => (Verdict::Failed, format!("{missing}: no {kind} is visible")),
            Ok(false) => {
                (Verdict::Warning, format!("{missing}: the advice ignores any hidden {kind}"))
            }
            Err(error) => (Verdict::Warning, error.to_string()),
        };
        diagnosis.note(Stage::Authorization, outcome, message);
    }
}

/// The source takes a refusal in silence, while any other failure leaves an error.
fn judge_settings(diagnosis: &mut Diagnosis, sample: &Sample) {
    let mut refused = read_topics(sample).filter(|(_, topic)| topic.config.is_none());
    if let Some((name, _)) = refused.next().filter(|_| sample.errors.is_empty()) {
        let more = match refused.count() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        let message = format!(
            "missing DescribeConfigs on Topic '{name}'{more}: retention and min.insync.replicas \
             stay unknown"
        );
        diagnosis.note(Stage::Authorization, Verdict::Failed, message);
    }
}

fn judge_reading(diagnosis: &mut Diagnosis, acls: &AclChecker, sample: &Sample) {
    let Some((name, _)) = read_topics(sample).next() else { return };
    let (outcome, message) = match acls.may_read(name) {
        Ok(true) => (Verdict::Ok, format!("may read records (tried on '{name}')")),
        Ok(false) => {
            (Verdict::Failed, format!("missing Read on Topic '{name}', for sampling.read_records"))
        }
        Err(error) => (Verdict::Warning, error.to_string()),
    };
    diagnosis.note(Stage::Authorization, outcome, message);
}

fn read_topics(sample: &Sample) -> impl Iterator<Item = (&str, &TopicSample)> {
    sample.topics.iter().filter_map(|(name, topic)| match topic {
        Reading::Read(topic) => Some((&**name, &**topic)),
        Reading::NotAsked | Reading::Failed => None,
    })
}

fn judge_transports(diagnosis: &mut Diagnosis, source: &KafkaSource, wants_direct: bool) {
    let mut by_route = BTreeMap::<Route, Vec<String>>::new();
    for (broker, route) in source.routes() {
        by_route.entry(route).or_default().push(broker.to_string());
    }
    for (route, brokers) in by_route {
        let as_wanted = !wants_direct || route == Route::Direct;
        let verdict = if as_wanted { Verdict::Ok } else { Verdict::Warning };
        let message = format!("reads broker {} {route}", brokers.join(", "));
        diagnosis.note(Stage::Sample, verdict, message);
    }
}

fn judge_rules(diagnosis: &mut Diagnosis, config: &Config, sample: &Sample) {
    let topics: Vec<&str> = sample.topics.keys().map(|name| &**name).collect();
    let groups: Vec<&str> = sample.groups.keys().map(|name| &**name).collect();
    for warning in idle_rules(config, &topics, &groups, sample.time) {
        diagnosis.note(Stage::Config, Verdict::Warning, warning);
    }
}

/// The permission is optional, so going without it is no warning.
fn judge_sizes(diagnosis: &mut Diagnosis, sample: &Sample) {
    let message = match sample.log_dirs.chunk_by(|a, b| a.broker == b.broker).count() {
        0 => "bytes and disks are not measured: that takes Describe on Cluster, and direct reads"
            .into(),
        told => format!(
            "measures bytes and disks on {told} of {}",
            counted(sample.brokers.len(), "broker")
        ),
    };
    diagnosis.note(Stage::Sample, Verdict::Ok, message);
}

fn judge_link(diagnosis: &mut Diagnosis, sample: &Sample, policy: &Policy) {
    if let Some(finding) = link_finding(LinkHistory::health_from(sample), policy) {
        diagnosis.note(Stage::Sample, Verdict::Warning, finding.message);
    }
}

fn judge_sample(diagnosis: &mut Diagnosis, sample: &Sample) {
    for error in &sample.errors {
        diagnosis.note(Stage::Sample, Verdict::Warning, error);
    }
    let partitions = read_topics(sample).map(|(_, topic)| topic.end.len());
    let message = format!(
        "brokers {}, topics {}, partitions {}, groups {}, failed reads {}",
        sample.brokers.len(),
        sample.topics.len(),
        partitions.sum::<usize>(),
        sample.groups.len(),
        sample.errors.len(),
    );
    diagnosis.note(Stage::Sample, Verdict::Ok, message);
}

fn line(step: &CheckStep) -> String {
    let outcome = match step.outcome {
        Verdict::Ok => "ok",
        Verdict::Warning => "warning",
        Verdict::Failed => "FAILED",
    };
    // Group names come from whoever runs a consumer, and must not steer the terminal.
    let message = step.message.replace(char::is_control, "\u{fffd}");
    format!("{outcome:<8} {:<15} {message}\n", step.stage.title())
}
