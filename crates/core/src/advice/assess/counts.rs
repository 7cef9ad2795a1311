//! Partition counts that a topic does not have for its own sake: a what-if's, and those of a join.

use std::collections::BTreeMap;

use super::{Context, SizedTopic, streams};
use crate::model::Name;

/// A count that takes the place of a topic's own advice.
#[derive(Debug, Clone, Copy)]
pub struct Imposed<'a> {
    pub partitions: u32,
    /// The topic that must keep one count with it, and needs this one. `None` if a what-if names it.
    pub by: Option<&'a Name>,
}

/// `topics` are in the order of their names.
pub fn imposed<'a>(
    topics: &[SizedTopic<'a>],
    context: &'a Context<'a>,
) -> BTreeMap<&'a Name, Imposed<'a>> {
    let find = |name: &Name| {
        topics.binary_search_by_key(&name, |it| it.demand.name).ok().map(|place| &topics[place])
    };
    let mut imposed = BTreeMap::new();
    for (name, &partitions) in &context.policy.what_if.partitions {
        let grows = find(name).is_some_and(|topic| partitions > topic.demand.partitions());
        if grows && !streams::is_internal(name) {
            imposed.insert(name, Imposed { partitions, by: None });
        }
    }
    for join in context.streams.joins() {
        let members: Vec<&SizedTopic> = join.iter().filter_map(find).collect();
        let asked =
            join.iter().filter_map(|name| Some((imposed.get(name)?.partitions, name))).max();
        let Some((partitions, by)) = asked.or_else(|| needed(&members)) else { continue };
        for topic in members {
            let name = topic.demand.name;
            let own = imposed.get(name).map(|it| it.partitions).or(topic.recommended());
            if own != Some(partitions) || (asked.is_some() && !imposed.contains_key(name)) {
                imposed.insert(name, Imposed { partitions, by: Some(by) });
            }
        }
    }
    imposed
}

/// The most that any topic of a join needs and all may have, and the topic that decides it.
fn needed<'a>(join: &[&SizedTopic<'a>]) -> Option<(u32, &'a Name)> {
    let advised =
        |it: &&SizedTopic<'a>| (it.recommended().unwrap_or(it.demand.partitions()), it.demand.name);
    let cap = |it: &&SizedTopic<'a>| {
        Some((it.demand.rule.max_partitions?.max(it.demand.partitions()), it.demand.name))
    };
    // A join has no advice until one of its topics has.
    join.iter().find_map(|topic| topic.recommended())?;
    let most = join.iter().map(advised).max()?;
    join.iter().filter_map(cap).filter(|(cap, _)| *cap < most.0).min().or(Some(most))
}
