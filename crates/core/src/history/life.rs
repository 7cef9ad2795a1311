//! When a group runs, and what that makes it: a service, a job or a one-off reader.
//!
//! Messages that wait for an absent service are an outage. For a job they are normal, until its next
//! run is overdue.

use std::collections::VecDeque;

use super::clock::HistoryTime;
use crate::model::time::{DAY, HOUR, Seconds};

/// Enough for a job that runs on weekdays to have shown two weekends.
const RUNS_KEPT: usize = 13;
/// Whether a group is a job goes by so many of its latest runs, since that can change.
const LATEST_RUNS: usize = 3;
/// Windows. A group that has run for this long, and never before, is taken for a service.
const SERVICE_WINDOWS: f64 = 6.0;
/// No daily job runs for this long.
const LONGEST_JOB: Seconds = 20.0 * HOUR;
/// A group without a rhythm that runs for this share of the time is a service that has had outages.
const MOSTLY_RUNNING: f64 = 0.2;
/// Times from start to start that differ by less than this share are the same period.
const SAME_PERIOD: f64 = 0.05;
/// Schedules that are so common that one such period is no coincidence.
const COMMON_PERIODS: [Seconds; 3] = [HOUR, DAY, 7.0 * DAY];
/// A job that pauses for no longer than this, as between checkpoints, is expected back with or
/// without a rhythm.
pub const SHORT_PAUSE: Seconds = HOUR;
/// A run may be late by two pauses, but by no more than this, or than `SAME_PERIOD` of a long pause.
const LATENESS: Seconds = 2.0 * HOUR;
/// Kafka's own tools name their groups so.
const TOOLS: [&str; 4] =
    ["console-consumer-", "console-share-consumer", "perf-consumer-", "perf-share-consumer"];

#[derive(Debug, Default)]
pub struct Life {
    /// Oldest first. The last may still be going on.
    pub runs: VecDeque<Run>,
    /// Its first run began before it was watched, and may have lasted for months.
    pub found_running: bool,
}

/// A span in which the group had members or made commits, without a pause as long as a window.
#[derive(Debug, Clone, Copy)]
pub struct Run {
    pub start: HistoryTime,
    pub end: HistoryTime,
    pub committed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Habit {
    /// It has only been seen lying there.
    Unseen,
    /// It has run once, and briefly so far.
    OneOff,
    Service,
    Job {
        /// The longest that it is known to rest.
        pause: Seconds,
        /// How long it may rest before it has missed a run. `None` if it keeps to no schedule.
        overdue: Option<Seconds>,
    },
}

pub fn is_tool(group: &str) -> bool {
    TOOLS.iter().any(|prefix| group.starts_with(prefix))
}

impl Life {
    /// Notes that the group has members or has committed. `rested` says that it had paused.
    pub fn stir(&mut self, now: HistoryTime, rested: bool, committed: bool) {
        if let Some(run) = self.runs.back_mut().filter(|_| !rested) {
            (run.end, run.committed) = (now, run.committed || committed);
            return;
        }
        // A service that crashes at every start has a rhythm too, but gets nothing done.
        if self.runs.len() > 1 && self.runs.back().is_some_and(|run| !run.committed) {
            self.runs.pop_back();
        }
        self.runs.push_back(Run { start: now, end: now, committed });
        if self.runs.len() > RUNS_KEPT {
            self.runs.pop_front();
        }
    }

