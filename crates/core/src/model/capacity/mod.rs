//! The capacity review's settings and results.

mod action;
mod cluster;
mod policy;
mod topic;

pub use action::{Action, Caution, CautionKind, Urgency};
pub use cluster::{BrokerLoad, Budget, ClusterCapacity, Load};
pub use policy::CapacityPolicy;
pub use topic::{
    BusiestDay, Check, Checklist, DailyPeaks, DataLoss, Date, Disk, Forecast, MessageSize,
    Replication, SizeBasis, TopicCapacity, Trend, Verdict,
};
