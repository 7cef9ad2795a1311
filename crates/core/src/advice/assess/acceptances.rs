//! Which of a topic's concerns `[[accepted]]` entries cover. The journal works that out.

use std::collections::{BTreeMap, BTreeSet};

use super::remedy::Remedy;
use crate::model::Name;
use crate::model::accepted::AcceptedRule;
use crate::model::concern::Concern;

/// A group, or `None` for the topic itself, and what is the matter with it.
pub type Key = (Option<Name>, Concern);

#[derive(Debug, Default)]
pub struct Acceptances<'a> {
    /// Each concern that an entry names, whether or not the entry still holds.
    pub named: BTreeMap<Key, Acceptance<'a>>,
    /// The concerns that are accepted for the topic and for every group that has them.
    pub for_all: BTreeSet<Concern>,
}

#[derive(Debug, Clone, Copy)]
pub struct Acceptance<'a> {
    pub rule: &'a AcceptedRule,
    pub lapse: Option<Lapse>,
}

/// Why an entry no longer holds.
#[derive(Debug, Clone, Copy)]
pub enum Lapse {
    Expired,
    /// The concern's level has clearly risen since it was accepted.
    Worse {
        then: f64,
        now: f64,
    },
}

impl Acceptances<'_> {
    pub fn covers(&self, group: Option<&Name>, what: Concern) -> bool {
        self.named.get(&(group.cloned(), what)).is_some_and(|it| it.lapse.is_none())
    }

    /// Partitions are shared, so they are advised until every group that lacks them has accepted that.
    pub fn covers_remedy(&self, remedy: &Remedy) -> bool {
        self.covers(remedy.group, remedy.answers)
            && (remedy.partitions().is_none() || self.for_all.contains(&remedy.answers))
    }
}
