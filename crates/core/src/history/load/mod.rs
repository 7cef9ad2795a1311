//! The shape of a topic's load, day by day: how much came within spans from a minute to hours, and how
//! low the traffic fell before and after the day's peak.

mod catch_up;
pub mod day_shape;
mod events;
mod past;
#[cfg(test)]
mod tests;
pub mod totals;

use std::collections::VecDeque;

use self::catch_up::CatchUp;
use self::day_shape::DayShape;
use self::totals::Totals;
use super::clock::HistoryTime;
use super::meter::Traffic;
use super::peaks::Peaks;
use crate::model::curve::{LoadShape, SAME_LOAD, SPANS, WINDOW};
use crate::model::time::Seconds;

/// The present load is what has held up over one window or over this many, whichever is more. The
/// second is for producers that send a batch every few minutes.
const HELD_UP_WINDOWS: f64 = 6.0;
/// The traffic has fallen if its mean over this many windows has.
const LULL_WINDOWS: f64 = 3.0;

#[derive(Debug, Default)]
pub struct LoadHistory {
    pub totals: Totals,
    /// Oldest first.
    pub days: VecDeque<DayShape>,
    pub catch_up: CatchUp,
}

impl LoadHistory {
    /// Takes the step that ends at `now`, on that UTC day. Keeps at most `days_kept` days.
    pub fn add(
        &mut self,
        step: Traffic,
        now: HistoryTime,
        day: i32,
        window: Seconds,
        days_kept: usize,
    ) {
        let step = self.catch_up.discount(step, &self.totals, window);
        self.totals.add(step, SPANS[SPANS.len() - 1] * window);
        if self.days.back().is_none_or(|last| last.day != day || last.window != window) {
            self.days.retain(|kept| kept.day != day);
            self.days.drain(..(self.days.len() + 1).saturating_sub(days_kept.max(1)));
            let most = vec![(0.0, now); SPANS.len()];
            let unseen = f32::MAX;
            self.days.push_back(DayShape {
                day,
                window,
                seconds: 0.0,
                most,
                low_before: unseen,
                low_after: unseen,
            });
        }
        let Some(today) = self.days.back_mut() else { return };
        today.seconds += step.seconds;
        let lull = LULL_WINDOWS * window;
        // A lull that reaches back to before the peak says nothing of what came after it.
        if today.most.get(WINDOW).is_some_and(|(_, peak_at)| now - *peak_at >= lull) {
            today.low_after = today.low_after.min((self.totals.last(lull) / lull) as f32);
        }
        for (at, (span, most)) in SPANS.into_iter().zip(&mut today.most).enumerate() {
            let messages = self.totals.last(span * window) as f32;
            if messages <= most.0 {
                continue;
            }
            *most = (messages, now);
            if at == WINDOW {
                today.low_before = today.low_before.min(today.low_after);
                today.low_after = f32::MAX;
            }
        }
    }

    /// Drops all that may hold messages which came after that time.
    pub fn forget_since(&mut self, time: HistoryTime) {
        self.days.retain(|day| day.most.iter().all(|(_, ended)| *ended < time));
        (self.totals, self.catch_up) = Default::default();
    }

    /// `peaks` says which days are recent, and stands in for those whose shape is not known.
    pub fn shape(&self, peaks: &Peaks, window: Seconds) -> Option<LoadShape> {
        let days = events::days(&self.days, peaks, window);
        let present = self.present(window);
        (!days.is_empty()).then(|| LoadShape {
            highest: events::highest(&days, window),
            recurring: events::recurring(&days, present, window),
            present,
        })
    }

    /// The rate that has held up until now. A burst does not count: it falls into one half of a span, or
    /// else into the third around its middle.
    fn present(&self, window: Seconds) -> Option<f64> {
        let held_up = |span: Seconds| {
            let mean = self.totals.last(span) / span;
            let slower = self.totals.slower_half(span).min(self.totals.without_busiest_third(span));
            if slower >= SAME_LOAD * mean { mean } else { slower }
        };
        let watched = self.totals.total().seconds;
        (watched >= window)
            .then(|| held_up(window).max(held_up((HELD_UP_WINDOWS * window).min(watched))))
    }
}
