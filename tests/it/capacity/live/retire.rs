//! A broker that holds internal and excluded topics is retired by a program that knows only the plan's JSON.

use std::fs;

use rdkafka::admin::{NewTopic, TopicReplication};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{Offset, TopicPartitionList};
use serde_json::{Value, json};

use crate::support::kafka::{ATTEMPT, Cluster, PATIENCE, eventually};
use crate::support::partwise::Daemon;
use crate::support::prometheus::shipped;
use crate::support::shell::Shell;
use crate::support::workload::{commit, produce};

/// Their names put one in each of the offsets topic's five partitions.
const GROUPS: [&str; 5] = ["parked-0", "parked-1", "parked-2", "parked-3", "parked-4"];

const CONFIG: &str = "
sampling.interval = '1s'
sampling.exclude_topics = ['private-.*']
advice.interval = '1s'
capacity.command_config = 'admin.properties'
";

/// The brokers share the disk of the machine that runs the tests, however full that is.
const RETIRE: &str = "partwise reassign --brokers 1,2 --disk-limit 100 --output plan.json --force";

struct Site {
    daemon: Daemon,
    shell: Shell,
    cluster: Cluster,
}

#[test]
fn a_broker_is_retired_whole_while_it_runs_and_once_it_has_died() {
    let cluster = Cluster::with_brokers(3)
        .property("offsets.topic.replication.factor", 1)
        .property("broker.session.timeout.ms", 6_000)
        .property("broker.heartbeat.interval.ms", 500)
        .start();
    create(&cluster, "orders", &[&[1, 2], &[2, 1]]);
    create(&cluster, "private-a", &[&[3], &[3]]);
    produce(&cluster, "orders", 0, 50, None);
    produce(&cluster, "private-a", 0, 50, None);
    GROUPS.iter().for_each(|group| commit(&cluster, group, "orders", &[(0, 7)]));
    let daemon = Daemon::run(&cluster.bootstrap(), CONFIG);
    let shell = Shell::new().with_variable("PARTWISE_URL", &daemon.url(""));
    fs::write(shell.dir().join("admin.properties"), "client.id=operator").unwrap();
    let site = Site { daemon, shell, cluster };

    site.an_outage_of_unsampled_topics_is_seen();
    site.retire_broker_3(|| site.cluster.stop(3));
    site.assert_nothing_is_lost();

    site.cluster.restart(3);
    create(&site.cluster, "private-b", &[&[3, 1]]);
    site.cluster.kill(3);
    site.await_unhealthy("under_replicated", 1);
    site.retire_broker_3(|| {});
    site.assert_nothing_is_lost();
    site.unregister_as_the_guide_says();
}

fn create(cluster: &Cluster, name: &str, replicas: &[&[i32]]) {
    let layout = TopicReplication::Variable(replicas);
    cluster.create_topics(&[NewTopic::new(name, replicas.len() as i32, layout)]);
}

impl Site {
    fn an_outage_of_unsampled_topics_is_seen(&self) {
        let metadata = self.cluster.metadata();
        let all = metadata.topics().iter().flat_map(|topic| topic.partitions());
        let on_3 = all.filter(|partition| partition.replicas() == [3]).count();
        assert!(on_3 > 2, "broker 3 holds some of the offsets topic");
        self.daemon.wait_for("broker 3's replicas", PATIENCE, |review| {
            review["cluster"]["brokers"][2]["replicas"] == on_3
        });

        self.cluster.stop(3);
        self.await_unhealthy("offline", on_3);
        let findings = self.daemon.review()["cluster"]["findings"].to_string();
        assert!(
            findings.contains("broker_down") && findings.contains("__consumer_offsets"),
            "{findings}"
        );
        self.shell.outcome(RETIRE).refused(1, "is offline");
        self.cluster.restart(3);
        self.await_unhealthy("offline", 0);
    }

    #[track_caller]
    fn await_unhealthy(&self, state: &str, count: usize) {
        eventually(&format!("{count} partitions that are {state}"), || {
            let found = self.daemon.metric("cluster_unhealthy_partitions", &[("state", state)]);
            (found == Some(count as f64)).then_some(())
        });
    }

    fn retire_broker_3(&self, stop: impl Fn()) {
        self.daemon.wait_for("the disks' room", PATIENCE, |review| {
            review["cluster"]["brokers"][1]["disks"][0]["free_bytes"].is_u64()
        });
        self.shell.run(RETIRE);
        let plan = fs::read(self.shell.dir().join("plan.json")).unwrap();
        let plan: Value = serde_json::from_slice(&plan).unwrap();
        for step in plan["steps"].as_array().unwrap() {
            match (step["command"].as_str(), step["kind"].as_str().unwrap()) {
                (Some(command), _) => _ = self.shell.run(command),
                (None, "stop_brokers") => {
                    assert_eq!(step["until"]["brokers"], json!([3]));
                    let actions = self.daemon.review()["cluster"]["actions"].to_string();
                    assert!(!actions.contains("partwise reassign"), "it would refill 3: {actions}");
                    stop();
                }
                (None, kind) => assert_eq!(kind, "wait"),
            }
            self.shell.run(&format!("{} --within 4m", step["wait"].as_str().unwrap()));
        }
    }

    /// By Kafka's own account.
    fn assert_nothing_is_lost(&self) {
        let metadata = self.cluster.metadata();
        assert_eq!(metadata.brokers().len(), 2);
        for topic in metadata.topics() {
            for partition in topic.partitions() {
                let replicas = partition.replicas();
                let is_whole = partition.isr().len() == replicas.len() && !replicas.contains(&3);
                assert!(is_whole && partition.leader() == replicas[0], "{}", topic.name());
            }
        }
        let mut partitions = TopicPartitionList::new();
        partitions.add_partition("orders", 0);
        for group in GROUPS {
            let client: BaseConsumer =
                self.cluster.client_config().set("group.id", group).create().unwrap();
            let offsets = eventually("offsets", || {
                client.committed_offsets(partitions.clone(), ATTEMPT).ok()
            });
            assert_eq!(offsets.elements()[0].offset(), Offset::Offset(7), "{group}");
            let held = eventually("ends", || client.fetch_watermarks("private-a", 0, ATTEMPT).ok());
            assert_eq!(held, (0, 50));
        }
        let configs = self.cluster.configs(&["--describe", "--entity-type", "topics"]);
        assert!(!configs.lines().any(|line| line.contains("throttled")), "{configs}");
    }

    fn unregister_as_the_guide_says(&self) {
        let guide = fs::read_to_string(shipped("docs/guides/retire-a-broker.md")).unwrap();
        let line = guide.lines().find(|line| line.starts_with("kafka-cluster.sh")).unwrap();
        let printed = self.shell.run(&line.replace("kafka:9092", &self.cluster.bootstrap()));
        assert!(printed.contains("no longer registered"), "{printed}");
    }
}
