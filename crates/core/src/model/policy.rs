//! The settings that the middle of the pipeline obeys, in the shape that the config file has.

use std::time::Duration;

use serde::Deserialize;
use smart_default::SmartDefault;

use super::accepted::AcceptedRule;
use super::capacity::CapacityPolicy;
pub use super::overrides::{GroupKind, GroupRule, Manager, Parallelism, TopicRule};
use super::pattern::Pattern;
use super::rules::Rules;
use super::service::Service;
use super::time::{DAY, typed_duration};
use super::what_if::WhatIf;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Policy {
    pub cluster: ClusterPolicy,
    /// `kafka.service`.
    pub service: Option<Service>,
    pub sampling: SamplingPolicy,
    pub advice: AdvicePolicy,
    pub capacity: CapacityPolicy,
    pub topics: Rules<TopicRule>,
    pub groups: Rules<GroupRule>,
    pub accepted: Rules<AcceptedRule>,
    pub what_if: WhatIf,
}

/// The `[cluster]` section.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ClusterPolicy {
    /// What people call it.
    pub name: Option<String>,
}

/// The `[sampling]` section.
#[derive(Debug, Clone, PartialEq, Deserialize, SmartDefault)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct SamplingPolicy {
    #[serde(deserialize_with = "typed_duration")]
    #[default(Duration::from_secs(10))]
    pub interval: Duration,
    /// The longest that one sample may take.
    #[serde(deserialize_with = "typed_duration")]
    #[default(Duration::from_secs(8))]
    pub timeout: Duration,
    /// Empty means all.
    pub include_topics: Vec<Pattern>,
    pub exclude_topics: Vec<Pattern>,
    /// Empty means all.
    pub include_groups: Vec<Pattern>,
    pub exclude_groups: Vec<Pattern>,
    /// Requests a second that probes may send, on average.
    #[default(20.0)]
    pub probe_budget: f64,
    /// Partitions a second that probes may read.
    #[default(2_000.0)]
    pub probe_partition_budget: f64,
    /// Whether to read a few records of each topic, for their size and whether they have keys.
    pub read_records: bool,
    /// Whether to read the size of each replica, and the room on the brokers' disks.
    #[default(true)]
    pub read_sizes: bool,
    /// Whether to read offsets in batches, over connections beside librdkafka's.
    #[default(true)]
    pub direct_reads: bool,
    #[default(500_000)]
    pub max_partitions: usize,
    #[default(100_000)]
    pub max_groups: usize,
}

impl SamplingPolicy {
    /// Internal topics are always left out.
    pub fn includes_topic(&self, topic: &str) -> bool {
        !is_internal_topic(topic) && self.selects_topic(topic)
    }

    /// By the patterns alone.
    pub fn selects_topic(&self, topic: &str) -> bool {
        selects(&self.include_topics, &self.exclude_topics, topic)
    }

    pub fn includes_group(&self, group: &str) -> bool {
        selects(&self.include_groups, &self.exclude_groups, group)
    }

    /// Tells instances that split the cluster between them from replicas: a checksum of the filters.
    pub fn scope(&self) -> String {
        let mut checksum = flate2::Crc::new();
        for patterns in
            [&self.include_topics, &self.exclude_topics, &self.include_groups, &self.exclude_groups]
        {
            let patterns: Vec<String> = patterns.iter().map(Pattern::to_string).collect();
            checksum.update(format!("{patterns:?}").as_bytes());
        }
        format!("{:08x}", checksum.sum())
    }

    /// Whether some groups are out of sight, so that a topic may have readers that nobody saw.
    pub fn hides_groups(&self) -> bool {
        !self.include_groups.is_empty() || !self.exclude_groups.is_empty()
    }
}

/// Kafka's own topics, such as `__consumer_offsets`.
pub fn is_internal_topic(topic: &str) -> bool {
    topic.starts_with("__")
}

fn selects(include: &[Pattern], exclude: &[Pattern], name: &str) -> bool {
    let any = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(name));
    (include.is_empty() || any(include)) && !any(exclude)
}

/// The `[advice]` section.
#[derive(Debug, Clone, PartialEq, Deserialize, SmartDefault)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct AdvicePolicy {
    #[serde(deserialize_with = "typed_duration")]
    #[default(Duration::from_secs(30))]
    pub interval: Duration,
    #[default(0.8)]
    pub load_factor: f64,
    #[default(0.99)]
    pub failure_tolerance: f64,
    #[default(1.0)]
    pub growth: f64,
    #[serde(deserialize_with = "typed_duration")]
    #[default(Duration::from_secs(300))]
    pub peak_window: Duration,
    #[serde(deserialize_with = "typed_duration")]
    #[default(Duration::from_secs_f64(15.0 * DAY))]
    pub history: Duration,
    #[serde(deserialize_with = "typed_duration")]
    #[default(Duration::from_secs_f64(8.0 * DAY))]
    pub shrink_after: Duration,
    pub brokers: Option<u32>,
    /// The promise of every service whose rule makes none.
    #[serde(deserialize_with = "typed_duration")]
    pub max_lag: Option<Duration>,
}

/// The headroom that a plan leaves.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Factors {
    /// How busy a worker may be.
    pub load_factor: f64,
    /// The share of workers that is up.
    pub failure_tolerance: f64,
}

impl Factors {
    /// The share of a worker's time that may be used.
    pub fn usable_share(self) -> f64 {
        self.load_factor * self.failure_tolerance
    }
}

impl Policy {
    /// What the rules set for the topic.
    pub fn topic(&self, name: &str) -> &TopicRule {
        self.topics.merged(name)
    }

    /// What the rules set for the group.
    pub fn group(&self, name: &str) -> &GroupRule {
        self.groups.merged(name)
    }

    /// The factor on a topic's peak: its rule's or else the general one, times a what-if's.
    pub fn growth(&self, topic: &str) -> f64 {
        let configured = self.topic(topic).growth.unwrap_or(self.advice.growth);
        configured * self.what_if.growth_of(topic).unwrap_or(1.0)
    }

    pub fn factors(&self, topic: &str) -> Factors {
        let rule = self.topic(topic);
        Factors {
            load_factor: rule.load_factor.unwrap_or(self.advice.load_factor),
            failure_tolerance: rule.failure_tolerance.unwrap_or(self.advice.failure_tolerance),
        }
    }

    /// The brokers that the cluster names are a service's, and not the user's to count or size.
    pub fn hides_brokers(&self) -> bool {
        self.service.is_some_and(Service::hides_brokers)
    }

    /// The broker count that takes the place of the cluster's own, if any does.
    pub fn pinned_brokers(&self) -> Option<u32> {
        self.what_if.brokers.or(self.advice.brokers)
    }
}
