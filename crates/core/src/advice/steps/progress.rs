//! Follows the steps that someone has begun, and keeps them on show.
//!
//! Taking the first steps often ends what called for them: a topic whose producers have stopped is not
//! overloaded. So an action is kept as it was from its first step to its last.

use std::collections::BTreeMap;

use super::scaling_test::has_a_result;
use super::until::{Sight, still_seconds};
use crate::model::Name;
use crate::model::capacity::Action;
use crate::model::condition::ActionKind;
use crate::model::policy::Parallelism;
use crate::model::review::Review;
use crate::model::step::{Step, StepKind, StepState, Until};
use crate::model::time::{DAY, HOUR, Seconds, Time};

/// Steps that have changed nothing yet are dropped after this long without progress.
const PATIENCE_BEFORE: Seconds = HOUR;
/// Once they have changed something, they wait for this long.
const PATIENCE_AFTER: Seconds = DAY;
/// Someone is at work for this long after a step, and waits for each review.
const AT_WORK: Seconds = HOUR / 4.0;
/// An action that has ended can be begun for this many times as long as it takes to see producers stop.
const LATE_START: f64 = 3.0;

/// The topic, the kind of action, and the group unless the action is for the whole topic.
pub type Key = (Name, ActionKind, Option<Name>);

#[derive(Debug, Clone, Default)]
pub struct Courses(pub BTreeMap<Key, Course>);

/// An action that stops clients, and how far its steps have come.
#[derive(Debug, Clone)]
pub struct Course {
    pub action: Action,
    /// The topic's partitions when it was advised.
    pub partitions: u32,
    /// So many steps are over for good.
    pub passed: usize,
    /// Whether it has been begun.
    pub begun: bool,
    /// Its first step has been seen undone. A topic that was quiet all along has no held producers.
    pub was_open: bool,
    /// When it was last advised or, once begun, when it last made progress.
    pub time: Time,
}

pub fn key(topic: &Name, action: &Action) -> Key {
    let group = if action.partitions.is_some() { None } else { action.group.clone() };
    (topic.clone(), action.kind, group)
}

impl Courses {
    /// Takes in the actions that are advised now, and moves every course on.
    pub fn advance(&mut self, sight: Sight) {
        let now = sight.facts.time;
        for topic in &sight.review.topics {
            for action in topic.capacity.actions.iter().filter(|action| stops_clients(action)) {
                let key = key(&topic.topic, action);
                let known = self.0.get(&key);
                if known.is_some_and(|it| it.begun || it.grown_at(sight).is_some()) {
                    continue;
                }
                let course = Course {
                    action: action.clone(),
                    partitions: topic.partitions,
                    passed: 0,
                    begun: false,
                    was_open: known.is_some_and(|it| it.was_open),
                    time: now,
                };
                self.0.insert(key, course);
            }
        }
        self.0.retain(|(topic, ..), course| course.advance(topic, sight));
    }

    /// Puts each action that is under way in the place of what is advised now.
    pub fn show(&self, review: &mut Review) {
        let is_fresh = review.is_fresh();
        for (own, course) in self.begun() {
            let mut action = course.action.clone();
            for step in action.steps.iter_mut().filter(|step| step.irreversible) {
                if !is_fresh || step.state == StepState::Done {
                    (step.command, step.change, step.unmanaged_command) = (None, None, None);
                }
            }
            let stilled = |name: &Name| {
                action.grows()
                    && course.has_stopped_clients()
                    && action.steps.iter().any(|step| step.topics.contains(name))
            };
            for topic in
                review.topics.iter_mut().filter(|it| it.topic == own.0 || stilled(&it.topic))
            {
                let (name, actions) = (&topic.topic, &mut topic.capacity.actions);
                actions.retain(|it| {
                    key(name, it) != *own && !(stilled(name) && it.kind.needs_running_clients())
                });
                if *name == own.0 {
                    actions.insert(0, action.clone());
                }
            }
        }
    }

    pub fn begun(&self) -> impl Iterator<Item = (&Key, &Course)> {
        self.0.iter().filter(|(_, course)| course.begun)
    }

    /// Whether someone is likely to be waiting for a step, with producers or groups stopped.
    pub fn is_awaited(&self, now: Time) -> bool {
        self.begun().any(|(_, course)| now - course.time < AT_WORK && course.has_stopped_clients())
    }
}

impl Course {
    fn next(&self) -> Option<&Step> {
        self.action.steps.iter().find(|step| step.state == StepState::Next)
    }

    /// Whether producers or groups have been stopped, and not all have been started again.
    fn has_stopped_clients(&self) -> bool {
        let starts = |it: &Step| matches!(it.kind, StepKind::StartGroup | StepKind::StartProducers);
        self.action.steps.iter().skip(self.passed).any(starts)
    }

