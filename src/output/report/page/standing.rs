//! What a row's status cell shows, and what its table can be filtered by.

use std::collections::BTreeMap;

use partwise_core::model::concern::Concern;
use partwise_core::model::review::{GroupReview, Review, Status, TopicReview};
use partwise_core::model::worst::Worst;
use serde::Serialize;

use crate::output::report::agenda::known_since;

/// What the page says in place of `ok`, where a group keeps up and its time for a message is not known.
const NOT_TIMED: &str = "not_timed";

/// The order is worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Label {
    #[serde(skip)]
    worst: Worst,
    name: &'static str,
    is_problem: bool,
    is_accepted: bool,
}

#[derive(Serialize)]
pub(super) struct Standing {
    labels: Vec<Label>,
    stale: bool,
    since: Option<String>,
    /// The row's place, worst first.
    rank: usize,
}

impl Standing {
    pub fn of_topic(review: &Review, topic: &TopicReview, rank: usize) -> Standing {
        let since = known_since(review, topic.since(None)).map(|since| since.to_string());
        Standing { labels: of_topic(topic), stale: topic.is_partly_unread(), since, rank }
    }

    pub fn of_group(
        review: &Review,
        topic: &TopicReview,
        group: &GroupReview,
        rank: usize,
    ) -> Standing {
        let since = known_since(review, topic.since(Some(group))).map(|since| since.to_string());
        Standing { labels: of_group(group), stale: group.stale, since, rank }
    }
}

fn is_timed(group: &GroupReview) -> bool {
    group.processing_time().is_some_and(|time| time.estimate.is_some())
}

pub(super) fn of_topic(topic: &TopicReview) -> Vec<Label> {
    let is_timed = topic.groups.iter().filter(|group| group.sizes).all(is_timed);
    labels(topic.worst, topic.labels(), &topic.accepted, is_timed)
}

pub(super) fn of_group(group: &GroupReview) -> Vec<Label> {
    labels(group.worst, group.labels(), &group.accepted, is_timed(group))
}

/// The worst, and then whatever else there is to say.
fn labels(worst: Worst, all: Vec<Concern>, accepted: &[Concern], is_timed: bool) -> Vec<Label> {
    let ok = Worst::Calm(Status::Ok);
    let others = all.into_iter().map(Worst::from).filter(|it| *it != worst && *it != ok);
    let label = |worst: Worst| Label {
        worst,
        name: if worst == ok && !is_timed { NOT_TIMED } else { worst.into_str() },
        is_problem: matches!(worst, Worst::Problem(_)),
        is_accepted: accepted.iter().any(|it| worst == (*it).into()),
    };
    [worst].into_iter().chain(others).map(label).collect()
}

/// How many rows have each label, worst first.
pub(super) fn counts(rows: impl Iterator<Item = Vec<Label>>) -> Vec<(Label, usize)> {
    let mut counts = BTreeMap::new();
    for label in rows.flatten() {
        *counts.entry(Label { is_accepted: false, ..label }).or_default() += 1;
    }
    counts.into_iter().collect()
}
