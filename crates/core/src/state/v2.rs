//! Versions 2 and 3 of the state file. They differ only in a group's life: 2 has its runs, and 3 what is
//! usual for it. What has not changed since version 1 comes from there.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use super::v1::{
    Arrivals, Broker, Busy, Clock, Count, DayPeak, Episode, GroupStanding, GroupState, Jump,
    Layout, Member, Meter, Pool, Question, Records, Slice, Stamp, Standing, Status, TopicConfig,
    TopicStanding, Trend, Trough,
};
use crate::model::Name;

/// The two large maps are parameters, so that they can be written entry by entry.
#[derive(Serialize, Deserialize)]
pub struct File<T = BTreeMap<Name, Topic>, G = BTreeMap<Name, Group>> {
    pub cluster_id: Option<String>,
    pub clock: Clock,
    pub brokers: BTreeMap<i32, Broker>,
    pub topics: T,
    pub groups: G,
    pub costs: BTreeMap<Name, GroupCost>,
    pub hysteresis: Standing,
    #[serde(default = "never_imported")]
    pub missed: Option<(f64, f64)>,
    #[serde(default)]
    pub imported: Option<(f64, f64)>,
    #[serde(default)]
    pub journal: super::journal::Journal,
    #[serde(default)]
    pub resizes: super::resizes::Resizes,
    #[serde(default)]
    pub courses: super::courses::Courses,
    #[serde(default)]
    pub disks: super::disks::StoredDisks,
}

pub fn never_imported() -> Option<(f64, f64)> {
    Some((0.0, 0.0))
}

#[derive(Serialize, Deserialize)]
pub struct Topic {
    pub id: Option<Name>,
    pub read: Option<Stamp>,
    pub read_whole: Option<Stamp>,
    pub gone: Option<f64>,
    pub log_since: f64,
    pub ends: Vec<Option<i64>>,
    pub counted_ends: Vec<i64>,
    pub starts: Option<(f64, Vec<Option<i64>>)>,
    pub arrivals: Arrivals,
    pub meter: Meter,
    pub peaks: Peaks,
    pub chart: Chart,
    pub received: Vec<f64>,
    pub quiet: f64,
    pub layout: Option<Vec<Layout>>,
    pub config: Option<TopicConfig>,
    pub records: Option<Records>,
    pub ends_before_cut: Vec<i64>,
    pub leap: f64,
    #[serde(default)]
    pub load: super::load::Load,
}

#[derive(Serialize, Deserialize)]
pub struct Peaks {
    pub year: Vec<DayPeak>,
    pub recent: Vec<Day>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub imported_days: Vec<i32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub own_parts: Vec<Day>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub old_partial_days: Vec<i32>,
}

