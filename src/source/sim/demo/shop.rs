//! The demo's cluster: a web shop's topics and consumers, several of them in some trouble.
//!
//! Only the workload and the operators' config are given here. What partwise says about them is
//! worked out from the offsets, as on any cluster.

use std::collections::BTreeSet;
use std::time::Duration;

use super::HISTORY;
use crate::model::observation::{RecordSample, TopicConfig};
use crate::model::policy::{GroupRule, Manager, Policy, TopicRule};
use crate::model::read_plan::ReadPlan;
use crate::model::time::{DAY, HOUR, MINUTE, Seconds, Time};
use crate::model::units::BytesPerSecond;
use crate::source::sim::Cluster;
use crate::source::sim::spec::{Commit, GroupChange, GroupSpec, TopicChange, TopicSpec};
use crate::source::sim::traffic::Traffic;

const SEED: u64 = 10_308;
const BROKERS: i32 = 3;

/// Producers batch for this long, which also keeps the simulation cheap.
const LINGER: Seconds = 0.25;

/// How long a deploy takes the members away.
const DEPLOY: Seconds = 4.0 * MINUTE;

fn topics() -> Vec<TopicSpec> {
    let shoppers =
        |rate| Traffic { rate, daily_swing: 0.35, weekend_dip: 0.1, ..Traffic::default() };
    let machines = |rate| Traffic { rate, daily_swing: 0.03, ..Traffic::default() };
    let topic = |name, partitions, traffic, mean_bytes, keyed, retention| TopicSpec {
        linger: LINGER,
        records: Some(RecordSample { records: 20, mean_bytes, keyed }),
        config: TopicConfig {
            retention_seconds: Some(retention),
            min_in_sync: Some(2),
            ..TopicConfig::default()
        },
        ..TopicSpec::new(name, partitions, traffic)
    };
    let growing = Traffic { daily_growth: 0.03, weekend_dip: 0.0, ..shoppers(40.0) };
    let mut stock = topic("inventory.stock", 6, machines(120.0), 310.0, true, 14.0 * DAY);
    stock.hot_share = 0.5;
    let mut catalog = topic("catalog.products", 3, machines(30.0), 4_200.0, true, 0.0);
    catalog.config = TopicConfig { retention_seconds: None, compacted: true, ..catalog.config };
    vec![
        topic("orders.placed", 3, shoppers(135.0), 1_400.0, true, 7.0 * DAY),
        topic("payments.captured", 6, machines(55.0), 820.0, true, 30.0 * DAY),
        stock,
        topic("web.clicks", 3, machines(900.0), 540.0, false, 30.0 * DAY),
        topic("promotions.redeemed", 3, shoppers(12.0), 260.0, true, 7.0 * DAY),
        topic("legacy.invoices", 2, Traffic::default(), 2_000.0, false, 7.0 * DAY),
        topic("audit.logins", 24, shoppers(6.0), 380.0, false, 30.0 * DAY),
        topic("shipping.labels", 3, growing, 9_500.0, true, 3.0 * DAY),
        topic("notifications.email", 3, shoppers(9.0), 2_600.0, false, 12.0 * HOUR),
        catalog,
        TopicSpec { replicas: 1, ..topic("ci.scratch", 1, machines(2.0), 120.0, false, HOUR) },
    ]
}

fn groups() -> Vec<GroupSpec> {
    let java = |spec| GroupSpec { commit: Commit::BetweenPolls, ..spec };
    let flink = |spec| GroupSpec { memberless: true, commit: Commit::Finished, ..spec };
    vec![
        // Falls behind every afternoon, and catches up at night.
        GroupSpec::new("billing", "orders.placed", 3, 0.020),
        java(GroupSpec::new("order-history", "orders.placed", 1, 0.002)),
        // Keeps up, with no headroom.
        java(GroupSpec::new("fraud-check", "payments.captured", 2, 0.033)),
        // One warehouse has most of the stock movements.
        GroupSpec::new("stock-keeper", "inventory.stock", 6, 0.016),
        flink(GroupSpec::new("click-analytics", "web.clicks", 2, 0.001)),
        // Commits a file at a time, which hides how busy it is.
        GroupSpec {
            commit: Commit::FullFile(200),
            ..GroupSpec::new("coupon-export", "promotions.redeemed", 1, 0.004)
        },
        GroupSpec::new("login-audit", "audit.logins", 1, 0.003),
        GroupSpec {
            variable: true,
            ..GroupSpec::new("label-printer", "shipping.labels", 3, 0.024)
        },
        GroupSpec::new("mailer", "notifications.email", 3, 0.045),
        java(GroupSpec::new("search-indexer", "catalog.products", 3, 0.060)),
    ]
}

