//! A bad day on three brokers. The faults share one cluster and come in turn, since starting it is
//! what takes time, and since each must leave partwise fit for the next.
//!
//! Each kind of fault passes or fails alone, and `FAULT=outage` or the like runs only that one. They
//! are one `#[test]` because several, waiting for their turn, would hold every thread of the harness.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use rdkafka::admin::{AdminOptions, NewTopic, TopicReplication};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{Offset, TopicPartitionList};
use serde_json::{Value, json};

use super::watch::{WINDOW, Watch, began_after, findings, names, now};
use crate::support::kafka::{ATTEMPT, Cluster, PATIENCE, block_on, eventually};
use crate::support::partwise::topic;
use crate::support::workload::{Consumers, Traffic, commit, produce};

const BROKERS: [i32; 3] = [1, 2, 3];

/// Has three replicas, steady traffic, and a group of its name that keeps up with ease.
const BUSY: &str = "busy";

/// Its partition N lives on broker N + 1 alone.
const FRAGILE: &str = "fragile";

/// Without members. Their names put one in each of the offsets topic's five partitions.
const PARKED: [&str; 5] = ["parked-0", "parked-1", "parked-2", "parked-3", "parked-4"];

struct Day {
    /// Samples every 100 ms, so that every fault lands within a sample.
    frantic: Watch,
    /// Samples at an interval in which recovery can be counted.
    calm: Watch,
    /// The same, with librdkafka alone.
    indirect: Watch,
    _workload: (Traffic, Consumers),
    cluster: Cluster,
}

/// A part of the day, with the name that reports and `FAULT` know it by.
type Fault = (&'static str, fn(&mut Day));

const FAULTS: [Fault; 5] = [
    ("churn", Day::things_come_and_go),
    ("freezes", |day| BROKERS.into_iter().for_each(|broker| day.a_broker_freezes(broker))),
    ("restarts", |day| BROKERS.into_iter().for_each(|broker| day.a_broker_restarts(broker))),
    ("outage", Day::the_cluster_goes_and_comes_back),
    ("kills", |day| {
        BROKERS.into_iter().cycle().take(20).for_each(|broker| day.a_broker_is_killed(broker));
    }),
];

#[test]
fn a_bad_day_brings_no_crash_no_false_alarm_and_fresh_data_after_each_fault() {
    let only = std::env::var("FAULT").ok();
    let is_chosen = |(name, _): &Fault| only.as_ref().is_none_or(|only| only == name);
    let mut faults = FAULTS.into_iter().filter(is_chosen).peekable();
    assert!(faults.peek().is_some(), "FAULT is none of {:?}", FAULTS.map(|(name, _)| name));

    let mut failures = Vec::new();
    // A fault that fails may leave anything broken, so those after it get a new day.
    while faults.peek().is_some() {
        let mut day = Day::begin();
        let mut passes = |name: &'static str, part: fn(&mut Day)| {
            eprintln!("--- {name}");
            let outcome = catch_unwind(AssertUnwindSafe(|| part(&mut day)));
            outcome.map_err(|_| failures.push(name)).is_ok()
        };
        if faults.all(|(name, fault)| passes(name, fault)) {
            passes("calm afterwards", Day::calm_returns);
        }
        passes("no false alarm", Day::no_review_advised_partitions);
    }
    assert!(failures.is_empty(), "these failed, each as told under its name above: {failures:?}");
}

impl Day {
    fn begin() -> Day {
        let cluster = Cluster::with_brokers(3)
            .separate_controller()
            .property("auto.create.topics.enable", false)
            .property("broker.session.timeout.ms", 6_000)
            .property("broker.heartbeat.interval.ms", 500)
            .start();
        let fragile = NewTopic::new(FRAGILE, 3, TopicReplication::Variable(&[&[1], &[2], &[3]]));
        cluster.create_topics(&[fragile]);
        cluster.create_topic(BUSY, 3, 3);
        for group in PARKED {
            commit(&cluster, group, FRAGILE, &[(0, 0)]);
        }
        let consumers = Consumers::new(&cluster, BUSY, BUSY, Duration::from_millis(2)).members(3);
        let _workload = (Traffic::start(&cluster, BUSY, 50.0), consumers);
        let frantic = Watch::start(&cluster, "interval = '100ms'");
        let calm = Watch::start(&cluster, "interval = '2s'");
        let indirect = Watch::start(&cluster, "interval = '2s'\ndirect_reads = false");
        calm.daemon.wait_for_status(BUSY, "ok", PATIENCE);
        Day { frantic, calm, indirect, _workload, cluster }
    }

