//! The printed commands and the resilience findings, on real brokers.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use rdkafka::admin::{NewTopic, TopicReplication};
use serde_json::{Value, json};

use crate::support::kafka::{Cluster, LOCAL_KAFKA, eventually};
use crate::support::partwise::{Daemon, Outcome, command, run, topic};
use crate::support::workload::{Consumers, Traffic, produce};

const PATIENCE: Duration = Duration::from_secs(300);

/// The planned consumers fix each result, whatever rate a busy machine delivers: 15 partitions on
/// three brokers, and 16 on four.
const CONFIG: &str = r#"
[sampling]
interval = "1s"
[advice]
interval = "1s"
peak_window = "15s"
[[topics]]
match = 'orders\.eu|clicks'
min_consumers = 10
[[groups]]
match = ".*"
processing_time = "100ms"
"#;

/// Runs a line in a shell that has Kafka's scripts.
fn shell(line: &str, dir: &Path) -> String {
    let scripts = [
        ("kafka-topics.sh", "TopicCommand"),
        ("kafka-reassign-partitions.sh", "reassign.ReassignPartitionsCommand"),
        ("kafka-leader-election.sh", "LeaderElectionCommand"),
    ];
    let scripts =
        scripts.map(|(name, class)| format!("{name}() {{ \"$KAFKA\" tool {class} \"$@\"; }}\n"));
    let mut bash = Command::new("bash");
    bash.args(["-c", &(scripts.concat() + line)]).env("KAFKA", LOCAL_KAFKA);
    Outcome::of(bash.current_dir(dir).stdin(Stdio::null())).success()
}

fn kinds(found: &Value) -> Vec<&str> {
    found["findings"].as_array().into_iter().flatten().filter_map(|f| f["kind"].as_str()).collect()
}

/// These rest on the peak alone, while advice to grow ends with a load that was seen once.
fn ideal_counts(review: &Value) -> BTreeMap<String, Value> {
    let topics = review["topics"].as_array().unwrap().iter();
    topics.map(|topic| (topic["topic"].to_string(), topic["ideal"].clone())).collect()
}

/// The replicas and the leaders of each of four brokers, as Kafka itself tells them.
fn counts(cluster: &Cluster) -> [[usize; 4]; 2] {
    let (metadata, mut counts) = (cluster.metadata(), [[0; 4]; 2]);
    for partition in metadata.topics().iter().flat_map(|topic| topic.partitions()) {
        partition.replicas().iter().for_each(|id| counts[0][*id as usize - 1] += 1);
        counts[1][partition.leader().max(1) as usize - 1] += 1;
    }
    counts
}

#[test]
fn a_topic_is_grown_a_fourth_broker_is_filled_and_one_is_stopped() {
    let cluster = Cluster::with_brokers(3).start();
    let new = |name, partitions, factor| {
        NewTopic::new(name, partitions, TopicReplication::Fixed(factor))
            .set("min.insync.replicas", "2")
    };
    cluster.create_topics(&[
        new("orders.eu", 1, 3),
        new("orders-eu", 2, 3),
        new("clicks", 1, 3),
        new("payments", 8, 2),
        new("scratch", 8, 1),
    ]);
    // One replica meets a minimum of two, as the findings take for granted.
    produce(&cluster, "scratch", 0, 100, None);
    let readers = [("orders.eu", "billing"), ("clicks", "analytics")];
    let _consumers = readers.map(|(topic, group)| {
        Consumers::new(&cluster, group, topic, Duration::from_millis(100)).members(1)
    });
    let daemon = Daemon::run(&cluster.bootstrap(), CONFIG);
    // The peak outlasts the traffic, and a producer that the later faults hold up would raise it.
    let traffic = readers.map(|(topic, _)| Traffic::start(&cluster, topic, 15.0));
    for (topic, _) in readers {
        daemon.wait_for_status(topic, "under_partitioned", PATIENCE);
    }
    drop(traffic);
    let dir = tempfile::tempdir().unwrap();

    grow_as_printed(&cluster, &daemon, dir.path());
    cluster.add_broker();
    daemon.wait_for("an uneven cluster", PATIENCE, |r| {
        kinds(&r["cluster"]).contains(&"uneven_replicas")
    });
    reassign_as_printed(&cluster, &daemon, dir.path());
    stop_a_broker(&cluster, &daemon);
}

