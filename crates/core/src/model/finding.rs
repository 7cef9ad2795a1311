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
    DataLost,
    RetentionRisk,
    OfflinePartitions,
    BelowMinInSync,
    Stalled,
    MaxLagExceeded,
    OpenTransaction,
    NeverCommits,
    CommitBeyondEnd,
    UnownedPartitions,
    Rebalancing,
    DownstreamLimit,
    ConsumerSlowed,
    NeedsConsumers,
    Skewed,
    OffsetsRewound,
    Lagging,
    Unproven,
    OffsetsSkipped,
    NotRunning,
    LeftTopic,
    Abandoned,
    UnknownWorkers,
    ConfiguredTimeDisagrees,
    ClientMetricDropped,
    IdleMembers,
    HotPartition,
    Unread,
    Misnamed,
    TopicSwarm,
    BrokerDown,
    DiskFilling,
    OverBudget,
    UnderReplicated,
    AtMinInSync,
    SingleReplica,
    StopsOnBrokerLoss,
    NonPreferredLeaders,
    UnevenSpread,
    UnevenReplicas,
    UnevenLeaders,
    UnevenTraffic,
    NoCloseWatches,
}
