//! What else there is to say of a group on a topic, besides the topic's status.

use super::subscription::SubscriptionAdvisor;
use super::{explain, room};
use crate::model::Name;
use crate::model::facts::{Role, Stall};
use crate::model::finding::{Finding, FindingKind};
use crate::model::policy::GroupKind;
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
        (FindingKind::Rebalancing, explain::rebalancing(subscription)),
        (FindingKind::ConsumerSlowed, slowed(subscription)),
        (FindingKind::DownstreamLimit, explain::downstream_limit(subscription)),
        (FindingKind::OpenTransaction, facts.blocked_partition.map(|partition| {
            format!("An open transaction on partition {partition} holds {name} up; look at the producer.")
        })),
        (FindingKind::NeverCommits, facts.never_commits.then(|| never_commits(subscription))),
        (FindingKind::UnownedPartitions, partitions(&facts.anomalies().unowned).map(|those| {
            format!("Messages wait on {those}, which no member of {name} reads. A client that does not watch for new partitions needs a restart.")
        })),
        (FindingKind::CommitBeyondEnd, partitions(&facts.anomalies().beyond_end).map(|those| {
            format!("The offsets of {name} lie beyond the end of {those}, as those copied from another cluster do. Its lag is unknown, and it may skip messages: reset them.")
        })),
        (FindingKind::NotRunning, not_running(subscription)),
        (FindingKind::OffsetsRewound, facts.anomalies().rewound.map(|messages| {
            format!("The offsets of {name} went back by {}.", counted(messages, "message"))
        })),
        (FindingKind::OffsetsSkipped, facts.anomalies().skipped.map(|messages| {
            format!("The offsets of {name} leapt {} to the end, far faster than it had been working.", counted(messages, "message"))
        })),
        (FindingKind::Abandoned, group.abandoned.then(|| {
            format!("{name} has no members and has not committed for a long time, so the advice ignores it.")
        })),
        (FindingKind::UnknownWorkers, (group.unknown_workers && !group.abandoned && !group.is_passing() && subscription.cost.is_none()).then(|| {
            format!("{name} commits without members. Declare its consumers to get sizing.")
        })),
        (FindingKind::ConfiguredTimeDisagrees, disagreement(subscription)),
        (FindingKind::ClientMetricDropped, group.dropped_metric.as_ref().map(|why| format!("{name}: {why}"))),
    ];
    let finding = |(kind, message): (_, Option<String>)| {
        Some(Finding { kind, group: Some(name.clone()), message: room::drop_from_text(message?) })
    };
    messages.into_iter().filter_map(finding).collect()
}

pub fn left_topic(group: &Name) -> Finding {
    let message = format!(
        "{group} still has offsets here, but its members read only other topics. The advice ignores it here. If it has left for good, delete the offsets."
    );
    Finding { kind: FindingKind::LeftTopic, group: Some(group.clone()), message }
}

/// `partition 3`, `partitions 0, 1`. `None` if there are none.
fn partitions(all: &[u32]) -> Option<String> {
    let mut list: Vec<String> = all.iter().take(NAMED).map(u32::to_string).collect();
    if all.len() > NAMED {
        list.push(format!("{} more", all.len() - NAMED));
    }
    (!all.is_empty())
        .then(|| format!("partition{} {}", if all.len() == 1 { "" } else { "s" }, list.join(", ")))
}

fn stalled(subscription: &SubscriptionAdvisor, stall: &Stall) -> String {
    let (group, lone) = (subscription.group.facts, stall.partitions.len() == 1);
    let mut text = format!(
        "{} has committed nothing on {} for {}, while messages wait.",
        subscription.group.name,
        partitions(&stall.partitions).unwrap_or_default(),
        duration(stall.seconds)
    );
    if let Some(offset) = stall.offset {
        text +=
            &format!(" It stands at offset {offset}{}.", if lone { "" } else { " of the first" });
    }
    let member = if lone { "Its member" } else { "The member of the first" };
    text + &match (&stall.client_id, &stall.host) {
        (Some(id), Some(host)) => format!(" {member} is {id}, on {host}."),
        (Some(id), None) => format!(" {member} is {id}."),
        (None, Some(host)) => format!(" {member} is on {host}."),
        _ if group.members > 0 => String::new(),
        _ if group.role == Role::Job => " It runs as a job, and has missed a run.".to_owned(),
        _ => " The group has no members.".to_owned(),
    }
}

fn never_commits(subscription: &SubscriptionAdvisor) -> String {
    format!(
        "{} has never committed here, though messages arrive, so its lag is unknown. Either it keeps its offsets elsewhere, or it fails on its first message.",
        subscription.group.name
    )
}

/// Says why messages that wait for an absent group are no stall.
fn not_running(subscription: &SubscriptionAdvisor) -> Option<String> {
    let (group, facts) = (subscription.group.facts, subscription.facts);
    let away =
        group.away.filter(|_| facts.behind && !group.abandoned && group.patience.is_none())?;
    let why = match group.role {
        Role::Unknown => "It has not been seen to run as a service",
        Role::Job if subscription.group.rule.kind == GroupKind::Steady => "It runs to no schedule",
        _ => return None,
    };
    Some(format!(
        "{} has not run for at least {}, and messages wait. {why}, so that is no stall; set its max_pause if it should be.",
        subscription.group.name,
        duration(away)
    ))
}

fn broken_promise(subscription: &SubscriptionAdvisor) -> Option<String> {
    let (promised, age) = (subscription.group.max_lag?, subscription.facts.lag_seconds?);
    (age > promised).then(|| {
        let (age, promised) = (explain::age(age, subscription.facts), duration(promised));
        let just = if age == promised { "just over " } else { "" };
        format!("{} is {just}{age} behind, and has promised {promised}.", subscription.group.name)
    })
}

fn slowed(subscription: &SubscriptionAdvisor) -> Option<String> {
    let slowed = subscription
        .facts
        .slowed
        .as_deref()
        .filter(|slowed| slowed.proven && subscription.facts.downstream_limit.is_none())?;
    let now = subscription.facts.processing()?;
    let before = match slowed.before.estimate {
        Some(estimate) => duration(estimate),
        None => format!("at most {}", duration(slowed.before.upper?)),
    };
    Some(format!(
        "{} has needed {} a message for {}, and needed {before} before. Advice on partitions goes by the earlier time until this has lasted a day.",
        subscription.group.name,
        duration(now.likely()?),
        duration(slowed.for_seconds)
    ))
}

fn disagreement(subscription: &SubscriptionAdvisor) -> Option<String> {
    let (declared, measured) = (
        sizing::seconds(subscription.group.rule.processing_time?),
        subscription.facts.processing()?,
    );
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
