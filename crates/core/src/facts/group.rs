//! A group's workers, and its lag, rate and processing time on each of its topics.

use super::context::FactsContext;
use super::stall::SubscriptionView;
use super::topic::least_share;
use super::{lag, role};
use crate::cost::client::Doubt;
use crate::cost::group::GroupCost;
use crate::cost::measured::Measured;
use crate::cost::params::probe::FASTEST;
use crate::cost::subscription::SubscriptionCost;
use crate::cost::worker::Worker;
use crate::history::group::GroupHistory;
use crate::history::subscription::{Jump, Subscription, is_beyond_end};
use crate::history::topic::offset;
use crate::history::trend::WINDOWS;
use crate::model::client_metrics::ClientMetric;
use crate::model::facts::{
    Anomalies, Basis, GroupFacts, Load, ProcessingTime, Slowed, SubscriptionFacts, TopicFacts,
    Unclear,
};
use crate::model::observation::GroupState;
use crate::model::policy::{GroupRule, Parallelism};
use crate::model::time::{DAY, Seconds};
use crate::model::{Assigned, Name, NameMap};

/// The processing time can't exceed the residence time by much. It can by some, since librdkafka
/// commits a message as it hands it over: hence a factor and a generous allowance.
const RESIDENCE_FACTOR: f64 = 2.0;
const RESIDENCE_ALLOWANCE: Seconds = 30.0;

pub fn facts(
    name: &str,
    group: &GroupHistory,
    cost: &GroupCost,
    topics: &NameMap<TopicFacts>,
    context: &FactsContext,
) -> GroupFacts {
    let rule = context.policy.group(name);
    let members = group.members.len() as u32;
    let idle =
        group.members.values().filter(|member| member.assignment.values().all(Assigned::is_empty));
    let (idle, expected) = (idle.count() as u32, role::of(name, group, rule, context));
    let mut facts = GroupFacts {
        state: group.state,
        members,
        // Where none has a partition, their assignments could not be read.
        idle_members: if group.state == GroupState::Stable && idle < members { idle } else { 0 },
        role: expected.role,
        kind: expected.kind,
        away: Some(group.dormant).filter(|seconds| *seconds >= context.window),
        patience: expected.patience,
        abandoned: expected.abandoned,
        rebalancing: group.rebalances.storm(context.now, context.window),
        left_topics: (group.subscriptions.iter())
            .filter(|(name, subscription)| subscription.left && topics.contains_key(name))
            .map(|(name, _)| name.clone())
            .collect(),
        stale: context.is_stale(group.accounted),
        workers: workers(group, cost, rule, context),
        parallelism: group.parallelism(rule),
        shares_partitions: group.is_share_group(),
        unknown_workers: group.seen_alive && !group.subscribes && cost.workers.is_empty(),
        blind: cost.workers.iter().any(|worker| worker.commits.blind),
        mixed_load: backlog_load(cost, topics)
            .or_else(|| {
                cost.watch.mixed_load(|name| topics.get(name)?.window_rate, group.reads().count())
            })
            .map(Box::new),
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
        let assigned: Vec<_> = (cost.workers.iter())
            .filter_map(|worker| Some((worker, worker.id.assignment.get(name)?)))
            .collect();
        let view =
            SubscriptionView { group, expected, max_pause, name, subscription, topic, context };
        let evidence = cost.subscriptions.get(name).map(Box::as_ref);
        let mut on_topic = costs(&view, cost, evidence, &assigned);
        if !facts.stale && !context.is_stale(topic.read) {
            progress(&mut on_topic, &view);
        }
        Some((name.clone(), on_topic))
    };
    facts.topics.extend(group.reads().filter_map(on_topic));
    facts
}

fn dropped_metric((metric, doubt): (ClientMetric, Doubt)) -> String {
    let why = match doubt {
        Doubt::Backlog => {
            "it showed idle time during a backlog, so the work is done on other threads".to_owned()
        }
        Doubt::TooManyThreads { threads, members } => format!(
            "{threads} threads report it, and the group has {members}. If another cluster has a group of this name, set prometheus.client_selector"
        ),
        Doubt::OverFull => "it is above 1, and must be a share of each worker's time".to_owned(),
    };
    format!("{} is not used: {why}.", metric.described())
}

fn workers(
    group: &GroupHistory,
    cost: &GroupCost,
    rule: &GroupRule,
    context: &FactsContext,
) -> Option<u32> {
    let parallelism = group.parallelism(rule);
    let count = match (group.members.is_empty(), parallelism) {
        (false, Parallelism::Member) => group.most_members.0,
        (false, Parallelism::Partition) => cost.worker_count(),
        (true, _)
            if group.seen_alive
                && !group.subscribes
                && group.dormant < WINDOWS * context.window =>
        {
            rule.consumers
                .filter(|_| parallelism == Parallelism::Member)
                .unwrap_or(cost.worker_count())
        }
        (true, _) => 0,
    };
    (count > 0).then_some(count)
}

/// However the costs divide between the topics, traffic that has at least `k` times the messages of
/// every topic takes at least `k` times as long.
fn backlog_load(cost: &GroupCost, topics: &NameMap<TopicFacts>) -> Option<Load> {
    let mix = cost.mix.as_ref()?;
    let rates =
        mix.work.topics().iter().map(|(name, done)| Some(topics.get(name)?.window_rate? / done));
    let rates: Vec<f64> = rates.collect::<Option<_>>()?;
    let (least, most) =
        (rates.iter().copied().reduce(f64::min)?, rates.iter().copied().reduce(f64::max)?);
    let busy = mix.expected();
    /// Beyond this ratio between topics, the present mix is too unlike the measured one.
    const SIMILAR: f64 = 1.5;
    Some(Load {
        lower: least * busy.least,
        estimate: (most <= least * SIMILAR).then(|| (least + most) / 2.0 * busy.likely),
        upper: None,
    })
}

