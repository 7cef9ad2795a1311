//! The sections that concern the daemon itself, rather than Kafka or the advice.

use std::path::PathBuf;
use std::time::Duration;

use partwise_core::model::time::typed_duration;
use partwise_sources::io::address::Address;
use partwise_sources::io::secret::Secret;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use smart_default::SmartDefault;

/// The `[http]` section.
#[derive(Debug, Clone, PartialEq, Deserialize, SmartDefault)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct HttpSettings {
    #[serde(deserialize_with = "listen")]
    #[default(Address { host: "127.0.0.1".to_owned(), port: 10308 })]
    #[cfg_attr(test, schemars(with = "String"))]
    pub listen: Address,
    /// Where people reach the page, if not at the address that Prometheus scrapes.
    pub external_url: Option<String>,
    #[default(64)]
    pub max_connections: u32,
    /// How long a client may take to send a request, or to make room for more of the answer.
    #[serde(deserialize_with = "typed_duration")]
    #[default(Duration::from_secs(10))]
    pub timeout: Duration,
    pub tls: Option<TlsSettings>,
    pub basic_auth: Option<BasicAuthSettings>,
}

/// `:PORT` means every interface, as it does for Prometheus.
fn listen<'de, D: Deserializer<'de>>(input: D) -> Result<Address, D::Error> {
    let text = String::deserialize(input)?;
    let wrong =
        || Error::custom(format!("expected HOST:PORT, such as 127.0.0.1:10308, not {text:?}"));
    let (host, port) = text.trim().rsplit_once(':').ok_or_else(wrong)?;
    let host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(ipv6) => ipv6,
        None if host.contains([':', '/', ' ']) => return Err(wrong()),
        None if host.is_empty() => "0.0.0.0",
        None => host,
    };
    Ok(Address { host: host.to_owned(), port: port.parse().map_err(|_| wrong())? })
}

/// The `[http.tls]` section.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct TlsSettings {
    pub certificate_file: PathBuf,
    pub key_file: PathBuf,
}

/// The `[http.basic_auth]` section.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct BasicAuthSettings {
    pub username: String,
    pub password: Option<Secret>,
    pub password_file: Option<PathBuf>,
}

/// The `[metrics]` section.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct MetricsSettings {
    pub per_partition: bool,
    pub kafka_exporter: bool,
}

/// The `[state]` section.
#[derive(Debug, Clone, PartialEq, Deserialize, SmartDefault)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct StateSettings {
    /// If not, history ends with the process.
    #[default(true)]
    pub enabled: bool,
    /// Without one, history is kept in the user's own state directory.
    pub dir: Option<PathBuf>,
    #[serde(deserialize_with = "typed_duration")]
    #[default(Duration::from_secs(300))]
    pub save_interval: Duration,
}

/// The `[log]` section.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct LogSettings {
    pub format: LogFormat,
    pub level: LogLevel,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum LogLevel {
    Error,
    Warn,
    #[default]
    Info,
    Debug,
    Trace,
}

impl From<LogLevel> for tracing::Level {
    fn from(level: LogLevel) -> tracing::Level {
        match level {
            LogLevel::Error => tracing::Level::ERROR,
            LogLevel::Warn => tracing::Level::WARN,
            LogLevel::Info => tracing::Level::INFO,
            LogLevel::Debug => tracing::Level::DEBUG,
            LogLevel::Trace => tracing::Level::TRACE,
        }
    }
}
