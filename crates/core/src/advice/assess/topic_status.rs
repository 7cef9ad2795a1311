//! A topic's status, from those of its groups and from its own bytes and surplus.

use super::partitions::Readers;
use super::statuses::WELL_CLEAR;
use super::subscription::Subscription;
use super::{keys, surplus};
use crate::advice::hysteresis::{HeldStatuses, Verdict};
use crate::model::facts::{Basis, Unclear};
use crate::model::review::Status;

/// After this share of its first window, a topic whose groups all keep up is called `ok`.
const EARLY_OK: f64 = 0.6;
/// For so many windows, a first status waits for the time of a group that is falling behind.
const MEASURING: f64 = 2.5;
/// A topic is over-partitioned if it exceeds this many times its result, by `SURPLUS` or more:
/// moving to a smaller topic is laborious, and not worth it for less.
pub const OVERSIZE: u32 = 2;
const SURPLUS: u32 = 8;
/// An upper bound follows the traffic that it was taken from, and so moves by about this much.
pub const BOUND_NOISE: f64 = 1.25;

/// Updates the statuses that the topic holds by itself, and returns the one that it shows.
pub fn update(readers: &Readers, held: &mut HeldStatuses) -> Status {
    let context = readers.demand.context;
    let now = context.facts.time;
    let short_of_bandwidth = short_of_bandwidth(readers);
    let (short, skewed) = if key_exceeds_bandwidth(readers) {
        (Verdict::Void, short_of_bandwidth)
    } else {
        (short_of_bandwidth, Verdict::Void)
    };
    held.update(Status::UnderPartitioned, short, now, context.window());
    held.update(Status::Skewed, skewed, now, context.window());
    held.update(Status::OverPartitioned, over_partitioned(readers), now, context.window());

    let worst = worst(readers, held);
    let is_learning = is_learning(readers, worst, held.holds(Status::Learning));
    let learning = if is_learning { Verdict::Proven } else { Verdict::Void };
    held.update(Status::Learning, learning, now, context.window());
    if is_learning { Status::Learning } else { worst }
}

fn short_of_bandwidth(readers: &Readers) -> Verdict {
    let demand = readers.demand;
    let exceeds =
        |rate| demand.bandwidth_minimum(rate * demand.byte_share()) > Some(demand.partitions());
    Verdict::of(exceeds(demand.peak), exceeds(demand.peak * WELL_CLEAR))
}

/// One key's bytes are more than a partition carries.
fn key_exceeds_bandwidth(readers: &Readers) -> bool {
    let demand = readers.demand;
    demand.bandwidth_minimum(demand.peak * demand.byte_share() * keys::key_share(demand.facts))
        > Some(1)
}

fn over_partitioned(readers: &Readers) -> Verdict {
    let demand = readers.demand;
    let advice = &demand.context.policy.advice;
    let shrink_after = advice.shrink_after.as_secs_f64();
    // Days go out of the history whole, so it may hold a day less than its length.
    let least_held = shrink_after.min(advice.history.as_secs_f64() / 2.0);
    let has_seen_enough = demand.facts.watched >= shrink_after && demand.facts.held >= least_held;
    if demand.context.facts.groups_unread || !has_seen_enough {
        return Verdict::Void;
    }
    let spare = |factor| {
        let result = surplus::enough_at_worst(readers, factor)?;
        demand.partitions().checked_sub(result.saturating_mul(OVERSIZE))
    };
    Verdict::of(spare(1.0) >= Some(SURPLUS), spare(1.0 / BOUND_NOISE).is_some())
}

fn worst(readers: &Readers, held: &HeldStatuses) -> Status {
    let demand = readers.demand;
    let is_oversized = held.holds(Status::OverPartitioned);
    let counts = |subscription: &Subscription, status: Status| match status {
        Status::UnderPartitioned => subscription.sizes,
        // An upper bound that leaves so much to spare does show that the group could keep up.
        Status::Unproven => subscription.sizes && !is_oversized,
        _ => true,
    };
    let of_groups = readers.all.iter().flat_map(|subscription| {
        subscription.hysteresis.held.statuses().filter(|status| counts(subscription, *status))
    });
    let own = held.statuses().filter(|status| *status != Status::Learning);
    let is_idle = demand.facts.quiet >= demand.context.policy.advice.history.as_secs_f64();
    of_groups.chain(own).chain(is_idle.then_some(Status::Idle)).min().unwrap_or(Status::Ok)
}

/// The peak is understated until a window is full, so only a shortage can be proven before.
fn is_learning(readers: &Readers, worst: Status, was_learning: bool) -> bool {
    let windows_watched = readers.demand.facts.watched / readers.demand.context.window();
    match windows_watched {
        _ if worst == Status::UnderPartitioned => false,
        ..EARLY_OK => true,
        _ if !was_learning => false,
        ..1.0 => worst != Status::Ok || !readers.live().all(keeps_up),
        ..MEASURING => !worst.is_overload() && readers.live().any(is_being_measured),
        _ => false,
    }
}

fn keeps_up(subscription: &Subscription) -> bool {
    let fits = |seconds| subscription.minimum(seconds) <= subscription.demand.partitions();
    !subscription.facts.behind && subscription.likely_time().is_none_or(fits)
}

fn is_being_measured(subscription: &Subscription) -> bool {
    let facts = subscription.facts;
    subscription.group.facts.workers.is_some()
        && facts.unclear != Some(Unclear::OldBacklog)
        && facts.falling_behind
        && facts.stall.is_none()
        && subscription.time().is_none_or(|time| time.basis == Basis::Bound)
}
