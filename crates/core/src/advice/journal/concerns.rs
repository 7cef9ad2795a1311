//! Lists a topic's concerns, and measures how bad each is.

use std::collections::BTreeMap;

use super::Key;
use crate::model::concern::{Concern, Trouble};
use crate::model::finding::FindingKind;
use crate::model::review::{GroupReview, Status, TopicReview};
use crate::model::time::{HOUR, Seconds};
use crate::model::units::{duration, number};

/// A level that has grown by more than this factor is clearly worse.
const CLEARLY: f64 = 1.5;
/// A lag must have grown by this much besides: a short one doubles with every burst.
const LAG_SLACK: Seconds = HOUR;
/// The two levels of `losing_data`.
const AT_RISK: f64 = 1.0;
const LOST: f64 = 2.0;

/// Each concern with its level, where it has one.
pub type Concerns = BTreeMap<Key, Option<f64>>;

/// The troubles, statuses and doubts of a topic and of its groups. Findings are not among them.
pub fn of(topic: &TopicReview) -> Concerns {
    let mut concerns = Concerns::new();
    let hottest = topic.capacity.partition_shares.iter().copied().reduce(f32::max).map(f64::from);
    for group in &topic.groups {
        for what in group.labels().into_iter().filter(|what| !what.is_calm()) {
            concerns.insert((Some(group.group.clone()), what), level(what, topic, group, hottest));
        }
    }
    for what in topic.labels().into_iter().filter(|what| !what.is_calm()) {
        if !concerns.keys().any(|key| key.1 == what) {
            let short = topic.required.filter(|_| what == Status::UnderPartitioned.into());
            concerns.insert((None, what), short.map(|count| per(count, topic.partitions)));
        }
    }
    // An action may answer what a worse status hides.
    for action in &topic.capacity.actions {
        concerns.entry((action.group.clone(), action.what)).or_default();
    }
    for finding in topic.findings.iter().filter(|found| found.kind == FindingKind::DataLost) {
        concerns.insert((finding.group.clone(), finding.kind.into()), Some(LOST));
    }
    concerns
}

fn per(needed: u32, present: u32) -> f64 {
    f64::from(needed) / f64::from(present.max(1))
}

fn level(
    what: Concern,
    topic: &TopicReview,
    group: &GroupReview,
    hottest: Option<f64>,
) -> Option<f64> {
    let busy = group.need.as_ref().map(|need| need.busy_consumers);
    let usable = topic.sizing.as_ref().map(|it| it.load_factor * it.failure_tolerance);
    match what {
        Concern::Trouble(Trouble::LosingData) => Some(AT_RISK),
        Concern::Trouble(Trouble::FarBehind) | Concern::Status(Status::Lagging) => {
            group.lag_seconds
        }
        Concern::Status(Status::UnderPartitioned) => {
            Some(busy? / usable? / f64::from(topic.partitions))
        }
        Concern::Status(Status::NeedsConsumers) => {
            Some(busy? / usable? / f64::from(group.workers?.max(1)))
        }
        Concern::Status(Status::Skewed) => Some(busy? * hottest?),
        _ => None,
    }
}

fn is_lag(what: Concern) -> bool {
    matches!(what, Concern::Trouble(Trouble::FarBehind) | Concern::Status(Status::Lagging))
}

pub fn is_clearly_worse(what: Concern, now: f64, then: f64) -> bool {
    now > then * CLEARLY + if is_lag(what) { LAG_SLACK } else { 0.0 }
}

/// `from 1.2 to 2.1 times its partitions`.
pub fn from_to(what: Concern, then: f64, now: f64) -> String {
    let figure = |level: f64| number((level * 10.0).round() / 10.0);
    let unit = match what {
        _ if is_lag(what) => return format!("from {} to {} behind", duration(then), duration(now)),
        Concern::Trouble(_) if now > then => return "data has been lost".to_owned(),
        Concern::Trouble(_) => return "no more data is being lost".to_owned(),
        Concern::Status(Status::UnderPartitioned) => "times the partitions that it has",
        Concern::Status(Status::NeedsConsumers) => "times the consumers that it has",
        _ => "consumers for its busiest partition",
    };
    format!("its need went from {} to {} {unit}", figure(then), figure(now))
}
