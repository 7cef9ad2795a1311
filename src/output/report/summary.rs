//! What every report opens with: how far to trust it, the state of things, and what needs doing.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::model::capacity::{Action, Urgency};
use crate::model::finding::{Finding, FindingKind};
use crate::model::review::{Review, Status, TopicReview};
use crate::model::units::{counted, duration, number};

/// A warning that the review is not simply the cluster as it is now.
#[derive(Serialize)]
pub(super) struct Banner {
    pub title: &'static str,
    pub text: String,
    /// Something is wrong, as opposed to merely unusual.
    pub alarming: bool,
}

pub(super) fn banners(review: &Review) -> Vec<Banner> {
    let health = &review.sampling;
    let cause =
        health.last_error.as_ref().map_or(String::new(), |error| format!(" Cause: {error}"));
    let sampling = match health.last_sample {
        None => Some(("No data", format!("The cluster has not answered yet.{cause}"))),
        Some(last) if health.stale => {
            let (when, ago) = (last.rfc3339(), duration(review.time - last));
            let text = format!(
                "The cluster last answered at {when}, {ago} before this review. \
                 The advice is the last known.{cause}"
            );
            Some(("Stale", text))
        }
        Some(_) if !cause.is_empty() => Some(("Incomplete", format!("Some reads failed.{cause}"))),
        Some(_) => None,
    };
    let simulated = "This is the demo's built-in cluster. No figure here comes from a real one.";
    let banner = |alarming| move |(title, text)| Banner { title, text, alarming };
    let unusual = [
        review.simulated.then(|| ("Simulated", simulated.to_owned())),
        what_if(review).map(|text| ("What if", text)),
    ];
    sampling
        .map(banner(true))
        .into_iter()
        .chain(unusual.into_iter().flatten().map(banner(false)))
        .collect()
}

fn what_if(review: &Review) -> Option<String> {
    let question = &review.what_if;
    let traffic = question.growth.map(|growth| match &question.topics {
        Some(pattern) => format!("{growth} times the traffic on topics that match {pattern}"),
        None => format!("{growth} times the traffic"),
    });
    let brokers = question.brokers.map(|brokers| counted(brokers, "broker"));
    let parts: Vec<String> = traffic.into_iter().chain(brokers).collect();
    let parts = (!parts.is_empty()).then(|| parts.join(", and "))?;
    Some(format!("Everything here, commands too, is for {parts}: not for the cluster as it is."))
}

/// Whether a topic has something to do that is more than housekeeping.
pub(super) fn needs_work(topic: &TopicReview) -> bool {
    topic.capacity.actions.iter().any(|action| action.urgency != Urgency::Later)
}

pub(super) fn headline(review: &Review) -> String {
    let all = counted(review.topics.len(), "topic");
    let learning = review.topics.iter().filter(|topic| topic.status == Status::Learning).count();
    let cluster = review.cluster.actions.iter().any(|action| action.urgency != Urgency::Later);
    let mut line = match review.topics.iter().filter(|topic| needs_work(topic)).count() {
        _ if review.topics.is_empty() => "No topics to review".to_owned(),
        0 if learning == review.topics.len() => format!("Still learning {all}"),
        0 if learning > 0 => format!("No work so far on {all}, with {learning} still learning"),
        0 if review.topics.len() == 1 => "The topic needs no work".to_owned(),
        0 => format!("None of {all} needs work"),
        1 => format!("1 of {all} needs work"),
        count => format!("{} of {all} need work", number(count as f64)),
    };
    if cluster {
        line += "; the cluster needs attention";
    }
    line
}

/// The statuses that occur, worst first, each with its number of topics.
pub(super) fn status_counts(review: &Review) -> Vec<(Status, usize)> {
    let count = |status: &Status| review.topics.iter().filter(|t| t.status == *status).count();
    Status::ALL.iter().map(|status| (*status, count(status))).filter(|(_, n)| *n > 0).collect()
}

