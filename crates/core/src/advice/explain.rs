//! The sentences that say what a status rests on.

use super::consumers;
use super::subscription::SubscriptionAdvisor;
use super::topic::TopicAdvisor;
use crate::model::facts::{Basis, ProcessingTime, SubscriptionFacts, Unclear};
use crate::model::policy::Parallelism;
use crate::model::review::{Need, Status, TopicReview};
use crate::model::time::Seconds;
use crate::model::units::{counted, duration, number, percent};
use crate::sizing;

pub fn topic(advisor: &TopicAdvisor, review: &TopicReview) -> String {
    let (demand, status) = (advisor.demand, review.status);
    let partitions = counted(review.partitions, "partition");
    let has_status = |subscription: &&SubscriptionAdvisor| {
        subscription.hysteresis.held.holds(status)
            && (subscription.sizes || status != Status::UnderPartitioned)
    };
    let culprit = advisor
        .most_demanding()
        .filter(has_status)
        .or(advisor.subscriptions.iter().find(has_status));
    let mut text = match (status, culprit) {
        (Status::Learning, _)
            if demand.facts.watched >= advisor.policy.advice.peak_window.as_secs_f64() =>
        {
            "A group is falling behind, and its time for a message is still being measured."
                .to_owned()
        }
        (Status::Learning, _) => format!(
            "Watched for {} so far; advice needs up to {}.",
            duration(demand.facts.watched.round()),
            duration(advisor.policy.advice.peak_window.as_secs_f64())
        ),
        (_, Some(subscription)) => group(subscription, status),
        (Status::UnderPartitioned, None) => format!(
            "{} at the peak need {}, going by what one can carry; the topic has {}.",
            demand
                .throughput(demand.peak)
                .map_or_else(|| "The bytes".to_owned(), |bytes| bytes.to_string()),
            counted(review.required.unwrap_or(review.partitions), "partition"),
            review.partitions
        ),
        (Status::Skewed, None) => format!(
            "One partition gets at least {} of the bytes, which is more than one can carry. More partitions won't help: spread the keys.",
            percent(demand.facts.hottest_share)
        ),
        (Status::Idle, _) => {
            format!("Nothing has been produced for {}.", duration(demand.facts.quiet))
        }
        (Status::OverPartitioned, _) => format!(
            "{} would take the peak of {} a second, even if each group is as slow as it can be. The topic has {}.",
            counted(review.recommended.unwrap_or(review.partitions), "partition"),
            number(demand.likely_peak),
            review.partitions
        ),
        _ => match advisor
            .live()
            .find(|subscription| subscription.facts.stall.is_some())
            .or(advisor.live().find(|subscription| subscription.is_far_behind()))
            .or(advisor.most_demanding())
            .or(advisor.live().next())
        {
            Some(subscription) if subscription.facts.stall.is_some() => {
                format!(
                    "{} has stalled. Nothing shows that the topic needs more than its {partitions}.",
                    subscription.group.name
                )
            }
            Some(subscription) => group(subscription, subscription.status()),
            None if advisor.groups_unread => {
                "Some groups could not be read, so who reads this topic is unknown.".to_owned()
            }
            None => "No running group commits offsets on this topic, so there is nothing to size it for.".to_owned(),
        },
    };
    if review.stale {
        text += " Its offsets could not be read lately, so this is the last known advice.";
    }
    text
}

