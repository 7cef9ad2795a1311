//! One group's workers, and the evidence that they have given.

use std::collections::{BTreeMap, VecDeque};

use super::assign::assign_workers;
use super::backlog::{self, BusyPeriods, Pool};
use super::client::ClientWatch;
use super::interval::CommitInterval;
use super::measured::{Kind, Measured};
use super::params::backlog::{PERIODS_KEPT, TOGETHER};
use super::subscription::SubscriptionCost;
use super::throughput::upper_bounds;
use super::watch::CloseWatch;
use super::worker::Worker;
use crate::history::group::{Activity, GroupHistory, GroupRead};
use crate::model::Name;
use crate::model::policy::Parallelism;

#[derive(Debug, Default)]
pub struct GroupCost {
    /// By topic. Boxed, since the map takes room for eleven at once.
    pub subscriptions: BTreeMap<Name, Box<SubscriptionCost>>,
    /// Finished ones, newest first.
    pub busy_periods: VecDeque<CommitInterval>,
    /// The latest backlog, if the workers divided it between topics.
    pub mix: Option<Pool>,
    pub workers: Vec<Worker>,
    pub watch: CloseWatch,
    /// Only for a group that exports metrics.
    pub client: Option<Box<ClientWatch>>,
    /// What the workers were worked out from, besides the members: the group's rule, and how many
    /// partitions a group without members has commits on.
    pub assigned_by: Option<(Parallelism, Option<u32>, usize)>,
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
        let worker_count = self.worker_count();
        for index in 0..self.workers.len() {
            let worker = &mut self.workers[index];
            let (step, since) = (worker.step(read, worker_count, &mut found), worker.since);
            activity.leapt |= step.leapt;
            if step.behind {
                activity.behind = true;
                activity.awaiting_turn.extend(worker.commits.unmoved(&worker.id, read.now));
            }
            for (topic, upper) in step.backlog_windows.iter().flat_map(upper_bounds) {
                self.subscriptions
                    .get_mut(topic)
                    .into_iter()
                    .for_each(|cost| cost.rule_out(upper, since));
            }
            let Some(windows) = step.windows else { continue };
            for (topic, upper) in upper_bounds(&windows) {
                self.add(topic, Measured::at_most(upper, Kind::Throughput, read.now), read.history);
            }
            self.mix.take_if(|mix| windows.iter().all(|window| mix.ruled_out_by(window)));
        }
        for (topic, measured) in self.watch.learn(read, &self.workers, fits) {
            self.add(&topic, measured, read.history);
        }
        if backlogs == Backlogs::Measured {
            self.measure_backlogs(found, read.history);
        }
        self.learn_from_client(read, activity.leapt);
        activity
    }

    fn learn_from_client(&mut self, read: &GroupRead, leapt: bool) {
        let Some(client) = &mut self.client else { return };
        let findings = client.learn(read, &self.workers, leapt);
        if findings.void {
            self.subscriptions.values_mut().for_each(|cost| cost.drop_all(Kind::Client));
        }
        for (topic, measured) in findings.by_topic {
            // A busy share alone may be that of the wrong thread, so it overrules no measurement.
            let known = self.subscriptions.get(&topic).map_or(&[][..], |cost| &cost.measurements);
            let contradicts = |old: &Measured| {
                old.kind != Kind::Client && measured.upper < old.estimate.unwrap_or(old.lower)
            };
            if measured.has_lower_bound() || !known.iter().any(contradicts) {
                self.add(&topic, measured, read.history);
            }
        }
        // A backlog that is still going on says more.
        let is_free = self.mix.as_ref().is_none_or(|mix| read.now - mix.end > TOGETHER);
        if let Some((busy, work)) = findings.mix.filter(|_| is_free) {
            let (end, worker_count) = (read.now, self.worker_count());
            self.mix = Some(Pool { busy, work, end, worker_count, deviations: 0.0 });
        }
    }

    pub fn worker_count(&self) -> u32 {
        self.workers.iter().map(|worker| worker.id.threads).sum()
    }

    /// Takes evidence of every kind that partwise has seen itself.
    pub fn add(&mut self, topic: &Name, evidence: Measured, history: &GroupHistory) {
        if let Some(cost) = self.subscriptions.get_mut(topic) {
            cost.add(evidence);
        } else if history.subscriptions.contains_key(topic) {
            let cost = SubscriptionCost { member_left: history.member_left, ..Default::default() };
            self.subscriptions.entry(topic.clone()).or_insert(Box::new(cost)).add(evidence);
        }
    }

    /// Workers whose partitions stayed the same keep what is known of them.
    fn update_workers(&mut self, read: &GroupRead, found: &mut BusyPeriods) {
        let (sample, rule) = (read.sample, read.context.policy.group(read.name));
        let commits = sample.committed.values().flatten().flatten();
        let commits = if sample.members.values().all(|member| member.assignment.is_empty()) {
            commits.count()
        } else {
            0
        };
        let inputs = Some((read.history.parallelism(rule), rule.consumers, commits));
        if std::mem::replace(&mut self.assigned_by, inputs) == inputs && !read.members_changed {
            return;
        }
        // An exporter does not show that members work on their partitions side by side.
        if rule.parallelism.is_none() && read.history.parallelism(rule) == Parallelism::Partition {
            self.subscriptions.values_mut().for_each(|cost| cost.drop_all(Kind::Imported));
        }
        let mut known: BTreeMap<_, _> =
            self.workers.drain(..).map(|worker| (worker.id.clone(), worker)).collect();
        let ids = assign_workers(read);
        self.workers = Vec::with_capacity(ids.len());
        for id in ids {
            self.workers.push(known.remove(&id).unwrap_or_else(|| Worker::new(id, read.now)));
        }
        known.into_values().for_each(|mut gone| gone.backlog.forget(found));
    }

    fn measure_backlogs(&mut self, found: BusyPeriods, history: &GroupHistory) {
        if found.void {
            (self.busy_periods, self.mix) = Default::default();
            return self.subscriptions.values_mut().for_each(|cost| cost.drop_all(Kind::Backlog));
        }
        for period in backlog::usable(found.closed.iter()).into_iter().rev() {
            self.busy_periods.push_front(period.clone());
        }
        self.busy_periods.truncate(PERIODS_KEPT);
        // New members may run other code. What the old ones showed stands until theirs says something.
        self.busy_periods.retain(|period| period.end >= history.member_left);
        if !found.grew {
            return;
        }
        let open = self.workers.iter().filter_map(|worker| worker.backlog.open());
        let all = backlog::usable(open.chain(&self.busy_periods));
        let shared = self.workers.iter().any(|worker| worker.id.assignment.len() > 1);
        self.mix = backlog::latest_mix(&all).or(self.mix.take()).filter(|_| shared);
        for (topic, measured) in backlog::measure(&all) {
            self.add(&topic, measured, history);
        }
    }
}
