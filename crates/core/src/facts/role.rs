//! What may be expected of a group, from what its owner declared and from what is usual for it.

use super::context::FactsContext;
use crate::history::group::{GroupHistory, is_tool};
use crate::history::subscription::Subscription;
use crate::history::topic::{TopicHistory, offset};
use crate::history::trend::WINDOWS;
use crate::history::usual::SHORT_WAIT;
use crate::model::facts::Role;
use crate::model::policy::{GroupKind, GroupRule};
use crate::model::time::{DAY, HOUR, Seconds};
use crate::model::usual::Outlook;

/// A passing reader that has shown no life for this long is abandoned. It outlasts a weekend.
const READER_ABANDONED: Seconds = 3.0 * DAY;
/// A service is followed until a day after its topics lose what it has not read, and at least for
/// longer than Kafka keeps offsets by default.
const SERVICE_ABANDONED: Seconds = 8.0 * DAY;
/// A group that has never been seen alive and is further behind than this was left long ago.
const LONG_AGO: Seconds = DAY;
/// One that was less far behind than this when first seen may be a service that had just stopped.
const JUST_STOPPED: Seconds = HOUR;

#[derive(Debug, Clone, Copy)]
pub struct Expectation {
    pub role: Role,
    /// As declared, or else as seen.
    pub kind: GroupKind,
    pub outlook: Outlook,
    /// How long it may be away while messages wait. `None` if nobody knows when it is due.
    pub patience: Option<Seconds>,
    /// It is away for longer than can be explained, but too little is known of it to call that a stall.
    pub may_have_stopped: bool,
    pub abandoned: bool,
}

pub fn of(
    name: &str,
    group: &GroupHistory,
    rule: &GroupRule,
    context: &FactsContext,
) -> Expectation {
    let (window, now) = (context.window, context.history.clock.wall.unwrap_or_default());
    let usual = group.usual.as_deref();
    let declared = rule.max_lag.is_some() || rule.max_pause.is_some() || rule.consumers.is_some();
    let is_newcomer = usual.is_none_or(|usual| usual.is_newcomer(window));
    // Without members, a short wait is the time between two checkpoints of a service.
    let between_runs = (usual.and_then(|usual| usual.wait_between_runs(now, window)))
        .filter(|wait| group.subscribes || *wait > SHORT_WAIT);
    let role = match rule.kind() {
        GroupKind::Scheduled => Role::Job,
        GroupKind::Autoscaled => Role::Service,
        _ if is_tool(name) && !declared => Role::Tool,
        _ if between_runs.is_some() => Role::Job,
        _ if is_newcomer && !declared => Role::Unknown,
        _ => Role::Service,
    };
    let outlook = match usual {
        _ if role == Role::Service && is_newcomer => Outlook::Steady,
        Some(usual) => usual.outlook(now, window, rule.kind() == GroupKind::Scheduled),
        None => Outlook::Unfamiliar,
    };
    let patience = match outlook {
        _ if rule.max_pause.is_some() => rule.max_pause.map(|pause| pause.as_secs_f64()),
        _ if rule.kind() == GroupKind::Autoscaled => Some(WINDOWS * window),
        _ if role == Role::Tool => None,
        // It may yet turn out to commit only at checkpoints.
        Outlook::Steady if usual.is_none() => Some(WINDOWS * window),
        Outlook::Steady if is_newcomer && !group.subscribes => Some(SHORT_WAIT),
        Outlook::Steady | Outlook::Overdue { .. } => Some(window),
        Outlook::Usual { seconds_left, .. } => seconds_left.map(|left| group.dormant + left),
        Outlook::Unfamiliar => None,
    };
    let kind = match rule.kind() {
        _ if role == Role::Job => GroupKind::Scheduled,
        GroupKind::Steady if group.scales_to_zero() => GroupKind::Autoscaled,
        declared => declared,
    };
    let had_just_stopped = role == Role::Unknown && had_just_stopped(group, context);
    let is_late = outlook == Outlook::Unfamiliar
        && patience.is_none()
        && usual.zip(between_runs).is_some_and(|(usual, longest)| usual.waited > 2.0 * longest);
    let followed_as = if had_just_stopped { Role::Service } else { role };
    let abandoned =
        group.successor.is_some() || is_abandoned(group, followed_as, rule, patience, context);
    let may_have_stopped = (had_just_stopped || is_late) && role != Role::Tool && !abandoned;
    Expectation { role, kind, outlook, patience, may_have_stopped, abandoned }
}

