//! The demo's cluster: a web shop's topics and consumers, several of them in some trouble.
//!
//! Only the workload and the operators' config are given here. What partwise says about them is
//! worked out from the offsets, as on any cluster.

use std::collections::BTreeSet;
use std::time::Duration;

use partwise_core::model::accepted::AcceptedRule;
use partwise_core::model::capacity::Date;
use partwise_core::model::observation::{RecordSample, TopicConfig};
use partwise_core::model::policy::{GroupRule, Manager, Parallelism, Policy, TopicRule};
use partwise_core::model::read_plan::ReadPlan;
use partwise_core::model::review::Status;
use partwise_core::model::time::{DAY, HOUR, MINUTE, Seconds, Time};
use partwise_core::model::units::BytesPerSecond;

use super::{AGE, WEEK};
use crate::Cluster;
use crate::spec::{Commit, GroupChange, GroupSpec, TopicChange, TopicSpec};
use crate::traffic::{Surge, Traffic};

const SEED: u64 = 10_308;

/// The cluster has doubled since its first topics were created.
const BROKERS: i32 = 6;
const FIRST_BROKERS: Option<usize> = Some(3);

/// Producers batch for this long, which also keeps the simulation cheap.
const LINGER: Seconds = 0.25;

/// How long a deploy takes the members away.
const DEPLOY: Seconds = 6.0 * MINUTE;
/// The moderators' deploys also load a new model. The latest ended shortly before the demo starts.
const SLOW_DEPLOY: Seconds = 45.0 * MINUTE;
const SLOW_DEPLOY_ENDS: Seconds = AGE - 40.0 * MINUTE;

/// Someone has begun to give each user a topic.
const INBOXES: usize = 6;

/// Traffic that follows the day and the week, and trebled in last year's sale.
fn shoppers(rate: f64) -> Traffic {
    let sale = Surge { at: AGE - 335.0 * DAY, lasts: DAY, every: None, factor: 3.0 };
    Traffic { rate, daily_swing: 0.35, weekend_dip: 0.1, surges: vec![sale], ..Traffic::default() }
}

/// Has doubled in a hundred days, and goes on.
fn growing(rate: f64) -> Traffic {
    Traffic { daily_growth: 0.01, grows_from: AGE - 100.0 * DAY, ..shoppers(rate / 2.0) }
}

fn machines(rate: f64) -> Traffic {
    Traffic { rate, daily_swing: 0.03, ..Traffic::default() }
}

/// A topic without a retention time is compacted.
fn topic(name: &str, partitions: u32, traffic: Traffic, retention: Option<Seconds>) -> TopicSpec {
    let config = TopicConfig {
        retention_seconds: retention,
        compacted: retention.is_none(),
        min_in_sync: Some(2),
        ..TopicConfig::default()
    };
    TopicSpec { linger: LINGER, config, ..TopicSpec::new(name, partitions, traffic) }
}

fn topics() -> Vec<TopicSpec> {
    let days = |days: f64| Some(days * DAY);
    let records = |mean_bytes, keyed, spec| TopicSpec {
        records: Some(RecordSample { records: 20, mean_bytes, keyed }),
        ..spec
    };
    let old = |spec| TopicSpec { brokers: FIRST_BROKERS, ..spec };
    let hot = |spec| TopicSpec { hot_share: 0.5, ..spec };
    vec![
        records(1_400.0, true, old(topic("orders.status", 3, shoppers(125.0), None))),
        records(820.0, true, topic("payments.captured", 6, machines(55.0), days(30.0))),
        records(310.0, true, hot(topic("inventory.stock", 6, machines(120.0), days(14.0)))),
        records(540.0, false, old(topic("web.clicks", 3, machines(900.0), days(30.0)))),
        records(260.0, true, old(topic("promotions.redeemed", 3, shoppers(12.0), days(7.0)))),
        records(380.0, false, topic("audit.logins", 36, shoppers(6.0), days(30.0))),
        records(9_500.0, true, topic("shipping.labels", 3, growing(62.0), days(3.0))),
        records(700.0, false, topic("reviews.submitted", 2, growing(8.0), days(7.0))),
        records(2_600.0, false, old(topic("notifications.email", 3, shoppers(9.0), days(0.5)))),
        records(4_200.0, true, old(topic("catalog.products", 3, machines(30.0), None))),
        old(topic("legacy.invoices", 2, Traffic::default(), days(7.0))),
    ]
}

