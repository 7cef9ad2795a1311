//! Ordinary situations that have fooled other Kafka monitors.

use std::time::Duration;

use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::{Value, json};

use super::watch::{WINDOW, Watch, findings, including, now, reader};
use crate::support::kafka::{Cluster, PATIENCE};
use crate::support::partwise::{self, Daemon, topic};
use crate::support::workload::{Consumers, Traffic, commit, produce};

const QUICK: Duration = Duration::from_millis(1);

/// A topic of that name on the shared broker.
fn cluster_with(name: &str, partitions: i32) -> &'static Cluster {
    let cluster = Cluster::shared();
    cluster.create_topic(name, partitions, 1);
    cluster
}

fn in_transaction(producer: &BaseProducer, topic: &str, records: u32) {
    producer.begin_transaction().unwrap();
    for _ in 0..records {
        producer.send(BaseRecord::<(), str>::to(topic).payload("x")).unwrap();
    }
    producer.flush(PATIENCE).unwrap();
}

#[track_caller]
fn assert_never_stalled(watch: &mut Watch, name: &str) {
    for review in watch.replay() {
        assert_ne!(reader(&review, name)["stalled"], true, "{review}");
    }
}

#[test]
fn commits_between_two_reads_never_pass_the_end() {
    let name = "racing";
    let cluster = cluster_with(name, 1);
    let _traffic = Traffic::start(cluster, name, 500.0);
    let consumers = Consumers::new(cluster, name, name, Duration::ZERO);
    let _consumers = consumers.property("auto.commit.interval.ms", "5").members(1);
    let mut watch = Watch::start(cluster, &format!("interval = '100ms'\n{}", including(name)));
    let committed = |sample: &Value| sample["groups"][name]["committed"][name][0].as_i64();
    let end = |sample: &Value| sample["topics"][name]["end"][0].as_i64();
    for _ in 0..100 {
        let sample = watch.line_where("offsets", |line| committed(line).and(end(line)).is_some());
        assert!(committed(&sample) <= end(&sample), "{sample}");
    }
}

#[test]
fn a_partition_without_a_commit_has_no_lag() {
    let name = "partly";
    let cluster = cluster_with(name, 2);
    produce(cluster, name, 0, 10, None);
    produce(cluster, name, 1, 500, None);
    commit(cluster, name, name, &[(0, 7)]);
    let watch = Watch::only(cluster, name);
    let has_lag = |review: &Value| reader(review, name)["lag"].is_u64();
    let review = watch.daemon.wait_for("a lag", PATIENCE, has_lag);
    assert_eq!(reader(&review, name)["lag"], 3);
    assert_eq!(reader(&review, name)["partition_lags"], json!([3, null]));
}

#[test]
fn a_marker_is_no_stall_and_neither_is_an_open_transaction() {
    let name = "transactional";
    let cluster = cluster_with(name, 1);
    let mut config = cluster.client_config();
    config.set("transactional.id", name).set("transaction.timeout.ms", "900000");
    let producer: BaseProducer = config.create().unwrap();
    producer.init_transactions(PATIENCE).unwrap();
    let _consumers = Consumers::new(cluster, name, name, QUICK).members(1);
    let mut watch = Watch::only(cluster, name);

    in_transaction(&producer, name, 1);
    producer.commit_transaction(PATIENCE).unwrap();
    let quiet = watch.review_after(2 * WINDOW);
    assert_eq!(topic(&quiet, name)["status"], "ok", "{quiet}");

    in_transaction(&producer, name, 50);
    let sample = watch.line_where("stable offsets", |line| {
        line["topics"][name]["end"] == json!([52]) && line["topics"][name]["stable"].is_array()
    });
    assert_eq!(sample["topics"][name]["stable"], json!([2]));
    let blamed = |review: &Value| findings(review, name).contains(&"open_transaction");
    watch.daemon.wait_for("an open transaction", PATIENCE, blamed);
    watch.review_after(WINDOW);
    assert_never_stalled(&mut watch, name);
}

