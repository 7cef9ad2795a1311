//! The capacity review: actions, forecast, brokers, balance, resilience and the checklist.

mod actions;
mod balance;
mod brokers;
pub(super) mod bytes;
pub(super) mod cautions;
mod checklist;
pub mod commands;
mod disks;
mod forecast;
mod names;
mod replication;
mod retention;
mod service;
mod trend;
mod usage;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use super::{Readers, room};
use crate::model::Name;
use crate::model::capacity::{DailyPeaks, TopicCapacity};
use crate::model::concern::{Concern, Trouble};
use crate::model::facts::{Facts, GroupFacts, SubscriptionFacts, TopicFacts};
use crate::model::finding::{Finding, FindingKind};
use crate::model::policy::{Policy, TopicRule};
use crate::model::review::{GroupReview, Review, TopicReview};
use crate::model::units::listed;

/// Completes a review whose statuses and recommendations are settled. It and `readers` have an entry
/// for each topic of the facts, in their order. Each topic passes through `settle` before it counts
/// towards the cluster, so that advice which is accepted does not.
pub(super) fn complete(
    review: &mut Review,
    facts: &Facts,
    readers: &[Readers],
    policy: &Policy,
    mut settle: impl FnMut(&mut TopicReview),
) {
    let mut cluster = brokers::Tally::new(facts);
    let tool_flags = commands::tool_flags(&policy.capacity);
    let streams = cautions::streams_applications(facts);
    let widest_topics = usage::widest_topics(facts);
    for ((topic, measured), readers) in
        review.topics.iter_mut().zip(facts.topics.values()).zip(readers)
    {
        let subject = Subject {
            facts,
            policy,
            measured,
            readers: in_review_order(readers, topic),
            rule: policy.topic(&topic.topic),
            growth: policy.growth(&topic.topic),
            brokers: review.brokers,
            tool_flags: &tool_flags,
            streams: &streams,
            widest_topics: &widest_topics,
        };
        complete_topic(topic, &subject);
        settle(topic);
        topic.groups.sort_by_cached_key(|group| group.labels()[0]);
        room::drop_from_list(&mut topic.capacity.actions);
        room::drop_from_list(&mut topic.findings);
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
    topic.findings.sort_by(|a, b| (a.kind, &a.group).cmp(&(b.kind, &b.group)));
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
    /// One for each of the review's groups, in their order.
    readers: Vec<ReaderFacts<'a>>,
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

impl<'a> Subject<'a> {
    fn live_groups(&self) -> impl Iterator<Item = &ReaderFacts<'a>> {
        self.readers.iter().filter(|reader| !reader.group.abandoned)
    }
}

/// A group on one topic.
struct ReaderFacts<'a> {
    name: &'a Name,
    group: &'a GroupFacts,
    subscription: &'a SubscriptionFacts,
}

fn in_review_order<'a>(readers: &Readers<'a>, topic: &TopicReview) -> Vec<ReaderFacts<'a>> {
    let reader = |review: &GroupReview| {
        let place = readers.binary_search_by(|(load, _)| load.name.cmp(&review.group));
        let (load, subscription) = readers[place.expect("a review of each reader")];
        ReaderFacts { name: load.name, group: load.facts, subscription }
    };
    topic.groups.iter().map(reader).collect()
}

fn finding(kind: FindingKind, message: String) -> Finding {
    Finding { kind, group: None, message }
}

fn has(findings: &[Finding], kinds: &[FindingKind]) -> bool {
    findings.iter().any(|finding| kinds.contains(&finding.kind))
}
