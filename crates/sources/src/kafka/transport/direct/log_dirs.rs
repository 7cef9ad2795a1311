//! The request for the size of every log on a broker, and for the room on its disks.

use anyhow::Result;
use kafka_protocol::messages::DescribeLogDirsRequest;
use kafka_protocol::protocol::VersionRange;
use partwise_core::model::disk::LogDir;

use super::api::Api;
use crate::kafka::transport::librdkafka::code::Code;
use crate::kafka::transport::request::{Answer, Request};
use crate::kafka::transport::wire::{Call, Reader};

impl Call for DescribeLogDirsRequest {
    const KEY: i16 = 35;
    /// Version 4, of Kafka 3.3, adds the size of the disk. Version 2 refuses by listing nothing.
    const SPOKEN: VersionRange = VersionRange { min: 2, max: 4 };
    const FLEXIBLE_FROM: i16 = 2;
    /// The directories that are online. They do not say whose they are.
    type Reply = Result<Vec<LogDir>, Code>;

    fn read(reply: &mut Reader, version: i16) -> Result<Self::Reply> {
        reply.throttle()?;
        let error = if version >= 3 { reply.i16()? } else { 0 };
        let dirs = reply.records(|r| log_dir(r, version))?;
        Ok(Code::check_broker(error).map(|()| dirs.into_iter().flatten().collect()))
    }
}

fn log_dir(r: &mut Reader, version: i16) -> Result<Option<LogDir>> {
    let (error, path) = (r.i16()?, r.text()?);
    let mut dir = LogDir { path: path.as_str().into(), ..LogDir::default() };
    let mut replica = |r: &mut Reader| {
        let (index, bytes, _lag) = (r.i32()?, u64::try_from(r.i64()?).ok(), r.i64()?);
        dir.log_bytes = dir.log_bytes.saturating_add(bytes.unwrap_or(0));
        // A copy on its way from another directory takes room, and is no replica yet.
        let is_future = r.take(1)?[0] != 0;
        Ok(u32::try_from(index).ok().zip(bytes).filter(|_| !is_future))
    };
    let topics = r.records(|r| Ok((r.text()?, r.records(&mut replica)?)))?;
    for (name, replicas) in topics.into_iter().filter(|(_, replicas)| !replicas.is_empty()) {
        dir.replicas.insert(name.as_str().into(), replicas.into_iter().flatten().collect());
    }
    if version >= 4 {
        // Unknown is -1, and Java gives 0 for a file system that it can't ask.
        let (size, free) = (u64::try_from(r.i64()?).ok(), u64::try_from(r.i64()?).ok());
        (dir.size_bytes, dir.free_bytes) = size.filter(|size| *size > 0).zip(free).unzip();
    }
    Ok((error == 0).then_some(dir))
}

impl Api for DescribeLogDirsRequest {
    fn join(_: &[Request]) -> (Self, usize) {
        (Self::default().with_topics(None), 1)
    }

    fn answer<'a>(reply: &'a Self::Reply, _: &'a Request) -> Result<Answer<'a>, Code> {
        reply.clone().map(Answer::LogDirs)
    }
}
