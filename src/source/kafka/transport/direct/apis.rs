//! The requests that direct connections carry: how each is joined with others of its kind, put on
//! the wire and answered.

use std::time::Instant;

use anyhow::{Result, bail};
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::offset_fetch_request::{
    OffsetFetchRequestGroup, OffsetFetchRequestTopics,
};
use kafka_protocol::messages::{ListOffsetsRequest, OffsetFetchRequest};
use kafka_protocol::protocol::{StrBytes, VersionRange};

use super::connection::Connection;
use crate::model::{BrokerId, Name};
use crate::source::kafka::transport::librdkafka::code::Code;
use crate::source::kafka::transport::request::{
    Answer, LogPosition, PartitionOffset, Request, Response,
};

/// All that a request reads is dated alike, and one of a broker's few handler threads is busy with
/// it throughout. At these sizes that is some tens of milliseconds.
const MOST_GROUPS: usize = 100;
const MOST_PARTITIONS: usize = 4_000;

/// What ListOffsets takes in place of a time, and of a follower's id.
const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const CONSUMER: BrokerId = -1;

/// One of Kafka's requests, as it goes over the wire.
trait Api: kafka_protocol::protocol::Request {
    const SPOKEN: VersionRange;

    /// Joins as many from the front as go together, at least one, and says how many.
    fn join(requests: &[Request]) -> (Self, usize);

    /// Prepares a reply for `answer`'s searches, since brokers answer in any order.
    fn sort(_reply: &mut Self::Response) {}

    /// The part of the reply that concerns one of the joined requests.
    fn answer<'a>(reply: &'a Self::Response, request: &'a Request) -> Result<Answer<'a>, Code>;
}

/// Where requests go, and where their responses do.
pub struct Target<'a> {
    pub broker: BrokerId,
    pub connection: &'a mut Connection,
    pub deliver: &'a dyn Fn(Response),
}

/// A broker that lacks these is left to librdkafka altogether.
pub fn check_versions(connection: &Connection) -> Result<()> {
    connection.version::<OffsetFetchRequest>(OffsetFetchRequest::SPOKEN)?;
    connection.version::<ListOffsetsRequest>(ListOffsetsRequest::SPOKEN).map(drop)
}

/// Sends the first few of `requests` as one, and says how many. It delivers a response to all of
/// those, or fails and delivers none.
pub async fn send(to: Target<'_>, requests: &[Request]) -> Result<usize> {
    match requests.first() {
        Some(Request::OffsetFetch(..)) => call::<OffsetFetchRequest>(to, requests).await,
        Some(Request::ListOffsets(..)) => call::<ListOffsetsRequest>(to, requests).await,
        other => bail!("only librdkafka knows {other:?}"),
    }
}

async fn call<A: Api>(to: Target<'_>, requests: &[Request]) -> Result<usize> {
    let ((joined, count), sent) = (A::join(requests), Instant::now());
    // A broker that lacks one request is still good for the others.
    let mut reply = match to.connection.version::<A>(A::SPOKEN) {
        Ok(version) => Some(to.connection.send(&joined, version).await?),
        Err(_) => None,
    };
    let at = sent + sent.elapsed() / 2;
    reply.iter_mut().for_each(A::sort);
    for request in &requests[..count] {
        let answer = reply.as_ref().map_or(Err(Code::UNSUPPORTED), |r| A::answer(r, request));
        (to.deliver)(Response { broker: to.broker, request, answer, at });
    }
    Ok(count)
}

impl Api for OffsetFetchRequest {
    /// Version 8, of Kafka 3.0, is the first to take several groups. Later ones name topics by id.
    const SPOKEN: VersionRange = VersionRange { min: 8, max: 9 };

    fn join(requests: &[Request]) -> (Self, usize) {
        let topic = |(name, indices): &(Name, Vec<u32>)| {
            OffsetFetchRequestTopics::default()
                .with_name(text(name).into())
                .with_partition_indexes(indices.iter().map(|&index| index as i32).collect())
        };
        let groups = requests.iter().take(MOST_GROUPS).map_while(|request| {
            let Request::OffsetFetch(name, only) = request else { return None };
            let topics = only.as_ref().map(|only| only.iter().map(topic).collect());
            let group = OffsetFetchRequestGroup::default().with_group_id(text(name).into());
            Some(group.with_topics(topics))
        });
        let joined = Self::default().with_groups(groups.collect());
        let count = joined.groups.len();
        (joined, count)
    }

