//! The reports' tables, as plain cells that each format lays out and escapes in its own way.

use std::cmp::Reverse;

use partwise_core::model::capacity::{BrokerLoad, ClusterCapacity, Forecast};
use partwise_core::model::concern::Concern;
use partwise_core::model::facts::{Basis, ProcessingTime};
use partwise_core::model::review::{GroupReview, Review, Status, TopicReview};
use partwise_core::model::time::{DAY, Timestamp};
use partwise_core::model::units::{Bytes, BytesPerSecond, counted, duration, number, percent};
use partwise_core::model::worst::Worst;
use serde::Serialize;

use super::agenda::known_since;
use super::escape::clipped;

/// What stands for a figure that is not known.
pub(super) const UNKNOWN: &str = "–";

/// A day this many times the recurring peak is worth planning for again.
const SURGE: f64 = 1.25;
/// As many as a meeting gets through. Every topic's own details have the same figures.
const OUTLOOK_TOPICS: usize = 10;
/// One long name would widen every row of its table.
const LONGEST_GROUP: usize = 80;

pub(super) type TopicRow<'a> = (&'a Review, &'a TopicReview);
pub(super) type GroupRow<'a> = (&'a Review, &'a TopicReview, &'a GroupReview);

#[derive(Serialize)]
pub(super) struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<String>>,
}

#[derive(Serialize)]
pub(super) struct Column {
    pub title: &'static str,
    pub numeric: bool,
}

/// A column's title, whether it holds numbers, and how a row gives its cell.
type Spec<T> = (&'static str, bool, fn(T) -> Option<String>);

impl Table {
    /// Leaves out the columns in which nothing is known.
    fn new<T: Copy>(specs: &[Spec<T>], rows: &[T]) -> Table {
        let known = |spec: &&Spec<T>| rows.iter().any(|row| spec.2(*row).is_some());
        let specs: Vec<&Spec<T>> = specs.iter().filter(known).collect();
        let cell = |row: T, spec: &Spec<T>| spec.2(row).unwrap_or_else(|| UNKNOWN.to_owned());
        Table {
            columns: specs.iter().map(|&&(title, numeric, _)| Column { title, numeric }).collect(),
            rows: rows
                .iter()
                .map(|row| specs.iter().map(|spec| cell(*row, spec)).collect())
                .collect(),
        }
    }
}

pub(super) fn count(count: impl Into<u64>) -> String {
    number(count.into() as f64)
}

/// `3 → 8`, or only `3` where nothing changes.
pub(super) fn change(now: impl Into<u64>, after: impl Into<u64>) -> String {
    match (now.into(), after.into()) {
        (now, after) if now == after => count(now),
        (now, after) => format!("{} → {}", count(now), count(after)),
    }
}

pub(super) fn largest_lag(topic: &TopicReview) -> Option<u64> {
    topic.groups.iter().filter_map(|group| group.lag).max()
}

/// When a topic becomes under-partitioned, as exactly as is known.
pub(super) fn runs_out(forecast: Forecast) -> Option<String> {
    match (forecast.days_at_least, forecast.days_until_under_partitioned, forecast.days_at_most) {
        (_, Some(days), _) => Some(counted(days, "day")),
        (Some(least), None, Some(most)) => Some(format!("{least}–{most} days")),
        (None, None, Some(most)) => Some(format!("≤ {}", counted(most, "day"))),
        (Some(least), None, None) => Some(format!("≥ {}", counted(least, "day"))),
        (None, None, None) => None,
    }
}

pub(super) fn signed(share: f64) -> String {
    format!("{}{}", if share > 0.0 { "+" } else { "" }, percent(share))
}

/// `20 ms`, `≤ 3 ms`.
pub(super) fn processing(time: ProcessingTime) -> Option<String> {
    Some(match (time.estimate, time.lower, time.upper) {
        (Some(estimate), ..) => duration(estimate),
        (None, Some(lower), Some(upper)) => format!("{} to {}", duration(lower), duration(upper)),
        (None, Some(lower), None) => format!("≥ {}", duration(lower)),
        (None, None, upper) => format!("≤ {}", duration(upper?)),
    })
}

/// `None` for a time of which only a limit is known, as its `≤` says.
fn timed_by(time: ProcessingTime) -> Option<&'static str> {
    match time.basis {
        Basis::Configured => Some("the config"),
        Basis::Backlog => Some("a backlog"),
        Basis::Probe => Some("a probe"),
        Basis::Client => Some("its own metrics"),
        Basis::Bound => None,
    }
}

/// What can't be read is not known to be `ok`.
fn shown(label: Concern, unread: bool) -> &'static str {
    if unread && label == Status::Ok.into() { "unknown" } else { label.into_str() }
}

