//! The opt-in read of a few records, for their size and whether they have keys.
//!
//! It uses a client of its own that lasts for one sample, assigns itself partitions and never
//! commits. librdkafka keeps a handle for every topic that a client has consumed, and these end with it.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use partwise_core::model::Name;
use partwise_core::model::observation::RecordSample;
use rdkafka::{Offset, TopicPartitionList};

use super::context::Sampling;
use super::topics::{Topics, read_mut};
use crate::kafka::threads::Background;
use crate::kafka::transport::{Handle, client_config};

/// How many of the latest records are read, from one partition of each topic in the plan.
const RECORDS_PER_TOPIC: u32 = 50;
/// For all topics of one sample together.
const TIME_LIMIT: Duration = Duration::from_secs(2);

const PROPERTIES: [(&str, &str); 6] = [
    // The latest offsets may reach back past the start of the log.
    ("auto.offset.reset", "earliest"),
    ("isolation.level", "read_uncommitted"),
    ("fetch.wait.max.ms", "50"),
    // A broker sends one whole batch even if it is larger.
    ("max.partition.fetch.bytes", "65536"),
    ("queued.max.messages.kbytes", "4096"),
    ("fetch.queue.backoff.ms", "20"),
];

#[derive(Default)]
struct Tally {
    records: u32,
    keyed: bool,
    bytes: usize,
}

impl Sampling<'_> {
    pub fn read_records(&mut self, topics: &mut Topics) {
        if !self.policy.read_records || self.deadline.has_passed() {
            return;
        }
        let mut chosen = BTreeMap::new();
        for name in &self.plan.records {
            if let Some(topic) = read_mut(topics, name)
                && let Some((Some(end @ 1..), index)) = topic.end.iter().copied().zip(0..).max()
            {
                chosen.insert(Name::clone(name), (index, end));
            }
        }
        if chosen.is_empty() {
            return;
        }
        let tallies = self.consume(&chosen).unwrap_or_else(|error| {
            tracing::warn!("could not read records: {}", self.settings.redact(&error.to_string()));
            BTreeMap::new()
        });
        for (name, Tally { records, keyed, bytes }) in tallies {
            if let Some(topic) = read_mut(topics, &name) {
                let mean_bytes = bytes as f64 / f64::from(records);
                topic.records = Some(RecordSample { records, mean_bytes, keyed });
            }
        }
    }

    /// `chosen` gives a partition and its end offset for each topic.
    fn consume(&self, chosen: &BTreeMap<Name, (i32, i64)>) -> Result<BTreeMap<Name, Tally>> {
        let consumer = self.consumer(chosen)?;
        let deadline = self.deadline.within(TIME_LIMIT);
        let (mut tallies, mut unfinished) = (BTreeMap::<Name, Tally>::new(), chosen.clone());
        while !unfinished.is_empty() && !deadline.has_passed() {
            // A partition that is empty, ends in a marker or may not be read runs out the time.
            let Some(record) = consumer.next_record(deadline.next_wait()) else { continue };
            let Some((name, &(index, end))) = unfinished.get_key_value(&*record.topic) else {
                continue;
            };
            let tally = tallies.entry(Name::clone(name)).or_default();
            tally.records += 1;
            tally.keyed |= record.keyed;
            tally.bytes += record.bytes;
            if record.offset + 1 >= end {
                let mut done = TopicPartitionList::new();
                done.add_partition(name, index);
                consumer.pause(done);
                unfinished.remove(&*record.topic);
            }
        }
        // Closing may wait for a broker.
        Background::start(move || drop(consumer));
        Ok(tallies)
    }

    fn consumer(&self, chosen: &BTreeMap<Name, (i32, i64)>) -> Result<Handle> {
        let mut config =
            client_config(self.settings, self.policy.timeout, &self.catalog.servers())?;
        for (key, value) in PROPERTIES {
            config.set(key, value);
        }
        let consumer = Handle::new(&config)?;
        if let Some(token) = self.client.token() {
            consumer.set_token(&token)?;
        }
        let mut partitions = TopicPartitionList::new();
        for (name, &(index, end)) in chosen {
            let first = (end - i64::from(RECORDS_PER_TOPIC)).max(0);
            partitions.add_partition_offset(name, index, Offset::Offset(first))?;
        }
        consumer.assign(&partitions)?;
        Ok(consumer)
    }
}
