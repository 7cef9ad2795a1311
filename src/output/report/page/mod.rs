//! The review as one self-contained page. The templates escape everything that they are given.

mod charts;
mod topic;

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value, context};
use serde::Serialize;

use super::summary::{self, Task};
use super::{escape, tables};
use crate::model::capacity::{Action, ClusterCapacity, Urgency};
use crate::model::finding::FindingKind;
use crate::model::review::{Review, TopicReview};
use crate::model::units::{BytesPerSecond, counted, number, percent};

/// Where the topics' rows go. They are rendered one by one, so that only the page is ever in memory.
const ROWS: &str = "<!--rows-->";

pub(super) fn render(review: &Review, served: bool) -> anyhow::Result<String> {
    let templates = templates()?;
    let page = templates.get_template("page.html")?.render(overview(review, served))?;
    let page = escape::visible_lines(&page);
    let (top, bottom) = page.split_once(ROWS).unwrap_or((&page, ""));
    let row = templates.get_template("topic.html")?;
    let mut out = top.to_owned();
    for topic in &review.topics {
        out += &escape::visible_lines(&row.render(topic::view(topic, review))?);
    }
    Ok(out + bottom + "\n")
}

fn templates() -> anyhow::Result<Environment<'static>> {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    let sources = [
        ("page.html", include_str!("page.html")),
        ("topic.html", include_str!("topic.html")),
        ("parts.html", include_str!("parts.html")),
    ];
    for (name, source) in sources {
        // Indentation, thousands of times over, would be a tenth of the page.
        templates.add_template_owned(name, source.lines().map(str::trim).collect::<String>())?;
    }
    let script = [include_str!("charts.js"), include_str!("page.js")].concat();
    templates.add_global("script", Value::from_safe_string(script));
    templates.add_global("style", Value::from_safe_string(include_str!("page.css").to_owned()));
    templates.add_filter("label", label);
    templates.add_filter("link", |topic: &str| {
        format!("#topic={}", form_urlencoded::byte_serialize(topic.as_bytes()).collect::<String>())
    });
    Ok(templates)
}

/// `under_partitioned` as `Under-partitioned`.
fn label(name: &str) -> String {
    let mut words = name.replace('_', " ");
    for prefix in ["under ", "over p", "non "] {
        words = words.replace(prefix, &prefix.replace(' ', "-"));
    }
    match words.split_at_checked(1) {
        _ if name == "ok" => "OK".to_owned(),
        Some((first, rest)) => first.to_uppercase() + rest,
        None => words,
    }
}

fn overview(review: &Review, served: bool) -> Value {
    let agenda = summary::agenda(review).into_iter().map(|(urgency, heading, tasks)| Section {
        urgency,
        heading,
        tasks: tasks.iter().map(|task| TaskView::new(task, review)).collect(),
    });
    let findings = summary::findings(review).into_iter().map(|(kind, found)| FindingsView {
        kind,
        grave: summary::is_grave(kind),
        items: (found.into_iter())
            .map(|(topic, finding)| {
                (topic.map(|t| &*t.topic), owners(topic, review), &*finding.message)
            })
            .collect(),
    });
    let mut all_owners: Vec<&str> =
        review.topics.iter().flat_map(|t| summary::owners(t, review)).collect();
    all_owners.sort_unstable();
    all_owners.dedup();
    context! {
        served,
        cluster_id => Serde(&review.cluster_id),
        time => review.time.rfc3339(),
        what_if => Serde(&review.what_if),
        broker_count => Serde(review.brokers),
        banners => Serde(summary::banners(review)),
        headline => summary::headline(review),
        tiles => Serde(tiles(review)),
        agenda => Serde(agenda.collect::<Vec<_>>()),
        statuses => Serde(summary::status_counts(review)),
        owners => Serde(all_owners),
        brokers => Serde(review.cluster.total.map(|_| tables::brokers(&review.cluster))),
        outlook => Serde(tables::outlook(review)),
        gauges => Serde(gauges(&review.cluster)),
        budget_verdict => tables::budget_verdict(&review.cluster),
        broker_notes => tables::broker_notes(&review.cluster),
        findings => Serde(findings.collect::<Vec<_>>()),
    }
}

