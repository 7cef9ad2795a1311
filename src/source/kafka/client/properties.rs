//! A set of client properties, which never shows its secrets.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize, Serializer};

use super::{input, jaas};

pub const MASK: &str = "[redacted]";

/// Names that mean the same, each with the one that is used here.
const ALIASES: &[(&str, &str)] = &[
    ("metadata.broker.list", "bootstrap.servers"),
    ("sasl.mechanisms", "sasl.mechanism"),
    ("sasl.oauthbearer.client.credentials.client.id", "sasl.oauthbearer.client.id"),
    ("sasl.oauthbearer.client.credentials.client.secret", "sasl.oauthbearer.client.secret"),
];

/// A property holds a secret if its name has one of these in it.
const SECRET_WORDS: &[&str] =
    &["password", "passphrase", "secret", "jaas", "key.pem", "keystore.key", "user.info"];

#[derive(Clone, Default, PartialEq, Hash, Deserialize)]
#[serde(transparent)]
pub struct Properties(#[serde(deserialize_with = "input::dotted")] BTreeMap<String, String>);

impl Properties {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    pub fn contains(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn set(&mut self, key: &str, value: impl Into<String>) {
        self.0.insert(canonical(key).to_owned(), value.into());
    }

    /// Sets a property unless it has a value.
    pub fn default_to(&mut self, key: &str, value: impl Into<String>) {
        self.0.entry(key.to_owned()).or_insert_with(|| value.into());
    }

    pub fn take(&mut self, key: &str) -> Option<String> {
        self.0.remove(key)
    }

    /// Removes the properties whose names `matches` accepts, and returns the names.
    pub fn discard(&mut self, matches: impl Fn(&str) -> bool) -> Vec<String> {
        let names: Vec<String> = self.0.keys().filter(|key| matches(key)).cloned().collect();
        self.0.retain(|key, _| !names.contains(key));
        names
    }

    pub fn extend(&mut self, later: Properties) {
        self.0.extend(later.0);
    }

    /// The files and directories that properties name.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().filter(|(key, _)| names_a_path(key)).map(|(_, path)| Path::new(path))
    }

    pub fn resolve_paths(&mut self, directory: &Path) {
        for (_, path) in self.0.iter_mut().filter(|(key, _)| names_a_path(key)) {
            *path = input::beside(directory, Path::new(path)).display().to_string();
        }
    }

    pub fn secrets(&self) -> Vec<String> {
        let login = self.get("sasl.jaas.config").and_then(|text| jaas::parse(text).ok());
        let options = login.map(|login| login.options).unwrap_or_default();
        let secret = self.0.iter().chain(&options).filter(|(key, _)| is_secret(key));
        secret.map(|(_, value)| value.clone()).collect()
    }

    fn masked(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (&**key, if is_secret(key) { MASK } else { &**value }))
    }
}

pub fn canonical(key: &str) -> &str {
    ALIASES.iter().find(|(alias, _)| *alias == key).map_or(key, |(_, name)| name)
}

fn is_secret(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| key.contains(word))
}

fn names_a_path(key: &str) -> bool {
    key.ends_with(".location") || key.ends_with(".keytab")
}

impl IntoIterator for Properties {
    type Item = (String, String);
    type IntoIter = std::collections::btree_map::IntoIter<String, String>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl std::fmt::Debug for Properties {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.masked()).finish()
    }
}

impl Serialize for Properties {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_map(self.masked())
    }
}
