//! Watches the used space of a disk for a steady rise that no topic's settings account for: a dead log
//! cleaner, uploads to tiered storage that have stopped, a flood of messages, or another program's files.

use std::collections::{BTreeMap, VecDeque};

use super::clock::HistoryTime;
use crate::model::Name;
use crate::model::disk::{LogDir, Rise};
use crate::model::time::{DAY, HOUR, MINUTE, Seconds};

/// Rises are looked for over the last hour, and over spans that are each this much longer.
const SHORTEST_SPAN: Seconds = HOUR;
const NEXT_SPAN: f64 = 1.4;
/// A week and a day, so that a weekly cycle is known for one.
const KEPT: Seconds = 8.0 * DAY;
/// Reads that are older than this are thinned to the spacing below.
const KEPT_WHOLE: Seconds = 6.0 * HOUR;
const THINNED_SPACING: Seconds = 30.0 * MINUTE;
/// After a longer time without a read, what was seen before says too little of the present.
const LONGEST_GAP: Seconds = 6.0 * HOUR;
/// A rise is steady if no part of it is slower than this share of the whole.
const STEADY_SHARE: f64 = 0.5;
/// A rise may be part of a cycle, unless this share of it lies above every earlier level.
const NEW_SHARE: f64 = 0.5;
/// With less than this share of the disk free, a rise counts even at a level that was seen before.
const NEARLY_FULL: f64 = 0.1;

#[derive(Debug, Default)]
pub struct DiskUse {
    pub rises: Vec<Rise>,
    /// Oldest first.
    pub points: VecDeque<Point>,
}

#[derive(Debug, Clone, Copy)]
pub struct Point {
    pub time: HistoryTime,
    /// The sum of the growth that nothing accounts for, since the first read.
    pub bytes: f64,
}

impl DiskUse {
    pub fn is_recent(&self, now: HistoryTime) -> bool {
        self.points.back().is_some_and(|last| now - last.time <= LONGEST_GAP)
    }

    /// `before` is the last read, unless a restart or an outage has lost it. `will_stop` tells the partitions whose replicas here are growing towards a size that is known.
    pub fn learn(
        &mut self,
        before: Option<&LogDir>,
        dir: &LogDir,
        will_stop: impl Fn(&Name, u32) -> bool,
        now: HistoryTime,
    ) {
        let mut bytes = self.points.back().map_or(0.0, |point| point.bytes);
        if let Some(before) = before {
            let used = |dir: &LogDir| Some(dir.size_bytes? as f64 - dir.free_bytes? as f64);
            let grown = used(dir).zip(used(before)).map_or(0.0, |(now, before)| now - before);
            bytes += grown - accounted_growth(before, dir, will_stop);
        } else if let Some(last) = self.points.pop_back() {
            // What grew in the gap is unknown, so the gap is cut out.
            self.points.iter_mut().for_each(|point| point.time = point.time + (now - last.time));
        }
        self.points.push_back(Point { time: now, bytes });
        self.thin(now);

        let free = dir.free_bytes.zip(dir.size_bytes).map(|(free, size)| free as f64 / size as f64);
        let nearly_full = free.is_some_and(|share| share < NEARLY_FULL);
        let points = self.points.make_contiguous();
        let spans = std::iter::successors(Some(SHORTEST_SPAN), |span| Some(span * NEXT_SPAN));
        let watched = spans.take_while(|span| *span <= now - points[0].time);
        let rises = watched.filter_map(|seconds| {
            let (earlier, span) =
                points.split_at(points.partition_point(|it| now - it.time > seconds));
            let bytes_per_second = steady_rate(span)?;
            let known_level = bytes - NEW_SHARE * bytes_per_second * seconds;
            let is_new_level = earlier.iter().all(|point| point.bytes < known_level);
            (is_new_level || nearly_full).then_some(Rise { bytes_per_second, seconds })
        });
        self.rises = rises.collect();
    }

    fn thin(&mut self, now: HistoryTime) {
        let mut last_kept: Option<HistoryTime> = None;
        self.points.retain(|point| {
            let age = now - point.time;
            let is_apart = last_kept.is_none_or(|last| point.time - last >= THINNED_SPACING);
            let keep = age <= KEPT && (age <= KEPT_WHOLE || is_apart);
            if keep {
                last_kept = Some(point.time);
            }
            keep
        });
    }
}

/// The bytes of the replicas that came or went, and the growth of those that will stop.
fn accounted_growth(before: &LogDir, now: &LogDir, will_stop: impl Fn(&Name, u32) -> bool) -> f64 {
    let mut earlier = BTreeMap::new();
    for (topic, replicas) in &before.replicas {
        earlier
            .extend(replicas.iter().map(|&(partition, bytes)| ((topic, partition), bytes as f64)));
    }
    let mut growth = 0.0;
    for (topic, replicas) in &now.replicas {
        for &(partition, bytes) in replicas {
            match earlier.remove(&(topic, partition)) {
                Some(before) if will_stop(topic, partition) => growth += bytes as f64 - before,
                Some(_) => {}
                None => growth += bytes as f64,
            }
        }
    }
    growth - earlier.values().sum::<f64>()
}

/// The bytes a second, if each quarter of the points lies above the one before, and the last point
/// above its quarter. Means are compared because retention deletes in lumps.
fn steady_rate(points: &[Point]) -> Option<f64> {
    let (first, last) = (*points.first()?, *points.last()?);
    let quarter = (last.time - first.time) / 4.0;
    let mut means = Vec::new();
    for index in 0..4 {
        let is_in_quarter =
            |point: &&Point| (((point.time - first.time) / quarter) as u32).min(3) == index;
        let count = points.iter().filter(is_in_quarter).count() as f64;
        let mut mean = Point { time: first.time, bytes: 0.0 };
        for point in points.iter().filter(is_in_quarter) {
            mean.time = mean.time + (point.time - first.time) / count;
            mean.bytes += point.bytes / count;
        }
        means.push((count > 0.0).then_some(mean)?);
    }
    let rate = |from: &Point, to: &Point| (to.bytes - from.bytes) / (to.time - from.time);
    let whole = rate(&means[0], &means[3]);
    means.push(last);
    let is_steady = means.windows(2).all(|pair| rate(&pair[0], &pair[1]) >= STEADY_SHARE * whole);
    (whole > 0.0 && is_steady).then_some(whole)
}
