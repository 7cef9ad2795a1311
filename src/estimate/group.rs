//! A group's workers, and its lag, rate and processing time on each of its topics.

use std::collections::BTreeMap;

use super::topic::least_share;
use super::{Context, lag, stall};
use crate::history::consumer::{Consumer, Jump};
use crate::history::cost::Measured;
use crate::history::group::GroupHistory;
use crate::history::probe;
use crate::history::topic::{TopicHistory, offset};
use crate::history::trend::WINDOWS;
use crate::model::Name;
use crate::model::facts::{
    Basis, ConsumerFacts, GroupFacts, Load, ProcessingTime, Slowed, TopicFacts, Unclear,
};
use crate::model::observation::GroupState;
use crate::model::policy::{GroupKind, GroupRule, Parallelism};
use crate::model::time::{DAY, Seconds};

/// The processing time can't exceed the residence time by much. It can by some, since librdkafka
/// commits a message as it hands it over: hence a factor and a generous allowance.
const RESIDENCE_FACTOR: f64 = 2.0;
const RESIDENCE_ALLOWANCE: Seconds = 30.0;

pub fn facts(
    name: &str,
    group: &GroupHistory,
    topics: &BTreeMap<Name, TopicFacts>,
    context: &Context,
) -> GroupFacts {
    let rule = context.policy.group(name);
    let members = group.members.len() as u32;
    let idle =
        group.members.values().filter(|member| member.assignment.values().all(Vec::is_empty));
    let mut facts = GroupFacts {
        state: group.state,
        members,
        idle_members: if group.state == GroupState::Stable { idle.count() as u32 } else { 0 },
        abandoned: stall::abandoned(group, rule.kind, context),
        stale: context.is_stale(group.accounted),
        workers: workers(group, rule, context),
        unknown_workers: group.seen_alive && !group.subscribes && group.workers.is_empty(),
        blind: group.workers.iter().any(|worker| worker.blind),
        mixed_load: mixed_load(group, topics),
        topics: BTreeMap::new(),
    };
    let may_be_absent = facts.abandoned || (members == 0 && rule.kind != GroupKind::Steady);
    for (name, consumer) in group.consumers.iter().filter(|(name, _)| topics.contains_key(*name)) {
        let topic = &context.history.topics[name];
        let mut on_topic = costs(group, name, consumer, topic, context);
        if !facts.stale && !context.is_stale(topic.read) {
            progress(&mut on_topic, group, name, consumer, topic, context);
            on_topic.stall.take_if(|_| may_be_absent);
        }
        facts.topics.insert(name.clone(), on_topic);
    }
    facts
}

fn workers(group: &GroupHistory, rule: &GroupRule, context: &Context) -> Option<u32> {
    let mustered = group.workers.iter().map(|worker| worker.threads).sum();
    let count = match (group.members.is_empty(), rule.parallelism) {
        (false, Parallelism::Member) => group.most_members.0,
        (false, Parallelism::Partition) => mustered,
        (true, _)
            if group.seen_alive
                && !group.subscribes
                && group.dormant < WINDOWS * context.window =>
        {
            rule.consumers.filter(|_| rule.parallelism == Parallelism::Member).unwrap_or(mustered)
        }
        (true, _) => 0,
    };
    (count > 0).then_some(count)
}

/// However the costs divide between the topics, traffic that has at least `k` times the messages of
/// every topic takes at least `k` times as long.
fn mixed_load(group: &GroupHistory, topics: &BTreeMap<Name, TopicFacts>) -> Option<Load> {
    let mix = group.mix.as_ref()?;
    let rates = mix.work.0.iter().map(|(name, done)| Some(topics.get(name)?.window_rate? / done));
    let rates: Vec<f64> = rates.collect::<Option<_>>()?;
    let (least, most) =
        (rates.iter().copied().reduce(f64::min)?, rates.iter().copied().reduce(f64::max)?);
    let busy = mix.expected();
    /// Beyond this ratio between topics, the present mix is too unlike the measured one.
    const SIMILAR: f64 = 1.5;
    Some(Load {
        lower: least * busy.least,
        estimate: (most <= least * SIMILAR).then(|| (least + most) / 2.0 * busy.likely),
    })
}

