//! Finds swarms: a tiny topic for each user or tenant, where one keyed topic would do.

use std::collections::BTreeMap;

use crate::advice::assess::TopicAssessment;
use crate::model::capacity::CapacityPolicy;
use crate::model::condition::Condition;

/// A topic that peaks below this many messages a second would fit in a corner of one partition.
const TINY_RATE: f64 = 1.0;
const SEPARATORS: [char; 3] = ['.', '-', '_'];

pub fn conditions<'t, 'a: 't>(
    topics: impl Iterator<Item = &'t TopicAssessment<'a>>,
    policy: &CapacityPolicy,
) -> Vec<Condition> {
    let tiny = topics.filter(|it| it.demand.measured_peak().is_some_and(|peak| peak < TINY_RATE));
    let mut families: BTreeMap<String, (usize, u64)> = BTreeMap::new();
    for topic in tiny {
        let Some(family) = family(topic.demand.name) else { continue };
        let factor = topic.replication.as_ref().map_or(1, |replication| replication.factor);
        let (topics, replicas) = families.entry(family).or_default();
        *topics += 1;
        *replicas += u64::from(topic.demand.partitions()) * u64::from(factor);
    }
    families.retain(|_, (topics, _)| *topics >= policy.swarm_topics);
    let swarm = |(family, (topics, replicas)): (String, _)| Condition::TopicSwarm {
        family: family.into(),
        topics,
        replicas,
    };
    families.into_iter().map(swarm).collect()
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
