//! The figures by which a group is compared with itself.

use crate::model::facts::{GroupFacts, SubscriptionFacts, TopicFacts};
use crate::model::time::Seconds;
use crate::model::verdict::Figures;

/// How a group is doing on a topic, with what only the rules need.
#[derive(Debug, Clone, Copy)]
pub struct Usual {
    pub figures: Figures,
    pub least_processing_seconds: Option<Seconds>,
}

impl Usual {
    pub fn of(group: &GroupFacts, reader: &SubscriptionFacts, topic: &TopicFacts) -> Option<Usual> {
        let time = reader.processing();
        let figures = Figures {
            members: group.members,
            arriving: topic.rate?,
            messages_per_second: reader.rate?,
            processing_seconds: time.and_then(|time| time.estimate),
            lag: reader.lag?,
            behind: reader.lag_grows || (reader.behind && reader.catch_up.is_none()),
        };
        Some(Usual { figures, least_processing_seconds: time.and_then(|time| time.lower) })
    }
}
