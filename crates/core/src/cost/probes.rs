//! Shows the probes of one group to the kinds of evidence that need them.

use std::collections::BTreeMap;

use super::assign::Assignment;
use super::measured::{Kind, Measured};
use super::params::probe::{FASTEST, FITS_A_SAMPLE, HELD, LIFE};
use super::params::restart::DRAIN;
use super::probe::ProbeFit;
use super::reads::{self, PlacedProbe, TOPICS, WorkerRead};
use super::restart::Drain;
use super::worker::Worker;
use crate::history::clock::HistoryTime;
use crate::history::group::GroupRead;
use crate::model::Name;
use crate::model::bounds::Bounds;
use crate::model::facts::Unclear;
use crate::model::observation::GroupState;

#[derive(Debug, Default)]
pub struct GroupProbes {
    /// Probes wait for a sample to show who had their partitions, and that no rebalance came between.
    held: Vec<PlacedProbe>,
    /// By the topics that the workers read.
    fits: BTreeMap<Vec<Name>, ProbeFit>,
    drains: BTreeMap<Assignment, Drain>,
    /// The last sample before the workers had their present partitions, if they had no others since.
    back_after: HistoryTime,
    away: bool,
    /// The workers that the group had in the reads behind `fits`.
    worker_count: u32,
    /// When the fits last had new reads, and the bytes that they then took. `None` while they hold none.
    footprint: Option<Footprint>,
}

#[derive(Debug, Clone, Copy)]
struct Footprint {
    at: HistoryTime,
    bytes: usize,
}

/// What the fits of all groups may take together.
const BUDGET_BYTES: usize = 24 << 20;

/// Keeps the fits of the groups that were probed last, as far as they are recent and within the budget.
pub fn keep_to_budget<'a>(all: impl Iterator<Item = &'a mut GroupProbes>, now: HistoryTime) {
    let mut holders: Vec<_> = all.filter_map(|probes| Some((probes.footprint?, probes))).collect();
    holders.sort_by(|(a, _), (b, _)| b.at.0.total_cmp(&a.at.0));
    let mut bytes = 0;
    for (footprint, probes) in holders {
        bytes += footprint.bytes;
        // A fit whose legs are about to expire would take their absence for rare commits.
        if bytes > BUDGET_BYTES || now - footprint.at > LIFE / 2.0 {
            probes.fits.values_mut().for_each(ProbeFit::release);
            probes.footprint = None;
        }
    }
}

impl GroupProbes {
    pub fn hold(&mut self, probe: PlacedProbe) {
        self.held.drain(..self.held.partition_point(|old| probe.ended() - old.ended() > HELD));
        self.held.push(probe);
    }

    /// For when offsets have leapt, which a fit would take for speed.
    pub fn forget(&mut self) {
        self.held.clear();
        self.fits.clear();
    }

