//! A group's load, over all its topics.

use super::Context;
use super::bytes::retention_seconds;
use crate::model::Name;
use crate::model::bounds::Bounds;
use crate::model::facts::{Basis, GroupFacts, ProcessingTime, SubscriptionFacts, TopicFacts};
use crate::model::more_consumers::Bottleneck;
use crate::model::policy::{GroupRule, Parallelism};
use crate::model::time::Seconds;
use crate::sizing;

/// Topics are read one after the other, so what was missed of their windows differs by up to this share.
const SAME_WINDOW: f64 = 0.05;
/// A test stops a group for at most this share of its promise, and of the wait that is a stall. The rest
/// is for restarting.
const STOP_SHARE: f64 = 0.8;
/// It also stops it for at most this share of the time for which a topic keeps a message.
const STOP_SHARE_OF_RETENTION: f64 = 0.25;

pub struct GroupLoad<'a> {
    pub name: &'a Name,
    pub facts: &'a GroupFacts,
    pub rule: &'a GroupRule,
    /// The most lag that it has promised.
    pub max_lag: Option<Seconds>,
    /// Workers that the present traffic keeps busy, times the factors of a what-if.
    pub load: Bounds,
    /// The topic of its own that has the most partitions.
    pub widest_topic: Option<&'a Name>,
    /// The partitions of that topic, and of all its topics. They don't limit a share group.
    pub most_partitions: u32,
    pub all_partitions: u32,
    /// On each topic where it is behind, a worker for each partition is known to be enough.
    pub each_topic_fits: bool,
    /// The least that a member with a partition of each of its topics is given, as a share of its time.
    pub one_of_each: f64,
    /// The longest that a test may stop it without a page, a broken promise or a loss on any topic.
    pub longest_stop: Seconds,
    /// The share of the window that `load` covers, if that is about the same for all its topics.
    watched_share: Option<f64>,
}

/// The group on one of its topics.
struct Part<'a> {
    name: &'a Name,
    topic: &'a TopicFacts,
    is_behind: bool,
    /// The what-if's factor on the topic's traffic.
    factor: f64,
    /// Workers that this topic keeps busy.
    busy: Bounds,
}

