//! Decides which of a worker's stretches were busy time, and joins those into episodes.
//!
//! Having work is not yet being busy. A retry topic's consumer leaves each message until it has a
//! certain age, and a sink leaves a certain number uncommitted. Neither can be below the least age
//! and the least lag that the worker has ever been seen at, so a stretch counts once its backlog
//! stands clear of both: it must have grown to there, or have drained since.

use std::collections::VecDeque;

use super::stretch::{Stretch, Work};
use crate::model::time::{MINUTE, Seconds};

/// How far above its floor a backlog must stand, in age and in messages.
const CLEAR_OF_FLOOR: f64 = 1.1;
/// At low rates the lag of a consumer that waits varies by a few messages.
const FEW_MESSAGES: f64 = 3.0;
/// A worker that got to a message within this many sample gaps can't be waiting for long enough
/// to leave one across two commits.
const PROMPT_GAPS: f64 = 1.25;
/// A stretch that is this many times off the pace of those before it, beyond what chance and late
/// sampling explain, holds a hang or a jump, or the cost has changed.
const OFF_PACE: f64 = 1.5;
/// The weight that the pace so far keeps at each commit.
const PACE_MEMORY: f64 = 0.9;
/// Paces are comparable only for much the same mix of topics.
const SAME_MIX: f64 = 0.85;
/// A precise episode ends where the mix changes by this much, so that costs can be told apart.
const OTHER_MIX: f64 = 0.6;
const PRECISE: f64 = 0.1;
/// An episode ends at this length, so that a drifting cost is followed...
const EPISODE: Seconds = 5.0 * MINUTE;
/// ...but not before late sampling at its ends has come to matter little.
const EPISODE_GAPS: f64 = 30.0;
/// Stretches kept in case a later drain shows that they were busy.
const PENDING: usize = 24;

/// How far behind a worker is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Depth {
    pub age: Seconds,
    pub messages: f64,
}

impl Depth {
    pub const NONE: Depth = Depth { age: 0.0, messages: 0.0 };
    pub const UNBOUNDED: Depth = Depth { age: f64::INFINITY, messages: f64::INFINITY };

    pub fn min(self, other: Depth) -> Depth {
        Depth { age: self.age.min(other.age), messages: self.messages.min(other.messages) }
    }

    pub fn max(self, other: Depth) -> Depth {
        Depth { age: self.age.max(other.age), messages: self.messages.max(other.messages) }
    }
}

/// A commit, with the stretch that it ends.
#[derive(Debug)]
pub struct Commit {
    pub stretch: Stretch,
    /// A message that was there before the stretch began is still waiting.
    pub had_work: bool,
    /// The least that the worker was behind by, at either end of the stretch.
    pub behind: Depth,
    /// The most that it can have been waiting for on purpose.
    pub reached: Depth,
    /// Between the last two samples.
    pub gap: Seconds,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    Usual,
    Slow,
    Fast,
}

#[derive(Debug)]
pub struct Backlog {
    floor: Depth,
    /// It takes two commits to lower the floor, since one may have skipped messages.
    last_reached: Depth,
    /// Fading sums over the stretches with work that led up to the present one.
    pace: Option<(Seconds, Work)>,
    /// The first stretch of a run, which has had nothing to be compared with.
    first: Option<(Stretch, Depth)>,
    pending: VecDeque<(Stretch, Depth)>,
    open: Option<Stretch>,
}

impl Default for Backlog {
    fn default() -> Self {
        Backlog {
            floor: Depth::UNBOUNDED,
            last_reached: Depth::UNBOUNDED,
            pace: None,
            first: None,
            pending: VecDeque::new(),
            open: None,
        }
    }
}

/// Where episodes go.
#[derive(Debug, Default)]
pub struct Evidence {
    pub closed: Vec<Stretch>,
    /// An episode began or grew.
    pub grew: bool,
}

impl Backlog {
    /// The episode that may still grow.
    pub fn open(&self) -> Option<&Stretch> {
        self.open.as_ref()
    }

    /// Whether the worker had work left over at its last commit.
    pub fn running(&self) -> bool {
        self.pace.is_some()
    }

    /// Whether the worker is in a backlog that measures it well, so that a probe could add nothing.
    pub fn is_deep(&self) -> bool {
        self.running() && self.open.as_ref().is_some_and(|open| open.busy().slack() <= PRECISE)
    }

