//! The checklist's answers in words. The verdicts come with the review.

use partwise_core::model::capacity::{Check, Date, Trend, Verdict};
use partwise_core::model::review::{Status, TopicReview};
use partwise_core::model::units::{Bytes, BytesPerSecond, counted, duration, number};
use serde::Serialize;

use super::tables::{runs_out, signed};

#[derive(Serialize)]
pub(super) struct Answer {
    pub title: &'static str,
    pub verdict: Verdict,
    pub text: String,
}

pub(super) fn answers(topic: &TopicReview, today: Date) -> Vec<Answer> {
    let answer = |(check, verdict): (&Check, &Verdict)| {
        let (title, text, unknown) = match check {
            Check::Throughput => ("Throughput", throughput(topic), "not measured yet"),
            Check::PartitionCapacity if topic.status == Status::Learning => {
                ("Capacity per partition", capacity(topic), "still learning")
            }
            Check::PartitionCapacity => {
                ("Capacity per partition", capacity(topic), "no processing time is known")
            }
            Check::Ordering => ("Ordering", ordering(topic), "sampling.read_records would tell"),
            Check::Parallelism => {
                ("Consumer parallelism", parallelism(topic), "no group has members")
            }
            Check::Spread => ("Spread over brokers", spread(topic), "replicas not read"),
            Check::Growth => ("Growth", growth(topic, today), "needs three weeks of daily peaks"),
            Check::HotKeys => ("Hot keys", hot_keys(topic), "too few messages to tell"),
            Check::Retention => ("Retention and disk", retention(topic), "settings not read"),
            Check::Overhead => ("Overhead", overhead(topic), "replicas not read"),
            Check::Monitoring => ("Monitoring", Some(monitoring(topic)), ""),
        };
        Answer { title, verdict: *verdict, text: text.unwrap_or_else(|| unknown.to_owned()) }
    };
    topic.capacity.checklist.iter().map(answer).collect()
}

fn joined<const N: usize>(parts: [Option<String>; N]) -> Option<String> {
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| parts.join("; "))
}

fn throughput(topic: &TopicReview) -> Option<String> {
    let capacity = &topic.capacity;
    let bytes = topic.sized_bytes().map(|rate| format!(" ({})", BytesPerSecond(rate)));
    let peak = number(topic.sized_peak()?);
    let busiest = capacity.busiest_day.map(|day| {
        let takes =
            day.required.map(|count| format!(", which takes {}", counted(count, "partition")));
        let rate = number(day.messages_per_second * topic.growth);
        format!("busiest day {} at {rate}{}", day.date, takes.unwrap_or_default())
    });
    // The peak leaves out a single backfill, and understates what producers send after an outage.
    let mean = capacity.mean_messages_per_second.map(|mean| {
        let is_lifted = topic.peak_messages_per_second.is_some_and(|peak| mean > 1.01 * peak);
        let why = if is_lifted { ", lifted by a one-off burst" } else { "" };
        format!("mean {}{why}", number(mean * topic.growth))
    });
    joined([
        Some(format!("peak {peak} msg/s{}", bytes.unwrap_or_default())),
        mean,
        busiest,
        (topic.growth != 1.0).then(|| format!("all with growth ×{}", topic.growth)),
    ])
}

fn capacity(topic: &TopicReview) -> Option<String> {
    let (partitions, peak) = (topic.effective_partitions(), topic.peak_messages_per_second);
    let which = if topic.capacity.effective_partitions.is_some() { "the busiest" } else { "each" };
    let proven = topic.proven_growth_ratio.zip(peak).map(|(ratio, peak)| ratio * peak / partitions);
    let each = topic.capacity.partition_messages_per_second.map(number);
    let each = each.or(proven.map(|rate| format!("at least {}", number(rate))))?;
    joined([
        Some(format!("{each} msg/s with headroom")),
        topic
            .sized_peak()
            .map(|peak| format!("{which} gets {} at the peak", number(peak / partitions))),
    ])
}

fn ordering(topic: &TopicReview) -> Option<String> {
    let compacted = topic.capacity.config.is_some_and(|config| config.compacted);
    let text = match compacted || topic.capacity.keyed? {
        true => "keyed, so another partition count breaks each key's order",
        false => "no keys seen, so partitions can be added freely",
    };
    Some(text.to_owned())
}

