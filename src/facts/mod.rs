//! Turns the history and the estimates into facts: rates, lag, processing times and how each group is behaving.

mod context;
mod group;
mod lag;
mod role;
mod stall;
mod topic;

use self::context::Context;
use crate::cost::Estimator;
use crate::cost::group::GroupCost;
use crate::history::History;
use crate::history::index::TopicIndex;
use crate::model::facts::{BrokerFacts, Facts};
use crate::model::policy::Policy;

pub fn facts(history: &History, estimator: &Estimator, policy: &Policy) -> Facts {
    let context = Context {
        history,
        topics: TopicIndex::new(&history.topics),
        policy,
        now: history.clock.now,
        window: policy.advice.peak_window.as_secs_f64(),
        interval: policy.sampling.interval.as_secs_f64(),
    };
    let topics = (history.topics.iter())
        .filter(|(_, topic)| topic.gone.is_none() && !topic.ends.is_empty())
        .map(|(name, topic)| (name.clone(), topic::facts(name, topic, &context)))
        .collect();
    let unmeasured = GroupCost::default();
    let cost = |name| estimator.groups.get(name).unwrap_or(&unmeasured);
    let groups = (history.groups.iter())
        .filter(|(_, group)| group.gone.is_none())
        .map(|(name, group)| {
            (name.clone(), group::facts(name, group, cost(name), &topics, &context))
        })
        .collect();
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
        topics,
        groups,
        groups_unread: history.groups_unread,
    }
}