/// An action, with the topic that it is for; `None` is the cluster.
pub(super) struct Task<'a> {
    pub topic: Option<&'a TopicReview>,
    pub action: &'a Action,
    /// The owner of the group that has to act, or else of the topic.
    pub owner: Option<&'a str>,
}

impl<'a> Task<'a> {
    pub fn subject(&self) -> &'a str {
        self.topic.map_or("Cluster", |topic| &topic.topic)
    }

    pub fn reason(&self) -> &'a str {
        let explanation = self.topic.map(|topic| topic.explanation.as_str());
        self.action.reason.as_deref().or(explanation).unwrap_or_default()
    }
}

/// The owners of a topic and of its groups.
pub fn owners<'a>(topic: &'a TopicReview, review: &'a Review) -> impl Iterator<Item = &'a str> {
    let groups = topic.groups.iter().filter_map(|group| group_owner(review, &group.group));
    topic.owner.as_deref().into_iter().chain(groups)
}

fn group_owner<'a>(review: &'a Review, group: &str) -> Option<&'a str> {
    let at = review.groups.binary_search_by(|summary| (*summary.group).cmp(group)).ok()?;
    review.groups[at].owner.as_deref()
}

/// Everything to do, worst first, under a heading for each urgency.
pub(super) fn agenda(review: &Review) -> Vec<(Urgency, &'static str, Vec<Task<'_>>)> {
    let cluster = review.cluster.actions.iter().map(|action| (None, action));
    let topics = review.topics.iter();
    let topics =
        topics.flat_map(|topic| topic.capacity.actions.iter().map(move |a| (Some(topic), a)));
    let mut actions: Vec<(Option<&TopicReview>, &Action)> = cluster.chain(topics).collect();
    actions.sort_by_key(|(_, action)| action.kind);

    let mut sections: BTreeMap<Urgency, Vec<Task>> = BTreeMap::new();
    for (topic, action) in actions {
        let group = action.group.as_ref().filter(|_| action.partitions.is_none());
        let owner = group.and_then(|group| group_owner(review, group));
        let owner = owner.or(topic.and_then(|topic| topic.owner.as_deref()));
        sections.entry(action.urgency).or_default().push(Task { topic, action, owner });
    }
    let heading = |urgency| match urgency {
        Urgency::Now => "Now",
        Urgency::BeforePeak => "Before the next peak",
        Urgency::Later => "When there is time",
    };
    sections.into_iter().map(|(urgency, tasks)| (urgency, heading(urgency), tasks)).collect()
}

/// Findings of one kind, each with its topic; `None` is the cluster.
pub(super) type Found<'a> = Vec<(Option<&'a TopicReview>, &'a Finding)>;

/// Every finding by kind, those that put data at stake first.
pub(super) fn findings(review: &Review) -> Vec<(FindingKind, Found<'_>)> {
    let mut kinds: BTreeMap<FindingKind, Found> = BTreeMap::new();
    let topics = review.topics.iter().flat_map(|t| t.findings.iter().map(move |f| (Some(t), f)));
    for (topic, finding) in review.cluster.findings.iter().map(|f| (None, f)).chain(topics) {
        kinds.entry(finding.kind).or_default().push((topic, finding));
    }
    let mut kinds: Vec<_> = kinds.into_iter().collect();
    kinds.sort_by_key(|(kind, _)| !is_grave(*kind));
    kinds
}

pub(super) fn is_grave(kind: FindingKind) -> bool {
    use FindingKind::{BelowMinInSync, BrokerDown, DataLost, MaxLagExceeded};
    use FindingKind::{OfflinePartitions, RetentionRisk, Stalled};
    matches!(
        kind,
        Stalled
            | MaxLagExceeded
            | RetentionRisk
            | DataLost
            | OfflinePartitions
            | BelowMinInSync
            | BrokerDown
    )
}
