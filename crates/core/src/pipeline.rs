//! The middle of the pipeline, put together: observations in, reviews out. No clock and no I/O.

use std::borrow::Borrow;
use std::sync::Arc;

use crate::advice::steps::progress::Courses;
use crate::advice::steps::until::{Check, Sight};
use crate::advice::{self, hysteresis::Hysteresis, journal::Journal};
use crate::cost::Estimator;
use crate::facts;
use crate::history::History;
use crate::history::clock::HistoryTime;
use crate::model::Name;
use crate::model::change::Changes;
use crate::model::facts::{Facts, SamplingHealth};
use crate::model::observation::Observation;
use crate::model::past::Past;
use crate::model::policy::Policy;
use crate::model::read_plan::{ProbeRequest, ReadPlan};
use crate::model::review::Review;
use crate::model::step::{StepKind, Until};
use crate::model::time::{DAY, Seconds, Time};
use crate::model::what_if::WhatIf;
use crate::resizes::Resizes;
use crate::scaling::Scaling;
use crate::schedule::{ProbeSchedule, SampleSchedule};

/// Everything that has been learnt. The `state` module saves it.
#[derive(Debug, Default)]
pub struct Memory {
    pub history: History,
    pub estimator: Estimator,
    pub resizes: Resizes,
    pub hysteresis: Arc<Hysteresis>,
    pub journal: Arc<Journal>,
    pub courses: Courses,
}

/// Drops all that imports found on these topics, which are in order.
fn forget_costs(estimator: &mut Estimator, topics: &[Name]) {
    if !topics.is_empty() {
        estimator
            .forget_imported(HistoryTime::default(), |name| topics.binary_search(name).is_ok());
    }
}

impl Memory {
    /// Leaves only what partwise saw itself. Returns how many topics had imported history.
    pub fn forget_imports(&mut self) -> usize {
        self.estimator.forget_imported(HistoryTime::default(), |_| true);
        self.history.forget_imports()
    }

    fn learn_past(&mut self, past: &Past, policy: &Policy) {
        let Memory { history, estimator, .. } = self;
        forget_costs(estimator, &history.check_imports_against(past));
        let taken = history.learn_past(past, policy);
        let is_taken = |name: &Name| taken.binary_search_by_key(&name, |(name, _)| name).is_ok();
        // A day is replaced whole, and so is what was measured on it.
        let first_day = Time(f64::from(past.from.day()) * DAY);
        estimator.forget_imported(history.clock.shift().to_history(first_day), is_taken);
        for (name, topic) in taken {
            for (group, costs) in &topic.costs {
                estimator.learn_past((group, name), costs, history);
            }
        }
    }

    /// The cluster that it was learnt from.
    pub fn cluster_id(&self) -> Option<&str> {
        self.history.cluster_id.as_deref()
    }

    /// The wall time of the newest sample in it.
    pub fn last_sample(&self) -> Option<Time> {
        self.history.clock.wall
    }
}

/// A review with what it was made from, so that it can be made again for a what-if.
#[derive(Debug, Clone, Default)]
pub struct Snapshot {
    pub review: Arc<Review>,
    pub(crate) facts: Arc<Facts>,
    policy: Arc<Policy>,
    hysteresis: Arc<Hysteresis>,
    journal: Arc<Journal>,
}

impl Snapshot {
    pub fn what_if(&self, question: WhatIf) -> Review {
        let policy = Policy { what_if: question, ..Policy::clone(&self.policy) };
        let (review, ..) = advice::review(&self.facts, &policy, &self.hysteresis, &self.journal);
        Review { simulated: self.review.simulated, ..review }
    }

    /// The review, with what has changed in so many seconds before it.
    pub fn since(&self, seconds: Seconds) -> Review {
        let changes =
            Changes { asked: true, ..advice::changes(&self.facts, &self.journal, seconds) };
        Review { changes: Some(changes), ..Review::clone(&self.review) }
    }

    /// Whether a step's condition holds.
    pub fn check(&self, until: &Until) -> Check {
        let sight = Sight { facts: &self.facts, review: &self.review, policy: &self.policy };
        Check { holds: sight.holds(until), last_sample: self.review.sampling.last_sample }
    }
}

#[derive(Debug)]
pub struct Pipeline {
    policy: Arc<Policy>,
    memory: Memory,
    snapshot: Snapshot,
    samples: SampleSchedule,
    probes: ProbeSchedule,
    scaling: Scaling,
    reviewed: Option<Time>,
    simulated: bool,
}

impl Pipeline {
    pub fn new(policy: Policy) -> Pipeline {
        Pipeline::resume(policy, Memory::default())
    }

    pub fn resume(policy: Policy, mut memory: Memory) -> Pipeline {
        memory.history.resume();
        Pipeline::with_memory(policy, memory)
    }

