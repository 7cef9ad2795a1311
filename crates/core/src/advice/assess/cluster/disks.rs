//! How long each of the brokers' disks lasts.
//!
//! Each topic grows at its mean rate until retention stops it, and from then on with its traffic's
//! trend. Compacted, internal and excluded topics are taken to stay as they are.

use super::OpenTopic;
use crate::advice::assess::bytes::{replica_limit, size_on_disk};
use crate::advice::assess::{Context, TopicAssessment};
use crate::model::disk::{DiskOutlook, LogDir};
use crate::model::evidence::FillingDisk;
use crate::model::time::{DAY, Seconds};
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
const MONTH: Seconds = 30.0 * DAY;

/// How one topic's replicas on one disk will grow.
struct Growth<'a> {
    topic: &'a Name,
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
    let full_in =
        dir.free_bytes.zip(foreseen).and_then(|(free, end)| fills_in(&growths, free as f64, end));
    let lasts_at_least = if all_known && full_in.is_none() { foreseen } else { None };
    let soon = full_in.filter(|left| *left <= context.policy.capacity.plan_ahead.as_secs_f64());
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
        filling: soon.and_then(|full_in| filling(dir, &growths, full_in)),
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
        bytes,
        bytes_per_second: rates().sum(),
        limit,
        trend: if follows_traffic { monthly.unwrap_or(0.0).max(0.0) / MONTH } else { 0.0 },
        foreseen: (FORESIGHT * measured.watched).min(farthest),
    })
}

/// When the topics will have added `free` bytes, if that is before `end`. What they add never falls.
fn fills_in(growths: &[Growth], free: f64, end: Seconds) -> Option<Seconds> {
    let is_full =
        |seconds| growths.iter().map(|growth| growth.added_after(seconds)).sum::<f64>() > free;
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

fn filling(dir: &LogDir, growths: &[Growth], full_in: Seconds) -> Option<FillingDisk> {
    let added = |growth: &Growth| growth.added_after(full_in);
    let most = growths.iter().max_by(|a, b| added(a).total_cmp(&added(b)))?;
    Some(FillingDisk {
        broker: dir.broker,
        path: dir.path.clone(),
        free_bytes: dir.free_bytes?,
        size_bytes: dir.size_bytes?,
        full_in,
        topic: most.topic.clone(),
        topic_bytes: added(most),
    })
}
