//! Reads offsets in batches, over connections of our own.
//!
//! librdkafka asks for one group at a time, and needs quadratic time for long lists of partitions,
//! which puts a floor under a sample's cost (docs/performance.md). This is only a short cut past
//! it: whatever is not answered here is handed back, for librdkafka to read and to explain.

mod batch;
mod dialer;
mod link;
mod login;
mod pool;
mod tls;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures_util::future::{join_all, select};
use rdkafka::ClientConfig;
use tokio::runtime::{Builder, Runtime};
use tokio::time::error::Elapsed;
use tokio::time::{sleep, timeout};

use self::batch::Batch;
use self::dialer::Dialer;
use self::link::Link;
use self::pool::Pool;
use super::catalog::Address;
use super::client::Token;
use super::clock::Deadline;
use super::exchange::{Answer, Outcome};
use super::request::Request;
use crate::model::BrokerId;

/// Shared by the sampling thread and a probe's, each of which takes its own links from the pool.
pub struct Direct {
    dialer: Dialer,
    pool: Pool,
    runtime: Runtime,
}

/// One broker's requests, of which the first `done` have their outcome.
#[derive(Default)]
struct Lane {
    requests: Vec<Request>,
    done: usize,
    sent: usize,
    timed_out: bool,
}

/// What `Direct::run` leaves behind.
pub struct Remainder {
    pub requests: Vec<(BrokerId, Request)>,
    /// How many went over the wire.
    pub sent: usize,
    /// The brokers that used up their patience.
    pub silent: Vec<BrokerId>,
}

impl Direct {
    /// Fails unless it can secure a connection just as `config` asks.
    pub fn new(config: &ClientConfig) -> Result<Direct> {
        let dialer = Dialer::new(config)?;
        Ok(Direct { dialer, pool: Pool::default(), runtime: runtime()? })
    }

    pub fn carries(request: &Request) -> bool {
        matches!(request, Request::Committed(..) | Request::Offsets(..))
    }

    pub fn set_brokers(&self, addresses: &BTreeMap<BrokerId, Address>) {
        self.pool.set_brokers(addresses);
    }

    pub fn set_token(&self, token: &Token) {
        self.dialer.set_token(token);
    }

    /// Asks all brokers side by side, and stops at the first failure of each, or at the deadline.
    pub fn run(
        &self,
        requests: Vec<(BrokerId, Request)>,
        patience: Duration,
        deadline: Deadline,
        on_outcome: &mut dyn FnMut(Outcome),
    ) -> Remainder {
        let mut lanes: BTreeMap<BrokerId, Lane> = BTreeMap::new();
        for (broker, request) in requests {
            lanes.entry(broker).or_default().requests.push(request);
        }
        if !lanes.is_empty() && !deadline.has_passed() {
            let on_outcome = RefCell::new(on_outcome);
            let deliver = |outcome: Outcome| on_outcome.borrow_mut()(outcome);
            let work = lanes.iter_mut().map(|(&id, lane)| self.serve(id, lane, patience, &deliver));
            self.runtime.block_on(async {
                select(join_all(work), pin!(passing(deadline))).await;
            });
        }
        let sent = lanes.values().map(|lane| lane.sent).sum();
        let silent = lanes.iter().filter(|(_, lane)| lane.timed_out).map(|(&id, _)| id).collect();
        let unanswered = lanes.into_iter().flat_map(|(broker, lane)| {
            lane.requests.into_iter().skip(lane.done).map(move |request| (broker, request))
        });
        Remainder { requests: unanswered.collect(), sent, silent }
    }

    /// A link goes back to the pool only when no answer is outstanding on it.
    async fn serve(
        &self,
        broker: BrokerId,
        lane: &mut Lane,
        patience: Duration,
        deliver: &dyn Fn(Outcome),
    ) {
        let Some((address, idle)) = self.pool.check_out(broker) else { return };
        let work = async {
            let mut link = match idle {
                Some(link) => link,
                None => {
                    let link = within(patience, self.dialer.dial(&address)).await?;
                    tracing::debug!("connected to broker {broker} for direct reads");
                    link
                }
            };
            while let Some(batch) = Batch::first_of(&lane.requests[lane.done..]) {
                lane.sent += 1;
                within(patience, ask(&mut link, broker, &batch, deliver)).await?;
                lane.done += batch.requests().len();
            }
            Ok(link)
        };
        let used: Result<Link> = work.await;
        lane.timed_out = used.as_ref().is_err_and(|error| error.is::<Elapsed>());
        self.pool.check_in(broker, &address, used);
    }
}

fn runtime() -> Result<Runtime> {
    let mut builder = Builder::new_current_thread();
    builder.enable_io().enable_time().thread_name("kafka-dns");
    builder.build().context("cannot start a runtime")
}

/// Delivers an outcome for all of the batch's requests, or for none.
async fn ask(
    link: &mut Link,
    broker: BrokerId,
    batch: &Batch<'_>,
    deliver: &dyn Fn(Outcome),
) -> Result<()> {
    let sent = Instant::now();
    let reply = batch.send(link).await?;
    let at = sent + sent.elapsed() / 2;
    for request in batch.requests() {
        let offsets = reply.answer_to(request);
        let answer = offsets.as_deref().map(Answer::Offsets).map_err(|code| *code);
        deliver(Outcome { broker, request, answer, at });
    }
    Ok(())
}

async fn within<T>(limit: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(limit, work).await.context("it did not answer")?
}

async fn passing(deadline: Deadline<'_>) {
    while !deadline.has_passed() {
        sleep(deadline.next_wait()).await;
    }
}