pub fn group(subscription: &SubscriptionAdvisor, status: Status) -> String {
    let name = subscription.group.name;
    match status {
        Status::Learning => format!("There is too little history to judge {name}."),
        Status::UnderPartitioned => under_partitioned(subscription),
        Status::NeedsConsumers => needs_consumers(subscription),
        Status::Skewed => skewed(subscription),
        Status::Lagging => lagging(subscription),
        Status::Unproven => format!(
            "It is not known whether {name} can take {} a second: {}.",
            number(subscription.likely_peak()),
            cost(subscription)
        ),
        _ if subscription.group.facts.abandoned => {
            format!("{name} is abandoned, so the advice ignores it.")
        }
        _ if subscription.group.facts.stale => {
            format!(
                "The offsets of {name} could not be read lately, so how it is doing is unknown."
            )
        }
        _ if subscription.group.facts.is_passing() && !subscription.sizes => {
            format!("{name} looks like a one-off reader, so the advice ignores it.")
        }
        _ if subscription.facts.stall.is_some() => {
            format!("{name} has stalled, which says nothing about the topic's size.")
        }
        _ => {
            let facts = subscription.facts;
            let behind = |seconds| format!("{name} is {} behind", age(seconds, facts));
            let lag = match (facts.lag_seconds, facts.catch_up.filter(|seconds| *seconds > 0.0)) {
                (Some(seconds), Some(left)) => {
                    format!("{}, and will catch up in about {}. ", behind(seconds), duration(left))
                }
                (Some(seconds), None) if subscription.is_far_behind() => behind(seconds) + ". ",
                _ => String::new(),
            };
            lag + &keeps_up(subscription)
        }
    }
}

/// The age of the oldest waiting message, which may be only the least that it can be.
pub fn age(seconds: Seconds, facts: &SubscriptionFacts) -> String {
    format!("{}{}", if facts.lag_seconds_at_least { "at least " } else { "" }, duration(seconds))
}

/// Rebalances are worth a word only where they keep a group from its work.
pub fn rebalancing(subscription: &SubscriptionAdvisor) -> Option<String> {
    let seconds = subscription.group.facts.rebalancing.filter(|_| subscription.facts.behind)?;
    Some(format!(
        "{} has been rebalancing again and again for {}, and gets little done meanwhile. Look for members that crash, or that take longer over a poll than max.poll.interval.ms.",
        subscription.group.name,
        duration(seconds)
    ))
}

/// What is known of the time for one message, as a clause about "it".
fn cost(subscription: &SubscriptionAdvisor) -> String {
    let known = subscription.cost.map(|cost| (cost.lower, cost.estimate, cost.upper));
    let clause = match known {
        Some((_, Some(estimate), _)) => {
            return format!("it needs {} a message", duration(estimate));
        }
        Some((Some(lower), None, Some(upper))) => {
            format!("it needs {} to {} a message", duration(lower), duration(upper))
        }
        Some((_, None, Some(upper))) => format!("it needs at most {} a message", duration(upper)),
        _ => "its time for a message is unknown".to_owned(),
    };
    let why = match subscription.facts.unclear {
        _ if subscription.group.facts.unknown_workers => {
            "it has no members, and its consumers are not declared"
        }
        _ if subscription.facts.lag.is_none() && subscription.group.facts.blind => {
            "it has no commits to go by"
        }
        _ if subscription.group.facts.blind => "its members also read a topic that can't be seen",
        Some(Unclear::OldBacklog) => {
            "its backlog is older than the history, so it can't yet be told from a deliberate delay"
        }
        Some(Unclear::SharedWorkers) => "its members divide their time between topics",
        Some(Unclear::TooCheap) => "its messages are too quick to be timed while it keeps up",
        Some(Unclear::Waits) => {
            "a delay or the filling of batches would explain its commits as well as work does"
        }
        Some(Unclear::SmallBatches) => {
            "it is busy with small batches, and has headroom, since fuller ones cost less for each message"
        }
        Some(Unclear::OutOfOrder) => "it commits out of order",
        Some(Unclear::RareCommits) => "it commits too rarely to be timed more closely",
        None => return clause,
    };
    format!("{clause} ({why})")
}

/// `billing needs 5 consumers at the peak`, and the arithmetic that gives that count.
fn needs(subscription: &SubscriptionAdvisor, need: Need) -> (String, String) {
    let (group, factors) = (subscription.group, subscription.demand.factors);
    let (steps, when) = match need.messages_per_second.zip(need.processing_seconds) {
        Some((rate, seconds)) => (
            sizing::worked(rate, seconds, factors),
            if need.at_peak { "at the peak".to_owned() } else { "at present".to_owned() },
        ),
        None => (
            sizing::worked_load(need.busy_consumers, factors),
            format!("for its {} topics together", group.facts.topics.len()),
        ),
    };
    let noun =
        if group.facts.parallelism == Parallelism::Member { "consumer" } else { "partition" };
    let count = counted(consumers::workers(subscription, need), noun);
    let least = if need.at_least { "at least " } else { "" };
    (format!("{} needs {least}{count} {when}", group.name), steps)
}

