//! The journal: since when each status and concern has held, and how bad it has been.
//!
//! Each review is entered into it, which dates the review's statuses and actions. From it come the
//! list of what has changed, and the level from which an accepted concern can get clearly worse.

mod accept;
mod changes;
mod concerns;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use strum::VariantArray;

pub use self::accept::Baseline;
use self::concerns::{Concerns, is_clearly_worse};
use crate::model::Name;
use crate::model::accepted::Accepted;
use crate::model::capacity::Action;
use crate::model::change::LONGEST_LOOK_BACK;
use crate::model::concern::{Concern, Trouble};
use crate::model::facts::Facts;
use crate::model::policy::Policy;
use crate::model::review::{Status, TopicReview};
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

/// A group, or `None` for the topic itself, and what is the matter with it.
pub type Key = (Option<Name>, Concern);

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

impl Page {
    /// For a group that can't be read, so that an outage does not hide what was known.
    fn last_trouble(&self, group: &Name) -> Option<String> {
        let held = |it: &&Trouble| self.since(&(Some(group.clone()), (**it).into())).is_some();
        let trouble = Trouble::VARIANTS.iter().find(held)?.into_str().replace('_', " ");
        Some(format!("It can't be read just now. When it last could, it was {trouble}."))
    }

    /// When the last trouble ended, for each group that has had one, and under `None` for the topic.
    fn recoveries(&self) -> BTreeMap<Option<Name>, Time> {
        let mut ends = BTreeMap::new();
        for ((group, what), course) in &self.courses {
            let (Concern::Trouble(_), Some(&Mark { time, holds: false, .. })) =
                (what, course.marks.last())
            else {
                continue;
            };
            for whose in [group.clone(), None] {
                let end = ends.entry(whose).or_insert(time);
                *end = time.max(*end);
            }
        }
        ends
    }

    fn status_since(&self, group: &Option<Name>, status: Status) -> Option<Time> {
        let index = self.statuses.binary_search_by_key(&group, |(group, ..)| group).ok()?;
        let (_, held, since) = self.statuses[index];
        (held == status).then_some(since)
    }

    fn since(&self, key: &Key) -> Option<Timestamp> {
        self.courses.get(key).filter(|course| course.holds()).map(|course| Timestamp(course.since))
    }
}

