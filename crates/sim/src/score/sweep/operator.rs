//! An operator who carries out the steps in the review, and does nothing else.

use partwise_core::model::Name;
use partwise_core::model::capacity::Action;
use partwise_core::model::condition::{ActionKind, ConditionKind};
use partwise_core::model::observation::Observation;
use partwise_core::model::policy::SamplingPolicy;
use partwise_core::model::step::{Step, StepKind, StepState, Until};
use partwise_core::model::time::{HOUR, MINUTE, Seconds};

use super::workload::Workload;
use crate::watch::{GROUP, Watch};
use crate::{GroupChange, TopicChange};

const ROUNDS: usize = 3;
/// The operator leaves if a group that needs attention gets no such action for this long.
const ATTENTION: Seconds = 20.0 * MINUTE;
/// A step whose condition has not come after this long is given up, unless a backlog is still draining.
const PATIENCE: Seconds = 20.0 * MINUTE;
/// A group that is not cured by then is not cured.
const WORKING_DAY: Seconds = 8.0 * HOUR;
const LOOK_EVERY: Seconds = 10.0;

/// What an operator can change.
#[derive(Debug, Clone, PartialEq)]
pub struct Setup {
    /// Of each of the workload's topics.
    pub partitions: Vec<u32>,
    pub members: u32,
    pub balances_topics: bool,
    /// How a deploy has changed the costs.
    pub cost_factor: f64,
}

impl Setup {
    pub fn of(workload: &Workload) -> Setup {
        Setup {
            partitions: workload.topics.iter().map(|topic| topic.partitions).collect(),
            members: workload.group.members,
            balances_topics: workload.group.balances_topics,
            cost_factor: workload.cost_factor(),
        }
    }
}

pub struct Operator<'a> {
    workload: &'a Workload,
    watch: &'a mut Watch,
    now: Seconds,
    pub setup: Setup,
    has_declared_consumers: bool,
    /// Each step that was taken.
    pub log: Vec<String>,
}

