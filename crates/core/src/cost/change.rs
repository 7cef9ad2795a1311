//! Notices how a processing time has changed: a consumer that has slowed, or more workers that do no more.

use super::measured::{Kind, Measured};
use super::params::change::*;
use crate::history::clock::HistoryTime;
use crate::model::bounds::Bounds;
use crate::model::time::Seconds;

#[derive(Debug, Default)]
pub struct Baseline {
    /// The fastest that the consumer has been.
    pub baseline: Option<Measured>,
    /// The lowest upper bound from throughput since the baseline was set.
    pub kept_up_within: Option<Seconds>,
    /// Since when the consumer has been slower than the baseline.
    pub slower_since: Option<HistoryTime>,
    /// The last measurement with another number of workers.
    pub other_size: Option<Measured>,
}

#[derive(Debug, Clone, Copy)]
pub struct Slowdown {
    pub before: Measured,
    pub since: HistoryTime,
    /// The lower bound shows it, and not just the estimate.
    pub proven: bool,
}

impl Baseline {
    /// Takes a new piece of evidence, and the measurement that stood before it.
    pub fn add(&mut self, new: Measured, before: Option<Measured>) {
        let resized = before.filter(|old| new.has_lower_bound() && sizes_differ(old, &new));
        self.other_size = resized.or(self.other_size);
        if new.kind == Kind::Throughput {
            self.kept_up_within =
                Some(self.kept_up_within.map_or(new.most(), |old| old.min(new.most())));
        }
        let Some(baseline) = self.baseline else {
            self.baseline = Some(new);
            return;
        };
        if new.likely() > baseline.most() {
            if new.time - *self.slower_since.get_or_insert(new.time) >= LASTING {
                *self = Baseline {
                    baseline: Some(new),
                    other_size: self.other_size,
                    ..Baseline::default()
                };
            }
            return;
        }
        if new.has_lower_bound() {
            self.slower_since = None;
        }
        self.baseline = Some(tightened(baseline, new));
    }

    /// Messages have taken at most `upper`, which rules out the last measurement. If that was of a
    /// slow spell, returns the one from before it, which holds again.
    pub fn recover(&mut self, upper: Seconds) -> Option<Measured> {
        self.other_size = None;
        self.slower_since.take()?;
        self.baseline.filter(|earlier| earlier.has_lower_bound() && earlier.least() <= upper)
    }

    /// A slowdown that has yet to last a day. Suspicion is enough to keep the new time from sizing,
    /// since the first bounds of a backlog are wide, and would prove a shortage before its cause.
    pub fn slowdown(&self, now: Measured) -> Option<Slowdown> {
        let (before, since) = (self.baseline?, self.slower_since?);
        // A group that can't do what it used to keep up with has slowed, by however little.
        let limit = (before.most() * SLOWED).min(self.kept_up_within.unwrap_or(f64::INFINITY));
        let suspected = now.likely() >= limit;
        suspected.then_some(Slowdown { before, since, proven: now.least() >= limit })
    }

    /// A smaller and a larger number of workers that got through much the same, if that has been seen.
    pub fn downstream_limit(&self, now: Measured) -> Option<(u32, u32)> {
        let other = self.other_size?;
        let (few, many) =
            if now.worker_count < other.worker_count { (now, other) } else { (other, now) };
        let more_workers = f64::from(many.worker_count) / f64::from(few.worker_count);
        let more_done = more_workers * few.bounds.estimate? / many.bounds.estimate?;
        let wasted = more_done - 1.0 <= WASTED_WORKERS * (more_workers - 1.0);
        (sizes_differ(&few, &many) && many.least() > few.most() && wasted)
            .then_some((few.worker_count, many.worker_count))
    }
}

/// The baseline after a piece that shows no slowdown. Its upper bound never rises, or a slow decline
/// would never show.
fn tightened(baseline: Measured, new: Measured) -> Measured {
    let upper = new.most().min(baseline.most());
    let baseline_says_more = if baseline.has_lower_bound() {
        baseline.least() <= upper
    } else {
        baseline.most() == upper
    };
    let kept = if baseline_says_more && !new.has_lower_bound() { baseline } else { new };
    let estimate = kept.bounds.estimate.map(|estimate| estimate.min(upper));
    Measured { bounds: Bounds::new(kept.least(), estimate, upper), ..kept }
}

fn sizes_differ(a: &Measured, b: &Measured) -> bool {
    let (few, many) = (a.worker_count.min(b.worker_count), a.worker_count.max(b.worker_count));
    few > 0 && f64::from(many) >= f64::from(few) * OTHER_SIZE
}

#[cfg(test)]
mod tests {
    use super::*;

    fn backlog(cost: Seconds, worker_count: u32, time: Seconds) -> Measured {
        Measured { worker_count, ..Measured::around(cost, Kind::Backlog, time) }
    }

    fn after(pieces: &[Measured]) -> Baseline {
        let mut change = Baseline::default();
        pieces.iter().fold(None, |before, new| {
            change.add(*new, before);
            Some(*new)
        });
        change
    }

    #[test]
    fn a_slowdown_is_news_until_it_has_lasted_a_day() {
        let story = [backlog(1.0, 3, 0.0), backlog(2.0, 3, 10.0), backlog(2.0, 3, 10.0 + LASTING)];
        let slowdown = after(&story[..2]).slowdown(story[1]).unwrap();
        assert_eq!(
            (slowdown.before, slowdown.since, slowdown.proven),
            (story[0], HistoryTime(10.0), true)
        );
        assert!(after(&story).slowdown(story[2]).is_none());
    }

    #[test]
    fn the_cost_from_before_a_slow_spell_holds_again_after_it() {
        let story = [backlog(1.0, 3, 0.0), backlog(2.0, 3, 10.0)];
        assert_eq!(after(&story).recover(1.5), Some(story[0]));
        assert_eq!(after(&story).recover(0.5), None);
    }

    #[test]
    fn twice_the_workers_at_twice_the_cost_have_met_a_limit() {
        let limit = |cost| {
            let story = [backlog(1.0, 3, 0.0), backlog(cost, 6, 10.0)];
            after(&story).downstream_limit(story[1])
        };
        assert_eq!((limit(2.0), limit(1.1)), (Some((3, 6)), None));
    }
}
