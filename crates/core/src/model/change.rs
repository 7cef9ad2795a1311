//! What has changed since an earlier moment.

use serde::{Deserialize, Serialize};

use super::Name;
use super::concern::Concern;
use super::time::{DAY, Seconds, Timestamp};
use super::verdict::Verdict;

/// How far back a review looks unless it is asked otherwise: to the last weekly meeting.
pub const USUAL_LOOK_BACK: Seconds = 7.0 * DAY;
/// How long changes are remembered: a quarter.
pub const LONGEST_LOOK_BACK: Seconds = 92.0 * DAY;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    /// The look back that was asked for.
    pub seconds: Seconds,
    /// Someone asked for it by name, so the text and Markdown list it too.
    pub asked: bool,
    /// The moment that the present is compared with.
    pub since: Timestamp,
    /// The record begins later than was asked for, so `since` is its beginning.
    pub cut_short: bool,
    /// partwise is still taking stock of the cluster, so nothing counts as a change yet.
    pub too_early: bool,
    /// By kind, and within a kind worst first.
    pub items: Vec<Change>,
    /// On the changes of partitions and members, worst first.
    pub verdicts: Vec<Verdict>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub kind: ChangeKind,
    /// `None` is the cluster.
    pub topic: Option<Name>,
    pub group: Option<Name>,
    pub what: Concern,
    /// When it last changed.
    pub time: Timestamp,
    /// How it was before, and how it is now.
    pub detail: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum ChangeKind {
    New,
    Worse,
    Better,
    Done,
}
