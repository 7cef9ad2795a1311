//! How long each of the brokers' disks lasts.
//!
//! Each topic grows at its mean rate until retention stops it, and from then on with its traffic's
//! trend. Compacted, internal and excluded topics are taken to stay as they are.

use std::collections::BTreeMap;

use super::bytes::{replica_limit, size_on_disk};
use super::finding;
use crate::model::Name;
use crate::model::capacity::{Action, ActionKind, Urgency};
use crate::model::disk::{DiskOutlook, LogDir};
use crate::model::facts::{Facts, TopicFacts};
use crate::model::finding::FindingKind;
use crate::model::policy::Policy;
use crate::model::review::{Review, TopicReview};
use crate::model::time::{DAY, Seconds};
use crate::model::units::{Bytes, duration};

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

/// Gives each broker its disks, and the cluster a finding for each that fills soon and one action for all.
pub(super) fn assess(review: &mut Review, facts: &Facts, policy: &Policy) -> Option<Action> {
    if review.cluster.projected || facts.log_dirs.is_empty() {
        return None;
    }
    let reviews: BTreeMap<&Name, &TopicReview> =
        review.topics.iter().map(|t| (&t.topic, t)).collect();
    let mut filling = Vec::new();
    for dir in facts.log_dirs.iter().flat_map(|dirs| dirs.iter()) {
        let Some(broker) = review.cluster.brokers.iter_mut().find(|b| b.id == Some(dir.broker))
        else {
            continue;
        };
        let (mut growths, mut all_known) = (Vec::new(), true);
        for (name, replicas) in &dir.replicas {
            let Some((topic, measured)) = reviews.get(name).zip(facts.topics.get(name)) else {
                continue;
            };
            if !measured.config.is_some_and(|config| config.compacted) {
                let growth = growth(topic, measured, replicas, policy);
                all_known &= growth.is_some()
                    || measured.mean_rate.is_some_and(|rate| rate < NOTICEABLE_RATE);
                growths.extend(growth);
            }
        }
        let foreseen = growths.iter().map(|growth| growth.foreseen).reduce(f64::max);
        let full = dir
            .free_bytes
            .zip(foreseen)
            .and_then(|(free, end)| fills_in(&growths, free as f64, end));
        broker.disks.push(DiskOutlook {
            path: dir.path.clone(),
            size_bytes: dir.size_bytes,
            free_bytes: dir.free_bytes,
            log_bytes: dir.log_bytes,
            days_until_full: full.map(|seconds| seconds / DAY),
            days_at_least: dir
                .free_bytes
                .and(foreseen)
                .filter(|_| all_known && full.is_none())
                .map(|end| end / DAY),
        });
        let soon = full.filter(|seconds| *seconds <= policy.capacity.plan_ahead.as_secs_f64());
        filling.extend(soon.and_then(|seconds| Some((seconds, describe(dir, &growths, seconds)?))));
    }
    filling.sort_by(|a, b| a.0.total_cmp(&b.0));
    let findings =
        filling.iter().map(|(_, message)| finding(FindingKind::DiskFilling, message.clone()));
    review.cluster.findings.extend(findings);

    let ((seconds, reason), others) = filling.split_first()?;
    let which =
        if others.is_empty() { "a disk".to_owned() } else { format!("{} disks", filling.len()) };
    let mut action = Action::new(
        ActionKind::AddDisk,
        format!("Make room on {which}: add space, shorten retention or move replicas"),
    );
    if *seconds <= policy.capacity.retention_warning.as_secs_f64() {
        action.urgency = Urgency::Now;
    }
    Some(Action { reason: Some(reason.clone()), ..action })
}

fn growth<'a>(
    topic: &'a TopicReview,
    measured: &TopicFacts,
    replicas: &[(u32, u64)],
    policy: &Policy,
) -> Option<Growth<'a>> {
    let config =
        measured.config.filter(|_| measured.watched >= policy.advice.peak_window.as_secs_f64())?;
    let factor = policy.growth(&topic.topic);
    let all = measured.mean_rate? * factor * size_on_disk(measured, topic.capacity.message_size)?;
    let rates = || replicas.iter().map(|&(partition, _)| all * measured.share(partition as usize));
    let bytes: f64 = replicas.iter().map(|&(_, bytes)| bytes as f64).sum();
    let limit = match rates().map(|rate| replica_limit(config, rate)).sum() {
        Some(_) if measured.on_disk.trimmed && measured.watched < WHOLE_CYCLE => bytes * factor,
        // The mean rate trails traffic that is growing, and what is stored does not.
        limit => limit.unwrap_or(f64::INFINITY).max(bytes),
    };
    let farthest = if measured.watched < DAILY_CYCLE { DAILY_CYCLE } else { FARTHEST };
    // A limit on the size holds whatever the traffic does.
    let follows_traffic = config.kept_locally().bytes.is_none();
    let monthly = topic.capacity.forecast.and_then(|forecast| forecast.monthly_growth);
    Some(Growth {
        topic: &topic.topic,
        bytes,
        bytes_per_second: rates().sum(),
        limit,
        trend: monthly.filter(|_| follows_traffic).unwrap_or(0.0).max(0.0) / MONTH,
        foreseen: (FORESIGHT * measured.watched).min(farthest),
    })
}

/// When the topics will have added `free` bytes, if that is before `end`. What they add never falls.
fn fills_in(growths: &[Growth], free: f64, end: Seconds) -> Option<Seconds> {
    let is_full =
        |seconds| growths.iter().map(|growth| growth.added_after(seconds)).sum::<f64>() > free;
    let mut between = Some((0.0, end)).filter(|_| is_full(end))?;
    while between.1 - between.0 > (between.1 / 1_000.0).max(1.0) {
        let middle = (between.0 + between.1) / 2.0;
        *(if is_full(middle) { &mut between.1 } else { &mut between.0 }) = middle;
    }
    Some(between.1)
}

fn describe(dir: &LogDir, growths: &[Growth], seconds: Seconds) -> Option<String> {
    let most =
        growths.iter().max_by(|a, b| a.added_after(seconds).total_cmp(&b.added_after(seconds)))?;
    Some(format!(
        "Broker {} has {} of {} free for {}, which is full in about {} at the topics' mean rates. {} adds the most: {}.",
        dir.broker,
        Bytes(dir.free_bytes? as f64),
        Bytes(dir.size_bytes? as f64),
        dir.path,
        duration(seconds),
        most.topic,
        Bytes(most.added_after(seconds)),
    ))
}
