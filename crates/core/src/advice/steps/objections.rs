//! What speaks against the partition counts that a what-if names.

use crate::advice::assess::{Context, streams};
use crate::model::Name;
use crate::model::review::Review;
use crate::model::units::{counted, joined, number};

/// One sentence for each, so that a pull request's check can fail with them.
pub fn of(review: &Review, context: &Context) -> Vec<String> {
    let asked = &context.policy.what_if.partitions;
    let mut objections: Vec<String> =
        asked.iter().filter_map(|(name, count)| to_count(name, *count, context)).collect();
    let grows = |(name, count): (&Name, &u32)| {
        context.facts.topics.get(name).is_some_and(|topic| *count > topic.partitions)
    };
    if asked.iter().any(grows) {
        objections.extend(budgets(review));
    }
    if !asked.is_empty() && !review.is_fresh() {
        objections.push("There is no fresh sample of the cluster to judge by.".to_owned());
    }
    objections
}

fn to_count(name: &Name, count: u32, context: &Context) -> Option<String> {
    let (topic, asked) = (context.facts.topics.get(name)?, &context.policy.what_if.partitions);
    let now = topic.partitions;
    let join = context.streams.join_of(name).into_iter().flatten();
    let left_out: Vec<&Name> = join.filter(|other| asked.get(*other) != Some(&count)).collect();
    let allowed = context.policy.topic(name).allowed(count);
    if count == now {
        None
    } else if count < now {
        Some(format!("{name} has {now} partitions, and Kafka can't reduce them to {count}."))
    } else if streams::is_internal(name) {
        Some(format!("Kafka Streams made {name}, and refuses to start if its count changes."))
    } else if !left_out.is_empty() {
        let others = joined(&left_out);
        Some(format!("Kafka Streams may join {name} with {others}, which must get {count} too."))
    } else if topic.config.is_some_and(|config| config.compacted) {
        Some(format!("{name} is compacted, so it takes a new topic and a copy, as its steps say."))
    } else if allowed != count {
        Some(format!("The rule for {name} does not allow {count} partitions; it allows {allowed}."))
    } else {
        None
    }
}

fn budgets(review: &Review) -> Vec<String> {
    let cluster = &review.cluster;
    let gaining = cluster.brokers.iter().filter(|it| it.load.replicas_after > it.load.replicas);
    let fullest = gaining.map(|broker| broker.load.replicas_after).max();
    let replicas = cluster.total.map(|total| total.replicas_after);
    let partitions = review.topics.iter().map(|topic| u64::from(topic.planned_partitions())).sum();
    let budget = &cluster.budget;
    let uses = [
        ("A broker", "replica", fullest, Some(budget.broker_replicas)),
        ("The cluster", "replica", replicas, Some(budget.cluster_replicas)),
        ("The cluster", "partition", Some(partitions), budget.cluster_partitions),
    ];
    let overrun = |(who, what, used, allowed): (&str, &str, Option<u64>, Option<u64>)| {
        let (used, allowed) = (used?, allowed?);
        let (amount, limit) = (counted(used, what), number(allowed as f64));
        (used > allowed).then(|| format!("{who} would have {amount}, over its budget of {limit}."))
    };
    uses.into_iter().filter_map(overrun).collect()
}
