//! Follows every change of a topic's partitions or a group's members, whoever made it.
//!
//! [`handover`] looks at each sample, for messages that reach new partitions before a group does.
//! [`resize`] keeps the figures from before a change, and compares them once it has settled.
//! Times in here are the wall clock's.

pub mod handover;
pub mod resize;
#[cfg(test)]
mod tests;
#[cfg(test)]
pub mod toy;
pub mod usual;
mod wording;

use std::collections::BTreeMap;

use self::handover::Growth;
use self::resize::Resize;
use self::usual::Usual;
use crate::history::History;
use crate::model::facts::{Facts, GroupFacts, Role};
use crate::model::observation::{Reading, Sample};
use crate::model::policy::Policy;
use crate::model::time::{DAY, Seconds, Time};
use crate::model::verdict::ResizeFacts;
use crate::model::{Name, NameMap, change};

/// New partitions are followed, and skipped messages named, for as long as Kafka keeps them by default.
const FOLLOWED_FOR: Seconds = 7.0 * DAY;
/// A mere doubt asks for action for this long. After that, only the verdict has it.
const DOUBTED_FOR: Seconds = DAY;
/// Verdicts that are kept on the partitions of one topic. Of a group's members, only the latest is.
const MOST_GROWTHS: usize = 8;

#[derive(Debug, Default)]
pub struct Resizes {
    /// By topic, and then by group: how each running group was last seen doing.
    pub usual: BTreeMap<Name, NameMap<Usual>>,
    /// By topic, oldest first.
    pub resizes: BTreeMap<Name, Vec<Resize>>,
    /// By topic: those that have lately got new partitions.
    pub growths: BTreeMap<Name, Growth>,
}

impl Resizes {
    /// Takes a sample that the history has not yet learnt.
    pub fn learn(&mut self, sample: &Sample, history: &History, policy: &Policy) {
        let window = policy.advice.peak_window.as_secs_f64();
        let was_watching = history.health.last_sample.is_some_and(|it| sample.time - it <= window);
        for (name, reading) in sample.topics.iter() {
            let (Reading::Read(topic), Some(known)) = (reading, history.topics.get(name)) else {
                continue;
            };
            let (from, to) = (known.ends.len() as u32, topic.end.len() as u32);
            if known.id.is_some() && topic.id.is_some() && known.id != topic.id {
                self.forget(name);
            } else if from > 0 && to > from && known.gone.is_none() {
                self.note_growth(name, from..to, sample.time, history, was_watching);
            }
        }
        self.growths.retain(|_, growth| sample.time - growth.time < FOLLOWED_FOR);
        for (name, growth) in &mut self.growths {
            growth.learn(name, sample, window);
        }
    }

    fn forget(&mut self, topic: &Name) {
        self.usual.remove(topic);
        self.resizes.remove(topic);
        self.growths.remove(topic);
    }

    fn note_growth(
        &mut self,
        topic: &Name,
        added: std::ops::Range<u32>,
        now: Time,
        history: &History,
        was_watching: bool,
    ) {
        let (from, to) = (added.start, added.end);
        // A source that gives no ids may miss the last partitions for a while, and then find them again.
        if self.growths.get(topic).is_some_and(|growth| growth.to >= to) {
            return;
        }
        let readers = history.groups.iter().filter(|(_, group)| {
            let reads = group.subscriptions.get(topic).is_some_and(|it| !it.left);
            reads && group.gone.is_none() && !group.is_share_group()
        });
        let growth = self.growths.entry(topic.clone()).or_default();
        growth.add(added, readers.map(|(name, _)| name), now, was_watching);

        let resizes = self.resizes.entry(topic.clone()).or_default();
        let mut resize = Resize::new(None, from, to, now);
        resize.before = self.usual.get(topic).cloned().unwrap_or_default();
        // What is still settling is part of this change, as when members are stopped one by one.
        for earlier in resizes.extract_if(.., |it| it.is_settling()) {
            resize.absorb(earlier);
        }
        resizes.push(resize);
    }

    /// Topics whose producers may not all have found the new partitions, so that shares mean nothing.
    pub fn being_discovered(&self, now: Time) -> impl Iterator<Item = &Name> {
        let young = self.growths.iter().filter(move |(_, growth)| growth.is_being_discovered(now));
        young.map(|(name, _)| name)
    }

