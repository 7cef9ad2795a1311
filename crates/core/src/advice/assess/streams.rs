//! Recognises Kafka Streams applications, and the topics that they make for themselves.

use crate::model::Name;
use crate::model::facts::Facts;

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

/// The groups that have such topics, in order. Those begin with the application's id, which is also
/// its group's.
pub fn applications(facts: &Facts) -> Vec<Name> {
    let internal = facts.topics.keys().filter(|topic| is_internal(topic));
    let prefixes = internal.flat_map(|topic| topic.match_indices('-').map(|(at, _)| &topic[..at]));
    let mut groups: Vec<Name> =
        prefixes.filter(|prefix| facts.groups.get(prefix).is_some()).map(Name::from).collect();
    groups.sort();
    groups.dedup();
    groups
}
