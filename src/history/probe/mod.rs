//! Learns the processing time of workers that keep up, from close watches of their offsets.

mod fit;
mod study;
mod watch;

pub use self::study::Study;
use self::watch::Watch;
use super::group::GroupHistory;
use super::topic::TopicHistory;
use super::worker::Worker;
use crate::model::observation::{GroupState, Probe};
use crate::model::time::{Seconds, Time};

/// Messages a second on one worker. Above this, a queue comes and goes between two reads.
pub const FASTEST: f64 = 100.0;

/// How probing as a whole is going.
#[derive(Debug, Default)]
pub struct Probing {
    /// Until when the requests sent so far have used up the budget.
    pub paid_until: Option<Time>,
    /// When the last probe ended.
    pub ended: Time,
    /// Probes in a row that the brokers were too slow for.
    pub setbacks: u32,
}

/// The workers that read only this topic, each with its partitions and its messages a second,
/// busiest first.
pub fn workers<'a>(
    group: &'a GroupHistory,
    name: &str,
    topic: &TopicHistory,
    window: Seconds,
) -> Vec<(&'a [u32], f64)> {
    let (rate, all) =
        (topic.meter.last(window).rate().unwrap_or(0.0), topic.received.iter().sum::<f64>());
    let of = |worker: &'a Worker| {
        let partitions = worker
            .assignment
            .get(name)
            .filter(|_| worker.assignment.len() == 1 && worker.threads == 1)?;
        let received: f64 =
            partitions.iter().filter_map(|partition| topic.received.get(*partition as usize)).sum();
        Some((&partitions[..], rate * received / all)).filter(|(_, rate)| *rate > 0.0)
    };
    let mut workers: Vec<_> = group.workers.iter().filter_map(of).collect();
    workers.sort_by(|a, b| b.1.total_cmp(&a.1));
    workers
}

pub fn learn(
    probe: &Probe,
    group: &mut GroupHistory,
    topic: &TopicHistory,
    now: Time,
    window: Seconds,
) {
    if let Some(consumer) = group.consumers.get_mut(&probe.topic) {
        consumer.probed = now;
    }
    let (Some(first), Some(last)) = (probe.reads.first(), probe.reads.last()) else { return };
    let seconds = last.end_at - first.committed_at;
    // Slow brokers, or a rebalance during the probe, leave work waiting for no fault of the cost.
    if probe.cut_short || group.state == GroupState::Rebalancing || group.reshuffled > now - seconds
    {
        return;
    }
    let workers = workers(group, &probe.topic, topic, window);
    let watched: Vec<_> = workers
        .iter()
        .filter(|(partitions, _)| partitions.iter().all(|p| probe.partitions.contains(p)))
        .collect();
    let Some(anchor) = watched.first().map(|(_, rate)| 1.0 / rate) else { return };
    let watches: Vec<_> =
        watched.iter().map(|(partitions, _)| Watch::of(probe, partitions)).collect();
    let Some(consumer) = group.consumers.get_mut(&probe.topic) else { return };
    consumer.study.take_if(|study| !study.fits(anchor, now));
    let study = consumer.study.get_or_insert_with(|| Study::new(anchor, now));
    if let Some(measured) = study.add(&watches, seconds / probe.reads.len() as f64, now) {
        consumer.cost.add(measured);
    }
}
