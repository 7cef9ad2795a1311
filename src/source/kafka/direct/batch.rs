//! Joins requests for offsets into one, and takes its reply apart again.

use anyhow::Result;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::list_offsets_response::ListOffsetsTopicResponse;
use kafka_protocol::messages::offset_fetch_request::{
    OffsetFetchRequestGroup, OffsetFetchRequestTopics,
};
use kafka_protocol::messages::offset_fetch_response::OffsetFetchResponseGroup;
use kafka_protocol::messages::{BrokerId, ListOffsetsRequest, OffsetFetchRequest};
use kafka_protocol::protocol::{StrBytes, VersionRange};

use super::link::Link;
use crate::model::Name;
use crate::source::kafka::ffi::Code;
use crate::source::kafka::request::{PartitionOffset, Partitions, Position, Request};

/// Version 8, of Kafka 3.0, is the first to take several groups. Later ones name topics by id.
const FETCH_VERSIONS: VersionRange = VersionRange { min: 8, max: 9 };
/// Version 2 is the first with an isolation level.
const LIST_VERSIONS: VersionRange = VersionRange { min: 2, max: 7 };

/// All that a request reads is dated alike, and one of a broker's few handler threads is busy with
/// it throughout. At these sizes that is some tens of milliseconds.
const MOST_GROUPS: usize = 100;
const MOST_PARTITIONS: usize = 4_000;

/// What ListOffsets takes in place of a time, and of a follower's id.
const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const CONSUMER: BrokerId = BrokerId(-1);

pub fn check_versions(link: &Link) -> Result<()> {
    link.version::<OffsetFetchRequest>(FETCH_VERSIONS)?;
    link.version::<ListOffsetsRequest>(LIST_VERSIONS).map(drop)
}

/// Requests of one kind, to one broker.
pub enum Batch<'a> {
    Committed(&'a [Request]),
    Offsets(Position, &'a [Request]),
}

/// Sorted by name and index, since brokers answer in any order.
pub enum Reply {
    Committed(Vec<OffsetFetchResponseGroup>),
    Offsets(Vec<ListOffsetsTopicResponse>),
}

impl<'a> Batch<'a> {
    /// As many from the front as go together.
    pub fn first_of(requests: &'a [Request]) -> Option<Batch<'a>> {
        let mut partitions = 0;
        match *requests.first()? {
            Request::Committed(..) => {
                let alike = requests.iter().take_while(|r| matches!(r, Request::Committed(..)));
                Some(Batch::Committed(&requests[..alike.take(MOST_GROUPS).count()]))
            }
            Request::Offsets(position, _) => {
                let alike = requests.iter().take_while(|request| {
                    let Request::Offsets(other, topics) = request else { return false };
                    let has_room = partitions < MOST_PARTITIONS;
                    partitions += topics.iter().map(|(_, indices)| indices.len()).sum::<usize>();
                    has_room && *other == position
                });
                Some(Batch::Offsets(position, &requests[..alike.count()]))
            }
            _ => None,
        }
    }

    pub fn requests(&self) -> &'a [Request] {
        let (Batch::Committed(requests) | Batch::Offsets(_, requests)) = self;
        requests
    }

    pub async fn send(&self, link: &mut Link) -> Result<Reply> {
        match *self {
            Batch::Committed(requests) => {
                let mut groups = link.call(&offset_fetch(requests), FETCH_VERSIONS).await?.groups;
                groups.sort_unstable_by(|a, b| a.group_id.cmp(&b.group_id));
                Ok(Reply::Committed(groups))
            }
            Batch::Offsets(position, requests) => {
                let request = list_offsets(position, requests);
                let mut topics = link.call(&request, LIST_VERSIONS).await?.topics;
                topics.sort_unstable_by(|a, b| a.name.cmp(&b.name));
                for topic in &mut topics {
                    topic.partitions.sort_unstable_by_key(|partition| partition.partition_index);
                }
                Ok(Reply::Offsets(topics))
            }
        }
    }
}

impl Reply {
    pub fn answer_to<'a>(&'a self, request: &'a Request) -> Result<Vec<PartitionOffset<'a>>, Code> {
        match (self, request) {
            (Reply::Committed(groups), Request::Committed(name, _)) => committed(groups, name),
            (Reply::Offsets(topics), Request::Offsets(_, asked)) => Ok(offsets(topics, asked)),
            _ => Err(Code::BAD_REPLY),
        }
    }
}

fn text(name: &Name) -> StrBytes {
    name.to_string().into()
}

fn offset_fetch(requests: &[Request]) -> OffsetFetchRequest {
    let topic = |(name, indices): &(Name, Vec<u32>)| {
        OffsetFetchRequestTopics::default()
            .with_name(text(name).into())
            .with_partition_indexes(indices.iter().map(|&index| index as i32).collect())
    };
    let groups = requests.iter().filter_map(|request| {
        let Request::Committed(name, only) = request else { return None };
        let topics = only.as_ref().map(|only| only.iter().map(topic).collect());
        let group = OffsetFetchRequestGroup::default().with_group_id(text(name).into());
        Some(group.with_topics(topics))
    });
    OffsetFetchRequest::default().with_groups(groups.collect())
}

fn list_offsets(position: Position, requests: &[Request]) -> ListOffsetsRequest {
    let time = if position == Position::Start { EARLIEST } else { LATEST };
    let partition = |&index: &u32| {
        ListOffsetsPartition::default().with_partition_index(index as i32).with_timestamp(time)
    };
    let mut topics: Vec<ListOffsetsTopic> = Vec::new();
    for request in requests {
        let Request::Offsets(_, asked) = request else { continue };
        for (name, indices) in asked {
            let partitions = indices.iter().map(partition);
            // A topic may go on from one request into the next.
            match topics.last_mut().filter(|last| last.name.as_str() == &**name) {
                Some(last) => last.partitions.extend(partitions),
                None => topics.push(
                    ListOffsetsTopic::default()
                        .with_name(text(name).into())
                        .with_partitions(partitions.collect()),
                ),
            }
        }
    }
    ListOffsetsRequest::default()
        .with_replica_id(CONSUMER)
        .with_isolation_level(i8::from(position == Position::Stable))
        .with_topics(topics)
}

fn committed<'a>(
    groups: &'a [OffsetFetchResponseGroup],
    name: &str,
) -> Result<Vec<PartitionOffset<'a>>, Code> {
    let found = groups.binary_search_by_key(&name, |group| group.group_id.as_str());
    let group = &groups[found.map_err(|_| Code::BAD_REPLY)?];
    Code::check_broker(group.error_code)?;
    let partitions = group.topics.iter().flat_map(|topic| {
        topic.partitions.iter().map(|partition| PartitionOffset {
            topic: topic.name.as_str().into(),
            index: partition.partition_index as usize,
            offset: offset(partition.error_code, partition.committed_offset),
        })
    });
    Ok(partitions.collect())
}

