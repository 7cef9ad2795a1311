//! The HTTP server: accepts connections, and bounds what each may cost.

mod body;
mod check;
mod query;
mod review;
mod routes;
mod security;
mod workshop;

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io::ErrorKind;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::RwLock;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;
use tokio_openssl::SslStream;
use tracing::{debug, info, warn};

use self::security::{BasicAuth, Tls};
use self::workshop::Workshop;
use super::published::Published;
use super::sampling_log::LogLimiter;
use crate::config::{Config, ConfigError};

/// Of a request's line and headers together. Single sign-on proxies add cookies of several kB.
const MAX_HEADER_BYTES: usize = 32 << 10;
/// A connection is asked to close after this many times `http.timeout`, and cut after twice that,
/// so that a client that reads a trickle cannot keep its place.
const LIFETIME_IN_TIMEOUTS: u32 = 30;
/// After a failed accept, which mostly means that descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// The settings that a reload can change.
pub struct Rules {
    max_connections: usize,
    timeout: Duration,
    tls: Option<Tls>,
    login: Option<BasicAuth>,
    per_partition: bool,
    external_url: Option<String>,
}

impl Rules {
    pub fn new(config: &Config) -> Result<Rules, ConfigError> {
        let http = &config.http;
        let wrong = |key: &'static str| {
            move |error: anyhow::Error| ConfigError(format!("{key}: {error:#}"))
        };
        let login = http.basic_auth.as_ref().map(BasicAuth::new).transpose();
        Ok(Rules {
            max_connections: http.max_connections as usize,
            timeout: http.timeout,
            tls: http.tls.as_ref().map(Tls::new).transpose().map_err(wrong("http.tls"))?,
            login: login.map_err(wrong("http.basic_auth"))?,
            per_partition: config.metrics.per_partition,
            external_url: http.external_url.clone(),
        })
    }
}

/// What every connection shares.
pub struct Site {
    published: Arc<Published>,
    rules: RwLock<Arc<Rules>>,
    /// Readers of the review get half the connections, so that scrapes and probes always find one.
    readers: Arc<Semaphore>,
    workshop: Workshop,
}

impl Site {
    fn rules(&self) -> Arc<Rules> {
        self.rules.read().clone()
    }

    pub fn set_rules(&self, rules: Rules) {
        *self.rules.write() = Arc::new(rules);
    }
}

/// A server that has its port, and does not answer yet.
pub struct Server {
    listener: std::net::TcpListener,
    site: Arc<Site>,
}

impl Server {
    pub fn bind(config: &Config, published: Arc<Published>) -> anyhow::Result<Server> {
        let rules = RwLock::new(Arc::new(Rules::new(config)?));
        let listen = &config.http.listen;
        let listener = std::net::TcpListener::bind((listen.host.as_str(), listen.port));
        let listener = listener.map_err(|error| match error.kind() {
            ErrorKind::AddrInUse => anyhow!(
                "cannot listen on {listen}: the address is in use; choose another with --listen"
            ),
            _ => anyhow!("cannot listen on {listen}: {error}"),
        })?;
        let readers = Arc::new(Semaphore::new((config.http.max_connections as usize).div_ceil(2)));
        let site = Site { published, rules, readers, workshop: Workshop::new() };
        Ok(Server { listener, site: Arc::new(site) })
    }

    pub fn site(&self) -> Arc<Site> {
        self.site.clone()
    }

    /// Serves on the current runtime, for as long as that runs.
    pub fn start(self) -> anyhow::Result<()> {
        let (address, rules) = (self.listener.local_addr()?, self.site.rules());
        self.listener.set_nonblocking(true)?;
        tokio::spawn(accept(TcpListener::from_std(self.listener)?, self.site));
        info!("listening on {}://{address}", if rules.tls.is_some() { "https" } else { "http" });
        if rules.login.is_some() && rules.tls.is_none() && !address.ip().is_loopback() {
            warn!(
                "without [http.tls], the password of [http.basic_auth] crosses the network in the clear"
            );
        }
        Ok(())
    }
}

/// When every place is taken, the oldest connection goes: clients that hold theirs open must not keep
/// out a scrape or a health check.
async fn accept(listener: TcpListener, site: Arc<Site>) {
    let mut open = VecDeque::<JoinHandle<()>>::new();
    let mut warnings = LogLimiter::default();
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                if warnings.allows(&error.to_string()) {
                    warn!("refusing HTTP connections: {error}");
                }
                sleep(ACCEPT_PAUSE).await;
                continue;
            }
        };
        open.retain(|connection| !connection.is_finished());
        let too_many = (open.len() + 1).saturating_sub(site.rules().max_connections);
        open.drain(..too_many).for_each(|oldest| oldest.abort());
        if too_many > 0 && warnings.allows("full") {
            warn!("closing the oldest HTTP connections: http.max_connections is reached");
        }
        let site = site.clone();
        open.push_back(tokio::spawn(async move {
            if let Err(error) = connect(stream, site).await {
                debug!("an HTTP connection ended: {error:#}");
            }
        }));
    }
}

async fn connect(stream: TcpStream, site: Arc<Site>) -> anyhow::Result<()> {
    let rules = site.rules();
    stream.set_nodelay(true)?;
    // Gives up on a client that has stopped reading.
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(rules.timeout));
    let stream = pin!(stream);
    let Some(tls) = &rules.tls else { return serve(stream, site, rules.timeout).await };
    let mut stream = SslStream::new(tls.session()?, stream)?;
    timeout(rules.timeout, Pin::new(&mut stream).accept()).await?.context("TLS handshake")?;
    serve(stream, site, rules.timeout).await
}

async fn serve<S>(stream: S, site: Arc<Site>, limit: Duration) -> anyhow::Result<()>
where
    S: AsyncRead + AsyncWrite + Unpin,
{
    let service = service_fn(|request| {
        let site = site.clone();
        async move { Ok::<_, Infallible>(routes::respond(&site, &request.into_parts().0).await) }
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(limit)
        .max_header_size(MAX_HEADER_BYTES)
        .max_buf_size(2 * MAX_HEADER_BYTES)
        // `nc` and small probes close their side as soon as they have asked.
        .half_close(true)
        .serve_connection(TokioIo::new(stream), service);
    let (mut connection, lifetime) = (pin!(connection), limit * LIFETIME_IN_TIMEOUTS);
    if let Ok(outcome) = timeout(lifetime, connection.as_mut()).await {
        return Ok(outcome?);
    }
    connection.as_mut().graceful_shutdown();
    Ok(timeout(lifetime, connection).await??)
}
