//! The page's lists, each cut to the page's extent.

use std::collections::BTreeSet;

use partwise_core::model::capacity::{Action, Urgency};
use partwise_core::model::change::Changes;
use partwise_core::model::concern::Trouble;
use partwise_core::model::condition::ActionKind;
use partwise_core::model::review::{Review, TopicReview};
use partwise_core::model::units::{counted, duration};
use partwise_core::model::worst::Worst;
use serde::Serialize;

use super::{Extent, label};
use crate::output::report::agenda::{self, Item};
use crate::output::report::steps::{self, StepView};
use crate::output::report::tables::{self, GroupRow};
use crate::output::report::tasks::{self, Task};
use crate::output::report::{findings, outcome, savings};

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
    topics: Vec<&'a str>,
    title: String,
    worst: &'static str,
    is_problem: bool,
    lag: Option<String>,
    owner: Option<&'a str>,
    since: Option<String>,
    reasons: Vec<&'a str>,
    action: &'a Action,
    disruption: Option<&'static str>,
    steps: Vec<StepView<'a>>,
    outcome: Option<String>,
}

impl<'a> TaskView<'a> {
    fn new(task: Task<'a>) -> TaskView<'a> {
        let behind = task.furthest_behind().and_then(tables::behind);
        let waiting = task.readers().filter_map(|reader| reader.lag).reduce(u64::saturating_add);
        let lag = behind.zip(waiting).filter(|(_, waiting)| *waiting > 0);
        TaskView {
            topics: task.topics.iter().map(|topic| &*topic.topic).collect(),
            title: title(&task),
            worst: task.worst().into_str(),
            is_problem: matches!(task.worst(), Worst::Problem(_)),
            lag: lag.map(|(age, waiting)| format!("{age} behind, {}", counted(waiting, "message"))),
            owner: task.owner,
            since: task.since.map(|since| since.to_string()),
            reasons: task.reasons(),
            action: task.action,
            disruption: steps::disruption(&task),
            steps: steps::views(&task),
            outcome: outcome::of(&task),
        }
    }
}

/// The cause, and any worse harm that comes of it: `Stalled, loses data in 4 h`.
fn title(task: &Task) -> String {
    let (action, worst) = (task.action, task.worst());
    let mut losses = task.topics.iter().flat_map(|topic| &topic.capacity.data_loss);
    let loss = losses.find(|loss| Some(&loss.group) == action.group.as_ref() && loss.seconds > 0.0);
    let name = |it: Worst| match loss {
        Some(loss)
            if it == Worst::Problem(Trouble::LosingData.into())
                && action.kind != ActionKind::ReadNewPartitions =>
        {
            format!("loses data in {}", duration(loss.seconds))
        }
        _ => it.into_str().to_owned(),
    };
    let cause = Worst::from(action.what);
    label(&if cause == worst { name(cause) } else { format!("{}, {}", name(cause), name(worst)) })
}

/// A list's name, whether it is grave, and the list.
type Named<'a> = (&'static str, bool, List<Item<'a>>);

pub(super) struct Lists<'a> {
    pub review: &'a Review,
    pub extent: &'a Extent,
    /// The extent's topic, or those of its group.
    topics: BTreeSet<&'a str>,
}

impl<'a> Lists<'a> {
    pub fn new(review: &'a Review, extent: &'a Extent) -> Lists<'a> {
        let is_read = |topic: &&TopicReview| match extent {
            Extent::Group(name) => topic.groups.iter().any(|group| *group.group == **name),
            Extent::Topic(name) => *topic.topic == **name,
            Extent::First | Extent::Whole => false,
        };
        let topics = review.topics.iter().filter(is_read).map(|topic| &*topic.topic).collect();
        Lists { review, extent, topics }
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
                topic.is_some_and(|it| self.topics.contains(it))
                    && group.is_none_or(|it| it == name)
            }),
            Extent::Topic(name) => items.retain(|item| about(item).0 == Some(name)),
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
        // Partitions are every group's business.
        let about = |task: &Task<'a>| {
            let topics = || task.topics.iter().map(|topic| &*topic.topic);
            let topic = topics().find(|it| self.topics.contains(it)).or_else(|| topics().next());
            (topic, task.action.group.as_deref().filter(|_| task.action.partitions.is_none()))
        };
        let sections =
            tasks::by_urgency(self.review).into_iter().map(|(urgency, heading, tasks)| {
                let List { total, items } = self.cut(tasks, FIRST_ITEMS, about);
                (
                    urgency,
                    heading,
                    List { total, items: items.into_iter().map(TaskView::new).collect() },
                )
            });
        sections.collect()
    }

    pub fn savings(&self) -> Vec<Named<'a>> {
        let kinds = savings::by_kind(self.review).into_iter();
        kinds.map(|(kind, items)| (kind, false, self.items(items))).collect()
    }

    pub fn accepted(&self) -> List<Item<'a>> {
        self.items(agenda::accepted(self.review, label))
    }

    pub fn changes(&self, changes: &'a Changes) -> Vec<Named<'a>> {
        let kinds = agenda::changes(changes, label).into_iter();
        kinds.map(|(kind, items)| (kind, false, self.items(items))).collect()
    }

    pub fn findings(&self) -> Vec<Named<'a>> {
        let kinds = findings::by_kind(self.review, true).into_iter();
        kinds
            .map(|(kind, all)| (kind.into_str(), findings::is_grave(kind), self.items(all)))
            .collect()
    }
}
