//! What brokers can be asked and what they answer, whichever transport carries it.

use std::borrow::Cow;
use std::time::Instant;

use partwise_core::model::disk::LogDir;
use partwise_core::model::observation::{Broker, GroupState, GroupType, Member};
use partwise_core::model::{BrokerId, Name, NameMap};

use super::librdkafka::code::Code;

/// Partitions by topic. None may come twice.
pub type Partitions = Vec<(Name, Vec<u32>)>;

/// A topic's settings, as keys and values.
pub type ConfigEntries<'a> = Vec<(Cow<'a, str>, Cow<'a, str>)>;

/// A place in a partition's log.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogPosition {
    Start,
    /// The first offset on the broker's own disk. Tiered storage holds those before it.
    LocalStart,
    /// The last stable offset.
    Stable,
    /// The high watermark.
    End,
}

#[derive(Debug, Clone)]
pub enum Request {
    DescribeCluster,
    /// The groups that the broker coordinates, on the classic and the consumer protocol.
    ListGroups,
    ListShareAndStreamsGroups,
    DescribeGroup(Name, GroupType),
    ShareOffsets(Name),
    /// A group's committed offsets: on these partitions, or on all that have one.
    OffsetFetch(Name, Option<Partitions>),
    /// The answer lists the partitions in the same order.
    ListOffsets(LogPosition, Partitions),
    /// These settings of these topics.
    DescribeConfigs(&'static [&'static str], Vec<Name>),
    DescribeTopics(Vec<Name>),
    DescribeLogDirs,
}

impl Request {
    /// The group that it asks about, if it asks about one.
    pub fn group(&self) -> Option<&Name> {
        match self {
            Request::DescribeGroup(name, _)
            | Request::ShareOffsets(name)
            | Request::OffsetFetch(name, _) => Some(name),
            _ => None,
        }
    }
}

/// Names are borrowed from the transport's reply, since most of them are only looked up.
pub enum Answer<'a> {
    Brokers(Vec<Broker>),
    Groups(Vec<ListedGroup<'a>>),
    Members(GroupState, NameMap<Member>),
    /// To `OffsetFetch` and to `ListOffsets`.
    Offsets(Vec<PartitionOffset<'a>>),
    ShareOffsets {
        starts: Vec<PartitionOffset<'a>>,
        lags: Vec<PartitionOffset<'a>>,
    },
    /// By topic.
    Configs(Vec<(Cow<'a, str>, Result<ConfigEntries<'a>, Code>)>),
    /// By topic. The id is 0 if the topic is gone, or the broker is too old to have ids.
    TopicIds(Vec<(Cow<'a, str>, u128)>),
    LogDirs(Vec<LogDir>),
}

/// What came of one request.
pub struct Response<'a> {
    pub broker: BrokerId,
    pub request: &'a Request,
    pub answer: Result<Answer<'a>, Code>,
    /// The best guess at when the broker read its answer: halfway there and back.
    pub at: Instant,
}

impl<'a> Response<'a> {
    pub fn failed(broker: BrokerId, request: &'a Request, code: Code) -> Response<'a> {
        Response { broker, request, answer: Err(code), at: Instant::now() }
    }
}

/// The contents of a response's answer, which must be of one kind: `answer!(response, Offsets)`.
macro_rules! answer {
    ($response:expr, $kind:ident) => {
        match $response.answer {
            Ok(Answer::$kind(contents)) => Ok(contents),
            other => Err(other.err().unwrap_or(Code::BAD_REPLY)),
        }
    };
}
pub(crate) use answer;

pub struct ListedGroup<'a> {
    pub name: Cow<'a, str>,
    pub state: GroupState,
    pub group_type: GroupType,
}

#[derive(Debug, PartialEq)]
pub struct PartitionOffset<'a> {
    pub topic: Cow<'a, str>,
    pub index: usize,
    /// `None` where there is no commit, or the leader gave no answer.
    pub offset: Result<Option<i64>, Code>,
}
