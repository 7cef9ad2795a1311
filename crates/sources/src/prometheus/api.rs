//! Sends queries to Prometheus' HTTP API, in pieces that are small enough for the server to answer.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use partwise_core::model::time::{DAY, MINUTE, Seconds, Time};
use serde::Deserialize;
use ureq::http::StatusCode;

use super::promql::Selector;
use super::series::{Labels, Point, Series};
use super::settings::PrometheusSettings;
use crate::io::http::{self, Proxy, Trust};

/// Twice what the largest piece that is planned takes.
const MAX_BODY_BYTES: u64 = 96 << 20;
/// Mimir cuts a longer range without saying so.
const LONGEST_PIECE: Seconds = DAY + 60.0 * MINUTE;
/// Prometheus refuses more than 11,000 steps.
const MOST_STEPS: f64 = 10_000.0;
/// So many timeouts in a row are a server that is down, and not a query that is too large.
const MOST_TIMEOUTS: u32 = 3;
/// What Prometheus, Thanos, Mimir and VictoriaMetrics say of a query that passes a limit.
const LIMITS: [&str; 6] =
    ["too many", "exceed", "limit", "cannot select more", "memory", "too large"];

pub struct Api {
    settings: PrometheusSettings,
    root: String,
    agent: ureq::Agent,
    /// By query: the longest span that the server has not refused.
    longest: BTreeMap<String, Seconds>,
    timeouts: u32,
}

/// Why a query got no answer.
enum Failure {
    /// A shorter span may work.
    TooLarge(String),
    TimedOut,
    Other(String),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    status: String,
    error: String,
    data: Data,
    warnings: Vec<String>,
    /// VictoriaMetrics' way to say that a storage node did not answer.
    #[serde(rename = "isPartial")]
    is_partial: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Data {
    result: Vec<Series>,
}

impl Api {
    /// Sends nothing yet. Fails if the settings are unusable.
    pub fn new(settings: &PrometheusSettings) -> Result<Api> {
        let root = settings.url.as_ref().context("prometheus.url is not set")?.to_string();
        let trust = settings.ca_file.clone().map_or(Trust::System, Trust::Path);
        let agent = settings
            .request_headers()
            .and_then(|_| http::client(&root, &trust, Proxy::FromEnv, settings.timeout))
            .context("the login to Prometheus")?;
        Ok(Api { settings: settings.clone(), root, agent, longest: BTreeMap::new(), timeouts: 0 })
    }

    pub fn settings(&self) -> &PrometheusSettings {
        &self.settings
    }

    /// An error that says which server it is about.
    pub fn error(&self, cause: impl std::fmt::Display) -> anyhow::Error {
        anyhow!("Prometheus at {}: {cause}", self.root)
    }

    /// The expression's values at `from`, and every `step` after it up to `to`.
    pub fn range(
        &mut self,
        query: &str,
        from: Time,
        to: Time,
        step: Seconds,
    ) -> Result<Vec<Series>> {
        let longest = (MOST_STEPS * step).min(LONGEST_PIECE);
        self.in_pieces(query, (from, to + step / 2.0), (step, longest), |api, start, end| {
            let last = start + ((end - start) / step - 0.5).floor().max(0.0) * step;
            let span = [("start", start.0), ("end", last.0), ("step", step)];
            api.ask("query_range", query, &span)
        })
    }

    /// The samples as they were scraped, after `from` and up to `to`. A range query would repeat them
    /// on a grid of its own, which fakes stalls and bursts.
    pub fn raw(&mut self, series: &Selector, from: Time, to: Time) -> Result<Vec<Series>> {
        self.in_pieces(
            &series.to_string(),
            (from, to),
            (MINUTE, LONGEST_PIECE),
            |api, start, end| {
                let mut found =
                    api.ask("query", &series.over(end - start + 1.0), &[("time", end.0 + 0.5)])?;
                let within = |point: &Point| start < point.time && point.time <= end;
                found.iter_mut().for_each(|series| series.points.retain(within));
                Ok(found)
            },
        )
    }

    /// Joins the answers for pieces of the span, which are multiples of `unit` and no longer than `longest`.
    fn in_pieces(
        &mut self,
        query: &str,
        (mut from, to): (Time, Time),
        (unit, longest): (Seconds, Seconds),
        ask: impl Fn(&Api, Time, Time) -> Result<Vec<Series>, Failure>,
    ) -> Result<Vec<Series>> {
        let mut joined: BTreeMap<Labels, Vec<Point>> = BTreeMap::new();
        while from < to {
            let allowed = self.longest.get(query).map_or(longest, |known| known.min(longest));
            let end = to.min(from + (allowed / unit).floor().max(1.0) * unit);
            let cause = match ask(self, from, end) {
                Ok(found) => {
                    for series in found.into_iter().filter(|series| !series.points.is_empty()) {
                        joined.entry(series.labels).or_default().extend(series.points);
                    }
                    (from, self.timeouts) = (end, 0);
                    continue;
                }
                Err(Failure::Other(cause)) => return Err(self.error(cause)),
                Err(Failure::TimedOut) => {
                    self.timeouts += 1;
                    let cause = no_answer(self.settings.timeout);
                    if self.timeouts >= MOST_TIMEOUTS || end - from <= unit {
                        return Err(self.error(cause));
                    }
                    cause
                }
                Err(Failure::TooLarge(cause)) if end - from <= unit => {
                    let cure = "narrow the selector, or raise the server's limit";
                    return Err(
                        self.error(format!("even the shortest query is refused ({cause}); {cure}"))
                    );
                }
                Err(Failure::TooLarge(cause)) => cause,
            };
            tracing::debug!(cause, query, "asking Prometheus again, for a shorter span");
            self.longest.insert(query.to_owned(), (end - from) / 3.0);
        }
        Ok(joined.into_iter().map(|(labels, points)| Series { labels, points }).collect())
    }

