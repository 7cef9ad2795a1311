//! The review's findings by kind.

use std::collections::{BTreeMap, BTreeSet};

use partwise_core::model::concern::Concern;
use partwise_core::model::condition::ConditionKind;
use partwise_core::model::finding::Finding;
use partwise_core::model::review::{Review, TopicReview};

use super::agenda::Item;

/// Those that put data at stake come first. One that only repeats another is left out, and unless
/// `with_told` so is one that an action already tells.
pub(super) fn by_kind<'a>(
    review: &'a Review,
    with_told: bool,
) -> Vec<(ConditionKind, Vec<Item<'a>>)> {
    let mut kinds: BTreeMap<ConditionKind, Vec<Item>> = BTreeMap::new();
    let mut add = |topic: Option<&'a str>, found: &'a Finding| {
        let item = Item { topic, group: found.group.as_deref(), text: (&found.message).into() };
        kinds.entry(found.kind).or_default().push(item);
    };
    if review.filter.is_of_whole_cluster() {
        review.cluster.findings.iter().for_each(|found| add(None, found));
    }
    for topic in &review.topics {
        of_topic(topic, with_told).for_each(|found| add(Some(&topic.topic), found));
    }
    let mut kinds: Vec<_> = kinds.into_iter().collect();
    kinds.sort_by_key(|(kind, _)| !is_grave(*kind));
    kinds
}

fn of_topic(topic: &TopicReview, with_told: bool) -> impl Iterator<Item = &Finding> {
    let actions = topic.capacity.actions.iter().filter(|_| !with_told);
    let told: BTreeSet<_> = actions.map(|action| (&action.group, action.what)).collect();
    let own = topic.findings.iter().filter(|found| found.group.is_none());
    let explained: Vec<_> = own.flat_map(|found| found.kind.about().explains).collect();
    topic.findings.iter().filter(move |found| {
        let repeats = explained.contains(&&found.kind);
        !repeats && !told.contains(&(&found.group, found.kind.into()))
    })
}

pub(super) fn is_grave(kind: ConditionKind) -> bool {
    kind == ConditionKind::BrokerDown || matches!(kind.into(), Concern::Trouble(_))
}
