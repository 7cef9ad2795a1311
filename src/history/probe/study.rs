//! Adds up the probes of one group on one topic, and says what they show.

use super::fit::{CANDIDATES, Scores, UTILISATIONS};
use super::watch::{Unusable, Watch};
use crate::history::cost::Measured;
use crate::model::facts::{Basis, Unclear};
use crate::model::time::{HOUR, Seconds, Time};

/// A study begins anew after this long without a probe...
const LIFE: Seconds = 6.0 * HOUR;
/// ...or once the traffic has changed by this factor, which moves the costs that matter.
const OTHER_TRAFFIC: f64 = 1.3;
/// ...or when one probe by itself scores the best candidate so far this much below its own.
const CONTRADICTION: f32 = 20.0;
/// The weight that earlier probes keep with each new one.
const MEMORY: f32 = 0.95;
/// Candidates that score within this of the best are within the bounds. Independent evidence would
/// need 2 for 95%; commits are correlated, and no model is exactly right.
const PLAUSIBLE: f32 = 5.0;
/// Work must explain the commits this much better than any mere delay does.
const BEATS_RIVALS: f32 = 10.0;
const FEWEST_COMMITS: u32 = 15;
/// A lower bound can lead to advice that can't be undone, so it takes more.
const FEWEST_COMMITS_FOR_LOWER: u32 = 30;
/// A worker that is never seen caught up may be waiting on purpose; if not, it has a backlog.
const FEWEST_CAUGHT_UP: u32 = 3;
/// The bounds are never narrower than this share of the estimate...
const NARROWEST: f64 = 0.05;
/// ...nor than so many standard deviations of the mean of that many varying costs...
const SIGMAS: f64 = 3.5;
/// ...plus this share of the pace (or of two arrivals' time) for a worker that is mostly idle, as the moment of each arrival
/// and commit is all that there is to go by. A busy one's errors spread over its queue.
const RESOLUTION: f64 = 0.15;
/// Where work is not shown to be the explanation, the models may not fit, so the upper bound is
/// raised by this much utilisation.
const UNPROVEN_MARGIN: f64 = 0.12;
/// A rare slow message adds more to the mean than to the queue at most commits, so the upper bound
/// is raised by this factor.
const RARE_COSTS: f64 = 1.05;
/// Below this utilisation a worker hardly ever has a queue, so its work can't be told from its
/// client's latency. An upper bound is all that anyone needs there.
const QUEUES: f32 = 0.55;

#[derive(Debug)]
pub struct Study {
    /// The cost at which the busiest worker would be fully used.
    anchor: Seconds,
    scores: Box<Scores>,
    commits: u32,
    caught_up: u32,
    /// The messages that the commits cover, fading as the scores do.
    messages: f64,
    pub probes: u32,
    pub last: Time,
    pub unclear: Option<Unclear>,
}

impl Study {
    pub fn new(anchor: Seconds, now: Time) -> Study {
        Study {
            anchor,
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
    pub fn fits(&self, anchor: Seconds, now: Time) -> bool {
        now - self.last < LIFE && (anchor / self.anchor).ln().abs() < OTHER_TRAFFIC.ln()
    }

    pub fn add(
        &mut self,
        watches: &[Result<Watch, Unusable>],
        pace: Seconds,
        now: Time,
    ) -> Option<Measured> {
        self.probes += 1;
        self.last = now;
        if watches.iter().any(|watch| watch.as_ref().err() == Some(&Unusable::OutOfOrder)) {
            self.unclear = Some(Unclear::OutOfOrder);
            return None;
        }
        if watches.iter().all(Result::is_err) {
            // Earlier probes say nothing of a worker that has since fallen behind, or stopped.
            self.unclear = self.unclear.or(self.commits_are_rare());
            return None;
        }
        let mut new = Scores::EMPTY;
        for (seed, watch) in (u64::from(self.probes) << 32..).zip(watches.iter().flatten()) {
            new.add(watch, self.anchor as f32, seed);
        }
        let (model, candidate) = best(&self.scores);
        let (own_model, own_candidate) = best(&new);
        if self.commits > 0
            && new.queues[own_model][own_candidate] - new.queues[model][candidate] > CONTRADICTION
        {
            *self = Study { probes: self.probes, ..Study::new(self.anchor, now) };
        }
        self.scores.cells().zip(new.cells()).for_each(|(sum, new)| *sum = *sum * MEMORY + *new);
        let done = watches
            .iter()
            .flatten()
            .filter_map(|watch| watch.commits.last())
            .map(|last| last.done as f64);
        self.messages = self.messages * f64::from(MEMORY) + done.sum::<f64>();
        for commit in watches.iter().flatten().flat_map(|watch| &watch.commits) {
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
        let Scores { queues, waiters, .. } = &*self.scores;
        let plausible =
            |candidate: &usize| queues.iter().any(|scores| scores[*candidate] >= top - PLAUSIBLE);
        // Waiting for commits passes for work, so the lower bound allows for it until it is beaten.
        let unbeaten = |candidate: &usize| {
            waiters.iter().any(|scores| scores[*candidate] >= top - BEATS_RIVALS)
        };
        let lowest = (0..CANDIDATES).find(|at| plausible(at) || unbeaten(at)).unwrap_or(0);
        let highest = (0..CANDIDATES).rfind(plausible).unwrap_or(CANDIDATES - 1);
        let rival = self.scores.rivals.iter().flatten().copied().fold(f32::MIN, f32::max);
        let waits = top < rival + BEATS_RIVALS || self.caught_up < FEWEST_CAUGHT_UP;
        let enough = self.commits >= FEWEST_COMMITS_FOR_LOWER;
        let unclear =
            (waits && enough && UTILISATIONS[candidate] >= QUEUES).then_some(Unclear::Waits);
        // With every candidate far off, or the costliest among the plausible, nothing is bounded.
        if highest == CANDIDATES - 1 || rival > top + BEATS_RIVALS {
            return (None, unclear);
        }

        let cost = |candidate: usize| f64::from(UTILISATIONS[candidate]) * self.anchor;
        let estimate = cost(candidate);
        let idle = (1.0 - f64::from(UTILISATIONS[candidate])).max(0.0);
        let chance = SIGMAS / self.messages.max(1.0).sqrt();
        let narrowest =
            NARROWEST.hypot(chance) * estimate + RESOLUTION * pace.min(2.0 * self.anchor) * idle;
        let upper =
            ((cost(highest) + cost(highest + 1)) / 2.0).max(estimate + narrowest) * RARE_COSTS;
        let lower =
            ((cost(lowest) + cost(lowest.saturating_sub(1))) / 2.0).min(estimate - narrowest);
        let bound = Measured::at_most(upper + UNPROVEN_MARGIN * self.anchor, Basis::Probe, now);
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
