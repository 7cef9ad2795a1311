//! Things worth knowing that are not a topic's status.

use serde::{Deserialize, Serialize};

use super::Name;
pub use super::condition::ConditionKind as FindingKind;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    /// The group that it concerns, if it concerns one.
    pub group: Option<Name>,
    pub message: String,
}
