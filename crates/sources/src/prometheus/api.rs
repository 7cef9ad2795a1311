//! Sends queries to Prometheus' HTTP API: in pieces that the server can answer, and again if it is busy.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use humantime::format_duration;
use partwise_core::model::time::{DAY, MINUTE, Seconds, Time};
use tracing::{debug, warn};
use ureq::http::Request;
use ureq::http::header::{AUTHORIZATION, CONTENT_TYPE};

use super::promql::Selector;
use super::reply::{self, Failure};
use super::series::{Labels, Point, Series};
use super::settings::PrometheusSettings;
use crate::io::http::{self, Proxy, Trust};
use crate::kafka::AwsSigner;

/// Mimir cuts a longer range without saying so.
const LONGEST_PIECE: Seconds = DAY + 60.0 * MINUTE;
/// Prometheus refuses more than 11,000 steps.
const MOST_STEPS: f64 = 10_000.0;
/// A piece that was shortened grows by this factor with each answer, as the cause may have passed.
const REGROWTH: f64 = 1.05;
/// This many timeouts in a row mean a server that is down, and not a query that is too large.
const MOST_TIMEOUTS: u32 = 5;
/// The wait for a busy server starts at the first, and doubles up to the second.
const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// How long one query waits for a busy server in all, unless [`Api::with_patience`] says otherwise.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Api {
    settings: PrometheusSettings,
    root: String,
    agent: ureq::Agent,
    /// For Amazon's managed Prometheus, unless the settings give another login.
    signer: Option<AwsSigner>,
    patience: Duration,
    /// By query: the span to ask for, where a longer one has failed.
    shortened: BTreeMap<String, Seconds>,
    /// Until the server has answered once, no answer means a wrong address rather than a restart.
    has_answered: bool,
}

/// How a span may be cut into pieces.
#[derive(Clone, Copy)]
struct Cutting {
    /// Each piece is a multiple of this.
    unit: Seconds,
    longest: Seconds,
}

/// The failures since the last answer.
#[derive(Default)]
struct Setbacks {
    timeouts: u32,
    waited: Duration,
}

impl Api {
    /// Sends nothing yet. Fails if the settings are unusable.
    pub fn new(settings: &PrometheusSettings) -> Result<Api> {
        let address = settings.url.as_ref().context("prometheus.url is not set")?;
        let root = address.to_string();
        let trust = settings.ca_file.clone().map_or(Trust::System, Trust::Path);
        let agent = settings
            .request_headers()
            .and_then(|_| http::client(&root, &trust, Proxy::FromEnv, settings.timeout))
            .context("the login to Prometheus")?;
        Ok(Api {
            settings: settings.clone(),
            root,
            agent,
            signer: address.aws_region().map(|region| AwsSigner::new("aps", &region)),
            patience: PATIENCE,
            shortened: BTreeMap::new(),
            has_answered: false,
        })
    }

    /// Sets how long one query waits for a busy server in all.
    pub fn with_patience(self, patience: Duration) -> Api {
        Api { patience, ..self }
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
        let cutting = Cutting { unit: step, longest: (MOST_STEPS * step).min(LONGEST_PIECE) };
        self.in_pieces(query, (from, to + step / 2.0), cutting, |api, start, end| {
            let last = start + ((end - start) / step - 0.5).floor().max(0.0) * step;
            let span = [("start", start.0), ("end", last.0), ("step", step)];
            let mut found = api.ask("query_range", query, &span)?;
            // Thanos moves the points back to multiples of the step.
            found.iter_mut().for_each(|series| series.keep_between(start - step, last + 1.0));
            Ok(found)
        })
    }

    /// The samples as they were scraped, after `from` and up to `to`. A range query would repeat them
    /// on a grid of its own, which fakes stalls and bursts.
    pub fn raw(&mut self, series: &Selector, from: Time, to: Time) -> Result<Vec<Series>> {
        let cutting = Cutting { unit: MINUTE, longest: LONGEST_PIECE };
        self.in_pieces(&series.to_string(), (from, to), cutting, |api, start, end| {
            let query = series.over(end - start + 1.0);
            let mut found = api.ask("query", &query, &[("time", end.0 + 0.5)])?;
            found.iter_mut().for_each(|series| series.keep_between(start, end));
            Ok(found)
        })
    }