impl Course {
    fn holds(&self) -> bool {
        self.marks.last().is_some_and(|mark| mark.holds)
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

/// Enters one review, topic by topic in the order of their names, into a new journal.
pub struct Entry<'a> {
    previous: &'a Journal,
    facts: &'a Facts,
    policy: &'a Policy,
    next: Journal,
    pages: Vec<(Name, Arc<Page>)>,
    accepted: Vec<Accepted>,
}

impl<'a> Entry<'a> {
    pub fn new(previous: &'a Journal, facts: &'a Facts, policy: &'a Policy) -> Entry<'a> {
        let began = previous.began.or(facts.sampling.last_sample.map(|_| facts.time));
        let next = Journal { began, topics: BTreeMap::new(), cluster: previous.cluster.clone() };
        Entry { previous, facts, policy, next, pages: Vec::new(), accepted: Vec::new() }
    }

    /// Dates the topic's statuses and actions, and moves what is accepted out of it.
    pub fn topic(&mut self, topic: &mut TopicReview) {
        let mut page = self.previous.topics.get(&topic.topic).cloned().unwrap_or_default();
        let concerns = concerns::of(topic);
        // What a what-if makes up has no past.
        if !self.policy.what_if.is_asked() {
            self.note_statuses(&mut page, topic);
            let blind =
                self.facts.sampling.stale || topic.stale || topic.status == Status::Learning;
            note_concerns(&mut page, &concerns, self.facts.time, |group| {
                let unread =
                    |name: &Name| self.facts.groups.get(name).is_some_and(|group| group.stale);
                blind || group.is_some_and(unread)
            });
        }
        let recoveries = page.recoveries();
        let since = |group: Option<Name>, status| {
            let since = page.status_since(&group, status)?;
            // A stall leaves the status `ok`, but nobody would call that time ok.
            let recovered = recoveries.get(&group).filter(|_| status == Status::Ok);
            Some(Timestamp(recovered.map_or(since, |recovered| recovered.max(since))))
        };
        topic.status_since = since(None, topic.status);
        for group in &mut topic.groups {
            group.status_since = since(Some(group.group.clone()), group.status);
            let worst = group.troubles.first().map(|it| (Some(group.group.clone()), (*it).into()));
            group.trouble_since = worst.and_then(|key| page.since(&key));
            if group.stale && group.cause.is_none() {
                group.cause = page.last_trouble(&group.group);
            }
        }
        date(&mut topic.capacity.actions, &page);
        let (rules, now) = (&self.policy.accepted, self.facts.time);
        self.accepted.extend(accept::apply(topic, concerns, &mut page, rules, now));
        self.pages.push((topic.topic.clone(), page));
    }

    fn note_statuses(&self, page: &mut Arc<Page>, topic: &TopicReview) {
        let groups = topic.groups.iter().map(|group| (Some(group.group.clone()), group.status));
        let present = groups.chain([(None, topic.status)]);
        let has_held = |(group, status)| page.status_since(&group, status).is_some();
        if page.statuses.len() != topic.groups.len() + 1 || !present.clone().all(has_held) {
            let dated = present.map(|(group, status)| {
                let since = page.status_since(&group, status).unwrap_or(self.facts.time);
                (group, status, since)
            });
            let mut statuses: Vec<_> = dated.collect();
            statuses.sort_by(|a, b| a.0.cmp(&b.0));
            Arc::make_mut(page).statuses = statuses;
        }
        if page.gone.is_some() {
            Arc::make_mut(page).gone = None;
        }
    }

    /// Dates the cluster's actions, and closes the pages of topics that are gone.
    pub fn finish(mut self, actions: &mut [Action]) -> (Journal, Vec<Accepted>) {
        let (now, blind) = (self.facts.time, self.facts.sampling.stale);
        if !self.policy.what_if.is_asked() {
            let concerns = actions.iter().map(|action| ((None, action.what), None)).collect();
            note_concerns(&mut self.next.cluster, &concerns, now, |_| blind);
        }
        date(actions, &self.next.cluster);
        self.next.topics = self.pages.into_iter().collect();
        let gone =
            self.previous.topics.iter().filter(|(name, _)| !self.next.topics.contains_key(*name));
        for (name, page) in gone.collect::<Vec<_>>() {
            let mut page = page.clone();
            if page.gone.is_none() {
                Arc::make_mut(&mut page).gone = Some(now);
            }
            note_concerns(&mut page, &Concerns::new(), now, |_| blind);
            if !page.courses.is_empty() || page.gone.is_some_and(|gone| now - gone < BRIEFLY) {
                self.next.topics.insert(name.clone(), page);
            }
        }
        (self.next, self.accepted)
    }
}

/// Marks what has begun, changed or ended. Nothing ends for a group, or `None`, that is `unknown`.
fn note_concerns(
    page: &mut Arc<Page>,
    concerns: &Concerns,
    time: Time,
    unknown: impl Fn(Option<&Name>) -> bool,
) {
    for (key, level) in concerns {
        if page.courses.get(key).is_none_or(|course| course.is_outdated(key.1, *level)) {
            let course = Arc::make_mut(page).courses.entry(key.clone()).or_default();
            course.mark(Mark { time, holds: true, level: *level });
        }
    }
    let has_ended = |key: &Key, course: &Course| {
        course.holds() && !concerns.contains_key(key) && !unknown(key.0.as_ref())
    };
    let is_forgotten = |course: &Course| {
        course.marks.last().is_none_or(|mark| !mark.holds && time - mark.time > LONGEST_LOOK_BACK)
    };
    if page.courses.iter().any(|(key, course)| has_ended(key, course) || is_forgotten(course)) {
        Arc::make_mut(page).courses.retain(|key, course| {
            if has_ended(key, course) {
                course.mark(Mark { time, holds: false, level: None });
            }
            !is_forgotten(course)
        });
    }
}

fn date(actions: &mut [Action], page: &Page) {
    for action in actions {
        action.since = page.since(&(action.group.clone(), action.what));
    }
}
