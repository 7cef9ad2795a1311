//! One librdkafka client, with its credentials and what it has said about failed connections.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rdkafka::ClientConfig;

use super::client::{KafkaSettings, TokenSource, explain};
use super::ffi::{Code, Handle, Notice};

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
    pub credentials_stamp: u64,
    /// The bootstrap servers, as the user gave them.
    pub servers: String,
    tokens: Option<TokenSource>,
}

impl Connection {
    /// Connects to nothing until it is asked something. `known` are the addresses of brokers seen
    /// before, which keep the cluster in reach while the bootstrap servers are down.
    pub fn open(settings: &KafkaSettings, timeout: Duration, known: &[String]) -> Result<Self> {
        let credentials_stamp = settings.credentials_stamp();
        let handle = Arc::new(Handle::new(&config(settings, timeout, known)?)?);
        handle.close_group()?;
        let servers = settings.client_config()?.get("bootstrap.servers").unwrap_or("").to_owned();
        Ok(Connection { handle, credentials_stamp, servers, tokens: settings.token_source()? })
    }

    pub fn renew_token(&self) -> Result<()> {
        let token = self.tokens.as_ref().map(TokenSource::renew).transpose()?.flatten();
        token.map_or(Ok(()), |token| self.handle.set_token(&token))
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

pub fn config(
    settings: &KafkaSettings,
    timeout: Duration,
    known: &[String],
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
    if let Some(servers) = config.get("bootstrap.servers").filter(|_| !known.is_empty()) {
        let servers = format!("{servers},{}", known.join(","));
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
