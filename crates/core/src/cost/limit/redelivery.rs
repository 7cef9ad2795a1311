//! Notices a share group whose members outlast their locks, so that records are handed out again.
//!
//! A member acknowledges a poll's records at its next poll. If the lock has run out by then, that work
//! counts for nothing. The group's progress then stands still, again and again, while messages wait.

use crate::cost::params::redelivery::{SILENCE, SILENCES, WITHIN};
use crate::cost::worker::Worker;
use crate::history::clock::HistoryTime;
use crate::history::group::GroupRead;
use crate::model::time::Seconds;

#[derive(Debug, Default)]
pub struct Redelivery {
    /// The sum of the group's offsets.
    progress: f64,
    /// For how long that has been seen to stand still while messages waited.
    silent_for: Seconds,
    /// Those that have lately ended, oldest first.
    silences: Vec<Silence>,
}

#[derive(Debug)]
struct Silence {
    ended: HistoryTime,
    seconds: Seconds,
}

impl Redelivery {
    pub fn learn(&mut self, read: &GroupRead, workers: &[Worker]) {
        if read.history.member_left == read.now {
            self.silences.clear();
        }
        self.silences.retain(|silence| read.now - silence.ended <= WITHIN);
        let progress = workers.iter().map(|worker| worker.commits.total()).sum();
        let has_moved = std::mem::replace(&mut self.progress, progress) != progress;
        let silent_for = std::mem::take(&mut self.silent_for);
        let Some(gap) = read.gap else { return };
        if workers.is_empty() || read.members_changed {
            return;
        }
        if !has_moved && longest_wait(read) >= silent_for + gap {
            self.silent_for = silent_for + gap;
        } else if has_moved && silent_for >= SILENCE {
            self.silences.push(Silence { ended: read.now, seconds: silent_for });
        }
    }

    /// The longest recent silence, if there have been enough to tell them from one hang.
    pub fn longest_silence(&self) -> Option<Seconds> {
        if self.silences.len() < SILENCES {
            return None;
        }
        self.silences.iter().map(|silence| silence.seconds).reduce(f64::max)
    }
}

fn longest_wait(read: &GroupRead) -> Seconds {
    let waits = read.history.reads().filter_map(|(name, subscription)| {
        Some(subscription.lag(read.topics.get(name)?, read.now).age)
    });
    waits.fold(0.0, f64::max)
}
