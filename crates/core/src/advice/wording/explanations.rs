//! The sentences that say what a status rests on.

use super::causes;
use super::conditions::words;
use super::phrases::{age, busy_consumers};
use super::shortage::Shortage;
use crate::advice::assess::{GroupAssessment, Subscription, TopicAssessment, worst_rate};
use crate::model::condition::{Condition, ConditionKind};
use crate::model::evidence::Skew;
use crate::model::facts::{Basis, Unclear};
use crate::model::relevance::Relevance;
use crate::model::review::Status;
use crate::model::rise::Rise;
use crate::model::units::{counted, duration, number, percent};

pub fn topic(topic: &TopicAssessment) -> String {
    let mut text = match topic.culprit() {
        Some(culprit) => group_as(culprit, topic.status),
        None => own_status(topic),
    };
    if topic.demand.facts.stale {
        text += " Its offsets could not be read lately, so this is the last known advice.";
    }
    text
}

/// For a status that comes of no group.
fn own_status(topic: &TopicAssessment) -> String {
    let demand = topic.demand;
    let partitions = demand.partitions();
    let Some(size) = &topic.size else {
        if demand.facts.watched >= demand.context.window() {
            return "A group is falling behind, and its time for a message is still being measured."
                .to_owned();
        }
        return format!(
            "Watched for {} so far; advice needs up to {}.",
            duration(demand.facts.watched.round()),
            duration(demand.context.window())
        );
    };
    match topic.status {
        Status::UnderPartitioned => format!(
            "{} at the peak need {}, going by what one can carry; the topic has {partitions}.",
            demand
                .throughput(demand.peak)
                .map_or("The bytes".to_owned(), |bytes| bytes.to_string()),
            counted(size.required.unwrap_or(partitions), "partition"),
        ),
        Status::Skewed => one_partitions_bytes(demand.facts.hottest_share),
        Status::Idle => format!("Nothing has been produced for {}.", duration(demand.facts.quiet)),
        Status::OverPartitioned => format!(
            "{} would take its busiest day, at {} a second, even if each group is as slow as it can be. The topic has {partitions}.",
            counted(size.advised, "partition"),
            number(worst_rate(demand)),
        ),
        _ => calm_topic(topic),
    }
}

/// Speaks of the group that a reader would most want to hear of.
fn calm_topic(topic: &TopicAssessment) -> String {
    if let Some(stalled) = topic.live_groups().find(|it| it.subscription.facts.stall.is_some()) {
        return format!(
            "{} has stalled. Nothing shows that the topic needs more than its {}.",
            stalled.name(),
            counted(topic.demand.partitions(), "partition")
        );
    }
    let far_behind = topic.live_groups().find(|it| it.subscription.is_far_behind());
    match far_behind.or(topic.sizer()).or(topic.live_groups().next()) {
        Some(notable) => group(notable),
        None if topic.demand.context.facts.groups_unread => {
            "Some groups could not be read, so who reads this topic is unknown.".to_owned()
        }
        None => {
            "No running group commits offsets on this topic, so there is nothing to size it for."
                .to_owned()
        }
    }
}

pub fn group(group: &GroupAssessment) -> String {
    group_as(group, group.status) + &last_rise(group)
}

/// A sentence after a space, or nothing. While a rise is new, a finding tells of it.
pub(super) fn last_rise(group: &GroupAssessment) -> String {
    let facts = group.subscription.facts;
    if facts.slowed.is_some() || group.subscription.group.has_bottleneck() {
        return String::new();
    }
    let rise = Rise::latest(&facts.processing_history);
    rise.map(|rise| format!(" It {}.", causes::rise(rise))).unwrap_or_default()
}

/// The finding for a status of the group that the topic does not show.
pub fn as_finding(group: &GroupAssessment, status: Status) -> String {
    // Where a shortage explains a growing lag, that needs no explanation of its own.
    let is_symptom = status == Status::Lagging
        && group.has_explanation_for(ConditionKind::Lagging)
        && group.subscription.facts.slowed.is_none();
    if is_symptom {
        format!("The lag of {} has been growing.", group.name())
    } else {
        group_as(group, status)
    }
}

