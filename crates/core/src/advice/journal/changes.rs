//! Compares the present with an earlier moment of the journal.

use std::collections::BTreeMap;

use super::concerns::is_clearly_worse;
use super::{BRIEFLY, Course, Journal, Mark, Page};
use crate::model::Name;
use crate::model::change::{ChangeKind, LONGEST_LOOK_BACK};
use crate::model::concern::Concern;
use crate::model::review::Status;
use crate::model::time::{Seconds, Time};

/// One concern that is new, worse, better or done.
pub struct Turn<'a> {
    pub kind: ChangeKind,
    /// `None` is the cluster.
    pub topic: Option<&'a Name>,
    pub group: Option<&'a Name>,
    pub what: Concern,
    pub time: Time,
    pub difference: Option<Difference>,
}

#[derive(Debug, Clone, Copy)]
pub enum Difference {
    TopicIsGone,
    Lasted(Seconds),
    /// The status whose place it has taken.
    Was(Status),
    Level {
        then: f64,
        now: f64,
    },
}

impl Journal {
    /// So many seconds before `now`, but not before partwise had first taken stock of the cluster: what
    /// turned up until then was there before, and is no news. So it may lie in the future.
    pub fn moment_to_compare(&self, now: Time, seconds: Seconds) -> Time {
        (now - seconds.min(LONGEST_LOOK_BACK)).max(self.began.unwrap_or(now) + BRIEFLY)
    }

    /// By kind, and within a kind worst first.
    pub fn changes_since(&self, then: Time) -> Vec<Turn<'_>> {
        let topics = self.topics.iter().map(|(name, page)| (Some(name), page));
        let pages = topics.chain([(None, &self.cluster)]);
        let mut turns: Vec<Turn> =
            pages.flat_map(|(topic, page)| of_page(topic, page, then)).collect();
        turns.sort_by_key(|turn| (turn.kind, turn.what));
        turns
    }
}

/// The worst status of each group, and under `None` of the topic, among the courses that pass the test.
fn statuses(page: &Page, held: impl Fn(&Course) -> bool) -> BTreeMap<Option<&Name>, Status> {
    let mut statuses = BTreeMap::new();
    for ((group, what), course) in &page.courses {
        if let Concern::Status(status) = what
            && held(course)
        {
            statuses.entry(group.as_ref()).or_insert(*status);
        }
    }
    statuses
}

fn of_page<'a>(topic: Option<&'a Name>, page: &'a Page, then: Time) -> Vec<Turn<'a>> {
    let former = statuses(page, |course| held_at(course, then).is_some());
    let present = statuses(page, Course::holds);
    let mut turns = Vec::new();
    for ((group, what), course) in &page.courses {
        let Some(last) = course.marks.last().filter(|mark| mark.time > then) else { continue };
        let group = group.as_ref();
        let (kind, difference) =
            match (held_at(course, then), last.holds, *what, former.get(&group)) {
                // A status that has given way to another is not done.
                (_, false, Concern::Status(_), _) if present.contains_key(&group) => continue,
                (_, false, ..) if page.gone.is_some() => {
                    (ChangeKind::Done, Some(Difference::TopicIsGone))
                }
                (_, false, ..) => {
                    (ChangeKind::Done, Some(Difference::Lasted(last.time - course.since)))
                }
                (None, true, Concern::Status(status), Some(&was)) => {
                    let kind = if status.is_worse_than(was) {
                        ChangeKind::Worse
                    } else {
                        ChangeKind::Better
                    };
                    (kind, Some(Difference::Was(was)))
                }
                (None, true, ..) => (ChangeKind::New, None),
                (Some(before), true, ..) => {
                    let Some((then, now)) = before.level.zip(last.level) else { continue };
                    let Some(kind) = direction(*what, then, now) else { continue };
                    (kind, Some(Difference::Level { then, now }))
                }
            };
        let time = if kind == ChangeKind::New { course.since } else { last.time };
        turns.push(Turn { kind, topic, group, what: *what, time, difference });
    }
    turns
}

fn direction(what: Concern, then: f64, now: f64) -> Option<ChangeKind> {
    if is_clearly_worse(what, now, then) {
        Some(ChangeKind::Worse)
    } else {
        is_clearly_worse(what, then, now).then_some(ChangeKind::Better)
    }
}

/// The mark that was in force at that time, if the concern held.
fn held_at(course: &Course, time: Time) -> Option<&Mark> {
    let before = course.marks.iter().rfind(|mark| mark.time <= time);
    // Where the oldest marks have been dropped, the first that is left stands for them.
    before.or(course.marks.first().filter(|_| course.since <= time)).filter(|mark| mark.holds)
}
