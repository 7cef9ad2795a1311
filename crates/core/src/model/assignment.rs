//! The partitions that a member or a worker has.

use std::collections::{BTreeMap, BTreeSet};

use super::{Assigned, Name, NameMap};

/// Partitions by topic.
pub type Assignment = NameMap<Assigned>;

/// Each topic once, with each of its partitions once and in order.
pub fn merged(parts: impl IntoIterator<Item = (Name, Assigned)>) -> Assignment {
    let mut all = BTreeMap::<Name, BTreeSet<u32>>::new();
    for (topic, partitions) in parts {
        all.entry(topic).or_default().extend(partitions);
    }
    all.into_iter().map(|(topic, partitions)| (topic, partitions.into_iter().collect())).collect()
}