fn group_as(group: &GroupAssessment, status: Status) -> String {
    let subscription = &group.subscription;
    if let Some(shortage) = Shortage::of(group, status) {
        return shortage.explanation();
    }
    match (status, group.find(ConditionKind::Skewed)) {
        (Status::Learning, ..) => format!("There is too little history to judge {}.", group.name()),
        (Status::UnderPartitioned | Status::NeedsConsumers, _) => keeps_up(subscription),
        (Status::Skewed, Some(Condition::Skewed(skew))) => skewed(subscription, **skew),
        (Status::Lagging, ..) => lagging(group),
        (Status::Unproven, ..) => format!(
            "It is not known whether {} can take {} a second: {}.",
            group.name(),
            number(subscription.possible_peak()),
            time_clause(subscription)
        ),
        _ => calm_group(subscription),
    }
}

fn calm_group(subscription: &Subscription) -> String {
    let name = subscription.group.name;
    let group = subscription.group.facts;
    if group.relevance() == Relevance::Abandoned {
        return format!("{name} is abandoned, so the advice ignores it.");
    }
    if group.stale {
        return format!(
            "The offsets of {name} could not be read lately, so how it is doing is unknown."
        );
    }
    if !group.counts() && !subscription.sizes {
        return format!("{name} looks like a one-off reader, so the advice ignores it.");
    }
    if subscription.facts.stall.is_some() {
        return format!("{name} has stalled, which says nothing about the topic's size.");
    }
    let catch_up = subscription.facts.catch_up.filter(|seconds| *seconds > 0.0);
    let lag = match (subscription.behind().map(age), catch_up) {
        (Some(age), Some(left)) => {
            format!("{name} is {age} behind, and will catch up in about {}. ", duration(left))
        }
        (Some(age), None) if subscription.is_far_behind() => format!("{name} is {age} behind. "),
        _ => String::new(),
    };
    lag + &keeps_up(subscription)
}

fn keeps_up(subscription: &Subscription) -> String {
    let name = subscription.group.name;
    let is_measured = subscription.sizing_time().is_some_and(|time| time.basis != Basis::Bound)
        && subscription.facts.slowed.is_none();
    match subscription.sizing_bounds().estimate {
        Some(seconds) if is_measured => {
            let demand = subscription.demand;
            let rate = subscription.possible_peak();
            let doubt = if rate * seconds <= demand.capacity() {
                ""
            } else if subscription.likely_peak() * seconds <= demand.capacity() {
                " That load was seen only once, so no partitions are advised unless it comes back."
            } else {
                " That would leave too little headroom, but the evidence does not yet prove it."
            };
            let is_whole_peak = subscription.peak_share.cautious >= 1.0;
            let (load, bursts) = if is_whole_peak {
                ("the peak", String::new())
            } else {
                let peak = number(demand.likely_peak);
                (
                    "its load",
                    format!(" The peak of {peak} a second is brief, or does not come back."),
                )
            };
            format!(
                "{name} takes {} a message, so {load} of {} a second keeps {} busy, on {}.{doubt}{bursts}",
                duration(seconds),
                number(rate),
                busy_consumers(rate * seconds),
                counted(demand.partitions(), "partition")
            )
        }
        _ if subscription.group.facts.shares_partitions => format!(
            "{name} is a share group, so partitions don't limit it; {}.",
            time_clause(subscription)
        ),
        _ => format!(
            "Nothing shows that {name} is short of partitions: {}.",
            time_clause(subscription)
        ),
    }
}

/// What is known of the time for one message, as a clause about "it".
fn time_clause(subscription: &Subscription) -> String {
    let time = subscription.bounds();
    let clause = match (time.lower, time.estimate, time.upper) {
        (_, Some(estimate), _) => return format!("it needs {} a message", duration(estimate)),
        (Some(lower), None, Some(upper)) => {
            format!("it needs {} to {} a message", duration(lower), duration(upper))
        }
        (None, None, Some(upper)) => format!("it needs at most {} a message", duration(upper)),
        (_, None, None) => "its time for a message is unknown".to_owned(),
    };
    match why_unclear(subscription) {
        Some(why) => format!("{clause} ({why})"),
        None => clause,
    }
}

