//! Notices a deploy: the moment at which the last of a group's earlier members has been replaced.

use super::params::change::DEPLOYS_KEPT;
use crate::history::clock::HistoryTime;
use crate::history::group::GroupRead;
use crate::model::Name;

#[derive(Debug, Default)]
pub struct Deploys {
    /// The members that have been there since the last deploy.
    pub old_members: Vec<Name>,
    /// Oldest first.
    pub times: Vec<HistoryTime>,
}

impl Deploys {
    /// Returns whether this sample ends a deploy.
    pub fn learn(&mut self, read: &GroupRead) -> bool {
        let members = &read.history.members;
        let is_first_sight = self.old_members.is_empty();
        if members.is_empty() || !(read.members_changed || is_first_sight) {
            return false;
        }
        self.old_members.retain(|member| members.contains_key(member));
        if !self.old_members.is_empty() {
            return false;
        }
        self.old_members = members.keys().cloned().collect();
        if is_first_sight {
            return false;
        }
        if self.times.len() >= DEPLOYS_KEPT {
            self.times.remove(0);
        }
        self.times.push(read.now);
        true
    }
}
