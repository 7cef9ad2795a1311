//! Chooses the groups to probe: first those that are restarting, then those in doubt, in turns.

use std::collections::BTreeMap;

use super::batch::{Batch, SLICE};
use crate::cost::Estimator;
use crate::cost::group::GroupCost;
use crate::cost::params::probe::FASTEST;
use crate::cost::params::restart::DRAIN;
use crate::history::History;
use crate::history::clock::HistoryTime;
use crate::history::group::GroupHistory;
use crate::history::topic::PRESENT;
use crate::history::trend::{LagBucket, WINDOWS};
use crate::model::Name;
use crate::model::assignment::Assignment;
use crate::model::facts::{Basis, Unclear};
use crate::model::observation::{GroupState, Probe};
use crate::model::policy::Policy;
use crate::model::read_plan::ProbeRequest;
use crate::model::review::{Review, Status};
use crate::model::time::{HOUR, MINUTE, Seconds};

/// Messages a second on a worker. Below the first a fit takes long, so it is watched only if its group
/// has a queue. Below the second, a turn sees too few.
const SLOWEST: (f64, f64) = (0.3, 0.05);
/// Messages that wait for each worker of such a group, on average. One may be a transaction marker.
const QUEUE: f64 = 1.5;
/// The shortest and the longest time between two reads. Within them, there is a read for each message.
const PACES: (Seconds, Seconds) = (0.1, 0.5);
/// Workers watched of one group, the busiest first. More would add little to what they have in common.
const MOST_WORKERS: usize = 6;
/// Partitions read of a group while it is unknown who will get which.
const MOST_UNASSIGNED: usize = 32;
/// A group whose members have all left is watched this long for their return.
const AWAY: Seconds = 3.0 * MINUTE;
/// A group keeps its place for this long, since only commits within one unbroken watch can be compared.
const TURN: Seconds = 8.0 * MINUTE;
/// How long a group whose status is in doubt is watched before it rests.
const ALLOWANCE_IN_DOUBT: Seconds = HOUR;
/// The same for a group whose shortage only a probe has shown. Doubt ends at the first fit that proves
/// one, which favours a fit that is too high by chance, so the watch goes on.
const ALLOWANCE_TO_CONFIRM: Seconds = 20.0 * MINUTE;
/// The same for any other group. It is also the length of its turns.
const ALLOWANCE: Seconds = 3.0 * MINUTE;
/// A group that has had its allowance gets one more turn after each rest.
const REST: Seconds = HOUR;
/// The rest of a group whose status is not in doubt.
const SETTLED_REST: Seconds = 6.0 * HOUR;
/// A read costs the brokers much the same for one group as for many. So groups that have rested, or
/// whose queue has grown, come back together: in the first minute of each span of this length.
const ROUND: Seconds = 10.0 * MINUTE;
/// A queue has grown if it is this many times what it was at the last watch, plus half a message for
/// each worker. More traffic and slower work both lengthen it.
const GROWN_QUEUE: f64 = 1.25;
/// The pause after a probe that brokers were too slow for. It doubles each time, up to `REST`.
const BACK_OFF: Seconds = MINUTE;
/// Brokers that need more than this share of the interval for a sample have no time to spare.
const SLOW_SAMPLE: f64 = 0.5;
/// A sample takes about so many round trips, which are the network's time and not the brokers'.
const SAMPLE_ROUND_TRIPS: f64 = 15.0;

#[derive(Debug, Default)]
pub struct ProbeSchedule {
    /// Until when the requests sent so far have used up the budget.
    paid_until: Option<HistoryTime>,
    /// When the last probe ended.
    ended: HistoryTime,
    /// Probes in a row that the brokers were too slow for.
    setbacks: u32,
    turns: BTreeMap<Name, Turns>,
}

/// How a group has been watched, whatever came of it.
#[derive(Debug, Clone, Copy, Default)]
struct Turns {
    /// The start and the end of the latest unbroken watch.
    from: HistoryTime,
    until: HistoryTime,
    watched: Seconds,
    /// The group's [`queue`] at the end of that watch.
    queue: f64,
    /// When a member had last left, as of the first of these watches.
    member_left: HistoryTime,
}

/// Why a group should be watched. The order is most pressing first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Restart,
    OwnTurn,
    /// The worst status that a probe could settle.
    Doubt(Status),
    /// A probe has shown a shortage, and more commits would make its figure surer.
    Confirm,
    Routine,
}

impl ProbeSchedule {
    pub fn sampled(&mut self, history: &History) {
        self.paid_until.get_or_insert(history.clock.now);
        // New members may run other code, so they count as never watched.
        self.turns.retain(|name, turns| {
            history.groups.get(name).is_some_and(|group| group.member_left == turns.member_left)
        });
    }