    /// The groups that have yet to take over the new partitions of such a topic.
    pub fn taking_over(&self, now: Time) -> impl Iterator<Item = &Name> {
        let young = self.growths.values().filter(move |growth| growth.is_being_discovered(now));
        young.flat_map(|growth| growth.handovers.keys())
    }

    /// Judges the changes that have settled, and returns what is known of each topic's.
    pub fn review(&mut self, facts: &Facts, policy: &Policy) -> BTreeMap<Name, ResizeFacts> {
        if !facts.sampling.stale {
            self.note_groups(facts, policy);
        }
        let mut known = BTreeMap::new();
        for (name, resizes) in &mut self.resizes {
            let growth = self.growths.get(name);
            let mut topic = ResizeFacts::default();
            let latest = resizes.iter_mut().rfind(|it| it.group.is_none());
            if let Some((growth, latest)) = growth.zip(latest) {
                topic = growth.facts(name, facts, &latest.before);
                latest.skipped.clone_from(&topic.skipped);
                topic.skipped.retain(|it| it.certain || facts.time - growth.time < DOUBTED_FOR);
            }
            for resize in resizes.iter_mut() {
                resize.settle(name, facts, growth, policy);
            }
            prune(resizes, facts.time);
            topic.verdicts = resizes.iter().map(|it| it.verdict(name)).collect();
            known.insert(name.clone(), topic);
        }
        self.resizes.retain(|_, resizes| !resizes.is_empty());
        known
    }

    /// Notes how each running group is doing, and whether its members have changed in number.
    fn note_groups(&mut self, facts: &Facts, policy: &Policy) {
        self.usual.retain(|topic, groups| {
            groups.retain(|group, _| facts.groups.contains_key(group));
            facts.topics.contains_key(topic) && !groups.is_empty()
        });
        let interval = policy.sampling.interval.as_secs_f64();
        for (group_name, group) in facts.groups.iter().filter(|(_, group)| is_running(group)) {
            for (topic_name, subscription) in group.topics.iter() {
                let Some(topic) = facts.topics.get(topic_name) else { continue };
                let usual = self.usual.get_mut(topic_name).and_then(|it| it.get_mut(group_name));
                if let Some(usual) = usual.filter(|it| it.figures.members != group.members) {
                    let resizes = self.resizes.entry(topic_name.clone()).or_default();
                    note_members(resizes, group_name, *usual, group.members, facts.time);
                    usual.figures.members = group.members;
                }
                // While producers are held, what counts is how the group did before.
                if topic.quiet < interval
                    && let Some(now) = Usual::of(group, subscription, topic)
                {
                    self.usual
                        .entry(topic_name.clone())
                        .or_default()
                        .insert(group_name.clone(), now);
                }
            }
        }
    }
}

/// A job's members come and go with its runs, which is no change.
fn is_running(group: &GroupFacts) -> bool {
    !group.stale && !group.is_passing() && group.role != Role::Job && group.members > 0
}

fn note_members(resizes: &mut Vec<Resize>, group: &Name, before: Usual, members: u32, now: Time) {
    let covers = |it: &Resize| it.is_settling() && it.group.as_ref().is_none_or(|it| it == group);
    let Some(place) = resizes.iter().rposition(covers) else {
        let mut resize = Resize::new(Some(group.clone()), before.figures.members, members, now);
        resize.before.insert(group.clone(), before);
        return resizes.push(resize);
    };
    let resize = &mut resizes[place];
    if resize.group.is_some() {
        resize.to = members;
    }
    resize.calm_since = None;
    // A rolling deploy ends with as many members as it began with.
    if resize.from == resize.to {
        resizes.remove(place);
    }
}

/// Keeps the latest verdicts, for as long as changes are remembered.
fn prune(resizes: &mut Vec<Resize>, now: Time) {
    let mut kept: Vec<Resize> = Vec::new();
    for resize in resizes.drain(..).rev() {
        let later = kept.iter().filter(|it| it.group == resize.group && !it.is_settling()).count();
        let most = if resize.group.is_some() { 1 } else { MOST_GROWTHS };
        let remembered_for = if resize.is_routine() { DAY } else { change::LONGEST_LOOK_BACK };
        if later < most && now - resize.time < remembered_for {
            kept.push(resize);
        }
    }
    resizes.extend(kept.into_iter().rev());
}
