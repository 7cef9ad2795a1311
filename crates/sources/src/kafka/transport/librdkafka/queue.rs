//! Sends admin requests. librdkafka copies every argument, so none has to outlive its call.

use std::ffi::{CString, c_char};
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use partwise_core::model::BrokerId;
use rdkafka::bindings as rd;

use super::handle::Handle;
use super::pointer::{Owned, c_string, milliseconds};
use super::reply::Reply;
use crate::kafka::transport::request::{LogPosition, Partitions, Request};

/// Requests in flight to one broker. It works through them in turn, so more would only blur the
/// time of each read, and hold up a probe on the same connection.
pub const WINDOW: usize = 32;

/// Where the replies to one thread's requests arrive.
pub struct Queue {
    queue: Owned<rd::rd_kafka_queue_t>,
    handle: Arc<Handle>,
}

impl Queue {
    pub fn new(handle: Arc<Handle>) -> Queue {
        // SAFETY: the queue is ours, and is dropped before the handle.
        let queue = unsafe {
            allocated(rd::rd_kafka_queue_new(handle.client.get()), rd::rd_kafka_queue_destroy)
        };
        Queue { queue, handle }
    }

    /// Each request gets exactly one reply, which is an error once its timeout has passed.
    pub fn next_reply(&self, wait: Duration) -> Option<Reply<'_>> {
        let wait = if wait.is_zero() { 0 } else { milliseconds(wait) };
        // SAFETY: the event is ours, and borrows the queue, so it is freed before the client.
        unsafe {
            let event = rd::rd_kafka_queue_poll(self.queue.get(), wait);
            Owned::new(event, rd::rd_kafka_event_destroy).map(Reply::new)
        }
    }

    /// The reply carries `ticket`. Naming the broker spares a FindCoordinator for each group.
    pub fn send(&self, broker: BrokerId, request: &Request, ticket: usize, timeout: Duration) {
        let (client, queue) = (self.handle.client.get(), self.queue.get());
        let owner = self.options(broker, request, ticket, timeout);
        let options = owner.get();
        // SAFETY: every pointer belongs to an owner that lives until its call has returned.
        unsafe {
            match request {
                Request::DescribeCluster => rd::rd_kafka_DescribeCluster(client, options, queue),
                Request::ListGroups => rd::rd_kafka_ListConsumerGroups(client, options, queue),
                Request::ListShareAndStreamsGroups
                | Request::ShareOffsets(_)
                | Request::DescribeLogDirs => {}
                Request::DescribeGroup(group, _) => {
                    let group = c_string(group);
                    let mut groups = [group.as_ptr()];
                    let groups = groups.as_mut_ptr();
                    rd::rd_kafka_DescribeConsumerGroups(client, groups, 1, options, queue);
                }
                Request::OffsetFetch(group, only) => {
                    let only = only.as_ref().map(|partitions| partition_list(partitions, 0));
                    let only = only.as_ref().map_or(ptr::null_mut(), Owned::get);
                    let ask =
                        rd::rd_kafka_ListConsumerGroupOffsets_new(c_string(group).as_ptr(), only);
                    let ask = allocated(ask, rd::rd_kafka_ListConsumerGroupOffsets_destroy);
                    let asks = &mut ask.get();
                    rd::rd_kafka_ListConsumerGroupOffsets(client, asks, 1, options, queue);
                }
                Request::ListOffsets(position, partitions) => {
                    let spec = match position {
                        LogPosition::Start => {
                            rd::rd_kafka_OffsetSpec_t::RD_KAFKA_OFFSET_SPEC_EARLIEST
                        }
                        _ => rd::rd_kafka_OffsetSpec_t::RD_KAFKA_OFFSET_SPEC_LATEST,
                    };
                    let list = partition_list(partitions, spec as i64);
                    rd::rd_kafka_ListOffsets(client, list.get(), options, queue);
                }
                Request::DescribeConfigs(keys, topics) => {
                    let owners: Vec<_> = topics.iter().map(|topic| resource(topic, keys)).collect();
                    let mut list: Vec<_> = owners.iter().map(Owned::get).collect();
                    let (list, count) = (list.as_mut_ptr(), list.len());
                    rd::rd_kafka_DescribeConfigs(client, list, count, options, queue);
                }
                Request::DescribeTopics(topics) => {
                    let owners: Vec<CString> = topics.iter().map(|name| c_string(name)).collect();
                    let mut names: Vec<*const c_char> = owners.iter().map(|n| n.as_ptr()).collect();
                    let (names, count) = (names.as_mut_ptr(), names.len());
                    let topics = rd::rd_kafka_TopicCollection_of_topic_names(names, count);
                    let topics = allocated(topics, rd::rd_kafka_TopicCollection_destroy);
                    rd::rd_kafka_DescribeTopics(client, topics.get(), options, queue);
                }
            }
        }
    }

    fn options(
        &self,
        broker: BrokerId,
        request: &Request,
        ticket: usize,
        timeout: Duration,
    ) -> Owned<rd::rd_kafka_AdminOptions_t> {
        use rd::rd_kafka_IsolationLevel_t::RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED;
        let any = rd::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_ANY;
        let (no_message, no_bytes) = (ptr::null_mut(), 0);
        // SAFETY: options for any operation take each of these settings, and every value is in
        // range, so no message is written. The ticket is never used as an address.
        unsafe {
            let options = rd::rd_kafka_AdminOptions_new(self.handle.client.get(), any);
            let owner = allocated(options, rd::rd_kafka_AdminOptions_destroy);
            let timeout = milliseconds(timeout);
            rd::rd_kafka_AdminOptions_set_request_timeout(options, timeout, no_message, no_bytes);
            rd::rd_kafka_AdminOptions_set_opaque(options, ptr::without_provenance_mut(ticket));
            match request {
                Request::ListOffsets(LogPosition::Stable, _) => {
                    let level = RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED;
                    let error = rd::rd_kafka_AdminOptions_set_isolation_level(options, level);
                    drop(Owned::new(error, rd::rd_kafka_error_destroy));
                }
                // These go to the leaders that librdkafka knows, and read uncommitted by default.
                Request::ListOffsets(..) => {}
                _ => {
                    let broker = broker.max(0);
                    rd::rd_kafka_AdminOptions_set_broker(options, broker, no_message, no_bytes);
                }
            }
            owner
        }
    }
}

