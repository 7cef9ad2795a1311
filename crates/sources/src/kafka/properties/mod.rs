//! A set of client properties, which never shows its secrets.

pub mod input;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use serde::Deserialize;

use crate::io::file;

pub const MASK: &str = "[redacted]";

/// A property holds a secret if its name has one of these in it.
const SECRET_WORDS: &[&str] = &[
    "password",
    "passphrase",
    "secret",
    "jaas",
    "key.pem",
    "keystore.key",
    "user.info",
    "session.token",
    "sessiontoken",
];

#[derive(Clone, Default, PartialEq, Hash, Deserialize)]
#[serde(transparent)]
pub struct Properties(#[serde(deserialize_with = "input::dotted")] pub BTreeMap<String, String>);

impl Properties {
    /// Reads a Java properties file. Paths in it are looked for beside it.
    pub fn read(path: &Path) -> Result<Properties> {
        let text = file::text(path, file::MAX_BYTES)?;
        let mut properties = Properties::default();
        java_properties::PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8)
            .read_into(|key, value| properties.set(&key, value.trim()))
            .map_err(|error| {
                let line = error.line_number().unwrap_or_default();
                anyhow!(
                    "{}, line {line}: cannot read a \\u escape; write a \\ as \\\\, and an emoji as itself",
                    path.display()
                )
            })?;
        let garbled = |(key, value): &(&String, &String)| {
            value.contains(char::REPLACEMENT_CHARACTER)
                && (is_secret(key) || key.starts_with("sasl."))
        };
        if let Some((key, _)) = properties.0.iter().find(garbled) {
            bail!("{}: the value of {key} is not UTF-8; save the file as that", path.display());
        }
        properties.resolve_paths(path.parent().unwrap_or(Path::new("")));
        Ok(properties)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    pub fn contains(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn set(&mut self, key: &str, value: impl Into<String>) {
        self.0.insert(input::canonical(key).to_owned(), value.into());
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

    /// The files and directories that properties name.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().filter(|(key, _)| names_a_path(key)).map(|(_, path)| Path::new(path))
    }

    pub fn resolve_paths(&mut self, directory: &Path) {
        for (_, path) in self.0.iter_mut().filter(|(key, _)| names_a_path(key)) {
            *path = file::beside(directory, Path::new(path)).display().to_string();
        }
    }

    /// The first property whose whole value is in quotes. A password may really be.
    pub fn quoted(&self) -> Option<&str> {
        let is_quoted = |value: &str| {
            ['"', '\''].iter().any(|&quote| value.starts_with(quote) && value.ends_with(quote))
        };
        let mut entries = self.0.iter();
        let found = entries.find(|(key, value)| is_quoted(value) && !key.ends_with(".password"));
        found.map(|(key, _)| key.as_str())
    }

    /// The values that must not be shown.
    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter(|(key, _)| is_secret(key)).map(|(_, value)| value)
    }
}

fn is_secret(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| key.contains(word))
}

fn names_a_path(key: &str) -> bool {
    key.ends_with(".location") || key.ends_with(".keytab")
}

impl std::fmt::Debug for Properties {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let masked =
            self.0.iter().map(|(key, value)| (key, if is_secret(key) { MASK } else { value }));
        f.debug_map().entries(masked).finish()
    }
}