    fn sort(reply: &mut Self::Response) {
        reply.groups.sort_unstable_by(|a, b| a.group_id.cmp(&b.group_id));
    }

    fn answer<'a>(reply: &'a Self::Response, request: &'a Request) -> Result<Answer<'a>, Code> {
        let Request::OffsetFetch(name, _) = request else { return Err(Code::BAD_REPLY) };
        let found = reply.groups.binary_search_by_key(&&**name, |group| group.group_id.as_str());
        let group = &reply.groups[found.map_err(|_| Code::BAD_REPLY)?];
        Code::check_broker(group.error_code)?;
        let partitions = group.topics.iter().flat_map(|topic| {
            topic.partitions.iter().map(|partition| PartitionOffset {
                topic: topic.name.as_str().into(),
                index: partition.partition_index as usize,
                offset: offset(partition.error_code, partition.committed_offset),
            })
        });
        Ok(Answer::Offsets(partitions.collect()))
    }
}

impl Api for ListOffsetsRequest {
    /// Version 2 is the first with an isolation level.
    const SPOKEN: VersionRange = VersionRange { min: 2, max: 7 };

    fn join(requests: &[Request]) -> (Self, usize) {
        let mut joined = Self::default().with_replica_id(CONSUMER.into());
        let (mut count, mut partitions, mut first) = (0, 0, None);
        while let Some(Request::ListOffsets(position, asked)) = requests.get(count)
            && partitions < MOST_PARTITIONS
            && position == *first.get_or_insert(position)
        {
            count += 1;
            joined.isolation_level = i8::from(*position == LogPosition::Stable);
            let time = if *position == LogPosition::Start { EARLIEST } else { LATEST };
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

    fn sort(reply: &mut Self::Response) {
        reply.topics.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        for topic in &mut reply.topics {
            topic.partitions.sort_unstable_by_key(|partition| partition.partition_index);
        }
    }

    fn answer<'a>(reply: &'a Self::Response, request: &'a Request) -> Result<Answer<'a>, Code> {
        let Request::ListOffsets(_, asked) = request else { return Err(Code::BAD_REPLY) };
        let partitions = asked.iter().flat_map(|(name, indices)| {
            let found = reply.topics.binary_search_by_key(&&**name, |topic| topic.name.as_str());
            let answers = found.map_or(&[][..], |found| &reply.topics[found].partitions);
            indices.iter().map(move |&index| {
                let found = answers.binary_search_by_key(&(index as i32), |p| p.partition_index);
                let answer = found.map(|found| &answers[found]).map_err(|_| Code::BAD_REPLY);
                let offset = answer.and_then(|answer| offset(answer.error_code, answer.offset));
                PartitionOffset { topic: (&**name).into(), index: index as usize, offset }
            })
        });
        Ok(Answer::Offsets(partitions.collect()))
    }
}

fn text(name: &Name) -> StrBytes {
    name.to_string().into()
}

/// Brokers write "none" as -1.
fn offset(error: i16, offset: i64) -> Result<Option<i64>, Code> {
    Code::check_broker(error).map(|()| (offset >= 0).then_some(offset))
}

#[cfg(test)]
mod tests {
    use kafka_protocol::messages::list_offsets_response::*;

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
    fn a_batch_is_of_one_kind_and_of_bounded_size() {
        let groups = (0..250).map(|n| Request::OffsetFetch(n.to_string().into(), None));
        let ends = (0..20).map(|n| ask(LogPosition::End, 250 * n..250 * (n + 1)));
        let requests: Vec<_> = groups.chain(ends).chain([ask(LogPosition::Start, 0..1)]).collect();
        assert_eq!(sizes(&requests), [100, 100, 50, 16, 4, 1]);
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
            .with_name(text(&"orders".into()).into())
            .with_partitions(vec![answer(0, 29, -1), answer(2, 0, 7), answer(3, 0, -1)]);
        let reply = ListOffsetsResponse::default().with_topics(vec![topic]);
        let request = ask(LogPosition::End, 0..4);
        let Ok(Answer::Offsets(read)) = ListOffsetsRequest::answer(&reply, &request) else {
            panic!()
        };
        let read: Vec<_> = read.iter().map(|p| p.offset).collect();
        assert_eq!(read, [Err(Code::TOPIC_DENIED), Err(Code::BAD_REPLY), Ok(Some(7)), Ok(None)]);
    }
}
