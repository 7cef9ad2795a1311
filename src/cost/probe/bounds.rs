//! Adds up the probes of one group on one topic, and says what they show.

use super::fit::{CANDIDATES, Scores, UTILISATIONS};
use super::queue::{Queue, Unusable};
use crate::cost::measured::{Kind, Measured};
use crate::cost::params::probe::*;
use crate::model::facts::Unclear;
use crate::model::observation::Probe;
use crate::model::time::{Seconds, Time};

#[derive(Debug)]
pub struct ProbeFit {
    /// The cost at which the busiest worker would be fully used.
    saturation_cost: Seconds,
    scores: Box<Scores>,
    commits: u32,
    caught_up: u32,
    /// The messages that the commits cover, fading as the scores do.
    messages: f64,
    pub probes: u32,
    pub last: Time,
    pub unclear: Option<Unclear>,
}

impl ProbeFit {
    pub fn new(saturation_cost: Seconds, now: Time) -> ProbeFit {
        ProbeFit {
            saturation_cost,
            scores: Box::new(Scores::EMPTY),
            commits: 0,
            caught_up: 0,
            messages: 0.0,
            probes: 0,
            last: now,
            unclear: None,
        }
    }

    /// Whether a probe at this time and traffic can be added.
    pub fn fits(&self, saturation_cost: Seconds, now: Time) -> bool {
        now - self.last < LIFE
            && (saturation_cost / self.saturation_cost).ln().abs() < OTHER_TRAFFIC.ln()
    }

    /// `workers` has the partitions of each worker that the probe watched.
    pub fn add(&mut self, probe: &Probe, workers: &[Vec<u32>], now: Time) -> Option<Measured> {
        let queues: Vec<_> = workers.iter().map(|own| Queue::of(probe, own)).collect();
        let pace = probe.seconds() / probe.reads.len() as f64;
        self.probes += 1;
        self.last = now;
        if queues.iter().any(|queue| queue.as_ref().err() == Some(&Unusable::OutOfOrder)) {
            self.unclear = Some(Unclear::OutOfOrder);
            return None;
        }
        if queues.iter().all(Result::is_err) {
            // Earlier probes say nothing of a worker that has since fallen behind, or stopped.
            self.unclear = self.unclear.or(self.commits_are_rare());
            return None;
        }
        let mut new = Scores::EMPTY;
        for (seed, queue) in (u64::from(self.probes) << 32..).zip(queues.iter().flatten()) {
            new.add(queue, self.saturation_cost as f32, seed);
        }
        let (model, candidate) = best(&self.scores);
        let (own_model, own_candidate) = best(&new);
        if self.commits > 0
            && new.queues[own_model][own_candidate] - new.queues[model][candidate] > CONTRADICTION
        {
            *self = ProbeFit { probes: self.probes, ..ProbeFit::new(self.saturation_cost, now) };
        }
        self.scores.cells().zip(new.cells()).for_each(|(sum, new)| *sum = *sum * MEMORY + *new);
        let done = queues
            .iter()
            .flatten()
            .filter_map(|queue| queue.commits.last())
            .map(|last| last.done as f64);
        self.messages = self.messages * f64::from(MEMORY) + done.sum::<f64>();
        for commit in queues.iter().flatten().flat_map(|queue| &queue.commits) {
            self.commits += 1;
            self.caught_up += u32::from(commit.caught_up);
        }
        let (measured, unclear) = self.conclude(pace, now);
        self.unclear = unclear;
        measured
    }

    fn commits_are_rare(&self) -> Option<Unclear> {
        (self.probes > 1 && self.commits < self.probes).then_some(Unclear::RareCommits)
    }

    fn conclude(&self, pace: Seconds, now: Time) -> (Option<Measured>, Option<Unclear>) {
        if self.commits < FEWEST_COMMITS {
            return (None, self.commits_are_rare());
        }
        let (model, candidate) = best(&self.scores);
        let top = self.scores.queues[model][candidate];
        let Scores { queues, poll_overheads, .. } = &*self.scores;
        let plausible =
            |candidate: &usize| queues.iter().any(|scores| scores[*candidate] >= top - PLAUSIBLE);
        // Waiting for commits passes for work, so the lower bound allows for it until it is beaten.
        let unbeaten = |candidate: &usize| {
            poll_overheads.iter().any(|scores| scores[*candidate] >= top - BEATS_RIVALS)
        };
        let lowest = (0..CANDIDATES).find(|at| plausible(at) || unbeaten(at)).unwrap_or(0);
        let highest = (0..CANDIDATES).rfind(plausible).unwrap_or(CANDIDATES - 1);
        let delay_model = self.scores.delays.iter().flatten().copied().fold(f32::MIN, f32::max);
        let waits = top < delay_model + BEATS_RIVALS || self.caught_up < FEWEST_CAUGHT_UP;
        let enough = self.commits >= FEWEST_COMMITS_FOR_LOWER;
        let unclear =
            (waits && enough && UTILISATIONS[candidate] >= QUEUES).then_some(Unclear::Waits);
        // With every candidate far off, or the costliest among the plausible, nothing is bounded.
        if highest == CANDIDATES - 1 || delay_model > top + BEATS_RIVALS {
            return (None, unclear);
        }

        let cost = |candidate: usize| f64::from(UTILISATIONS[candidate]) * self.saturation_cost;
        let estimate = cost(candidate);
        let idle = (1.0 - f64::from(UTILISATIONS[candidate])).max(0.0);
        let chance = SIGMAS / self.messages.max(1.0).sqrt();
        let narrowest = NARROWEST.hypot(chance) * estimate
            + RESOLUTION * pace.min(2.0 * self.saturation_cost) * idle;
        let upper =
            ((cost(highest) + cost(highest + 1)) / 2.0).max(estimate + narrowest) * RARE_COSTS;
        let lower =
            ((cost(lowest) + cost(lowest.saturating_sub(1))) / 2.0).min(estimate - narrowest);
        let bound =
            Measured::at_most(upper + UNPROVEN_MARGIN * self.saturation_cost, Kind::Probe, now);
        let proven =
            enough && !waits && UTILISATIONS[candidate] >= QUEUES && lowest > 0 && lower > 0.0;
        (
            Some(if proven {
                Measured { lower, estimate: Some(estimate), upper, ..bound }
            } else {
                bound
            }),
            unclear,
        )
    }
}

/// The model and candidate with the highest score.
fn best(scores: &Scores) -> (usize, usize) {
    let cells = (0..scores.queues.len())
        .flat_map(|model| (0..CANDIDATES).map(move |candidate| (model, candidate)));
    cells
        .max_by(|a, b| scores.queues[a.0][a.1].total_cmp(&scores.queues[b.0][b.1]))
        .unwrap_or_default()
}
