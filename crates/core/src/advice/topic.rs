//! A topic's four numbers and its status, from those of the groups that read it.

use std::cmp::Ordering;

use super::capacity::cautions::is_streams_internal;
use super::demand::Demand;
use super::hysteresis::{TopicHysteresis, Verdict};
use super::subscription::{SubscriptionAdvisor, WELL_CLEAR};
use super::{cause, consumers, explain, findings, headroom, hot_key, room};
use crate::model::Name;
use crate::model::concern::Trouble;
use crate::model::facts::{Basis, Unclear};
use crate::model::policy::Policy;
use crate::model::review::{GroupReview, Sizing, Status, Steps, TopicReview};
use crate::model::time::{Seconds, Time};
use crate::sizing::Side;

/// After this share of its first window, a topic whose groups all keep up is called `ok`.
const EARLY_OK: f64 = 0.6;
/// For so many windows, a first status waits for the cost of a group that is falling behind.
const MEASURING: f64 = 2.5;
/// A topic is over-partitioned if it exceeds this many times its result, by `SURPLUS` or more:
/// moving to a smaller topic is laborious, and not worth it for less.
const OVERSIZE: u32 = 2;
const SURPLUS: u32 = 8;
/// An upper bound follows the traffic that it was taken from, and so moves by about this much.
const BOUND_NOISE: f64 = 1.25;

/// Applies the rules to one topic, once its subscriptions have been judged.
pub struct TopicAdvisor<'a> {
    pub demand: &'a Demand<'a>,
    pub subscriptions: Vec<SubscriptionAdvisor<'a>>,
    pub policy: &'a Policy,
    /// Some group could not be read, and it may be one of this topic's.
    pub groups_unread: bool,
}

impl<'a> TopicAdvisor<'a> {
    pub fn review(
        &self,
        name: &Name,
        mut hysteresis: TopicHysteresis,
        now: Time,
    ) -> (TopicReview, TopicHysteresis) {
        let (demand, topic) = (self.demand, self.demand.facts);
        let window = self.policy.advice.peak_window.as_secs_f64();
        let (short, skewed) = match self.short_of_bandwidth() {
            short if self.key_exceeds_bandwidth() => (Verdict::Void, short),
            short => (short, Verdict::Void),
        };
        hysteresis.held.update(Status::UnderPartitioned, short, now, window);
        hysteresis.held.update(Status::Skewed, skewed, now, window);
        hysteresis.held.update(Status::OverPartitioned, self.over_partitioned(), now, window);
        let status = self.status(&hysteresis, window);
        let learning = if status == Status::Learning { Verdict::Proven } else { Verdict::Void };
        hysteresis.held.update(Status::Learning, learning, now, window);
        let wanted = self.recommended(status, hysteresis.recommended);
        let is_fixed = is_streams_internal(name);
        let recommended =
            wanted.map(|count| if is_fixed { topic.partitions } else { self.allowed(count) });
        let ideal = self.ideal();

        let groups: Vec<_> = self
            .subscriptions
            .iter()
            .map(|subscription| group_review(subscription, status, recommended))
            .collect();
        let mut review = TopicReview {
            topic: name.clone(),
            status,
            headroom: self
                .live()
                .filter(|live| !live.group.facts.is_passing())
                .map(headroom::of)
                .min()
                .unwrap_or_default(),
            owner: demand.rule.owner_of(name),
            partitions: topic.partitions,
            required: self.required().filter(|_| status != Status::Learning),
            ideal: ideal.filter(|_| status != Status::Learning),
            recommended,
            drift: recommended.map(|count| i64::from(count) - i64::from(topic.partitions)),
            recommended_producers: recommended.and_then(|count| self.producers(count)),
            messages_per_second: topic.rate,
            peak_messages_per_second: demand.measured_peak(),
            growth: Some(demand.growth),
            peak_provisional: topic.peak.is_none_or(|peak| peak.provisional),
            skew_ratio: topic.skew_ratio,
            proven_growth_ratio: self.proven_growth().filter(|_| status != Status::Learning),
            stale: topic.stale,
            sizing: (status != Status::Learning).then(|| Sizing {
                disallowed: wanted.filter(|_| wanted != recommended),
                ..self.sizing()
            }),
            groups,
            findings: self
                .subscriptions
                .iter()
                .flat_map(|subscription| findings::of(subscription, status))
                .collect(),
            ..TopicReview::default()
        };
        review.explanation = explain::topic(self, &review);

        hysteresis.inputs = demand.inputs();
        hysteresis.recommended =
            wanted.filter(|count| *count != topic.partitions).map(|count| (status, count));
        hysteresis.groups = (self.subscriptions.iter())
            .filter(|subscription| !subscription.hysteresis.held.is_empty())
            .map(|subscription| (subscription.group.name.clone(), subscription.hysteresis.clone()))
            .collect();
        (review, hysteresis)
    }

