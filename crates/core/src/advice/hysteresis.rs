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
    /// What the advice was given for.
    pub inputs: SizingInputs,
    pub held: HeldStatuses,
    pub recommended: Option<(Status, u32)>,
    pub groups: NameMap<GroupHysteresis>,
}

impl TopicHysteresis {
    /// What still stands for these inputs. Other brokers, more growth or more headroom call for a new
    /// count, but cure no shortage. Any other change may, so nothing outlasts it.
    pub fn under(&self, inputs: SizingInputs) -> TopicHysteresis {
        let old = self.inputs;
        if inputs == old {
            return self.clone();
        }
        let no_easier = inputs.partitions == old.partitions
            && inputs.growth >= old.growth
            && inputs.usable_share <= old.usable_share;
        if !no_easier {
            return TopicHysteresis::default();
        }
        let mut kept = TopicHysteresis { recommended: None, ..self.clone() };
        for held in kept.groups.values_mut().map(|it| &mut it.held).chain([&mut kept.held]) {
            held.0.retain(|status, clear| Status::SHORTFALLS.contains(status) && clear.is_none());
        }
        kept
    }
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
    use crate::advice::review;
    use crate::advice::story::Story;

    /// The status and the count after a change, of 3 partitions at 20 ms that were too few for 125
    /// messages a second, and are no longer proven to be at `rate`.
    fn after(rate: f64, change: fn(&mut Story)) -> (Status, Option<u32>) {
        let (mut story, mut held) = (Story::with_brokers(6), Hysteresis::default());
        story.topic("orders", 3, 3, 125.0);
        story.group("billing", "orders", 20);
        for rate in [125.0, rate] {
            story.set_rate("orders", rate);
            held = review(&story.facts, &story.policy, &held, &story.journal).1;
        }
        change(&mut story);
        let topic = &review(&story.facts, &story.policy, &held, &story.journal).0.topics[0];
        (topic.status, topic.recommended)
    }

    #[test]
    fn a_shortage_outlasts_a_change_that_cannot_cure_it_and_its_count_follows_the_brokers() {
        let short = |count| (Status::UnderPartitioned, Some(count));
        assert_eq!(after(112.0, |_| {}), short(6));
        assert_eq!(after(112.0, |it| it.policy.what_if.brokers = Some(7)), short(7));
        assert_eq!(after(112.0, |it| it.policy.advice.load_factor = 0.79), short(6));
        assert_eq!(after(112.0, |it| it.policy.advice.growth = 1.02), short(6));
    }

    #[test]
    fn a_shortage_ends_at_once_with_a_change_that_may_cure_it_or_if_it_was_about_to() {
        let ok = (Status::Ok, Some(3));
        assert_eq!(after(112.0, |it| it.policy.advice.load_factor = 0.81), ok);
        assert_eq!(after(112.0, |it| it.policy.advice.growth = 0.98), ok);
        assert_eq!(after(50.0, |_| {}).0, Status::UnderPartitioned);
        assert_eq!(after(50.0, |it| it.policy.what_if.brokers = Some(7)), ok);
    }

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
