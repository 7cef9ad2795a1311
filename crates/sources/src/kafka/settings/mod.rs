//! The `[kafka]` section, and how it becomes the settings of a librdkafka client.
//!
//! Properties come from a Java properties file, the config, and files and variables that hold
//! secrets; the later wins. They are gathered afresh for each client, so rotation needs no restart.

#[cfg(test)]
mod tests;
mod translate;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use parking_lot::Mutex;
use partwise_core::model::service::Service;
use rdkafka::ClientConfig;
use serde::Deserialize;

use self::translate::Translation;
use super::auth::jaas;
use super::auth::oauth::TokenSource;
use super::properties::{MASK, Properties, input};
use crate::io::{file, watched};

/// Masking anything shorter would garble messages, and give the secret away by what is missing.
const SHORTEST_MASKED: usize = 4;

/// The `[kafka]` section.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct KafkaSettings {
    /// Empty means those in the properties, or else `localhost:9092`.
    #[serde(deserialize_with = "input::servers")]
    pub bootstrap_servers: Vec<String>,
    /// The managed service or the distribution, where it is not plain Apache Kafka.
    pub service: Option<Service>,
    /// A `client.properties` file, as Kafka's own tools take it.
    properties_file: Option<PathBuf>,
    /// Kafka's client properties.
    /// Kafka's client properties.
    #[cfg_attr(feature = "schema", schemars(with = "BTreeMap<String, serde_json::Value>"))]
    properties: Properties,
    /// For each property, the file that holds its value.
    #[serde(deserialize_with = "input::dotted")]
    #[cfg_attr(feature = "schema", schemars(with = "BTreeMap<String, serde_json::Value>"))]
    secret_files: BTreeMap<String, String>,
    /// For each property, the environment variable that holds its value.
    #[serde(deserialize_with = "input::dotted")]
    #[cfg_attr(feature = "schema", schemars(with = "BTreeMap<String, serde_json::Value>"))]
    secret_env: BTreeMap<String, String>,
    #[serde(skip)]
    secrets: Secrets,
}

impl KafkaSettings {
    /// Makes relative paths mean what lies beside the config file, which is in `directory`.
    pub fn resolve_paths(&mut self, directory: &Path) {
        if let Some(path) = &mut self.properties_file {
            *path = file::beside(directory, path);
        }
        for path in self.secret_files.values_mut() {
            *path = file::beside(directory, Path::new(path)).display().to_string();
        }
        self.properties.resolve_paths(directory);
    }

    /// The settings of a client that can only read the cluster, or what is wrong with them.
    pub fn client_config(&self) -> Result<ClientConfig> {
        Ok(self.translation()?.native.0.into_iter().collect())
    }

    /// What supplies one client with OAUTHBEARER tokens, if it needs them.
    pub fn token_source(&self) -> Result<Option<TokenSource>> {
        Ok(self.translation()?.tokens)
    }

    /// The properties that were given and have no effect.
    pub fn ignored_properties(&self) -> Vec<String> {
        self.translation().map(|translation| translation.ignored).unwrap_or_default()
    }

    /// Whether `properties_file` is given, and sets nothing.
    pub fn has_empty_file(&self) -> bool {
        let read = self.properties_file.as_deref().map(Properties::read);
        matches!(read, Some(Ok(properties)) if properties.0.is_empty())
    }

    /// A file or a variable that the settings name, and that this machine lacks.
    pub fn absent_source(&self) -> Option<String> {
        let given = self.gather().unwrap_or_else(|_| self.properties.clone());
        let secrets = self.secret_files.values().map(Path::new);
        let files = self.properties_file.as_deref().into_iter().chain(secrets).chain(given.paths());
        if let Some(path) = file::first_absent(files) {
            return Some(path);
        }
        let (key, _) = self.secret_env.iter().find(|(_, name)| std::env::var_os(name).is_none())?;
        Some(format!("the variable for {key}"))
    }

