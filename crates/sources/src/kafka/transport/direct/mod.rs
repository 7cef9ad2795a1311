//! The transport over connections of our own, for what librdkafka lacks or cannot batch.
//!
//! librdkafka asks for one group at a time, and needs quadratic time for long lists of partitions
//! (docs/performance.md). Whatever is not answered here is handed back to the exchange.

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
use futures_util::future::select;
use partwise_core::model::BrokerId;
use rdkafka::ClientConfig;
use tokio::runtime::{Builder, Runtime};
use tokio::time::error::Elapsed;
use tokio::time::{sleep, timeout};

use self::dialer::Dialer;
pub use self::dispatch::GROUPS_JOINED;
use self::pool::Pool;
use super::link::Link;
use super::request::{Request, Response};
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

#[derive(PartialEq)]
pub enum Stop {
    /// The broker let the limit pass without an answer.
    Silent,
    /// A quota rules out another request before the deadline.
    Throttled,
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

    /// Takes from the front of `requests` those that it gets answered, up to the first failure, and
    /// counts in `sent` what went over the wire. Returns why it stopped, if a broker made it.
    /// It waits for as long as a quota asks, and that is not counted against the broker.
    pub async fn serve(
        &self,
        broker: BrokerId,
        requests: &mut Vec<Request>,
        (limit, deadline): (Duration, Deadline<'_>),
        sent: &Cell<usize>,
        deliver: &dyn Fn(Response),
    ) -> Option<Stop> {
        let (address, idle) = self.pool.check_out(broker)?;
        let work = async {
            let mut connection = match idle {
                Some(connection) => connection,
                None => {
                    // Each step of a login takes a round trip, and may be throttled.
                    let step = self.link.round_trip() + self.link.throttle_wait();
                    let connection =
                        within(limit + LOGIN_STEPS * step, self.dialer.dial(&address)).await?;
                    tracing::debug!("connected to broker {broker} for direct reads");
                    connection
                }
            };
            while !requests.is_empty() {
                let muted = connection.muted_for();
                if !muted.is_zero() {
                    // To be abandoned at the deadline would cost the connection, and a new one more quota.
                    if muted + connection.round_trip >= deadline.left() {
                        break;
                    }
                    sleep(muted).await;
                }
                sent.set(sent.get() + 1);
                let to = dispatch::Target {
                    broker,
                    connection: &mut connection,
                    link: &self.link,
                    deliver,
                };
                let done = within(limit, dispatch::send(to, requests)).await?;
                requests.drain(..done);
            }
            Ok(connection)
        };
        // A connection goes back to the pool only when no answer is outstanding on it.
        let used: Result<_> = work.await;
        let stop = match &used {
            Ok(_) => (!requests.is_empty()).then_some(Stop::Throttled),
            Err(error) => error.is::<Elapsed>().then_some(Stop::Silent),
        };
        self.pool.check_in(broker, &address, used);
        stop
    }
}

async fn within<T>(limit: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(limit, work).await.context("it did not answer")?
}
