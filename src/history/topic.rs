//! What is remembered of one topic.

use std::sync::Arc;

use super::arrivals::Arrivals;
use super::chart::ChartHistory;
use super::clock::{Stamp, Tick};
use super::context::Context;
use super::meter::{Count, Meter};
use super::peaks::Peaks;
use crate::model::observation::{PartitionLayout, RecordSample, TopicConfig, TopicSample};
use crate::model::time::{MINUTE, Seconds, Time};
use crate::model::{Name, Offsets};

/// The present rate is the mean over this much of a peak window: a minute, by default.
pub const PRESENT: f64 = 0.2;
/// Producers fill one partition at a time, so shares are averaged over about this long.
const SHARE_MEMORY: Seconds = 30.0 * MINUTE;

#[derive(Debug, Default)]
pub struct TopicHistory {
    pub id: Option<Name>,
    /// When any offset was last read, and when all of them were.
    pub read: Option<Stamp>,
    pub read_whole: Option<Stamp>,
    /// Since when it has been missing from the samples.
    pub gone: Option<Time>,
    /// Offsets read before this moment belong to a log that was replaced or cut back.
    pub log_since: Time,
    /// The last known.
    pub ends: Offsets,
    /// As of `read_whole`.
    pub counted_ends: Vec<i64>,
    pub starts: Option<(Time, Offsets)>,
    /// From the latest sample only.
    pub stable: Option<Offsets>,
    pub arrivals: Arrivals,
    pub meter: Meter,
    pub peaks: Peaks,
    pub chart: ChartHistory,
    /// Messages by partition, fading.
    pub received: Vec<f64>,
    /// Watched seconds since the last message.
    pub quiet: Seconds,
    pub layout: Option<Arc<[PartitionLayout]>>,
    pub config: Option<TopicConfig>,
    pub records: Option<RecordSample>,
}

/// The furthest behind that any live group is on a topic, in messages and in time.
#[derive(Debug, Clone, Copy, Default)]
pub struct WorstLag {
    pub lag: Option<u64>,
    pub age: Seconds,
}

impl WorstLag {
    pub fn include(&mut self, lag: Option<u64>, age: Seconds) {
        (self.lag, self.age) = (self.lag.max(lag), self.age.max(age));
    }
}

impl TopicHistory {
    /// Returns the seconds watched since the last whole read, if there was no gap. `needed` is the
    /// age of the oldest message that a group has yet to process.
    pub fn learn(
        &mut self,
        sample: &TopicSample,
        needed: Seconds,
        context: &Context,
    ) -> Option<Seconds> {
        let read = context.tick.stamp(sample.time);
        self.notice_new_log(sample, read.time);
        self.gone = None;
        self.id = sample.id.clone().or(self.id.take());
        self.read = Some(read);
        self.ends.resize(sample.end.len(), None);
        self.ends.iter_mut().zip(&sample.end).for_each(|(kept, end)| *kept = end.or(*kept));
        self.arrivals.push(read.time, &sample.end, needed);
        self.stable.clone_from(&sample.stable);
        if let Some(starts) = &sample.start {
            self.starts = Some((read.time, starts.clone()));
        }
        self.layout = sample.layout.clone().or(self.layout.take());
        self.config = sample.config.or(self.config);
        self.records = sample.records.or(self.records);

        let ends: Vec<i64> = sample.end.iter().copied().collect::<Option<_>>()?;
        let seconds = context.tick.step(self.read_whole.replace(read), read);
        self.count(ends, seconds, read.time, context);
        seconds
    }

    /// A topic that was created anew starts afresh. One whose offsets went back, which an unclean
    /// election also does, keeps its peaks.
    fn notice_new_log(&mut self, sample: &TopicSample, now: Time) {
        let new_id = self.id.as_ref().zip(sample.id.as_ref()).is_some_and(|(old, new)| old != new);
        let mut ends = self.ends.iter().zip(&sample.end);
        if new_id || sample.end.len() < self.ends.len() {
            *self = TopicHistory { log_since: now, ..TopicHistory::default() };
        } else if ends.any(|(old, new)| old.zip(*new).is_some_and(|(old, new)| new < old)) {
            self.log_since = now;
            self.arrivals = Arrivals::default();
            (self.read_whole, self.starts, self.ends) = (None, None, Vec::new());
        }
    }

    fn count(&mut self, ends: Vec<i64>, seconds: Option<Seconds>, now: Time, context: &Context) {
        let before = std::mem::replace(&mut self.counted_ends, ends);
        let resized = before.len() != self.counted_ends.len();
        if resized {
            self.received = vec![0.0; self.counted_ends.len()];
        }
        let Some(seconds) = seconds else {
            if before != self.counted_ends {
                self.quiet = 0.0;
            }
            return self.meter.add(now, Count::default(), context.window);
        };
        let fade = (-seconds / SHARE_MEMORY).exp();
        let mut step = Count { messages: 0.0, seconds };
        for (partition, (end, received)) in
            self.counted_ends.iter().zip(&mut self.received).enumerate()
        {
            let new = end.saturating_sub(before.get(partition).copied().unwrap_or(0)).max(0) as f64;
            step.messages += new;
            *received = if resized { 0.0 } else { *received * fade + new };
        }
        self.quiet = if step.messages > 0.0 { 0.0 } else { self.quiet + seconds };
        self.meter.add(now, step, context.window);
        // Dividing by the whole window, however little of it was watched, can only understate.
        let mean = self.meter.last(context.window).messages / context.window;
        self.peaks.add(&context.tick, mean, step, context.policy.advice.history.as_secs_f64());
    }

    /// Adds the last `seconds` to the chart.
    pub fn draw(&mut self, seconds: Seconds, lag: Option<u64>, context: &Context) {
        let span = self.chart.step.clamp(PRESENT * context.window, context.window);
        self.chart.add(context.tick.now, seconds, self.meter.last(span).rate(), lag);
    }

    /// Whether this sample read every end offset.
    pub fn read_in(&self, tick: &Tick) -> bool {
        self.read_whole.is_some_and(|read| tick.includes(read))
    }

    /// The recent messages of some partitions, on the scale of `received`.
    pub fn received_by(&self, partitions: &[u32]) -> f64 {
        partitions.iter().filter_map(|partition| self.received.get(*partition as usize)).sum()
    }

    pub fn end(&self, partition: usize) -> Option<i64> {
        offset(&self.ends, partition)
    }

    pub fn start(&self, partition: usize) -> Option<i64> {
        offset(&self.starts.as_ref()?.1, partition)
    }

    /// Whether an open transaction hides all that follows the offset from `read_committed` readers.
    pub fn blocked_at(&self, partition: usize, committed: i64) -> bool {
        let stable = self.stable.as_ref().and_then(|stable| offset(stable, partition));
        stable.is_some_and(|stable| {
            Some(stable) < self.end(partition)
                && (0..=1).contains(&stable.saturating_sub(committed))
        })
    }

    /// Messages that wait. Those that retention has deleted wait for nobody.
    pub fn lag(&self, partition: usize, committed: i64) -> Option<u64> {
        let from = committed.max(self.start(partition).unwrap_or(0));
        Some(self.end(partition)?.saturating_sub(from).max(0) as u64)
    }
}

pub fn offset(offsets: &[Option<i64>], partition: usize) -> Option<i64> {
    offsets.get(partition).copied().flatten()
}
