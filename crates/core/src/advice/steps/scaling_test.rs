//! The test of whether more consumers get more done.
//!
//! Added partitions can't be taken back, and do nothing for consumers that share a limit. Running another
//! count of consumers for some minutes shows whether they do, and can be undone. It comes before a growth,
//! and where a group has slowed for no known cause.
//!
//! Members that work on their partitions side by side have as many workers however few they are. There,
//! stand-ins join the group and leave some partitions unread.

use super::commands::Tools;
use crate::advice::assess::Context;
use crate::cost::limit::stint::shortest_stint;
use crate::cost::params::limit::OTHER_COUNT;
use crate::model::capacity::Action;
use crate::model::concern::Trouble;
use crate::model::condition::ActionKind;
use crate::model::facts::{Basis, GroupFacts};
use crate::model::more_consumers::{Bottleneck, Comparison, LONGEST_TEST, MoreConsumers};
use crate::model::policy::{GroupKind, Parallelism};
use crate::model::review::{GroupReview, Status, TopicReview};
use crate::model::step::{Step, StepKind, Until};
use crate::model::time::{MINUTE, Seconds};
use crate::model::units::{counted, duration};

/// A test lasts for this many stints, which leaves time for the rebalance and for a backlog to form.
const STINTS: f64 = 2.0;
/// It also lasts for this many of the group's commit intervals, up to an hour.
const COMMITS: f64 = 5.0;
/// And for as long as its consumers take for so many messages, which gives their pace to within a sixth.
const MESSAGES: f64 = 400.0;
/// If both counts have been measured, and this many tests' time at full strength decides nothing, the
/// growth goes ahead.
const PATIENCE: f64 = 2.0;
/// Stand-ins stay this much longer than the test, in which they start and the test is seen to have ended.
const STAND_IN_MARGIN: Seconds = 1.5 * MINUTE;
/// Each is a Java process on the operator's machine.
const MOST_STAND_INS: u32 = 6;
/// The test may let the backlog grow to this share of the retention.
const SHARE_OF_RETENTION: f64 = 0.25;

const WHETHER_SHARED: &str = "Do it while the group is busy. If it then gets through as much as before, its \
                              consumers share a lock, a pool or a quota, and partitions would not help. \
                              partwise compares the two, and then says which it is.";
const WHETHER_THREADS_SHARE: &str = "Its members work on their partitions side by side, so fewer members would show \
                                     nothing. A stand-in takes a member's share, commits nothing and leaves by itself, \
                                     so nothing is lost. If the other partitions then speed up, they share a lock, a \
                                     pool or a quota. It can join only if the group's assignor is range or \
                                     cooperative-sticky.";
const WHETHER_SIDE_BY_SIDE: &str = "If those with two partitions then do twice as much as the others, they \
                                    share no limit, and more partitions would help.";

