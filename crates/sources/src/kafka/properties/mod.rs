//! A set of client properties, which never shows its secrets.

pub mod input;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Result, anyhow, bail};
use regex::{Captures, Regex};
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

/// Java escapes a character beyond U+FFFF in two halves, which the parser takes one by one and refuses.
/// An escaped backslash is matched too, so that it can't pass for the start of one.
static SURROGATE_PAIR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\\\|\\u((?i)d[89ab][0-9a-f]{2})\\u((?i)d[c-f][0-9a-f]{2})").expect("valid")
});

#[derive(Clone, Default, PartialEq, Hash, Deserialize)]
#[serde(transparent)]
pub struct Properties(#[serde(deserialize_with = "input::dotted")] pub BTreeMap<String, String>);

impl Properties {
    /// Reads a Java properties file. Paths in it are looked for beside it.
    pub fn read(path: &Path) -> Result<Properties> {
        let (text, mut properties) = (file::text(path, file::MAX_BYTES)?, Properties::default());
        let text = SURROGATE_PAIR.replace_all(&text, |found: &Captures| {
            let units = found
                .iter()
                .skip(1)
                .flatten()
                .flat_map(|hex| u16::from_str_radix(hex.as_str(), 16));
            let pair = String::from_utf16_lossy(&units.collect::<Vec<_>>());
            if pair.is_empty() { found[0].to_owned() } else { pair }
        });
        java_properties::PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8)
            .read_into(|key, value| properties.set(&key, value.trim()))
            .map_err(|error| {
                let line = error.line_number().unwrap_or_default();
                anyhow!("{}, line {line}: malformed \\u escape; write a \\ as \\\\", path.display())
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
