//! The actions that add partitions: for a shortage now, and for one that growth will bring.

use super::cure::{Cure, needs};
use crate::advice::capacity::{Subject, cautions, commands};
use crate::advice::hot_key;
use crate::model::capacity::{Action, ActionKind as Do, Caution, CautionKind, Date};
use crate::model::concern::Concern;
use crate::model::review::{GroupReview, Sizing, Status, TopicReview};
use crate::model::time::DAY;
use crate::model::units::{counted, number, percent};
use crate::sizing::{self, Factors};

/// A topic that is grown ahead of time should last this many months, so as to be grown only once.
const MONTHS_TO_LAST: f64 = 6.0;

/// For a topic that is under-partitioned. Where its rule allows no more, its groups must get faster.
pub fn grow(topic: &TopicReview, subject: &Subject) -> Option<Action> {
    let (now, inputs) = (topic.partitions, topic.sizing.as_ref()?);
    let short = || topic.groups.iter().filter(|g| g.sizes && g.status == Status::UnderPartitioned);
    let group = short().find(|g| inputs.group.as_ref() == Some(&g.group)).or(short().next());
    let Some(to) = topic.recommended.filter(|to| *to > now) else {
        let summary =
            format!("Move traffic off the topic, or let it have more than {now} partitions");
        let is_capped = group.is_none() && inputs.disallowed.is_some();
        return is_capped.then(|| Action::new(Do::SpeedUp, summary));
    };
    let grow = format!("Grow from {now} to {to} partitions");
    let why = why_so_many(topic, inputs, to);
    let Some(group) = group else {
        let reason = Some(format!("{} {why}", topic.explanation));
        return Some(growing(
            Action { reason, ..Action::new(Do::AddPartitions, grow) },
            topic,
            subject,
            to,
        ));
    };

    let cure = |partitions: u32| Cure::new(group.need.as_ref()?, partitions.into(), inputs);
    let bytes = topic.capacity.peak_bytes_per_second.zip(subject.rule.partition_bandwidth());
    let bytes_fit = bytes.is_none_or(|(all, each)| all * subject.growth <= each * f64::from(now));
    let (cure, link, enough) = match cure(to) {
        Some(besides) => (Some(besides), "and", to),
        None => (cure(now).filter(|_| bytes_fit), "or", now),
    };
    let (mut summary, mut reason) =
        (format!("{}. {grow}", needs(group)), format!("{} {why}", group.explanation));
    reason.extend(consumers_to_run(group, inputs, to));
    if let Some(cure) = &cure {
        summary += &format!(", {link} {}", cure.what);
        let mut partitions = counted(enough, "partition");
        let lacks_members = (1..enough).contains(&group.consumers());
        if link == "or" && lacks_members && group.required_consumers.is_some() {
            summary += &format!(" and run {enough}");
            partitions += " with a consumer on each";
        }
        reason += &cure.sentence(&partitions);
    }
    let action = Action {
        group: Some(group.group.clone()),
        reason: Some(reason),
        consumers: group.recommended_consumers,
        required_consumers: group.required_consumers,
        processing_seconds: cure.map(|cure| cure.seconds),
        ..Action::new(Do::AddPartitions, summary)
    };
    Some(growing(action, topic, subject, to))
}

pub fn why_no_more(topic: &str) -> &'static str {
    if cautions::is_streams_internal(topic) {
        "Kafka Streams made this topic, and refuses to start if its count changes."
    } else {
        "The topic's rule allows no more."
    }
}