/// Those created on the last day.
fn new_topics() -> Vec<TopicSpec> {
    let inbox = |n| topic(&format!("user-{}-inbox", 1_041 + 37 * n), 1, machines(0.01), Some(WEEK));
    let mut scratch = TopicSpec { replicas: 1, ..topic("tmp_CI", 1, machines(2.0), Some(HOUR)) };
    scratch.config.min_in_sync = Some(1);
    (0..INBOXES).map(inbox).chain([scratch]).collect()
}

fn groups() -> Vec<GroupSpec> {
    let java = |spec| GroupSpec { commit: Commit::BetweenPolls, ..spec };
    let flink = |spec| GroupSpec { memberless: true, commit: Commit::Finished, ..spec };
    let sink = |spec| GroupSpec { commit: Commit::FullFile(200), ..spec };
    vec![
        // Falls behind every afternoon, and catches up at night.
        GroupSpec::new("billing", "orders.status", 3, 0.020),
        java(GroupSpec::new("order-history", "orders.status", 1, 0.002)),
        java(GroupSpec::new("fraud-check", "payments.captured", 3, 0.042)),
        // One warehouse has most of the stock movements.
        GroupSpec::new("stock-keeper", "inventory.stock", 6, 0.016),
        flink(GroupSpec::new("click-analytics", "web.clicks", 2, 0.001)),
        // Commits a file at a time, which hides how busy it is.
        sink(GroupSpec::new("coupon-export", "promotions.redeemed", 1, 0.004)),
        GroupSpec::new("login-audit", "audit.logins", 1, 0.003),
        GroupSpec::new("label-printer", "shipping.labels", 4, 0.024),
        GroupSpec::new("moderation", "reviews.submitted", 2, 0.110),
        GroupSpec::new("mailer", "notifications.email", 3, 0.045),
        java(GroupSpec::new("search-indexer", "catalog.products", 3, 0.060)),
    ]
}

pub fn cluster(start: Time) -> Cluster {
    use GroupChange::{Hang, Members, Rewind, ScaleCost};
    let mut cluster = Cluster::new(SEED, start, BROKERS);
    topics().into_iter().for_each(|topic| cluster.add_topic(topic));
    new_topics().into_iter().for_each(|topic| cluster.add_topic_later(AGE - 2.0 * HOUR, topic));
    for group in groups() {
        // Daily deploys leave backlogs, from which processing times are learnt.
        if matches!(&*group.name, "billing" | "label-printer" | "moderation") {
            let (first, away) = match &*group.name {
                "moderation" => (SLOW_DEPLOY_ENDS - SLOW_DEPLOY - 6.0 * DAY, SLOW_DEPLOY),
                _ => (AGE - 50.0 * MINUTE, DEPLOY),
            };
            cluster.change_group(&group.name, first, Members(0)).repeats(DAY);
            cluster.change_group(&group.name, first + away, Members(group.members)).repeats(DAY);
        }
        cluster.add_group_later(AGE - WEEK, group);
    }
    // Someone has scaled the fraud check down to less than its load.
    cluster.change_group("fraud-check", AGE - 3.0 * HOUR, Members(2));
    // A new join has made the analytics job slower than the clicks.
    cluster.change_group("click-analytics", AGE - 5.0 * HOUR, ScaleCost(2.8));
    // The moderators' latest model is far slower than the one before.
    cluster.change_group("moderation", SLOW_DEPLOY_ENDS - MINUTE, ScaleCost(6.0));
    // One mailer hangs, and retention is about to overtake it.
    cluster.change_group("mailer", AGE - 8.0 * HOUR, Hang(1));
    // The search index is rebuilt from two days back, which takes three.
    cluster.change_group("search-indexer", AGE - 9.0 * HOUR, Rewind(2.0 * DAY)).repeats(3.0 * DAY);
    // A broker's disk is slow.
    cluster.change_topic("shipping.labels", AGE - HOUR, TopicChange::LoseReplica);
    cluster.change_topic("web.clicks", AGE - HOUR, TopicChange::MoveLeader);
    // Every test run starts on a new topic.
    cluster.change_topic("tmp_CI", AGE - 5.0 * MINUTE, TopicChange::Recreate).repeats(25.0);
    cluster
}

