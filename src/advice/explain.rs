//! The sentences that say what a status rests on.

use super::subscription::SubscriptionAdvisor;
use super::topic::TopicAdvisor;
use crate::model::facts::{Basis, ProcessingTime, Unclear};
use crate::model::policy::Parallelism;
use crate::model::review::{Status, TopicReview};
use crate::model::units::{counted, duration, number, percent};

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
        (Status::Idle, _) => {
            format!("Nothing has been produced for {}.", duration(demand.facts.quiet))
        }
        (Status::OverPartitioned, _) => format!(
            "Even at the most that a message can cost its groups, {} would take the peak of {} a second; the topic has {}.",
            counted(review.recommended.unwrap_or(review.partitions), "partition"),
            number(demand.peak),
            review.partitions
        ),
        _ => match advisor
            .live()
            .find(|subscription| subscription.facts.stall.is_some())
            .or(advisor.most_demanding())
            .or(advisor.live().next())
        {
            Some(subscription) if subscription.facts.stall.is_some() => {
                format!(
                    "Nothing shows that {partitions} are too few, but {} has stalled.",
                    subscription.group.name
                )
            }
            Some(subscription) => group(subscription, subscription.status()),
            None if advisor.groups_unread => {
                "Some groups could not be read, so who reads this topic is unknown.".to_owned()
            }
            None => "No live group commits offsets on this topic, so nothing sizes it.".to_owned(),
        },
    };
    // A ratio below 1 only means that the bound is loose.
    if let Some(ratio) =
        review.proven_growth_ratio.filter(|ratio| status == Status::Ok && *ratio >= 1.05)
    {
        text +=
            &format!(" The topic takes {} times its peak.", number((ratio * 10.0).floor() / 10.0));
    }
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
            "Nothing shows that {name} could keep up with {} a second, nor that it couldn't: {}. Run a load test, or declare its processing_time.",
            number(subscription.peak()),
            cost(subscription)
        ),
        _ if subscription.group.facts.abandoned => {
            format!("{name} is abandoned, and sizes nothing.")
        }
        _ if subscription.group.facts.stale => {
            format!(
                "The offsets of {name} could not be read lately, so how it is doing is unknown."
            )
        }
        _ if subscription.group.facts.is_passing() && !subscription.sizes => {
            format!("{name} is taken for a passing reader, and sizes nothing.")
        }
        _ if subscription.facts.stall.is_some() => {
            format!("{name} has stalled, which says nothing about the topic's size.")
        }
        _ => match subscription
            .facts
            .lag_seconds
            .zip(subscription.facts.catch_up.filter(|seconds| *seconds > 0.0))
        {
            Some((age, catch_up)) => format!(
                "{} It is {} behind, and should have caught up in {}.",
                keeps_up(subscription),
                duration(age),
                duration(catch_up)
            ),
            None => keeps_up(subscription),
        },
    }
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
        Some(Unclear::TooCheap) => "its messages are cheaper than a probe can resolve",
        Some(Unclear::Waits) => {
            "a delay or the filling of batches would explain its commits as well as work does"
        }
        Some(Unclear::SmallBatches) => {
            "it is busy with small batches, and has headroom, since fuller ones cost less for each message"
        }
        Some(Unclear::OutOfOrder) => "it commits out of order",
        Some(Unclear::RareCommits) => "it commits too rarely for a probe to tell more",
        None => return clause,
    };
    format!("{clause} ({why})")
}

fn under_partitioned(subscription: &SubscriptionAdvisor) -> String {
    let (name, partitions) = (subscription.group.name, subscription.demand.partitions());
    let seconds = subscription.likely_cost().unwrap_or_default();
    let busy = subscription.likely_peak() * seconds;
    let least = if subscription.sizing_cost.is_some_and(|cost| cost.estimate.is_none()) {
        "at least "
    } else {
        ""
    };
    let allow = if partitions == 1 {
        "1 partition allows 1".to_owned()
    } else {
        format!("{partitions} partitions allow {partitions}")
    };
    let headroom = if busy > f64::from(partitions) {
        String::new()
    } else {
        format!(", which should be at most {} busy", percent(subscription.demand.usable_share()))
    };
    let say = if subscription.sizes { "" } else { " It is set not to size this topic." };
    format!(
        "{name} needs {least}{} a message, so {} a second keep {} busy; {allow}{headroom}.{say}{}",
        duration(seconds),
        number(subscription.likely_peak()),
        consumers(busy),
        assumed(subscription, Parallelism::Partition).unwrap_or_default()
    )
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
    let over = match group.facts.topics.len() {
        1 => String::new(),
        topics => format!(" over its {topics} topics"),
    };
    let advice = subscription
        .recommended_consumers(subscription.demand.partitions())
        .map(|count| format!(" Run {count}."));
    let caveat = match () {
        _ if group.facts.shares_partitions => {
            " A share group's members may outnumber the partitions."
        }
        _ if group.fills_its_widest_topic() => {
            " The range assignor would leave the new ones idle: use cooperative-sticky, or add partitions first."
        }
        _ => assumed(subscription, Parallelism::Member).unwrap_or_default(),
    };
    format!(
        "The present traffic keeps {} of {} busy{over}; it has {}, which should be at most {} busy.{}{caveat}",
        consumers(group.likely_load()),
        group.name,
        group.facts.workers.unwrap_or(0),
        percent(subscription.demand.usable_share()),
        advice.unwrap_or_default()
    )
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
    let busy = topic.window_rate.unwrap_or(0.0)
        * subscription.cost.as_ref().and_then(ProcessingTime::likely).unwrap_or(0.0);
    let hottest = topic.shares.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1));
    match hottest.filter(|_| {
        topic.hottest_share * busy > 1.0 || subscription.busiest_share() <= topic.hottest_share
    }) {
        Some((partition, share)) => format!(
            "Partition {partition} gets {} of the messages, enough for {} of {}, and only one can read it. More partitions won't help: spread the keys.",
            percent(f64::from(*share)),
            consumers(f64::from(*share) * busy),
            subscription.group.name
        ),
        None => format!(
            "One member of {} is given {} of the messages, enough for {}. Even out the assignment.",
            subscription.group.name,
            percent(subscription.busiest_share()),
            consumers(subscription.busiest_share() * busy)
        ),
    }
}

fn lagging(subscription: &SubscriptionAdvisor) -> String {
    let (name, facts) = (subscription.group.name, subscription.facts);
    let state = match facts.catch_up {
        _ if facts.lag_grows => format!("The lag of {name} has grown for a whole window"),
        Some(0.0) => format!("{name} fell behind and has just caught up"),
        Some(seconds) => {
            format!("{name} fell behind and should have caught up in {}", duration(seconds))
        }
        None => format!("{name} has fallen behind"),
    };
    if let Some(limit) = downstream_limit(subscription) {
        return format!("{state}. {limit}");
    }
    let rate = subscription.demand.facts.window_rate.unwrap_or(0.0);
    let cause = match (facts.slowed, subscription.cost.and_then(|cost| cost.estimate)) {
        (Some(_), _) => format!("it has slowed, and now {}", cost(subscription)),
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
        (Some(seconds), _) => {
            let each = if subscription.group.facts.shares_partitions {
                ""
            } else {
                ", each with a partition"
            };
            let consumers = counted(subscription.demand.minimum(rate, seconds), "consumer");
            format!(" If this lasts, it takes {consumers}{each}.")
        }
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
                "{name} needs {} a message, so the peak of {} a second keeps {} busy, on {}.{doubt}",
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
