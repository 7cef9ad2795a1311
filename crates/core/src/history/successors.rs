//! Notices when a group has been replaced by another, as groups that are named by pod or release are.

use std::collections::BTreeMap;

use super::group::{GroupHistory, is_tool};
use crate::model::Name;
use crate::model::time::{DAY, HOUR, Seconds};

/// A new release may run beside the old one for this long.
const LONGEST_OVERLAP: Seconds = 6.0 * HOUR;
/// A group that has never been seen running gets no successor after lying there for this long.
const NEVER_SEEN_FOR: Seconds = DAY;
/// The characters of the five that end a Kubernetes pod's name.
const POD_SUFFIX: &str = "bcdfghjklmnpqrstvwxz2456789";

/// A group's name without its ids, numbers and releases.
#[derive(Debug, PartialEq)]
struct Stem<'a> {
    words: Vec<&'a str>,
    /// One of the ids is random, so that the name will never be used again.
    has_random_id: bool,
}

impl Stem<'_> {
    fn of(name: &str) -> Stem<'_> {
        let mut stem = Stem { words: Vec::new(), has_random_id: false };
        for part in name.split(|c: char| !c.is_alphanumeric()) {
            let is_hex = part.chars().all(|c| c.is_ascii_hexdigit());
            let is_pod =
                matches!(part.len(), 5 | 9 | 10) && part.chars().all(|c| POD_SUFFIX.contains(c));
            let has_letters = part.chars().any(char::is_alphabetic);
            stem.has_random_id |= has_letters && (is_pod || (is_hex && part.len() >= 7));
            let word = part.trim_end_matches(|c: char| c.is_ascii_digit());
            let is_id = is_pod
                || (is_hex && part.len() >= 4)
                || word.contains(|c: char| c.is_ascii_digit());
            if !is_id && !["", "v", "blue", "green"].contains(&word) {
                stem.words.push(word);
            }
        }
        stem
    }
}

/// Gives each group that has stopped its successor, if one is running. That takes over its record.
pub fn find(groups: &mut BTreeMap<Name, GroupHistory>, window: Seconds) {
    let is_running = |group: &GroupHistory| group.usual.is_some() && group.dormant < window / 2.0;
    let has_stopped = |group: &GroupHistory| {
        let is_recent = group.usual.is_some() || group.dormant < NEVER_SEEN_FOR;
        group.dormant >= window / 2.0 && is_recent && group.successor.is_none()
    };
    let in_sight = groups.iter().filter(|(name, group)| group.gone.is_none() && !is_tool(name));
    let stopped: Vec<_> = in_sight.clone().filter(|(_, group)| has_stopped(group)).collect();
    if stopped.is_empty() {
        return;
    }
    let mut running = BTreeMap::<_, Vec<_>>::new();
    for (name, group) in in_sight.filter(|(_, group)| is_running(group)) {
        running.entry(Stem::of(name).words).or_default().push((name, group));
    }
    let successor_of = |(name, old): (&Name, &GroupHistory)| {
        let stem = Stem::of(name);
        let takes_over = |new: &GroupHistory| {
            old.reads().all(|(topic, _)| new.subscriptions.contains_key(topic))
                && (stem.has_random_id || began_as_it_ended(new, old, window))
        };
        let siblings = running.get(&stem.words)?.iter().filter(|(_, new)| takes_over(new));
        let (newest, _) = siblings.max_by(|a, b| a.1.started.0.total_cmp(&b.1.started.0))?;
        Some((name.clone(), Name::clone(newest)))
    };
    let pairs: Vec<(Name, Name)> = stopped.into_iter().filter_map(successor_of).collect();
    for (old, new) in pairs {
        hand_over(groups, &old, new, window);
    }
}

/// Groups that are merely numbered may be shards, each of which must run.
fn began_as_it_ended(new: &GroupHistory, old: &GroupHistory, window: Seconds) -> bool {
    let Some(usual) = &old.usual else { return false };
    new.started > old.started + window && usual.last_seen - new.started < LONGEST_OVERLAP
}

fn hand_over(groups: &mut BTreeMap<Name, GroupHistory>, old: &str, new: Name, window: Seconds) {
    let Some(old) = groups.get_mut(old) else { return };
    old.successor = Some(new.clone());
    if let Some(earlier) = old.usual.as_deref().cloned()
        && let Some(usual) = groups.get_mut(&new).and_then(|new| new.usual.as_mut())
        && usual.pauses.is_empty()
        && usual.first_seen > earlier.first_seen
    {
        usual.inherit(earlier, window);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_differ_by_an_id_or_a_release_have_one_stem() {
        for (old, new, is_random) in [
            (
                "cache-0b6c1f0e-beef-4c0e-9d53-6f1f3f6a8a11",
                "cache-7d2e9a44-1c3b-4f7d-abcd-b5a9c4d1e022",
                true,
            ),
            ("web-7d9f8b6c5-xkqzp", "web-66b4c8d9f7-2m4tw", true),
            ("loader-3fa91c7", "loader-1234567", true),
            ("loader-v1.9.2", "loader-v2.0.0", false),
            ("loader_blue", "loader_green", false),
            ("loader", "loader2", false),
            ("shard-20260101", "shard-7", false),
        ] {
            assert_eq!(Stem::of(old).words, Stem::of(new).words, "{old}");
            assert_eq!(Stem::of(old).has_random_id, is_random, "{old}");
        }
        for (one, other) in [("orders-eu-1", "orders-us-1"), ("s3-sink", "ec2-sink")] {
            assert_ne!(Stem::of(one).words, Stem::of(other).words);
        }
    }
}
