//! Version 1 of the state file. It is released, so nothing in here may change.
//!
//! Times are seconds since the Unix epoch on the history's clock. The working types say what each
//! field means.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::Name;

type Offsets = Vec<Option<i64>>;

#[derive(Deserialize)]
pub struct File {
    pub history: History,
    pub standing: Standing,
}

#[derive(Deserialize)]
pub struct History {
    pub cluster_id: Option<String>,
    pub clock: Clock,
    pub brokers: BTreeMap<i32, Broker>,
    pub topics: BTreeMap<Name, Topic>,
    pub groups: BTreeMap<Name, Group>,
}

#[derive(Serialize, Deserialize)]
pub struct Clock {
    pub now: f64,
    pub wall: Option<f64>,
    pub last_jump: f64,
    pub attempts: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Stamp {
    pub time: f64,
    pub attempt: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Broker {
    pub rack: Option<String>,
    pub seen: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Topic {
    pub id: Option<Name>,
    pub read: Option<Stamp>,
    pub read_whole: Option<Stamp>,
    pub gone: Option<f64>,
    pub log_since: f64,
    pub ends: Offsets,
    pub counted_ends: Vec<i64>,
    pub starts: Option<(f64, Offsets)>,
    pub arrivals: Arrivals,
    pub meter: Meter,
    pub peaks: Peaks,
    pub chart: Chart,
    pub received: Vec<f64>,
    pub quiet: f64,
    pub layout: Option<Vec<Layout>>,
    pub config: Option<TopicConfig>,
    pub records: Option<Records>,
}

#[derive(Serialize, Deserialize)]
pub struct Arrivals {
    pub checkpoints: Vec<(f64, Vec<i64>)>,
}

#[derive(Serialize, Deserialize)]
pub struct Meter {
    pub points: Vec<(f64, Count)>,
}

#[derive(Serialize, Deserialize)]
pub struct Count {
    pub messages: f64,
    pub seconds: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Peaks {
    pub year: Vec<DayPeak>,
    pub recent: Vec<Day>,
}

#[derive(Serialize, Deserialize)]
pub struct DayPeak {
    pub day: i32,
    pub rate: f32,
}

#[derive(Serialize, Deserialize)]
pub struct Day {
    pub day: i32,
    pub peak: f64,
    pub peak_at: f64,
    pub count: Count,
}

#[derive(Serialize, Deserialize)]
pub struct Chart {
    pub start: f64,
    pub step: f64,
    pub points: Vec<[Option<f32>; 2]>,
}

#[derive(Serialize, Deserialize)]
pub struct Layout {
    pub leader: Option<i32>,
    pub replicas: Vec<i32>,
    pub in_sync: Vec<i32>,
}

#[derive(Serialize, Deserialize)]
pub struct TopicConfig {
    pub retention_seconds: Option<f64>,
    pub retention_bytes: Option<u64>,
    pub compacted: bool,
    pub min_in_sync: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct Records {
    pub records: u32,
    pub mean_bytes: f64,
    pub keyed: bool,
}

#[derive(Deserialize)]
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
    pub reshuffled: f64,
    pub absent: f64,
    pub consumers: BTreeMap<Name, Consumer>,
    pub episodes: Vec<Episode>,
    pub mix: Option<Pool>,
    #[serde(default)]
    pub last_members: Vec<Name>,
    #[serde(default)]
    pub deployed: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GroupState {
    Stable,
    Rebalancing,
    Empty,
    Dead,
    Unknown,
}

#[derive(Serialize, Deserialize)]
pub struct Member {
    pub host: Option<Name>,
    pub assignment: BTreeMap<Name, Vec<u32>>,
}

#[derive(Deserialize)]
pub struct Consumer {
    pub committed: Offsets,
    pub waits: Vec<Wait>,
    pub usual_pause: f64,
    pub usual_step: f64,
    pub trend: Trend,
    pub cost: Cost,
    pub rewound: Option<Jump>,
    pub skipped: Option<Jump>,
}

#[derive(Serialize, Deserialize)]
pub struct Wait {
    pub seconds: f32,
    pub before: f32,
    pub overtaken: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Jump {
    pub at: f64,
    pub messages: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Trend {
    pub slices: Vec<Slice>,
    pub troughs: Vec<Trough>,
}

#[derive(Serialize, Deserialize)]
pub struct Slice {
    pub end: f64,
    pub seconds: f32,
    pub commits: u32,
    pub done: f32,
    pub lag_seconds: f32,
    pub least_lag: f32,
    pub least_age: f32,
}

#[derive(Serialize, Deserialize)]
pub struct Trough {
    pub at: f64,
    pub lag: u64,
    pub age: f64,
}

#[derive(Deserialize)]
pub struct Cost {
    pub measured: Option<Measured>,
    pub ceiling: Option<Ceiling>,
    pub baseline: Option<Measured>,
    pub kept_up_within: Option<f64>,
    pub slower_since: Option<f64>,
    pub other_crew: Option<Measured>,
    pub backlog_seen: f64,
    pub deployed: f64,
}

#[derive(Deserialize)]
pub struct Ceiling {
    pub best: Measured,
    pub until: f64,
    pub next: Option<Measured>,
}

#[derive(Deserialize)]
pub struct Measured {
    pub basis: Basis,
    pub lower: f64,
    pub estimate: Option<f64>,
    pub upper: f64,
    pub time: f64,
    pub crew: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Backlog,
    Probe,
    Bound,
}

#[derive(Serialize, Deserialize)]
pub struct Episode {
    pub start: f64,
    pub end: f64,
    pub start_slack: f64,
    pub end_slack: f64,
    pub commits: u32,
    pub work: Vec<(Name, f64)>,
    pub threads: u32,
    pub crew: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Pool {
    pub busy: Busy,
    pub work: Vec<(Name, f64)>,
    pub end: f64,
    pub crew: u32,
    #[serde(default)]
    pub deviations: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Busy {
    pub least: f64,
    pub likely: f64,
    pub most: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Standing {
    pub topics: BTreeMap<Name, TopicStanding>,
}

#[derive(Serialize, Deserialize)]
pub struct TopicStanding {
    pub question: Question,
    pub held: BTreeMap<Status, Option<f64>>,
    pub recommended: Option<(Status, u32)>,
    pub groups: BTreeMap<Name, GroupStanding>,
}

#[derive(Serialize, Deserialize)]
pub struct Question {
    pub partitions: u32,
    pub brokers: u32,
    pub growth: f64,
    pub usable_share: f64,
}

#[derive(Serialize, Deserialize)]
pub struct GroupStanding {
    pub workers: Option<u32>,
    pub held: BTreeMap<Status, Option<f64>>,
}

#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    UnderPartitioned,
    NeedsConsumers,
    Skewed,
    Lagging,
    Unproven,
    Idle,
    OverPartitioned,
    Learning,
    Ok,
}
