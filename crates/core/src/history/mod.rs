//! Remembers what was observed, as series: offsets, rates, peaks, lag and membership. Memory is
//! bounded for each topic and group.
//!
//! Times in here are [`HistoryTime`](clock::HistoryTime)s, which do not jump when the wall clock does.

pub mod arrivals;
mod brokers;
pub mod chart;
pub mod clock;
pub mod context;
pub mod contradictions;
pub mod disk_use;
pub mod disks;
mod forget;
pub mod group;
pub mod leap;
pub mod link;
pub mod load;
pub mod losses;
pub mod lumps;
pub mod meter;
pub mod missed;
pub mod past;
pub mod peaks;
mod readers;
pub mod rebalances;
pub mod received;
mod replicas;
pub mod subscription;
pub mod successors;
pub mod topic;
pub mod trend;
pub mod trims;
pub mod usual;
pub mod wait;

use std::collections::BTreeMap;

pub use self::brokers::BrokerHistory;
use self::clock::{Clock, Stamp};
use self::context::SampleContext;
use self::disks::Disks;
use self::group::{Activity, GroupHistory, GroupRead};
use self::link::LinkHistory;
use self::missed::Missed;
use self::replicas::ReplicaHistory;
use self::topic::{PRESENT, TopicHistory};
use crate::model::facts::SamplingHealth;
use crate::model::observation::{Member, Reading, Sample};
use crate::model::policy::Policy;
use crate::model::time::{Seconds, Time};
use crate::model::{BrokerId, Name, NameMap};

/// After so many intervals without a sample, the data is stale.
const STALE_INTERVALS: f64 = 3.0;

#[derive(Debug, Default)]
pub struct History {
    pub cluster_id: Option<String>,
    pub clock: Clock,
    pub brokers: BTreeMap<BrokerId, BrokerHistory>,
    pub topics: BTreeMap<Name, TopicHistory>,
    pub groups: BTreeMap<Name, GroupHistory>,
    /// The latest sample could not list or read some group.
    pub groups_unread: bool,
    /// The latest sample that listed every group.
    pub groups_listed: Option<Stamp>,
    pub missed: Missed,
    pub replicas: ReplicaHistory,
    pub disks: Disks,
    pub link: LinkHistory,
    /// The first and the last daily peak that imports have brought.
    pub imported: Option<(Time, Time)>,
    pub health: SamplingHealth,
    /// Attempts in a row that gave no sample.
    pub silences: u32,
    /// The time of the latest sample or silence.
    pub latest: Option<Time>,
}

impl History {
    /// Prepares a history that was read from a file.
    pub fn resume(&mut self) {
        self.clock.miss();
        self.health.last_sample = self.clock.wall;
        self.health.stale = self.health.last_sample.is_some();
    }

    /// Each group that is in sight, with its members.
    pub fn members(&self) -> impl Iterator<Item = (&Name, &NameMap<Member>)> {
        let present = self.groups.iter().filter(|(_, group)| group.gone.is_none());
        present.map(|(name, group)| (name, &group.members))
    }

    /// Notes an attempt to which the cluster gave no answer.
    pub fn learn_silence(&mut self, time: Time, error: &str, policy: &Policy) {
        self.clock.miss();
        self.silences += 1;
        self.latest = Some(time);
        let stale_after = STALE_INTERVALS * policy.sampling.interval.as_secs_f64();
        let waited = self.clock.wall.is_none_or(|last| time - last >= stale_after);
        self.health.stale |= waited || f64::from(self.silences) >= STALE_INTERVALS;
        self.health.errors += 1;
        self.health.last_error = Some(error.to_owned());
    }

