//! `partwise` against real brokers: what it reads, what it advises, and what faults do to it.

use std::time::Duration;

use crate::support::kafka::{Cluster, eventually};
use crate::support::workload::{self, Consumers, Traffic};

#[test]
fn a_workload_runs_on_the_shared_broker() {
    let cluster = Cluster::shared();
    cluster.create_topic("smoke", 2, 1);
    workload::produce(cluster, "smoke", 0, 3, Some("key"));
    workload::commit(cluster, "smoke-a", "smoke", &[(0, 1)]);
    let _traffic = Traffic::start(cluster, "smoke", 50.0);
    let consumers = Consumers::new(cluster, "smoke", "smoke", Duration::from_millis(2)).members(1);
    eventually("work", || (consumers.seconds_per_message() > 0.0).then_some(()));
}
