//! Lists a topic's concerns, and measures how bad each is.

use std::collections::BTreeMap;

use super::Key;
use crate::advice::assess::{Subscription, TopicAssessment};
use crate::model::concern::{Concern, Trouble};
use crate::model::condition::Condition;
use crate::model::review::Status;
use crate::model::time::{HOUR, Seconds};

/// A level that has grown by more than this factor is clearly worse.
const CLEARLY: f64 = 1.5;
/// A lag must have grown by this much besides: a short one doubles with every burst.
const LAG_SLACK: Seconds = HOUR;
/// The two levels of `losing_data`.
const AT_RISK: f64 = 1.0;
const LOST: f64 = 2.0;

/// Each concern with its level, where it has one.
pub type Concerns = BTreeMap<Key, Option<f64>>;

/// The troubles, statuses and doubts of a topic and of its groups, and whatever else has a remedy.
pub fn of(topic: &TopicAssessment) -> Concerns {
    let is_minor = |what: Concern| matches!(what, Concern::Finding(_));
    let mut concerns = Concerns::new();
    for group in &topic.groups {
        for condition in group.shown_conditions().filter(|it| !is_minor(it.about().severity)) {
            let level = level(condition, &group.subscription);
            concerns.insert((Some(group.name().clone()), condition.about().severity), level);
        }
    }
    let own = topic.conditions.iter().map(|(_, condition)| condition.about().severity);
    for what in own.chain([topic.status.into()]).filter(|it| !is_minor(*it) && !it.is_calm()) {
        if !concerns.keys().any(|key| key.1 == what) {
            let level =
                if what == Status::UnderPartitioned.into() { shortage(topic) } else { None };
            concerns.insert((None, what), level);
        }
    }
    for remedy in &topic.remedies {
        concerns.entry((remedy.group.cloned(), remedy.answers)).or_default();
    }
    concerns
}

/// The partitions that the topic is proven to need, as a multiple of those that it has.
fn shortage(topic: &TopicAssessment) -> Option<f64> {
    let required = topic.size.as_ref()?.required?;
    Some(f64::from(required) / f64::from(topic.demand.partitions().max(1)))
}

/// A shortage is measured as a multiple of what there is, and a lag in seconds.
fn level(condition: &Condition, subscription: &Subscription) -> Option<f64> {
    let demand = subscription.demand;
    let busy = || Some(subscription.need()?.busy_consumers);
    match condition {
        Condition::DataLost { .. } => Some(LOST),
        Condition::RetentionRisk(_) => Some(AT_RISK),
        Condition::MaxLagExceeded { .. } | Condition::FarBehind(_) | Condition::Lagging => {
            subscription.facts.lag_seconds
        }
        Condition::UnderPartitioned => {
            Some(busy()? / demand.usable_share() / f64::from(demand.partitions()))
        }
        Condition::NeedsConsumers => {
            let workers = subscription.group.facts.workers?.max(1);
            Some(busy()? / demand.usable_share() / f64::from(workers))
        }
        Condition::Skewed(_) => {
            Some(busy()? * f64::from(demand.facts.shares.iter().copied().reduce(f32::max)?))
        }
        _ => None,
    }
}

pub fn is_lag(what: Concern) -> bool {
    matches!(what, Concern::Trouble(Trouble::FarBehind) | Concern::Status(Status::Lagging))
}

pub fn is_clearly_worse(what: Concern, now: f64, then: f64) -> bool {
    now > then * CLEARLY + if is_lag(what) { LAG_SLACK } else { 0.0 }
}
