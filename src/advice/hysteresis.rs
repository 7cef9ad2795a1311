//! Hysteresis: what the previous review said, which keeps the next one from flapping.

use std::collections::BTreeMap;

use crate::model::review::Status;
use crate::model::time::{Seconds, Time};
use crate::model::{Name, NameMap};

/// Only topics that have something to hold on to have an entry.
#[derive(Debug, Clone, Default)]
pub struct Hysteresis {
    pub topics: BTreeMap<Name, TopicHysteresis>,
}

#[derive(Debug, Clone, Default)]
pub struct TopicHysteresis {
    /// Advice stands only as long as these are the same.
    pub inputs: SizingInputs,
    pub held: HeldStatuses,
    pub recommended: Option<(Status, u32)>,
    pub groups: NameMap<GroupHysteresis>,
}

/// What a user can change, and then expects a new answer to at once.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct SizingInputs {
    pub partitions: u32,
    pub brokers: u32,
    pub growth: f64,
    pub usable_share: f64,
}

#[derive(Debug, Clone, Default)]
pub struct GroupHysteresis {
    pub workers: Option<u32>,
    pub held: HeldStatuses,
}

/// What the present facts say of a status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Proven,
    /// Not proven, but too close, or too little is known, to let it go.
    Near,
    Clear,
    /// It no longer applies at all, so there is nothing to wait for.
    Void,
}

impl Verdict {
    pub fn of(proven: bool, near: bool) -> Verdict {
        match (proven, near) {
            (true, _) => Verdict::Proven,
            (false, true) => Verdict::Near,
            (false, false) => Verdict::Clear,
        }
    }
}

/// The statuses that hold, each with the time since which it has been clear.
#[derive(Debug, Clone, Default)]
pub struct HeldStatuses(pub BTreeMap<Status, Option<Time>>);

impl HeldStatuses {
    /// A status is entered when it is proven, and left after a whole window well clear of it.
    pub fn update(&mut self, status: Status, verdict: Verdict, now: Time, window: Seconds) {
        let leaves = match (verdict, self.0.get_mut(&status)) {
            (Verdict::Proven, _) | (Verdict::Near, Some(_)) => {
                self.0.insert(status, None);
                false
            }
            (Verdict::Clear, Some(since)) => (now - *since.get_or_insert(now)).abs() >= window,
            _ => true,
        };
        if leaves {
            self.0.remove(&status);
        }
    }

    pub fn holds(&self, status: Status) -> bool {
        self.0.contains_key(&status)
    }

    /// Worst first.
    pub fn statuses(&self) -> impl Iterator<Item = Status> {
        self.0.keys().copied()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_is_left_only_after_an_unbroken_window_clear_of_it() {
        use Verdict::{Clear, Near, Proven};
        let story = [(0, Near, false), (10, Proven, true), (20, Clear, true), (200, Near, true)];
        let ending =
            [(330, Clear, true), (620, Clear, true), (630, Clear, false), (640, Near, false)];
        let mut held = HeldStatuses::default();
        for (second, verdict, holds) in story.into_iter().chain(ending) {
            held.update(Status::Lagging, verdict, Time(f64::from(second)), 300.0);
            assert_eq!(held.holds(Status::Lagging), holds, "at {second} s");
        }
    }
}
