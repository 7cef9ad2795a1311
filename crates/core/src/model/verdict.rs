//! What a change of a topic's partitions, or of a group's members, has done.

use serde::{Deserialize, Serialize};

use super::Name;
use super::time::{Seconds, Timestamp};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Verdict {
    pub topic: Name,
    /// The group whose members changed. `None` where the topic's partitions did.
    pub group: Option<Name>,
    pub from: u32,
    pub to: u32,
    /// When the change was first seen.
    pub time: Timestamp,
    pub outcome: Outcome,
    /// The change and its outcome in a few sentences.
    pub summary: String,
    pub groups: Vec<Effect>,
    pub skipped: Vec<Skipped>,
}

/// The order is worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::EnumString, strum::VariantArray)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Skipped,
    MayHaveSkipped,
    /// Producers and groups are still finding their partitions.
    Settling,
    /// A group that kept up now falls behind.
    Worse,
    DidNotHelp,
    /// A group gets through more than it did, and still falls behind.
    NotEnough,
    Worked,
    /// No group falls behind, and the traffic has not shown what more they can take.
    KeepsUp,
}

/// One group before a change and after it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Effect {
    pub group: Name,
    pub outcome: Outcome,
    pub before: Figures,
    /// `None` while the change is settling.
    pub after: Option<Figures>,
}

/// How a group is doing on a topic.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Figures {
    pub members: u32,
    /// Messages a second that arrive on the topic.
    pub arriving: f64,
    /// Messages a second that the group gets through.
    pub messages_per_second: f64,
    /// The time for a message, where it has been measured.
    pub processing_seconds: Option<Seconds>,
    pub lag: u64,
    /// It has a backlog that is not shrinking.
    pub behind: bool,
}

/// Messages on new partitions that a group began to read after, or may have.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Skipped {
    pub group: Name,
    /// The group is too slow to have read them in the time that it had.
    pub certain: bool,
    pub partitions: Vec<SkippedRange>,
}

/// What was skipped starts at offset 0, since the partition was new.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct SkippedRange {
    pub partition: u32,
    /// So many messages were seen there before the group had the partition.
    pub unowned_messages: i64,
    /// Nothing from this offset on was skipped.
    pub before_offset: i64,
}

impl Skipped {
    /// The most that can have been skipped.
    pub fn messages(&self) -> u64 {
        let ends = self.partitions.iter().map(|range| range.before_offset.unsigned_abs());
        ends.fold(0, u64::saturating_add)
    }

    /// Those that were seen to arrive with nobody to read them.
    pub fn unowned_messages(&self) -> u64 {
        let counts = self.partitions.iter().map(|range| range.unowned_messages.unsigned_abs());
        counts.fold(0, u64::saturating_add)
    }
}

/// New partitions that hold messages, on which a group has neither a member nor an offset.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Unowned {
    pub group: Name,
    pub partitions: Vec<u32>,
    pub messages: u64,
}

/// The messages on new partitions that a group is about to skip, and those that it has skipped or may have.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Missed {
    pub group: Name,
    pub unowned: Option<Unowned>,
    pub skipped: Option<Skipped>,
}

/// What is known of the recent changes to one topic.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ResizeFacts {
    /// Oldest first.
    pub verdicts: Vec<Verdict>,
    pub unowned: Vec<Unowned>,
    /// Those that have not been read again.
    pub skipped: Vec<Skipped>,
    /// Messages on the partitions that the last growth added, for as long as it is followed.
    pub on_new_partitions: Option<u64>,
}

impl ResizeFacts {
    pub fn unowned_by(&self, group: &str) -> Option<&Unowned> {
        self.unowned.iter().find(|it| it.group == group)
    }

    pub fn skipped_by(&self, group: &str) -> Option<&Skipped> {
        self.skipped.iter().find(|it| it.group == group)
    }

    /// The verdict on the latest change of the topic's partitions.
    pub fn on_growth(&self) -> Option<&Verdict> {
        self.verdicts.iter().rfind(|verdict| verdict.group.is_none())
    }
}
