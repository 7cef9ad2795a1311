//! Settings: defaults, then a TOML or YAML file, then `PARTWISE_SECTION__KEY` variables, then flags.

mod decode;
mod file;
mod layers;
mod lint;
mod ranges;
mod sections;
mod service;
#[cfg(test)]
mod tests;
mod yaml;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use partwise_core::model::accepted::AcceptedRule;
use partwise_core::model::capacity::CapacityPolicy;
use partwise_core::model::policy::{
    AdvicePolicy, ClusterPolicy, GroupRule, Policy, SamplingPolicy, TopicRule,
};
use partwise_core::model::what_if::WhatIf;
use partwise_sources::kafka::KafkaSettings;
use partwise_sources::prometheus::PrometheusSettings;
use partwise_sources::prometheus::api::Api;
use serde::Deserialize;

use self::layers::Layers;
pub use self::lint::{idle_rules, lapsed_acceptances};
pub use self::sections::{
    BasicAuthSettings, HttpSettings, LogFormat, LogSettings, MetricsSettings, StateSettings,
    TlsSettings,
};

/// Every setting, checked.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub cluster: ClusterPolicy,
    pub kafka: KafkaSettings,
    pub prometheus: PrometheusSettings,
    pub http: HttpSettings,
    pub metrics: MetricsSettings,
    pub state: StateSettings,
    pub log: LogSettings,
    pub sampling: SamplingPolicy,
    pub advice: AdvicePolicy,
    pub capacity: CapacityPolicy,
    pub topics: Vec<TopicRule>,
    pub groups: Vec<GroupRule>,
    pub accepted: Vec<AcceptedRule>,
}

impl Config {
    pub fn policy(&self) -> Policy {
        Policy {
            service: self.kafka.service,
            sampling: self.sampling.clone(),
            advice: self.advice.clone(),
            capacity: self.capacity.clone(),
            topics: service::topic_rules(self.topics.clone(), self.kafka.service).into(),
            groups: self.groups.clone().into(),
            cluster: self.cluster.clone(),
            accepted: self.accepted.clone().into(),
            what_if: WhatIf::default(),
        }
    }

    /// Makes the commands in a review reach the cluster as `[kafka]` does. Fails if that is unusable.
    pub fn aim_printed_commands(&mut self) -> anyhow::Result<()> {
        let client = self.kafka.client_config()?;
        let protocol = client.get("security.protocol").unwrap_or("plaintext");
        let servers = client.get("bootstrap.servers").unwrap_or_default();
        self.capacity.default_commands_to(servers, !protocol.eq_ignore_ascii_case("plaintext"));
        Ok(())
    }

    /// For a command that does not connect. Without `[kafka]`, the default address would be a guess, and
    /// a daemon's config must also serve on a machine that lacks its secrets.
    pub fn aim_printed_commands_if_known(&mut self) {
        if self.kafka != KafkaSettings::default() {
            _ = self.aim_printed_commands();
        }
    }

    /// Makes a relative path mean the file beside the config, if there is one of that name.
    fn resolve_paths(&mut self, directory: &Path) {
        self.kafka.resolve_paths(directory);
        self.prometheus.resolve_paths(directory);
        let HttpSettings { tls, basic_auth, .. } = &mut self.http;
        let certificates =
            tls.iter_mut().flat_map(|tls| [&mut tls.certificate_file, &mut tls.key_file]);
        let password = basic_auth.iter_mut().flat_map(|auth| &mut auth.password_file);
        for path in certificates.chain(password) {
            *path = partwise_sources::io::file::beside(directory, path);
        }
    }
}

/// Where settings come from. It is kept, so that a reload can read them again.
#[derive(Clone, Default)]
pub struct Sources {
    pub file: Option<PathBuf>,
    pub environment: Vec<(OsString, OsString)>,
    pub flags: Vec<Flag>,
}

/// A command-line flag that takes the place of a config key.
#[derive(Debug, Clone)]
pub struct Flag {
    pub name: &'static str,
    pub key: &'static str,
    pub value: String,
}

/// One line that says what is wrong, and where it was set. It never holds a secret.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub String);

/// What is wrong with one key.
#[derive(Debug)]
struct Problem {
    key: String,
    message: String,
}

pub fn load(sources: &Sources) -> Result<Config, ConfigError> {
    let mut layers = Layers::gather(sources)?;
    let decode =
        |layers: &Layers| decode::decode(layers.tree()).map_err(|problem| layers.blame(&problem));
    let mut config = decode(&layers)?;
    if let Some(service) = config.kafka.service {
        service::add_budget(&mut layers, service);
        config = decode(&layers)?;
    }
    ranges::check(&config).map_err(|problem| layers.blame(&problem))?;
    config.capacity.validate().map_err(ConfigError)?;
    if let Some(directory) = sources.file.as_deref().and_then(Path::parent) {
        config.resolve_paths(directory);
    }
    Ok(config)
}

/// As [`load`], for a command that connects: the files that `[kafka]` names must be usable too.
pub fn load_for_kafka(sources: &Sources) -> Result<Config, ConfigError> {
    let mut config = load(sources)?;
    config.aim_printed_commands().map_err(|error| ConfigError(format!("{error:#}")))?;
    if config.prometheus.url.is_some() {
        Api::new(&config.prometheus).map_err(|error| ConfigError(format!("{error:#}")))?;
    }
    Ok(config)
}
