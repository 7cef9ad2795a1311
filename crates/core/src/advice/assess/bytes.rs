//! Messages turned into bytes: the disk that retention and replication take, and how long a message is kept.

use super::demand::Demand;
use crate::model::capacity::{Disk, MessageSize};
use crate::model::facts::TopicFacts;
use crate::model::observation::TopicConfig;
use crate::model::policy::TopicRule;
use crate::model::replicas::replication_factor;
use crate::model::time::DAY;

/// What a message adds to one replica. A size that was configured or sampled knows no compression.
pub fn size_on_disk(topic: &TopicFacts, size: Option<MessageSize>) -> Option<f64> {
    topic.on_disk.message_bytes.or(size.map(|size| size.bytes))
}

pub fn disk(demand: &Demand) -> Disk {
    let measured = demand.facts;
    let message_bytes = size_on_disk(measured, demand.message_size());
    let copies = measured.layout.as_deref().map(|layout| f64::from(replication_factor(layout)));
    let all_copies = |bytes: Option<f64>| Some(bytes? * copies?);
    // Offsets do not count what is on disk once compaction has left gaps, or the oldest lie elsewhere.
    let countable = measured.config.is_some_and(|c| !c.compacted && c.local_retention().is_none());
    let counted = measured.retained_messages.filter(|_| countable).zip(message_bytes);
    let counted = all_copies(counted.map(|(messages, bytes)| messages as f64 * bytes));
    let stored = measured.on_disk.bytes.map(|bytes| bytes as f64).or(counted);
    let rate =
        measured.mean_rate.zip(message_bytes).map(|(rate, bytes)| rate * demand.growth * bytes);
    let kept = rate.zip(measured.config).and_then(|(rate, config)| {
        let partitions = 0..measured.partitions as usize;
        partitions.map(|index| replica_limit(config, rate * measured.share(index))).sum()
    });
    Disk {
        stored_bytes: stored,
        daily_bytes: all_copies(rate.map(|rate| rate * DAY)),
        // A topic that has been growing already holds more than its mean rate would leave.
        projected_bytes: all_copies(kept).map(|kept| kept.max(stored.unwrap_or(0.0))),
    }
}

/// The mean size of a replica that takes so many bytes a second, once retention is full. Only whole
/// segments are deleted, so it holds half of one more than retention asks for.
pub fn replica_limit(config: TopicConfig, rate: f64) -> Option<f64> {
    let segment = config.storage.and_then(|storage| storage.segment.reached_at(rate));
    Some(config.kept_locally().reached_at(rate)? + segment.unwrap_or(0.0) / 2.0)
}

/// How long the busiest partition keeps a message: until its age or the partition's size reaches the limit.
pub fn retention_seconds(topic: &TopicFacts, rule: &TopicRule) -> Option<f64> {
    let config = topic.config?;
    let busiest = (0..topic.partitions as usize).map(|p| topic.share(p)).fold(0.0, f64::max);
    let rate = topic.mean_rate.into_iter().chain(topic.rate).fold(0.0, f64::max) * busiest;
    let message_bytes = size_on_disk(topic, MessageSize::of(rule.message_size, topic));
    let by_size = config.retention_bytes.zip(message_bytes);
    // A partition that takes nothing never fills; the largest finite time keeps products at 0.
    let by_size = by_size.map(|(limit, bytes)| (limit as f64 / (bytes * rate)).min(f64::MAX));
    config.retention_seconds.into_iter().chain(by_size).reduce(f64::min)
}
