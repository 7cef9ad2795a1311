//! Refuses observations that no cluster could have given, before the pipeline relies on them.

use std::collections::BTreeSet;

use partwise_core::model::client_metrics::ClientMetrics;
use partwise_core::model::observation::{
    GroupSample, Observation, Probe, Reading, Sample, TopicSample,
};
use partwise_core::model::past::PastTopic;
use partwise_core::model::time::{LATEST, Time};
use partwise_core::model::{Name, Offsets};

/// In one topic. Kafka's controller refuses to create a hundredth of this at once.
const MAX_PARTITIONS: usize = 1_000_000;

/// Partitions in one sample, each counted once for its topic and once for every group on it. The
/// pipeline keeps something for each, and a short line can name a large topic many times.
const MAX_POSITIONS: usize = 10_000_000;

type Checked = Result<(), String>;

pub fn check(observation: &Observation) -> Checked {
    time(observation.time())?;
    match observation {
        Observation::Sample(sample) => check_sample(sample),
        Observation::Probe(probe) => check_probe(probe),
        Observation::Silence { .. } => Ok(()),
        Observation::ClientMetrics(metrics) => check_client_metrics(metrics),
        Observation::Past(past) => past.topics.iter().try_for_each(|(name, topic)| {
            check_past(topic).map_err(|cause| format!("topic {name:?}: {cause}"))
        }),
    }
}

fn check_client_metrics(metrics: &ClientMetrics) -> Checked {
    amount("seconds", Some(metrics.seconds))?;
    metrics.groups.values().flatten().try_for_each(|reading| amount("busy", Some(reading.busy)))
}

fn check_past(topic: &PastTopic) -> Checked {
    offsets(&topic.ends)?;
    [topic.read, topic.chart.start].into_iter().try_for_each(time)?;
    for day in &topic.days {
        time(day.peak_at)?;
        amount("a day's figure", Some(day.peak.min(day.messages).min(day.seconds)))?;
    }
    for cost in topic.costs.values().flatten() {
        time(cost.time)?;
        if ![0.0, cost.lower, cost.estimate.unwrap_or(cost.lower), cost.upper].is_sorted() {
            return Err("a cost's bounds must lie around its estimate, and above 0".to_owned());
        }
    }
    Ok(())
}

fn check_sample(sample: &Sample) -> Checked {
    amount("uptime", sample.uptime)?;
    amount("duration", sample.duration)?;
    amount("round_trip", sample.round_trip)?;
    amount("throttled", Some(sample.throttled))?;
    let (mut widest, mut named) = (0, sample.topics.len());
    for (name, topic) in &sample.topics {
        if let Reading::Read(topic) = topic {
            check_topic(topic).map_err(|cause| format!("topic {name:?}: {cause}"))?;
            widest = widest.max(topic.end.len());
        }
    }
    for (name, group) in &sample.groups {
        if let Reading::Read(group) = group {
            check_group(group).map_err(|cause| format!("group {name:?}: {cause}"))?;
            let assigned = group.members.values().map(|member| member.assignment.len());
            named += group.committed.len() + assigned.sum::<usize>();
        }
    }
    // Most samples would fit even if every topic were the widest, so that no name has to be looked up.
    if widest.saturating_mul(named) <= MAX_POSITIONS {
        return Ok(());
    }
    match positions(sample) {
        ..=MAX_POSITIONS => Ok(()),
        count => Err(format!(
            "its topics and groups have {count} partitions, over the limit of {MAX_POSITIONS}"
        )),
    }
}

fn positions(sample: &Sample) -> usize {
    let partitions = |name: &Name| match sample.topics.get(name) {
        Some(Reading::Read(topic)) => topic.end.len(),
        _ => 0,
    };
    let mut count: usize = sample.topics.keys().map(partitions).sum();
    for group in sample.groups.values() {
        let Reading::Read(group) = group else { continue };
        let assigned = group.members.values().flat_map(|member| member.assignment.keys());
        let topics: BTreeSet<&Name> = group.committed.keys().chain(assigned).collect();
        count += topics.into_iter().map(partitions).sum::<usize>();
    }
    count
}

fn check_topic(topic: &TopicSample) -> Checked {
    topic.time.map_or(Ok(()), time)?;
    amount("retention_seconds", topic.config.and_then(|config| config.retention_seconds))?;
    if let Some(storage) = topic.config.and_then(|config| config.storage) {
        amount("segment", storage.segment.seconds)?;
        amount("local_retention", storage.local_retention.and_then(|limit| limit.seconds))?;
    }
    amount("mean_bytes", topic.records.map(|records| records.mean_bytes))?;
    [Some(&topic.end), topic.start.as_ref(), topic.local_start.as_ref(), topic.stable.as_ref()]
        .into_iter()
        .flatten()
        .try_for_each(offsets)
}

fn check_group(group: &GroupSample) -> Checked {
    group.time.map_or(Ok(()), time)?;
    group.committed.values().try_for_each(offsets)?;
    let mut assigned = group.members.values().flat_map(|member| member.assignment.values());
    assigned.try_for_each(|partitions| indexes(partitions))
}

fn check_probe(probe: &Probe) -> Checked {
    indexes(&probe.partitions)?;
    for read in &probe.reads {
        time(read.committed_at)?;
        time(read.end_at)?;
        if [&read.committed, &read.end].iter().any(|row| row.len() != probe.partitions.len()) {
            return Err("a probe's read must have one offset for each of its partitions".to_owned());
        }
    }
    Ok(())
}

fn time(time: Time) -> Checked {
    if (0.0..=LATEST.0).contains(&time.0) {
        return Ok(());
    }
    Err(format!("the time {:?} is not in seconds since 1970", time.0))
}

fn amount(field: &str, value: Option<f64>) -> Checked {
    match value {
        Some(value) if value < 0.0 => Err(format!("{field} is negative ({value:?})")),
        _ => Ok(()),
    }
}

fn offsets(offsets: &Offsets) -> Checked {
    match offsets.len() {
        ..=MAX_PARTITIONS => Ok(()),
        count => Err(format!("{count} partitions are over the limit of {MAX_PARTITIONS}")),
    }
}

fn indexes(partitions: &[u32]) -> Checked {
    match partitions.iter().find(|&&index| index as usize >= MAX_PARTITIONS) {
        Some(index) => Err(format!("partition {index} is over the limit of {MAX_PARTITIONS}")),
        None => Ok(()),
    }
}
