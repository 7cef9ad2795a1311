//! A whole simulated cluster: it moves time on, and answers as the brokers would.

use std::collections::BTreeSet;

use partwise_core::model::observation::{Broker, GroupSample, Probe, ProbeRead, Reading, Sample};
use partwise_core::model::read_plan::ReadPlan;
use partwise_core::model::time::{Seconds, Time};
use partwise_core::model::{BrokerId, Name};

use super::group::Group;
use super::random::Random;
use super::spec::{GroupChange, GroupSpec, TopicChange, TopicSpec};
use super::topic::Topic;

/// From one answer of a nearby broker to the next.
const ROUND_TRIP: Seconds = 0.002;

#[derive(Debug, Clone)]
enum Change {
    NewTopic(TopicSpec),
    NewGroup(GroupSpec),
    Topic(Name, TopicChange),
    Group(Name, GroupChange),
}

/// A change, and when it is next due.
#[derive(Debug)]
pub struct Event {
    at: Seconds,
    every: Seconds,
    change: Change,
}

impl Event {
    pub fn repeats(&mut self, every: Seconds) {
        self.every = every;
    }
}

/// Times in seconds count from the start of the simulation.
#[derive(Debug)]
pub struct Cluster {
    /// How long before a look arrivals keep their timing. Earlier ones are written in one piece,
    /// which makes weeks cheap.
    pub detail: Seconds,
    start: Time,
    now: Seconds,
    brokers: Vec<Broker>,
    topics: Vec<Topic>,
    groups: Vec<Group>,
    events: Vec<Event>,
    random: Random,
}

impl Cluster {
    /// An empty cluster, whose brokers take turns in three racks.
    pub fn new(seed: u64, start: Time, brokers: i32) -> Cluster {
        let racks = ["zone-a", "zone-b", "zone-c"].iter().cycle();
        let brokers =
            (1..=brokers).zip(racks).map(|(id, rack)| Broker { id, rack: Some((*rack).into()) });
        Cluster {
            detail: f64::INFINITY,
            start,
            now: 0.0,
            brokers: brokers.collect(),
            topics: Vec::new(),
            groups: Vec::new(),
            events: Vec::new(),
            random: Random::new(seed),
        }
    }

    pub fn now(&self) -> Seconds {
        self.now
    }

    pub fn time(&self) -> Time {
        self.start + self.now
    }

    pub fn add_topic(&mut self, spec: TopicSpec) {
        self.topics.push(Topic::new(spec, self.topics.len(), &self.brokers, self.random.fork()));
    }

    /// Its topics must have been added.
    pub fn add_group(&mut self, spec: GroupSpec) {
        self.groups.push(Group::new(spec, self.now, &self.topics, self.random.fork()));
    }

    pub fn add_topic_later(&mut self, at: Seconds, spec: TopicSpec) {
        self.schedule(at, Change::NewTopic(spec));
    }

    /// It starts at the end of its topics, as with `auto.offset.reset=latest`.
    pub fn add_group_later(&mut self, at: Seconds, spec: GroupSpec) {
        let name = spec.name.clone();
        self.schedule(at, Change::NewGroup(spec));
        self.schedule(at, Change::Group(name, GroupChange::SkipToEnd));
    }

    pub fn change_topic(&mut self, topic: &str, at: Seconds, change: TopicChange) -> &mut Event {
        self.schedule(at, Change::Topic(topic.into(), change))
    }

    pub fn change_group(&mut self, group: &str, at: Seconds, change: GroupChange) -> &mut Event {
        self.schedule(at, Change::Group(group.into(), change))
    }

    fn schedule(&mut self, at: Seconds, change: Change) -> &mut Event {
        let index = self.events.len();
        self.events.push(Event { at, every: f64::INFINITY, change });
        &mut self.events[index]
    }

    /// Moves on to an instant. One that has passed changes nothing.
    pub fn advance(&mut self, look: Seconds) {
        let blurred_until = look - self.detail;
        loop {
            let due = self.events.iter_mut().filter(|event| event.at <= look);
            let Some(event) = due.min_by(|a, b| a.at.total_cmp(&b.at)) else { break };
            let (at, change) = (event.at, event.change.clone());
            event.at += event.every;
            self.run(blurred_until.min(at), at);
            self.apply(change);
        }
        self.run(blurred_until, look);
    }