/// `stalled, under_partitioned (accepted)`. What merely follows from the label before it is left out.
pub(super) fn standing(mut labels: Vec<Concern>, accepted: &[Concern], unread: bool) -> String {
    labels.dedup_by(|label, before| before.has_symptom(*label));
    let note = |label| if accepted.contains(label) { " (accepted)" } else { "" };
    let labels: Vec<String> =
        labels.iter().map(|it| format!("{}{}", shown(*it, unread), note(it))).collect();
    labels.join(", ") + if unread { " (stale)" } else { "" }
}

/// The peak that the advice is for, with the factor that is in it: `360 (×3)`.
pub(super) fn peak(topic: &TopicReview) -> Option<String> {
    let factor = Some(topic.growth).filter(|it| *it != 1.0).map(|it| format!(" (×{it})"));
    Some(number(topic.sized_peak()?) + &factor.unwrap_or_default())
}

/// The date, or the time if it was today.
pub(super) fn since(review: &Review, since: Option<Timestamp>) -> Option<String> {
    let since = known_since(review, since)?;
    let text = since.to_string();
    let (date, time) = text.split_once(' ')?;
    Some(if since.0.day() == review.time.day() { time } else { date }.to_owned())
}

pub(super) fn behind(group: &GroupReview) -> Option<String> {
    let mark = match (group.lag_seconds_estimated, group.lag_seconds_at_least) {
        (true, _) => "≈ ",
        (false, true) => "≥ ",
        (false, false) => "",
    };
    Some(format!("{mark}{}", duration(group.lag_seconds?)))
}

pub(super) fn members(group: &GroupReview) -> String {
    match group.consumers() {
        consumers if consumers > group.members => format!("none ({} working)", count(consumers)),
        _ => count(group.members),
    }
}

/// The one count of consumers.
pub(super) fn needed_consumers(group: &GroupReview) -> Option<String> {
    let least = if group.need.as_ref().is_some_and(|need| need.at_least) { "≥ " } else { "" };
    Some(format!("{least}{}", count(group.recommended_consumers?)))
}

/// The same count, where an action asks for it.
fn consumers_to_run(topic: &TopicReview, group: &GroupReview) -> Option<String> {
    let actions = topic.capacity.actions.iter();
    let mut its_own = actions.filter(|action| action.group.as_ref() == Some(&group.group));
    its_own.find_map(|action| action.consumers).filter(|it| *it > group.consumers()).map(count)
}

/// It rests on the lower bound of the time, and is marked where the estimate asks for more.
pub(super) fn needed_partitions(topic: &TopicReview) -> Option<String> {
    let likely = topic.groups.iter().filter(|it| it.sizes && it.status == Status::UnderPartitioned);
    let is_more = likely.filter_map(|group| group.required_consumers).max() > topic.required;
    Some(format!("{}{}", if is_more { "≥ " } else { "" }, count(topic.required?)))
}

pub(super) fn topics(rows: &[TopicRow]) -> Table {
    let specs: &[Spec<TopicRow>] = &[
        ("Topic", false, |(_, topic)| Some(topic.topic.to_string())),
        ("Status", false, |(_, t)| Some(standing(t.labels(), &t.accepted, t.is_partly_unread()))),
        ("Since", false, |(review, topic)| since(review, topic.since(None))),
        ("Owner", false, |(_, topic)| topic.owner.clone()),
        ("Has", true, |(_, topic)| Some(count(topic.partitions))),
        ("Needs", true, |(_, topic)| needed_partitions(topic)),
        ("Change to", true, |(_, it)| it.recommended.filter(|to| *to != it.partitions).map(count)),
        ("Msg/s", true, |(_, topic)| topic.messages_per_second.map(number)),
        ("Peak", true, |(_, topic)| peak(topic)),
        ("Lag", true, |(_, topic)| largest_lag(topic).map(count)),
        ("Runs out in", true, |(_, topic)| topic.capacity.forecast.and_then(runs_out)),
    ];
    Table::new(specs, rows)
}

