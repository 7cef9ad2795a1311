//! Reads settings in the many forms that people write them in.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::{Deserialize, Deserializer, Error};
use serde_json::Value;

use super::properties::{Properties, canonical};

/// Twenty times the bundle of every public certificate authority.
const LARGEST_FILE: u64 = 4 << 20;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The only properties with an underscore in their names.
const UNDERSCORED: &[&str] = &["log_level", "enabled_events"];

/// A list of `host:port`, or one string of them with commas between.
pub fn servers<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let text = text_of(&Value::deserialize(input)?);
    let text = text.ok_or_else(|| Error::custom("expected host:port, or a list of them"))?;
    Ok(split_servers(&text).map(str::to_owned).collect())
}

pub fn split_servers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c == ',' || c.is_whitespace()).filter(|server| !server.is_empty())
}

/// A table by dotted names, whether they are quoted, nested, or spelt with underscores as the name
/// of an environment variable has to be.
pub fn dotted<'de, D: Deserializer<'de>>(input: D) -> Result<BTreeMap<String, String>, D::Error> {
    let mut entries = Vec::new();
    match Value::deserialize(input)? {
        Value::Null => {}
        table @ Value::Object(_) => flatten("", &table, &mut entries).map_err(Error::custom)?,
        _ => return Err(Error::custom("expected a table of property names and values")),
    }
    // The environment overrides the file.
    entries.sort_by_key(|(key, _)| key.contains('_'));
    let respell = |key: String| match key.to_ascii_lowercase() {
        key if UNDERSCORED.contains(&key.as_str()) => key,
        key => canonical(&key.replace('_', ".")).to_owned(),
    };
    Ok(entries.into_iter().map(|(key, value)| (respell(key), value)).collect())
}

fn flatten(name: &str, value: &Value, entries: &mut Vec<(String, String)>) -> Result<(), String> {
    let Value::Object(table) = value else {
        let text = text_of(value);
        let text = text.ok_or(format!("{name} needs a string, a number or a boolean"))?;
        entries.push((name.to_owned(), text));
        return Ok(());
    };
    let dot = if name.is_empty() { "" } else { "." };
    table.iter().try_for_each(|(key, value)| flatten(&format!("{name}{dot}{key}"), value, entries))
}

fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        Value::Array(items) => {
            Some(items.iter().map(text_of).collect::<Option<Vec<_>>>()?.join(","))
        }
        Value::Null | Value::Object(_) => None,
    }
}

/// `path` in `directory` if it is there, and otherwise as it is: in the working directory, where
/// Kafka's own tools look.
pub fn beside(directory: &Path, path: &Path) -> PathBuf {
    let joined = directory.join(path);
    if !path.as_os_str().is_empty() && joined.exists() { joined } else { path.to_owned() }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    let megabytes = LARGEST_FILE >> 20;
    ensure!(bytes.len() as u64 <= LARGEST_FILE, "{} is over {megabytes} MiB", path.display());
    Ok(bytes)
}

/// A file's text, without the mark that an editor may put before it and the line end after it.
pub fn secret_file(path: &Path) -> Result<String> {
    let text = decode(read(path)?);
    let secret = text.trim_end_matches(['\r', '\n']);
    ensure!(!secret.is_empty(), "{} is empty", path.display());
    Ok(secret.to_owned())
}

pub fn properties_file(path: &Path) -> Result<Properties> {
    let mut properties = Properties::default();
    java_properties::PropertiesIter::new(escape_unicode(&decode(read(path)?)).as_bytes())
        .read_into(|key, value| properties.set(&key, value.trim()))
        .map_err(|error| {
            let line = error.line_number().unwrap_or_default();
            anyhow!("{}, line {line}: malformed \\u escape; write a \\ as \\\\", path.display())
        })?;
    properties.resolve_paths(path.parent().unwrap_or(Path::new("")));
    Ok(properties)
}

/// UTF-8 as editors save it, or else ISO 8859-1 as Java defines a properties file.
fn decode(bytes: Vec<u8>) -> String {
    match String::from_utf8(bytes) {
        Ok(text) => text.trim_start_matches(BYTE_ORDER_MARK).to_owned(),
        Err(error) => error.as_bytes().iter().map(|&byte| char::from(byte)).collect(),
    }
}

/// Spells what is not ASCII as `\uXXXX`, which the parser reads the same in any encoding.
fn escape_unicode(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_ascii() || c.len_utf16() > 1 {
            escaped.push(c);
        } else {
            let _ = write!(escaped, "\\u{:04x}", u32::from(c));
        }
    }
    escaped
}