/// What holds even while the group can't be read.
fn costs(
    group: &GroupHistory,
    name: &str,
    consumer: &Consumer,
    topic: &TopicHistory,
    context: &Context,
) -> ConsumerFacts {
    let time = |measured: Measured| ProcessingTime {
        basis: measured.basis,
        lower: Some(measured.lower).filter(|lower| *lower > 0.0),
        estimate: measured.estimate,
        upper: Some(measured.upper),
        age: Some((context.now - measured.time).max(0.0).round()),
    };
    let mut processing = consumer.cost.present().map(time);
    if let Some(bound) = processing.as_mut().filter(|time| time.basis == Basis::Bound)
        && let Some(residence) = lag::residence(consumer, context)
    {
        bound.upper =
            bound.upper.map(|upper| upper.min(RESIDENCE_FACTOR * residence + RESIDENCE_ALLOWANCE));
    }
    let workers = || group.workers.iter().filter(|worker| worker.assignment.contains_key(name));
    let received = |partitions: &Vec<u32>| {
        partitions.iter().filter_map(|p| topic.received.get(*p as usize)).sum::<f64>()
    };
    let busiest =
        workers().map(|worker| received(&worker.assignment[name]) / f64::from(worker.threads));
    let unclear = if workers().any(|worker| worker.backlog.beyond_history()) {
        Some(Unclear::OldBacklog)
    } else if workers().any(|worker| worker.assignment.len() > 1) {
        Some(Unclear::SharedWorkers)
    } else if probe::workers(group, name, topic, context.window)
        .first()
        .is_some_and(|(_, rate)| *rate > probe::FASTEST)
    {
        Some(Unclear::TooCheap)
    } else {
        consumer.study.as_ref().and_then(|study| study.unclear)
    };
    // A slow spell that has not been seen again within a day is no longer news.
    let recent = processing.and_then(|time| time.age).is_some_and(|age| age < DAY);
    let slowed = consumer.cost.slowed().map(|slowdown| Slowed {
        before: time(slowdown.before),
        for_seconds: context.now - slowdown.since,
        proven: slowdown.proven,
    });
    ConsumerFacts {
        processing: if recent {
            processing
        } else {
            slowed.map(|slowed| slowed.before).or(processing)
        },
        unclear: unclear.filter(|_| processing.is_none_or(|time| time.estimate.is_none())),
        slowed: slowed.filter(|_| recent),
        downstream_limit: consumer.cost.downstream_limit(),
        busiest_share: least_share(topic, busiest.fold(0.0, f64::max)),
        ..ConsumerFacts::default()
    }
}

fn progress(
    facts: &mut ConsumerFacts,
    group: &GroupHistory,
    name: &str,
    consumer: &Consumer,
    topic: &TopicHistory,
    context: &Context,
) {
    let position = consumer.position(topic, context.now);
    let standstill = stall::standstill(group, name, consumer, topic, context);
    let latest = lag::latest(consumer, context);
    let lately = |jump: Option<Jump>| {
        jump.filter(|jump| context.now - jump.at < WINDOWS * context.window)
            .map(|jump| jump.messages)
    };
    let lost =
        |p| u64::try_from(topic.start(p)?.saturating_sub(offset(&consumer.committed, p)?)).ok();

    facts.lags = consumer.lags(topic).collect();
    facts.lag = position.lag;
    facts.largest_lag = facts.lags.iter().copied().max().flatten();
    facts.lag_seconds = position.lag.map(|_| position.age.max(0.0));
    facts.lag_seconds_growth = lag::ageing(consumer, context).filter(|_| !position.age_unknown);
    facts.lost_messages = (0..topic.ends.len()).filter_map(lost).fold(0, u64::saturating_add);
    facts.rate = latest.map(|slice| slice.rate());
    facts.residence = lag::residence(consumer, context);
    facts.behind = position.age > 2.0 * lag::AGE_NOISE.max(consumer.usual_pause);
    facts.catch_up = match (position.lag, latest) {
        (Some(_), Some(_)) if !facts.behind => Some(0.0),
        (Some(lag), Some(latest)) => lag::catch_up(lag, latest, topic),
        _ => None,
    };
    facts.lag_grows = position
        .lag
        .is_some_and(|lag| lag::grows(consumer, group.absent, lag, standstill.idle_lag, context));
    facts.falling_behind =
        facts.behind && position.lag.is_some_and(|lag| lag::is_high(consumer, lag, context));
    facts.interrupted =
        context.now - group.absent < 2.0 * context.window && group.dormant < 2.0 * context.window;
    facts.stall = standstill.stall;
    facts.blocked_partition = standstill.blocked_partition;
    facts.rewound = lately(consumer.rewound);
    facts.skipped = lately(consumer.skipped);
}