fn offsets<'a>(
    topics: &[ListOffsetsTopicResponse],
    asked: &'a Partitions,
) -> Vec<PartitionOffset<'a>> {
    let partitions = asked.iter().flat_map(|(name, indices)| {
        let found = topics.binary_search_by_key(&&**name, |topic| topic.name.as_str());
        let answers = found.map_or(&[][..], |found| &topics[found].partitions);
        indices.iter().map(move |&index| {
            let found = answers.binary_search_by_key(&(index as i32), |p| p.partition_index);
            let answer = found.map(|found| &answers[found]).map_err(|_| Code::BAD_REPLY);
            let offset = answer.and_then(|answer| offset(answer.error_code, answer.offset));
            PartitionOffset { topic: (&**name).into(), index: index as usize, offset }
        })
    });
    partitions.collect()
}

/// Brokers write "none" as -1.
fn offset(error: i16, offset: i64) -> Result<Option<i64>, Code> {
    Code::check_broker(error).map(|()| (offset >= 0).then_some(offset))
}

#[cfg(test)]
mod tests {
    use kafka_protocol::messages::list_offsets_response::ListOffsetsPartitionResponse;

    use super::*;

    fn ask(position: Position, indices: std::ops::Range<u32>) -> Request {
        Request::Offsets(position, vec![("orders".into(), indices.collect())])
    }

    fn sizes(mut requests: &[Request]) -> Vec<usize> {
        let mut sizes = Vec::new();
        while let Some(batch) = Batch::first_of(requests) {
            sizes.push(batch.requests().len());
            requests = &requests[batch.requests().len()..];
        }
        sizes
    }

    #[test]
    fn a_batch_is_of_one_kind_and_of_bounded_size() {
        let groups = (0..250).map(|n| Request::Committed(n.to_string().into(), None));
        let ends = (0..20).map(|n| ask(Position::End, 250 * n..250 * (n + 1)));
        let requests: Vec<_> = groups.chain(ends).chain([ask(Position::Start, 0..1)]).collect();
        assert_eq!(sizes(&requests), [100, 100, 50, 16, 4, 1]);
    }

    #[test]
    fn a_topic_that_spans_requests_is_named_once() {
        let requests = [ask(Position::Stable, 0..2), ask(Position::Stable, 2..3)];
        let joined = list_offsets(Position::Stable, &requests);
        assert_eq!((joined.topics.len(), joined.topics[0].partitions.len()), (1, 3));
        assert_eq!((joined.isolation_level, joined.topics[0].partitions[2].timestamp), (1, LATEST));
    }

    #[test]
    fn a_partition_that_is_refused_or_left_out_fails_alone() {
        let answer = |index, error, offset| {
            let answer = ListOffsetsPartitionResponse::default().with_partition_index(index);
            answer.with_error_code(error).with_offset(offset)
        };
        let topic = ListOffsetsTopicResponse::default()
            .with_name(text(&"orders".into()).into())
            .with_partitions(vec![answer(0, 29, -1), answer(2, 0, 7), answer(3, 0, -1)]);
        let (reply, request) = (Reply::Offsets(vec![topic]), ask(Position::End, 0..4));
        let read: Vec<_> = reply.answer_to(&request).unwrap().iter().map(|p| p.offset).collect();
        assert_eq!(read, [Err(Code::TOPIC_DENIED), Err(Code::BAD_REPLY), Ok(Some(7)), Ok(None)]);
    }
}
