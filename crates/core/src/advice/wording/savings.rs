//! Why partitions or consumers can be spared.

use crate::advice::assess::cluster::SpareConsumers;
use crate::model::review::TopicReview;
use crate::model::savings::{Owned, Spare};
use crate::model::units::counted;

const AT_WORST: &str = "would take its busiest day on record, even at the slowest that it can be.";

/// `None` unless the topic has an action that shrinks it.
pub fn partitions(topic: &TopicReview) -> Option<Owned> {
    let enough = Some(topic.planned_partitions()).filter(|count| *count < topic.partitions)?;
    let reason = format!("{} {AT_WORST} It takes a new topic.", counted(enough, "partition"));
    Some((
        topic.owner.clone(),
        Spare { name: topic.topic.clone(), has: topic.partitions, enough, reason },
    ))
}

pub fn consumers(spare: SpareConsumers) -> Owned {
    let SpareConsumers { group, owner, enough, is_by_load } = spare;
    let reason = if is_by_load {
        format!("{} {AT_WORST}", counted(enough, "consumer"))
    } else {
        format!(
            "It reads {}, and only one consumer can read each.",
            counted(group.all_partitions, "partition")
        )
    };
    (owner, Spare { name: group.name.clone(), has: group.facts.members, enough, reason })
}
