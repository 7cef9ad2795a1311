//! The requests for committed offsets and for the ends of logs.

use anyhow::Result;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::offset_fetch_request::{
    OffsetFetchRequestGroup, OffsetFetchRequestTopics,
};
use kafka_protocol::messages::{ListOffsetsRequest, OffsetFetchRequest};
use kafka_protocol::protocol::{StrBytes, VersionRange};
use partwise_core::model::{BrokerId, Name};

use super::api::{Api, ByGroup, of_group};
use crate::kafka::transport::librdkafka::code::Code;
use crate::kafka::transport::request::{Answer, LogPosition, PartitionOffset, Request};
use crate::kafka::transport::wire::{Call, Reader, text};

/// Partitions in one request, which take a broker about as long as 100 groups do.
const MOST_PARTITIONS: usize = 4_000;

/// What ListOffsets takes in place of a time, and of a follower's id.
const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const EARLIEST_LOCAL: i64 = -4;
const CONSUMER: BrokerId = -1;

/// Offsets by topic and partition index.
pub type ByTopic = Vec<(StrBytes, Vec<(i32, Result<Option<i64>, Code>)>)>;

pub fn flattened(topics: &ByTopic) -> Vec<PartitionOffset<'_>> {
    let partitions = topics.iter().flat_map(|(topic, partitions)| {
        partitions.iter().map(|&(index, offset)| PartitionOffset {
            topic: topic.as_str().into(),
            index: index as usize,
            offset,
        })
    });
    partitions.collect()
}

impl Call for OffsetFetchRequest {
    const KEY: i16 = 9;
    /// Version 8, of Kafka 3.0, is the first to take several groups. Later ones name topics by id.
    const SPOKEN: VersionRange = VersionRange { min: 8, max: 9 };
    const FLEXIBLE_FROM: i16 = 6;
    type Reply = ByGroup<ByTopic>;

    fn read(reply: &mut Reader, _: i16) -> Result<Self::Reply> {
        let partition = |r: &mut Reader| {
            let (index, committed, _epoch, _metadata) = (r.i32()?, r.i64()?, r.i32()?, r.bytes()?);
            Ok((index, offset(r.i16()?, committed)))
        };
        reply.throttle()?;
        let groups = reply.records(|r| {
            let (name, topics) =
                (r.text()?, r.records(|r| Ok((r.text()?, r.records(partition)?)))?);
            Ok((name, Code::check_broker(r.i16()?).map(|()| topics)))
        })?;
        Ok(groups.into_iter().collect())
    }
}

impl Api for OffsetFetchRequest {
    fn join(requests: &[Request]) -> (Self, usize) {
        let topic = |(name, indices): &(Name, Vec<u32>)| {
            OffsetFetchRequestTopics::default()
                .with_name(text(name).into())
                .with_partition_indexes(indices.iter().map(|&index| index as i32).collect())
        };
        let groups = requests.iter().map_while(|request| {
            let Request::OffsetFetch(name, only) = request else { return None };
            let topics = only.as_ref().map(|only| only.iter().map(topic).collect());
            let group = OffsetFetchRequestGroup::default().with_group_id(text(name).into());
            Some(group.with_topics(topics))
        });
        let joined = Self::default().with_groups(groups.collect());
        let count = joined.groups.len();
        (joined, count)
    }

    fn answer<'a>(reply: &'a Self::Reply, request: &'a Request) -> Result<Answer<'a>, Code> {
        Ok(Answer::Offsets(flattened(of_group(reply, request)?)))
    }
}

impl Call for ListOffsetsRequest {
    const KEY: i16 = 2;
    /// Version 2 is the first with an isolation level.
    const SPOKEN: VersionRange = VersionRange { min: 2, max: 8 };
    const FLEXIBLE_FROM: i16 = 6;
    /// Sorted, since brokers answer in any order.
    type Reply = ByTopic;

    fn read(reply: &mut Reader, version: i16) -> Result<ByTopic> {
        let partition = |r: &mut Reader| {
            let (index, error, _timestamp, found) = (r.i32()?, r.i16()?, r.i64()?, r.i64()?);
            let _epoch = (version >= 4).then(|| r.i32()).transpose()?;
            Ok((index, offset(error, found)))
        };
        reply.throttle()?;
        let mut topics = reply.records(|r| Ok((r.text()?, r.records(partition)?)))?;
        topics.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        topics.iter_mut().for_each(|(_, all)| all.sort_unstable_by_key(|(index, _)| *index));
        Ok(topics)
    }
}