    fn sizers(&self) -> impl Iterator<Item = &SubscriptionAdvisor<'a>> {
        self.subscriptions.iter().filter(|subscription| subscription.sizes)
    }

    pub fn live(&self) -> impl Iterator<Item = &SubscriptionAdvisor<'a>> {
        self.subscriptions.iter().filter(|subscription| !subscription.group.facts.abandoned)
    }

    /// The group whose likeliest cost asks for the most.
    pub fn most_demanding(&self) -> Option<&SubscriptionAdvisor<'a>> {
        let busy = |subscription: &SubscriptionAdvisor| {
            subscription.likely_cost().map_or(-1.0, |seconds| seconds * subscription.likely_peak())
        };
        let upper = |subscription: &SubscriptionAdvisor| subscription.upper().unwrap_or(-1.0);
        let known = self.sizers().filter(|subscription| subscription.sizing_cost.is_some());
        known.max_by(|a, b| busy(a).total_cmp(&busy(b)).then(upper(a).total_cmp(&upper(b))))
    }

    fn required(&self) -> Option<u32> {
        let by_time = self.sizers().filter_map(SubscriptionAdvisor::required).max();
        by_time.max(self.demand.bandwidth_minimum(self.demand.peak))
    }

    /// The most consumers that a sizing group needs, at the cost that `seconds` picks for each.
    fn consumers_at(
        &self,
        seconds: impl Fn(&SubscriptionAdvisor) -> Option<Seconds>,
    ) -> Option<u32> {
        self.sizers()
            .filter_map(|subscription| Some(subscription.minimum(seconds(subscription)?)))
            .max()
    }

    fn ideal(&self) -> Option<u32> {
        self.demand.result(self.consumers_at(|subscription| subscription.likely_cost()))
    }

    /// The result at every live group's upper bound times `factor`, if all have one and all are in sight.
    fn result_at_upper(&self, factor: f64) -> Option<u32> {
        let mut minimums = self
            .live()
            .map(|subscription| Some(subscription.minimum(subscription.upper()? * factor)));
        let most = minimums
            .try_fold(None, |most: Option<u32>, minimum| Some(most.max(Some(minimum?))))??;
        self.demand.result(Some(most)).filter(|_| !self.policy.sampling.hides_groups())
    }

    fn short_of_bandwidth(&self) -> Verdict {
        let exceeds = |rate| self.demand.bandwidth_minimum(rate) > Some(self.demand.partitions());
        Verdict::of(exceeds(self.demand.peak), exceeds(self.demand.peak * WELL_CLEAR))
    }

    /// One key's bytes are more than a partition carries.
    fn key_exceeds_bandwidth(&self) -> bool {
        let rate = self.demand.peak * hot_key::key_share(self.demand.facts);
        self.demand.bandwidth_minimum(rate) > Some(1)
    }

    /// The count nearest to `wanted` that the topic's rule allows, and that is no step the wrong way.
    fn allowed(&self, wanted: u32) -> u32 {
        let (now, allowed) = (self.demand.partitions(), self.demand.rule.allowed(wanted));
        match wanted.cmp(&now) {
            Ordering::Greater => allowed.max(now),
            Ordering::Less if allowed >= wanted => allowed.min(now),
            _ => now,
        }
    }

    fn over_partitioned(&self) -> Verdict {
        let shrink_after = self.policy.advice.shrink_after.as_secs_f64();
        // Days go out of the history whole, so it may hold a day less than its length.
        let held = shrink_after.min(self.policy.advice.history.as_secs_f64() / 2.0);
        let topic = self.demand.facts;
        if self.groups_unread || topic.watched < shrink_after || topic.held < held {
            return Verdict::Void;
        }
        let surplus = |factor| {
            let result = self.result_at_upper(factor)?;
            self.demand.partitions().checked_sub(result.saturating_mul(OVERSIZE))
        };
        Verdict::of(surplus(1.0) >= Some(SURPLUS), surplus(1.0 / BOUND_NOISE).is_some())
    }

    fn status(&self, hysteresis: &TopicHysteresis, window: Seconds) -> Status {
        let topic = self.demand.facts;
        let oversized = hysteresis.held.holds(Status::OverPartitioned);
        let counts = |subscription: &SubscriptionAdvisor, status: &Status| match status {
            Status::UnderPartitioned => subscription.sizes,
            // An upper bound that leaves so much to spare does show that the group could keep up.
            Status::Unproven => subscription.sizes && !oversized,
            _ => true,
        };
        let of_groups = self.subscriptions.iter().flat_map(|subscription| {
            subscription.hysteresis.held.statuses().filter(|s| counts(subscription, s))
        });
        let idle =
            (topic.quiet >= self.policy.advice.history.as_secs_f64()).then_some(Status::Idle);
        let worst = of_groups
            .chain(hysteresis.held.statuses().filter(|status| *status != Status::Learning))
            .chain(idle)
            .min()
            .unwrap_or(Status::Ok);
        if self.is_learning(worst, hysteresis.held.holds(Status::Learning), window) {
            Status::Learning
        } else {
            worst
        }
    }

    /// The peak is understated until a window is full, so only a shortage can be proven before.
    fn is_learning(&self, worst: Status, was_learning: bool, window: Seconds) -> bool {
        let topic = self.demand.facts;
        let keeps_up = |subscription: &SubscriptionAdvisor| {
            !subscription.facts.behind
                && subscription
                    .likely_cost()
                    .is_none_or(|seconds| subscription.minimum(seconds) <= topic.partitions)
        };
        let being_measured = |subscription: &SubscriptionAdvisor| {
            let measurable = subscription.group.facts.workers.is_some()
                && subscription.facts.unclear != Some(Unclear::OldBacklog);
            measurable
                && subscription.facts.falling_behind
                && subscription.facts.stall.is_none()
                && subscription.cost.is_none_or(|cost| cost.basis == Basis::Bound)
        };
        match topic.watched / window {
            _ if worst == Status::UnderPartitioned => false,
            ..EARLY_OK => true,
            _ if !was_learning => false,
            ..1.0 => worst != Status::Ok || !self.live().all(keeps_up),
            ..MEASURING => worst >= Status::Lagging && self.live().any(being_measured),
            _ => false,
        }
    }

    /// A recommendation stands while it lies between the results at the two bounds.
    fn recommended(&self, status: Status, previous: Option<(Status, u32)>) -> Option<u32> {
        let partitions = self.demand.partitions();
        let previous = previous.filter(|(then, _)| *then == status).map(|(_, count)| count);
        let (fresh, low, high) = match status {
            Status::Learning => return None,
            Status::UnderPartitioned => {
                let at = |seconds: fn(&SubscriptionAdvisor) -> Option<Seconds>| {
                    self.demand.result(self.consumers_at(seconds))
                };
                let low = at(|subscription| Some(subscription.sizing_cost?.lower? / WELL_CLEAR));
                let high = at(|subscription| {
                    Some(
                        subscription.likely_cost().and(subscription.sizing_cost?.upper)?
                            * WELL_CLEAR,
                    )
                });
                (self.ideal().filter(|ideal| *ideal > partitions), low.max(self.required()), high)
            }
            Status::OverPartitioned => {
                let fresh = self.result_at_upper(1.0).filter(|result| *result < partitions);
                // Too many is harmless here, so a tighter bound need not move the advice.
                (
                    fresh,
                    self.result_at_upper(1.0 / BOUND_NOISE),
                    fresh.map(|count| count.saturating_mul(OVERSIZE)),
                )
            }
            _ => return Some(partitions),
        };
        // The algorithm is not monotonic, so the fresh result may itself lie outside the other two.
        let stands = |count: &u32| {
            fresh.is_none() || (low.min(fresh)..=high.max(fresh)).contains(&Some(*count))
        };
        previous.filter(stands).or(fresh).or(Some(partitions))
    }

    fn producers(&self, recommended: u32) -> Option<u32> {
        if recommended != self.demand.partitions() {
            return Some(self.demand.plan(1).producer_side.workers(recommended));
        }
        (self.demand.producer_time().is_some() || self.ideal().is_some())
            .then(|| self.demand.min_producers())
    }

    fn proven_growth(&self) -> Option<f64> {
        let demand = self.demand;
        let partitions = f64::from(demand.partitions());
        let effective = hot_key::effective_partitions(demand.facts).unwrap_or(partitions);
        let ratio = |subscription: &SubscriptionAdvisor| {
            // Whichever partition or member is the busiest fills up first.
            let sharing = match subscription.hysteresis.held.holds(Status::Skewed) {
                true => effective.min(1.0 / subscription.busiest_share()),
                false => effective,
            };
            let busy = subscription.likely_peak() * subscription.upper()?;
            Some(sharing * demand.usable_share() * demand.growth / busy)
        };
        let least =
            self.sizers().map(ratio).collect::<Option<Vec<f64>>>()?.into_iter().reduce(f64::min)?;
        let by_bytes = demand.bandwidth_growth().map(|ratio| ratio * effective / partitions);
        Some(least.min(by_bytes.unwrap_or(f64::INFINITY))).filter(|ratio| ratio.is_finite())
    }

    fn sizing(&self) -> Sizing {
        let (demand, sizer) = (self.demand, self.most_demanding());
        let consumers = self.consumers_at(|subscription| subscription.likely_cost());
        let plan = consumers.map(|minimum| demand.plan(minimum));
        Sizing {
            rate: sizer.map_or(demand.likely_peak, SubscriptionAdvisor::likely_peak),
            growth: demand.growth,
            load_factor: demand.factors.load_factor,
            failure_tolerance: demand.factors.failure_tolerance,
            brokers: demand.brokers,
            group: sizer.map(|subscription| subscription.group.name.clone()),
            processing_time: sizer.and_then(|subscription| subscription.sizing_cost),
            producer_time: demand.producer_time(),
            min_consumers: demand.rule.min_consumers,
            by_time: plan.map(|plan| plan.partitions),
            steps: plan.map(|plan| {
                let Side { minimum, padded, aligned } = plan.consumer_side;
                Steps { minimum, padded, aligned }
            }),
            disallowed: None,
            by_bandwidth: demand.by_bandwidth(),
        }
    }
}

