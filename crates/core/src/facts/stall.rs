//! Tells a group that has stopped from one that is slow, quiet, held up or between two runs.

use super::view::SubscriptionView;
use crate::history::topic::offset;
use crate::history::trend::WINDOWS;
use crate::history::usual::SHORT_WAIT;
use crate::model::facts::{Role, Stall};
use crate::model::observation::{GroupState, Member};
use crate::model::policy::GroupKind;
use crate::model::time::Seconds;
use crate::model::usual::Outlook;

/// A pause must be this many times the group's longest usual one.
const UNUSUAL: f64 = 3.0;
/// An overloaded client's next poll may take this many times as long as its last.
const NEXT_POLL: f64 = 5.0;
/// A sink commits when its file is full, however long that takes: it may hold this many files.
const STEPS_IN_HAND: f64 = 1.5;

/// The partitions of one topic on which a group makes no progress.
#[derive(Debug, Default)]
pub struct Standstill {
    pub stall: Option<Stall>,
    pub blocked_partition: Option<u32>,
    /// They get messages, and no member has them.
    pub unowned: Vec<u32>,
    /// Messages arrive for its members, and it has no commit on the topic at all.
    pub never_commits: bool,
    /// Lag that waits on partitions without a recent commit, stalled yet or not.
    pub idle_lag: u64,
}

