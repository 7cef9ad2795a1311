//! Decides which of a worker's intervals were busy time, and joins those into busy periods.
//!
//! Having work is not yet being busy. A retry topic's consumer leaves each message until it has a
//! certain age, and a sink leaves a certain number uncommitted. Neither can be below the least age
//! and the least lag that the worker has ever been seen at, so an interval counts once its backlog
//! stands clear of both: it must have grown to there, or have drained since.

use std::collections::VecDeque;

use smart_default::SmartDefault;

use super::swings::Swings;
use crate::cost::commits::{Commit, Depth};
use crate::cost::interval::{CommitInterval, Work};
use crate::cost::params::backlog::*;
use crate::model::Name;
use crate::model::time::Seconds;

/// How an interval compares with those that led up to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    Usual,
    Slow,
    Fast,
}

/// Its intervals are boxed, since most workers are not behind.
#[derive(Debug, SmartDefault)]
pub struct BacklogDetector {
    /// The least that the worker has been behind by: it may be waiting for this much on purpose.
    #[default(Depth::UNBOUNDED)]
    floor: Depth,
    /// What the last commit showed. It takes two commits to lower the floor, since one may have
    /// skipped messages.
    #[default(Depth::UNBOUNDED)]
    last_reached: Depth,
    /// Fading sums over the intervals with work that led up to the present one.
    pace: Option<RecentWork>,
    /// The first interval of a run, which has had nothing to be compared with.
    first: Option<Box<Unconfirmed>>,
    /// Intervals with work that are not yet clear of the floor.
    pending: VecDeque<Unconfirmed>,
    open: Option<Box<CommitInterval>>,
    swings: Swings,
}

#[derive(Debug)]
struct RecentWork {
    seconds: Seconds,
    work: Work,
}

/// An interval with work, which may yet turn out to have been busy time.
#[derive(Debug)]
struct Unconfirmed {
    interval: CommitInterval,
    /// The least that the worker was behind by in it.
    behind: Depth,
}

/// What a sample added to a group's busy periods.
#[derive(Debug, Default)]
pub struct BusyPeriods {
    pub closed: Vec<CommitInterval>,
    /// A busy period began or grew.
    pub grew: bool,
    /// A worker turned out to work out of order, so that earlier busy periods say nothing.
    pub void: bool,
}

impl BacklogDetector {
    /// The busy period that may still grow.
    pub fn open(&self) -> Option<&CommitInterval> {
        self.open.as_deref()
    }