fn topic_rules() -> Vec<TopicRule> {
    let owned = |pattern: &str, owner: &str| TopicRule {
        pattern: pattern.parse().ok(),
        owner: Some(owner.into()),
        ..TopicRule::default()
    };
    let bandwidth = Some(BytesPerSecond(10e6));
    vec![
        TopicRule { managed_by: Some(Manager::Strimzi), ..owned(r"orders\..*", "checkout") },
        owned(r"(payments|legacy)\..*", "finance"),
        TopicRule {
            managed_by: Some(Manager::Terraform),
            ..owned(r"(inventory|shipping)\..*", "logistics")
        },
        TopicRule {
            partition_write: bandwidth,
            partition_read: bandwidth,
            ..owned(r"web\..*", "analytics")
        },
        // The winter sale is expected to bring this many times the coupons.
        TopicRule { growth: Some(10.0), ..owned(r"promotions\..*", "marketing") },
        owned(r"(notifications|reviews)\..*", "marketing"),
        owned(r"catalog\..*", "search"),
        owned(r"audit\..*", "platform"),
    ]
}

fn group_rules() -> Vec<GroupRule> {
    let owned = |pattern: &str, owner: &str, minutes_behind: Option<u64>| GroupRule {
        pattern: pattern.parse().ok(),
        owner: Some(owner.into()),
        max_lag: minutes_behind.map(|minutes| Duration::from_secs(60 * minutes)),
        ..GroupRule::default()
    };
    vec![
        owned("billing|fraud-check", "finance", Some(30)),
        owned("order-history", "checkout", Some(5)),
        owned("stock-keeper|label-printer", "logistics", None),
        owned("click-analytics", "analytics", Some(15)),
        owned("mailer|coupon-export|moderation", "marketing", None),
        owned("search-indexer", "search", None),
        GroupRule {
            parallelism: Some(Parallelism::Member),
            ..owned("login-audit", "platform", None)
        },
    ]
}

pub fn policy() -> Policy {
    let mut policy =
        Policy { topics: topic_rules().into(), groups: group_rules().into(), ..Policy::default() };
    // The demo has watched for just a week.
    policy.advice.shrink_after = Duration::from_secs_f64(6.0 * DAY);
    policy.cluster.name = Some("shop".into());
    policy.accepted.push(AcceptedRule {
        topic: r"legacy\.invoices".parse().ok(),
        group: None,
        what: Status::Idle.into(),
        reason: "the auditors read it once a year".into(),
        // The first of January 2040.
        until: Date(25_567),
    });
    policy.sampling.read_records = true;
    policy.advice.history = Duration::from_secs_f64(WEEK - DAY / 2.0);
    policy.capacity.swarm_topics = INBOXES;
    policy.capacity.topic_names = r"[a-z]+\.[a-z]+|user-\d+-inbox".parse().ok();
    policy
}

/// A plan that asks for all that is read only now and then.
pub fn read_everything() -> ReadPlan {
    let all: BTreeSet<_> =
        topics().into_iter().chain(new_topics()).map(|topic| topic.name).collect();
    ReadPlan {
        start_offsets: all.clone(),
        configs: all.clone(),
        records: all,
        ..ReadPlan::default()
    }
}
