//! Keeps what each count of workers got done, and says from that what more would do.

use crate::cost::interval::Work;
use crate::cost::measured::Measured;
use crate::cost::params::limit::*;
use crate::history::clock::HistoryTime;
use crate::model::more_consumers::{Bottleneck, Comparison, MoreConsumers, Throughput};

#[derive(Debug, Default)]
pub struct Curve {
    /// The time for a message with each count of workers, fewest first. Each has an estimate.
    pub points: Vec<Measured>,
    /// The mix of topics that they hold for.
    pub mix: Work,
}

impl Curve {
    pub fn add(&mut self, new: Measured, mix: &Work) {
        if new.bounds.estimate.is_none() || new.bounds.slack() > WIDEST_SLACK {
            return;
        }
        let same_count = self.points.iter().find(|old| old.worker_count == new.worker_count);
        let is_other_mix = !self.mix.topics().is_empty() && self.mix.likeness(mix) < SAME_MIX;
        if is_other_mix || same_count.is_some_and(|old| shows_a_change(old, &new)) {
            self.points.clear();
        } else if same_count.is_some_and(|old| says_more(old, &new)) {
            return;
        }
        if self.points.is_empty() {
            self.mix = mix.clone();
        }
        self.points.retain(|old| old.worker_count != new.worker_count);
        if self.points.len() >= POINTS_KEPT {
            let oldest =
                self.points.iter().map(|point| point.time).fold(new.time, HistoryTime::min);
            self.points.retain(|point| point.time > oldest);
        }
        let place = self.points.partition_point(|old| old.worker_count < new.worker_count);
        self.points.insert(place, new);
    }

    /// The counts that need not be run again. One must if it seems to do nearly as much as the largest, and
    /// is too vague to say so.
    pub fn worker_counts(&self) -> Vec<u32> {
        let Some(most) = self.points.last() else { return Vec::new() };
        let is_in_doubt = |fewer: &Measured| {
            compare(fewer, most) == MoreConsumers::Unknown && !seems_worthwhile(fewer, most)
        };
        self.points.iter().filter(|it| !is_in_doubt(it)).map(|it| it.worker_count).collect()
    }

    pub fn forget_before(&mut self, time: HistoryTime) {
        self.points.retain(|point| point.time >= time);
    }

    /// What more than this many workers would do. The largest count decides, against the nearest
    /// smaller one that differs enough to tell.
    pub fn beyond(&self, workers: u32) -> MoreConsumers {
        let Some((most, others)) = self.points.split_last() else { return MoreConsumers::Unknown };
        let mut verdicts = others.iter().rev().map(|fewer| compare(fewer, most));
        let verdict =
            verdicts.find(|verdict| *verdict != MoreConsumers::Unknown).unwrap_or_default();
        let applies = match &verdict {
            MoreConsumers::Help(seen) => {
                f64::from(workers) < f64::from(seen.more.workers) * OTHER_COUNT
            }
            MoreConsumers::DoNotHelp(Bottleneck::Shared(seen)) => workers >= seen.fewer.workers,
            _ => false,
        };
        if applies { verdict } else { MoreConsumers::Unknown }
    }
}

/// Whether the same count of workers now does so much more or less that the other counts would too.
fn shows_a_change(old: &Measured, new: &Measured) -> bool {
    let factor = (new.likely() / old.likely()).max(old.likely() / new.likely());
    old.kind == new.kind && !old.bounds.overlaps(new.bounds) && factor > CHANGED
}

fn says_more(old: &Measured, new: &Measured) -> bool {
    if new.time - old.time > POINT_STANDS {
        return false;
    }
    match (old.kind.rests_on_a_model(), new.kind.rests_on_a_model()) {
        (false, true) => true,
        (true, false) => false,
        _ => old.bounds.slack() < new.bounds.slack(),
    }
}

/// Whether the added workers brought enough of what they should have, going by the estimates.
fn seems_worthwhile(fewer: &Measured, more: &Measured) -> bool {
    let expected = f64::from(more.worker_count) / f64::from(fewer.worker_count);
    let achieved = expected * fewer.likely() / more.likely();
    achieved - 1.0 >= WORTHWHILE * (expected - 1.0)
}

