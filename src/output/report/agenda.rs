//! What needs doing, what is accepted and what has changed, in the order and words of every report.

use std::borrow::Cow;
use std::collections::BTreeMap;

use partwise_core::model::Name;
use partwise_core::model::accepted::Accepted;
use partwise_core::model::capacity::{Action, Urgency};
use partwise_core::model::change::{Change, Changes};
use partwise_core::model::review::{Review, TopicReview};
use partwise_core::model::time::Timestamp;
use partwise_core::model::verdict::Verdict;

/// An action, with the topic that it is for; `None` is the cluster.
pub(super) struct Task<'a> {
    pub topic: Option<&'a TopicReview>,
    pub action: &'a Action,
    /// The owner of the group that has to act, or else of the topic.
    pub owner: Option<&'a str>,
    pub since: Option<Timestamp>,
}

impl<'a> Task<'a> {
    pub fn subject(&self) -> &'a str {
        self.topic.map_or("Cluster", |topic| &topic.topic)
    }

    pub fn reason(&self) -> &'a str {
        let explanation = self.topic.map(|topic| topic.explanation.as_str());
        self.action.reason.as_deref().or(explanation).unwrap_or_default()
    }

    /// ` (finance, since 2026-01-05 10:00)`, or nothing.
    pub fn note(&self) -> String {
        let since = self.since.map(|since| format!("since {since}"));
        let parts: Vec<String> = self.owner.map(str::to_owned).into_iter().chain(since).collect();
        if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ")) }
    }
}

/// An imported review is made once, so it can't know since when anything has held.
pub(super) fn known_since(review: &Review, since: Option<Timestamp>) -> Option<Timestamp> {
    since.filter(|_| review.imported.is_none())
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
        let owner = group.and_then(|group| review.group_owner(group));
        let owner = owner.or(topic.and_then(|topic| topic.owner.as_deref()));
        let since = known_since(review, action.since);
        sections.entry(action.urgency).or_default().push(Task { topic, action, owner, since });
    }
    let heading = |urgency| match urgency {
        Urgency::Now => "Now",
        Urgency::BeforePeak => "Before the next peak",
        Urgency::Later => "When there is time",
    };
    sections.into_iter().map(|(urgency, tasks)| (urgency, heading(urgency), tasks)).collect()
}

/// A line of a list: what it is about, and what there is to say. No topic is the cluster.
#[derive(serde::Serialize)]
pub(super) struct Item<'a> {
    pub topic: Option<&'a str>,
    pub group: Option<&'a str>,
    pub text: Cow<'a, str>,
}

impl Item<'_> {
    pub fn subject(&self) -> &str {
        self.topic.unwrap_or("Cluster")
    }
}

fn of_group(group: Option<&Name>) -> String {
    group.map(|group| format!(" ({group})")).unwrap_or_default()
}

/// What is accepted. Entries that have lapsed come first, since someone must decide again.
pub(super) fn accepted<'a>(review: &'a Review) -> Vec<Item<'a>> {
    let mut all: Vec<&Accepted> = review.accepted.iter().collect();
    all.sort_by_key(|it| (it.lapsed.is_none(), it.until.0));
    let item = |it: &'a Accepted| {
        let (what, reason) = (format!("{}{}", it.what, of_group(it.group.as_ref())), &it.reason);
        let mut text = match &it.lapsed {
            Some(why) => {
                format!("{what} is no longer accepted, as {why}. The reason was: {reason}")
            }
            None => format!("{what}, until {}: {reason}", it.until),
        };
        text.truncate(text.trim_end_matches(['.', ' ']).len());
        text.extend(it.actions.iter().map(|action| format!(". Put off: {}", action.summary)));
        Item { topic: Some(&it.topic), group: it.group.as_deref(), text: (text + ".").into() }
    };
    all.into_iter().map(item).collect()
}

/// What the changes are counted from.
pub(super) fn changes_lead(changes: &Changes) -> String {
    if changes.too_early {
        return "Changes are listed once partwise has watched for 15 minutes.".to_owned();
    }
    let lead = match changes.items.is_empty() && changes.verdicts.is_empty() {
        true => format!("Nothing has changed since {}", changes.since),
        false => format!("Since {}", changes.since),
    };
    lead + if changes.cut_short { ", where the record begins." } else { "." }
}

/// What has changed, under `Verdicts`, `New`, `Worse`, `Better` and `Done`.
pub(super) fn changes<'a>(changes: &'a Changes) -> Vec<(&'static str, Vec<Item<'a>>)> {
    let item = |it: &'a Change| {
        let detail = it.detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default();
        let text = format!("{}{}, at {}{detail}.", it.what, of_group(it.group.as_ref()), it.time);
        Item { topic: it.topic.as_deref(), group: it.group.as_deref(), text: text.into() }
    };
    let kinds = changes.items.chunk_by(|a, b| a.kind == b.kind);
    let kinds = kinds.map(|like| (like[0].kind.into_str(), like.iter().map(item).collect()));
    let judged = |it: &'a Verdict| Item {
        topic: Some(&it.topic),
        group: it.group.as_deref(),
        text: verdict(it).into(),
    };
    let verdicts: Vec<Item> = changes.verdicts.iter().map(judged).collect();
    (!verdicts.is_empty()).then_some(("verdicts", verdicts)).into_iter().chain(kinds).collect()
}

pub(super) fn verdict(verdict: &Verdict) -> String {
    format!("At {}, {}", verdict.time, verdict.summary)
}
