//! Clients with default settings, which number what they send and note what they handle.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use rdkafka::Message;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::BorrowedMessage;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use crate::support::kafka::{Cluster, LOCAL_KAFKA, PATIENCE};
use crate::support::prometheus::shipped;
use crate::support::workload::Worker;

pub const KEYS: u64 = 60;

/// Clients that run until this is dropped.
pub type Running = Box<dyn Send>;

/// The messages of one topic, which are numbered from 0 and take turns at the keys.
#[derive(Clone, Default)]
pub struct Orders(Arc<AtomicU64>);

/// Flushes what it has been given when it is dropped.
pub struct Sender(BaseProducer);

impl Sender {
    pub fn new(cluster: &Cluster) -> Sender {
        Sender(cluster.client_config().create().unwrap())
    }

    pub fn send(&self, topic: &str, key: &[u8], value: &[u8]) {
        self.0.send(BaseRecord::to(topic).key(key).payload(value)).unwrap();
        self.0.poll(Duration::ZERO);
    }

    /// Sends a message with the number as its value.
    pub fn send_numbered(&self, topic: &str, number: u64) {
        self.send(topic, format!("key{}", number % KEYS).as_bytes(), number.to_string().as_bytes());
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        self.0.flush(PATIENCE).unwrap();
    }
}

impl Orders {
    pub fn sent(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    /// Starts a new producer, which sends a burst and then goes on steadily.
    pub fn produce(&self, cluster: &Cluster, topic: &str, burst: f64, per_second: f64) -> Running {
        let (sender, topic, next) = (Sender::new(cluster), topic.to_owned(), self.0.clone());
        let (began, mut sent) = (Instant::now(), 0.0);
        Box::new(Worker::repeat(move || {
            while sent < burst + began.elapsed().as_secs_f64() * per_second {
                sender.send_numbered(&topic, next.fetch_add(1, Ordering::Relaxed));
                sent += 1.0;
            }
            thread::sleep(Duration::from_millis(20));
        }))
    }
}

/// The numbers of the messages that a group has handled, in the order in which it finished them.
#[derive(Clone, Default)]
pub struct Handled(Arc<Mutex<Vec<u64>>>);

impl Handled {
    pub fn numbers(&self) -> Vec<u64> {
        self.0.lock().unwrap().clone()
    }

    /// Those of the first so many messages that it has not handled.
    pub fn missing(&self, sent: u64) -> Vec<u64> {
        let mut numbers = self.numbers();
        numbers.sort_unstable();
        (0..sent).filter(|number| numbers.binary_search(number).is_err()).collect()
    }

    /// Those that it handled again, or after a later one of the same key.
    pub fn out_of_order(&self) -> Vec<u64> {
        let mut latest = BTreeMap::new();
        let is_late = |number: &u64| latest.insert(number % KEYS, *number) >= Some(*number);
        self.numbers().into_iter().filter(is_late).collect()
    }

    /// Starts librdkafka members that take so long for a message.
    pub fn librdkafka(
        &self,
        cluster: &Cluster,
        (group, members): (&str, u64),
        topic: &str,
        cost: Duration,
    ) -> Running {
        let member = |_| {
            let mut config = cluster.client_config();
            let member = Member(config.set("group.id", group).create().unwrap());
            member.0.subscribe(&[topic]).unwrap();
            let handled = self.0.clone();
            Worker::repeat(move || {
                if let Some(message) = member.next_message() {
                    thread::sleep(cost);
                    let number = message.payload_view::<str>().unwrap().unwrap().parse().unwrap();
                    handled.lock().unwrap().push(number);
                }
            })
        };
        Box::new((0..members).map(member).collect::<Vec<Worker>>())
    }

    /// Starts one of the Java programs in this folder.
    pub fn java(&self, class: &str, arguments: &[&str]) -> Running {
        let mut command = Command::new(LOCAL_KAFKA);
        command
            .args(["java", "-Xmx256m"])
            .arg(shipped(&format!("tests/it/live/steps/{class}.java")));
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let (output, handled) = (child.stdout.take().unwrap(), self.0.clone());
        thread::spawn(move || {
            for line in BufReader::new(output).lines().map_while(Result::ok) {
                handled.lock().unwrap().push(line.rsplit(' ').next().unwrap().parse().unwrap());
            }
        });
        Box::new(Java(child))
    }
}

/// A librdkafka consumer that commits only what it has handed over.
struct Member(BaseConsumer);

impl Member {
    fn next_message(&self) -> Option<BorrowedMessage<'_>> {
        self.0.poll(Duration::from_millis(100))?.ok()
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        // A `BaseConsumer` polls while it closes, and commits past any message that it gets there.
        self.0.pause(&self.0.assignment().unwrap()).unwrap();
    }
}

struct Java(Child);

impl Drop for Java {
    fn drop(&mut self) {
        // Waiting closes its standard input, at which it shuts down cleanly.
        _ = self.0.wait();
    }
}
