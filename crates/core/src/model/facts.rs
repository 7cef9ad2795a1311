//! What has been measured: the input of advice. Unknown is `None` throughout.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::bounds::Bounds;
use super::curve::LoadShape;
use super::disk::{LogDir, OnDisk, Rise};
use super::more_consumers::MoreConsumers;
use super::observation::{GroupState, GroupType, PartitionLayout, RecordSample, TopicConfig};
use super::policy::{GroupKind, Parallelism};
use super::replicas::ClusterReplicas;
use super::time::{Seconds, Time, Timestamp};
use super::usual::{Outlook, Pause};
use super::verdict::ResizeFacts;
use super::{BrokerId, Name, NameMap};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Facts {
    pub time: Time,
    pub cluster_id: Option<String>,
    pub sampling: SamplingHealth,
    /// The first and the last daily peak that imports have brought.
    pub imported: Option<(Time, Time)>,
    /// Those that are up, and those that only replica lists name.
    pub brokers: Vec<BrokerFacts>,
    /// Of each broker that has lately described them.
    pub log_dirs: Vec<Arc<[LogDir]>>,
    /// By broker and path. A disk may have several, of different lengths.
    pub disk_rises: BTreeMap<(BrokerId, Name), Vec<Rise>>,
    pub replicas: ClusterReplicas,
    pub topics: NameMap<TopicFacts>,
    pub groups: NameMap<GroupFacts>,
    /// Some group could not be listed or read, and it may read any topic.
    pub groups_unread: bool,
    /// By topic, for those whose partitions or whose groups' members have lately changed.
    pub resizes: BTreeMap<Name, ResizeFacts>,
}

/// How sampling itself is doing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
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
    #[serde(default)]
    pub link: LinkHealth,
}

/// The way to the brokers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct LinkHealth {
    /// To the farthest broker.
    pub round_trip: Option<Seconds>,
    /// The pauses that quotas have asked for since the process started.
    pub throttled_seconds: Seconds,
    pub rules_out_watches: Option<Hindrance>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Hindrance {
    Distance,
    Quota,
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
    /// How much of that lies within `advice.history`, and so is in the peak.
    pub held: Seconds,
    /// Its offsets could not be read lately.
    pub stale: bool,
    /// Messages a second, as of the last sample.
    pub rate: Option<f64>,
    /// Messages a second over the last `peak_window`. Time that was not watched counts as none, so
    /// this can only understate.
    pub window_rate: Option<f64>,
    /// The share of that window which was not watched: at the start, and after an outage.
    pub window_missed: f64,
    /// Watched seconds since the last message.
    pub quiet: Seconds,
    /// The least that the busiest partition's share of the messages can be.
    pub hottest_share: f64,
    /// Messages a second, over `advice.history`.
    pub mean_rate: Option<f64>,
    pub peak: Option<Peak>,
    /// Without it, the peak is taken to last and to come back.
    pub shape: Option<Box<LoadShape>>,
    /// Each partition's share of the messages, over a long window. Empty until that means something.
    pub shares: Vec<f32>,
    /// The busiest partition's share, as a multiple of an even one.
    pub skew_ratio: Option<f64>,
    /// Oldest first, for up to 400 days. Days without samples are missing; the last may be unfinished.
    pub daily_peaks: Arc<[DayPeak]>,
    /// Those of these days that were only partly watched.
    pub partial_days: Vec<i32>,
    pub chart: Arc<Chart>,
    /// Messages between the start and end offsets.
    pub retained_messages: Option<u64>,
    pub layout: Option<Arc<[PartitionLayout]>>,
    pub config: Option<TopicConfig>,
    pub records: Option<RecordSample>,
    pub on_disk: OnDisk,
}

impl TopicFacts {
    /// A partition's share of the topic's messages: as measured, or else an even one.
    pub fn share(&self, partition: usize) -> f64 {
        let even = 1.0 / f64::from(self.partitions.max(1));
        self.shares.get(partition).map_or(even, |share| f64::from(*share))
    }
}

/// The recurring peak: T of the sizing algorithm, before growth.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Peak {
    pub rate: f64,
    /// There are under three days of history, so this is the highest peak, recurring or not.
    pub provisional: bool,
}

/// The highest `peak_window` mean of one UTC day.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DayPeak {
    /// Days since the Unix epoch.
    pub day: i32,
    pub rate: f32,
}

