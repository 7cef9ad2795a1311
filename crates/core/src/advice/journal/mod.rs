//! The journal: since when each status and concern has held, and how bad it has been.
//!
//! Each assessment is entered into it. From it come the dates in the review, the list of what has
//! changed, and the level from which an accepted concern can get clearly worse.

mod accept;
mod changes;
mod concerns;
mod entry;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use strum::VariantArray;

pub use self::accept::Baseline;
pub use self::changes::Difference;
use self::concerns::is_clearly_worse;
pub use self::concerns::is_lag;
pub use self::entry::Entry;
pub use super::assess::Key;
use crate::model::Name;
use crate::model::concern::{Concern, Trouble};
use crate::model::review::Status;
use crate::model::time::{MINUTE, Seconds, Time, Timestamp};

/// What ends and is back within this time never ended: a restart or a brief lull is no news.
const BRIEFLY: Seconds = 15.0 * MINUTE;
/// The marks kept of one concern. One that comes and goes daily is remembered for a month.
const MOST_MARKS: usize = 64;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Journal {
    /// The first review that was entered.
    pub began: Option<Time>,
    /// Most pages stay the same from one review to the next, so they are shared.
    pub topics: BTreeMap<Name, Arc<Page>>,
    pub cluster: Arc<Page>,
}

/// What is remembered of one topic, or of the cluster.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Page {
    /// Since when the topic has been missing from the reviews.
    pub gone: Option<Time>,
    /// The status of the topic and then of each group, in order, and since when it has held.
    pub statuses: Vec<(Option<Name>, Status, Time)>,
    pub courses: BTreeMap<Key, Course>,
    pub baselines: BTreeMap<Key, Baseline>,
}

/// How one concern has come and gone.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Course {
    /// When it last began.
    pub since: Time,
    /// Oldest first: each time that it began, got clearly worse or better, or ended.
    pub marks: Vec<Mark>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Mark {
    pub time: Time,
    pub holds: bool,
    /// How bad it was, where that can be measured.
    pub level: Option<f64>,
}

/// Since when things have held on one topic.
pub struct Dates<'a> {
    pub page: &'a Page,
    /// When the last trouble ended, for each group that has had one, and under `None` for the topic.
    recoveries: BTreeMap<Option<&'a Name>, Time>,
}

impl Journal {
    pub fn dates(&self, topic: &Name) -> Dates<'_> {
        static BLANK: LazyLock<Page> = LazyLock::new(Page::default);
        let page = self.topics.get(topic).map_or(&*BLANK, Arc::as_ref);
        let mut recoveries = BTreeMap::new();
        for ((group, what), course) in &page.courses {
            if let (Concern::Trouble(_), Some(ended)) = (what, course.ended()) {
                for whose in [group.as_ref(), None] {
                    let latest = recoveries.entry(whose).or_insert(ended);
                    *latest = ended.max(*latest);
                }
            }
        }
        Dates { page, recoveries }
    }
}

impl Dates<'_> {
    /// A stall leaves the status `ok`, so `ok` is dated from the end of the last trouble.
    pub fn status_since(&self, group: Option<&Name>, status: Status) -> Option<Timestamp> {
        let since = self.page.status_since(group, status)?;
        match self.recoveries.get(&group) {
            Some(recovered) if status == Status::Ok => Some(Timestamp(recovered.max(since))),
            _ => Some(Timestamp(since)),
        }
    }
}

impl Page {
    /// Since when a group, or the topic itself, has had a concern that it still has.
    pub fn since(&self, group: Option<&Name>, what: Concern) -> Option<Timestamp> {
        let course = self.courses.get(&(group.cloned(), what))?;
        course.holds().then_some(Timestamp(course.since))
    }

    /// The worst trouble that the group had when it could last be read.
    pub fn last_trouble(&self, group: &Name) -> Option<Trouble> {
        Trouble::VARIANTS.iter().copied().find(|it| self.since(Some(group), (*it).into()).is_some())
    }

    fn status_since(&self, group: Option<&Name>, status: Status) -> Option<Time> {
        let index =
            self.statuses.binary_search_by_key(&group, |(group, ..)| group.as_ref()).ok()?;
        let (_, held, since) = self.statuses[index];
        (held == status).then_some(since)
    }
}

impl Course {
    fn holds(&self) -> bool {
        self.marks.last().is_some_and(|mark| mark.holds)
    }

    fn ended(&self) -> Option<Time> {
        self.marks.last().filter(|mark| !mark.holds).map(|mark| mark.time)
    }

    /// Whether the last mark no longer describes a concern that holds at this level.
    fn is_outdated(&self, what: Concern, level: Option<f64>) -> bool {
        match (self.marks.last().filter(|mark| mark.holds).map(|mark| mark.level), level) {
            (None, _) | (Some(None), Some(_)) => true,
            (Some(Some(then)), Some(now)) => {
                is_clearly_worse(what, now, then) || is_clearly_worse(what, then, now)
            }
            (Some(_), None) => false,
        }
    }

    fn mark(&mut self, mark: Mark) {
        match self.marks.last() {
            Some(last) if !last.holds && mark.time - last.time < BRIEFLY => _ = self.marks.pop(),
            Some(last) if last.holds => {}
            _ => self.since = mark.time,
        }
        self.marks.push(mark);
        if self.marks.len() > MOST_MARKS {
            self.marks.remove(0);
        }
    }
}