/// Whether a group that has never been seen running, and that messages wait for, was hardly behind at first.
fn had_just_stopped(group: &GroupHistory, context: &FactsContext) -> bool {
    if group.seen_alive || group.dormant < WINDOWS * context.window {
        return false;
    }
    let behind = |(name, subscription): (&_, &Subscription)| {
        let topic = context.history.topics.get(name)?;
        let ahead = |partition| {
            let committed = offset(&subscription.committed, partition)?;
            Some(topic.end(partition)?.saturating_sub(committed).max(0) as f64)
        };
        let messages: f64 = (0..topic.ends.len()).filter_map(ahead).sum();
        let rate = topic.peaks.count().rate()?;
        // Rates change over the days, so the first sight is compared with offsets where they reach back.
        let at_first_sight = context.now - group.dormant;
        let since = topic.arrivals.messages_since(at_first_sight);
        (since > 0.0 && waiting(subscription, topic) > 0).then(|| (messages - since) / rate)
    };
    group.reads().filter_map(behind).reduce(f64::max).is_some_and(|behind| behind < JUST_STOPPED)
}

fn is_abandoned(
    group: &GroupHistory,
    role: Role,
    rule: &GroupRule,
    patience: Option<Seconds>,
    context: &FactsContext,
) -> bool {
    let topics = || {
        let reads = group.reads();
        reads.filter_map(|(name, subscription)| {
            Some((subscription, context.history.topics.get(name)?))
        })
    };
    let given_up_after = match role {
        _ if rule.max_lag.is_some() || rule.max_pause.is_some() => f64::INFINITY,
        Role::Tool => context.window,
        Role::Unknown => READER_ABANDONED,
        Role::Service => topics()
            .filter_map(|(_, topic)| topic.config?.retention_seconds)
            .fold(SERVICE_ABANDONED, |most, kept| most.max(kept + DAY)),
        Role::Job => {
            let pauses = group.usual.iter().flat_map(|usual| usual.pauses.iter());
            let longest = pauses.map(|pause| pause.seconds()).fold(0.0, f64::max);
            longest + SERVICE_ABANDONED.max(context.policy.advice.history.as_secs_f64())
        }
    };
    let never_alive = role == Role::Unknown && !group.seen_alive && group.dormant >= context.window;
    let long_dormant = group.dormant >= given_up_after + patience.unwrap_or(0.0);
    (long_dormant || never_alive)
        && topics().any(|(subscription, topic)| {
            was_left_long_ago(subscription, topic)
                || (long_dormant && waiting(subscription, topic) > 0)
        })
}

/// The lag, without the partitions that may have nothing but a marker.
fn waiting(subscription: &Subscription, topic: &TopicHistory) -> u64 {
    let work = |(partition, lag): (usize, Option<u64>)| {
        lag.filter(|lag| *lag > subscription.resting_lag(partition))
    };
    subscription.lags(topic).enumerate().filter_map(work).fold(0, u64::saturating_add)
}

fn was_left_long_ago(subscription: &Subscription, topic: &TopicHistory) -> bool {
    let overtaken = (0..topic.ends.len()).any(|partition| {
        offset(&subscription.committed, partition)
            .is_some_and(|at| topic.start(partition) > Some(at))
    });
    let lag = waiting(subscription, topic) as f64;
    overtaken || topic.peaks.count().rate().is_some_and(|rate| lag > rate * LONG_AGO)
}
