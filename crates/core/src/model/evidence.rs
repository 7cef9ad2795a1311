//! The figures that the larger conditions carry.

use super::disk::Rise;
use super::facts::{Closing, Stall};
use super::more_consumers::Comparison;
use super::time::{Seconds, Time};
use super::{BrokerId, Name};

/// Some of a topic's partitions.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Portion {
    pub count: u32,
    pub of: u32,
}

/// The age of the oldest message that waits for a group.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Behind {
    pub seconds: Seconds,
    /// The message is older than the history, so its true age may be more.
    pub at_least: bool,
    /// It is older than the history, and its age follows from the lag and the rate.
    pub estimated: bool,
}

/// How a group is about to lose messages.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Risk {
    /// Retention is closing on its oldest unread message. `left` is unknown while the lag is steady.
    Retention { age: Seconds, retention: Seconds, left: Option<Seconds> },
    /// The start of a log is seen to close on its commit, for whatever reason.
    Closing(Closing),
    /// Kafka will forget its offsets, which no retention prevents.
    OffsetsExpire { away: Seconds, left: Seconds },
}

/// A group that commits nothing while messages wait.
#[derive(Debug, Clone, PartialEq)]
pub struct Standstill {
    pub stall: Stall,
    pub presence: Presence,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Presence {
    HasMembers,
    NoMembers,
    /// It has no members, and is a job that should have run by now.
    MissedRun,
    /// It has members, and none of them has the topic any more.
    OnOtherTopics,
}

/// A consumer that takes longer for a message than it did.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Slowdown {
    pub now: Seconds,
    pub before: Seconds,
    /// Only an upper bound of the earlier time is known.
    pub before_at_most: bool,
    pub lasted: Seconds,
    /// When the deploy ended that it came with.
    pub deploy: Option<Time>,
}

/// What shows that a group's consumers share a limit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SharedLimit {
    /// More consumers got little more done. Members that each had several partitions may instead have been
    /// working on those side by side.
    Compared { seen: Comparison, may_be_side_by_side: bool },
    /// Their paces add up to this many messages a second, however they are shared out.
    Capped(f64),
}

/// What gets more than it can do. `busy` is in consumers that are busy all the time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Skew {
    /// The members that have partitions, while `idle` others have none.
    FewMembers { idle: u32, members: u32, busy: f64 },
    /// One member, because of the partitions that it is assigned.
    Assignment { share: f64, busy: f64 },
    /// One partition, because of the keys. Until it is known which, `share` is a lower bound.
    Key { partition: Option<usize>, share: f64, busy: f64, at_peak: bool },
    /// One partition, which gets more bytes than it can carry.
    Bytes { share: f64 },
}

/// A measured bound that a declared processing time lies outside of.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Contradiction {
    AtLeast(Seconds),
    AtMost(Seconds),
}

#[derive(Debug, Clone, PartialEq)]
pub struct FillingDisk {
    pub broker: BrokerId,
    pub path: Name,
    pub free_bytes: u64,
    pub size_bytes: u64,
    pub full_in: Seconds,
    pub filler: Filler,
}

/// What fills a disk.
#[derive(Debug, Clone, PartialEq)]
pub enum Filler {
    /// The topics, by their rates and settings. This one adds the most.
    Topic { name: Name, bytes: f64 },
    /// Something that the settings do not foresee.
    Seen(Rise),
}

/// A budget that is exceeded.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Overrun {
    pub resource: Resource,
    /// By the fullest broker, or by the cluster.
    pub used: f64,
    pub allowed: f64,
    /// It is exceeded only once the advice is applied.
    pub after_advice: bool,
    /// The brokers that exceed it, of all. `None` for a budget of the whole cluster.
    pub brokers: Option<Portion>,
    /// The budget is a service's default, and this is the size of cluster that it holds for.
    pub default_of: Option<&'static str>,
}

/// What a budget limits. The names are its keys in `[capacity]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Resource {
    BrokerReplicas,
    ClusterReplicas,
    ClusterPartitions,
    CompactedPartitions,
    BrokerBandwidth,
    BrokerDisk,
}

/// The brokers with the most and the least of something.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Spread {
    pub fullest: BrokerId,
    pub most: f64,
    pub emptiest: BrokerId,
    pub least: f64,
    pub mean: f64,
}
