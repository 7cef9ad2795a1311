//! Keeps the latest evidence of each kind on one group's processing time for one topic.

use super::change::{Baseline, Slowdown};
use super::combine::{combine, is_overruled};
use super::measured::{Kind, Measured};
use super::params::upper_bounds::*;
use super::record::TimeRecord;
use crate::history::clock::HistoryTime;
use crate::model::bounds::Bounds;
use crate::model::time::Seconds;

#[derive(Debug, Default)]
pub struct SubscriptionCost {
    /// Evidence with a lower bound: one of each kind, mostly the latest.
    pub measurements: Vec<Measured>,
    /// Evidence without one, oldest first. Each is the lowest since its time, so that there is a
    /// successor for one that expires or is overruled.
    pub upper_bounds: Vec<UpperBound>,
    pub change: Baseline,
    pub record: TimeRecord,
    /// The end of the last backlog that was taken in. Old ones are offered again with each new one.
    pub backlog_seen: HistoryTime,
    /// When a member last left or was replaced, as in a deploy.
    pub member_left: HistoryTime,
}

#[derive(Debug, Clone, Copy)]
pub struct UpperBound {
    pub measured: Measured,
    /// It gives way to the next bound that comes after this time.
    pub until: HistoryTime,
}

impl SubscriptionCost {
    pub fn add(&mut self, new: Measured) {
        if new.kind.is_offered_again() {
            if new.time <= self.backlog_seen {
                return;
            }
            self.backlog_seen = new.time;
        }
        if !new.has_lower_bound() && !new.kind.bound_overrules() {
            let is_contradicted =
                |old: &Measured| old.kind != new.kind && new.most() < old.likely();
            if self.measurements.iter().any(is_contradicted) {
                return;
            }
        }
        let was_measured = !self.measurements.is_empty();
        if new.has_lower_bound() {
            self.measurements
                .retain(|old| old.kind != new.kind || !new.replaces(old, self.member_left));
            if self.measurements.iter().all(|old| old.kind != new.kind) {
                self.measurements.push(new);
            }
        } else {
            self.add_upper_bound(new);
        }
        // What has once been overruled must not come back when the piece that did it expires.
        let pieces = self.pieces();
        self.measurements.retain(|old| !is_overruled(old, &pieces, self.member_left));
        self.upper_bounds.retain(|old| !is_overruled(&old.measured, &pieces, self.member_left));
        if was_measured && self.measurements.is_empty() {
            self.measurements.extend(self.change.recover(new.most()));
        }
        // Without a lower bound, an estimate holds only for polls of the present size.
        let bounds = if new.has_lower_bound() { new.bounds } else { Bounds::at_most(new.most()) };
        self.change.add(Measured { bounds, ..new }, self.member_left);
    }

    /// Drops what was measured before `since`, if a message has since taken less than it allows.
    pub fn rule_out(&mut self, upper: Seconds, since: HistoryTime) {
        let dropped =
            self.measurements.extract_if(.., |old| old.time < since && upper < old.least()).count();
        if dropped > 0 && self.measurements.is_empty() {
            self.measurements.extend(self.change.recover(upper));
        }
    }

    /// Drops what one kind of evidence was taken to show.
    pub fn drop_all(&mut self, kind: Kind) {
        self.measurements.retain(|old| old.kind != kind);
        self.upper_bounds.retain(|old| old.measured.kind != kind);
        self.change.baseline.take_if(|old| old.kind == kind);
    }

    pub fn member_left(&mut self, now: HistoryTime) {
        self.member_left = now;
        for bound in &mut self.upper_bounds {
            bound.until = bound.until.min(now + LIFE_AFTER_DEPLOY);
        }
    }

    fn add_upper_bound(&mut self, new: Measured) {
        let bounds = &mut self.upper_bounds;
        bounds.retain(|old| old.measured.most() < new.most() && new.time <= old.until);
        bounds.push(UpperBound { measured: new, until: new.time + LIFE });
        if bounds.len() > KEPT {
            // Drop the bound that expires soonest after the one before it.
            let outlives_by = |index: &usize| bounds[*index].until - bounds[index - 1].until;
            let inner = 1..bounds.len() - 1;
            if let Some(index) = inner.min_by(|a, b| outlives_by(a).total_cmp(&outlives_by(b))) {
                bounds.remove(index);
            }
        }
    }

    pub fn pieces(&self) -> Vec<Measured> {
        let bounds = self.upper_bounds.iter().map(|bound| bound.measured);
        self.measurements.iter().copied().chain(bounds).collect()
    }

    /// What the evidence comes to.
    pub fn present(&self) -> Option<Measured> {
        combine(&self.pieces(), self.member_left)
    }

    fn measurement(&self) -> Option<Measured> {
        combine(&self.measurements, self.member_left)
    }

    pub fn slowdown(&self, deploys: &[HistoryTime]) -> Option<Slowdown> {
        self.change.slowdown(self.measurement()?, deploys)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::time::{DAY, HOUR};

    /// Adds a bound every hour: 1 s at noon of the first day, 2 s at every later noon, and 5 s otherwise.
    fn upper_after(cost: &mut SubscriptionCost, hours: std::ops::Range<u32>) -> Seconds {
        for hour in hours {
            let upper = if hour == 12 {
                1.0
            } else if hour % 24 == 12 {
                2.0
            } else {
                5.0
            };
            cost.add(Measured::at_most(
                upper,
                Kind::Throughput,
                HistoryTime(f64::from(hour) * HOUR),
            ));
            assert!(cost.upper_bounds.len() <= KEPT);
        }
        cost.present().unwrap().most()
    }

    #[test]
    fn the_lowest_upper_bound_lasts_over_a_week_and_gives_way_to_the_next_lowest() {
        let mut cost = SubscriptionCost::default();
        assert_eq!(upper_after(&mut cost, 0..8 * 24), 1.0);
        assert_eq!(upper_after(&mut cost, 8 * 24..9 * 24), 2.0);
    }

    #[test]
    fn after_a_deploy_it_lasts_a_day() {
        let mut cost = SubscriptionCost::default();
        upper_after(&mut cost, 0..24);
        cost.member_left(HistoryTime(DAY));
        assert_eq!((upper_after(&mut cost, 24..48), upper_after(&mut cost, 48..52)), (1.0, 2.0));
    }

    #[test]
    fn an_overruled_measurement_does_not_come_back() {
        let mut cost = SubscriptionCost::default();
        cost.add(Measured::around(1.5, Kind::Backlog, 1.0));
        assert_eq!(upper_after(&mut cost, 1..10 * 24), 2.0);
        assert_eq!(cost.present().unwrap().bounds.estimate, None);
    }
}
