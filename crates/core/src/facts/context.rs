//! What the reading of every fact needs.

use crate::history::History;
use crate::history::clock::Stamp;
use crate::history::index::TopicIndex;
use crate::model::policy::Policy;
use crate::model::time::{Seconds, Time};

pub struct Context<'a> {
    pub history: &'a History,
    pub topics: TopicIndex<'a>,
    pub policy: &'a Policy,
    /// On the history's clock.
    pub now: Time,
    /// `advice.peak_window`.
    pub window: Seconds,
    /// `sampling.interval`.
    pub interval: Seconds,
}

impl Context<'_> {
    pub fn is_stale(&self, read: Option<Stamp>) -> bool {
        self.history.health.stale
            || read.is_none_or(|read| self.history.clock.is_stale(read, self.interval))
    }
}
