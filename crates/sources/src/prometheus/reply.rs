//! Reads a reply of Prometheus: its series, or what kind of failure it is.

use std::fmt;
use std::time::Duration;

use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use ureq::http::header::RETRY_AFTER;
use ureq::http::response::Parts;

use super::series::Series;
use crate::io::http;

/// Twice what the largest piece that is planned takes.
pub const MAX_BYTES: u64 = 96 << 20;
/// Four times the series of the largest cluster that one process watches. Each takes about a kilobyte.
const MOST_SERIES: usize = 400_000;
/// What Prometheus, Thanos, Mimir and VictoriaMetrics say of a query that passes a limit, or takes too
/// long. Their status and `errorType` are those of a query that is wrong.
const LIMITS: [&str; 6] =
    ["too many", "exceed", "limit", "cannot select more", "memory", "too large"];
const TIMEOUTS: [&str; 3] = ["timed out", "timeout", "deadline"];

/// Why a query got no usable answer.
#[derive(Debug, PartialEq)]
pub enum Failure {
    /// A shorter span may work.
    TooLarge(String),
    TimedOut(String),
    /// The same query may work later.
    Busy {
        cause: String,
        retry_after: Duration,
    },
    NoAnswer(String),
    /// Asking again would not help.
    Refused(String),
}

