//! Budgets, balance and resilience.

use std::sync::Arc;

use super::{Story, kinds};
use crate::model::condition::ActionKind;
use crate::model::facts::BrokerFacts;
use crate::model::observation::PartitionLayout;
use crate::model::review::Review;
use crate::model::units::{Bytes, BytesPerSecond};

fn replicas(review: &Review) -> Vec<u64> {
    review.cluster.brokers.iter().map(|broker| broker.load.replicas).collect()
}

fn actions(review: &Review) -> Vec<ActionKind> {
    review.cluster.actions.iter().map(|action| action.kind).collect()
}

#[test]
fn three_thousand_replicas_are_a_thousand_on_each_of_three_brokers_and_750_on_four() {
    let mut story = Story::with_brokers(3);
    story.topic("big", 1000, 3, 100.0);
    let review = story.review();
    assert_eq!((replicas(&review), review.cluster.projected), (vec![1000; 3], false));
    assert!(review.cluster.findings.is_empty() && review.cluster.actions.is_empty());

    story.policy.what_if.brokers = Some(4);
    let review = story.review();
    assert_eq!((replicas(&review), review.cluster.projected), (vec![750; 4], true));
    assert_eq!(review.cluster.brokers[3].id, None);
}

#[test]
fn fifty_thousand_replicas_on_ten_brokers_are_over_budget_and_take_thirteen() {
    let mut story = Story::with_brokers(10);
    story.topic("huge", 12_500, 4, 100.0);
    let cluster = story.review().cluster;
    assert!(cluster.brokers.iter().all(|broker| broker.over_budget));
    assert_eq!(kinds(&cluster.findings), ["over_budget"]);
    assert_eq!(cluster.brokers_needed, Some(13));
    assert_eq!(cluster.actions[0].summary, "Grow the cluster from 10 to 13 brokers");

    story.policy.what_if.brokers = Some(13);
    assert_eq!(story.review().cluster.findings, []);
    story.policy.capacity.cluster_replicas = 40_000;
    assert_eq!(story.review().cluster.actions[0].summary, "Shed partitions, or split the cluster");
}

#[test]
fn advice_that_would_break_the_budget_says_so_beforehand() {
    let mut story = Story::with_brokers(3);
    story.topic("orders", 3, 3, 1000.0);
    story.group("billing", "orders", 100);
    (story.policy.capacity.broker_cores, story.policy.capacity.core_replicas) = (Some(2), 50);
    let cluster = story.review().cluster;
    let load = cluster.brokers[0].load;
    assert_eq!((load.replicas, load.replicas_after, load.leaders_after), (3, 162, 54));
    assert_eq!((cluster.brokers_needed, cluster.brokers_needed_after), (Some(3), Some(5)));
    assert!(cluster.findings[0].message.starts_with("Once the advice is applied: 3 of 3 brokers"));
}

#[test]
fn traffic_counts_replication_and_readers_against_the_bandwidth_and_disk_budgets() {
    let mut story = Story::with_brokers(3);
    story.topic("orders", 3, 3, 3000.0);
    story.topic("unsized", 3, 3, 3.0);
    story.group("billing", "orders", 0);
    story.rule("orders").message_size = Some(Bytes(1000.0));
    story.policy.capacity.broker_bandwidth = Some(BytesPerSecond(2e6));
    story.policy.capacity.broker_disk = Some(Bytes(1e12));
    let cluster = story.review().cluster;
    let load = cluster.brokers[0].load;
    let rounded = |figure: Option<f64>| figure.unwrap().round();
    assert_eq!(rounded(load.peak_messages_per_second), 1001.0);
    assert_eq!(rounded(load.peak_bytes_in_per_second), 3e6);
    assert_eq!(rounded(load.peak_bytes_out_per_second), 3e6);
    assert_eq!(rounded(load.disk_bytes), 3e6 * 7.0 * 86_400.0);
    assert_eq!(kinds(&cluster.findings), ["over_budget", "over_budget"]);
    assert_eq!((cluster.brokers_needed, cluster.topics_without_size), (Some(6), 1));
}

#[test]
fn an_empty_new_broker_calls_for_a_reassignment() {
    let mut story = Story::with_brokers(3);
    story.topic("orders", 12, 3, 300.0);
    story.facts.brokers.push(BrokerFacts { id: 4, rack: None, up: true });
    let review = story.review();
    assert_eq!(
        kinds(&review.cluster.findings),
        ["uneven_replicas", "uneven_leaders", "uneven_traffic"]
    );
    assert_eq!(actions(&review), [ActionKind::Reassign]);
}

#[test]
fn traffic_is_uneven_only_where_a_reassignment_could_even_it() {
    let mut story = Story::with_brokers(3);
    for (name, rate) in [("a", 1000.0), ("b", 10.0), ("c", 10.0)] {
        story.topic(name, 1, 3, rate);
    }
    assert_eq!(story.review().cluster.findings, []);
    story.topic("d", 1, 3, 1000.0);
    assert_eq!(kinds(&story.review().cluster.findings), ["uneven_traffic"]);
}