fn why_unclear(subscription: &Subscription) -> Option<&'static str> {
    let group = subscription.group.facts;
    Some(match subscription.facts.unclear {
        _ if group.unknown_workers => "it has no members, and its consumers are not declared",
        _ if group.blind && subscription.facts.lag.is_none() => "it has no commits to go by",
        _ if group.blind => "its members also read a topic that can't be seen",
        Some(Unclear::OldBacklog) => {
            "its backlog is older than the history, so it can't yet be told from a deliberate delay"
        }
        Some(Unclear::SharedWorkers) => "its members divide their time between topics",
        Some(Unclear::TooCheap) => "its messages are too quick to be timed while it keeps up",
        Some(Unclear::Waits) => {
            "it may be waiting on purpose, for a delay or a full batch; its processing_time in the config would settle that"
        }
        Some(Unclear::SmallBatches) => {
            "it is busy with small batches, and has headroom, since fuller ones take less time for each message"
        }
        Some(Unclear::OutOfOrder) => "it commits out of order",
        Some(Unclear::RareCommits) => "it commits too rarely to be timed more closely",
        None => return None,
    })
}

fn skewed(subscription: &Subscription, skew: Skew) -> String {
    let name = subscription.group.name;
    match skew {
        Skew::FewMembers { idle, members, busy } => format!(
            "{idle} of the {members} members of {name} own no partition, while the others have enough for {}. The range assignor does this to small topics: use cooperative-sticky.",
            busy_consumers(busy)
        ),
        Skew::Assignment { share, busy } => format!(
            "One member of {name} is given {} of the messages, enough for {}. Even out the assignment.",
            percent(share),
            busy_consumers(busy)
        ),
        Skew::Key { partition, share, busy, at_peak } => format!(
            "{} {} of the messages, and only one consumer of {name} can read it. That is {}{}. More partitions won't help, nor more consumers: spread the keys.",
            partition.map_or("One partition gets at least".to_owned(), |it| format!(
                "Partition {it} gets"
            )),
            percent(share),
            if busy > 1.0 {
                format!("work for {}", busy_consumers(busy))
            } else {
                format!("enough to keep it {} busy", percent(busy))
            },
            if at_peak { " at the peak" } else { "" },
        ),
        Skew::Bytes { share } => one_partitions_bytes(share),
    }
}

fn one_partitions_bytes(share: f64) -> String {
    format!(
        "One partition gets at least {} of the bytes, which is more than one can carry. More partitions won't help: spread the keys.",
        percent(share)
    )
}

fn lagging(group: &GroupAssessment) -> String {
    let subscription = &group.subscription;
    let name = group.name();
    let state = match subscription.facts.catch_up {
        _ if subscription.facts.lag_grows => format!("The lag of {name} keeps growing"),
        Some(0.0) => return format!("{name} fell behind, and has just caught up."),
        Some(left) => {
            return format!("{name} fell behind, and will catch up in about {}.", duration(left));
        }
        None => format!("{name} has fallen behind"),
    };
    let hindrances = [
        ConditionKind::Rebalancing,
        ConditionKind::DownstreamLimit,
        ConditionKind::SlowMember,
        ConditionKind::Redelivery,
    ];
    let hindrance = hindrances.into_iter().find_map(|kind| group.find(kind));
    if let Some(finding) = hindrance.and_then(|condition| words(condition, name).finding) {
        return format!("{state}. {finding}");
    }
    let demand = subscription.demand;
    let why = if subscription.facts.slowed.is_some() {
        format!("it has slowed, and {}", time_clause(subscription))
    } else if subscription.bounds().estimate.is_some() && demand.present > demand.peak {
        let (present, peak) = (number(demand.present), number(demand.peak));
        format!("{present} a second is above the recurring peak of {peak}")
    } else {
        time_clause(subscription)
    };
    match what_it_takes(group) {
        Some(what) if subscription.facts.lag_grows => {
            format!("{state}: {why}. If this lasts, it takes {what}.")
        }
        _ => format!("{state}: {why}."),
    }
}

fn what_it_takes(group: &GroupAssessment) -> Option<String> {
    let subscription = &group.subscription;
    if subscription.bounds().estimate.is_none() {
        let times = (subscription.shortfall()? * 10.0).ceil() / 10.0;
        return Some(format!("{} times its present workers", number(times)));
    }
    let count = subscription.required_consumers()?;
    let lacks_partitions =
        count > subscription.demand.partitions() && !subscription.group.facts.shares_partitions;
    if lacks_partitions {
        return Some(format!("{}, each with a consumer", counted(count, "partition")));
    }
    let more = group.consumers.filter(|count| *count > subscription.group.facts.consumers())?;
    Some(counted(more, "consumer"))
}
