//! Puts an exporter's series back together, into the samples that partwise would have taken.
//!
//! A series that is missing means a read that failed. It never means that a partition is gone, and for
//! some hours not that a topic or a group is.

mod group;
mod topic;
mod tracks;

use std::collections::{BTreeMap, VecDeque};

use partwise_core::model::observation::{Reading, Sample};
use partwise_core::model::time::{HOUR, Seconds, Time};
use partwise_core::model::{Name, Offsets};

use self::group::{GroupTracks, KnownGroup, Shown};
use self::topic::{KnownTopic, TopicTracks};
use self::tracks::{Moment, Partitions};
use super::exporter::{Exporter, GroupSource, Progress};
use super::series::{Point, Series};

/// A share of the interval. A scrape that follows the last sample sooner is another replica's.
const NEXT_SCRAPE: f64 = 0.9;
/// A topic or group whose series have been missing for this long has been deleted.
const GONE_AFTER: Seconds = 6.0 * HOUR;

#[derive(Default)]
pub struct Scraped {
    pub ends: Vec<Series>,
    pub starts: Vec<Series>,
    pub partition_counts: Vec<Series>,
    /// Committed offsets, or lags.
    pub progress: Vec<Series>,
    pub members: Vec<Series>,
}

/// What the samples so far have shown. It outlasts each piece of the history that is fetched.
#[derive(Default)]
pub struct Known {
    topics: BTreeMap<Name, KnownTopic>,
    groups: BTreeMap<Name, KnownGroup>,
}

/// Oldest first.
pub struct Samples<'a> {
    exporter: &'static Exporter,
    source: GroupSource,
    times: VecDeque<Time>,
    topics: BTreeMap<Name, TopicTracks>,
    groups: BTreeMap<Name, GroupTracks>,
    known: &'a mut Known,
    /// The end offsets of the last sample, if repeats are left out.
    last_ends: Vec<Offsets>,
    interval: Seconds,
}

impl<'a> Samples<'a> {
    pub fn new(
        (exporter, source): (&'static Exporter, GroupSource),
        scraped: Scraped,
        interval: Seconds,
        known: &'a mut Known,
    ) -> Samples<'a> {
        let times = sample_times(&scraped.ends, interval, exporter.own_timer);
        if let Some(&first) = times.front() {
            known.topics.retain(|_, topic| first - topic.seen < GONE_AFTER);
            known.groups.retain(|_, group| first - group.seen < GONE_AFTER);
        }
        let mut samples = Samples {
            exporter,
            source,
            times,
            topics: known
                .topics
                .keys()
                .map(|name| (name.clone(), TopicTracks::default()))
                .collect(),
            groups: known
                .groups
                .keys()
                .map(|name| (name.clone(), GroupTracks::default()))
                .collect(),
            known,
            last_ends: Vec::new(),
            interval,
        };
        for series in scraped.ends {
            add(&mut samples.topic(&series).ends, series, exporter);
        }
        for series in scraped.starts {
            add(&mut samples.topic(&series).starts, series, exporter);
        }
        for series in scraped.partition_counts {
            samples.topic(&series).partition_count.add(series);
        }
        for series in scraped.progress {
            let topic = series.label(source.exporter.topic).into();
            let partitions = samples.group(&series).progress.entry(topic).or_default();
            match source.progress {
                Progress::TopicLag(_) => partitions.entry(0).or_default().add(series),
                _ => add(partitions, series, source.exporter),
            }
        }
        for series in scraped.members {
            samples.group(&series).members.add(series);
        }
        samples.topics.remove("");
        samples.groups.remove("");
        samples
    }

    fn topic(&mut self, series: &Series) -> &mut TopicTracks {
        self.topics.entry(series.label(self.exporter.topic).into()).or_default()
    }

    fn group(&mut self, series: &Series) -> &mut GroupTracks {
        self.groups.entry(series.label(self.source.exporter.groups.group).into()).or_default()
    }

    fn sample_at(&mut self, time: Time) -> Sample {
        let moment = Moment { time, since: time - self.interval };
        let topics = self.topics.iter_mut().filter_map(|(name, topic)| {
            let known = self.known.topics.entry(name.clone()).or_default();
            let read = topic.read(moment, known).map(Reading::of);
            Some((name.clone(), read.or(unread(known.seen, time))?))
        });
        let topics = topics.collect();
        let mut some_are_hidden = false;
        let mut some_are_read = false;
        let groups = self.groups.iter_mut().filter_map(|(name, group)| {
            let known = self.known.groups.entry(name.clone()).or_default();
            match group.read(self.source, &topics, moment, known) {
                Shown::Group(group) => {
                    some_are_read = true;
                    return Some((name.clone(), Reading::of(group)));
                }
                Shown::OnlyItsName => some_are_hidden = true,
                Shown::Nothing => {}
            }
            Some((name.clone(), unread(known.seen, time)?))
        });
        let groups = groups.collect();
        let groups_incomplete = some_are_hidden || !some_are_read;
        Sample { time, topics, groups, groups_incomplete, ..Sample::default() }
    }

    /// Whether an exporter on its own timer has not read Kafka again since the last sample.
    fn repeats(&mut self, sample: &Sample) -> bool {
        let ends = sample.topics.values().filter_map(|topic| match topic {
            Reading::Read(topic) => Some(topic.end.clone()),
            _ => None,
        });
        std::mem::replace(&mut self.last_ends, ends.collect()) == self.last_ends
    }
}

impl Iterator for Samples<'_> {
    type Item = Sample;

    fn next(&mut self) -> Option<Sample> {
        loop {
            let time = self.times.pop_front()?;
            let sample = self.sample_at(time);
            if !(self.exporter.own_timer && self.repeats(&sample)) {
                return Some(sample);
            }
        }
    }
}

/// The times of one replica's scrapes, for as long as it runs. An exporter on its own timer has all of
/// its scrapes looked at, for the first that shows each of its reads.
fn sample_times(ends: &[Series], interval: Seconds, own_timer: bool) -> VecDeque<Time> {
    let mut times: Vec<Time> = Vec::new();
    let mut previous: &[Point] = &[];
    for series in ends {
        // Most series have the times of the one before.
        if !series.points.iter().map(|p| p.time).eq(previous.iter().map(|p| p.time)) {
            times.extend(series.points.iter().map(|point| point.time));
        }
        previous = &series.points;
    }
    times.sort_by(|a, b| a.0.total_cmp(&b.0));
    let apart = if own_timer { interval / 4.0 } else { NEXT_SCRAPE * interval };
    times.dedup_by(|next, kept| *next - *kept < apart);
    times.into()
}

fn add(partitions: &mut Partitions, series: Series, exporter: &Exporter) {
    if let Ok(number) = series.label(exporter.partition).parse() {
        partitions.entry(number).or_default().add(series);
    }
}

/// The reading of a topic or group that has no series now. `None` if it never had, or is gone.
fn unread<T>(seen: Time, now: Time) -> Option<Reading<T>> {
    (seen != Time::default() && now - seen < GONE_AFTER).then_some(Reading::Failed)
}

#[cfg(test)]
mod tests;
