//! Made-up clusters, as traces to be replayed into any format.

use std::fs;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde_json::{Map, Value, json};
use tempfile::TempDir;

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

/// A Monday, at ten.
const START: u64 = 1_767_607_200;
/// Every group takes 20 ms a message, so 200 a second overload three partitions.
const CONFIG: &str = "[capacity]\ncommand_bootstrap_server = 'localhost:9092'\n\
    [advice]\ninterval = '1h'\n[[groups]]\nmatch = '.*'\nprocessing_time = '20ms'\n";
/// What a member then gets through in a second.
const PACE: u64 = 50;
const HEADER: &str = "{\"format\":\"partwise-trace\",\"version\":1}\n";

/// A line with topics on three partitions, each with its group and the messages that it has had.
fn sample<'a>(seconds: u64, topics: impl Iterator<Item = (&'a str, &'a str, u64)>) -> String {
    let layout = [1, 2, 3].map(|leader| {
        let replicas = [leader, leader % 3 + 1, (leader + 1) % 3 + 1];
        json!([leader, replicas, replicas])
    });
    let (mut ends, mut groups) = (Map::new(), Map::new());
    for (topic, group, messages) in topics {
        let offsets = [messages / 3; 3];
        ends.insert(topic.to_owned(), json!({"end": offsets, "layout": layout}));
        let members = json!({"a": {topic: [0]}, "b": {topic: [1]}, "c": {topic: [2]}});
        let committed = [(messages / 3).min(seconds * PACE); 3];
        let read = json!({"state": "stable", "members": members, "committed": {topic: committed}});
        groups.insert(group.to_owned(), read);
    }
    let line =
        json!({"time": START + seconds, "brokers": [1, 2, 3], "topics": ends, "groups": groups});
    format!("{line}\n")
}

/// Ten minutes of topics, each with its group and its messages a second.
pub fn steady(topics: &[(String, String, u64)]) -> String {
    let line =
        |seconds| sample(seconds, topics.iter().map(|(t, g, rate)| (&**t, &**g, rate * seconds)));
    HEADER.to_owned() + &(0..=600).step_by(30).map(line).collect::<String>()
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
    replay_sampled(trace, "30s", format)
}

/// The review, as JSON, of so many days with daily and weekly cycles, noise and compound growth.
pub fn replay_growth(first_peak: f64, daily_growth: f64, days: u64) -> String {
    const STEP: u64 = 300;
    let mut random = Pcg64::seed_from_u64(1);
    let (mut trace, mut produced) = (HEADER.to_owned(), 0.0);
    for seconds in (0..=days * 86_400).step_by(STEP as usize) {
        let day = seconds as f64 / 86_400.0;
        let weekly = if seconds / 86_400 % 7 < 5 { 1.0 } else { 0.6 };
        let daily = 0.6 + 0.4 * (day * std::f64::consts::TAU - 1.0).cos();
        let rate = first_peak * (1.0 + daily_growth).powf(day) * weekly * daily;
        produced += rate * random.random_range(0.97..1.01) * STEP as f64;
        trace += &sample(seconds, [("orders", "billing", produced as u64)].into_iter());
    }
    replay_sampled(&trace, "5m", "json")
}

/// A state directory from which a daemon resumes at the trace's end.
pub fn state_of(trace: &str) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("trace.jsonl");
    fs::write(&file, trace).unwrap();
    run(&["replay", file.to_str().unwrap(), "--state-dir", dir.path().to_str().unwrap()]).success();
    dir
}

fn replay_sampled(trace: &str, interval: &str, format: &str) -> String {
    let dir = tempfile::tempdir().unwrap();
    let [trace_file, config_file] =
        ["trace.jsonl", "partwise.toml"].map(|name| dir.path().join(name));
    fs::write(&trace_file, trace).unwrap();
    fs::write(&config_file, format!("[sampling]\ninterval = '{interval}'\n{CONFIG}")).unwrap();
    let (trace, config) = (trace_file.to_str().unwrap(), config_file.to_str().unwrap());
    run(&["replay", trace, "--config", config, "--format", format]).success()
}
