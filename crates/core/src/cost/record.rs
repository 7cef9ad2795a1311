//! Keeps a subscription's processing time by the day and by the deploy.

use super::measured::Measured;
use super::params::change::RECORDS_KEPT;
use crate::history::clock::{HistoryTime, Shift};
use crate::model::bounds::Bounds;
use crate::model::facts::PastTime;
use crate::model::time::{DAY, Timestamp};

/// Oldest first.
#[derive(Debug, Default)]
pub struct TimeRecord {
    pub entries: Vec<RecordEntry>,
}

/// The last measurement of one day, or of the part of a day between deploys.
#[derive(Debug, Clone, Copy)]
pub struct RecordEntry {
    /// The deploy that began it, or else its first measurement.
    pub since: HistoryTime,
    pub begins_with_deploy: bool,
    pub bounds: Bounds,
}

fn day(time: HistoryTime) -> f64 {
    (time.0 / DAY).floor()
}

impl TimeRecord {
    pub fn by_wall_clock(&self, shift: Shift) -> Box<[PastTime]> {
        let past = |entry: &RecordEntry| PastTime {
            since: Timestamp(shift.to_wall(entry.since)),
            deploy: entry.begins_with_deploy,
            lower: entry.bounds.least(),
            estimate: entry.bounds.likely_or_least(),
            upper: entry.bounds.most(),
        };
        self.entries.iter().map(past).collect()
    }

    pub fn add(&mut self, measured: Measured, last_deploy: Option<HistoryTime>) {
        let Measured { time, bounds, .. } = measured;
        let last = self.entries.last_mut();
        let since = last.as_ref().map(|last| last.since);
        if bounds.estimate.is_none() || Some(time) < since {
            return;
        }
        let deploy = last_deploy.filter(|deploy| Some(*deploy) > since && *deploy <= time);
        match last {
            Some(last) if deploy.is_none() && day(last.since) == day(time) => last.bounds = bounds,
            _ => {
                if self.entries.len() >= RECORDS_KEPT {
                    self.entries.remove(0);
                }
                let (since, begins_with_deploy) = (deploy.unwrap_or(time), deploy.is_some());
                self.entries.reserve_exact(1);
                self.entries.push(RecordEntry { since, begins_with_deploy, bounds });
            }
        }
    }
}

#[test]
fn each_day_and_each_deploy_keeps_its_last_measurement() {
    use crate::model::time::HOUR;

    let mut record = TimeRecord::default();
    let deploy = Some(HistoryTime(DAY + 2.0 * HOUR));
    let story = [
        (1.0, 1.0, None),
        (1.1, 2.0, None),
        (1.0, 25.0, None),
        (2.0, 27.0, deploy),
        (2.1, 28.0, deploy),
        (2.0, 50.0, deploy),
    ];
    for (seconds, hour, deploy) in story {
        record.add(Measured::around(seconds, super::measured::Kind::Backlog, hour * HOUR), deploy);
    }
    let kept = record
        .entries
        .iter()
        .map(|it| (it.since.0 / HOUR, it.begins_with_deploy, it.bounds.likely_or_least()));
    let expected = [(1.0, false, 1.1), (25.0, false, 1.0), (26.0, true, 2.1), (50.0, false, 2.0)];
    assert_eq!(kept.collect::<Vec<_>>(), expected);
}
