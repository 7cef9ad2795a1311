//! Finds topics by name in a pass over all groups, each of which looks up each of its own.

use std::collections::{BTreeMap, HashMap};

use super::topic::TopicHistory;
use crate::model::Name;
use crate::model::assignment::Assignment;

pub struct TopicIndex<'a> {
    pub all: &'a BTreeMap<Name, TopicHistory>,
    hashed: HashMap<&'a str, &'a TopicHistory>,
}

impl<'a> TopicIndex<'a> {
    pub fn new(all: &'a BTreeMap<Name, TopicHistory>) -> TopicIndex<'a> {
        TopicIndex { all, hashed: all.iter().map(|(name, topic)| (&**name, topic)).collect() }
    }

    pub fn get(&self, name: &str) -> Option<&'a TopicHistory> {
        self.hashed.get(name).copied()
    }

    /// The history's own copy of the name, so that the text is kept once.
    pub fn name(&self, name: &Name) -> Option<Name> {
        self.all.get_key_value(name).map(|(name, _)| name.clone())
    }

    /// A copy that is to be kept, and so takes the history's own names where it has them.
    pub fn to_keep(&self, assignment: &Assignment) -> Assignment {
        let own = |topic: &Name| self.name(topic).unwrap_or_else(|| topic.clone());
        assignment.iter().map(|(topic, partitions)| (own(topic), partitions.clone())).collect()
    }
}
