//! One librdkafka client and the direct links beside it, with their credentials and what
//! librdkafka has said about failed connections.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rdkafka::ClientConfig;

use super::catalog::Catalog;
use super::client::{KafkaSettings, TokenSource, explain};
use super::direct::Direct;
use super::ffi::{Code, Handle, Notice};
use crate::model::policy::SamplingPolicy;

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

pub struct Connection {
    pub handle: Arc<Handle>,
    /// `None` if it is switched off, and an error if the properties rule it out.
    pub direct: Option<Result<Arc<Direct>>>,
    pub credentials_stamp: u64,
    /// The bootstrap servers, as the user gave them.
    pub servers: String,
    tokens: Option<TokenSource>,
}

impl Connection {
    /// Connects to nothing until it is asked something.
    pub fn open(
        settings: &KafkaSettings,
        policy: &SamplingPolicy,
        catalog: &Catalog,
    ) -> Result<Self> {
        let credentials_stamp = settings.credentials_stamp();
        let config = config(settings, policy.timeout, catalog)?;
        let handle = Arc::new(Handle::new(&config)?);
        handle.close_group()?;
        let servers = settings.client_config()?.get("bootstrap.servers").unwrap_or("").to_owned();
        let tokens = settings.token_source()?;
        // Last, since a reload gets here from async code, in which a runtime may not be dropped.
        let direct = policy.direct_reads.then(|| Direct::new(&config).map(Arc::new));
        Ok(Connection { handle, direct, credentials_stamp, servers, tokens })
    }

    pub fn direct(&self) -> Option<&Arc<Direct>> {
        self.direct.as_ref()?.as_ref().ok()
    }

    pub fn renew_token(&self) -> Result<()> {
        if let Some(token) = self.tokens.as_ref().map(TokenSource::renew).transpose()?.flatten() {
            self.handle.set_token(&token)?;
            if let Some(direct) = self.direct() {
                direct.set_token(&token);
            }
        }
        Ok(())
    }

    /// Logs what librdkafka has said since the last call, and adds its errors to `trouble`.
    pub fn take_notices(&self, settings: &KafkaSettings, trouble: &mut Trouble) {
        while let Some(notice) = self.handle.next_notice() {
            match notice {
                Notice::Log(line) => {
                    let line = settings.redact(&line);
                    tracing::debug!(target: "librdkafka", "{line}");
                    // A broker that hangs up, as on the wrong protocol, is logged and never an error.
                    if line.starts_with("FAIL: ") {
                        trouble.reason = Some(line);
                    }
                }
                Notice::Error(Code::ALL_BROKERS_DOWN, _) => trouble.all_down = true,
                Notice::Error(_, reason) => trouble.reason = Some(settings.redact(&reason)),
            }
        }
    }
}

/// The addresses of the brokers in `catalog` keep the cluster in reach while the bootstrap servers are down.
pub fn config(
    settings: &KafkaSettings,
    timeout: Duration,
    catalog: &Catalog,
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
    if let Some(servers) = config.get("bootstrap.servers").filter(|_| !catalog.addresses.is_empty())
    {
        let servers = format!("{servers},{}", catalog.servers());
        config.set("bootstrap.servers", servers);
    }
    Ok(config)
}

/// What librdkafka has reported about its connections.
#[derive(Default)]
pub struct Trouble {
    /// Every broker that it knows has been tried, in vain.
    pub all_down: bool,
    reason: Option<String>,
}

impl Trouble {
    /// One line on why no broker answers.
    pub fn explain(&self, servers: &str, waited: Duration) -> String {
        let seconds = waited.as_secs_f64();
        match &self.reason {
            Some(reason) => explain(reason).to_string(),
            None => format!("no broker answered within {seconds:.1} s at {servers}"),
        }
    }
}
