//! What a source saw, with the time at which it saw it. These types are not a file format.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::client_metrics::ClientMetrics;
use super::disk::{Limit, LogDir, Storage};
use super::past::Past;
use super::time::{Seconds, Time};
use super::{Assigned, BrokerId, Name, NameMap, Offsets, Replicas};

/// The only input of the pipeline.
#[derive(Debug, Clone, PartialEq)]
pub enum Observation {
    Sample(Sample),
    Probe(Probe),
    /// Time passed, and the cluster gave no answer.
    Silence {
        time: Time,
        error: String,
    },
    /// What applications export, by way of Prometheus.
    ClientMetrics(ClientMetrics),
    /// History from Prometheus.
    Past(Past),
}

impl Observation {
    pub fn time(&self) -> Time {
        match self {
            Observation::Sample(sample) => sample.time,
            Observation::Probe(probe) => probe.time,
            Observation::Silence { time, .. } => *time,
            Observation::ClientMetrics(metrics) => metrics.time,
            Observation::Past(past) => past.time,
        }
    }
}

/// The outcome of asking about something that exists. What is gone has no entry at all.
#[derive(Debug, Clone, PartialEq)]
pub enum Reading<T> {
    /// Boxed, since a sample may list many times more groups than it reads.
    Read(Box<T>),
    NotAsked,
    Failed,
}

impl<T> Reading<T> {
    pub fn of(value: T) -> Reading<T> {
        Reading::Read(Box::new(value))
    }
}

/// One look at the cluster. Committed offsets are read before end offsets.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Sample {
    /// When the last offsets were read, by the wall clock.
    pub time: Time,
    /// The same instant on a clock that never jumps, counted from the start of the process.
    pub uptime: Option<Seconds>,
    /// How long the sample took.
    pub duration: Option<Seconds>,
    pub cluster_id: Option<String>,
    /// The brokers that are up.
    pub brokers: Vec<Broker>,
    /// Every included topic.
    pub topics: NameMap<Reading<TopicSample>>,
    /// Where the internal and the excluded topics live. `None` leaves standing what an earlier sample said.
    pub other_topics: Option<Layouts>,
    /// Every included consumer group, unless `groups_incomplete`.
    pub groups: NameMap<Reading<GroupSample>>,
    /// A broker did not list its groups, so a missing group may still exist.
    pub groups_incomplete: bool,
    /// The brokers' log directories, in order of broker, if they were read this time.
    pub log_dirs: Vec<LogDir>,
    /// The brokers whose `log_dirs` hold topics that partwise may not describe.
    pub hidden_topics_on: Vec<BrokerId>,
    /// A broker is older than Kafka 3.7, and so asks for `min.insync.replicas` even of a partition
    /// that has fewer replicas.
    pub strict_min_in_sync: bool,
    /// The quickest reply of the farthest broker.
    pub round_trip: Option<Seconds>,
    /// The pauses that brokers have asked for since the last sample, because of a quota.
    pub throttled: Seconds,
    /// One line for each read that failed, free of secrets.
    pub errors: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Broker {
    pub id: BrokerId,
    pub rack: Option<String>,
}

/// What was read of one topic. An optional part is `None` where it was not read this time.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TopicSample {
    /// Changes when a topic is deleted and created again.
    pub id: Option<Name>,
    /// When `end` was read, if not at the sample's time.
    pub time: Option<Time>,
    /// High watermarks. Its length is the partition count.
    pub end: Offsets,
    pub start: Option<Offsets>,
    /// With tiered storage, the first offsets on the leaders' own disks.
    pub local_start: Option<Offsets>,
    /// Last stable offsets: how far a `read_committed` consumer may go.
    pub stable: Option<Offsets>,
    pub layout: Option<Arc<[PartitionLayout]>>,
    pub config: Option<TopicConfig>,
    pub records: Option<RecordSample>,
}

