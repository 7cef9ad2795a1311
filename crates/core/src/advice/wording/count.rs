//! Why a topic is advised the count that it is, and what that changes.

use crate::advice::assess::{MONTHS_TO_LAST, TopicAssessment};
use crate::model::time::Seconds;
use crate::model::units::{counted, duration};

pub fn why_so_many(topic: &TopicAssessment) -> Option<String> {
    let size = topic.size.as_ref()?;
    let fresh = size.fresh.unwrap_or(size.advised);
    let brokers = counted(size.sizing.brokers, "broker");
    let mut text = match size.sizing.steps {
        _ if size.is_for_growth => format!(
            "Its traffic is growing, and {} last for {MONTHS_TO_LAST} months.",
            counted(size.wanted, "partition")
        ),
        _ if size.is_for_keys => format!(
            "Its keys are uneven, and it takes {fresh} to leave the busiest partition room as well."
        ),
        Some(steps) if topic.demand.spread(steps.padded) == fresh => {
            let padded = format!(
                "So that the topic is grown only once, the same two factors take {} to {}",
                steps.minimum, steps.padded
            );
            if fresh > steps.padded {
                format!("{padded}, which is rounded up to {fresh} to spread over {brokers}.")
            } else {
                padded + "."
            }
        }
        _ if size.sizing.by_bandwidth >= size.sizing.by_time => {
            format!("Its bytes, with growth and spread over {brokers}, take {fresh}.")
        }
        _ => format!("Its producers need {fresh}."),
    };
    if size.wanted != fresh && !size.is_for_growth {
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

/// The delay with today's partitions against that with the advised ones, if there is any.
pub fn choice(topic: &TopicAssessment) -> Option<String> {
    let delay = topic.delay().filter(|delay| delay.seconds >= 1.0)?;
    let wait = |seconds: Seconds| match seconds {
        ..1.0 => "not at all".to_owned(),
        _ => format!("for up to {}", duration(seconds.round())),
    };
    Some(format!(
        " In the recorded traffic, messages wait {} with {}, and {} with {}.",
        wait(delay.seconds),
        counted(topic.demand.partitions(), "partition"),
        wait(delay.recommended_seconds),
        topic.recommended()?
    ))
}
