//! A lasting rise of a group's time for a message, as its record shows it.

use super::facts::PastTime;
use super::time::{Seconds, Time};

/// A factor. A smaller rise is not worth telling of.
const NOTABLE_RISE: f64 = 1.25;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rise {
    /// The time for a message before it, and the latest.
    pub before: Seconds,
    pub now: Seconds,
    /// The first entry that shows it.
    pub first: PastTime,
}

impl Rise {
    /// The latest step up that still holds. The record is oldest first.
    pub fn latest(record: &[PastTime]) -> Option<Rise> {
        (1..record.len()).rev().find_map(|index| {
            let (before, later) = (&record[index - 1], &record[index..]);
            Rise::above(before, later).filter(|rise| rise.first == later[0])
        })
    }

    /// The rise above the time that held at `then`, however gradual it was.
    pub fn since(record: &[PastTime], then: Time) -> Option<Rise> {
        let index = record.iter().rposition(|entry| entry.since.0 <= then).unwrap_or(0);
        let (before, later) = record[index..].split_first()?;
        Rise::above(before, later)
    }

    /// `None` unless the last of `later` is clearly above `before`.
    fn above(before: &PastTime, later: &[PastTime]) -> Option<Rise> {
        let is_above = |entry: &&PastTime| {
            entry.lower > before.upper && entry.estimate >= before.estimate * NOTABLE_RISE
        };
        let first = *later.iter().rev().take_while(is_above).last()?;
        Some(Rise { before: before.estimate, now: later.last()?.estimate, first })
    }
}
