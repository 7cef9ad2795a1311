//! Notices busy workers whose paces add up to a constant, as under a quota or a rate limit.
//!
//! Independent workers stray from their mean pace each by itself, so the variance of their sum is the
//! sum of their variances. Where they compete for a fixed total, their sum hardly varies at all.

use std::collections::VecDeque;

use crate::cost::params::fixed_sum::*;
use crate::cost::worker::Worker;
use crate::history::clock::HistoryTime;

/// The constant that the workers' paces were last seen to add up to.
#[derive(Debug, Clone, Copy)]
pub struct Cap {
    pub messages_per_second: f64,
    pub seen: HistoryTime,
}

/// The recent progress of a group with busy workers, oldest first.
#[derive(Debug, Default)]
pub struct FixedSum {
    rows: VecDeque<Row>,
    /// Rows since they were last judged.
    new_rows: usize,
}

#[derive(Debug)]
struct Row {
    time: HistoryTime,
    /// The sum of each worker's committed offsets.
    done: Vec<f64>,
}

/// The variance of the messages done in a span of rows.
struct Variances {
    added_up: f64,
    of_the_sum: f64,
}

impl FixedSum {
    /// `follows_on` says that the same workers have been at work since the last sample.
    pub fn learn(
        &mut self,
        now: HistoryTime,
        follows_on: bool,
        workers: &[Worker],
        cap: &mut Option<Cap>,
    ) {
        let busy = workers.iter().filter(|worker| worker.is_busy).count();
        let same_workers = self.rows.back().is_none_or(|row| row.done.len() == workers.len());
        if busy < 2 || workers.len() > MOST_WORKERS || !follows_on || !same_workers {
            *self = FixedSum::default();
            return;
        }
        if self.rows.back().is_some_and(|last| now - last.time < ROW_SPACING) {
            return;
        }
        let done = workers.iter().map(|worker| worker.commits.total()).collect();
        self.rows.push_back(Row { time: now, done });
        if self.rows.len() > MOST_ROWS {
            self.rows.pop_front();
        }
        self.new_rows += 1;
        if self.rows.len() >= FEWEST_ROWS && self.new_rows >= SPAN {
            self.new_rows = 0;
            self.judge(now, workers, cap);
        }
    }

    fn judge(&self, now: HistoryTime, workers: &[Worker], cap: &mut Option<Cap>) {
        // A worker that keeps up follows its arrivals, which may add up to a constant too.
        let counts = |index: &usize| workers[*index].is_busy && self.commits_often(*index);
        let counted: Vec<usize> = (0..workers.len()).filter(counts).collect();
        if counted.len() < 2 {
            return;
        }
        let (long, short) = (self.variances(&counted, SPAN), self.variances(&counted, 1));
        // Commit timers that are out of step cancel out too, but their variance does not grow with the span.
        let paces_vary = long.added_up > LEAST_GROWTH * short.added_up;
        if paces_vary && long.of_the_sum <= CAPPED * long.added_up {
            let messages_per_second = (0..workers.len()).map(|index| self.pace(index)).sum();
            *cap = Some(Cap { messages_per_second, seen: now });
        } else if paces_vary && long.of_the_sum >= INDEPENDENT * long.added_up {
            *cap = None;
        }
    }

    fn commits_often(&self, worker: usize) -> bool {
        let pairs = self.rows.iter().zip(self.rows.iter().skip(1));
        let commits = pairs.filter(|(old, new)| new.done[worker] > old.done[worker]).count();
        commits as f64 >= LEAST_COMMIT_SHARE * self.rows.len() as f64
    }

    fn pace(&self, worker: usize) -> f64 {
        let (first, last) = (&self.rows[0], &self.rows[self.rows.len() - 1]);
        (last.done[worker] - first.done[worker]) / (last.time - first.time)
    }

    fn variances(&self, workers: &[usize], span: usize) -> Variances {
        let paces: Vec<f64> = workers.iter().map(|worker| self.pace(*worker)).collect();
        let spans = (self.rows.len() - span) as f64;
        let mut variances = Variances { added_up: 0.0, of_the_sum: 0.0 };
        for (from, to) in self.rows.iter().zip(self.rows.iter().skip(span)) {
            let mut sum = 0.0;
            for (&worker, pace) in workers.iter().zip(&paces) {
                let ahead = to.done[worker] - from.done[worker] - pace * (to.time - from.time);
                variances.added_up += ahead * ahead / spans;
                sum += ahead;
            }
            variances.of_the_sum += sum * sum / spans;
        }
        variances
    }
}
