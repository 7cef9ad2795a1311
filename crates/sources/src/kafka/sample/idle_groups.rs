//! Reads the offsets of groups that show no life, in the time that live ones leave.
//!
//! A cluster can have tens of thousands. They take turns, those that have waited longest first, and one
//! whose turn has not come is no error.

use std::collections::BTreeMap;

use partwise_core::model::observation::Reading;
use partwise_core::model::{BrokerId, Name};

use super::context::Sampling;
use super::groups::{GroupReads, addressed, offsets_request};
use crate::kafka::clock::Deadline;

/// The share of `sampling.timeout` after which no further round starts. The end offsets wait meanwhile,
/// and that adds to the lag of every live group.
const IDLE_SHARE: f64 = 0.125;

impl Sampling<'_> {
    pub(super) fn read_idle_groups(
        &mut self,
        mut idle: Vec<Name>,
        reads: &mut GroupReads,
        deadline: Deadline,
    ) {
        idle.sort_by_cached_key(|name| self.catalog.groups[name].read);
        let mut waiting = BTreeMap::<BrokerId, Vec<Name>>::new();
        for name in idle.into_iter().rev() {
            waiting.entry(self.catalog.groups[&name].coordinator).or_default().push(name);
        }
        // A round that has started may run on to `deadline`: to abandon it would cost its connections.
        let last_start = deadline.within(self.policy.timeout.mul_f64(IDLE_SHARE));
        while waiting.values().any(|names| !names.is_empty()) && !last_start.has_passed() {
            let mut round = Vec::new();
            for (&broker, names) in &mut waiting {
                let rest = names.len().saturating_sub(self.client.groups_at_once(broker));
                for name in names.split_off(rest) {
                    let group = &self.catalog.groups[&name];
                    round.push((group, offsets_request(&name, group)));
                }
            }
            self.ask_coordinators(addressed(round), reads, deadline);
            if self.client.link.throttle().is_some() {
                break;
            }
        }
        for name in waiting.into_values().flatten() {
            // One that has never been read may read any topic.
            let known = self.catalog.groups[&name].read.is_some();
            reads.groups.insert(name, if known { Reading::NotAsked } else { Reading::Failed });
        }
    }
}
