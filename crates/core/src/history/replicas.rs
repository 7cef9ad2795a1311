//! Follows every topic's replicas from sample to sample, internal and excluded topics too.
//!
//! Kafka's metadata does not mark a reassignment. It shows as a replica list that keeps its brokers and
//! gains others, which are not yet in sync. Nothing here is saved.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::clock::HistoryTime;
use super::topic::TopicHistory;
use crate::model::disk::LogDir;
use crate::model::observation::{PartitionLayout, Sample};
use crate::model::replicas::{ClusterReplicas, Copying, PartitionSizes, replication_factor};
use crate::model::{BrokerId, Name, Replicas};

#[derive(Debug, Default)]
pub struct ReplicaHistory {
    pub known: ClusterReplicas,
    /// The brokers that some replica list names.
    pub holders: BTreeSet<BrokerId>,
    /// As of the latest sample.
    layouts: BTreeMap<Name, Arc<[PartitionLayout]>>,
    sizes_read: HistoryTime,
}

impl ReplicaHistory {
    pub fn learn(&mut self, sample: &Sample, topics: &BTreeMap<Name, TopicHistory>) {
        if sample.other_topics.is_some() {
            self.known.other_topics.clone_from(&sample.other_topics);
        }
        if !sample.log_dirs.is_empty() {
            self.known.hidden_topics_on.clone_from(&sample.hidden_topics_on);
        }
        self.known.strict_min_in_sync = sample.strict_min_in_sync;

        let present = topics.iter().filter(|(_, topic)| topic.gone.is_none());
        let sampled = present.filter_map(|(name, topic)| Some((name, topic.layout.as_ref()?)));
        let others = self.known.other_layouts().filter(|(_, layout)| !layout.is_empty());
        let all = sampled.chain(others).map(|(name, layout)| (name.clone(), Arc::clone(layout)));
        let layouts = all.collect();
        if layouts != self.layouts {
            self.follow(layouts);
        }
        let is_up = |id: &BrokerId| sample.brokers.iter().any(|broker| broker.id == *id);
        self.known.emptied_brokers.retain(|id| is_up(id) && !self.holders.contains(id));
    }

    fn follow(&mut self, layouts: BTreeMap<Name, Arc<[PartitionLayout]>>) {
        let mut copying = BTreeMap::new();
        let mut gave_up_replicas = BTreeSet::from_iter(self.known.emptied_brokers.clone());
        self.holders.clear();
        for (name, layout) in &layouts {
            let before = self.layouts.get(name).map_or(&[][..], |layout| layout);
            let factor = replication_factor(layout) as usize;
            let mut of_topic = Copying::new();
            for (partition, index) in layout.iter().zip(0..) {
                self.holders.extend(&partition.replicas);
                let added = match before.get(index as usize) {
                    Some(before) => {
                        gave_up_replicas.extend(missing(&before.replicas, &partition.replicas));
                        being_added(partition, before, self.known.being_copied_to(name, index))
                    }
                    None => seemingly_being_added(partition, factor),
                };
                if !added.is_empty() {
                    of_topic.insert(index, added);
                }
            }
            if !of_topic.is_empty() {
                copying.insert(name.clone(), of_topic);
            }
        }
        self.known.copying = Arc::new(copying);
        self.known.emptied_brokers = gave_up_replicas.into_iter().collect();
        self.layouts = layouts;
    }

    /// To be called when sizes have been read, with the latest log directories of every broker.
    pub fn learn_sizes(&mut self, brokers: &[Arc<[LogDir]>], now: HistoryTime) {
        let mut sizes = BTreeMap::<Name, PartitionSizes>::new();
        for (name, replicas) in brokers.iter().flat_map(|dirs| &**dirs).flat_map(|it| &it.replicas)
        {
            let Some(layout) = self.layouts.get(name) else { continue };
            let largest = &mut sizes.entry(name.clone()).or_default().bytes;
            largest.resize(layout.len(), 0);
            for &(partition, bytes) in replicas {
                if let Some(largest) = largest.get_mut(partition as usize) {
                    *largest = bytes.max(*largest);
                }
            }
        }
        let seconds = now - self.sizes_read;
        for (name, sizes) in &mut sizes {
            let Some(before) = self.known.sizes.get(name) else { continue };
            let rate = |(index, bytes): (usize, &u64)| {
                match before.bytes.get(index).and_then(|earlier| bytes.checked_sub(*earlier)) {
                    Some(grown) if seconds > 0.0 => (grown as f64 / seconds) as u64,
                    // A log that has lost a segment does not show what it took in.
                    _ => before.bytes_per_second.get(index).copied().unwrap_or(0),
                }
            };
            sizes.bytes_per_second = sizes.bytes.iter().enumerate().map(rate).collect();
        }
        self.known.sizes = Arc::new(sizes);
        self.sizes_read = now;
    }
}

