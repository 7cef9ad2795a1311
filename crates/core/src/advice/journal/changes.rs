//! Compares the present with an earlier moment of the journal.

use std::collections::BTreeMap;

use super::concerns::{from_to, is_clearly_worse};
use super::{BRIEFLY, Course, Journal, Key, Mark, Page};
use crate::model::Name;
use crate::model::change::{Change, ChangeKind, Changes, LONGEST_LOOK_BACK};
use crate::model::concern::Concern;
use crate::model::time::{Seconds, Time, Timestamp};
use crate::model::units::duration;

impl Journal {
    pub fn changes(&self, now: Time, seconds: Seconds) -> Changes {
        // What turns up while partwise first learns a cluster was there before, and is no news.
        let then = (now - seconds.min(LONGEST_LOOK_BACK)).max(self.began.unwrap_or(now) + BRIEFLY);
        let topics = self.topics.iter().map(|(name, page)| (Some(name), page));
        let pages = topics.chain([(None, &self.cluster)]);
        let mut items: Vec<Change> =
            pages.flat_map(|(topic, page)| of_page(topic, page, then)).collect();
        items.sort_by_key(|change| (change.kind, change.what));
        let since = then.min(now);
        Changes {
            seconds,
            asked: false,
            since: Timestamp(since),
            cut_short: since > now - seconds,
            too_early: then > now,
            items,
        }
    }
}

fn of_page(topic: Option<&Name>, page: &Page, then: Time) -> Vec<Change> {
    // The status that each group had then. One that has given way to another is not done.
    let mut former: BTreeMap<&Option<Name>, Concern> = BTreeMap::new();
    let mut present: BTreeMap<&Option<Name>, Concern> = BTreeMap::new();
    for ((group, what), course) in &page.courses {
        if matches!(what, Concern::Status(_)) {
            if held_at(course, then).is_some() {
                former.entry(group).or_insert(*what);
            }
            if course.holds() {
                present.entry(group).or_insert(*what);
            }
        }
    }
    let change = |((group, what), course): (&Key, &Course)| {
        let last = course.marks.last().filter(|mark| mark.time > then)?;
        let is_status = matches!(what, Concern::Status(_));
        let (kind, detail) = match (held_at(course, then), last.holds) {
            (_, false) if is_status && present.contains_key(group) => return None,
            (_, false) if page.gone.is_some() => {
                (ChangeKind::Done, Some("the topic is gone".to_owned()))
            }
            (_, false) => (
                ChangeKind::Done,
                Some(format!("it lasted {}", duration(last.time - course.since))),
            ),
            (None, true) => match former.get(group).filter(|_| is_status) {
                Some(was) if what < was => (ChangeKind::Worse, Some(format!("it was {was}"))),
                Some(was) => (ChangeKind::Better, Some(format!("it was {was}"))),
                None => (ChangeKind::New, None),
            },
            (Some(before), true) => {
                let (before, now) = before.level.zip(last.level)?;
                let kind = match () {
                    _ if is_clearly_worse(*what, now, before) => ChangeKind::Worse,
                    _ if is_clearly_worse(*what, before, now) => ChangeKind::Better,
                    _ => return None,
                };
                (kind, Some(from_to(*what, before, now)))
            }
        };
        let time = Timestamp(if kind == ChangeKind::New { course.since } else { last.time });
        Some(Change {
            kind,
            topic: topic.cloned(),
            group: group.clone(),
            what: *what,
            time,
            detail,
        })
    };
    page.courses.iter().filter_map(change).collect()
}

/// The mark that was in force at that time, if the concern held.
fn held_at(course: &Course, time: Time) -> Option<&Mark> {
    let before = course.marks.iter().rfind(|mark| mark.time <= time);
    // Where the oldest marks have been dropped, the first that is left stands for them.
    before.or(course.marks.first().filter(|_| course.since <= time)).filter(|mark| mark.holds)
}
