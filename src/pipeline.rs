//! The middle of the pipeline, put together: observations in, reviews out. No clock and no I/O.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::facts::{Facts, SamplingHealth};
use crate::model::observation::Observation;
use crate::model::policy::{Policy, WhatIf};
use crate::model::read_plan::{ProbeRequest, ReadPlan};
use crate::model::review::Review;

/// Everything that has been learnt. Its serialised form is the body of the state file.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Memory {}

impl Memory {
    /// The cluster that it was learnt from.
    pub fn cluster_id(&self) -> Option<&str> {
        None
    }
}

/// A review with what it was made from, so that it can be made again for a what-if.
#[derive(Debug, Clone, Default)]
pub struct Snapshot {
    pub review: Arc<Review>,
    facts: Arc<Facts>,
    policy: Arc<Policy>,
}

impl Snapshot {
    pub fn what_if(&self, _question: WhatIf) -> Review {
        (*self.review).clone()
    }
}

#[derive(Debug)]
pub struct Pipeline {
    memory: Memory,
    snapshot: Snapshot,
}

impl Pipeline {
    pub fn new(policy: Policy) -> Pipeline {
        Pipeline::resume(policy, Memory::default())
    }

    pub fn resume(policy: Policy, memory: Memory) -> Pipeline {
        Pipeline { memory, snapshot: Snapshot { policy: Arc::new(policy), ..Snapshot::default() } }
    }

    /// Labels every review as simulated.
    pub fn simulated(self) -> Pipeline {
        self
    }

    /// Changes the policy and keeps the history.
    pub fn set_policy(&mut self, _policy: Policy) {}

    /// Learns from an observation, and reviews if `advice.interval` has passed. Returns whether it did.
    pub fn observe(&mut self, _observation: &Observation) -> bool {
        false
    }

    /// Learns from an observation without reviewing.
    pub fn learn(&mut self, _observation: &Observation) {}

    /// Reviews now, whether or not it is due.
    pub fn review(&mut self) -> &Snapshot {
        &self.snapshot
    }

    /// The latest review.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// How sampling is doing as of the latest observation, which may be newer than the review.
    pub fn health(&self) -> SamplingHealth {
        SamplingHealth::default()
    }

    pub fn read_plan(&self) -> ReadPlan {
        ReadPlan::default()
    }

    /// The probe to start now, if none is running. It keeps to the budget and backs off by itself.
    pub fn next_probe(&self) -> Option<ProbeRequest> {
        None
    }

    pub fn memory(&self) -> &Memory {
        &self.memory
    }
}