    fn run(&mut self, blurred_until: Seconds, until: Seconds) {
        if until <= self.now {
            return;
        }
        for topic in &mut self.topics {
            topic.produce(self.start, self.now, blurred_until, until);
        }
        for group in &mut self.groups {
            group.advance(until, &self.topics);
        }
        self.now = until;
    }

    fn apply(&mut self, change: Change) {
        match change {
            Change::NewTopic(spec) => self.add_topic(spec),
            Change::NewGroup(spec) => self.add_group(spec),
            Change::Group(name, change) => {
                for group in self.groups.iter_mut().filter(|group| group.spec.name == name) {
                    group.change(change, self.now, &self.topics);
                }
            }
            Change::Topic(name, change) => {
                let Some(topic) = self.topic_index(&name) else { return };
                self.topics[topic].change(change, self.now, &self.brokers);
                if matches!(change, TopicChange::GrowTo(_) | TopicChange::Recreate) {
                    for group in &mut self.groups {
                        group.follow(
                            topic,
                            change == TopicChange::Recreate,
                            self.now,
                            &self.topics,
                        );
                    }
                }
            }
        }
    }

    fn topic_index(&self, name: &str) -> Option<usize> {
        self.topics.iter().position(|topic| &*topic.spec.name == name)
    }

    fn group_index(&self, name: &str) -> Option<usize> {
        self.groups.iter().position(|group| &*group.spec.name == name)
    }

    /// The cluster as it is now.
    pub fn sample(&self, plan: &ReadPlan) -> Sample {
        let topic = |topic: &Topic| (topic.spec.name.clone(), Reading::of(topic.sample(plan)));
        let group = |(index, group): (usize, &Group)| {
            let name = group.spec.name.clone();
            if plan.skip_groups.contains(&name) && !group.has_members() {
                return (name, Reading::NotAsked);
            }
            let coordinator = Some(self.coordinator(index));
            (name, Reading::of(GroupSample { coordinator, ..group.sample(self.now, &self.topics) }))
        };
        Sample {
            time: self.time(),
            cluster_id: Some("simulated".into()),
            brokers: self.brokers.clone(),
            topics: self.topics.iter().map(topic).collect(),
            groups: self.groups.iter().enumerate().map(group).collect(),
            ..Sample::default()
        }
    }

    fn coordinator(&self, group: usize) -> BrokerId {
        self.brokers[group % self.brokers.len()].id
    }

    /// Adds a read to each of the probes that run together. Time moves on between its two halves.
    pub fn read_into(&mut self, probes: &mut [Probe]) {
        let (mut coordinators, mut leaders) = (BTreeSet::new(), BTreeSet::new());
        let (committed_at, mut halves) = (self.time(), Vec::new());
        for probe in probes.iter_mut() {
            let Some(group) = self.group_index(&probe.group) else { continue };
            let Some(topic) = self.topic_index(&probe.topic) else { continue };
            coordinators.insert(self.coordinator(group));
            let all = self.groups[group].committed(topic, &self.topics);
            halves.push((probe, topic, all));
        }
        self.advance(self.now + ROUND_TRIP);
        for (probe, topic, all) in halves {
            let topic = &self.topics[topic];
            let partitions = || probe.partitions.iter().map(|&partition| partition as usize);
            let committed = partitions().map(|index| *all.get(index)?).collect();
            let end = partitions().map(|index| Some(topic.logs.get(index)?.end)).collect();
            leaders.extend(partitions().filter_map(|index| topic.layout.get(index)?.leader));
            probe.reads.push(ProbeRead { committed_at, committed, end_at: self.time(), end });
        }
        if let Some(first) = probes.first_mut() {
            first.requests += (coordinators.len() + leaders.len()) as u32;
        }
    }

    /// Ends probes now.
    pub fn end(&self, probes: &mut [Probe], cut_short: bool) {
        probes
            .iter_mut()
            .for_each(|probe| (probe.time, probe.cut_short) = (self.time(), cut_short));
    }

    /// Busy time over messages done, as the group's consumers would measure it themselves.
    pub fn measured_cost(&self, group: &str, topic: &str) -> Option<Seconds> {
        self.groups[self.group_index(group)?].measured_cost(self.topic_index(topic)?)
    }
}