    /// The evidence that has come of the probes since the last sample, by topic.
    pub fn learn(
        &mut self,
        read: &GroupRead,
        workers: &[Worker],
        fits: &mut usize,
    ) -> Vec<(Name, Measured)> {
        let history = read.history;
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
            return Vec::new();
        }
        self.away = false;
        // Where workers share a limit, a message takes longer the more of them there are.
        let worker_count = workers.iter().map(|worker| worker.id.threads).sum();
        if std::mem::replace(&mut self.worker_count, worker_count) != worker_count {
            self.fits.clear();
        }
        let mut evidence = self.follow_held(read, workers);
        evidence.extend(self.refit(read, fits));
        evidence
    }

    /// Shows each worker's reads to its fit. Returns the bounds from workers that have just restarted.
    fn follow_held(&mut self, read: &GroupRead, workers: &[Worker]) -> Vec<(Name, Measured)> {
        let reassigned = read.history.reassigned;
        let is_draining = read.now - reassigned <= DRAIN + read.context.interval;
        if !is_draining {
            self.drains.clear();
        }
        let (probes, mut bounds) = (std::mem::take(&mut self.held), Vec::new());
        if probes.is_empty() {
            return bounds;
        }
        for worker in workers.iter().filter(|worker| worker.can_be_probed()) {
            let assignment = &worker.id.assignment;
            let reads = reads::of_worker(&probes, assignment);
            if reads.is_empty() {
                continue;
            }
            if is_draining {
                bounds.extend(self.follow_drain(assignment, &reads, read));
            }
            if worker.id.rate(read.topics, read.context.window) <= FASTEST {
                let fit = self.fits.entry(assignment.keys().cloned().collect()).or_default();
                fit.follow(assignment, &reads, reassigned);
            }
        }
        let bytes = self.fits.values().map(ProbeFit::bytes).sum();
        self.footprint = Some(Footprint { at: read.now, bytes });
        bounds
    }

    fn follow_drain(
        &mut self,
        assignment: &Assignment,
        reads: &[WorkerRead],
        read: &GroupRead,
    ) -> Option<(Name, Measured)> {
        let topic = assignment.keys().next()?;
        // A restart may be a rewind to where compaction has left few messages, which no sample shows yet.
        let config = read.topics.get(topic).and_then(|topic| topic.config);
        if assignment.len() > 1 || config.is_some_and(|config| config.compacted) {
            return None;
        }
        let since_back = reads.iter().copied().filter(|read| read.committed_at > self.back_after);
        let upper = self.drains.entry(assignment.clone()).or_default().add(since_back)?;
        Some((topic.clone(), Measured::at_most(upper, Kind::Restart, read.now)))
    }

    /// Makes the fits that are due, as far as this sample has any left.
    fn refit(&mut self, read: &GroupRead, fits: &mut usize) -> Vec<(Name, Measured)> {
        let worker_count = self.worker_count;
        let mut evidence = Vec::new();
        for (topics, fit) in &mut self.fits {
            if *fits >= FITS_A_SAMPLE || !fit.is_due(read.now) {
                continue;
            }
            *fits += 1;
            fit.commits_when_done = read.history.commits_when_done(read.name);
            let Some(result) = fit.refit(read.now) else { continue };
            let told_apart = if topics.len() > TOPICS { TOPICS - 1 } else { TOPICS };
            for (topic, time) in topics.iter().zip(result.by_topic).take(told_apart) {
                evidence
                    .extend(time.map(|time| (topic.clone(), Measured { worker_count, ..time })));
            }
        }
        evidence
    }

    /// Why probes have told little of the processing time on a topic.
    pub fn unclear(&self, topic: &str) -> Option<Unclear> {
        let mut fits = self.fits.iter().filter(|(topics, _)| topics.iter().any(|t| &**t == topic));
        fits.find_map(|(_, fit)| fit.unclear)
    }

    /// The workers that such rates keep busy, going by those that divide their time between topics.
    pub fn mixed_load(
        &self,
        rate: impl Fn(&Name) -> Option<f64>,
        all_topics: usize,
    ) -> Option<Bounds> {
        let shared = self.fits.iter().filter(|(topics, _)| (2..=TOPICS).contains(&topics.len()));
        let loads = shared.filter_map(|(topics, fit)| {
            let load = fit.result?.load(&topics.iter().map(&rate).collect::<Option<Vec<_>>>()?);
            let whole = topics.len() == all_topics;
            Some(if whole { load } else { Bounds { lower: load.lower, ..Bounds::default() } })
        });
        loads.max_by(|a, b| a.least().total_cmp(&b.least()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_budget_or_after_some_hours_the_groups_probed_longest_ago_give_way() {
        let kept = |ages_and_shares: [(f64, f64); 4]| {
            let mut all = ages_and_shares.map(|(age, share)| {
                let bytes = (share * BUDGET_BYTES as f64) as usize;
                let footprint = Some(Footprint { at: HistoryTime(LIFE - age), bytes });
                GroupProbes { footprint, ..GroupProbes::default() }
            });
            keep_to_budget(all.iter_mut(), HistoryTime(LIFE));
            all.map(|probes| probes.footprint.is_some())
        };
        assert_eq!(
            kept([(30.0, 0.4), (10.0, 0.4), (40.0, 0.1), (20.0, 0.4)]),
            [false, true, false, true]
        );
        assert_eq!(
            kept([(30.0, 0.1), (LIFE, 0.1), (40.0, 0.1), (20.0, 0.1)]),
            [true, false, true, true]
        );
    }
}
