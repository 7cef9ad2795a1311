//! Puts an exporter's series back together, into the samples that partwise would have taken.
//!
//! One partition may have several series: from replicas of the exporter or of Prometheus, from pods
//! that restarted, or from each broker that holds it. The newest point stands for them all.

use std::collections::{BTreeMap, VecDeque};

use partwise_core::model::observation::{
    GroupSample, GroupState, Member, Reading, Sample, TopicSample,
};
use partwise_core::model::time::{Seconds, Time};
use partwise_core::model::{Name, NameMap, Offsets};

use super::exporter::{CLIENT_ID, Exporter, MEMBER_HOST, MEMBER_ID, Members, Progress};
use super::series::{Point, Series};

/// A label with a higher partition number is no partition of Kafka's.
const MOST_PARTITIONS: usize = 1_000_000;
const MOST_MEMBERS: f64 = 100_000.0;
/// A share of the interval. A scrape that follows the last sample sooner is another replica's.
const NEXT_SCRAPE: f64 = 0.9;
/// A topic or group that is missing from so few samples was probably not read, and is not gone.
const MISSABLE: u32 = 2;
/// What the lag exporters call the member of a partition that has none.
const NO_MEMBER: [&str; 3] = ["", "unknown", "-"];

#[derive(Default)]
pub struct Scraped {
    pub ends: Vec<Series>,
    pub starts: Vec<Series>,
    /// Committed offsets, or lags.
    pub progress: Vec<Series>,
    pub members: Vec<Series>,
}

/// A series, from the first point that no sample has used.
struct Track {
    points: VecDeque<Point>,
    /// Its id, and who it is.
    owner: Option<(Name, Member)>,
}

/// The series of one figure.
#[derive(Default)]
struct Tracks(Vec<Track>);

/// By partition.
type Partitions = Vec<Tracks>;

#[derive(Default)]
struct TopicTracks {
    ends: Partitions,
    starts: Partitions,
    /// Samples since it was last seen, if it has been.
    missed: Option<u32>,
}

#[derive(Default)]
struct GroupTracks {
    progress: BTreeMap<Name, Partitions>,
    members: Tracks,
    missed: Option<u32>,
}

/// Oldest first.
pub struct Samples {
    exporter: &'static Exporter,
    times: VecDeque<Time>,
    topics: BTreeMap<Name, TopicTracks>,
    groups: BTreeMap<Name, GroupTracks>,
    /// The end offsets of the last sample, if repeats are left out.
    last_ends: Vec<Offsets>,
    interval: Seconds,
}

impl Samples {
    pub fn new(exporter: &'static Exporter, scraped: Scraped, interval: Seconds) -> Samples {
        let mut samples = Samples {
            exporter,
            times: sample_times(&scraped.ends, interval, exporter.own_timer),
            topics: BTreeMap::new(),
            groups: BTreeMap::new(),
            last_ends: Vec::new(),
            interval,
        };
        for series in scraped.ends {
            let topic = samples.topics.entry(series.label(exporter.topic).into()).or_default();
            add(&mut topic.ends, series, exporter);
        }
        for series in scraped.starts {
            if let Some(topic) = samples.topics.get_mut(series.label(exporter.topic)) {
                add(&mut topic.starts, series, exporter);
            }
        }
        samples.topics.remove("");
        let Some(label) = exporter.groups.as_ref().map(|groups| groups.group) else {
            return samples;
        };
        for series in scraped.progress {
            let group = samples.groups.entry(series.label(label).into()).or_default();
            add(
                group.progress.entry(series.label(exporter.topic).into()).or_default(),
                series,
                exporter,
            );
        }
        for series in scraped.members {
            if let Some(group) = samples.groups.get_mut(series.label(label)) {
                group.members.0.push(Track { points: series.points.into(), owner: None });
            }
        }
        samples
    }

