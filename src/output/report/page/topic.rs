//! One topic on the page: its row, its groups' rows, and the details that open under it.

use minijinja::value::Serde;
use minijinja::{Value, context};
use partwise_core::model::capacity::Date;
use partwise_core::model::review::{Review, TopicReview};
use partwise_core::model::units::{duration, number, percent};
use serde::Serialize;

use super::charts::{self, FEWEST_POINTS};
use super::standing::Standing;
use super::week;
use crate::output::report::agenda::{known_since, verdict};
use crate::output::report::tables::{self, GroupRow, UNKNOWN};
use crate::output::report::{checklist, reasoning};

/// The most groups and findings in a topic's details. The page's own lists have them all.
const MOST_LISTED: usize = 30;
const MOST_VERDICTS: usize = 3;

/// A cell's text, and the number by which it sorts.
#[derive(Serialize)]
struct Figure(String, Option<f32>);

fn figure(value: Option<f64>, write: impl Fn(f64) -> String) -> Figure {
    Figure(value.map_or_else(|| UNKNOWN.to_owned(), write), value.map(|value| value as f32))
}

/// A figure that has its text already.
fn written(value: Option<f64>, text: Option<String>) -> Figure {
    figure(value.filter(|_| text.is_some()), |_| text.clone().unwrap_or_default())
}

pub(super) fn row(
    topic: &TopicReview,
    rank: usize,
    review: &Review,
    details: Option<Value>,
) -> Value {
    let forecast = topic.capacity.forecast;
    let days = forecast.and_then(tables::days_left);
    let (headroom, headroom_text) = tables::headroom(topic).unzip();
    let partitions = tables::change(topic.partitions, topic.planned_partitions());
    let figures = [
        written(Some(topic.partitions.into()), Some(partitions)),
        written(topic.sized_peak(), tables::peak(topic)),
        written(headroom, headroom_text),
        figure(tables::largest_lag(topic).map(|lag| lag as f64), number),
        figure(forecast.and_then(|forecast| forecast.monthly_growth), tables::signed),
        written(days.map(f64::from), forecast.and_then(tables::runs_out)),
    ];
    context! {
        topic => &*topic.topic,
        standing => Serde(Standing::of_topic(review, topic, rank)),
        owner => topic.owner.as_deref(),
        owners => Serde(review.owners(topic)),
        figures => Serde(figures),
        details,
    }
}

pub(super) fn group_row((review, topic, group): GroupRow, rank: usize, with_card: bool) -> Value {
    let summary = review.group(&group.group);
    let time = group.processing_time();
    // The count of a group that has slowed goes by its earlier time, and would belie how busy it is.
    let needs = group.recommended_consumers.filter(|_| group.earlier_processing_seconds.is_none());
    let figures = [
        written(Some(group.consumers().into()), Some(tables::members(group))),
        written(needs.map(f64::from), tables::needed_consumers(group)),
        figure(summary.and_then(|summary| summary.utilization), percent),
        figure(group.lag.map(|lag| lag as f64), number),
        written(group.lag_seconds, tables::behind(group)),
        written(time.and_then(|it| it.likely().or(it.upper)), time.and_then(tables::processing)),
    ];
    context! {
        group => &*group.group,
        topic => &*topic.topic,
        standing => Serde(Standing::of_group(review, topic, group, rank)),
        owner => review.group_owner(&group.group).or(topic.owner.as_deref()),
        figures => Serde(figures),
        card => with_card.then(|| card((review, topic, group))),
    }
}

/// What the group's own view shows of it on this topic, besides its tasks.
fn card((review, topic, group): GroupRow) -> Value {
    let actions = topic.capacity.actions.iter();
    let mut tasks = actions.filter(|action| action.group.as_ref() == Some(&group.group));
    let enough = tasks.clone().find_map(|action| action.processing_seconds);
    let is_told = tasks.next().is_some();
    let sentences = [
        group.cause.clone().filter(|_| !is_told),
        (!is_told).then(|| group.explanation.clone()),
        group.max_lag_seconds.map(|limit| format!("It may be at most {} behind.", duration(limit))),
    ];
    let is_alone = topic.groups.len() == 1;
    let charts = [
        charts::lag(
            topic,
            if is_alone { "Its lag" } else { "Lag of the topic's slowest group" },
            FEWEST_POINTS,
        ),
        charts::time_for_a_message(group, enough, review.time),
    ];
    context! {
        sentences => Serde(Vec::from_iter(sentences.into_iter().flatten())),
        charts => Serde(Vec::from_iter(charts.into_iter().flatten())),
        week => Serde(week::of(&group.group, review)),
    }
}

/// `topics` is how many share the page with their details.
pub(super) fn details(topic: &TopicReview, review: &Review, topics: usize) -> Value {
    let today = Date(review.time.day());
    let mut groups = tables::group_rows(review, std::slice::from_ref(topic));
    groups.truncate(MOST_LISTED);
    let arithmetic = [reasoning::arithmetic(topic), reasoning::evidence(topic)].concat();
    let findings = &topic.findings[..topic.findings.len().min(MOST_LISTED)];
    context! {
        name => &*topic.topic,
        explanation => (!topic.needs_work()).then_some(topic.explanation.as_str()),
        since => known_since(review, topic.since(None)).map(|since| since.to_string()),
        verdicts => Serde(topic.capacity.verdicts.iter().take(MOST_VERDICTS).map(verdict).collect::<Vec<_>>()),
        charts => Serde(charts::for_topic(topic, today, topics)),
        arithmetic => Serde(arithmetic),
        groups => Serde(tables::groups(&groups, false)),
        group_names => Serde(groups.iter().map(|(.., group)| &group.group).collect::<Vec<_>>()),
        findings => Serde(findings),
        cut => topic.groups.len().max(topic.findings.len()) > MOST_LISTED,
        checklist => Serde(checklist::answers(topic, today)),
    }
}
