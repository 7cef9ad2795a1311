//! The `Source` that a live cluster is: it keeps a client going, and takes samples and probes on it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use partwise_core::model::BrokerId;
use partwise_core::model::observation::{Observation, Probe, Sample};
use partwise_core::model::policy::SamplingPolicy;
use partwise_core::model::read_plan::{ProbeRequest, ReadPlan};
use partwise_core::source::{Capabilities, Source};

use super::clock::{Clock, Deadline};
use super::probe::{self, Locations};
use super::sample::{Catalog, Refusal, Sampling, broker_timeout};
use super::settings::KafkaSettings;
use super::threads::Background;
use super::transport::{Client, Exchange, Route};

/// How long dropping a source waits for its client to close. A frozen broker must not hold up exit.
const CLOSE_WAIT: Duration = Duration::from_millis(500);

/// librdkafka takes no longer timeout for a request.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(3_600);

pub struct KafkaSource {
    settings: KafkaSettings,
    policy: SamplingPolicy,
    interrupted: AtomicBool,
    sampler: Mutex<SamplerState>,
    /// What the latest sample left for probes.
    latest: Mutex<(Weak<Client>, Locations)>,
}

#[derive(Default)]
struct SamplerState {
    catalog: Catalog,
    session: Option<Session>,
}

/// One client's life.
struct Session {
    exchange: Exchange,
    client: Arc<Client>,
    /// It has read the metadata, and so can address brokers by id.
    connected: bool,
}

impl Session {
    fn close(self) -> Background<()> {
        Background::start(move || {
            self.exchange.finish();
            drop(self.client);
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
        let session = source.open(&Catalog::default(), None).map_err(|reason| anyhow!(reason))?;
        if source.policy.direct_reads
            && let Some(route) = session.client.fixed_route()
        {
            tracing::info!("direct reads are off, so every broker is read {route}");
        }
        source.sampler.lock().session = Some(session);
        Ok(source)
    }

    fn open(&self, catalog: &Catalog, predecessor: Option<&Client>) -> Result<Session, String> {
        let timeout = self.policy.timeout;
        let client = Client::open(&self.settings, &self.policy, &catalog.servers(), predecessor);
        let client = Arc::new(client.map_err(|error| self.describe(&error))?);
        let exchange = Exchange::new(&client, broker_timeout(&self.policy), timeout);
        Ok(Session { exchange, client, connected: false })
    }

    fn try_sample(&self, plan: &ReadPlan, clock: Clock) -> Result<Sample, String> {
        let deadline = Deadline::after(self.policy.timeout, &self.interrupted);
        let SamplerState { catalog, session: kept } = &mut *self.sampler.lock();
        if let Some(outdated) =
            kept.take_if(|old| self.settings.has_rotated(old.client.credentials_stamp))
        {
            tracing::info!("the Kafka credentials have changed; connecting with the new ones");
            outdated.close();
        }
        let session = match kept {
            Some(session) => session,
            None => kept.insert(self.open(catalog, None)?),
        };
        while !session.client.renew_token().map_err(|error| self.describe(&error))? {
            tracing::debug!("the new token may be another principal's; connecting anew with it");
            let successor = self.open(catalog, Some(&session.client))?;
            std::mem::replace(session, successor).close();
        }
        let Session { exchange, client, connected } = session;
        let (settings, policy, failures) = (&self.settings, &self.policy, Default::default());
        let sampling = Sampling {
            settings,
            policy,
            plan,
            client,
            exchange,
            catalog,
            clock,
            deadline,
            failures,
        };
        let sample = sampling.run(std::mem::replace(connected, true));
        let locations = if sample.is_ok() { Locations::of(catalog) } else { Locations::default() };
        *self.latest.lock() = (Arc::downgrade(client), locations);
        sample.map_err(|refusal| match refusal {
            // A new connection would spend more of a quota.
            Refusal::TooLarge(reason) | Refusal::Throttled(reason) => reason,
            // A new client looks the names up again, connects without back-off and says afresh
            // what is wrong. Until the next sample, nothing knocks on a cluster in trouble.
            Refusal::Unreachable(reason) => {
                kept.take().map(Session::close);
                reason
            }
        })
    }

    /// How each broker of the latest sample is read.
    pub fn routes(&self) -> BTreeMap<BrokerId, Route> {
        let SamplerState { catalog, session: Some(session) } = &*self.sampler.lock() else {
            return BTreeMap::new();
        };
        catalog.broker_ids().into_iter().map(|id| (id, session.client.route(id))).collect()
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

    fn probe(&self, request: &ProbeRequest) -> Vec<Probe> {
        let found = {
            let (client, locations) = &*self.latest.lock();
            client.upgrade().map(|client| (client, locations.only(request)))
        };
        match found.filter(|(client, _)| client.renew_token().is_ok()) {
            Some((client, locations)) => probe::run(&client, locations, request, &self.interrupted),
            None => request.unstarted(SystemTime::now().into()),
        }
    }

    fn capabilities(&self) -> Capabilities {
        let routes = self.routes();
        let direct = routes.values().filter(|route| **route == Route::Direct).count();
        Capabilities {
            joins_groups: direct == routes.len(),
            brokers_by_transport: vec![("direct", direct), ("librdkafka", routes.len() - direct)],
        }
    }

    fn broker_addresses(&self) -> BTreeMap<BrokerId, String> {
        let addresses = &self.sampler.lock().catalog.addresses;
        addresses.iter().map(|(id, address)| (*id, address.to_string())).collect()
    }

    /// Later calls return at once too.
    fn interrupt(&self) {
        self.interrupted.store(true, Ordering::Relaxed);
    }
}

impl Drop for KafkaSource {
    fn drop(&mut self) {
        if let Some(session) = self.sampler.lock().session.take() {
            session.close().wait(Deadline::after(CLOSE_WAIT, &AtomicBool::new(false)));
        }
    }
}
