//! Sizing by processing time: enough partitions for the producers and for the consumers.

use super::exact::ceil_ratio;
use super::round_up;
pub use crate::model::policy::Factors;

/// The algorithm's result, with the steps that led to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Plan {
    pub partitions: u32,
    pub producers: u32,
    pub consumers: u32,
    pub producer_side: Side,
    pub consumer_side: Side,
    /// The first multiple of the lower aligned count that reaches the higher.
    pub multiple: u32,
}

/// The producers' or the consumers' count after each of the first three steps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Side {
    pub minimum: u32,
    pub padded: u32,
    pub aligned: u32,
}

impl Side {
    fn new(minimum: u32, brokers: u32, factors: Factors) -> Side {
        let minimum = minimum.max(1);
        let padded = self::minimum(f64::from(minimum), 1.0, factors);
        Side { minimum, padded, aligned: align(padded, brokers) }
    }

    /// The workers to run on so many partitions, so that each has the same number of them.
    pub fn workers(self, partitions: u32) -> u32 {
        if partitions.is_multiple_of(self.aligned) { self.aligned } else { partitions }
    }
}

/// The fewest workers that handle `rate` messages a second, at `seconds` each, with headroom.
pub fn minimum(rate: f64, seconds: f64, factors: Factors) -> u32 {
    ceil_ratio(&[rate, seconds], &[factors.load_factor, factors.failure_tolerance]).max(1)
}

/// Pads both minimums, aligns them to the brokers and picks a partition count that suits both.
pub fn from_minimums(
    min_producers: u32,
    min_consumers: u32,
    brokers: u32,
    factors: Factors,
) -> Plan {
    let producer_side = Side::new(min_producers, brokers, factors);
    let consumer_side = Side::new(min_consumers, brokers, factors);
    let (partitions, multiple) = combine(producer_side.aligned, consumer_side.aligned);
    Plan {
        partitions,
        producers: producer_side.workers(partitions),
        consumers: consumer_side.workers(partitions),
        producer_side,
        consumer_side,
        multiple,
    }
}

/// Rounds up to a multiple of the brokers or, below their count, to a divisor of it.
pub fn align(count: u32, brokers: u32) -> u32 {
    if count >= brokers {
        return round_up(count, brokers);
    }
    (1..=brokers.isqrt())
        .filter(|divisor| brokers.is_multiple_of(*divisor))
        .flat_map(|divisor| [divisor, brokers / divisor])
        .filter(|divisor| *divisor >= count)
        .min()
        .unwrap_or(brokers)
}

/// The partition count for two aligned counts, and the multiple that was weighed against the higher.
pub(super) fn combine(a: u32, b: u32) -> (u32, u32) {
    let (low, high) = (a.min(b), a.max(b));
    let multiple = round_up(high, low);
    (if high - low > multiple - high { multiple } else { high }, multiple)
}
