//! What may be expected of a group, from what its owner declared and from how it has been seen to run.

use super::context::FactsContext;
use crate::history::group::GroupHistory;
use crate::history::life::{Habit, SHORT_PAUSE, is_tool};
use crate::history::subscription::Subscription;
use crate::history::topic::offset;
use crate::history::trend::WINDOWS;
use crate::model::Name;
use crate::model::facts::Role;
use crate::model::policy::{GroupKind, GroupRule};
use crate::model::time::{DAY, Seconds};

/// A passing reader that has shown no life for this long is abandoned. It outlasts a weekend.
const READER_ABANDONED: Seconds = 3.0 * DAY;
/// A service is followed until a day after its topics lose what it has not read, and at least for
/// longer than Kafka keeps offsets by default.
const SERVICE_ABANDONED: Seconds = 8.0 * DAY;
/// A group that has never been seen alive and is further behind than this was left long ago.
const LONG_AGO: Seconds = DAY;

#[derive(Debug, Clone, Copy)]
pub struct Expectation {
    pub role: Role,
    /// As declared, or else as seen.
    pub kind: GroupKind,
    /// How long it may be away while messages wait. `None` if nobody is waiting for it.
    pub patience: Option<Seconds>,
    pub abandoned: bool,
}

pub fn of(
    name: &str,
    group: &GroupHistory,
    rule: &GroupRule,
    context: &FactsContext,
) -> Expectation {
    let (window, habit) = (context.window, group.life.habit(context.window));
    let declared = rule.max_lag.is_some() || rule.max_pause.is_some() || rule.consumers.is_some();
    let role = match (rule.kind, habit) {
        (GroupKind::Scheduled, _) => Role::Job,
        (GroupKind::Autoscaled, _) => Role::Service,
        _ if is_tool(name) && !declared => Role::Tool,
        (_, Habit::Job { pause, .. }) if group.subscribes || pause > SHORT_PAUSE => Role::Job,
        (_, Habit::OneOff | Habit::Unseen) if !declared => Role::Unknown,
        _ => Role::Service,
    };
    let patience = match (role, habit) {
        (Role::Tool | Role::Unknown, _) => None,
        _ if rule.kind == GroupKind::Autoscaled => Some(WINDOWS * window),
        (_, Habit::Job { overdue, .. }) => overdue,
        (Role::Job, _) => None,
        // It may yet turn out to commit only at checkpoints.
        (_, Habit::Unseen) => Some(WINDOWS * window),
        (_, Habit::OneOff) if !group.subscribes => Some(SHORT_PAUSE),
        _ => Some(window),
    };
    let patience = rule.max_pause.map(|pause| pause.as_secs_f64()).or(patience);
    let retention =
        |(name, _): (&Name, _)| context.history.topics.get(name)?.config?.retention_seconds;
    let given_up = match role {
        _ if rule.max_lag.is_some() || rule.max_pause.is_some() => f64::INFINITY,
        Role::Tool => window,
        Role::Unknown => READER_ABANDONED,
        Role::Service => group
            .reads()
            .filter_map(retention)
            .fold(SERVICE_ABANDONED, |most, kept| most.max(kept + DAY)),
        Role::Job => SERVICE_ABANDONED.max(context.policy.advice.history.as_secs_f64()),
    };
    let never_alive = role == Role::Unknown && !group.seen_alive && group.dormant >= window;
    let long_dormant = group.dormant >= given_up + patience.unwrap_or(0.0);
    let left_behind =
        |(topic, subscription)| is_left_behind(topic, subscription, long_dormant, context);
    Expectation {
        role,
        kind: if role == Role::Job { GroupKind::Scheduled } else { rule.kind },
        patience,
        abandoned: (long_dormant || never_alive)
            && group.reads().any(|(topic, s)| left_behind((topic, s))),
    }
}

fn is_left_behind(
    topic: &Name,
    subscription: &Subscription,
    by_any_lag: bool,
    context: &FactsContext,
) -> bool {
    let Some(topic) = context.history.topics.get(topic) else { return false };
    let waiting = |(partition, lag): (usize, Option<u64>)| {
        lag.filter(|lag| *lag > subscription.resting_lag(partition))
    };
    let lag = subscription.lags(topic).enumerate().filter_map(waiting).fold(0, u64::saturating_add);
    let overtaken = (0..topic.ends.len()).any(|p| {
        offset(&subscription.committed, p).is_some_and(|committed| topic.start(p) > Some(committed))
    });
    let a_long_way = topic.peaks.count().rate().is_some_and(|rate| lag as f64 > rate * LONG_AGO);
    overtaken || a_long_way || (by_any_lag && lag > 0)
}
