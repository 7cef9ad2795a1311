//! Recognises Kafka Streams applications, the topics that they make, and those that they may join.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::Name;
use crate::model::facts::Facts;
use crate::model::observation::GroupType;

/// The forms are those of `StreamsResetter.matchesInternalTopicFormat`.
const SUFFIXES: [&str; 4] = [
    "-changelog",
    "-repartition",
    "-subscription-registration-topic",
    "-subscription-response-topic",
];
/// These are followed by a number and `-topic`.
const NUMBERED: [&str; 2] =
    ["-KTABLE-FK-JOIN-SUBSCRIPTION-REGISTRATION", "-KTABLE-FK-JOIN-SUBSCRIPTION-RESPONSE"];

/// Whether Kafka Streams made the topic. It refuses to start if such a topic's count changes.
pub fn is_internal(topic: &str) -> bool {
    let numbered = topic.strip_suffix("-topic").and_then(|rest| rest.rsplit_once('-'));
    let is_numbered = numbered.is_some_and(|(stem, number)| {
        number.parse::<u64>().is_ok() && NUMBERED.iter().any(|suffix| stem.ends_with(suffix))
    });
    is_numbered || SUFFIXES.iter().any(|suffix| topic.ends_with(suffix))
}

/// The Streams applications of a cluster.
#[derive(Debug, Default)]
pub struct Streams {
    /// Each application's internal topics. An application's id is also its group's.
    applications: BTreeMap<Name, Vec<Name>>,
    /// Sets of topics that must keep one count, since an application reads them with one today.
    joins: Vec<BTreeSet<Name>>,
}

impl Streams {
    pub fn of(facts: &Facts) -> Streams {
        let mut streams = Streams::default();
        for (name, group) in facts.groups.iter() {
            if group.group_type == Some(GroupType::Streams) || group.has_stream_threads {
                streams.applications.insert(name.clone(), Vec::new());
            }
        }
        for topic in facts.topics.keys().filter(|topic| is_internal(topic)) {
            // The longest, since `shop-v2-counts-changelog` is not `shop`'s if there is a `shop-v2`.
            let mut prefixes = topic.rmatch_indices('-').map(|(at, _)| &topic[..at]);
            if let Some((name, _)) = prefixes.find_map(|it| facts.groups.get_key_value(it)) {
                streams.applications.entry(name.clone()).or_default().push(topic.clone());
            }
        }
        let groups = streams.applications.keys().filter_map(|name| facts.groups.get(name));
        for group in groups.filter(|group| !group.abandoned) {
            let mut by_count = BTreeMap::<u32, BTreeSet<Name>>::new();
            for name in group.topics.keys().filter(|name| !is_internal(name)) {
                if let Some(topic) = facts.topics.get(name) {
                    by_count.entry(topic.partitions).or_default().insert(name.clone());
                }
            }
            for mut join in by_count.into_values().filter(|topics| topics.len() > 1) {
                let linked = streams.joins.extract_if(.., |other| !other.is_disjoint(&join));
                let linked: Vec<Name> = linked.flatten().collect();
                join.extend(linked);
                streams.joins.push(join);
            }
        }
        streams
    }

    /// The topics that an application has made. `None` for any other group.
    pub fn internal_topics(&self, group: &str) -> Option<&[Name]> {
        self.applications.get(group).map(Vec::as_slice)
    }

    pub fn joins(&self) -> &[BTreeSet<Name>] {
        &self.joins
    }

    /// The topics that must keep one count with this one, itself included.
    pub fn join_of(&self, topic: &str) -> Option<&BTreeSet<Name>> {
        self.joins.iter().find(|join| join.contains(topic))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_six_forms_of_name_are_internal() {
        let internal = "counts-changelog by-user-repartition j-subscription-registration-topic \
                        j-subscription-response-topic KTABLE-FK-JOIN-SUBSCRIPTION-RESPONSE-0000000014-topic \
                        KTABLE-FK-JOIN-SUBSCRIPTION-REGISTRATION-0000000006-topic";
        for name in internal.split(' ') {
            assert!(is_internal(&format!("app-{name}")), "{name}");
        }
        for name in ["orders", "orders-topic", "orders-7-topic", "changelog", "a-changelog-v2"] {
            assert!(!is_internal(name), "{name}");
        }
    }
}
