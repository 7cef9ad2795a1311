//! What applications say of how busy they are. Traces hold these types as they are.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Name;
use super::time::{Seconds, Time};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ClientMetrics {
    /// Each reading is a mean over the `seconds` that end at this time.
    pub time: Time,
    pub seconds: Seconds,
    pub groups: BTreeMap<Name, Vec<BusyReading>>,
}

/// Where a busy time comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum ClientMetric {
    /// The time in Spring Kafka's listener methods. It leaves out the poll.
    SpringTimer,
    /// The time that Kafka Streams threads spend on records. It leaves out polls and commits.
    StreamsRatio,
    /// All the time in which a Java consumer does not wait for the network.
    IoWait,
    /// The `busy` expression of the group's rule.
    Expression,
}

impl ClientMetric {
    /// As it reads in a sentence.
    pub fn described(self) -> &'static str {
        match self {
            ClientMetric::SpringTimer => "Spring's listener timer",
            ClientMetric::StreamsRatio => "the process ratio of Kafka Streams",
            ClientMetric::IoWait => "the Java consumer's I/O wait",
            ClientMetric::Expression => "the `busy` expression in its rule",
        }
    }
}

/// One metric, summed over a group's threads.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BusyReading {
    pub metric: ClientMetric,
    /// `None` where it covers all of the group's topics.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topic: Option<Name>,
    /// Seconds of work a second.
    pub busy: f64,
    /// The threads that report it.
    pub threads: u32,
    /// Of a listener that may be handed whole batches: its calls and its commits, each a second.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calls_and_commits: Option<(f64, f64)>,
}
