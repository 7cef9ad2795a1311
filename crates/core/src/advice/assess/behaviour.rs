//! The conditions of one group on one topic, and which of them is the cause of its trouble.

use super::subscription::Subscription;
use crate::model::condition::{Condition, ConditionKind};
use crate::model::evidence::{Contradiction, Presence, SharedLimit, Slowdown, Standstill};
use crate::model::facts::{Role, Unclear};
use crate::model::more_consumers::Bottleneck;
use crate::model::policy::GroupKind;
use crate::model::relevance::Relevance;
use crate::model::review::Status;
use crate::model::usual::Outlook;
use crate::model::verdict::{Missed, ResizeFacts};
use crate::sizing;

/// A declared time that lies this far outside the measured bounds is reported.
const DISAGREES: f64 = 1.2;

type Rule = fn(&Subscription) -> Option<Condition>;

/// Every rule that looks at a group's behaviour.
const RULES: &[Rule] = &[
    misses_new_partitions,
    stalled,
    far_behind,
    may_have_stopped,
    open_transaction,
    never_commits,
    commit_beyond_end,
    unowned_partitions,
    rebalancing,
    bottleneck,
    slowed,
    offsets_rewound,
    offsets_skipped,
    not_running,
    abandoned,
    unknown_workers,
    too_quick_to_time,
    time_disagrees,
    metric_dropped,
    idle_members,
];

/// What the rules find, and the statuses that hold.
pub fn conditions(subscription: &Subscription) -> Vec<Condition> {
    let of_status = |status| match status {
        Status::UnderPartitioned => Some(Condition::UnderPartitioned),
        Status::NeedsConsumers => Some(Condition::NeedsConsumers),
        Status::Skewed => Some(Condition::Skewed(Box::new(subscription.skew()))),
        Status::Lagging => Some(Condition::Lagging),
        Status::Unproven => Some(Condition::Unproven),
        Status::Idle | Status::OverPartitioned | Status::Learning | Status::Ok => None,
    };
    let statuses = subscription.hysteresis.held.statuses().filter_map(of_status);
    RULES.iter().filter_map(|rule| rule(subscription)).chain(statuses).collect()
}

fn resizes<'a>(subscription: &Subscription<'a>) -> Option<&'a ResizeFacts> {
    subscription.demand.context.facts.resizes.get(subscription.demand.name)
}

/// A skip that only lies between two samples is a finding, and no trouble.
fn misses_new_partitions(subscription: &Subscription) -> Option<Condition> {
    let (resizes, group) = (resizes(subscription)?, subscription.group.name);
    let unowned = resizes.unowned_by(group).cloned();
    let skipped = resizes.skipped_by(group).filter(|it| it.unowned_messages() > 0).cloned();
    (unowned.is_some() || skipped.is_some()).then(|| {
        Condition::MissesNewPartitions(Box::new(Missed { group: group.clone(), unowned, skipped }))
    })
}

fn stalled(subscription: &Subscription) -> Option<Condition> {
    let stall = subscription.facts.stall.as_deref()?.clone();
    let presence = match (subscription.group.facts.members, subscription.group.facts.role) {
        (0, Role::Job) => Presence::MissedRun,
        (0, _) => Presence::NoMembers,
        _ if stall.is_unassigned => Presence::OnOtherTopics,
        _ => Presence::HasMembers,
    };
    Some(Condition::Stalled(Box::new(Standstill { stall, presence })))
}

fn far_behind(subscription: &Subscription) -> Option<Condition> {
    let behind = subscription.behind()?;
    subscription.is_far_behind().then_some(match subscription.group.max_lag {
        Some(promised) => Condition::MaxLagExceeded { behind, promised },
        None => Condition::FarBehind(behind),
    })
}

fn may_have_stopped(subscription: &Subscription) -> Option<Condition> {
    let group = subscription.group.facts;
    let away = group.away?;
    (group.may_have_stopped && subscription.facts.behind)
        .then_some(Condition::MayHaveStopped { away })
}

fn open_transaction(subscription: &Subscription) -> Option<Condition> {
    Some(Condition::OpenTransaction { partition: subscription.facts.blocked_partition? })
}

