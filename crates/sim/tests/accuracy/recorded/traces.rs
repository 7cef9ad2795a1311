//! Every recording without probes, replayed at three sampling intervals.

use partwise_core::model::facts::Basis;
use partwise_core::model::review::Status;
use partwise_core::model::time::Seconds;
use partwise_sim::timeline::{Course, contains, error, in_milliseconds};

use partwise_sim::score::recording::{DEPLOY_SECONDS, FOLDERS, INTERVALS, Recording, replay};

/// How far an estimate from a backlog may be off, at each of the [`INTERVALS`].
const TOLERANCES: [f64; 3] = [0.02, 0.02, 0.05];

/// What is wrong with the course of one of a recording's topics.
fn faults(recording: &Recording, course: &Course, truth: Seconds, tolerance: f64) -> Vec<String> {
    let (scenario, status) = (&recording.scenario, course.last.status);
    let mut faults = Vec::new();
    // A group that keeps up can only be measured by probes, and these recordings have none.
    let keeps_up = scenario.expect == Status::UnderPartitioned && recording.utilization() < 1.0;
    if status != scenario.expect && !(keeps_up && status == Status::Ok) {
        faults.push(format!("ends {status}, not {}", scenario.expect));
    }
    if let Some(at) = course.first(Status::UnderPartitioned) {
        // While a deploy has the members away, nothing can be known of the new cost.
        let until_deploy = scenario.deploy_at.is_some_and(|deploy| at < deploy + DEPLOY_SECONDS);
        if scenario.expect != Status::UnderPartitioned && !until_deploy {
            faults.push(format!("is under_partitioned at {at:.0} s"));
        }
    }
    let hung = !scenario.hangs.is_empty();
    if course.group().stalled != hung {
        faults.push(format!("ends with stalled = {}", !hung));
    }
    let Some(time) = course.processing() else {
        // Only a group whose workers are unknown, or whose runs are over within a few samples, has none.
        if !scenario.memberless && scenario.outages.len() < 2 {
            faults.push("has no bound".to_owned());
        }
        return faults;
    };
    if !contains(time, truth, truth) {
        faults.push(format!("has bounds that miss {truth}"));
    }
    let alone = time.basis == Basis::Backlog && scenario.second.is_none();
    if alone && error(time, truth).is_none_or(|error| error.abs() > tolerance) {
        faults.push(format!("has an estimate more than {tolerance} off {truth}"));
    }
    faults
}

/// Replays a folder from the first sample, and from later ones: the phase must not matter.
fn check(folder: &str, skips: &[usize]) {
    let mut failures = Vec::new();
    for recording in Recording::all_in(folder) {
        let observations = recording.observations();
        for (every, tolerance) in INTERVALS.into_iter().zip(TOLERANCES) {
            for &skip in skips.iter().filter(|skip| (**skip as f64) < every) {
                let timeline = replay(&observations[skip..], every);
                for (topic, truth) in &recording.truth {
                    let course = timeline.of(topic);
                    let seen = in_milliseconds(course.processing());
                    for fault in faults(&recording, &course, *truth, tolerance) {
                        failures.push(format!(
                            "{topic} every {every} s from sample {skip} {fault} ({seen})"
                        ));
                    }
                }
            }
        }
    }
    assert!(
        failures.is_empty(),
        "see one with `bench/accuracy trace NAME EVERY SKIP`:\n{}",
        failures.join("\n")
    );
}

#[test]
fn every_trace_gets_its_status_and_its_processing_time() {
    check(FOLDERS[0], &[0]);
}

#[test]
fn so_do_workloads_with_other_rates_and_clients() {
    check(FOLDERS[1], &[0]);
}

#[test]
fn it_does_not_matter_which_samples_the_thinning_keeps() {
    FOLDERS.iter().for_each(|folder| check(folder, &[3, 7, 14, 22]));
}