impl SubscriptionView<'_> {
    pub fn standstill(&self) -> Standstill {
        let (subscription, window) = (self.subscription, self.context.window);
        let has_commits = subscription.committed.iter().any(Option::is_some);
        let assigned = self.group.state != GroupState::Rebalancing
            && self.group.members.values().any(|member| member.assignment.contains_key(self.name));
        let mut found = Standstill::default();
        for (partition, lag) in subscription.lags(self.topic).enumerate() {
            let committed = offset(&subscription.committed, partition);
            if committed.is_some() && lag <= Some(subscription.resting_lag(partition)) {
                continue;
            }
            let waited = self.waited(partition, committed);
            if waited >= (window / 3.0).max(2.0 * subscription.usual_pause) {
                found.idle_lag = found.idle_lag.saturating_add(lag.unwrap_or(0));
            }
            if waited < self.max_pause.unwrap_or(window).min(window) {
                continue;
            }
            let owner = self.owner(partition as u32);
            let overdue = self.is_overdue(waited, lag)
                && !(owner.is_some()
                    && has_commits
                    && self.may_be_in_a_long_poll(partition, waited));
            if owner.is_none()
                && (assigned
                    || (committed.is_none()
                        && !self.group.subscribes
                        && self.group.dormant < window))
            {
                found.unowned.push(partition as u32);
            }
            if !has_commits {
                found.never_commits |= overdue || self.group.members.is_empty();
                continue;
            }
            if !overdue || (committed.is_none() && owner.is_none()) {
                continue;
            }
            if committed.is_some_and(|committed| self.is_held_up(partition, committed)) {
                found.blocked_partition.get_or_insert(partition as u32);
            } else {
                let first = || Stall {
                    partitions: Vec::new(),
                    host: owner.and_then(|member| member.host.clone()),
                    client_id: owner.and_then(|member| member.client_id.clone()),
                    offset: committed,
                    seconds: waited,
                    is_unassigned: !assigned
                        && self.group.state == GroupState::Stable
                        && subscription.last_reader.is_some(),
                };
                found.stall.get_or_insert_with(first).partitions.push(partition as u32);
            }
        }
        found
    }

    fn owner(&self, partition: u32) -> Option<&Member> {
        let owns = |member: &&Member| {
            member.assignment.get(self.name).is_some_and(|all| all.contains(&partition))
        };
        self.group.members.values().find(owns)
    }

    /// How long the partition has had work without a commit.
    fn waited(&self, partition: usize, committed: Option<i64>) -> Seconds {
        if let Some(wait) = self.subscription.waits.get(partition) {
            return wait.seconds.into();
        }
        // It is not followed closely, so the age of what waits must do.
        let arrival =
            committed.and_then(|at| self.topic.arrivals.of(partition, at.saturating_add(1)));
        arrival.map_or(0.0, |arrival| self.group.dormant.min(self.context.now - arrival.by))
    }

    fn is_overdue(&self, waited: Seconds, lag: Option<u64>) -> bool {
        let (group, expected) = (self.group, self.expected);
        if expected.role == Role::Tool || expected.abandoned {
            return false;
        }
        if let Some(pause) = self.max_pause {
            return waited >= pause;
        }
        let is_away = match &group.usual {
            Some(usual) => usual.away,
            None => group.dormant >= self.context.window,
        };
        if is_away {
            // Count only the wait since the members came back: messages pile up between runs.
            let since_return = waited.min(self.context.now - group.absent);
            let hangs = !group.members.is_empty() && self.is_stuck(since_return, lag);
            return hangs || self.has_been_away_too_long(waited, lag);
        }
        self.is_stuck(waited, lag) && !self.is_in_usual_pause(waited)
    }

    /// Whether a partition has waited for much longer than its commits usually take.
    fn is_stuck(&self, waited: Seconds, lag: Option<u64>) -> bool {
        let subscription = self.subscription;
        let in_hand = lag.is_some_and(|lag| lag as f64 <= STEPS_IN_HAND * subscription.in_hand);
        waited >= self.context.window.max(UNUSUAL * subscription.usual_pause) && !in_hand
    }

    /// An overloaded client that commits whole polls takes longer for each than for the last. So a member
    /// gets more time if its last commit was slow, or if none has been seen yet.
    fn may_be_in_a_long_poll(&self, partition: usize, waited: Seconds) -> bool {
        let waits = &self.subscription.waits;
        let seen = || waits.iter().filter(|wait| wait.has_committed).map(|wait| wait.before);
        let last = match waits.get(partition) {
            Some(wait) if wait.has_committed => Some(wait.before),
            _ => seen().reduce(f32::max),
        };
        let next = last.map_or(f64::INFINITY, |last| NEXT_POLL * f64::from(last));
        let has_been_away = self.context.now - self.group.absent < waited;
        self.max_pause.is_none()
            && !has_been_away
            && waited < next.min(WINDOWS * self.context.window)
    }

    fn has_been_away_too_long(&self, waited: Seconds, lag: Option<u64>) -> bool {
        let (group, expected) = (self.group, self.expected);
        let out_of_patience = expected.patience.is_some_and(|it| waited.max(group.dormant) >= it);
        match expected.outlook {
            _ if self.declared_kind == GroupKind::Autoscaled => out_of_patience,
            Outlook::Usual { .. } | Outlook::Unfamiliar => false,
            Outlook::Overdue { .. } => true,
            // Without members, being away can't be told from the time between two commits.
            Outlook::Steady if !group.subscribes => out_of_patience && self.is_stuck(waited, lag),
            Outlook::Steady if group.scales_to_zero() => {
                waited >= 2.0 * self.subscription.usual_pause.min(SHORT_WAIT)
            }
            Outlook::Steady => out_of_patience,
        }
    }

    /// Whether the whole group is pausing as it usually does, and this partition no longer than the others.
    fn is_in_usual_pause(&self, waited: Seconds) -> bool {
        let whole_group = self.group.usual.as_ref().map_or(0.0, |usual| usual.waited);
        matches!(self.expected.outlook, Outlook::Usual { .. })
            && waited <= whole_group + self.context.window
    }

    /// Whether the group is running, and has got as far as an open transaction. Aborted records may
    /// lie in between, which are never handed over and so never committed.
    fn is_held_up(&self, partition: usize, committed: i64) -> bool {
        let (topic, window) = (self.topic, self.context.window);
        let arrival = |offset: i64| topic.arrivals.of(partition, offset);
        let soon_after = || {
            let (open, next) = (arrival(topic.open_transaction(partition)?)?, arrival(committed)?);
            Some(self.context.now - open.by >= window / 2.0 && open.about - next.about <= window)
        };
        (!self.group.members.is_empty() || !self.group.subscribes)
            && (topic.blocked_at(partition, committed) || soon_after() == Some(true))
    }
}