/// The topics with the most to come: growth that uses up their partitions, or a day in the past year
/// that was far busier than these are.
pub(super) fn outlook(review: &Review) -> Table {
    fn surge(topic: &TopicReview) -> Option<f64> {
        let busiest = topic.capacity.busiest_day?.messages_per_second;
        Some(busiest / topic.peak_messages_per_second.filter(|peak| *peak >= 1.0)?)
    }
    fn growth(topic: &TopicReview) -> Option<f64> {
        topic.capacity.forecast?.monthly_growth
    }
    let specs: &[Spec<&TopicReview>] = &[
        ("Topic", false, |topic| Some(topic.topic.to_string())),
        ("Peak msg/s", true, peak),
        ("Growth a month", true, |topic| growth(topic).map(signed)),
        ("Runs out in", true, |topic| topic.capacity.forecast.and_then(runs_out)),
        ("Busiest day", true, |topic| topic.capacity.busiest_day.map(|day| day.date.to_string())),
        ("Its peak", true, |t| {
            t.capacity.busiest_day.map(|day| number(day.messages_per_second * t.growth))
        }),
        ("Partitions for it", true, |topic| {
            Some(format!("{} (has {})", topic.capacity.busiest_day?.required?, topic.partitions))
        }),
    ];
    let notable = |topic: &&TopicReview| {
        growth(topic).is_some_and(|growth| growth > 0.0) || surge(topic).is_some_and(|s| s >= SURGE)
    };
    let mut topics: Vec<&TopicReview> = review.topics.iter().filter(notable).collect();
    topics.sort_by_key(|topic| {
        let days = topic.capacity.forecast.and_then(days_left).unwrap_or(u32::MAX);
        (days, topic.capacity.busiest_day.and_then(|day| day.required) <= Some(topic.partitions))
    });
    topics.truncate(OUTLOOK_TOPICS);
    Table::new(specs, &topics)
}

/// A row for each owner and, if there are several, one for all.
pub(super) fn savings(review: &Review) -> Table {
    let specs: &[Spec<(&str, u64, u64)>] = &[
        ("Owner", false, |(owner, ..)| Some(owner.to_owned())),
        ("Spare partitions", true, |(_, partitions, _)| Some(count(partitions))),
        ("Spare consumers", true, |(.., consumers)| Some(count(consumers))),
    ];
    let owners = review.savings.iter();
    let owners = owners.map(|it| {
        (it.owner.as_deref().unwrap_or("No owner"), it.spare_partitions, it.spare_consumers)
    });
    let mut rows: Vec<_> = owners.collect();
    if rows.len() > 1 {
        rows.push(("In all", rows.iter().map(|it| it.1).sum(), rows.iter().map(|it| it.2).sum()));
    }
    Table::new(specs, &rows)
}

/// The one number by which forecasts are sorted.
pub(super) fn days_left(forecast: Forecast) -> Option<u32> {
    forecast.days_left().or(forecast.days_at_least)
}

/// How many times the peak that it is sized for a topic takes: by the estimate, or else at least. The
/// latter says nothing below 1, where the bound is merely loose. Nor does either where something other
/// than the partitions holds its consumers up.
pub(super) fn headroom(topic: &TopicReview) -> Option<(f64, String)> {
    let times = |ratio: f64| format!("{}×", number((ratio * 10.0).floor() / 10.0));
    let is_held_up = topic.status == Status::Lagging
        || (topic.status == Status::Skewed && topic.capacity.effective_partitions.is_none());
    let peak = Some(topic.sizing.as_ref()?.rate).filter(|peak| *peak > 0.0 && !is_held_up)?;
    match topic.capacity.partition_messages_per_second {
        Some(each) => Some(each * topic.effective_partitions() / peak).map(|r| (r, times(r))),
        None => {
            let proven = topic.proven_growth_ratio? / topic.growth;
            (proven >= 1.0).then(|| (proven, format!("≥ {}", times(proven))))
        }
    }
}

/// Each group on each of these topics, worst first.
pub(super) fn group_rows<'a>(review: &'a Review, topics: &'a [TopicReview]) -> Vec<GroupRow<'a>> {
    let rows = topics.iter().flat_map(|t| t.groups.iter().map(move |group| (review, t, group)));
    let mut rows: Vec<GroupRow> = rows.collect();
    rows.sort_by_cached_key(|(_, _, group)| {
        let is_accepted = group.accepted.iter().any(|label| group.worst == (*label).into());
        let open = || group.labels().into_iter().find(|label| !group.accepted.contains(label));
        let worst =
            if is_accepted { open().map(Worst::from).unwrap_or_default() } else { group.worst };
        let behind = group.lag_seconds.filter(|_| matches!(worst, Worst::Problem(_)));
        (worst, Reverse(behind.unwrap_or(0.0) as u64))
    });
    rows
}

