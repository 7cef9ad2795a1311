//! The review as one page. The templates escape everything that they are given.
//!
//! A saved page holds everything, and so does the served page of a small review. A large one is served
//! with the start of each list, and its script asks for more as the reader needs it.

mod charts;
mod lists;
mod standing;
mod topic;
mod week;

use std::collections::BTreeMap;
use std::io::Write;

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value, context};
use partwise_core::model::capacity::ClusterCapacity;
use partwise_core::model::review::{Review, TopicReview};
use serde::Serialize;

use self::lists::Lists;
use super::summary::{self, Scope};
use super::{agenda, escape, savings, tables};

/// Where the rows of the two long tables go. They are rendered one by one, to spare memory.
const ROWS: &str = "<!--rows-->";
/// A review with more topics and groups on them than this is large. Up to here, its page is under 1 MB.
const SMALL_REVIEW: usize = 80;
/// The owners that the first page of a large review offers.
const FIRST_OWNERS: usize = 500;

/// Kafka's limit on a topic's name, and the most characters of a name that are kept on one line.
const LONGEST_TOPIC: usize = 249;
const LONGEST_PART: usize = 24;

/// How much of a large review's lists a page holds.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Extent {
    #[default]
    First,
    /// All that concerns one group, or one topic.
    Group(String),
    Topic(String),
    Whole,
}

/// The page's forms, as they were typed.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Form {
    /// Each factor, and the pattern of its topics.
    pub factors: Vec<(String, String)>,
    pub brokers: String,
    pub since: String,
}

/// What a page has besides the review, when the daemon serves it.
#[derive(Debug, Clone, Default)]
pub struct Served {
    pub extent: Extent,
    pub form: Form,
    /// Why the question was not answered. The review is then the real one.
    pub refusal: Option<String>,
}

pub(super) fn saved(review: &Review) -> anyhow::Result<String> {
    let mut page = Vec::new();
    saved_page(review, &mut page)?;
    Ok(String::from_utf8(page)?)
}

/// The page that holds everything, and asks nobody for more.
pub fn saved_page(review: &Review, out: &mut dyn Write) -> anyhow::Result<()> {
    write(review, None, out)
}

/// The page as the daemon serves it: with controls that ask it for a what-if.
pub fn served_page(review: &Review, served: &Served, out: &mut dyn Write) -> anyhow::Result<()> {
    write(review, Some(served), out)
}

/// The details that open under a topic, for a page that does not hold them.
pub fn served_topic(review: &Review, name: &str, out: &mut dyn Write) -> anyhow::Result<()> {
    let html = match review.topics.iter().find(|topic| &*topic.topic == name) {
        Some(topic) => {
            let details = context! { details => topic::details(topic, review, 1) };
            templates()?.get_template("details.html")?.render(details)?
        }
        None => "<p>The latest review no longer has this topic.</p>".to_owned(),
    };
    Ok(out.write_all(escape::visible_lines(&html).as_bytes())?)
}

fn write(review: &Review, served: Option<&Served>, out: &mut dyn Write) -> anyhow::Result<()> {
    let size: usize = review.topics.iter().map(|topic| 1 + topic.groups.len()).sum();
    let on_demand = served.filter(|_| size > SMALL_REVIEW);
    let lists = Lists::new(review, on_demand.map_or(&Extent::Whole, |served| &served.extent));
    let (topics, groups) = (lists.topics(), lists.groups());
    let overview = overview(&lists, served, on_demand.is_some(), (topics.total, groups.total));

    let templates = templates()?;
    let page = templates.get_template("page.html")?.render(overview)?;
    let mut pieces = page.splitn(3, ROWS);
    let mut put = |html: &str| out.write_all(escape::visible_lines(html).as_bytes());
    put(pieces.next().unwrap_or_default())?;
    let row = templates.get_template("topic.html")?;
    for (rank, topic) in topics.items {
        let details =
            on_demand.is_none().then(|| topic::details(topic, review, review.topics.len()));
        put(&row.render(topic::row(topic, rank, review, details))?)?;
    }
    put(pieces.next().unwrap_or_default())?;
    let row = templates.get_template("group.html")?;
    let with_cards = on_demand.is_none() || matches!(lists.extent, Extent::Group(_));
    for (rank, group) in groups.items {
        put(&row.render(topic::group_row(group, rank, with_cards))?)?;
    }
    put(pieces.next().unwrap_or_default())?;
    Ok(put("\n")?)
}

