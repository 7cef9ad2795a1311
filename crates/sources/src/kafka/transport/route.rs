//! Which transport carries a request to a broker.

use super::request::{LogPosition, Request};
use partwise_core::model::Name;
use partwise_core::model::observation::GroupType;

/// What the user loses without direct connections, to follow "librdkafka alone" in a sentence.
pub(crate) const LIBRDKAFKA_ALONE: &str =
    "takes more requests and CPU, and can't read disks, share groups or Streams groups";

/// How one broker is read. It follows from the settings and from the requests that the broker offers.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, derive_more::Display)]
pub enum Route {
    #[display("over direct connections")]
    Direct,
    /// The broker takes direct connections, but can't be asked about several groups at once.
    #[display(
        "through librdkafka, but for its disks (it lacks requests that came with Kafka 3.0), \
         which takes more requests and CPU"
    )]
    Unbatched,
    #[display("through librdkafka alone ({reason}), which {LIBRDKAFKA_ALONE}")]
    Librdkafka { reason: Name },
}

pub(super) enum Transport {
    Direct,
    Librdkafka,
}

impl Route {
    /// `None` if nothing on this route can carry the request.
    pub(super) fn transport(&self, request: &Request) -> Option<Transport> {
        match request {
            Request::ListShareAndStreamsGroups
            | Request::ShareOffsets(_)
            | Request::DescribeLogDirs
            | Request::ListOffsets(LogPosition::LocalStart, _)
            | Request::DescribeGroup(_, GroupType::Share | GroupType::Streams) => match self {
                Route::Direct | Route::Unbatched => Some(Transport::Direct),
                Route::Librdkafka { .. } => None,
            },
            Request::OffsetFetch(..)
            | Request::ListOffsets(..)
            | Request::DescribeGroup(_, GroupType::Classic) => match self {
                Route::Direct => Some(Transport::Direct),
                Route::Unbatched | Route::Librdkafka { .. } => Some(Transport::Librdkafka),
            },
            Request::DescribeCluster
            | Request::ListGroups
            | Request::DescribeGroup(_, GroupType::Consumer)
            | Request::DescribeConfigs(..)
            | Request::DescribeTopics(_) => Some(Transport::Librdkafka),
        }
    }
}
