//! The two listings that librdkafka offers only as blocking calls.
//!
//! Each is one tree of C structs, all of which are valid until its root is freed. A struct with an
//! error code in it is read through a pointer, because the code may not fit the bindings' enum.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::ptr;
use std::time::Duration;

use partwise_core::model::observation::Member;
use partwise_core::model::{BrokerId, NameMap};
use rdkafka::bindings as rd;

use super::code::{Code, any_code};
use super::handle::Handle;
use super::pointer::{Owned, items, milliseconds, text};
use crate::kafka::transport::{assignment, members::member};

/// Every broker and every topic that may be described.
pub struct Metadata(Owned<rd::rd_kafka_metadata>);

pub struct TopicMetadata<'a>(*const rd::rd_kafka_metadata_topic, PhantomData<&'a Metadata>);

pub struct PartitionMetadata<'a> {
    pub index: i32,
    pub leader: Option<BrokerId>,
    pub replicas: &'a [BrokerId],
    pub in_sync: &'a [BrokerId],
}

/// Every group on the classic protocol, as far as the brokers answered.
pub struct ClassicGroups(Owned<rd::rd_kafka_group_list>);

pub struct ClassicGroup<'a> {
    pub name: Cow<'a, str>,
    pub state: Cow<'a, str>,
    members: &'a [rd::rd_kafka_group_member_info],
}

impl Handle {
    /// Asks for all topics, which cannot create any. librdkafka picks the broker last written to.
    pub fn metadata(&self, timeout: Duration) -> Result<Metadata, Code> {
        unsafe extern "C" fn destroy(metadata: *mut rd::rd_kafka_metadata) {
            unsafe { rd::rd_kafka_metadata_destroy(metadata) }
        }
        let (client, timeout, mut found) = (self.client.get(), milliseconds(timeout), ptr::null());
        // SAFETY: what is found is ours, and holds no reference to the client.
        unsafe {
            let code = any_code::rd_kafka_metadata(client, 1, ptr::null_mut(), &mut found, timeout);
            Code::check(code)?;
            Owned::new(found.cast_mut(), destroy).map(Metadata).ok_or(Code::BAD_REPLY)
        }
    }

    /// Two requests to each broker, however many groups it has.
    pub fn classic_groups(&self, timeout: Duration) -> Option<ClassicGroups> {
        unsafe extern "C" fn destroy(groups: *mut rd::rd_kafka_group_list) {
            unsafe { rd::rd_kafka_group_list_destroy(groups) }
        }
        let (client, timeout, mut found) = (self.client.get(), milliseconds(timeout), ptr::null());
        // SAFETY: as above. A partial list comes with an error code, and is ours too.
        unsafe {
            any_code::rd_kafka_list_groups(client, ptr::null(), &mut found, timeout);
            Owned::new(found.cast_mut(), destroy).map(ClassicGroups)
        }
    }
}

impl Metadata {
    /// Each broker's id, host and port.
    pub fn brokers(&self) -> impl Iterator<Item = (BrokerId, Cow<'_, str>, i32)> {
        // SAFETY: see the top of this module, here and below.
        let brokers = unsafe { items((*self.0.get()).brokers, (*self.0.get()).broker_cnt) };
        brokers.iter().map(|broker| (broker.id, unsafe { text(broker.host) }, broker.port))
    }

    pub fn topics(&self) -> impl Iterator<Item = TopicMetadata<'_>> {
        let root = unsafe { &*self.0.get() };
        pointers(root.topics, root.topic_cnt).map(|topic| TopicMetadata(topic, PhantomData))
    }
}

impl<'a> TopicMetadata<'a> {
    pub fn name(&self) -> Cow<'a, str> {
        unsafe { text((*self.0).topic) }
    }

    pub fn check(&self) -> Result<(), Code> {
        unsafe { Code::check_field(&raw const (*self.0).err) }
    }

    /// In the order of their indices.
    pub fn partitions(&self) -> impl ExactSizeIterator<Item = PartitionMetadata<'a>> + use<'a> {
        let partitions = unsafe { pointers((*self.0).partitions, (*self.0).partition_cnt) };
        partitions.map(|partition| unsafe {
            PartitionMetadata {
                index: (*partition).id,
                leader: Some((*partition).leader).filter(|&leader| leader >= 0),
                replicas: items((*partition).replicas, (*partition).replica_cnt),
                in_sync: items((*partition).isrs, (*partition).isr_cnt),
            }
        })
    }
}

impl ClassicGroups {
    /// Those that were described without an error.
    pub fn iter(&self) -> impl Iterator<Item = ClassicGroup<'_>> {
        let root = unsafe { &*self.0.get() };
        pointers(root.groups, root.group_cnt).filter_map(|group| unsafe {
            Code::check_field(&raw const (*group).err).ok()?;
            let members = items((*group).members, (*group).member_cnt);
            Some(ClassicGroup { name: text((*group).group), state: text((*group).state), members })
        })
    }
}

impl ClassicGroup<'_> {
    pub fn members(&self) -> NameMap<Member> {
        let members = self.members.iter().map(|it| unsafe {
            let bytes = items(it.member_assignment.cast(), it.member_assignment_size).to_vec();
            let (client_id, host) = (text(it.client_id), text(it.client_host));
            (text(it.member_id).into(), member(&client_id, &host, assignment::decode(bytes.into())))
        });
        members.collect()
    }
}

fn pointers<T>(first: *mut T, count: i32) -> impl ExactSizeIterator<Item = *const T> {
    (0..count.max(0) as usize).map(move |index| first.wrapping_add(index).cast_const())
}