fn never_commits(subscription: &Subscription) -> Option<Condition> {
    subscription.facts.never_commits.then_some(Condition::NeverCommits)
}

fn commit_beyond_end(subscription: &Subscription) -> Option<Condition> {
    let partitions = subscription.facts.anomalies().beyond_end.as_slice();
    (!partitions.is_empty()).then(|| Condition::CommitBeyondEnd { partitions: partitions.into() })
}

fn unowned_partitions(subscription: &Subscription) -> Option<Condition> {
    let new = resizes(subscription).and_then(|it| it.unowned_by(subscription.group.name));
    let old = &subscription.facts.anomalies().unowned;
    let partitions = new.map_or(old, |new| &new.partitions).as_slice();
    (!partitions.is_empty()).then(|| Condition::UnownedPartitions { partitions: partitions.into() })
}

/// Rebalances matter only where they keep a group from its work.
fn rebalancing(subscription: &Subscription) -> Option<Condition> {
    let seconds = subscription.group.facts.rebalancing?;
    subscription.facts.behind.then_some(Condition::Rebalancing { seconds })
}

fn bottleneck(subscription: &Subscription) -> Option<Condition> {
    let Subscription { group, demand, .. } = subscription;
    let bottleneck = group.facts.more_consumers.bottleneck()?;
    if !group.facts.counts() {
        return None;
    }
    let limit = match bottleneck {
        Bottleneck::SlowMember(slow) => {
            return (slow.topic == *demand.name).then(|| Condition::SlowMember(slow.clone()));
        }
        &Bottleneck::Redelivery { silence } => return Some(Condition::Redelivery { silence }),
        &Bottleneck::Capped { messages_per_second } => SharedLimit::Capped(messages_per_second),
        &Bottleneck::Shared(seen) => {
            SharedLimit::Compared { seen, may_be_side_by_side: group.may_be_side_by_side() }
        }
    };
    // A limit is remembered for weeks, and matters only while the traffic comes near it.
    let is_near = subscription.likely_peak().max(demand.present)
        > bottleneck.ceiling()? * demand.usable_share();
    let is_near = is_near || subscription.busiest_lacks_headroom();
    let matters = is_near || subscription.holds(Status::Lagging) || subscription.is_far_behind();
    matters.then(|| Condition::DownstreamLimit(Box::new(limit)))
}

fn slowed(subscription: &Subscription) -> Option<Condition> {
    let facts = subscription.facts;
    let slowed = facts.slowed.as_deref()?;
    // A lag that has grown since a deploy bears out a time that is too vague by itself.
    let falls_behind_since_a_deploy = slowed.deploy.is_some() && facts.lag_grows;
    if !slowed.proven && !falls_behind_since_a_deploy {
        return None;
    }
    Some(Condition::ConsumerSlowed(Box::new(Slowdown {
        now: facts.processing()?.likely()?,
        before: slowed.before.estimate.or(slowed.before.upper)?,
        before_at_most: slowed.before.estimate.is_none(),
        lasted: slowed.for_seconds,
        deploy: slowed.deploy,
    })))
}

fn offsets_rewound(subscription: &Subscription) -> Option<Condition> {
    Some(Condition::OffsetsRewound { messages: subscription.facts.anomalies().rewound? })
}

fn offsets_skipped(subscription: &Subscription) -> Option<Condition> {
    let skipped = resizes(subscription).and_then(|it| it.skipped_by(subscription.group.name));
    let messages = skipped.map(|it| it.messages()).or(subscription.facts.anomalies().skipped)?;
    Some(Condition::OffsetsSkipped { messages, on_new_partitions: skipped.cloned().map(Box::new) })
}

/// Messages wait for a group that is not expected back at any known time, so that is no stall.
fn not_running(subscription: &Subscription) -> Option<Condition> {
    let group = subscription.group.facts;
    let away = group.away?;
    if !subscription.facts.behind || !group.is_live() || group.patience.is_some() {
        return None;
    }
    if group.outlook != Outlook::Unfamiliar || group.may_have_stopped {
        return None;
    }
    match group.role {
        Role::Unknown => Some(Condition::NotRunning { away, is_job: false }),
        Role::Job if subscription.group.rule.kind() == GroupKind::Steady => {
            Some(Condition::NotRunning { away, is_job: true })
        }
        Role::Job | Role::Service | Role::Tool => None,
    }
}

