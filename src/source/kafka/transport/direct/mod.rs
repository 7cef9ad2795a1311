//! The transport over connections of our own, for what librdkafka lacks or cannot batch.
//!
//! librdkafka asks for one group at a time, and needs quadratic time for long lists of partitions
//! (docs/performance.md). Whatever is not answered here is handed back to the exchange.

mod api;
mod connection;
mod dialer;
mod dispatch;
mod groups;
mod login;
mod offsets;
mod pool;
mod sasl;
mod share;
mod streams;
mod tls;
mod wire;

use std::cell::Cell;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::select;
use rdkafka::ClientConfig;
use tokio::runtime::{Builder, Runtime};
use tokio::time::error::Elapsed;
use tokio::time::{sleep, timeout};

pub use self::dialer::Address;
use self::dialer::Dialer;
use self::pool::Pool;
use super::request::{Request, Response};
use crate::model::BrokerId;
use crate::source::kafka::clock::Deadline;

/// Shared by the sampling thread and a probe's, each of which takes its own connections from the pool.
pub struct Direct {
    pub(super) dialer: Dialer,
    pub(super) pool: Pool,
    runtime: Runtime,
}

impl Direct {
    /// Fails unless it can secure a connection just as `config` asks.
    pub fn new(config: &ClientConfig) -> Result<Direct> {
        let dialer = Dialer::new(config)?;
        let runtime = Builder::new_current_thread().enable_all().thread_name("kafka-dns").build();
        let runtime = runtime.context("cannot start a runtime")?;
        Ok(Direct { dialer, pool: Pool::default(), runtime })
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
    /// counts in `sent` what went over the wire. Returns whether the broker let `limit` pass.
    pub async fn serve(
        &self,
        broker: BrokerId,
        requests: &mut Vec<Request>,
        limit: Duration,
        sent: &Cell<usize>,
        deliver: &dyn Fn(Response),
    ) -> bool {
        let Some((address, idle)) = self.pool.check_out(broker) else { return false };
        let work = async {
            let mut connection = match idle {
                Some(connection) => connection,
                None => {
                    let connection = within(limit, self.dialer.dial(&address)).await?;
                    tracing::debug!("connected to broker {broker} for direct reads");
                    connection
                }
            };
            while !requests.is_empty() {
                sent.set(sent.get() + 1);
                let to = dispatch::Target { broker, connection: &mut connection, deliver };
                let done = within(limit, dispatch::send(to, requests)).await?;
                requests.drain(..done);
            }
            Ok(connection)
        };
        // A connection goes back to the pool only when no answer is outstanding on it.
        let used: Result<_> = work.await;
        let timed_out = used.as_ref().is_err_and(|error| error.is::<Elapsed>());
        self.pool.check_in(broker, &address, used);
        timed_out
    }
}

async fn within<T>(limit: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(limit, work).await.context("it did not answer")?
}
