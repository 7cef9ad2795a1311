//! Decides which processing time is believed. Nothing after this edits a bound.

use super::group::GroupCost;
use super::measured::Measured;
use super::params::belief::{RESIDENCE_ALLOWANCE, RESIDENCE_FACTOR};
use super::params::change::LASTING;
use crate::history::clock::{Clock, HistoryTime};
use crate::model::facts::{Basis, ProcessingTime, Slowed};
use crate::model::time::Seconds;

/// What is believed of one group's processing time on one topic.
#[derive(Debug, Clone, Copy, Default)]
pub struct Belief {
    /// What a message takes now.
    pub now: Option<ProcessingTime>,
    /// If that time has yet to last: what a message took before.
    pub slowed: Option<Slowed>,
    /// The latest evidence has an estimate, whether or not that is still believed.
    pub is_estimated: bool,
}

impl GroupCost {
    /// `residence` is the mean time from a message's arrival to its commit, if that is known.
    pub fn belief(&self, topic: &str, clock: &Clock, residence: Option<Seconds>) -> Belief {
        let Some(cost) = self.subscriptions.get(topic) else { return Belief::default() };
        let Some(present) = cost.present() else { return Belief::default() };
        let now = clock.now;
        let present = within_residence(as_of(present, now), residence);
        let is_estimated = present.estimate.is_some();
        let slowdown = match self.more_consumers().bottleneck() {
            // A message takes longer the more workers wait for one limit, or on the one slow member.
            Some(_) => None,
            None => cost.slowdown(&self.deploys.times),
        };
        let slowed = slowdown.map(|slowdown| Slowed {
            before: as_of(slowdown.before, now),
            for_seconds: now - slowdown.since,
            proven: slowdown.proven,
            deploy: slowdown.deploy.map(|deploy| clock.shift().to_wall(deploy)),
        });
        match slowed {
            // A slow spell that has not been seen again is over, and the earlier time holds.
            Some(slowed) if present.age >= Some(LASTING) => {
                Belief { now: Some(slowed.before), slowed: None, is_estimated }
            }
            _ => Belief { now: Some(present), slowed, is_estimated },
        }
    }

    /// The workers that the time was measured with, if there are more now, and nothing since they came at
    /// `reassigned` shows that the group can do more.
    pub fn measured_with_fewer(&self, topic: &str, reassigned: HistoryTime) -> Option<u32> {
        let cost = self.subscriptions.get(topic)?;
        let (then, now) = (cost.present()?, self.worker_count());
        if !then.has_lower_bound() || !(1..now).contains(&then.worker_count) {
            return None;
        }
        // The worker with the most partitions would be as busy as it was, with fewer of them.
        let partitions: usize = self.workers.iter().map(|it| it.id.partitions().count()).sum();
        let most_each = |workers: u32| partitions.div_ceil(workers as usize) as f64;
        let without_gain = then.likely() * most_each(then.worker_count) / most_each(now);
        let shows_gain = |it: &Measured| it.time > reassigned && it.most() < without_gain;
        (!cost.pieces().iter().any(shows_gain)).then_some(then.worker_count)
    }
}

fn as_of(measured: Measured, now: HistoryTime) -> ProcessingTime {
    ProcessingTime {
        basis: measured.basis(),
        lower: measured.bounds.lower,
        estimate: measured.bounds.estimate,
        upper: measured.bounds.upper,
        age: Some((now - measured.time).max(0.0).round()),
    }
}

/// On a quiet topic throughput gives a very loose bound, and the residence time a closer one.
fn within_residence(mut time: ProcessingTime, residence: Option<Seconds>) -> ProcessingTime {
    if time.basis == Basis::Bound
        && let Some(residence) = residence
    {
        let most = RESIDENCE_FACTOR * residence + RESIDENCE_ALLOWANCE;
        time.upper = time.upper.map(|upper| upper.min(most));
    }
    time
}
