//! Findings on topic names: one outside the agreed pattern, and swarms of one topic for each user.

use std::collections::BTreeMap;

use super::{Subject, finding};
use crate::model::capacity::CapacityPolicy;
use crate::model::finding::{Finding, FindingKind};
use crate::model::review::TopicReview;
use crate::model::units::counted;

/// A topic that peaks below this many messages a second would fit in a corner of one partition.
const TINY_RATE: f64 = 1.0;
const SEPARATORS: [char; 3] = ['.', '-', '_'];

pub(super) fn assess(topic: &mut TopicReview, subject: &Subject) {
    let pattern = subject.policy.capacity.topic_names.as_ref();
    if let Some(pattern) = pattern.filter(|pattern| !pattern.matches(&topic.topic)) {
        let message = format!("Its name does not match the pattern {pattern}");
        topic.findings.push(finding(FindingKind::Misnamed, message));
    }
}

pub(super) fn swarms(topics: &[TopicReview], policy: &CapacityPolicy) -> Vec<Finding> {
    let tiny = |topic: &&TopicReview| topic.peak_messages_per_second.is_some_and(|p| p < TINY_RATE);
    let mut families: BTreeMap<String, (usize, u64)> = BTreeMap::new();
    for topic in topics.iter().filter(tiny) {
        let Some(family) = family(&topic.topic) else { continue };
        let factor = topic.capacity.replication.as_ref().map_or(1, |r| r.factor);
        let (count, replicas) = families.entry(family).or_default();
        *count += 1;
        *replicas += u64::from(topic.partitions) * u64::from(factor);
    }
    (families.into_iter().filter(|(_, (count, _))| *count >= policy.swarm_topics))
        .map(|(family, (count, replicas))| {
            let message = format!(
                "{} named like {family} each take under a message a second, and hold {} \
                 between them. One topic, keyed by what varies, would do.",
                counted(count, "topic"),
                counted(replicas, "replica"),
            );
            finding(FindingKind::TopicSwarm, message)
        })
        .collect()
}

/// The name with `*` for what varies: the parts that look like ids, or else the last part.
fn family(name: &str) -> Option<String> {
    let mut family = String::new();
    for part in name.split_inclusive(SEPARATORS) {
        let word = part.trim_end_matches(SEPARATORS);
        if !is_id(word) {
            family += part;
            continue;
        }
        // The parts of one UUID make one star.
        if family.trim_end_matches(SEPARATORS).ends_with('*') {
            family.truncate(family.trim_end_matches(SEPARATORS).len() - 1);
        }
        family += "*";
        family += &part[word.len()..];
    }
    if family.contains('*') {
        return Some(family);
    }
    name.rfind(SEPARATORS).map(|last| format!("{}*", &name[..=last]))
}

fn is_id(word: &str) -> bool {
    let version = word.len() <= 3 && word.starts_with('v');
    let hexadecimal = word.len() >= 4 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    !version && (hexadecimal || word.bytes().any(|byte| byte.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::family;

    #[test]
    fn names_that_differ_by_an_id_are_one_family() {
        let families = [
            ("user-1234-inbox", Some("user-*-inbox")),
            ("tenant.0b9c2f1e-beef-4c1d-9a77-5f0e3d2c1b4a.v1", Some("tenant.*.v1")),
            ("inbox.alice", Some("inbox.*")),
            ("orders", None),
        ];
        for (name, expected) in families {
            assert_eq!(family(name).as_deref(), expected);
        }
    }
}
