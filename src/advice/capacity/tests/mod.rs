//! Stories of clusters, and what the capacity review says of them.

mod brokers;
mod forecast;
mod topics;

use std::time::Duration;

use crate::advice::{hysteresis::Hysteresis, review};
use crate::model::facts::{BrokerFacts, Facts, GroupFacts, Peak, SubscriptionFacts, TopicFacts};
use crate::model::finding::Finding;
use crate::model::observation::{GroupState, PartitionLayout, TopicConfig};
use crate::model::policy::{GroupRule, Policy, TopicRule};
use crate::model::review::{Review, TopicReview};
use crate::model::time::{DAY, Time};

const TODAY: i32 = 20_000;

/// A healthy cluster, to be changed into the one that a test is about.
struct Story {
    facts: Facts,
    policy: Policy,
}

impl Story {
    fn with_brokers(count: i32) -> Story {
        let brokers = (1..=count).map(|id| BrokerFacts { id, rack: None, up: true }).collect();
        let facts = Facts { time: Time(f64::from(TODAY) * DAY), brokers, ..Facts::default() };
        let mut policy = Policy::default();
        policy.capacity.default_commands_to("kafka:9092", false);
        Story { facts, policy }
    }

    /// Adds a topic that keeps a week, dealt out over the brokers after those before it.
    fn topic(&mut self, name: &str, partitions: u32, factor: usize, rate: f64) -> &mut TopicFacts {
        let (first, brokers) = (self.facts.topics.len(), self.facts.brokers.len());
        let place = |partition: usize| {
            let broker =
                |copy| ((first * partitions as usize + partition + copy) % brokers) as i32 + 1;
            let replicas: Vec<i32> = (0..factor).map(broker).collect();
            PartitionLayout { leader: Some(replicas[0]), in_sync: replicas.clone(), replicas }
        };
        let config = TopicConfig {
            retention_seconds: Some(7.0 * DAY),
            min_in_sync: Some(2),
            ..TopicConfig::default()
        };
        let topic = TopicFacts {
            partitions,
            watched: 10.0 * DAY,
            rate: Some(rate),
            window_rate: Some(rate),
            mean_rate: Some(rate),
            peak: Some(Peak { rate, provisional: false }),
            layout: Some((0..partitions as usize).map(place).collect()),
            config: Some(config),
            ..TopicFacts::default()
        };
        self.facts.topics.entry(name.into()).or_insert(topic)
    }

    /// Adds a group that keeps up, with a member for each partition and a declared cost.
    fn group(&mut self, name: &str, topic: &str, millis: u64) -> &mut SubscriptionFacts {
        let (pattern, cost) = (name.parse().ok(), Some(Duration::from_millis(millis)));
        self.policy.groups.push(GroupRule {
            pattern,
            processing_time: cost,
            ..GroupRule::default()
        });
        let members = self.facts.topics[topic].partitions;
        let (state, workers) = (GroupState::Stable, Some(members));
        let group = GroupFacts { state, members, workers, ..GroupFacts::default() };
        let consumer =
            SubscriptionFacts { lag: Some(0), lag_seconds: Some(0.0), ..Default::default() };
        let topics = &mut self.facts.groups.entry(name.into()).or_insert(group).topics;
        topics.entry(topic.into()).or_insert(consumer)
    }

    fn rule(&mut self, pattern: &str) -> &mut TopicRule {
        self.policy
            .topics
            .insert(0, TopicRule { pattern: pattern.parse().ok(), ..Default::default() });
        &mut self.policy.topics[0]
    }

    fn review(&self) -> Review {
        review(&self.facts, &self.policy, &Hysteresis::default()).0
    }

    fn review_of(&self, name: &str) -> TopicReview {
        self.review().topics.into_iter().find(|topic| &*topic.topic == name).unwrap()
    }
}

fn kinds(findings: &[Finding]) -> Vec<&'static str> {
    findings.iter().map(|finding| finding.kind.name()).collect()
}
