//! One librdkafka client and the direct connections beside it, with their credentials and what
//! librdkafka has said about failed connections.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use partwise_core::model::policy::SamplingPolicy;
use partwise_core::model::{BrokerId, Name};
use rdkafka::ClientConfig;

use super::direct::{Direct, MOST_GROUPS_JOINED};
use super::failure::explain;
use super::librdkafka::code::Code;
use super::librdkafka::handle::{Handle, Notice};
use super::librdkafka::listing::Metadata;
use super::librdkafka::queue::WINDOW;
use super::link::{self, Link};
use super::route::Route;
use crate::kafka::auth::oauth::TokenSource;
use crate::kafka::auth::token::Token;
use crate::kafka::clock::Deadline;
use crate::kafka::settings::KafkaSettings;
use crate::kafka::threads::Background;

/// Properties that hold unless the user sets them.
const DEFAULTS: [(&str, &str); 3] = [
    // A broker that is back should be in the next sample. librdkafka would wait up to 10 s.
    ("reconnect.backoff.max.ms", "1000"),
    // Requests are small and a probe times them.
    ("socket.nagle.disable", "true"),
    // It would send requests of its own.
    ("enable.metrics.push", "false"),
];

/// librdkafka's range for `socket.timeout.ms` ends at 5 minutes; below a second it would hang up
/// on brokers that are merely busy.
const SOCKET_TIMEOUTS: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(300));

pub struct Client {
    pub handle: Arc<Handle>,
    pub(super) routing: Routing,
    pub link: Arc<Link>,
    pub credentials_stamp: Option<u64>,
    /// The bootstrap servers, as the user gave them.
    pub servers: String,
    tokens: Option<Arc<TokenSource>>,
    /// The token that its connections log in with.
    token: Mutex<Option<Token>>,
}

/// Whether there are direct connections at all, which the settings decide once for each client.
#[derive(Clone)]
pub(super) enum Routing {
    ByBroker(Arc<Direct>),
    LibrdkafkaAlone { reason: Name },
}

impl Routing {
    pub fn to(&self, broker: BrokerId) -> Route {
        match self {
            Routing::ByBroker(direct) => direct.pool.route(broker),
            Routing::LibrdkafkaAlone { reason } => Route::Librdkafka { reason: reason.clone() },
        }
    }

    pub fn direct(&self) -> Option<&Direct> {
        match self {
            Routing::ByBroker(direct) => Some(direct),
            Routing::LibrdkafkaAlone { .. } => None,
        }
    }
}

impl Client {
    /// Connects to nothing until it is asked something. It takes over the tokens of `predecessor`.
    pub fn open(
        settings: &KafkaSettings,
        policy: &SamplingPolicy,
        known_brokers: &str,
        predecessor: Option<&Client>,
    ) -> Result<Self> {
        let credentials_stamp = settings.credentials_stamp();
        let config = client_config(settings, policy.timeout, known_brokers)?;
        let handle = Arc::new(Handle::new(&config)?);
        handle.close_group()?;
        let servers = settings.client_config()?.get("bootstrap.servers").unwrap_or("").to_owned();
        let tokens = match predecessor {
            Some(client) => client.tokens.clone(),
            None => settings.token_source()?.map(Arc::new),
        };
        let link = Arc::new(Link::default());
        // Last, since a reload gets here from async code, in which a runtime may not be dropped.
        let routing = match policy.direct_reads.then(|| Direct::new(&config, Arc::clone(&link))) {
            Some(Ok(direct)) => Routing::ByBroker(Arc::new(direct)),
            Some(Err(error)) => {
                Routing::LibrdkafkaAlone { reason: settings.redact(&format!("{error:#}")).into() }
            }
            None => Routing::LibrdkafkaAlone { reason: "sampling.direct_reads is off".into() },
        };
        Ok(Client {
            handle,
            routing,
            link,
            credentials_stamp,
            servers,
            tokens,
            token: Mutex::default(),
        })
    }

    pub fn route(&self, broker: BrokerId) -> Route {
        self.routing.to(broker)
    }

    /// The route to every broker, if the settings rule out direct connections.
    pub fn fixed_route(&self) -> Option<Route> {
        match &self.routing {
            Routing::ByBroker(_) => None,
            Routing::LibrdkafkaAlone { reason } => {
                Some(Route::Librdkafka { reason: reason.clone() })
            }
        }
    }

