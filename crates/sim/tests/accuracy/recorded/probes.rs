//! Recordings with probes, which `partwise record` made of several scenarios at once.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use partwise_core::model::facts::ProcessingTime;
use partwise_core::model::observation::Observation;
use partwise_core::model::review::Status;
use partwise_core::model::time::Seconds;
use partwise_sim::timeline::{Course, contains, error, in_milliseconds, milliseconds};

use super::{Recording, read_trace, replay};

const NEAR_LIMIT: &str = "../../tests/data/probes/near-limit";
const MATRIX: &str = "../../tests/data/probes/matrix";

/// Every pair of client, cost and producer is among these. The benchmark replays all eight.
const HALF_OF_MATRIX: [&str; 4] = [
    "java-fixed-smooth",
    "java-variable-batched",
    "librdkafka-fixed-batched",
    "librdkafka-variable-smooth",
];

/// No group that is at most this busy may ever be called under-partitioned.
const COMFORTABLE: f64 = 0.6;

/// What was said of one scenario.
struct Outcome {
    recording: Recording,
    probed: Seconds,
    time: Option<ProcessingTime>,
    status: Status,
    alarmed_at: Option<Seconds>,
    always_ok: bool,
    timeline: String,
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
            always_ok: course
                .moments
                .iter()
                .all(|m| matches!(m.status, Status::Ok | Status::Learning)),
            timeline: course.to_string(),
        }
    }

    fn truth(&self) -> Seconds {
        self.recording.truth[0].1
    }

    /// The utilisation that the scenario was designed for, in percent.
    fn percent(&self) -> u32 {
        let scenario = &self.recording.scenario;
        (scenario.rate * scenario.ms / 10.0 / f64::from(scenario.partitions)).round() as u32
    }

    fn contained(&self) -> bool {
        self.time.is_some_and(|time| contains(time, self.truth(), self.truth()))
    }

    fn error(&self) -> Option<f64> {
        error(self.time?, self.truth())
    }
}

/// Replays the named traces of a folder, or all. A scenario that none of them holds is left out.
fn outcomes(folder: &str, only: &[&str]) -> Vec<Outcome> {
    let mut recordings = Recording::all_in(folder);
    let files = fs::read_dir(&recordings[0].folder).unwrap().map(|entry| entry.unwrap().path());
    let wanted = |path: &PathBuf| {
        let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".jsonl.gz"));
        name.is_some_and(|name| only.is_empty() || only.contains(&name))
    };
    let mut outcomes = Vec::new();
    for path in files.filter(wanted) {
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

#[test]
fn consumers_near_their_limit_are_found_and_relaxed_ones_left_alone() {
    let outcomes = outcomes(NEAR_LIMIT, &[]);
    assert_eq!(outcomes.len(), 6);
    for outcome in outcomes {
        let right = match outcome.recording.scenario.expect {
            Status::Ok => outcome.always_ok,
            expected => {
                outcome.status == expected
                    && outcome.error().is_some_and(|error| error.abs() <= 0.2)
            }
        };
        assert!(right, "the truth is {}, in\n{}", outcome.truth(), outcome.timeline);
    }
}

#[test]
fn bounds_hold_and_no_comfortable_group_is_alarmed_about_at_any_utilisation() {
    let outcomes = outcomes(MATRIX, &HALF_OF_MATRIX);
    assert_eq!(outcomes.len(), 24);
    for outcome in
        outcomes.iter().filter(|outcome| f64::from(outcome.percent()) <= 100.0 * COMFORTABLE)
    {
        assert!(outcome.alarmed_at.is_none(), "{}", outcome.timeline);
    }
    // An estimate past the headroom is either proven, or said to be unproven.
    for outcome in outcomes.iter().filter(|outcome| outcome.status == Status::Ok) {
        let (scenario, estimate) =
            (&outcome.recording.scenario, outcome.time.and_then(|time| time.estimate));
        let past = estimate
            .is_some_and(|cost| scenario.rate * cost / f64::from(scenario.partitions) > 0.82);
        assert!(
            !past || outcome.timeline.contains("does not yet prove it"),
            "{}",
            outcome.timeline
        );
    }
    let missed = outcomes.iter().filter(|outcome| !outcome.contained());
    let missed: Vec<_> =
        missed.map(|o| (&o.recording.name, o.truth(), in_milliseconds(o.time))).collect();
    assert!(missed.len() * 20 <= outcomes.len(), "more than 5% miss: {missed:#?}");
}

fn print_runs(outcomes: &[Outcome]) {
    println!(
        "| Scenario | Busy | Probed, s | Truth, ms | Basis, lower / estimate / upper | Contains it | Status | Since, s |"
    );
    println!("|---|--:|--:|--:|---|---|---|--:|");
    for outcome in outcomes {
        let (name, busy) = (&outcome.recording.name, outcome.recording.utilization() * 100.0);
        let (truth, time) = (milliseconds(Some(outcome.truth())), in_milliseconds(outcome.time));
        let contained = if outcome.contained() { "yes" } else { "NO" };
        let since = outcome.alarmed_at.map_or(String::new(), |at| format!("{at:.0}"));
        let (probed, status) = (outcome.probed, outcome.status);
        println!(
            "| {name} | {busy:.0}% | {probed:.0} | {truth} | {time} | {contained} | {status} | {since} |"
        );
    }
    println!();
}

fn print_summary(outcomes: &[Outcome]) {
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    outcomes.iter().for_each(|outcome| rows.entry(outcome.percent()).or_default().push(outcome));
    println!(
        "| Busy | Runs | Bounds contain the truth | With an estimate | Worst error | Ever `under_partitioned` |"
    );
    println!("|--:|--:|--:|--:|--:|--:|");
    for (percent, runs) in rows {
        let contained = runs.iter().filter(|run| run.contained()).count();
        let errors: Vec<_> = runs.iter().filter_map(|run| run.error()).collect();
        let worst = errors.iter().max_by(|a, b| a.abs().total_cmp(&b.abs()));
        let worst = worst.map_or("-".into(), |error| format!("{:+.1}%", error * 100.0));
        let alarmed = runs.iter().filter(|run| run.alarmed_at.is_some()).count();
        println!(
            "| {percent}% | {} | {contained} | {} | {worst} | {alarmed} |",
            runs.len(),
            errors.len()
        );
    }
}

#[test]
#[ignore = "prints tables of the committed recordings, or of ACCURACY=\"FOLDER [NAME]\", for bench/accuracy"]
fn print_table() {
    let arguments = crate::arguments();
    if arguments.is_empty() {
        print_runs(&outcomes(NEAR_LIMIT, &[]));
    }
    let outcomes = outcomes(arguments.first().map_or(MATRIX, String::as_str), &[]);
    print_runs(&outcomes);
    print_summary(&outcomes);
    for outcome in
        outcomes.iter().filter(|outcome| arguments.get(1) == Some(&outcome.recording.name))
    {
        println!("\n{}", outcome.timeline);
    }
}
