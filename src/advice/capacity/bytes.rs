//! Messages turned into bytes: bandwidth, and the disk that retention and replication take.

use super::Subject;
use super::replication::factor;
use crate::model::capacity::{Disk, MessageSize};
use crate::model::review::TopicReview;
use crate::model::time::DAY;

pub(super) fn assess(topic: &mut TopicReview, subject: &Subject) {
    let records = subject.measured.records.filter(|sample| sample.records > 0);
    let size = MessageSize::of(subject.rule.message_size, records);
    let in_bytes = |messages: Option<f64>| Some(messages? * size?.bytes);

    let capacity = &mut topic.capacity;
    capacity.message_size = size;
    capacity.keyed = records.map(|sample| sample.keyed);
    capacity.bytes_per_second = in_bytes(topic.messages_per_second);
    capacity.peak_bytes_per_second = in_bytes(topic.peak_messages_per_second);
    capacity.disk = size.and_then(|size| disk(subject, size.bytes)).unwrap_or_default();
}

fn disk(subject: &Subject, message_bytes: f64) -> Option<Disk> {
    let measured = subject.measured;
    let bytes = message_bytes * f64::from(factor(measured.layout.as_ref()?));
    // Compaction leaves gaps, so offsets no longer count what is kept.
    let countable = measured.config.is_some_and(|config| !config.compacted);
    let stored = measured.retained_messages.filter(|_| countable);
    let rate = measured.mean_rate.map(|rate| rate * subject.growth);
    let kept = rate.and_then(|rate| {
        let partitions = 0..measured.partitions as usize;
        let kept = |partition| {
            let rate = rate * subject.share(partition);
            Some(retention_seconds(subject, rate, Some(message_bytes))? * rate)
        };
        partitions.map(kept).sum::<Option<f64>>()
    });
    Some(Disk {
        stored_bytes: stored.map(|messages| messages as f64 * bytes),
        daily_bytes: rate.map(|rate| rate * DAY * bytes),
        // A topic that has been growing already holds more than its mean rate would leave.
        projected_bytes: kept.map(|kept| kept.max(stored.unwrap_or(0) as f64) * bytes),
    })
}

/// How long a partition that takes `rate` messages a second keeps one: until its age or the
/// partition's size reaches the limit.
pub(super) fn retention_seconds(
    subject: &Subject,
    rate: f64,
    message_bytes: Option<f64>,
) -> Option<f64> {
    let config = subject.measured.config?;
    let by_size = config.retention_bytes.zip(message_bytes);
    // A partition that takes nothing never fills; the largest finite time keeps products at 0.
    let by_size = by_size.map(|(limit, bytes)| (limit as f64 / (bytes * rate)).min(f64::MAX));
    config.retention_seconds.into_iter().chain(by_size).reduce(f64::min)
}