/// Where one partition lives. The first replica is the preferred leader.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct PartitionLayout {
    pub leader: Option<BrokerId>,
    pub replicas: Replicas,
    pub in_sync: Replicas,
}

/// By topic. Any topic whose metadata is an error is here too, without partitions.
pub type Layouts = Arc<BTreeMap<Name, Arc<[PartitionLayout]>>>;

/// The topic settings that advice depends on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct TopicConfig {
    /// `None` where records are never deleted for their age.
    pub retention_seconds: Option<Seconds>,
    /// For each partition; `None` where records are never deleted for their size.
    pub retention_bytes: Option<u64>,
    pub compacted: bool,
    pub min_in_sync: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub storage: Option<Storage>,
}

impl TopicConfig {
    /// `None` without tiered storage.
    pub fn local_retention(self) -> Option<Limit> {
        self.storage?.local_retention
    }

    /// How much of a partition a broker keeps on its own disk.
    pub fn kept_locally(self) -> Limit {
        let retention = Limit { seconds: self.retention_seconds, bytes: self.retention_bytes };
        self.local_retention().unwrap_or(retention)
    }
}

/// What a read of a few records showed. Their contents are never kept.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct RecordSample {
    pub records: u32,
    /// Key, value and headers, uncompressed.
    pub mean_bytes: f64,
    pub keyed: bool,
}

/// What was read of one consumer group.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct GroupSample {
    /// When `committed` was read, if not at the sample's time.
    pub time: Option<Time>,
    /// `None` where the source does not say, as in older traces.
    pub group_type: Option<GroupType>,
    /// The broker that holds its members and offsets.
    pub coordinator: Option<BrokerId>,
    pub state: GroupState,
    /// By member id.
    pub members: NameMap<Member>,
    /// By included topic. `None` is a partition without a commit.
    pub committed: NameMap<Offsets>,
}

/// The protocol that a group's members speak, named as `kafka-groups.sh --list` does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum GroupType {
    Classic,
    Consumer,
    /// A queue: any member may be handed any record, and acknowledges it by itself.
    Share,
    Streams,
}

impl GroupType {
    /// In any case, since brokers write `share` and Kafka's tools `Share`.
    pub fn named(name: &str) -> Option<GroupType> {
        GroupType::VARIANTS
            .iter()
            .copied()
            .find(|known| known.into_str().eq_ignore_ascii_case(name))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GroupState {
    Stable,
    /// Any of the states between two assignments, on either protocol.
    Rebalancing,
    /// No members: all have left, or the consumers assign themselves partitions.
    Empty,
    Dead,
    #[default]
    Unknown,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub host: Option<Name>,
    /// Its `client.id`, which often tells the library or the framework.
    pub client_id: Option<Name>,
    /// Partitions by topic. It keeps topics that are excluded or not authorised, since the member
    /// spends time on those too.
    pub assignment: NameMap<Assigned>,
}

impl Member {
    pub fn is_stand_in(&self) -> bool {
        self.client_id.as_deref() == Some(super::client_id::STAND_IN)
    }
}

/// A probe of one group on some partitions of one topic. Those that ran together end together.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Probe {
    /// When it ended.
    pub time: Time,
    pub group: Name,
    pub topic: Name,
    pub partitions: Vec<u32>,
    pub reads: Vec<ProbeRead>,
    /// Requests sent to the brokers. Of probes that ran together, the first has them all.
    pub requests: u32,
    /// It ended early, because brokers were slow or failed.
    pub cut_short: bool,
}

impl Probe {
    /// From its first read to its last.
    pub fn seconds(&self) -> Seconds {
        self.reads
            .first()
            .zip(self.reads.last())
            .map_or(0.0, |(first, last)| last.end_at - first.committed_at)
    }
}

/// Committed offsets, then end offsets, each in the order of [`Probe::partitions`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ProbeRead {
    /// Halfway between the request and its answer.
    pub committed_at: Time,
    pub committed: Offsets,
    pub end_at: Time,
    pub end: Offsets,
}