fn group_review(
    subscription: &SubscriptionAdvisor,
    topic_status: Status,
    recommended: Option<u32>,
) -> GroupReview {
    let (facts, group) = (subscription.facts, subscription.group);
    let status =
        if topic_status == Status::Learning { topic_status } else { subscription.status() };
    let estimate = subscription.cost.and_then(|cost| cost.estimate);
    let troubles = [
        (Trouble::Stalled, facts.stall.is_some()),
        (Trouble::FarBehind, subscription.is_far_behind()),
    ];
    GroupReview {
        group: group.name.clone(),
        status,
        status_since: None,
        troubles: troubles.into_iter().filter(|it| it.1).map(|it| it.0).collect(),
        trouble_since: None,
        accepted: Vec::new(),
        skewed_by_key: subscription.is_skewed_by_key(),
        workers: group.facts.workers,
        lag_seconds_at_least: facts.lag_seconds_at_least,
        required_consumers: recommended.and_then(|_| consumers::required(subscription)),
        need: recommended.and_then(|_| consumers::need(subscription)).map(Box::new),
        unproven_ratio: (status == Status::Unproven).then(|| subscription.unproven_ratio()),
        headroom: headroom::of(subscription),
        load_test: headroom::load_test(subscription),
        members: group.facts.members,
        lag: facts.lag,
        lag_seconds: facts.lag_seconds,
        max_lag_seconds: group.max_lag,
        partition_lags: facts.lags.clone(),
        expected_lag: subscription
            .demand
            .facts
            .rate
            .zip(estimate)
            .map(|(rate, seconds)| rate * seconds),
        catch_up_seconds: facts.catch_up,
        messages_per_second: facts.rate,
        residence_seconds: facts.residence,
        recommended_consumers: recommended.and_then(|count| {
            consumers::recommended(subscription, count.max(subscription.demand.partitions()))
        }),
        in_doubt: subscription.in_doubt(),
        stalled: facts.stall.is_some(),
        stale: group.facts.stale || (subscription.demand.facts.stale && facts.lags.is_empty()),
        sizes: subscription.sizes,
        processing_time: subscription.cost.map(Box::new),
        explanation: room::drop_from_text(explain::group(subscription, status)),
        cause: cause::of(subscription),
    }
}
