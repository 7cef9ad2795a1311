//! One connection to a broker, with one request on it at a time.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bytes::{BufMut, Bytes};
use kafka_protocol::messages::api_versions_response::ApiVersion;
use kafka_protocol::messages::{ApiVersionsRequest, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{
    Decodable, Encodable, HeaderVersion, Request, StrBytes, VersionRange,
};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

use crate::source::kafka::transport::librdkafka::code::Code;

/// librdkafka's limit too.
const LARGEST_REPLY: u32 = 100_000_000;

/// Brokers close a connection that has been idle for 10 minutes, and some load balancers drop one
/// without a word after 4.
const LONGEST_IDLE: Duration = Duration::from_secs(180);

/// A broker hangs up on a request that comes after the session's end. Java's clients keep a like margin.
const SESSION_SHARE: f64 = 0.8;

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub struct Connection {
    stream: BufReader<Box<dyn Stream>>,
    header: RequestHeader,
    offered: Vec<ApiVersion>,
    used: Instant,
    expires: Option<Instant>,
}

impl Connection {
    /// Asks which requests the broker takes, which it tells before any login.
    pub async fn open(stream: Box<dyn Stream>, client_id: StrBytes) -> Result<Connection> {
        let mut connection = Connection {
            stream: BufReader::new(stream),
            header: RequestHeader::default().with_client_id(Some(client_id)),
            offered: Vec::new(),
            used: Instant::now(),
            expires: None,
        };
        let reply = connection.send(&ApiVersionsRequest::default(), 0).await?;
        Code::check_broker(reply.error_code)?;
        connection.offered = reply.api_keys;
        Ok(connection)
    }

    pub fn end_session_in(&mut self, lifetime: Duration) {
        self.expires = Instant::now().checked_add(lifetime.mul_f64(SESSION_SHARE));
    }

    /// Whether the broker can be expected to take another request on it.
    pub fn is_fresh(&self) -> bool {
        self.used.elapsed() < LONGEST_IDLE && self.expires.is_none_or(|at| Instant::now() < at)
    }

    /// The newest of `ours` that the broker has too.
    pub fn version<R: Request>(&self, ours: VersionRange) -> Result<i16> {
        let offered = self.offered.iter().find(|api| api.api_key == R::KEY);
        let theirs = offered.map(|api| VersionRange { min: api.min_version, max: api.max_version });
        let common = theirs.map(|theirs| theirs.intersect(&ours)).filter(|both| !both.is_empty());
        Ok(common.context("it lacks requests that came with Kafka 3.0")?.max)
    }

    pub async fn call<R: Request>(
        &mut self,
        request: &R,
        versions: VersionRange,
    ) -> Result<R::Response> {
        self.send(request, self.version::<R>(versions)?).await
    }

    pub async fn send<R: Request>(&mut self, request: &R, version: i16) -> Result<R::Response> {
        let header = &mut self.header;
        header.correlation_id = header.correlation_id.wrapping_add(1);
        (header.request_api_key, header.request_api_version) = (R::KEY, version);
        let header_version = R::header_version(version);
        let size = header.compute_size(header_version)? + request.compute_size(version)?;
        let mut frame = Vec::with_capacity(size_of::<u32>() + size);
        frame.put_u32(size.try_into()?);
        header.encode(&mut frame, header_version)?;
        request.encode(&mut frame, version)?;
        self.stream.write_all(&frame).await?;
        self.stream.flush().await?;

        let mut frame = self.receive().await?;
        let header = ResponseHeader::decode(&mut frame, R::Response::header_version(version))?;
        ensure!(header.correlation_id == self.header.correlation_id, "it answered another request");
        self.used = Instant::now();
        R::Response::decode(&mut frame, version)
    }

    async fn receive(&mut self) -> Result<Bytes> {
        let size = self.stream.read_u32().await.context("it hung up")?;
        ensure!(size <= LARGEST_REPLY, "it announced a reply of {size} bytes");
        let mut frame = vec![0; size as usize];
        self.stream.read_exact(&mut frame).await.context("it hung up")?;
        Ok(frame.into())
    }
}
