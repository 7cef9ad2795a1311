//! The JSON Schemas, on real reviews and real configs, with Python's jsonschema as the validator.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};

use crate::support::partwise::{Daemon, Outcome, command, run};
use crate::support::prometheus::shipped;
use crate::support::tier;

const VALIDATE: &str = "
import json, sys
from jsonschema import Draft7Validator
schema, documents = json.load(sys.stdin)
Draft7Validator.check_schema(schema)
def errors(document):
    found = Draft7Validator(schema).iter_errors(document)
    return [f'{list(error.absolute_path)}: {error.message[-200:]}' for error in found]
json.dump([errors(document) for document in documents], sys.stdout)
";

/// What is wrong with each document.
fn errors(schema: &Value, documents: &[Value]) -> Vec<Vec<String>> {
    tier::needs("Python's jsonschema");
    let input = NamedTempFile::new().unwrap();
    fs::write(&input, json!([schema, documents]).to_string()).unwrap();
    let mut python = Command::new("python3");
    python.args(["-c", VALIDATE]).stdin(input.reopen().unwrap());
    serde_json::from_str(&Outcome::of(&mut python).success()).unwrap()
}

/// The published schema lets later releases add keys. This one refuses a key that it does not describe.
fn closed(mut schema: Value) -> Value {
    for definition in schema["definitions"].as_object_mut().unwrap().values_mut() {
        if definition.get("properties").is_some() {
            definition["additionalProperties"] = false.into();
        }
    }
    schema["additionalProperties"] = false.into();
    schema
}

#[test]
fn the_schema_that_is_served_printed_and_shipped_describes_every_key_of_real_reviews() {
    let demo = Daemon::demo();
    for name in ["review", "config"] {
        let file = fs::read_to_string(shipped(&format!("schemas/{name}.json"))).unwrap();
        assert_eq!(run(&["schema", name]).success(), file);
        assert_eq!(demo.get(&format!("/api/v1/schemas/{name}.json")), (200, file));
    }

    demo.wait_until_ready();
    let served = |query: &str| -> Value {
        serde_json::from_str(&demo.get(&format!("/api/v1/review?{query}")).1).unwrap()
    };
    let trace = shipped("tests/data/traces/hung-consumer.jsonl.gz");
    let mut reviews = vec![
        served(""),
        served("growth=3&brokers=7&group=billing"),
        Outcome::of(command(&["replay", "--format=json"]).arg(trace)).json(),
    ];
    assert!(reviews.iter().all(|review| review["topics"][0]["groups"][0].is_object()));
    let mut wrong = reviews[2].clone();
    wrong["topics"][0]["worst"] = "fine".into();
    reviews.push(wrong);

    let mut found = errors(&closed(run(&["schema", "review"]).json()), &reviews);
    assert!(found.pop().unwrap()[0].starts_with("['topics', 0, 'worst']"));
    assert_eq!(found.concat(), Vec::<String>::new());
}

fn shipped_configs() -> Vec<Value> {
    let read = |path| fs::read_to_string(shipped(path)).unwrap();
    let mut texts = vec![read("config/partwise.toml").replace("\n#", "\n")];
    let manifest = read("deploy/kubernetes.yaml");
    let in_manifest = manifest.split_once("partwise.toml: |").unwrap().1;
    texts.push(in_manifest.split("---").next().unwrap().to_owned());
    let services = read("docs/services.md");
    let recipes = services.split("```toml").skip(1);
    texts.extend(recipes.map(|rest| rest.split("```").next().unwrap().to_owned()));
    texts.iter().map(|text| toml::from_str(text).unwrap()).collect()
}

#[test]
fn the_configs_schema_takes_and_refuses_what_partwise_does() {
    let mut good = shipped_configs();
    good.extend([
        json!({ "advice": { "growth": "2.5", "brokers": "3", "max_lag": null }, "log": null }),
        json!({ "sampling": { "include_topics": "a,b", "read_sizes": "no" } }),
        json!({ "topics": [{ "match": "a", "owner": 42, "allowed_partitions": [6, 12] }] }),
        json!({ "kafka": { "bootstrap_servers": "a:1,b:1", "properties": { "socket": { "timeout.ms": 9000 } } } }),
    ]);
    let bad = [
        json!({ "group": [] }),
        json!({ "groups": [{ "match": "a", "max_lagg": "5m" }] }),
        json!({ "groups": [{ "match": "a", "max_lag": 300 }] }),
        json!({ "groups": [{ "match": "a", "kind": "autoscale" }] }),
        json!({ "groups": [{ "owner": "a" }] }),
        json!({ "advice": { "growth": "twice" } }),
        json!({ "http": { "tls": { "certificate_file": "a" } } }),
        json!({ "accepted": [{ "topic": "a", "what": "idel", "reason": "r", "until": "2030-01-01" }] }),
    ];
    let all = [&good[..], &bad].concat();
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("partwise.json");
    for (config, errors) in all.iter().zip(errors(&run(&["schema", "config"]).json(), &all)) {
        fs::write(&file, config.to_string()).unwrap();
        let checked = Outcome::of(command(&["check", "--offline", "--config"]).arg(&file));
        let is_good = good.contains(config);
        assert_eq!(errors.is_empty(), is_good, "{config}: {errors:?}");
        assert_eq!(checked.code, Some(if is_good { 0 } else { 2 }), "{config}: {checked:?}");
    }
}
