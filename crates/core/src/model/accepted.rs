//! Advice that a team knows of, and has decided to leave for now.

use serde::{Deserialize, Serialize};

use super::Name;
use super::capacity::{Action, Date};
use super::concern::Concern;
use super::finding::Finding;
use super::pattern::Pattern;
use super::rules::Rule;
use super::time::Time;

/// One `[[accepted]]` entry. It has a `topic`, a `group` or both.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct AcceptedRule {
    pub topic: Option<Pattern>,
    pub group: Option<Pattern>,
    pub what: Concern,
    pub reason: String,
    /// It lapses as this day begins, in UTC.
    pub until: Date,
}

/// An entry without a topic is for its group on any.
impl Rule for AcceptedRule {
    fn matches(&self, topic: &str) -> bool {
        self.topic.as_ref().is_none_or(|pattern| pattern.matches(topic))
    }
}

impl AcceptedRule {
    /// Whether it is for this group, or with `None` for the topic itself, on a topic that it matches.
    pub fn is_for(&self, group: Option<&str>) -> bool {
        self.group.as_ref().is_none_or(|pattern| group.is_some_and(|name| pattern.matches(name)))
    }

    pub fn has_expired(&self, now: Time) -> bool {
        now >= self.until.midnight()
    }
}

/// A concern that an `[[accepted]]` entry names.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Accepted {
    pub topic: Name,
    pub group: Option<Name>,
    pub what: Concern,
    pub reason: String,
    pub until: Date,
    /// Why the entry no longer holds, if it doesn't. The concern is then back where it was.
    pub lapsed: Option<String>,
    /// What has been moved here from the topic.
    pub actions: Vec<Action>,
    pub findings: Vec<Finding>,
}
