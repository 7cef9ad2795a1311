//! The remedies that add partitions: for a shortage now, and for one that growth will bring.

use super::dangers::{self, Danger};
use super::{Cure, Plan, Remedy};
use crate::advice::assess::{Demand, GroupAssessment, TopicAssessment, keys, streams};
use crate::model::condition::{ActionKind, Condition};
use crate::model::review::Status;

/// Taking a topic to more partitions.
#[derive(Debug, Clone)]
pub struct Enlargement<'a> {
    pub partitions: u32,
    pub dangers: Vec<Danger<'a>>,
}

/// Growing a topic that is under-partitioned.
#[derive(Debug, Clone)]
pub struct Growth<'a> {
    pub enlargement: Enlargement<'a>,
    /// The time at which the group's work would fit today's partitions, so that none need be added.
    pub instead: Option<Cure>,
    /// The time that it takes even on the new partitions, where the topic may not have enough.
    pub besides: Option<Cure>,
}

/// Why a topic is not grown for a group that needs it to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cap {
    /// The group's rule has `sizes = false`.
    GroupHasNoSay,
    MadeByStreams,
    TopicRule,
}

impl Cap {
    pub fn of(demand: &Demand) -> Cap {
        if streams::is_internal(demand.name) { Cap::MadeByStreams } else { Cap::TopicRule }
    }
}

/// For a topic that is under-partitioned. Where it may have no more, its groups must get faster.
pub fn grow<'a>(topic: &TopicAssessment<'a>) -> Option<Remedy<'a>> {
    let size = topic.size.as_ref()?;
    let is_short = |group: &&GroupAssessment| {
        group.subscription.sizes && group.status == Status::UnderPartitioned
    };
    let group = topic.sizer().filter(is_short).or_else(|| topic.groups.iter().find(is_short));
    let name = group.map(GroupAssessment::name);
    let now = topic.demand.partitions();
    if size.advised <= now {
        let bytes_are_capped = group.is_none() && size.wanted != size.advised;
        let remedy = Remedy::new(&Condition::UnderPartitioned, None, Plan::MoveTraffic)?;
        return bytes_are_capped.then(|| remedy.of_kind(ActionKind::SpeedUp));
    }
    let cure = |partitions: u32| {
        Cure::new(&group?.subscription, keys::like_even(topic.demand.facts, partitions))
    };
    let besides = cure(size.advised);
    let instead = if besides.is_none() && bytes_fit(topic.demand) { cure(now) } else { None };
    let growth = Growth { enlargement: enlargement(topic, size.advised), instead, besides };
    Remedy::new(&Condition::UnderPartitioned, name, Plan::Grow(Box::new(growth)))
}

/// Whether today's partitions carry the bytes of the peak.
fn bytes_fit(demand: &Demand) -> bool {
    let figures = demand.in_bytes(demand.measured_peak()).zip(demand.rule.partition_bandwidth());
    figures.is_none_or(|(all, each)| all * demand.growth <= each * f64::from(demand.partitions()))
}

/// For a topic that growth will soon make under-partitioned.
pub fn grow_ahead<'a>(topic: &TopicAssessment<'a>) -> Option<Remedy<'a>> {
    let outgrowth = topic.outgrowth?;
    let (kind, plan) = match outgrowth.partitions.and(grown_count(topic)) {
        Some(to) => (
            ActionKind::PlanPartitions,
            Plan::GrowAhead(outgrowth, Box::new(enlargement(topic, to))),
        ),
        None if outgrowth.is_hot => (ActionKind::FixSkew, Plan::PrepareOtherwise(outgrowth, None)),
        None => {
            (ActionKind::SpeedUp, Plan::PrepareOtherwise(outgrowth, Some(Cap::of(topic.demand))))
        }
    };
    Some(Remedy::new(&Condition::Outgrowing, None, plan)?.of_kind(kind))
}

/// For a topic that grows only because a what-if says so, or along with one that it may be joined with.
pub fn grow_as_imposed<'a>(topic: &TopicAssessment<'a>) -> Option<Remedy<'a>> {
    let plan =
        Plan::GrowAsImposed(Box::new(enlargement(topic, topic.imposed.and(grown_count(topic))?)));
    Remedy::new(&Condition::UnderPartitioned, None, plan)
}

fn grown_count(topic: &TopicAssessment) -> Option<u32> {
    topic.recommended().filter(|count| *count > topic.demand.partitions())
}

fn enlargement<'a>(topic: &TopicAssessment<'a>, partitions: u32) -> Enlargement<'a> {
    Enlargement { partitions, dangers: dangers::of_growing(topic, partitions) }
}
