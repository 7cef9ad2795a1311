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

/// The marks of all concerns that have ended, on all topics. They take about 10 MB.
const MOST_ENDED_MARKS: usize = 50_000;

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
        keep_to_budget(&mut topics, MOST_ENDED_MARKS);
        let began = self.previous.began.or(facts.sampling.last_sample.map(|_| now));
        Journal { began, topics, cluster }
    }
}

/// Past the budget, forgets the concerns that ended longest ago. It frees a tenth more than it must,
/// so that the next reviews can go on sharing their pages.
fn keep_to_budget(topics: &mut BTreeMap<Name, Arc<Page>>, most_marks: usize) {
    let courses = topics.values().flat_map(|page| page.courses.values());
    let ended = courses.filter_map(|course| Some((course.ended()?, course.marks.len())));
    if ended.clone().map(|(_, marks)| marks).sum::<usize>() <= most_marks {
        return;
    }
    let mut ended: Vec<(Time, usize)> = ended.collect();
    ended.sort_by(|(a, _), (b, _)| b.0.total_cmp(&a.0));
    let mut kept = 0;
    let first_too_many = ended.into_iter().find(|(_, marks)| {
        kept += marks;
        kept > most_marks - most_marks / 10
    });
    let Some((cutoff, _)) = first_too_many else { return };
    let stays = |course: &Course| course.ended().is_none_or(|ended| ended > cutoff);
    for page in topics.values_mut().filter(|page| !page.courses.values().all(stays)) {
        Arc::make_mut(page).courses.retain(|_, course| stays(course));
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::concern::Trouble;

    #[test]
    fn past_the_budget_the_concerns_that_ended_first_are_forgotten_and_none_that_holds() {
        let mut page = Page::default();
        for second in 0..20 {
            let course = page
                .courses
                .entry((Some(format!("{second:02}").into()), Trouble::Stalled.into()))
                .or_default();
            course.mark(Mark { time: Time(0.0), holds: true, level: None });
            if second > 0 {
                course.mark(Mark { time: Time(second.into()), holds: false, level: None });
            }
        }
        let mut topics = BTreeMap::from([("orders".into(), Arc::new(page))]);
        keep_to_budget(&mut topics, 10);
        let groups = topics["orders"].courses.keys().filter_map(|(group, _)| group.as_deref());
        assert_eq!(Vec::from_iter(groups), ["00", "16", "17", "18", "19"]);
    }
}
