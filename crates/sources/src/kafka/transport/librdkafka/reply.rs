//! Reads the replies to admin requests.
//!
//! Each accessor of an event gives null for an event of another type, and everything that it leads
//! to belongs to the event. That is why the pointers below are valid while the reply is borrowed.

use std::borrow::Cow;
use std::marker::PhantomData;

use partwise_core::model::Name;
use partwise_core::model::observation::{Broker, GroupState, GroupType, Member};
use rdkafka::bindings as rd;
use smallvec::smallvec;

use super::code::{Code, any_code};
use super::handle::Handle;
use super::pointer::{Owned, items, text};
use crate::kafka::transport::members;
use crate::kafka::transport::request::{Answer, ListedGroup, PartitionOffset};

pub struct Reply<'client> {
    event: Owned<rd::rd_kafka_event_t>,
    client: PhantomData<&'client Handle>,
}

impl Reply<'_> {
    pub(super) fn new(event: Owned<rd::rd_kafka_event_t>) -> Self {
        Reply { event, client: PhantomData }
    }

    pub fn ticket(&self) -> usize {
        // SAFETY: see the top of this module, here and below.
        unsafe { rd::rd_kafka_event_opaque(self.event.get()) }.addr()
    }

    pub fn answer(&self) -> Result<Answer<'_>, Code> {
        Code::check(unsafe { any_code::rd_kafka_event_error(self.event.get()) })?;
        match unsafe { rd::rd_kafka_event_type(self.event.get()) } {
            rd::RD_KAFKA_EVENT_DESCRIBECLUSTER_RESULT => self.brokers(),
            rd::RD_KAFKA_EVENT_LISTCONSUMERGROUPS_RESULT => self.groups(),
            rd::RD_KAFKA_EVENT_DESCRIBECONSUMERGROUPS_RESULT => self.members(),
            rd::RD_KAFKA_EVENT_LISTCONSUMERGROUPOFFSETS_RESULT => self.committed(),
            rd::RD_KAFKA_EVENT_LISTOFFSETS_RESULT => self.offsets(),
            rd::RD_KAFKA_EVENT_DESCRIBECONFIGS_RESULT => self.configs(),
            rd::RD_KAFKA_EVENT_DESCRIBETOPICS_RESULT => self.topic_ids(),
            _ => Err(Code::BAD_REPLY),
        }
    }

    /// Whether `answer`, which is this reply's, came from a broker, if only as an error. A request
    /// that librdkafka fans out succeeds even when nobody answers.
    pub fn is_from_broker(&self, answer: &Result<Answer, Code>) -> bool {
        match (unsafe { rd::rd_kafka_event_type(self.event.get()) }, answer) {
            (rd::RD_KAFKA_EVENT_LISTOFFSETS_RESULT, Ok(Answer::Offsets(offsets))) => (offsets
                .iter())
            .any(|read| read.offset.map_or_else(Code::is_from_broker, |o| o.is_some())),
            (rd::RD_KAFKA_EVENT_LISTOFFSETS_RESULT, _) => false,
            (_, answer) => answer.as_ref().err().is_none_or(|code| code.is_from_broker()),
        }
    }

    fn brokers(&self) -> Result<Answer<'_>, Code> {
        let (result, nodes) =
            (rd::rd_kafka_event_DescribeCluster_result, rd::rd_kafka_DescribeCluster_result_nodes);
        let broker = |&node| unsafe {
            let rack = Some(text(rd::rd_kafka_Node_rack(node))).filter(|rack| !rack.is_empty());
            Broker { id: rd::rd_kafka_Node_id(node), rack: rack.map(Cow::into_owned) }
        };
        Ok(Answer::Brokers(self.list(result, nodes)?.iter().map(broker).collect()))
    }

    /// librdkafka leaves out the groups of Connect, schema registries and the like.
    fn groups(&self) -> Result<Answer<'_>, Code> {
        let result = rd::rd_kafka_event_ListConsumerGroups_result;
        for &error in self.list(result, rd::rd_kafka_ListConsumerGroups_result_errors)? {
            unsafe { Code::check_error(error) }?;
        }
        let groups = self.list(result, rd::rd_kafka_ListConsumerGroups_result_valid)?;
        let groups = groups.iter().map(|&group| unsafe {
            let classic = is_classic(rd::rd_kafka_ConsumerGroupListing_type(group));
            ListedGroup {
                name: text(rd::rd_kafka_ConsumerGroupListing_group_id(group)),
                state: state(rd::rd_kafka_ConsumerGroupListing_state(group), classic),
                group_type: if classic { GroupType::Classic } else { GroupType::Consumer },
            }
        });
        Ok(Answer::Groups(groups.collect()))
    }

    fn members(&self) -> Result<Answer<'_>, Code> {
        let result = rd::rd_kafka_event_DescribeConsumerGroups_result;
        let groups = self.list(result, rd::rd_kafka_DescribeConsumerGroups_result_groups)?;
        let &group = groups.first().ok_or(Code::BAD_REPLY)?;
        unsafe {
            Code::check_error(rd::rd_kafka_ConsumerGroupDescription_error(group))?;
            let classic = is_classic(rd::rd_kafka_ConsumerGroupDescription_type(group));
            let count = rd::rd_kafka_ConsumerGroupDescription_member_count(group);
            let members = (0..count)
                .map(|index| member(rd::rd_kafka_ConsumerGroupDescription_member(group, index)));
            let state = state(rd::rd_kafka_ConsumerGroupDescription_state(group), classic);
            Ok(Answer::Members(state, members.collect()))
        }
    }

    fn committed(&self) -> Result<Answer<'_>, Code> {
        let result = rd::rd_kafka_event_ListConsumerGroupOffsets_result;
        let groups = self.list(result, rd::rd_kafka_ListConsumerGroupOffsets_result_groups)?;
        let &group = groups.first().ok_or(Code::BAD_REPLY)?;
        unsafe {
            Code::check_error(rd::rd_kafka_group_result_error(group))?;
            Ok(Answer::Offsets(partitions(rd::rd_kafka_group_result_partitions(group)).collect()))
        }
    }

    fn offsets(&self) -> Result<Answer<'_>, Code> {
        let (result, infos) =
            (rd::rd_kafka_event_ListOffsets_result, rd::rd_kafka_ListOffsets_result_infos);
        let offsets = self.list(result, infos)?.iter().map(|&info| unsafe {
            partition(rd::rd_kafka_ListOffsetsResultInfo_topic_partition(info))
        });
        Ok(Answer::Offsets(offsets.collect()))
    }

    fn configs(&self) -> Result<Answer<'_>, Code> {
        let result = rd::rd_kafka_event_DescribeConfigs_result;
        let resources = self.list(result, rd::rd_kafka_DescribeConfigs_result_resources)?;
        let configs = resources.iter().map(|&resource| unsafe {
            let mut count = 0;
            let entries = rd::rd_kafka_ConfigResource_configs(resource, &mut count);
            let settings = items(entries, count).iter().map(|&entry| {
                let value = text(rd::rd_kafka_ConfigEntry_value(entry));
                (text(rd::rd_kafka_ConfigEntry_name(entry)), value)
            });
            let outcome = Code::check(any_code::rd_kafka_ConfigResource_error(resource));
            (text(rd::rd_kafka_ConfigResource_name(resource)), outcome.map(|()| settings.collect()))
        });
        Ok(Answer::Configs(configs.collect()))
    }

    fn topic_ids(&self) -> Result<Answer<'_>, Code> {
        let (result, topics) =
            (rd::rd_kafka_event_DescribeTopics_result, rd::rd_kafka_DescribeTopics_result_topics);
        let topics = self.list(result, topics)?.iter().filter(|topic| !topic.is_null());
        let ids = topics.map(|&topic| unsafe {
            let id = rd::rd_kafka_TopicDescription_topic_id(topic);
            let high = u128::from(rd::rd_kafka_Uuid_most_significant_bits(id) as u64);
            let low = u128::from(rd::rd_kafka_Uuid_least_significant_bits(id) as u64);
            (text(rd::rd_kafka_TopicDescription_name(topic)), high << 64 | low)
        });
        Ok(Answer::TopicIds(ids.collect()))
    }

    /// One of the lists in a result. `result` and `list` must be accessors of the same kind of event.
    fn list<T>(
        &self,
        result: unsafe extern "C" fn(*mut rd::rd_kafka_event_t) -> *const rd::rd_kafka_event_t,
        list: unsafe extern "C" fn(*const rd::rd_kafka_event_t, *mut usize) -> *mut *const T,
    ) -> Result<&[*const T], Code> {
        unsafe {
            let result = result(self.event.get());
            if result.is_null() {
                return Err(Code::BAD_REPLY);
            }
            let mut count = 0;
            let first = list(result, &mut count);
            Ok(items(first, count))
        }
    }
}