/// Throughput and lag over the recent past, at even steps. `None` is a gap.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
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
    pub group_type: Option<GroupType>,
    pub members: u32,
    /// For how long it has had these members, with these partitions.
    pub members_for: Seconds,
    /// It has been seen committing, and never with members.
    pub assigns_itself: bool,
    /// Its members are, or last were, the threads of a Kafka Streams application.
    pub has_stream_threads: bool,
    /// Members of a stable group that own no partition.
    pub idle_members: u32,
    /// Those of its members that only hold partitions for a test.
    pub stand_ins: u32,
    pub role: Role,
    /// As declared, or else `Scheduled` for a group that has been seen to run as a job.
    pub kind: GroupKind,
    /// Watched seconds without a member or a commit, once that is a window or more.
    pub away: Option<Seconds>,
    /// How long it may be away. `None` if nobody is waiting for it.
    pub patience: Option<Seconds>,
    /// No members and no commit for a long time, or it has a successor.
    pub abandoned: bool,
    /// What to make of it if it commits nothing while messages wait, and the pauses which show that.
    pub outlook: Outlook,
    pub pauses: Arc<[Pause]>,
    /// It is in a pause that it usually makes, or is working off what piled up in one.
    pub behind_as_usual: bool,
    /// It is away for longer than can be explained, but too little is known of it to call that a stall.
    pub may_have_stopped: bool,
    /// The group that has taken its place, as that of a new pod or release does.
    pub successor: Option<Name>,
    /// For how long it has been rebalancing again and again, if it is.
    pub rebalancing: Option<Seconds>,
    /// Topics on which it has offsets, and which its members no longer read.
    pub left_topics: Box<[Name]>,
    /// Its offsets could not be read lately.
    pub stale: bool,
    /// How many messages it works on at a time, if it is running and that is known.
    pub workers: Option<u32>,
    /// As declared, or else as recognised, or else as assumed.
    pub parallelism: Parallelism,
    /// Its clients are known to work on one message at a time, whatever partitions they have.
    pub one_at_a_time: bool,
    /// A share group: its members may outnumber the partitions.
    pub shares_partitions: bool,
    /// It commits without members, and nobody has declared its consumers.
    pub unknown_workers: bool,
    /// Its members also read a topic that can't be seen.
    pub blind: bool,
    /// Workers kept busy at present, going by a time that they divided between topics.
    pub mixed_load: Option<Box<Bounds>>,
    pub more_consumers: MoreConsumers,
    /// The counts of workers with which it has been seen at its limit.
    pub measured_counts: Vec<u32>,
    /// A sentence on one of its client metrics that is not used, and why.
    pub dropped_metric: Option<Box<str>>,
    pub topics: NameMap<SubscriptionFacts>,
}

/// What a group is taken for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    /// It should always be running.
    #[default]
    Service,
    /// It runs at times.
    Job,
    /// One of Kafka's command-line tools.
    Tool,
    /// It has not been seen running, or just once and briefly.
    Unknown,
}

impl GroupFacts {
    /// Whether an assignor can give its topics to different members. A Streams task keeps them together.
    pub fn can_part_its_topics(&self) -> bool {
        !self.has_stream_threads && !self.shares_partitions
    }

    /// A tool, or a reader that came once and went: nothing depends on its keeping up.
    pub fn is_passing(&self) -> bool {
        let has_gone = self.away.is_some() && !self.may_have_stopped;
        self.role == Role::Tool || (self.role == Role::Unknown && has_gone)
    }
}

/// One group on one topic. What is large and rare is boxed, since there may be 100,000 of these.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SubscriptionFacts {
    pub lag: Option<u64>,
    /// How many of the topic's partitions some member has.
    pub owned: u32,
    /// The lag of each partition.
    pub lags: Arc<[Option<u64>]>,
    /// The age of the oldest message that waits, or the least that it can be.
    pub lag_seconds: Option<Seconds>,
    /// That message is older than the history, so `lag_seconds` is only the least.
    pub lag_seconds_at_least: bool,
    /// That message is older than the history, and `lag_seconds` is estimated from the lag and the rate.
    pub lag_seconds_estimated: bool,
    /// Seconds that `lag_seconds` gains each second: 1 for a consumer that has stopped.
    pub lag_seconds_growth: Option<f64>,
    /// Messages that were deleted before the group got to them, and that it is still behind by.
    pub lost_messages: u64,
    /// Set while the start of a log is seen to close in on the group's commit.
    pub closing: Option<Box<Closing>>,
    /// Messages a second that the group gets through.
    pub rate: Option<f64>,
    /// Mean lag over rate: processing, and waiting in the partition and for the next commit.
    pub residence: Option<Seconds>,
    pub catch_up: Option<Seconds>,
    /// The longest that it usually goes without a commit while messages wait.
    pub commit_spacing: Seconds,
    /// As measured, whatever the config says.
    pub processing: Option<Box<ProcessingTime>>,
    /// Why probes gave no figure, if it didn't.
    pub unclear: Option<Unclear>,
    pub slowed: Option<Box<Slowed>>,
    /// Oldest first.
    pub processing_history: Box<[PastTime]>,
    /// The time was measured with so many workers, and those added since may have added nothing.
    pub measured_with_fewer: Option<u32>,
    /// The least that the busiest worker's share of the messages can be.
    pub busiest_share: f64,
    /// Lag has grown for a whole window on partitions that are being worked on.
    pub lag_grows: bool,
    /// Messages wait for longer than commits and sampling explain.
    pub behind: bool,
    /// It is behind, and well above its mean lag of the last window.
    pub falling_behind: bool,
    /// Its members were all gone a moment ago, so its lag has no trend yet.
    pub interrupted: bool,
    pub stall: Option<Box<Stall>>,
    /// A partition on which an open transaction holds the group up.
    pub blocked_partition: Option<u32>,
    /// Messages arrive for its members, and it has no commit on the topic at all.
    pub never_commits: bool,
    /// No message comes, and it has read all but the files that a sink has yet to fill.
    pub only_holds_back: bool,
    pub anomalies: Option<Box<Anomalies>>,
}

