//! Dates the commits of a client that makes them on a timer more closely than single reads can.
//!
//! A read says only that a commit was made since the read before. But each tick of a timer comes a
//! period after the last, give or take some drift, so the commits around one narrow it down. The
//! drift is whatever fits best. For a client without a timer it is large, and nothing changes.
//! Little is gained where the reads keep step with the timer, as every commit is then misdated alike.

use std::collections::VecDeque;

use super::follow::Leg;
use crate::cost::params::probe::{FEWEST_COMMITS, TIMER_DRIFTS};
use crate::model::time::Seconds;

/// How much later a commit was made than its leg says.
#[derive(Debug, Clone, Copy)]
struct Lateness {
    mean: Seconds,
    variance: f64,
}

/// One worker's legs, with each commit moved to its likeliest moment.
pub fn sharpened(legs: &VecDeque<Leg>) -> VecDeque<Leg> {
    let mut legs = legs.clone();
    let Some(period) = period(&legs) else { return legs };
    let timers = TIMER_DRIFTS.map(|drift| Timer { period, drift }.follow(&legs));
    let Some((_, ticks)) = timers.iter().max_by(|a, b| a.0.total_cmp(&b.0)) else { return legs };
    let mut before = 0.0;
    for (leg, shift) in legs.iter_mut().zip(smooth(ticks)) {
        leg.move_commit(shift.mean as f32, before, shift.variance as f32);
        before = shift.mean as f32;
    }
    legs
}

/// The mean time between two ticks.
fn period(legs: &VecDeque<Leg>) -> Option<Seconds> {
    let following = || legs.iter().filter(|leg| !leg.chunks.is_empty());
    let mut spacings: Vec<f32> = following().map(|leg| leg.seconds / leg.commits as f32).collect();
    spacings.sort_by(f32::total_cmp);
    let usual = *spacings.get(spacings.len() / 2).filter(|_| spacings.len() >= FEWEST_COMMITS)?;
    let seconds: Seconds = following().map(|leg| f64::from(leg.seconds)).sum();
    let mean = |period| seconds / following().map(|leg| ticks(leg, period)).sum::<f64>();
    Some(mean(mean(usual.into())))
}

/// The commits that were seen, and the ticks that had nothing new to commit.
fn ticks(leg: &Leg, period: Seconds) -> f64 {
    (f64::from(leg.seconds - leg.blur) / period).round().max(leg.commits.into())
}

struct Timer {
    period: Seconds,
    /// The standard deviation of one period.
    drift: Seconds,
}

/// A commit's shift: as the earlier commits foretell it, if it follows on from them, and with its own
/// reads.
struct TimerTick {
    foretold: Option<Lateness>,
    seen: Lateness,
}

impl Timer {
    /// A Kalman filter. Returns the log-likelihood of the legs, and what is known after each.
    fn follow(&self, legs: &VecDeque<Leg>) -> (f64, Vec<TimerTick>) {
        let (mut likelihood, mut all) = (0.0, Vec::<TimerTick>::with_capacity(legs.len()));
        for leg in legs {
            let (span, blur) = (f64::from(leg.seconds), f64::from(leg.commit_variance));
            let ticks = ticks(leg, self.period);
            let foretold = all.last().filter(|_| !leg.chunks.is_empty()).map(|last| Lateness {
                mean: last.seen.mean + ticks * self.period - span,
                variance: last.seen.variance + ticks * self.drift * self.drift,
            });
            let mut seen = Lateness { mean: 0.0, variance: blur };
            if let Some(Lateness { mean, variance }) = foretold {
                let total = variance + blur;
                likelihood -= (mean * mean / total + total.ln()) / 2.0;
                seen = Lateness { mean: mean * blur / total, variance: variance * blur / total };
            }
            all.push(TimerTick { foretold, seen });
        }
        (likelihood, all)
    }
}

/// Lets each commit learn from the later ones too (Rauch, Tung and Striebel).
fn smooth(ticks: &[TimerTick]) -> Vec<Lateness> {
    let mut shifts: Vec<Lateness> = ticks.iter().map(|tick| tick.seen).collect();
    for index in (1..ticks.len()).rev() {
        let (Some(foretold), next) = (ticks[index].foretold, shifts[index]) else { continue };
        let shift = &mut shifts[index - 1];
        let gain = shift.variance / foretold.variance;
        shift.mean += gain * (next.mean - foretold.mean);
        shift.variance += gain * gain * (next.variance - foretold.variance);
    }
    shifts
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64Mcg;

    use super::super::follow::Follower;
    use super::*;
    use crate::cost::reads::WorkerRead;
    use crate::history::clock::HistoryTime;

    /// Commits a `period` apart, and up to `lateness` more, seen in reads 0.6 s apart. Returns the
    /// standard deviation of their dates: as read, once sharpened, and as then claimed.
    fn errors(period: Seconds, lateness: Seconds) -> [f64; 3] {
        let random = &mut Pcg64Mcg::seed_from_u64(1);
        let next = |last: &f64| Some(last + period + lateness * random.random::<f64>());
        let commits: Vec<Seconds> = std::iter::successors(Some(period), next).take(1_000).collect();
        let mut follower = Follower::default();
        for at in (0..1_600).map(|read| 0.6 * f64::from(read)) {
            let last = commits.iter().rfind(|commit| **commit <= at).unwrap_or(&0.0);
            let (committed, ends) = ((last * 10.0) as i64, [(at * 10.0) as i64 + 5, 0, 0]);
            let read = WorkerRead {
                committed_at: HistoryTime(at),
                commits: [committed, 0, 0],
                end_at: HistoryTime(at),
                ends,
            };
            follower.add(read, HistoryTime(0.0));
        }
        assert!(follower.legs.len() > 100);
        let made = |read: &Leg| commits[commits.partition_point(|at| *at <= read.time.0 + 0.3) - 1];
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let deviation = |legs: &VecDeque<Leg>| {
            let both = legs.iter().zip(&follower.legs);
            let off: Vec<f64> = both.map(|(leg, read)| leg.time.0 - made(read)).collect();
            mean(&off.iter().map(|one| (one - mean(&off)).powi(2)).collect::<Vec<_>>()).sqrt()
        };
        let sharp = sharpened(&follower.legs);
        let claimed: Vec<f64> = sharp.iter().map(|leg| leg.commit_variance.into()).collect();
        [deviation(&follower.legs), deviation(&sharp), mean(&claimed).sqrt()]
    }

    #[test]
    fn the_steadier_a_timer_the_closer_its_commits_are_dated_and_never_closer_than_is_true() {
        let timers = [(5.0, 0.01, 0.25), (1.07, 0.01, 0.3), (5.0, 0.2, 0.5), (5.0, 4.0, 1.05)];
        for (period, lateness, share) in timers {
            let [read, sharpened, claimed] = errors(period, lateness);
            assert!(sharpened < share * read, "{period}, {lateness}: {sharpened} against {read}");
            assert!(
                sharpened < 1.3 * claimed,
                "{period}, {lateness}: {sharpened} against {claimed}"
            );
        }
    }
}
