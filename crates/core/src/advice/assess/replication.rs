//! Resilience: partitions that are offline or short of replicas, and what one more failure would stop.

use std::collections::BTreeSet;

use super::Context;
use super::cluster::balance::UNEVEN;
use super::demand::Demand;
use crate::model::capacity::Replication;
use crate::model::condition::Condition;
use crate::model::evidence::Portion;
use crate::model::observation::PartitionLayout;
use crate::model::replicas::{ClusterReplicas, replication_factor};
use crate::model::service::Service;

pub fn of(demand: &Demand) -> Option<Replication> {
    let min_in_sync = demand.facts.config.and_then(|config| config.min_in_sync);
    of_layout(demand.name, demand.facts.layout.as_ref()?, min_in_sync, demand.context)
}

/// The counts, without those that mean nothing on the cluster's service.
pub fn of_layout(
    topic: &str,
    layout: &[PartitionLayout],
    min_in_sync: Option<u32>,
    context: &Context,
) -> Option<Replication> {
    let service = context.policy.service;
    if service.is_some_and(Service::hides_brokers) {
        return None;
    }
    let mut replication = count(topic, layout, min_in_sync, &context.facts.replicas);
    if !service.is_none_or(Service::tells_in_sync_replicas) {
        replication.at_min_in_sync = None;
        replication.below_min_in_sync = None;
        replication.stops_without.clear();
    }
    if service.is_some_and(Service::balances_itself) {
        replication.non_preferred_leaders = 0;
    }
    Some(replication)
}

fn count(
    topic: &str,
    layout: &[PartitionLayout],
    min_in_sync: Option<u32>,
    cluster: &ClusterReplicas,
) -> Replication {
    let mut counts = Replication { factor: replication_factor(layout), ..Replication::default() };
    let mut at_minimum = 0;
    let mut below_minimum = 0;
    let mut leaders = BTreeSet::new();
    let mut stops_without = BTreeSet::new();
    for (partition, index) in layout.iter().zip(0..) {
        let Some(leader) = partition.leader else {
            counts.offline += 1;
            continue;
        };
        leaders.insert(leader);
        // A replica that a reassignment is still copying is not missed, and can't lead yet.
        let copying = cluster.being_copied_to(topic, index).len();
        let replicas = partition.replicas.len().saturating_sub(copying);
        let in_sync = partition.in_sync.len();
        counts.under_replicated += u32::from(in_sync < replicas);
        let is_displaced = copying == 0 && partition.replicas.first() != Some(&leader);
        counts.non_preferred_leaders += u32::from(is_displaced);

        let mut minimum = min_in_sync.unwrap_or(1) as usize;
        if !cluster.strict_min_in_sync {
            minimum = minimum.min(replicas);
        }
        below_minimum += u32::from(in_sync < minimum);
        if in_sync == minimum {
            at_minimum += 1;
            stops_without.extend(&partition.in_sync);
        }
    }
    Replication {
        at_min_in_sync: min_in_sync.and(Some(at_minimum)),
        below_min_in_sync: min_in_sync.and(Some(below_minimum)),
        leading_brokers: leaders.len() as u32,
        stops_without: stops_without.into_iter().collect(),
        ..counts
    }
}

pub fn conditions(demand: &Demand, replication: Option<&Replication>) -> Vec<Condition> {
    let mut conditions = Vec::from_iter(uneven_spread(demand));
    let Some(replication) = replication else { return conditions };
    let some = |count: u32| (count > 0).then_some(Portion { count, of: demand.partitions() });
    conditions.extend(some(replication.offline).map(Condition::OfflinePartitions));
    if let Some(partitions) = replication.below_min_in_sync.and_then(some) {
        let minimum = demand.facts.config.and_then(|config| config.min_in_sync);
        let is_strict = demand.context.facts.replicas.strict_min_in_sync;
        conditions.push(match minimum.filter(|it| is_strict && *it > replication.factor) {
            Some(minimum) => Condition::TooFewReplicas { replicas: replication.factor, minimum },
            None => Condition::BelowMinInSync(partitions),
        });
    }
    if demand.context.policy.service.is_none_or(Service::tells_in_sync_replicas) {
        conditions.extend(some(replication.under_replicated).map(Condition::UnderReplicated));
    }
    // With one replica, being at the minimum says nothing that `single_replica` does not.
    if replication.factor == 1 {
        conditions.push(Condition::SingleReplica);
    } else {
        conditions.extend(replication.at_min_in_sync.and_then(some).map(Condition::AtMinInSync));
    }
    if !replication.stops_without.is_empty() {
        let brokers = replication.stops_without.as_slice().into();
        conditions.push(Condition::StopsOnBrokerLoss { brokers });
    }
    conditions.extend(some(replication.non_preferred_leaders).map(Condition::NonPreferredLeaders));
    conditions
}

/// A topic with fewer partitions than brokers is left alone: each broker leads one at most.
fn uneven_spread(demand: &Demand) -> Option<Condition> {
    let partitions = demand.partitions();
    let brokers = demand.context.brokers.filter(|brokers| (1..=partitions).contains(brokers))?;
    let most = partitions.div_ceil(brokers);
    let excess = f64::from(most) * f64::from(brokers) / f64::from(partitions) - 1.0;
    (excess >= UNEVEN).then_some(Condition::UnevenSpread { partitions, brokers })
}
