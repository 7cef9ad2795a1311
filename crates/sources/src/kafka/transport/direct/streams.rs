//! The request for the members of a group on the Streams protocol.

use std::collections::BTreeMap;

use anyhow::Result;
use kafka_protocol::messages::ShareGroupDescribeRequest;
use kafka_protocol::protocol::buf::ByteBufMut;
use kafka_protocol::protocol::{Encodable, StrBytes, VersionRange};
use partwise_core::model::Name;
use partwise_core::model::observation::Member;

use super::api::Api;
use super::groups::{Described, members};
use crate::kafka::transport::librdkafka::code::Code;
use crate::kafka::transport::members::{member, state};
use crate::kafka::transport::request::{Answer, Request};
use crate::kafka::transport::wire::{Call, Reader, only};

/// kafka-protocol lacks it, and has another request with the same fields.
pub struct StreamsGroupDescribeRequest(ShareGroupDescribeRequest);

/// The topics that each subtopology reads.
type Topology = BTreeMap<StrBytes, Vec<StrBytes>>;

impl Encodable for StreamsGroupDescribeRequest {
    fn encode<B: ByteBufMut>(&self, frame: &mut B, _: i16) -> Result<()> {
        self.0.encode(frame, 1)
    }

    fn compute_size(&self, _: i16) -> Result<usize> {
        self.0.compute_size(1)
    }
}

impl Call for StreamsGroupDescribeRequest {
    const KEY: i16 = 89;
    const SPOKEN: VersionRange = only(0);
    const FLEXIBLE_FROM: i16 = 0;
    type Reply = Described;

    fn read(reply: &mut Reader, _: i16) -> Result<Described> {
        reply.throttle()?;
        let groups = reply.records(|r| {
            let (error, _message, name, state_name) = (r.i16()?, r.text()?, r.text()?, r.text()?);
            let (_epochs, topology) =
                ([r.i32()?, r.i32()?], r.optional(topology)?.unwrap_or_default());
            let members = r.records(|r| one_member(r, &topology))?.into_iter().collect();
            let _operations = r.i32()?;
            Ok((name, Code::check_broker(error).map(|()| (state(&state_name), members))))
        })?;
        Ok(groups.into_iter().collect())
    }
}

impl Api for StreamsGroupDescribeRequest {
    fn join(requests: &[Request]) -> (Self, usize) {
        let (joined, count) = ShareGroupDescribeRequest::join(requests);
        (StreamsGroupDescribeRequest(joined), count)
    }

    fn answer<'a>(reply: &'a Described, request: &'a Request) -> Result<Answer<'a>, Code> {
        members(reply, request)
    }
}

fn topology(reply: &mut Reader) -> Result<Topology> {
    let internal_topic = |r: &mut Reader| {
        let (name, _partitions, _replicas, _configs) = (r.text()?, r.i32()?, r.i16()?, pairs(r)?);
        Ok(name)
    };
    let _epoch = reply.i32()?;
    let subtopologies = reply.records(|r| {
        let (id, sources, _sinks) = (r.text()?, r.list(Reader::text)?, r.list(Reader::text)?);
        let (_changelogs, repartitions) = (r.records(internal_topic)?, r.records(internal_topic)?);
        Ok((id, [sources, repartitions].concat()))
    })?;
    Ok(subtopologies.into_iter().collect())
}

/// A member has, of each topic that a subtopology reads, the partitions of its active tasks there.
fn one_member(r: &mut Reader, topology: &Topology) -> Result<(Name, Member)> {
    let (id, _epoch, _instance, _rack) = (r.text()?, r.i32()?, r.text()?, r.text()?);
    let (client_id, host, _topology_epoch, _process) = (r.text()?, r.text()?, r.i32()?, r.text()?);
    let (_endpoint, _tags) = (r.optional(|r| Ok((r.text()?, r.i16()?)))?, pairs(r)?);
    let task_offset = |r: &mut Reader| Ok((r.text()?, r.i32()?, r.i64()?));
    let (_offsets, _end_offsets) = (r.records(task_offset)?, r.records(task_offset)?);
    let (active, _target, _is_classic) =
        (r.record(active_tasks)?, r.record(active_tasks)?, r.take(1)?);
    let assignment = active.iter().flat_map(|(subtopology, partitions)| {
        let topics = topology.get(subtopology).into_iter().flatten();
        topics.map(|topic| (topic.as_str().into(), partitions[..].into()))
    });
    Ok((id.as_str().into(), member(&client_id, &host, assignment)))
}

fn active_tasks(r: &mut Reader) -> Result<Vec<(StrBytes, Vec<u32>)>> {
    let tasks = |r: &mut Reader| Ok((r.text()?, r.list(|r| Ok(r.i32()?.try_into()?))?));
    let (active, _standby, _warming_up) = (r.records(tasks)?, r.records(tasks)?, r.records(tasks)?);
    Ok(active)
}

fn pairs(r: &mut Reader) -> Result<Vec<[StrBytes; 2]>> {
    r.records(|r| Ok([r.text()?, r.text()?]))
}
