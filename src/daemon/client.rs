//! A small HTTP client, for the commands that ask a running daemon.

use std::path::PathBuf;
use std::pin::Pin;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Limited};
use hyper::header::{AUTHORIZATION, HOST};
use hyper::{Request, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use openssl::ssl::{SslConnector, SslMethod, SslVerifyMode};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

use crate::config::Secret;

/// Several times the review of the largest cluster that one process watches.
const MAX_BODY_BYTES: usize = 1 << 30;

/// How to get through to a daemon.
#[derive(Debug)]
pub struct Access {
    pub credentials: Option<(String, Secret)>,
    pub trust: Trust,
    pub timeout: Duration,
}

/// Which TLS certificates to accept.
#[derive(Debug)]
pub enum Trust {
    System,
    Authority(PathBuf),
    /// For a health check, which sends no credentials and reaches the daemon under another name than its certificate has.
    Any,
}

/// The body of a successful answer. The URL must hold no credentials, since errors quote it.
pub fn get(url: &str, access: &Access) -> anyhow::Result<Bytes> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let answer =
        runtime.block_on(async { tokio::time::timeout(access.timeout, fetch(url, access)).await });
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    let late = |_| anyhow!("no answer within {}", humantime::format_duration(access.timeout));
    answer.map_err(late).flatten().with_context(|| url.to_owned())
}

async fn fetch(url: &str, access: &Access) -> anyhow::Result<Bytes> {
    let uri: Uri = url.parse().context("not a URL")?;
    let secure = uri.scheme_str() == Some("https");
    let host = uri.host().context("the URL has no host")?.trim_matches(['[', ']']);
    let port = uri.port_u16().unwrap_or(if secure { 443 } else { 80 });
    let connected = TcpStream::connect((host, port)).await;
    let stream =
        connected.map_err(|error| anyhow!("{error}; is `partwise run` listening there?"))?;
    if secure {
        exchange(handshake(stream, host, &access.trust).await?, &uri, access).await
    } else {
        exchange(stream, &uri, access).await
    }
}

async fn handshake(
    stream: TcpStream,
    host: &str,
    trust: &Trust,
) -> anyhow::Result<SslStream<TcpStream>> {
    /// The built-in OpenSSL does not know where each system keeps its authorities.
    const SYSTEM_BUNDLES: [&str; 3] = [
        "/etc/ssl/certs/ca-certificates.crt",
        "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/cert.pem",
    ];
    let mut connector = SslConnector::builder(SslMethod::tls_client())?;
    match trust {
        Trust::System => {
            _ = SYSTEM_BUNDLES.iter().any(|bundle| connector.set_ca_file(bundle).is_ok())
        }
        Trust::Authority(file) => connector
            .set_ca_file(file)
            .map_err(|_| anyhow!("cannot read a PEM certificate from {}", file.display()))?,
        Trust::Any => connector.set_verify(SslVerifyMode::NONE),
    }
    let mut stream = SslStream::new(connector.build().configure()?.into_ssl(host)?, stream)?;
    match Pin::new(&mut stream).connect().await {
        Ok(()) => Ok(stream),
        Err(_) if stream.ssl().verify_result().as_raw() != 0 => bail!(
            "its certificate is not trusted ({}); --ca-file names the authority",
            stream.ssl().verify_result()
        ),
        Err(_) => bail!("the TLS handshake failed; if the daemon has no [http.tls], use http://"),
    }
}

async fn exchange<S>(stream: S, uri: &Uri, access: &Access) -> anyhow::Result<Bytes>
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    let mut request = Request::get(uri.path_and_query().map_or("/", |path| path.as_str()))
        .header(HOST, uri.authority().map_or("", |authority| authority.as_str()));
    if let Some((user, Secret(password))) = &access.credentials {
        let encoded = BASE64_STANDARD.encode(format!("{user}:{password}"));
        request = request.header(AUTHORIZATION, format!("Basic {encoded}"));
    }
    let answer = sender.send_request(request.body(Empty::<Bytes>::new())?).await;
    let answer =
        answer.map_err(|error| anyhow!("{error}; if the daemon has [http.tls], use https://"))?;
    let status = answer.status();
    let body = Limited::new(answer.into_body(), MAX_BODY_BYTES).collect().await;
    let body = body.map_err(|error| anyhow!("the answer broke off: {error}"))?.to_bytes();
    match status {
        StatusCode::OK => Ok(body),
        StatusCode::UNAUTHORIZED if access.credentials.is_some() => {
            bail!("the user name or password is wrong")
        }
        StatusCode::UNAUTHORIZED => {
            bail!("it asks for a password; give --user and --password-file")
        }
        _ => bail!(
            "{status}: {:.300}",
            String::from_utf8_lossy(&body).lines().next().unwrap_or_default()
        ),
    }
}
