//! Finds topics by name in a pass over all groups, each of which looks up each of its own.

use std::collections::{BTreeMap, HashMap};

use super::topic::TopicHistory;
use crate::model::Name;

pub struct TopicIndex<'a> {
    pub all: &'a BTreeMap<Name, TopicHistory>,
    hashed: HashMap<&'a Name, &'a TopicHistory>,
}

impl<'a> TopicIndex<'a> {
    pub fn new(all: &'a BTreeMap<Name, TopicHistory>) -> TopicIndex<'a> {
        TopicIndex { all, hashed: all.iter().collect() }
    }

    pub fn get(&self, name: &Name) -> Option<&'a TopicHistory> {
        self.hashed.get(name).copied()
    }

    /// The history's own copy of the name, so that the text is kept once.
    pub fn name(&self, name: &Name) -> Option<Name> {
        self.hashed.get_key_value(name).map(|(name, _)| Name::clone(name))
    }
}
