//! Budgets and consumers are counted once.

use super::Story;

fn overloaded() -> Story {
    let mut story = Story::with_brokers(6);
    story.topic("orders", 3, 3, 170.0);
    story.group("billing", "orders", 20);
    story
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
