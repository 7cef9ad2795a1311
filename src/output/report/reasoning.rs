//! The arithmetic behind a topic's advice, and what it rests on, in words.

use partwise_core::model::capacity::SizeBasis;
use partwise_core::model::facts::{Basis, ProcessingTime};
use partwise_core::model::review::{Sizing, Status, TopicReview};
use partwise_core::model::units::{Bytes, counted, duration, number};
use partwise_core::sizing::{self, Factors};

use super::tables::headroom;

/// A label, and what goes with it.
pub(super) type Line = (&'static str, String);

pub(super) fn arithmetic(topic: &TopicReview) -> Vec<Line> {
    let Some(inputs) = &topic.sizing else { return Vec::new() };
    let peak = topic.peak_messages_per_second.unwrap_or(0.0);
    let mut load = match topic.growth {
        1.0 => format!("{} messages a second at the peak", number(peak)),
        growth => {
            format!(
                "{} at the peak × growth {growth} = {} a second",
                number(peak),
                number(peak * growth)
            )
        }
    };
    if number(inputs.rate) != number(peak * topic.growth) {
        load += &format!("; it is sized for {}, by what lasts and comes back", number(inputs.rate));
    }
    // Where the count is to change, the action has the sums that it was worked out by.
    let actions = topic.capacity.actions.iter();
    let sums = actions.filter(|it| it.partitions.is_some()).find_map(|it| it.arithmetic.clone());
    let lines = [
        ("Load", Some(load)),
        ("Needs", sums.or_else(|| Some(required(topic, inputs)))),
        ("Takes", headroom(topic).map(|(_, times)| format!("{times} that load"))),
        ("Worst delay", delay(topic)),
        ("Advice", recommended(topic)),
    ];
    lines.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
}

/// On the recorded traffic, with a consumer on each partition.
fn delay(topic: &TopicReview) -> Option<String> {
    let delay = topic.delay.as_ref()?;
    let wait =
        |seconds: f64| if seconds < 1.0 { "none".to_owned() } else { duration(seconds.round()) };
    let mut text =
        format!("{} with {}", wait(delay.seconds), counted(topic.partitions, "partition"));
    if let Some(count) = topic.recommended.filter(|count| *count != topic.partitions) {
        text += &format!(", {} with {count}", wait(delay.recommended_seconds));
    }
    Some(text)
}

fn factors(inputs: &Sizing) -> Factors {
    Factors { load_factor: inputs.load_factor, failure_tolerance: inputs.failure_tolerance }
}

/// The sum for the fewest workers at one processing time, and its result.
fn first_step(inputs: &Sizing, seconds: f64) -> (String, u32) {
    let least = sizing::minimum(inputs.rate, seconds, factors(inputs));
    (sizing::worked(inputs.rate, seconds, factors(inputs)), least)
}

fn required(topic: &TopicReview, inputs: &Sizing) -> String {
    let lower = inputs.processing_time.and_then(|time| time.lower);
    match (topic.required, lower.map(|lower| first_step(inputs, lower))) {
        (None, _) => "unknown, as no processing time has a lower bound".to_owned(),
        (Some(required), Some((step, least))) if least == required => {
            format!("at the lower bound of the time, {step}")
        }
        (Some(required), _) => format!("{required}, the most that any group or limit demands"),
    }
}

fn recommended(topic: &TopicReview) -> Option<String> {
    let (count, now) = (topic.recommended?, topic.partitions);
    let disallowed = topic.sizing.as_ref()?.disallowed;
    Some(match (topic.status, disallowed) {
        (_, Some(wanted)) => format!("{count}, as the topic's rule does not allow {wanted}"),
        (Status::UnderPartitioned, _) => format!("{count}, since the present {now} fall short"),
        (Status::OverPartitioned, _) => {
            format!("{count}, enough for its busiest day, even at the upper bound")
        }
        _ if count > now => format!("{count}, since growth will soon use up the present {now}"),
        (Status::Skewed, _) => format!("{count}, as now: more would not cure the skew"),
        _ => format!("{count}, as now: nothing shows that they fall short"),
    })
}

pub(super) fn evidence(topic: &TopicReview) -> Vec<Line> {
    let watched = duration(topic.capacity.watched_seconds);
    let peak = topic.peak_messages_per_second.map(|_| match topic.peak_provisional {
        true => format!("provisional: the highest in only {watched} of history"),
        false => "the second highest of the recent daily peaks, so no one-off sets it".to_owned(),
    });
    let size = topic.capacity.message_size.map(|size| match size.basis {
        SizeBasis::Configured => format!("{}, from the config", Bytes(size.bytes)),
        SizeBasis::Measured => {
            format!("{}, from the growth of its logs on disk", Bytes(size.bytes))
        }
        SizeBasis::Sampled => {
            format!("{}, from a few records, before compression", Bytes(size.bytes))
        }
    });
    let sizing = topic.sizing.as_ref();
    let time = sizing.and_then(|sizing| Some((sizing.group.as_ref()?, sizing.processing_time?)));
    let time = time.map(|(group, time)| {
        let now = topic.groups.iter().find(|it| it.group == *group).and_then(|it| it.processing_time());
        match now.filter(|now| *now != time) {
            Some(now) => format!(
                "{group} has slowed, and takes {}. Until that has lasted a day, partitions go by what it took before: {}",
                processing_time(now),
                processing_time(time)
            ),
            None => format!("{group} takes {}", processing_time(time)),
        }
    });
    let stale = "its offsets could not be read lately, so the advice is the last known";
    let lines = [
        ("Stale", topic.stale.then(|| stale.to_owned())),
        ("Peak", peak),
        ("Processing time", time),
        ("Message size", size),
    ];
    lines.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
}

fn processing_time(time: ProcessingTime) -> String {
    let mut text = match (time.lower, time.upper) {
        (Some(lower), Some(upper)) if lower < upper => {
            format!("{} to {}", duration(lower), duration(upper))
        }
        (Some(_), Some(exact)) => duration(exact),
        (Some(lower), None) => format!("at least {}", duration(lower)),
        (None, Some(upper)) => format!("at most {}", duration(upper)),
        (None, None) => "an unknown time".to_owned(),
    };
    text += match time.basis {
        Basis::Configured => " a message, says the config",
        Basis::Backlog => " a message, measured while it had a backlog",
        Basis::Probe => " a message, measured by watching its commits closely",
        Basis::Client => " a message, from the application's own metrics",
        Basis::Bound => " a message, from what it has been seen to get through",
    };
    if let Some(age) = time.age.filter(|age| *age >= 1.0) {
        text += &format!(" ({} ago)", duration(age));
    }
    text
}
