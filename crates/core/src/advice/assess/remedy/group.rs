//! What a group's owner should do about it, on one topic.

use super::{Cap, Cure, Plan, Remedy};
use crate::advice::assess::{GroupAssessment, TopicAssessment, headroom, keys};
use crate::model::capacity::Urgency;
use crate::model::concern::Concern;
use crate::model::condition::{ActionKind, Condition, ConditionKind};
use crate::model::disk::Limit;
use crate::model::evidence::{Risk, Skew};

/// `growth` is the remedy that grows the topic, if that is for this group. A condition gets no remedy of
/// its own where one that explains it has one.
pub fn remedies<'a>(
    topic: &TopicAssessment<'a>,
    group: &GroupAssessment<'a>,
    growth: Option<&Remedy<'a>>,
) -> Vec<Remedy<'a>> {
    let is_stalled = group.find(ConditionKind::Stalled).is_some();
    let needs_remedy = |condition: &&Condition| match condition.about().severity {
        // Nothing about its size can be tried until it moves again.
        Concern::Status(_) | Concern::LikelyShort if is_stalled => false,
        _ => growth.is_none_or(|growth| growth.condition != **condition),
    };
    let conditions = group.shown_conditions().filter(needs_remedy);
    let all: Vec<Remedy> = conditions.filter_map(|it| remedy(topic, group, it)).collect();
    let is_explained =
        |remedy: &Remedy| all.iter().chain(growth).any(|it| it.explains(remedy.condition.kind()));
    all.iter().filter(|remedy| !is_explained(remedy)).cloned().collect()
}

fn remedy<'a>(
    topic: &TopicAssessment<'a>,
    group: &GroupAssessment<'a>,
    condition: &Condition,
) -> Option<Remedy<'a>> {
    let subscription = &group.subscription;
    let with = |plan| Remedy::new(condition, Some(group.name()), plan);
    match condition {
        Condition::RetentionRisk(risk) if matches!(**risk, Risk::OffsetsExpire { .. }) => {
            with(Plan::Plain)
        }
        Condition::DataLost { is_over: true, .. } => with(Plan::Plain),
        Condition::RetentionRisk(_) | Condition::DataLost { .. } => with(raise_retention(topic)),
        Condition::Stalled(_) => with(Plan::Restart),
        Condition::MaxLagExceeded { .. } => {
            Some(Remedy { urgency: Urgency::Now, ..with(Plan::CatchUp)? })
        }
        Condition::FarBehind(_) => with(Plan::CatchUp),
        Condition::UnderPartitioned => {
            let (kind, plan) = without_growing_for(topic, group)?;
            Some(with(plan)?.of_kind(kind))
        }
        Condition::NeedsConsumers => with(add_consumers(group)?),
        Condition::Skewed(skew) if matches!(**skew, Skew::Key { .. }) => {
            let hottest = keys::busiest_partition(topic.demand.facts);
            with(Plan::SpreadKeys(
                hottest.and_then(|(_, share)| Cure::new(subscription, 1.0 / share)),
            ))
        }
        // No assignment is even while some members must take one partition more than the others.
        Condition::Skewed(skew)
            if matches!(**skew, Skew::Assignment { .. })
                && group.consumers > Some(subscription.group.facts.consumers()) =>
        {
            Some(with(Plan::AddConsumers(None))?.of_kind(ActionKind::AddConsumers))
        }
        Condition::ConsumerSlowed(slowdown) => {
            slowdown.deploy?;
            let room = subscription.group.usable_workers()? * topic.demand.usable_share();
            let lacks_headroom = subscription.likely_peak() * slowdown.now > room
                || subscription.group.likely_load() > room;
            if lacks_headroom || subscription.facts.lag_grows { with(Plan::Plain) } else { None }
        }
        Condition::Lagging if subscription.is_catching_up() => None,
        Condition::Lagging => with(Plan::Investigate),
        // A stop would add to a backlog that it has on another topic.
        Condition::Unproven | Condition::LikelyShort | Condition::TooQuickToTime
            if is_behind_elsewhere(topic, group) =>
        {
            None
        }
        Condition::TooQuickToTime => {
            let test = Plan::Test(Some(headroom::load_test(subscription)?));
            Some(Remedy { urgency: Urgency::Later, ..with(test)? })
        }
        // One test settles both doubts.
        Condition::Unproven if group.find(ConditionKind::LikelyShort).is_some() => None,
        Condition::Unproven | Condition::LikelyShort => {
            with(Plan::Test(headroom::load_test(subscription)))
        }
        _ => with(Plan::Plain),
    }
}

fn is_behind_elsewhere(topic: &TopicAssessment, group: &GroupAssessment) -> bool {
    let mut topics = group.subscription.group.facts.topics.iter();
    topics.any(|(name, reader)| name != topic.demand.name && reader.behind)
}

/// Doubles the topic's own limits, so that the change can never shorten what the topic keeps.
fn raise_retention<'a>(topic: &TopicAssessment<'a>) -> Plan<'a> {
    match topic.demand.facts.config {
        Some(config) => Plan::RaiseRetention(Limit {
            seconds: config.retention_seconds.map(|seconds| 2.0 * seconds),
            bytes: config.retention_bytes.map(|bytes| bytes.saturating_mul(2)),
        }),
        None => Plan::Plain,
    }
}

/// For a group that is short of partitions, on a topic that grows for another group or not at all.
fn without_growing_for<'a>(
    topic: &TopicAssessment<'a>,
    group: &GroupAssessment<'a>,
) -> Option<(ActionKind, Plan<'a>)> {
    let subscription = &group.subscription;
    let partitions = topic.recommended()?;
    if subscription.sizes && partitions > topic.demand.partitions() {
        let lacks_consumers = group.consumers? > subscription.group.facts.consumers();
        return lacks_consumers.then_some((ActionKind::AddConsumers, Plan::AddConsumersOnceGrown));
    }
    let cap = if subscription.sizes { Cap::of(topic.demand) } else { Cap::GroupHasNoSay };
    Some((ActionKind::SpeedUp, Plan::SpeedUp(Cure::new(subscription, partitions.into())?, cap)))
}

/// `None` while the status only lingers.
fn add_consumers<'a>(group: &GroupAssessment<'a>) -> Option<Plan<'a>> {
    let subscription = &group.subscription;
    let running = subscription.group.facts.consumers();
    let Some((required, to_run)) = subscription.required_consumers().zip(group.consumers) else {
        return Some(Plan::Plain);
    };
    if to_run <= running || (required <= running && !subscription.must_part_its_topics()) {
        return None;
    }
    // Today's consumers do as much as so many with even shares, since the busiest has the most partitions.
    let partitions = subscription.demand.partitions();
    let even_workers = if running > partitions {
        f64::from(running)
    } else {
        f64::from(partitions) / f64::from(partitions.div_ceil(running.max(1)))
    };
    Some(Plan::AddConsumers(Cure::new(subscription, even_workers)))
}