    fn things_come_and_go(&mut self) {
        let (name, mut ids) = ("fleeting", Vec::new());
        let mut watched = |what, holds: &dyn Fn(&Value) -> bool| {
            self.frantic.line_where(what, |line| line["kind"].is_null() && holds(line))
        };
        for records in [30, 20, 10] {
            self.cluster.create_topic(name, 2, 2);
            let born = watched("an id", &|sample| sample["topics"][name]["id"].is_string());
            ids.push(born["topics"][name]["id"].clone());
            produce(&self.cluster, name, 0, records, None);
            commit(&self.cluster, name, name, &[(0, 5)]);
            self.cluster.grow_topic(name, 3);
            watched("the grown topic", &|sample| {
                sample["topics"][name]["end"] == json!([records, 0, 0])
                    && sample["groups"][name]["committed"][name] == json!([5, null, null])
            });
            self.calm.daemon.wait_for("its lag", PATIENCE, |review| {
                topic(review, name)["groups"][0]["lag"] == records - 5
            });
            block_on(self.cluster.admin().delete_groups(&[name], &AdminOptions::new())).unwrap();
            self.cluster.delete_topic(name);
            watched("both gone", &|s| s["topics"][name].is_null() && s["groups"][name].is_null());
        }
        ids.dedup();
        assert_eq!(ids.len(), 3, "each life has an id of its own");
        eventually("its series to go", || {
            (!self.calm.daemon.metrics().contains(name)).then_some(())
        });
        self.assert_recovery();
    }

    /// The other brokers' partitions are read all the while, before and after it is fenced.
    fn a_broker_freezes(&mut self, broker: i32) {
        self.cluster.freeze(broker);
        let sample = self.frantic.sample_where("the first sample", |_| true);
        assert_eq!(known_ends(&sample, FRAGILE), BROKERS.map(|id| id != broker), "{sample}");
        assert!(sample["errors"].is_array(), "{sample}");
        self.await_absence(broker);
        self.cluster.thaw(broker);
        self.assert_recovery();
    }

    /// It hands its groups to other coordinators as it goes.
    fn a_broker_restarts(&mut self, broker: i32) {
        self.cluster.stop(broker);
        self.await_absence(broker);
        let offline = |review: &Value| findings(review, FRAGILE).contains(&"offline_partitions");
        self.frantic.daemon.wait_for("an offline partition", PATIENCE, offline);
        self.cluster.restart(broker);
        self.assert_recovery();
    }

    fn a_broker_is_killed(&mut self, broker: i32) {
        self.cluster.kill(broker);
        self.cluster.restart(broker);
        self.assert_recovery();
    }

    fn the_cluster_goes_and_comes_back(&mut self) {
        BROKERS.into_iter().for_each(|broker| self.cluster.kill(broker));
        let daemon = &self.calm.daemon;
        let review = daemon.wait_for("staleness", PATIENCE, |r| r["sampling"]["stale"] == true);
        let why = review["sampling"]["last_error"].as_str().unwrap();
        assert!(why.contains("127.0.0.1"), "it names what it cannot reach: {why}");
        assert_eq!(topic(&review, BUSY)["stale"], true);
        assert_eq!(daemon.metric("topic_messages_per_second", &[("topic", BUSY)]), None);
        BROKERS.into_iter().for_each(|broker| self.cluster.launch(broker));
        self.assert_recovery();
        self.calm.daemon.wait_for("freshness", PATIENCE, |r| topic(r, BUSY)["stale"] == false);
    }

