//! What is usual for a group: when messages have waited for it, and what may be expected of it now.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::time::{Seconds, Time};

/// A span in which a group committed nothing, while messages waited for `advice.peak_window` or longer.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Pause {
    /// When it was last seen at work, in seconds since the Unix epoch.
    pub began: Time,
    /// When it committed again.
    pub ended: Time,
    /// The part of the pause for which messages waited.
    pub waited_seconds: f32,
    /// How many waited at its end.
    pub messages: f32,
    /// When the pause before it ended, and how long the group was at work since.
    pub run_began: Time,
    pub run_seconds: f32,
    /// It had no members, as a job between its runs has none.
    pub away: bool,
    /// It comes from the history in Prometheus.
    pub imported: bool,
}

impl Pause {
    pub fn seconds(&self) -> Seconds {
        self.ended - self.began
    }

    pub fn waited(&self) -> Seconds {
        self.waited_seconds.into()
    }
}

/// What a group's pauses have in common.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Habit {
    /// At this hour of the week, it has paused for so long.
    Weekly { seconds: Seconds },
    /// At this hour of the day, it has paused for so long.
    Daily { seconds: Seconds },
    /// At any hour, messages have waited up to so long for it.
    AnyHour { seconds: Seconds },
    /// It starts once about so many messages wait.
    Threshold { messages: f64 },
}

/// What to make of it if a group commits nothing while messages wait.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Outlook {
    /// It has run steadily, and has no habit of pausing at this hour.
    #[default]
    Steady,
    /// A habit explains the pause, for so many seconds more. A threshold sets no time.
    Usual { habit: Habit, seconds_left: Option<Seconds> },
    /// The pause has gone well beyond the habit.
    Overdue { habit: Habit },
    /// Too little has been seen, or its pauses have nothing in common.
    Unfamiliar,
}

/// What a review shows of a group that has paused.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct UsualReview {
    pub outlook: Outlook,
    pub explanation: String,
    /// Oldest first.
    pub pauses: Arc<[Pause]>,
}

/// What an import found out about a group's pauses. Traces hold it as it is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PastPauses {
    /// Oldest first.
    pub pauses: Vec<Pause>,
    /// When it was first and last seen at work.
    pub first_seen: Time,
    pub last_seen: Time,
    /// How long it had been at work since its last pause.
    pub run_seconds: Seconds,
    pub had_members: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub under_way: Option<WaitUnderWay>,
}

/// Messages were waiting for the group when the imported history ended.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct WaitUnderWay {
    pub since: Time,
    /// It had no members.
    pub away: bool,
    /// The sum of its committed offsets, which shows later whether it has run since.
    pub commits: f64,
}
