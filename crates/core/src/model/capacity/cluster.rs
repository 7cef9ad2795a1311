//! What the capacity review says of the cluster as a whole.

use serde::{Deserialize, Serialize};

use super::Action;
use crate::model::BrokerId;
use crate::model::disk::DiskOutlook;
use crate::model::finding::Finding;
use crate::model::replicas::{ClusterReplicas, UnhealthyPartitions};
use crate::model::service::Service;

/// Internal and excluded topics count too, as far as their replicas and sizes go.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ClusterCapacity {
    /// Worst first.
    pub actions: Vec<Action>,
    pub findings: Vec<Finding>,
    /// Empty where a service hides them.
    pub brokers: Vec<BrokerLoad>,
    /// The brokers are those of a what-if, with the load spread evenly over them.
    pub projected: bool,
    /// The sum over the brokers. Unknown until some topic's replicas have been read.
    pub total: Option<Load>,
    pub budget: Budget,
    /// The fewest brokers that keep to the budget: now, and once all the advice is applied.
    pub brokers_needed: Option<u32>,
    pub brokers_needed_after: Option<u32>,
    /// Topics with traffic that the sums of bytes leave out, because their message size is unknown.
    pub topics_without_size: u32,
    /// Of the internal and the excluded topics together.
    pub other_topics: Option<UnhealthyPartitions>,
    pub replicas: ClusterReplicas,
    /// The flags with which Kafka's tools reach this cluster.
    pub tool_flags: String,
    pub service: Option<Service>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct BrokerLoad {
    /// `None` for a broker that a what-if adds.
    pub id: Option<BrokerId>,
    pub rack: Option<String>,
    pub up: bool,
    pub over_budget: bool,
    pub over_budget_after: bool,
    /// Empty where the broker does not describe its log directories.
    pub disks: Vec<DiskOutlook>,
    #[serde(flatten)]
    pub load: Load,
}

/// What one broker carries, or all of them. Traffic is the sum of the topics' peaks, times growth.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Load {
    pub replicas: u64,
    pub leaders: u64,
    /// Once all the advice is applied.
    pub replicas_after: u64,
    pub leaders_after: u64,
    /// What producers write to the partitions that it leads.
    pub peak_messages_per_second: Option<f64>,
    /// From producers, and from the leaders that it follows.
    pub peak_bytes_in_per_second: Option<f64>,
    /// To consumer groups and to followers.
    pub peak_bytes_out_per_second: Option<f64>,
    /// Once retention is full.
    pub disk_bytes: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Budget {
    /// The lower of what is configured and what the cores allow.
    pub broker_replicas: u64,
    pub cluster_replicas: u64,
    pub cluster_partitions: Option<u64>,
    pub broker_bytes_in_per_second: Option<f64>,
    pub broker_disk_bytes: Option<f64>,
}
