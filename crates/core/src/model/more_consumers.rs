//! What more consumers would do for a group, as far as that has been seen.

use super::Name;
use super::time::{HOUR, Seconds};

/// The longest that a test runs a group with fewer workers.
pub const LONGEST_TEST: Seconds = HOUR;

#[derive(Debug, Clone, Default, PartialEq)]
pub enum MoreConsumers {
    /// The group has not been at its limit with two counts of workers that can be compared.
    #[default]
    Unknown,
    /// More workers got more done.
    Help(Comparison),
    DoNotHelp(Bottleneck),
}

/// What holds a group back, other than the number of its consumers.
#[derive(Debug, Clone, PartialEq)]
pub enum Bottleneck {
    /// More workers got little or no more done: they wait for the same lock, pool or service.
    Shared(Comparison),
    /// What one worker gains, the others lose: a quota or a rate limit caps their sum.
    Capped {
        messages_per_second: f64,
    },
    SlowMember(Box<SlowMember>),
    /// A share group acknowledges nothing for longer than its locks last, and so does its work twice.
    Redelivery {
        silence: Seconds,
    },
}

/// What a group got through with two counts of workers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Comparison {
    pub fewer: Throughput,
    pub more: Throughput,
}

/// What a group gets through when its workers are never idle.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Throughput {
    pub workers: u32,
    pub messages_per_second: f64,
}

/// A member that is never idle, and still does far less than the others.
#[derive(Debug, Clone, PartialEq)]
pub struct SlowMember {
    pub member: Name,
    pub client_id: Option<Name>,
    pub host: Option<Name>,
    pub topic: Name,
    pub partitions: Vec<u32>,
    pub messages_per_second: f64,
    /// What a typical other member gets through, busy or not.
    pub others_per_second: f64,
}

impl MoreConsumers {
    pub fn help(&self) -> Option<bool> {
        match self {
            MoreConsumers::Unknown => None,
            MoreConsumers::Help(_) => Some(true),
            MoreConsumers::DoNotHelp(_) => Some(false),
        }
    }

    pub fn bottleneck(&self) -> Option<&Bottleneck> {
        match self {
            MoreConsumers::DoNotHelp(bottleneck) => Some(bottleneck),
            MoreConsumers::Unknown | MoreConsumers::Help(_) => None,
        }
    }
}

impl Bottleneck {
    /// The messages a second beyond which the whole group can't go, if it is that kind of limit.
    pub fn ceiling(&self) -> Option<f64> {
        match self {
            Bottleneck::Shared(Comparison { fewer, more }) => {
                Some(fewer.messages_per_second.max(more.messages_per_second))
            }
            Bottleneck::Capped { messages_per_second } => Some(*messages_per_second),
            Bottleneck::SlowMember(_) | Bottleneck::Redelivery { .. } => None,
        }
    }
}
