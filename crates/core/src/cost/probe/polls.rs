//! What the size of a worker's commits says about its polls.

use crate::cost::params::probe::{
    DEEP, EVERY_READ, MIN_SINGLE_COMMITS, MIN_SINGLE_SHARE, MOST_PAUSED_SHARE, PAUSE_IN_MESSAGES,
    SEVERAL, SLOW_POLL,
};
use crate::cost::reads::WorkerRead;

/// Sums over all the reads of one worker.
#[derive(Debug, Default)]
pub struct Polls {
    seconds: f64,
    messages: f64,
    reads: f64,
    /// The reads that saw a commit.
    commits: f64,
    lag: f64,
    /// What the latest commit left waiting.
    left: i64,
    /// The commits after one that left many messages, and those of them that covered only one.
    deep: f64,
    singles: f64,
    /// The seconds for which messages have waited since the latest commit, and those of all pauses.
    waited: f64,
    paused: f64,
}

impl Polls {
    pub fn add(&mut self, last: &WorkerRead, read: &WorkerRead) {
        self.seconds += read.end_at - last.end_at;
        self.messages += (read.end() - last.end()) as f64;
        self.reads += 1.0;
        self.lag += (read.end() - read.committed()) as f64;
        if read.committed() == last.committed() && last.end() > last.committed() + 1 {
            self.waited += read.end_at - last.end_at;
        }
        if read.committed() > last.committed() {
            let waited = std::mem::take(&mut self.waited);
            if waited * self.messages > PAUSE_IN_MESSAGES * self.seconds {
                self.paused += waited;
            }
            let deep = std::mem::replace(&mut self.left, last.end() - read.committed()) >= DEEP;
            self.commits += 1.0;
            self.deep += f64::from(deep);
            self.singles += f64::from(deep && read.committed() == last.committed() + 1);
        }
    }

    /// The share of the reads that saw a commit.
    pub fn commit_share(&self) -> f64 {
        self.commits / self.reads.max(1.0)
    }

    /// Whether it commits one message at a time, however many wait, and does not pause between fetches.
    /// Then it has no overhead that fuller polls would share.
    pub fn are_single(&self) -> bool {
        self.singles >= MIN_SINGLE_COMMITS.max(MIN_SINGLE_SHARE * self.deep)
            && self.paused <= MOST_PAUSED_SHARE * self.seconds
    }

    /// Whether each poll takes the several messages that came during the one before. They then wait for
    /// one and a half commits on average, and behind a mere timer for half of one.
    pub fn never_rest(&self) -> bool {
        let (lag, between_commits) = (self.lag / self.reads, self.seconds / self.commits);
        // Polls that are quicker than the reads can't be timed.
        let least =
            if self.commits < EVERY_READ * self.reads { between_commits } else { SLOW_POLL };
        lag >= SEVERAL
            && (least..3.0 * between_commits).contains(&(lag * self.seconds / self.messages))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::clock::HistoryTime;

    /// Ten reads and ten messages a second, with these commits.
    fn kind(committed: fn(i64) -> i64) -> (bool, bool) {
        let read = |index: i64| WorkerRead {
            commits: [committed(index), 0, 0],
            end_at: HistoryTime(index as f64 / 10.0),
            ends: [index, 0, 0],
            ..WorkerRead::default()
        };
        let mut polls = Polls::default();
        (100..400).for_each(|index| polls.add(&read(index - 1), &read(index)));
        (polls.are_single(), polls.never_rest())
    }

    #[test]
    fn single_commits_back_to_back_polls_and_a_timer_are_told_apart() {
        assert_eq!(kind(|end| end - 20), (true, false));
        assert_eq!(kind(|end| end / 10 * 10 - 10), (false, true));
        assert_eq!(kind(|end| end / 10 * 10), (false, false));
    }
}
