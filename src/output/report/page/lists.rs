//! The page's lists, each cut to the page's extent.

use std::collections::BTreeSet;

use partwise_core::model::capacity::{Action, Urgency};
use partwise_core::model::change::Changes;
use partwise_core::model::review::{Review, TopicReview};
use serde::Serialize;

use super::Extent;
use crate::output::report::agenda::{self, Item, Task};
use crate::output::report::findings;
use crate::output::report::steps::{self, StepView};
use crate::output::report::tables::{self, GroupRow};

/// How much of a table and of any other list shows before "Show all". The script has the same figures.
const FIRST_ROWS: usize = 100;
const FIRST_ITEMS: usize = 20;

/// Some of a list's items, and how many it has in all.
#[derive(Serialize)]
pub(super) struct List<T> {
    pub total: usize,
    pub items: Vec<T>,
}

#[derive(Serialize)]
pub(super) struct TaskView<'a> {
    topic: Option<&'a str>,
    owner: Option<&'a str>,
    since: Option<String>,
    reason: &'a str,
    action: &'a Action,
    steps: Vec<StepView<'a>>,
    next: Option<String>,
    is_under_way: bool,
}

/// A list's name, whether it is grave, and the list.
type Named<'a> = (&'static str, bool, List<Item<'a>>);

pub(super) struct Lists<'a> {
    pub review: &'a Review,
    pub extent: &'a Extent,
    /// The topics of the extent's group.
    read: BTreeSet<&'a str>,
}

impl<'a> Lists<'a> {
    pub fn new(review: &'a Review, extent: &'a Extent) -> Lists<'a> {
        let is_read = |topic: &&TopicReview| match extent {
            Extent::Group(name) => topic.groups.iter().any(|group| *group.group == **name),
            _ => false,
        };
        let read = review.topics.iter().filter(is_read).map(|topic| &*topic.topic).collect();
        Lists { review, extent, read }
    }

    /// `about` gives an item's topic and group.
    fn cut<T>(
        &self,
        mut items: Vec<T>,
        first: usize,
        about: impl Fn(&T) -> (Option<&'a str>, Option<&'a str>),
    ) -> List<T> {
        let total = items.len();
        match self.extent {
            Extent::First => items.truncate(first),
            Extent::Group(name) => items.retain(|item| {
                let (topic, group) = about(item);
                topic.is_some_and(|it| self.read.contains(it)) && group.is_none_or(|it| it == name)
            }),
            Extent::Whole => {}
        }
        List { total, items }
    }

    fn items(&self, items: Vec<Item<'a>>) -> List<Item<'a>> {
        self.cut(items, FIRST_ITEMS, |item| (item.topic, item.group))
    }

    /// Each with its place, worst first.
    pub fn topics(&self) -> List<(usize, &'a TopicReview)> {
        let topics = self.review.topics.iter().enumerate().collect();
        self.cut(topics, FIRST_ROWS, |(_, topic)| (Some(&topic.topic), None))
    }

    pub fn groups(&self) -> List<(usize, GroupRow<'a>)> {
        let rows = tables::group_rows(self.review, &self.review.topics).into_iter().enumerate();
        self.cut(rows.collect(), FIRST_ROWS, |(_, (_, it, group))| {
            (Some(&it.topic), Some(&group.group))
        })
    }

    pub fn agenda(&self) -> Vec<(Urgency, &'static str, List<TaskView<'a>>)> {
        let view = |task: Task<'a>| TaskView {
            steps: steps::views(task.action),
            next: steps::next(&steps::views(task.action)),
            is_under_way: task.action.is_under_way(),
            topic: task.topic.map(|topic| &*topic.topic),
            owner: task.owner,
            since: task.since.map(|since| since.to_string()),
            reason: task.reason(),
            action: task.action,
        };
        // Partitions are every group's business.
        let about = |task: &TaskView<'a>| {
            (task.topic, task.action.group.as_deref().filter(|_| task.action.partitions.is_none()))
        };
        let sections = agenda::agenda(self.review).into_iter().map(|(urgency, heading, tasks)| {
            (urgency, heading, self.cut(tasks.into_iter().map(view).collect(), FIRST_ITEMS, about))
        });
        sections.collect()
    }

    pub fn accepted(&self) -> List<Item<'a>> {
        self.items(agenda::accepted(self.review))
    }

    pub fn changes(&self, changes: &'a Changes) -> Vec<Named<'a>> {
        let kinds = agenda::changes(changes).into_iter();
        kinds.map(|(kind, items)| (kind, false, self.items(items))).collect()
    }

    pub fn findings(&self) -> Vec<Named<'a>> {
        let kinds = findings::by_kind(self.review, true).into_iter();
        kinds
            .map(|(kind, all)| (kind.into_str(), findings::is_grave(kind), self.items(all)))
            .collect()
    }
}
