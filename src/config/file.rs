//! Reads a config file, in whichever encoding an editor saved it, into a tree of values.

use std::path::Path;

use config::{FileFormat, Format, Map, Value};
use partwise_sources::io::file;

use super::yaml;

/// Room for some ten thousand rules. Anything larger is the wrong file.
pub const MAX_BYTES: u64 = 1 << 20;

pub fn read(path: &Path) -> Result<Map<String, Value>, String> {
    // The caller names the file.
    let unread = |error: anyhow::Error| match error.downcast_ref::<std::io::Error>() {
        Some(cause) => format!("cannot read it: {cause}"),
        None => error.to_string(),
    };
    let text =
        file::text(path, MAX_BYTES).map_err(unread)?.replace("\r\n", "\n").replace('\r', "\n");
    if let Some(index) = text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)) {
        return Err(format!("line {} is not UTF-8; save the file in that encoding", index + 1));
    }
    let extension = path.extension().map(|text| text.to_string_lossy().to_lowercase());
    let parsed = match extension.as_deref() {
        Some("toml") => toml(&text),
        Some("yaml" | "yml" | "json") => yaml::parse(&text),
        // A mounted ConfigMap or a pipe may have any name.
        _ => toml(&text).or_else(|error| yaml::parse(&text).map_err(|_| error)),
    };
    parsed.map_err(|error| with_hint(error, &text))
}

fn toml(text: &str) -> Result<Map<String, Value>, String> {
    FileFormat::Toml.parse(None, text).map_err(|error| {
        // The parser quotes the line beside a gutter, and the line may hold a password.
        let quotes = |line: &str| {
            line.trim_start_matches(|c: char| c == ' ' || c.is_numeric()).starts_with('|')
        };
        let error = error.to_string();
        let message = error.lines().filter(|line| !quotes(line)).collect::<Vec<_>>().join(": ");
        if message.contains("escape") {
            format!("{message}; put a pattern in single quotes, or double its backslashes")
        } else {
            message
        }
    })
}

/// Names what a copy from a web page or a chat leaves behind, which is hard to see in an editor.
fn with_hint(error: String, text: &str) -> String {
    const LEFTOVERS: [(&str, &str); 4] = [
        ("\u{a0}", "a non-breaking space"),
        ("\u{200b}", "a zero-width space"),
        ("\u{201c}", "a typographic quote"),
        ("```", "a Markdown fence"),
    ];
    let settings = text.lines().zip(1..).filter(|(line, _)| !line.trim_start().starts_with('#'));
    let mut hints = settings.filter_map(|(line, number)| {
        let (_, name) = LEFTOVERS.iter().find(|(leftover, _)| line.contains(leftover))?;
        Some(format!("; line {number} has {name}"))
    });
    error + &hints.next().unwrap_or_default()
}
