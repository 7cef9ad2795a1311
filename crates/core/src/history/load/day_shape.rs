//! How one day's traffic was spread over it.

use crate::history::clock::HistoryTime;
use crate::model::time::Seconds;

#[derive(Debug, Clone, PartialEq)]
pub struct DayShape {
    pub day: i32,
    /// The `advice.peak_window` that its spans are multiples of.
    pub window: Seconds,
    /// How much of the day it covers.
    pub seconds: Seconds,
    /// For each of `SPANS`: the most messages, and when that span ended.
    pub most: Vec<(f32, HistoryTime)>,
    /// The lowest rate before the day's busiest window, and after it.
    pub low_before: f32,
    pub low_after: f32,
}
