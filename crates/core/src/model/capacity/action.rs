//! Things for a person to do. partwise never does them.

use serde::{Deserialize, Serialize};

use crate::model::Name;
use crate::model::concern::Concern;
use crate::model::condition::ActionKind;
use crate::model::step::{Step, StepState};
use crate::model::time::{Seconds, Timestamp};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Action {
    pub kind: ActionKind,
    pub urgency: Urgency,
    /// What it answers: the name by which it can be accepted.
    pub what: Concern,
    /// Since when that has been seen. A what-if's own actions have no past.
    pub since: Option<Timestamp>,
    /// The group that it concerns, if it concerns one.
    pub group: Option<Name>,
    /// What to do, in a line.
    pub summary: String,
    /// What is wrong, where the topic's explanation does not say.
    pub reason: Option<String>,
    /// The sums from which its counts and times follow.
    pub arithmetic: Option<String>,
    /// The count to reach.
    pub partitions: Option<u32>,
    pub consumers: Option<u32>,
    /// The fewest consumers that would do.
    pub required_consumers: Option<u32>,
    /// The time for a message at which the work would fit.
    pub processing_seconds: Option<Seconds>,
    /// How long to stop the group for a load test.
    pub stop_seconds: Option<Seconds>,
    /// A shell command that does it, where one is safe by itself.
    pub command: Option<String>,
    pub steps: Vec<Step>,
    pub cautions: Vec<Caution>,
}

impl Action {
    pub fn new(kind: ActionKind, urgency: Urgency, what: Concern) -> Action {
        Action {
            kind,
            urgency,
            what,
            since: None,
            group: None,
            summary: String::new(),
            reason: None,
            arithmetic: None,
            partitions: None,
            consumers: None,
            required_consumers: None,
            processing_seconds: None,
            stop_seconds: None,
            command: None,
            steps: Vec::new(),
            cautions: Vec::new(),
        }
    }

    /// Whether it adds partitions.
    pub fn grows(&self) -> bool {
        matches!(self.kind, ActionKind::AddPartitions | ActionKind::PlanPartitions)
    }

    /// Whether someone has begun its steps.
    pub fn is_under_way(&self) -> bool {
        self.steps.first().is_some_and(|step| step.state != StepState::Next)
    }

    pub fn add_to_reason(&mut self, text: &str) {
        self.reason.get_or_insert_default().push_str(text);
    }

    pub fn add_to_arithmetic(&mut self, text: &str) {
        let text = if self.arithmetic.is_none() { text.trim_start() } else { text };
        self.arithmetic.get_or_insert_default().push_str(text);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Urgency {
    /// Data or availability is at stake.
    Now,
    BeforePeak,
    /// Housekeeping.
    Later,
}

/// Something to know before acting.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Caution {
    pub kind: CautionKind,
    pub message: std::borrow::Cow<'static, str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum CautionKind {
    ProvisionalPeak,
    HiddenGroups,
    KafkaStreams,
    Managed,
    Irreversible,
    KeyOrder,
}
