//! Reads a config file into a tree of values: as YAML if its name says so, and otherwise as TOML.

use std::path::Path;

use config::{FileFormat, Format, Map, Value};
use partwise_sources::io::file;

use super::yaml;

/// Room for some ten thousand rules. Anything larger is the wrong file.
pub const MAX_BYTES: u64 = 1 << 20;

/// Errors leave it to the caller to name the file.
pub fn read(path: &Path) -> Result<Map<String, Value>, String> {
    let text = read_text(path)?;
    let extension = path.extension().map(|text| text.to_string_lossy().to_lowercase());
    match extension.as_deref() {
        Some("yaml" | "yml" | "json") => yaml::parse(&text),
        Some("toml") => parse_toml(&text),
        _ => parse_toml(&text).map_err(|cause| format!("{cause}; if it is YAML, name it *.yaml")),
    }
}

fn read_text(path: &Path) -> Result<String, String> {
    let unread = |error: anyhow::Error| match error.downcast_ref::<std::io::Error>() {
        Some(cause) => format!("cannot read it: {cause}"),
        None => error.to_string(),
    };
    let text = file::text(path, MAX_BYTES).map_err(unread)?;
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    match text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)) {
        Some(index) => {
            Err(format!("line {} is not UTF-8; save the file in that encoding", index + 1))
        }
        None => Ok(text),
    }
}

fn parse_toml(text: &str) -> Result<Map<String, Value>, String> {
    FileFormat::Toml.parse(None, text).map_err(|error| match error.downcast_ref() {
        Some(error) => toml_error(error, text),
        None => error.to_string(),
    })
}

/// Says where and what. The parser's own text would quote the line, which may hold a password.
fn toml_error(error: &toml::de::Error, text: &str) -> String {
    let Some(before) = error.span().and_then(|span| text.get(..span.start)) else {
        return format!("TOML parse error: {}", error.message());
    };
    let line = before.split('\n').count();
    let column = before.chars().rev().take_while(|character| *character != '\n').count() + 1;
    let advice = match text[before.len()..].chars().next() {
        _ if before.ends_with('\\') => {
            "; put a pattern in single quotes, or double its backslashes".to_owned()
        }
        // It may look just like a space or a quote.
        Some(found) if !found.is_ascii() => {
            format!("; the character there is U+{:04X}", u32::from(found))
        }
        _ => String::new(),
    };
    format!("TOML parse error at line {line}, column {column}: {}{advice}", error.message())
}