fn parallelism(topic: &TopicReview) -> Option<String> {
    let widest = topic.groups.iter().filter(|g| g.members > 0).max_by_key(|g| g.members)?;
    let (members, partitions) = (counted(widest.members, "member"), topic.partitions);
    let needed = topic.groups.iter().filter_map(|group| group.recommended_consumers).max();
    joined([
        Some(format!("up to {members} in a group, on {}", counted(partitions, "partition"))),
        needed.map(|needed| format!("the most that one needs is {needed}")),
    ])
}

fn spread(topic: &TopicReview) -> Option<String> {
    let replication = topic.capacity.replication.as_ref()?;
    let some = |count: u32, what: &str| (count > 0).then(|| format!("{count} {what}"));
    let fragile = !replication.stops_without.is_empty();
    joined([
        Some(format!(
            "{} led by {}",
            counted(topic.partitions, "partition"),
            counted(replication.leading_brokers, "broker")
        )),
        some(replication.offline, "offline"),
        some(replication.under_replicated, "under-replicated"),
        some(replication.non_preferred_leaders, "not by the preferred one"),
        fragile.then(|| "one failure stops writes".to_owned()),
    ])
}

fn growth(topic: &TopicReview, today: Date) -> Option<String> {
    let forecast = topic.capacity.forecast?;
    let days = counted(forecast.history_days, "day");
    let trend = match (forecast.trend, forecast.monthly_growth) {
        (Trend::Unsteady, _) => "it has jumped or turned too lately to tell".to_owned(),
        (_, Some(monthly)) => format!("{} in the next month, going by {days}", signed(monthly)),
        (_, None) => format!("no trend in {days}"),
    };
    let date = forecast.days_until_under_partitioned.map(|days| {
        let range = forecast.days_at_least.zip(forecast.days_at_most);
        let range = range.map(|(least, most)| format!(" ({least} to {most} days from now)"));
        let date = Date(today.0.saturating_add_unsigned(days));
        format!("about {date}{}", range.unwrap_or_default())
    });
    let when = date.or_else(|| runs_out(forecast).map(|days| format!("in {days}")));
    joined([Some(trend), when.map(|when| format!("under-partitioned {when}"))])
}

fn hot_keys(topic: &TopicReview) -> Option<String> {
    if topic.partitions == 1 {
        return Some("one partition takes everything".to_owned());
    }
    Some(format!("the busiest partition gets {:.1} times an even share", topic.skew_ratio?))
}

fn retention(topic: &TopicReview) -> Option<String> {
    let (config, disk) = (topic.capacity.config?, topic.capacity.disk);
    let size = config.retention_bytes.map(|bytes| format!("{} a partition", Bytes(bytes as f64)));
    let limits: Vec<String> =
        config.retention_seconds.map(duration).into_iter().chain(size).collect();
    let kept = match (limits.is_empty(), config.compacted) {
        (true, true) => "compacted".to_owned(),
        (true, false) => "keeps everything".to_owned(),
        (false, true) => format!("compacted, and keeps {}", limits.join(" or ")),
        (false, false) => format!("keeps {}", limits.join(" or ")),
    };
    let ahead = disk.projected_bytes.map(|bytes| format!("{} with retention full", Bytes(bytes)));
    let ahead = ahead.or(disk.daily_bytes.map(|bytes| format!("{} written a day", Bytes(bytes))));
    joined([
        Some(kept),
        disk.stored_bytes.map(|bytes| format!("{} on disk", Bytes(bytes))),
        Some(ahead.unwrap_or_else(|| "disk unknown".to_owned())),
    ])
}

fn overhead(topic: &TopicReview) -> Option<String> {
    let factor = topic.capacity.replication.as_ref()?.factor;
    let replicas = |partitions: u32| u64::from(partitions) * u64::from(factor);
    let after = Some(topic.planned_partitions()).filter(|after| *after != topic.partitions);
    joined([
        Some(format!("{} at factor {factor}", counted(replicas(topic.partitions), "replica"))),
        after.map(|after| format!("{} after the advice", number(replicas(after) as f64))),
    ])
}

fn monitoring(topic: &TopicReview) -> String {
    let promised = topic.groups.iter().filter(|group| group.max_lag_seconds.is_some()).count();
    let owner = topic.owner.as_ref().map(|owner| format!("alerts go to {owner}"));
    let groups = counted(topic.groups.len(), "group");
    let parts = [
        Some(format!("watched for {}", duration(topic.capacity.watched_seconds))),
        topic.stale.then(|| "not readable now".to_owned()),
        Some(owner.unwrap_or_else(|| "no owner to alert".to_owned())),
        (!topic.groups.is_empty()).then(|| format!("max_lag set for {promised} of {groups}")),
    ];
    joined(parts).unwrap_or_default()
}
