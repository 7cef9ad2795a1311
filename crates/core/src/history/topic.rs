//! What is remembered of one topic.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::arrivals::{Arrival, Arrivals};
use super::chart::ChartHistory;
use super::clock::{HistoryTime, Stamp, Tick};
use super::context::SampleContext;
use super::contradictions::{Contradictions, Judgement};
use super::leap::Leap;
use super::load::LoadHistory;
use super::lumps::Lumps;
use super::meter::{Meter, Traffic};
use super::peaks::Peaks;
use super::received::Received;
use super::trims::Trims;
use crate::model::observation::{PartitionLayout, RecordSample, TopicConfig, TopicSample};
use crate::model::time::{HOUR, MINUTE, Seconds};
use crate::model::{Name, NameMap, Offsets};

/// The present rate is the mean over this much of a peak window: a minute, by default.
pub const PRESENT: f64 = 0.2;
/// Producers fill one partition at a time, so shares are averaged over about this long.
const SHARE_MEMORY: Seconds = 30.0 * MINUTE;
/// A step with this many times any rate seen so far is a spike. It counts as a peak only once the next
/// read has shown that the end offsets were true.
const SPIKE: f64 = 2.0;
/// Compaction leaves the segment that is being written alone, and few topics fill one sooner than this.
const UNCOMPACTED: Seconds = HOUR;

pub type Topics = BTreeMap<Name, TopicHistory>;

#[derive(Debug, Default)]
pub struct TopicHistory {
    pub id: Option<Name>,
    /// When any offset was last read, and when all of them were.
    pub read: Option<Stamp>,
    pub read_whole: Option<Stamp>,
    /// Since when it has been missing from the samples.
    pub gone: Option<HistoryTime>,
    /// Offsets read before this moment belong to a log that was replaced or cut back.
    pub log_since: HistoryTime,
    /// The last end offsets that are known.
    pub ends: Offsets,
    /// The end offsets as of `read_whole`, from which the next step is counted.
    pub counted_ends: Vec<i64>,
    pub starts: Option<(HistoryTime, Offsets)>,
    pub trims: Trims,
    /// The last stable offsets, if the latest sample read them.
    pub stable: Option<Offsets>,
    pub arrivals: Arrivals,
    pub meter: Meter,
    pub peaks: Peaks,
    pub load: LoadHistory,
    pub chart: ChartHistory,
    pub received: Received,
    /// Watched seconds since the last message.
    pub quiet: Seconds,
    pub layout: Option<Arc<[PartitionLayout]>>,
    pub config: Option<TopicConfig>,
    pub records: Option<RecordSample>,
    pub contradictions: Contradictions,
    /// The highest end offsets from before the log was cut back. Empty if it never was.
    pub ends_before_cut: Vec<i64>,
    /// The messages of the last step, if it was a spike.
    pub spike: f64,
    /// The largest spike of the last days.
    pub leap: Option<Box<Leap>>,
    pub lumps: Lumps,
    /// Since its end offsets were last read.
    pub worst_lag: WorstLag,
}

/// The furthest behind that any live group is on a topic, in messages and in time.
#[derive(Debug, Clone, Copy, Default)]
pub struct WorstLag {
    pub lag: Option<u64>,
    pub age: Seconds,
}

impl TopicHistory {
    /// It is there, and has been read.
    pub fn is_in_sight(&self) -> bool {
        self.gone.is_none() && !self.ends.is_empty()
    }

    /// Its layout, unless it is gone.
    pub fn present_layout(&self) -> Option<&[PartitionLayout]> {
        self.layout.as_deref().filter(|_| self.gone.is_none())
    }

    pub fn note_lag(&mut self, lag: Option<u64>, age: Seconds) {
        self.worst_lag.lag = self.worst_lag.lag.max(lag);
        self.worst_lag.age = self.worst_lag.age.max(age);
    }