impl Failure {
    /// Of a request that got no whole reply.
    pub fn of(error: ureq::Error, timeout: Duration) -> Failure {
        match error {
            ureq::Error::Timeout(_) => Failure::TimedOut(format!(
                "queries time out (prometheus.timeout is {})",
                humantime::format_duration(timeout)
            )),
            ureq::Error::BodyExceedsLimit(_) => Failure::TooLarge(error.to_string()),
            ureq::Error::NativeTls(ref cause) if http::is_untrusted(&error) => {
                let cure = "prometheus.ca_file or --ca-file names the authority";
                Failure::Refused(format!("its certificate is not trusted ({cause}); {cure}"))
            }
            ureq::Error::Io(cause) => Failure::NoAnswer(format!("no answer: {cause}")),
            _ => Failure::NoAnswer(format!("no answer: {error}")),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    status: String,
    error: String,
    data: Option<Data>,
    warnings: Vec<String>,
    /// VictoriaMetrics' way to say that a storage node did not answer.
    #[serde(rename = "isPartial")]
    is_partial: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Data {
    /// `None` if there are too many.
    #[serde(deserialize_with = "bounded")]
    result: Option<Vec<Series>>,
}

fn bounded<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Vec<Series>>, D::Error> {
    struct Bounded;
    impl<'de> Visitor<'de> for Bounded {
        type Value = Option<Vec<Series>>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list of series")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
            let mut all = Vec::new();
            while let Some(series) = list.next_element()? {
                if all.len() == MOST_SERIES {
                    while list.next_element::<de::IgnoredAny>()?.is_some() {}
                    return Ok(None);
                }
                all.push(series);
            }
            Ok(Some(all))
        }
    }
    input.deserialize_seq(Bounded)
}

pub fn judge(head: &Parts, body: &[u8], has_login: bool) -> Result<Vec<Series>, Failure> {
    let status = head.status;
    let retry_after = head.headers.get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
    let busy =
        |cause| Failure::Busy { cause, retry_after: Duration::from_secs(retry_after.unwrap_or(0)) };
    let error = match serde_json::from_slice::<Answer>(body) {
        Ok(answer) if status == 200 && answer.status == "success" => return whole(answer),
        Err(error) if status == 200 && error.is_eof() => {
            return Err(busy("its answer broke off".into()));
        }
        Ok(answer) => format!("{:.300}", answer.error),
        Err(_) => String::new(),
    };
    let says = |signs: &[&str]| signs.iter().any(|sign| error.to_lowercase().contains(sign));
    let quoted = if error.is_empty() { format!("{status}") } else { format!("{status}: {error}") };
    Err(match status.as_u16() {
        // The body is not quoted: a proxy may repeat the login in it.
        401 | 403 if has_login => Failure::Refused(format!("it refused the login ({status})")),
        401 | 403 => Failure::Refused(format!(
            "it asks for a login ({status}): a user and password, a bearer token, or for Mimir the header X-Scope-OrgID"
        )),
        300..=399 => {
            Failure::Refused(format!("it redirects ({status}); give the address that it leads to"))
        }
        code if code == 504 || (code != 429 && says(&TIMEOUTS)) => Failure::TimedOut(format!(
            "the server, or a proxy before it, ends queries early ({quoted})"
        )),
        429 | 502 | 503 => busy(format!("it is not ready, or overloaded ({quoted})")),
        _ if says(&LIMITS) => Failure::TooLarge(error),
        500.. => busy(format!("it failed ({quoted})")),
        _ if !error.is_empty() => {
            Failure::Refused(format!("it refused a query ({status}): {error}"))
        }
        _ => Failure::Refused(format!(
            "that is not Prometheus' query API ({status}); check the path"
        )),
    })
}

fn whole(answer: Answer) -> Result<Vec<Series>, Failure> {
    const PARTIAL: &str = "its answer is partial, so it is not used";
    // Notes on how an expression is written come as warnings too.
    if let Some(warning) = answer.warnings.iter().find(|warning| !warning.starts_with("PromQL ")) {
        return Err(Failure::Refused(format!("{PARTIAL}: {warning:.300}")));
    }
    if answer.is_partial {
        return Err(Failure::Refused(PARTIAL.into()));
    }
    let data = answer.data.ok_or_else(|| Failure::NoAnswer("its answer holds no data".into()))?;
    data.result.ok_or_else(|| Failure::TooLarge(format!("it has more than {MOST_SERIES} series")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(status: u16, body: &str) -> Result<usize, Failure> {
        let reply = ureq::http::Response::builder().status(status).header(RETRY_AFTER, "7");
        let (head, ()) = reply.body(()).unwrap().into_parts();
        judge(&head, body.as_bytes(), true).map(|series| series.len())
    }

    fn failure(status: u16, error: &str) -> Failure {
        outcome(status, &format!(r#"{{"status":"error","error":"{error}"}}"#)).unwrap_err()
    }

    #[test]
    fn a_partial_answer_is_never_used_and_a_note_on_style_is_ignored() {
        let with = |extra: &str| {
            let data = r#""data":{"result":[{"metric":{},"values":[[1,"NaN"]]}]}"#;
            outcome(200, &format!(r#"{{"status":"success",{data},{extra}}}"#))
        };
        assert_eq!(with(r#""warnings":["PromQL info: metric might not be a counter"]"#), Ok(1));
        for partial in [r#""warnings":["a store is down"]"#, r#""isPartial":true"#] {
            assert!(
                matches!(with(partial), Err(Failure::Refused(cause)) if cause.contains("partial"))
            );
        }
    }

    #[test]
    fn a_limit_shortens_a_query_and_a_busy_server_is_asked_again_when_it_says() {
        assert!(matches!(failure(422, "would load too many samples"), Failure::TooLarge(_)));
        assert!(matches!(failure(503, "query timed out in evaluation"), Failure::TimedOut(_)));
        for (status, error) in
            [(429, "too many requests"), (503, "concurrency limit exceeded"), (502, ""), (500, "")]
        {
            let Failure::Busy { retry_after, .. } = failure(status, error) else {
                panic!("{status}")
            };
            assert_eq!(retry_after, Duration::from_secs(7));
        }
        assert!(matches!(outcome(200, r#"{"status":"succ"#), Err(Failure::Busy { .. })));
    }

    #[test]
    fn other_refusals_are_named_and_quote_no_login() {
        let refused = |cause: &str| Err(Failure::Refused(cause.into()));
        assert_eq!(
            outcome(401, "hunter2 is wrong"),
            refused("it refused the login (401 Unauthorized)")
        );
        assert_eq!(
            outcome(200, "<html>"),
            refused("that is not Prometheus' query API (200 OK); check the path")
        );
    }

    #[test]
    fn a_flood_of_series_is_too_large() {
        let flood = format!(
            r#"{{"status":"success","data":{{"result":[{}{{}}]}}}}"#,
            "{},".repeat(MOST_SERIES)
        );
        assert!(matches!(outcome(200, &flood), Err(Failure::TooLarge(_))));
    }
}
