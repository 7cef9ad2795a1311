//! Fetches records, and gives only their sizes. rdkafka's own consumer leaks a queue each time one
//! is made, and panics on a header whose name is not UTF-8.

use std::ffi::c_int;
use std::ptr;
use std::time::Duration;

use rdkafka::TopicPartitionList;
use rdkafka::bindings as rd;

use super::code::Code;
use super::handle::Handle;
use super::pointer::{Owned, milliseconds, text};

pub struct Record {
    pub topic: String,
    pub offset: i64,
    pub keyed: bool,
    /// Key, value and headers.
    pub bytes: usize,
}

impl Handle {
    /// Starts fetching from the listed offsets, without joining the group.
    pub fn assign(&self, partitions: &TopicPartitionList) -> Result<(), Code> {
        // SAFETY: librdkafka copies the list.
        Code::check(unsafe { rd::rd_kafka_assign(self.client.get(), partitions.ptr()) } as c_int)
    }

    pub fn pause(&self, partitions: TopicPartitionList) {
        // SAFETY: librdkafka puts references to its partitions in the list, which is dropped here,
        // before the client.
        unsafe { rd::rd_kafka_pause_partitions(self.client.get(), partitions.ptr()) };
    }

    /// `None` for an error too.
    pub fn next_record(&self, wait: Duration) -> Option<Record> {
        // SAFETY: the message is ours, and its topic and headers last as long as it does.
        unsafe {
            let message = rd::rd_kafka_consumer_poll(self.client.get(), milliseconds(wait));
            let _owner = Owned::new(message, rd::rd_kafka_message_destroy)?;
            Code::check_field(&raw const (*message).err).ok()?;
            Some(Record {
                topic: text(rd::rd_kafka_topic_name((*message).rkt)).into_owned(),
                offset: (*message).offset,
                keyed: !(*message).key.is_null(),
                bytes: (*message).key_len + (*message).len + header_bytes(message),
            })
        }
    }
}

/// Safety: `message` is a valid record.
unsafe fn header_bytes(message: *const rd::rd_kafka_message_t) -> usize {
    let mut headers = ptr::null_mut();
    let (mut name, mut value, mut size) = (ptr::null(), ptr::null(), 0);
    unsafe {
        rd::rd_kafka_message_headers(message, &mut headers);
        let count = if headers.is_null() { 0 } else { rd::rd_kafka_header_cnt(headers) };
        let sizes = (0..count).map(|index| {
            rd::rd_kafka_header_get_all(headers, index, &mut name, &mut value, &mut size);
            text(name).len() + size
        });
        sizes.sum()
    }
}
