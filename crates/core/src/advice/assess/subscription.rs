//! One group on one topic: the time and the load by which it is judged.

use super::demand::Demand;
use super::group::{GroupLoad, declared_time, present_time};
use super::load::{PeakShare, TOLERATED_DELAY};
use super::statuses;
use crate::advice::hysteresis::GroupHysteresis;
use crate::model::bounds::Bounds;
use crate::model::evidence::Behind;
use crate::model::facts::{ProcessingTime, Role, SubscriptionFacts};
use crate::model::policy::GroupKind;
use crate::model::review::Status;
use crate::model::time::Seconds;

pub struct Subscription<'a> {
    pub group: &'a GroupLoad<'a>,
    pub facts: &'a SubscriptionFacts,
    pub demand: &'a Demand<'a>,
    /// Whether it has a say in the topic's size.
    pub sizes: bool,
    pub peak_share: PeakShare,
    /// The statuses that hold.
    pub hysteresis: GroupHysteresis,
}

impl<'a> Subscription<'a> {
    /// `is_alone` says that no other live group reads the topic.
    pub fn judged(
        group: &'a GroupLoad<'a>,
        facts: &'a SubscriptionFacts,
        demand: &'a Demand<'a>,
        is_alone: bool,
        previous: Option<&GroupHysteresis>,
    ) -> Subscription<'a> {
        let sizes =
            is_limited_by_partitions(group) && (group.rule.sizes != Some(false) || is_alone);
        let peak_share = PeakShare::of(demand, group.max_lag.unwrap_or(TOLERATED_DELAY));
        let hysteresis = previous.cloned().unwrap_or_default();
        let mut subscription = Subscription { group, facts, demand, sizes, peak_share, hysteresis };
        statuses::update(&mut subscription);
        let is_short = subscription.busy_at_peak().is_some_and(|busy| busy > demand.capacity());
        if is_short && subscription.holds(Status::UnderPartitioned) {
            subscription.peak_share = peak_share.with_its_swings();
        }
        subscription
    }

    /// The worst status that holds.
    pub fn status(&self) -> Status {
        self.hysteresis.held.statuses().next().unwrap_or(Status::Ok)
    }

    pub fn holds(&self, status: Status) -> bool {
        self.hysteresis.held.holds(status)
    }

    /// What a message takes now.
    pub fn time(&self) -> Option<ProcessingTime> {
        present_time(self.group.rule, self.facts)
    }

    pub fn has_declared_time(&self) -> bool {
        declared_time(self.group.rule, self.facts).is_some()
    }

    pub fn bounds(&self) -> Bounds {
        self.time().map(|time| time.bounds()).unwrap_or_default()
    }

    /// The time that may size the topic: one that has lasted, and that more workers would each take too.
    pub fn sizing_time(&self) -> Option<ProcessingTime> {
        if !is_limited_by_partitions(self.group) || self.group.has_bottleneck() {
            return None;
        }
        match &self.facts.slowed {
            Some(slowed) if !self.has_declared_time() => Some(slowed.before),
            _ => self.time(),
        }
    }

    pub fn sizing_bounds(&self) -> Bounds {
        self.sizing_time().map(|time| time.bounds()).unwrap_or_default()
    }

    /// The sizing time's estimate, or failing that its lower bound.
    pub fn likely_time(&self) -> Option<Seconds> {
        self.sizing_bounds().likely()
    }

    /// A time that it is known to stay within, both today and once a slow spell is over.
    pub fn longest_time(&self) -> Option<Seconds> {
        Some(self.sizing_bounds().upper?.max(self.bounds().upper?))
    }

    /// The rate that it is proven to have to keep up with.
    pub fn peak(&self) -> f64 {
        self.rate_to_meet(self.demand.peak * self.peak_share.certain)
    }

    /// The rate that it most likely has to keep up with.
    pub fn likely_peak(&self) -> f64 {
        self.rate_to_meet(self.demand.likely_peak * self.peak_share.certain)
    }

    /// The rate that it may have to keep up with, should a load that was seen once come back.
    pub fn possible_peak(&self) -> f64 {
        self.rate_to_meet(self.demand.likely_peak * self.peak_share.cautious)
    }

    /// A scheduled job only has to get through the mean.
    fn rate_to_meet(&self, peak: f64) -> f64 {
        match (self.group.facts.kind, self.demand.facts.mean_rate) {
            (GroupKind::Scheduled, Some(mean)) => peak.min(mean * self.demand.growth),
            _ => peak,
        }
    }

    /// The consumers that the peak most likely keeps busy.
    pub fn busy_at_peak(&self) -> Option<f64> {
        Some(self.likely_time()? * self.likely_peak())
    }

    /// The fewest partitions that it is proven to need.
    pub fn required_partitions(&self) -> Option<u32> {
        Some(self.demand.minimum(self.peak(), self.sizing_bounds().lower?))
    }

    /// The fewest consumers at the peak, if a message takes so long.
    pub fn minimum(&self, seconds: Seconds) -> u32 {
        self.demand.minimum(self.likely_peak(), seconds)
    }

    pub fn behind(&self) -> Option<Behind> {
        Some(Behind {
            seconds: self.facts.lag_seconds?,
            at_least: self.facts.lag_seconds_at_least,
            estimated: self.facts.lag_seconds_estimated,
        })
    }

    /// It has broken its promise or, without one, is a service whose messages have waited for long.
    pub fn is_far_behind(&self) -> bool {
        let group = self.group;
        let should_keep_up = group.facts.counts()
            && group.facts.role != Role::Job
            && !group.facts.behind_as_usual
            && !group.facts.may_have_stopped;
        let max_pause = group.rule.max_pause.map_or(0.0, |pause| pause.as_secs_f64());
        let tolerated = match group.max_lag {
            Some(promised) => promised,
            None if should_keep_up && self.facts.behind => TOLERATED_DELAY.max(max_pause),
            None => return false,
        };
        self.facts.lag_seconds.is_some_and(|age| age > tolerated)
    }

    /// It is behind, but its lag has stopped growing and is on its way down.
    pub fn is_catching_up(&self) -> bool {
        self.facts.catch_up.is_some() && !self.facts.lag_grows
    }
}

/// Partitions are no limit for a share group. Nor are they added for a passing reader, unless its owner
/// says what it needs.
fn is_limited_by_partitions(group: &GroupLoad) -> bool {
    let is_declared = group.facts.is_live() && group.rule.processing_time.is_some();
    (group.facts.counts() || is_declared) && !group.facts.shares_partitions
}