    pub fn probed(&mut self, probe: &Probe, history: &History, policy: &Policy) {
        let (now, budget) = (history.clock.place(probe.time), policy.sampling.probe_budget);
        let cost = if budget > 0.0 { f64::from(probe.requests) / budget } else { 0.0 };
        self.paid_until = Some((self.paid_until.unwrap_or(now) + cost).max(now));
        if std::mem::replace(&mut self.ended, now) != now {
            self.setbacks = if probe.cut_short { self.setbacks.saturating_add(1) } else { 0 };
        }
        let Some(group) = history.groups.get(&probe.group) else { return };
        let first = Turns { member_left: group.member_left, ..Turns::default() };
        let turns = self.turns.entry(probe.group.clone()).or_insert(first);
        let began = now - probe.seconds().max(SLICE);
        // A doubt that comes after weeks of routine watches gets its whole allowance.
        if began - turns.until >= SETTLED_REST {
            turns.watched = 0.0;
        }
        if began - turns.until > SLICE {
            turns.from = began;
        }
        turns.watched += (now - began.max(turns.until)).max(0.0);
        turns.until = now;
        turns.queue = queue(group, policy.advice.peak_window.as_secs_f64());
    }

    /// `joined` says that one request can ask for the commits of many groups.
    pub fn next(
        &self,
        history: &History,
        estimator: &Estimator,
        review: &Review,
        policy: &Policy,
        joined: bool,
    ) -> Option<ProbeRequest> {
        let (now, budget) = (history.clock.now.max(self.ended), policy.sampling.probe_budget);
        if budget <= 0.0 || self.is_troubled(history, policy, now) {
            return None;
        }
        let (window, doubts) = (policy.advice.peak_window.as_secs_f64(), doubts(review, history));
        let claim = |(name, cost)| {
            let group: &GroupHistory = history.groups.get(name)?;
            let readable = group.read == group.accounted && now - group.read?.time < window;
            let turns = self.turns.get(name).copied().unwrap_or_default();
            // A share group has no commits, and the request for its lag is too dear to repeat quickly.
            let claim = claim((group, cost), doubts.get(name).copied(), turns, now, window)
                .filter(|_| readable && !group.is_share_group())?;
            Some((claim, turns.until, name, group, cost))
        };
        let mut claims: Vec<_> = estimator.groups.iter().filter_map(claim).collect();
        claims.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.0.total_cmp(&b.1.0)));
        let mut batch = Batch::new(history, &policy.sampling, joined);
        for (claim, _, name, group, cost) in claims {
            if batch.is_full() {
                break;
            }
            if is_unassigned(group) {
                batch.add(name, &first_partitions(group, history), PACES.0);
                continue;
            }
            for (partitions, rate) in busiest_workers((group, cost), history, window) {
                if claim == Claim::Restart || rate <= FASTEST {
                    batch.add(name, partitions, (1.0 / rate).clamp(PACES.0, PACES.1));
                }
            }
        }
        let (request, requests) = batch.finish()?;
        // A probe that sends faster than the budget saves up first, so that the average never exceeds it.
        (self.paid_until? + requests / budget <= now + request.duration).then_some(request)
    }

    fn is_troubled(&self, history: &History, policy: &Policy, now: HistoryTime) -> bool {
        let pause = (BACK_OFF * 2_f64.powi(self.setbacks.min(16) as i32 - 1)).min(REST);
        let slow = (SLOW_SAMPLE * policy.sampling.interval.as_secs_f64()).max(1.0);
        let link = history.health.link;
        let slow = slow + SAMPLE_ROUND_TRIPS * link.round_trip.unwrap_or(0.0);
        history.health.stale
            || link.rules_out_watches.is_some()
            || history.silences > 0
            || history.health.sample_duration.is_some_and(|seconds| seconds > slow)
            || (self.setbacks > 0 && now - self.ended < pause)
    }
}

/// What is open for each group. A cost from before a rebalance leaves every status open.
fn doubts<'a>(review: &'a Review, history: &History) -> BTreeMap<&'a Name, Claim> {
    let mut doubts = BTreeMap::new();
    for reviewed in review.topics.iter().flat_map(|topic| &topic.groups) {
        let measured =
            reviewed.processing_time().and_then(|time| Some(history.clock.now - time.age?));
        let group = history.groups.get(&reviewed.group);
        let outdated = measured.zip(group).is_some_and(|(at, group)| at < group.reassigned);
        let open = outdated.then_some(Status::UnderPartitioned).or(reviewed.in_doubt);
        let by_probe = reviewed.status <= Status::NeedsConsumers
            && reviewed.processing_time().is_some_and(|time| time.basis == Basis::Probe);
        if let Some(doubt) = open.map(Claim::Doubt).or(by_probe.then_some(Claim::Confirm)) {
            let worst = doubts.entry(&reviewed.group).or_insert(doubt);
            *worst = doubt.min(*worst);
        }
    }
    doubts
}

