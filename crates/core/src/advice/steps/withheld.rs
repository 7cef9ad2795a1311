//! When a topic is advised to grow, and the steps are not given: what can't be undone needs present evidence.

use super::commands::{self, quoted};
use super::plan::Plan;
use crate::advice::assess::Context;
use crate::model::concern::Concern;
use crate::model::review::{Status, TopicReview};
use crate::model::step::{Step, StepKind, Until};
use crate::model::time::{DAY, Seconds};
use crate::model::verdict::Outcome;

/// A growth that did not help speaks against another for this long.
const IN_VAIN_FOR: Seconds = 7.0 * DAY;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Withheld {
    /// Kafka would not accept the name, so it came from a trace.
    NoSuchName,
    Stale,
    /// A group that can't be read may read the topic, and would be left out of the steps.
    GroupsUnread,
    WhatIf,
    /// It is short only at the traffic that the configured `growth` supposes.
    Supposed,
    Lingering,
    GrewInVain,
}

/// Whether the latest figures call for more partitions, and not just a status that has yet to end.
pub fn is_proven(topic: &TopicReview) -> bool {
    is_short_at(topic, 1.0)
}

/// Whether it is short with its needs divided by so much.
fn is_short_at(topic: &TopicReview, divisor: f64) -> bool {
    let too_many = |count: Option<u32>| {
        count.is_some_and(|count| f64::from(count) / divisor > f64::from(topic.partitions))
    };
    let mut short = topic.groups.iter().filter(|it| it.status == Status::UnderPartitioned);
    topic.capacity.outgrowing
        || too_many(topic.required)
        || short.any(|group| group.sizes && too_many(group.required_consumers))
}

impl Withheld {
    pub fn of(topic: &TopicReview, plan: &Plan, context: &Context) -> Option<Withheld> {
        let (facts, what_if) = (context.facts, &context.policy.what_if);
        let mut names = plan.parts.iter().flat_map(|part| [part.name, part.new_name()]);
        let is_stale = plan.parts.iter().any(|part| part.facts.stale)
            || plan.readers.iter().any(|reader| reader.facts.stale);
        let last_growth = facts.resizes.get(&topic.topic).and_then(|it| it.on_growth());
        let grew_in_vain = last_growth.is_some_and(|verdict| {
            verdict.outcome == Outcome::DidNotHelp && facts.time - verdict.time.0 < IN_VAIN_FOR
        });
        if !names.all(|name| commands::is_legal(name)) {
            Some(Withheld::NoSuchName)
        } else if facts.sampling.stale || is_stale {
            Some(Withheld::Stale)
        } else if facts.groups_unread {
            Some(Withheld::GroupsUnread)
        } else if what_if.partitions.contains_key(&topic.topic) {
            None
        } else if what_if.is_asked() {
            Some(Withheld::WhatIf)
        } else if grew_in_vain {
            Some(Withheld::GrewInVain)
        } else if !is_proven(topic) {
            Some(Withheld::Lingering)
        } else {
            (!is_short_at(topic, topic.growth.max(1.0))).then_some(Withheld::Supposed)
        }
    }

    /// The one step that stands in for the others.
    pub fn step(self, topic: &TopicReview, to: u32) -> Step {
        let name = &topic.topic;
        let why = match self {
            Withheld::NoSuchName => "Kafka does not allow such a name",
            Withheld::Stale => "partwise has no fresh data on it",
            Withheld::GroupsUnread => "some groups can't be read, and they may read this topic",
            Withheld::WhatIf => "this is a what-if",
            Withheld::Supposed => "it is short only at the growth that the config supposes",
            Withheld::Lingering => "the latest figures no longer prove the shortage",
            Withheld::GrewInVain => "its last growth did not help",
        };
        let can_be_overruled = !matches!(self, Self::NoSuchName | Self::Stale | Self::GroupsUnread);
        let count = format!("{name}={to}");
        let detail =
            format!("To get the steps anyway: partwise report --partitions {}", quoted(&count));
        let what = match topic.capacity.outgrowing {
            true => Concern::Outgrowing,
            false => Status::UnderPartitioned.into(),
        };
        let until = Until::Cleared { topic: Some(name.clone()), group: None, what };
        Step {
            detail: can_be_overruled.then_some(detail),
            owner: topic.owner.clone(),
            topics: vec![name.clone()],
            ..Step::new(StepKind::Wait, format!("Do not grow it yet: {why}"), until)
        }
    }
}
