//! What is known of a group's room, and what would show the rest.

use super::subscription::Subscription;
use crate::model::facts::Basis;
use crate::model::policy::GroupKind;
use crate::model::review::Headroom;
use crate::model::time::{MINUTE, Seconds};

/// Catching up must last this long, and for `COMMITS` commits, to give both bounds of the time.
const CATCH_UP: Seconds = MINUTE;
const COMMITS: f64 = 6.0;
/// An estimate whose bounds are further apart than this factor points to no shortage.
const VAGUE: f64 = 3.0;
/// In multiples of `advice.peak_window`. A probe has mostly shown by then what added workers do.
const WINDOWS_TO_SHOW: f64 = 1.5;
/// A stop is rounded up to a multiple of this.
const STOP_STEP: Seconds = 30.0;

/// Stopping a group, so that its catching up measures it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LoadTest {
    pub stop: Seconds,
    /// The present traffic is too little for a stop that is safe.
    pub at_peak: bool,
}

pub fn of(subscription: &Subscription) -> Headroom {
    let time = subscription.bounds();
    if !subscription.group.facts.counts() {
        Headroom::Unknown
    } else if subscription.status().is_overload() {
        Headroom::Measured
    } else if is_likely_short(subscription) {
        Headroom::LikelyShort
    } else if time.lower.is_some() {
        Headroom::Measured
    } else if time.upper.is_some() {
        Headroom::Bounded
    } else {
        Headroom::Unknown
    }
}

impl Subscription<'_> {
    /// Added workers are believed to do their share until there has been time to see it.
    fn workers_shown_to_help(&self) -> Option<f64> {
        let facts = self.group.facts;
        let has_had_time = facts.members_for >= WINDOWS_TO_SHOW * self.demand.context.window();
        let is_open = has_had_time && !self.facts.behind && !self.has_declared_time();
        let earlier = self.facts.measured_with_fewer.filter(|_| is_open);
        earlier.map(f64::from).or(self.group.usable_workers())
    }
}

fn is_likely_short(subscription: &Subscription) -> bool {
    let Subscription { group, demand, .. } = subscription;
    let time = subscription.bounds();
    let is_vague = time.lower.is_some_and(|lower| time.most() > VAGUE * lower);
    if group.has_bottleneck() {
        // A backlog tells a shared limit from members that work side by side, and a probe does not.
        let is_by_probe = subscription.time().is_some_and(|time| time.basis == Basis::Probe);
        return is_by_probe && group.may_be_side_by_side() && subscription.busiest_lacks_headroom();
    }
    if is_vague && !subscription.facts.lag_grows {
        return false;
    }
    let lacks_partitions = subscription.busy_at_peak().is_some_and(|busy| busy > demand.capacity());
    let lacks_workers = group.facts.kind == GroupKind::Steady
        && subscription
            .workers_shown_to_help()
            .is_some_and(|it| group.likely_load() > it * demand.usable_share());
    let falls_behind_unmeasured =
        subscription.facts.lag_grows && subscription.bounds().lower.is_none();
    lacks_partitions || lacks_workers || falls_behind_unmeasured
}

/// How long to stop the group. If it is no faster than its peak requires, it then takes long enough
/// over the backlog to be measured. If it is faster, the bound shows that. Where the present traffic
/// would take too long a stop, the test waits for the peak. `None` if no stop is both safe and enough.
pub fn load_test(subscription: &Subscription) -> Option<LoadTest> {
    let demand = subscription.demand;
    let catch_up = CATCH_UP.max(COMMITS * subscription.facts.commit_spacing);
    let test = |rate: f64, at_peak: bool| {
        let busy = demand.usable_share() * rate / subscription.possible_peak().max(rate);
        let steps = (catch_up * (1.0 - busy) / busy / STOP_STEP).ceil().max(1.0);
        let stop = steps * STOP_STEP;
        let is_safe = rate > 0.0 && stop <= subscription.group.longest_stop;
        is_safe.then_some(LoadTest { stop, at_peak })
    };
    let now = demand.facts.window_rate.and_then(|rate| test(rate, false));
    now.or_else(|| test(demand.measured_peak()?, true))
}
