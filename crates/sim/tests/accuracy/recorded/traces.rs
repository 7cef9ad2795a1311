//! Every recording without probes, replayed at three sampling intervals.

use partwise_core::model::facts::Basis;
use partwise_core::model::review::Status;
use partwise_core::model::time::Seconds;
use partwise_sim::timeline::{Course, contains, error, in_milliseconds, milliseconds};

use super::{DEPLOY_SECONDS, FOLDERS, Recording, replay};

/// Each interval, with how far an estimate from a backlog may be off at it.
const INTERVALS: [(Seconds, f64); 3] = [(1.0, 0.02), (10.0, 0.02), (30.0, 0.05)];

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
        for (every, tolerance) in INTERVALS {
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
fn every_trace_gets_its_status_and_its_cost() {
    check(FOLDERS[0], &[0]);
}

#[test]
fn workloads_recorded_afterwards_do_too() {
    check(FOLDERS[1], &[0]);
}

#[test]
fn it_does_not_matter_which_samples_the_thinning_keeps() {
    FOLDERS.iter().for_each(|folder| check(folder, &[3, 7, 14, 22]));
}

#[test]
#[ignore = "prints a table for bench/accuracy"]
fn print_table() {
    println!(
        "| Recording | Truth, ms | Basis | Lower | Estimate | Upper | Error at 1 / 10 / 30 s | Lag / rate, ms | Status |"
    );
    println!("|---|--:|---|--:|--:|--:|---|--:|---|");
    for recording in FOLDERS.iter().flat_map(|folder| Recording::all_in(folder)) {
        let observations = recording.observations();
        let timelines = INTERVALS.map(|(every, _)| replay(&observations, every));
        for (topic, truth) in &recording.truth {
            let errors = timelines.each_ref().map(|timeline| {
                let error = timeline.of(topic).processing().and_then(|time| error(time, *truth));
                error.map_or("-".into(), |error| format!("{:+.1}%", error * 100.0))
            });
            let course = timelines[1].of(topic);
            let (time, group) = (course.processing(), course.group());
            let naive = group.lag.zip(course.last.messages_per_second.filter(|rate| *rate > 0.0));
            let cells = [
                topic.clone(),
                milliseconds(Some(*truth)),
                time.map_or("-", |time| time.basis.into_str()).into(),
                milliseconds(time.and_then(|time| time.lower)),
                milliseconds(time.and_then(|time| time.estimate)),
                milliseconds(time.and_then(|time| time.upper)),
                errors.join(" / "),
                milliseconds(naive.map(|(lag, rate)| lag as f64 / rate)),
                course.last.status.to_string(),
            ];
            println!("| {} |", cells.join(" | "));
        }
    }
}

#[test]
#[ignore = "prints the timeline of ACCURACY=\"NAME [EVERY [SKIP]]\" for bench/accuracy"]
fn print_timeline() {
    let arguments = crate::arguments();
    let number =
        |index: usize, default| arguments.get(index).map_or(default, |n| n.parse().unwrap());
    let mut all = FOLDERS.iter().flat_map(|folder| Recording::all_in(folder));
    let recording = all.find(|r| arguments.first() == Some(&r.name)).expect("no such recording");
    let timeline = replay(&recording.observations()[number(2, 0.0) as usize..], number(1, 10.0));
    for (topic, truth) in &recording.truth {
        println!("{}truth: {} ms", timeline.of(topic), milliseconds(Some(*truth)));
    }
}