/// A topic's owners as JSON, for the page's filter. What concerns the cluster has none.
fn owners(topic: Option<&TopicReview>, review: &Review) -> String {
    serde_json::Value::from_iter(topic.into_iter().flat_map(|t| summary::owners(t, review)))
        .to_string()
}

#[derive(Serialize)]
struct Section<'a> {
    urgency: Urgency,
    heading: &'static str,
    tasks: Vec<TaskView<'a>>,
}

#[derive(Serialize)]
struct TaskView<'a> {
    topic: Option<&'a str>,
    owner: Option<&'a str>,
    owners: String,
    reason: &'a str,
    action: &'a Action,
}

impl<'a> TaskView<'a> {
    fn new(task: &Task<'a>, review: &Review) -> TaskView<'a> {
        TaskView {
            topic: task.topic.map(|topic| &*topic.topic),
            owner: task.owner,
            owners: owners(task.topic, review),
            reason: task.reason(),
            action: task.action,
        }
    }
}

#[derive(Serialize)]
struct FindingsView<'a> {
    kind: FindingKind,
    grave: bool,
    /// The topic, its owners and the message.
    items: Vec<(Option<&'a str>, String, &'a str)>,
}

/// The four figures under the headline: a label, a value and a note.
fn tiles(review: &Review) -> Vec<(&'static str, String, String)> {
    let (topics, cluster) = (&review.topics, &review.cluster);
    let now: u64 = topics.iter().map(|topic| u64::from(topic.partitions)).sum();
    let drifts = || topics.iter().filter_map(|topic| topic.drift);
    let added: i64 = drifts().filter(|drift| *drift > 0).sum();
    let spare: i64 = drifts().filter(|drift| *drift < 0).sum();
    let changes =
        format!("{} to add, {} to spare", number(added as f64), number(spare.abs() as f64));

    let peak = topics.iter().filter_map(|t| t.peak_messages_per_second).reduce(|a, b| a + b);
    let bytes = topics.iter().filter_map(|t| t.capacity.peak_bytes_per_second).reduce(|a, b| a + b);
    let least = if cluster.topics_without_size > 0 { "at least " } else { "" };
    let bytes = bytes.map(|rate| format!(", {least}{}", BytesPerSecond(rate))).unwrap_or_default();

    let dated = |topic: &'_ TopicReview| topic.capacity.forecast?.days_until_under_partitioned;
    let next = topics.iter().filter_map(|topic| Some((dated(topic)?, &topic.topic))).min();
    let fullest = cluster.brokers.iter().map(|broker| broker.load.replicas_after).max();
    let brokers = cluster.brokers_needed_after.zip(fullest).map(|(needed, fullest)| {
        let share = percent(fullest as f64 / cluster.budget.broker_replicas as f64);
        (
            "Brokers",
            cluster.brokers.len().to_string(),
            format!("{needed} needed; fullest at {share} of budget"),
        )
    });
    let tiles = [
        (now > 0).then(|| ("Partitions", tables::count(now), changes)),
        peak.map(|peak| ("Sum of peaks", number(peak), format!("msg/s{bytes}"))),
        brokers,
        next.map(|(days, topic)| ("Next to run out", counted(days, "day"), topic.to_string())),
    ];
    tiles.into_iter().flatten().collect()
}

/// For each broker: its replicas now and after the advice, as percentages of the most that any
/// has, and whether it is in trouble.
fn gauges(cluster: &ClusterCapacity) -> Vec<(u64, u64, bool)> {
    let loads = || cluster.brokers.iter().map(|broker| broker.load);
    let most = loads().map(|load| load.replicas.max(load.replicas_after)).max().unwrap_or(0).max(1);
    let gauges = cluster.brokers.iter().map(|broker| {
        let trouble = !broker.up || broker.over_budget || broker.over_budget_after;
        (broker.load.replicas * 100 / most, broker.load.replicas_after * 100 / most, trouble)
    });
    gauges.collect()
}
