//! Made-up clusters, as traces to be replayed into any format.

use std::fs;

use serde_json::{Map, Value, json};

use crate::support::partwise::run;

/// Names that a group can really have, each of which means something to some format.
pub const HOSTILE: [&str; 8] = [
    "<img src=x onerror=document.title='broken'>",
    "</template></script><script>document.title='broken'</script><!--rows-->",
    "\" onmouseover=\"alert(1)\" ' &amp; {{ 7 * 7 }}",
    "two\nlines\r\n# heading",
    "=HYPERLINK(\"http://example.invalid\",\"x\")",
    "a|b `c` *d* [e](http://example.invalid)",
    "\u{1b}[2J\u{9b}31m\u{202e}red",
    "-2+3",
];

const START: u64 = 1_767_607_200;
/// Every group takes 20 ms a message, so 200 a second overload three partitions.
const CONFIG: &str = "[[groups]]\nmatch = '.*'\nprocessing_time = '20ms'\n";

/// Ten minutes of topics on three partitions, each with its group and its messages a second.
pub fn steady(topics: &[(String, String, u64)]) -> String {
    let layout = [1, 2, 3].map(|leader| {
        let replicas = [leader, leader % 3 + 1, (leader + 1) % 3 + 1];
        json!([leader, replicas, replicas])
    });
    let mut lines = vec![json!({"format": "partwise-trace", "version": 1})];
    for seconds in (0..=600).step_by(30) {
        let (mut ends, mut groups) = (Map::new(), Map::new());
        for (topic, group, rate) in topics {
            let offsets = [rate * seconds / 3; 3];
            ends.insert(topic.clone(), json!({"end": offsets, "layout": layout}));
            let members = json!({"a": {topic: [0]}, "b": {topic: [1]}, "c": {topic: [2]}});
            let sample =
                json!({"state": "stable", "members": members, "committed": {topic: offsets}});
            groups.insert(group.clone(), sample);
        }
        lines.push(json!({"time": START + seconds, "brokers": [1, 2, 3], "topics": ends, "groups": groups}));
    }
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// An overloaded topic for each hostile name, read by a group of that name.
pub fn hostile() -> String {
    let topic = |(index, name): (usize, &&str)| (format!("topic-{index}"), name.to_string(), 200);
    steady(&HOSTILE.iter().enumerate().map(topic).collect::<Vec<_>>())
}

/// The trace, after which the cluster has been silent for an hour.
pub fn gone_silent(trace: String) -> String {
    let silence: Value =
        json!({"kind": "silence", "time": START + 4200, "error": "no broker answers"});
    format!("{trace}{silence}\n")
}

pub fn replay(trace: &str, format: &str) -> String {
    let dir = tempfile::tempdir().unwrap();
    let [trace_file, config_file] =
        ["trace.jsonl", "partwise.toml"].map(|name| dir.path().join(name));
    fs::write(&trace_file, trace).unwrap();
    fs::write(
        &config_file,
        format!("[sampling]\ninterval = '30s'\n[advice]\ninterval = '5m'\n{CONFIG}"),
    )
    .unwrap();
    let (trace, config) = (trace_file.to_str().unwrap(), config_file.to_str().unwrap());
    run(&["replay", trace, "--config", config, "--format", format]).success()
}
