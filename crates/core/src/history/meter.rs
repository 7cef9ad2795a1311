//! Counts a topic's messages over a sliding window.

use std::collections::VecDeque;

use derive_more::{Add, AddAssign, Mul, Sub};

use super::clock::HistoryTime;
use crate::model::time::Seconds;

/// Points kept for one window. The window's start is interpolated between two of them.
const POINTS: f64 = 30.0;

#[derive(Debug, Default)]
pub struct Meter {
    /// Running totals, oldest first. A gap adds time to neither.
    pub points: VecDeque<(HistoryTime, Traffic)>,
}

/// Messages, and the seconds for which they were watched.
#[derive(Debug, Clone, Copy, Default, Add, AddAssign, Sub, Mul)]
pub struct Traffic {
    pub messages: f64,
    pub seconds: Seconds,
}

impl Traffic {
    pub fn rate(self) -> Option<f64> {
        (self.seconds > 0.0).then(|| self.messages / self.seconds)
    }
}

impl Meter {
    /// Adds what arrived in the step that ends now. A gap is a step with an empty count.
    pub fn add(&mut self, now: HistoryTime, step: Traffic, window: Seconds) {
        let total = self.total() + step;
        if let [.., (older, _), (last, _)] = self.points.make_contiguous()
            && *last - *older < window / POINTS
            && step.seconds > 0.0
        {
            self.points.pop_back();
        }
        self.points.push_back((now, total));
        while self.points.get(1).is_some_and(|(time, _)| now - *time >= window) {
            self.points.pop_front();
        }
    }

    /// Takes back messages of the step that ended at that time.
    pub fn retract(&mut self, messages: f64, step_ended: HistoryTime) {
        let since = self.points.iter_mut().filter(|(time, _)| *time >= step_ended);
        since.for_each(|(_, total)| total.messages -= messages);
    }

    pub fn total(&self) -> Traffic {
        self.points.back().map(|(_, total)| *total).unwrap_or_default()
    }

    /// What the last `span` seconds brought.
    pub fn last(&self, span: Seconds) -> Traffic {
        let Some(&(now, total)) = self.points.back() else { return Traffic::default() };
        let start = now - span;
        // The span is mostly the whole window, which ends the search at the second point.
        let next = self.points.iter().position(|(time, _)| *time > start);
        let next = next.unwrap_or(self.points.len() - 1);
        let ((from, low), (to, high)) = (self.points[next.saturating_sub(1)], self.points[next]);
        let share = if to > from { ((start - from) / (to - from)).clamp(0.0, 1.0) } else { 0.0 };
        total - low - (high - low) * share
    }
}
