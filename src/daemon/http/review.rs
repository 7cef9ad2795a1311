//! The review as JSON and as a page. Whatever takes work waits for its turn.

use std::io::{self, Write};
use std::sync::Arc;

use hyper::StatusCode;
use hyper::http::request::Parts;
use partwise_core::model::review::Review;
use partwise_core::pipeline::Snapshot;
use tokio::task::spawn_blocking;

use super::Site;
use super::body::{self, Place};
use super::query::{Query, Question};
use super::routes::{Refusal, Response, encoded};
use crate::output::report::{self, Served};

pub async fn json(site: &Site, request: &Parts) -> Result<Response, Refusal> {
    let (place, _, question) = admit(site, request).await?;
    let question = question.map_err(|cause| (StatusCode::BAD_REQUEST, cause))?;
    let (is_ready, published) = (question == Question::Latest, site.published.clone());
    let write = move |output: &mut dyn Write| {
        let review = answer(published.read().snapshot, question);
        serde_json::to_writer(&mut *output, &review)?;
        writeln!(output)
    };
    Ok(encoded(request, "application/json", |gzip| match is_ready {
        true => body::streamed(gzip, place, write),
        false => body::made_in_turn(gzip, place, site.json_turns.clone(), write),
    }))
}

/// A question that is refused gets the real review, with the cause and the form as it was typed.
pub async fn page(site: &Site, request: &Parts) -> Result<Response, Refusal> {
    let (place, Query { form, extent, details_of, .. }, question) = admit(site, request).await?;
    let status = if question.is_ok() { StatusCode::OK } else { StatusCode::BAD_REQUEST };
    let served = Served { extent, form, refusal: question.as_ref().err().cloned() };
    let published = site.published.clone();
    let write = move |output: &mut dyn Write| {
        let review = answer(published.read().snapshot, question.unwrap_or_default());
        let written = match details_of {
            Some(topic) => report::served_topic(&review, &topic, output),
            None => report::served_page(&review, &served, output),
        };
        written.map_err(|error| {
            error.downcast().unwrap_or_else(|error| io::Error::other(failed(error).1))
        })
    };
    let mut response = encoded(request, "text/html; charset=utf-8", |gzip| {
        body::made_in_turn(gzip, place, site.page_turns.clone(), write)
    });
    *response.status_mut() = status;
    Ok(response)
}

/// Gives the client a place among the readers, and reads its question.
async fn admit(
    site: &Site,
    request: &Parts,
) -> Result<(Place, Query, Result<Question, String>), Refusal> {
    let place = site.readers.clone().try_acquire_owned().map_err(|_| {
        let line = "too many clients are reading the review; try again in a moment";
        (StatusCode::SERVICE_UNAVAILABLE, line.to_owned())
    })?;
    let query = Query::parse(request.uri.query().unwrap_or_default());
    let review = site.published.read().snapshot.review;
    // Patterns take time to compile, and to try on every topic.
    let reading = spawn_blocking(move || {
        let question = query.question(&review);
        (Some(place), query, question)
    });
    reading.await.map_err(failed)
}

fn answer(snapshot: Snapshot, question: Question) -> Arc<Review> {
    match question {
        Question::Latest => snapshot.review,
        Question::Since(seconds) => Arc::new(snapshot.since(seconds)),
        Question::WhatIf(question) => Arc::new(snapshot.what_if(question)),
    }
}

fn failed(error: impl std::fmt::Display) -> Refusal {
    tracing::error!("cannot answer a request: {error:#}");
    (StatusCode::INTERNAL_SERVER_ERROR, "the answer could not be made; the log says why".into())
}
