//! Flags that several commands share.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use clap::ValueHint;
use partwise_core::advice::steps::until::Check;
use partwise_core::model::change::Since;
use partwise_core::model::filter::Filter;
use partwise_core::model::review::Review;
use partwise_core::model::step::Until;
use partwise_core::model::time::parse_duration;
use partwise_core::model::what_if::{Factor, WhatIf};
use partwise_sources::io::http::{self, Trust};
use partwise_sources::io::secret::Secret;
use serde::de::DeserializeOwned;

use super::Usage;
use crate::config::{self, Config, Flag, Sources};
use crate::daemon::client::{self, Access};
use crate::daemon::logging;

/// The config file, and how to log.
#[derive(Debug, Clone, clap::Args)]
pub struct FileArgs {
    /// A TOML or YAML config file
    #[arg(long, short, value_name = "FILE", env = "PARTWISE_CONFIG", value_hint = ValueHint::FilePath)]
    config: Option<OsString>,
    /// How logs are written to standard error [default: text]
    #[arg(long, value_name = "FORMAT", value_parser = ["text", "json"])]
    log_format: Option<String>,
    /// The least severe logs to write [default: info]
    #[arg(long, value_name = "LEVEL", value_parser = ["error", "warn", "info", "debug", "trace"])]
    log_level: Option<String>,
}

impl FileArgs {
    pub fn sources(&self) -> Sources {
        let environment = std::env::vars_os().collect();
        // As with every variable, an empty PARTWISE_CONFIG counts as unset.
        let file = self.config.as_ref().filter(|name| !name.is_empty()).map(PathBuf::from);
        let mut sources = Sources { file, environment, flags: Vec::new() };
        sources.flags.extend(flag("--log-format", "log.format", self.log_format.as_ref()));
        sources.flags.extend(flag("--log-level", "log.level", self.log_level.as_ref()));
        sources
    }
}

/// The settings of a command that connects to Kafka.
#[derive(Debug, Clone, clap::Args)]
pub struct ConfigArgs {
    /// Brokers to connect to, separated by commas [default: localhost:9092]
    #[arg(long, short, value_name = "HOST:PORT", alias = "bootstrap-server")]
    bootstrap_servers: Option<String>,
    #[command(flatten)]
    file: FileArgs,
}

impl ConfigArgs {
    pub fn sources(&self) -> Sources {
        let mut sources = self.file.sources();
        let servers = self.bootstrap_servers.as_ref();
        sources.flags.extend(flag("--bootstrap-servers", "kafka.bootstrap_servers", servers));
        sources
    }

    pub fn load(&self) -> anyhow::Result<Config> {
        Ok(logged(config::load_for_kafka(&self.sources())?))
    }
}

/// Where the daemon serves.
#[derive(Debug, Clone, clap::Args)]
pub struct ListenArgs {
    /// The daemon's HTTP address; port 0 picks a free one [default: 127.0.0.1:10308]
    #[arg(long, short, value_name = "HOST:PORT")]
    listen: Option<String>,
}

impl ListenArgs {
    pub fn flag(&self) -> Option<Flag> {
        flag("--listen", "http.listen", self.listen.as_ref())
    }
}

pub fn flag(name: &'static str, key: &'static str, value: Option<impl ToString>) -> Option<Flag> {
    value.map(|value| Flag { name, key, value: value.to_string() })
}

/// Starts logging as the config says.
pub fn logged(config: Config) -> Config {
    logging::apply(config.log);
    config
}

/// Parses a flag's duration.
pub fn positive_duration(text: &str) -> Result<Duration, String> {
    /// Far beyond any use, and still safe to add to an instant.
    const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);
    match parse_duration(text) {
        Some(Duration::ZERO) => Err("it must be above 0".to_owned()),
        Some(duration) => Ok(duration.min(LONGEST)),
        None => Err("expected a duration with a unit, such as 10s or 15m".to_owned()),
    }
}

/// Where a running daemon is, and how to get in.
#[derive(Debug, Clone, clap::Args)]
pub struct RemoteArgs {
    /// The daemon's address
    #[arg(
        long,
        env = "PARTWISE_URL",
        hide_env_values = true,
        default_value = "http://127.0.0.1:10308"
    )]
    url: String,
    /// The user for basic authentication; the password comes from --password-file or PARTWISE_PASSWORD
    #[arg(long, value_name = "NAME", env = "PARTWISE_USER")]
    user: Option<String>,
    /// A file that holds the password
    #[arg(long, value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// The authority that signed the daemon's TLS certificate, in PEM
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// How long to wait for the daemon
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = positive_duration)]
    timeout: Duration,
}

