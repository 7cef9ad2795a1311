//! Recordings of the fleet of real frameworks, judged as `bench/fleet` judges a live run.

use std::collections::BTreeMap;
use std::fs;

use partwise_core::model::review::Status;
use partwise_core::model::time::Seconds;
use partwise_sim::timeline::{Timeline, contains};
use serde::Deserialize;

use partwise_sim::score::recording::{read_trace, replay, test_data};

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

/// At most `misses` groups may have the wrong status. Of all the reviews' bounds, 99% must be true,
/// leaving out only the groups that are `known_false`.
fn check(table: &str, misses: usize, known_false: &[&str]) -> (Truth, Timeline) {
    let folder = test_data().join("fleet");
    let truth = fs::read(folder.join(format!("{table}.truth.json"))).unwrap();
    let truth: Truth = serde_json::from_slice(&truth).unwrap();
    let timeline = replay(&read_trace(&folder.join(format!("{table}.jsonl.gz"))), 0.0);
    let (mut missed, mut held) = (Vec::new(), Vec::new());
    let mut with_false_bounds = Vec::new();
    for (name, group) in &truth.groups {
        let readers = timeline.review().topics.iter().flat_map(|topic| &topic.groups);
        let status =
            readers.filter(|reader| *reader.group == *name).map(|reader| reader.status).min();
        let status = status.unwrap_or_else(|| panic!("{name} is missing"));
        if !group.right_status.contains(&status) {
            assert!(
                group.right_status != [Status::Ok]
                    && !matches!(
                        status,
                        Status::UnderPartitioned | Status::NeedsConsumers | Status::Skewed
                    ),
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
            let bounds = course.moments.iter().filter_map(|moment| moment.processing);
            let bounds: Vec<bool> = bounds.map(holds).collect();
            if bounds.contains(&false) {
                with_false_bounds.push(name.as_str());
            }
            if !known_false.contains(&name.as_str()) {
                held.extend(bounds);
            }
        }
    }
    assert!(truth.groups.len() >= 28 && missed.len() <= misses, "missed {missed:?}");
    let true_bounds = held.iter().filter(|holds| **holds).count();
    let all = held.len();
    assert!(100 * true_bounds > 99 * all, "{true_bounds} of {all} hold: see {with_false_bounds:?}");
    let mended = known_false.iter().find(|name| !with_false_bounds.contains(name));
    assert_eq!(mended, None, "its bounds are true, so it needs no exception");
    (truth, timeline)
}

#[test]
fn the_first_fleet_gets_its_statuses_and_true_bounds() {
    check("first", 2, &[]);
}

/// The exception is Streams with exactly-once, whose commits took a varying share of its time.
#[test]
fn the_second_fleet_gets_its_statuses_and_true_bounds_but_for_one_group() {
    check("second", 2, &["balances"]);
}

/// The second table, with the Java applications' own metrics.
#[test]
fn client_metrics_measure_healthy_groups_and_a_job_that_commits_out_of_step() {
    let (truth, timeline) = check("clients", 1, &[]);
    let cost = |group: &str, topic: &str| {
        truth.groups[group].topics[topic].seconds_per_message_at_capacity
    };
    timeline.of("readings").is(Status::UnderPartitioned).bounds_hold(cost("telemetry", "readings"));
    for group in ["invoices", "webhooks", "sessions", "connect-archive"] {
        let topic = truth.groups[group].topics.keys().next().unwrap();
        timeline.of(topic).estimates(cost(group, topic), 0.1);
    }
}
