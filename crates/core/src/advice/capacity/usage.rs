//! Findings on how a topic is used: a hot partition, members with nothing to do, no readers.

use std::collections::BTreeMap;

use super::{Subject, finding};
use crate::advice::hot_key::{HOT_RATIO, HOT_SHARE};
use crate::model::Name;
use crate::model::facts::{Facts, Role};
use crate::model::finding::{Finding, FindingKind};
use crate::model::review::{Status, TopicReview};
use crate::model::units::{counted, number, percent};

/// The topics of Kafka Streams, Connect, MirrorMaker and Debezium, for where settings can't be read or
/// do not give them away.
const STATE_SUFFIXES: [&str; 8] = [
    "-changelog",
    "connect-configs",
    "connect-offsets",
    "connect-status",
    ".internal",
    "heartbeats",
    "schema-history",
    "schemahistory",
];

pub(super) fn assess(topic: &mut TopicReview, subject: &Subject) {
    let mut findings = idle_members(topic, subject);
    findings.extend(hot_partition(subject));
    findings.extend(unread(topic, subject));
    topic.findings.extend(findings);
}

fn hot_partition(subject: &Subject) -> Option<Finding> {
    let ratio = subject.measured.skew_ratio.filter(|_| subject.measured.partitions > 1)?;
    let shares = subject.measured.shares.iter().map(|share| f64::from(*share));
    let (partition, share) = shares.enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let beyond_chance =
        subject.measured.hottest_share * f64::from(subject.measured.partitions) > 1.0;
    (beyond_chance && (ratio >= HOT_RATIO || share >= HOT_SHARE)).then(|| {
        let (share, ratio) = (percent(share), number((ratio * 10.0).round() / 10.0));
        let message = format!(
            "Partition {partition} gets {share} of the messages, {ratio} times an even share."
        );
        finding(FindingKind::HotPartition, message)
    })
}

pub(super) fn widest_topics(facts: &Facts) -> BTreeMap<&Name, &Name> {
    let partitions = |name: &&Name| facts.topics.get(name).map_or(0, |topic| topic.partitions);
    (facts.groups.iter().filter(|(_, group)| group.idle_members > 0))
        .filter_map(|(name, group)| Some((name, group.topics.keys().max_by_key(partitions)?)))
        .collect()
}

/// Told once for each group, on its widest topic: that is the one that limits its members.
fn idle_members(topic: &TopicReview, subject: &Subject) -> Vec<Finding> {
    subject
        .live_groups()
        .filter(|live| subject.widest_topics.get(live.name) == Some(&&topic.topic))
        .map(|live| {
            let (idle, members) = (live.group.idle_members, live.group.members);
            let own = if idle == 1 { "owns" } else { "own" };
            let message = format!(
                "{idle} of the {members} members of {} {own} no partition; the topic has {}.",
                live.name,
                counted(topic.partitions, "partition"),
            );
            Finding { kind: FindingKind::IdleMembers, group: Some(live.name.clone()), message }
        })
        .collect()
}

/// Whether an application or the platform keeps its state in the topic. That is written rarely, and is
/// read without a group, by whoever starts.
pub(super) fn holds_state(topic: &TopicReview) -> bool {
    let name = &*topic.topic;
    topic.capacity.config.is_some_and(|config| config.compacted)
        || name.starts_with('_')
        || STATE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}

fn unread(topic: &TopicReview, subject: &Subject) -> Option<Finding> {
    let rate = subject.measured.mean_rate.filter(|rate| *rate > 0.0)?;
    let unknowable = subject.policy.sampling.hides_groups()
        || subject.facts.groups_unread
        || topic.status == Status::Learning
        || holds_state(topic);
    (!unknowable && subject.live_groups().all(|live| live.group.role == Role::Tool)).then(|| {
        let message = format!(
            "It takes {} messages a second, and no group reads it. \
             A reader that commits no offsets would not show.",
            number(rate * subject.policy.what_if.growth_of(&topic.topic).unwrap_or(1.0))
        );
        finding(FindingKind::Unread, message)
    })
}
