//! Tells from librdkafka's words at which step a connection failed, and what to look at.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};
use serde::Serialize;

/// The steps from a config to a sample, in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Config,
    Dns,
    Connection,
    Tls,
    Authentication,
    Authorization,
    Sample,
}

impl Stage {
    pub fn title(self) -> String {
        let name = format!("{self:?}");
        if matches!(self, Stage::Dns | Stage::Tls) {
            name.to_uppercase()
        } else {
            name.to_lowercase()
        }
    }
}

#[derive(Debug, Clone, PartialEq, derive_more::Display)]
#[display("{} failed: {cause}; {hint}", stage.title())]
pub struct Failure {
    pub stage: Stage,
    /// The same for each attempt that fails in the same way.
    pub cause: String,
    pub hint: &'static str,
}

const TRUST: &str = "give the brokers' CA as ssl.ca.location or ssl.truststore.location, up to \
    the self-signed root (unlike in Java, an intermediate alone is not enough), and connect by a \
    name that is in their certificates";
const CLIENT_CERTIFICATE: &str = "the broker wants a client certificate that it trusts: see \
    ssl.certificate.location and ssl.key.location, or ssl.keystore.location";
const NOT_TLS: &str = "the listener may not speak TLS: check the port and security.protocol";
const WANTS_TLS: &str = "the listener seems to want TLS: set security.protocol to SSL or SASL_SSL";
const WANTS_SASL: &str =
    "the listener seems to want SASL: set security.protocol to SASL_SSL or SASL_PLAINTEXT";
const NOT_SASL: &str = "the listener seems to have no SASL: check the port and security.protocol";
const REACH: &str = "check the address, the firewall, and the brokers' advertised.listeners";

/// Patterns in librdkafka's words, with what they mean. The first that matches decides.
#[rustfmt::skip]
const SIGNS: &[(&str, Stage, &str)] = &[
    ("failed to resolve", Stage::Dns, "check the name, and the brokers' advertised.listeners"),
    ("certificate verify failed", Stage::Tls, TRUST),
    ("alert (certificate|bad certificate|unknown ca)", Stage::Tls, CLIENT_CERTIFICATE),
    ("ssl.handshake", Stage::Tls, NOT_TLS),
    ("ssl routines", Stage::Tls, "check the ssl.* properties"),
    // A TLS alert, read as a length; or a hang-up at the first request in the clear.
    ("invalid response size 3525", Stage::Tls, WANTS_TLS),
    (r"^(sasl_plaintext://)?[^/]+/[^/]*disconnected.*state apiversion_query", Stage::Tls, WANTS_TLS),
    // "HTTP", read as a length.
    ("invalid response size 1213486160", Stage::Connection, "that is a web server: check the port"),
    // A hang-up at the first request after no login.
    (r"^(ssl://)?[^/]+/[^/]*disconnected.*after \d{1,3}ms in state up", Stage::Authentication, WANTS_SASL),
    ("not valid in current sasl state", Stage::Authentication, NOT_SASL),
    ("unsupported sasl mechanism", Stage::Authentication, "set sasl.mechanism to one of those"),
    // Amazon MSK's words.
    ("too many connects", Stage::Authentication, "MSK limits new IAM connections: look for clients that keep reconnecting"),
    ("access denied", Stage::Authentication, "allow kafka-cluster:Connect in the IAM policy, and check the region"),
    ("invalid_token", Stage::Authentication, "check the token's issuer, audience and scope"),
    ("sasl authentication|state auth", Stage::Authentication, "check the credentials and sasl.mechanism"),
    ("authorization failed", Stage::Authorization, "`partwise check` names the missing ACL"),
];

static PATTERNS: LazyLock<RegexSet> =
    LazyLock::new(|| RegexSet::new(SIGNS.iter().map(|sign| sign.0)).expect("valid"));

/// What differs between attempts, means nothing to an operator, or is said better by a hint.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    let parts = [
        r" \(after \d+ms in state [^)]*(\)[^)]*suppressed)?\)",
        r": receive 0 after POLLIN",
        r" size (1213486160|3525\d+) \(\S+\): increase receive.message.max.bytes",
        r"\S+\.c:\d+:\w*:? ?",
        r"error:[0-9A-F]{8}:",
        r"[,:] (broker certificate could not be verified|verify that|might be caused by).*",
    ];
    Regex::new(&parts.join("|")).expect("valid")
});

/// Explains the reason that librdkafka gives with an error.
pub fn explain(reason: &str) -> Failure {
    // A log line starts with the name of its thread.
    let reason = reason
        .split_once("[thrd:")
        .and_then(|(_, rest)| rest.split_once("]: "))
        .map_or(reason, |(_, rest)| rest);
    let sign = PATTERNS.matches(&reason.to_lowercase()).iter().next().map(|index| &SIGNS[index]);
    let (stage, hint) = sign.map_or((Stage::Connection, REACH), |&(_, stage, hint)| (stage, hint));
    let cause = NOISE.replace_all(reason, "").replace(char::is_control, " ");
    Failure { stage, cause: cause.trim().to_owned(), hint }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attempts_that_fail_alike_are_explained_alike() {
        let refused = "b:1/bootstrap: Connect to ipv4#127.0.0.1:1 failed: Connection refused";
        let first = explain(&format!("{refused} (after 0ms in state CONNECT)"));
        let later = explain(&format!(
            "{refused} (after 3ms in state CONNECT, 9 identical error(s) suppressed)"
        ));
        assert_eq!(first, later);
        assert_eq!((first.stage, first.cause.as_str()), (Stage::Connection, refused));
    }

    #[test]
    fn a_web_server_is_not_taken_for_a_broker_with_large_answers() {
        let failure = explain(
            "FAIL: [thrd:b:80/bootstrap]: b:80/bootstrap: Receive failed: Invalid response size \
         1213486160 (0..100000000): increase receive.message.max.bytes",
        );
        assert_eq!(
            failure.to_string(),
            "connection failed: b:80/bootstrap: Receive failed: Invalid response; that is a web \
         server: check the port"
        );
    }
}
