//! A group's load, over all its topics.

use super::capacity::bytes::retention_seconds;
use crate::model::Name;
use crate::model::facts::{
    Basis, GroupFacts, Load, ProcessingTime, Role, SubscriptionFacts, TopicFacts,
};
use crate::model::policy::{GroupRule, Policy};
use crate::model::time::Seconds;
use crate::sizing;

/// Topics are read one after the other, so what was missed of their windows differs by up to this share.
const SAME_WINDOW: f64 = 0.05;
/// A test stops a group for at most this share of its promise, and of the wait that is a stall. The rest
/// is for restarting.
const STOP_SHARE: f64 = 0.8;
/// And for at most this share of the time for which a topic keeps a message.
const STOP_SHARE_OF_RETENTION: f64 = 0.25;

pub struct GroupLoad<'a> {
    pub name: &'a Name,
    pub facts: &'a GroupFacts,
    pub rule: &'a GroupRule,
    /// What it has promised: by its rule or, for a service, by default.
    pub max_lag: Option<Seconds>,
    /// More consumers did no more on one of its topics.
    pub limited_downstream: bool,
    /// Workers that the present traffic keeps busy, times the factors of a what-if.
    pub load: Load,
    /// Of its largest topic, and of all of them. They don't limit a share group.
    pub most_partitions: u32,
    pub all_partitions: u32,
    /// None of its topics can by itself be more than a worker for each partition gets through.
    pub each_topic_fits: bool,
    /// The longest that a test may stop it without a page, a broken promise or a loss on any of its topics.
    pub longest_stop: Seconds,
    /// The share of the window that `load` covers, if that is about the same for all its topics.
    watched_share: Option<f64>,
}

impl<'a> GroupLoad<'a> {
    pub fn new(
        name: &'a Name,
        group: &'a GroupFacts,
        policy: &'a Policy,
        topics: impl Fn(&Name) -> Option<&'a TopicFacts>,
    ) -> GroupLoad<'a> {
        let rule = policy.group(name);
        let (mut least_asked, mut most_asked) = (f64::INFINITY, 0.0_f64);
        let whole = (!group.topics.is_empty() && !group.blind).then_some(0.0);
        let mut load = Load { lower: 0.0, estimate: whole, upper: whole };
        let (mut most_partitions, mut all_partitions, mut each_topic_fits) = (0, 0_u32, true);
        let (mut least_missed, mut most_missed) = (1.0_f64, 0.0_f64);
        let add = |sum: Option<f64>, more: Option<f64>| Some(sum? + more?);
        for (name, consumer) in &group.topics {
            let Some(topic) = topics(name) else { continue };
            let asked = policy.what_if.growth_of(name).unwrap_or(1.0);
            (least_asked, most_asked) = (least_asked.min(asked), most_asked.max(asked));
            least_missed = least_missed.min(topic.window_missed);
            most_missed = most_missed.max(topic.window_missed);
            let cost = present_cost(rule, consumer);
            let busy = |seconds: Option<Seconds>| match topic.window_rate? {
                0.0 => Some(0.0),
                rate => Some(rate * asked * seconds?),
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
        if let Some(mixed) = group.mixed_load.as_deref().filter(|_| rule.processing_time.is_none())
        {
            let estimate = mixed.estimate.filter(|_| least_asked == most_asked);
            let upper = mixed.upper.map(|upper| upper * most_asked);
            load = Load {
                lower: load.lower.max(mixed.lower * least_asked.min(most_asked)),
                estimate: estimate.map(|busy| busy * most_asked).or(load.estimate),
                upper: upper.into_iter().chain(load.upper).reduce(f64::min),
            };
        }
        if group.shares_partitions {
            (most_partitions, all_partitions) = (u32::MAX, u32::MAX);
        }
        let is_service = group.role == Role::Service && !group.abandoned;
        let max_lag = rule.max_lag.or(policy.advice.max_lag.filter(|_| is_service));
        let max_lag = max_lag.map(|lag| lag.as_secs_f64());
        GroupLoad {
            longest_stop: longest_stop(group, max_lag, policy, topics),
            name,
            facts: group,
            rule,
            max_lag,
            limited_downstream: group.topics.values().any(|it| it.downstream_limit.is_some()),
            load,
            most_partitions,
            all_partitions,
            each_topic_fits,
            watched_share: Some(1.0 - most_missed)
                .filter(|share| *share > 0.0 && most_missed - least_missed <= SAME_WINDOW),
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

    /// `load` counts unwatched time as idle, so as to prove no false shortage. This leaves it out.
    pub fn utilization(&self) -> Option<f64> {
        let measured = self.facts.topics.values().any(|c| present_cost(self.rule, c).is_some());
        Some(
            self.load.estimate.filter(|_| measured)?
                / self.watched_share?
                / self.usable_workers()?,
        )
    }
}

fn longest_stop<'a>(
    group: &GroupFacts,
    max_lag: Option<Seconds>,
    policy: &Policy,
    topics: impl Fn(&Name) -> Option<&'a TopicFacts>,
) -> Seconds {
    let until_stalled = policy.advice.peak_window.as_secs_f64();
    let mut longest = STOP_SHARE * max_lag.map_or(until_stalled, |lag| lag.min(until_stalled));
    for name in group.topics.keys() {
        let retention = topics(name).and_then(|it| retention_seconds(it, policy.topic(name)));
        longest = longest.min(STOP_SHARE_OF_RETENTION * retention.unwrap_or(f64::INFINITY));
    }
    longest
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
    configured.or(consumer.processing())
}