    pub fn floor(&self) -> Depth {
        self.floor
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

    pub fn add(&mut self, mut commit: Commit, found: &mut BusyPeriods) -> Pace {
        let pace = self.judge_in_order(&mut commit, found);
        let gap = commit.gap;
        if pace == Pace::Fast && self.first.is_none() {
            // A jump shows nothing of how soon the worker gets to a message.
            self.forget(found);
            return pace;
        }
        self.floor = self.floor.min(commit.reached.max(self.last_reached));
        self.last_reached.messages = commit.reached.messages;
        if commit.reached.age.is_finite() {
            self.last_reached.age = commit.reached.age;
        }
        if pace != Pace::Usual || !commit.had_work {
            self.interrupt();
        }
        if commit.had_work && pace != Pace::Slow {
            self.hold(commit.interval, commit.behind);
        }
        self.confirm(gap, found);
        if self.swings.are_usual()
            && let Some(open) = &mut self.open
        {
            open.start_slack = open.start_slack.max(open.end_slack);
        }
        // Against a lone first interval, it is as likely that that one was slow.
        if pace == Pace::Fast { Pace::Usual } else { pace }
    }

    /// Ends the present run of intervals.
    pub fn interrupt(&mut self) {
        (self.pace, self.first) = (None, None);
    }

    /// Starts afresh, keeping only what is proven.
    pub fn forget(&mut self, found: &mut BusyPeriods) {
        let BacklogDetector { open, swings, .. } = std::mem::take(self);
        self.swings = swings;
        found.closed.extend(open.map(|open| *open));
    }

    /// No interval is odd for a worker that works out of order, but each is known less well.
    fn judge_in_order(&mut self, commit: &mut Commit, found: &mut BusyPeriods) -> Pace {
        self.swings.add(&commit.interval, commit.had_work);
        if !self.swings.are_usual() {
            let pace = self.judge(&commit.interval);
            self.swings.count(pace != Pace::Usual);
            if !self.swings.are_usual() {
                return pace;
            }
            self.interrupt();
            self.open = None;
            self.pending.clear();
            found.void = true;
        }
        commit.interval.start_slack += self.swings.hidden();
        commit.interval.end_slack += self.swings.hidden();
        Pace::Usual
    }

    fn judge(&self, interval: &CommitInterval) -> Pace {
        let Some(RecentWork { seconds, work }) = &self.pace else { return Pace::Usual };
        if work.likeness(&interval.work) < SAME_MIX {
            // No topic's messages take longer than if they had taken all the time so far.
            let most = |(topic, messages): (&Name, &f64)| {
                seconds / work.of(topic)
                    * (messages * OFF_PACE + PACE_SIGMAS * (messages.sqrt() + 1.0))
            };
            let hung = interval.busy().least() > interval.work.topics().iter().map(most).sum();
            return if hung { Pace::Slow } else { Pace::Usual };
        }
        let (cost, messages) = (seconds / work.total(), interval.work.total());
        // Both sums vary: this interval's, and that of the pace so far.
        let chance =
            PACE_SIGMAS * (messages + messages * messages / work.total()).sqrt() + PACE_SIGMAS;
        let busy = interval.busy();
        if busy.least() > cost * (messages * OFF_PACE + chance) {
            Pace::Slow
        } else if busy.most() * OFF_PACE < cost * (messages - chance) {
            Pace::Fast
        } else {
            Pace::Usual
        }
    }

    fn hold(&mut self, interval: CommitInterval, behind: Depth) {
        let mut pace =
            RecentWork { seconds: interval.busy().likely_or_least(), work: interval.work.clone() };
        if let Some(earlier) = &self.pace {
            pace.seconds += earlier.seconds * PACE_MEMORY;
            pace.work.add_all(&earlier.work, PACE_MEMORY);
            self.pending.extend(self.first.take().map(|first| *first));
            self.pending.push_back(Unconfirmed { interval, behind });
        } else {
            self.first = Some(Box::new(Unconfirmed { interval, behind }));
        }
        self.pace = Some(pace);
        while self.pending.len() > PENDING_INTERVALS {
            self.shorten_pending();
        }
    }

    /// Joins the oldest two intervals that follow on from each other, or else drops the oldest.
    fn shorten_pending(&mut self) {
        let pending = &mut self.pending;
        let joins =
            |index: &usize| continues(&pending[index - 1].interval, &pending[*index].interval);
        let index = (1..pending.len()).find(joins).unwrap_or(0);
        if let Some(later) = pending.remove(index)
            && index > 0
        {
            let earlier = &mut pending[index - 1];
            earlier.interval.extend(&later.interval);
            earlier.behind = earlier.behind.min(later.behind);
        }
    }

    /// Turns the pending intervals that stand clear of the floor into busy periods.
    fn confirm(&mut self, gap: Seconds, found: &mut BusyPeriods) {
        let floor = self.floor;
        let is_clear = |pending: &Unconfirmed| pending.behind.is_clear_of(floor, gap);
        let Some(last) = self.pending.iter().rposition(is_clear) else { return };
        for Unconfirmed { interval, .. } in self.pending.drain(..=last).filter(is_clear) {
            match &mut self.open {
                Some(open) if continues(open, &interval) => open.extend(&interval),
                open => found.closed.extend(open.replace(Box::new(interval)).map(|open| *open)),
            }
        }
        found.grew = true;
    }
}

fn continues(period: &CommitInterval, next: &CommitInterval) -> bool {
    let full = period.commits >= FEWEST_COMMITS
        && period.seconds() >= LONGEST_PERIOD.max(SHORTEST_PERIOD_GAPS * period.end_slack);
    let turned = period.busy().slack() <= PRECISE && period.work.likeness(&next.work) < OTHER_MIX;
    period.leads_into(next) && !full && !turned
}
