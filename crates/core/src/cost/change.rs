//! Notices a consumer that has slowed, and the deploy that it came with.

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
}

#[derive(Debug, Clone, Copy)]
pub struct Slowdown {
    pub before: Measured,
    pub since: HistoryTime,
    /// The lower bound shows it, and not just the estimate.
    pub proven: bool,
    /// The deploy that it came with.
    pub deploy: Option<HistoryTime>,
}

impl Baseline {
    /// `member_left` is when a member last left or was replaced.
    pub fn add(&mut self, new: Measured, member_left: HistoryTime) {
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
                *self = Baseline { baseline: Some(new), ..Baseline::default() };
            }
            return;
        }
        if new.has_lower_bound() {
            self.slower_since = None;
        }
        // A first, vague figure for new members must not pass for the time from before them.
        let may_be_slower = baseline.time < member_left && new.most() > baseline.most();
        if baseline.has_lower_bound() || !may_be_slower {
            self.baseline = Some(tightened(baseline, new));
        }
    }

    /// Messages have taken at most `upper`, which rules out the last measurement. If that was of a
    /// slow spell, returns the one from before it, which holds again.
    pub fn recover(&mut self, upper: Seconds) -> Option<Measured> {
        self.slower_since.take()?;
        self.baseline.filter(|earlier| earlier.has_lower_bound() && earlier.least() <= upper)
    }

    /// A slowdown that has yet to last a day. Suspicion is enough to keep the new time from sizing,
    /// since the first bounds of a backlog are wide, and would prove a shortage before its cause.
    pub fn slowdown(&self, now: Measured, deploys: &[HistoryTime]) -> Option<Slowdown> {
        let (before, since) = (self.baseline?, self.slower_since?);
        let came_with = |deploy: &HistoryTime| {
            before.time < *deploy && (-ROLLOUT..SEEN_AFTER_DEPLOY).contains(&(since - *deploy))
        };
        // Added workers may be waiting for each other, whatever code they run.
        let has_grown = before.worker_count > 0 && now.worker_count > before.worker_count;
        let deploy = if has_grown { None } else { deploys.iter().copied().find(came_with) };
        let slow = match deploy {
            Some(_) => before.most().max(before.likely() * SLOWED_BY_DEPLOY),
            None => before.most() * SLOWED,
        };
        // A group that can't do what it used to keep up with has slowed, by however little.
        let slow = slow.min(self.kept_up_within.unwrap_or(f64::INFINITY));
        let suspected = now.likely() >= slow;
        suspected.then_some(Slowdown { before, since, proven: now.least() >= slow, deploy })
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

#[cfg(test)]
mod tests {
    use super::*;

    fn backlog(cost: Seconds, time: Seconds) -> Measured {
        Measured::around(cost, Kind::Backlog, time)
    }

    fn after(pieces: &[Measured]) -> Baseline {
        let mut change = Baseline::default();
        pieces.iter().for_each(|new| change.add(*new, HistoryTime::default()));
        change
    }

    #[test]
    fn a_slowdown_is_news_until_it_has_lasted_a_day() {
        let story = [backlog(1.0, 0.0), backlog(2.0, 10.0), backlog(2.0, 10.0 + LASTING)];
        let slowdown = after(&story[..2]).slowdown(story[1], &[]).unwrap();
        assert_eq!(
            (slowdown.before, slowdown.since, slowdown.proven),
            (story[0], HistoryTime(10.0), true)
        );
        assert!(after(&story).slowdown(story[2], &[]).is_none());
    }

    #[test]
    fn the_time_from_before_a_slow_spell_holds_again_after_it() {
        let story = [backlog(1.0, 0.0), backlog(2.0, 10.0)];
        assert_eq!(after(&story).recover(1.5), Some(story[0]));
        assert_eq!(after(&story).recover(0.5), None);
    }

    #[test]
    fn a_smaller_rise_is_a_slowdown_if_it_comes_with_a_deploy() {
        let story = [backlog(1.0, 0.0), backlog(1.45, 100.0)];
        let deploy = |at| after(&story).slowdown(story[1], &[HistoryTime(at)]).map(|it| it.deploy);
        assert_eq!(deploy(50.0), Some(Some(HistoryTime(50.0))));
        assert_eq!([-50.0, 100.0 + LASTING].map(deploy), [None; 2]);
    }
}
