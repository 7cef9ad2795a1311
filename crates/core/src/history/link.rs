//! Follows the distance to the brokers and their quotas, either of which can rule probes out.

use super::clock::HistoryTime;
use crate::model::facts::{Hindrance, LinkHealth};
use crate::model::observation::Sample;
use crate::model::time::{MINUTE, Seconds};

/// A read of a probe takes two round trips, and reads much further apart date events too loosely.
const FARTHEST: Seconds = 0.375;
/// Probes leave a quota to the samples for this long after a broker last throttled.
const SPARE_QUOTA_FOR: Seconds = 5.0 * MINUTE;
/// A reply can be slow for many reasons, and quick only if the way is short. So from one sample to the
/// next the round trip may fall by any amount, and rise by this much.
const LARGEST_RISE: Seconds = 0.05;

#[derive(Debug, Default)]
pub struct LinkHistory {
    health: LinkHealth,
    throttled_at: Option<HistoryTime>,
}

impl LinkHistory {
    /// What a single sample shows.
    pub fn health_from(sample: &Sample) -> LinkHealth {
        LinkHistory::default().learn(sample, HistoryTime::default())
    }

    pub fn learn(&mut self, sample: &Sample, now: HistoryTime) -> LinkHealth {
        let health = &mut self.health;
        if let Some(seen) = sample.round_trip {
            health.round_trip =
                Some(health.round_trip.map_or(seen, |last| seen.min(last + LARGEST_RISE)));
        }
        health.throttled_seconds += sample.throttled;
        self.throttled_at = (sample.throttled > 0.0).then_some(now).or(self.throttled_at);
        health.rules_out_watches = if self.throttled_at.is_some_and(|at| now - at < SPARE_QUOTA_FOR)
        {
            Some(Hindrance::Quota)
        } else {
            health.round_trip.filter(|seconds| *seconds > FARTHEST).map(|_| Hindrance::Distance)
        };
        *health
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_sample_rules_nothing_out_while_distance_and_a_quota_do() {
        let mut link = LinkHistory::default();
        let mut after = |seconds, round_trip, throttled| {
            let sample = Sample { round_trip: Some(round_trip), throttled, ..Sample::default() };
            link.learn(&sample, HistoryTime(seconds)).rules_out_watches
        };
        assert_eq!(after(0.0, 0.5, 0.0), Some(Hindrance::Distance));
        assert_eq!([after(10.0, 0.2, 0.0), after(20.0, 3.0, 0.0)], [None, None]);
        assert_eq!([after(30.0, 0.2, 0.4), after(320.0, 0.2, 0.0)], [Some(Hindrance::Quota); 2]);
        assert_eq!(after(330.0, 0.2, 0.0), None);
    }
}
