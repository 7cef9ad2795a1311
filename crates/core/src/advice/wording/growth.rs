//! The actions that add partitions. Each leads with what is needed. Then come the roomier count, and the
//! cheaper cure.

use super::actions::with_consumers;
use super::count::{choice, why_so_many};
use super::phrases::{needs, speed_up, why_no_more, would_do};
use super::{cautions, explanations};
use crate::advice::assess::remedy::{Cap, Enlargement, Growth};
use crate::advice::assess::{GroupAssessment, Imposed, MONTHS_TO_LAST, Outgrowth, TopicAssessment};
use crate::model::capacity::Action;
use crate::model::units::{counted, number, percent};

/// `group` is the one that the topic grows for, unless it grows for its bytes.
pub fn now(
    topic: &TopicAssessment,
    group: Option<&GroupAssessment>,
    plan: &Growth,
    action: Action,
) -> Action {
    let from = topic.demand.partitions();
    let to = plan.enlargement.partitions;
    let grow = format!("Grow from {from} to {to} partitions");
    let why = topic.imposed.map(why_imposed).or_else(|| why_so_many(topic)).unwrap_or_default();
    let mut action = enlarging(&plan.enlargement, action);
    if group.is_none() {
        action.reason = Some(explanations::topic(topic));
    }
    action.add_to_reason(&choice(topic).unwrap_or_default());
    action.add_to_arithmetic(&format!(" {why}"));
    let Some(group) = group else { return Action { summary: grow, ..action } };
    let mut action = with_consumers(group, action);
    action.summary = format!("{}. {grow}", needs(group));
    let running = group.subscription.group.facts.consumers();
    if let Some(count) = group.consumers.filter(|count| *count > running) {
        action.summary += &format!(" and run {}", counted(count, "consumer"));
    }
    if let Some(cure) = plan.besides {
        action.summary += &format!(", and {}", speed_up(cure));
        action.add_to_arithmetic(&would_do(cure, &counted(to, "partition")));
    }
    if let Some(cure) = plan.instead {
        action.summary += &format!(", or {}", speed_up(cure));
        let mut enough = counted(from, "partition");
        let lacks_members = (1..from).contains(&running);
        if lacks_members && group.consumers.is_some() {
            action.summary += " with a consumer on each partition";
            enough += " with a consumer on each";
        }
        action.add_to_arithmetic(&would_do(cure, &enough));
    }
    action.processing_seconds = plan.besides.or(plan.instead).map(|cure| cure.seconds);
    action
}

fn why_imposed(Imposed { partitions, by }: Imposed) -> String {
    match by {
        Some(other) => format!(
            "Kafka Streams may join it with {other}, so both must have {partitions} partitions."
        ),
        None => format!("{partitions} is the count that was asked about."),
    }
}

pub fn as_imposed(topic: &TopicAssessment, enlargement: &Enlargement, action: Action) -> Action {
    let (from, to) = (topic.demand.partitions(), enlargement.partitions);
    let summary = format!("Grow from {from} to {to} partitions");
    enlarging(enlargement, Action { summary, reason: topic.imposed.map(why_imposed), ..action })
}

/// Adds what to know first.
fn enlarging(enlargement: &Enlargement, action: Action) -> Action {
    Action { cautions: enlargement.dangers.iter().map(cautions::caution).collect(), ..action }
}

pub fn ahead(
    topic: &TopicAssessment,
    outgrowth: &Outgrowth,
    enlargement: &Enlargement,
    action: Action,
) -> Action {
    let to = enlargement.partitions;
    let mut sum = format!(
        "If the peak gains as much each month, in {MONTHS_TO_LAST} months it is {} a second, which at {} for each partition takes {}.",
        number(outgrowth.future_rate),
        number(outgrowth.partition_rate),
        outgrowth.least
    );
    if let Some(imposed) = topic.imposed {
        sum += &format!(" {}", why_imposed(imposed));
    } else if to != outgrowth.wanted {
        sum += &format!(" The topic's rule makes that {to}.");
    } else if to > outgrowth.least {
        sum += &format!(" {to} spread evenly over {}.", counted(topic.demand.brokers(), "broker"));
    }
    let from = topic.demand.partitions();
    let summary = format!("Grow from {from} to {to} partitions by {}", outgrowth.date);
    let (reason, arithmetic) = (Some(outgrows(outgrowth)), Some(sum));
    enlarging(enlargement, Action { summary, reason, arithmetic, ..action })
}

/// Without a `cap`, it is a hot partition that rules growing out.
pub fn otherwise(outgrowth: &Outgrowth, cap: Option<Cap>, action: Action) -> Action {
    let what = if cap.is_some() { "Make its consumers faster" } else { "Spread the keys" };
    let why = cap.map_or(" More partitions won't help.", why_no_more);
    let summary = format!("{what} by {}", outgrowth.date);
    let cautions = Vec::from_iter(cap.is_none().then(cautions::key_order));
    Action { summary, reason: Some(outgrows(outgrowth) + why), cautions, ..action }
}

fn outgrows(outgrowth: &Outgrowth) -> String {
    format!(
        "Its peak grows {} a month, and {} in about {}.",
        percent(outgrowth.monthly_growth),
        if outgrowth.is_hot {
            "its busiest partition will be full"
        } else {
            "outgrows its partitions"
        },
        counted(outgrowth.days_left.max(1), "day")
    )
}
