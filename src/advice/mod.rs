//! Turns facts into a review. A what-if is the same function with another policy.

pub mod capacity;
mod cause;
mod demand;
mod explain;
mod findings;
mod group;
mod headroom;
pub mod hysteresis;
mod subscription;
mod topic;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use self::demand::Demand;
use self::group::GroupLoad;
use self::hysteresis::Hysteresis;
use self::subscription::SubscriptionAdvisor;
use self::topic::TopicAdvisor;
use crate::model::Name;
use crate::model::facts::{Facts, SubscriptionFacts};
use crate::model::finding::Finding;
use crate::model::policy::Policy;
use crate::model::review::{GroupSummary, Review};

/// The review, and what the next one needs to know of it.
pub fn review(facts: &Facts, policy: &Policy, previous: &Hysteresis) -> (Review, Hysteresis) {
    let brokers = policy
        .pinned_brokers()
        .or(u32::try_from(facts.brokers.len()).ok().filter(|count| *count > 0));
    let groups: Vec<GroupLoad> = (facts.groups.iter())
        .map(|(name, group)| GroupLoad::new(name, group, policy.group(name), facts))
        .collect();
    let mut subscriptions: BTreeMap<&Name, Vec<(&GroupLoad, &SubscriptionFacts)>> = BTreeMap::new();
    let mut left: BTreeMap<&Name, Vec<Finding>> = BTreeMap::new();
    for group in &groups {
        for topic in &group.facts.left_topics {
            left.entry(topic).or_default().push(findings::left_topic(group.name));
        }
        for (topic, consumer) in &group.facts.topics {
            subscriptions.entry(topic).or_default().push((group, consumer));
        }
    }

    let (mut topics, mut hysteresis) =
        (Vec::with_capacity(facts.topics.len()), Hysteresis::default());
    for (name, topic) in &facts.topics {
        let demand = Demand::new(name, topic, policy, brokers.unwrap_or(1));
        let before = previous.topics.get(name).filter(|before| before.inputs == demand.inputs());
        let subscriptions = subscriptions.remove(name).unwrap_or_default();
        let alone = subscriptions.iter().filter(|(group, _)| !group.facts.abandoned).count() == 1;
        let judge = |(group, consumer)| {
            let mut subscription = SubscriptionAdvisor::new(group, consumer, &demand, alone);
            let before = before.and_then(|before| before.groups.get(subscription.group.name));
            subscription.judge(before, facts.time, policy.advice.peak_window.as_secs_f64());
            subscription
        };
        let advisor = TopicAdvisor {
            demand: &demand,
            subscriptions: subscriptions.into_iter().map(judge).collect(),
            policy,
            groups_unread: facts.groups_unread,
        };
        let (mut review, now) =
            advisor.review(name, before.cloned().unwrap_or_default(), facts.time);
        review.findings.extend(left.remove(name).unwrap_or_default());
        topics.push(review);
        if !now.held.is_empty() || !now.groups.is_empty() {
            hysteresis.topics.insert(name.clone(), now);
        }
    }
    topics.sort_by_cached_key(|topic| {
        let stalled = topic.groups.iter().any(|group| group.stalled);
        let behind =
            topic.groups.iter().filter(|group| group.sizes).filter_map(|group| group.lag).max();
        let urgent = topic.status < crate::model::review::Status::Unproven;
        (topic.status, Reverse((stalled, topic.drift.map(i64::abs), behind.filter(|_| urgent))))
    });

    let mut review = Review {
        time: facts.time,
        cluster_id: facts.cluster_id.clone(),
        sampling: facts.sampling.clone(),
        groups_unread: facts.groups_unread,
        brokers,
        what_if: policy.what_if.clone(),
        topics,
        groups: groups.iter().filter(|group| !group.facts.topics.is_empty()).map(summary).collect(),
        ..Review::default()
    };
    capacity::complete(&mut review, facts, policy);
    (review, hysteresis)
}

fn summary(group: &GroupLoad) -> GroupSummary {
    GroupSummary {
        group: group.name.clone(),
        owner: group.rule.owner.clone(),
        members: group.facts.members,
        utilization: group.utilization(),
    }
}