/// What is amiss with a group's offsets or its assignment on one topic.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Anomalies {
    /// Partitions that get messages, and that no member has.
    pub unowned: Vec<u32>,
    /// Partitions whose commit lies beyond their end.
    pub beyond_end: Vec<u32>,
    /// Messages by which the offsets lately went back, or leapt ahead.
    pub rewound: Option<u64>,
    pub skipped: Option<u64>,
    /// Messages that it has lost to retention within the last day, and has since moved past.
    pub lost: Option<u64>,
}

/// The start of a partition's log, closing in on a group's commit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Closing {
    /// Until it gets there, at the present pace.
    pub seconds: Seconds,
    /// The share of the partition's messages that the group has yet to read.
    pub lag_share: f64,
}

impl SubscriptionFacts {
    pub fn anomalies(&self) -> &Anomalies {
        static NONE: Anomalies = Anomalies {
            unowned: Vec::new(),
            beyond_end: Vec::new(),
            rewound: None,
            skipped: None,
            lost: None,
        };
        self.anomalies.as_deref().unwrap_or(&NONE)
    }

    pub fn processing(&self) -> Option<ProcessingTime> {
        self.processing.as_deref().copied()
    }
}

/// Why the bounds of a processing time stay wide.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unclear {
    /// The backlog is older than the history, and could be a deliberate delay.
    OldBacklog,
    /// The workers divide their time between topics.
    SharedWorkers,
    /// Messages are cheaper than a probe can resolve.
    TooCheap,
    /// Messages wait in a way that a delay or the filling of batches explains as well as work does.
    Waits,
    /// Each poll has a cost of its own, so the consumer is busy however few messages come.
    SmallBatches,
    /// Commits went back and forth.
    OutOfOrder,
    /// Commits are too rare for a probe to catch many.
    RareCommits,
}

/// A consumer that is slower than it was, and has been for less than a day.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Slowed {
    pub before: ProcessingTime,
    pub for_seconds: Seconds,
    /// The lower bound shows it, and not just the estimate.
    pub proven: bool,
    /// When the deploy ended that it came with.
    pub deploy: Option<Time>,
}

/// The processing time on one day, or in the part of a day between deploys.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct PastTime {
    pub since: Timestamp,
    /// It begins with a deploy.
    pub deploy: bool,
    pub lower: Seconds,
    pub estimate: Seconds,
    pub upper: Seconds,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Stall {
    pub partitions: Vec<u32>,
    /// Of the member that owns the first of them.
    pub host: Option<Name>,
    pub client_id: Option<Name>,
    /// Where it stands on the first of them. `None` before its first commit there.
    pub offset: Option<i64>,
    pub seconds: Seconds,
    /// No member has any partition of the topic.
    pub is_unassigned: bool,
}

/// What a processing time rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Basis {
    Configured,
    Backlog,
    Probe,
    Bound,
    Client,
}

/// Seconds that one worker spends on one message.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ProcessingTime {
    pub basis: Basis,
    pub lower: Option<Seconds>,
    pub estimate: Option<Seconds>,
    pub upper: Option<Seconds>,
    /// How long ago the evidence was last seen.
    pub age: Option<Seconds>,
}

impl ProcessingTime {
    pub fn bounds(&self) -> Bounds {
        Bounds { lower: self.lower, estimate: self.estimate, upper: self.upper }
    }

    /// The estimate, or failing that the lower bound.
    // Inlined behind an `Option`, LLVM picks one of the two by address before it has checked that the
    // `Option` holds anything, and the program crashes: https://github.com/rust-lang/rust/issues/159035.
    #[inline(never)]
    pub fn likely(&self) -> Option<Seconds> {
        self.estimate.or(self.lower)
    }
}
