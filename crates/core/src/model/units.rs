//! Sizes and bandwidths as people type them, and quantities as people read them.

use std::fmt;
use std::str::FromStr;

use serde_with::DeserializeFromStr;

use super::time::{DAY, HOUR, MINUTE, Seconds};

/// A size. It reads `512`, `1.5kB` and `2 MiB`.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, DeserializeFromStr)]
pub struct Bytes(pub f64);

/// A bandwidth. It reads `10MB/s`, `1 GiB/s` and `100Mbit/s`, but no bare number.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, DeserializeFromStr, derive_more::Display)]
#[display("{}/s", Bytes(*_0))]
pub struct BytesPerSecond(pub f64);

const PREFIXES: [&str; 6] = ["", "k", "M", "G", "T", "P"];

impl FromStr for Bytes {
    type Err = String;

    fn from_str(text: &str) -> Result<Bytes, String> {
        let (number, unit) = split(text);
        scale(number, unit).map(Bytes).map_err(|why| {
            format!("{text:?} is not a size ({why}); write it like 512, 1.5kB or 2MiB")
        })
    }
}

impl FromStr for BytesPerSecond {
    type Err = String;

    fn from_str(text: &str) -> Result<BytesPerSecond, String> {
        let (number, unit) = split(text);
        let size = match unit.split_once('/') {
            Some((size, time)) if is_second(time) => Ok(size.trim_end().to_owned()),
            Some(_) => Err("it must be for each second"),
            None if unit.is_empty() => Err("it has no unit"),
            // By custom Mbps counts bits, and MBps bytes.
            None if unit.ends_with("bps") => Ok(unit.replace("bps", "bit")),
            None => Ok(unit.strip_suffix("ps").unwrap_or(unit).to_owned()),
        };
        size.and_then(|size| scale(number, &size)).map(BytesPerSecond).map_err(|why| {
            format!("{text:?} is not a bandwidth ({why}); write it like 10MB/s or 100Mbit/s")
        })
    }
}

fn is_second(text: &str) -> bool {
    ["s", "sec", "second"].iter().any(|name| text.trim().eq_ignore_ascii_case(name))
}

/// The leading number and the unit after it.
fn split(text: &str) -> (&str, &str) {
    let text = text.trim();
    let numeric = |c: char| c.is_ascii_digit() || "._,+-".contains(c);
    let (number, unit) = text.split_at(text.find(|c| !numeric(c)).unwrap_or(text.len()));
    (number, unit.trim_start())
}

fn scale(number: &str, unit: &str) -> Result<f64, &'static str> {
    if unit.ends_with('b') && unit.starts_with(char::is_uppercase) {
        return Err("a small b could mean bits or bytes");
    }
    let unit = unit.to_ascii_lowercase();
    let strip = |names: &[&str]| names.iter().find_map(|name| unit.strip_suffix(name));
    let (prefix, per_byte) = match strip(&["bits", "bit"]) {
        Some(prefix) => (prefix, 8.0),
        None => (strip(&["bytes", "byte", "b"]).unwrap_or(&unit), 1.0),
    };
    let binary = prefix.strip_suffix('i').filter(|letter| !letter.is_empty());
    let letter = binary.unwrap_or(prefix);
    let power = PREFIXES.iter().position(|known| known.eq_ignore_ascii_case(letter));
    let power = power.ok_or("its unit is unknown")? as i32;
    // Both ways are exact: the power of ten goes in as text, and a power of two never rounds.
    let (tens, twos) = if binary.is_some() { (0, 10 * power) } else { (3 * power, 0) };
    let digits = number.replace('_', "");
    let value: f64 = format!("{digits}e{tens}").parse().map_err(|_| "it needs a plain number")?;
    let bytes = value * 2_f64.powi(twos) / per_byte;
    if bytes > 0.0 && bytes.is_finite() { Ok(bytes) } else { Err("it must be above 0") }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (value, power) = thousands(self.0, PREFIXES.len() - 1);
        write!(f, "{} {}B", number(value), PREFIXES[power])
    }
}

/// Divides by 1,000 until three digits are left, at most `most` times, and says how often it did.
fn thousands(mut value: f64, most: usize) -> (f64, usize) {
    let mut power = 0;
    while value.abs() >= 999.5 && power < most {
        value /= 1000.0;
        power += 1;
    }
    (value, power)
}

