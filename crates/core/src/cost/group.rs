//! One group's workers, and the evidence that they have given.

use std::collections::{BTreeMap, VecDeque};

use super::assign::{assign_workers, has_side_by_side_client};
use super::backlog::{self, BusyPeriods, BusyTotal};
use super::client::{ClientReadings, MixedWork};
use super::commits::Depth;
use super::deploys::Deploys;
use super::interval::{CommitInterval, Work};
use super::limit::{Limits, side_by_side};
use super::measured::{Kind, Measured};
use super::params::backlog::{PERIODS_KEPT, TOGETHER};
use super::params::limit;
use super::probes::GroupProbes;
use super::subscription::SubscriptionCost;
use super::throughput::{self, upper_bounds};
use super::worker::{Crew, Worker, WorkerStep};
use crate::history::clock::HistoryTime;
use crate::history::group::{Activity, GroupHistory, GroupRead};
use crate::model::Name;
use crate::model::more_consumers::MoreConsumers;
use crate::model::policy::{GroupRule, Parallelism};

#[derive(Debug, Default)]
pub struct GroupCost {
    /// By topic. Boxed, since the map takes room for eleven at once.
    pub subscriptions: BTreeMap<Name, Box<SubscriptionCost>>,
    /// Finished ones, newest first.
    pub busy_periods: VecDeque<CommitInterval>,
    /// The latest backlog, if the workers divided it between topics.
    pub mix: Option<BusyTotal>,
    pub workers: Vec<Worker>,
    pub probes: GroupProbes,
    /// Only for a group that exports metrics.
    pub client: Option<Box<ClientReadings>>,
    pub assigned_by: Option<WorkerInputs>,
    pub deploys: Deploys,
    /// When its members were seen to work on their partitions side by side.
    pub side_by_side: Option<HistoryTime>,
    /// The least that any worker has been behind by since the last deploy.
    pub floor: Option<Depth>,
    /// Only for a group that has been busy or measured, or is a share group.
    pub limits: Option<Box<Limits>>,
}

/// What a group's workers are worked out from, besides its members.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct WorkerInputs {
    parallelism: Parallelism,
    declared_consumers: Option<u32>,
    /// The partitions with a commit, if no member says which it has.
    committed_partitions: usize,
}

