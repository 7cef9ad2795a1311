//! How work falls on consumers, given that partitions are handed out whole. Advice, its remedies and
//! the autoscaling signal all count consumers with this.

/// Keeps rounding from costing a consumer where the load fits exactly.
const ALLOWANCE: f64 = 1e-9;

/// One group's work on one topic.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Workload {
    /// The consumers that it would keep busy all the time: messages a second times seconds for each.
    pub busy: f64,
    pub partitions: u32,
    /// The busiest partition's share of the messages. Less than an even share counts as an even one.
    pub hottest_share: f64,
}

impl Workload {
    /// The share of the messages that goes to the busiest of so many consumers: the one that has the
    /// hottest partition, if it also has the most partitions.
    pub fn busiest_share(&self, consumers: u32) -> f64 {
        let count = f64::from(self.partitions.max(1));
        let hottest = self.hottest_share.max(1.0 / count);
        let others = self.partitions.div_ceil(consumers.max(1)).max(1) - 1;
        hottest + f64::from(others) * (1.0 - hottest) / (count - 1.0).max(1.0)
    }

    /// The share of its time for which that consumer is busy.
    pub fn busiest_load(&self, consumers: u32) -> f64 {
        self.busy * self.busiest_share(consumers)
    }

    /// The fewest consumers of which none is busy for more than `usable` of its time, or else one for
    /// each partition.
    pub fn fewest_consumers(&self, usable: f64) -> u32 {
        fewest_consumers(self.partitions, usable, |consumers| self.busiest_load(consumers))
    }
}

/// The fewest consumers whose `busiest_load` is at most `usable`, or else `most`.
pub fn fewest_consumers(most: u32, usable: f64, busiest_load: impl Fn(u32) -> f64) -> u32 {
    let mut too_few = 0;
    let mut enough = most.max(1);
    while enough - too_few > 1 {
        let count = too_few + (enough - too_few) / 2;
        if busiest_load(count) <= usable + ALLOWANCE {
            enough = count;
        } else {
            too_few = count;
        }
    }
    enough
}

#[cfg(test)]
mod tests {
    use super::Workload;

    fn consumers(partitions: u32, hottest_share: f64, busy: f64) -> u32 {
        Workload { busy, partitions, hottest_share }.fewest_consumers(0.792)
    }

    #[test]
    fn consumers_are_counted_by_the_busiest_one() {
        assert_eq!(consumers(7, 0.0, 3.0), 7, "two partitions would keep one 86% busy");
        assert_eq!(consumers(7, 0.0, 2.7), 4);
        assert_eq!(consumers(12, 0.0, 0.0), 1);
        assert_eq!(consumers(1, 1.0, 5.0), 1);
    }

    #[test]
    fn a_hot_partition_is_never_given_company() {
        assert_eq!(consumers(6, 0.0, 2.0), 3);
        assert_eq!(consumers(6, 0.58, 2.0), 6);
    }
}
