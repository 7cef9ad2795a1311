//! Instants, as observations carry them. Nothing here reads a clock.

use std::ops::{Add, Sub};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Deserializer, Serialize, de};

/// A length of time.
pub type Seconds = f64;

pub const MINUTE: Seconds = 60.0;
pub const HOUR: Seconds = 3_600.0;
pub const DAY: Seconds = 86_400.0;

/// The last second of the year 9999, where RFC 3339 ends.
pub const LATEST: Time = Time(253_402_300_799.0);

/// An instant, in seconds since the Unix epoch.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(transparent)]
pub struct Time(pub f64);

impl Time {
    /// Days since the Unix epoch, in UTC.
    pub fn day(self) -> i32 {
        (self.0 / DAY).floor() as i32
    }

    pub fn max(self, other: Time) -> Time {
        Time(self.0.max(other.0))
    }

    pub fn min(self, other: Time) -> Time {
        Time(self.0.min(other.0))
    }

    /// `2026-01-05T10:00:00Z`.
    pub fn rfc3339(self) -> String {
        let since_epoch = Duration::from_secs(self.min(LATEST).0 as u64);
        humantime::format_rfc3339_seconds(UNIX_EPOCH + since_epoch).to_string()
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Time {
        Time(time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64())
    }
}

impl Sub for Time {
    type Output = Seconds;

    fn sub(self, earlier: Time) -> Seconds {
        self.0 - earlier.0
    }
}

impl Add<Seconds> for Time {
    type Output = Time;

    fn add(self, seconds: Seconds) -> Time {
        Time(self.0 + seconds)
    }
}

impl Sub<Seconds> for Time {
    type Output = Time;

    fn sub(self, seconds: Seconds) -> Time {
        Time(self.0 - seconds)
    }
}

/// A duration as people type it: `20ms`, `1h 30m`.
pub fn parse_duration(text: &str) -> Option<Duration> {
    // More digits could add up to 2⁶⁴ seconds, at which `humantime` panics.
    if text.chars().filter(char::is_ascii_digit).count() > 18 {
        return None;
    }
    humantime::parse_duration(text.trim()).ok()
}

/// Reads a setting that is a `Duration`, or an optional one, with [`parse_duration`].
pub fn typed_duration<'de, D: Deserializer<'de>, T: From<Duration>>(
    input: D,
) -> Result<T, D::Error> {
    let text = String::deserialize(input)?;
    let expected = "a duration with a unit, such as 20ms, 10s, 5m or 15d";
    let wrong = || de::Error::invalid_value(de::Unexpected::Str(&text), &expected);
    parse_duration(&text).map(T::from).ok_or_else(wrong)
}

/// An instant that is written as RFC 3339 text, and displayed as `2026-01-05 10:00`, in UTC.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, derive_more::Display)]
#[display("{:.16}", _0.rfc3339().replace('T', " "))]
pub struct Timestamp(#[serde(with = "as_rfc3339")] pub Time);

/// Serde adapter that writes a [`Time`] as RFC 3339 text.
pub mod as_rfc3339 {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    use super::Time;

    pub fn serialize<S: Serializer>(time: &Time, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&time.rfc3339())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Time, D::Error> {
        let text = String::deserialize(deserializer)?;
        humantime::parse_rfc3339(&text).map(Time::from).map_err(D::Error::custom)
    }
}
