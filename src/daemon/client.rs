//! Asks a running daemon, for the commands that show what it knows.

use std::io::ErrorKind;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use partwise_sources::io::http::{self, Proxy, Trust};
use partwise_sources::io::secret::Secret;
use ureq::Error;

/// Several times the review of the largest cluster that one process watches.
const MAX_BODY_BYTES: u64 = 1 << 30;

/// How to get through to a daemon.
#[derive(Debug)]
pub struct Access {
    pub credentials: Option<(String, Secret)>,
    pub trust: Trust,
    pub timeout: Duration,
}

/// The daemon found fault with the question, and says why.
#[derive(Debug, thiserror::Error)]
#[error("{0:.300}")]
pub struct Refused(String);

/// The body of a successful answer. The URL must hold no credentials, since errors quote it.
pub fn get(url: &str, access: &Access) -> Result<Vec<u8>> {
    fetch(url, access).with_context(|| url.to_owned())
}

fn fetch(url: &str, Access { credentials, trust, timeout }: &Access) -> Result<Vec<u8>> {
    let mut request = http::client(url, trust, Proxy::None, *timeout)?.get(url);
    if let Some((user, Secret(password))) = credentials {
        request = request.header("Authorization", http::basic_auth(user, password));
    }
    let mut answer = request.call().map_err(|error| explain(error, url, *timeout))?;
    let body = answer.body_mut().with_config().limit(MAX_BODY_BYTES).read_to_vec();
    let body = body.context("the answer broke off")?;
    let is_plain = answer.body().mime_type() == Some("text/plain");
    let first_line = || String::from_utf8_lossy(&body).lines().next().map(str::to_owned);
    match answer.status().as_u16() {
        200 => Ok(body),
        400 if is_plain => Err(Refused(first_line().unwrap_or_default()).into()),
        401 if credentials.is_some() => bail!("the user name or password is wrong"),
        401 => bail!("it asks for a password; give --user and --password-file"),
        _ => bail!("{}: {:.300}", answer.status(), first_line().unwrap_or_default()),
    }
}

/// Says what to do about a request that got no answer.
fn explain(error: Error, url: &str, timeout: Duration) -> anyhow::Error {
    use ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
    let hung_up = matches!(&error, Error::Io(e) if matches!(e.kind(), BrokenPipe | ConnectionReset | UnexpectedEof));
    match error {
        Error::Timeout(_) => anyhow!("no answer within {}", humantime::format_duration(timeout)),
        Error::NativeTls(ref cause) if http::is_untrusted(&error) => {
            anyhow!("its certificate is not trusted ({cause}); --ca-file names the authority")
        }
        Error::Io(cause) if !hung_up => anyhow!("{cause}; is `partwise run` listening there?"),
        Error::Io(_) | Error::NativeTls(_) if url.starts_with("https") => {
            anyhow!("the TLS handshake failed; if the daemon has no [http.tls], use http://")
        }
        Error::Io(_) | Error::Protocol(_) => {
            anyhow!("{error}; if the daemon has [http.tls], use https://")
        }
        _ => error.into(),
    }
}
