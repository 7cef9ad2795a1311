//! One change of partitions or members: the figures from before it, and the verdict once it has settled.

use super::handover::Growth;
use super::usual::Usual;
use super::wording;
use crate::model::facts::Facts;
use crate::model::policy::Policy;
use crate::model::time::{DAY, Seconds, Time, Timestamp};
use crate::model::verdict::{Effect, Figures, Outcome, Skipped, Verdict};
use crate::model::{Name, NameMap};

/// In multiples of `advice.peak_window`. Clients find the change in the first, and the second shows
/// whether lag grows.
const SETTLING_WINDOWS: f64 = 2.0;
/// A change that no traffic or no member follows is judged as it stands after this long.
const LONGEST_SETTLING: Seconds = DAY;
/// A rate must differ by this factor to count as another.
const CLEARLY_MORE: f64 = 1.1;

#[derive(Debug, Clone, Default)]
pub struct Resize {
    /// The group whose members changed. `None` where the topic's partitions did.
    pub group: Option<Name>,
    pub from: u32,
    pub to: u32,
    pub time: Time,
    /// Since when messages have flowed, and every group has run with the same members.
    pub calm_since: Option<Time>,
    pub before: NameMap<Usual>,
    /// `None` while it is settling.
    pub after: Option<NameMap<Figures>>,
    pub skipped: Vec<Skipped>,
}

impl Resize {
    pub fn new(group: Option<Name>, from: u32, to: u32, time: Time) -> Resize {
        Resize { group, from, to, time, ..Resize::default() }
    }

    pub fn is_settling(&self) -> bool {
        self.after.is_none()
    }

    /// Whether a group's members changed, and it kept up before and after, as under an autoscaler.
    pub fn is_routine(&self) -> bool {
        let Some((group, after)) = self.group.as_ref().zip(self.after.as_ref()) else {
            return false;
        };
        let figures = self.before.get(group).zip(after.get(group));
        figures.is_none_or(|(before, after)| !before.figures.behind && !after.behind)
    }

    /// Makes an earlier change that has not settled part of this growth.
    pub fn absorb(&mut self, earlier: Resize) {
        if earlier.group.is_none() {
            self.from = earlier.from;
        }
        self.before.extend(earlier.before);
    }

    /// Takes the figures after the change, once it has been calm for long enough.
    pub fn settle(&mut self, name: &Name, facts: &Facts, growth: Option<&Growth>, policy: &Policy) {
        if !self.is_settling() {
            return;
        }
        let now = facts.time;
        if !self.is_calm(name, facts, growth) {
            self.calm_since = None;
        } else if self.calm_since.is_none() {
            self.calm_since = Some(now);
        }
        let needed = SETTLING_WINDOWS * policy.advice.peak_window.as_secs_f64();
        let settled = self.calm_since.is_some_and(|since| now - since >= needed);
        if settled || now - self.time > LONGEST_SETTLING {
            let after = self.before.keys().filter_map(|group| {
                Some((group.clone(), figures_since(self.time, group, name, facts)?))
            });
            self.after = Some(after.collect());
        }
    }

    fn is_calm(&self, name: &Name, facts: &Facts, growth: Option<&Growth>) -> bool {
        let Some(topic) = facts.topics.get(name) else { return false };
        if facts.sampling.stale || topic.stale {
            return false;
        }
        let has_had_traffic = topic.quiet < facts.time - self.time;
        let is_unused = |growth: &Growth| {
            self.group.is_none() && growth.messages == 0 && growth.is_being_discovered(facts.time)
        };
        // A rebalance leaves partitions without an owner for a moment, which is no new beginning.
        let has_begun = self.calm_since.is_some();
        let runs = |group: &Name| {
            let Some(group) = facts.groups.get(group) else { return true };
            let owns_all = group.topics.get(name).is_none_or(|it| it.owned >= topic.partitions);
            group.members > 0 && (owns_all || has_begun)
        };
        has_had_traffic && !growth.is_some_and(is_unused) && self.before.keys().all(runs)
    }

    pub fn verdict(&self, topic: &Name) -> Verdict {
        let effect = |(group, before): (&Name, &Usual)| {
            let after = match &self.after {
                Some(all) => Some(*all.get(group)?),
                None => None,
            };
            let outcome = after.map_or(Outcome::Settling, |it| compare(&before.figures, &it));
            Some(Effect { group: group.clone(), outcome, before: before.figures, after })
        };
        let mut groups: Vec<Effect> = self.before.iter().filter_map(effect).collect();
        groups.sort_by_key(|effect| effect.outcome);
        let losses = self.skipped.iter().map(|skipped| match skipped.certain {
            true => Outcome::Skipped,
            false => Outcome::MayHaveSkipped,
        });
        let least = if self.is_settling() { Outcome::Settling } else { Outcome::KeepsUp };
        let outcomes = groups.iter().map(|effect| effect.outcome).chain(losses);
        let mut verdict = Verdict {
            topic: topic.clone(),
            group: self.group.clone(),
            from: self.from,
            to: self.to,
            time: Timestamp(self.time),
            outcome: outcomes.fold(least, Outcome::min),
            summary: String::new(),
            groups,
            skipped: self.skipped.clone(),
        };
        verdict.summary = wording::summary(&verdict);
        verdict
    }
}

/// A group's present figures, without a time for a message that was measured before the change.
fn figures_since(change: Time, group: &Name, topic: &Name, facts: &Facts) -> Option<Figures> {
    let group = facts.groups.get(group)?;
    let reader = group.topics.get(topic)?;
    let mut figures = Usual::of(group, reader, facts.topics.get(topic)?)?.figures;
    let age = reader.processing().and_then(|time| time.age);
    if age.is_none_or(|age| age >= facts.time - change) {
        figures.processing_seconds = None;
    }
    Some(figures)
}

fn compare(before: &Figures, after: &Figures) -> Outcome {
    let does_more = after.messages_per_second > CLEARLY_MORE * before.messages_per_second;
    if after.behind {
        return match (does_more, before.behind) {
            (true, _) => Outcome::NotEnough,
            (false, true) => Outcome::DidNotHelp,
            (false, false) => Outcome::Worse,
        };
    }
    let same_traffic = CLEARLY_MORE * after.arriving >= before.arriving;
    let capacity = |it: &Figures| Some(f64::from(it.members) / it.processing_seconds?);
    let can_do_more =
        capacity(before).zip(capacity(after)).is_some_and(|(old, new)| new > CLEARLY_MORE * old);
    if can_do_more || (before.behind && (does_more || same_traffic)) {
        Outcome::Worked
    } else {
        Outcome::KeepsUp
    }
}