    /// Refuses a property whose name is a slip for a common one. It reads no file.
    pub fn refuse_slips(&self) -> Result<()> {
        let secrets = self.secret_files.keys().chain(self.secret_env.keys());
        self.properties.0.keys().chain(secrets).try_for_each(|key| translate::refuse_slip(key))
    }

    /// `text` without any secret that these settings have held.
    pub fn redact(&self, text: &str) -> String {
        if self.secrets.0.lock().is_none() {
            // Gathering notes the secrets. Any that it fails to reach was never used.
            drop(self.gather());
        }
        let known = self.secrets.0.lock();
        let mut secrets: Vec<&String> = known.iter().flatten().collect();
        // One secret may contain another.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets.into_iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }

    /// Changes when a certificate, a key, a secret or the properties file does.
    pub fn credentials_stamp(&self) -> Option<u64> {
        let (given, mut hasher) = (self.gather().ok()?, DefaultHasher::new());
        given.hash(&mut hasher);
        given.paths().for_each(|path| watched::stamp(path).hash(&mut hasher));
        Some(hasher.finish())
    }

    /// Whether a client that was made with this stamp should give way to a new one. It need not while
    /// a file is missing or unusable, as halfway through a rotation.
    pub fn has_rotated(&self, stamp: Option<u64>) -> bool {
        self.credentials_stamp() != stamp && self.translation().is_ok()
    }

    fn translation(&self) -> Result<Translation> {
        let from_file = |key: &str| {
            !self.properties.contains(key)
                && !self.secret_files.contains_key(key)
                && !self.secret_env.contains_key(key)
        };
        let given = self.gather()?;
        let quotes = given.quoted().filter(|key| from_file(key)).map(|key| {
            let key = translate::printable(key);
            format!("{key} is in quotes, which a properties file takes as part of the value: ")
        });
        translate::translate(given, from_file).map_err(|error| {
            anyhow!(self.redact(&format!("{}{error:#}", quotes.unwrap_or_default())))
        })
    }

    /// Every property that is given, in the form in which it is given.
    fn gather(&self) -> Result<Properties> {
        self.secrets.note(&self.properties);
        let mut given = match &self.properties_file {
            Some(path) => Properties::read(path).context("kafka.properties_file")?,
            None => Properties::default(),
        };
        given.0.extend(self.properties.0.clone());
        for (key, path) in &self.secret_files {
            let secret = file::secret(Path::new(path));
            given.set(key, secret.with_context(|| format!("kafka.secret_files, {key}"))?);
        }
        for (key, variable) in &self.secret_env {
            // The name is not quoted: a common slip is to put the secret itself in its place.
            let unset = |_| anyhow!("kafka.secret_env, {key}: the variable it names is not set");
            given.set(key, std::env::var(variable).map_err(unset)?);
        }
        if !self.bootstrap_servers.is_empty() {
            given.set("bootstrap.servers", self.bootstrap_servers.join(","));
        }
        self.secrets.note(&given);
        Ok(given)
    }
}

/// Every secret met so far: a client built before a rotation may still quote an old one.
#[derive(derive_more::Debug, Clone, Default)]
#[debug("{MASK}")]
struct Secrets(Arc<Mutex<Option<BTreeSet<String>>>>);

impl Secrets {
    fn note(&self, given: &Properties) {
        let login = given.get("sasl.jaas.config").and_then(|text| jaas::parse(text).ok());
        let options = Properties(login.map(|login| login.options).unwrap_or_default());
        let secrets = given.secrets().chain(options.secrets());
        let long_enough = secrets.filter(|secret| secret.len() >= SHORTEST_MASKED);
        self.0.lock().get_or_insert_default().extend(long_enough.cloned());
    }
}

/// What has been remembered is no part of the settings.
impl PartialEq for Secrets {
    fn eq(&self, _: &Secrets) -> bool {
        true
    }
}
