//! A wrong import does not stay: a later one or `--forget` takes it out.

use std::fmt::Write;

use serde_json::Value;
use tempfile::TempDir;

use super::history::{HOUR, START};
use super::import;
use super::store::Blocks;
use crate::support::partwise::{Daemon, PATIENCE, command, run, topic};
use crate::support::prometheus::Server;

const SECONDS: u64 = HOUR;

/// Three sites, each with a topic `orders` whose one member gets through nine tenths of its messages.
/// `right` has 30 a second, and `other` is another cluster with 300. `glitch` is `right`, but for a
/// bad first half hour.
fn prometheus() -> (Blocks, Server) {
    let mut text = String::new();
    for second in (0..=SECONDS).step_by(30) {
        let right = 1_000_000 + 30 * second;
        let glitch = right - 270 * (SECONDS / 2).saturating_sub(second);
        for (site, end) in
            [("right", right), ("other", 90_000_000 + 300 * second), ("glitch", glitch)]
        {
            let done = end - if site == "other" { 30 } else { 3 } * second;
            let (time, labels) =
                (START + second, format!(r#"site="{site}",topic="orders",partition="0""#));
            let group = r#"consumergroup="billing""#;
            writeln!(text, "kafka_topic_partition_current_offset{{{labels}}} {end} {time}")
                .unwrap();
            writeln!(text, "kafka_consumergroup_current_offset{{{labels},{group}}} {done} {time}")
                .unwrap();
            writeln!(text, r#"kafka_consumergroup_members{{site="{site}",{group}}} 1 {time}"#)
                .unwrap();
        }
    }
    let blocks = Blocks::of([text]);
    let server = blocks.serve(&[], &[]);
    (blocks, server)
}

/// The topic as a daemon shows it that resumes from the directory, and can't reach Kafka.
fn saved(dir: &str) -> Value {
    let start = command(&["run", "--bootstrap-servers", "127.0.0.1:1", "--state-dir", dir]);
    let daemon = Daemon::start(start, "");
    let review =
        daemon.wait_for("the saved topic", PATIENCE, |review| review["topics"][0].is_object());
    topic(&review, "orders").clone()
}

fn peak(orders: &Value) -> f64 {
    orders["peak_messages_per_second"].as_f64().unwrap().round()
}

#[test]
fn a_later_import_replaces_an_earlier_one_and_forgetting_leaves_none() {
    let (_blocks, prometheus) = prometheus();
    for first in ["other", "glitch"] {
        let dir = TempDir::new().unwrap();
        let dir = dir.path().to_str().unwrap();
        for (site, expected) in [(first, 300.0), ("right", 30.0)] {
            let selector = format!("site={site}");
            import(
                &prometheus.address,
                START + SECONDS,
                &["--selector", &selector, "--state-dir", dir],
            )
            .success();
            assert_eq!(peak(&saved(dir)), expected, "{site} after {first}");
        }
        for topics in ["1 topic", "0 topics"] {
            let said = run(&["import", "--forget", "--state-dir", dir]).success();
            assert!(said.contains(topics), "{said}");
        }
    }
}
