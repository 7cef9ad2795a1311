//! Supplies OAUTHBEARER tokens, from an OAuth 2 server (client credentials), a file or AWS credentials.
//!
//! librdkafka can ask a server itself only if a system libcurl was there when it was built, and
//! leaves the feature out without a word otherwise. Doing it here makes every build the same.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use parking_lot::Mutex;
use partwise_core::model::time::{Seconds, Time};
use serde_json::Value;

use super::aws::Iam;
use super::token::Token;
use crate::io::file;
use crate::io::http::{self, Proxy, Trust};
use crate::kafka::properties::{MASK, Properties};

const ENDPOINT: &str = "sasl.oauthbearer.token.endpoint.url";

/// A sample waits for the token, so this is below the default `sampling.timeout`.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
/// Spares a token server that is in trouble.
const RETRY_AFTER: Seconds = 5.0;
/// Assumed of a token that does not say how long it lasts.
const DEFAULT_LIFETIME: Seconds = 300.0;
/// Renewing halfway leaves the other half for retries.
const RENEW_AT_SHARE: f64 = 0.5;
/// Far above any token that a broker takes.
const LARGEST_ANSWER: u64 = 1 << 20;

/// Keeps one client supplied with tokens.
pub struct TokenSource {
    renewal: Mutex<Renewal>,
    issuer: Issuer,
    subject_claim: String,
    extensions: Vec<(String, String)>,
}

enum Issuer {
    Server(Server),
    File(PathBuf),
    Aws(Iam),
}

struct Server {
    url: String,
    client_id: String,
    client_secret: String,
    scope: Option<String>,
    audience: Option<String>,
    trust: Trust,
}

#[derive(Default)]
struct Renewal {
    next_attempt: Time,
    expires: Time,
    token: Option<Token>,
    last_error: Option<String>,
}

impl TokenSource {
    /// A new token if one is due. An error only once the client has none that is valid.
    pub fn renew(&self) -> Result<Option<Token>> {
        self.renew_at(SystemTime::now().into())
    }

    pub fn is_iam(&self) -> bool {
        matches!(self.issuer, Issuer::Aws(_))
    }

    pub fn current(&self) -> Option<Token> {
        self.renewal.lock().token.clone()
    }

    pub fn renew_at(&self, now: Time) -> Result<Option<Token>> {
        let mut renewal = self.renewal.lock();
        let kind = if self.is_iam() { "IAM" } else { "OAuth" };
        if now >= renewal.next_attempt {
            match self.fetch(now) {
                Ok(token) => {
                    let expires = Time(token.expires_ms as f64 / 1e3);
                    let next_attempt = now + (expires - now) * RENEW_AT_SHARE;
                    *renewal = Renewal {
                        next_attempt,
                        expires,
                        token: Some(token.clone()),
                        last_error: None,
                    };
                    return Ok(Some(token));
                }
                Err(error) => {
                    if now < renewal.expires && renewal.last_error.is_none() {
                        tracing::warn!("cannot renew the {kind} token, still valid: {error:#}");
                    }
                    renewal.next_attempt = now + RETRY_AFTER;
                    renewal.last_error = Some(format!("{error:#}"));
                }
            }
        }
        match &renewal.last_error {
            Some(error) if now >= renewal.expires => bail!("no {kind} token: {error}"),
            _ => Ok(None),
        }
    }

    /// Takes the properties that say where tokens come from. `None` if librdkafka makes its own
    /// unsigned ones, as on a developer's cluster.
    pub fn take_from(given: &mut Properties) -> Result<Option<TokenSource>> {
        if given.get("enable.sasl.oauthbearer.unsecure.jwt") == Some("true") {
            return Ok(None);
        }
        let mut take = |name: &str| given.take(&format!("sasl.oauthbearer.{name}"));
        take("method");
        let is_supported = take("grant.type").is_none_or(|grant| grant == "client_credentials")
            && take("metadata.authentication.type").is_none_or(|kind| kind == "none");
        let subject_claim = take("sub.claim.name").unwrap_or_else(|| "sub".into());
        let extensions = parse_extensions(&take("extensions").unwrap_or_default())?;
        let assertions = given.discard(|key| key.starts_with("sasl.oauthbearer.assertion."));
        ensure!(
            is_supported && assertions.is_empty(),
            "only OAuth's client credentials grant is built in; for any other, have an agent write \
             the token to a file, and set {ENDPOINT} to file:PATH"
        );
        let url = given.take(ENDPOINT).with_context(|| format!("OAUTHBEARER needs {ENDPOINT}"))?;
        let issuer = match url.strip_prefix("file://").or(url.strip_prefix("file:")) {
            Some(path) => Issuer::File(path.into()),
            None => Issuer::Server(Server::take_from(url, given)?),
        };
        Ok(Some(TokenSource { renewal: Mutex::default(), issuer, subject_claim, extensions }))
    }

