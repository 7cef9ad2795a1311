//! The printed commands that no growth runs: those that save data, and those of the manual.

use std::fs;

use rdkafka::admin::{NewTopic, TopicReplication};
use regex::Regex;

use super::operator::Operator;
use super::{action, steps};
use crate::live::watch::including;
use crate::support::kafka::{Cluster, PATIENCE};
use crate::support::partwise::{Daemon, topic};
use crate::support::prometheus::shipped;
use crate::support::shell::Shell;
use crate::support::workload::{Traffic, commit, produce};

#[test]
fn the_step_that_saves_data_raises_the_retention() {
    let (cluster, name, group) = (Cluster::shared(), "saved.orders", "saved-billing");
    let new = NewTopic::new(name, 1, TopicReplication::Fixed(1));
    cluster.create_topics(&[new.set("retention.ms", "200000").set("retention.bytes", "9000000")]);
    commit(cluster, group, name, &[(0, 0)]);
    let config = format!(
        "[advice]\ninterval = '1s'\npeak_window = '5s'\n[sampling]\ninterval = '1s'\n{}\n\
         [[groups]]\nmatch = '{group}'\nmax_pause = '5s'",
        including("saved")
    );
    let daemon = Daemon::run(&cluster.bootstrap(), &config);
    daemon.wait_until_ready();
    let _traffic = Traffic::start(cluster, name, 20.0);
    let review = daemon.wait_for("a step that raises the retention", PATIENCE, |review| {
        steps(action(review, name, "save_data")).iter().any(|it| it["kind"] == "set_retention")
    });
    Operator::new(cluster, &daemon).take(&steps(action(&review, name, "save_data"))[0]);

    let review = daemon.review();
    let config = &topic(&review, name)["config"];
    assert!(config["retention_seconds"].as_f64() > Some(200.0), "{config}");
    assert!(config["retention_bytes"].as_u64() > Some(9_000_000), "{config}");
}

/// Commands for ACLs, quotas and brokers need clusters of their own, and are tested with those.
#[test]
fn the_manuals_commands_for_topics_and_groups_work() {
    let cluster = Cluster::shared();
    cluster.create_topic("manual", 1, 1);
    produce(cluster, "manual", 0, 2, None);
    commit(cluster, "manual", "manual", &[(0, 0)]);
    let shell = Shell::new().with_variable("BOOTSTRAP_SERVER", &cluster.bootstrap());
    let shell = shell.with_variable("TOPIC", "manual").with_variable("GROUP", "manual");
    let shell = shell.with_variable("PARTITION", "0").with_variable("OFFSET", "0");
    let tools = "topics|configs|consumer-groups|transactions|console-consumer";
    let command = Regex::new(&format!(r"(?m)^ *kafka-({tools})\.sh (.*\\\n)*.*")).unwrap();
    let mut commands = 0;
    for page in ["docs/runbook.md", "docs/guides/grow-a-topic.md"] {
        let text = fs::read_to_string(shipped(page)).unwrap();
        for found in command.find_iter(&text) {
            shell.run(found.as_str());
            commands += 1;
        }
    }
    assert!(commands >= 4, "only {commands} commands were found");
}
