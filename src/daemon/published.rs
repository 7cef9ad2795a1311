//! What the sampling loop posts for others to read.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard};
use partwise_core::model::facts::SamplingHealth;
use partwise_core::model::review::Review;
use partwise_core::pipeline::Snapshot;

use crate::output::metrics::DaemonStats;

/// Its lock is held only to copy a few pointers and numbers.
#[derive(Debug)]
pub struct Published(Mutex<Latest>);

#[derive(Debug, Clone)]
pub struct Latest {
    pub snapshot: Snapshot,
    pub stats: DaemonStats,
    /// If the loop has not posted again by then, it is stuck.
    pub expected_by: Option<Instant>,
}

impl Latest {
    pub fn is_alive(&self) -> bool {
        self.expected_by.is_none_or(|deadline| Instant::now() < deadline)
    }
}

impl Published {
    /// Starts with an empty review that says why it is empty.
    pub fn new() -> Published {
        let last_error = Some("the first sample has not finished yet".to_owned());
        let sampling = SamplingHealth { stale: true, last_error, ..SamplingHealth::default() };
        let mut snapshot = Snapshot::default();
        snapshot.review = Arc::new(Review {
            time: super::now(),
            sampling: sampling.clone(),
            ..Review::default()
        });
        let stats = DaemonStats { sampling, ..DaemonStats::default() };
        Published(Mutex::new(Latest { snapshot, stats, expected_by: None }))
    }

    pub fn read(&self) -> Latest {
        self.edit().clone()
    }

    pub fn edit(&self) -> MutexGuard<'_, Latest> {
        self.0.lock()
    }

    pub fn post(&self, snapshot: Snapshot) {
        let old = std::mem::replace(&mut self.edit().snapshot, snapshot);
        // Freeing a large review takes time, so it happens after the lock is released.
        drop(old);
    }
}
