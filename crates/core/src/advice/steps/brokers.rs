//! The conditions that end the steps of a reassignment. Each is `None` while some topic's replicas are unknown.

use crate::model::facts::Facts;
use crate::model::observation::PartitionLayout;
use crate::model::{BrokerId, Name};

/// Kafka's tool starts all of a plan's moves in one request. So they have all ended once one of them has,
/// and none is under way.
pub fn is_reassigned(
    facts: &Facts,
    topic: &Name,
    partition: u32,
    replicas: &[BrokerId],
) -> Option<bool> {
    let layouts = layouts(facts)?;
    let layout = layouts.iter().find(|(name, _)| *name == topic).map(|(_, layout)| layout);
    let found = layout.and_then(|layout| layout.get(partition as usize));
    // A topic that has been deleted has nothing left to move.
    let has_moved = found.is_none_or(|found| found.replicas[..] == *replicas);
    Some(has_moved && facts.replicas.copying.is_empty())
}

pub fn has_preferred_leaders(facts: &Facts) -> Option<bool> {
    every_partition(facts, |partition| {
        let preferred = partition.replicas.first().filter(|id| partition.in_sync.contains(id));
        partition.leader.is_none() || preferred.is_none_or(|id| partition.leader == Some(*id))
    })
}

pub fn are_empty(facts: &Facts, brokers: &[BrokerId]) -> Option<bool> {
    facts.replicas.other_topics.as_ref()?;
    let holds_hidden = brokers.iter().any(|id| facts.replicas.hidden_topics_on.contains(id));
    let is_elsewhere = |at: &PartitionLayout| !brokers.iter().any(|id| at.replicas.contains(id));
    Some(every_partition(facts, is_elsewhere)? && !holds_hidden)
}

pub fn are_stopped(facts: &Facts, brokers: &[BrokerId]) -> bool {
    !facts.brokers.iter().any(|broker| broker.up && brokers.contains(&broker.id))
}

fn every_partition(facts: &Facts, test: impl Fn(&PartitionLayout) -> bool) -> Option<bool> {
    Some(layouts(facts)?.into_iter().flat_map(|(_, layout)| layout).all(test))
}

fn layouts(facts: &Facts) -> Option<Vec<(&Name, &[PartitionLayout])>> {
    let sampled = facts.topics.iter().map(|(name, topic)| (name, topic.layout.as_ref()));
    let others = facts.replicas.other_layouts().map(|(name, layout)| (name, Some(layout)));
    let known = sampled.chain(others).map(|(name, layout)| {
        layout.filter(|layout| !layout.is_empty()).map(|layout| (name, &layout[..]))
    });
    known.collect()
}