impl Api for ListOffsetsRequest {
    fn join(requests: &[Request]) -> (Self, usize) {
        let mut joined = Self::default().with_replica_id(CONSUMER.into());
        let (mut count, mut partitions, mut first) = (0, 0, None);
        while let Some(Request::ListOffsets(position, asked)) = requests.get(count)
            && partitions < MOST_PARTITIONS
            && position == *first.get_or_insert(position)
        {
            count += 1;
            joined.isolation_level = i8::from(*position == LogPosition::Stable);
            let time = match position {
                LogPosition::Start => EARLIEST,
                LogPosition::LocalStart => EARLIEST_LOCAL,
                LogPosition::Stable | LogPosition::End => LATEST,
            };
            let partition = ListOffsetsPartition::default().with_timestamp(time);
            for (name, indices) in asked {
                partitions += indices.len();
                // A topic may go on from one request into the next.
                let same = joined.topics.pop_if(|last| last.name.as_str() == &**name);
                let mut topic = same
                    .unwrap_or_else(|| ListOffsetsTopic::default().with_name(text(name).into()));
                let added =
                    indices.iter().map(|&i| partition.clone().with_partition_index(i as i32));
                topic.partitions.extend(added);
                joined.topics.push(topic);
            }
        }
        (joined, count)
    }

    /// An older broker would take the mark of the local start for a time.
    fn needs_version(&self) -> i16 {
        let first = self.topics.first().and_then(|topic| topic.partitions.first());
        if first.is_some_and(|partition| partition.timestamp == EARLIEST_LOCAL) { 8 } else { 0 }
    }

    fn answer<'a>(reply: &'a ByTopic, request: &'a Request) -> Result<Answer<'a>, Code> {
        let Request::ListOffsets(_, asked) = request else { return Err(Code::BAD_REPLY) };
        let partitions = asked.iter().flat_map(|(name, indices)| {
            let found = reply.binary_search_by_key(&&**name, |(topic, _)| topic.as_str());
            let answers = found.map_or(&[][..], |found| &reply[found].1);
            indices.iter().map(move |&index| {
                let found = answers.binary_search_by_key(&(index as i32), |(index, _)| *index);
                let offset = found.map_or(Err(Code::BAD_REPLY), |found| answers[found].1);
                PartitionOffset { topic: (&**name).into(), index: index as usize, offset }
            })
        });
        Ok(Answer::Offsets(partitions.collect()))
    }
}

/// Brokers write "none" as -1.
pub fn offset(error: i16, offset: i64) -> Result<Option<i64>, Code> {
    Code::check_broker(error).map(|()| (offset >= 0).then_some(offset))
}

#[cfg(test)]
mod tests {
    use kafka_protocol::messages::list_offsets_response::*;
    use kafka_protocol::protocol::Encodable;

    use super::*;

    fn ask(position: LogPosition, indices: std::ops::Range<u32>) -> Request {
        Request::ListOffsets(position, vec![("orders".into(), indices.collect())])
    }

    fn sizes(mut requests: &[Request]) -> Vec<usize> {
        let mut sizes = Vec::new();
        while !requests.is_empty() {
            let count = OffsetFetchRequest::join(requests).1 + ListOffsetsRequest::join(requests).1;
            sizes.push(count);
            requests = &requests[count..];
        }
        sizes
    }

    #[test]
    fn a_batch_is_of_one_kind_and_of_bounded_partitions() {
        let groups = (0..250).map(|n| Request::OffsetFetch(n.to_string().into(), None));
        let ends = (0..20).map(|n| ask(LogPosition::End, 250 * n..250 * (n + 1)));
        let requests: Vec<_> = groups.chain(ends).chain([ask(LogPosition::Start, 0..1)]).collect();
        assert_eq!(sizes(&requests), [250, 16, 4, 1]);
    }

    #[test]
    fn a_topic_that_spans_requests_is_named_once() {
        let requests = [ask(LogPosition::Stable, 0..2), ask(LogPosition::Stable, 2..3)];
        let (joined, _) = ListOffsetsRequest::join(&requests);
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
            .with_name(text("orders").into())
            .with_partitions(vec![answer(0, 29, -1), answer(2, 0, 7), answer(3, 0, -1)]);
        let mut frame = Vec::new();
        ListOffsetsResponse::default().with_topics(vec![topic]).encode(&mut frame, 7).unwrap();
        let reply = ListOffsetsRequest::read(&mut Reader::new(frame.into(), true), 7).unwrap();
        let request = ask(LogPosition::End, 0..4);
        let Ok(Answer::Offsets(read)) = ListOffsetsRequest::answer(&reply, &request) else {
            panic!()
        };
        let read: Vec<_> = read.iter().map(|p| p.offset).collect();
        assert_eq!(read, [Err(Code::TOPIC_DENIED), Err(Code::BAD_REPLY), Ok(Some(7)), Ok(None)]);
    }
}