    fn calm_returns(&mut self) {
        self.calm.review_after(WINDOW);
        for watch in [&self.frantic, &self.calm, &self.indirect] {
            watch.daemon.wait_for_status(BUSY, "ok", PATIENCE);
        }
    }

    /// Stops the daemons, and so ends the day.
    fn no_review_advised_partitions(&mut self) {
        for watch in [&mut self.frantic, &mut self.calm, &mut self.indirect] {
            let reviews = watch.replay();
            assert!(!reviews.is_empty(), "{}", watch.daemon.log());
            for review in reviews {
                for topic in review["topics"].as_array().unwrap() {
                    let grow =
                        topic["status"] == "under_partitioned" || topic["drift"].as_i64() > Some(0);
                    assert!(!grow, "{topic}");
                }
            }
        }
    }

    /// With a broker gone, all that is missing is the partition that lived on it alone.
    fn await_absence(&mut self, broker: i32) {
        let sample = self.frantic.sample_where("the others to take over", |sample| {
            !sample["brokers"].as_array().unwrap().contains(&json!(broker))
                && known_ends(sample, BUSY) == [true; 3]
                && known_ends(sample, FRAGILE) == BROKERS.map(|id| id != broker)
                && has_every_group(sample)
        });
        let error = format!(
            "could not read the end offset of partition {FRAGILE}-{}: there is no leader",
            broker - 1
        );
        assert!(sample["errors"].as_array().unwrap().contains(&json!(error)), "{sample}");
    }

    /// Once another client can read everything, one of the next three samples is whole.
    #[track_caller]
    fn assert_recovery(&mut self) {
        self.cluster.await_brokers();
        eventually("the cluster to recover", || self.read_everything());
        let recovered = now();
        for watch in [&mut self.calm, &mut self.indirect] {
            let mut attempts = Vec::new();
            while attempts.len() < 3 && !attempts.iter().any(is_whole) {
                attempts.push(watch.line_where("an attempt", |line| {
                    began_after(line, recovered)
                        || line["kind"] == "silence" && line["time"].as_f64() > Some(recovered)
                }));
            }
            assert!(attempts.iter().any(is_whole), "{}", json!(attempts));
        }
        self.frantic.sample_where("a whole sample", is_whole);
    }

    fn read_everything(&self) -> Option<()> {
        let mut partitions = TopicPartitionList::new();
        partitions.add_partition_range(BUSY, 0, 2);
        partitions.add_partition_range(FRAGILE, 0, 2);
        partitions.set_all_offsets(Offset::End).unwrap();
        let metadata = self.cluster.metadata();
        let mut all = metadata.topics().iter().flat_map(|topic| topic.partitions());
        all.all(|partition| partition.isr().len() == partition.replicas().len()).then_some(())?;
        for group in PARKED {
            let client: BaseConsumer =
                self.cluster.client_config().set("group.id", group).create().unwrap();
            client.committed_offsets(partitions.clone(), ATTEMPT).ok()?;
            client.offsets_for_times(partitions.clone(), ATTEMPT).ok()?;
        }
        Some(())
    }
}

fn known_ends(sample: &Value, topic: &str) -> Vec<bool> {
    sample["topics"][topic]["end"].as_array().into_iter().flatten().map(Value::is_i64).collect()
}

/// Parked groups may be left out on purpose, but none may fail.
fn has_every_group(sample: &Value) -> bool {
    let groups = &sample["groups"];
    names(groups).len() == PARKED.len() + 1
        && PARKED.iter().all(|group| groups[group] != "failed")
        && groups[BUSY].is_object()
        && sample["groups_incomplete"].is_null()
}

fn is_whole(sample: &Value) -> bool {
    sample["brokers"] == json!(BROKERS)
        && [BUSY, FRAGILE].iter().all(|topic| known_ends(sample, topic) == [true; 3])
        && has_every_group(sample)
        && sample["errors"].is_null()
}
