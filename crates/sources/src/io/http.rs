//! The one HTTP client: ureq, on the OpenSSL that librdkafka uses too.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper_util::client::proxy::matcher::Matcher;
use openssl::error::ErrorStack;
use percent_encoding::percent_decode_str;
use ureq::http::Uri;
use ureq::tls::{Certificate, PemItem, TlsConfig, TlsProvider, parse_pem};

use super::{authorities, file};

/// Whose certificates to accept from a server.
#[derive(Debug)]
pub enum Trust {
    System,
    /// The authorities in a PEM file, or in a directory of such files.
    Path(PathBuf),
    Pem(String),
    /// For a health check, which sends no credentials and may not know the server's name.
    Any,
}

#[derive(PartialEq)]
pub enum Proxy {
    None,
    /// As `https_proxy`, `http_proxy` and `no_proxy` say.
    FromEnv,
}

/// A client for the server of `url`. `timeout` covers a request and its whole answer, which can be
/// read as a stream. No status is an error, and no redirect is followed, so a login stays there.
pub fn client(url: &str, trust: &Trust, proxy: Proxy, timeout: Duration) -> Result<ureq::Agent> {
    let url: Uri = url.parse().context("not a URL")?;
    let roots = if url.scheme_str() == Some("https") { roots(trust)? } else { Vec::new() };
    let tls = TlsConfig::builder().provider(TlsProvider::NativeTls).root_certs(roots.into());
    // ureq alone would ignore the URL's scheme, and the subdomains and networks in `no_proxy`.
    let proxied = proxy == Proxy::FromEnv && Matcher::from_env().intercept(&url).is_some();
    let config = ureq::Agent::config_builder()
        .tls_config(tls.disable_verification(matches!(trust, Trust::Any)).build())
        .proxy(ureq::Proxy::try_from_env().filter(|_| proxied))
        .timeout_global(Some(timeout))
        .http_status_as_error(false)
        .max_redirects(0);
    Ok(config.build().new_agent())
}

fn roots(trust: &Trust) -> Result<Vec<Certificate<'static>>> {
    Ok(match trust {
        Trust::System => authorities::system().iter().flat_map(|path| certificates(path)).collect(),
        Trust::Path(path) => {
            let found = certificates(file::named(path).context("the CA file")?);
            ensure!(!found.is_empty(), "cannot read a PEM certificate from {}", path.display());
            found
        }
        Trust::Pem(pem) => parse(pem.as_bytes()),
        Trust::Any => Vec::new(),
    })
}

/// Whether a request failed because the server's certificate was not accepted.
pub fn is_untrusted(error: &ureq::Error) -> bool {
    /// `SSL_R_CERTIFICATE_VERIFY_FAILED`, in OpenSSL's sslerr.h.
    const VERIFY_FAILED: i32 = 134;
    let ureq::Error::NativeTls(cause) = error else { return false };
    let stack = cause.source().and_then(|source| source.downcast_ref::<ErrorStack>());
    stack.is_some_and(|stack| stack.errors().iter().any(|it| it.reason_code() == VERIFY_FAILED))
}

/// Splits a URL into its root, without query or login, and the user and password in it.
/// A URL without a scheme is HTTP. `None` for any scheme but HTTP and HTTPS.
pub fn split_url(url: &str) -> Option<(String, Option<(String, String)>)> {
    let (scheme, rest) = url.trim().split_once("://").unwrap_or(("http", url.trim()));
    let scheme = scheme.to_lowercase();
    if scheme != "http" && scheme != "https" {
        return None;
    }
    let (login, rest) = match rest.rsplit_once('@') {
        Some((login, rest)) => (Some(split_login(login)), rest),
        None => (None, rest),
    };
    let root = rest.split(['?', '#']).next().unwrap_or_default().trim_end_matches('/');
    Some((format!("{scheme}://{root}"), login))
}

fn split_login(login: &str) -> (String, String) {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    (decoded(user), decoded(password))
}

/// The value of an `Authorization` header.
pub fn basic_auth(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

fn certificates(path: &Path) -> Vec<Certificate<'static>> {
    let files = match path.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) => vec![path.to_owned()],
    };
    files
        .iter()
        .flat_map(|path| file::bytes(path, file::MAX_BYTES))
        .flat_map(|pem| parse(&pem))
        .collect()
}

fn parse(pem: &[u8]) -> Vec<Certificate<'static>> {
    let items = parse_pem(pem).map_while(Result::ok);
    items
        .filter_map(|item| if let PemItem::Certificate(it) = item { Some(it) } else { None })
        .collect()
}