/// Safety: as for [`Owned::new`], with a pointer from a constructor that cannot fail.
unsafe fn allocated<T>(pointer: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Owned<T> {
    unsafe { Owned::new(pointer, destroy) }.expect("librdkafka aborts when it cannot allocate")
}

/// rdkafka's own list searches itself for each offset that is set, which takes quadratic time.
fn partition_list(topics: &Partitions, offset: i64) -> Owned<rd::rd_kafka_topic_partition_list_t> {
    let count: usize = topics.iter().map(|(_, partitions)| partitions.len()).sum();
    // SAFETY: the list is ours, and an added element is valid until the next is added.
    unsafe {
        let list = rd::rd_kafka_topic_partition_list_new(count as i32);
        let owner = allocated(list, rd::rd_kafka_topic_partition_list_destroy);
        for (topic, partitions) in topics {
            let topic = c_string(topic);
            for &index in partitions {
                let added =
                    rd::rd_kafka_topic_partition_list_add(list, topic.as_ptr(), index as i32);
                (*added).offset = offset;
            }
        }
        owner
    }
}

/// A topic's resource. Naming the keys keeps its other 30 or so settings out of the reply.
fn resource(topic: &str, keys: &[&str]) -> Owned<rd::rd_kafka_ConfigResource_t> {
    let kind = rd::rd_kafka_ResourceType_t::RD_KAFKA_RESOURCE_TOPIC;
    // librdkafka refuses an empty name, which no topic has.
    let topic = c_string(if topic.is_empty() { "?" } else { topic });
    // SAFETY: the resource is ours, and it copies the strings.
    unsafe {
        let resource = rd::rd_kafka_ConfigResource_new(kind, topic.as_ptr());
        let owner = allocated(resource, rd::rd_kafka_ConfigResource_destroy);
        for key in keys {
            rd::rd_kafka_ConfigResource_set_config(resource, c_string(key).as_ptr(), c"".as_ptr());
        }
        owner
    }
}
