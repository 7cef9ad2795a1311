//! Tells a group that keeps rebalancing from one that was deployed.

use super::clock::HistoryTime;
use crate::model::time::Seconds;

/// Rebalances further apart than so many windows have nothing to do with each other. With the default
/// window, that is twice the default `max.poll.interval.ms`, at which a slow member is thrown out.
const APART: f64 = 2.0;
/// A storm shows in at least so many samples, and for at least a window.
const SAMPLES: u32 = 4;

/// The latest run of samples in which the group was rebalancing, or just had.
#[derive(Debug, Default)]
pub struct Rebalances {
    first: HistoryTime,
    last: HistoryTime,
    samples: u32,
}

impl Rebalances {
    pub fn note(&mut self, now: HistoryTime, window: Seconds) {
        if now - self.last > APART * window {
            (self.first, self.samples) = (now, 0);
        }
        (self.last, self.samples) = (now, self.samples.saturating_add(1));
    }

    /// For how long the group has been rebalancing again and again, if it still is.
    pub fn storm(&self, now: HistoryTime, window: Seconds) -> Option<Seconds> {
        let lasted = self.last - self.first;
        let usual_pause = lasted / f64::from(self.samples.max(2) - 1);
        let goes_on = now - self.last <= (APART * usual_pause).max(window);
        (self.samples >= SAMPLES && lasted >= window && goes_on).then_some(now - self.first)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn storm(seconds: &[u32], now: u32) -> Option<Seconds> {
        let at = |second: u32| HistoryTime(1e9 + f64::from(second));
        let mut rebalances = Rebalances::default();
        seconds.iter().for_each(|second| rebalances.note(at(*second), 300.0));
        rebalances.storm(at(now), 300.0)
    }

    #[test]
    fn a_deploy_is_no_storm_and_a_storm_ends() {
        assert_eq!(storm(&[0, 10, 20, 30, 60, 90], 100), None);
        assert_eq!(storm(&[0, 3600, 7200, 10_800], 10_800), None);
        assert_eq!(storm(&[0, 310, 620, 930], 1200), Some(1200.0));
        assert_eq!(storm(&[0, 100, 200, 300], 700), None);
    }
}
