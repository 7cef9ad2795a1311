//! Reads a config file, in whichever encoding an editor saved it, into a tree of values.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use config::{FileFormat, Format, Map, Value};

use super::yaml;

/// Room for some ten thousand rules. Anything larger is the wrong file.
pub const MAX_BYTES: u64 = 1 << 20;

pub fn read(path: &Path) -> Result<Map<String, Value>, String> {
    let text = read_text(path)?.replace("\r\n", "\n").replace('\r', "\n");
    let extension = path.extension().map(|text| text.to_string_lossy().to_lowercase());
    let parsed = match extension.as_deref() {
        Some("toml") => toml(&text),
        Some("yaml" | "yml" | "json") => yaml::parse(&text),
        // A mounted ConfigMap or a pipe may have any name.
        _ => toml(&text).or_else(|error| yaml::parse(&text).map_err(|_| error)),
    };
    parsed.map_err(|error| with_hint(error, &text))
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
