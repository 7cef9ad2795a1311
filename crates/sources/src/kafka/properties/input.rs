//! Reads settings in the many forms that people write them in.

use std::collections::BTreeMap;

use serde::de::{Deserialize, Deserializer, Error};
use serde_json::Value;

/// Names that mean the same, each with the one that is used here.
const ALIASES: &[(&str, &str)] = &[
    ("metadata.broker.list", "bootstrap.servers"),
    ("sasl.mechanisms", "sasl.mechanism"),
    ("sasl.oauthbearer.client.credentials.client.id", "sasl.oauthbearer.client.id"),
    ("sasl.oauthbearer.client.credentials.client.secret", "sasl.oauthbearer.client.secret"),
];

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

pub fn canonical(key: &str) -> &str {
    ALIASES.iter().find(|(alias, _)| *alias == key).map_or(key, |(_, name)| name)
}
