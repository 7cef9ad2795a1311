//! What else there is to say of a group on a topic, besides the topic's status.

use super::explain;
use super::subscription::SubscriptionAdvisor;
use crate::model::facts::Stall;
use crate::model::finding::{Finding, FindingKind};
use crate::model::review::Status;
use crate::model::units::{counted, duration};
use crate::sizing;

/// A declared time that lies this far outside the measured bounds is reported.
const DISAGREES: f64 = 1.2;
/// Partitions named in one message.
const NAMED: usize = 5;

pub fn of(subscription: &SubscriptionAdvisor, topic_status: Status) -> Vec<Finding> {
    let (name, facts, group) =
        (subscription.group.name, subscription.facts, subscription.group.facts);
    let also = |status: Status| {
        let holds = subscription.hysteresis.held.holds(status)
            && ![status, Status::Learning].contains(&topic_status);
        holds.then(|| explain::group(subscription, status))
    };
    // Where a shortage is the status, growing lag is its symptom and needs no sentence of its own.
    let symptom = subscription.status() < Status::Lagging && subscription.facts.slowed.is_none();
    let lagging = also(Status::Lagging)
        .map(|text| if symptom { format!("The lag of {name} has been growing.") } else { text });
    let messages = [
        (FindingKind::Stalled, facts.stall.as_ref().map(|stall| stalled(subscription, stall))),
        (FindingKind::MaxLagExceeded, broken_promise(subscription)),
        (FindingKind::NeedsConsumers, also(Status::NeedsConsumers)),
        (FindingKind::Skewed, also(Status::Skewed)),
        (FindingKind::Lagging, lagging),
        (FindingKind::Unproven, also(Status::Unproven).filter(|_| topic_status != Status::OverPartitioned)),
        (FindingKind::ConsumerSlowed, slowed(subscription)),
        (FindingKind::DownstreamLimit, explain::downstream_limit(subscription)),
        (FindingKind::OpenTransaction, facts.blocked_partition.map(|partition| {
            format!("An open transaction on partition {partition} holds {name} up; look at the producer.")
        })),
        (FindingKind::OffsetsRewound, facts.rewound.map(|messages| {
            format!("The offsets of {name} went back by {}.", counted(messages, "message"))
        })),
        (FindingKind::OffsetsSkipped, facts.skipped.map(|messages| {
            format!("The offsets of {name} leapt {} to the end, far faster than it had been working.", counted(messages, "message"))
        })),
        (FindingKind::Abandoned, group.abandoned.then(|| {
            format!("{name} has no members and has not committed for a long time. It sizes nothing.")
        })),
        (FindingKind::UnknownWorkers, (group.unknown_workers && !group.abandoned && subscription.cost.is_none()).then(|| {
            format!("{name} commits without members. Declare its consumers to get sizing.")
        })),
        (FindingKind::ConfiguredTimeDisagrees, disagreement(subscription)),
    ];
    let finding = |(kind, message): (_, Option<String>)| {
        Some(Finding { kind, group: Some(name.clone()), message: message? })
    };
    messages.into_iter().filter_map(finding).collect()
}

fn stalled(subscription: &SubscriptionAdvisor, stall: &Stall) -> String {
    let mut list: Vec<String> = stall.partitions.iter().take(NAMED).map(u32::to_string).collect();
    if stall.partitions.len() > NAMED {
        list.push(format!("{} more", stall.partitions.len() - NAMED));
    }
    let owner = match &stall.host {
        Some(host) if stall.partitions.len() == 1 => format!(" Its member is on {host}."),
        Some(host) => format!(" The member of the first is on {host}."),
        None if subscription.group.facts.members == 0 => " The group has no members.".to_owned(),
        None => String::new(),
    };
    format!(
        "{} has committed nothing on partition{} {} for {}, while messages wait.{owner}",
        subscription.group.name,
        if stall.partitions.len() == 1 { "" } else { "s" },
        list.join(", "),
        duration(stall.seconds)
    )
}

fn broken_promise(subscription: &SubscriptionAdvisor) -> Option<String> {
    let (promised, age) =
        (subscription.group.rule.max_lag?.as_secs_f64(), subscription.facts.lag_seconds?);
    (age > promised).then(|| {
        format!(
            "{} is {} behind, and has promised {}.",
            subscription.group.name,
            duration(age),
            duration(promised)
        )
    })
}

fn slowed(subscription: &SubscriptionAdvisor) -> Option<String> {
    let slowed = subscription
        .facts
        .slowed
        .filter(|slowed| slowed.proven && subscription.facts.downstream_limit.is_none())?;
    let now = subscription.facts.processing?;
    let before = match slowed.before.estimate {
        Some(estimate) => duration(estimate),
        None => format!("at most {}", duration(slowed.before.upper?)),
    };
    Some(format!(
        "{} has needed {} a message for {}, and needed {before} before. The new cost sizes the topic once it has lasted a day.",
        subscription.group.name,
        duration(now.estimate.or(now.lower)?),
        duration(slowed.for_seconds)
    ))
}

fn disagreement(subscription: &SubscriptionAdvisor) -> Option<String> {
    let (declared, measured) =
        (sizing::seconds(subscription.group.rule.processing_time?), subscription.facts.processing?);
    let (bound, seconds) = match (measured.lower, measured.upper) {
        (Some(lower), _) if lower > declared * DISAGREES => ("at least", lower),
        (_, Some(upper)) if upper * DISAGREES < declared => ("at most", upper),
        _ => return None,
    };
    Some(format!(
        "The config gives {} {} a message, and advice goes by that; measured, it needs {bound} {}.",
        subscription.group.name,
        duration(declared),
        duration(seconds)
    ))
}