/// Without `named`, the topics' names are left out.
pub(super) fn groups(rows: &[GroupRow], named: bool) -> Table {
    let specs: &[Spec<GroupRow>] = &[
        ("Topic", false, |(_, topic, _)| Some(topic.topic.to_string())),
        ("Group", false, |(.., group)| Some(clipped(&group.group, LONGEST_GROUP).into_owned())),
        ("Status", false, |(.., it)| Some(standing(it.labels(), &it.accepted, it.stale))),
        ("Has", true, |(.., group)| Some(members(group))),
        ("Needs", true, |(.., group)| needed_consumers(group)),
        ("Change to", true, |(_, topic, group)| consumers_to_run(topic, group)),
        ("Lag", true, |(.., group)| group.lag.map(count)),
        ("Behind", true, |(.., group)| behind(group)),
        ("Catches up in", true, |(.., group)| {
            group.catch_up_seconds.filter(|s| *s > 0.0).map(duration)
        }),
        ("Per message", true, |(.., group)| group.processing_time().and_then(processing)),
        ("Timed by", false, |(.., group)| timed_by(group.processing_time()?).map(str::to_owned)),
    ];
    Table::new(&specs[usize::from(!named)..], rows)
}

pub(super) fn brokers(cluster: &ClusterCapacity) -> Table {
    fn bandwidth(rate: f64) -> String {
        BytesPerSecond(rate).to_string()
    }
    let specs: &[Spec<(&BrokerLoad, &ClusterCapacity)>] = &[
        ("Broker", false, |(broker, _)| {
            let id = broker.id.map_or("new".to_owned(), |id| id.to_string());
            Some(if broker.up { id } else { id + " (down)" })
        }),
        ("Rack", false, |(broker, _)| broker.rack.clone()),
        ("Replicas", true, |(b, all)| {
            all.total.map(|_| change(b.load.replicas, b.load.replicas_after))
        }),
        ("Of budget", true, |(broker, all)| {
            let share = broker.load.replicas_after as f64 / all.budget.broker_replicas as f64;
            all.total.map(|_| percent(share))
        }),
        ("Leaders", true, |(b, all)| {
            all.total.map(|_| change(b.load.leaders, b.load.leaders_after))
        }),
        ("Peak msg/s", true, |(broker, _)| broker.load.peak_messages_per_second.map(number)),
        ("Peak in", true, |(broker, _)| broker.load.peak_bytes_in_per_second.map(bandwidth)),
        ("Peak out", true, |(broker, _)| broker.load.peak_bytes_out_per_second.map(bandwidth)),
        ("Disk", true, |(broker, _)| broker.load.disk_bytes.map(|bytes| Bytes(bytes).to_string())),
        ("Free now", true, |(broker, _)| {
            let least = broker.disks.iter().filter_map(|disk| disk.free_bytes).min()?;
            Some(Bytes(least as f64).to_string())
        }),
        ("Full in", true, |(broker, _)| {
            let days = broker.disks.iter().filter_map(|disk| disk.days_until_full);
            days.reduce(f64::min).map(|days| duration(days * DAY))
        }),
    ];
    Table::new(specs, &cluster.brokers.iter().map(|broker| (broker, cluster)).collect::<Vec<_>>())
}

/// Whether the cluster can take it.
pub(super) fn budget_verdict(cluster: &ClusterCapacity) -> String {
    if let Some(service) = cluster.service.filter(|service| service.hides_brokers()) {
        return format!("The brokers are left to {}.", service.title());
    }
    let known = cluster.total.zip(cluster.brokers_needed.zip(cluster.brokers_needed_after));
    let Some((total, (needed, needed_after))) = known else {
        return "Where the replicas are is not known.".to_owned();
    };
    let mut text = format!(
        "{} on {}, against a budget of {} each and {} in all. They need {}",
        counted(total.replicas, "replica"),
        counted(cluster.brokers.len(), "broker"),
        count(cluster.budget.broker_replicas),
        count(cluster.budget.cluster_replicas),
        counted(needed, "broker"),
    );
    if (total.replicas_after, needed_after) != (total.replicas, needed) {
        text += &format!(
            ". After all the advice there are {}, which need {needed_after}",
            count(total.replicas_after)
        );
    }
    text + "."
}

/// What the brokers' figures rest on.
pub(super) fn broker_notes(cluster: &ClusterCapacity) -> String {
    let mut text = "An arrow leads to the count after all the advice. Traffic adds up the topics' \
                    peaks, without internal and excluded topics. Disk is with retention full; compacted, \
                    internal and excluded topics count with the size that the brokers report."
        .to_owned();
    if cluster.brokers.iter().any(|broker| broker.disks.len() > 1) {
        text += " Of several disks, the fullest is shown.";
    }
    if cluster.projected {
        text += " The load is taken as spread evenly, which needs a reassignment.";
    }
    if cluster.topics_without_size > 0 {
        let topics = counted(cluster.topics_without_size, "topic");
        text += &format!(" Bytes leave out {topics} whose message size is unknown.");
    }
    text
}