    pub fn signed_by(iam: Iam) -> TokenSource {
        let (renewal, subject_claim, extensions) = Default::default();
        TokenSource { renewal, issuer: Issuer::Aws(iam), subject_claim, extensions }
    }

    fn fetch(&self, now: Time) -> Result<Token> {
        let (value, lifetime) = match &self.issuer {
            Issuer::Server(server) => server.ask()?,
            Issuer::Aws(iam) => return iam.token(now),
            Issuer::File(path) => (file::secret(path)?.trim().to_owned(), None),
        };
        // librdkafka would quote a token that it refuses.
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._~+/=".contains(c);
        ensure!(!value.is_empty() && value.chars().all(is_allowed), "that is no bearer token");
        let claims = claims(&value).unwrap_or_default();
        let expires = claims["exp"].as_f64().map(Time);
        let expires = expires.unwrap_or(now + lifetime.unwrap_or(DEFAULT_LIFETIME));
        ensure!(expires > now, "the token expired at {}", expires.rfc3339());
        Ok(Token {
            principal: claims[&self.subject_claim].as_str().unwrap_or("partwise").to_owned(),
            value,
            expires_ms: (expires.0 * 1e3) as i64,
            extensions: self.extensions.clone(),
        })
    }
}

impl Server {
    fn take_from(url: String, given: &mut Properties) -> Result<Server> {
        let is_web = url.starts_with("https://") || url.starts_with("http://");
        ensure!(is_web, "{ENDPOINT} must start with https://, http:// or file:");
        let encode = given.take("sasl.oauthbearer.header.urlencode").is_some_and(|v| v == "true");
        let mut credential = |key: &str| {
            let value = given.take(key).with_context(|| format!("OAUTHBEARER needs {key}"))?;
            ensure!(!value.is_empty(), "{key} is empty");
            let encoded = form_urlencoded::byte_serialize(value.as_bytes()).collect();
            anyhow::Ok(if encode { encoded } else { value })
        };
        Ok(Server {
            url,
            client_id: credential("sasl.oauthbearer.client.id")?,
            client_secret: credential("sasl.oauthbearer.client.secret")?,
            scope: given.take("sasl.oauthbearer.scope"),
            audience: given.take("sasl.oauthbearer.audience"),
            trust: (given.take("https.ca.location").filter(|path| path != "probe"))
                .map(|path| Trust::Path(path.into()))
                .or(given.take("https.ca.pem").map(Trust::Pem))
                .unwrap_or(Trust::System),
        })
    }

    /// A token, and its lifetime if the server names one.
    fn ask(&self) -> Result<(String, Option<Seconds>)> {
        let (status, body) = self.post().context("cannot reach the token server")?;
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        if status != 200 {
            // The code is from a fixed list, while a description might repeat the request.
            let code = answer["error"].as_str().unwrap_or("no reason given");
            let code = if code.contains(&self.client_secret) { MASK } else { code };
            bail!("the token server refused with HTTP {status} ({})", code.escape_debug());
        }
        let token = answer["access_token"].as_str();
        let token = token.context("the token server's answer has no access_token")?;
        let lifetime = &answer["expires_in"];
        Ok((token.to_owned(), lifetime.as_f64().or_else(|| lifetime.as_str()?.parse().ok())))
    }

    /// The status and the body of the server's answer.
    fn post(&self) -> Result<(u16, Vec<u8>)> {
        let scope = self.scope.as_deref().map(|scope| ("scope", scope));
        let audience = self.audience.as_deref().map(|audience| ("audience", audience));
        let mut answer = http::client(&self.url, &self.trust, Proxy::FromEnv, REQUEST_TIMEOUT)?
            .post(&self.url)
            .header("Authorization", http::basic_auth(&self.client_id, &self.client_secret))
            .header("Accept", "application/json")
            .send_form(
                [("grant_type", "client_credentials")].into_iter().chain(scope).chain(audience),
            )?;
        let body = answer.body_mut().with_config().limit(LARGEST_ANSWER).read_to_vec()?;
        Ok((answer.status().as_u16(), body))
    }
}

fn parse_extensions(text: &str) -> Result<Vec<(String, String)>> {
    let pair = |pair: &str| {
        let (key, value) = pair.split_once('=')?;
        Some((key.trim().to_owned(), value.trim().to_owned()))
    };
    let pairs = text.split(',').filter(|pair| !pair.trim().is_empty());
    pairs.map(pair).collect::<Option<_>>().context("sasl.oauthbearer.extensions takes a=1,b=2")
}

/// What a JWT says of itself. Verifying that is the broker's job.
fn claims(token: &str) -> Option<Value> {
    let payload = URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?.trim_end_matches('=')).ok()?;
    serde_json::from_slice(&payload).ok()
}
