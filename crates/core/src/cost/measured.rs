//! One piece of evidence, in the form that every kind gives it.

use super::params::change::LASTING;
use crate::history::clock::HistoryTime;
use crate::model::bounds::Bounds;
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

    /// Whether its upper bound alone can overrule a measurement. A client's busy share can't, since
    /// it may be that of the wrong thread.
    pub fn bound_overrules(self) -> bool {
        self != Kind::Client
    }

    /// Whether it rests only on what the present count of workers did.
    pub fn is_of_present_workers(self) -> bool {
        matches!(self, Kind::Probe | Kind::Client)
    }

    /// Whether its old measurements are offered again with each new one.
    pub fn is_offered_again(self) -> bool {
        self == Kind::Backlog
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
    pub bounds: Bounds,
    pub time: HistoryTime,
    /// The workers that the group had, or zero if that does not matter to this kind.
    pub worker_count: u32,
}

impl Measured {
    pub fn at_most(upper: Seconds, kind: Kind, time: HistoryTime) -> Measured {
        Measured { kind, bounds: Bounds::at_most(upper), time, worker_count: 0 }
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
        self.bounds.lower.is_some()
    }

    pub fn least(&self) -> Seconds {
        self.bounds.least()
    }

    /// The estimate, or failing that the least that it can be.
    pub fn likely(&self) -> Seconds {
        self.bounds.likely_or_least()
    }

    pub fn most(&self) -> Seconds {
        self.bounds.most()
    }

    /// Whether it is of the same members as a newer piece, and not much older.
    pub fn is_recent(&self, newer: &Measured, member_left: HistoryTime) -> bool {
        self.time >= member_left && newer.time - self.time < LASTING
    }

    /// Whether it takes the place of an older measurement of its kind. One that only says the same less
    /// precisely does not. An estimate that pools the earlier ones always does.
    pub fn replaces(&self, old: &Measured, member_left: HistoryTime) -> bool {
        let is_pooled = self.kind.pools() && self.bounds.estimate.is_some();
        let is_vaguer =
            self.bounds.overlaps(old.bounds) && old.bounds.width() < self.bounds.width();
        is_pooled || !(is_vaguer && old.is_recent(self, member_left))
    }

    /// Ten percent either way of an estimate.
    #[cfg(test)]
    pub fn around(estimate: Seconds, kind: Kind, time: Seconds) -> Measured {
        let bounds = Bounds::new(estimate * 0.9, Some(estimate), estimate * 1.1);
        Measured { kind, bounds, time: HistoryTime(time), worker_count: 0 }
    }
}
