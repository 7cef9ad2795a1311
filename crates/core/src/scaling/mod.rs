//! Works out how many consumers each group should run now: the signal for autoscalers.
//!
//! Unlike advice, this closes a loop. The number that it gives changes the evidence that it gets: a
//! bound of members over rate rises with the members, and so does the cost of a message where all of
//! them wait for one database. Each part breaks one such circle:
//!
//! | Module | Job |
//! |---|---|
//! | [`costs`] | Which processing time to believe. Only a measurement can add consumers. |
//! | [`load`] | The consumers that arrivals and backlog take, given that partitions are handed out whole. |
//! | [`backlog`] | Grows a group that is behind in steps, and stops where a step brought nothing. |
//! | [`steady`] | Goes up at once and down late, since every change is a rebalance. |
//!
//! Times are multiples of `advice.peak_window`, as the spans of the rates are. Nothing here is saved:
//! after a restart the signal begins at the present members.

mod backlog;
mod costs;
mod load;
mod steady;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use self::backlog::{Backlog, Pace};
use self::costs::{Costs, Rise};
use self::load::Load;
use self::steady::{Members, Steady};
use crate::model::Name;
use crate::model::facts::{Facts, GroupFacts, TopicFacts};
use crate::model::policy::{Parallelism, Policy};
use crate::model::review::GroupSummary;
use crate::model::scaling::{Desired, DesiredBasis};
use crate::model::time::Time;

/// Windows for which the members must have stayed the same before the group's rate is theirs alone.
const SETTLE: f64 = 0.3;
/// Windows in which a backlog should be gone: two minutes, by default.
const CATCH_UP: f64 = 0.4;
/// Windows for which fewer consumers must have been enough: 15 minutes, by default.
const HOLD: f64 = 3.0;
/// A factor. Consumers are taken away only if the rest could do this much more, so that a load on
/// the edge does not bring them back.
const MARGIN: f64 = 1.1;

/// What the signal remembers from one review to the next.
#[derive(Debug, Default)]
pub struct Scaling {
    /// Only groups that have been seen running.
    groups: BTreeMap<Name, GroupScaling>,
}

#[derive(Debug)]
struct GroupScaling {
    members: Members,
    /// More members have had partitions than its widest topic has, which the range assignor rules out.
    spreads_topics: bool,
    costs: Costs,
    /// What it got through when its members had last settled.
    pace: Option<Pace>,
    backlog: Option<Backlog>,
    signal: Steady,
}

impl Scaling {
    /// Gives each live group of a review its desired consumers.
    pub fn complete(&mut self, summaries: &mut [GroupSummary], facts: &Facts, policy: &Policy) {
        self.groups.retain(|name, _| facts.groups.get(name).is_some_and(GroupFacts::counts));
        for summary in summaries {
            let name = &summary.group;
            let Some(group) = facts.groups.get(name) else { continue };
            if group.consumers() > 0 && !self.groups.contains_key(name) {
                self.groups.insert(name.clone(), GroupScaling::new(group.consumers(), facts));
            }
            let readable = |topic: &Name| facts.topics.get(topic).filter(|topic| !topic.stale);
            if let Some(scaling) = self.groups.get_mut(name)
                && !group.stale
                && let Some(topics) = group.topics.keys().map(readable).collect::<Option<Vec<_>>>()
            {
                summary.desired = Some(scaling.update(name, group, &topics, facts.time, policy));
            }
        }
    }
}

impl GroupScaling {
    fn new(members: u32, facts: &Facts) -> GroupScaling {
        GroupScaling {
            members: Members::new(members, facts.time),
            spreads_topics: false,
            costs: Costs::default(),
            pace: None,
            backlog: None,
            signal: Steady::at(members),
        }
    }

    /// `topics` are the group's, in its order.
    fn update(
        &mut self,
        name: &str,
        group: &GroupFacts,
        topics: &[&TopicFacts],
        now: Time,
        policy: &Policy,
    ) -> Desired {
        let window = policy.advice.peak_window.as_secs_f64();
        let (rule, present) = (policy.group(name), group.consumers());
        self.members.update(present, now, window);
        self.spreads_topics |= load::spreads_topics(group, topics);
        let met_limit = self.follow_backlog(group, now, window);
        let rise = self.backlog.as_ref().map_or(Rise::Doubt, |backlog| backlog.rise(present));
        self.costs.update(group, rule, topics, present, rise);

        let catch_up = group.max_lag(rule, policy).unwrap_or(f64::MAX).min(CATCH_UP * window);
        let load = Load::new(group, topics, policy, self.spreads_topics, catch_up);
        let usual = self.members.usual.min(load.most_consumers());
        // Members that work on their partitions side by side do no more for being more.
        if group.parallelism == Parallelism::Partition {
            return self.stay(usual);
        }
        let (at_least, at_most) = (&self.costs.least(&load), &self.costs.most(&load));
        // A quiet spell says nothing of a group that has never been seen to work.
        let has_bound = at_most.iter().any(Option::is_some);
        let ceiling = self.backlog.as_ref().map_or(u32::MAX, |backlog| backlog.ceiling(&load));
        let needed = load.consumers(at_least, 1.0).min(ceiling);
        let enough = load.is_known(at_most).then(|| load.consumers(at_most, MARGIN).min(ceiling));
        let measured = load.is_known(&self.costs.believed(&load)) && !self.costs.is_empty();
        let limited = self.backlog.as_ref().is_some_and(Backlog::is_limited);

        let basis = match enough {
            _ if measured && limited => DesiredBasis::DownstreamLimit,
            _ if measured || needed > usual => DesiredBasis::Load,
            Some(enough) if enough < usual && has_bound => DesiredBasis::Bound,
            _ => return self.stay(usual),
        };
        if met_limit {
            self.signal.lower_to(ceiling);
        }
        // A backlog keeps the consumers that it has, unless they are of no use.
        let enough = enough.filter(|_| self.backlog.is_none() || limited);
        let needed =
            if basis == DesiredBasis::Bound { load.consumers(at_most, 1.0) } else { needed };
        self.signal.update(needed, enough, now, HOLD * window);
        let allowed = if basis == DesiredBasis::Bound { usual } else { load.most_consumers() };
        self.signal.lower_to(allowed);
        Desired { consumers: self.signal.value(), basis }
    }

    fn stay(&mut self, consumers: u32) -> Desired {
        self.signal = Steady::at(consumers);
        Desired { consumers, basis: DesiredBasis::Members }
    }

    /// Returns whether the members that were added last have just proved to be of no use.
    fn follow_backlog(&mut self, group: &GroupFacts, now: Time, window: f64) -> bool {
        let settled = self.members.unchanged_for(now) >= SETTLE * window;
        let pace = Pace::of(group, group.consumers()).filter(|_| settled);
        if group.topics.values().any(load::has_backlog) {
            let before = self.pace.unwrap_or(Pace::unknown(self.members.usual));
            let backlog =
                self.backlog.get_or_insert_with(|| Backlog::new(before, &self.costs, now));
            backlog.seen = now;
        }
        self.pace = pace.or(self.pace);
        self.backlog.take_if(|backlog| backlog.is_over(now, window));
        let Some(backlog) = &mut self.backlog else { return false };
        let met_limit = backlog.follow(pace, group, now, window);
        if met_limit {
            self.costs.go_back_to(&backlog.costs_before);
        }
        met_limit
    }
}
