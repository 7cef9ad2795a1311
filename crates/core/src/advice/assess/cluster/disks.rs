//! How long each of the brokers' disks lasts.
//!
//! Each topic grows at its mean rate until retention stops it, and from then on with its traffic's
//! trend. That foresees far, but only while the settings are obeyed. So a steady rise that is seen on the
//! disk itself is carried forward too, and the earlier date counts.

use super::OpenTopic;
use crate::advice::assess::bytes::{replica_limit, size_on_disk};
use crate::advice::assess::{Context, TopicAssessment};
use crate::model::disk::{DiskOutlook, LogDir, Rise};
use crate::model::evidence::{Filler, FillingDisk};
use crate::model::time::{DAY, HOUR, Seconds};
use crate::model::{BrokerId, Name};

/// A rate is carried forward for at most this many times as long as it has been watched, so that ten
/// minutes of a backfill fill no disk next week.
const FORESIGHT: f64 = 30.0;
/// Part of a day may be its busy part, so that rate is carried forward for no more than a day.
const DAILY_CYCLE: Seconds = DAY;
const FARTHEST: Seconds = 730.0 * DAY;
/// Retention that is already deleting shows the mean rate of its whole length. A rate that was watched
/// for less than this, the longest common cycle, may differ from that without any growth.
const WHOLE_CYCLE: Seconds = 7.0 * DAY;
/// A topic with fewer messages a second fills no disk, whatever is unknown of it.
const NOTICEABLE_RATE: f64 = 1.0;
/// A rise that is seen may be part of a cycle, so it is carried forward for only this many times as
/// long as it has lasted.
const RISE_FORESIGHT: f64 = 1.5;
/// A shorter rise may be one segment filling, and says nothing against a disk's lasting long.
const TELLING_RISE: Seconds = 4.0 * HOUR;
const MONTH: Seconds = 30.0 * DAY;

/// How one topic's replicas on one disk will grow.
struct Growth<'a> {
    topic: &'a Name,
    /// Retention is deleting from it, so its growth is part of any rise that is seen.
    trimmed: bool,
    bytes: f64,
    bytes_per_second: f64,
    /// Their size once retention is full, at today's traffic.
    limit: f64,
    /// The rise of the traffic each second, as a share of today's.
    trend: f64,
    foreseen: Seconds,
}

impl Growth<'_> {
    fn added_after(&self, seconds: Seconds) -> f64 {
        let seconds = seconds.min(self.foreseen);
        let written = self.bytes_per_second * seconds * (1.0 + self.trend * seconds / 2.0);
        written.min(self.limit * (1.0 + self.trend * seconds) - self.bytes).max(0.0)
    }
}

pub struct DiskForecast {
    pub broker: BrokerId,
    pub outlook: DiskOutlook,
    /// Present if it is full within `capacity.plan_ahead`.
    pub filling: Option<FillingDisk>,
}

/// One for each log directory that has been described. `topics` are in the order of their names.
pub fn forecasts(topics: &[OpenTopic], context: &Context) -> Vec<DiskForecast> {
    let dirs = context.facts.log_dirs.iter().flat_map(|dirs| dirs.iter());
    dirs.map(|dir| forecast(dir, topics, context)).collect()
}

fn forecast(dir: &LogDir, topics: &[OpenTopic], context: &Context) -> DiskForecast {
    let mut growths = Vec::new();
    let mut all_known = true;
    for (name, replicas) in &dir.replicas {
        let Ok(at) = topics.binary_search_by_key(&name, |it| it.topic.demand.name) else {
            continue;
        };
        let topic = topics[at].topic;
        if !topic.demand.is_compacted() {
            let growth = growth(topic, replicas);
            let is_tiny = topic.demand.facts.mean_rate.is_some_and(|rate| rate < NOTICEABLE_RATE);
            all_known &= growth.is_some() || is_tiny;
            growths.extend(growth);
        }
    }
    let foreseen = dir.free_bytes.and(growths.iter().map(|it| it.foreseen).reduce(f64::max));
    let rises = context.facts.disk_rises.get(&(dir.broker, dir.path.clone()));
    let rises = rises.map_or(&[][..], Vec::as_slice);
    let by_settings = foreseen.and_then(|end| filled_by_topics(dir, &growths, end));
    let by_sight = rises.iter().filter_map(|rise| filled_by_rise(dir, &growths, *rise));
    let soonest = by_settings.into_iter().chain(by_sight).min_by(|a, b| a.0.total_cmp(&b.0));
    let full_in = soonest.as_ref().map(|(full_in, _)| *full_in);
    let mut lasts_at_least = if all_known && full_in.is_none() { foreseen } else { None };
    for rise in rises.iter().filter(|rise| rise.seconds >= TELLING_RISE) {
        let at_that_rate = dir.free_bytes.unwrap_or(0) as f64 / rise.bytes_per_second;
        lasts_at_least = lasts_at_least.map(|seconds| seconds.min(at_that_rate));
    }
    let soon =
        soonest.filter(|(left, _)| *left <= context.policy.capacity.plan_ahead.as_secs_f64());
    DiskForecast {
        broker: dir.broker,
        outlook: DiskOutlook {
            path: dir.path.clone(),
            size_bytes: dir.size_bytes,
            free_bytes: dir.free_bytes,
            log_bytes: dir.log_bytes,
            days_until_full: full_in.map(|seconds| seconds / DAY),
            days_at_least: lasts_at_least.map(|seconds| seconds / DAY),
        },
        filling: soon.and_then(|(full_in, filler)| filling(dir, full_in, filler)),
    }
}