    /// Only direct connections show a broker's age. Without them it is taken to be newer.
    pub fn has_broker_before_3_7(&self) -> bool {
        self.routing.direct().is_some_and(|direct| direct.pool.has_broker_before_3_7())
    }

    /// Of how many groups `broker` can be asked for the offsets without a long wait.
    pub fn groups_at_once(&self, broker: BrokerId) -> usize {
        if self.route(broker) == Route::Direct { MOST_GROUPS_JOINED } else { WINDOW }
    }

    /// Asks a broker of librdkafka's choice, which has `limit` to answer.
    pub fn metadata(&self, limit: Duration, deadline: Deadline) -> Option<Metadata> {
        let handle = Arc::clone(&self.handle);
        Background::start(move || handle.metadata(limit).ok()).wait(deadline)?
    }

    /// The token that it last got, for another client to use too.
    pub fn token(&self) -> Option<Token> {
        self.token.lock().clone()
    }

    /// Returns false if the latest token is another principal's, which only a new client can use:
    /// librdkafka would present it on an open connection, and the broker would hang up.
    pub fn renew_token(&self) -> Result<bool> {
        let Some(tokens) = &self.tokens else { return Ok(true) };
        tokens.renew()?;
        let mut held = self.token.lock();
        if let Some(token) = tokens.current().filter(|token| held.as_ref() != Some(token)) {
            if held.as_ref().is_some_and(|held| held.principal != token.principal) {
                return Ok(false);
            }
            self.handle.set_token(&token)?;
            if let Some(sasl) = self.routing.direct().and_then(|it| it.dialer.sasl.as_ref()) {
                sasl.set_token(&token);
            }
            *held = Some(token);
        }
        Ok(true)
    }

    /// Logs what librdkafka has said since the last call, and adds its errors to `errors`.
    pub fn take_notices(&self, settings: &KafkaSettings, errors: &mut ConnectionErrors) {
        while let Some(notice) = self.handle.next_notice() {
            match notice {
                Notice::Log(line) => {
                    let line = settings.redact(&line);
                    tracing::debug!(target: "librdkafka", "{line}");
                    // A broker that hangs up, as on the wrong protocol, is logged and never an error.
                    if line.starts_with("FAIL: ") {
                        errors.reason = Some(line);
                    }
                }
                Notice::Throttle(broker, time) => {
                    self.link.note_throttle(broker, link::throttle_time(time))
                }
                Notice::Error(Code::ALL_BROKERS_DOWN, _) => errors.all_down = true,
                Notice::Error(_, reason) => errors.reason = Some(settings.redact(&reason)),
            }
        }
    }
}

/// `known_brokers`, with commas between, keep the cluster in reach while the bootstrap servers are down.
pub fn client_config(
    settings: &KafkaSettings,
    timeout: Duration,
    known_brokers: &str,
) -> Result<ClientConfig> {
    let mut config = settings.client_config()?;
    // Once a request has outlived its sample, librdkafka hangs up, and stops choosing that broker.
    let socket_timeout =
        timeout.clamp(SOCKET_TIMEOUTS.0, SOCKET_TIMEOUTS.1).as_millis().to_string();
    for (key, value) in DEFAULTS.into_iter().chain([("socket.timeout.ms", &*socket_timeout)]) {
        if config.get(key).is_none() {
            config.set(key, value);
        }
    }
    // librdkafka refuses a longest wait below the first. Java takes the first as constant then.
    let backoff = |key| config.get(key).and_then(|ms| ms.parse::<u32>().ok());
    if let Some(longest) = backoff("reconnect.backoff.ms").max(backoff("reconnect.backoff.max.ms"))
    {
        config.set("reconnect.backoff.max.ms", longest.to_string());
    }
    if let Some(servers) = config.get("bootstrap.servers").filter(|_| !known_brokers.is_empty()) {
        config.set("bootstrap.servers", format!("{servers},{known_brokers}"));
    }
    Ok(config)
}

/// What librdkafka has reported about its connections.
#[derive(Default)]
pub struct ConnectionErrors {
    /// Every broker that it knows has been tried, in vain.
    pub all_down: bool,
    reason: Option<String>,
}

impl ConnectionErrors {
    /// One line on why no broker answers.
    pub fn explain(&self, servers: &str, waited: Duration) -> String {
        let seconds = waited.as_secs_f64();
        match &self.reason {
            Some(reason) => explain(reason).to_string(),
            None => format!("no broker answered within {seconds:.1} s at {servers}"),
        }
    }
}
