//! One piece of evidence, in the form that every kind gives it.

use super::params::change::LASTING;
use crate::history::clock::HistoryTime;
use crate::model::facts::Basis;
use crate::model::time::Seconds;

/// Where a piece of evidence comes from. Of two from the same instant, the later kind counts as newer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Throughput,
    Restart,
    Probe,
    Client,
    /// A backlog or a throughput in the history that Prometheus holds.
    Imported,
    Backlog,
}

impl Kind {
    /// Whether it is inferred through a model of the consumer, and not simply counted.
    pub fn rests_on_a_model(self) -> bool {
        self == Kind::Probe
    }

    /// Whether each of its estimates takes in what the earlier ones rested on.
    fn pools(self) -> bool {
        matches!(self, Kind::Probe | Kind::Backlog)
    }
}

/// Seconds for one message: a measurement, or only an upper bound.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Measured {
    pub kind: Kind,
    /// Zero where there is only an upper bound.
    pub lower: Seconds,
    pub estimate: Option<Seconds>,
    pub upper: Seconds,
    pub time: HistoryTime,
    /// The workers that the group had, or zero if that does not matter to this kind.
    pub worker_count: u32,
}

impl Measured {
    pub fn at_most(upper: Seconds, kind: Kind, time: HistoryTime) -> Measured {
        Measured { kind, lower: 0.0, estimate: None, upper, time, worker_count: 0 }
    }

    /// The name under which users see its kind.
    pub fn basis(&self) -> Basis {
        match self.kind {
            Kind::Imported if self.has_lower_bound() => Basis::Backlog,
            Kind::Throughput | Kind::Restart | Kind::Imported => Basis::Bound,
            Kind::Probe => Basis::Probe,
            Kind::Client => Basis::Client,
            Kind::Backlog => Basis::Backlog,
        }
    }

    pub fn has_lower_bound(&self) -> bool {
        self.lower > 0.0
    }

    pub fn width(&self) -> Seconds {
        self.upper - self.lower
    }

    /// Whether it is of the same members as a newer piece, and not much older.
    pub fn is_recent(&self, newer: &Measured, member_left: HistoryTime) -> bool {
        self.time >= member_left && newer.time - self.time < LASTING
    }

    /// Whether it takes the place of an older measurement of its kind. One that only says the same less
    /// precisely does not. An estimate that pools the earlier ones always does.
    pub fn replaces(&self, old: &Measured, member_left: HistoryTime) -> bool {
        let agrees = self.lower <= old.upper && old.lower <= self.upper;
        let pooled = self.kind.pools() && self.estimate.is_some();
        pooled || !(agrees && old.is_recent(self, member_left) && old.width() < self.width())
    }

    /// Ten percent either way of an estimate.
    #[cfg(test)]
    pub fn around(estimate: Seconds, kind: Kind, time: Seconds) -> Measured {
        let bound = Measured::at_most(estimate * 1.1, kind, HistoryTime(time));
        Measured { lower: estimate * 0.9, estimate: Some(estimate), ..bound }
    }
}
