//! How many consumers a group needs on a topic, and how many to run.

use super::subscription::SubscriptionAdvisor;
use crate::model::policy::Parallelism;
use crate::model::review::{Need, Status};

/// The work that the group must keep up with: that of the peak or, if it is more and matters, the present.
pub fn need(subscription: &SubscriptionAdvisor) -> Option<Need> {
    let (group, held) = (subscription.group, &subscription.hysteresis.held);
    if group.facts.abandoned || subscription.facts.downstream_limit.is_some() {
        return None;
    }
    let at_peak = subscription.likely_cost().map(|seconds| Need {
        busy_consumers: subscription.likely_peak() * seconds,
        messages_per_second: Some(subscription.likely_peak()),
        processing_seconds: Some(seconds),
        at_peak: true,
        at_least: subscription.sizing_cost.is_some_and(|cost| cost.estimate.is_none()),
    });
    if subscription.status() == Status::UnderPartitioned {
        return at_peak;
    }
    let (shared, busy) = (group.facts.topics.len() > 1, group.likely_load());
    if shared && group.load.estimate.is_none() && !held.holds(Status::NeedsConsumers) {
        return None;
    }
    let matters = shared
        || group.facts.shares_partitions
        || held.holds(Status::NeedsConsumers)
        || held.holds(Status::Lagging);
    let rate = Some(subscription.demand.present).filter(|rate| !shared && *rate > 0.0);
    let present = (matters && (busy > 0.0 || shared)).then(|| Need {
        busy_consumers: busy,
        messages_per_second: rate,
        processing_seconds: rate.map(|rate| busy / rate),
        at_peak: false,
        at_least: group.load.estimate.is_none(),
    });
    present.into_iter().chain(at_peak).max_by(|a, b| a.busy_consumers.total_cmp(&b.busy_consumers))
}

/// The fewest workers that keep the headroom.
pub fn workers(subscription: &SubscriptionAdvisor, need: Need) -> u32 {
    match need.messages_per_second.zip(need.processing_seconds) {
        Some((rate, seconds)) => subscription.demand.minimum(rate, seconds),
        None => subscription.demand.minimum(need.busy_consumers, 1.0),
    }
}

/// Members that work on their partitions side by side need partitions, and no count of their own.
pub fn required(subscription: &SubscriptionAdvisor) -> Option<u32> {
    let one_at_a_time = subscription.group.facts.parallelism == Parallelism::Member;
    need(subscription).filter(|_| one_at_a_time).map(|need| workers(subscription, need))
}

/// On a topic that is to have so many partitions, which are handed out whole.
pub fn recommended(subscription: &SubscriptionAdvisor, partitions: u32) -> Option<u32> {
    let (group, demand) = (subscription.group, subscription.demand);
    let (required, busy) = (required(subscription)?, need(subscription)?.busy_consumers);
    if group.facts.shares_partitions {
        return Some(required);
    }
    if subscription.sizes && subscription.status() == Status::UnderPartitioned {
        return Some(demand.plan(required).consumer_side.workers(partitions).min(partitions));
    }
    let partitions = match group.facts.topics.len() > 1 {
        true if required > group.most_partitions => partitions.max(group.all_partitions),
        true => partitions.max(group.most_partitions),
        false => partitions,
    };
    Some(demand.consumers(partitions, busy).max(required.min(partitions)))
}