    /// Returns the seconds watched since the last whole read, if there was no gap.
    pub fn learn(
        &mut self,
        (name, sample): (&str, &TopicSample),
        context: &SampleContext,
    ) -> Option<Seconds> {
        let needed = std::mem::take(&mut self.worst_lag).age;
        let read = context.tick.stamp(sample.time);
        if self.id.as_ref().zip(sample.id.as_ref()).is_some_and(|(old, new)| old != new) {
            self.start_afresh(name, read.time);
        }
        match self.contradictions.judge(&self.ends, &sample.end, read.time) {
            Judgement::Sound => {}
            // If an end offset drops just after a spike, the spike was the bad reading. Undo it at once.
            Judgement::Doubted(_)
                if self.spike > 0.0
                    && sample.end.len() >= self.ends.len()
                    && self.gone.is_none() =>
            {
                self.accept_cut(name, sample, read.time);
            }
            Judgement::Doubted(_) if self.undoes_a_leap(sample, read.time) => {
                self.undo_leap(context.window);
                self.accept_cut(name, sample, read.time);
            }
            Judgement::Doubted(ends) => {
                self.note_ends(&ends, read, needed);
                return None;
            }
            Judgement::Confirmed => self.accept_cut(name, sample, read.time),
        }
        self.gone = None;
        self.id = sample.id.clone().or(self.id.take());
        self.note_ends(&sample.end, read, needed);
        self.stable.clone_from(&sample.stable);
        let known_starts = self.starts.as_ref().map_or(&[][..], |(_, starts)| starts);
        self.trims.learn(known_starts, sample.start.as_deref().unwrap_or_default(), read.time);
        if let Some(starts) = &sample.start {
            self.starts = Some((read.time, starts.clone()));
        }
        if sample.layout.is_some() {
            self.layout.clone_from(&sample.layout);
            self.drop_layout_without_replicas();
        }
        self.config = sample.config.or(self.config);
        self.records = sample.records.or(self.records);

        let ends: Vec<i64> = sample.end.iter().copied().collect::<Option<_>>()?;
        let seconds = context.tick.step(self.read_whole.replace(read), read);
        self.count(ends, seconds, read.time, context);
        seconds
    }

    /// Some services, such as Azure Event Hubs, keep their replicas to themselves.
    pub fn drop_layout_without_replicas(&mut self) {
        self.layout.take_if(|layout| layout.iter().all(|partition| partition.replicas.is_empty()));
    }

    fn note_ends(&mut self, ends: &[Option<i64>], read: Stamp, needed: Seconds) {
        self.read = Some(read);
        self.ends.resize(ends.len(), None);
        self.ends.iter_mut().zip(ends).for_each(|(kept, end)| *kept = end.or(*kept));
        self.arrivals.push(read.time, ends, needed);
    }

    fn start_afresh(&mut self, name: &str, now: HistoryTime) {
        let days = self.peaks.year.len();
        tracing::info!(topic = name, days, "the topic was created anew, so its history is dropped");
        *self = TopicHistory { log_since: now, ..TopicHistory::default() };
    }

    fn undoes_a_leap(&self, sample: &TopicSample, now: HistoryTime) -> bool {
        let Some((leap, last_read)) = self.leap.as_deref().zip(self.read) else { return false };
        let fall = |(old, new): (&Option<i64>, &Option<i64>)| {
            Some((*old)?.saturating_sub((*new)?).max(0) as f64)
        };
        let fallen = self.ends.iter().zip(&sample.end).filter_map(fall).sum();
        self.gone.is_none()
            && sample.end.len() >= self.ends.len()
            && leap.is_undone_by(fallen, now - last_read.time)
    }

    /// The true peak of a day that the leap has spoilt is unknown, so that day counts as unwatched.
    fn undo_leap(&mut self, window: Seconds) {
        let Some(leap) = self.leap.as_deref_mut() else { return };
        leap.is_undone = true;
        self.peaks.drop_days(|day| leap.is_within(window, day.peak_at));
        self.load.forget_since(leap.from);
        self.meter.retract(leap.messages, leap.to);
        let ends = self.ends.iter_mut().flatten();
        ends.for_each(|end| *end = end.saturating_sub(leap.messages as i64));
    }

