//! The requests that list groups and describe classic ones.

use anyhow::Result;
use kafka_protocol::messages::{DescribeGroupsRequest, GroupId, ListGroupsRequest};
use kafka_protocol::protocol::{StrBytes, VersionRange};
use partwise_core::model::NameMap;
use partwise_core::model::observation::{GroupState, GroupType, Member};

use super::api::{Api, ByGroup, leading_groups, of_group};
use crate::kafka::transport::assignment;
use crate::kafka::transport::librdkafka::code::Code;
use crate::kafka::transport::members::{member, state};
use crate::kafka::transport::request::{Answer, ListedGroup, Request};
use crate::kafka::transport::wire::{Call, Reader, only, text};

/// The types that librdkafka leaves out of its listing.
const NEWER_TYPES: [GroupType; 2] = [GroupType::Share, GroupType::Streams];

/// Each group's state, and its members by id.
pub type Described = ByGroup<(GroupState, NameMap<Member>)>;

/// The names of the groups to describe in one request, which are all of one type.
pub fn to_describe(requests: &[Request]) -> Vec<GroupId> {
    let group_type = |request: &Request| match request {
        Request::DescribeGroup(_, group_type) => Some(*group_type),
        _ => None,
    };
    let alike = requests.chunk_by(|a, b| group_type(a) == group_type(b)).next().unwrap_or_default();
    leading_groups(alike).map(|name| text(name).into()).collect()
}

pub fn members<'a>(reply: &Described, request: &Request) -> Result<Answer<'a>, Code> {
    of_group(reply, request).map(|(state, members)| Answer::Members(*state, members.clone()))
}

impl Call for ListGroupsRequest {
    const KEY: i16 = 16;
    /// The first version with types.
    const SPOKEN: VersionRange = only(5);
    const FLEXIBLE_FROM: i16 = 3;
    /// Each group's name, protocol, state and type.
    type Reply = Result<Vec<[StrBytes; 4]>, Code>;

    fn read(reply: &mut Reader, _: i16) -> Result<Self::Reply> {
        reply.throttle()?;
        let error = reply.i16()?;
        let groups = reply.records(|r| Ok([r.text()?, r.text()?, r.text()?, r.text()?]))?;
        Ok(Code::check_broker(error).map(|()| groups))
    }
}

impl Api for ListGroupsRequest {
    fn join(_: &[Request]) -> (Self, usize) {
        (Self::default().with_types_filter(NEWER_TYPES.map(|kind| text(kind.into_str())).into()), 1)
    }

    fn answer<'a>(reply: &'a Self::Reply, _: &'a Request) -> Result<Answer<'a>, Code> {
        let groups = reply.as_ref().map_err(|code| *code)?.iter();
        let groups = groups.filter_map(|[name, _, state_name, type_name]| {
            let group_type =
                GroupType::named(type_name).filter(|kind| NEWER_TYPES.contains(kind))?;
            Some(ListedGroup { name: name.as_str().into(), state: state(state_name), group_type })
        });
        Ok(Answer::Groups(groups.collect()))
    }
}

impl Call for DescribeGroupsRequest {
    const KEY: i16 = 15;
    const SPOKEN: VersionRange = only(5);
    const FLEXIBLE_FROM: i16 = 5;
    type Reply = Described;

    fn read(reply: &mut Reader, _: i16) -> Result<Described> {
        let one_member = |r: &mut Reader| {
            let (id, _instance, client_id, host) = (r.text()?, r.text()?, r.text()?, r.text()?);
            let _subscription = r.bytes()?;
            Ok((id.as_str().into(), member(&client_id, &host, assignment::decode(r.bytes()?))))
        };
        reply.throttle()?;
        let groups = reply.records(|r| {
            let (error, name, state_name) = (r.i16()?, r.text()?, r.text()?);
            let (_protocol, _assignor) = (r.text()?, r.text()?);
            let (members, _operations) = (r.records(one_member)?.into_iter().collect(), r.i32()?);
            Ok((name, Code::check_broker(error).map(|()| (state(&state_name), members))))
        })?;
        Ok(groups.into_iter().collect())
    }
}

impl Api for DescribeGroupsRequest {
    fn join(requests: &[Request]) -> (Self, usize) {
        let groups = to_describe(requests);
        let count = groups.len();
        (Self::default().with_groups(groups), count)
    }

    fn answer<'a>(reply: &'a Described, request: &'a Request) -> Result<Answer<'a>, Code> {
        members(reply, request)
    }
}
