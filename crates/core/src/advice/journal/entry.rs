//! Enters one assessment into a new journal.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::concerns::{self, Concerns};
use super::{BRIEFLY, Course, Journal, Key, Mark, Page, accept};
use crate::advice::assess::cluster::ClusterRemedy;
use crate::advice::assess::{Acceptances, Context, TopicAssessment};
use crate::model::Name;
use crate::model::change::LONGEST_LOOK_BACK;
use crate::model::review::Status;
use crate::model::time::Time;

pub struct Entry<'a> {
    previous: &'a Journal,
    context: &'a Context<'a>,
    /// Of the topics that have been entered.
    pages: Vec<(Name, Arc<Page>)>,
}

impl<'a> Entry<'a> {
    pub fn new(previous: &'a Journal, context: &'a Context<'a>) -> Entry<'a> {
        Entry { previous, context, pages: Vec::new() }
    }

    /// Notes the topic's statuses and concerns, and returns those that are accepted.
    pub fn topic(&mut self, topic: &TopicAssessment) -> Acceptances<'a> {
        let Context { facts, policy, .. } = *self.context;
        let name = topic.demand.name;
        let mut page = self.previous.topics.get(name).cloned().unwrap_or_default();
        let concerns = concerns::of(topic);
        // What a what-if makes up has no past.
        if !policy.what_if.is_asked() {
            note_statuses(&mut page, topic, facts.time);
            let is_blind = facts.sampling.stale
                || topic.demand.facts.stale
                || topic.status == Status::Learning;
            let is_unread = |group: &Name| facts.groups.get(group).is_some_and(|it| it.stale);
            note_concerns(&mut page, &concerns, facts.time, |group| {
                is_blind || group.is_some_and(is_unread)
            });
        }
        let acceptances = accept::apply(topic, concerns, &mut page, policy, facts.time);
        self.pages.push((name.clone(), page));
        acceptances
    }

    /// Notes the cluster's concerns, and closes the pages of topics that are gone.
    pub fn finish(self, remedies: &[ClusterRemedy]) -> Journal {
        let Context { facts, policy, .. } = *self.context;
        let now = facts.time;
        let is_blind = facts.sampling.stale;
        let mut cluster = self.previous.cluster.clone();
        if !policy.what_if.is_asked() {
            let concerns = remedies.iter().map(|remedy| ((None, remedy.answers), None)).collect();
            note_concerns(&mut cluster, &concerns, now, |_| is_blind);
        }
        let mut topics: BTreeMap<Name, Arc<Page>> = self.pages.into_iter().collect();
        for (name, page) in &self.previous.topics {
            if topics.contains_key(name) {
                continue;
            }
            let mut page = page.clone();
            if page.gone.is_none() {
                Arc::make_mut(&mut page).gone = Some(now);
            }
            note_concerns(&mut page, &Concerns::new(), now, |_| is_blind);
            if !page.courses.is_empty() || page.gone.is_some_and(|gone| now - gone < BRIEFLY) {
                topics.insert(name.clone(), page);
            }
        }
        let began = self.previous.began.or(facts.sampling.last_sample.map(|_| now));
        Journal { began, topics, cluster }
    }
}

fn note_statuses(page: &mut Arc<Page>, topic: &TopicAssessment, now: Time) {
    let groups = topic.groups.iter().map(|group| (Some(group.name()), group.status));
    let present = [(None, topic.status)].into_iter().chain(groups);
    let has_held = |(group, status)| page.status_since(group, status).is_some();
    if page.statuses.len() != topic.groups.len() + 1 || !present.clone().all(has_held) {
        let dated = present.map(|(group, status)| {
            (group.cloned(), status, page.status_since(group, status).unwrap_or(now))
        });
        let statuses = dated.collect();
        Arc::make_mut(page).statuses = statuses;
    }
    if page.gone.is_some() {
        Arc::make_mut(page).gone = None;
    }
}

/// Marks what has begun, changed or ended. `unknown` says of a group, or with `None` of the topic, that
/// it can't be judged just now. Nothing of theirs ends.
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