    /// `estimate` is shown each group that was read, and says what its workers did.
    pub fn learn_sample(
        &mut self,
        sample: &Sample,
        policy: &Policy,
        estimate: &mut impl FnMut(&GroupRead) -> Activity,
    ) {
        let interval = policy.sampling.interval.as_secs_f64();
        self.missed.note(self.clock.wall, sample.time);
        let before = self.clock.now;
        let tick = self.clock.advance(sample, interval);
        let context = SampleContext {
            tick,
            policy,
            window: policy.advice.peak_window.as_secs_f64(),
            interval,
        };
        self.cluster_id = sample.cluster_id.clone().or(self.cluster_id.take());
        (self.silences, self.latest) = (0, Some(sample.time));
        self.health = SamplingHealth {
            last_sample: Some(sample.time),
            sample_duration: sample.duration,
            stale: false,
            errors: self.health.errors + sample.errors.len() as u64,
            last_error: sample.errors.first().cloned(),
            probe_requests: self.health.probe_requests,
            link: self.link.learn(sample, tick.now),
        };
        let watched = self.learn_topics(sample, &context);
        self.replicas.learn(sample, &self.topics);
        brokers::learn(&mut self.brokers, sample, &self.replicas.holders, tick.now);
        self.disks.learn(sample, &self.topics, &self.replicas.known, tick.now);
        if !sample.log_dirs.is_empty() {
            self.replicas.learn_sizes(&self.disks.log_dirs(), tick.now);
        }
        self.learn_groups(sample, &context, estimate);
        // Once a minute, by default, since it takes every group's name apart.
        if tick.now.is_in_later_slot(before, PRESENT * context.window) {
            successors::find(&mut self.groups, context.window);
        }
        for (topic, seconds) in self.topics.values_mut().zip(watched) {
            if let Some(seconds) = seconds {
                topic.draw(seconds, &context);
            }
        }
    }

    /// Returns the seconds watched of each topic.
    fn learn_topics(&mut self, sample: &Sample, context: &SampleContext) -> Vec<Option<Seconds>> {
        let includes = |name: &str| context.policy.sampling.includes_topic(name);
        let now = context.tick.now;
        forget::topics(&mut self.topics, now);
        let new =
            sample.topics.keys().filter(|name| !self.topics.contains_key(*name) && includes(name));
        let new = new.map(|name| (name.clone(), TopicHistory::default())).collect();
        add_all(&mut self.topics, new);
        let learn = |(name, topic): (&Name, &mut TopicHistory)| {
            match sample.topics.get(name).filter(|_| includes(name)) {
                Some(Reading::Read(sample)) if !sample.end.is_empty() => {
                    return topic.learn((name, sample), context);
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

    fn learn_groups(
        &mut self,
        sample: &Sample,
        context: &SampleContext,
        estimate: &mut impl FnMut(&GroupRead) -> Activity,
    ) {
        let includes = |name: &str| context.policy.sampling.includes_group(name);
        let now = context.tick.now;
        self.groups_unread = sample.groups_incomplete;
        let listing = context.tick.stamp(None);
        let saw_them_come = context.tick.step(self.groups_listed, listing).is_some();
        self.groups_listed =
            Some(listing).filter(|_| !sample.groups_incomplete).or(self.groups_listed);
        let new = sample.groups.iter().filter_map(|(name, reading)| match reading {
            Reading::Read(sample) if !self.groups.contains_key(name) && includes(name) => {
                // One that appears with commits and no members was there before, out of sight.
                Some((name, !saw_them_come || sample.members.is_empty()))
            }
            _ => None,
        });
        let new = new.map(|(name, found_running)| {
            (name.clone(), GroupHistory { found_running, ..GroupHistory::default() })
        });
        let new = new.collect();
        add_all(&mut self.groups, new);
        let mut readings = sample.groups.iter();
        self.groups_unread |=
            readings.any(|(name, it)| matches!(it, Reading::Failed) && includes(name));
        let (topics, mut lags) = (&self.topics, Vec::new());
        for (name, group) in &mut self.groups {
            match (sample.groups.get(name), includes(name)) {
                (Some(Reading::Read(sample)), true) => {
                    group.learn((name, sample), topics, context, estimate, &mut lags);
                }
                (Some(Reading::NotAsked), true) => {
                    group.pass_over(name, topics, context, &mut lags)
                }
                (Some(Reading::Failed), true) => group.gone = None,
                (None, true) if sample.groups_incomplete => {}
                _ => _ = group.gone.get_or_insert(now),
            }
        }
        for (name, lag) in lags {
            if let Some(topic) = self.topics.get_mut(&name) {
                topic.note_lag(lag.messages, lag.age);
            }
        }
        forget::groups(&mut self.groups, now);
    }
}

/// Entries that are inserted one by one, in order, leave a map's nodes half empty. Appending fills
/// them, but moves every entry, so it is for when many are new.
fn add_all<T>(all: &mut BTreeMap<Name, T>, mut new: BTreeMap<Name, T>) {
    if new.len() > all.len() {
        all.append(&mut new);
    } else {
        all.extend(new);
    }
}