/// Three significant digits, or the whole number with its thousands marked: `0.0125`, `41,200`.
pub fn number(value: f64) -> String {
    let size = value.abs();
    if size == 0.0 || !size.is_finite() {
        return size.to_string();
    }
    let decimals = (2 - size.log10().floor() as i32).clamp(0, 9) as usize;
    let mut text = format!("{value:.decimals$}");
    if decimals > 0 {
        text.truncate(text.trim_end_matches('0').trim_end_matches('.').len());
        return text;
    }
    let first = usize::from(value < 0.0);
    for at in (first + 1..text.len().saturating_sub(2)).rev().step_by(3) {
        text.insert(at, ',');
    }
    text
}

/// A length of time in the one unit that suits it: `20 ms`, `4.5 min`, `3 days`.
pub fn duration(seconds: Seconds) -> String {
    let (unit, name) = match seconds.abs() {
        0.0 => (1.0, "s"),
        ..1e-3 => (1e-6, "µs"),
        ..1.0 => (1e-3, "ms"),
        size if size < 2.0 * MINUTE => (1.0, "s"),
        size if size < 2.0 * HOUR => (MINUTE, "min"),
        size if size < 2.0 * DAY => (HOUR, "h"),
        _ => (DAY, "days"),
    };
    let value = seconds / unit;
    let value = if unit < 1.0 { value } else { (value * 10.0).round() / 10.0 };
    format!("{} {name}", number(value))
}

/// A share as a whole percentage, or with a decimal below 10%.
pub fn percent(share: f64) -> String {
    let steps = if share.abs() < 0.1 { 10.0 } else { 1.0 };
    format!("{}%", number((share * 100.0 * steps).round() / steps))
}

/// `1 broker`, `3 brokers`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(0);
    format!("{} {noun}{}", number(count as f64), if count == 1 { "" } else { "s" })
}

/// `a`, `a, b and c`. A long list ends with a count of the rest.
pub fn joined<T: ToString>(items: &[T]) -> String {
    const MOST: usize = 6;
    let mut names: Vec<String> = items.iter().take(MOST).map(T::to_string).collect();
    if items.len() > MOST {
        names.push(format!("{} more", number((items.len() - MOST) as f64)));
    }
    match names.pop() {
        Some(last) if !names.is_empty() => format!("{} and {last}", names.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// `broker 1`, `brokers 1, 2 and 3`.
pub fn listed<T: ToString>(noun: &str, items: &[T]) -> String {
    match items.len() {
        0 => format!("no {noun}"),
        1 => format!("{noun} {}", joined(items)),
        _ => format!("{noun}s {}", joined(items)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_type_them() {
        let sizes = [
            ("512", 512.0),
            (" 512 bytes ", 512.0),
            ("1.1kB", 1100.0),
            ("1KB", 1e3),
            ("1kb", 1e3),
            ("1k", 1e3),
            ("2 MiB", 2_097_152.0),
            ("4Gi", 4_294_967_296.0),
            ("1_500", 1500.0),
        ];
        for (text, bytes) in sizes {
            assert_eq!(text.parse(), Ok(Bytes(bytes)), "{text}");
        }
    }

    #[test]
    fn bandwidths_are_read_as_people_type_them() {
        for text in ["10MB/s", "10 mb / sec", "10MBps", "80Mbps", "80 Mbit/s", "0.01GB/s", "10MB"] {
            assert_eq!(text.parse(), Ok(BytesPerSecond(1e7)), "{text}");
        }
    }

    #[test]
    fn what_could_be_misread_is_refused_with_the_cause() {
        let refused = [
            ("10", "no unit"),
            ("10Mb/s", "bits or bytes"),
            ("10MB/min", "each second"),
            ("1,5MB/s", "plain number"),
            ("MB/s", "plain number"),
            ("-1MB/s", "above 0"),
            ("0MB/s", "above 0"),
            ("10XB/s", "unit is unknown"),
            ("10é", "unit is unknown"),
        ];
        for (text, cause) in refused {
            let error = text.parse::<BytesPerSecond>().unwrap_err();
            assert!(error.contains(cause) && error.contains(text), "{error}");
        }
    }

    #[test]
    fn quantities_are_written_for_reading() {
        let numbers = [0.0, 0.012_54, 7.0, 99.96, 100.0, 41_200.4, -123_456.0, 1_234_567.0];
        let written = ["0", "0.0125", "7", "100", "100", "41,200", "-123,456", "1,234,567"];
        assert_eq!(numbers.map(number), written);
        assert_eq!(Bytes(999.7).to_string(), "1 kB");
        let times = [0.000_25, 0.02, 90.0, 270.0, 259_200.0];
        assert_eq!(times.map(duration), ["250 µs", "20 ms", "90 s", "4.5 min", "3 days"]);
        assert_eq!([0.034, 0.876].map(percent), ["3.4%", "88%"]);
        assert_eq!(BytesPerSecond(1.5e6).to_string(), "1.5 MB/s");
    }
}
