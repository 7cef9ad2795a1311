//! One connection to a broker, with one request on it at a time.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use kafka_protocol::messages::{ApiVersionsRequest, RequestHeader};
use kafka_protocol::protocol::{Encodable, StrBytes, VersionRange};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

use crate::kafka::transport::wire::{Call, Reader};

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
    offered: Vec<(i16, VersionRange)>,
    used: Instant,
    expires: Option<Instant>,
    /// How long the broker asked us to wait after its last reply, which came at `used`.
    pub throttle_time: Duration,
    /// The time of the quickest request on it.
    pub round_trip: Duration,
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
            throttle_time: Duration::ZERO,
            round_trip: Duration::MAX,
        };
        connection.offered = connection.send(&ApiVersionsRequest::default(), 0).await?;
        Ok(connection)
    }

    pub fn end_session_in(&mut self, lifetime: Duration) {
        self.expires = Instant::now().checked_add(lifetime.mul_f64(SESSION_SHARE));
    }

    /// Whether the broker can be expected to take another request on it.
    pub fn is_fresh(&self) -> bool {
        self.used.elapsed() < LONGEST_IDLE && self.expires.is_none_or(|at| Instant::now() < at)
    }

    /// How long until the broker will read from it again.
    pub fn muted_for(&self) -> Duration {
        self.throttle_time.saturating_sub(self.used.elapsed())
    }

    /// The newest of ours that the broker has too.
    pub fn version<C: Call>(&self) -> Result<i16> {
        let theirs = self.offered.iter().find(|(key, _)| *key == C::KEY);
        let common = theirs.map(|(_, theirs)| theirs.intersect(&C::SPOKEN));
        let common = common.filter(|both| !both.is_empty());
        Ok(common.context("it is too old for a request")?.max)
    }

    pub async fn call<C: Call>(&mut self, request: &C) -> Result<C::Reply> {
        self.send(request, self.version::<C>()?).await
    }

    async fn send<C: Call>(&mut self, request: &C, version: i16) -> Result<C::Reply> {
        let (header, flexible) = (&mut self.header, version >= C::FLEXIBLE_FROM);
        header.correlation_id = header.correlation_id.wrapping_add(1);
        (header.request_api_key, header.request_api_version) = (C::KEY, version);
        let mut frame = Vec::new();
        header.encode(&mut frame, 1 + i16::from(flexible))?;
        request.write(&mut frame, version)?;
        let (size, sent) = (u32::try_from(frame.len())?.to_be_bytes(), Instant::now());
        self.stream.write_all(&[&size[..], &frame].concat()).await?;
        self.stream.flush().await?;

        let mut reply = Reader::new(self.receive().await?, flexible);
        let answers = reply.record(Reader::i32)?;
        ensure!(answers == self.header.correlation_id, "it answered another request");
        self.used = Instant::now();
        self.round_trip = self.round_trip.min(self.used - sent);
        let contents = C::read(&mut reply, version)?;
        self.throttle_time = reply.throttle_time;
        Ok(contents)
    }

    async fn receive(&mut self) -> Result<Bytes> {
        let size = self.stream.read_u32().await.context("it hung up")?;
        ensure!(size <= LARGEST_REPLY, "it announced a reply of {size} bytes");
        let mut frame = vec![0; size as usize];
        self.stream.read_exact(&mut frame).await.context("it hung up")?;
        Ok(frame.into())
    }
}