    fn ask(
        &self,
        path: &str,
        query: &str,
        numbers: &[(&str, f64)],
    ) -> Result<Vec<Series>, Failure> {
        let headers = self.settings.request_headers();
        let headers = headers.map_err(|error| Failure::Other(format!("{error:#}")))?;
        let has_login = headers.contains_key("authorization");
        let mut request = self.agent.post(format!("{}/api/v1/{path}", self.root));
        for (name, value) in &headers {
            request = request.header(name, value);
        }
        // Thanos would otherwise leave out a store that is down, and VictoriaMetrics would leave out a
        // node, or move the span to suit its cache.
        let exact =
            [("partial_response", "false"), ("deny_partial_response", "1"), ("nocache", "1")];
        let texts = [("query", query)].into_iter().chain(exact).map(|(k, v)| (k, v.to_owned()));
        let numbers = numbers.iter().map(|(name, value)| (*name, format!("{value:.3}")));
        let mut response = request.send_form(texts.chain(numbers))?;
        let body = response.body_mut().with_config().limit(MAX_BODY_BYTES).read_to_vec()?;
        judge(response.status(), &body, has_login)
    }
}

fn judge(status: StatusCode, body: &[u8], has_login: bool) -> Result<Vec<Series>, Failure> {
    let other = |cause: String| Err(Failure::Other(cause));
    match (status.as_u16(), serde_json::from_slice::<Answer>(body)) {
        // The body is not quoted: a proxy may repeat the login in it.
        (401 | 403, _) if has_login => other(format!("it refused the login ({status})")),
        (401 | 403, _) => other(format!(
            "it asks for a login ({status}): a user and password, a bearer token, or for Mimir the header X-Scope-OrgID"
        )),
        (200, Ok(answer)) if answer.status == "success" => {
            // Notes on how an expression is written come as warnings too.
            match answer.warnings.iter().find(|warning| !warning.starts_with("PromQL ")) {
                Some(warning) => {
                    other(format!("its answer is partial, so it is not used: {warning:.300}"))
                }
                None if answer.is_partial => {
                    other("its answer is partial, so it is not used".into())
                }
                None => Ok(answer.data.result),
            }
        }
        (_, Ok(Answer { error, .. })) if !error.is_empty() => {
            let words = error.to_lowercase();
            if ["timed out", "timeout", "deadline"].iter().any(|sign| words.contains(sign)) {
                Err(Failure::TimedOut)
            } else if status != 429 && LIMITS.iter().any(|sign| words.contains(sign)) {
                Err(Failure::TooLarge(format!("{error:.300}")))
            } else {
                other(format!("it refused a query ({status}): {error:.300}"))
            }
        }
        (504, _) => Err(Failure::TimedOut),
        (429 | 500.., _) => other(format!("it is not ready, or overloaded ({status})")),
        (300..=399, _) => {
            other(format!("it redirects ({status}); give the address that it leads to"))
        }
        _ => other(format!("that is not Prometheus' query API ({status}); check the path")),
    }
}

fn no_answer(timeout: Duration) -> String {
    format!("queries time out (prometheus.timeout is {})", humantime::format_duration(timeout))
}

impl From<ureq::Error> for Failure {
    fn from(error: ureq::Error) -> Failure {
        match error {
            ureq::Error::Timeout(_) => Failure::TimedOut,
            ureq::Error::BodyExceedsLimit(_) => Failure::TooLarge(error.to_string()),
            ureq::Error::NativeTls(ref cause) if http::is_untrusted(&error) => {
                let cure = "prometheus.ca_file or --ca-file names the authority";
                Failure::Other(format!("its certificate is not trusted ({cause}); {cure}"))
            }
            ureq::Error::Io(cause) => Failure::Other(format!("no answer: {cause}")),
            _ => Failure::Other(format!("no answer: {error}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(status: u16, body: &str) -> String {
        match judge(StatusCode::from_u16(status).unwrap(), body.as_bytes(), true) {
            Ok(series) => format!("{} series", series.len()),
            Err(Failure::TooLarge(_) | Failure::TimedOut) => "shrink".to_owned(),
            Err(Failure::Other(cause)) => cause,
        }
    }

    #[test]
    fn a_partial_answer_is_never_used_and_a_note_on_style_is_ignored() {
        let with = |extra: &str| {
            let data = r#""data":{"result":[{"metric":{},"values":[[1,"NaN"]]}]}"#;
            outcome(200, &format!(r#"{{"status":"success",{data},{extra}}}"#))
        };
        assert_eq!(
            with(r#""warnings":["PromQL info: metric might not be a counter"]"#),
            "1 series"
        );
        assert!(with(r#""warnings":["store 10.0.0.1 is down"]"#).contains("partial"));
        assert!(with(r#""isPartial":true"#).contains("partial"));
    }

    #[test]
    fn limits_shrink_a_query_and_other_refusals_are_named() {
        let error =
            |status, text| outcome(status, &format!(r#"{{"status":"error","error":"{text}"}}"#));
        assert_eq!(error(422, "query processing would load too many samples"), "shrink");
        assert_eq!(error(503, "query timed out in expression evaluation"), "shrink");
        assert!(error(429, "too many outstanding requests").contains("refused a query"));
        assert_eq!(
            outcome(401, "Bearer hunter2 is wrong"),
            "it refused the login (401 Unauthorized)"
        );
        assert!(outcome(200, "<html>").contains("not Prometheus' query API"));
    }
}
