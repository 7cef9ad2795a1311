//! One piece of evidence, in the form that every kind gives it.

use crate::model::facts::Basis;
use crate::model::time::{Seconds, Time};

/// Where a piece of evidence comes from. Of two from the same instant, the later kind counts as newer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Throughput,
    Probe,
    Backlog,
}

impl Kind {
    /// The name under which users see it.
    pub fn basis(self) -> Basis {
        match self {
            Kind::Throughput => Basis::Bound,
            Kind::Probe => Basis::Probe,
            Kind::Backlog => Basis::Backlog,
        }
    }

    /// Whether it is inferred through a model of the consumer, and not simply counted.
    pub fn rests_on_a_model(self) -> bool {
        self == Kind::Probe
    }
}

/// Seconds for one message.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Measured {
    pub kind: Kind,
    /// Zero where there is only an upper bound.
    pub lower: Seconds,
    pub estimate: Option<Seconds>,
    pub upper: Seconds,
    pub time: Time,
    /// The workers that the group had, or zero if that does not matter to this kind.
    pub worker_count: u32,
}

impl Measured {
    pub fn at_most(upper: Seconds, kind: Kind, time: Time) -> Measured {
        Measured { kind, lower: 0.0, estimate: None, upper, time, worker_count: 0 }
    }

    pub fn has_lower_bound(&self) -> bool {
        self.lower > 0.0
    }

    /// Ten percent either way of an estimate.
    #[cfg(test)]
    pub fn around(estimate: Seconds, kind: Kind, time: Seconds) -> Measured {
        let bound = Measured::at_most(estimate * 1.1, kind, Time(time));
        Measured { lower: estimate * 0.9, estimate: Some(estimate), ..bound }
    }
}
