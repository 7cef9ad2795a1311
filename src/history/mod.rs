//! Remembers what was observed, in memory that is bounded for each topic and group.
//!
//! Times in here are on [`Clock`]'s scale, which does not jump when the wall clock does.

mod arrivals;
pub mod backlog;
mod chart;
mod clock;
pub mod consumer;
pub mod cost;
mod crew;
mod episodes;
pub mod group;
mod meter;
mod peaks;
pub mod probe;
mod stretch;
pub mod topic;
pub mod trend;
pub mod worker;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::clock::Stamp;
use self::clock::{Clock, Tick};
use self::group::GroupHistory;
use self::probe::Probing;
use self::topic::TopicHistory;
use crate::model::facts::SamplingHealth;
use crate::model::observation::{Observation, Probe, Reading, Sample};
use crate::model::policy::Policy;
use crate::model::read_plan::ReadPlan;
use crate::model::time::{MINUTE, Seconds, Time};
use crate::model::{BrokerId, Name};

/// What is missing from a sample is reported no more, but remembered this long: a broker that has
/// just started can give metadata that lacks a topic, and a year of peaks should survive that.
const GRACE: Seconds = 10.0 * MINUTE;
/// After so many intervals without a sample, the data is stale.
const STALE_INTERVALS: f64 = 3.0;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct History {
    pub cluster_id: Option<String>,
    pub clock: Clock,
    pub brokers: BTreeMap<BrokerId, BrokerHistory>,
    pub topics: BTreeMap<Name, TopicHistory>,
    pub groups: BTreeMap<Name, GroupHistory>,
    #[serde(skip)]
    pub health: SamplingHealth,
    /// Attempts in a row that gave no sample.
    #[serde(skip)]
    pub silences: u32,
    #[serde(skip)]
    pub probing: Probing,
    /// The wall time of the latest sample or silence.
    #[serde(skip)]
    pub latest: Option<Time>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BrokerHistory {
    pub rack: Option<String>,
    pub seen: Time,
}

/// What every part of the history needs in order to take in a sample.
pub struct Context<'a> {
    pub tick: Tick,
    pub policy: &'a Policy,
    pub window: Seconds,
    pub interval: Seconds,
}

impl History {
    /// Prepares a history that was read from a file.
    pub fn resume(&mut self) {
        self.clock.miss();
        self.health.last_sample = self.clock.wall();
        self.health.stale = self.health.last_sample.is_some();
    }

    pub fn learn(&mut self, observation: &Observation, policy: &Policy) {
        match observation {
            Observation::Sample(sample) => self.learn_sample(sample, policy),
            Observation::Probe(probe) => self.learn_probe(probe, policy),
            Observation::Silence { time, error } => {
                self.clock.miss();
                self.silences += 1;
                self.latest = Some(*time);
                let patience = STALE_INTERVALS * policy.sampling.interval.as_secs_f64();
                let waited = self.clock.wall().is_none_or(|last| *time - last >= patience);
                self.health.stale |= waited || f64::from(self.silences) >= STALE_INTERVALS;
                self.health.errors += 1;
                self.health.last_error = Some(error.clone());
            }
        }
    }

    /// Notes what a sample was asked for, so that a read that fails is not repeated at once.
    pub fn asked(&mut self, plan: &ReadPlan) {
        let now = Some(self.clock.now());
        for (name, topic) in &mut self.topics {
            let asked = &mut topic.asked;
            let parts = [
                (&plan.start_offsets, &mut asked.starts),
                (&plan.configs, &mut asked.config),
                (&plan.records, &mut asked.records),
            ];
            parts
                .into_iter()
                .filter(|(topics, _)| topics.contains(name))
                .for_each(|(_, at)| *at = now);
        }
    }

    fn learn_sample(&mut self, sample: &Sample, policy: &Policy) {
        let interval = policy.sampling.interval.as_secs_f64();
        let tick = self.clock.advance(sample, interval);
        let context =
            Context { tick, policy, window: policy.advice.peak_window.as_secs_f64(), interval };
        self.cluster_id = sample.cluster_id.clone().or(self.cluster_id.take());
        (self.silences, self.latest) = (0, Some(sample.time));
        self.health = SamplingHealth {
            last_sample: Some(sample.time),
            sample_duration: sample.duration,
            stale: false,
            errors: self.health.errors + sample.errors.len() as u64,
            last_error: sample.errors.first().cloned(),
            probe_requests: self.health.probe_requests,
        };
        self.probing.paid_until.get_or_insert(tick.now);
        let watched = self.learn_topics(sample, &context);
        self.learn_brokers(sample, tick.now);
        self.learn_groups(sample, &context);
        for (topic, seconds) in self.topics.values_mut().zip(watched) {
            seconds.into_iter().for_each(|seconds| topic.draw(seconds, &context));
        }
    }

