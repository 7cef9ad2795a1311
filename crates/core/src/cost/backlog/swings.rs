//! Recognises a worker that finishes messages out of order, as a thread pool does.
//!
//! Its commit waits for the oldest unfinished message, and then jumps over all that were done meanwhile.
//! Leaving out the waits and the jumps, as hangs and skips are left out, would measure chance. Only
//! their sum says anything, and only as well as the work that no commit shows yet is known.

use crate::cost::interval::CommitInterval;
use crate::cost::params::backlog::{HIDDEN_JUMPS, SWINGS, SWINGS_WITHIN};
use crate::model::time::Seconds;

#[derive(Debug, Default)]
pub struct Swings {
    /// The commit intervals that were far off the pace, and the usual ones since the last of them.
    odd: u32,
    usual: u32,
    /// Sums over the present backlog, and the messages of its largest commit.
    seconds: Seconds,
    messages: f64,
    largest: f64,
    /// Its longest commit interval.
    longest: Seconds,
}

impl Swings {
    pub fn are_usual(&self) -> bool {
        self.odd >= SWINGS
    }

    pub fn count(&mut self, is_odd: bool) {
        self.usual = if is_odd { 0 } else { self.usual + 1 };
        self.odd = if self.usual < SWINGS_WITHIN { self.odd + u32::from(is_odd) } else { 0 };
    }

    pub fn add(&mut self, interval: &CommitInterval, had_work: bool) {
        if !had_work {
            (self.seconds, self.messages, self.largest, self.longest) = Default::default();
        }
        self.seconds += interval.seconds();
        self.messages += interval.work.total();
        self.largest = self.largest.max(interval.work.total());
        self.longest = self.longest.max(interval.seconds());
    }

    /// The seconds of work that a commit may not show yet.
    pub fn hidden(&self) -> Seconds {
        (HIDDEN_JUMPS * self.largest * self.seconds / self.messages).max(self.longest)
    }
}
