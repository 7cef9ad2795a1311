//! A group's members and workers, and its facts on each of its topics.

use super::context::FactsContext;
use super::view::SubscriptionView;
use super::{processing, progress, role};
use crate::cost::client::Rejection;
use crate::cost::group::GroupCost;
use crate::history::group::GroupHistory;
use crate::history::subscription::Subscription;
use crate::history::trend::WINDOWS;
use crate::model::bounds::Bounds;
use crate::model::client_metrics::ClientMetric;
use crate::model::facts::{GroupFacts, TopicFacts};
use crate::model::observation::{GroupState, Member};
use crate::model::policy::{GroupRule, Parallelism};
use crate::model::usual::Outlook;
use crate::model::{Assigned, Name, NameMap};

pub fn facts(
    name: &str,
    group: &GroupHistory,
    cost: &GroupCost,
    topics: &NameMap<TopicFacts>,
    context: &FactsContext,
) -> GroupFacts {
    let rule = context.policy.group(name);
    let expected = role::of(name, group, rule, context);
    let window_rate = |name: &Name| topics.get(name)?.window_rate;
    let limits = cost.limits.as_ref();
    let mut facts = GroupFacts {
        state: group.state,
        group_type: group.group_type,
        members: group.members.len() as u32,
        members_for: context.now - group.reassigned,
        assigns_itself: group.seen_alive && !group.subscribes,
        // A member's id begins with its client id, which Streams makes from the thread's name.
        has_stream_threads: group.last_members.iter().any(|id| id.contains("-StreamThread-")),
        idle_members: idle_members(group),
        stand_ins: group.members.values().filter(|it| it.is_stand_in()).count() as u32,
        role: expected.role,
        kind: expected.kind,
        away: Some(group.dormant).filter(|seconds| *seconds >= context.window),
        patience: expected.patience,
        abandoned: expected.abandoned,
        outlook: expected.outlook,
        pauses: group.usual.as_ref().map(|usual| usual.pauses.clone()).unwrap_or_default(),
        behind_as_usual: is_behind_as_usual(group, expected.outlook),
        may_have_stopped: expected.may_have_stopped,
        successor: group.successor.clone(),
        rebalancing: group.rebalances.storm(context.now, context.window),
        left_topics: (group.subscriptions.iter())
            .filter(|(name, subscription)| subscription.left && topics.contains_key(name))
            .map(|(name, _)| name.clone())
            .collect(),
        stale: context.is_stale(group.accounted),
        workers: workers(group, cost, rule, context),
        parallelism: cost.parallelism(group, rule),
        one_at_a_time: !group.members.is_empty() && group.commits_when_done(name),
        shares_partitions: group.is_share_group(),
        unknown_workers: group.seen_alive && !group.subscribes && cost.workers.is_empty(),
        blind: cost.workers.iter().any(|worker| worker.commits.blind),
        mixed_load: backlog_load(cost, topics)
            .or_else(|| cost.probes.mixed_load(window_rate, group.reads().count()))
            .map(Box::new),
        more_consumers: cost.more_consumers(),
        measured_counts: limits.map(|it| it.curve.worker_counts()).unwrap_or_default(),
        dropped_metric: cost
            .client
            .as_ref()
            .and_then(|client| client.dropped())
            .map(|dropped| dropped_metric(dropped).into()),
        topics: NameMap::with_capacity(group.subscriptions.len()),
    };
    let max_pause = rule.max_pause.map(|pause| pause.as_secs_f64());
    let on_topic = |(name, subscription): (&Name, &Subscription)| {
        let topic = context.history.topics.get(name).filter(|topic| topic.is_in_sight())?;
        let view = SubscriptionView {
            group,
            expected,
            max_pause,
            declared_kind: rule.kind(),
            name,
            subscription,
            topic,
            context,
        };
        let mut on_topic = processing::facts(&view, cost);
        if context.is_last_known(group.accounted) && context.is_last_known(topic.read) {
            progress::add_to(&mut on_topic, &view);
        } else if group.seen_alive {
            // Not knowing is no cure.
            on_topic.stall = view.standstill().stall.map(Box::new);
        }
        Some((name.clone(), on_topic))
    };
    facts.topics.extend(group.reads().filter_map(on_topic));
    facts
}

fn is_behind_as_usual(group: &GroupHistory, outlook: Outlook) -> bool {
    let is_usual = matches!(outlook, Outlook::Usual { .. });
    group.usual.as_ref().is_some_and(|usual| usual.catching_up || (is_usual && usual.waited > 0.0))
}

fn idle_members(group: &GroupHistory) -> u32 {
    let is_idle = |member: &&Member| member.assignment.values().all(Assigned::is_empty);
    let idle = group.members.values().filter(is_idle).count();
    // Where no member has a partition, their assignments could not be read.
    if group.state == GroupState::Stable && idle < group.members.len() { idle as u32 } else { 0 }
}

fn dropped_metric((metric, rejection): (ClientMetric, Rejection)) -> String {
    let why = match rejection {
        Rejection::Backlog => {
            "it showed idle time during a backlog, so the work is done on other threads".to_owned()
        }
        Rejection::TooManyThreads { threads, members } => format!(
            "{threads} threads report it, and the group has {members}. If another cluster has a group of this name, set prometheus.client_selector"
        ),
        Rejection::OverFull => {
            "it is above 1, and must be a share of each worker's time".to_owned()
        }
    };
    format!("{} is not used: {why}.", metric.described())
}

fn workers(
    group: &GroupHistory,
    cost: &GroupCost,
    rule: &GroupRule,
    context: &FactsContext,
) -> Option<u32> {
    let has_members = !group.members.is_empty();
    let runs_without_members =
        group.seen_alive && !group.subscribes && group.dormant < WINDOWS * context.window;
    let count = match cost.parallelism(group, rule) {
        _ if !has_members && !runs_without_members => 0,
        Parallelism::Partition => cost.worker_count(),
        Parallelism::Member if has_members => group.most_members.0,
        Parallelism::Member => rule.consumers.unwrap_or(cost.worker_count()),
    };
    (count > 0).then_some(count)
}

/// However the time divides between the topics, traffic that has at least `k` times the messages of
/// every topic takes at least `k` times as long.
fn backlog_load(cost: &GroupCost, topics: &NameMap<TopicFacts>) -> Option<Bounds> {
    let mix = cost.mix.as_ref()?;
    let rates =
        mix.work.topics().iter().map(|(name, done)| Some(topics.get(name)?.window_rate? / done));
    let rates: Vec<f64> = rates.collect::<Option<_>>()?;
    let (least, most) =
        (rates.iter().copied().reduce(f64::min)?, rates.iter().copied().reduce(f64::max)?);
    let busy = mix.expected();
    /// Beyond this ratio between topics, the present mix is too unlike the measured one.
    const SIMILAR: f64 = 1.5;
    Some(Bounds {
        lower: busy.lower.map(|seconds| least * seconds),
        estimate: (most <= least * SIMILAR).then(|| (least + most) / 2.0 * busy.likely_or_least()),
        upper: None,
    })
}
