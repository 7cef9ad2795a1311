//! The settings that the middle of the pipeline obeys, in the shape that the config file has.

use std::time::Duration;

use serde::Deserialize;
use smart_default::SmartDefault;

use super::accepted::AcceptedRule;
use super::capacity::CapacityPolicy;
use super::pattern::Pattern;
use super::service::Service;
use super::time::DAY;
use super::units::{Bytes, BytesPerSecond};
use super::what_if::WhatIf;
use crate::sizing::Factors;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Policy {
    pub cluster: ClusterPolicy,
    /// `kafka.service`.
    pub service: Option<Service>,
    pub sampling: SamplingPolicy,
    pub advice: AdvicePolicy,
    pub capacity: CapacityPolicy,
    pub topics: Vec<TopicRule>,
    pub groups: Vec<GroupRule>,
    pub accepted: Vec<AcceptedRule>,
    pub what_if: WhatIf,
}

/// The `[cluster]` section.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClusterPolicy {
    /// What people call it.
    pub name: Option<String>,
}

/// The `[sampling]` section.
#[derive(Debug, Clone, PartialEq, Deserialize, SmartDefault)]
#[serde(default, deny_unknown_fields)]
pub struct SamplingPolicy {
    #[serde(with = "humantime_serde")]
    #[default(Duration::from_secs(10))]
    pub interval: Duration,
    /// The longest that one sample may take.
    #[serde(with = "humantime_serde")]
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
#[serde(default, deny_unknown_fields)]
pub struct AdvicePolicy {
    #[serde(with = "humantime_serde")]
    #[default(Duration::from_secs(30))]
    pub interval: Duration,
    #[default(0.8)]
    pub load_factor: f64,
    #[default(0.99)]
    pub failure_tolerance: f64,
    #[default(1.0)]
    pub growth: f64,
    #[serde(with = "humantime_serde")]
    #[default(Duration::from_secs(300))]
    pub peak_window: Duration,
    #[serde(with = "humantime_serde")]
    #[default(Duration::from_secs_f64(15.0 * DAY))]
    pub history: Duration,
    #[serde(with = "humantime_serde")]
    #[default(Duration::from_secs_f64(DAY))]
    pub shrink_after: Duration,
    pub brokers: Option<u32>,
    /// The promise of every service whose rule makes none.
    #[serde(with = "humantime_serde")]
    pub max_lag: Option<Duration>,
}

/// One `[[topics]]` override.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TopicRule {
    /// Always present in a config file. `None` only in the rule of a topic that none matches.
    #[serde(rename = "match", deserialize_with = "required")]
    pub pattern: Option<Pattern>,
    pub owner: Option<String>,
    #[serde(default, with = "humantime_serde")]
    pub producer_time: Option<Duration>,
    pub min_consumers: Option<u32>,
    pub load_factor: Option<f64>,
    pub failure_tolerance: Option<f64>,
    pub growth: Option<f64>,
    pub message_size: Option<Bytes>,
    pub partition_write: Option<BytesPerSecond>,
    pub partition_read: Option<BytesPerSecond>,
    pub managed_by: Option<Manager>,
    /// The partition counts that may be advised. Empty means any.
    #[serde(default)]
    pub allowed_partitions: Vec<u32>,
    pub max_partitions: Option<u32>,
}

/// An owner may quote what the rule's pattern captures. One that comes out empty is none.
fn owner(pattern: &Option<Pattern>, owner: &Option<String>, name: &str) -> Option<String> {
    Some(pattern.as_ref()?.expand(name, owner.as_ref()?)).filter(|owner| !owner.is_empty())
}

impl GroupRule {
    pub fn owner_of(&self, group: &str) -> Option<String> {
        owner(&self.pattern, &self.owner, group)
    }
}

impl TopicRule {
    pub fn owner_of(&self, topic: &str) -> Option<String> {
        owner(&self.pattern, &self.owner, topic)
    }

    /// The first allowed partition count that reaches `wanted`, or else the highest.
    pub fn allowed(&self, wanted: u32) -> u32 {
        let cap = self.max_partitions.unwrap_or(u32::MAX);
        let ladder = || self.allowed_partitions.iter().copied().filter(|count| *count <= cap);
        let reaching = ladder().filter(|count| *count >= wanted).min();
        reaching.or(ladder().max()).unwrap_or(wanted.min(cap))
    }

    /// The lower of the limits on what one partition writes and reads.
    pub fn partition_bandwidth(&self) -> Option<f64> {
        let limits = [self.partition_write, self.partition_read];
        limits.into_iter().flatten().map(|limit| limit.0).reduce(f64::min)
    }
}

/// The tool that owns a topic's definition.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Manager {
    Strimzi,
    Terraform,
}

/// One `[[groups]]` override.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GroupRule {
    /// Always present in a config file. `None` only in the rule of a group that none matches.
    #[serde(rename = "match", deserialize_with = "required")]
    pub pattern: Option<Pattern>,
    #[serde(default, with = "humantime_serde")]
    pub processing_time: Option<Duration>,
    pub consumers: Option<u32>,
    /// `None` leaves it to be recognised.
    pub parallelism: Option<Parallelism>,
    #[serde(default)]
    pub kind: GroupKind,
    pub sizes: Option<bool>,
    pub owner: Option<String>,
    #[serde(default, with = "humantime_serde")]
    pub max_lag: Option<Duration>,
    /// How long messages may wait without a commit before that is a stall. `None` leaves it to be learnt.
    #[serde(default, with = "humantime_serde")]
    pub max_pause: Option<Duration>,
    /// PromQL with a series for each worker: the share of its time that it is busy.
    pub busy: Option<String>,
    /// A message takes as long in a full poll as alone, so that a busy share measures it.
    #[serde(default)]
    pub one_at_a_time: bool,
}

fn required<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<Pattern>, D::Error> {
    Pattern::deserialize(input).map(Some)
}

/// What works on one message at a time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parallelism {
    #[default]
    Member,
    Partition,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GroupKind {
    #[default]
    Steady,
    Scheduled,
    Autoscaled,
}

static NO_TOPIC_RULE: std::sync::LazyLock<TopicRule> = std::sync::LazyLock::new(TopicRule::default);
static NO_GROUP_RULE: std::sync::LazyLock<GroupRule> = std::sync::LazyLock::new(GroupRule::default);

impl Policy {
    /// The first rule that matches, or one that overrides nothing.
    pub fn topic(&self, name: &str) -> &TopicRule {
        let applies = |rule: &&TopicRule| rule.pattern.as_ref().is_some_and(|p| p.matches(name));
        self.topics.iter().find(applies).unwrap_or(&NO_TOPIC_RULE)
    }

    /// The first rule that matches, or one that overrides nothing.
    pub fn group(&self, name: &str) -> &GroupRule {
        let applies = |rule: &&GroupRule| rule.pattern.as_ref().is_some_and(|p| p.matches(name));
        self.groups.iter().find(applies).unwrap_or(&NO_GROUP_RULE)
    }

    /// The factor on a topic's peak: the what-if's, its rule's or the general one.
    pub fn growth(&self, topic: &str) -> f64 {
        let asked = self.what_if.growth_of(topic);
        asked.or(self.topic(topic).growth).unwrap_or(self.advice.growth)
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
