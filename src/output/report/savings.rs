//! What can be saved, in the words of every report.

use std::collections::BTreeMap;

use partwise_core::model::Name;
use partwise_core::model::review::Review;
use partwise_core::model::savings::{Savings, Spare};
use partwise_core::model::units::counted;

use super::agenda::Item;

/// `24 partitions and 22 consumers can be spared.`
pub(super) fn lead(review: &Review) -> String {
    if review.savings.is_empty() {
        return "nothing is shown to be spare so far.".to_owned();
    }
    let sum = |of: fn(&Savings) -> u64| review.savings.iter().map(of).sum::<u64>();
    let partitions = counted(sum(|it| it.spare_partitions), "partition");
    format!("{partitions} and {} can be spared.", counted(sum(|it| it.spare_consumers), "consumer"))
}

/// The topics and then the groups, each with those first that can spare the most.
pub(super) fn by_kind<'a>(review: &'a Review) -> Vec<(&'static str, Vec<Item<'a>>)> {
    let most_first = |list: fn(&'a Savings) -> &'a [Spare]| {
        let mut all: Vec<&Spare> = review.savings.iter().flat_map(list).collect();
        all.sort_by_key(|spare| std::cmp::Reverse(spare.count()));
        all
    };
    let topic = |spare @ Spare { name, has, reason, .. }: &'a Spare| {
        let text = format!("It can spare {} of its {has} partitions. {reason}", spare.count());
        Item { topic: Some(name), group: None, text: text.into() }
    };
    let topic_of = first_topics(review);
    let group = |spare @ Spare { name, has, reason, .. }: &'a Spare| {
        let text = format!("{name} can spare {} of its {has} consumers. {reason}", spare.count());
        Item { topic: topic_of.get(name).copied(), group: Some(name), text: text.into() }
    };
    let topics: Vec<Item> = most_first(|it| &it.topics).into_iter().map(topic).collect();
    let groups: Vec<Item> = most_first(|it| &it.groups).into_iter().map(group).collect();
    let kinds = [("spare_partitions", topics), ("spare_consumers", groups)];
    kinds.into_iter().filter(|(_, items)| !items.is_empty()).collect()
}

/// For each group, the first topic that it reads.
fn first_topics(review: &Review) -> BTreeMap<&Name, &str> {
    let mut first = BTreeMap::new();
    for topic in &review.topics {
        for group in &topic.groups {
            first.entry(&group.group).or_insert(&*topic.topic);
        }
    }
    first
}
