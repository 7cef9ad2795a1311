//! What the reading of every fact needs.

use crate::history::History;
use crate::history::clock::{HistoryTime, Stamp};
use crate::model::policy::Policy;
use crate::model::time::Seconds;

pub struct FactsContext<'a> {
    pub history: &'a History,
    pub policy: &'a Policy,
    /// On the history's clock.
    pub now: HistoryTime,
    /// `advice.peak_window`.
    pub window: Seconds,
    /// `sampling.interval`.
    pub interval: Seconds,
}

impl FactsContext<'_> {
    pub fn is_stale(&self, read: Option<Stamp>) -> bool {
        self.history.health.stale || !self.is_last_known(read)
    }

    /// Whether a read was fresh when the cluster last answered. While it does not answer, the history
    /// stands still, and so does all that is concluded from such reads.
    pub fn is_last_known(&self, read: Option<Stamp>) -> bool {
        read.is_some_and(|read| !self.history.clock.is_stale(read, self.interval))
    }
}
