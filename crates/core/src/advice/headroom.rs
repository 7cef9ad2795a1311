//! What is known of a group's room, and what would show the rest.

use super::subscription::SubscriptionAdvisor;
use crate::model::policy::GroupKind;
use crate::model::review::{Headroom, LoadTest, Status};
use crate::model::time::{MINUTE, Seconds};

/// Catching up must last this long, and for so many commits, to give both bounds.
const CATCH_UP: Seconds = MINUTE;
const COMMITS: f64 = 6.0;
/// A stop is rounded up to a multiple of this.
const STOP_STEP: Seconds = 30.0;

pub fn of(subscription: &SubscriptionAdvisor) -> Headroom {
    let (lower, upper) = subscription.cost.map_or((None, None), |cost| (cost.lower, cost.upper));
    match () {
        _ if subscription.group.facts.abandoned || subscription.group.facts.is_passing() => {
            Headroom::Unknown
        }
        _ if subscription.status() < Status::Lagging => Headroom::Measured,
        _ if is_likely_short(subscription) => Headroom::LikelyShort,
        _ if lower.is_some() => Headroom::Measured,
        _ if upper.is_some() => Headroom::Bounded,
        _ => Headroom::Unknown,
    }
}

fn is_likely_short(subscription: &SubscriptionAdvisor) -> bool {
    let (group, demand) = (subscription.group, subscription.demand);
    let at_peak = subscription.likely_cost().map(|cost| cost * subscription.likely_peak());
    let workers = group.usable_workers().filter(|_| group.facts.kind == GroupKind::Steady);
    at_peak.is_some_and(|busy| busy > demand.capacity())
        || workers.is_some_and(|workers| group.likely_load() > workers * demand.usable_share())
        || (subscription.facts.lag_grows && subscription.cost.is_none_or(|c| c.lower.is_none()))
}

/// How long to stop the group. If it is no faster than its peak requires, it then takes long enough
/// over the backlog to be measured. If it is faster, the bound shows that. Where the present traffic
/// would take too long a stop, the test waits for the peak. `None` if no stop is both safe and enough.
pub fn load_test(subscription: &SubscriptionAdvisor) -> Option<LoadTest> {
    let demand = subscription.demand;
    let catch_up = CATCH_UP.max(COMMITS * subscription.facts.commit_spacing);
    let test = |rate: f64, at_peak: bool| {
        let busy = demand.usable_share() * rate / subscription.likely_peak().max(rate);
        let steps = (catch_up * (1.0 - busy) / busy / STOP_STEP).ceil().max(1.0);
        let stop = steps * STOP_STEP;
        (rate > 0.0 && stop <= subscription.group.longest_stop)
            .then_some(LoadTest { stop, at_peak })
    };
    let now = demand.facts.window_rate.and_then(|rate| test(rate, false));
    now.or_else(|| test(demand.measured_peak()?, true))
}