impl<'a> Operator<'a> {
    /// Begins where the workload's own watch ends.
    pub fn new(workload: &'a Workload, watch: &'a mut Watch) -> Operator<'a> {
        let (now, setup) = (workload.until, Setup::of(workload));
        Operator { workload, watch, now, setup, has_declared_consumers: false, log: Vec::new() }
    }

    pub fn work(&mut self) {
        for _ in 0..ROUNDS {
            let Some(action) = self.wait_for_an_action() else { return };
            self.follow(&action);
        }
    }

    fn look_again(&mut self) {
        self.now += LOOK_EVERY;
        self.watch.run(self.now, Observation::Sample);
    }

    fn actions(&self) -> impl Iterator<Item = &Action> {
        self.watch.timeline.review().topics.iter().flat_map(|topic| &topic.capacity.actions)
    }

    /// Whether the review has anything for anybody to do.
    pub fn has_work(&self) -> bool {
        self.actions().next().is_some()
    }

    fn is_asked_for_consumers(&self) -> bool {
        let mut findings = self.watch.timeline.review().topics.iter().flat_map(|it| &it.findings);
        findings.any(|finding| finding.kind == ConditionKind::UnknownWorkers)
    }

    /// Puts the count of consumers into the group's rule, as it must be where they are no members.
    fn declare_consumers(&mut self) {
        self.has_declared_consumers = true;
        let count = self.setup.members;
        self.watch.reconfigure(|policy| policy.groups[0].consumers = Some(count));
    }

    fn wait_for_an_action(&mut self) -> Option<Action> {
        let leaves = self.now + ATTENTION;
        loop {
            if let Some(action) = self.actions().find(|action| can_be_followed(action)) {
                return Some(action.clone());
            }
            if self.now >= leaves {
                return None;
            }
            if self.is_asked_for_consumers() {
                self.declare_consumers();
            }
            self.look_again();
        }
    }

    fn follow(&mut self, action: &Action) {
        let members = self.setup.members;
        for step in open_steps(action) {
            self.log.push(format!("{:.0} s, {}: {}", self.now, action.kind, step.summary));
            self.take(step);
            // Probes see nothing in a backlog, and would take most of a sweep's time.
            let budget = SamplingPolicy::default().probe_budget;
            let budget = if step.kind == StepKind::Drain { 0.0 } else { budget };
            self.watch.reconfigure(|policy| policy.sampling.probe_budget = budget);
            if !self.wait_for(step) {
                // Nothing is left stopped when a plan is given up.
                self.log.push(format!("{:.0} s: given up", self.now));
                if self.setup.members < members {
                    self.run(members);
                }
                for topic in &self.workload.topics {
                    self.change_topic(&topic.name, TopicChange::StartProducers);
                }
                return;
            }
        }
    }

    fn take(&mut self, step: &Step) {
        if step.balance_topics {
            self.setup.balances_topics = true;
            self.change_group(GroupChange::BalanceTopics);
        }
        let mut change_topics =
            |change| step.topics.iter().for_each(|topic| self.change_topic(topic, change));
        match (step.kind, step.partitions) {
            (StepKind::StopProducers, _) => change_topics(TopicChange::StopProducers),
            (StepKind::StartProducers, _) => change_topics(TopicChange::StartProducers),
            (StepKind::GrowTopics, Some(count)) => change_topics(TopicChange::GrowTo(count)),
            (StepKind::StopGroup, _) => self.run(0),
            (StepKind::StartGroup | StepKind::ScaleGroup, _) => {
                self.run(step.consumers.unwrap_or(self.workload.group.members));
            }
            (StepKind::HoldPartitions, _) => self.add_stand_ins(step),
            (StepKind::SetOffsets, _) => self.change_group(GroupChange::SetMissingOffsets),
            (StepKind::Manual, _) => self.roll_back(),
            _ => {}
        }
    }

    fn wait_for(&mut self, step: &Step) -> bool {
        let patience = match step.until {
            Until::Members { seconds, .. } | Until::NoBottleneck { seconds, .. } => {
                seconds + PATIENCE
            }
            _ => PATIENCE,
        };
        let (began, mut gives_up) = (self.watch.cluster.time(), self.now + patience);
        while self.now < gives_up.min(self.workload.until + WORKING_DAY) {
            let lag_before = self.lag_on(&step.topics);
            self.look_again();
            if step.kind == StepKind::Drain && self.lag_on(&step.topics) < lag_before {
                gives_up = self.now + patience;
            }
            let check = self.watch.pipeline().snapshot().check(&step.until);
            if check.holds == Some(true) && check.last_sample > Some(began) {
                return true;
            }
        }
        false
    }

    fn lag_on(&self, topics: &[Name]) -> u64 {
        let reviews = self.watch.timeline.review().topics.iter();
        let groups = reviews.filter(|it| topics.contains(&it.topic)).flat_map(|it| &it.groups);
        groups.filter_map(|group| group.lag).sum()
    }

    /// They leave by themselves, a little after the test.
    fn add_stand_ins(&mut self, step: &Step) {
        let Until::Members { count, seconds, .. } = step.until else { return };
        self.change_group(GroupChange::StandIns(count.saturating_sub(self.setup.members)));
        self.watch.cluster.change_group(
            GROUP,
            self.now + seconds + MINUTE,
            GroupChange::StandIns(0),
        );
    }

    fn roll_back(&mut self) {
        let members = self.setup.members;
        self.run(0);
        self.change_group(GroupChange::ScaleCost(1.0 / self.setup.cost_factor));
        self.setup.cost_factor = 1.0;
        self.run(members);
    }

    fn run(&mut self, members: u32) {
        self.setup.members = members;
        self.change_group(GroupChange::Members(members));
        if self.has_declared_consumers && members > 0 {
            self.declare_consumers();
        }
    }

    fn change_group(&mut self, change: GroupChange) {
        self.watch.cluster.change_group(GROUP, self.now, change);
    }

    fn change_topic(&mut self, name: &str, change: TopicChange) {
        let place = self.workload.topics.iter().position(|topic| &*topic.name == name);
        if let (Some(place), TopicChange::GrowTo(count)) = (place, change) {
            self.setup.partitions[place] = count;
        }
        self.watch.cluster.change_topic(name, self.now, change);
    }
}

/// The steps that are left, up to the first that needs new code. A rollback needs none.
fn open_steps(action: &Action) -> impl Iterator<Item = &Step> {
    let open =
        action.steps.iter().filter(|it| matches!(it.state, StepState::Next | StepState::Waiting));
    open.take_while(|step| match step.kind {
        StepKind::Manual => action.kind == ActionKind::RollBack,
        kind => kind != StepKind::RestartGroup,
    })
}

fn can_be_followed(action: &Action) -> bool {
    open_steps(action).any(|step| step.kind != StepKind::Wait)
}