    fn learn_probe(&mut self, probe: &Probe, policy: &Policy) {
        let now = self.clock.place(probe.time);
        let (budget, probing) = (policy.sampling.probe_budget, &mut self.probing);
        let cost = if budget > 0.0 { f64::from(probe.requests) / budget } else { 0.0 };
        probing.paid_until = Some((probing.paid_until.unwrap_or(now) + cost).max(now));
        probing.ended = now;
        probing.setbacks = if probe.cut_short { probing.setbacks.saturating_add(1) } else { 0 };
        self.health.probe_requests += u64::from(probe.requests);
        if let (Some(group), Some(topic)) =
            (self.groups.get_mut(&probe.group), self.topics.get(&probe.topic))
        {
            probe::learn(probe, group, topic, now, policy.advice.peak_window.as_secs_f64());
        }
    }

    /// Returns the seconds watched of each topic.
    fn learn_topics(&mut self, sample: &Sample, context: &Context) -> Vec<Option<Seconds>> {
        let includes = |name: &str| context.policy.sampling.includes_topic(name);
        let now = context.tick.now;
        self.topics.retain(|_, topic| topic.gone.is_none_or(|since| now - since < GRACE));
        for name in sample.topics.keys() {
            if !self.topics.contains_key(name) && includes(name) {
                self.topics.insert(name.clone(), TopicHistory::default());
            }
        }
        let learn = |(name, topic): (&Name, &mut TopicHistory)| {
            match sample.topics.get(name).filter(|_| includes(name)) {
                Some(Reading::Read(sample)) if !sample.end.is_empty() => {
                    return topic.learn(sample, context);
                }
                Some(_) => topic.gone = None,
                None => {
                    topic.gone.get_or_insert(now);
                    // Should it come back, it may be another topic of the same name.
                    topic.read_whole = None;
                }
            }
            None
        };
        self.topics.iter_mut().map(learn).collect()
    }

    /// A broker that is down still counts while it holds replicas, and for a while in any case.
    fn learn_brokers(&mut self, sample: &Sample, now: Time) {
        for broker in &sample.brokers {
            self.brokers.insert(broker.id, BrokerHistory { rack: broker.rack.clone(), seen: now });
        }
        let mut holders: Vec<BrokerId> = Vec::new();
        let layouts = self
            .topics
            .values()
            .filter(|topic| topic.gone.is_none())
            .filter_map(|topic| topic.layout.as_deref());
        for id in layouts.flatten().flat_map(|partition| &partition.replicas) {
            if let Err(index) = holders.binary_search(id) {
                holders.insert(index, *id);
            }
        }
        for id in &holders {
            self.brokers.entry(*id).or_insert(BrokerHistory { rack: None, seen: Time::default() });
        }
        self.brokers.retain(|id, broker| now - broker.seen < GRACE || holders.contains(id));
    }

    fn learn_groups(&mut self, sample: &Sample, context: &Context) {
        let includes = |name: &str| context.policy.sampling.includes_group(name);
        let now = context.tick.now;
        for (name, reading) in sample.groups.iter().filter(|(name, _)| includes(name)) {
            match (reading, self.groups.get_mut(name)) {
                (Reading::Read(sample), Some(group)) => {
                    group.learn(sample, context.policy.group(name), &mut self.topics, context);
                }
                (Reading::Read(sample), None) => {
                    let group = self.groups.entry(name.clone()).or_default();
                    group.learn(sample, context.policy.group(name), &mut self.topics, context);
                }
                (Reading::NotAsked, Some(group)) => group.pass_over(&mut self.topics, context),
                (Reading::Failed, Some(group)) => group.gone = None,
                (_, None) => {}
            }
        }
        self.groups.retain(|name, group| {
            if !includes(name) || !(sample.groups_incomplete || sample.groups.contains_key(name)) {
                group.gone.get_or_insert(now);
            }
            group.gone.is_none_or(|since| now - since < GRACE)
        });
    }
}
