//! How long one partition has had work for a group, without a commit.

use crate::model::time::{MINUTE, Seconds};

/// A lag of one may be a transaction marker, which no consumer is ever handed.
pub const MARKER: u64 = 1;
/// The brokers' default `transaction.max.timeout.ms`. A marker follows its record within this time.
const LONGEST_TRANSACTION: Seconds = 15.0 * MINUTE;
/// After so many prompt commits in a row, a partition's long waits are no longer usual.
pub const PROMPT_COMMITS: u8 = 100;

/// Before the first commit it is unknown where the group would begin, so only the time in which
/// messages arrive counts.
#[derive(Debug, Clone, Copy, Default)]
pub struct Wait {
    pub seconds: f32,
    /// How long it waited for its last commit.
    pub before: f32,
    /// How long it had no lag at all after that commit.
    pub at_end: f32,
    /// Retention had deleted messages ahead of the commit. Applications that delete what they have
    /// processed, as Kafka Streams does, only ever move the start up to it.
    pub overtaken: bool,
    /// A commit has come within a marker of the end. Some clients commit the last offset that they
    /// did instead of the next, and always stand one further back.
    pub reaches_end: bool,
    /// A commit has been seen, so that `before` means something.
    pub has_committed: bool,
    /// The prompt commits that it has yet to make for its last long wait to be forgotten.
    pub prompt_commits_owed: u8,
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

    /// A commit has come. Returns how long the partition has now waited twice in a row.
    pub fn end(&mut self) -> Seconds {
        let twice = self.seconds.min(self.before);
        self.before = std::mem::take(&mut self.seconds);
        self.at_end = 0.0;
        self.has_committed = true;
        twice.into()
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
