//! The advice for a whole cluster. Every output is a view of it, and its JSON is the public API.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Name;
use super::accepted::Accepted;
use super::capacity::{ClusterCapacity, Date, TopicCapacity};
use super::change::Changes;
use super::concern::{Concern, Trouble};
use super::facts::{PastTime, ProcessingTime, SamplingHealth};
use super::filter::Filter;
use super::finding::Finding;
use super::savings::Savings;
use super::scaling::Desired;
use super::time::{Seconds, Time, Timestamp, as_rfc3339};
use super::usual::UsualReview;
use super::what_if::WhatIf;
use super::worst::Worst;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Review {
    #[serde(with = "as_rfc3339")]
    #[cfg_attr(feature = "schema", schemars(with = "Timestamp"))]
    pub time: Time,
    pub cluster_id: Option<String>,
    pub cluster_name: Option<String>,
    /// The cluster is the demo's simulation.
    pub simulated: bool,
    /// Where it was made from the history in Prometheus: what that holds, and what it can't show.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub imported: Option<String>,
    /// The first and the last day on which Prometheus fills in what partwise did not see itself, for as
    /// long as the last is within `advice.history`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub imported_days: Option<[Date; 2]>,
    pub sampling: SamplingHealth,
    /// Some group could not be listed or read in the latest sample.
    pub groups_unread: bool,
    /// The same for all instances that include and exclude the same topics and groups.
    pub scope: String,
    /// The broker count that advice is aligned to.
    pub brokers: Option<u32>,
    pub what_if: WhatIf,
    /// What speaks against the partition counts that the what-if names.
    pub objections: Vec<String>,
    /// Worst first.
    pub topics: Vec<TopicReview>,
    /// By name.
    pub groups: Vec<GroupSummary>,
    pub cluster: ClusterCapacity,
    /// What can be spared, by owner.
    pub savings: Vec<Savings>,
    /// What `[[accepted]]` entries name, by topic.
    pub accepted: Vec<Accepted>,
    /// A what-if has none.
    pub changes: Option<Changes>,
    /// What it has been narrowed to.
    #[serde(default, skip_serializing_if = "Filter::is_empty")]
    pub filter: Filter,
}

/// A topic's status, or a group's on one topic. The order is worst first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Status {
    UnderPartitioned,
    NeedsConsumers,
    Skewed,
    Lagging,
    Unproven,
    Idle,
    OverPartitioned,
    #[default]
    Learning,
    Ok,
}

impl Status {
    /// Some partition or consumer is proven to be given more than it can do with headroom.
    pub fn is_overload(self) -> bool {
        use Status::*;
        match self {
            UnderPartitioned | NeedsConsumers | Skewed => true,
            Lagging | Unproven | Idle | OverPartitioned | Learning | Ok => false,
        }
    }

    /// The statuses that say that a group does not keep up, or may not, worst first. A topic shows only
    /// its worst, so each of these may hide those after it.
    pub const SHORTFALLS: [Status; 5] = [
        Status::UnderPartitioned,
        Status::NeedsConsumers,
        Status::Skewed,
        Status::Lagging,
        Status::Unproven,
    ];

    /// Whether a topic that shows this status may have `other` too, unseen.
    pub fn may_hide(self, other: Status) -> bool {
        Status::SHORTFALLS.iter().skip_while(|it| **it != self).skip(1).any(|it| *it == other)
    }

    pub fn is_worse_than(self, other: Status) -> bool {
        self < other
    }
}

/// How much is known of the room that is left. The order is worst first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Headroom {
    /// The evidence points to a shortage, but does not prove one.
    LikelyShort,
    #[default]
    Unknown,
    /// A message's cost has only an upper bound, so there may be more room than is shown.
    Bounded,
    Measured,
}

impl Headroom {
    /// Whether it makes a group with this status `likely_short`. Any worse status says more.
    pub fn is_a_doubt_beside(self, status: Status) -> bool {
        self == Headroom::LikelyShort && matches!(status, Status::Unproven | Status::Ok)
    }
}

/// One topic. Here and in its groups, what is large is boxed, since there may be 100,000 of each.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct TopicReview {
    pub topic: Name,
    /// The worst thing about it or its groups. Read this to know whether all is well.
    pub worst: Worst,
    /// Whether its size is right. A topic that is `ok` here can still have troubles.
    pub status: Status,
    pub status_since: Option<Timestamp>,
    /// Worst first.
    pub troubles: Vec<Trouble>,
    /// Those of its troubles, statuses and findings that are accepted.
    pub accepted: Vec<Concern>,
    /// The worst of its live groups'.
    pub headroom: Headroom,
    pub owner: Option<String>,
    pub partitions: u32,
    pub required: Option<u32>,
    pub ideal: Option<u32>,
    /// Unknown while the topic is `learning`, as `drift` is.
    pub recommended: Option<u32>,
    pub drift: Option<i64>,
    pub recommended_producers: Option<u32>,
    pub messages_per_second: Option<f64>,
    /// The recurring peak, before growth.
    pub peak_messages_per_second: Option<f64>,
    pub peak_provisional: bool,
    /// The factor on that peak.
    pub growth: f64,
    pub skew_ratio: Option<f64>,
    /// How many times its peak the topic's partitions are known to take, with headroom.
    pub proven_growth_ratio: Option<f64>,
    /// Its offsets could not be read lately, so the advice is the last known.
    pub stale: bool,
    pub explanation: String,
    pub sizing: Option<Sizing>,
    /// Unknown until the most demanding group has been timed.
    pub delay: Option<Delay>,
    /// Worst first.
    pub groups: Vec<GroupReview>,
    pub findings: Vec<Finding>,
    #[serde(flatten)]
    pub capacity: Box<TopicCapacity>,
}

