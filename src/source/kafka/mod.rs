//! Reads a live cluster, and changes nothing in it.
//!
//! `round` lays out the steps of a sample, `exchange` carries their requests, through `direct` or
//! librdkafka, and `catalog` remembers what one sample can spare the next.

mod assignment;
mod batches;
mod catalog;
pub mod client;
mod clock;
mod connection;
mod direct;
mod exchange;
mod failures;
mod ffi;
mod groups;
mod probe;
mod records;
mod request;
mod round;
mod topics;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use self::catalog::Catalog;
use self::client::KafkaSettings;
use self::clock::{Background, Clock, Deadline};
use self::connection::Connection;
use self::exchange::Exchange;
use self::failures::Failures;
use self::probe::Routes;
use self::round::{Refusal, Round};
use super::Source;
use crate::model::observation::{Observation, Probe, Sample};
use crate::model::policy::SamplingPolicy;
use crate::model::read_plan::{ProbeRequest, ReadPlan};

/// How long dropping a source waits for its client to close. A frozen broker must not hold up exit.
const CLOSE_WAIT: Duration = Duration::from_millis(500);

/// librdkafka takes no longer timeout for a request.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(3_600);

pub struct KafkaSource {
    settings: KafkaSettings,
    policy: SamplingPolicy,
    interrupted: AtomicBool,
    sampler: Mutex<Sampler>,
    /// What the latest sample left for probes.
    latest: Mutex<(Weak<Connection>, Routes)>,
}

#[derive(Default)]
struct Sampler {
    catalog: Catalog,
    session: Option<Session>,
}

/// One client's life.
struct Session {
    exchange: Exchange,
    connection: Arc<Connection>,
    /// It has read the metadata, and so can address brokers by id.
    connected: bool,
}

impl Session {
    fn close(self) -> Background<()> {
        Background::start(move || {
            self.exchange.finish();
            drop(self.connection);
        })
    }
}

impl KafkaSource {
    /// Fails on settings that librdkafka refuses, and does not wait for the cluster.
    pub fn new(settings: KafkaSettings, mut policy: SamplingPolicy) -> Result<KafkaSource> {
        // Started this way, OpenSSL is not torn down at exit, under a client that is still closing.
        openssl::init();
        policy.timeout = policy.timeout.min(LONGEST_TIMEOUT);
        let (interrupted, sampler, latest) = Default::default();
        let source = KafkaSource { settings, policy, interrupted, sampler, latest };
        let session = source.open(&Catalog::default()).map_err(|reason| anyhow!(reason))?;
        if let Some(Err(reason)) = &session.connection.direct {
            let reason = source.describe(reason);
            tracing::info!("direct reads are off, so offsets take more requests and CPU: {reason}");
        }
        lock(&source.sampler).session = Some(session);
        Ok(source)
    }

    fn open(&self, catalog: &Catalog) -> Result<Session, String> {
        let timeout = self.policy.timeout;
        let connection = Connection::open(&self.settings, &self.policy, catalog);
        let connection = Arc::new(connection.map_err(|error| self.describe(&error))?);
        let exchange = Exchange::new(&connection, round::patience(&self.policy), timeout);
        Ok(Session { exchange, connection, connected: false })
    }

    fn try_sample(&self, plan: &ReadPlan, clock: Clock) -> Result<Sample, String> {
        let deadline = Deadline::after(self.policy.timeout, &self.interrupted);
        let Sampler { catalog, session: kept } = &mut *lock(&self.sampler);
        let stamp = self.settings.credentials_stamp();
        if let Some(outdated) = kept.take_if(|old| old.connection.credentials_stamp != stamp) {
            tracing::info!("the Kafka credentials have changed; connecting with the new ones");
            outdated.close();
        }
        let session = match kept {
            Some(session) => session,
            None => kept.insert(self.open(catalog)?),
        };
        session.connection.renew_token().map_err(|error| self.describe(&error))?;
        let Session { exchange, connection, connected } = session;
        let (settings, policy, failures) = (&self.settings, &self.policy, Failures::default());
        let round = Round {
            settings,
            policy,
            plan,
            connection,
            exchange,
            catalog,
            clock,
            deadline,
            failures,
        };
        let sample = round.sample(std::mem::replace(connected, true));
        let routes = if sample.is_ok() { Routes::of(catalog) } else { Routes::default() };
        *lock(&self.latest) = (Arc::downgrade(connection), routes);
        sample.map_err(|refusal| match refusal {
            Refusal::TooLarge(reason) => reason,
            // A new client looks the names up again, connects without back-off and says afresh
            // what is wrong. Until the next sample, nothing knocks on a cluster in trouble.
            Refusal::Unreachable(reason) => {
                kept.take().map(Session::close);
                reason
            }
        })
    }

    fn describe(&self, error: &anyhow::Error) -> String {
        self.settings.redact(&format!("{error:#}"))
    }
}

impl Source for KafkaSource {
    fn sample(&self, plan: &ReadPlan) -> Observation {
        let clock = Clock::start();
        match self.try_sample(plan, clock) {
            Ok(sample) => Observation::Sample(sample),
            Err(error) => Observation::Silence { time: clock.time(Instant::now()), error },
        }
    }

    fn probe(&self, request: &ProbeRequest) -> Probe {
        let found = {
            let (connection, routes) = &*lock(&self.latest);
            connection.upgrade().zip(routes.find(request))
        };
        match found.filter(|(connection, _)| connection.renew_token().is_ok()) {
            Some((connection, route)) => probe::run(&connection, route, request, &self.interrupted),
            None => request.unstarted(),
        }
    }

    /// Later calls return at once too.
    fn interrupt(&self) {
        self.interrupted.store(true, Ordering::Relaxed);
    }
}

impl Drop for KafkaSource {
    fn drop(&mut self) {
        if let Some(session) = lock(&self.sampler).session.take() {
            session.close().wait(Deadline::after(CLOSE_WAIT, &AtomicBool::new(false)));
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
