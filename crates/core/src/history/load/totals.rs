//! Running totals of a topic's messages over some hours, with fewer points the older they are.

use crate::history::meter::Traffic;
use crate::model::time::Seconds;

/// Two points lie no further apart than this share of their age.
const SPACING: f64 = 0.25;

/// Time that was not watched does not count, so a span reaches across a gap.
#[derive(Debug, Default)]
pub struct Totals {
    /// Oldest first.
    pub points: Vec<Traffic>,
}

impl Totals {
    /// Keeps what the last `longest` seconds need.
    pub fn add(&mut self, step: Traffic, longest: Seconds) {
        if self.points.is_empty() {
            self.points.push(Traffic::default());
        }
        let total = self.total() + step;
        self.points.push(total);
        let age = |point: Traffic| total.seconds - point.seconds;
        let is_needless =
            |around: &[Traffic]| around[2].seconds - around[0].seconds <= SPACING * age(around[2]);
        if let Some(before) = self.points.windows(3).position(is_needless) {
            self.points.remove(before + 1);
        }
        if age(self.points[1]) >= longest {
            self.points.remove(0);
        }
    }

    pub fn total(&self) -> Traffic {
        self.points.last().copied().unwrap_or_default()
    }

    /// The messages of the last so many seconds, or of all if fewer have been watched.
    pub fn last(&self, span: Seconds) -> f64 {
        let total = self.total();
        let start = total.seconds - span;
        let next = self.points.partition_point(|point| point.seconds <= start);
        let (Some(earlier), Some(later)) =
            (self.points.get(next.saturating_sub(1)), self.points.get(next))
        else {
            return 0.0;
        };
        let between = (*later - *earlier).rate().unwrap_or(0.0) * (start - earlier.seconds);
        total.messages - earlier.messages - between
    }

    /// The mean rate in the last so many seconds, without the busiest third of them.
    pub fn without_busiest_third(&self, span: Seconds) -> f64 {
        let sixths = |count: u32| self.last(span * f64::from(count) / 6.0);
        let busiest = (0..=4).map(|from| sixths(from + 2) - sixths(from)).fold(0.0, f64::max);
        (self.last(span) - busiest) / (span * 2.0 / 3.0)
    }

    /// The lower of the mean rates in the two halves of the last so many seconds.
    pub fn slower_half(&self, span: Seconds) -> f64 {
        let later = self.last(span / 2.0);
        later.min(self.last(span) - later) / (span / 2.0)
    }
}