    /// Whether the worker has been behind by more than the history covers all along.
    pub fn beyond_history(&self) -> bool {
        self.floor.age.is_infinite() && !self.pending.is_empty()
    }

    pub fn add(&mut self, commit: Commit, evidence: &mut Evidence) -> Pace {
        let pace = self.judge(&commit.stretch);
        let gap = commit.gap;
        if pace == Pace::Fast && self.first.is_none() {
            // A jump shows nothing of how soon the worker gets to a message.
            self.forget(evidence);
            return pace;
        }
        self.floor = self.floor.min(commit.reached.max(self.last_reached));
        let age =
            Some(commit.reached.age).filter(|age| age.is_finite()).unwrap_or(self.last_reached.age);
        self.last_reached = Depth { age, ..commit.reached };
        if pace != Pace::Usual || !commit.had_work {
            self.interrupt();
        }
        if commit.had_work && pace != Pace::Slow {
            self.hold(commit.stretch, commit.behind);
        }
        self.confirm(gap, evidence);
        // Against a lone first stretch, it is as likely that that one was slow.
        if pace == Pace::Fast { Pace::Usual } else { pace }
    }

    /// Ends the present run of stretches.
    pub fn interrupt(&mut self) {
        (self.pace, self.first) = (None, None);
    }

    /// Starts afresh, keeping only what is proven.
    pub fn forget(&mut self, evidence: &mut Evidence) {
        evidence.closed.extend(std::mem::take(self).open);
    }

    fn judge(&self, stretch: &Stretch) -> Pace {
        let comparable =
            self.pace.as_ref().filter(|(_, work)| work.likeness(&stretch.work) >= SAME_MIX);
        let Some((seconds, work)) = comparable else { return Pace::Usual };
        let (cost, messages) = (seconds / work.total(), stretch.work.total());
        // Four standard deviations if costs vary as much as exponential ones, for both sums.
        let chance = 4.0 * (messages + messages * messages / work.total()).sqrt() + 4.0;
        let busy = stretch.busy();
        if busy.least > cost * (messages * OFF_PACE + chance) {
            Pace::Slow
        } else if busy.most * OFF_PACE < cost * (messages - chance) {
            Pace::Fast
        } else {
            Pace::Usual
        }
    }

    fn hold(&mut self, stretch: Stretch, behind: Depth) {
        let (mut seconds, mut work) = (stretch.busy().likely, stretch.work.clone());
        if let Some((earlier_seconds, earlier_work)) = &self.pace {
            seconds += earlier_seconds * PACE_MEMORY;
            work.add_all(earlier_work, PACE_MEMORY);
            self.pending.extend(self.first.take());
            self.pending.push_back((stretch, behind));
        } else {
            self.first = Some((stretch, behind));
        }
        self.pace = Some((seconds, work));
        while self.pending.len() > PENDING {
            self.shorten_pending();
        }
    }

    fn shorten_pending(&mut self) {
        let joins = |index: &usize| continues(&self.pending[index - 1].0, &self.pending[*index].0);
        let index = (1..self.pending.len()).find(joins).unwrap_or(0);
        if let Some((stretch, behind)) = self.pending.remove(index)
            && index > 0
        {
            let (earlier, depth) = &mut self.pending[index - 1];
            earlier.extend(&stretch);
            *depth = depth.min(behind);
        }
    }

    fn confirm(&mut self, gap: Seconds, evidence: &mut Evidence) {
        let floor = self.floor;
        let clear = |behind: &Depth| {
            (floor.age <= PROMPT_GAPS * gap || behind.age > floor.age * CLEAR_OF_FLOOR)
                && behind.messages > floor.messages * CLEAR_OF_FLOOR + FEW_MESSAGES
        };
        let Some(last) = self.pending.iter().rposition(|(_, behind)| clear(behind)) else { return };
        for (stretch, _) in self.pending.drain(..=last).filter(|(_, behind)| clear(behind)) {
            match &mut self.open {
                Some(open) if continues(open, &stretch) => open.extend(&stretch),
                open => evidence.closed.extend(open.replace(stretch)),
            }
        }
        evidence.grew = true;
    }
}

fn continues(episode: &Stretch, next: &Stretch) -> bool {
    let full = episode.seconds() >= EPISODE.max(EPISODE_GAPS * episode.end_slack);
    let turned = episode.busy().slack() <= PRECISE && episode.work.likeness(&next.work) < OTHER_MIX;
    episode.leads_into(next) && !full && !turned
}
