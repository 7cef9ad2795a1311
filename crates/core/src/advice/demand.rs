//! One topic's inputs to the sizing algorithms, and their results for a given processing time.

use super::hysteresis::SizingInputs;
use crate::model::capacity::MessageSize;
use crate::model::facts::TopicFacts;
use crate::model::policy::{Policy, TopicRule};
use crate::model::time::Seconds;
use crate::model::units::BytesPerSecond;
use crate::sizing::{self, Factors, Plan};

pub struct Demand<'a> {
    pub facts: &'a TopicFacts,
    pub rule: &'a TopicRule,
    pub factors: Factors,
    pub growth: f64,
    /// The growth is that of a what-if.
    pub is_supposed: bool,
    pub brokers: u32,
    /// Messages a second over the last window, times the factor of a what-if.
    pub present: f64,
    /// The recurring peak times growth. It can only understate, so it may prove a shortage.
    pub peak: f64,
    /// The same, but before the first window is full it goes by the rate so far: partitions should
    /// be added once, and by enough.
    pub likely_peak: f64,
}

impl<'a> Demand<'a> {
    pub fn new(name: &str, facts: &'a TopicFacts, policy: &'a Policy, brokers: u32) -> Demand<'a> {
        let (rule, growth) = (policy.topic(name), policy.growth(name));
        let peak = facts.peak.map_or(0.0, |peak| peak.rate);
        let first_window = facts.watched < policy.advice.peak_window.as_secs_f64();
        let so_far = facts.mean_rate.filter(|_| first_window).unwrap_or(0.0);
        Demand {
            facts,
            rule,
            factors: Factors {
                load_factor: policy.load_factor(name),
                failure_tolerance: policy.failure_tolerance(name),
            },
            growth,
            is_supposed: policy.what_if.growth_of(name).is_some(),
            brokers,
            present: facts.window_rate.unwrap_or(0.0)
                * policy.what_if.growth_of(name).unwrap_or(1.0),
            peak: sizing::product(peak, growth),
            likely_peak: sizing::product(peak.max(so_far), growth),
        }
    }

    pub fn partitions(&self) -> u32 {
        self.facts.partitions
    }

    /// The peak before growth. In the first window it is the rate so far, which the mean never exceeds.
    pub fn measured_peak(&self) -> Option<f64> {
        let peak = self.facts.peak?.rate;
        Some(if self.likely_peak > self.peak { self.facts.mean_rate.unwrap_or(peak) } else { peak })
    }

    /// The share of a worker that may be used: L × F.
    pub fn usable_share(&self) -> f64 {
        self.factors.load_factor * self.factors.failure_tolerance
    }

    /// The busy workers that the partitions allow, with headroom.
    pub fn capacity(&self) -> f64 {
        f64::from(self.partitions()) * self.usable_share()
    }

    pub fn inputs(&self) -> SizingInputs {
        SizingInputs {
            partitions: self.partitions(),
            brokers: self.brokers,
            growth: self.growth,
            usable_share: self.usable_share(),
        }
    }

    pub fn producer_time(&self) -> Option<Seconds> {
        self.rule.producer_time.map(sizing::seconds)
    }

    pub fn min_producers(&self) -> u32 {
        self.producer_time().map_or(1, |time| self.minimum(self.likely_peak, time))
    }

    pub fn minimum(&self, rate: f64, seconds: Seconds) -> u32 {
        sizing::minimum(rate, seconds, self.factors)
    }

    /// The algorithm's result for a group that needs so many consumers.
    pub fn plan(&self, min_consumers: u32) -> Plan {
        let consumers = min_consumers.max(self.rule.min_consumers.unwrap_or(0));
        sizing::from_minimums(self.min_producers(), consumers, self.brokers, self.factors)
    }

    /// The fewest partitions that carry the bytes of so many messages a second.
    pub fn bandwidth_minimum(&self, rate: f64) -> Option<u32> {
        sizing::bandwidth_minimum(
            self.throughput(rate)?,
            self.rule.partition_write,
            self.rule.partition_read,
        )
    }

    pub fn throughput(&self, rate: f64) -> Option<BytesPerSecond> {
        let size = MessageSize::of(self.rule.message_size, self.facts)?;
        Some(BytesPerSecond(sizing::product(rate, size.bytes)))
    }

    /// How many times the bytes of its peak the partitions carry.
    pub fn bandwidth_growth(&self) -> Option<f64> {
        let all = self.rule.partition_bandwidth()? * f64::from(self.partitions());
        Some(all / self.throughput(self.likely_peak / self.growth)?.0)
    }

    pub fn by_bandwidth(&self) -> Option<u32> {
        let minimum = self.bandwidth_minimum(self.likely_peak / self.growth)?;
        Some(sizing::by_bandwidth(
            minimum,
            self.rule.min_consumers.unwrap_or(0),
            self.growth,
            self.brokers,
        ))
    }

    /// The larger of the two algorithms' results.
    pub fn result(&self, min_consumers: Option<u32>) -> Option<u32> {
        min_consumers.map(|minimum| self.plan(minimum).partitions).max(self.by_bandwidth())
    }

    /// The fewest consumers of so many partitions whose busiest stays within the headroom, since
    /// partitions are handed out whole. The busiest is the one that has the hottest partition.
    pub fn consumers(&self, partitions: u32, busy_workers: f64) -> u32 {
        let count = f64::from(partitions);
        let hottest = self.facts.hottest_share.max(1.0 / count);
        let other = (1.0 - hottest) / (count - 1.0);
        let room = self.usable_share() / busy_workers - hottest;
        // The allowance keeps rounding from costing a consumer where the load fits exactly.
        let others = (room / other + 1e-9).floor() as u32;
        partitions.div_ceil(others.saturating_add(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn consumers(partitions: u32, hottest_share: f64, busy_workers: f64) -> u32 {
        let (facts, policy) =
            (TopicFacts { partitions, hottest_share, ..TopicFacts::default() }, Policy::default());
        Demand::new("orders", &facts, &policy, 3).consumers(partitions, busy_workers)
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
