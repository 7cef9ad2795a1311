//! Turns facts into a review. A what-if is the same function with another policy.

pub mod capacity;
mod cause;
mod consumers;
mod demand;
mod explain;
mod findings;
mod group;
mod headroom;
mod hot_key;
pub mod hysteresis;
pub mod journal;
pub mod link;
mod room;
#[cfg(any(test, feature = "test-support"))]
pub mod story;
mod subscription;
mod topic;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use self::demand::Demand;
use self::group::GroupLoad;
use self::hysteresis::Hysteresis;
use self::journal::Journal;
use self::subscription::SubscriptionAdvisor;
use self::topic::TopicAdvisor;
use crate::model::Name;
use crate::model::capacity::Date;
use crate::model::change::USUAL_LOOK_BACK;
use crate::model::concern::Concern;
use crate::model::facts::{Facts, SubscriptionFacts};
use crate::model::finding::Finding;
use crate::model::policy::Policy;
use crate::model::review::{GroupSummary, Review, Status, TopicReview};

/// The groups on one topic, in the order of their names.
type Readers<'a> = Vec<(&'a GroupLoad<'a>, &'a SubscriptionFacts)>;

/// The review, and what the next one needs to know of it.
pub fn review(
    facts: &Facts,
    policy: &Policy,
    previous: &Hysteresis,
    journal: &Journal,
) -> (Review, Hysteresis, Journal) {
    let counted = u32::try_from(facts.brokers.len()).ok().filter(|count| *count > 0);
    let brokers = policy.pinned_brokers().or(counted.filter(|_| !policy.hides_brokers()));
    let groups: Vec<GroupLoad> = (facts.groups.iter())
        .map(|(name, group)| GroupLoad::new(name, group, policy, |topic| facts.topics.get(topic)))
        .collect();
    let topic_names: Vec<&Name> = facts.topics.keys().collect();
    let mut readers = vec![Readers::new(); facts.topics.len()];
    let mut left: BTreeMap<&Name, Vec<Finding>> = BTreeMap::new();
    for group in &groups {
        for topic in &group.facts.left_topics {
            left.entry(topic).or_default().push(findings::left_topic(group.name));
        }
        for (topic, consumer) in &group.facts.topics {
            if let Ok(place) = topic_names.binary_search(&topic) {
                readers[place].push((group, consumer));
            }
        }
    }

    let (mut topics, mut held) = (Vec::with_capacity(facts.topics.len()), Vec::new());
    for ((name, topic), subscriptions) in facts.topics.iter().zip(&readers) {
        let demand = Demand::new(name, topic, policy, brokers.unwrap_or(1));
        let before =
            previous.topics.get(name).map(|it| it.under(demand.inputs())).unwrap_or_default();
        let alone = subscriptions.iter().filter(|(group, _)| !group.facts.abandoned).count() == 1;
        let judge = |&(group, consumer)| {
            let mut subscription = SubscriptionAdvisor::new(group, consumer, &demand, alone);
            let before = before.groups.get(subscription.group.name);
            subscription.judge(before, facts.time, policy.advice.peak_window.as_secs_f64());
            subscription
        };
        let advisor = TopicAdvisor {
            demand: &demand,
            subscriptions: subscriptions.iter().map(judge).collect(),
            policy,
            groups_unread: facts.groups_unread,
        };
        let (mut review, now) = advisor.review(name, before, facts.time);
        review.findings.extend(left.remove(name).unwrap_or_default());
        topics.push(review);
        if !now.held.is_empty() || !now.groups.is_empty() {
            held.push((name.clone(), now));
        }
    }

    let mut review = Review {
        time: facts.time,
        cluster_id: facts.cluster_id.clone(),
        cluster_name: policy.cluster.name.clone(),
        imported_days: (facts.imported)
            .filter(|(_, last)| facts.time - *last <= policy.advice.history.as_secs_f64())
            .map(|(first, last)| [first, last].map(|time| Date(time.day()))),
        sampling: facts.sampling.clone(),
        groups_unread: facts.groups_unread,
        brokers,
        what_if: policy.what_if.clone(),
        topics,
        groups: Vec::with_capacity(groups.len()),
        ..Review::default()
    };
    review.groups.extend(groups.iter().filter(|group| !group.facts.topics.is_empty()).map(summary));
    let mut entry = journal::Entry::new(journal, facts, policy);
    capacity::complete(&mut review, facts, &readers, policy, |topic| entry.topic(topic));
    review.cluster.findings.extend(link::finding(facts.sampling.link, policy));
    let (journal, accepted) = entry.finish(&mut review.cluster.actions);
    review.topics.sort_by_cached_key(rank);
    review.accepted = accepted;
    review.changes =
        (!policy.what_if.is_asked()).then(|| journal.changes(facts.time, USUAL_LOOK_BACK));
    (review, Hysteresis { topics: held.into_iter().collect() }, journal)
}

/// Worst first: what needs work, by its worst label that is not accepted, and then by how much is at stake.
fn rank(topic: &TopicReview) -> impl Ord + use<> {
    let labels = topic.labels().into_iter();
    let mut open = labels.filter(|label| !topic.accepted.contains(label));
    // What is accepted comes just before what is fine.
    let worst = open.next().unwrap_or(Concern::Status(Status::Learning));
    let groups = || topic.groups.iter().filter(|group| group.sizes);
    let at_stake = match worst {
        Concern::Trouble(_) => groups().filter_map(|group| group.lag_seconds).fold(0.0, f64::max),
        Concern::Status(Status::Unproven) => {
            // In tenths, so that traffic decides between those that are as far from proven.
            (groups().filter_map(|group| group.unproven_ratio).fold(0.0, f64::max) * 10.0).round()
        }
        _ => topic.drift.map_or(0.0, |drift| drift.abs() as f64),
    };
    let then = match worst {
        Concern::Status(Status::Unproven) => topic.sized_peak().map(|peak| peak as u64),
        _ if worst < Status::Unproven.into() => groups().filter_map(|group| group.lag).max(),
        _ => None,
    };
    (!topic.needs_work(), worst, Reverse((at_stake as u64, then)))
}

fn summary(group: &GroupLoad) -> GroupSummary {
    GroupSummary {
        group: group.name.clone(),
        owner: group.rule.owner_of(group.name).map(Name::from),
        members: group.facts.members,
        utilization: group.utilization(),
        desired: None,
    }
}
