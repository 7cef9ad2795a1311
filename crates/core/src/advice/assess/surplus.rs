//! How few partitions would have survived the worst that has been seen of a topic.

use super::bytes;
use super::demand::Demand;
use super::partitions::Readers;
use super::subscription::Subscription;
use crate::model::replicas::replication_factor;
use crate::model::time::Seconds;
use crate::sizing;

/// One replica may take at most this share of the smallest disk.
const DISK_SHARE: f64 = 0.5;

/// The count for the busiest day on record, if every live group takes `slowdown` times the longest that
/// it can. Unknown unless all groups are in sight, and each has an upper bound.
pub fn enough_at_worst(readers: &Readers, slowdown: f64) -> Option<u32> {
    let demand = readers.demand;
    if demand.context.policy.sampling.hides_groups() {
        return None;
    }
    let rate = worst_rate(demand);
    let mut most = None;
    for subscription in readers.live() {
        most = most.max(Some(demand.minimum(rate, longest_time(subscription)? * slowdown)));
    }
    let for_bytes = demand.bandwidth_minimum(rate).max(for_disks(demand)).unwrap_or(0);
    Some(demand.advice(Some(most?))?.max(demand.spread(for_bytes)))
}

/// Messages a second, with growth.
pub fn worst_rate(demand: &Demand) -> f64 {
    let days = demand.facts.daily_peaks.iter().map(|day| f64::from(day.rate));
    days.fold(demand.measured_peak().unwrap_or(0.0), f64::max) * demand.growth
}

/// The time is that of a whole member. One that works on its partitions side by side may take that many
/// times as long on each, and would lose what fewer partitions take from it.
fn longest_time(subscription: &Subscription) -> Option<Seconds> {
    let group = subscription.group;
    let is_known = group.facts.one_at_a_time
        || group.rule.parallelism.is_some()
        || subscription.has_declared_time();
    let workers = group.facts.workers.unwrap_or(1).max(1);
    let lanes = if is_known { 1 } else { subscription.demand.partitions().div_ceil(workers) };
    Some(subscription.longest_time()? * f64::from(lanes))
}

/// The fewest partitions whose replicas each fit a disk.
fn for_disks(demand: &Demand) -> Option<u32> {
    let dirs = demand.context.facts.log_dirs.iter().flat_map(|dirs| dirs.iter());
    let smallest = dirs.filter_map(|dir| dir.size_bytes).min()?;
    let disk = bytes::disk(demand);
    let copies = replication_factor(demand.facts.layout.as_deref()?);
    let all_copies = disk.projected_bytes.or(disk.stored_bytes)?;
    Some(sizing::ceil_ratio(&[all_copies], &[copies.into(), DISK_SHARE, smallest as f64]))
}