    /// For a memory that is only added to, and sees no sample.
    pub fn with_memory(policy: Policy, memory: Memory) -> Pipeline {
        let mut samples = SampleSchedule::default();
        samples.advance(&memory.history, &memory.estimator, &policy);
        Pipeline {
            samples,
            probes: ProbeSchedule::default(),
            scaling: Scaling::default(),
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
    /// An observation that is handed over is freed first, to make room for the review.
    pub fn observe(&mut self, given: impl Borrow<Observation>) -> bool {
        let observation = given.borrow();
        self.learn(observation);
        let is_attempt =
            matches!(observation, Observation::Sample(_) | Observation::Silence { .. });
        let due = is_attempt && self.review_is_due(observation.time());
        drop(given);
        if due {
            self.review();
        }
        due
    }

    /// Learns from an observation without reviewing. A sample of another cluster starts afresh.
    pub fn learn(&mut self, observation: &Observation) {
        if let Observation::Sample(sample) = observation
            && self
                .memory
                .cluster_id()
                .zip(sample.cluster_id.as_deref())
                .is_some_and(|(old, new)| old != new)
        {
            (self.memory, self.scaling, self.reviewed) = Default::default();
        }
        let Memory { history, estimator, resizes, .. } = &mut self.memory;
        let policy = &*self.policy;
        match observation {
            Observation::Sample(sample) => {
                forget_costs(estimator, &history.check_imports_live(sample, policy));
                resizes.learn(sample, history, policy);
                history.learn_sample(sample, policy, &mut |read| estimator.learn_group(read));
                for name in resizes.being_discovered(sample.time) {
                    history.topics.entry(name.clone()).and_modify(|topic| topic.forget_shares());
                }
                estimator.end_sample(history);
                self.samples.advance(history, estimator, policy);
                self.probes.sampled(history);
            }
            Observation::Probe(probe) => {
                history.health.probe_requests += u64::from(probe.requests);
                estimator.learn_probe(probe, history);
                self.probes.probed(probe, history, policy);
            }
            Observation::Silence { time, error } => history.learn_silence(*time, error, policy),
            Observation::ClientMetrics(metrics) => estimator.learn_client_metrics(metrics, history),
            Observation::Past(past) => {
                self.memory.learn_past(past, policy);
                self.reviewed = None;
            }
        }
    }

    /// Once `advice.interval` has passed, and at once when data turns stale or fresh, or while stopped
    /// clients wait for a step.
    fn review_is_due(&self, now: Time) -> bool {
        // Samples are jittered, and the one that comes a little early should not be passed over.
        let interval = self.policy.advice.interval.as_secs_f64();
        let early = self.policy.sampling.interval.as_secs_f64().min(interval) / 2.0;
        let early = early.min(interval / 10.0);
        self.reviewed.is_none_or(|last| !(0.0..interval - early).contains(&(now - last)))
            || self.memory.history.health.stale != self.snapshot.review.sampling.stale
            || self.memory.courses.is_awaited(now)
    }

    /// Reviews now, whether or not it is due.
    pub fn review(&mut self) -> &Snapshot {
        // Unless someone else holds the last review, the new one can take its memory.
        self.snapshot = Snapshot::default();
        let mut facts = facts::facts(&self.memory.history, &self.memory.estimator, &self.policy);
        facts.resizes = self.memory.resizes.review(&facts, &self.policy);
        let (mut review, hysteresis, journal) =
            advice::review(&facts, &self.policy, &self.memory.hysteresis, &self.memory.journal);
        self.scaling.complete(&mut review.groups, &facts, &self.policy);
        self.memory.courses.advance(Sight { facts: &facts, review: &review, policy: &self.policy });
        self.memory.courses.show(&mut review);
        self.reviewed = Some(facts.time);
        self.memory.hysteresis = Arc::new(hysteresis);
        self.memory.journal = Arc::new(journal);
        self.snapshot = Snapshot {
            review: Arc::new(Review { simulated: self.simulated, ..review }),
            facts: Arc::new(facts),
            policy: self.policy.clone(),
            hysteresis: self.memory.hysteresis.clone(),
            journal: self.memory.journal.clone(),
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
        let mut plan = self.samples.plan.clone();
        // Settings are otherwise read too seldom to see such a step done.
        let actions = self.snapshot.review.topics.iter().flat_map(|topic| &topic.capacity.actions);
        let steps = actions.flat_map(|it| &it.steps).filter(|it| it.kind == StepKind::SetRetention);
        plan.configs.extend(steps.flat_map(|step| step.topics.iter().cloned()));
        // Nor would a resting group's new offsets be seen soon.
        for group in self.memory.resizes.taking_over(self.snapshot.review.time) {
            plan.skip_groups.remove(group);
        }
        plan
    }

    /// The probe to start now, if none is running. It keeps to the budget and backs off by itself.
    /// `joined` says that one request can ask for the commits of many groups.
    pub fn next_probe(&self, joined: bool) -> Option<ProbeRequest> {
        let Memory { history, estimator, .. } = &self.memory;
        self.probes.next(history, estimator, &self.snapshot.review, &self.policy, joined)
    }

    pub fn memory(&self) -> &Memory {
        &self.memory
    }
}

#[cfg(test)]
mod tests;