fn grow_as_printed(cluster: &Cluster, daemon: &Daemon, dir: &Path) {
    let report = run(&["report", "--url", &daemon.url(""), "--topic", "orders.eu"]).success();
    let line = report.lines().find(|line| line.contains("--alter --topic 'orders")).expect(&report);
    shell(line, dir);
    let review = daemon.wait_for("the new partitions", PATIENCE, |review| {
        topic(review, "orders.eu")["partitions"] == 15 && topic(review, "orders.eu")["drift"] == 0
    });
    assert_eq!(topic(&review, "orders-eu")["partitions"], 2);
    assert_eq!(counts(cluster)[0].iter().sum::<usize>(), 45 + 6 + 3 + 16 + 8 + 15);
}

fn reassign_as_printed(cluster: &Cluster, daemon: &Daemon, dir: &Path) {
    let (bootstrap, url) = (cluster.bootstrap(), daemon.url(""));
    // The brokers share the disk of the machine that runs the tests, however full that is.
    let reassign = |flags: &[&str]| {
        Outcome::of(command(&["reassign", "--disk-limit", "100"]).args(flags).current_dir(dir))
    };
    reassign(&["-b", &bootstrap, "--brokers", "1,2,9"]).refused(2, "has no 9");
    reassign(&["-b", &bootstrap, "--brokers", "1,2"]).refused(1, "need more brokers");
    daemon.wait_for("the new broker's room", PATIENCE, |review| {
        review["cluster"]["brokers"][3]["disks"][0].is_object()
    });
    assert_eq!(reassign(&["--url", &url]).json()["version"], 1);

    let printed =
        reassign(&["-b", &bootstrap, "--brokers", "1,2,3,4", "-o", "the plan.json"]).success();
    reassign(&["--url", &url, "-o", "the plan.json"]).refused(2, "--force");
    assert!(printed.contains("copies 23 replicas"), "{printed}");
    let lines: Vec<&str> = printed.lines().filter(|line| line.starts_with("  kafka-")).collect();
    assert!(shell(lines[0], dir).contains("Successfully started"));
    eventually("the end of the copying", || {
        shell(lines[1], dir).contains("Clearing").then_some(())
    });
    shell(lines[2], dir);
    eventually("brokers within one of even", || {
        let even =
            |counts: &[usize; 4]| counts.iter().max().unwrap() - counts.iter().min().unwrap() <= 1;
        counts(cluster).iter().all(even).then_some(())
    });
    assert_eq!(reassign(&["-b", &bootstrap]).json()["partitions"], json!([]));
}

fn stop_a_broker(cluster: &Cluster, daemon: &Daemon) {
    let before = daemon.wait_for("an even and healthy cluster", PATIENCE, |review| {
        let mut found = review["topics"].as_array().into_iter().flatten().flat_map(kinds);
        topic(review, "clicks")["ideal"] == 16
            && !kinds(&review["cluster"]).contains(&"uneven_replicas")
            && !found.any(|kind| ["under_replicated", "non_preferred_leaders"].contains(&kind))
    });
    assert_eq!(kinds(topic(&before, "payments")), ["at_min_in_sync", "stops_on_broker_loss"]);
    assert!(kinds(topic(&before, "scratch")).contains(&"single_replica"));
    assert!(!kinds(topic(&before, "orders.eu")).contains(&"stops_on_broker_loss"));

    cluster.kill(3);
    let expected = [
        ("scratch", "offline_partitions"),
        ("payments", "below_min_in_sync"),
        ("orders.eu", "under_replicated"),
        ("orders.eu", "at_min_in_sync"),
        ("orders.eu", "stops_on_broker_loss"),
        ("orders.eu", "non_preferred_leaders"),
    ];
    let after = daemon.wait_for("the findings of an outage", PATIENCE, |review| {
        assert_eq!(ideal_counts(review), ideal_counts(&before));
        kinds(&review["cluster"]) == ["broker_down", "other_topics_under_replicated"]
            && expected.iter().all(|(name, kind)| kinds(topic(review, name)).contains(kind))
    });
    assert_eq!(
        (&after["brokers"], &after["cluster"]["actions"][0]["kind"]),
        (&json!(4), &json!("restore_brokers"))
    );
    assert_eq!(daemon.metric("broker_up", &[("broker", "3")]), Some(0.0));
    run(&["reassign", "--url", &daemon.url("")]).refused(1, "broker 3 is down");
}
