//! Adds up busy periods.

use smart_default::SmartDefault;

use crate::cost::interval::{CommitInterval, ThroughputWindow, Work};
use crate::cost::measured::{Kind, Measured};
use crate::cost::params::backlog::*;
use crate::history::clock::HistoryTime;
use crate::model::bounds::Bounds;
use crate::model::time::Seconds;

/// Busy periods, added up.
#[derive(Debug, Clone, SmartDefault)]
pub struct BusyTotal {
    /// Seconds of work.
    #[default(Bounds::exactly(0.0))]
    pub busy: Bounds,
    pub work: Work,
    pub end: HistoryTime,
    pub worker_count: u32,
    /// The standard deviations of the busy periods, in messages, added up.
    pub deviations: f64,
}

impl BusyTotal {
    pub(super) fn of(periods: &[&CommitInterval]) -> BusyTotal {
        let mut pool = BusyTotal::default();
        periods.iter().for_each(|period| pool.add(period, 1.0));
        pool
    }

    pub(super) fn add(&mut self, period: &CommitInterval, weight: f64) {
        self.busy = self.busy.plus(period.busy().times(weight));
        self.work.add_all(&period.work, weight);
        self.deviations += period.work.total().sqrt() * weight;
        if period.end >= self.end {
            (self.end, self.worker_count) = (period.end, period.worker_count);
        }
    }

    pub(super) fn seconds_each(&self) -> Seconds {
        self.busy.likely_or_least() / self.work.total()
    }

    /// Whether it is precise enough to be worth a figure.
    pub(super) fn is_telling(&self) -> bool {
        self.busy.slack() <= WIDEST_SLACK && self.work.total() >= FEWEST_MESSAGES
    }

    /// The seconds that this work takes on average, as opposed to those that it took this time.
    pub fn expected(&self) -> Bounds {
        let likely = self.busy.likely_or_least();
        let chance = SIGMAS / self.work.total().sqrt();
        let selection = SELECTION * self.deviations / self.work.total();
        let least = self.busy.least() / (1.0 + chance.hypot(selection));
        let most = self.busy.most() / (1.0 - chance.min(0.9));
        Bounds::new(
            least.min(likely * (1.0 - NARROWEST)),
            Some(likely),
            most.max(likely * (1.0 + NARROWEST)),
        )
    }

    /// A piece of evidence that rests on these busy periods.
    pub(super) fn shows(&self, bounds: Bounds) -> Measured {
        Measured { kind: Kind::Backlog, bounds, time: self.end, worker_count: self.worker_count }
    }

    pub(super) fn agrees_with(&self, other: &BusyTotal) -> bool {
        let chance = SIGMAS * (1.0 / self.work.total() + 1.0 / other.work.total()).sqrt();
        let sampling = (self.busy.slack() + other.busy.slack()) / 2.0;
        (other.seconds_each() / self.seconds_each()).ln().abs() <= SAME_TIME.max(sampling) + chance
    }

    /// Whether a worker has since done more of every topic than this evidence allows.
    pub fn ruled_out_by(&self, window: &ThroughputWindow) -> bool {
        let times = self.work.beside(&window.work).map(|(_, before, since)| since / before);
        times.fold(f64::INFINITY, f64::min) * self.expected().least() > window.seconds
    }
}
