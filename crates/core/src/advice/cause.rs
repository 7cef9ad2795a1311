//! The cause of a group's trouble, for an alert to quote.
//!
//! It becomes a label, and each new wording is a new series. So it leaves out rates, times and lag,
//! which the alert takes from their own metrics.

use super::explain;
use super::subscription::SubscriptionAdvisor;
use crate::model::facts::{Role, Stall};
use crate::model::review::Status;

pub fn of(subscription: &SubscriptionAdvisor) -> Option<String> {
    let (facts, group) = (subscription.facts, subscription.group.facts);
    if let Some(stall) = &facts.stall {
        return Some(stalled(subscription, stall));
    }
    let holds = |status| subscription.hysteresis.held.holds(status);
    // A shortage that a what-if supposes is not the cause of today's lag.
    let shortage = |text: &str| match subscription.demand.is_supposed {
        true => Some(format!("With the what-if's traffic, {}", text.to_lowercase())),
        false => Some(text.to_owned()),
    };
    let cause = match () {
        _ if group.abandoned
            || group.is_passing()
                && !facts.never_commits
                && facts.anomalies().beyond_end.is_empty() =>
        {
            return None;
        }
        _ if facts.blocked_partition.is_some() => {
            "An open transaction holds it up: look at the producer."
        }
        _ if facts.never_commits => {
            "It has never committed: it keeps its offsets elsewhere, or fails on its first message."
        }
        _ if !facts.anomalies().beyond_end.is_empty() => {
            "Its offsets lie beyond the end of the topic, so it may skip messages."
        }
        _ if !facts.anomalies().unowned.is_empty() => {
            "Some partitions get messages, and no member reads them."
        }
        _ if explain::rebalancing(subscription).is_some() => {
            "It keeps rebalancing: members crash, or take longer over a poll than max.poll.interval.ms."
        }
        _ if facts.downstream_limit.is_some() => {
            "More consumers did no more: the limit is downstream, or its members work on partitions side by side."
        }
        _ if facts.slowed.as_ref().is_some_and(|slowed| slowed.proven) => {
            "It has slowed: each message takes longer than it did."
        }
        _ if holds(Status::UnderPartitioned) => {
            return shortage("The topic has too few partitions for the consumers that it needs.");
        }
        _ if holds(Status::NeedsConsumers) => {
            return shortage("It has too few consumers, and the topic has partitions for more.");
        }
        _ if holds(Status::Skewed) => {
            return shortage("One partition or member is given more than it can do.");
        }
        _ if facts.anomalies().rewound.is_some() => "Its offsets were set back.",
        _ if group.away.is_some() && facts.behind => "It is not running.",
        _ if (holds(Status::Lagging) || subscription.is_far_behind())
            && facts.catch_up.is_some()
            && !facts.lag_grows =>
        {
            "It fell behind, and is catching up."
        }
        _ if holds(Status::Lagging) || facts.lag_grows => {
            "More messages arrive than it gets through."
        }
        _ if subscription.is_far_behind() => "It is far behind, and is not catching up.",
        _ => return None,
    };
    Some(cause.to_owned())
}

fn stalled(subscription: &SubscriptionAdvisor, stall: &Stall) -> String {
    let group = subscription.group.facts;
    match (group.members, group.role) {
        (0, Role::Job) => return "It runs as a job, and has missed a run.".to_owned(),
        (0, _) => return "It has no members, and commits nothing.".to_owned(),
        _ => {}
    }
    let mut text = match stall.offset {
        Some(offset) => {
            format!("It is stuck at offset {offset} of partition {}", stall.partitions[0])
        }
        None => format!("It is stuck before its first commit on partition {}", stall.partitions[0]),
    };
    text.extend(stall.client_id.iter().map(|id| format!(", in client {id:.100}")));
    text.extend(stall.host.iter().map(|host| format!(", on {host:.100}")));
    text + ". The member hangs, or can't handle that message."
}
