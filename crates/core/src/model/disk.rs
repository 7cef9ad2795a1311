//! Bytes on the brokers' disks: what is read of them, what is known, and what the review says.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::time::Seconds;
use super::{BrokerId, Name};

/// One of a broker's `log.dirs`, as it was read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LogDir {
    pub broker: BrokerId,
    pub path: Name,
    /// Of the file system that it lies on. Brokers before Kafka 3.3 do not say.
    pub size_bytes: Option<u64>,
    pub free_bytes: Option<u64>,
    /// Every log in it, internal and excluded topics too.
    pub log_bytes: u64,
    /// For each topic that partwise may describe, the partitions that it holds, each with its bytes.
    pub replicas: BTreeMap<Name, Vec<(u32, u64)>>,
}

/// An age and a size, of which the first that is reached counts. `None` is never reached.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Limit {
    pub seconds: Option<Seconds>,
    pub bytes: Option<u64>,
}

impl Limit {
    pub fn within(self, other: Limit) -> Limit {
        Limit {
            seconds: self.seconds.into_iter().chain(other.seconds).reduce(f64::min),
            bytes: self.bytes.into_iter().chain(other.bytes).min(),
        }
    }

    /// The size at which a log that takes so many bytes a second reaches it. One that takes none stays empty.
    pub fn reached_at(self, rate: f64) -> Option<f64> {
        let by_size = self.bytes.map(|bytes| if rate > 0.0 { bytes as f64 } else { 0.0 });
        self.seconds.map(|seconds| seconds * rate).into_iter().chain(by_size).reduce(f64::min)
    }
}

/// The settings besides retention that decide how much of a topic lies on the brokers' disks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Storage {
    /// When a segment is closed. Only whole segments are deleted.
    pub segment: Limit,
    /// What a broker keeps on its own disk, if the topic has tiered storage.
    pub local_retention: Option<Limit>,
}

/// What has been measured of one topic's logs.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct OnDisk {
    /// All replicas together, if all were read.
    pub bytes: Option<u64>,
    /// What a message adds to one replica: compressed, with its share of its batch's header.
    pub message_bytes: Option<f64>,
    /// Old messages have left the disk, so the logs have stopped growing unless the traffic does.
    pub trimmed: bool,
}

/// A steady rise of a disk's used space, up to now. It leaves out replicas that are being moved there,
/// and topics that have yet to reach their retention.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rise {
    pub bytes_per_second: f64,
    /// How long it has lasted.
    pub seconds: Seconds,
}

/// How full one of a broker's log directories is, and how long it lasts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct DiskOutlook {
    pub path: Name,
    pub size_bytes: Option<u64>,
    pub free_bytes: Option<u64>,
    /// Every log in it, internal and excluded topics too.
    pub log_bytes: u64,
    /// Absent if it does not fill within what can be foreseen.
    pub days_until_full: Option<f64>,
    /// For how long it is foreseen not to fill. Absent if it does, or if some topic's growth is unknown.
    pub days_at_least: Option<f64>,
}