    /// Joins the answers for pieces of the span. A piece that fails is asked again, and no earlier one.
    fn in_pieces(
        &mut self,
        query: &str,
        (mut from, to): (Time, Time),
        Cutting { unit, longest }: Cutting,
        ask: impl Fn(&Api, Time, Time) -> Result<Vec<Series>, Failure>,
    ) -> Result<Vec<Series>> {
        let mut joined: BTreeMap<Labels, Vec<Point>> = BTreeMap::new();
        let mut setbacks = Setbacks::default();
        while from < to {
            let allowed = self.shortened.get(query).map_or(longest, |span| span.min(longest));
            let end = to.min(from + (allowed / unit).floor().max(1.0) * unit);
            match ask(self, from, end) {
                Ok(found) => {
                    for series in found.into_iter().filter(|series| !series.points.is_empty()) {
                        joined.entry(series.labels).or_default().extend(series.points);
                    }
                    if let Some(span) = self.shortened.get_mut(query) {
                        *span *= REGROWTH;
                    }
                    from = end;
                    setbacks = Setbacks::default();
                    self.has_answered = true;
                }
                Err(failure) => {
                    let shorter = (end - from > unit).then_some((end - from) / 3.0);
                    self.recover(failure, query, shorter, &mut setbacks)?;
                }
            }
        }
        Ok(joined.into_iter().map(|(labels, points)| Series::in_order(labels, points)).collect())
    }

    /// Prepares the next attempt, or gives up. `shorter` is `None` if the piece can't be cut further.
    fn recover(
        &mut self,
        failure: Failure,
        query: &str,
        shorter: Option<Seconds>,
        setbacks: &mut Setbacks,
    ) -> Result<()> {
        let cause = match failure {
            Failure::Refused(cause) => return Err(self.error(cause)),
            Failure::NoAnswer(cause) if !self.has_answered => return Err(self.error(cause)),
            Failure::NoAnswer(cause) => return self.wait(&cause, Duration::ZERO, setbacks),
            Failure::Busy { cause, retry_after } => {
                return self.wait(&cause, retry_after, setbacks);
            }
            Failure::TooLarge(cause) if shorter.is_none() => {
                let cure = "narrow the selector, or raise the server's limit";
                let line = format!("even the shortest query is refused ({cause}); {cure}");
                return Err(self.error(line));
            }
            Failure::TooLarge(cause) => cause,
            Failure::TimedOut(cause) => {
                setbacks.timeouts += 1;
                if setbacks.timeouts >= MOST_TIMEOUTS {
                    return Err(self.error(cause));
                }
                // One timeout may be chance.
                if setbacks.timeouts == 1 {
                    return self.wait(&cause, Duration::ZERO, setbacks);
                }
                cause
            }
        };
        debug!(cause, query, "asking Prometheus again, for a shorter span");
        self.shortened.extend(shorter.map(|span| (query.to_owned(), span)));
        Ok(())
    }

    fn wait(&self, cause: &str, at_least: Duration, setbacks: &mut Setbacks) -> Result<()> {
        let wait = setbacks.waited.clamp(FIRST_WAIT, LONGEST_WAIT).max(at_least);
        setbacks.waited = setbacks.waited.saturating_add(wait);
        if setbacks.waited > self.patience {
            let patience = format_duration(self.patience);
            return Err(
                self.error(format!("{cause}, and partwise waits no longer than {patience}"))
            );
        }
        if wait >= Duration::from_secs(1) {
            warn!(cause, "asking Prometheus again in {}", format_duration(wait));
        }
        std::thread::sleep(wait);
        Ok(())
    }

    fn ask(
        &self,
        path: &str,
        query: &str,
        numbers: &[(&str, f64)],
    ) -> Result<Vec<Series>, Failure> {
        // Thanos would otherwise leave out a store that is down, and VictoriaMetrics would leave out a
        // node, or move the span to suit its cache.
        let exact =
            [("partial_response", "false"), ("deny_partial_response", "1"), ("nocache", "1")];
        let texts = [("query", query)].into_iter().chain(exact).map(|(k, v)| (k, v.to_owned()));
        let numbers = numbers.iter().map(|(name, value)| (*name, format!("{value:.3}")));
        let form = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(texts.chain(numbers))
            .finish();
        let request =
            self.request(path, form).map_err(|error| Failure::Refused(format!("{error:#}")))?;
        let has_login = request.headers().contains_key(AUTHORIZATION);
        let unanswered = |error| Failure::of(error, self.settings.timeout);
        let (head, mut body) = self.agent.run(request).map_err(unanswered)?.into_parts();
        let body = body.with_config().limit(reply::MAX_BYTES).read_to_vec().map_err(unanswered)?;
        reply::judge(&head, &body, has_login)
    }

    fn request(&self, path: &str, form: String) -> Result<Request<String>> {
        let (mut head, ()) =
            Request::post(format!("{}/api/v1/{path}", self.root)).body(())?.into_parts();
        head.headers = self.settings.request_headers()?;
        head.headers.insert(CONTENT_TYPE, "application/x-www-form-urlencoded".try_into()?);
        if let Some(signer) = &self.signer
            && !head.headers.contains_key(AUTHORIZATION)
        {
            signer.sign(&mut head, form.as_bytes()).context("the login to AWS")?;
        }
        Ok(Request::from_parts(head, form))
    }
}