impl RemoteArgs {
    /// The daemon's latest review, with the changes `since` a moment, or its answer to a what-if.
    pub fn review(&self, what_if: &WhatIf, since: Option<Since>) -> anyhow::Result<Review> {
        self.narrowed_review(what_if, since, &Filter::default())
    }

    /// The same, as the daemon narrows it.
    pub fn narrowed_review(
        &self,
        what_if: &WhatIf,
        since: Option<Since>,
        filter: &Filter,
    ) -> anyhow::Result<Review> {
        self.ask(&format!("{REVIEW_PATH}{}", query(what_if, since, filter)), "a partwise review")
    }

    /// Whether the daemon sees a step's condition hold.
    pub fn check(&self, until: &Until) -> anyhow::Result<Check> {
        let mut query = form_urlencoded::Serializer::new(String::new());
        let query = query.append_pair("until", &serde_json::to_string(until)?).finish();
        self.ask(&format!("/api/v1/check?{query}"), "a step's state")
    }

    fn ask<T: DeserializeOwned>(&self, path: &str, expected: &str) -> anyhow::Result<T> {
        let (base, in_url) = split_url(&self.url)?;
        let trust = self.ca_file.clone().map_or(Trust::System, Trust::Path);
        let access =
            Access { credentials: self.credentials()?.or(in_url), trust, timeout: self.timeout };
        let body = client::get(&format!("{base}{path}"), &access);
        let body = body.map_err(|error| match error.downcast_ref::<client::Refused>() {
            Some(refused) => Usage(refused.to_string()).into(),
            None => error,
        })?;
        serde_json::from_slice(&body)
            .with_context(|| format!("{base} did not answer with {expected}"))
    }

    fn credentials(&self) -> anyhow::Result<Option<(String, Secret)>> {
        let password = match &self.password_file {
            Some(file) => Some(Secret::read(file).map_err(|error| Usage(error.to_string()))?),
            None => std::env::var("PARTWISE_PASSWORD").ok().map(Secret),
        };
        match (self.user.clone(), password) {
            (Some(user), Some(password)) => Ok(Some((user, password))),
            (Some(_), None) => {
                Err(Usage("--user needs --password-file or PARTWISE_PASSWORD".into()).into())
            }
            (None, _) if self.password_file.is_some() => {
                Err(Usage("--password-file needs --user".into()).into())
            }
            (None, _) => Ok(None),
        }
    }
}

const REVIEW_PATH: &str = "/api/v1/review";

/// The daemon's root, from an address as people paste it, and any `user:password@` in it.
fn split_url(url: &str) -> Result<(String, Option<(String, Secret)>), Usage> {
    let (root, login) =
        http::split_url(url).ok_or(Usage("--url must start with http:// or https://".into()))?;
    let root = root.trim_end_matches(REVIEW_PATH).trim_end_matches("/metrics");
    Ok((root.to_owned(), login.map(|(user, password)| (user, Secret(password)))))
}

fn query(what_if: &WhatIf, since: Option<Since>, filter: &Filter) -> String {
    let mut query = form_urlencoded::Serializer::new(String::new());
    for Factor { growth, topics } in &what_if.factors {
        query.append_pair("growth", &growth.to_string());
        query.append_pair("topics", &topics.as_ref().map(ToString::to_string).unwrap_or_default());
    }
    query.extend_pairs(what_if.brokers.map(|brokers| ("brokers", brokers.to_string())));
    let counts = what_if.partitions.iter().map(|(topic, count)| format!("{topic}={count}"));
    query.extend_pairs(counts.map(|count| ("partitions", count)));
    query.extend_pairs(since.map(|since| ("since", since.to_string())));
    query.extend_pairs(filter.owners.iter().map(|name| ("owner", name)));
    query.extend_pairs(filter.topics.iter().map(|name| ("topic", name)));
    query.extend_pairs(filter.groups.iter().map(|name| ("group", name)));
    query.extend_pairs(filter.statuses.iter().map(|status| ("status", status.into_str())));
    let query = query.finish();
    if query.is_empty() { query } else { format!("?{query}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_works_however_it_was_pasted() {
        for url in [
            "host:1",
            "http://host:1/",
            "HTTP://host:1/api/v1/review",
            "host:1/metrics",
            "host:1/?growth=2",
        ] {
            assert_eq!(split_url(url).unwrap(), ("http://host:1".to_owned(), None), "{url}");
        }
    }

    #[test]
    fn credentials_are_taken_out_of_the_address() {
        let login = Some(("ops".to_owned(), Secret("p@s+s=/".into())));
        assert_eq!(
            split_url("https://ops:p%40s+s=/@host/kafka/").unwrap(),
            ("https://host/kafka".into(), login)
        );
    }
}