/// Those of `brokers` that are not `among` the others.
fn missing(brokers: &[BrokerId], among: &[BrokerId]) -> Replicas {
    brokers.iter().copied().filter(|broker| !among.contains(broker)).collect()
}

fn being_added(
    now: &PartitionLayout,
    before: &PartitionLayout,
    added_before: &[BrokerId],
) -> Replicas {
    let established = missing(&before.replicas, added_before);
    // Kafka drops the old replicas last, so the reassignment has ended if one is gone.
    if !missing(&established, &now.replicas).is_empty() {
        return Replicas::new();
    }
    missing(&missing(&now.replicas, &established), &now.in_sync)
}

/// At first sight, replicas that are out of sync count as new if the partition has that many to spare.
fn seemingly_being_added(partition: &PartitionLayout, factor: usize) -> Replicas {
    if partition.in_sync.len() < factor {
        return Replicas::new();
    }
    missing(&partition.replicas, &partition.in_sync)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::observation::Broker;

    /// Shows it one internal topic on brokers 1 to 3: each partition's replicas, and those in sync.
    fn show(history: &mut ReplicaHistory, partitions: &[(&[BrokerId], &[BrokerId])]) {
        let layout = partitions.iter().map(|&(replicas, in_sync)| PartitionLayout {
            leader: in_sync.first().copied(),
            replicas: replicas.into(),
            in_sync: in_sync.into(),
        });
        let sample = Sample {
            brokers: (1..=3).map(|id| Broker { id, rack: None }).collect(),
            other_topics: Some(Arc::new([("__t".into(), layout.collect())].into())),
            ..Sample::default()
        };
        history.learn(&sample, &BTreeMap::new());
    }

    #[test]
    fn an_added_replica_is_being_copied_until_it_has_once_been_in_sync() {
        let mut history = ReplicaHistory::default();
        let mut copied_to = |replicas, in_sync| {
            show(&mut history, &[(replicas, in_sync)]);
            history.known.being_copied_to("__t", 0).to_vec()
        };
        assert!(copied_to(&[1, 2], &[1, 2]).is_empty());
        assert_eq!(copied_to(&[1, 2, 3], &[1, 2]), [3]);
        assert_eq!(copied_to(&[1, 2, 3], &[1]), [3]);
        assert!(copied_to(&[1, 2, 3], &[1, 2, 3]).is_empty());
        assert!(copied_to(&[1, 2, 3], &[1, 2]).is_empty());
    }

    #[test]
    fn a_replica_that_falls_behind_just_after_its_move_is_not_being_copied() {
        let mut history = ReplicaHistory::default();
        show(&mut history, &[(&[1, 2], &[1, 2])]);
        show(&mut history, &[(&[1, 3], &[1])]);
        assert_eq!(history.known.partitions_being_reassigned(), 0);
    }

    #[test]
    fn at_first_sight_only_a_spare_replica_is_taken_for_a_copy() {
        let mut history = ReplicaHistory::default();
        show(&mut history, &[(&[1, 3, 2], &[1, 2]), (&[1, 2], &[1]), (&[1, 3, 2], &[1])]);
        assert_eq!(history.known.copying["__t"], Copying::from([(0, [3][..].into())]));
    }

    #[test]
    fn a_broker_is_emptied_from_its_last_move_until_it_gets_a_replica_again() {
        let mut history = ReplicaHistory::default();
        let mut emptied = |replicas| {
            show(&mut history, &[(replicas, replicas)]);
            history.known.emptied_brokers.clone()
        };
        assert!(emptied(&[1, 2]).is_empty());
        assert_eq!(emptied(&[1, 3]), [2]);
        assert_eq!(emptied(&[3, 1]), [2]);
        assert_eq!(emptied(&[2, 1]), [3]);
    }
}
