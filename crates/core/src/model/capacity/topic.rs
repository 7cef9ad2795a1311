//! What the capacity review adds to a topic.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;

use derive_more::Display;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::Action;
use crate::model::facts::{Chart, DayPeak, TopicFacts};
use crate::model::observation::{PartitionLayout, TopicConfig};
use crate::model::time::{DAY, Seconds, Time};
use crate::model::units::Bytes;
use crate::model::verdict::{self, Missed};
use crate::model::{BrokerId, Name};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct TopicCapacity {
    /// Worst first.
    pub actions: Vec<Action>,
    /// How long the topic has been watched, gaps left out.
    pub watched_seconds: Seconds,
    pub mean_messages_per_second: Option<f64>,
    /// What one partition takes with headroom, at the best estimate of its tightest limit.
    pub partition_messages_per_second: Option<f64>,
    /// With a hot partition: how many like it would carry all the traffic.
    pub effective_partitions: Option<f64>,
    pub forecast: Option<Forecast>,
    /// Growth will use up its partitions within `capacity.plan_ahead`.
    pub outgrowing: bool,
    pub busiest_day: Option<BusiestDay>,
    pub message_size: Option<MessageSize>,
    pub keyed: Option<bool>,
    pub bytes_per_second: Option<f64>,
    pub peak_bytes_per_second: Option<f64>,
    pub config: Option<TopicConfig>,
    pub disk: Disk,
    pub replication: Option<Replication>,
    /// The groups whose lag is gaining on retention.
    pub data_loss: Vec<DataLoss>,
    /// The groups that miss messages on new partitions.
    pub missed: Vec<Missed>,
    /// On the last week's changes of its partitions and of its groups' members, newest first.
    pub verdicts: Vec<verdict::Verdict>,
    pub checklist: Checklist,
    /// Each partition's share of the messages. Empty until that means something.
    pub partition_shares: Vec<f32>,
    pub layout: Option<Arc<[PartitionLayout]>>,
    pub chart: Arc<Chart>,
    pub daily_peaks: DailyPeaks,
}

/// Where the daily peak is heading. The days count from today, until the topic is under-partitioned.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Forecast {
    pub trend: Trend,
    /// The days of history that it rests on.
    pub history_days: u32,
    /// The change over the next 30 days, as a share of today's peak. Only for a clear trend.
    pub monthly_growth: Option<f64>,
    /// The trend's value today, on the busiest day of the week.
    pub messages_per_second: Option<f64>,
    /// Known even where the processing time only has an upper bound.
    pub days_at_least: Option<u32>,
    /// Only where the two bounds are close enough for one date to mean something.
    pub days_until_under_partitioned: Option<u32>,
    pub days_at_most: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Trend {
    /// By the same amount each day.
    Linear,
    /// By the same share each day.
    Compound,
    Flat,
    Shrinking,
    /// It has jumped or turned too lately to tell.
    Unsteady,
}

/// The highest daily peak on record, which reaches back 400 days.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct BusiestDay {
    pub date: Date,
    pub messages_per_second: f64,
    /// The partitions that such a day takes, at `partition_messages_per_second` each.
    pub required: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct MessageSize {
    pub bytes: f64,
    pub basis: SizeBasis,
}