    fn sample_at(&mut self, time: Time) -> Sample {
        let moment = Moment { time, since: time - self.interval };
        let topics = self.topics.iter_mut().filter_map(|(name, topic)| {
            Some((name.clone(), reading(topic.read(moment), &mut topic.missed)?))
        });
        let topics = topics.collect();
        let groups = self.groups.iter_mut().filter_map(|(name, group)| {
            let read = group.read(self.exporter, &topics, moment);
            Some((name.clone(), reading(read, &mut group.missed)?))
        });
        let (groups, groups_incomplete) = (groups.collect(), self.exporter.groups.is_none());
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

impl Iterator for Samples {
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
    let number = series.label(exporter.partition).parse().ok();
    let Some(number) = number.filter(|number: &usize| *number < MOST_PARTITIONS) else { return };
    if partitions.len() <= number {
        partitions.resize_with(number + 1, Tracks::default);
    }
    let label =
        |name| Some(series.label(name)).filter(|text| !NO_MEMBER.contains(text)).map(Name::from);
    let member =
        Member { host: label(MEMBER_HOST), client_id: label(CLIENT_ID), ..Member::default() };
    let owner = label(MEMBER_ID).map(|id| (id, member));
    partitions[number].0.push(Track { points: series.points.into(), owner });
}

fn reading<T>(read: Option<T>, missed: &mut Option<u32>) -> Option<Reading<T>> {
    *missed = if read.is_some() { Some(0) } else { missed.map(|count| count + 1) };
    read.map(Reading::of).or(missed.filter(|count| *count <= MISSABLE).map(|_| Reading::Failed))
}

/// A sample takes the points after `since` and up to `time`.
#[derive(Clone, Copy)]
struct Moment {
    time: Time,
    since: Time,
}

impl Tracks {
    /// The point that ranks highest, of those that the moment has.
    fn take(&mut self, moment: Moment, rank: fn(&Point) -> (f64, f64)) -> Option<(Point, &Track)> {
        let mut best: Option<(Point, &Track)> = None;
        for track in &mut self.0 {
            let due = std::iter::from_fn(|| {
                let due = track.points.front().is_some_and(|point| point.time <= moment.time);
                due.then(|| track.points.pop_front()).flatten()
            });
            let point = due.last().filter(|point| point.time > moment.since);
            if let Some(point) =
                point.filter(|new| best.is_none_or(|(old, _)| rank(new) > rank(&old)))
            {
                best = Some((point, track));
            }
        }
        best
    }
}

fn newest(point: &Point) -> (f64, f64) {
    (point.time.0, point.value)
}

/// For end offsets, since a follower's is behind its leader's.
fn highest(point: &Point) -> (f64, f64) {
    (if point.value.is_nan() { -1.0 } else { point.value }, point.time.0)
}

/// Exporters write -1 or NaN for an offset that they do not have.
fn offset(point: Point) -> Option<i64> {
    (point.value >= 0.0 && point.value.is_finite()).then_some(point.value as i64)
}

/// Without the partitions at the end that have no point: they may not have been added yet.
fn offsets(partitions: &mut Partitions, moment: Moment, read_at: &mut Option<Time>) -> Offsets {
    let mut points: Vec<Option<Point>> =
        partitions.iter_mut().map(|tracks| Some(tracks.take(moment, highest)?.0)).collect();
    points.truncate(points.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
    *read_at = points.iter().flatten().map(|point| point.time).reduce(Time::max);
    points.into_iter().map(|point| offset(point?)).collect()
}

impl TopicTracks {
    fn read(&mut self, moment: Moment) -> Option<TopicSample> {
        let mut topic = TopicSample::default();
        topic.end = offsets(&mut self.ends, moment, &mut topic.time);
        let start = offsets(&mut self.starts, moment, &mut None);
        topic.start = (start.len() == topic.end.len()).then_some(start);
        (!topic.end.is_empty()).then_some(topic)
    }
}

impl GroupTracks {
    fn read(
        &mut self,
        exporter: &Exporter,
        topics: &NameMap<Reading<TopicSample>>,
        moment: Moment,
    ) -> Option<GroupSample> {
        let (mut group, layout) = (GroupSample::default(), exporter.groups.as_ref()?);
        for (name, partitions) in &mut self.progress {
            let ends = match topics.get(name) {
                Some(Reading::Read(topic)) => &topic.end[..],
                _ => &[],
            };
            let mut committed = vec![None; partitions.len()];
            for (number, tracks) in partitions.iter_mut().enumerate() {
                let Some((point, track)) = tracks.take(moment, newest) else { continue };
                group.time = Some(group.time.map_or(point.time, |time| time.max(point.time)));
                let end = ends.get(number).copied().flatten();
                committed[number] = offset(point).and_then(|value| match layout.progress {
                    // Exporters read the end offsets first, so a commit may lie beyond them.
                    Progress::Committed(_) => Some(end.map_or(value, |end| value.min(end))),
                    Progress::Lag(_) => Some(end? - value).filter(|offset| *offset >= 0),
                });
                if let Some((id, member)) =
                    track.owner.as_ref().filter(|_| layout.members == Members::Labelled)
                {
                    let member = group.members.entry(id.clone()).or_insert_with(|| member.clone());
                    member.assignment.entry(name.clone()).or_default().push(number as u32);
                }
            }
            if committed.iter().any(Option::is_some) {
                group.committed.insert(name.clone(), committed);
            }
        }
        // Members that are only counted have no assignments, and the group no known state.
        let count =
            self.members.take(moment, newest).map(|(point, _)| point.value.min(MOST_MEMBERS));
        if layout.members == Members::Labelled {
            group.state =
                if group.members.is_empty() { GroupState::Empty } else { GroupState::Stable };
        }
        let numbered =
            (0..count.unwrap_or(0.0) as u32).map(|n| (n.to_string().into(), Member::default()));
        group.members.extend(numbered);
        group.time.is_some().then_some(group)
    }
}

#[cfg(test)]
mod tests;
