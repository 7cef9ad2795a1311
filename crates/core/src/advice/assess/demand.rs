//! The load that one topic must carry, and what the sizing algorithms make of it.

use super::Context;
use super::load::{PeakShare, TOLERATED_DELAY};
use crate::advice::hysteresis::SizingInputs;
use crate::model::Name;
use crate::model::capacity::MessageSize;
use crate::model::facts::TopicFacts;
use crate::model::policy::TopicRule;
use crate::model::time::Seconds;
use crate::model::units::BytesPerSecond;
use crate::sizing::{self, Factors, Plan};

pub struct Demand<'a> {
    pub context: &'a Context<'a>,
    pub name: &'a Name,
    pub facts: &'a TopicFacts,
    pub rule: &'a TopicRule,
    pub factors: Factors,
    pub growth: f64,
    /// The factor that a what-if puts on this topic's traffic.
    pub supposed_factor: Option<f64>,
    /// Messages a second over the last window, times the factor of a what-if.
    pub present: f64,
    /// The recurring peak times growth. It can only understate, so it may prove a shortage.
    pub peak: f64,
    /// The same, but before the first window is full it goes by the rate so far: partitions should
    /// be added once, and by enough.
    pub likely_peak: f64,
}

impl<'a> Demand<'a> {
    pub fn new(name: &'a Name, facts: &'a TopicFacts, context: &'a Context<'a>) -> Demand<'a> {
        let policy = context.policy;
        let growth = policy.growth(name);
        let supposed_factor = policy.what_if.growth_of(name);
        let peak = facts.peak.map_or(0.0, |peak| peak.rate);
        let is_first_window = facts.watched < context.window();
        let rate_so_far = if is_first_window { facts.mean_rate.unwrap_or(0.0) } else { 0.0 };
        Demand {
            context,
            name,
            facts,
            rule: policy.topic(name),
            factors: policy.factors(name),
            growth,
            supposed_factor,
            present: facts.window_rate.unwrap_or(0.0) * supposed_factor.unwrap_or(1.0),
            peak: sizing::product(peak, growth),
            likely_peak: sizing::product(peak.max(rate_so_far), growth),
        }
    }

    pub fn partitions(&self) -> u32 {
        self.facts.partitions
    }

    /// The broker count that the algorithms align to.
    pub fn brokers(&self) -> u32 {
        self.context.brokers.unwrap_or(1)
    }

    /// The peak before growth. In the first window it is the rate so far, which the mean never exceeds.
    pub fn measured_peak(&self) -> Option<f64> {
        let peak = self.facts.peak?.rate;
        Some(if self.likely_peak > self.peak { self.facts.mean_rate.unwrap_or(peak) } else { peak })
    }

    pub fn peak_is_provisional(&self) -> bool {
        self.facts.peak.is_none_or(|peak| peak.provisional)
    }

    /// The share of a worker's time that may be used.
    pub fn usable_share(&self) -> f64 {
        self.factors.usable_share()
    }

    /// The busy workers that the partitions allow, with headroom.
    pub fn capacity(&self) -> f64 {
        f64::from(self.partitions()) * self.usable_share()
    }

    pub fn inputs(&self) -> SizingInputs {
        SizingInputs {
            partitions: self.partitions(),
            brokers: self.brokers(),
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

    /// The fewest workers for so many messages a second, at so many seconds each.
    pub fn minimum(&self, rate: f64, seconds: Seconds) -> u32 {
        sizing::minimum(rate, seconds, self.factors)
    }

    /// The time algorithm's result for a group that needs so many consumers.
    pub fn plan(&self, min_consumers: u32) -> Plan {
        let consumers = min_consumers.max(self.rule.min_consumers.unwrap_or(0));
        sizing::from_minimums(self.min_producers(), consumers, self.brokers(), self.factors)
    }

    pub fn is_compacted(&self) -> bool {
        self.facts.config.is_some_and(|config| config.compacted)
    }

    /// Whether the records that were sampled had keys.
    pub fn keyed(&self) -> Option<bool> {
        self.facts.records.filter(|sample| sample.records > 0).map(|sample| sample.keyed)
    }

    pub fn message_size(&self) -> Option<MessageSize> {
        MessageSize::of(self.rule.message_size, self.facts)
    }

    /// The bytes of so many messages.
    pub fn in_bytes(&self, messages: Option<f64>) -> Option<f64> {
        Some(messages? * self.message_size()?.bytes)
    }

    pub fn throughput(&self, rate: f64) -> Option<BytesPerSecond> {
        Some(BytesPerSecond(sizing::product(rate, self.message_size()?.bytes)))
    }

    /// The bytes of the peak count as its messages do for a group that has promised nothing.
    pub fn byte_share(&self) -> f64 {
        PeakShare::of(self, TOLERATED_DELAY).certain
    }

    /// The fewest partitions that carry the bytes of so many messages a second.
    pub fn bandwidth_minimum(&self, rate: f64) -> Option<u32> {
        let throughput = self.throughput(rate)?;
        sizing::bandwidth_minimum(throughput, self.rule.partition_write, self.rule.partition_read)
    }

    /// How many times the bytes of its peak the partitions carry.
    pub fn bandwidth_growth(&self) -> Option<f64> {
        let all = self.rule.partition_bandwidth()? * f64::from(self.partitions());
        Some(all / self.throughput(self.likely_peak / self.growth)?.0)
    }

    /// The bandwidth algorithm's result.
    pub fn by_bandwidth(&self) -> Option<u32> {
        self.by_bandwidth_over(self.brokers())
    }

    fn by_bandwidth_over(&self, brokers: u32) -> Option<u32> {
        let minimum = self.bandwidth_minimum(self.likely_peak * self.byte_share() / self.growth)?;
        let min_consumers = self.rule.min_consumers.unwrap_or(0);
        Some(sizing::by_bandwidth(minimum, min_consumers, self.growth, brokers))
    }

    /// A count that spreads evenly over the brokers, unless that would more than double it.
    pub fn spread(&self, count: u32) -> u32 {
        within_double(sizing::align(count, self.brokers()), count)
    }

    /// The partitions to advise for a group that needs so many consumers. It follows the algorithms, but
    /// spreads only within reason, and never falls as the traffic rises.
    pub fn advice(&self, min_consumers: Option<u32>) -> Option<u32> {
        let by_time = min_consumers.map(|minimum| {
            let plan = self.plan(minimum);
            self.spread(plan.consumer_side.padded.max(plan.producer_side.padded))
        });
        let unspread = self.by_bandwidth_over(1);
        let by_bytes =
            self.by_bandwidth().zip(unspread).map(|(spread, it)| within_double(spread, it));
        by_time.max(by_bytes)
    }

    /// The larger of the two algorithms' results.
    pub fn result(&self, min_consumers: Option<u32>) -> Option<u32> {
        min_consumers.map(|minimum| self.plan(minimum).partitions).max(self.by_bandwidth())
    }
}

fn within_double(spread: u32, count: u32) -> u32 {
    if spread <= count.saturating_mul(2) { spread } else { count }
}
