//! What an import found out about the time before partwise watched. Traces hold these types as they are.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::bounds::Bounds;
use super::curve::SPANS;
use super::facts::Chart;
use super::time::{Seconds, Time};
use super::usual::PastPauses;
use super::{Name, Offsets};

/// Times are the wall clock's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Past {
    /// When it was handed over.
    pub time: Time,
    /// The span that Prometheus was asked about, whether or not it had anything.
    pub from: Time,
    pub to: Time,
    /// The `advice.peak_window` that the peaks are means over.
    pub window: Seconds,
    pub topics: BTreeMap<Name, PastTopic>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PastTopic {
    /// The last end offsets, and when they were read. They tell whether it is the topic that partwise knows.
    pub ends: Offsets,
    pub read: Time,
    /// Oldest first.
    pub days: Vec<PastDay>,
    pub chart: Chart,
    /// By group.
    pub costs: BTreeMap<Name, Vec<PastCost>>,
    /// By group. Each group is listed with the first of its topics.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pauses: BTreeMap<Name, PastPauses>,
}

/// What was seen of one UTC day.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct PastDay {
    /// Messages a second.
    pub peak: f64,
    pub peak_at: Time,
    pub messages: f64,
    pub seconds: Seconds,
    /// Only for the days that are within `advice.history`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shape: Option<PastShape>,
}

/// How a day's traffic was spread over it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct PastShape {
    /// For each span of the arrival curve: the most messages, and when that span ended.
    pub most: [(f32, Time); SPANS.len()],
    /// The lowest rate before the day's busiest window, and after it.
    pub low_before: f32,
    pub low_after: f32,
}

/// The [`Bounds`] of a processing time, in the form that traces give them.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct PastCost {
    /// Zero where there is only an upper bound.
    pub lower: Seconds,
    pub estimate: Option<Seconds>,
    pub upper: Seconds,
    pub time: Time,
}

impl PastCost {
    pub fn new(bounds: Bounds, time: Time) -> PastCost {
        PastCost { lower: bounds.least(), estimate: bounds.estimate, upper: bounds.most(), time }
    }

    pub fn bounds(&self) -> Bounds {
        Bounds::new(self.lower, self.estimate, self.upper)
    }
}