/// How the algorithm gets from what is needed to the count that is advised.
fn why_so_many(topic: &TopicReview, inputs: &Sizing, to: u32) -> String {
    let ideal = topic.ideal.unwrap_or(to);
    let brokers = counted(inputs.brokers, "broker");
    let mut text = match inputs.steps.filter(|_| inputs.by_time == Some(ideal)) {
        Some(steps) => {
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
        None => format!(
            "For the bytes, with growth and spread over {brokers}, the algorithm gives {ideal}."
        ),
    };
    let wanted = inputs.disallowed.unwrap_or(to);
    if wanted != ideal {
        text += &format!(
            " The earlier advice of {wanted} stands, as the measurement does not rule it out."
        );
    }
    if wanted != to {
        let which = if to > wanted { "next" } else { "most" };
        text += &format!(" {to} is the {which} that the topic's rule allows.");
    }
    text
}

/// Partitions are handed out whole, so it may take a few more consumers than the work alone would.
fn consumers_to_run(group: &GroupReview, inputs: &Sizing, partitions: u32) -> Option<String> {
    let (most, busy) = (group.recommended_consumers?, group.need.as_ref()?.busy_consumers);
    let usable = inputs.load_factor * inputs.failure_tolerance;
    let each = ((usable * f64::from(partitions) / busy).floor() as u32).max(1);
    let fewest = partitions.div_ceil(each).max(group.required_consumers?);
    Some(match fewest < most {
        true => format!(
            " Then run {}, with at most {} each. The algorithm's {most} leave more room.",
            counted(fewest, "consumer"),
            counted(each, "partition")
        ),
        false => format!(
            " Then run {}, so that they share the partitions evenly.",
            counted(most, "consumer")
        ),
    })
}

/// Adds how to grow the topic, and what to know first.
fn growing(mut action: Action, topic: &TopicReview, subject: &Subject, to: u32) -> Action {
    let name = &*topic.topic;
    action.partitions = Some(to);
    action.cautions = cautions::before_growing(topic, subject, to);
    let does_harm = |caution: &Caution| {
        matches!(caution.kind, CautionKind::KafkaStreams | CautionKind::Compacted)
    };
    if commands::is_legal(name) && !action.cautions.iter().any(does_harm) {
        match subject.rule.managed_by {
            Some(manager) => action.change = Some(commands::change(manager, name, to)),
            None => action.command = Some(commands::alter(subject.tool_flags, name, to)),
        }
    }
    action
}

/// For a topic that growth will soon make under-partitioned.
pub fn plan_ahead(topic: &TopicReview, subject: &Subject) -> Option<Action> {
    let (forecast, inputs) = (topic.capacity.forecast?, topic.sizing.as_ref()?);
    let ahead = subject.policy.capacity.plan_ahead.as_secs_f64() / DAY;
    let days = forecast.days_left().filter(|days| f64::from(*days) <= ahead)?;
    let (monthly, each) = (forecast.monthly_growth?, topic.capacity.partition_messages_per_second?);
    // Straight growth: compounding it for months would buy, for good, what may never come.
    let rate = forecast.messages_per_second? * subject.growth * (1.0 + monthly * MONTHS_TO_LAST);
    let least = sizing::ceil_ratio(&[rate], &[each]);
    let unpadded = Factors { load_factor: 1.0, failure_tolerance: 1.0 };
    let more = least.max(topic.partitions.saturating_add(1));
    let wanted = sizing::from_minimums(1, more, inputs.brokers, unpadded).partitions;
    let is_fixed = cautions::is_streams_internal(&topic.topic);
    let to = if is_fixed { topic.partitions } else { subject.rule.allowed(wanted) };

    let date = Date(subject.facts.time.day().saturating_add_unsigned(days));
    let (grows, left) = (percent(monthly), counted(days.max(1), "day"));
    let because = |kind, summary: String, reason: String| Action {
        what: Concern::Outgrowing,
        reason: Some(format!("Its peak grows {grows} a month, and {reason}")),
        ..Action::new(kind, summary)
    };
    if topic.capacity.effective_partitions.is_some()
        || hot_key::key_share(subject.measured) * rate > each
    {
        let reason = format!(
            "its busiest partition will be full in about {left}. More partitions won't help."
        );
        return Some(because(Do::FixSkew, format!("Spread the keys by {date}"), reason));
    }
    if to <= topic.partitions {
        let why = why_no_more(&topic.topic);
        let reason = format!("outgrows its partitions in about {left}. {why}");
        return Some(because(Do::SpeedUp, format!("Make its consumers faster by {date}"), reason));
    }
    let rounding = match () {
        _ if to != wanted => format!(" The topic's rule makes that {to}."),
        _ if to > least => {
            format!(" {to} spread evenly over {}.", counted(inputs.brokers, "broker"))
        }
        _ => String::new(),
    };
    let reason = format!(
        "outgrows its partitions in about {left}. In {MONTHS_TO_LAST} months it will be {} a second, \
         which at {} for each partition takes {least}.{rounding}",
        number(rate),
        number(each),
    );
    let summary = format!("Grow from {} to {to} partitions by {date}", topic.partitions);
    Some(growing(because(Do::PlanPartitions, summary, reason), topic, subject, to))
}
