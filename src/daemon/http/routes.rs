//! What each path answers. All of it comes from what the sampling loop has published.

use hyper::header::{self, HeaderName, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};

use super::body::{self, Body};
use super::{Site, check, review};
use crate::daemon::published::Latest;
use crate::output::metrics::{self, Scrape};
use crate::schemas::Schema;

pub type Response = hyper::Response<Body>;
/// A status and the line that explains it.
pub type Refusal = (StatusCode, String);

/// The page loads nothing from elsewhere, and a name that slipped its escaping could send nothing away.
const CONTENT_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; \
                              img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'";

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
            Ok(encoded(request, metrics::CONTENT_TYPE, |gzip| {
                body::streamed(gzip, None, move |output| {
                    metrics::write(
                        &Scrape { review: &review, stats: &stats, per_partition },
                        output,
                    )
                })
            }))
        }
        "/api/v1/review" => review::json(site, request).await,
        "/api/v1/check" => Ok(json(&check::answer(site, request)?)),
        "/api/v1/schemas/review.json" => Ok(json(Schema::Review.text())),
        "/api/v1/schemas/config.json" => Ok(json(Schema::Config.text())),
        "" => review::page(site, request).await,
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

fn plain(status: StatusCode, line: &str) -> Response {
    let mut response = Response::new(body::text(format!("{line}\n")));
    *response.status_mut() = status;
    set(&mut response, header::CONTENT_TYPE, "text/plain; charset=utf-8");
    response
}

fn json(text: &str) -> Response {
    let mut response = plain(StatusCode::OK, text.trim_end());
    set(&mut response, header::CONTENT_TYPE, "application/json");
    response
}

/// An answer whose body is told whether to compress itself.
pub fn encoded(
    request: &Parts,
    content_type: &'static str,
    body: impl FnOnce(bool) -> Body,
) -> Response {
    let lists = request.headers.get_all(header::ACCEPT_ENCODING).into_iter();
    let gzip = lists.filter_map(|list| list.to_str().ok()).any(accepts_gzip);
    let mut response = Response::new(body(gzip));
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