/// The longest that a message would have waited in the traffic of `advice.history`, times growth, with a
/// consumer on each partition.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Delay {
    pub group: Name,
    /// With today's partitions, and with the recommended ones.
    pub seconds: Seconds,
    pub recommended_seconds: Seconds,
}

/// The inputs from which a topic's ideal partition count was computed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Sizing {
    /// As much of the recurring peak as lasts or causes delay, times the topic's `growth`.
    pub rate: f64,
    pub load_factor: f64,
    pub failure_tolerance: f64,
    pub brokers: u32,
    /// The most demanding group, and its processing time.
    pub group: Option<Name>,
    pub processing_time: Option<ProcessingTime>,
    pub producer_time: Option<Seconds>,
    pub min_consumers: Option<u32>,
    /// The results of the two algorithms. The larger is the ideal.
    pub by_time: Option<u32>,
    pub by_bandwidth: Option<u32>,
    /// The consumers that the algorithm would run on `by_time` partitions. They leave more room than the
    /// advice asks for.
    pub ideal_consumers: Option<u32>,
    /// The consumers' counts on the way to `by_time`.
    pub steps: Option<Steps>,
    /// The count that would be recommended, where the topic's rule does not allow it.
    pub disallowed: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Steps {
    pub minimum: u32,
    pub padded: u32,
    pub aligned: u32,
}

/// The work that a group must keep up with.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Need {
    /// The consumers that it would keep busy all the time.
    pub busy_consumers: f64,
    /// Its two factors. Work that is summed over several topics has none.
    pub messages_per_second: Option<f64>,
    pub processing_seconds: Option<Seconds>,
    /// It is that of the peak, and not of the present.
    pub at_peak: bool,
    /// It rests on a lower bound, so it may be more.
    pub at_least: bool,
}

/// One group on one topic.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct GroupReview {
    pub group: Name,
    /// The worst thing about it on this topic. Read this to know whether all is well.
    pub worst: Worst,
    /// Whether it has the consumers and partitions that it needs, whatever its troubles.
    pub status: Status,
    pub status_since: Option<Timestamp>,
    /// Worst first.
    pub troubles: Vec<Trouble>,
    /// Since when it has had the worst of them.
    pub trouble_since: Option<Timestamp>,
    /// Those of its troubles, statuses and findings that are accepted.
    pub accepted: Vec<Concern>,
    pub headroom: Headroom,
    pub members: u32,
    /// How many messages it works on at a time: by its members, or as declared.
    pub workers: Option<u32>,
    pub lag: Option<u64>,
    pub lag_seconds: Option<Seconds>,
    /// The oldest waiting message is older than the history, so `lag_seconds` is only the least.
    pub lag_seconds_at_least: bool,
    /// That message is older than the history, and `lag_seconds` is estimated from the lag and the rate.
    pub lag_seconds_estimated: bool,
    /// What the group has promised, from the config.
    pub max_lag_seconds: Option<Seconds>,
    /// By partition.
    pub partition_lags: Arc<[Option<u64>]>,
    pub expected_lag: Option<f64>,
    pub catch_up_seconds: Option<Seconds>,
    pub messages_per_second: Option<f64>,
    pub residence_seconds: Option<Seconds>,
    /// The consumers to run. It is the same on each topic of the group.
    pub recommended_consumers: Option<u32>,
    /// The fewest that would keep the headroom if they could share the work evenly.
    pub required_consumers: Option<u32>,
    pub need: Option<Box<Need>>,
    /// While it is `unproven`: the load asked about, over the load that it is known to take.
    pub unproven_ratio: Option<f64>,
    /// The worst status that the evidence neither proves nor rules out. partwise probes such groups first.
    pub in_doubt: Option<Status>,
    pub stalled: bool,
    /// Its offsets or the topic's could not be read lately, so its lag is unknown, and `stalled` is the last known.
    pub stale: bool,
    /// Whether this group has a say in the topic's size.
    pub sizes: bool,
    pub processing_time: Option<Box<ProcessingTime>>,
    /// While it has the finding `consumer_slowed`: the time that a message took before, at most.
    pub earlier_processing_seconds: Option<Seconds>,
    /// By the day and by the deploy, oldest first.
    pub processing_history: Box<[PastTime]>,
    /// Whether more consumers get more done, if that has been seen.
    pub more_consumers_help: Option<bool>,
    pub explanation: String,
    /// Why it is in trouble, if it is. It is a metric's label, so it holds no figure that keeps changing.
    pub cause: Option<String>,
}

impl GroupReview {
    pub fn processing_time(&self) -> Option<ProcessingTime> {
        self.processing_time.as_deref().copied()
    }
}

/// One group, over all its topics.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct GroupSummary {
    pub group: Name,
    /// The worst thing about it on any of its topics.
    pub worst: Worst,
    pub owner: Option<Name>,
    pub members: u32,
    /// The share of its workers' time that the present load takes.
    pub utilization: Option<f64>,
    /// The signal for autoscalers. Unknown for a group that is not live, or can't be read.
    pub desired: Option<Desired>,
    /// The config says that an autoscaler sets its members.
    pub autoscaled: bool,
    /// Unknown for a group that has never let messages wait, or whose `max_pause` or `kind` decides.
    pub usual: Option<Box<UsualReview>>,
}
