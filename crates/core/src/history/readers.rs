//! Which topics a group reads, and which it has left.
//!
//! A topic that no member has any more may have been dropped by a deploy. Or its listener has hung and
//! been thrown out, while the group's other listeners go on. Who remains tells the two apart.

use std::collections::BTreeSet;

use super::clock::HistoryTime;
use super::group::GroupHistory;
use super::subscription::{LastReader, Subscription};
use super::topic::{PRESENT, Topics, own_name};
use crate::model::observation::{GroupSample, GroupState};
use crate::model::time::Seconds;
use crate::model::{Name, NameMap, Offsets};

impl LastReader {
    /// Whether it gave the topic up and stayed, or all the members have come since it did.
    fn left_on_purpose(
        &self,
        sample: &GroupSample,
        joined: &NameMap<HistoryTime>,
        window: Seconds,
    ) -> bool {
        // The listeners of one process join within moments of each other.
        let is_newer = |id: &Name| joined.get(id).is_some_and(|at| *at - self.joined > window);
        !self.was_stuck
            && (sample.members.contains_key(&self.member) || sample.members.keys().all(is_newer))
    }
}

fn assigned_topics(sample: &GroupSample) -> BTreeSet<&Name> {
    sample.members.values().flat_map(|member| member.assignment.keys()).collect()
}

fn has_commits(offsets: &Offsets) -> bool {
    offsets.iter().any(Option::is_some)
}

impl GroupHistory {
    /// Notes who had each topic that no member of the sample has. Its members are still the earlier ones.
    pub(super) fn note_last_readers(&mut self, sample: &GroupSample, window: Seconds) {
        let assigned = assigned_topics(sample);
        for (id, member) in &self.members {
            let joined = self.joined.get(id).copied().unwrap_or_default();
            for topic in member.assignment.keys().filter(|topic| !assigned.contains(topic)) {
                if let Some(subscription) = self.subscriptions.get_mut(topic)
                    && subscription.last_reader.as_ref().is_none_or(|last| last.joined < joined)
                {
                    let unusual = (window / 2.0).max(2.0 * subscription.usual_pause);
                    let was_stuck = subscription.longest_wait() >= unusual;
                    let last = LastReader { member: id.clone(), joined, was_stuck };
                    subscription.last_reader = Some(Box::new(last));
                }
            }
        }
    }

    /// A group reads the topics that it has commits on, and those that its members are assigned. A topic
    /// that is out of sight keeps its subscriptions, and with them their processing times.
    /// `has_promise` says whether the config gives the group a `max_lag` or a `max_pause`.
    pub(super) fn update_subscriptions(
        &mut self,
        sample: &GroupSample,
        topics: &Topics,
        (watched, window): (Seconds, Seconds),
        has_promise: impl Fn() -> bool,
    ) {
        let assigned = assigned_topics(sample);
        let settled = sample.state != GroupState::Rebalancing && !assigned.is_empty();
        self.subscriptions.retain(|name, subscription| {
            let Some(topic) = topics.get(name) else { return false };
            let (committed, is_assigned) = (sample.committed.get(name), assigned.contains(name));
            if is_assigned {
                subscription.last_reader = None;
            }
            let moved = committed.is_some_and(|new| *new > subscription.committed);
            if is_assigned || (moved && !subscription.committed.is_empty()) {
                subscription.left = false;
                subscription.unassigned = 0.0;
            } else if settled && !subscription.left {
                subscription.unassigned += watched;
                let on_purpose = |last: &LastReader| {
                    last.left_on_purpose(sample, &self.joined, window) && !has_promise()
                };
                subscription.left = subscription.unassigned >= PRESENT * window
                    && subscription.last_reader.as_deref().is_none_or(on_purpose);
            }
            // A group that crashes before its first commit is between two attempts most of the time.
            let between_attempts = !settled && !has_commits(&subscription.committed);
            committed.is_some_and(has_commits)
                || is_assigned
                || between_attempts
                || topic.gone.is_some()
        });
        let committed = sample.committed.iter().filter(|(_, offsets)| has_commits(offsets));
        let new: Vec<Name> = (committed.map(|(topic, _)| topic).chain(assigned))
            .filter(|topic| !self.subscriptions.contains_key(topic))
            .filter_map(|topic| own_name(topics, topic))
            .collect();
        self.subscriptions.extend(new.into_iter().map(|topic| (topic, Subscription::default())));
    }
}