#[derive(Serialize, Deserialize)]
pub struct Chart {
    pub start: f64,
    pub step: f64,
    pub points: Vec<[Option<f32>; 2]>,
    /// The indexes of the points that an import has brought.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub imported: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct Day {
    pub day: i32,
    pub peak: f64,
    pub peak_at: f64,
    pub count: Count,
    pub window: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Group {
    pub read: Option<Stamp>,
    pub accounted: Option<Stamp>,
    pub gone: Option<f64>,
    pub state: GroupState,
    pub members: BTreeMap<Name, Member>,
    pub most_members: (u32, f64),
    pub seen_alive: bool,
    pub subscribes: bool,
    pub dormant: f64,
    pub reassigned: f64,
    pub absent: f64,
    pub subscriptions: BTreeMap<Name, Subscription>,
    pub last_members: Vec<Name>,
    pub member_left: f64,
    /// Only in version 2.
    #[serde(default, skip_serializing)]
    pub life: Option<Life>,
    #[serde(default)]
    pub joined: BTreeMap<Name, f64>,
    #[serde(default)]
    pub found_running: bool,
    #[serde(default)]
    pub usual: Option<Usual>,
    #[serde(default)]
    pub started: f64,
    #[serde(default)]
    pub successor: Option<Name>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Usual {
    pub pauses: Vec<Pause>,
    pub first_seen: f64,
    pub last_seen: f64,
    pub unwatched: f64,
    pub run: f64,
    pub waited: f64,
    pub messages: f64,
    pub away: bool,
    pub returns: u32,
    pub catching_up: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub imported_wait: Option<WaitUnderWay>,
}

#[derive(Serialize, Deserialize)]
pub struct WaitUnderWay {
    pub since: f64,
    pub away: bool,
    pub commits: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Pause {
    pub began: f64,
    pub ended: f64,
    pub waited_seconds: f32,
    pub messages: f32,
    pub run_began: f64,
    pub run_seconds: f32,
    pub away: bool,
    pub imported: bool,
}

#[derive(Deserialize)]
pub struct Life {
    pub runs: Vec<Run>,
    pub found_running: bool,
}

#[derive(Deserialize)]
pub struct Run {
    pub start: f64,
    pub end: f64,
    pub committed: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Wait {
    pub seconds: f32,
    pub before: f32,
    pub overtaken: bool,
    pub reaches_end: bool,
    #[serde(default)]
    pub at_end: f32,
    #[serde(default)]
    pub has_committed: bool,
    #[serde(default = "all_prompt_commits")]
    pub prompt_commits_owed: u8,
}

/// So that a usual pause from a file which did not count them is not dropped at once.
pub fn all_prompt_commits() -> u8 {
    100
}

#[derive(Default, Serialize, Deserialize)]
pub struct Losses {
    pub trimmed_by_retention: bool,
    pub latest: Option<Jump>,
}

#[derive(Serialize, Deserialize)]
pub struct LastReader {
    pub member: Name,
    pub joined: f64,
    pub was_stuck: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Subscription {
    pub committed: Vec<Option<i64>>,
    pub waits: Vec<Wait>,
    pub usual_pause: f64,
    /// Never more than `usual_pause`, which takes its place where it is missing.
    #[serde(default = "unknown_pause")]
    pub pause_at_work: f64,
    pub usual_step: f64,
    pub in_hand: f64,
    pub left: bool,
    pub trend: Trend,
    pub rewound: Option<Jump>,
    pub skipped: Option<Jump>,
    #[serde(default)]
    pub losses: Losses,
    #[serde(default)]
    pub last_reader: Option<LastReader>,
}

fn unknown_pause() -> f64 {
    f64::MAX
}

#[derive(Serialize, Deserialize)]
pub struct GroupCost {
    pub subscriptions: BTreeMap<Name, Cost>,
    pub busy_periods: Vec<Episode>,
    pub mix: Option<Pool>,
    #[serde(default)]
    pub deploys: super::limits::Deploys,
    #[serde(default)]
    pub side_by_side: Option<f64>,
    #[serde(default)]
    pub limits: Option<super::limits::Limits>,
}

#[derive(Serialize, Deserialize)]
pub struct Cost {
    pub measurements: Vec<Measured>,
    pub upper_bounds: Vec<UpperBound>,
    pub change: Change,
    #[serde(default)]
    pub record: super::limits::TimeRecord,
    pub backlog_seen: f64,
    pub member_left: f64,
}

#[derive(Serialize, Deserialize)]
pub struct UpperBound {
    pub measured: Measured,
    pub until: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Change {
    pub baseline: Option<Measured>,
    pub kept_up_within: Option<f64>,
    pub slower_since: Option<f64>,
    /// Only read: the curve has taken its place.
    pub other_size: Option<Measured>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Measured {
    pub kind: Kind,
    pub lower: f64,
    pub estimate: Option<f64>,
    pub upper: f64,
    pub time: f64,
    pub worker_count: u32,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Throughput,
    Restart,
    Probe,
    Client,
    Imported,
    Backlog,
}
