//! For tests: the facts of a made-up cluster, and what the advice says of them.

use std::time::Duration;

use super::hysteresis::Hysteresis;
use super::journal::Journal;
use super::review;
use crate::model::accepted::AcceptedRule;
use crate::model::capacity::Date;
use crate::model::facts::{
    BrokerFacts, Facts, GroupFacts, Peak, Stall, SubscriptionFacts, TopicFacts,
};
use crate::model::finding::Finding;
use crate::model::observation::{GroupState, PartitionLayout, TopicConfig};
use crate::model::policy::{GroupRule, Policy, TopicRule};
use crate::model::review::{Review, TopicReview};
use crate::model::time::{DAY, Time};

pub const TODAY: i32 = 20_000;

/// A healthy cluster, to be changed into the one that a test is about.
pub struct Story {
    pub facts: Facts,
    pub policy: Policy,
    pub journal: Journal,
}

impl Story {
    pub fn with_brokers(count: i32) -> Story {
        let brokers = (1..=count).map(|id| BrokerFacts { id, rack: None, up: true }).collect();
        let mut facts = Facts { time: Time(f64::from(TODAY) * DAY), brokers, ..Facts::default() };
        facts.sampling.last_sample = Some(facts.time);
        let mut policy = Policy::default();
        policy.capacity.default_commands_to("kafka:9092", false);
        Story { facts, policy, journal: Journal::default() }
    }

    /// Adds a topic that keeps a week, dealt out over the brokers after those before it.
    pub fn topic(
        &mut self,
        name: &str,
        partitions: u32,
        factor: usize,
        rate: f64,
    ) -> &mut TopicFacts {
        let (first, brokers) = (self.facts.topics.len(), self.facts.brokers.len());
        let place = |partition: usize| {
            let broker =
                |copy| ((first * partitions as usize + partition + copy) % brokers) as i32 + 1;
            let replicas: crate::model::Replicas = (0..factor).map(broker).collect();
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
    pub fn group(&mut self, name: &str, topic: &str, millis: u64) -> &mut SubscriptionFacts {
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

    pub fn rule(&mut self, pattern: &str) -> &mut TopicRule {
        self.policy
            .topics
            .insert(0, TopicRule { pattern: pattern.parse().ok(), ..Default::default() });
        &mut self.policy.topics[0]
    }

    pub fn review(&self) -> Review {
        review(&self.facts, &self.policy, &Hysteresis::default(), &self.journal).0
    }

    /// Lets time pass, and enters the review of that moment into the journal.
    pub fn after(&mut self, seconds: f64) -> Review {
        self.facts.time = self.facts.time + seconds;
        let (review, _, journal) =
            review(&self.facts, &self.policy, &Hysteresis::default(), &self.journal);
        self.journal = journal;
        review
    }

    /// Sets the topic's rate, its mean and its peak.
    pub fn set_rate(&mut self, name: &str, rate: f64) {
        let topic = self.facts.topics.get_mut(name).unwrap();
        (topic.rate, topic.window_rate, topic.mean_rate) = (Some(rate), Some(rate), Some(rate));
        topic.peak = Some(Peak { rate, provisional: false });
    }

    /// Gives partition 0 this share of the messages, and the others the rest.
    pub fn set_hot(&mut self, name: &str, share: f64) {
        let topic = self.facts.topics.get_mut(name).unwrap();
        let count = f64::from(topic.partitions);
        topic.shares = vec![((1.0 - share) / (count - 1.0)) as f32; topic.partitions as usize];
        topic.shares[0] = share as f32;
        (topic.hottest_share, topic.skew_ratio) = (share, Some(share * count));
    }

    pub fn set_members(&mut self, group: &str, members: u32) {
        let group = self.facts.groups.get_mut(group).unwrap();
        (group.members, group.workers) = (members, Some(members));
    }

    pub fn subscription(&mut self, group: &str, topic: &str) -> &mut SubscriptionFacts {
        self.facts.groups.get_mut(group).unwrap().topics.get_mut(topic).unwrap()
    }

    /// Makes the group's oldest waiting message so old.
    pub fn set_behind(&mut self, group: &str, topic: &str, seconds: f64) {
        let it = self.subscription(group, topic);
        (it.behind, it.lag, it.lag_seconds) = (true, Some(10 * seconds as u64), Some(seconds));
    }

    pub fn stall(&mut self, group: &str, topic: &str, seconds: f64) {
        self.set_behind(group, topic, seconds);
        let it = self.subscription(group, topic);
        let stall = Stall {
            partitions: vec![0],
            host: None,
            client_id: None,
            offset: Some(7),
            seconds,
            is_unassigned: false,
        };
        (it.stall, it.lag_seconds_growth) = (Some(stall.into()), Some(1.0));
    }

    /// Accepts something of a topic for so many days from today.
    pub fn accept(&mut self, topic: &str, what: &str, days: i32) -> &mut AcceptedRule {
        let (topic, what) = (topic.parse().ok(), what.parse().unwrap());
        let (reason, until) = ("we know".to_owned(), Date(TODAY + days));
        self.policy.accepted.insert(0, AcceptedRule { topic, group: None, what, reason, until });
        &mut self.policy.accepted[0]
    }

    pub fn review_of(&self, name: &str) -> TopicReview {
        self.review().topics.into_iter().find(|topic| &*topic.topic == name).unwrap()
    }
}

pub fn kinds(findings: &[Finding]) -> Vec<&'static str> {
    findings.iter().map(|finding| finding.kind.into_str()).collect()
}