fn under_partitioned(subscription: &SubscriptionAdvisor) -> String {
    let partitions = subscription.demand.partitions();
    let Some(need) = consumers::need(subscription) else { return keeps_up(subscription) };
    let (needs, steps) = needs(subscription, need);
    let has = counted(partitions, "partition");
    let room = match consumers::workers(subscription, need) > partitions {
        true => format!("the topic has only {has}"),
        false => format!("the topic's {has} are no longer clearly too few, but it is close"),
    };
    let say = if subscription.sizes { "" } else { " Its rule says not to add partitions for it." };
    let assumed = assumed(subscription, Parallelism::Partition).unwrap_or_default();
    format!("{needs}, and {room}: {steps}.{say}{assumed}")
}

/// Says that the group was taken to work in this way, if it was and nobody has declared it.
fn assumed(subscription: &SubscriptionAdvisor, way: Parallelism) -> Option<&'static str> {
    let (facts, rule) = (subscription.group.facts, subscription.group.rule);
    let text = match way {
        Parallelism::Member => {
            " That assumes that a member handles one message at a time. If it works on its partitions \
             side by side, only more partitions help: set parallelism = \"partition\" for the group."
        }
        Parallelism::Partition => {
            " Its client is sarama, so each partition is taken to have a goroutine of its own. If not, \
             set parallelism = \"member\" for the group."
        }
    };
    (rule.parallelism.is_none() && facts.parallelism == way && !facts.shares_partitions)
        .then_some(text)
}

/// More consumers did no more. Members that work on partitions side by side look just the same.
pub fn downstream_limit(subscription: &SubscriptionAdvisor) -> Option<String> {
    let (few, many) = subscription.facts.downstream_limit?;
    let cause = match assumed(subscription, Parallelism::Member) {
        Some(_) => {
            "Either the limit is downstream, and more partitions won't help. Or its members work on their \
             partitions side by side, and only more partitions will: then set parallelism = \"partition\" for the group."
        }
        None => "The limit is downstream, and more partitions won't help.",
    };
    let name = subscription.group.name;
    Some(format!("{name} got through hardly more with {many} consumers than with {few}. {cause}"))
}

fn consumers(busy: f64) -> String {
    let rounded =
        if busy < 1.0 { (busy * 100.0).round() / 100.0 } else { (busy * 10.0).round() / 10.0 };
    match rounded {
        0.0 => "under 0.01 consumers".to_owned(),
        1.0 => "1 consumer".to_owned(),
        _ => format!("{} consumers", number(rounded)),
    }
}

fn needs_consumers(subscription: &SubscriptionAdvisor) -> String {
    let group = subscription.group;
    let Some(need) = consumers::need(subscription) else { return keeps_up(subscription) };
    let ((needs, steps), has) = (needs(subscription, need), group.facts.workers.unwrap_or(0));
    if consumers::workers(subscription, need) <= has {
        return format!("{needs}, and has {has}: {steps}. The status clears once that has lasted.");
    }
    let caveat = match () {
        _ if group.facts.shares_partitions => {
            " A share group's members may outnumber the partitions."
        }
        _ if group.fills_its_widest_topic() => {
            " The range assignor would leave the new ones idle: use cooperative-sticky, or add partitions first."
        }
        _ => assumed(subscription, Parallelism::Member).unwrap_or_default(),
    };
    format!("{needs}, and has {has}: {steps}.{caveat}")
}