#[test]
fn a_group_without_members_that_has_stood_at_an_open_transaction_for_hours_is_not_stalled() {
    let (name, dir) = ("hanging", tempfile::TempDir::new().unwrap());
    let cluster = cluster_with(name, 1);
    produce(cluster, name, 0, 300, None);
    commit(cluster, name, name, &[(0, 300)]);
    let mut config = cluster.client_config();
    config.set("transactional.id", name).set("transaction.timeout.ms", "900000");
    let producer: BaseProducer = config.create().unwrap();
    producer.init_transactions(PATIENCE).unwrap();
    in_transaction(&producer, name, 500);

    let (start, mut past) =
        (now() - 7_200.0, json!({"format": "partwise-trace", "version": 1}).to_string());
    for second in (0..=7_200).step_by(10) {
        let done = second.min(300);
        let (topics, groups) = (
            json!({name: {"end": [done + (second - done) / 14]}}),
            json!({name: {"state": "empty", "committed": {name: [done]}}}),
        );
        past += &format!(
            "\n{}",
            json!({"time": start + f64::from(second), "topics": topics, "groups": groups})
        );
    }
    let (trace, state) = (dir.path().join("past.jsonl"), dir.path().join("state"));
    std::fs::write(&trace, past).unwrap();
    partwise::run(&["replay", trace.to_str().unwrap(), "--state-dir", state.to_str().unwrap()])
        .success();
    let config = format!(
        "state.dir = {state:?}\nadvice.interval = '1s'\n[sampling]\ninterval = '1s'\n{}",
        including(name)
    );
    let daemon = Daemon::run(&cluster.bootstrap(), &config);
    let review = daemon.wait_for("an open transaction", PATIENCE, |r| {
        findings(r, name).contains(&"open_transaction")
    });
    assert_eq!(reader(&review, name)["stalled"], false);
}

#[test]
fn a_group_whose_members_have_left_is_stalled_and_its_lag_grows() {
    let name = "deserted";
    let cluster = cluster_with(name, 2);
    let _traffic = Traffic::start(cluster, name, 50.0);
    let consumers = Consumers::new(cluster, name, name, QUICK).members(2);
    // A group that is first seen to start, and stops soon after, would be taken for a passing reader.
    Watch::only(cluster, name)
        .daemon
        .wait_for("members", PATIENCE, |r| reader(r, name)["members"] == 2);
    let watch = Watch::only(cluster, name);
    watch.daemon.wait_for_status(name, "ok", PATIENCE);

    drop(consumers);
    let stalled =
        watch.daemon.wait_for("a stall", PATIENCE, |r| reader(r, name)["stalled"] == true);
    let later = watch.review_after(WINDOW / 4);
    assert!(reader(&later, name)["lag"].as_u64() > reader(&stalled, name)["lag"].as_u64());
    assert_eq!(reader(&later, name)["members"], 0);
    assert_eq!(topic(&later, name)["drift"], 0);
}

#[test]
fn a_message_after_a_long_quiet_is_healthy() {
    let name = "seldom";
    let cluster = cluster_with(name, 1);
    let _consumers = Consumers::new(cluster, name, name, QUICK).members(1);
    let mut watch = Watch::only(cluster, name);
    produce(cluster, name, 0, 1, None);
    watch.review_after(2 * WINDOW);
    produce(cluster, name, 0, 1, None);
    let review = watch.review_after(WINDOW / 2);
    assert_eq!(
        (&topic(&review, name)["status"], &reader(&review, name)["lag"]),
        (&json!("ok"), &json!(0))
    );
    assert_never_stalled(&mut watch, name);
}

#[test]
fn a_rewind_is_one_finding_and_leaves_the_estimate_true() {
    let name = "rewound";
    let cluster = cluster_with(name, 1);
    let watch = Watch::only(cluster, name);
    let _traffic = Traffic::start(cluster, name, 20.0);
    let consumers = Consumers::new(cluster, name, name, Duration::from_millis(15)).members(1);
    watch.review_after(2 * WINDOW);

    let consumers = consumers.members(0);
    commit(cluster, name, name, &[(0, 0)]);
    let lag = |review: &Value| reader(review, name)["lag"].as_u64();
    watch.daemon.wait_for("the rewind", PATIENCE, |review| lag(review) > Some(600));
    let consumers = consumers.members(1);
    let review = watch.daemon.wait_for("the lag gone", PATIENCE, |review| lag(review) < Some(60));

    let rewinds = findings(&review, name).into_iter().filter(|&kind| kind == "offsets_rewound");
    assert_eq!(rewinds.count(), 1, "{review}");
    let estimate = reader(&review, name)["processing_time"]["estimate"].as_f64();
    let truth = consumers.seconds_per_message();
    assert!(estimate.is_some_and(|s| (s / truth - 1.0).abs() < 0.2), "{truth} s, but {review}");
    assert_eq!(topic(&review, name)["drift"], 0);
}
