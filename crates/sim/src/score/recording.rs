//! Recordings of real consumers, each with its scenario and the processing time that they measured themselves.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::timeline::Timeline;
use crate::trace::{Reader, Thinner};
use partwise_core::model::observation::Observation;
use partwise_core::model::policy::{GroupRule, Parallelism, Policy};
use partwise_core::model::review::Status;
use partwise_core::model::time::Seconds;
use partwise_core::pipeline::Pipeline;
use serde::Deserialize;

/// The folders of `tests/data` with recordings that have no probes.
pub const FOLDERS: [&str; 2] = ["traces", "recordings"];

/// The sampling intervals at which those are replayed.
pub const INTERVALS: [Seconds; 3] = [1.0, 10.0, 30.0];

/// How long `tools/workload` takes the members away for a deploy.
pub const DEPLOY_SECONDS: Seconds = 20.0;

/// A table of `scenarios.toml`, as `tools/workload` defines it.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Scenario {
    pub partitions: u32,
    pub members: u32,
    pub rate: f64,
    pub ms: f64,
    pub commit: String,
    pub expect: Status,
    pub client: Option<String>,
    pub variable: bool,
    pub producer_batch: Option<i64>,
    pub hot_share: f64,
    pub transactional: bool,
    pub bursts: Vec<(Seconds, Seconds)>,
    pub burst_rate: f64,
    pub memberless: bool,
    pub second: Option<SecondTopic>,
    pub outages: Vec<(Seconds, Seconds)>,
    pub hangs: Vec<(Seconds, Seconds)>,
    pub delay: Seconds,
    pub buffer: Option<i64>,
    pub skip_to_end_at: Option<Seconds>,
    pub slow_at: Option<Seconds>,
    pub slow_ms: f64,
    pub deploy_at: Option<Seconds>,
    pub deploy_ms: f64,
}

#[derive(Debug, Clone, Copy, Deserialize)]
pub struct SecondTopic {
    pub rate: f64,
    pub ms: f64,
}

#[derive(Deserialize)]
struct Truth {
    seconds_per_message: BTreeMap<String, Seconds>,
}

pub struct Recording {
    pub name: String,
    pub scenario: Scenario,
    /// Seconds per message, by topic. The first topic has the scenario's name.
    pub truth: Vec<(String, Seconds)>,
    pub folder: PathBuf,
}

impl Recording {
    /// Those of a folder, whose path is absolute or begins in `tests/data`.
    pub fn all_in(folder: impl AsRef<Path>) -> Vec<Recording> {
        let folder = test_data().join(folder);
        let read = |file: &str| {
            fs::read_to_string(folder.join(file))
                .unwrap_or_else(|e| panic!("{}/{file}: {e}", folder.display()))
        };
        let scenarios: BTreeMap<String, Scenario> =
            toml::from_str(&read("scenarios.toml")).unwrap();
        let truth: Truth = serde_json::from_str(&read("truth.json")).unwrap();
        assert!(!scenarios.is_empty());
        let recording = |(name, scenario): (String, Scenario)| {
            let topics = [Some(name.clone()), scenario.second.map(|_| format!("{name}-b"))];
            let truth =
                topics.into_iter().flatten().map(|t| (t.clone(), truth.seconds_per_message[&t]));
            Recording { truth: truth.collect(), name, scenario, folder: folder.clone() }
        };
        scenarios.into_iter().map(recording).collect()
    }

    pub fn all_without_probes() -> impl Iterator<Item = Recording> {
        FOLDERS.iter().flat_map(Recording::all_in)
    }

    pub fn observations(&self) -> Vec<Observation> {
        read_trace(&self.folder.join(format!("{}.jsonl.gz", self.name)))
    }

    /// The share of its partitions' capacity that the first topic takes.
    pub fn utilization(&self) -> f64 {
        self.scenario.rate * self.truth[0].1 / f64::from(self.scenario.partitions)
    }
}

pub fn test_data() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/data")
}

pub fn read_trace(path: &Path) -> Vec<Observation> {
    Reader::open(path).unwrap().map(Result::unwrap).collect()
}

/// As `partwise replay --every`, with `shrink_after` cut to fit a recording. The consumers of `oversized`
/// are declared to work on one message at a time, as shrinking asks.
pub fn replay(observations: &[Observation], every: Seconds) -> Timeline {
    let mut policy = Policy::default();
    policy.advice.shrink_after = Duration::from_secs(300);
    let (pattern, parallelism) = ("oversized.*".parse().ok(), Some(Parallelism::Member));
    policy.groups.push(GroupRule { pattern, parallelism, ..GroupRule::default() });
    let mut pipeline = Pipeline::new(policy);
    let mut timeline = Timeline::new(observations[0].time());
    let mut thinner = Thinner::new(every);
    for observation in observations.iter().filter_map(|seen| thinner.pass(seen.clone())) {
        if pipeline.observe(&observation) {
            timeline.note(&pipeline.snapshot().review);
        }
    }
    timeline.note(&pipeline.review().review);
    timeline
}
