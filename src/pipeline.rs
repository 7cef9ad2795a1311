//! The middle of the pipeline, put together: observations in, reviews out. No clock and no I/O.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::advice::{self, Standing};
use crate::history::History;
use crate::model::facts::{Facts, SamplingHealth};
use crate::model::observation::Observation;
use crate::model::policy::{Policy, WhatIf};
use crate::model::read_plan::{ProbeRequest, ReadPlan};
use crate::model::review::Review;
use crate::model::time::Time;
use crate::{estimate, schedule};

/// Everything that has been learnt. Its serialised form is the body of the state file.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Memory {
    history: History,
    standing: Arc<Standing>,
}

impl Memory {
    /// The cluster that it was learnt from.
    pub fn cluster_id(&self) -> Option<&str> {
        self.history.cluster_id.as_deref()
    }

    /// The wall time of the newest sample in it.
    pub fn last_sample(&self) -> Option<Time> {
        self.history.clock.wall()
    }
}

/// A review with what it was made from, so that it can be made again for a what-if.
#[derive(Debug, Clone, Default)]
pub struct Snapshot {
    pub review: Arc<Review>,
    facts: Arc<Facts>,
    policy: Arc<Policy>,
    standing: Arc<Standing>,
}

impl Snapshot {
    pub fn what_if(&self, question: WhatIf) -> Review {
        let policy = Policy { what_if: question, ..Policy::clone(&self.policy) };
        let (review, _) = advice::review(&self.facts, &policy, &self.standing);
        Review { simulated: self.review.simulated, ..review }
    }
}

#[derive(Debug)]
pub struct Pipeline {
    policy: Arc<Policy>,
    memory: Memory,
    snapshot: Snapshot,
    plan: ReadPlan,
    reviewed: Option<Time>,
    simulated: bool,
}

impl Pipeline {
    pub fn new(policy: Policy) -> Pipeline {
        Pipeline::resume(policy, Memory::default())
    }

    pub fn resume(policy: Policy, mut memory: Memory) -> Pipeline {
        memory.history.resume();
        Pipeline {
            plan: schedule::read_plan(&memory.history, &policy),
            policy: Arc::new(policy),
            memory,
            snapshot: Snapshot::default(),
            reviewed: None,
            simulated: false,
        }
    }

    /// Labels every review as simulated.
    pub fn simulated(self) -> Pipeline {
        Pipeline { simulated: true, ..self }
    }

    /// Changes the policy and keeps the history.
    pub fn set_policy(&mut self, policy: Policy) {
        self.policy = Arc::new(policy);
        self.reviewed = None;
    }

    /// Learns from an observation, and reviews if that is due. Returns whether it did.
    pub fn observe(&mut self, observation: &Observation) -> bool {
        self.learn(observation);
        let due =
            !matches!(observation, Observation::Probe(_)) && self.review_is_due(observation.time());
        if due {
            self.review();
        }
        due
    }

    /// Learns from an observation without reviewing. A sample of another cluster starts afresh.
    pub fn learn(&mut self, observation: &Observation) {
        let Observation::Sample(sample) = observation else {
            return self.memory.history.learn(observation, &self.policy);
        };
        if self
            .memory
            .cluster_id()
            .zip(sample.cluster_id.as_deref())
            .is_some_and(|(old, new)| old != new)
        {
            (self.memory, self.reviewed) = (Memory::default(), None);
        }
        let history = &mut self.memory.history;
        history.learn(observation, &self.policy);
        history.asked(&self.plan);
        self.plan = schedule::read_plan(history, &self.policy);
    }

    /// Once `advice.interval` has passed, and at once when data turns stale or fresh.
    fn review_is_due(&self, now: Time) -> bool {
        // Samples are jittered, and the one that comes a little early should not be passed over.
        let interval = self.policy.advice.interval.as_secs_f64();
        let early = self.policy.sampling.interval.as_secs_f64().min(interval) / 2.0;
        let early = early.min(interval / 10.0);
        self.reviewed.is_none_or(|last| !(0.0..interval - early).contains(&(now - last)))
            || self.memory.history.health.stale != self.snapshot.review.sampling.stale
    }

    /// Reviews now, whether or not it is due.
    pub fn review(&mut self) -> &Snapshot {
        let facts = estimate::facts(&self.memory.history, &self.policy);
        let (review, standing) = advice::review(&facts, &self.policy, &self.memory.standing);
        self.reviewed = Some(facts.time);
        self.memory.standing = Arc::new(standing);
        self.snapshot = Snapshot {
            review: Arc::new(Review { simulated: self.simulated, ..review }),
            facts: Arc::new(facts),
            policy: self.policy.clone(),
            standing: self.memory.standing.clone(),
        };
        &self.snapshot
    }

    /// The latest review.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// How sampling is doing as of the latest observation, which may be newer than the review.
    pub fn health(&self) -> SamplingHealth {
        self.memory.history.health.clone()
    }

    pub fn read_plan(&self) -> ReadPlan {
        self.plan.clone()
    }

    /// The probe to start now, if none is running. It keeps to the budget and backs off by itself.
    pub fn next_probe(&self) -> Option<ProbeRequest> {
        schedule::next_probe(&self.memory.history, &self.policy)
    }

    pub fn memory(&self) -> &Memory {
        &self.memory
    }
}
