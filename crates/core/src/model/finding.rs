//! Things worth knowing that are not a topic's status.

use serde::{Deserialize, Serialize};

use super::Name;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    /// The group that it concerns, if it concerns one.
    pub group: Option<Name>,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum FindingKind {
    // Statuses that hold besides the one reported.
    NeedsConsumers,
    Skewed,
    Lagging,
    Unproven,
    // A group's behaviour.
    Stalled,
    OpenTransaction,
    ConsumerSlowed,
    DownstreamLimit,
    OffsetsRewound,
    OffsetsSkipped,
    Abandoned,
    UnknownWorkers,
    ConfiguredTimeDisagrees,
    MaxLagExceeded,
    NeverCommits,
    UnownedPartitions,
    CommitBeyondEnd,
    LeftTopic,
    NotRunning,
    ClientMetricDropped,
    Rebalancing,
    // The capacity review.
    HotPartition,
    IdleMembers,
    RetentionRisk,
    DataLost,
    Unread,
    TopicSwarm,
    Misnamed,
    OfflinePartitions,
    UnderReplicated,
    AtMinInSync,
    BelowMinInSync,
    SingleReplica,
    StopsOnBrokerLoss,
    NonPreferredLeaders,
    UnevenSpread,
    UnevenLeaders,
    UnevenReplicas,
    UnevenTraffic,
    BrokerDown,
    OverBudget,
    DiskFilling,
    // The way to the cluster.
    NoCloseWatches,
}