fn templates() -> anyhow::Result<Environment<'static>> {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    let sources = [
        ("page.html", include_str!("page.html")),
        ("task.html", include_str!("task.html")),
        ("topic.html", include_str!("topic.html")),
        ("details.html", include_str!("details.html")),
        ("group.html", include_str!("group.html")),
        ("parts.html", include_str!("parts.html")),
    ];
    for (name, source) in sources {
        // Indentation, thousands of times over, would be a tenth of the page.
        templates.add_template_owned(name, source.lines().map(str::trim).collect::<String>())?;
    }
    let script = [
        include_str!("charts.js"),
        include_str!("view.js"),
        include_str!("focus.js"),
        include_str!("daemon.js"),
        include_str!("show.js"),
        include_str!("page.js"),
    ];
    templates.add_global("script", Value::from_safe_string(script.concat()));
    templates.add_global("style", Value::from_safe_string(include_str!("page.css").to_owned()));
    templates.add_filter("label", label);
    templates.add_filter("prose", |text: &str| {
        escape::clipped(text, escape::LONGEST_PROSE).into_owned()
    });
    templates.add_filter("parts", parts);
    templates.add_filter("link", |name: &str, kind: &str| format!("#{kind}={}", key(name)));
    templates.add_filter("key", key);
    Ok(templates)
}

/// A name as the page's address has it. Unlike the name on show, it has every character as it is.
fn key(name: &str) -> String {
    form_urlencoded::byte_serialize(name.as_bytes()).collect()
}

/// A name in the pieces between which a line may break. Only one that no topic can have is cut short.
fn parts(name: &str) -> Vec<String> {
    let name = escape::clipped(name, LONGEST_TOPIC);
    let pieces = name.split_inclusive(['.', '_']).map(|piece| piece.chars().collect::<Vec<_>>());
    pieces
        .flat_map(|piece| piece.chunks(LONGEST_PART).map(String::from_iter).collect::<Vec<_>>())
        .collect()
}

/// `under_partitioned` as `Under-partitioned`.
fn label(name: &str) -> String {
    let mut words = name.replace('_', " ");
    for prefix in ["under ", "over p", "non "] {
        words = words.replace(prefix, &prefix.replace(' ', "-"));
    }
    match words.split_at_checked(1) {
        Some(("o", rest)) if rest.starts_with('k') => words.replacen("ok", "OK", 1),
        Some((first, rest)) => first.to_uppercase() + rest,
        None => words,
    }
}

fn overview(
    lists: &Lists,
    served: Option<&Served>,
    is_partial: bool,
    (topics, groups): (usize, usize),
) -> Value {
    let (review, is_whole) = (lists.review, *lists.extent == Extent::Whole);
    let mut owned: BTreeMap<&str, Vec<&TopicReview>> = BTreeMap::new();
    for topic in &review.topics {
        review.owners(topic).into_iter().for_each(|it| owned.entry(it).or_default().push(topic));
    }
    let owners = owned.keys().copied().take(if is_whole { usize::MAX } else { FIRST_OWNERS });
    let owners: Vec<&str> = owners.collect();
    let scopes =
        owned.into_iter().filter(|_| is_whole).map(|(it, all)| (it, Scope::owned(review, all)));
    let scopes = [("", Scope::all(review))].into_iter().chain(scopes);
    let scopes: Vec<_> = scopes.map(|(owner, it)| (owner, it.headline(), it.tiles())).collect();
    let changes = review.changes.as_ref().filter(|_| review.imported.is_none());
    let readers = review.topics.iter().flat_map(|topic| &topic.groups);
    context! {
        served => served.is_some(),
        form => Serde(served.map(|served| &served.form)),
        refusal => Serde(served.and_then(|served| served.refusal.as_ref())),
        extent => match lists.extent {
            Extent::First => "first".to_owned(),
            Extent::Group(name) => format!("group={}", key(name)),
            Extent::Topic(name) => format!("topic={}", key(name)),
            Extent::Whole => "whole".to_owned(),
        },
        is_partial,
        cluster => Serde(summary::cluster(review)),
        time => review.time.rfc3339(),
        known => review.sampling.last_sample.is_some(),
        broker_count => Serde(review.brokers),
        banners => Serde(summary::banners(review)),
        scopes => Serde(scopes),
        owners => Serde(owners),
        agenda => Serde(lists.agenda()),
        changes => Serde(changes.map(|changes| lists.changes(changes))),
        changes_lead => Serde(changes.map(agenda::changes_lead)),
        accepted => Serde(lists.accepted()),
        topic_statuses => Serde(standing::counts(review.topics.iter().map(standing::of_topic))),
        group_statuses => Serde(standing::counts(readers.map(standing::of_group))),
        savings => Serde(lists.savings()),
        savings_lead => savings::lead(review),
        savings_by_owner => Serde(tables::savings(review)),
        topic_count => topics,
        group_count => groups,
        brokers => Serde(review.cluster.total.map(|_| tables::brokers(&review.cluster))),
        outlook => Serde(tables::outlook(review)),
        gauges => Serde(gauges(&review.cluster)),
        budget_verdict => tables::budget_verdict(&review.cluster),
        broker_notes => tables::broker_notes(&review.cluster),
        findings => Serde(lists.findings()),
    }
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
