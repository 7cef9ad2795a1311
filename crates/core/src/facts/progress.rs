//! How a group is getting on with one topic: its lag, its rate, and what is amiss with its offsets.

use std::collections::BTreeSet;

use super::view::SubscriptionView;
use super::{lag, retention};
use crate::history::losses::Jump;
use crate::history::subscription::is_beyond_end;
use crate::history::topic::offset;
use crate::history::trend::WINDOWS;
use crate::model::facts::{Anomalies, Role, SubscriptionFacts};

/// Adds what only a fresh read can say.
pub fn add_to(facts: &mut SubscriptionFacts, view: &SubscriptionView) {
    let SubscriptionView { group, subscription, topic, context, .. } = *view;
    let position = subscription.lag(topic, context.now);
    let standstill = view.standstill();
    let latest = lag::latest(subscription, context);

    facts.owned = owned(view);
    facts.lags = subscription.lags(topic).collect();
    facts.lag = position.messages;
    let estimate = if position.age_unknown { retention::estimated_age(view) } else { None };
    let age = estimate.unwrap_or(0.0).max(position.age);
    facts.lag_seconds = position.messages.map(|_| age);
    facts.lag_seconds_estimated = estimate.is_some();
    facts.lag_seconds_at_least = position.age_unknown && estimate.is_none();
    let stands = standstill.stall.is_some() || group.dormant >= context.window;
    facts.lag_seconds_growth = match (position.age_unknown, estimate) {
        (true, None) => None,
        _ if stands => Some(1.0),
        (true, Some(_)) => retention::ageing_by_rates(view),
        (false, _) => lag::ageing(subscription, context),
    };
    // Until a group shows life, it may be one that was given up long ago.
    let expected = view.expected;
    if group.seen_alive || expected.role != Role::Unknown || expected.may_have_stopped {
        facts.lost_messages = lost_messages(view);
    }
    facts.closing = retention::closing(view).map(Box::new);
    facts.rate = latest.map(|bucket| bucket.rate());
    facts.residence = lag::residence(subscription, context);
    facts.behind = position.age > 2.0 * lag::AGE_NOISE.max(subscription.usual_pause);
    if let Some(lag) = position.messages {
        facts.catch_up = latest.and_then(|latest| {
            if facts.behind { lag::catch_up(lag, latest, topic) } else { Some(0.0) }
        });
        facts.lag_grows = lag::grows(view, lag, standstill.idle_lag);
        facts.falling_behind = facts.behind && lag::is_high(subscription, lag, context);
    }
    facts.interrupted =
        context.now - group.absent < 2.0 * context.window && group.dormant < 2.0 * context.window;
    facts.stall = standstill.stall.map(Box::new);
    facts.blocked_partition = standstill.blocked_partition;
    facts.never_commits = standstill.never_commits;
    facts.only_holds_back = view.only_holds_back();
    let anomalies = anomalies(view, standstill.unowned);
    facts.anomalies = (anomalies != Anomalies::default()).then(|| Box::new(anomalies));
}

fn owned(view: &SubscriptionView) -> u32 {
    let assigned =
        view.group.members.values().filter_map(|member| member.assignment.get(view.name));
    // The members of a share group may have the same partition.
    if view.group.is_share_group() {
        return assigned.flatten().collect::<BTreeSet<_>>().len() as u32;
    }
    assigned.map(|partitions| partitions.len() as u32).sum()
}

/// The messages between the group's commits and the starts of the logs.
fn lost_messages(view: &SubscriptionView) -> u64 {
    let SubscriptionView { subscription, topic, .. } = *view;
    let lost = |partition| {
        let committed = offset(&subscription.committed, partition)?;
        let passed = u64::try_from(topic.start(partition)?.saturating_sub(committed)).ok()?;
        (passed > subscription.resting_lag(partition)).then_some(passed)
    };
    (0..topic.ends.len()).filter_map(lost).fold(0, u64::saturating_add)
}

fn anomalies(view: &SubscriptionView, unowned: Vec<u32>) -> Anomalies {
    let SubscriptionView { subscription, topic, context, .. } = *view;
    let if_recent = |jump: Option<&Jump>| {
        let recent = jump.filter(|jump| context.now - jump.at < WINDOWS * context.window);
        recent.map(|jump| jump.messages)
    };
    let beyond_end = (0..topic.ends.len()).filter(|partition| {
        subscription.beyond_end && is_beyond_end(&subscription.committed, topic, *partition)
    });
    Anomalies {
        unowned,
        beyond_end: beyond_end.map(|partition| partition as u32).collect(),
        rewound: if_recent(subscription.rewound.as_deref()),
        skipped: if_recent(subscription.skipped.as_deref()),
        lost: subscription.losses.latest.as_ref().map(|loss| loss.messages),
    }
}
