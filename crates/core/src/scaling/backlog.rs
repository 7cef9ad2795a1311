//! Follows a group through one backlog, and checks that the members that it is given do some good.
//!
//! A backlog asks for ever more members, whether or not they are what is short. So the group may
//! double, and then has to show that it gets more done. If it does not, it goes back to what its
//! arrivals would take, and the trial is repeated ever more rarely.

use super::costs::{Costs, Rise};
use super::load::{Load, has_backlog, uncommitted};
use crate::cost::params::limit::OTHER_COUNT;
use crate::model::facts::{GroupFacts, SubscriptionFacts};
use crate::model::time::{Seconds, Time};

/// Added members that bring less than this share of what they should have are taken away again.
const WASTED_WORKERS: f64 = 0.3;
/// The factor by which a group may grow before it has to show a gain.
const STEP: u32 = 2;
/// Windows for which a backlog still counts once it is gone, since its measurement comes late.
const AFTERMATH: f64 = 0.5;
/// Windows until a limit is tried again. The pause doubles each time that the limit holds.
const FIRST_PAUSE: f64 = 3.0;
/// Members with messages waiting on this share of their partitions have no time to spare.
const MOST_PARTITIONS: f64 = 0.75;

/// What so many members got through.
#[derive(Debug, Clone, Copy)]
pub struct Pace {
    members: u32,
    /// Messages a second, over all topics. `None` before that has been seen.
    rate: Option<f64>,
}

impl Pace {
    pub fn of(group: &GroupFacts, members: u32) -> Option<Pace> {
        let rate: f64 = group.topics.values().filter_map(|topic| topic.rate).sum();
        (members > 0 && rate > 0.0).then_some(Pace { members, rate: Some(rate) })
    }

    pub fn unknown(members: u32) -> Pace {
        Pace { members, rate: None }
    }

    fn for_each_member(self) -> Option<f64> {
        Some(self.rate? / f64::from(self.members))
    }
}

#[derive(Debug)]
pub struct Backlog {
    /// When the group was last behind.
    pub seen: Time,
    /// What was believed when it began.
    pub costs_before: Costs,
    /// The largest size that is known to be of use. Any growth from it is on trial.
    proven: Pace,
    /// The most messages a second that one member did at any size that the group has grown from.
    best_for_each_member: f64,
    /// The group is no longer behind, so whatever it was given was of use.
    drained: bool,
    limit: Option<Limit>,
}

/// Something other than the members holds the group back.
#[derive(Debug, Clone, Copy)]
struct Limit {
    /// The members that would get through as much at their best pace, and no more than before the trial.
    useful: u32,
    pause: Seconds,
    /// `None` while it is being tried again.
    holds_since: Option<Time>,
}

impl Backlog {
    pub fn new(before: Pace, costs: &Costs, now: Time) -> Backlog {
        Backlog {
            seen: now,
            costs_before: costs.clone(),
            proven: before,
            best_for_each_member: 0.0,
            drained: false,
            limit: None,
        }
    }

    pub fn is_over(&self, now: Time, window: Seconds) -> bool {
        (now - self.seen).abs() > AFTERMATH * window
    }

    pub fn is_limited(&self) -> bool {
        self.limit.is_some_and(|limit| limit.holds_since.is_some())
    }

    /// Takes the pace of members that have settled, if they have. Returns whether it shows a limit.
    pub fn follow(
        &mut self,
        pace: Option<Pace>,
        group: &GroupFacts,
        now: Time,
        window: Seconds,
    ) -> bool {
        self.drained = self.seen != now;
        let Some(pace @ Pace { rate: Some(rate), .. }) = pace else { return false };
        if let Some(limit) = &mut self.limit
            && let Some(since) = limit.holds_since
        {
            self.proven = pace;
            limit.holds_since.take_if(|_| (now - since).abs() >= limit.pause);
            return false;
        }
        let Some(before) = self.proven.for_each_member().filter(|_| self.is_on_trial(pace.members))
        else {
            self.proven = pace;
            return false;
        };
        let Some(many) = working_flat_out(group, pace.members) else { return false };
        self.best_for_each_member = self.best_for_each_member.max(before);
        let few = f64::from(self.proven.members);
        if rate / before - few > WASTED_WORKERS * (many - few) {
            (self.proven, self.limit) = (pace, None);
            return false;
        }
        self.limit = Some(Limit {
            useful: ((rate / self.best_for_each_member).ceil() as u32).min(self.proven.members),
            pause: self.limit.map_or(FIRST_PAUSE * window, |limit| 2.0 * limit.pause),
            holds_since: Some(now),
        });
        true
    }

    fn is_on_trial(&self, members: u32) -> bool {
        f64::from(members) >= OTHER_COUNT * f64::from(self.proven.members)
    }

    /// What to make of a cost that has risen with the members, of which there are now so many.
    pub fn rise(&self, members: u32) -> Rise {
        match self.limit {
            Some(_) => Rise::Doubt,
            None if self.is_on_trial(members) && !self.drained => Rise::Wait,
            None => Rise::Believe,
        }
    }

    /// The most consumers that the group may have just now. Arrivals always get theirs, at the cost
    /// from before the backlog, since that does not depend on the members.
    pub fn ceiling(&self, load: &Load) -> u32 {
        let for_arrivals = load.for_arrivals(&self.costs_before.believed(load), 1.0);
        match self.limit {
            Some(Limit { useful, holds_since: Some(_), .. }) => for_arrivals.max(useful),
            _ => for_arrivals.max(self.proven.members).saturating_mul(STEP),
        }
    }
}

/// How many members, working without a pause, the group's rate stands for. `None` if it is just what arrives.
///
/// Where the partitions do not divide evenly, only the members with one more may be behind. The group then
/// gets at least as much done as the smaller one in which every member has that many.
fn working_flat_out(group: &GroupFacts, members: u32) -> Option<f64> {
    let on_topic = |topic: &SubscriptionFacts| {
        let (partitions, members) = (topic.lags.len() as f64, f64::from(members));
        let usual = uncommitted(topic, topic.rate.unwrap_or(0.0)) / partitions;
        let waiting = topic.lags.iter().flatten().filter(|lag| **lag as f64 > 2.0 * usual);
        let waiting = waiting.count() as f64;
        if waiting >= MOST_PARTITIONS * partitions {
            return Some(members);
        }
        let most_each = (partitions / members).ceil();
        let of_the_busiest = most_each * (partitions - members * (most_each - 1.0));
        (waiting >= MOST_PARTITIONS * of_the_busiest).then_some(partitions / most_each)
    };
    group.topics.values().filter(|topic| has_backlog(topic)).filter_map(on_topic).reduce(f64::max)
}
