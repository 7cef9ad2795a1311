//! Real consumers, whose time per message is known, get the right advice.

use std::time::Duration;

use serde_json::Value;

use super::watch::{WINDOW, Watch, reader};
use crate::support::kafka::{Cluster, PATIENCE};
use crate::support::partwise::topic;
use crate::support::workload::{Consumers, Traffic};

/// 3 partitions, 3 consumers and 200 messages a second.
fn workload(name: &str, cost: Duration) -> (Consumers, Traffic) {
    let cluster = Cluster::shared();
    cluster.create_topic(name, 3, 1);
    (Consumers::new(cluster, name, name, cost).members(3), Traffic::start(cluster, name, 200.0))
}

#[test]
fn an_overloaded_topic_is_told_to_grow_and_is_ok_once_it_has() {
    let (cluster, name) = (Cluster::shared(), "overloaded");
    let (consumers, _traffic) = workload(name, Duration::from_millis(20));
    let mut watch = Watch::only(cluster, name);

    watch.daemon.wait_for_status(name, "under_partitioned", PATIENCE);
    let overloaded = watch.review_after(WINDOW);
    let metric = |metric, label| watch.daemon.metric(metric, &[("topic", name), label]).unwrap();
    assert_eq!(metric("topic_status", ("status", "under_partitioned")), 1.0);
    assert!(metric("topic_partition_drift", ("topic", name)) > 0.0);
    let estimate = metric("group_processing_seconds", ("bound", "estimate"));
    let truth = consumers.seconds_per_message();
    assert!((estimate / truth - 1.0).abs() < 0.1, "{estimate} s against {truth} s");

    let count = |value: &Value| value.as_u64().unwrap() as usize;
    cluster.grow_topic(name, count(&topic(&overloaded, name)["recommended"]));
    let _consumers = consumers.members(count(&reader(&overloaded, name)["recommended_consumers"]));
    // Commits come once a second, so a few hundred messages are always waiting for one.
    let drained = watch.daemon.wait_for("the lag drained and ok", 2 * PATIENCE, |review| {
        topic(review, name)["status"] == "ok"
            && reader(review, name)["lag"].as_u64().is_some_and(|lag| lag < 400)
    });
    assert_eq!(topic(&drained, name)["drift"], 0);

    let replayed = watch.replay();
    for live in [overloaded, drained] {
        let again = replayed.iter().find(|review| review["time"] == live["time"]);
        assert_eq!(again.expect("a review at the same time")["topics"], live["topics"]);
    }
}

#[test]
fn consumers_with_time_to_spare_are_ok_throughout() {
    let name = "relaxed";
    let _workload = workload(name, Duration::from_millis(2));
    let mut watch = Watch::only(Cluster::shared(), name);

    watch.daemon.wait_for_status(name, "ok", PATIENCE);
    let review = watch.review_after(2 * WINDOW);
    let rate = topic(&review, name)["messages_per_second"].as_f64().unwrap();
    assert!((rate / 200.0 - 1.0).abs() < 0.1, "{rate} a second");
    let metric = |metric, label| watch.daemon.metric(metric, &[("topic", name), label]);
    assert_eq!(metric("topic_status", ("status", "ok")), Some(1.0));
    assert_eq!(metric("topic_partition_drift", ("topic", name)), Some(0.0));

    // The bounds alone leave the status in doubt, so the group gets probed.
    let probe = watch
        .line_where("a whole probe", |line| line["kind"] == "probe" && line["cut_short"].is_null());
    let reads = probe["reads"].as_array().unwrap();
    assert_eq!(probe["requests"], 2 * reads.len(), "one leader, so two requests a read");
    for read in reads {
        assert!(read[0].as_f64() < read[2].as_f64(), "commits are read first: {read}");
        assert!(read[1][0].as_i64() <= read[3][0].as_i64() && read[3][0].is_i64(), "{read}");
    }

    for review in watch.replay() {
        let status = &topic(&review, name)["status"];
        assert!(status == "ok" || status == "learning", "{review}");
    }
}
