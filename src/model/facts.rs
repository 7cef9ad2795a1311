//! What has been measured: the input of advice. Unknown is `None` throughout.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::finding::named_enum;
use super::observation::{GroupState, PartitionLayout, RecordSample, TopicConfig};
use super::time::{Seconds, Time};
use super::{BrokerId, Name};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Facts {
    pub time: Time,
    pub cluster_id: Option<String>,
    pub sampling: SamplingHealth,
    /// Those that are up, and those that only replica lists name.
    pub brokers: Vec<BrokerFacts>,
    pub topics: BTreeMap<Name, TopicFacts>,
    pub groups: BTreeMap<Name, GroupFacts>,
}

/// How sampling itself is doing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SamplingHealth {
    /// When the cluster last answered, in seconds since the Unix epoch.
    pub last_sample: Option<Time>,
    pub sample_duration: Option<Seconds>,
    /// No sample has arrived for several intervals: advice is the last known, and rates are unknown.
    pub stale: bool,
    /// Failed reads and failed samples since the process started.
    pub errors: u64,
    /// What went wrong in the latest attempt, if anything did.
    pub last_error: Option<String>,
    /// Requests that probes have sent since the process started.
    pub probe_requests: u64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct BrokerFacts {
    pub id: BrokerId,
    pub rack: Option<String>,
    pub up: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct TopicFacts {
    pub partitions: u32,
    /// How long the topic has been watched, gaps left out.
    pub watched: Seconds,
    /// Its offsets could not be read lately.
    pub stale: bool,
    /// Messages a second, at present.
    pub rate: Option<f64>,
    /// Messages a second, over `advice.history`.
    pub mean_rate: Option<f64>,
    pub peak: Option<Peak>,
    /// Each partition's share of the messages, over a long window. Empty until that means something.
    pub shares: Vec<f32>,
    /// The busiest partition's share, as a multiple of an even one.
    pub skew_ratio: Option<f64>,
    /// Oldest first, for up to 400 days. Days without samples are missing; the last may be unfinished.
    pub daily_peaks: Arc<[DayPeak]>,
    pub chart: Arc<Chart>,
    /// Messages between the start and end offsets.
    pub retained_messages: Option<u64>,
    pub layout: Option<Arc<[PartitionLayout]>>,
    pub config: Option<TopicConfig>,
    pub records: Option<RecordSample>,
}

/// The recurring peak: T of the sizing algorithm, before growth.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Peak {
    pub rate: f64,
    /// There are under three days of history, so this is the highest peak, recurring or not.
    pub provisional: bool,
}

/// The highest `peak_window` mean of one UTC day.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct DayPeak {
    /// Days since the Unix epoch.
    pub day: i32,
    pub rate: f32,
}

/// Throughput and lag over the recent past, at even steps. `None` is a gap.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Chart {
    /// The start of the first step, in seconds since the Unix epoch.
    pub start: Time,
    pub step: Seconds,
    pub messages_per_second: Vec<Option<f32>>,
    /// The largest lag of any group that is not abandoned.
    pub lag: Vec<Option<f32>>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct GroupFacts {
    pub state: GroupState,
    pub members: u32,
    /// Members of a stable group that own no partition.
    pub idle_members: u32,
    /// No members and no commit for a long time.
    pub abandoned: bool,
    pub topics: BTreeMap<Name, ConsumerFacts>,
}

/// One group on one topic.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ConsumerFacts {
    pub lag: Option<u64>,
    /// The lag of each partition.
    pub lags: Vec<Option<u64>>,
    /// The age of the oldest message that waits, or the least that it can be.
    pub lag_seconds: Option<Seconds>,
    /// Seconds that `lag_seconds` gains each second: 1 for a consumer that has stopped.
    pub lag_seconds_growth: Option<f64>,
    /// The most messages that wait on one partition.
    pub largest_lag: Option<u64>,
    /// Messages that were deleted before the group got to them, and that it is still behind by.
    pub lost_messages: u64,
    /// Messages a second that the group gets through.
    pub rate: Option<f64>,
    pub processing: Option<ProcessingTime>,
}

named_enum! {
    /// What a processing time rests on.
    Basis {
        Configured = "configured",
        Backlog = "backlog",
        Probe = "probe",
        Bound = "bound",
    }
}

/// Seconds that one worker spends on one message.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ProcessingTime {
    pub basis: Basis,
    pub lower: Option<Seconds>,
    pub estimate: Option<Seconds>,
    pub upper: Option<Seconds>,
    /// How long ago the evidence was last seen.
    pub age: Option<Seconds>,
}
