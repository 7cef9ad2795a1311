//! The capacity review: actions, forecast, brokers, balance, resilience and the checklist.

mod actions;
mod balance;
mod brokers;
mod bytes;
mod cautions;
mod checklist;
pub mod commands;
mod disks;
mod forecast;
mod names;
pub mod reassign;
mod replication;
mod retention;
mod service;
mod trend;
mod usage;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use crate::model::Name;
use crate::model::capacity::{DailyPeaks, TopicCapacity};
use crate::model::concern::{Concern, Trouble};
use crate::model::facts::{Facts, GroupFacts, SubscriptionFacts, TopicFacts};
use crate::model::finding::{Finding, FindingKind};
use crate::model::policy::{Policy, TopicRule};
use crate::model::review::{Review, TopicReview};
use crate::model::units::listed;

/// Completes a review whose statuses and recommendations are settled, and whose topics are in the order
/// of their names. Each topic passes through `settle` before it counts towards the cluster, so that
/// advice which is accepted does not.
pub fn complete(
    review: &mut Review,
    facts: &Facts,
    policy: &Policy,
    mut settle: impl FnMut(&mut TopicReview),
) {
    let mut cluster = brokers::Tally::new(facts);
    let tool_flags = commands::tool_flags(&policy.capacity);
    let streams = cautions::streams_applications(facts);
    let widest_topics = usage::widest_topics(facts);
    let mut topics = facts.topics.in_order();
    for topic in &mut review.topics {
        let Some(measured) = topics(&topic.topic) else { continue };
        let subject = Subject {
            facts,
            policy,
            measured,
            live_groups: live_groups(topic, facts),
            rule: policy.topic(&topic.topic),
            growth: policy.growth(&topic.topic),
            brokers: review.brokers,
            tool_flags: &tool_flags,
            streams: &streams,
            widest_topics: &widest_topics,
        };
        complete_topic(topic, &subject);
        settle(topic);
        drop_spare_room(topic);
        cluster.add(topic, &subject);
    }
    review.cluster = cluster.judge(policy);
    let uneven = balance::cluster_findings(review);
    review.cluster.findings.extend(uneven);
    review.cluster.findings.extend(names::swarms(&review.topics, &policy.capacity));
    review.cluster.tool_flags = tool_flags;
    service::trim_cluster(review, policy);
    let mut actions = actions::for_cluster(review);
    actions.extend(service::partition_budget(review, policy));
    actions.extend(disks::assess(review, facts, policy));
    actions.sort_by_key(|action| (action.urgency, action.kind));
    review.cluster.actions = actions;
}

/// With many topics or dead groups, the spare room of lists and texts adds up. A copy has none,
/// while the allocator ignores `shrink_to_fit` unless it frees half.
fn drop_spare_room(topic: &mut TopicReview) {
    topic.capacity.actions.shrink_to_fit();
    topic.findings = topic.findings.to_vec();
    topic.groups.iter_mut().for_each(|group| group.explanation = group.explanation[..].to_owned());
}

fn complete_topic(topic: &mut TopicReview, subject: &Subject) {
    let measured = subject.measured;
    *topic.capacity = TopicCapacity {
        watched_seconds: measured.watched,
        mean_messages_per_second: measured.mean_rate,
        config: measured.config,
        partition_shares: measured.shares.clone(),
        layout: measured.layout.clone(),
        chart: measured.chart.clone(),
        daily_peaks: DailyPeaks(measured.daily_peaks.clone()),
        ..TopicCapacity::default()
    };
    bytes::assess(topic, subject);
    forecast::assess(topic, subject);
    retention::assess(topic, subject);
    replication::assess(topic, subject);
    balance::assess(topic, subject);
    usage::assess(topic, subject);
    names::assess(topic, subject);
    service::trim_topic(topic, subject.policy);
    gather_troubles(topic);
    actions::assess(topic, subject);
    service::use_own_tools(topic, subject.policy);
    topic.capacity.checklist = checklist::verdicts(topic);
}

/// Adds the troubles that findings show to the groups' own, and gives the topic all of them.
fn gather_troubles(topic: &mut TopicReview) {
    let found = |trouble: Trouble| {
        let findings = topic.findings.iter();
        findings.filter(move |finding| Concern::from(finding.kind) == trouble.into())
    };
    let losing: BTreeSet<&Name> = found(Trouble::LosingData).flat_map(|it| &it.group).collect();
    let mut troubles: BTreeSet<Trouble> =
        found(Trouble::Unavailable).map(|_| Trouble::Unavailable).collect();
    for group in &mut topic.groups {
        if losing.contains(&group.group) {
            group.troubles.insert(0, Trouble::LosingData);
        }
        troubles.extend(&group.troubles);
    }
    topic.troubles = troubles.into_iter().collect();
}

/// What is known of one topic, besides its review.
struct Subject<'a> {
    facts: &'a Facts,
    policy: &'a Policy,
    measured: &'a TopicFacts,
    /// In the order of the review's groups.
    live_groups: Vec<LiveGroup<'a>>,
    rule: &'a TopicRule,
    growth: f64,
    /// The count that advice is aligned to.
    brokers: Option<u32>,
    tool_flags: &'a str,
    /// The groups that are Kafka Streams applications.
    streams: &'a [Name],
    /// The widest topic of each group that has idle members.
    widest_topics: &'a BTreeMap<&'a Name, &'a Name>,
}

/// A group that reads a topic, and is not abandoned.
struct LiveGroup<'a> {
    name: &'a Name,
    group: &'a GroupFacts,
    subscription: &'a SubscriptionFacts,
}

fn live_groups<'a>(topic: &TopicReview, facts: &'a Facts) -> Vec<LiveGroup<'a>> {
    let live = topic.groups.iter().filter_map(|review| {
        let (name, group) = facts.groups.get_key_value(&review.group)?;
        let subscription = group.topics.get(&topic.topic).filter(|_| !group.abandoned)?;
        Some(LiveGroup { name, group, subscription })
    });
    live.collect()
}

fn finding(kind: FindingKind, message: String) -> Finding {
    Finding { kind, group: None, message }
}

fn has(findings: &[Finding], kinds: &[FindingKind]) -> bool {
    findings.iter().any(|finding| kinds.contains(&finding.kind))
}
