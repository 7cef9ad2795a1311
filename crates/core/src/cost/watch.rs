//! Shows the probes of one group to the kinds of evidence that need close reads.

use std::collections::BTreeMap;

use super::assign::Assignment;
use super::measured::{Kind, Measured};
use super::params::probe::{FASTEST, FITS_A_SAMPLE, HELD};
use super::params::restart::DRAIN;
use super::probe::ProbeFit;
use super::reads::{self, PlacedProbe, TOPICS};
use super::restart::Drain;
use super::worker::Worker;
use crate::history::clock::HistoryTime;
use crate::history::group::GroupRead;
use crate::model::Name;
use crate::model::facts::{Load, Unclear};
use crate::model::observation::GroupState;

#[derive(Debug, Default)]
pub struct CloseWatch {
    /// Probes wait for a sample to show who had their partitions, and that no rebalance came between.
    held: Vec<PlacedProbe>,
    /// By the topics that the workers read.
    fits: BTreeMap<Vec<Name>, ProbeFit>,
    drains: BTreeMap<Assignment, Drain>,
    /// The last sample before the workers had their present partitions, if they had no others since.
    back_after: HistoryTime,
    away: bool,
}

impl CloseWatch {
    pub fn hold(&mut self, probe: PlacedProbe) {
        self.held.drain(..self.held.partition_point(|old| probe.ended() - old.ended() > HELD));
        self.held.push(probe);
    }

    /// The evidence that has come of the probes since the last sample, by topic.
    pub fn learn(
        &mut self,
        read: &GroupRead,
        workers: &[Worker],
        fits: &mut usize,
    ) -> Vec<(Name, Measured)> {
        let (history, mut evidence) = (read.history, Vec::new());
        if history.member_left == read.now {
            self.fits.clear();
        }
        self.fits.retain(|topics, _| topics.iter().all(|t| history.subscriptions.contains_key(t)));
        let absent = history.absent == read.now;
        self.away |= absent;
        if absent || (!self.away && history.reassigned == read.now) {
            self.back_after = read.now;
            self.drains.clear();
        }
        if absent || history.state == GroupState::Rebalancing {
            return evidence;
        }
        self.away = false;
        let draining = read.now - history.reassigned <= DRAIN + read.context.interval;
        self.drains.retain(|_, _| draining);
        let probes = std::mem::take(&mut self.held);
        for worker in workers.iter().filter(|worker| !probes.is_empty() && worker.can_be_watched())
        {
            let assignment = &worker.id.assignment;
            let reads = reads::of_worker(&probes, assignment);
            let topics: Vec<Name> = assignment.keys().cloned().collect();
            // A restart may be a rewind, and a sample may not yet have shown it.
            let compacted =
                |name| read.topics.get(name).and_then(|t| t.config).is_some_and(|c| c.compacted);
            if let ([topic], true) = (&topics[..], draining && !reads.is_empty())
                && !compacted(topic)
            {
                let since =
                    reads.iter().copied().filter(|read| read.committed_at > self.back_after);
                let upper = self.drains.entry(assignment.clone()).or_default().add(since);
                let bound =
                    |upper| (topic.clone(), Measured::at_most(upper, Kind::Restart, read.now));
                evidence.extend(upper.map(bound));
            }
            if !reads.is_empty() && worker.id.rate(read.topics, read.context.window) <= FASTEST {
                self.fits.entry(topics).or_default().follow(assignment, &reads, history.reassigned);
            }
        }
        let worker_count = workers.iter().map(|worker| worker.id.threads).sum();
        for (topics, fit) in &mut self.fits {
            if *fits >= FITS_A_SAMPLE || !fit.is_due(read.now) {
                continue;
            }
            *fits += 1;
            fit.commits_when_done = history.commits_when_done(read.name);
            let Some(findings) = fit.refit(read.now) else { continue };
            let told_apart = if topics.len() > TOPICS { TOPICS - 1 } else { TOPICS };
            let costs = topics.iter().zip(findings.by_topic).take(told_apart);
            evidence.extend(costs.filter_map(|(topic, cost)| {
                Some((topic.clone(), Measured { worker_count, ..cost? }))
            }));
        }
        evidence
    }

    /// Why probes have told little of a topic's cost.
    pub fn unclear(&self, topic: &str) -> Option<Unclear> {
        let mut fits = self.fits.iter().filter(|(topics, _)| topics.iter().any(|t| &**t == topic));
        fits.find_map(|(_, fit)| fit.unclear)
    }

    /// The workers that such rates keep busy, going by those that divide their time between topics.
    pub fn mixed_load(
        &self,
        rate: impl Fn(&Name) -> Option<f64>,
        all_topics: usize,
    ) -> Option<Load> {
        let shared = self.fits.iter().filter(|(topics, _)| (2..=TOPICS).contains(&topics.len()));
        let loads = shared.filter_map(|(topics, fit)| {
            let load = fit.findings?.load(&topics.iter().map(&rate).collect::<Option<Vec<_>>>()?);
            let whole = topics.len() == all_topics;
            Some(if whole { load } else { Load { estimate: None, upper: None, ..load } })
        });
        loads.max_by(|a, b| a.lower.total_cmp(&b.lower))
    }
}