    /// A log that went back, as after an unclean election, keeps its peaks. Without an id to tell,
    /// one that was also missing, or has fewer partitions, is another topic of the same name.
    fn accept_cut(&mut self, name: &str, sample: &TopicSample, now: HistoryTime) {
        let same_id = self.id.is_some() && self.id == sample.id;
        if !same_id && (self.gone.is_some() || sample.end.len() < self.ends.len()) {
            return self.start_afresh(name, now);
        }
        tracing::info!(topic = name, "the topic's end offsets went back; its peaks are kept");
        // If the last step was a spike, its messages never existed.
        let spike = std::mem::take(&mut self.spike);
        self.meter.retract(spike, self.read_whole.map_or(now, |read| read.time));
        self.leap
            .take_if(|leap| spike > 0.0 && self.read_whole.is_some_and(|it| it.time == leap.to));
        let highest = |(partition, end): (usize, &Option<i64>)| {
            let before_this_cut = end.map(|end| end.saturating_sub(spike as i64));
            before_this_cut.max(self.ends_before_cut.get(partition).copied()).unwrap_or(0)
        };
        self.ends_before_cut = self.ends.iter().enumerate().map(highest).collect();
        self.log_since = now;
        self.ends = Offsets::new();
        self.arrivals = Arrivals::default();
        self.contradictions = Contradictions::default();
        (self.read_whole, self.starts, self.layout) = (None, None, None);
    }

    /// Forgets how its messages were divided between its partitions.
    pub fn forget_shares(&mut self) {
        self.received = Received::new(vec![0.0; self.counted_ends.len()]);
    }

    /// Drops all but what would be missed, should a topic that has long been out of sight come back.
    pub fn shelve(&mut self) {
        (self.arrivals, self.chart, self.lumps) = Default::default();
        (self.received, self.counted_ends, self.trims) = Default::default();
        (self.starts, self.stable, self.layout) = (None, None, None);
    }

    fn count(
        &mut self,
        ends: Vec<i64>,
        seconds: Option<Seconds>,
        now: HistoryTime,
        context: &SampleContext,
    ) {
        let before = std::mem::replace(&mut self.counted_ends, ends);
        let resized = before.len() != self.counted_ends.len();
        if resized {
            self.forget_shares();
        }
        let confirmed_spike = std::mem::take(&mut self.spike);
        let Some(seconds) = seconds else {
            if before != self.counted_ends {
                self.quiet = 0.0;
            }
            return self.meter.add(now, Traffic::default(), context.window);
        };
        let most = self.most_without_a_spike(seconds, context.window);
        let new: Vec<f64> = (0..self.counted_ends.len())
            .map(|partition| self.arrived(partition, before.get(partition).copied(), most))
            .collect();
        if !resized {
            self.received.add(&new, (-seconds / SHARE_MEMORY).exp());
        }
        self.lumps.add(&new);
        let messages: f64 = new.iter().sum();
        self.quiet = if messages > 0.0 { 0.0 } else { self.quiet + seconds };
        if messages > most {
            self.note_leap(Traffic { messages, seconds }, now, context.window);
        }
        self.meter.add(now, Traffic { messages, seconds }, context.window);
        self.spike = if messages > most { messages } else { 0.0 };
        // Dividing by the whole window, however little of it was watched, can only understate.
        let mean =
            (self.meter.last(context.window).messages - self.spike).max(0.0) / context.window;
        let step = Traffic { messages: messages - self.spike + confirmed_spike, seconds };
        self.peaks.add(context, mean, step);
        self.load.add(step, now, context.tick.wall.day(), context.window, self.peaks.recent.len());
    }