pub fn cluster(start: Time) -> Cluster {
    let mut cluster = Cluster::new(SEED, start, BROKERS);
    topics().into_iter().for_each(|topic| cluster.add_topic(topic));
    groups().into_iter().for_each(|group| cluster.add_group(group));

    // Deploys leave backlogs, from which processing times are learnt.
    for (group, members, hour) in
        [("fraud-check", 2, 23.0), ("label-printer", 3, 22.5), ("billing", 3, 22.7)]
    {
        cluster.change_group(group, hour * HOUR, GroupChange::Members(0)).repeats(DAY);
        cluster
            .change_group(group, hour * HOUR + DEPLOY, GroupChange::Members(members))
            .repeats(DAY);
    }
    // A new join has made the analytics job slower than the clicks.
    cluster.change_group("click-analytics", HISTORY - 5.0 * HOUR, GroupChange::ScaleCost(2.8));
    // One mailer hangs, and retention is about to overtake it.
    cluster.change_group("mailer", HISTORY - 10.0 * HOUR, GroupChange::Hang(1));
    // The search index is rebuilt from two days back, which takes three.
    cluster
        .change_group("search-indexer", HISTORY - 9.0 * HOUR, GroupChange::Rewind(2.0 * DAY))
        .repeats(3.0 * DAY);
    // A broker's disk is slow.
    cluster.change_topic("shipping.labels", HISTORY - HOUR, TopicChange::LoseReplica);
    cluster.change_topic("web.clicks", HISTORY - HOUR, TopicChange::MoveLeader);
    // Every test run starts on a new topic.
    cluster.change_topic("ci.scratch", HISTORY - 5.0 * MINUTE, TopicChange::Recreate).repeats(25.0);
    cluster
}

pub fn policy() -> Policy {
    let topic = |pattern: &str, owner: &str| TopicRule {
        pattern: pattern.parse().ok(),
        owner: Some(owner.into()),
        ..TopicRule::default()
    };
    let group = |pattern: &str, owner: &str, minutes: Option<u64>| GroupRule {
        pattern: pattern.parse().ok(),
        owner: Some(owner.into()),
        max_lag: minutes.map(|minutes| Duration::from_secs(60 * minutes)),
        ..GroupRule::default()
    };
    let bandwidth = Some(BytesPerSecond(10e6));
    let mut policy = Policy {
        topics: vec![
            topic(r"orders\..*", "checkout"),
            TopicRule {
                managed_by: Some(Manager::Terraform),
                ..topic(r"(payments|legacy)\..*", "finance")
            },
            topic(r"(inventory|shipping)\..*", "logistics"),
            TopicRule {
                partition_write: bandwidth,
                partition_read: bandwidth,
                ..topic(r"web\..*", "analytics")
            },
            // The winter sale is expected to bring this many times the coupons.
            TopicRule { growth: Some(40.0), ..topic(r"promotions\..*", "marketing") },
            topic(r"notifications\..*", "marketing"),
            topic(r"catalog\..*", "search"),
            topic(".*", "platform"),
        ],
        groups: vec![
            group("billing|fraud-check", "finance", Some(30)),
            group("order-history", "checkout", Some(5)),
            group("stock-keeper|label-printer", "logistics", None),
            group("click-analytics", "analytics", Some(15)),
            group("mailer|coupon-export", "marketing", None),
            group("search-indexer", "search", None),
            group(".*", "platform", None),
        ],
        ..Policy::default()
    };
    policy.sampling.read_records = true;
    policy.advice.history = Duration::from_secs_f64(HISTORY - DAY / 2.0);
    policy
}

/// A plan that asks for all that is read only now and then.
pub fn read_everything() -> ReadPlan {
    let all: BTreeSet<_> = topics().into_iter().map(|topic| topic.name).collect();
    ReadPlan {
        start_offsets: all.clone(),
        configs: all.clone(),
        records: all,
        ..ReadPlan::default()
    }
}
