//! The history across restarts, crashes and a failing disk.

use std::fs;
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;
use serde_json::Value;
use tempfile::TempDir;

use super::{DeafBroker, OVERLOAD_TRACE, run_on_kafka, watching};
use crate::support::kafka::Cluster;
use crate::support::partwise::{Daemon, Outcome, PATIENCE, poll, run, topic, written_so_far};
use crate::support::workload::Traffic;

const OVERLOADED: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/state/v1-overloaded.state");

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

#[test]
fn advice_survives_a_restart_and_is_marked_stale_until_kafka_answers() {
    let (broker, dir) = (DeafBroker::new(), TempDir::new().unwrap());
    let seed = || run(&["replay", OVERLOAD_TRACE, "--state-dir", text(dir.path())]);
    seed().success();
    seed().refused(1, "partwise.state exists");
    let daemon = Daemon::start(broker.command(&["run", "--state-dir", text(dir.path())]), "");
    assert_eq!(daemon.wait_for_status("overloaded", "under_partitioned", PATIENCE)["stale"], true);
    assert_eq!(daemon.metric("sampling_stale", &[]), Some(1.0));
}

#[test]
fn a_second_process_and_a_newer_file_are_refused_and_a_damaged_file_is_set_aside() {
    let (broker, dir) = (DeafBroker::new(), TempDir::new().unwrap());
    let file = dir.path().join("partwise.state");
    let run = || broker.command(&["run", "--state-dir", text(dir.path())]);
    let refusal = || Outcome::of(run().args(["--listen", "127.0.0.1:0"]));

    fs::write(&file, "partwise-state 999\nfrom the future").unwrap();
    refusal().refused(1, "from a newer partwise");
    assert_eq!(fs::read(&file).unwrap(), b"partwise-state 999\nfrom the future");

    let whole = fs::read(OVERLOADED).unwrap();
    fs::write(&file, &whole[..whole.len() / 2]).unwrap();
    let mut first = Daemon::start(run(), "");
    assert!(first.wait_for_log("is damaged").contains("WARN"));
    assert_eq!(
        fs::read(dir.path().join("partwise.state.damaged")).unwrap(),
        whole[..whole.len() / 2]
    );
    refusal().refused(1, "in use by another partwise");
}

#[test]
fn each_cluster_has_a_state_directory_by_default_unless_none_is_wanted() {
    let (brokers, home) = ([DeafBroker::new(), DeafBroker::new()], TempDir::new().unwrap());
    let start = |broker: usize, arguments: &[&str]| {
        let mut command = brokers[broker].command(arguments);
        command.env("HOME", home.path());
        Daemon::start(command, "")
    };
    start(0, &["run", "--no-state"]).wait_for_log("state.enabled is false");
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);

    let mut both = [0, 1].map(|broker| start(broker, &["run"]));
    both.iter_mut().for_each(|daemon| drop(daemon.wait_for_log("history is kept in")));
    assert_eq!(fs::read_dir(home.path().join(".local/state/partwise")).unwrap().count(), 2);
    assert!(start(0, &["run"]).wait_for_log("in use by another partwise").contains("WARN"));
}

mod live {
    use super::*;

    #[test]
    fn another_clusters_history_is_parked_and_the_exit_saves_the_new_one() {
        let (kafka, dir) = (Cluster::shared(), TempDir::new().unwrap());
        kafka.create_topic("parked", 1, 1);
        fs::copy(OVERLOADED, dir.path().join("partwise.state")).unwrap();
        let start =
            || run_on_kafka(&["--state-dir", text(dir.path())], &watching("parked", "200ms"));
        let mut daemon = start();
        let review = daemon
            .wait_for("the new topic", PATIENCE, |review| topic(review, "parked").is_object());
        assert!(topic(&review, "overloaded").is_null() && daemon.log().contains("id has changed"));
        assert_eq!(
            fs::read(dir.path().join("partwise.state.cluster-sample")).unwrap(),
            fs::read(OVERLOADED).unwrap()
        );
        assert!(!dir.path().join("partwise.state").exists());
        assert!(daemon.stop().success());
        assert!(start().wait_for_log("resumed").contains(kafka.id()));
    }

    #[test]
    fn a_full_disk_costs_a_save_and_nothing_else() {
        let dir = TempDir::new().unwrap();
        // Every write to this device fails as it would on a full disk. The failed save removes the link.
        std::os::unix::fs::symlink("/dev/full", dir.path().join("partwise.state.tmp")).unwrap();
        let config = watching("full-disk", "100ms") + "[state]\nsave_interval = '200ms'";
        let mut daemon = run_on_kafka(&["--state-dir", text(dir.path())], &config);
        assert!(daemon.wait_for_log("cannot save").contains("No space left"));
        daemon.wait_for_log("being saved again");
        assert_eq!(daemon.metric("state_save_errors_total", &[]), Some(1.0));
        assert!(daemon.metric("state_last_save_timestamp_seconds", &[]).is_some());
    }

    #[test]
    fn two_signals_at_once_still_save_and_a_last_save_that_fails_is_an_error() {
        for disk_is_full in [false, true] {
            let dir = TempDir::new().unwrap();
            let mut daemon =
                run_on_kafka(&["--state-dir", text(dir.path())], &watching("last-save", "100ms"));
            daemon.wait_until_ready();
            if disk_is_full {
                std::os::unix::fs::symlink("/dev/full", dir.path().join("partwise.state.tmp"))
                    .unwrap();
            }
            daemon.signal("INT");
            assert_eq!(daemon.stop().success(), !disk_is_full, "{}", daemon.log());
            assert_eq!(dir.path().join("partwise.state").exists(), !disk_is_full);
        }
    }

    fn sample_times(trace: &Path) -> Vec<f64> {
        written_so_far(trace)
            .iter()
            .filter(|line| line["topics"].is_object())
            .filter_map(|line| line["time"].as_f64())
            .collect()
    }

    #[test]
    fn after_100_kills_at_random_moments_the_state_opens_and_lacks_at_most_the_sample_in_hand() {
        let (kafka, dir) = (Cluster::shared(), TempDir::new().unwrap());
        kafka.create_topic("killed", 8, 1);
        let _traffic = Traffic::start(kafka, "killed", 50.0);
        let (state, trace) = (dir.path().join("state"), dir.path().join("trace.jsonl"));
        // With equal intervals, each sample is saved before the next is taken, however slow that is.
        let config =
            watching("killed", "10ms") + "[state]\nsave_interval = '10ms'\n[log]\nformat = 'json'";
        let mut random = Pcg32::seed_from_u64(9);
        let mut last_two: Vec<f64> = Vec::new();
        for round in 0..=100 {
            let mut daemon =
                run_on_kafka(&["--state-dir", text(&state), "--record", text(&trace)], &config);
            if round > 0 {
                let resumed: Value = serde_json::from_str(&daemon.wait_for_log("resumed")).unwrap();
                let saved = resumed["last_sample"].as_f64().unwrap();
                assert!(
                    last_two.contains(&saved),
                    "round {round}: {saved} is none of {last_two:?}"
                );
            }
            assert!(!daemon.log().contains("damaged"), "round {round}: {}", daemon.log());
            let sampling = || (trace.exists() && sample_times(&trace).len() > 1).then_some(());
            assert!(poll(PATIENCE, sampling).is_some(), "{}", daemon.log());
            sleep(Duration::from_millis(random.random_range(0..150)));
            drop(daemon);
            // A sample is recorded before it is learnt, so the last may have been in hand.
            last_two = sample_times(&trace).into_iter().rev().take(2).collect();
            fs::remove_file(&trace).unwrap();
        }
    }
}