fn abandoned(subscription: &Subscription) -> Option<Condition> {
    let group = subscription.group.facts;
    (group.relevance() == Relevance::Abandoned)
        .then(|| Condition::Abandoned { successor: group.successor.clone() })
}

fn unknown_workers(subscription: &Subscription) -> Option<Condition> {
    let group = subscription.group.facts;
    let is_unsized = group.unknown_workers && group.counts() && subscription.time().is_none();
    is_unsized.then_some(Condition::UnknownWorkers)
}

fn too_quick_to_time(subscription: &Subscription) -> Option<Condition> {
    let group = subscription.group.facts;
    let time = subscription.bounds();
    let is_untimed = subscription.facts.unclear == Some(Unclear::TooCheap)
        && time.lower.is_none()
        && time.upper.is_some();
    let is_calm_service = group.counts()
        && group.role == Role::Service
        && subscription.status() == Status::Ok
        && subscription.demand.facts.watched >= subscription.demand.context.window()
        && !subscription.facts.behind;
    let could_be_short = is_untimed && is_calm_service && subscription.in_doubt().is_some();
    could_be_short.then_some(Condition::TooQuickToTime)
}

fn time_disagrees(subscription: &Subscription) -> Option<Condition> {
    let declared = sizing::seconds(subscription.group.rule.processing_time?);
    let time = subscription.facts.processing()?.bounds();
    let measured = if time.least() > declared * DISAGREES {
        Contradiction::AtLeast(time.least())
    } else if time.most() * DISAGREES < declared {
        Contradiction::AtMost(time.most())
    } else {
        return None;
    };
    Some(Condition::ConfiguredTimeDisagrees { declared, measured })
}

fn metric_dropped(subscription: &Subscription) -> Option<Condition> {
    Some(Condition::ClientMetricDropped { why: subscription.group.facts.dropped_metric.clone()? })
}

/// Found once for each group, on its widest topic: that is the one that limits its members.
fn idle_members(subscription: &Subscription) -> Option<Condition> {
    let Subscription { group, demand, .. } = subscription;
    let idle = group.facts.idle_members;
    (idle > 0 && group.facts.is_live() && group.widest_topic == Some(demand.name)).then(|| {
        Condition::IdleMembers {
            idle,
            members: group.facts.members,
            partitions: demand.partitions(),
        }
    })
}

/// Why a group is behind or in trouble.
#[derive(Debug, Clone, Copy)]
pub enum Cause<'a> {
    Condition(&'a Condition),
    NotRunning,
    CatchingUp,
    /// More arrives than it gets through, and nothing shows why.
    Outpaced,
    StaysBehind,
}

/// The first of its conditions that is a cause, or else what its lag is doing.
pub fn cause<'a>(subscription: &Subscription, conditions: &'a [Condition]) -> Option<Cause<'a>> {
    let group = subscription.group.facts;
    let first = conditions.iter().find(|condition| condition.about().is_cause);
    // Whatever a group is taken for, somebody should hear that its offsets are broken.
    let has_broken_offsets = conditions.iter().any(|condition| {
        matches!(condition.kind(), ConditionKind::NeverCommits | ConditionKind::CommitBeyondEnd)
    });
    let matters = subscription.facts.stall.is_some()
        || group.counts()
        || (group.is_live() && has_broken_offsets);
    let is_lagging = subscription.holds(Status::Lagging);
    if !matters {
        None
    } else if let Some(condition) = first {
        Some(Cause::Condition(condition))
    } else if group.away.is_some() && subscription.facts.behind {
        Some(Cause::NotRunning)
    } else if (is_lagging || subscription.is_far_behind()) && subscription.is_catching_up() {
        Some(Cause::CatchingUp)
    } else if is_lagging || subscription.facts.lag_grows {
        Some(Cause::Outpaced)
    } else {
        subscription.is_far_behind().then_some(Cause::StaysBehind)
    }
}
