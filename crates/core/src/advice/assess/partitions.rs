//! How many partitions a topic needs, from the needs of the groups that read it.

use std::cmp::Ordering;

use super::demand::Demand;
use super::statuses::WELL_CLEAR;
use super::subscription::Subscription;
use super::topic_status::{BOUND_NOISE, OVERSIZE};
use super::{keys, streams, surplus};
use crate::model::review::{Sizing, Status, Steps};
use crate::model::time::Seconds;
use crate::sizing::Side;

/// A topic and the groups on it, in the order of their names.
pub struct Readers<'r, 'a> {
    pub demand: &'a Demand<'a>,
    pub all: &'r [Subscription<'a>],
}

/// A topic's counts for today's peak. It has none while it is `learning`.
pub struct Size {
    /// The fewest partitions that it is proven to need.
    pub required: Option<u32>,
    /// The published algorithm's result.
    pub ideal: Option<u32>,
    /// What today's figures alone would advise for a shortage.
    pub fresh: Option<u32>,
    /// The count that would be advised if the topic could have any.
    pub wanted: u32,
    /// The count nearest to `wanted` that it can have.
    pub advised: u32,
    /// `fresh` has been raised for the busiest partition.
    pub is_for_keys: bool,
    /// It has been raised for the growth that is under way.
    pub is_for_growth: bool,
    pub producers: Option<u32>,
    /// How many times its peak it is known to take.
    pub proven_growth: Option<f64>,
    /// What `ideal` was computed from.
    pub sizing: Sizing,
}

impl<'r, 'a> Readers<'r, 'a> {
    pub fn live(&self) -> impl Iterator<Item = &'r Subscription<'a>> + use<'r, 'a> {
        self.all.iter().filter(|subscription| subscription.group.facts.is_live())
    }

    pub fn sizers(&self) -> impl Iterator<Item = &'r Subscription<'a>> + use<'r, 'a> {
        self.all.iter().filter(|subscription| subscription.sizes)
    }

    /// `previous` is the status and the count that the last review wanted.
    pub fn size(&self, status: Status, previous: Option<(Status, u32)>) -> Size {
        let previous = previous.filter(|(then, _)| *then == status).map(|(_, count)| count);
        let wanted = self.wanted(status, previous);
        let advised = self.allowed(wanted);
        Size {
            required: self.required(),
            ideal: self.ideal(),
            fresh: self.fresh_advice(),
            wanted,
            advised,
            is_for_keys: self.fresh_advice()
                > self.demand.advice(self.consumers_at(|it| it.likely_time())),
            is_for_growth: false,
            producers: self.producers(advised),
            proven_growth: self.proven_growth(),
            sizing: self.sizing((wanted != advised).then_some(wanted)),
        }
    }

    /// Raises the count for a shortage to one that also takes the growth which is under way.
    pub fn lasting(&self, size: Size, lasting_count: u32) -> Size {
        if size.wanted <= self.demand.partitions() || size.wanted >= lasting_count {
            return size;
        }
        let advised = self.allowed(lasting_count);
        Size {
            wanted: lasting_count,
            advised,
            is_for_growth: true,
            producers: self.producers(advised),
            sizing: self.sizing((lasting_count != advised).then_some(lasting_count)),
            ..size
        }
    }

    /// The group whose likeliest time asks for the most.
    fn most_demanding(&self) -> Option<&'r Subscription<'a>> {
        let busy = |it: &Subscription| it.busy_at_peak().unwrap_or(-1.0);
        let longest = |it: &Subscription| it.longest_time().unwrap_or(-1.0);
        let known = self.sizers().filter(|subscription| subscription.sizing_time().is_some());
        known.max_by(|a, b| busy(a).total_cmp(&busy(b)).then(longest(a).total_cmp(&longest(b))))
    }

    fn required(&self) -> Option<u32> {
        let by_time = self.sizers().filter_map(Subscription::required_partitions).max();
        by_time.max(self.demand.bandwidth_minimum(self.demand.peak * self.demand.byte_share()))
    }

    /// The most consumers that a sizing group needs, at the time that `seconds` picks for each.
    fn consumers_at(&self, seconds: impl Fn(&Subscription) -> Option<Seconds>) -> Option<u32> {
        self.sizers().filter_map(|it| Some(it.minimum(seconds(it)?))).max()
    }

    fn fresh_advice(&self) -> Option<u32> {
        self.advice_at(|it| it.likely_time())
    }

