//! Small traces of messy clusters, and the right result at the end of each.

use std::fs;
use std::path::Path;

use partwise_core::model::policy::Policy;
use partwise_core::pipeline::Pipeline;
use serde::Deserialize;
use serde_json::{Value, json};

use partwise_sim::score::recording::read_trace;

#[derive(Deserialize)]
struct Case {
    name: String,
    config: Option<String>,
    declared: Option<Value>,
    expect: Vec<Value>,
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn review(case: &Case, folder: &Path) -> Value {
    let config = case.config.as_ref().map(|file| fs::read_to_string(folder.join(file)).unwrap());
    let mut config: Value = toml::from_str(&config.unwrap_or_default()).unwrap();
    if let Some(mut rule) = case.declared.clone() {
        rule["match"] = json!(".*");
        config["groups"] = json!([rule]);
    }
    let section = |name: &str, empty: Value| config.get(name).cloned().unwrap_or(empty);
    let mut pipeline = Pipeline::new(Policy {
        sampling: serde_json::from_value(section("sampling", json!({}))).unwrap(),
        advice: serde_json::from_value(section("advice", json!({}))).unwrap(),
        groups: serde_json::from_value::<Vec<_>>(section("groups", json!([]))).unwrap().into(),
        ..Policy::default()
    });
    for observation in read_trace(&folder.join(format!("{}.jsonl.gz", case.name))) {
        pipeline.observe(&observation);
    }
    serde_json::to_value(&*pipeline.review().review).unwrap()
}

/// The commands that grow a topic in place.
fn growth_commands(topic: &Value) -> impl Iterator<Item = &str> {
    let parts = items(&topic["actions"]).flat_map(|it| [it].into_iter().chain(items(&it["steps"])));
    let commands = parts.filter_map(|part| part["command"].as_str());
    commands.filter(|command| command.contains("--alter") && command.contains("--partitions"))
}

fn is_within(value: &Value, range: &Value) -> bool {
    (range[0].as_f64()..=range[1].as_f64()).contains(&value.as_f64())
}

/// Whether one key of an expectation holds.
fn holds(key: &str, expect: &Value, review: &Value) -> bool {
    let wanted = &expect[key];
    let Some(topic) = items(&review["topics"]).find(|topic| topic["topic"] == expect["topic"])
    else {
        return expect["topic_may_be_absent"] == true;
    };
    let all = |list: &'static str| items(&topic[list]).chain(items(&review["cluster"][list]));
    let has = |list, kind: &Value| all(list).any(|item| item["kind"] == *kind);
    let group = items(&topic["groups"]).find(|group| group["group"] == expect["group"]);
    match (key, group) {
        ("topic" | "group" | "topic_may_be_absent" | "group_may_be_absent", _) => true,
        ("topic_status", _) => topic["status"] == *wanted,
        ("topic_status_not", _) => items(wanted).all(|status| topic["status"] != *status),
        ("recommended", _) => topic[key] == *wanted,
        ("peak_within", _) => is_within(&topic["peak_messages_per_second"], wanted),
        ("findings_include", _) => items(wanted).all(|kind| has("findings", kind)),
        ("findings_exclude", _) => !items(wanted).any(|kind| has("findings", kind)),
        ("actions_exclude", _) => !items(wanted).any(|kind| has("actions", kind)),
        ("recommended_as_for", _) => items(&review["topics"])
            .any(|other| other["topic"] == *wanted && other["recommended"] == topic["recommended"]),
        ("command", _) => growth_commands(topic).next().is_some() == *wanted,
        ("no_command_without", _) => {
            growth_commands(topic).all(|command| command.contains(wanted.as_str().unwrap()))
        }
        ("summaries_exclude", _) => {
            !all("actions").any(|it| it["summary"].to_string().contains(wanted.as_str().unwrap()))
        }
        ("stop_seconds_at_most", _) => {
            all("actions").all(|action| action["stop_seconds"].as_f64() <= wanted.as_f64())
        }
        ("some_finding_names_group", _) => {
            all("findings").any(|found| found["group"] == expect["group"])
        }
        ("data_loss_within", _) => items(&topic["data_loss"])
            .any(|loss| loss["group"] == expect["group"] && is_within(&loss["seconds"], wanted)),
        (_, None) => expect["group_may_be_absent"] == true,
        ("group_status", Some(group)) => group["status"] == *wanted,
        ("stalled" | "sizes" | "lag", Some(group)) => group[key] == *wanted,
        ("lag_seconds_at_most", Some(group)) => group["lag_seconds"].as_f64() <= wanted.as_f64(),
        ("lag_seconds_within", Some(group)) => is_within(&group["lag_seconds"], wanted),
        ("explanation_excludes", Some(group)) => {
            !group["explanation"].to_string().contains(wanted.as_str().unwrap())
        }
        ("bounds_contain", Some(group)) => {
            let bound = |side: &str| group["processing_time"][side].as_f64();
            (bound("lower")..=bound("upper")).contains(&wanted.as_f64())
        }
        _ => panic!("unknown expectation {key}"),
    }
}

#[test]
fn every_case_gets_its_right_result() {
    check_folder("");
}

#[test]
fn every_plan_is_safe_as_printed() {
    check_folder("plans");
}

#[test]
fn every_incident_is_seen_and_no_habit_is_taken_for_one() {
    check_folder("alerts");
}

fn check_folder(name: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/data/cases").join(name);
    let mut file: Value =
        toml::from_str(&fs::read_to_string(folder.join("cases.toml")).unwrap()).unwrap();
    let cases: Vec<Case> = serde_json::from_value(file["case"].take()).unwrap();
    let mut wrong = Vec::new();
    for case in &cases {
        let review = review(case, &folder);
        for expect in &case.expect {
            let missed =
                expect.as_object().unwrap().keys().filter(|key| !holds(key, expect, &review));
            wrong.extend(missed.map(|key| format!("{}, {}: {key}", case.name, expect["topic"])));
        }
    }
    assert!(!cases.is_empty() && wrong.is_empty(), "{}", wrong.join("\n"));
}
