//! Rules merge, and budgets and consumers are counted once.

use std::time::Duration;

use super::Story;
use crate::model::policy::{GroupKind, GroupRule};
use crate::model::review::Status;

fn overloaded() -> Story {
    let mut story = Story::with_brokers(6);
    story.topic("orders", 3, 3, 170.0);
    story.group("billing", "orders", 20);
    story
}

#[test]
fn each_key_comes_from_the_first_matching_rule_that_sets_it() {
    let mut story = overloaded();
    let rule = |pattern: &str| GroupRule { pattern: pattern.parse().ok(), ..GroupRule::default() };
    let minutes = |count: u64| Some(Duration::from_secs(60 * count));
    story.policy.groups.extend([
        GroupRule { kind: Some(GroupKind::Steady), ..rule("bill.*") },
        GroupRule { max_lag: minutes(1), ..rule("mail.*") },
        GroupRule { owner: Some("team-$1".into()), max_lag: minutes(5), ..rule("(b).*") },
        GroupRule { kind: Some(GroupKind::Autoscaled), max_lag: minutes(9), ..rule(".*") },
    ]);
    let review = story.review();
    assert_eq!(review.group_owner("billing"), Some("team-b"));
    assert_eq!(review.topics[0].groups[0].max_lag_seconds, Some(300.0));
    assert_eq!(review.topics[0].status, Status::UnderPartitioned);
    assert_eq!(story.policy.group("billing").kind(), GroupKind::Steady);
    assert_eq!(story.policy.group("other").kind(), GroupKind::Autoscaled);

    story.policy.groups.remove(3);
    assert_eq!(story.review().topics[0].groups[0].max_lag_seconds, Some(540.0));
}

#[test]
fn advice_that_is_accepted_counts_against_no_budget() {
    let mut story = overloaded();
    story.policy.capacity.cluster_partitions = Some(4);
    let is_over = |story: &Story| {
        let actions = story.review().cluster.actions;
        actions.iter().any(|action| action.summary.starts_with("Shed partitions"))
    };
    assert!(is_over(&story));
    story.accept("orders", "under_partitioned", 30);
    assert!(!is_over(&story));
}

#[test]
fn a_group_has_one_count_of_consumers_on_all_its_topics() {
    let mut story = overloaded();
    story.topic("refunds", 3, 3, 5.0);
    story.group("billing", "refunds", 20);
    let review = story.review();
    let counts: Vec<_> =
        review.topics.iter().map(|it| it.groups[0].recommended_consumers).collect();
    assert_eq!(counts, [Some(6), Some(6)]);
}

#[test]
fn new_partitions_split_what_each_of_the_old_ones_gets() {
    let mut story = overloaded();
    story.group("audit", "orders", 8);
    story.set_hot("orders", 0.34);
    let topic = story.review_of("orders");
    let audit = topic.groups.iter().find(|group| group.group == "audit").unwrap();
    assert_eq!((topic.recommended, audit.recommended_consumers), (Some(12), Some(2)));
}
