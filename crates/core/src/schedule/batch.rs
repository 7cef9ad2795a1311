//! Fills one probe with as many groups as its budgets allow.
//!
//! Each read takes one request to every coordinator and one to every leader, however many groups and
//! partitions it covers. So a probe's pace follows from the brokers that it touches.

use std::collections::{BTreeMap, BTreeSet};

use crate::history::History;
use crate::model::assignment::Assignment;
use crate::model::policy::SamplingPolicy;
use crate::model::read_plan::ProbeRequest;
use crate::model::time::Seconds;
use crate::model::{BrokerId, Name};

/// Probes of this length follow each other, so that a group can join or leave a watch soon.
pub const SLICE: Seconds = 10.0;
/// Where the budget is too small to read without a break, one probe lasts this long.
const LONE_PROBE: Seconds = 60.0;
/// Reads further apart than this date arrivals and commits too loosely for the groups in a probe.
const SLOWEST_PACE: Seconds = 0.75;
/// The share of the request budget that is planned for, so that rounding never leaves a debt.
const PLANNED: f64 = 0.95;
/// Groups in one probe. It bounds the time and memory that fitting takes.
const MOST_GROUPS: usize = 100;
/// Once so many workers have found no room, it is not worth looking through the rest for one that fits.
const MOST_REFUSALS: usize = 100;

pub struct Batch<'a> {
    history: &'a History,
    policy: &'a SamplingPolicy,
    /// One request can ask for the commits of many groups.
    joined: bool,
    groups: BTreeMap<Name, Assignment>,
    reach: Reach,
    wanted_pace: Seconds,
    refusals: usize,
}

/// What one read touches. A broker that the source does not name counts as `None`.
#[derive(Clone, Default)]
struct Reach {
    coordinators: BTreeSet<Option<BrokerId>>,
    leaders: BTreeSet<Option<BrokerId>>,
    groups: usize,
    partitions: usize,
}

impl<'a> Batch<'a> {
    pub fn new(history: &'a History, policy: &'a SamplingPolicy, joined: bool) -> Batch<'a> {
        let (groups, reach) = Default::default();
        Batch { history, policy, joined, groups, reach, wanted_pace: SLOWEST_PACE, refusals: 0 }
    }

    pub fn is_full(&self) -> bool {
        self.groups.len() >= MOST_GROUPS || self.refusals >= MOST_REFUSALS
    }

    /// Adds partitions of a group, all of them or none, that are best read at `pace`.
    pub fn add(&mut self, group: &Name, partitions: &Assignment, pace: Seconds) {
        let Some(reach) = self.reach_with(group, partitions) else { return };
        let affordable = self.pace_for_requests(&reach) <= SLOWEST_PACE
            || self.groups.is_empty()
            || self.requests(&reach) == self.requests(&self.reach);
        if !affordable || self.pace_for_partitions(&reach) > SLOWEST_PACE {
            // One that is too large even by itself says nothing of the room that is left.
            let own = (reach.partitions - self.reach.partitions) as f64;
            self.refusals += usize::from(own <= SLOWEST_PACE * self.policy.probe_partition_budget);
            return;
        }
        (self.reach, self.wanted_pace) = (reach, self.wanted_pace.min(pace));
        let topics = self.groups.entry(group.clone()).or_default();
        for (topic, more) in partitions {
            let all = topics.entry(topic.clone()).or_default();
            all.extend_from_slice(more);
            all.sort_unstable();
            all.dedup();
        }
    }

    /// `None` if a partition has no leader.
    fn reach_with(&self, group: &Name, partitions: &Assignment) -> Option<Reach> {
        let mut reach = self.reach.clone();
        reach.coordinators.insert(self.history.groups.get(group)?.coordinator);
        reach.groups += usize::from(!self.groups.contains_key(group));
        for (topic, partitions) in partitions {
            let layout = self.history.topics.get(topic)?.layout.as_ref();
            for partition in partitions {
                reach.leaders.insert(match layout {
                    Some(layout) => Some(layout.get(*partition as usize)?.leader?),
                    None => None,
                });
                reach.partitions += 1;
            }
        }
        (reach.partitions > self.reach.partitions).then_some(reach)
    }

    fn requests(&self, reach: &Reach) -> usize {
        reach.leaders.len() + if self.joined { reach.coordinators.len() } else { reach.groups }
    }

    fn pace_for_requests(&self, reach: &Reach) -> Seconds {
        self.requests(reach) as f64 / (PLANNED * self.policy.probe_budget)
    }

    fn pace_for_partitions(&self, reach: &Reach) -> Seconds {
        reach.partitions as f64 / self.policy.probe_partition_budget
    }

    /// A read asks for the commits, and then for the end offsets.
    fn pace_for_distance(&self) -> Seconds {
        2.0 * self.history.health.link.round_trip.unwrap_or(0.0)
    }

    /// The probe, and the requests that it will take.
    pub fn finish(self) -> Option<(ProbeRequest, f64)> {
        let wanted = self.wanted_pace.max(self.pace_for_partitions(&self.reach));
        let wanted = wanted.max(self.pace_for_distance());
        let (pace, length) = match self.pace_for_requests(&self.reach) {
            affordable @ ..=SLOWEST_PACE => (wanted.max(affordable), SLICE),
            _ => (wanted, LONE_PROBE),
        };
        let reads = (length / pace).ceil();
        let requests = reads * self.requests(&self.reach) as f64;
        let request = ProbeRequest { groups: self.groups, pace, duration: reads * pace };
        (!request.groups.is_empty()).then_some((request, requests))
    }
}
