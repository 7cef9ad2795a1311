//! Things worth knowing that are not a topic's status.

use serde::{Deserialize, Serialize};

use super::Name;
use super::condition::ConditionKind;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Finding {
    pub kind: ConditionKind,
    /// The group that it concerns, if it concerns one.
    pub group: Option<Name>,
    pub message: String,
}
