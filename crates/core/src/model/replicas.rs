//! What is known of the cluster's replicas, beyond the layouts of the topics that are sampled.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::observation::{Layouts, PartitionLayout};
use super::{BrokerId, Name, Replicas};

/// Groups live in this topic's partitions.
pub const OFFSETS_TOPIC: &str = "__consumer_offsets";

/// By partition, the replicas that a reassignment has added, and that have yet to get in sync.
pub type Copying = BTreeMap<u32, Replicas>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ClusterReplicas {
    /// The internal and the excluded topics. `None` if the source does not tell of them.
    pub other_topics: Option<Layouts>,
    /// The topics that are being reassigned.
    pub copying: Arc<BTreeMap<Name, Copying>>,
    /// Of every topic, where the brokers tell their logs' sizes.
    pub sizes: Arc<BTreeMap<Name, PartitionSizes>>,
    /// Brokers that are up, and whose last replica has been moved away.
    pub emptied_brokers: Vec<BrokerId>,
    /// Brokers that hold topics which partwise may not describe.
    pub hidden_topics_on: Vec<BrokerId>,
    /// A broker asks for `min.insync.replicas` even of a partition that has fewer replicas.
    pub strict_min_in_sync: bool,
}

impl ClusterReplicas {
    pub fn other_layouts(&self) -> impl Iterator<Item = (&Name, &Arc<[PartitionLayout]>)> {
        self.other_topics.iter().flat_map(|topics| topics.iter())
    }

    pub fn partitions_being_reassigned(&self) -> usize {
        self.copying.values().map(Copying::len).sum()
    }

    /// The brokers to which a reassignment is copying the partition.
    pub fn being_copied_to(&self, topic: &str, partition: u32) -> &[BrokerId] {
        let copying = self.copying.get(topic).and_then(|copying| copying.get(&partition));
        copying.map_or(&[], |brokers| brokers)
    }
}

/// Each list has an entry for each of a topic's partitions.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct PartitionSizes {
    /// Of the largest replica.
    pub bytes: Vec<u64>,
    /// How fast that grew between the last two reads. Empty after only one.
    pub bytes_per_second: Vec<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct UnhealthyPartitions {
    pub offline: u32,
    pub under_replicated: u32,
    pub non_preferred_leaders: u32,
}

/// The replicas of the partition with the fewest: a reassignment adds some to others for a while.
pub fn replication_factor(layout: &[PartitionLayout]) -> u32 {
    let counts = layout.iter().map(|partition| partition.replicas.len() as u32);
    counts.filter(|count| *count > 0).min().unwrap_or(1)
}