#[test]
fn four_partitions_do_not_spread_over_three_brokers_but_two_and_a_hundred_do() {
    for (partitions, uneven) in [(2, false), (4, true), (6, false), (100, false)] {
        let mut story = Story::with_brokers(3);
        story.topic("orders", partitions, 3, 0.0);
        assert_eq!(kinds(&story.review_of("orders").findings).contains(&"uneven_spread"), uneven);
    }
}

#[test]
fn topics_without_a_replica_to_spare_are_known_before_a_broker_fails() {
    let mut story = Story::with_brokers(3);
    for (name, factor) in [("one", 1), ("two", 2), ("three", 3)] {
        story.topic(name, 3, factor, 0.0);
    }
    assert_eq!(kinds(&story.review_of("one").findings), ["single_replica", "stops_on_broker_loss"]);
    assert_eq!(kinds(&story.review_of("two").findings), ["at_min_in_sync", "stops_on_broker_loss"]);
    assert_eq!(story.review_of("three").findings, []);
    assert_eq!(actions(&story.review()), [ActionKind::RaiseReplication]);
}

#[test]
fn a_broker_that_is_down_is_one_thing_to_do_however_many_findings_it_causes() {
    let mut story = Story::with_brokers(3);
    for (name, factor) in [("one", 1), ("two", 2), ("three", 3)] {
        let layout = story.topic(name, 3, factor, 0.0).layout.as_mut().unwrap();
        for partition in Arc::make_mut(layout) {
            partition.in_sync.retain(|broker| *broker != 3);
            partition.leader = partition.in_sync.first().copied();
        }
    }
    story.facts.brokers[2].up = false;
    let replication = |name| story.review_of(name).capacity.replication.unwrap();
    assert_eq!((replication("one").offline, replication("one").stops_without), (1, vec![1, 2]));
    assert_eq!(replication("two").below_min_in_sync, Some(2));
    assert_eq!(
        kinds(&story.review_of("three").findings),
        ["under_replicated", "at_min_in_sync", "stops_on_broker_loss", "non_preferred_leaders"]
    );
    let review = story.review();
    assert_eq!(kinds(&review.cluster.findings), ["broker_down"]);
    assert_eq!(actions(&review), [ActionKind::RestoreBrokers]);
}

#[test]
fn without_replica_lists_nothing_is_said_of_the_brokers() {
    let mut story = Story::with_brokers(3);
    story.topic("orders", 3, 3, 10.0).layout = None;
    let cluster = story.review().cluster;
    assert_eq!((cluster.total, cluster.brokers_needed, cluster.findings), (None, None, vec![]));
}

/// Adds an internal topic, with each partition's replicas and those in sync.
fn with_offsets_topic(story: &mut Story, partitions: &[(&[i32], &[i32])]) {
    let layout = partitions.iter().map(|&(replicas, in_sync)| PartitionLayout {
        leader: in_sync.first().copied(),
        replicas: replicas.into(),
        in_sync: in_sync.into(),
    });
    let topics = [("__consumer_offsets".into(), layout.collect())];
    story.facts.replicas.other_topics = Some(Arc::new(topics.into()));
}

#[test]
fn internal_topics_count_in_the_loads_and_a_broker_that_holds_only_those_is_missed() {
    let mut story = Story::with_brokers(2);
    story.topic("orders", 2, 2, 100.0);
    story.facts.brokers.push(BrokerFacts { id: 3, rack: None, up: false });
    with_offsets_topic(&mut story, &[(&[3], &[]), (&[1, 3], &[1])]);
    story.policy.capacity.broker_replicas = 2;
    let review = story.review();
    assert_eq!(replicas(&review), [3, 2, 2]);
    assert_eq!(
        kinds(&review.cluster.findings),
        ["other_topics_offline", "broker_down", "over_budget", "other_topics_under_replicated"]
    );
    assert_eq!(actions(&review)[0], ActionKind::RestoreBrokers);
    let others = review.cluster.other_topics.unwrap();
    assert_eq!((others.offline, others.under_replicated), (1, 1));
}

#[test]
fn a_broker_that_was_emptied_is_not_to_be_filled_again_but_a_new_one_is() {
    let mut story = Story::with_brokers(3);
    story.topic("orders", 12, 3, 100.0);
    story.facts.brokers.push(BrokerFacts { id: 4, rack: None, up: true });
    assert_eq!(actions(&story.review()), [ActionKind::Reassign]);
    story.facts.replicas.emptied_brokers = vec![4];
    assert_eq!(actions(&story.review()), []);
}

#[test]
fn a_minimum_above_the_replicas_stops_writes_only_on_old_brokers() {
    let mut story = Story::with_brokers(3);
    story.topic("scratch", 3, 1, 100.0);
    assert!(story.review().topics[0].troubles.is_empty());
    story.facts.replicas.strict_min_in_sync = true;
    let topic = &story.review().topics[0];
    assert_eq!(kinds(&topic.findings)[0], "too_few_replicas");
    assert_eq!(topic.capacity.replication.as_ref().unwrap().below_min_in_sync, Some(3));
    assert!(topic.capacity.actions[0].summary.contains("min.insync.replicas to 1"));
}
