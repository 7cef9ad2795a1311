//! What has changed since an earlier moment.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Name;
use super::concern::Concern;
use super::time::{DAY, Seconds, Time, Timestamp, parse_duration};
use super::verdict::Verdict;

/// How far back a review looks unless it is asked otherwise: to the last weekly meeting.
pub const USUAL_LOOK_BACK: Seconds = 7.0 * DAY;
/// How long changes are remembered: a quarter.
pub const LONGEST_LOOK_BACK: Seconds = 92.0 * DAY;

/// The moment to compare the present with, as someone has asked for it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Since {
    Ago(Seconds),
    At(Time),
}

impl Since {
    /// How far that is before a review's time.
    pub fn seconds_before(self, now: Time) -> Result<Seconds, String> {
        match self {
            Since::Ago(seconds) => Ok(seconds),
            Since::At(then) if then <= now => Ok(now - then),
            Since::At(then) => Err(format!(
                "{} UTC is after the review's time, {}",
                Timestamp(then),
                Timestamp(now)
            )),
        }
    }
}

impl FromStr for Since {
    type Err = String;

    fn from_str(text: &str) -> Result<Since, String> {
        let text = text.trim();
        let ago = parse_duration(text).filter(|ago| !ago.is_zero());
        let in_full = ["", ":00", " 00:00:00"].map(|rest| format!("{text}{rest}"));
        let at = || in_full.iter().find_map(|text| humantime::parse_rfc3339_weak(text).ok());
        let since = ago.map(|ago| Since::Ago(ago.as_secs_f64()));
        since.or_else(|| at().map(|at| Since::At(at.into()))).ok_or_else(|| {
            format!(
                "{text:?} is neither a duration such as 7d, nor a date in UTC such as 2026-01-06 or 2026-01-06T14:00"
            )
        })
    }
}

/// In a form that is read back.
impl fmt::Display for Since {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Since::Ago(seconds) => write!(f, "{}s", seconds.ceil()),
            Since::At(time) => f.write_str(&time.rfc3339()),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Changes {
    /// The look back that was asked for.
    pub seconds: Seconds,
    /// Someone asked for it by name, so the text and Markdown list it too.
    pub asked: bool,
    /// The moment that the present is compared with.
    pub since: Timestamp,
    /// The record begins later than was asked for, so `since` is its beginning.
    pub cut_short: bool,
    /// partwise is still taking stock of the cluster, so nothing counts as a change yet.
    pub too_early: bool,
    /// By kind, and within a kind worst first.
    pub items: Vec<Change>,
    /// On the changes of partitions and members, worst first.
    pub verdicts: Vec<Verdict>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Change {
    pub kind: ChangeKind,
    /// `None` is the cluster.
    pub topic: Option<Name>,
    pub group: Option<Name>,
    pub what: Concern,
    /// When it last changed.
    pub time: Timestamp,
    /// How it was before, and how it is now.
    pub detail: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum ChangeKind {
    New,
    Worse,
    Better,
    Done,
}

#[test]
fn since_is_a_duration_a_date_or_a_time_and_never_in_the_future() {
    let noon = Time(1_767_700_800.0);
    let hours =
        |text: &str| Ok::<_, String>(text.parse::<Since>()?.seconds_before(noon)? / 3_600.0);
    for text in
        ["12h", "2026-01-06", " 2026-01-06 00:00", "2026-01-06T00:00", "2026-01-06T00:00:00Z"]
    {
        assert_eq!(hours(text), Ok(12.0), "{text}");
        assert_eq!(hours(&text.parse::<Since>().unwrap().to_string()), Ok(12.0), "{text}");
    }
    for text in
        ["", "7", "0s", "2026-02-30", "06/01/2026", "2026-01-06T00:00:00+02:00", "2026-01-0é"]
    {
        assert!(hours(text).unwrap_err().contains("is neither"), "{text}");
    }
    assert!(hours("2026-01-07").unwrap_err().contains("is after the review's time"));
}
