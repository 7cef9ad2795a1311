//! Recordings with probes, which `partwise record` made of several scenarios at once.

use std::fs;
use std::path::{Path, PathBuf};

use super::recording::{Recording, read_trace, replay};
use crate::timeline::{Course, contains, error};
use partwise_core::model::facts::ProcessingTime;
use partwise_core::model::observation::Observation;
use partwise_core::model::review::{Headroom, Status};
use partwise_core::model::time::Seconds;

/// Folders of `tests/data`.
pub const NEAR_LIMIT: &str = "probes/near-limit";
pub const MATRIX: &str = "probes/matrix";

/// What was said of one scenario.
pub struct Outcome {
    pub recording: Recording,
    pub probed: Seconds,
    pub time: Option<ProcessingTime>,
    pub status: Status,
    pub alarmed_at: Option<Seconds>,
    pub headroom: Headroom,
    pub peak: f64,
    pub asked_for_attention: bool,
    pub timeline: String,
}

impl Outcome {
    fn new(recording: Recording, course: &Course, observations: &[Observation]) -> Outcome {
        let length = |seen: &Observation| match seen {
            Observation::Probe(probe) if *probe.topic == recording.name => {
                Some(probe.reads.last()?.end_at - probe.reads.first()?.committed_at)
            }
            _ => None,
        };
        Outcome {
            probed: observations.iter().filter_map(length).sum::<f64>().abs(),
            recording,
            time: course.processing(),
            status: course.last.status,
            alarmed_at: course.first(Status::UnderPartitioned),
            peak: course.last.peak_messages_per_second.expect("the topic has messages"),
            headroom: course.last.headroom,
            asked_for_attention: course.moments.iter().any(|moment| moment.asks_for_attention()),
            timeline: course.to_string(),
        }
    }

    pub fn truth(&self) -> Seconds {
        self.recording.truth[0].1
    }

    /// The utilisation that the scenario was designed for, in percent.
    pub fn percent(&self) -> u32 {
        let scenario = &self.recording.scenario;
        (scenario.rate * scenario.ms / 10.0 / f64::from(scenario.partitions)).round() as u32
    }

    pub fn contained(&self) -> bool {
        self.time.is_some_and(|time| contains(time, self.truth(), self.truth()))
    }

    pub fn error(&self) -> Option<f64> {
        error(self.time?, self.truth())
    }
}

/// Replays the traces of a folder. A scenario that none of them holds is left out.
pub fn outcomes(folder: impl AsRef<Path>) -> Vec<Outcome> {
    let mut recordings = Recording::all_in(folder);
    let files = fs::read_dir(&recordings[0].folder).unwrap().map(|entry| entry.unwrap().path());
    let is_trace = |path: &PathBuf| path.to_string_lossy().ends_with(".jsonl.gz");
    let mut outcomes = Vec::new();
    for path in files.filter(is_trace) {
        let observations = read_trace(&path);
        let timeline = replay(&observations, 0.0);
        let held =
            |r: &mut Recording| timeline.review().topics.iter().any(|topic| *topic.topic == r.name);
        for recording in recordings.extract_if(.., held) {
            let course = timeline.of(&recording.name);
            outcomes.push(Outcome::new(recording, &course, &observations));
        }
    }
    outcomes.sort_by_key(|outcome| (outcome.percent(), outcome.recording.name.clone()));
    outcomes
}