fn skewed(subscription: &SubscriptionAdvisor) -> String {
    let (topic, group) = (subscription.demand.facts, subscription.group);
    if subscription.overloads_few_members() {
        return format!(
            "{} of the {} members of {} own no partition, while the others have enough for {}. The range assignor does this to small topics: use cooperative-sticky.",
            group.facts.idle_members,
            group.facts.members,
            group.name,
            consumers(group.likely_load())
        );
    }
    let demand = subscription.demand;
    let now =
        demand.present * subscription.cost.as_ref().and_then(ProcessingTime::likely).unwrap_or(0.0);
    if !subscription.is_skewed_by_key() {
        return format!(
            "One member of {} is given {} of the messages, enough for {}. Even out the assignment.",
            group.name,
            percent(subscription.busiest_share()),
            consumers(subscription.busiest_share() * now)
        );
    }
    let at_peak = subscription.likely_cost().map_or(0.0, |cost| cost * subscription.likely_peak());
    let hottest = topic.shares.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1));
    let (which, share) = match hottest {
        Some((partition, share)) => (format!("Partition {partition} gets"), f64::from(*share)),
        None => ("One partition gets at least".to_owned(), topic.hottest_share),
    };
    format!(
        "{which} {} of the messages, enough to keep {} of {} busy{}. Only one can read it, and should be at most {} busy. More partitions won't help: spread the keys.",
        percent(share),
        consumers(share * now.max(at_peak)),
        group.name,
        if at_peak > now { " at the peak" } else { "" },
        percent(demand.usable_share())
    )
}

fn lagging(subscription: &SubscriptionAdvisor) -> String {
    let (name, facts) = (subscription.group.name, subscription.facts);
    let state = match facts.catch_up {
        _ if facts.lag_grows => format!("The lag of {name} keeps growing"),
        Some(0.0) => return format!("{name} fell behind, and has just caught up."),
        Some(seconds) => {
            return format!(
                "{name} fell behind, and will catch up in about {}.",
                duration(seconds)
            );
        }
        None => format!("{name} has fallen behind"),
    };
    if let Some(cause) = rebalancing(subscription).or_else(|| downstream_limit(subscription)) {
        return format!("{state}. {cause}");
    }
    let rate = subscription.demand.present;
    let cause = match (&facts.slowed, subscription.cost.and_then(|cost| cost.estimate)) {
        (Some(_), _) => format!("it has slowed, and {}", cost(subscription)),
        (None, Some(_)) if rate > subscription.demand.peak => {
            format!(
                "{} a second is above the recurring peak of {}",
                number(rate),
                number(subscription.demand.peak)
            )
        }
        _ => cost(subscription),
    };
    let remedy = match (subscription.cost.and_then(|cost| cost.estimate), facts.rate) {
        _ if !facts.lag_grows => String::new(),
        (Some(_), _) => consumers::required(subscription).map_or(String::new(), |count| {
            let own = count > subscription.demand.partitions()
                && !subscription.group.facts.shares_partitions;
            let each = if own { ", each with a partition" } else { "" };
            format!(" If this lasts, it takes {}{each}.", counted(count, "consumer"))
        }),
        (None, Some(done)) if done > 0.0 && rate > done => format!(
            " If this lasts, it takes {} times its present workers.",
            number((rate / done / subscription.demand.usable_share() * 10.0).ceil() / 10.0)
        ),
        _ => String::new(),
    };
    format!("{state}: {cause}.{remedy}")
}

fn keeps_up(subscription: &SubscriptionAdvisor) -> String {
    let name = subscription.group.name;
    let measured = subscription
        .sizing_cost
        .filter(|cost| cost.basis != Basis::Bound && subscription.facts.slowed.is_none());
    match measured.and_then(|cost| cost.estimate) {
        Some(seconds) => {
            let busy = subscription.likely_peak() * seconds;
            let doubt = if busy > subscription.demand.capacity() {
                " That would leave too little headroom, but the evidence does not yet prove it."
            } else {
                ""
            };
            format!(
                "{name} takes {} a message, so the peak of {} a second keeps {} busy, on {}.{doubt}",
                duration(seconds),
                number(subscription.likely_peak()),
                consumers(busy),
                counted(subscription.demand.partitions(), "partition")
            )
        }
        None if subscription.group.facts.shares_partitions => {
            format!(
                "{name} is a share group, so partitions don't limit it; {}.",
                cost(subscription)
            )
        }
        None => {
            format!("Nothing shows that {name} is short of partitions: {}.", cost(subscription))
        }
    }
}