fn claim(
    (group, cost): (&GroupHistory, &GroupCost),
    doubt: Option<Claim>,
    turns: Turns,
    now: HistoryTime,
    window: Seconds,
) -> Option<Claim> {
    if group.subscribes && group.members.is_empty() {
        return (group.dormant < AWAY).then_some(Claim::Restart);
    }
    if group.state == GroupState::Rebalancing || now - group.reassigned < DRAIN {
        return Some(Claim::Restart);
    }
    if cost.workers.iter().any(|worker| worker.backlog.is_deep()) {
        return None;
    }
    let disorderly = |topic: &Name| cost.probes.unclear(topic) == Some(Unclear::OutOfOrder);
    let doubt = doubt.filter(|_| !group.subscriptions.keys().any(disorderly));
    let (turn, allowance) = match doubt {
        Some(Claim::Confirm) => (0.0, ALLOWANCE_TO_CONFIRM),
        Some(_) => (TURN, ALLOWANCE_IN_DOUBT),
        None => (ALLOWANCE, ALLOWANCE),
    };
    let is_watched = now - turns.until <= SLICE;
    if is_watched && now - turns.from < turn {
        return Some(Claim::OwnTurn);
    }
    let goes_on = is_watched && now - turns.from < ALLOWANCE;
    let has_grown =
        || queue(group, window) > GROWN_QUEUE * turns.queue + 0.5 * f64::from(cost.worker_count());
    let rested = now - turns.until;
    let has_rested =
        rested >= SETTLED_REST || (rested >= REST && matches!(doubt, Some(Claim::Doubt(_))));
    let round_begins = now.0.rem_euclid(ROUND) < MINUTE;
    let comes_back = round_begins && (has_rested || has_grown());
    let due = goes_on || turns.watched < allowance || comes_back;
    due.then(|| doubt.unwrap_or(Claim::Routine))
}

/// The messages that have lately waited for the group, on average.
fn queue(group: &GroupHistory, window: Seconds) -> f64 {
    let trends = group.reads().filter_map(|(_, it)| it.trend.latest(WINDOWS * window, 0));
    trends.map(LagBucket::mean_lag).sum()
}

fn is_unassigned(group: &GroupHistory) -> bool {
    group.state == GroupState::Rebalancing || (group.subscribes && group.members.is_empty())
}

fn first_partitions(group: &GroupHistory, history: &History) -> Assignment {
    let each = MOST_UNASSIGNED / group.reads().count().max(1);
    let first = |name: &Name| {
        let count =
            history.topics.get(name).filter(|topic| topic.gone.is_none())?.ends.len().min(each)
                as u32;
        (count > 0).then(|| (name.clone(), (0..count).collect()))
    };
    group.reads().map(|(name, _)| name).filter_map(first).collect()
}

/// Each with its messages a second. Rates that are much alike count as the same, so that the choice
/// does not change from one probe to the next.
fn busiest_workers<'a>(
    (group, cost): (&GroupHistory, &'a GroupCost),
    history: &History,
    window: Seconds,
) -> Vec<(&'a Assignment, f64)> {
    let known = |topic: &Name| {
        history.topics.get(topic).is_some_and(|t| t.meter.total().seconds >= PRESENT * window / 2.0)
    };
    let workers = cost.workers.iter().filter(|worker| worker.can_be_probed());
    let workers = workers.map(|worker| &worker.id).filter(|id| id.assignment.keys().all(known));
    let mut workers: Vec<_> =
        workers.map(|id| (&id.assignment, id.rate(&history.topics, window))).collect();
    let busiest = workers.iter().map(|(_, rate)| *rate).fold(0.0, f64::max);
    let slow_ones_queue = workers.iter().any(|(_, rate)| *rate < SLOWEST.0)
        && queue(group, window) >= QUEUE * f64::from(cost.worker_count());
    workers.retain(|(_, rate)| *rate >= if slow_ones_queue { SLOWEST.1 } else { SLOWEST.0 });
    workers.sort_by_key(|(_, rate)| (busiest / rate).log2() as u32);
    workers.truncate(MOST_WORKERS);
    workers
}
