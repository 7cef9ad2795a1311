//! The transport over connections of our own, for what librdkafka lacks or cannot batch.
//!
//! librdkafka asks for one group at a time, and needs quadratic time for long lists of partitions
//! (docs/sampling.md).

mod api;
mod connection;
mod dialer;
mod dispatch;
mod groups;
mod log_dirs;
mod login;
mod offsets;
mod pool;
mod sasl;
mod share;
mod streams;
mod tls;

use std::cell::Cell;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::{join_all, select};
use partwise_core::model::BrokerId;
use rdkafka::ClientConfig;
use tokio::runtime::{Builder, Runtime};
use tokio::time::error::Elapsed;
use tokio::time::{sleep, timeout};

use self::connection::Connection;
use self::dialer::Dialer;
pub use self::dispatch::MOST_GROUPS_JOINED;
use self::pool::Pool;
use super::link::Link;
use super::request::{Request, Response};
use crate::io::address::Address;
use crate::kafka::clock::Deadline;

/// TCP, TLS, the versions, and SASL with SCRAM.
const LOGIN_STEPS: u32 = 7;

/// Shared by the sampling thread and a probe's, each of which takes its own connections from the pool.
pub struct Direct {
    pub(super) dialer: Dialer,
    pub(super) pool: Pool,
    link: Arc<Link>,
    runtime: Runtime,
}

/// Why a broker left requests unanswered.
#[derive(PartialEq)]
pub enum Stop {
    /// It let the limit pass without an answer.
    Silent,
    /// A quota rules out another request before the deadline.
    Throttled,
    /// The connection broke, or a reply was damaged.
    Failed,
}

/// What all brokers' requests share while they are served.
pub struct Round<'a> {
    /// How long a broker may take over one request. A pause that a quota asks for does not count.
    pub limit: Duration,
    pub deadline: Deadline<'a>,
    /// Counts what goes over the wire.
    pub sent: Cell<usize>,
    pub deliver: &'a dyn Fn(Response),
}

impl Direct {
    /// Fails unless it can secure a connection just as `config` asks.
    pub fn new(config: &ClientConfig, link: Arc<Link>) -> Result<Direct> {
        let dialer = Dialer::new(config)?;
        let runtime = Builder::new_current_thread().enable_all().thread_name("kafka-dns").build();
        let runtime = runtime.context("cannot start a runtime")?;
        Ok(Direct { dialer, pool: Pool::default(), link, runtime })
    }

    /// Runs `work`, which is made of calls to `serve`, and abandons it at the deadline.
    pub fn run(&self, work: impl Future, deadline: Deadline) {
        let passing = async {
            while !deadline.has_passed() {
                sleep(deadline.next_wait()).await;
            }
        };
        self.runtime.block_on(async { _ = select(pin!(passing), pin!(work)).await });
    }

    /// Connects to those of `brokers` that have no connection and are due for an attempt.
    pub fn choose_routes(&self, brokers: &[BrokerId], limit: Duration, deadline: Deadline) {
        let due = brokers.iter().filter_map(|&id| Some((id, self.pool.review_route(id)?)));
        let attempts = due.map(|(broker, address)| async move {
            self.pool.check_in(broker, &address, self.connect(broker, &address, limit).await);
        });
        self.run(join_all(attempts), deadline);
    }

    /// Takes from the front of `requests` those that it gets answered, up to the first failure.
    pub async fn serve(
        &self,
        broker: BrokerId,
        requests: &mut Vec<Request>,
        round: &Round<'_>,
    ) -> Option<Stop> {
        let Some((address, idle)) = self.pool.check_out(broker) else { return Some(Stop::Failed) };
        let connection = match idle {
            Some(connection) => Ok(connection),
            None => self.connect(broker, &address, round.limit).await,
        };
        // A connection goes back to the pool only when no answer is outstanding on it.
        let used = match connection {
            Ok(connection) => self.send_all(broker, connection, requests, round).await,
            failed => failed,
        };
        let stop = match &used {
            Ok(_) if requests.is_empty() => None,
            Ok(_) => Some(Stop::Throttled),
            Err(error) if error.is::<Elapsed>() => Some(Stop::Silent),
            Err(_) => Some(Stop::Failed),
        };
        self.pool.check_in(broker, &address, used);
        stop
    }

    async fn connect(
        &self,
        broker: BrokerId,
        address: &Address,
        limit: Duration,
    ) -> Result<Connection> {
        // Each step of a login takes a round trip, and may be throttled.
        let step = self.link.round_trip() + self.link.throttle_wait();
        let connection = within(limit + LOGIN_STEPS * step, self.dialer.dial(address)).await?;
        tracing::debug!("connected to broker {broker} for direct reads");
        Ok(connection)
    }

    async fn send_all(
        &self,
        broker: BrokerId,
        mut connection: Connection,
        requests: &mut Vec<Request>,
        round: &Round<'_>,
    ) -> Result<Connection> {
        while !requests.is_empty() {
            let muted = connection.muted_for();
            if !muted.is_zero() {
                // To be abandoned at the deadline would cost the connection, and a new one more quota.
                if muted + connection.round_trip >= round.deadline.left() {
                    break;
                }
                sleep(muted).await;
            }
            round.sent.set(round.sent.get() + 1);
            let to = dispatch::Target {
                broker,
                connection: &mut connection,
                link: &self.link,
                deliver: round.deliver,
            };
            let done = within(round.limit, dispatch::send(to, requests)).await?;
            requests.drain(..done);
        }
        Ok(connection)
    }
}

async fn within<T>(limit: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(limit, work).await.context("it did not answer")?
}
