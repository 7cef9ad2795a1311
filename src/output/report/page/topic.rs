//! One topic on the page: its row, and the details that open under it.

use minijinja::value::Serde;
use minijinja::{Value, context};
use serde::Serialize;

use super::{charts, owners};
use crate::model::capacity::Date;
use crate::model::review::{Headroom, Review, Status, TopicReview};
use crate::model::units::number;
use crate::output::report::tables::{self, UNKNOWN};
use crate::output::report::{checklist, reasoning};

/// A cell's text, and the number by which it sorts.
#[derive(Serialize)]
struct Figure(String, Option<f32>);

fn figure(value: Option<f64>, write: impl Fn(f64) -> String) -> Figure {
    Figure(value.map_or_else(|| UNKNOWN.to_owned(), write), value.map(|value| value as f32))
}

pub(super) fn view(topic: &TopicReview, review: &Review) -> Value {
    let today = Date(review.time.day());
    let forecast = topic.capacity.forecast;
    let days = forecast.and_then(tables::days_left);
    let (headroom, headroom_text) = tables::headroom(topic).unzip();
    let after = topic.recommended.unwrap_or(topic.partitions);
    let figures = [
        figure(Some(f64::from(topic.partitions)), |_| tables::change(topic.partitions, after)),
        figure(topic.peak_messages_per_second, number),
        figure(headroom, |_| headroom_text.clone().unwrap_or_default()),
        figure(tables::largest_lag(topic).map(|lag| lag as f64), number),
        figure(forecast.and_then(|forecast| forecast.monthly_growth), tables::signed),
        figure(days.map(f64::from), |_| forecast.and_then(tables::runs_out).unwrap_or_default()),
    ];
    let notes = topic.groups.iter().filter(|group| group.explanation != topic.explanation);
    context! {
        name => &*topic.topic,
        status => topic.status.name(),
        rank => Status::ALL.iter().position(|status| *status == topic.status),
        stale => topic.stale,
        likely_short => topic.headroom == Headroom::LikelyShort,
        stalled => topic.groups.iter().any(|group| group.stalled),
        owner => topic.owner.as_deref(),
        owners => owners(Some(topic), review),
        figures => Serde(figures),
        explanation => topic.explanation.as_str(),
        charts => Serde(charts::for_topic(topic, today, review.topics.len())),
        arithmetic => Serde(reasoning::arithmetic(topic)),
        evidence => Serde(reasoning::evidence(topic)),
        groups => Serde(tables::groups(std::slice::from_ref(topic))),
        notes => Serde(notes.map(|group| &group.explanation).collect::<Vec<_>>()),
        findings => Serde(&topic.findings),
        checklist => Serde(checklist::answers(topic, today)),
    }
}
