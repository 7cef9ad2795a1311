//! The actions that add partitions. Each leads with what is needed. Then come the roomier count and why,
//! and the cheaper cure.

use super::actions::with_consumers;
use super::phrases::{needs, speed_up, why_no_more, why_not_the_sum, would_do};
use super::{cautions, commands, explanations};
use crate::advice::assess::remedy::{Cap, Enlargement, Growth, Means};
use crate::advice::assess::{GroupAssessment, MONTHS_TO_LAST, Outgrowth, TopicAssessment};
use crate::model::capacity::Action;
use crate::model::units::{counted, number, percent};

/// `group` is the one that the topic grows for, unless it grows for its bytes.
pub fn now(
    topic: &TopicAssessment,
    group: Option<&GroupAssessment>,
    plan: &Growth,
    tool_flags: &str,
    action: Action,
) -> Action {
    let from = topic.demand.partitions();
    let to = plan.enlargement.partitions;
    let grow = format!("Grow from {from} to {to} partitions");
    let why = why_so_many(topic).unwrap_or_default();
    let action = enlarging(topic, &plan.enlargement, tool_flags, action);
    let Some(group) = group else {
        let reason = format!("{} {why}", explanations::topic(topic));
        return Action { summary: grow, reason: Some(reason), ..action };
    };
    let mut action = with_consumers(group, action);
    action.summary = format!("{}. {grow}", needs(group));
    let running = group.subscription.group.facts.consumers();
    if let Some(count) = group.consumers.filter(|count| *count > running) {
        action.summary += &format!(" and run {}", counted(count, "consumer"));
    }
    action.add_to_reason(&format!("{} {why}", why_not_the_sum(group)));
    if let Some(cure) = plan.besides {
        action.summary += &format!(", and {}", speed_up(cure));
        action.add_to_reason(&would_do(cure, &counted(to, "partition")));
    }
    if let Some(cure) = plan.instead {
        action.summary += &format!(", or {}", speed_up(cure));
        let mut enough = counted(from, "partition");
        let lacks_members = (1..from).contains(&running);
        if lacks_members && group.consumers.is_some() {
            action.summary += " with a consumer on each partition";
            enough += " with a consumer on each";
        }
        action.add_to_reason(&would_do(cure, &enough));
    }
    action.processing_seconds = plan.besides.or(plan.instead).map(|cure| cure.seconds);
    action
}

/// How the algorithm gets from what is needed to the count that is advised.
fn why_so_many(topic: &TopicAssessment) -> Option<String> {
    let size = topic.size.as_ref()?;
    let ideal = size.ideal.unwrap_or(size.advised);
    let brokers = counted(size.sizing.brokers, "broker");
    let mut text = match size.sizing.steps {
        Some(steps) if size.sizing.by_time == Some(ideal) => {
            let mut text = format!(
                "So that the topic is grown only once, the algorithm pads {} to {}",
                steps.minimum, steps.padded
            );
            if steps.aligned > steps.padded {
                text +=
                    &format!(", and rounds that up to {} to spread over {brokers}", steps.aligned);
            }
            if ideal > steps.aligned {
                text += &format!(", then to {ideal} for the producers to share evenly");
            }
            text + "."
        }
        _ => format!(
            "For the bytes, with growth and spread over {brokers}, the algorithm gives {ideal}."
        ),
    };
    if size.wanted != ideal {
        text += &format!(
            " The earlier advice of {} stands, as the measurement does not rule it out.",
            size.wanted
        );
    }
    if size.wanted != size.advised {
        let which = if size.advised > size.wanted { "next" } else { "most" };
        text += &format!(" {} is the {which} that the topic's rule allows.", size.advised);
    }
    Some(text)
}

/// Adds how to grow the topic, and what to know first.
fn enlarging(
    topic: &TopicAssessment,
    enlargement: &Enlargement,
    tool_flags: &str,
    mut action: Action,
) -> Action {
    let demand = topic.demand;
    let to = enlargement.partitions;
    action.cautions = enlargement.dangers.iter().map(cautions::caution).collect();
    match enlargement.means {
        Some(Means::Command) => {
            let service = demand.context.policy.service;
            action.command =
                commands::grow(tool_flags, service, demand.name, demand.partitions(), to);
        }
        Some(Means::Definition(manager)) => {
            action.change = commands::change(manager, demand.name, to)
        }
        None => {}
    }
    action
}

pub fn ahead(
    topic: &TopicAssessment,
    outgrowth: &Outgrowth,
    enlargement: &Enlargement,
    tool_flags: &str,
    action: Action,
) -> Action {
    let to = enlargement.partitions;
    let mut reason = format!(
        "{} In {MONTHS_TO_LAST} months it will be {} a second, which at {} for each partition takes {}.",
        outgrows(outgrowth),
        number(outgrowth.future_rate),
        number(outgrowth.partition_rate),
        outgrowth.least
    );
    if to != outgrowth.wanted {
        reason += &format!(" The topic's rule makes that {to}.");
    } else if to > outgrowth.least {
        reason +=
            &format!(" {to} spread evenly over {}.", counted(topic.demand.brokers(), "broker"));
    }
    let from = topic.demand.partitions();
    let summary = format!("Grow from {from} to {to} partitions by {}", outgrowth.date);
    enlarging(topic, enlargement, tool_flags, Action { summary, reason: Some(reason), ..action })
}

/// Without a `cap`, it is a hot partition that rules growing out.
pub fn otherwise(outgrowth: &Outgrowth, cap: Option<Cap>, action: Action) -> Action {
    let what = if cap.is_some() { "Make its consumers faster" } else { "Spread the keys" };
    let why = cap.map_or(" More partitions won't help.", why_no_more);
    let summary = format!("{what} by {}", outgrowth.date);
    Action { summary, reason: Some(outgrows(outgrowth) + why), ..action }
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
