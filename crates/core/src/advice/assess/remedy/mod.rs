//! What to do about each condition of a topic and of its groups.
//!
//! A condition's row in [`ConditionKind::about`] names its kind of remedy. For most, that is all there
//! is to decide. The others get a [`Plan`] with their figures from the modules here.

mod cure;
mod dangers;
mod group;
mod partitions;

pub use self::cure::Cure;
pub use self::dangers::Danger;
pub use self::partitions::{Cap, Enlargement, Growth};
use super::{LoadTest, Outgrowth, TopicAssessment, usage};
use crate::model::Name;
use crate::model::capacity::Urgency;
use crate::model::concern::Concern;
use crate::model::condition::{ActionKind, Condition, ConditionKind};
use crate::model::disk::Limit;
use crate::model::review::Status;

#[derive(Debug, Clone)]
pub struct Remedy<'a> {
    pub kind: ActionKind,
    pub urgency: Urgency,
    /// The condition that it is for, and the name by which it can be accepted.
    pub condition: Condition,
    pub answers: Concern,
    /// The group that it concerns, if it concerns one.
    pub group: Option<&'a Name>,
    pub plan: Plan<'a>,
}

#[derive(Debug, Clone)]
pub enum Plan<'a> {
    /// The condition says it all.
    Plain,
    /// Raise the topic's retention to these limits.
    RaiseRetention(Limit),
    Restart,
    CatchUp,
    /// Add partitions for today's peak.
    Grow(Box<Growth<'a>>),
    /// Add partitions before growth uses them up.
    GrowAhead(Outgrowth, Box<Enlargement<'a>>),
    /// Add partitions because a what-if or a join calls for them.
    GrowAsImposed(Box<Enlargement<'a>>),
    /// The same growth is coming, and more partitions would not help or are not allowed.
    PrepareOtherwise(Outgrowth, Option<Cap>),
    /// Run more consumers now, or else make them as fast as the cure says.
    AddConsumers(Option<Cure>),
    /// Run more consumers on the partitions that are added for another group.
    AddConsumersOnceGrown,
    /// Make the group faster, since the topic can't grow for it.
    SpeedUp(Cure, Cap),
    /// The topic's bytes need more partitions than it may have.
    MoveTraffic,
    /// Spread the keys, or else make the group as fast as the cure says.
    SpreadKeys(Option<Cure>),
    Investigate,
    /// `None` where no stop is both safe and long enough.
    Test(Option<LoadTest>),
    /// Move to a new topic with so many partitions.
    Shrink(u32),
}

impl<'a> Remedy<'a> {
    /// The condition's usual kind of remedy, with this plan. `None` if it has none.
    fn new(condition: &Condition, group: Option<&'a Name>, plan: Plan<'a>) -> Option<Remedy<'a>> {
        let about = condition.about();
        let kind = about.remedy.filter(|kind| !kind.is_for_the_cluster())?;
        let condition = condition.clone();
        Some(Remedy {
            kind,
            urgency: kind.urgency(),
            condition,
            answers: about.severity,
            group,
            plan,
        })
    }

    /// The same remedy, as another kind than is usual for its condition.
    fn of_kind(self, kind: ActionKind) -> Remedy<'a> {
        Remedy { kind, urgency: kind.urgency(), ..self }
    }

    /// The partitions that the topic then has, if the remedy changes them.
    pub fn partitions(&self) -> Option<u32> {
        match &self.plan {
            Plan::Grow(growth) => Some(growth.enlargement.partitions),
            Plan::GrowAhead(_, enlargement) | Plan::GrowAsImposed(enlargement) => {
                Some(enlargement.partitions)
            }
            Plan::Shrink(partitions) => Some(*partitions),
            _ => None,
        }
    }

    fn explains(&self, kind: ConditionKind) -> bool {
        self.condition.kind().explains(kind)
    }
}

/// The topic's own remedies and its groups', most urgent first.
pub fn for_topic<'a>(topic: &TopicAssessment<'a>) -> Vec<Remedy<'a>> {
    let own = topic.conditions.iter().filter_map(|(group, it)| for_condition(topic, *group, it));
    let mut remedies: Vec<Remedy> = own.collect();
    if remedies.iter().all(|remedy| remedy.partitions().is_none()) {
        remedies.extend(partitions::grow_as_imposed(topic));
    }
    // A what-if's own counts are judged by themselves.
    if topic.imposed.is_none() && !topic.demand.context.policy.what_if.partitions.is_empty() {
        remedies.retain(|remedy| remedy.partitions().is_none());
    }
    let growth = remedies.iter().find(|remedy| matches!(remedy.plan, Plan::Grow(_))).cloned();
    for group in &topic.groups {
        let its_growth = growth.as_ref().filter(|remedy| remedy.group == Some(group.name()));
        remedies.extend(group::remedies(topic, group, its_growth));
    }
    remedies.sort_by_key(|remedy| (remedy.urgency, remedy.kind));
    remedies
}

fn for_condition<'a>(
    topic: &TopicAssessment<'a>,
    group: Option<&'a Name>,
    condition: &Condition,
) -> Option<Remedy<'a>> {
    let plan = match condition {
        Condition::UnderPartitioned => return partitions::grow(topic),
        Condition::Outgrowing => return partitions::grow_ahead(topic),
        Condition::OverPartitioned => {
            Plan::Shrink(topic.recommended().filter(|to| *to < topic.demand.partitions())?)
        }
        // A group that is skewed has the remedy, with its figures.
        Condition::Skewed(_) if topic.groups.iter().any(|it| it.status == Status::Skewed) => {
            return None;
        }
        Condition::Idle if usage::holds_state(topic.demand) => return None,
        _ => Plan::Plain,
    };
    Remedy::new(condition, group, plan)
}
