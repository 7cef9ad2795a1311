//! Recording a live cluster, and replaying it.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

use super::{DeafBroker, run_on_kafka, watching};
use crate::support::kafka::Cluster;
use crate::support::partwise::{Outcome, PATIENCE, command, poll, run, signal, topic};
use crate::support::workload::{Consumers, Traffic};

#[test]
fn record_gives_up_on_a_cluster_that_never_answers() {
    let (broker, dir) = (DeafBroker::new(), TempDir::new().unwrap());
    let outcome = Outcome::of(
        broker.command(&["record", "--duration", "1h"]).arg(dir.path().join("t.jsonl")),
    );
    assert_eq!(outcome.code, Some(1));
    assert!(outcome.stderr.lines().last().unwrap().contains("no broker"), "{outcome:?}");
    assert!(!dir.path().join("t.jsonl").exists(), "a second try would need --force");
}

mod live {
    use super::*;

    #[test]
    fn a_replay_gives_every_review_of_the_live_run_even_if_that_was_killed() {
        let (kafka, dir) = (Cluster::shared(), TempDir::new().unwrap());
        kafka.create_topic("recorded", 2, 1);
        let _traffic = Traffic::start(kafka, "recorded", 50.0);
        let _consumers =
            Consumers::new(kafka, "recorded", "recorded", Duration::from_millis(15)).members(1);
        let (trace, config) = (dir.path().join("live.jsonl.gz"), dir.path().join("partwise.toml"));
        let servers = format!("kafka.bootstrap_servers = '{}'\n", kafka.bootstrap());
        let settings = servers + &watching("recorded", "500ms") + "peak_window = '10s'";
        fs::write(&config, &settings).unwrap();
        let (trace, config) = (trace.to_str().unwrap(), config.to_str().unwrap());

        let daemon = run_on_kafka(&["--record", trace], &settings);
        let measured =
            |review: &Value| topic(review, "recorded")["groups"][0]["processing_time"].is_object();
        let mut live = vec![daemon.wait_for("a processing time", 2 * PATIENCE, measured)];
        while live.len() < 5 {
            live.push(
                daemon.wait_for("another review", PATIENCE, |review| Some(review) != live.last()),
            );
        }
        drop(daemon);

        let replay = run(&["replay", trace, "--timeline", "--config", config]);
        assert!(replay.stderr.contains("is cut off"), "{}", replay.stderr);
        let timeline: Vec<Value> =
            replay.success().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        for review in live {
            assert!(timeline.contains(&review), "the replay lacks {review}");
        }
    }

    #[test]
    fn record_ends_on_time_or_on_a_signal_and_never_overwrites_unasked() {
        let (kafka, dir) = (Cluster::shared(), TempDir::new().unwrap());
        kafka.create_topic("taped", 3, 1);
        let file = dir.path().join("tape.jsonl");
        let name = file.to_str().unwrap();
        let record = |args: &[&str]| {
            let mut command =
                command(&["record", name, "--interval", "200ms", "-b", &kafka.bootstrap()]);
            command
                .args(args)
                .env("PARTWISE_SAMPLING__INCLUDE_TOPICS", "taped")
                .env("PARTWISE_SAMPLING__TIMEOUT", "1m");
            command
        };
        assert_eq!(Outcome::of(&mut record(&["--duration", "2s"])).success(), "");
        assert_eq!(
            topic(&run(&["replay", name, "--format", "json"]).json(), "taped")["partitions"],
            3
        );

        let before = fs::read(&file).unwrap();
        Outcome::of(&mut record(&["--duration", "1s"])).refused(1, "--force");
        assert_eq!(fs::read(&file).unwrap(), before);

        fs::write(&file, "to be replaced").unwrap();
        let mut child =
            record(&["--duration", "1h", "--force"]).stderr(Stdio::null()).spawn().unwrap();
        let begun = poll(PATIENCE, || {
            (fs::read_to_string(&file).unwrap().matches("taped").count() > 1).then_some(())
        });
        signal(child.id(), "INT");
        assert!(child.wait().unwrap().success() && begun.is_some());
        let replay = run(&["replay", name]);
        assert!(replay.stderr.is_empty() && replay.success().contains("taped"));
    }
}
