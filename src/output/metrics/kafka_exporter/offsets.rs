//! The offsets as they were last read, with none of the history's doubts or corrections.

use std::collections::BTreeMap;
use std::sync::Arc;

use partwise_core::model::observation::{GroupType, PartitionLayout, Reading, Sample};
use partwise_core::model::policy::is_internal_topic;
use partwise_core::model::read_plan::ReadPlan;
use partwise_core::model::{BrokerId, Name, Offsets};

/// What failed to be read is left out.
#[derive(Debug, Default, PartialEq)]
pub struct LatestOffsets {
    /// Those that are up, each with its `host:port` if that is known.
    pub(super) brokers: Vec<(BrokerId, Option<String>)>,
    pub(super) topics: BTreeMap<Name, TopicOffsets>,
    pub(super) groups: BTreeMap<Name, Arc<GroupOffsets>>,
}

#[derive(Debug, PartialEq)]
pub(super) struct TopicOffsets {
    id: Option<Name>,
    pub start: Offsets,
    pub end: Offsets,
    pub layout: Arc<[PartitionLayout]>,
}

#[derive(Debug, PartialEq)]
pub(super) struct GroupOffsets {
    pub members: usize,
    /// Only topics that have a commit.
    pub committed: Vec<(Name, Offsets)>,
}

impl LatestOffsets {
    /// Adds what partwise itself has no use for: Kafka's own topics, and every start offset each time.
    pub fn widen(&self, plan: &mut ReadPlan) {
        plan.internal_topics = true;
        plan.start_offsets.extend(self.topics.keys().cloned());
        plan.skip_groups.retain(|group| self.groups.contains_key(group));
    }

    /// What is known after a sample that was taken by a widened plan. Kafka's own topics are taken
    /// out of the sample, so that the advice and the recordings are the same as without them.
    pub fn after(
        &self,
        sample: &mut Sample,
        addresses: &BTreeMap<BrokerId, String>,
    ) -> LatestOffsets {
        let topics = sample.topics.iter().filter_map(|(name, reading)| {
            let Reading::Read(topic) = reading else { return None };
            let id = topic.id.clone().or_else(|| self.topics.get(name)?.id.clone());
            let (start, end) = (topic.start.clone().unwrap_or_default(), topic.end.clone());
            let layout = topic.layout.clone().unwrap_or_default();
            Some((name.clone(), TopicOffsets { id, start, end, layout }))
        });
        let topics: BTreeMap<_, _> = topics.collect();
        // Commits go with their topic, also those of a dead group that is not due to be read.
        let same_log = |(name, _): &(Name, Offsets)| {
            topics.get(name).zip(self.topics.get(name)).is_some_and(|(new, old)| new.id == old.id)
        };
        let groups = sample.groups.iter().filter_map(|(name, reading)| {
            let group = match reading {
                Reading::Read(group) => {
                    // A share group has no commits. What stands in for them is partwise's own reckoning.
                    let commits = group.committed.iter().filter(|(_, offsets)| {
                        group.group_type != Some(GroupType::Share)
                            && offsets.iter().any(Option::is_some)
                    });
                    let committed =
                        commits.map(|(topic, at)| (topic.clone(), at.clone())).collect();
                    Arc::new(GroupOffsets { members: group.members.len(), committed })
                }
                Reading::NotAsked => {
                    self.groups.get(name).filter(|old| old.committed.iter().all(same_log))?.clone()
                }
                Reading::Failed => return None,
            };
            Some((name.clone(), group))
        });
        let groups = groups.collect();
        let brokers =
            sample.brokers.iter().map(|it| (it.id, addresses.get(&it.id).cloned())).collect();
        remove_internal_topics(sample);
        LatestOffsets { brokers, topics, groups }
    }
}

fn remove_internal_topics(sample: &mut Sample) {
    sample.topics.retain(|topic, _| !is_internal_topic(topic));
    for reading in sample.groups.values_mut() {
        if let Reading::Read(group) = reading {
            group.committed.retain(|topic, _| !is_internal_topic(topic));
        }
    }
}
