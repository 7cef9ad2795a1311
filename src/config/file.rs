//! Reads a config file, in whichever encoding an editor saved it, into a tree of values.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use config::{FileFormat, Format, Map, Value};
use yaml_rust2::parser::{Event, Parser};

/// Room for some ten thousand rules. Anything larger is the wrong file.
pub const MAX_BYTES: u64 = 1 << 20;

pub fn read(path: &Path) -> Result<Map<String, Value>, String> {
    let text = read_text(path)?.replace("\r\n", "\n").replace('\r', "\n");
    let extension = path.extension().map(|text| text.to_string_lossy().to_lowercase());
    match extension.as_deref() {
        Some("toml") => toml(&text),
        Some("yaml" | "yml" | "json") => yaml(&text),
        // A mounted ConfigMap or a pipe may have any name.
        _ => toml(&text).or_else(|error| yaml(&text).map_err(|_| error)),
    }
}

/// UTF-8, or the UTF-16 that Windows PowerShell writes, without a byte-order mark.
pub fn read_text(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read it: {error}"))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(format!("it is larger than the limit of {} MiB", MAX_BYTES >> 20));
    }
    match bytes.as_slice() {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => utf8(rest),
    }
}

fn utf8(bytes: &[u8]) -> Result<String, String> {
    str::from_utf8(bytes).map(str::to_owned).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
        format!("line {line} is not UTF-8; save the file in that encoding")
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    String::from_utf16(&units).map_err(|_| "it is not valid UTF-16; save it as UTF-8".to_owned())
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

fn yaml(text: &str) -> Result<Map<String, Value>, String> {
    check_yaml_size(text)?;
    FileFormat::Yaml.parse(None, text).or_else(|error| match error.to_string() {
        // A document with nothing in it sets nothing.
        error if error.starts_with("invalid type: unit") => Ok(Map::new()),
        // These messages quote the file.
        error if error.starts_with("invalid type") || error.starts_with("Cannot parse") => {
            Err("expected YAML sections such as `kafka:`, with names as keys".to_owned())
        }
        error => Err(format!("YAML parse error: {error}")),
    })
}

/// The loader recurses without a limit, and copies what an alias names: a few lines can fill any memory.
fn check_yaml_size(text: &str) -> Result<(), String> {
    /// No setting lies deeper than the parts of a Kafka property.
    const DEEPEST: usize = 32;
    let mut parser = Parser::new_from_str(text);
    let (mut size, mut open, mut anchors) = (0, Vec::new(), HashMap::new());
    // A syntax error is left for the loader to report.
    while let Ok((event, _)) = parser.next_token() {
        match event {
            Event::StreamEnd => break,
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                open.push((anchor, size))
            }
            Event::SequenceEnd | Event::MappingEnd => {
                size += 1;
                anchors.extend(open.pop().map(|(anchor, start)| (anchor, size - start)));
            }
            Event::Scalar(value, _, anchor, _) => {
                size += value.len() + 1;
                anchors.insert(anchor, value.len() + 1);
            }
            Event::Alias(anchor) => size += anchors.get(&anchor).unwrap_or(&0),
            _ => {}
        }
        if open.len() > DEEPEST {
            return Err(format!("it is nested more than {DEEPEST} deep"));
        }
        if size as u64 > MAX_BYTES {
            return Err(format!(
                "its aliases make it larger than the limit of {} MiB",
                MAX_BYTES >> 20
            ));
        }
    }
    Ok(())
}