/// What holds even while the group can't be read. `assigned` has the workers with partitions of the topic.
fn costs(
    view: &SubscriptionView,
    cost: &GroupCost,
    evidence: Option<&SubscriptionCost>,
    assigned: &[(&Worker, &Assigned)],
) -> SubscriptionFacts {
    let SubscriptionView { name, subscription, topic, context, .. } = *view;
    let time = |measured: Measured| ProcessingTime {
        basis: measured.basis(),
        lower: Some(measured.lower).filter(|lower| *lower > 0.0),
        estimate: measured.estimate,
        upper: Some(measured.upper),
        age: Some((context.now - measured.time).max(0.0).round()),
    };
    let mut processing = evidence.and_then(SubscriptionCost::present).map(time);
    if let Some(bound) = processing.as_mut().filter(|time| time.basis == Basis::Bound)
        && let Some(residence) = lag::residence(subscription, context)
    {
        bound.upper =
            bound.upper.map(|upper| upper.min(RESIDENCE_FACTOR * residence + RESIDENCE_ALLOWANCE));
    }
    let workers = || assigned.iter().map(|(worker, _)| worker);
    let busiest = (assigned.iter())
        .map(|(worker, partitions)| topic.received.by(partitions) / f64::from(worker.id.threads));
    let unclear = if workers().any(|worker| worker.backlog.beyond_history()) {
        Some(Unclear::OldBacklog)
    } else if workers().any(|worker| worker.id.assignment.len() > 1) {
        Some(Unclear::SharedWorkers)
    } else if workers()
        .any(|worker| worker.id.rate(&context.history.topics, context.window) > FASTEST)
    {
        Some(Unclear::TooCheap)
    } else {
        cost.watch.unclear(name)
    };
    // A slow spell that has not been seen again within a day is no longer news.
    let recent = processing.and_then(|time| time.age).is_some_and(|age| age < DAY);
    let slowed = evidence.and_then(SubscriptionCost::slowdown).map(|slowdown| Slowed {
        before: time(slowdown.before),
        for_seconds: context.now - slowdown.since,
        proven: slowdown.proven,
    });
    let before = slowed.filter(|_| !recent).map(|slowed| slowed.before);
    SubscriptionFacts {
        processing: before.or(processing).map(Box::new),
        unclear: unclear.filter(|_| processing.is_none_or(|time| time.estimate.is_none())),
        slowed: slowed.filter(|_| recent).map(Box::new),
        downstream_limit: evidence.and_then(SubscriptionCost::downstream_limit),
        commit_spacing: subscription.usual_pause,
        busiest_share: least_share(topic, busiest.fold(0.0, f64::max)),
        ..SubscriptionFacts::default()
    }
}

fn progress(facts: &mut SubscriptionFacts, view: &SubscriptionView) {
    let SubscriptionView { group, subscription, topic, context, .. } = *view;
    let position = subscription.lag(topic, context.now);
    let standstill = view.standstill();
    let latest = lag::latest(subscription, context);
    let lately = |jump: Option<&Jump>| {
        jump.filter(|jump| context.now - jump.at < WINDOWS * context.window)
            .map(|jump| jump.messages)
    };
    let lost = |p| {
        let passed = topic.start(p)?.saturating_sub(offset(&subscription.committed, p)?);
        u64::try_from(passed).ok().filter(|passed| *passed > subscription.resting_lag(p))
    };
    let beyond_end =
        |p: &usize| subscription.beyond_end && is_beyond_end(&subscription.committed, topic, *p);

    facts.lags = subscription.lags(topic).collect();
    facts.lag = position.messages;
    facts.lag_seconds = position.messages.map(|_| position.age.max(0.0));
    facts.lag_seconds_at_least = position.age_unknown;
    let stands = standstill.stall.is_some() || group.dormant >= context.window;
    let ageing = if stands { Some(1.0) } else { lag::ageing(subscription, context) };
    facts.lag_seconds_growth = ageing.filter(|_| !position.age_unknown);
    facts.lost_messages = (0..topic.ends.len()).filter_map(lost).fold(0, u64::saturating_add);
    facts.rate = latest.map(|bucket| bucket.rate());
    facts.residence = lag::residence(subscription, context);
    facts.behind = position.age > 2.0 * lag::AGE_NOISE.max(subscription.usual_pause);
    facts.catch_up = match (position.messages, latest) {
        (Some(_), Some(_)) if !facts.behind => Some(0.0),
        (Some(lag), Some(latest)) => lag::catch_up(lag, latest, topic),
        _ => None,
    };
    facts.lag_grows = position
        .messages
        .is_some_and(|lag| lag::grows(subscription, group, lag, standstill.idle_lag, context));
    facts.falling_behind = facts.behind
        && position.messages.is_some_and(|lag| lag::is_high(subscription, lag, context));
    facts.interrupted =
        context.now - group.absent < 2.0 * context.window && group.dormant < 2.0 * context.window;
    facts.stall = standstill.stall.map(Box::new);
    facts.blocked_partition = standstill.blocked_partition;
    facts.never_commits = standstill.never_commits;
    let anomalies = Anomalies {
        unowned: standstill.unowned,
        beyond_end: (0..topic.ends.len()).filter(beyond_end).map(|p| p as u32).collect(),
        rewound: lately(subscription.rewound.as_deref()),
        skipped: lately(subscription.skipped.as_deref()),
    };
    facts.anomalies = (anomalies != Anomalies::default()).then(|| Box::new(anomalies));
}