impl WorkerInputs {
    fn of(read: &GroupRead, cost: &GroupCost) -> WorkerInputs {
        let rule = read.context.policy.group(read.name);
        let commits = read.sample.committed.values().flatten().flatten();
        let is_unassigned = read.sample.members.values().all(|member| member.assignment.is_empty());
        WorkerInputs {
            parallelism: cost.parallelism(read.history, rule),
            declared_consumers: rule.consumers,
            committed_partitions: if is_unassigned { commits.count() } else { 0 },
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Backlogs {
    Measured,
    Ignored,
}

impl GroupCost {
    /// `fits` counts the fits of probes that this sample has made so far.
    pub fn learn(&mut self, read: &GroupRead, backlogs: Backlogs, fits: &mut usize) -> Activity {
        let (mut found, mut activity) = (BusyPeriods::default(), Activity::default());
        self.update_workers(read, &mut found);
        self.subscriptions.retain(|topic, _| read.history.subscriptions.contains_key(topic));
        if read.history.member_left == read.now {
            self.subscriptions.values_mut().for_each(|cost| cost.member_left(read.now));
        }
        if self.deploys.learn(read) {
            self.floor = None;
        }
        let floors = self.workers.iter().map(|worker| worker.backlog.floor());
        let floor = floors.fold(self.floor.unwrap_or(Depth::UNBOUNDED), Depth::min);
        self.floor = Some(floor);
        let crew = Crew { count: self.worker_count(), floor };
        for index in 0..self.workers.len() {
            let worker = &mut self.workers[index];
            let step = worker.step(read, crew, &mut found);
            activity.leapt |= step.leapt;
            activity.behind |= step.behind;
            if step.behind || worker.commits.left_old_messages {
                activity.awaiting_turn.extend(worker.commits.unmoved(&worker.id, read.now));
            }
            let since = worker.since;
            self.learn_from_throughput(&step, since, read);
        }
        if activity.leapt {
            self.probes.forget();
        }
        for (topic, measured) in self.probes.learn(read, &self.workers, fits) {
            self.add(&topic, measured, read.history);
        }
        if backlogs == Backlogs::Measured {
            self.measure_backlogs(found, read.history);
            self.learn_limits(read);
        }
        self.learn_from_client(read, activity.leapt);
        activity
    }

    fn learn_limits(&mut self, read: &GroupRead) {
        self.side_by_side.take_if(|seen| read.now - *seen > limit::LIFE);
        // One that drains a backlog is known to have been busy only by its stint.
        if self.workers.iter().any(|worker| worker.is_busy || worker.telling_stint().is_some()) {
            let is_declared = read.context.policy.group(read.name).parallelism.is_some();
            if !is_declared && side_by_side::is_seen(read, &self.workers) {
                self.side_by_side = Some(read.now);
            }
            self.limits.get_or_insert_default();
        }
        if read.history.is_share_group() {
            self.limits.get_or_insert_default();
        }
        if let Some(limits) = &mut self.limits {
            limits.learn(read, &self.workers);
        }
    }

    /// As declared, or else as recognised, or else as assumed.
    pub fn parallelism(&self, history: &GroupHistory, rule: &GroupRule) -> Parallelism {
        rule.parallelism.unwrap_or_else(|| {
            if self.side_by_side.is_some() || has_side_by_side_client(history) {
                Parallelism::Partition
            } else {
                Parallelism::Member
            }
        })
    }

    pub fn more_consumers(&self) -> MoreConsumers {
        // A group that is away comes back to the same limit.
        let workers = Some(self.worker_count()).filter(|count| *count > 0).unwrap_or(u32::MAX);
        self.limits.as_ref().map(|limits| limits.more_consumers(workers)).unwrap_or_default()
    }

    /// `since` is when the worker got its partitions.
    fn learn_from_throughput(&mut self, step: &WorkerStep, since: HistoryTime, read: &GroupRead) {
        for (topic, upper) in step.backlog_windows.iter().flat_map(upper_bounds) {
            if let Some(cost) = self.subscriptions.get_mut(topic) {
                cost.rule_out(upper, since);
            }
        }
        let Some(windows) = &step.windows else { return };
        for (topic, upper) in upper_bounds(windows) {
            self.add(topic, Measured::at_most(upper, Kind::Throughput, read.now), read.history);
        }
        self.mix.take_if(|mix| windows.iter().all(|window| mix.ruled_out_by(window)));
    }

    fn learn_from_client(&mut self, read: &GroupRead, leapt: bool) {
        let Some(client) = &mut self.client else { return };
        let evidence = client.learn(read, &self.workers, leapt);
        if evidence.void {
            self.drop_all(Kind::Client);
        }
        for (topic, measured) in evidence.by_topic {
            self.add(&topic, measured, read.history);
        }
        // A backlog that is still going on says more.
        let in_backlog = self.mix.as_ref().is_some_and(|mix| read.now - mix.end <= TOGETHER);
        if !in_backlog && let Some(MixedWork { busy, work }) = evidence.mix {
            let (end, worker_count) = (read.now, self.worker_count());
            self.mix = Some(BusyTotal { busy, work, end, worker_count, deviations: 0.0 });
        }
    }

    fn drop_all(&mut self, kind: Kind) {
        self.subscriptions.values_mut().for_each(|cost| cost.drop_all(kind));
    }

    pub fn worker_count(&self) -> u32 {
        self.workers.iter().map(|worker| worker.id.threads).sum()
    }

    fn cost_of(&mut self, topic: &Name, history: &GroupHistory) -> Option<&mut SubscriptionCost> {
        if !self.subscriptions.contains_key(topic) && history.subscriptions.contains_key(topic) {
            let cost = SubscriptionCost { member_left: history.member_left, ..Default::default() };
            self.subscriptions.insert(topic.clone(), Box::new(cost));
        }
        self.subscriptions.get_mut(topic).map(Box::as_mut)
    }

    /// Takes evidence of every kind that partwise has seen itself.
    pub fn add(&mut self, topic: &Name, evidence: Measured, history: &GroupHistory) {
        let last_deploy = self.deploys.times.last().copied();
        let Some(cost) = self.cost_of(topic, history) else { return };
        cost.add(evidence);
        if !evidence.has_lower_bound() {
            return;
        }
        if let Some(present) = cost.present() {
            cost.record.add(present, last_deploy);
        }
        if evidence.kind.is_of_present_workers() && history.reads().count() == 1 {
            let mix = Work::new([(topic.clone(), 1.0)].into());
            self.limits.get_or_insert_default().curve.add(evidence, &mix);
        }
    }

    /// Workers whose partitions stayed the same keep what is known of them.
    fn update_workers(&mut self, read: &GroupRead, found: &mut BusyPeriods) {
        let inputs = WorkerInputs::of(read, self);
        let before = self.assigned_by.replace(inputs);
        if before == Some(inputs) && !read.members_changed {
            return;
        }
        if before.is_some_and(|before| before.parallelism != inputs.parallelism) {
            // All that was measured is of another kind of worker.
            let deploys = std::mem::take(&mut self.deploys);
            *self = GroupCost {
                assigned_by: Some(inputs),
                deploys,
                side_by_side: self.side_by_side,
                floor: self.floor,
                ..GroupCost::default()
            };
        }
        // An exporter does not show that members work on their partitions side by side.
        let is_declared = read.context.policy.group(read.name).parallelism.is_some();
        if inputs.parallelism == Parallelism::Partition && !is_declared {
            self.drop_all(Kind::Imported);
        }
        self.note_throughput(read);
        let mut known: BTreeMap<_, _> =
            self.workers.drain(..).map(|worker| (worker.id.clone(), worker)).collect();
        let ids = assign_workers(read, inputs.parallelism);
        self.workers = Vec::with_capacity(ids.len());
        for id in ids {
            self.workers.push(known.remove(&id).unwrap_or_else(|| Worker::new(id, read.now)));
        }
        known.into_values().for_each(|mut gone| gone.backlog.forget(found));
    }

    /// Notes what the workers got through together, before they change. Where each has too few messages to
    /// be timed, that is all that shows their successors to be slower.
    fn note_throughput(&mut self, read: &GroupRead) {
        let Some(joined) = self.workers.iter().map(|it| it.since).reduce(HistoryTime::max) else {
            return;
        };
        let (workers, before) = (self.worker_count(), read.now - read.context.interval);
        for (topic, subscription) in read.history.reads() {
            let Some(upper) = throughput::of_group(subscription, workers, (joined, before)) else {
                continue;
            };
            let Some(cost) = self.cost_of(topic, read.history) else { continue };
            if cost.change.baseline.is_none_or(|known| !known.has_lower_bound()) {
                let bound = Measured::at_most(upper, Kind::Throughput, before);
                cost.change.add(bound, cost.member_left);
            }
        }
    }

    fn measure_backlogs(&mut self, found: BusyPeriods, history: &GroupHistory) {
        if found.void {
            self.busy_periods.clear();
            self.mix = None;
            self.drop_all(Kind::Backlog);
            return;
        }
        for period in backlog::usable(found.closed.iter()).into_iter().rev() {
            self.busy_periods.push_front(period.clone());
        }
        self.busy_periods.truncate(PERIODS_KEPT);
        // New members may run other code. The old measurement stands only until they have their own.
        self.busy_periods.retain(|period| period.end >= history.member_left);
        if !found.grew {
            return;
        }
        let open = self.workers.iter().filter_map(|worker| worker.backlog.open());
        let all = backlog::usable(open.chain(&self.busy_periods));
        let mixes_topics = self.workers.iter().any(|worker| worker.id.assignment.len() > 1);
        self.mix = if mixes_topics { backlog::latest_mix(&all).or(self.mix.take()) } else { None };
        for (topic, measured) in backlog::measure(&all) {
            self.add(&topic, measured, history);
        }
    }
}
