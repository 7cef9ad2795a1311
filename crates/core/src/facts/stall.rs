//! Tells a group that has stopped from one that is slow, quiet, held up or between two runs.

use super::view::SubscriptionView;
use crate::history::topic::offset;
use crate::history::trend::WINDOWS;
use crate::history::usual::SHORT_WAIT;
use crate::history::wait::NEXT_POLL;
use crate::model::facts::{Role, Stall};
use crate::model::observation::{GroupState, Member};
use crate::model::policy::GroupKind;
use crate::model::time::Seconds;
use crate::model::usual::Outlook;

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
                && !(owner.is_some() && has_commits && self.may_be_in_a_long_poll(waited));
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
            let has_left = group.subscribes && group.members.is_empty();
            let was_stuck_before = has_left && self.is_stuck(waited - group.dormant, lag);
            return hangs || was_stuck_before || self.has_been_away_too_long(waited, lag);
        }
        self.is_stuck(waited, lag) && !self.is_in_usual_pause(waited)
    }

    fn is_stuck(&self, waited: Seconds, lag: Option<u64>) -> bool {
        self.subscription.is_stuck(waited, lag, self.context.window)
    }

    /// Whether the group has come to rest with nothing left but the files that it has yet to fill.
    pub fn only_holds_back(&self) -> bool {
        let subscription = self.subscription;
        // Without messages to wait for, a last poll is over within about its usual time.
        let rest = self.context.window.max(subscription.pause_at_work);
        let is_read = |(partition, lag): (usize, Option<u64>)| match lag {
            Some(lag) if lag <= subscription.resting_lag(partition) => true,
            Some(lag) => {
                let waited = self.waited(partition, offset(&subscription.committed, partition));
                subscription.may_hold_back(lag) && waited >= rest
            }
            None => self.topic.end(partition) == Some(0),
        };
        self.group.dormant < self.context.window
            && self.topic.quiet >= rest
            && subscription.lags(self.topic).enumerate().all(is_read)
    }

    /// An overloaded client that commits whole polls takes longer for each than for the last. So a member
    /// gets more time if the group's last commits were slow, or if none has been seen yet.
    fn may_be_in_a_long_poll(&self, waited: Seconds) -> bool {
        let waits = || self.subscription.waits.iter();
        let growing = waits().map(|wait| wait.growing_poll).fold(0.0, f32::max);
        let seen = waits().filter(|wait| wait.has_committed).map(|wait| wait.before_at_work);
        let has_been_away = self.context.now - self.group.absent < waited;
        let next = match seen.reduce(f32::max) {
            Some(last) => f64::from(NEXT_POLL * last),
            None if has_been_away => 0.0,
            None => f64::INFINITY,
        };
        self.max_pause.is_none()
            && waited < next.min(WINDOWS * self.context.window).max(growing.into())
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
