//! Things for a person to do. partwise never does them.

use serde::{Deserialize, Serialize};

use crate::model::Name;
use crate::model::concern::Concern;
use crate::model::time::{Seconds, Timestamp};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Action {
    pub kind: ActionKind,
    pub urgency: Urgency,
    /// What it answers: the name by which it can be accepted.
    #[serde(default)]
    pub what: Concern,
    /// Since when that has been seen. A what-if's own actions have no past.
    pub since: Option<Timestamp>,
    /// The group that it concerns, if it concerns one.
    pub group: Option<Name>,
    /// What to do, in a line.
    pub summary: String,
    /// Why, where the topic's explanation does not say.
    pub reason: Option<String>,
    /// The count to reach.
    pub partitions: Option<u32>,
    pub consumers: Option<u32>,
    /// The fewest consumers that would do.
    pub required_consumers: Option<u32>,
    /// The time for a message at which the work would fit.
    pub processing_seconds: Option<Seconds>,
    /// How long to stop the group for a load test.
    pub stop_seconds: Option<Seconds>,
    /// A shell command that does it.
    pub command: Option<String>,
    /// The lines to change instead, where Strimzi or Terraform owns the topic.
    pub change: Option<String>,
    pub cautions: Vec<Caution>,
}

impl Action {
    pub fn new(kind: ActionKind, summary: impl Into<String>) -> Action {
        Action {
            kind,
            urgency: kind.urgency(),
            what: kind.into(),
            since: None,
            group: None,
            summary: summary.into(),
            reason: None,
            partitions: None,
            consumers: None,
            required_consumers: None,
            processing_seconds: None,
            stop_seconds: None,
            command: None,
            change: None,
            cautions: Vec::new(),
        }
    }
}

/// The order is worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum ActionKind {
    RestoreBrokers,
    SaveData,
    RestartConsumer,
    CatchUp,
    AddPartitions,
    SpeedUp,
    AddConsumers,
    FixSkew,
    InvestigateLag,
    ConfirmShortage,
    AddDisk,
    AddBrokers,
    PlanPartitions,
    LoadTest,
    RaiseReplication,
    Reassign,
    ElectLeaders,
    Shrink,
    Retire,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Urgency {
    /// Data or availability is at stake.
    Now,
    BeforePeak,
    /// Housekeeping.
    Later,
}

impl ActionKind {
    fn urgency(self) -> Urgency {
        if self <= ActionKind::RestartConsumer {
            Urgency::Now
        } else if self <= ActionKind::LoadTest {
            Urgency::BeforePeak
        } else {
            Urgency::Later
        }
    }
}

/// Something to know before acting.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Caution {
    pub kind: CautionKind,
    pub message: std::borrow::Cow<'static, str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum CautionKind {
    ProvisionalPeak,
    KeysMove,
    Compacted,
    KafkaStreams,
    OffsetResetLatest,
    BacklogStays,
    Managed,
    Irreversible,
}
