//! One record of what is usual for a group: when messages waited for it, for how long, and how many.
//!
//! The same record serves services, jobs, office hours and groups that scale to zero. This module
//! keeps it, and [`habits`] reads from it what may be expected at the present hour. Its times are the
//! wall clock's, since schedules follow that clock.

mod habits;
mod past;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use crate::model::time::{DAY, HOUR, Seconds, Time};
use crate::model::usual::{Outlook, Pause, WaitUnderWay};

/// A group whose waits are all shorter than this is expected back, even if they are uneven.
pub const SHORT_WAIT: Seconds = HOUR;
/// The most pauses that are kept. Long ones outlast short ones, so weeks of nights fit beside hours.
const PAUSES_KEPT: usize = 64;
/// The latest pauses, which are kept however short or old, and show habits that follow no calendar.
const LATEST: usize = 8;
/// Time in which a group works off a backlog counts towards its run at this share. So a job that
/// drains a topic for an hour is not taken for a service, while a service that is always behind is.
const BEHIND_COUNTS: f64 = 0.125;
/// A group that was running when first seen may have been for months. It is given this much.
const RUN_BEFORE_WATCHING: Seconds = DAY;

#[derive(Debug, Clone, Default)]
pub struct Usual {
    /// Oldest first.
    pub pauses: Arc<[Pause]>,
    /// When the record begins.
    pub first_seen: Time,
    /// When the group last committed, or had members and nothing to do.
    pub last_seen: Time,
    /// That was first seen after a gap of this length, so it may have been earlier by as much.
    pub unwatched: Seconds,
    /// How long it has been at work since its last pause.
    pub run: Seconds,
    /// How long messages have waited since `last_seen`, and how many do.
    pub waited: Seconds,
    pub messages: f64,
    /// Since `last_seen`, it has been without members and commits for a whole `advice.peak_window`.
    pub away: bool,
    /// How often it has come back from being away, since it last stayed for a day.
    pub returns: u32,
    /// It is working off what piled up in a pause that was no stall.
    pub catching_up: bool,
    /// The present pause began before partwise watched.
    pub imported_wait: Option<WaitUnderWay>,
}

/// What one sample showed of a group, over all its topics.
#[derive(Debug, Clone, Copy, Default)]
pub struct Sighting {
    pub now: Time,
    /// Seconds since the sample before. `None` after a gap.
    pub watched: Option<Seconds>,
    pub has_members: bool,
    pub committed: bool,
    /// Watched seconds without a member or a commit.
    pub dormant: Seconds,
    /// The longest that a partition had waited for the commit which this sample showed.
    pub longest_served: Seconds,
    /// The longest that a partition is still waiting for one.
    pub longest_waiting: Seconds,
    /// Some partition has waited for much longer than its commits take.
    pub is_stuck: bool,
    pub messages: u64,
    /// The age of the oldest of these.
    pub age: Seconds,
}

impl Usual {
    /// `found_running` says that the group was at work when partwise first saw it.
    pub fn new(now: Time, found_running: bool) -> Usual {
        let run = if found_running { RUN_BEFORE_WATCHING } else { 0.0 };
        Usual { first_seen: now, last_seen: now, run, ..Usual::default() }
    }

    /// Returns the pause that this sample has ended, if that was no stall.
    pub fn learn(&mut self, seen: Sighting, window: Seconds) -> Option<Pause> {
        let mut harmless = None;
        if seen.committed || (seen.has_members && seen.longest_waiting == 0.0) {
            // A commit on one partition does not end the wait of another, unless the group was away.
            let waited = if self.away { self.waited } else { self.waited.min(seen.longest_served) };
            if seen.committed && waited >= window {
                let outlook = self.outlook(seen.now, window, false);
                let pause = self.end_pause(seen.now, waited);
                self.catching_up = matches!(outlook, Outlook::Usual { .. } | Outlook::Unfamiliar);
                harmless = self.catching_up.then_some(pause);
            }
            self.returns = self.returns.saturating_add(self.away.into());
            self.unwatched = if seen.watched.is_some() { 0.0 } else { seen.now - self.last_seen };
            self.last_seen = seen.now;
            (self.away, self.imported_wait) = (false, None);
        }
        self.away |= seen.dormant >= window;
        let by_import = self.imported_wait.map_or(0.0, |wait| seen.now - wait.since);
        self.waited = seen.longest_waiting.max(by_import).min(seen.now - self.last_seen).max(0.0);
        self.messages = seen.messages as f64;
        let behind = seen.age >= window;
        // A job that can't get past a message goes on running, and does not become a service by that.
        if seen.dormant < window && self.waited < window && !seen.is_stuck {
            self.run += seen.watched.unwrap_or(0.0) * if behind { BEHIND_COUNTS } else { 1.0 };
        }
        // A backlog that outlasts the pause which made it has another cause.
        let since_pause = |pause: &Pause| seen.now - pause.ended < pause.waited();
        self.catching_up &= behind && self.pauses.last().is_some_and(since_pause);
        harmless
    }

    /// Takes over the record of the group that this one has replaced. A job that has a new name for
    /// each run ends the other's pause.
    pub fn inherit(&mut self, mut earlier: Usual, window: Seconds) {
        if earlier.waited >= window {
            earlier.end_pause(self.first_seen, earlier.waited);
        }
        self.pauses = earlier.pauses;
        self.first_seen = earlier.first_seen;
        self.run = earlier.run;
    }

    fn run_began(&self) -> Time {
        self.pauses.last().map_or(self.first_seen, |pause| pause.ended)
    }

    fn end_pause(&mut self, now: Time, waited: Seconds) -> Pause {
        let pause = Pause {
            began: self.last_seen,
            ended: now,
            waited_seconds: waited as f32,
            messages: self.messages as f32,
            run_began: self.run_began(),
            run_seconds: std::mem::take(&mut self.run) as f32,
            away: self.away,
            imported: false,
        };
        self.keep([&self.pauses[..], &[pause]].concat(), now);
        pause
    }

    /// Over the limit, the pause that is shortest for its age goes.
    fn keep(&mut self, mut pauses: Vec<Pause>, now: Time) {
        while pauses.len() > PAUSES_KEPT {
            let worth = |index: &usize| pauses[*index].waited() / (now - pauses[*index].began);
            let least = (0..pauses.len() - LATEST).min_by(|a, b| worth(a).total_cmp(&worth(b)));
            pauses.remove(least.unwrap_or(0));
        }
        self.pauses = pauses.into();
    }
}
