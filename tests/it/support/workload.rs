//! Real producers and consumers, whose rate and time per message are known. They stop when dropped.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{Offset, TopicPartitionList};

use super::kafka::{ATTEMPT, Cluster, PATIENCE, eventually};

/// A thread that works until it is dropped.
pub struct Worker {
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    pub fn repeat(mut step: impl FnMut() + Send + 'static) -> Worker {
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = Arc::clone(&stop);
        let thread = thread::spawn(move || {
            while !stopped.load(Ordering::Relaxed) {
                step();
            }
        });
        Worker { stop, thread: Some(thread) }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

/// A steady stream of 100-byte messages, spread evenly over the partitions that the topic has.
pub struct Traffic {
    _worker: Worker,
}

impl Traffic {
    pub fn start(cluster: &Cluster, topic: &str, per_second: f64) -> Traffic {
        let mut config = cluster.client_config();
        config.set("sticky.partitioning.linger.ms", "0").set("linger.ms", "20");
        config.set("topic.metadata.refresh.interval.ms", "2000");
        let producer: BaseProducer = config.create().unwrap();
        let (topic, began, mut sent) = (topic.to_owned(), Instant::now(), 0.0);
        let _worker = Worker::repeat(move || {
            while sent < began.elapsed().as_secs_f64() * per_second {
                // A test may have deleted the topic.
                let _ = producer.send(BaseRecord::<(), [u8]>::to(&topic).payload(&[b'x'; 100]));
                sent += 1.0;
            }
            thread::sleep(Duration::from_millis(10));
            producer.poll(Duration::ZERO);
        });
        Traffic { _worker }
    }
}

/// The members of one group, each of which sleeps for every message. They commit once a second.
pub struct Consumers {
    workers: Vec<Worker>,
    config: rdkafka::ClientConfig,
    topic: String,
    cost: Duration,
    /// Messages done, and the time that they took.
    work: Arc<Mutex<(u32, Duration)>>,
    hung: Arc<AtomicBool>,
}

impl Consumers {
    /// A group with no members yet.
    pub fn new(cluster: &Cluster, group: &str, topic: &str, cost: Duration) -> Consumers {
        let mut config = cluster.client_config();
        config.set("group.id", group).set("auto.offset.reset", "earliest");
        config.set("auto.commit.interval.ms", "1000");
        config.set("topic.metadata.refresh.interval.ms", "2000");
        let (work, hung) = Default::default();
        Consumers { workers: vec![], config, topic: topic.to_owned(), cost, work, hung }
    }

    /// A librdkafka property of the members that are started from now on.
    pub fn property(mut self, key: &str, value: &str) -> Consumers {
        self.config.set(key, value);
        self
    }

    /// Starts or stops members until there are so many.
    pub fn members(mut self, count: usize) -> Consumers {
        self.workers.truncate(count);
        while self.workers.len() < count {
            let consumer: BaseConsumer = self.config.create().unwrap();
            consumer.subscribe(&[&self.topic]).unwrap();
            let (cost, work) = (self.cost, Arc::clone(&self.work));
            let hung = Arc::clone(&self.hung);
            self.workers.push(Worker::repeat(move || {
                if hung.load(Ordering::Relaxed) {
                    return thread::sleep(Duration::from_millis(100));
                }
                let began = Instant::now();
                if let Some(Ok(_)) = consumer.poll(Duration::from_millis(100)) {
                    let waited = began.elapsed();
                    thread::sleep(cost);
                    let mut work = work.lock().unwrap();
                    *work = (work.0 + 1, work.1 + began.elapsed() - waited);
                }
            }));
        }
        self
    }

    /// Its members stop polling, and their clients stay up.
    pub fn hang(&self) {
        self.hung.store(true, Ordering::Relaxed);
    }

    /// The mean time that a message really took: on a busy machine, sleeps run over.
    pub fn seconds_per_message(&self) -> f64 {
        let (messages, busy) = *self.work.lock().unwrap();
        busy.as_secs_f64() / f64::from(messages)
    }
}

/// Writes `count` records to a partition, and waits for them to be acknowledged.
pub fn produce(cluster: &Cluster, topic: &str, partition: i32, count: u32, key: Option<&str>) {
    let producer: BaseProducer = cluster.client_config().create().unwrap();
    for _ in 0..count {
        let record = BaseRecord::<str, [u8]>::to(topic).partition(partition).payload(&[b'x'; 100]);
        producer.send(BaseRecord { key, ..record }).unwrap();
    }
    producer.flush(PATIENCE).unwrap();
}

/// Commits `(partition, offset)` pairs for a group that has no members.
pub fn commit(cluster: &Cluster, group: &str, topic: &str, offsets: &[(i32, i64)]) {
    let consumer: BaseConsumer = cluster.client_config().set("group.id", group).create().unwrap();
    let mut list = TopicPartitionList::new();
    for &(partition, offset) in offsets {
        list.add_partition_offset(topic, partition, Offset::Offset(offset)).unwrap();
    }
    eventually(&format!("{group} to commit"), || {
        consumer.commit(&list, CommitMode::Sync).ok()?;
        let stored = consumer.committed_offsets(list.clone(), ATTEMPT).ok()?;
        (stored.to_topic_map() == list.to_topic_map()).then_some(())
    });
}
