//! A program that carries out steps by their JSON fields, and knows nothing else of partwise.

use std::collections::BTreeMap;
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{Message, Offset, TopicPartitionList};
use serde_json::Value;

use super::clients::{Running, Sender};
use crate::support::kafka::{Cluster, PATIENCE, eventually};
use crate::support::partwise::Daemon;
use crate::support::shell::Shell;

/// The topics that new ones have replaced.
#[derive(Default)]
pub struct Moves(BTreeMap<String, String>);

impl Moves {
    pub fn of<'a>(&'a self, topic: &'a str) -> &'a str {
        self.0.get(topic).map_or(topic, String::as_str)
    }
}

type StartGroup = Box<dyn Fn(u64, &Moves) -> Running>;
type StartProducers = Box<dyn Fn(&Moves) -> Running>;

struct Group {
    start: StartGroup,
    members: u64,
    running: Option<Running>,
}

pub struct Operator<'a> {
    cluster: &'a Cluster,
    pub shell: Shell,
    groups: BTreeMap<String, Group>,
    start_producers: Option<StartProducers>,
    producers: Option<Running>,
    moves: Moves,
}

impl<'a> Operator<'a> {
    pub fn new(cluster: &'a Cluster, daemon: &Daemon) -> Operator<'a> {
        Operator {
            cluster,
            shell: Shell::new().with_variable("PARTWISE_URL", &daemon.url("")),
            groups: BTreeMap::new(),
            start_producers: None,
            producers: None,
            moves: Moves::default(),
        }
    }

    /// Starts a group, and keeps the way to start it again.
    pub fn run_group(
        &mut self,
        name: &str,
        members: u64,
        start: impl Fn(u64, &Moves) -> Running + 'static,
    ) {
        let running = Some(start(members, &self.moves));
        self.groups.insert(name.to_owned(), Group { start: Box::new(start), members, running });
    }

    pub fn run_producers(&mut self, start: impl Fn(&Moves) -> Running + 'static) {
        self.producers = Some(start(&self.moves));
        self.start_producers = Some(Box::new(start));
    }

    pub fn stop_producers(&mut self) {
        self.producers = None;
    }

    /// Does what the step says, and waits until partwise sees that it is done.
    pub fn take(&mut self, step: &Value) {
        match step["command"].as_str() {
            Some(command) => _ = self.shell.run(command),
            None => self.act(step),
        }
        let wait = step["wait"].as_str().unwrap();
        self.shell.run(&format!("{wait} --within {}s", PATIENCE.as_secs()));
    }

    fn act(&mut self, step: &Value) {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let moves = step["moves"].as_array().unwrap().iter();
        let moves: Vec<_> = moves.map(|it| (text(&it["from"]), text(&it["to"]))).collect();
        match step["kind"].as_str().unwrap() {
            "stop_producers" => self.stop_producers(),
            "start_producers" => {
                self.moves.0.extend(moves);
                self.producers = self.start_producers.as_ref().map(|start| start(&self.moves));
            }
            "stop_group" => self.groups.get_mut(&text(&step["group"])).unwrap().running = None,
            "start_group" | "scale_group" | "restart_group" => {
                self.moves.0.extend(moves);
                let group = self.groups.get_mut(&text(&step["group"])).unwrap();
                group.running = None;
                group.members = step["consumers"].as_u64().unwrap_or(group.members);
                group.running = Some((group.start)(group.members, &self.moves));
            }
            "copy_topic" => moves.iter().for_each(|(from, to)| self.copy(from, to)),
            "rewrite_keys" => {
                for topic in step["topics"].as_array().unwrap().iter().map(text) {
                    self.copy(&topic, &topic);
                }
            }
            "drain" | "wait" => {}
            other => panic!("a program can't take a step of kind {other}: {step}"),
        }
    }

    fn copy(&self, from: &str, to: &str) {
        let reader: BaseConsumer =
            self.cluster.client_config().set("group.id", "copy").create().unwrap();
        let metadata = reader.fetch_metadata(Some(from), PATIENCE).unwrap();
        let (mut partitions, mut count) = (TopicPartitionList::new(), 0);
        for partition in metadata.topics()[0].partitions() {
            partitions.add_partition_offset(from, partition.id(), Offset::Beginning).unwrap();
            count += reader.fetch_watermarks(from, partition.id(), PATIENCE).unwrap().1;
        }
        reader.assign(&partitions).unwrap();
        let next =
            |_| eventually("a record", || reader.poll(Duration::from_secs(1))?.ok()).detach();
        let records: Vec<_> = (0..count).map(next).collect();
        let sender = Sender::new(self.cluster);
        for record in records {
            sender.send(to, record.key().unwrap(), record.payload().unwrap());
        }
    }
}
