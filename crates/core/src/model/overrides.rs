//! The `[[topics]]` and `[[groups]]` rules of the config. Each key that applies to a name comes from the
//! first matching rule that sets it.

use std::time::Duration;

use serde::Deserialize;

use super::pattern::Pattern;
use super::rules::{Override, Rule};
use super::time::typed_duration;
use super::units::{Bytes, BytesPerSecond};

/// One `[[topics]]` override.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct TopicRule {
    /// Always present in a config file. In a merged rule it is the one that `owner` quotes.
    #[serde(rename = "match", deserialize_with = "required")]
    #[cfg_attr(
        feature = "schema",
        schemars(with = "Pattern", description = "The names that it is for.")
    )]
    pub pattern: Option<Pattern>,
    pub owner: Option<String>,
    #[serde(default, deserialize_with = "typed_duration")]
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
    pub allowed_partitions: Option<Vec<u32>>,
    pub max_partitions: Option<u32>,
}

/// An owner may quote what the rule's pattern captures. One that comes out empty is none.
fn owner(pattern: &Option<Pattern>, owner: &Option<String>, name: &str) -> Option<String> {
    Some(pattern.as_ref()?.expand(name, owner.as_ref()?)).filter(|owner| !owner.is_empty())
}

impl GroupRule {
    pub fn kind(&self) -> GroupKind {
        self.kind.unwrap_or_default()
    }

    pub fn is_one_at_a_time(&self) -> bool {
        self.one_at_a_time == Some(true)
    }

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
        let ladder =
            || self.allowed_partitions.iter().flatten().copied().filter(|count| *count <= cap);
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
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Manager {
    Strimzi,
    Terraform,
}

/// One `[[groups]]` override.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct GroupRule {
    /// Always present in a config file. In a merged rule it is the one that `owner` quotes.
    #[serde(rename = "match", deserialize_with = "required")]
    #[cfg_attr(
        feature = "schema",
        schemars(with = "Pattern", description = "The names that it is for.")
    )]
    pub pattern: Option<Pattern>,
    #[serde(default, deserialize_with = "typed_duration")]
    pub processing_time: Option<Duration>,
    pub consumers: Option<u32>,
    /// `None` leaves it to be recognised.
    pub parallelism: Option<Parallelism>,
    pub kind: Option<GroupKind>,
    pub sizes: Option<bool>,
    pub owner: Option<String>,
    #[serde(default, deserialize_with = "typed_duration")]
    pub max_lag: Option<Duration>,
    /// How long messages may wait without a commit before that is a stall. `None` leaves it to be learnt.
    #[serde(default, deserialize_with = "typed_duration")]
    pub max_pause: Option<Duration>,
    /// PromQL with a series for each worker: the share of its time that it is busy.
    pub busy: Option<String>,
    /// A message takes as long in a full poll as alone, so that a busy share measures it.
    pub one_at_a_time: Option<bool>,
}

fn required<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<Pattern>, D::Error> {
    Pattern::deserialize(input).map(Some)
}

/// What works on one message at a time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Parallelism {
    #[default]
    Member,
    Partition,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum GroupKind {
    #[default]
    Steady,
    Scheduled,
    Autoscaled,
}

impl Rule for TopicRule {
    fn matches(&self, topic: &str) -> bool {
        self.pattern.as_ref().is_some_and(|pattern| pattern.matches(topic))
    }
}

impl Override for TopicRule {
    fn adds_to(&self, earlier: &TopicRule) -> bool {
        TopicRule { pattern: earlier.pattern.clone(), ..earlier.clone().or(self) } != *earlier
    }

    fn or(self, later: &TopicRule) -> TopicRule {
        TopicRule {
            pattern: if self.owner.is_some() { self.pattern } else { later.pattern.clone() },
            owner: self.owner.or_else(|| later.owner.clone()),
            allowed_partitions: self
                .allowed_partitions
                .or_else(|| later.allowed_partitions.clone()),
            producer_time: self.producer_time.or(later.producer_time),
            min_consumers: self.min_consumers.or(later.min_consumers),
            load_factor: self.load_factor.or(later.load_factor),
            failure_tolerance: self.failure_tolerance.or(later.failure_tolerance),
            growth: self.growth.or(later.growth),
            message_size: self.message_size.or(later.message_size),
            partition_write: self.partition_write.or(later.partition_write),
            partition_read: self.partition_read.or(later.partition_read),
            managed_by: self.managed_by.or(later.managed_by),
            max_partitions: self.max_partitions.or(later.max_partitions),
        }
    }
}

impl Rule for GroupRule {
    fn matches(&self, group: &str) -> bool {
        self.pattern.as_ref().is_some_and(|pattern| pattern.matches(group))
    }
}

impl Override for GroupRule {
    fn adds_to(&self, earlier: &GroupRule) -> bool {
        GroupRule { pattern: earlier.pattern.clone(), ..earlier.clone().or(self) } != *earlier
    }

    fn or(self, later: &GroupRule) -> GroupRule {
        GroupRule {
            pattern: if self.owner.is_some() { self.pattern } else { later.pattern.clone() },
            owner: self.owner.or_else(|| later.owner.clone()),
            busy: self.busy.or_else(|| later.busy.clone()),
            one_at_a_time: self.one_at_a_time.or(later.one_at_a_time),
            kind: self.kind.or(later.kind),
            processing_time: self.processing_time.or(later.processing_time),
            consumers: self.consumers.or(later.consumers),
            parallelism: self.parallelism.or(later.parallelism),
            sizes: self.sizes.or(later.sizes),
            max_lag: self.max_lag.or(later.max_lag),
            max_pause: self.max_pause.or(later.max_pause),
        }
    }
}
