//! The requests for a share group's members and progress.

use anyhow::Result;
use kafka_protocol::messages::describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup;
use kafka_protocol::messages::{DescribeShareGroupOffsetsRequest, ShareGroupDescribeRequest};
use kafka_protocol::protocol::{Encodable, VersionRange};

use super::api::{Api, ByGroup, leading_groups, of_group};
use super::groups::{Described, members, to_describe};
use super::offsets::{ByTopic, flattened, offset};
use crate::kafka::transport::assignment;
use crate::kafka::transport::librdkafka::code::Code;
use crate::kafka::transport::members::{member, state};
use crate::kafka::transport::request::{Answer, Request};
use crate::kafka::transport::wire::{Call, Reader, only, text};

const TOPIC_ID_BYTES: usize = 16;

impl Call for ShareGroupDescribeRequest {
    const KEY: i16 = 77;
    const SPOKEN: VersionRange = only(1);
    const FLEXIBLE_FROM: i16 = 0;
    type Reply = Described;

    fn read(reply: &mut Reader, _: i16) -> Result<Described> {
        let topic = |r: &mut Reader| r.take(TOPIC_ID_BYTES).and_then(|_| assignment::topic(r));
        let one_member = |r: &mut Reader| {
            let (id, _rack, _epoch) = (r.text()?, r.text()?, r.i32()?);
            let (client_id, host, _subscribed) = (r.text()?, r.text()?, r.list(Reader::text)?);
            let assignment = r.record(|r| r.records(topic))?;
            Ok((id.as_str().into(), member(&client_id, &host, assignment)))
        };
        reply.throttle()?;
        let groups = reply.records(|r| {
            let (error, _message, name, state_name) = (r.i16()?, r.text()?, r.text()?, r.text()?);
            let (_epochs, _assignor) = ([r.i32()?, r.i32()?], r.text()?);
            let (members, _operations) = (r.records(one_member)?.into_iter().collect(), r.i32()?);
            Ok((name, Code::check_broker(error).map(|()| (state(&state_name), members))))
        })?;
        Ok(groups.into_iter().collect())
    }
}

impl Api for ShareGroupDescribeRequest {
    fn join(requests: &[Request]) -> (Self, usize) {
        let groups = to_describe(requests);
        let count = groups.len();
        (Self::default().with_group_ids(groups), count)
    }

    fn answer<'a>(reply: &'a Described, request: &'a Request) -> Result<Answer<'a>, Code> {
        members(reply, request)
    }
}

impl Call for DescribeShareGroupOffsetsRequest {
    const KEY: i16 = 90;
    /// Version 1, of Kafka 4.2, adds the lag to the reply.
    const SPOKEN: VersionRange = VersionRange { min: 0, max: 1 };
    const FLEXIBLE_FROM: i16 = 0;
    /// The start offsets, and the lags.
    type Reply = ByGroup<(ByTopic, ByTopic)>;

    /// The request is the same in both versions, and kafka-protocol knows only the first.
    fn write(&self, frame: &mut Vec<u8>, _: i16) -> Result<()> {
        self.encode(frame, 0)
    }

    fn read(reply: &mut Reader, version: i16) -> Result<Self::Reply> {
        let partition = |r: &mut Reader| {
            let (index, start, _epoch) = (r.i32()?, r.i64()?, r.i32()?);
            let lag = if version >= 1 { r.i64()? } else { -1 };
            let (error, _message) = (r.i16()?, r.text()?);
            Ok(((index, offset(error, start)), (index, offset(error, lag))))
        };
        let topic = |r: &mut Reader| {
            let (name, _id) = (r.text()?, r.take(TOPIC_ID_BYTES)?);
            let (starts, lags) = r.records(partition)?.into_iter().unzip();
            Ok(((name.clone(), starts), (name, lags)))
        };
        reply.throttle()?;
        let groups = reply.records(|r| {
            let (name, topics, error, _message) =
                (r.text()?, r.records(topic)?, r.i16()?, r.text()?);
            Ok((name, Code::check_broker(error).map(|()| topics.into_iter().unzip())))
        })?;
        Ok(groups.into_iter().collect())
    }
}

impl Api for DescribeShareGroupOffsetsRequest {
    fn join(requests: &[Request]) -> (Self, usize) {
        let all_topics = DescribeShareGroupOffsetsRequestGroup::default().with_topics(None);
        let groups = leading_groups(requests)
            .map(|name| all_topics.clone().with_group_id(text(name).into()));
        let joined = Self::default().with_groups(groups.collect());
        let count = joined.groups.len();
        (joined, count)
    }

    fn answer<'a>(reply: &'a Self::Reply, request: &'a Request) -> Result<Answer<'a>, Code> {
        let (starts, lags) = of_group(reply, request)?;
        Ok(Answer::ShareOffsets { starts: flattened(starts), lags: flattened(lags) })
    }
}
