//! Remembers a topic's largest recent leap in its end offsets, in case they fall back by as much.
//!
//! A leap that the next read bears out looks just like a burst. Only the fall, perhaps hours later,
//! shows that an exporter or a broker had the offsets wrong.

use super::clock::HistoryTime;
use super::meter::Traffic;
use crate::model::time::{DAY, Seconds};

/// For this long, a leap gives way only to a larger one.
const REMEMBERED: Seconds = 2.0 * DAY;
/// A fall undoes a leap if they differ by less than this share, plus half the traffic of a step.
const SAME_SIZE: f64 = 0.1;

#[derive(Debug, Clone, Copy)]
pub struct Leap {
    /// The reads between which it came.
    pub from: HistoryTime,
    pub to: HistoryTime,
    /// Beyond those that the rate before it would have brought.
    pub messages: f64,
    rate_before: f64,
    /// The end offsets have fallen back, so its messages never existed.
    pub is_undone: bool,
}

impl Leap {
    pub fn new(step: Traffic, now: HistoryTime, rate_before: f64) -> Leap {
        let messages = step.messages - rate_before * step.seconds;
        Leap { from: now - step.seconds, to: now, messages, rate_before, is_undone: false }
    }

    pub fn replaces(&self, earlier: &Leap) -> bool {
        earlier.is_undone || self.messages > earlier.messages || self.to - earlier.to > REMEMBERED
    }

    /// Whether end offsets that are lower by `fallen`, after so many seconds, take it back.
    pub fn is_undone_by(&self, fallen: f64, seconds: Seconds) -> bool {
        let arrived = self.rate_before * seconds;
        let difference = (fallen + arrived - self.messages).abs();
        !self.is_undone && fallen > 0.0 && difference <= SAME_SIZE * self.messages + arrived / 2.0
    }

    /// Whether a mean over the `window` that ended at that time may hold its messages.
    pub fn is_within(&self, window: Seconds, ended: HistoryTime) -> bool {
        ended >= self.from && ended - self.to <= 2.0 * window
    }
}
