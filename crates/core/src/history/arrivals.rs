//! When each offset arrived: end offsets as they stood at past moments, thinner with age.

use super::clock::HistoryTime;
use crate::model::time::{DAY, MINUTE, Seconds};

/// Back to the oldest message that waits, checkpoints lie no further apart than this share of their age.
const FINE: f64 = 1.0 / 16.0;
/// Older than any consumer's position, a rough age will do.
const COARSE: f64 = 1.0;
/// A little over the default retention.
const OLDEST: Seconds = 8.0 * DAY;
/// Stands for an end offset that could not be read. It halves the memory that `Option` would take.
const UNKNOWN: i64 = -1;

#[derive(Debug, Default)]
pub struct Arrivals {
    /// Of the checkpoints, oldest first.
    times: Vec<HistoryTime>,
    /// Their end offsets, a row of `partitions` for each. One block is quicker to search than many.
    ends: Vec<i64>,
    partitions: usize,
}

/// The two moments between which a message arrived.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Arrival {
    /// It was not there yet. `None` if it is older than the history.
    pub after: Option<HistoryTime>,
    /// It was there.
    pub by: HistoryTime,
    /// Interpolated between the two.
    pub about: HistoryTime,
}

impl Arrivals {
    /// `needed` is the age of the oldest message that a consumer has yet to process.
    pub fn push(&mut self, now: HistoryTime, ends: &[Option<i64>], needed: Seconds) {
        self.add_checkpoint(now, ends.iter().map(|end| end.unwrap_or(UNKNOWN)));
        let fine_for = 1.25 * needed + MINUTE;
        // Drop a checkpoint if its neighbours are close enough without it. The newest three stay.
        for middle in (1..self.times.len().saturating_sub(3)).rev() {
            let (older, newer) = (self.times[middle - 1], self.times[middle + 1]);
            let age = now - newer;
            let spacing = if age <= fine_for { FINE } else { COARSE };
            if newer - older <= age * spacing {
                self.remove(middle);
            }
        }
        while self.times.get(1).is_some_and(|time| now - *time > OLDEST) {
            self.remove(0);
        }
    }

    /// Oldest first, each with the end offset of every partition.
    pub fn checkpoints(&self) -> impl DoubleEndedIterator<Item = (HistoryTime, &[i64])> {
        let row = |index: usize| &self.ends[index * self.partitions..][..self.partitions];
        self.times.iter().enumerate().map(move |(index, time)| (*time, row(index)))
    }

    /// Adds one after the others. A partition that was added later was empty before.
    pub fn add_checkpoint(&mut self, time: HistoryTime, ends: impl ExactSizeIterator<Item = i64>) {
        if ends.len() > self.partitions {
            let added = std::iter::repeat_n(&0, ends.len() - self.partitions);
            let rows = self.checkpoints().flat_map(|(_, row)| row.iter().chain(added.clone()));
            (self.ends, self.partitions) = (rows.copied().collect(), ends.len());
        }
        self.times.push(time);
        if self.ends.capacity() < self.times.len() * self.partitions {
            self.ends.reserve_exact((1 + self.times.len() / 8) * self.partitions);
        }
        self.ends.extend(ends);
        self.ends.resize(self.times.len() * self.partitions, 0);
    }

    fn remove(&mut self, checkpoint: usize) {
        self.times.remove(checkpoint);
        self.ends.drain(checkpoint * self.partitions..(checkpoint + 1) * self.partitions);
    }

    /// `None` if the offset has not been written.
    pub fn of(&self, partition: usize, offset: i64) -> Option<Arrival> {
        let mut present: Option<(HistoryTime, i64)> = None;
        for (time, end) in self.ends(partition) {
            if end <= offset {
                let (by, then) = present?;
                let share = (offset - end + 1) as f64 / (then - end + 1) as f64;
                return Some(Arrival { after: Some(time), by, about: time + (by - time) * share });
            }
            present = Some((time, end));
        }
        present.map(|(by, _)| Arrival { after: None, by, about: by })
    }

    /// The first end offset that is known of a partition, and when it was read.
    pub fn earliest(&self, partition: usize) -> Option<(HistoryTime, i64)> {
        self.ends(partition).last()
    }

    /// The messages that have come to all partitions since about that time, or since the history began.
    pub fn messages_since(&self, time: HistoryTime) -> f64 {
        let since = |partition| {
            let (_, end) = self.ends(partition).next()?;
            let then = self.ends(partition).find(|(read, _)| *read <= time);
            Some(end.saturating_sub(then.or(self.earliest(partition))?.1) as f64)
        };
        (0..self.partitions).filter_map(since).sum()
    }

    /// The end offset as of the sample before the latest.
    pub fn previous_end(&self, partition: usize) -> Option<i64> {
        self.ends(partition).nth(1).map(|(_, end)| end)
    }

    /// Newest first.
    fn ends(&self, partition: usize) -> impl Iterator<Item = (HistoryTime, i64)> {
        let ends = self.checkpoints().rev();
        ends.map(move |(time, ends)| (time, ends.get(partition).copied().unwrap_or(0)))
            .filter(|(_, end)| *end != UNKNOWN)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ten messages a second, sampled every ten seconds.
    fn steady(samples: i32, needed: impl Fn(Seconds) -> Seconds) -> Arrivals {
        let mut arrivals = Arrivals::default();
        for n in 0..=samples {
            let now = f64::from(n) * 10.0;
            arrivals.push(HistoryTime(now), &[Some(1_000 + i64::from(n) * 100)], needed(now));
        }
        arrivals
    }

    #[test]
    fn an_offset_is_dated_between_the_samples_around_it() {
        let arrivals = steady(3, |_| 0.0);
        let arrival = arrivals.of(0, 1_150).unwrap();
        assert_eq!((arrival.after, arrival.by), (Some(HistoryTime(10.0)), HistoryTime(20.0)));
        assert!((arrival.about.0 - 15.0).abs() < 0.1);
        assert_eq!(arrivals.of(0, 5).unwrap().after, None);
        assert_eq!(arrivals.of(0, 1_300), None);
    }

    #[test]
    fn a_partition_that_was_added_was_empty_before_and_the_others_keep_their_past() {
        let mut arrivals = steady(1, |_| 0.0);
        arrivals.push(HistoryTime(20.0), &[Some(1_200), Some(7)], 0.0);
        let rows: Vec<_> = arrivals.checkpoints().map(|(_, ends)| ends).collect();
        assert_eq!(rows, [[1_000, 0], [1_100, 0], [1_200, 7]]);
    }

    #[test]
    fn memory_is_bounded_and_small_while_consumers_keep_up() {
        assert!(steady(100_000, |_| 5.0).times.len() < 40);
        assert!(steady(100_000, |now| now).times.len() < 250);
    }
}
