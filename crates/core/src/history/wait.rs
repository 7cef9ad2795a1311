//! How long one partition has had work for a group, without a commit.

use crate::model::time::{MINUTE, Seconds};

/// A lag of one may be a transaction marker, which no consumer is ever handed.
pub const MARKER: u64 = 1;
/// The brokers' default `transaction.max.timeout.ms`. A marker follows its record within this time.
const LONGEST_TRANSACTION: Seconds = 15.0 * MINUTE;
/// After so many prompt commits in a row, a partition's long waits are no longer usual.
pub const PROMPT_COMMITS: u8 = 100;

/// An overloaded client's next poll may take this many times as long as its last.
pub const NEXT_POLL: f32 = 5.0;
/// Polls that grow may take this many times as long as their growth so far suggests.
const POLL_MARGIN: f32 = 2.0;

/// Before the first commit it is unknown where the group would begin, so only the time in which
/// messages arrive counts.
#[derive(Debug, Clone, Copy, Default)]
pub struct Wait {
    pub seconds: f32,
    /// How long it waited for its last commit.
    pub before: f32,
    /// For how much of that the group had members.
    pub before_at_work: f32,
    /// How long its next poll may take, if each takes all that has come and is longer than the last.
    pub growing_poll: f32,
    /// How long it had no lag at all after that commit.
    pub at_end: f32,
    /// Retention had deleted messages ahead of the commit. Applications that delete what they have
    /// processed, as Kafka Streams does, only ever move the start up to it.
    pub overtaken: bool,
    /// A commit has come within a marker of the end. Some clients commit the last offset that they
    /// did instead of the next, and always stand one further back.
    pub reaches_end: bool,
    /// A whole wait has been seen, so that `before` means something. The first may have begun unseen.
    pub has_committed: bool,
    /// The prompt commits that it has yet to make for its last long wait to be forgotten.
    pub prompt_commits_owed: u8,
}

/// How long a partition has waited for each of its last two commits.
pub struct TwiceRunning {
    pub seconds: Seconds,
    /// The same, without the time in which the group was away.
    pub at_work: Seconds,
}

impl Wait {
    /// The lag at which the group may have done all that there is to do.
    pub fn resting_lag(&self) -> u64 {
        if f64::from(self.at_end) >= LONGEST_TRANSACTION {
            return 0;
        }
        MARKER + u64::from(!self.reaches_end)
    }

    /// So many seconds have passed without a commit.
    pub fn go_on(&mut self, seconds: Seconds, lag: u64) {
        if lag == 0 {
            self.at_end += seconds as f32;
        }
        self.seconds = if lag > self.resting_lag() { self.seconds + seconds as f32 } else { 0.0 };
    }

    /// A commit has come, from a group that has had members for `at_work` seconds.
    pub fn end(&mut self, at_work: Seconds) -> TwiceRunning {
        let waited = std::mem::take(&mut self.seconds);
        let waited_at_work = waited.min(at_work as f32);
        let twice = TwiceRunning {
            seconds: waited.min(self.before).into(),
            at_work: waited_at_work.min(self.before_at_work).into(),
        };
        self.has_committed |= waited == 0.0 || self.before > 0.0;
        (self.before, self.before_at_work) = (waited, waited_at_work);
        self.at_end = 0.0;
        twice
    }

    /// Takes the commit that has just come, after one that took `earlier`. `gap` is the sampling interval.
    pub fn follow_polls(&mut self, earlier: f32, age_left: Seconds, gap: Seconds) {
        // A commit that leaves older messages has cut a poll short, as at a shutdown.
        if age_left <= f64::from(self.before) + 2.0 * gap {
            let growth = self.before_at_work / earlier;
            let next = POLL_MARGIN * growth * self.before_at_work;
            self.growing_poll = if (1.0..=NEXT_POLL).contains(&growth) { next } else { 0.0 };
        }
    }

    /// Counts the commit that has just come. It is prompt if neither it nor the oldest message that it
    /// has left took `long`: a consumer that delays each message commits often, and is not prompt.
    pub fn count_commit(&mut self, age_left: Seconds, long: Seconds) {
        self.prompt_commits_owed = if f64::from(self.before).max(age_left) >= long {
            PROMPT_COMMITS
        } else {
            self.prompt_commits_owed.saturating_sub(1)
        };
    }
}
