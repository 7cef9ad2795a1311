//! The partitions and consumers that the evidence shows can be spared.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Name;

/// What one owner can spare.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Savings {
    /// Absent for the topics and groups that have none.
    pub owner: Option<String>,
    /// The sums over its `topics` and over its `groups`.
    pub spare_partitions: u64,
    pub spare_consumers: u64,
    /// Those with the most to spare come first.
    pub topics: Vec<Spare>,
    pub groups: Vec<Spare>,
}

/// A topic with more partitions than it needs, or a group with more consumers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Spare {
    pub name: Name,
    pub has: u32,
    /// The count that it can go down to.
    pub enough: u32,
    /// What shows that.
    pub reason: String,
}

impl Spare {
    pub fn count(&self) -> u32 {
        self.has.saturating_sub(self.enough)
    }
}

/// A topic or a group, with its owner.
pub type Owned = (Option<String>, Spare);

impl Savings {
    /// In the order of the owners' names, with what has no owner last.
    pub fn by_owner(topics: Vec<Owned>, groups: Vec<Owned>) -> Vec<Savings> {
        let mut owners: BTreeMap<Option<String>, Savings> = BTreeMap::new();
        for (owner, topic) in topics {
            owners.entry(owner).or_default().topics.push(topic);
        }
        for (owner, group) in groups {
            owners.entry(owner).or_default().groups.push(group);
        }
        let mut all: Vec<Savings> =
            owners.into_iter().map(|(owner, it)| Savings { owner, ..it }).collect();
        all.iter_mut().for_each(Savings::add_up);
        all.sort_by_key(|savings| savings.owner.is_none());
        all
    }

    /// Sorts its lists, and sets its sums from them.
    pub fn add_up(&mut self) {
        let sum = |list: &mut Vec<Spare>| {
            list.sort_by(|a, b| (Reverse(a.count()), &a.name).cmp(&(Reverse(b.count()), &b.name)));
            list.iter().map(|spare| u64::from(spare.count())).sum()
        };
        self.spare_partitions = sum(&mut self.topics);
        self.spare_consumers = sum(&mut self.groups);
    }
}