    fn note_leap(&mut self, step: Traffic, now: HistoryTime, window: Seconds) {
        let leap = Leap::new(step, now, self.meter.last(window).rate().unwrap_or(0.0));
        if self.leap.as_deref().is_none_or(|earlier| leap.replaces(earlier)) {
            self.leap = Some(Box::new(leap));
        }
    }

    /// The most messages that a step of so many seconds can bring and be believed at once.
    fn most_without_a_spike(&self, seconds: Seconds, window: Seconds) -> f64 {
        let rates = [self.peaks.highest(window), self.meter.last(window).rate()];
        let highest = rates.into_iter().flatten().reduce(f64::max);
        highest.map_or(f64::MAX, |rate| SPIKE * rate * seconds)
    }

    /// The messages that surely came to a partition in the last step. One that was not known before
    /// may have been there for long, and offsets that were seen before a cut may just be back.
    fn arrived(&self, partition: usize, before: Option<i64>, most: f64) -> f64 {
        let end = self.counted_ends[partition];
        let since = |offset: i64| end.saturating_sub(offset).max(0) as f64;
        let Some(before) = before else { return 0.0 };
        match self.ends_before_cut.get(partition) {
            Some(&high) if before < high && (end >= high || since(before) > most) => 0.0,
            _ => since(before),
        }
    }

    /// Adds the last `seconds` to the chart.
    pub fn draw(&mut self, seconds: Seconds, context: &SampleContext) {
        let span = self.chart.step.clamp(PRESENT * context.window, context.window);
        self.chart.add(context.tick.now, seconds, self.meter.last(span).rate(), self.worst_lag.lag);
    }

    /// Whether this sample read every end offset.
    pub fn read_in(&self, tick: &Tick) -> bool {
        self.read_whole.is_some_and(|read| tick.includes(read))
    }

    pub fn end(&self, partition: usize) -> Option<i64> {
        offset(&self.ends, partition)
    }

    pub fn start(&self, partition: usize) -> Option<i64> {
        offset(&self.starts.as_ref()?.1, partition)
    }

    /// The offset at which an open transaction stops `read_committed` readers.
    pub fn open_transaction(&self, partition: usize) -> Option<i64> {
        offset(self.stable.as_ref()?, partition)
            .filter(|stable| Some(*stable) < self.end(partition))
    }

    /// Whether an open transaction hides all that follows the offset.
    pub fn blocked_at(&self, partition: usize, committed: i64) -> bool {
        let stable = self.open_transaction(partition);
        stable.is_some_and(|stable| (0..=1).contains(&stable.saturating_sub(committed)))
    }

    /// Whether compaction may have thinned the log at this offset, so that offsets are no count of work.
    pub fn may_be_compacted(&self, partition: usize, offset: i64, now: HistoryTime) -> bool {
        let old = |arrival: Arrival| arrival.after.is_none() || now - arrival.by > UNCOMPACTED;
        self.config.is_some_and(|config| config.compacted)
            && self.arrivals.of(partition, offset).is_some_and(old)
    }

    /// Messages that wait. Those that retention has deleted wait for nobody.
    pub fn lag(&self, partition: usize, committed: i64) -> Option<u64> {
        let from = committed.max(self.start(partition).unwrap_or(0));
        Some(self.end(partition)?.saturating_sub(from).max(0) as u64)
    }
}

/// The history's own copy of a topic's name, so that the text is kept once.
pub fn own_name(topics: &Topics, name: &Name) -> Option<Name> {
    topics.get_key_value(name).map(|(name, _)| name.clone())
}

/// A map by topic that is to be kept, and so takes the history's own names where it has them.
pub fn with_own_names<V>(map: impl IntoIterator<Item = (Name, V)>, topics: &Topics) -> NameMap<V> {
    map.into_iter().map(|(name, value)| (own_name(topics, &name).unwrap_or(name), value)).collect()
}

pub fn offset(offsets: &[Option<i64>], partition: usize) -> Option<i64> {
    offsets.get(partition).copied().flatten()
}
