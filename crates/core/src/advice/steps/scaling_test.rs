//! The test that comes before a growth: do more consumers get more done?
//!
//! Added partitions can't be taken back, and do nothing for consumers that share a limit. Running another
//! count of consumers for some minutes shows whether they do, and can be undone.

use crate::advice::assess::Context;
use crate::cost::limit::stint::shortest_stint;
use crate::cost::params::limit::OTHER_COUNT;
use crate::model::capacity::Action;
use crate::model::concern::Trouble;
use crate::model::condition::ActionKind;
use crate::model::facts::{Basis, GroupFacts};
use crate::model::more_consumers::{Bottleneck, Comparison, MoreConsumers};
use crate::model::policy::{GroupKind, Parallelism};
use crate::model::review::{GroupReview, Status, TopicReview};
use crate::model::step::{Step, StepKind, Until};
use crate::model::time::Seconds;
use crate::model::units::{counted, duration};

/// A test lasts for this many stints, which leaves time for the rebalance and for a backlog to form.
const STINTS: f64 = 2.0;
/// It also lasts for this many of the group's commit intervals.
const COMMITS: f64 = 5.0;
/// If this many tests' time back at full strength decides nothing, the growth goes ahead.
const PATIENCE: f64 = 2.0;
/// The test may let the backlog grow to this share of the retention.
const SHARE_OF_RETENTION: f64 = 0.25;

/// Puts the test in front of the steps that grow the topic, unless its result is known.
pub fn add(action: &mut Action, topic: &TopicReview, context: &Context) {
    let is_its_group = |group: &&GroupReview| Some(&group.group) == action.group.as_ref();
    let Some(group) = topic.groups.iter().find(is_its_group) else { return };
    let Some(facts) = context.facts.groups.get(&group.group) else { return };
    let owner = context.policy.group(&group.group).owner_of(&group.group);
    let subject = Subject { topic, group, facts, owner: owner.or_else(|| topic.owner.clone()) };
    let changes_topics = |step: &Step| step.irreversible || step.kind == StepKind::CreateTopic;
    let is_to_grow = action.grows()
        && group.status == Status::UnderPartitioned
        && action.steps.iter().any(changes_topics);
    // A declared time says nothing of whether the group is busy enough for a test to show anything.
    let is_measured = group.processing_time().is_some_and(|time| time.basis != Basis::Configured);
    let first_steps = match &facts.more_consumers {
        MoreConsumers::Unknown if is_to_grow && is_measured => {
            let steps = subject.test(context).unwrap_or_default();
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
        MoreConsumers::DoNotHelp(Bottleneck::Shared(seen))
            if action.kind == ActionKind::RaiseLimit =>
        {
            subject.end_of_test(seen).into_iter().collect()
        }
        _ => return,
    };
    action.steps.splice(..0, first_steps);
}

/// The group that a topic is to grow for.
struct Subject<'a> {
    topic: &'a TopicReview,
    group: &'a GroupReview,
    facts: &'a GroupFacts,
    owner: Option<String>,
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

    /// `None` where the count of consumers can't be set, would show nothing, or is not safe to lower.
    fn test(&self, context: &Context) -> Option<Vec<Step>> {
        let Subject { topic, group, facts, .. } = *self;
        let name = &group.group;
        let at_work = (facts.members - facts.idle_members).max(topic.partitions);
        if !self.can_be_scaled() || at_work < 2 || context.policy.what_if.is_asked() {
            return None;
        }
        let commit_spacing = facts.topics.get(&topic.topic)?.commit_spacing;
        let seconds =
            (STINTS * shortest_stint(context.window())).max(COMMITS * commit_spacing).ceil();
        // The most of the last window, so that a test which is under way does not change its own steps.
        let usual = facts.workers?;

        let mut steps = Vec::new();
        let fewest = facts.fewest_measured.map_or(usual, |measured| measured.min(usual));
        if f64::from(fewest) * OTHER_COUNT > f64::from(topic.partitions) {
            if !can_fall_behind(topic, group, seconds) {
                return None;
            }
            let count = 2 * at_work / 3;
            let consumers = counted(count, "consumer");
            let summary = format!("As a test, run {consumers} of {name} for {}", duration(seconds));
            let detail = "Do it while the group is busy. If it then gets through as much as before, its \
                          consumers share a limit, and partitions would not help.";
            let until = Until::Members { group: name.clone(), count, seconds };
            steps.push(Step { detail: Some(detail.into()), ..self.run(count, summary, until) });
        }
        let count = usual.max(topic.partitions);
        if steps.is_empty() && facts.members == count && facts.members_for >= PATIENCE * seconds {
            // Both counts have been run, and have decided nothing.
            return None;
        }
        let summary =
            format!("Run {} of {name}, and wait for the result", counted(count, "consumer"));
        let detail =
            "If partwise finds that they share a limit, it withdraws the steps that follow.";
        let until = Until::NoBottleneck { group: name.clone(), count, seconds: PATIENCE * seconds };
        steps.push(Step { detail: Some(detail.into()), ..self.run(count, summary, until) });
        Some(steps)
    }

    /// Brings back the consumers of a test whose result has come early.
    fn end_of_test(&self, seen: &Comparison) -> Option<Step> {
        let (name, count) = (&self.group.group, self.facts.workers?);
        let is_under_way = self.facts.members == seen.fewer.workers && count > self.facts.members;
        (is_under_way && self.can_be_scaled()).then(|| {
            let summary = format!("Run {} of {name} again", counted(count, "consumer"));
            self.run(count, summary, Until::Members { group: name.clone(), count, seconds: 0.0 })
        })
    }
}

/// Whether the group's promise and the retention allow for the test. A member that takes over a second
/// partition gives each half its time, so they fall behind by half the test's length.
fn can_fall_behind(topic: &TopicReview, group: &GroupReview, seconds: Seconds) -> bool {
    let behind = group.lag_seconds.unwrap_or(0.0) + seconds / 2.0;
    let retention = topic.capacity.config.and_then(|config| config.retention_seconds);
    !group.troubles.contains(&Trouble::LosingData)
        && group.max_lag_seconds.is_none_or(|promised| behind <= promised)
        && retention.is_none_or(|retention| behind <= SHARE_OF_RETENTION * retention)
}