/// Puts the test in front of the action's steps, unless its result is known.
pub fn add(action: &mut Action, topic: &TopicReview, context: &Context, tools: &Tools) {
    let is_its_group = |group: &&GroupReview| Some(&group.group) == action.group.as_ref();
    let Some(group) = topic.groups.iter().find(is_its_group) else { return };
    let Some(facts) = context.facts.groups.get(&group.group) else { return };
    let owner = context.policy.group(&group.group).owner_of(&group.group);
    let owner = owner.or_else(|| topic.owner.clone());
    let subject = Subject { topic, group, facts, owner, context, tools };
    let changes_topics = |step: &Step| step.irreversible || step.kind == StepKind::CreateTopic;
    let is_to_grow = action.grows()
        && group.status == Status::UnderPartitioned
        && action.steps.iter().any(changes_topics);
    // A declared time says nothing of whether the group is busy enough for a test to show anything.
    let is_measured = group.processing_time().is_some_and(|time| time.basis != Basis::Configured);
    // A limit may lie between the counts that were seen and a consumer on each partition.
    let more_consumers = match &facts.more_consumers {
        MoreConsumers::Help(seen)
            if f64::from(seen.more.workers) * OTHER_COUNT <= f64::from(topic.partitions) =>
        {
            &MoreConsumers::Unknown
        }
        known => known,
    };
    let first_steps = match more_consumers {
        MoreConsumers::Unknown if is_to_grow && is_measured => {
            let steps = match facts.parallelism {
                Parallelism::Member => subject.before_growth(),
                Parallelism::Partition => subject.before_growth_with_stand_ins(),
            };
            let steps = steps.unwrap_or_default();
            action.add_to_reason(" That assumes that its consumers share no lock, pool or quota");
            action.add_to_reason(if steps.is_empty() { "." } else { ", which is tested first." });
            steps
        }
        MoreConsumers::Help(seen) if is_to_grow => {
            action.add_to_reason(&format!(
                " It has been seen to get more done with {} consumers than with {}.",
                seen.more.workers, seen.fewer.workers
            ));
            subject.end_of_test(seen).into_iter().collect()
        }
        MoreConsumers::Unknown if action.kind == ActionKind::InvestigateLag && is_measured => {
            subject.for_a_lag().unwrap_or_default()
        }
        MoreConsumers::Help(seen) if action.kind == ActionKind::InvestigateLag => {
            subject.end_of_test(seen).into_iter().collect()
        }
        MoreConsumers::DoNotHelp(Bottleneck::Shared(seen))
            if action.kind == ActionKind::RaiseLimit =>
        {
            let ending = subject.end_of_test(seen).map(|step| vec![step]);
            ending.or_else(|| subject.for_side_by_side(seen)).unwrap_or_default()
        }
        _ => return,
    };
    action.steps.splice(..0, first_steps);
}

/// Whether a test that has run its time has shown what it can. It has not if a count of consumers went
/// unmeasured, as where they committed too seldom. Counts can't be compared on another mix of topics.
pub fn has_a_result(group: &GroupFacts) -> bool {
    group.measured_counts.len() >= 2 || group.topics.len() > 1
}

/// The group that is tested.
struct Subject<'a> {
    topic: &'a TopicReview,
    group: &'a GroupReview,
    facts: &'a GroupFacts,
    owner: Option<String>,
    context: &'a Context<'a>,
    tools: &'a Tools,
}

#[derive(Clone, Copy)]
struct Trial {
    /// The consumers to run for `seconds`, against those that can have a partition and those that it has.
    fewer: u32,
    at_work: u32,
    usual: u32,
    seconds: Seconds,
}