    /// The place of the step that grows the topics, if that was taken with every group stopped. Those
    /// who can't stop their producers begin there.
    fn grown_at(&self, sight: Sight) -> Option<usize> {
        let steps = &self.action.steps;
        let place = steps.iter().position(|step| step.kind == StepKind::GrowTopics)?;
        let mut stops = steps[..place].iter().filter(|step| step.kind == StepKind::StopGroup);
        let holds = |step: &Step| sight.holds(&step.until) == Some(true);
        (place >= self.passed && holds(&steps[place]) && stops.all(holds)).then_some(place)
    }

    /// The test before a growth has found that it would not help, has outlasted the shortage, or must be
    /// made again.
    fn has_failed_its_test(&self, sight: Sight) -> bool {
        let ran_fewer_members = self.action.steps.iter().any(|step| {
            step.kind == StepKind::ScaleGroup
                && matches!(step.until, Until::Members { seconds, .. } if seconds > 0.0)
        });
        self.action.steps.iter().skip(self.passed).any(|step| {
            let Until::NoBottleneck { group, count, seconds } = &step.until else { return false };
            let showed_nothing = sight.facts.groups.get(group).is_some_and(|it| {
                let was_the_wrong_test =
                    it.parallelism == Parallelism::Partition && ran_fewer_members;
                let has_run_its_time = it.members_for >= *seconds || was_the_wrong_test;
                it.members == *count && has_run_its_time && !has_a_result(it)
            });
            let is_due = step.state == StepState::Next;
            (is_due && showed_nothing) || sight.short_of_partitions(group).next().is_none()
        })
    }

    /// Returns whether it is still worth keeping.
    fn advance(&mut self, topic: &Name, sight: Sight) -> bool {
        let now = sight.facts.time;
        let partitions = sight.facts.topics.get(topic).map(|it| it.partitions);
        if partitions != Some(self.partitions) && partitions != self.action.partitions {
            return false;
        }
        if self.has_failed_its_test(sight) {
            return false;
        }
        let before = self.next().map(|step| step.until.clone());
        if let Some(place) = self.grown_at(sight) {
            for step in &mut self.action.steps[..place] {
                if step.state != StepState::Done && sight.holds(&step.until) != Some(true) {
                    step.state = StepState::Skipped;
                } else {
                    step.state = StepState::Done;
                }
            }
            self.passed = place;
        }
        let Some(next) = self.find_next(sight) else { return self.is_recent(sight) };
        for (place, step) in self.action.steps.iter_mut().enumerate() {
            step.state = match place.cmp(&next) {
                std::cmp::Ordering::Less if step.state == StepState::Skipped => StepState::Skipped,
                std::cmp::Ordering::Less => StepState::Done,
                std::cmp::Ordering::Equal => StepState::Next,
                std::cmp::Ordering::Greater => StepState::Waiting,
            };
        }
        let is_given_up = self.begun && next == 0;
        self.begun = next > 0;
        let Some(step) = self.next() else { return false };
        if self.begun && (before.as_ref() != Some(&step.until) || is_draining(step, sight)) {
            self.time = now;
        }
        !is_given_up && self.is_recent(sight)
    }

    /// The place of the first step that is not done. `None` while that can't be seen.
    fn find_next(&mut self, sight: Sight) -> Option<usize> {
        let mut place = self.passed;
        while let Some(step) = self.action.steps.get(place) {
            let holds = sight.holds(&step.until)?;
            self.was_open |= !holds;
            let was_quiet_anyway =
                place == 0 && step.kind == StepKind::StopProducers && !self.was_open;
            if !holds || was_quiet_anyway {
                break;
            }
            place += 1;
            if !must_last(step) {
                self.passed = place;
            }
        }
        Some(place)
    }

    fn is_recent(&self, sight: Sight) -> bool {
        let patience = match (self.begun, self.passed) {
            (false, _) => LATE_START * still_seconds(sight.policy),
            (true, 0) => PATIENCE_BEFORE,
            (true, _) => PATIENCE_AFTER,
        };
        sight.facts.time - self.time <= patience
    }
}

fn stops_clients(action: &Action) -> bool {
    action.steps.iter().any(|it| matches!(it.kind, StepKind::StopProducers | StepKind::StopGroup))
}

/// A step that prepares for a later one is undone again if its condition ends before that is taken.
fn must_last(step: &Step) -> bool {
    match step.until {
        Until::NoNewMessages { .. } | Until::Drained { .. } => true,
        Until::Members { count, seconds, .. } => count == 0 && seconds == 0.0,
        _ => false,
    }
}

fn is_draining(step: &Step, sight: Sight) -> bool {
    let Until::Drained { group, topics } = step.until.clone() else { return false };
    sight.holds(&Until::Commits { group, topics }) == Some(true)
}