fn is_classic(kind: rd::rd_kafka_consumer_group_type_t) -> bool {
    kind != rd::rd_kafka_consumer_group_type_t::RD_KAFKA_CONSUMER_GROUP_TYPE_CONSUMER
}

fn state(state: rd::rd_kafka_consumer_group_state_t, classic: bool) -> GroupState {
    use rd::rd_kafka_consumer_group_state_t as State;
    match state {
        State::RD_KAFKA_CONSUMER_GROUP_STATE_STABLE => GroupState::Stable,
        State::RD_KAFKA_CONSUMER_GROUP_STATE_EMPTY => GroupState::Empty,
        State::RD_KAFKA_CONSUMER_GROUP_STATE_DEAD => GroupState::Dead,
        State::RD_KAFKA_CONSUMER_GROUP_STATE_UNKNOWN if classic => GroupState::Unknown,
        // librdkafka has no name for the new protocol's Assigning and Reconciling.
        _ => GroupState::Rebalancing,
    }
}

/// Safety: `member` is valid.
unsafe fn member(member: *const rd::rd_kafka_MemberDescription_t) -> (Name, Member) {
    unsafe {
        let assigned = rd::rd_kafka_MemberDescription_assignment(member);
        let assigned = partitions(rd::rd_kafka_MemberAssignment_partitions(assigned));
        let assigned = assigned.map(|it| (it.topic.into(), smallvec![it.index as u32]));
        let host = text(rd::rd_kafka_MemberDescription_host(member));
        let id = text(rd::rd_kafka_MemberDescription_consumer_id(member));
        let client_id = text(rd::rd_kafka_MemberDescription_client_id(member));
        (id.into(), members::member(&client_id, &host, assigned))
    }
}

/// Safety: `list` is null, or lasts for `'a`.
unsafe fn partitions<'a>(
    list: *const rd::rd_kafka_topic_partition_list_t,
) -> impl Iterator<Item = PartitionOffset<'a>> {
    let (first, count) =
        unsafe { list.as_ref() }.map_or((std::ptr::null_mut(), 0), |list| (list.elems, list.cnt));
    (0..count as usize).map(move |index| unsafe { partition(first.add(index)) })
}

/// Safety: `partition` lasts for `'a`.
unsafe fn partition<'a>(partition: *const rd::rd_kafka_topic_partition_t) -> PartitionOffset<'a> {
    unsafe {
        let offset = Some((*partition).offset).filter(|&offset| offset >= 0);
        PartitionOffset {
            topic: text((*partition).topic),
            index: (*partition).partition as usize,
            offset: Code::check_field(&raw const (*partition).err).map(|()| offset),
        }
    }
}