impl<'a> GroupLoad<'a> {
    pub fn new(name: &'a Name, facts: &'a GroupFacts, context: &Context<'a>) -> GroupLoad<'a> {
        let rule = context.policy.group(name);
        let part = |(name, subscription): (&'a Name, &SubscriptionFacts)| {
            let topic = context.facts.topics.get(name)?;
            let factor = context.policy.what_if.growth_of(name).unwrap_or(1.0);
            let busy = busy_workers(topic, factor, present_time(rule, subscription));
            Some(Part { name, topic, is_behind: subscription.behind, factor, busy })
        };
        let parts: Vec<Part> = facts.topics.iter().filter_map(part).collect();
        let widest = parts.iter().max_by_key(|part| part.topic.partitions);
        let partitions = parts.iter().map(|part| part.topic.partitions);
        let as_limit = |count: u32| if facts.shares_partitions { u32::MAX } else { count };
        let fits = |part: &Part| part.busy.most() <= f64::from(part.topic.partitions);
        let max_lag = facts.max_lag(rule, context.policy);
        GroupLoad {
            name,
            facts,
            rule,
            max_lag,
            load: load(facts, rule, &parts),
            widest_topic: widest.map(|part| part.name),
            most_partitions: as_limit(widest.map_or(0, |part| part.topic.partitions)),
            all_partitions: as_limit(partitions.fold(0, u32::saturating_add)),
            each_topic_fits: parts.iter().filter(|part| part.is_behind).all(fits),
            one_of_each: (parts.iter())
                .map(|part| part.busy.least() / f64::from(part.topic.partitions.max(1)))
                .sum(),
            longest_stop: longest_stop(&parts, max_lag, context),
            watched_share: watched_share(&parts),
        }
    }

    /// The estimate, or failing that the lower bound.
    pub fn likely_load(&self) -> f64 {
        self.load.likely().unwrap_or(0.0)
    }

    /// Something other than the number of its consumers holds it back.
    pub fn has_bottleneck(&self) -> bool {
        self.facts.more_consumers.bottleneck().is_some()
    }

    pub fn reads_several_topics(&self) -> bool {
        self.facts.topics.len() > 1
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

    /// Nobody has declared whether its members work on their partitions side by side.
    pub fn parallelism_is_assumed(&self) -> bool {
        self.rule.parallelism.is_none() && !self.facts.shares_partitions
    }

    /// More members did no more, as is also so where each partition has a thread of its own.
    pub fn may_be_side_by_side(&self) -> bool {
        let Some(Bottleneck::Shared(seen)) = self.facts.more_consumers.bottleneck() else {
            return false;
        };
        self.parallelism_is_assumed()
            && self.facts.parallelism == Parallelism::Member
            && seen.fewer.workers < self.all_partitions
    }

    /// The share of its workers' time that the present load takes. `load` counts time that was not
    /// watched as idle, so as to prove no false shortage; this leaves such time out.
    pub fn utilization(&self) -> Option<f64> {
        let mut subscriptions = self.facts.topics.values();
        if !subscriptions.any(|it| present_time(self.rule, it).is_some()) {
            return None;
        }
        Some(self.load.estimate? / self.watched_share? / self.usable_workers()?)
    }
}

/// The time in the config, unless the group has been seen to be quicker. It then is not the time for one
/// offset on one worker, as where transactions' markers take offsets too.
pub fn declared_time(rule: &GroupRule, subscription: &SubscriptionFacts) -> Option<Seconds> {
    let declared = sizing::seconds(rule.processing_time?);
    let most = subscription.processing().and_then(|time| time.upper);
    most.is_none_or(|most| declared <= most).then_some(declared)
}

/// What a message takes now: as the config says, or else as measured.
pub fn present_time(rule: &GroupRule, subscription: &SubscriptionFacts) -> Option<ProcessingTime> {
    let Some(declared) = declared_time(rule, subscription) else {
        return subscription.processing();
    };
    let Bounds { lower, estimate, upper } = Bounds::exactly(declared);
    Some(ProcessingTime { basis: Basis::Configured, lower, estimate, upper, age: None })
}

fn busy_workers(topic: &TopicFacts, factor: f64, time: Option<ProcessingTime>) -> Bounds {
    match (topic.window_rate, time) {
        (Some(0.0), _) => Bounds::exactly(0.0),
        (Some(rate), Some(time)) => time.bounds().times(rate * factor),
        _ => Bounds::default(),
    }
}

/// The sum over its topics, narrowed by what was measured of all of them together.
fn load(facts: &GroupFacts, rule: &GroupRule, parts: &[Part]) -> Bounds {
    let all_in_sight = !facts.topics.is_empty() && !facts.blind;
    let start = if all_in_sight { Bounds::exactly(0.0) } else { Bounds::default() };
    let sum = parts.iter().fold(start, |sum, part| sum.plus(part.busy));
    let Some(mixed) = facts.mixed_load.as_deref().filter(|_| rule.processing_time.is_none()) else {
        return sum;
    };
    // It is not known how the mixed load divides between topics that a what-if grows differently.
    let factors = || parts.iter().map(|part| part.factor);
    let least_factor = factors().reduce(f64::min).unwrap_or(0.0);
    let most_factor = factors().reduce(f64::max).unwrap_or(0.0);
    let estimate = if least_factor == most_factor { mixed.estimate } else { None };
    let upper = mixed.upper.map(|upper| upper * most_factor);
    Bounds {
        lower: Some(sum.least().max(mixed.least() * least_factor)),
        estimate: estimate.map(|busy| busy * most_factor).or(sum.estimate),
        upper: upper.into_iter().chain(sum.upper).reduce(f64::min),
    }
}

fn longest_stop(parts: &[Part], max_lag: Option<Seconds>, context: &Context) -> Seconds {
    let tolerated = context.window().min(max_lag.unwrap_or(f64::INFINITY));
    let retention = |part: &Part| retention_seconds(part.topic, context.policy.topic(part.name));
    let shortest_retention = parts.iter().filter_map(retention).fold(f64::INFINITY, f64::min);
    (STOP_SHARE * tolerated).min(STOP_SHARE_OF_RETENTION * shortest_retention)
}

fn watched_share(parts: &[Part]) -> Option<f64> {
    let missed = || parts.iter().map(|part| part.topic.window_missed);
    let least = missed().fold(1.0, f64::min);
    let most = missed().fold(0.0, f64::max);
    (most < 1.0 && most - least <= SAME_WINDOW).then_some(1.0 - most)
}