fn growth<'a>(topic: &TopicAssessment<'a>, replicas: &[(u32, u64)]) -> Option<Growth<'a>> {
    let demand = topic.demand;
    let measured = demand.facts;
    if measured.watched < demand.context.window() {
        return None;
    }
    let config = measured.config?;
    let all = measured.mean_rate? * demand.growth * size_on_disk(measured, demand.message_size())?;
    let rates = || replicas.iter().map(|&(partition, _)| all * measured.share(partition as usize));
    let bytes: f64 = replicas.iter().map(|&(_, bytes)| bytes as f64).sum();
    let limit = match rates().map(|rate| replica_limit(config, rate)).sum() {
        Some(_) if measured.on_disk.trimmed && measured.watched < WHOLE_CYCLE => {
            bytes * demand.growth
        }
        // The mean rate trails traffic that is growing, and what is stored does not.
        limit => limit.unwrap_or(f64::INFINITY).max(bytes),
    };
    let farthest = if measured.watched < DAILY_CYCLE { DAILY_CYCLE } else { FARTHEST };
    // A limit on the size holds whatever the traffic does.
    let follows_traffic = config.kept_locally().bytes.is_none();
    let monthly = topic.outlook.forecast.and_then(|forecast| forecast.monthly_growth);
    Some(Growth {
        topic: demand.name,
        trimmed: measured.on_disk.trimmed,
        bytes,
        bytes_per_second: rates().sum(),
        limit,
        trend: if follows_traffic { monthly.unwrap_or(0.0).max(0.0) / MONTH } else { 0.0 },
        foreseen: (FORESIGHT * measured.watched).min(farthest),
    })
}

fn filled_by_topics(dir: &LogDir, growths: &[Growth], end: Seconds) -> Option<(Seconds, Filler)> {
    let added_after = |seconds| growths.iter().map(|growth| growth.added_after(seconds)).sum();
    let full_in = fills_in(dir, added_after, end)?;
    let added = |growth: &Growth| growth.added_after(full_in);
    let most = growths.iter().max_by(|a, b| added(a).total_cmp(&added(b)))?;
    Some((full_in, Filler::Topic { name: most.topic.clone(), bytes: added(most) }))
}

fn filled_by_rise(dir: &LogDir, growths: &[Growth], rise: Rise) -> Option<(Seconds, Filler)> {
    let added_after = |seconds| {
        let besides = growths.iter().filter(|growth| !growth.trimmed);
        rise.bytes_per_second * seconds + besides.map(|it| it.added_after(seconds)).sum::<f64>()
    };
    let full_in = fills_in(dir, added_after, RISE_FORESIGHT * rise.seconds)?;
    Some((full_in, Filler::Seen(rise)))
}

/// When the free space will have been taken, if that is before `end`. `added_after` must never fall.
fn fills_in(dir: &LogDir, added_after: impl Fn(Seconds) -> f64, end: Seconds) -> Option<Seconds> {
    let free = dir.free_bytes? as f64;
    let is_full = |seconds| added_after(seconds) > free;
    if !is_full(end) {
        return None;
    }
    let mut too_soon = 0.0;
    let mut full = end;
    while full - too_soon > (full / 1_000.0).max(1.0) {
        let middle = (too_soon + full) / 2.0;
        if is_full(middle) {
            full = middle;
        } else {
            too_soon = middle;
        }
    }
    Some(full)
}

fn filling(dir: &LogDir, full_in: Seconds, filler: Filler) -> Option<FillingDisk> {
    Some(FillingDisk {
        broker: dir.broker,
        path: dir.path.clone(),
        free_bytes: dir.free_bytes?,
        size_bytes: dir.size_bytes?,
        full_in,
        filler,
    })
}
