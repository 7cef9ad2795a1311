//! A group's load, over all its topics.

use crate::model::Name;
use crate::model::facts::{Basis, Facts, GroupFacts, Load, ProcessingTime, SubscriptionFacts};
use crate::model::policy::GroupRule;
use crate::model::time::Seconds;
use crate::sizing;

pub struct GroupLoad<'a> {
    pub name: &'a Name,
    pub facts: &'a GroupFacts,
    pub rule: &'a GroupRule,
    /// Workers that the present traffic keeps busy.
    pub load: Load,
    /// Of its largest topic, and of all of them. They don't limit a share group.
    pub most_partitions: u32,
    pub all_partitions: u32,
    /// None of its topics can by itself be more than a worker for each partition gets through.
    pub each_topic_fits: bool,
}

impl<'a> GroupLoad<'a> {
    pub fn new(
        name: &'a Name,
        group: &'a GroupFacts,
        rule: &'a GroupRule,
        facts: &Facts,
    ) -> GroupLoad<'a> {
        let whole = (!group.topics.is_empty() && !group.blind).then_some(0.0);
        let mut load = Load { lower: 0.0, estimate: whole, upper: whole };
        let (mut most_partitions, mut all_partitions, mut each_topic_fits) = (0, 0_u32, true);
        let add = |sum: Option<f64>, more: Option<f64>| Some(sum? + more?);
        for (topic, consumer) in
            group.topics.iter().filter_map(|(name, c)| Some((facts.topics.get(name)?, c)))
        {
            let cost = present_cost(rule, consumer);
            let busy = |seconds: Option<Seconds>| match topic.window_rate? {
                0.0 => Some(0.0),
                rate => Some(rate * seconds?),
            };
            let upper = busy(cost.and_then(|cost| cost.upper));
            load.lower += busy(cost.and_then(|cost| cost.lower)).unwrap_or(0.0);
            load.estimate = add(load.estimate, busy(cost.and_then(|cost| cost.estimate)));
            load.upper = add(load.upper, upper);
            each_topic_fits &=
                !consumer.behind || upper.is_some_and(|busy| busy <= f64::from(topic.partitions));
            most_partitions = most_partitions.max(topic.partitions);
            all_partitions = all_partitions.saturating_add(topic.partitions);
        }
        if let Some(mixed) = group.mixed_load.filter(|_| rule.processing_time.is_none()) {
            load = Load {
                lower: load.lower.max(mixed.lower),
                estimate: mixed.estimate.or(load.estimate),
                upper: mixed.upper.into_iter().chain(load.upper).reduce(f64::min),
            };
        }
        if group.shares_partitions {
            (most_partitions, all_partitions) = (u32::MAX, u32::MAX);
        }
        GroupLoad {
            name,
            facts: group,
            rule,
            load,
            most_partitions,
            all_partitions,
            each_topic_fits,
        }
    }

    /// The estimate, or failing that the lower bound.
    pub fn likely_load(&self) -> f64 {
        self.load.estimate.unwrap_or(self.load.lower)
    }

    /// The workers that can be given a partition.
    pub fn usable_workers(&self) -> Option<f64> {
        Some(f64::from(self.facts.workers?.min(self.all_partitions).max(1)))
    }

    /// It has a worker for each partition of its widest topic, so the range assignor would leave further
    /// ones idle.
    pub fn fills_its_widest_topic(&self) -> bool {
        self.facts.workers >= Some(self.most_partitions)
    }

    pub fn utilization(&self) -> Option<f64> {
        let measured = self.facts.topics.values().any(|c| present_cost(self.rule, c).is_some());
        Some(self.load.estimate.filter(|_| measured)? / self.usable_workers()?)
    }
}

pub fn present_cost(rule: &GroupRule, consumer: &SubscriptionFacts) -> Option<ProcessingTime> {
    let configured =
        rule.processing_time.map(sizing::seconds).map(Some).map(|seconds| ProcessingTime {
            basis: Basis::Configured,
            lower: seconds,
            estimate: seconds,
            upper: seconds,
            age: None,
        });
    configured.or(consumer.processing)
}
