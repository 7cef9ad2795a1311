//! What brokers are asked, whichever connection carries it.

use std::borrow::Cow;

use super::ffi::Code;
use crate::model::Name;

/// Partitions by topic. None may come twice.
pub type Partitions = Vec<(Name, Vec<u32>)>;

/// A place in a partition's log.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Position {
    Start,
    /// The last stable offset.
    Stable,
    /// The high watermark.
    End,
}

#[derive(Debug)]
pub enum Request {
    Brokers,
    /// The consumer groups that the broker coordinates.
    Groups,
    Members(Name),
    /// A group's committed offsets: on these partitions, or on all that have one.
    Committed(Name, Option<Partitions>),
    /// The answer lists the partitions in the same order.
    Offsets(Position, Partitions),
    /// These settings of these topics.
    Configs(&'static [&'static str], Vec<Name>),
    TopicIds(Vec<Name>),
}

/// One partition's part of the answer to `Committed` or `Offsets`.
#[derive(Debug, PartialEq)]
pub struct PartitionOffset<'reply> {
    pub topic: Cow<'reply, str>,
    pub index: usize,
    /// `None` where there is no commit, or the leader gave no answer.
    pub offset: Result<Option<i64>, Code>,
}
