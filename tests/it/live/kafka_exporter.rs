//! `metrics.kafka_exporter` on real brokers, and side by side with the exporter that it stands in for.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rdkafka::{Offset, TopicPartitionList};

use crate::support::kafka::{Cluster, PATIENCE, block_on, eventually, lasting_port};
use crate::support::partwise::{Daemon, poll};
use crate::support::workload::{Consumers, commit, produce};

/// Values by name and labels. Both programs write their labels in the alphabet's order.
type Series = BTreeMap<String, f64>;

fn series(text: &str) -> Series {
    let theirs = |line: &&str| line.starts_with("kafka_") && !line.starts_with("kafka_exporter_");
    let pairs = text.lines().filter(theirs).map(|line| line.rsplit_once(' ').unwrap());
    pairs.map(|(name, value)| (name.to_owned(), value.parse().unwrap())).collect()
}

/// Two partitions, of which the first has lost its oldest records, and a group with a commit on that one.
fn fill(cluster: &Cluster, name: &str, replicas: i32) {
    cluster.create_topic(name, 2, replicas);
    produce(cluster, name, 0, 10, None);
    produce(cluster, name, 1, 4, None);
    commit(cluster, name, name, &[(0, 7)]);
    let mut before = TopicPartitionList::new();
    before.add_partition_offset(name, 0, Offset::Offset(3)).unwrap();
    block_on(cluster.admin().delete_records(&before, &Default::default())).unwrap();
}

#[test]
fn a_reload_adds_its_series_and_changes_nothing_else() {
    let cluster = Cluster::shared();
    fill(cluster, "exported", 1);
    let config = "sampling = { interval = '200ms', include_groups = ['exported'], \
                  include_topics = ['exported', '__consumer_offsets'] }\n";
    let daemon = Daemon::run(&cluster.bootstrap(), config);
    daemon.wait_until_ready();
    assert_eq!(series(&daemon.metrics()), Series::new());
    fs::write(daemon.config_file(), format!("{config}metrics.kafka_exporter = true")).unwrap();
    daemon.signal("HUP");

    let mut expected = format!(
        r#"kafka_brokers 1
kafka_broker_info{{address="{}",id="1"}} 1
kafka_topic_partitions{{topic="exported"}} 2
kafka_consumergroup_members{{consumergroup="exported"}} 0
kafka_consumergroup_current_offset_sum{{consumergroup="exported",topic="exported"}} 6
kafka_consumergroup_lag_sum{{consumergroup="exported",topic="exported"}} 3
"#,
        cluster.bootstrap()
    );
    for (name, values) in [
        ("topic_partition_current_offset{", [10, 4]),
        ("topic_partition_oldest_offset{", [3, 0]),
        ("topic_partition_leader{", [1, 1]),
        ("topic_partition_replicas{", [1, 1]),
        ("topic_partition_in_sync_replica{", [1, 1]),
        ("topic_partition_leader_is_preferred{", [1, 1]),
        ("topic_partition_under_replicated_partition{", [0, 0]),
        ("consumergroup_current_offset{consumergroup=\"exported\",", [7, -1]),
        ("consumergroup_lag{consumergroup=\"exported\",", [3, -1]),
    ] {
        for (partition, value) in values.iter().enumerate() {
            expected +=
                &format!("kafka_{name}partition=\"{partition}\",topic=\"exported\"}} {value}\n");
        }
    }
    let mut all = eventually("the start offsets of Kafka's own topic", || {
        let start =
            r#"kafka_topic_partition_oldest_offset{partition="0",topic="__consumer_offsets"}"#;
        Some(series(&daemon.metrics())).filter(|all| all.contains_key(start))
    });
    all.retain(|name, _| !name.contains("__consumer_offsets"));
    assert_eq!(all, series(&expected));
    assert!(!daemon.review()["topics"].to_string().contains("__consumer_offsets"));
}

/// A real kafka_exporter, which is killed when dropped.
struct Exporter {
    process: Child,
    address: String,
}

impl Exporter {
    fn start(cluster: &Cluster) -> Exporter {
        let address = format!("127.0.0.1:{}", lasting_port());
        let bootstrap = cluster.bootstrap();
        let process = Command::new(std::env::var_os("KAFKA_EXPORTER").expect("its path"))
            .args(bootstrap.split(',').map(|server| format!("--kafka.server={server}")))
            .args([&format!("--web.listen-address={address}"), "--refresh.metadata=1s"])
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Exporter { process, address }
    }

    fn series(&self) -> Option<Series> {
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        let mut answer = agent.get(format!("http://{}/metrics", self.address)).call().ok()?;
        Some(series(&answer.body_mut().read_to_string().ok()?))
    }

    /// Waits until both give the same series, of which some of this name has this value.
    fn assert_agrees(&self, daemon: &Daemon, when: &str, (name, value): (&str, f64)) {
        let shows = |all: &Series| all.iter().any(|(key, it)| key.contains(name) && *it == value);
        let same = |theirs: &Series| shows(theirs) && *theirs == series(&daemon.metrics());
        let Some(all) = poll(PATIENCE, || self.series().filter(same)) else {
            let (ours, theirs) = (series(&daemon.metrics()), self.series().unwrap());
            let differ =
                ours.keys().chain(theirs.keys()).filter(|key| ours.get(*key) != theirs.get(*key));
            let differ = differ.map(|key| (key, (ours.get(key), theirs.get(key))));
            panic!("{when}, ours and theirs: {:#?}", differ.collect::<BTreeMap<_, _>>());
        };
        let mut names: Vec<_> = all.keys().filter_map(|key| key.split('{').next()).collect();
        names.dedup();
        println!("{when}: all {} series of {} metrics are the same", all.len(), names.len());
    }
}

impl Drop for Exporter {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

#[test]
#[ignore = "it needs a kafka_exporter: bench/kafka-exporter"]
fn the_series_are_those_of_a_real_kafka_exporter() {
    let cluster = Cluster::with_brokers(3).start();
    fill(&cluster, "orders", 3);
    fill(&cluster, "payments", 2);
    commit(&cluster, "two \"topics\" \\ é", "orders", &[(0, 1), (1, 9)]);
    commit(&cluster, "two \"topics\" \\ é", "payments", &[(1, 4)]);
    cluster.create_topic("empty", 3, 3);
    let _consumers = Consumers::new(&cluster, "live", "orders", Duration::ZERO).members(2);
    let config = "metrics.kafka_exporter = true\nsampling.interval = '1s'";
    let (daemon, exporter) = (Daemon::run(&cluster.bootstrap(), config), Exporter::start(&cluster));

    exporter.assert_agrees(&daemon, "quiet", ("offset_sum{consumergroup=\"live\"", 14.0));
    cluster.stop(3);
    exporter.assert_agrees(&daemon, "a broker stopped", ("under_replicated", 1.0));
}
