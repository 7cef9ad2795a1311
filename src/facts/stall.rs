//! Tells a group that has stopped from one that is slow, quiet, held up or long gone.

use super::context::Context;
use crate::history::group::{ABANDONED, GroupHistory};
use crate::history::subscription::{MARKER, Subscription};
use crate::history::topic::{TopicHistory, offset};
use crate::history::trend::WINDOWS;
use crate::model::facts::Stall;
use crate::model::policy::GroupKind;
use crate::model::time::{DAY, Seconds};

/// A pause must be this many times the group's longest usual one.
const UNUSUAL: f64 = 3.0;
/// A sink commits when its file is full, however long that takes: it may hold this many steps.
const STEPS_IN_HAND: f64 = 1.5;
/// A group that has never been seen alive and is further behind than this was left long ago.
const LONG_AGO: Seconds = DAY;

/// The partitions of one topic on which a group makes no progress.
#[derive(Debug, Default)]
pub struct Standstill {
    pub stall: Option<Stall>,
    pub blocked_partition: Option<u32>,
    /// Lag that waits on partitions without a recent commit, stalled yet or not.
    pub idle_lag: u64,
}

pub fn abandoned(group: &GroupHistory, kind: GroupKind, context: &Context) -> bool {
    let steady = kind == GroupKind::Steady;
    let longest_pause =
        if steady { ABANDONED } else { ABANDONED.max(context.policy.advice.history.as_secs_f64()) };
    let long_dormant = group.dormant >= longest_pause;
    let never_alive = steady && !group.seen_alive && group.dormant >= context.window;
    let left_behind = |(name, subscription): (_, &Subscription)| {
        let Some(topic) = context.history.topics.get(name) else { return false };
        let lag = subscription
            .lags(topic)
            .flatten()
            .filter(|lag| *lag > MARKER)
            .fold(0, u64::saturating_add);
        let overtaken = (0..topic.ends.len()).any(|p| {
            offset(&subscription.committed, p)
                .is_some_and(|committed| topic.start(p) > Some(committed))
        });
        let a_long_way =
            topic.peaks.count().rate().is_some_and(|rate| lag as f64 > rate * LONG_AGO);
        overtaken || a_long_way || (long_dormant && lag > 0)
    };
    (long_dormant || never_alive) && group.subscriptions.iter().any(left_behind)
}

pub fn standstill(
    group: &GroupHistory,
    name: &str,
    subscription: &Subscription,
    topic: &TopicHistory,
    context: &Context,
) -> Standstill {
    let has_members = !group.members.is_empty();
    let running = has_members || !group.subscribes;
    let (longest_pause, in_hand) = if !group.seen_alive {
        (WINDOWS * context.window, 0.0)
    } else if running {
        (
            context.window.max(UNUSUAL * subscription.usual_pause),
            STEPS_IN_HAND * subscription.usual_step,
        )
    } else {
        (context.window, 0.0)
    };
    let mut found = Standstill::default();
    for (partition, lag) in subscription.lags(topic).enumerate() {
        let (Some(lag), Some(committed)) =
            (lag.filter(|lag| *lag > MARKER), offset(&subscription.committed, partition))
        else {
            continue;
        };
        let waited = match subscription.waits.get(partition) {
            Some(wait) => f64::from(wait.seconds),
            // It is not followed closely, so the age of what waits must do.
            None => topic
                .arrivals
                .of(partition, committed.saturating_add(1))
                .map_or(0.0, |arrival| group.dormant.min(context.now - arrival.by)),
        };
        if waited >= (context.window / 3.0).max(2.0 * subscription.usual_pause) {
            found.idle_lag = found.idle_lag.saturating_add(lag);
        }
        if waited < longest_pause || lag as f64 <= in_hand {
            continue;
        }
        let partition = partition as u32;
        if running && topic.blocked_at(partition as usize, committed) {
            found.blocked_partition.get_or_insert(partition);
            continue;
        }
        let stall = found.stall.get_or_insert_with(|| {
            let mut members = group.members.values();
            let owner = members
                .find(|member| member.assignment.get(name).is_some_and(|p| p.contains(&partition)));
            Stall {
                partitions: Vec::new(),
                host: owner.and_then(|member| member.host.clone()),
                seconds: waited,
            }
        });
        stall.partitions.push(partition);
    }
    found
}
