//! What each path answers. All of it comes from what the sampling loop has published.

use std::io::{self, Write};
use std::sync::Arc;

use hyper::header::{self, HeaderName, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};
use tokio::task::spawn_blocking;

use super::body::{self, Body};
use super::{Site, what_if};
use crate::daemon::published::Latest;
use crate::model::policy::WhatIf;
use crate::output::metrics::{self, Scrape};
use crate::output::report;

type Response = hyper::Response<Body>;
/// A status and the line that explains it.
type Refusal = (StatusCode, String);

/// The page loads nothing from elsewhere, and a name that slipped its escaping could send nothing away.
const CONTENT_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; \
                              img-src data:; form-action 'self'; base-uri 'none'";

#[derive(Clone, Copy, PartialEq)]
enum View {
    Page,
    Json,
}

pub async fn respond(site: &Site, request: &Parts) -> Response {
    let routed = route(site, request).await;
    let mut response = routed.unwrap_or_else(|(status, line)| plain(status, &line));
    match response.status() {
        StatusCode::UNAUTHORIZED => {
            set(
                &mut response,
                header::WWW_AUTHENTICATE,
                r#"Basic realm="partwise", charset="UTF-8""#,
            );
        }
        StatusCode::METHOD_NOT_ALLOWED => set(&mut response, header::ALLOW, "GET, HEAD"),
        _ => {}
    }
    set(&mut response, header::CACHE_CONTROL, "no-store");
    set(&mut response, header::X_CONTENT_TYPE_OPTIONS, "nosniff");
    set(&mut response, header::CONTENT_SECURITY_POLICY, CONTENT_POLICY);
    response
}

async fn route(site: &Site, request: &Parts) -> Result<Response, Refusal> {
    if ![Method::GET, Method::HEAD].contains(&request.method) {
        return Err((StatusCode::METHOD_NOT_ALLOWED, "only GET and HEAD are served".into()));
    }
    let rules = site.rules();
    let admitted = rules.login.as_ref().is_none_or(|login| login.admits(&request.headers));
    match request.uri.path().trim_end_matches('/') {
        // An orchestrator's probes have no password.
        "/healthz" => health(&site.published.read()),
        "/readyz" => readiness(&site.published.read(), admitted),
        _ if !admitted => {
            Err((StatusCode::UNAUTHORIZED, "a user name and password are needed".into()))
        }
        "/metrics" => {
            let Latest { snapshot, mut stats, .. } = site.published.read();
            stats.external_url.clone_from(&rules.external_url);
            let (review, per_partition) = (snapshot.review, rules.per_partition);
            Ok(streamed(request, metrics::CONTENT_TYPE, move |output| {
                metrics::write(&Scrape { review: &review, stats: &stats, per_partition }, output)
            }))
        }
        "/api/v1/review" => review(site, request, View::Json).await,
        "" => review(site, request, View::Page).await,
        _ => Err((
            StatusCode::NOT_FOUND,
            "not found; try /, /metrics, /api/v1/review, /healthz or /readyz".into(),
        )),
    }
}

fn health(posted: &Latest) -> Result<Response, Refusal> {
    if posted.is_alive() {
        return Ok(plain(StatusCode::OK, "ok"));
    }
    Err((StatusCode::SERVICE_UNAVAILABLE, "the sampling loop is stuck".into()))
}

/// The cause names brokers, so it is only for those who may see the review.
fn readiness(posted: &Latest, admitted: bool) -> Result<Response, Refusal> {
    health(posted)?;
    if posted.stats.is_fresh() {
        return Ok(plain(StatusCode::OK, "ready"));
    }
    let cause = posted.stats.sampling.last_error.as_ref().filter(|_| admitted);
    let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
    Err((StatusCode::SERVICE_UNAVAILABLE, format!("no fresh sample from Kafka{cause}")))
}

async fn review(site: &Site, request: &Parts, view: View) -> Result<Response, Refusal> {
    let query = request.uri.query().unwrap_or_default().to_owned();
    if view == View::Json && query.is_empty() {
        let review = site.published.read().snapshot.review;
        return Ok(streamed(request, "application/json", move |output| json(&review, output)));
    }
    let turn = site.heavy.clone().acquire_owned().await.map_err(failed)?;
    let snapshot = site.published.read().snapshot;
    // The turn moves with the work, which goes on even if the client has left.
    let work = spawn_blocking(move || {
        let question = what_if::parse(&query).map_err(|cause| (StatusCode::BAD_REQUEST, cause))?;
        let asked = question != WhatIf::default() && !snapshot.review.topics.is_empty();
        let review = if asked { Arc::new(snapshot.what_if(question)) } else { snapshot.review };
        let page = (view == View::Page)
            .then(|| report::served_page(&review))
            .transpose()
            .map_err(failed)?;
        Ok((turn, review, page))
    });
    let (turn, review, page) = work.await.map_err(failed)??;
    let content_type = if page.is_some() { "text/html; charset=utf-8" } else { "application/json" };
    Ok(streamed(request, content_type, move |output| {
        let _until_sent = turn;
        match page {
            Some(page) => output.write_all(page.as_bytes()),
            None => json(&review, output),
        }
    }))
}

fn json(review: &crate::model::review::Review, output: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer(&mut *output, review)?;
    writeln!(output)
}

fn failed(error: impl std::fmt::Display) -> Refusal {
    tracing::error!("cannot answer a request: {error:#}");
    (StatusCode::INTERNAL_SERVER_ERROR, "the answer could not be made; the log says why".into())
}

fn plain(status: StatusCode, line: &str) -> Response {
    let mut response = Response::new(body::text(format!("{line}\n")));
    *response.status_mut() = status;
    set(&mut response, header::CONTENT_TYPE, "text/plain; charset=utf-8");
    response
}

fn streamed<W>(request: &Parts, content_type: &'static str, write: W) -> Response
where
    W: FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static,
{
    let lists = request.headers.get_all(header::ACCEPT_ENCODING).into_iter();
    let gzip = lists.filter_map(|list| list.to_str().ok()).any(accepts_gzip);
    let mut response = Response::new(body::streamed(gzip, write));
    set(&mut response, header::CONTENT_TYPE, content_type);
    set(&mut response, header::VARY, "Accept-Encoding");
    if gzip {
        set(&mut response, header::CONTENT_ENCODING, "gzip");
    }
    response
}

/// `gzip;q=0` is a refusal.
fn accepts_gzip(encodings: &str) -> bool {
    encodings.to_lowercase().replace(' ', "").split(',').any(|item| {
        let (name, weight) = item.split_once(";q=").unwrap_or((item, "1"));
        name == "gzip" && weight.parse().is_ok_and(|weight: f32| weight > 0.0)
    })
}

fn set(response: &mut Response, name: HeaderName, value: &'static str) {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
}
