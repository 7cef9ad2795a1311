//! The review as JSON and as a page.

use std::io::{self, Write};
use std::sync::Arc;

use flate2::read::GzDecoder;
use hyper::StatusCode;
use hyper::http::request::Parts;
use partwise_core::model::review::Review;
use partwise_core::pipeline::Snapshot;

use super::Site;
use super::body::{self, Place};
use super::query::{Query, Question};
use super::routes::{Refusal, Response, encoded};
use super::workshop::{Packed, at_once, busy, failed};
use crate::output::report::{self, Extent, Served};

const JSON: &str = "application/json";
const HTML: &str = "text/html; charset=utf-8";

pub async fn json(site: &Site, request: &Parts) -> Result<Response, Refusal> {
    let (place, query) = admit(site, request)?;
    let published = site.published.clone();
    if query.asks_nothing() {
        let write = move |output: &mut dyn Write| {
            let review = published.read().snapshot.review;
            write_json(&review, output)
        };
        return Ok(encoded(request, JSON, |gzip| body::streamed(gzip, place, write)));
    }
    let make = move || {
        let review = answer(&published.read().snapshot, &query);
        let review = review.map_err(|cause| (StatusCode::BAD_REQUEST, cause))?;
        let bytes = body::packed(|output| Ok(write_json(&review, output)?)).map_err(failed)?;
        Ok(Packed { status: StatusCode::OK, bytes })
    };
    Ok(send(request, JSON, place, site.workshop.in_turn(make).await?))
}

pub async fn page(site: &Site, request: &Parts) -> Result<Response, Refusal> {
    let (place, query) = admit(site, request)?;
    let answer = if !query.asks_nothing() || query.extent != Extent::First || query.is_to_save {
        let published = site.published.clone();
        site.workshop.in_turn(move || make_page(published.read().snapshot, query)).await?
    } else if query.details_of.is_some() {
        let snapshot = site.published.read().snapshot;
        (at_once(move || make_page(snapshot, query)).await?, None)
    } else {
        let snapshot = site.published.read().snapshot;
        let review = snapshot.review.clone();
        (site.workshop.page_of(&review, move || make_page(snapshot, query)).await?, None)
    };
    Ok(send(request, HTML, place, answer))
}

/// Gives the client a place among the readers, and reads its query.
fn admit(site: &Site, request: &Parts) -> Result<(Place, Query), Refusal> {
    let place = site.readers.clone().try_acquire_owned().map_err(|_| busy())?;
    Ok((Some(place), Query::parse(request.uri.query().unwrap_or_default())))
}

fn answer(snapshot: &Snapshot, query: &Query) -> Result<Arc<Review>, String> {
    let question = query.question(&snapshot.review)?;
    let filter = query.filter(&snapshot.review)?;
    let mut review = match question {
        Question::Latest => snapshot.review.clone(),
        Question::Since(seconds) => Arc::new(snapshot.since(seconds)),
        Question::WhatIf(question) => Arc::new(snapshot.what_if(question)),
    };
    if !filter.is_empty() {
        filter.apply(Arc::make_mut(&mut review));
    }
    Ok(review)
}

fn write_json(review: &Review, output: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer(&mut *output, review)?;
    writeln!(output)
}

/// A question that is refused gets the real review, with the cause and the form as it was typed.
fn make_page(snapshot: Snapshot, query: Query) -> Result<Packed, Refusal> {
    let (status, review, refusal) = match answer(&snapshot, &query) {
        Ok(review) => (StatusCode::OK, review, None),
        Err(cause) => (StatusCode::BAD_REQUEST, snapshot.review, Some(cause)),
    };
    let served = Served { extent: query.extent, form: query.form, refusal };
    let bytes = body::packed(|output| match &query.details_of {
        Some(topic) => report::served_topic(&review, topic, output),
        None if query.is_to_save => report::saved_page(&review, output),
        None => report::served_page(&review, &served, output),
    });
    Ok(Packed { status, bytes: bytes.map_err(failed)? })
}

/// Sends a finished answer, and unpacks it on the way for a client that takes no gzip.
fn send(
    request: &Parts,
    content_type: &'static str,
    place: Place,
    (Packed { status, bytes }, room): (Packed, Place),
) -> Response {
    let mut response = encoded(request, content_type, |gzip| {
        body::streamed(false, place, move |output| {
            let _room = room;
            if gzip {
                output.write_all(&bytes)
            } else {
                io::copy(&mut GzDecoder::new(&bytes[..]), output).map(drop)
            }
        })
    });
    *response.status_mut() = status;
    response
}
