//! Parts of sentences that several modules use.

use std::cmp::Ordering;

use crate::advice::assess::GroupAssessment;
use crate::advice::assess::remedy::{Cap, Cure};
use crate::model::evidence::{Behind, Portion};
use crate::model::units::{counted, duration, number};

/// Partitions named in one sentence.
const NAMED: usize = 5;

/// `partition 3`, `partitions 0, 1`.
pub fn partitions(all: &[u32]) -> String {
    let mut list: Vec<String> = all.iter().take(NAMED).map(u32::to_string).collect();
    if all.len() > NAMED {
        list.push(format!("{} more", all.len() - NAMED));
    }
    format!("partition{} {}", if all.len() == 1 { "" } else { "s" }, list.join(", "))
}

/// `1 of 6 partitions has`, `All 6 partitions have`.
pub fn have(Portion { count, of }: Portion) -> String {
    match count {
        _ if of == 1 => "Its partition has".to_owned(),
        1 => format!("1 of {of} partitions has"),
        _ if count == of => format!("All {of} partitions have"),
        _ => format!("{count} of {of} partitions have"),
    }
}

/// `10 min`, `at least 10 min`.
pub fn age(behind: Behind) -> String {
    let mark = if behind.estimated { "an estimated " } else { at_least(behind.at_least) };
    format!("{mark}{}", duration(behind.seconds))
}

pub fn at_least(is_lower_bound: bool) -> &'static str {
    if is_lower_bound { "at least " } else { "" }
}

/// `3.4 consumers`, for work that keeps so many busy all the time.
pub fn busy_consumers(busy: f64) -> String {
    let steps = if busy < 1.0 { 100.0 } else { 10.0 };
    match (busy * steps).round() / steps {
        0.0 => "under 0.01 consumers".to_owned(),
        1.0 => "1 consumer".to_owned(),
        rounded => format!("{} consumers", number(rounded)),
    }
}

/// `billing needs 6 consumers, and has 3`, or partitions for a group that works on them side by side.
pub fn needs(group: &GroupAssessment) -> String {
    let subscription = &group.subscription;
    let Some(count) = group.consumers else {
        return format!("{} needs more partitions", group.name());
    };
    format!(
        "{} needs {}{}, and has {}",
        group.name(),
        at_least(subscription.need().is_some_and(|need| need.at_least)),
        counted(count, "consumer"),
        subscription.group.facts.consumers()
    )
}

/// A sentence on why the consumers to run are not the result of the sum, where they are not.
pub fn why_not_the_sum(group: &GroupAssessment) -> &'static str {
    let subscription = &group.subscription;
    let Some((count, sum)) = group.consumers.zip(subscription.required_consumers()) else {
        return "";
    };
    match count.cmp(&sum) {
        Ordering::Equal => "",
        Ordering::Less => " The partitions have room for no more consumers than are advised.",
        Ordering::Greater if subscription.group.reads_several_topics() => {
            " It needs more than that, as the partitions of all its topics are handed out whole."
        }
        Ordering::Greater => {
            " It needs more than that, as partitions are handed out whole and the busiest consumer must have headroom too."
        }
    }
}

/// `cut its time for a message from 20 ms to 13.9 ms`.
pub fn speed_up(cure: Cure) -> String {
    format!("cut its time for a message from {} to {}", duration(cure.now), duration(cure.seconds))
}

/// A sentence with the cure's arithmetic, that says what would then be `enough`.
pub fn would_do(cure: Cure, enough: &str) -> String {
    format!(
        " At {} a message ({} × {} × {} / {} a second), {enough} would do.",
        duration(cure.seconds),
        number(cure.workers),
        cure.factors.load_factor,
        cure.factors.failure_tolerance,
        number(cure.rate)
    )
}

/// A sentence that says why the topic gets no more partitions. The explanation has the group's reason.
pub fn why_no_more(cap: Cap) -> &'static str {
    match cap {
        Cap::GroupHasNoSay => "",
        Cap::MadeByStreams => {
            " Kafka Streams made this topic, and refuses to start if its count changes."
        }
        Cap::TopicRule => " The topic's rule allows no more.",
    }
}
