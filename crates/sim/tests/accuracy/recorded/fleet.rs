//! Recordings of the fleet of real frameworks, judged as `bench/fleet` judges a live run.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use partwise_core::model::review::Status;
use partwise_core::model::time::Seconds;
use partwise_sim::timeline::{Timeline, contains};
use serde::Deserialize;

use super::{read_trace, replay};

/// Bounds may miss the truth by this share, for the time that the consumers did not count.
const UNTIMED: f64 = 0.02;

#[derive(Deserialize)]
struct Truth {
    groups: BTreeMap<String, Group>,
}

#[derive(Deserialize)]
struct Group {
    right_status: Vec<Status>,
    topics: BTreeMap<String, Costs>,
}

/// A worker's and a member's. Either is a right answer.
#[derive(Deserialize)]
struct Costs {
    seconds_per_message_at_capacity: Seconds,
    member_seconds_per_message: Seconds,
}

/// So many `misses` of a status are allowed, and `percent` of all the reviews' bounds must be true.
fn check(table: &str, misses: usize, percent: usize) -> (Truth, Timeline) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/data/fleet");
    let truth = fs::read(folder.join(format!("{table}.truth.json"))).unwrap();
    let truth: Truth = serde_json::from_slice(&truth).unwrap();
    let timeline = replay(&read_trace(&folder.join(format!("{table}.jsonl.gz"))), 0.0);
    let (mut missed, mut held) = (Vec::new(), Vec::new());
    for (name, group) in &truth.groups {
        let readers = timeline.review().topics.iter().flat_map(|topic| &topic.groups);
        let status =
            readers.filter(|reader| *reader.group == *name).map(|reader| reader.status).min();
        let status = status.unwrap_or_else(|| panic!("{name} is missing"));
        if !group.right_status.contains(&status) {
            assert!(
                group.right_status != [Status::Ok] && status >= Status::Lagging,
                "{name} is {status}"
            );
            missed.push(name);
        }
        for (topic, costs) in &group.topics {
            let course = timeline.of(topic);
            if !group.right_status.contains(&Status::UnderPartitioned) {
                course.never(Status::UnderPartitioned);
            }
            let truths = [costs.seconds_per_message_at_capacity, costs.member_seconds_per_message];
            let holds = |time| {
                truths
                    .iter()
                    .any(|cost| contains(time, cost * (1.0 - UNTIMED), cost * (1.0 + UNTIMED)))
            };
            held.extend(course.moments.iter().filter_map(|moment| moment.processing).map(holds));
        }
    }
    assert!(truth.groups.len() >= 28 && missed.len() <= misses, "missed {missed:?}");
    let true_bounds = held.iter().filter(|holds| **holds).count();
    assert!(100 * true_bounds > percent * held.len(), "{true_bounds} of {} are true", held.len());
    (truth, timeline)
}

#[test]
fn the_first_fleet_gets_its_statuses_and_true_bounds() {
    check("first", 2, 99);
}

/// It falls short of the aim of 99%: `docs/accuracy.md` says where.
#[test]
fn the_second_fleet_gets_its_statuses_and_no_more_false_bounds() {
    check("second", 2, 98);
}

/// The second table, with the Java applications' own metrics.
#[test]
fn client_metrics_measure_healthy_groups_and_a_job_that_commits_out_of_step() {
    let (truth, timeline) = check("clients", 1, 99);
    let cost = |group: &str, topic: &str| {
        truth.groups[group].topics[topic].seconds_per_message_at_capacity
    };
    timeline.of("readings").is(Status::UnderPartitioned).bounds_hold(cost("telemetry", "readings"));
    for group in ["invoices", "webhooks", "sessions", "connect-archive"] {
        let topic = truth.groups[group].topics.keys().next().unwrap();
        timeline.of(topic).estimates(cost(group, topic), 0.1);
    }
}
