//! Keeps the text and Markdown as short as a ticket, however large the cluster is.
//!
//! Whatever is left out is counted. Nothing is left out of a review that asks for statuses.

use std::collections::BTreeMap;

use partwise_core::model::capacity::Urgency;
use partwise_core::model::concern::Concern;
use partwise_core::model::condition::ActionKind;
use partwise_core::model::review::{Review, Status};
use partwise_core::model::units::{counted, joined, number};

use super::agenda::Item;
use super::tables::{GroupRow, TopicRow};
use super::tasks::Task;

/// A table of up to so many rows is whole. A longer one leaves out those with nothing to do.
const SHORT_TABLE: usize = 20;
/// The most rows of a table in any case.
const LONG_TABLE: usize = 50;
/// Tasks, findings or changes of one kind that are told in full: grave ones, and the others.
const GRAVE_ITEMS: usize = 10;
const MINOR_ITEMS: usize = 3;

/// What is shown of a list, and a sentence on the rest.
pub(super) struct Folded<T> {
    pub shown: Vec<T>,
    pub rest: Option<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Fold<'a>(pub &'a Review);

impl<'a> Fold<'a> {
    fn most(self, usual: usize) -> usize {
        if self.0.filter.statuses.is_empty() { usual } else { usize::MAX }
    }

    pub fn topics(self) -> Folded<TopicRow<'a>> {
        let rows = self.0.topics.iter().map(|topic| (self.0, topic)).collect();
        self.table(rows, "topic", |(_, topic)| (topic.labels(), topic.is_partly_unread()))
    }

    /// Worst first.
    pub fn groups(self, rows: Vec<GroupRow<'a>>) -> Folded<GroupRow<'a>> {
        self.table(rows, "row", |(_, _, group)| (group.labels(), group.stale))
    }

    /// `standing` gives a row's labels, and whether it could not be read.
    fn table<T>(
        self,
        rows: Vec<T>,
        noun: &str,
        standing: impl Fn(&T) -> (Vec<Concern>, bool),
    ) -> Folded<T> {
        let is_short = rows.len() <= self.most(SHORT_TABLE);
        let (mut shown, mut left_out) = (Vec::new(), BTreeMap::<String, u64>::new());
        for row in rows {
            let (labels, unread) = standing(&row);
            let is_calm = matches!(labels[..], [Concern::Status(status)] if status >= Status::Idle);
            if is_short || (!is_calm && shown.len() < LONG_TABLE) {
                shown.push(row);
            } else {
                let label = if unread { "unreadable" } else { labels[0].into_str() };
                *left_out.entry(label.to_owned()).or_default() += 1;
            }
        }
        let counts = left_out.iter().map(|(label, n)| format!("{} {label}", number(*n as f64)));
        let rest = (!left_out.is_empty()).then(|| {
            let all = counted(left_out.values().sum::<u64>(), noun);
            let counts = counts.collect::<Vec<_>>().join(", ");
            format!("Not listed: {all} ({counts}). --format html has them all.")
        });
        Folded { shown, rest }
    }

    /// The first tasks of each kind, in their order, and a sentence on the rest of each kind.
    pub fn tasks<'t>(self, tasks: &'t [Task<'a>]) -> (Vec<&'t Task<'a>>, Vec<String>) {
        let mut shown = Vec::new();
        let mut kinds: BTreeMap<ActionKind, (usize, Vec<String>)> = BTreeMap::new();
        for task in tasks {
            let action = task.action;
            let is_minor = action.urgency == Urgency::Later || action.kind == ActionKind::LoadTest;
            let (told, rest) = kinds.entry(action.kind).or_default();
            if *told < self.most(if is_minor { MINOR_ITEMS } else { GRAVE_ITEMS }) {
                *told += 1;
                shown.push(task);
            } else {
                rest.push(task.subject());
            }
        }
        let rest = kinds
            .into_iter()
            .filter_map(|(kind, (_, rest))| more(rest, &format!("the kind {kind}")));
        (shown, rest.collect())
    }

    /// Items of one kind, each as its subjects and its text. Those that say the same are one.
    pub fn items(self, items: &[Item], is_grave: bool) -> Folded<(String, String)> {
        let most = self.most(if is_grave { GRAVE_ITEMS } else { MINOR_ITEMS });
        let mut places: BTreeMap<&str, usize> = BTreeMap::new();
        let (mut merged, mut rest) = (Vec::<(Vec<&str>, &str)>::new(), Vec::new());
        for item in items {
            match places.get(&*item.text) {
                Some(&place) => merged[place].0.push(item.subject()),
                None if merged.len() < most => {
                    places.insert(&item.text, merged.len());
                    merged.push((vec![item.subject()], &item.text));
                }
                None => rest.push(item.subject()),
            }
        }
        let shown = merged.iter().map(|(subjects, text)| (joined(subjects), (*text).to_owned()));
        Folded { shown: shown.collect(), rest: more(rest, "this kind") }
    }
}

fn more(mut subjects: Vec<impl ToString + PartialEq>, kind: &str) -> Option<String> {
    let count = number(subjects.len() as f64);
    subjects.dedup();
    (!subjects.is_empty()).then(|| format!("And {count} more of {kind}, on {}.", joined(&subjects)))
}
