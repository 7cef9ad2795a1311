//! One group's progress and lag on one topic, over the last few windows.

use std::collections::VecDeque;

use super::clock::HistoryTime;
use crate::model::time::Seconds;

/// Windows kept: a consumer that commits every few minutes needs more than one to show a trend.
pub const WINDOWS: f64 = 3.0;
const TROUGHS: usize = 3;
/// Divisible by three, since a trend is read from thirds.
const BUCKETS_A_WINDOW: f64 = 9.0;

#[derive(Debug, Default)]
pub struct LagTrend {
    /// Oldest first.
    pub buckets: VecDeque<LagBucket>,
    /// The latest commits that lie a window or more apart, oldest first. They show the trend of a
    /// consumer that commits too rarely for the buckets.
    pub troughs: Vec<Trough>,
}

/// What a commit left undone on the partitions that it covered.
#[derive(Debug, Clone, Copy)]
pub struct Trough {
    pub at: HistoryTime,
    pub lag: u64,
    pub age: Seconds,
}

/// What happened in a short span of watched time.
#[derive(Debug, Clone, Copy)]
pub struct LagBucket {
    pub end: HistoryTime,
    pub seconds: f32,
    /// Samples that saw a commit.
    pub commits: u32,
    pub done: f32,
    /// Lag, integrated over time.
    pub lag_seconds: f32,
    /// Lag is a sawtooth, and its troughs are what a commit left undone.
    pub least_lag: f32,
    pub least_age: f32,
}

impl LagBucket {
    fn join(self, later: LagBucket) -> LagBucket {
        LagBucket {
            end: later.end,
            seconds: self.seconds + later.seconds,
            commits: self.commits + later.commits,
            done: self.done + later.done,
            lag_seconds: self.lag_seconds + later.lag_seconds,
            least_lag: self.least_lag.min(later.least_lag),
            least_age: self.least_age.min(later.least_age),
        }
    }

    pub fn rate(self) -> f64 {
        f64::from(self.done) / f64::from(self.seconds)
    }

    pub fn mean_lag(self) -> f64 {
        f64::from(self.lag_seconds) / f64::from(self.seconds)
    }
}

impl LagTrend {
    pub fn add(&mut self, step: LagBucket, window: Seconds) {
        let length = window / BUCKETS_A_WINDOW;
        let slot = |bucket: &LagBucket| (bucket.end.0 / length).floor();
        match self.buckets.back_mut() {
            Some(last) if slot(last) == slot(&step) => *last = last.join(step),
            _ => self.buckets.push_back(step),
        }
        while self.buckets.front().is_some_and(|first| step.end - first.end > WINDOWS * window) {
            self.buckets.pop_front();
        }
    }

    pub fn add_trough(&mut self, trough: Trough, window: Seconds) {
        match self.troughs.last() {
            // The backlog has since been drained, whatever it did before.
            Some(last) if trough.at - last.at < window && trough.age < last.age / 2.0 => {
                self.interrupt()
            }
            Some(last) if trough.at - last.at < window => {}
            _ => self.troughs.push(trough),
        }
        if self.troughs.len() > TROUGHS {
            self.troughs.remove(0);
        }
    }

    /// After a gap or a jump, later commits can't be compared with earlier ones.
    pub fn interrupt(&mut self) {
        self.troughs.clear();
    }

    /// All that ended after `from` and no later than `to`.
    pub fn between(&self, from: HistoryTime, to: HistoryTime) -> Option<LagBucket> {
        let within = self.buckets.iter().filter(|bucket| bucket.end > from && bucket.end <= to);
        within.copied().reduce(LagBucket::join)
    }

    /// The shortest recent span that is so long and holds so many commits, or else all there is.
    pub fn latest(&self, seconds: Seconds, commits: u32) -> Option<LagBucket> {
        let enough = |sum: &LagBucket| f64::from(sum.seconds) >= seconds && sum.commits >= commits;
        let newest_first = self.buckets.iter().rev().copied();
        newest_first.reduce(|sum, earlier| if enough(&sum) { sum } else { earlier.join(sum) })
    }
}
