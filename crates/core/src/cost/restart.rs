//! Evidence from a restart: members that come back work off what has piled up as fast as they can,
//! often between two samples. The messages between two of their commits bound the processing time
//! from above.

use super::params::restart::*;
use super::reads::WorkerRead;
use crate::history::clock::HistoryTime;
use crate::model::time::Seconds;

/// The commits of one worker since it came back.
#[derive(Debug, Default)]
pub struct Drain {
    last: Option<WorkerRead>,
    commits: Vec<SeenCommit>,
}

/// A commit that was made between two reads.
#[derive(Debug, Clone, Copy)]
struct SeenCommit {
    after: HistoryTime,
    by: HistoryTime,
    offset: i64,
}

impl Drain {
    /// The most that a message can take, by the spans that end in these reads.
    pub fn add(&mut self, reads: impl Iterator<Item = WorkerRead>) -> Option<Seconds> {
        let mut lowest = f64::INFINITY;
        for read in reads {
            let Some(last) = self.last.replace(read) else { continue };
            if read.committed() < last.committed() || read.committed_at <= last.committed_at {
                self.commits.clear();
            } else if read.committed() > last.committed() {
                let (after, by) = (last.committed_at, read.committed_at);
                self.commits.push(SeenCommit { after, by, offset: read.committed() });
                lowest = self.bound().map_or(lowest, |bound| bound.min(lowest));
            }
        }
        lowest.is_finite().then_some(lowest)
    }

    /// An upper bound on the time for a message, from all commits since the restart. The later ones alone
    /// can't be trusted: a worker that finishes messages out of order may commit thousands at once, and
    /// look faster than it is.
    fn bound(&self) -> Option<Seconds> {
        let [before, first, .., last] = &self.commits[..] else { return None };
        let pace = |from: &SeenCommit, to: &SeenCommit| {
            (to.by - from.by) / (to.offset - from.offset) as f64
        };
        let middle = &self.commits[self.commits.len() / 2];
        let messages = (last.offset - first.offset) as f64;
        // The first commit says where the worker stood at some moment since the one before.
        let whole = (last.by - before.after) / messages;
        let slowest = whole.max(pace(first, middle)).max(pace(middle, last));
        (self.commits.len() >= 2 * HALF + 2 && messages >= FEWEST_MESSAGES)
            .then(|| slowest * (1.0 + SIGMAS / messages.sqrt()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The bound from ten seconds of reads, ten a second.
    fn bound(committed: impl Fn(i64) -> i64) -> Option<Seconds> {
        let read = |index: i64| WorkerRead {
            committed_at: HistoryTime(index as f64 / 10.0),
            commits: [committed(index), 0, 0],
            ..WorkerRead::default()
        };
        Drain::default().add((0..100).map(read))
    }

    #[test]
    fn a_drain_of_a_few_seconds_bounds_the_cost_closely() {
        let upper = bound(|read| 500 * (read / 2).min(25) + read).unwrap();
        assert!((0.000_39..0.000_48).contains(&upper), "{upper}");
    }

    #[test]
    fn commits_that_catch_up_with_work_done_out_of_order_do_not_pass_for_speed() {
        // It does 20 messages a read throughout, and its commits show that from the 60th on.
        let upper = bound(|read| (read + (read - 30).max(0) * 38).min(20 * read)).unwrap();
        assert!(upper >= 0.005, "{upper}");
    }

    #[test]
    fn a_skip_to_the_end_does_not_pass_for_speed() {
        let upper = bound(|read| read + if read > 30 { 50_000 } else { 0 }).unwrap();
        assert!(upper >= 0.1, "{upper}");
        assert_eq!(bound(|read| read / 30 * 1_000), None);
    }
}
