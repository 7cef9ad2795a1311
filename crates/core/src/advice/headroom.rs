//! What is known of a group's room, and what would show the rest.

use super::subscription::SubscriptionAdvisor;
use crate::model::policy::GroupKind;
use crate::model::review::{Headroom, Status};
use crate::model::time::{HOUR, MINUTE, Seconds};

/// Catching up must last this long, and for so many commits, to give both bounds.
const CATCH_UP: Seconds = MINUTE;
const COMMITS: f64 = 6.0;
/// The shortest and the longest stop that is asked for. It is rounded up to a multiple of the first.
const STOPS: (Seconds, Seconds) = (30.0, HOUR);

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

/// How long to stop the group at its present traffic. If it is no faster than its peak requires, it
/// then takes long enough over the backlog to be measured. If it is faster, the bound shows that.
pub fn load_test(subscription: &SubscriptionAdvisor) -> Option<Seconds> {
    let rate = subscription.demand.facts.window_rate.filter(|rate| *rate > 0.0)?;
    let busy = subscription.demand.usable_share() * rate / subscription.likely_peak().max(rate);
    let catch_up = CATCH_UP.max(COMMITS * subscription.facts.commit_spacing);
    let stop = (catch_up * (1.0 - busy) / busy).clamp(STOPS.0, STOPS.1);
    Some((stop / STOPS.0).ceil() * STOPS.0)
}