    pub fn habit(&self, window: Seconds) -> Habit {
        let length = |run: &Run| run.end - run.start;
        let Some(last) = self.runs.back() else { return Habit::Unseen };
        let long = length(last) >= SERVICE_WINDOWS * window;
        let counts = |(index, run): (usize, &Run)| (index == 0 || run.committed).then_some(*run);
        let runs: Vec<Run> = self.runs.iter().enumerate().filter_map(counts).collect();
        if runs.len() == 1 {
            let service =
                long || self.found_running || length(&runs[0]) >= SERVICE_WINDOWS * window;
            return if service { Habit::Service } else { Habit::OneOff };
        }
        let latest = &runs[runs.len().saturating_sub(LATEST_RUNS)..];
        let longest_run = latest.iter().map(length).fold(0.0, f64::max);
        if length(last) >= LONGEST_JOB || pauses(latest)[0] < longest_run / 2.0 {
            return Habit::Service;
        }
        let pauses = pauses(&runs);
        // One missed run must not excuse the next.
        let pause = pauses[usize::from(pauses.len() >= 4)];
        let (regular, running) = (has_rhythm(&runs), runs.iter().map(length).sum::<f64>());
        if !regular && long && running >= MOSTLY_RUNNING * (last.end - runs[0].start) {
            return Habit::Service;
        }
        let lateness = (2.0 * pause).min(LATENESS).max(SAME_PERIOD * pause);
        let overdue = (regular || pauses[0] <= SHORT_PAUSE).then_some(pause + lateness);
        Habit::Job { pause, overdue }
    }
}

/// Longest first.
fn pauses(runs: &[Run]) -> Vec<Seconds> {
    let mut pauses: Vec<_> = runs.windows(2).map(|pair| pair[1].start - pair[0].end).collect();
    pauses.sort_by(|a, b| b.total_cmp(a));
    pauses
}

/// Whether most runs come round again after the same time, as those at 08:00 and 18:00 do after a day.
fn has_rhythm(runs: &[Run]) -> bool {
    let alike = |a: Seconds, b: Seconds| (a - b).abs() <= SAME_PERIOD * b;
    (1..=3).any(|stride| {
        let periods: Vec<Seconds> =
            runs.iter().zip(runs.iter().skip(stride)).map(|(a, b)| b.start - a.start).collect();
        periods.iter().any(|period| {
            let same = periods.iter().filter(|other| alike(**other, *period)).count();
            let common = COMMON_PERIODS.iter().any(|common| alike(*period, *common));
            3 * same >= 2 * periods.len() && same >= if common { stride } else { stride + 2 }
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs as hours: the start, and the length.
    fn habit(runs: &[(f64, f64)]) -> Habit {
        let mut life = Life::default();
        for (start, length) in runs {
            life.stir(HistoryTime(start * HOUR), true, true);
            life.stir(HistoryTime((start + length) * HOUR), false, true);
        }
        life.habit(300.0)
    }

    fn overdue_hours(runs: &[(f64, f64)]) -> Option<f64> {
        let Habit::Job { overdue, .. } = habit(runs) else { panic!("{runs:?} is no job") };
        overdue.map(|seconds| seconds / HOUR)
    }

    #[test]
    fn one_run_is_a_service_if_it_was_long() {
        assert_eq!(
            [habit(&[]), habit(&[(0.0, 0.1)]), habit(&[(0.0, 1.0)])],
            [Habit::Unseen, Habit::OneOff, Habit::Service]
        );
    }

    #[test]
    fn outages_make_no_job_of_a_service() {
        assert_eq!(habit(&[(0.0, 100.0), (124.0, 0.2)]), Habit::Service);
        assert_eq!(habit(&[(0.0, 1.0), (4.0, 1.0)]), Habit::Service);
    }

    #[test]
    fn a_job_is_overdue_by_its_own_schedule_and_one_run_by_hand_never_is() {
        assert_eq!(overdue_hours(&[(0.0, 1.0), (24.0, 1.0)]), Some(25.0));
        assert_eq!(overdue_hours(&[(0.0, 0.0), (0.25, 0.0)]), Some(0.75));
        assert_eq!(overdue_hours(&[8.0, 18.0, 32.0, 42.0].map(|start| (start, 1.0))), Some(15.0));
        assert_eq!(overdue_hours(&[(0.0, 0.1), (31.0, 0.2), (40.0, 0.1), (130.0, 0.1)]), None);
    }

    #[test]
    fn one_missed_night_does_not_excuse_the_next() {
        assert_eq!(
            overdue_hours(&[0.0, 24.0, 48.0, 96.0, 120.0].map(|start| (start, 1.0))),
            Some(25.0)
        );
    }

    #[test]
    fn a_crash_loop_is_no_rhythm() {
        let mut life = Life { found_running: true, ..Life::default() };
        (0..9).for_each(|attempt| {
            life.stir(HistoryTime(f64::from(attempt) * 400.0), true, attempt == 0)
        });
        assert_eq!(life.habit(300.0), Habit::Service);
    }
}