impl MessageSize {
    /// The configured size, or else the one on disk, or else the sampled one. Records without content
    /// give none.
    pub fn of(configured: Option<Bytes>, topic: &TopicFacts) -> Option<MessageSize> {
        let configured = configured.map(|size| (size.0, SizeBasis::Configured));
        let measured = topic.on_disk.message_bytes.map(|bytes| (bytes, SizeBasis::Measured));
        let sampled = topic.records.filter(|sample| sample.records > 0);
        let sampled = sampled.map(|sample| (sample.mean_bytes, SizeBasis::Sampled));
        let (bytes, basis) = configured.or(measured).or(sampled)?;
        (bytes > 0.0).then_some(MessageSize { bytes, basis })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum SizeBasis {
    Configured,
    /// The mean of a few records, before compression.
    Sampled,
    /// What a message adds to a log on disk, after compression.
    Measured,
}

/// Bytes on all replicas together.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Disk {
    pub stored_bytes: Option<f64>,
    /// Written each day, at the mean rate times growth.
    pub daily_bytes: Option<f64>,
    /// Once retention is full. Unknown where nothing is deleted for its age or size.
    pub projected_bytes: Option<f64>,
}

/// A topic's replicas. The counts are of partitions.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Replication {
    /// That of the partition with the fewest replicas: a reassignment adds some for a while.
    pub factor: u32,
    pub offline: u32,
    pub under_replicated: u32,
    /// Unknown until the topic's `min.insync.replicas` has been read.
    pub at_min_in_sync: Option<u32>,
    pub below_min_in_sync: Option<u32>,
    pub non_preferred_leaders: u32,
    /// The brokers that lead a partition.
    pub leading_brokers: u32,
    /// The failure of any one of these brokers stops writes with `acks=all` to some partition.
    pub stops_without: Vec<BrokerId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct DataLoss {
    pub group: Name,
    /// Until retention may delete a message that the group has not read. 0 once it has.
    pub seconds: Seconds,
}

pub type Checklist = BTreeMap<Check, Verdict>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Check {
    Throughput,
    PartitionCapacity,
    Ordering,
    Parallelism,
    Spread,
    Growth,
    HotKeys,
    Retention,
    Overhead,
    Monitoring,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
#[cfg_attr(feature = "schema", schemars(rename = "CheckVerdict"))]
pub enum Verdict {
    Attention,
    Unknown,
    Ok,
}

/// A day in UTC, counted from the Unix epoch and written `2026-01-05`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, SerializeDisplay, DeserializeFromStr)]
#[display("{:.10}", self.midnight().rfc3339())]
pub struct Date(pub i32);

impl Date {
    pub fn midnight(self) -> Time {
        Time(f64::from(self.0) * DAY)
    }
}

impl FromStr for Date {
    type Err = String;

    fn from_str(text: &str) -> Result<Date, String> {
        let midnight = humantime::parse_rfc3339(&format!("{}T00:00:00Z", text.trim()));
        let wrong = |_| format!("{text:?} is not a date such as 2026-03-31");
        let time = Time::from(midnight.map_err(wrong)?);
        Ok(Date(time.day()))
    }
}

/// The history's own list of daily peaks. It is written as a first date and a number for each day.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(from = "EveryDay", into = "EveryDay")]
pub struct DailyPeaks(pub Arc<[DayPeak]>);

impl DailyPeaks {
    /// Ten years: a bound on the gaps that a wrong clock could put between two peaks.
    const MOST_DAYS: i32 = 3_660;

    /// The first date, and the peak of every day from then on. `None` is a day without samples.
    pub fn every_day(&self) -> Option<(Date, Vec<Option<f32>>)> {
        let last = self.0.last()?.day;
        let recent = last.saturating_sub(Self::MOST_DAYS)..=last;
        let peaks = || self.0.iter().filter(|peak| recent.contains(&peak.day));
        let first = peaks().map(|peak| peak.day).min()?;
        let mut rates = vec![None; (last - first) as usize + 1];
        for peak in peaks() {
            rates[(peak.day - first) as usize] = Some(peak.rate);
        }
        Some((Date(first), rates))
    }
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct EveryDay {
    start: Option<Date>,
    messages_per_second: Vec<Option<f32>>,
}

impl From<DailyPeaks> for EveryDay {
    fn from(peaks: DailyPeaks) -> EveryDay {
        let (start, rates) = peaks.every_day().unzip();
        EveryDay { start, messages_per_second: rates.unwrap_or_default() }
    }
}

impl From<EveryDay> for DailyPeaks {
    fn from(days: EveryDay) -> DailyPeaks {
        let dated = days.messages_per_second.into_iter().zip(days.start.map_or(0, |date| date.0)..);
        DailyPeaks(dated.filter_map(|(rate, day)| Some(DayPeak { day, rate: rate? })).collect())
    }
}

impl Forecast {
    /// The days until the topic is under-partitioned, or failing that the most that they can be.
    // Not inlined, for the reason given at `ProcessingTime::likely`.
    #[inline(never)]
    pub fn days_left(&self) -> Option<u32> {
        self.days_until_under_partitioned.or(self.days_at_most)
    }
}