impl Subject<'_> {
    fn can_be_scaled(&self) -> bool {
        self.facts.members > 0
            && self.facts.kind == GroupKind::Steady
            && self.facts.parallelism == Parallelism::Member
    }

    fn run(&self, count: u32, summary: String, until: Until) -> Step {
        Step {
            owner: self.owner.clone(),
            topics: vec![self.topic.topic.clone()],
            group: Some(self.group.group.clone()),
            consumers: Some(count),
            ..Step::new(StepKind::ScaleGroup, summary, until)
        }
    }

    /// `None` where the count of consumers can't be set, or there are too few to take one away.
    fn trial(&self) -> Option<Trial> {
        let Subject { topic, facts, context, .. } = *self;
        let at_work = (facts.members - facts.idle_members).max(topic.partitions);
        if !self.can_be_scaled() || at_work < 2 || context.policy.what_if.is_asked() {
            return None;
        }
        let fewer = 3 * at_work / 4;
        // The most of the last window, so that a test which is under way does not change its own steps.
        let usual = facts.workers?;
        Some(Trial { fewer, at_work, usual, seconds: self.length(fewer)? })
    }

    /// How long it takes to time so many workers.
    fn length(&self, fewer: u32) -> Option<Seconds> {
        let Subject { topic, facts, context, .. } = *self;
        let commit_spacing = facts.topics.get(&topic.topic)?.commit_spacing;
        let seconds = (STINTS * shortest_stint(context.window())).max(COMMITS * commit_spacing);
        let each = self.group.processing_time().and_then(|time| time.likely()).unwrap_or(0.0);
        // In whole minutes, so that it does not move with the estimate.
        let for_messages = (MESSAGES * each / f64::from(fewer) / MINUTE).floor() * MINUTE;
        Some(seconds.max(for_messages).min(LONGEST_TEST).ceil())
    }

    /// `None` where it is not safe to run fewer.
    fn run_fewer(&self, Trial { fewer, seconds, .. }: Trial, detail: &str) -> Option<Step> {
        let (name, consumers) = (&self.group.group, counted(fewer, "consumer"));
        let summary =
            format!("As a test, take {name} down to {consumers} for {}", duration(seconds));
        let until = Until::Members { group: name.clone(), count: fewer, seconds };
        // A member that takes over a second partition gives each half its time.
        can_fall_behind(self.topic, self.group, seconds / 2.0)
            .then(|| Step { detail: Some(detail.into()), ..self.run(fewer, summary, until) })
    }

    fn run_again(&self, count: u32) -> Step {
        let name = &self.group.group;
        let summary = format!("Run {} of {name} again", counted(count, "consumer"));
        self.run(count, summary, Until::Members { group: name.clone(), count, seconds: 0.0 })
    }

    /// Whether the group has been seen at its limit with about the fewer consumers of the test.
    fn has_run_fewer(&self, trial: Trial) -> bool {
        let is_near = |count: &u32| {
            *count >= 2 * trial.at_work / 3
                && f64::from(*count) * OTHER_COUNT <= f64::from(trial.at_work)
        };
        self.facts.measured_counts.iter().any(is_near)
    }

    fn before_growth(&self) -> Option<Vec<Step>> {
        let trial = self.trial()?;
        let (count, seconds) = (trial.usual.max(self.topic.partitions), PATIENCE * trial.seconds);
        let mut steps = Vec::new();
        if !self.has_run_fewer(trial) {
            steps.push(self.run_fewer(trial, WHETHER_SHARED)?);
        }
        self.until_the_result(steps, count, seconds)
    }

    /// Only partitions with a backlog show how fast they are, and stand-ins give the others none.
    fn before_growth_with_stand_ins(&self) -> Option<Vec<Step>> {
        let Subject { topic, facts, context, .. } = *self;
        let (name, usual) = (&self.group.group, facts.members - facts.stand_ins);
        let fewer = 3 * topic.partitions / 4;
        let kept = usual.min(fewer);
        let stand_ins = kept.div_ceil(3);
        let can_be_tested = facts.kind == GroupKind::Steady
            && facts.topics.len() == 1
            && facts.topics.get(&topic.topic)?.behind
            && (1..=MOST_STAND_INS).contains(&stand_ins);
        if !can_be_tested || context.policy.what_if.is_asked() {
            return None;
        }
        let seconds = self.length(fewer)?;
        let stay = seconds + STAND_IN_MARGIN;
        let is_fewer = |count: &u32| f64::from(*count) * OTHER_COUNT <= f64::from(topic.partitions);
        let mut steps = Vec::new();
        if !facts.measured_counts.iter().any(is_fewer) {
            if !can_fall_behind(topic, self.group, stay) {
                return None;
            }
            if kept < usual {
                let summary =
                    format!("As a test, take {name} down to {}", counted(kept, "consumer"));
                let until = Until::Members { group: name.clone(), count: kept, seconds: 0.0 };
                steps.push(self.run(kept, summary, until));
            }
            let (count, added) = (kept + stand_ins, counted(stand_ins, "stand-in"));
            let summary = format!(
                "As a test, let {added} hold some partitions of {name} for {}",
                duration(stay)
            );
            let until = Until::Members { group: name.clone(), count, seconds };
            steps.push(Step {
                kind: StepKind::HoldPartitions,
                detail: Some(WHETHER_THREADS_SHARE.into()),
                command: Some(self.tools.stand_ins(stand_ins, name, &topic.topic, stay)),
                ..self.run(count, summary, until)
            });
        }
        self.until_the_result(steps, usual, PATIENCE * seconds)
    }

    /// Ends a test with the group at full strength. `None` if it is over, and has decided nothing.
    fn until_the_result(
        &self,
        mut steps: Vec<Step>,
        count: u32,
        seconds: Seconds,
    ) -> Option<Vec<Step>> {
        let (name, facts) = (&self.group.group, self.facts);
        let has_run_its_time = facts.members == count && facts.members_for >= seconds;
        if steps.is_empty() && has_run_its_time && has_a_result(facts) {
            return None;
        }
        let summary =
            format!("Run {} of {name}, and wait for the result", counted(count, "consumer"));
        let detail = "If they turn out to share a limit, or the load has passed, partwise withdraws the \
                      steps that follow.";
        let until = Until::NoBottleneck { group: name.clone(), count, seconds };
        steps.push(Step { detail: Some(detail.into()), ..self.run(count, summary, until) });
        Some(steps)
    }

    /// For a group with a consumer on each partition that has slowed, and not by a deploy. It may have
    /// run into a limit, and otherwise needs partitions once its new time has lasted.
    fn for_a_lag(&self) -> Option<Vec<Step>> {
        let slowed = self.facts.topics.get(&self.topic.topic)?.slowed.as_deref();
        let trial = self.trial().filter(|it| it.usual >= self.topic.partitions)?;
        let has_settled =
            self.facts.members_for >= self.context.window() || self.facts.members == trial.fewer;
        if slowed.is_none_or(|it| it.deploy.is_some()) || !has_settled {
            return None;
        }
        if self.has_run_fewer(trial) {
            return (self.facts.members < trial.usual).then(|| vec![self.run_again(trial.usual)]);
        }
        Some(vec![self.run_fewer(trial, WHETHER_SHARED)?, self.run_again(trial.usual)])
    }

    /// Members that work on their partitions side by side also gain nothing by further members. They differ
    /// from those that share a limit only where some have more partitions than others.
    fn for_side_by_side(&self, seen: &Comparison) -> Option<Vec<Step>> {
        let (trial, partitions) = (self.trial()?, self.topic.partitions);
        let is_even = |count: u32| partitions.is_multiple_of(count) || count >= partitions;
        let is_declared = self.context.policy.group(&self.group.group).parallelism.is_some();
        let is_open = !is_declared
            && seen.fewer.workers < partitions
            && self.facts.measured_counts.iter().copied().all(is_even);
        if !is_open || is_even(trial.fewer) || self.group.status != Status::Lagging {
            return None;
        }
        Some(vec![self.run_fewer(trial, WHETHER_SIDE_BY_SIDE)?, self.run_again(trial.usual)])
    }

    /// Brings back the consumers of a test whose result has come early.
    fn end_of_test(&self, seen: &Comparison) -> Option<Step> {
        let count = self.facts.workers?;
        let is_under_way = self.facts.members == seen.fewer.workers && count > self.facts.members;
        (is_under_way && self.can_be_scaled()).then(|| self.run_again(count))
    }
}

/// Whether the group's promise and the retention allow for so many more seconds of lag.
fn can_fall_behind(topic: &TopicReview, group: &GroupReview, seconds: Seconds) -> bool {
    let behind = group.lag_seconds.unwrap_or(0.0) + seconds;
    let retention = topic.capacity.config.and_then(|config| config.retention_seconds);
    !group.troubles.contains(&Trouble::LosingData)
        && group.max_lag_seconds.is_none_or(|promised| behind <= promised)
        && retention.is_none_or(|retention| behind <= SHARE_OF_RETENTION * retention)
}