fn compare(fewer: &Measured, more: &Measured) -> MoreConsumers {
    let throughput = |point: &Measured| Throughput {
        workers: point.worker_count,
        messages_per_second: f64::from(point.worker_count) / point.likely(),
    };
    let seen = Comparison { fewer: throughput(fewer), more: throughput(more) };
    let expected = f64::from(more.worker_count) / f64::from(fewer.worker_count);
    let achieved = seen.more.messages_per_second / seen.fewer.messages_per_second;
    let margin = 1.0 + fewer.bounds.slack().hypot(more.bounds.slack()).max(NARROWEST);
    let is_worthwhile = seems_worthwhile(fewer, more);
    // Where each has slowed, a limit may lie between the two counts, however much was gained below it.
    let each_has_slowed = achieved * margin < expected;
    if expected < OTHER_COUNT || achieved < UNLIKE_RUNS {
        MoreConsumers::Unknown
    } else if is_worthwhile && !each_has_slowed && achieved > margin {
        MoreConsumers::Help(seen)
    } else if !is_worthwhile && each_has_slowed {
        MoreConsumers::DoNotHelp(Bottleneck::Shared(seen))
    } else {
        MoreConsumers::Unknown
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cost::measured::Kind;
    use crate::model::bounds::Bounds;

    /// Each run is a count of workers and their messages a second, known to within `slack`.
    fn curve(runs: &[(u32, f64)], slack: f64) -> Curve {
        let (mut curve, mix) = (Curve::default(), Work::new([("orders".into(), 1.0)].into()));
        for (hour, &(worker_count, rate)) in (0..).zip(runs) {
            let bounds = Bounds::new(1.0 - slack, Some(1.0), 1.0 + slack);
            let bounds = bounds.times(f64::from(worker_count) / rate);
            let time = HistoryTime(f64::from(hour) * 3_600.0);
            curve.add(Measured { kind: Kind::Backlog, bounds, time, worker_count }, &mix);
        }
        curve
    }

    fn helps(curve: &Curve, workers: u32) -> Option<bool> {
        curve.beyond(workers).help()
    }

    #[test]
    fn one_worker_fewer_tells_a_shared_limit_from_independent_work() {
        assert_eq!(helps(&curve(&[(3, 20.0)], 0.05), 3), None);
        assert_eq!(helps(&curve(&[(3, 20.0), (2, 13.4)], 0.05), 3), Some(true));
        assert_eq!(helps(&curve(&[(3, 20.0), (2, 18.5)], 0.05), 3), Some(false));
    }

    #[test]
    fn a_gain_up_to_a_limit_is_not_taken_for_a_gain_beyond_it() {
        assert_eq!(helps(&curve(&[(2, 20.0), (6, 50.0)], 0.03), 6), None);
        assert_eq!(helps(&curve(&[(2, 20.0), (6, 50.0), (4, 40.0)], 0.03), 6), Some(false));
    }

    #[test]
    fn small_steps_add_up() {
        let runs = [(6, 120.0), (7, 120.0), (8, 120.0), (9, 120.0)];
        assert_eq!(helps(&curve(&runs[..2], 0.03), 7), None);
        assert_eq!(helps(&curve(&runs, 0.03), 9), Some(false));
    }

    #[test]
    fn a_difference_within_the_bounds_decides_nothing() {
        assert_eq!(helps(&curve(&[(5, 100.0), (6, 100.0)], 0.18), 6), None);
    }

    #[test]
    fn a_count_that_may_have_done_as_much_as_a_larger_one_must_be_run_again() {
        assert_eq!(curve(&[(3, 100.0), (4, 102.0)], 0.25).worker_counts(), [4]);
        assert_eq!(curve(&[(3, 100.0), (4, 130.0)], 0.25).worker_counts(), [3, 4]);
    }

    #[test]
    fn nothing_is_said_of_counts_that_are_far_from_those_seen() {
        assert_eq!(helps(&curve(&[(2, 20.0), (3, 30.0)], 0.05), 8), None);
        let levels_off = curve(&[(2, 20.0), (4, 40.0), (8, 41.0)], 0.05);
        assert_eq!([2, 4, 12].map(|n| helps(&levels_off, n)), [None, Some(false), Some(false)]);
    }

    #[test]
    fn a_limit_that_has_been_raised_is_forgotten() {
        assert_eq!(helps(&curve(&[(3, 20.0), (6, 20.0), (6, 40.0)], 0.05), 6), None);
    }

    #[test]
    fn more_workers_that_do_far_less_have_met_some_other_trouble() {
        assert_eq!(helps(&curve(&[(3, 60.0), (6, 30.0)], 0.05), 6), None);
    }
}