    /// The algorithms' advice, or more if the busiest partition would otherwise still be too busy.
    fn advice_at(&self, seconds: impl Fn(&Subscription) -> Option<Seconds>) -> Option<u32> {
        let demand = self.demand;
        let for_keys = |it: &Subscription| {
            let seconds = seconds(it)?;
            let room = demand.usable_share() / (it.likely_peak() * seconds);
            Some(demand.spread(keys::partitions_for(demand.facts, room, it.minimum(seconds))))
        };
        let for_keys = self.sizers().filter_map(for_keys).max();
        demand.advice(self.consumers_at(seconds)).max(for_keys)
    }

    fn ideal(&self) -> Option<u32> {
        self.demand.result(self.consumers_at(|it| it.likely_time()))
    }

    /// The count that was wanted before stands while it lies between the results at the two bounds.
    fn wanted(&self, status: Status, previous: Option<u32>) -> u32 {
        let partitions = self.demand.partitions();
        let (fresh, low, high) = match status {
            Status::UnderPartitioned => {
                let fastest = |it: &Subscription| Some(it.sizing_bounds().lower? / WELL_CLEAR);
                let slowest = |it: &Subscription| {
                    Some(it.likely_time().and(it.sizing_bounds().upper)? * WELL_CLEAR)
                };
                let low = self.advice_at(fastest).max(self.required());
                let high = self.advice_at(slowest);
                (self.fresh_advice().filter(|count| *count > partitions), low, high)
            }
            Status::OverPartitioned => {
                let fresh =
                    surplus::enough_at_worst(self, 1.0).filter(|result| *result < partitions);
                // Too many is harmless here, so a tighter bound need not move the advice.
                let high = fresh.map(|count| count.saturating_mul(OVERSIZE));
                (fresh, surplus::enough_at_worst(self, 1.0 / BOUND_NOISE), high)
            }
            _ => return partitions,
        };
        let stands = |count: &u32| {
            fresh.is_none() || (low.min(fresh)..=high.max(fresh)).contains(&Some(*count))
        };
        previous.filter(stands).or(fresh).unwrap_or(partitions)
    }

    /// The count nearest to `wanted` that the topic may have, and that is no step the wrong way.
    fn allowed(&self, wanted: u32) -> u32 {
        let now = self.demand.partitions();
        let allowed = self.demand.rule.allowed(wanted);
        match wanted.cmp(&now) {
            _ if streams::is_internal(self.demand.name) => now,
            Ordering::Greater => allowed.max(now),
            Ordering::Less if allowed >= wanted => allowed.min(now),
            _ => now,
        }
    }

    fn producers(&self, partitions: u32) -> Option<u32> {
        if partitions != self.demand.partitions() {
            return Some(self.demand.plan(1).producer_side.workers(partitions));
        }
        let is_sized = self.demand.producer_time().is_some() || self.ideal().is_some();
        is_sized.then(|| self.demand.min_producers())
    }

    fn proven_growth(&self) -> Option<f64> {
        let demand = self.demand;
        let partitions = f64::from(demand.partitions());
        let effective = keys::effective_partitions(demand.facts).unwrap_or(partitions);
        let ratio = |subscription: &Subscription| {
            // Whichever partition or member is the busiest fills up first.
            let sharing = if subscription.holds(Status::Skewed) {
                effective.min(1.0 / subscription.busiest_share())
            } else {
                effective
            };
            let busy = subscription.possible_peak() * subscription.longest_time()?;
            Some(sharing * demand.usable_share() * demand.growth / busy)
        };
        let ratios: Vec<f64> = self.sizers().map(ratio).collect::<Option<_>>()?;
        let by_time = ratios.into_iter().reduce(f64::min)?;
        let by_bytes = demand.bandwidth_growth().map(|ratio| ratio * effective / partitions);
        Some(by_time.min(by_bytes.unwrap_or(f64::INFINITY))).filter(|ratio| ratio.is_finite())
    }

    fn sizing(&self, disallowed: Option<u32>) -> Sizing {
        let demand = self.demand;
        let sizer = self.most_demanding();
        let plan = self.consumers_at(|it| it.likely_time()).map(|minimum| demand.plan(minimum));
        Sizing {
            rate: sizer.map_or(demand.likely_peak, Subscription::likely_peak),
            load_factor: demand.factors.load_factor,
            failure_tolerance: demand.factors.failure_tolerance,
            brokers: demand.brokers(),
            group: sizer.map(|subscription| subscription.group.name.clone()),
            processing_time: sizer.and_then(Subscription::sizing_time),
            producer_time: demand.producer_time(),
            min_consumers: demand.rule.min_consumers,
            by_time: plan.map(|plan| plan.partitions),
            by_bandwidth: demand.by_bandwidth(),
            ideal_consumers: plan.map(|plan| plan.consumers),
            steps: plan.map(|plan| {
                let Side { minimum, padded, aligned } = plan.consumer_side;
                Steps { minimum, padded, aligned }
            }),
            disallowed,
        }
    }
}
