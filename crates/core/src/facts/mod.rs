//! Turns the history and the estimates into facts: rates, lag, processing times and how each group is behaving.

mod context;
mod group;
mod lag;
mod processing;
mod progress;
mod retention;
mod role;
mod stall;
mod topic;
mod view;

use self::context::FactsContext;
use crate::cost::Estimator;
use crate::cost::group::GroupCost;
use crate::history::History;
use crate::model::NameMap;
use crate::model::facts::{BrokerFacts, Facts};
use crate::model::policy::Policy;

pub fn facts(history: &History, estimator: &Estimator, policy: &Policy) -> Facts {
    let context = FactsContext {
        history,
        policy,
        now: history.clock.now,
        window: policy.advice.peak_window.as_secs_f64(),
        interval: policy.sampling.interval.as_secs_f64(),
    };
    let seen = history.topics.iter().filter(|(_, topic)| topic.is_in_sight());
    let mut topics = NameMap::with_capacity(history.topics.len());
    topics.extend(seen.map(|(name, topic)| (name.clone(), topic::facts(name, topic, &context))));
    let unmeasured = GroupCost::default();
    let seen = history.groups.iter().filter(|(_, group)| group.gone.is_none());
    let mut groups = NameMap::with_capacity(history.groups.len());
    groups.extend(seen.map(|(name, group)| {
        let cost = estimator.groups.get(name).unwrap_or(&unmeasured);
        (name.clone(), group::facts(name, group, cost, &topics, &context))
    }));
    let brokers = (history.brokers.iter())
        .map(|(id, broker)| BrokerFacts {
            id: *id,
            rack: broker.rack.clone(),
            up: broker.seen == context.now,
        })
        .collect();
    Facts {
        time: history.latest.or(history.clock.wall).unwrap_or_default(),
        cluster_id: history.cluster_id.clone(),
        sampling: history.health.clone(),
        imported: history.imported,
        brokers,
        log_dirs: history.disks.log_dirs(),
        disk_rises: history.disks.rises(),
        replicas: history.replicas.known.clone(),
        topics,
        groups,
        groups_unread: history.groups_unread,
        resizes: Default::default(),
    }
}
