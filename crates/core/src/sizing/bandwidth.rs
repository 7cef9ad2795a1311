//! Sizing by bandwidth: enough partitions for the bytes that go in and out.

use super::exact::ceil_ratio;
use super::round_up;
use crate::model::units::BytesPerSecond;

/// The fewest partitions that carry `throughput` when each manages `limit`.
pub fn partitions_for(throughput: BytesPerSecond, limit: BytesPerSecond) -> u32 {
    ceil_ratio(&[throughput.0], &[limit.0]).max(1)
}

/// The fewest partitions that take `throughput` in and give it out. Unknown without either limit.
pub fn bandwidth_minimum(
    throughput: BytesPerSecond,
    write: Option<BytesPerSecond>,
    read: Option<BytesPerSecond>,
) -> Option<u32> {
    [write, read].into_iter().flatten().map(|limit| partitions_for(throughput, limit)).max()
}

/// Raises the minimum to the consumers planned, grows it and spreads it evenly over the brokers.
pub fn by_bandwidth(minimum: u32, min_consumers: u32, growth: f64, brokers: u32) -> u32 {
    let grown = ceil_ratio(&[f64::from(minimum.max(min_consumers)), growth], &[]);
    round_up(grown.max(1), brokers)
}
