//! Resilience: partitions that are offline or short of replicas, and what one more failure would stop.

use std::collections::BTreeSet;

use super::cluster::balance::UNEVEN;
use super::demand::Demand;
use crate::model::capacity::Replication;
use crate::model::condition::Condition;
use crate::model::evidence::Portion;
use crate::model::observation::PartitionLayout;
use crate::model::service::Service;

/// The replicas of the partition with the fewest: a reassignment adds some to others for a while.
pub fn factor(layout: &[PartitionLayout]) -> u32 {
    let counts = layout.iter().map(|partition| partition.replicas.len() as u32);
    counts.filter(|count| *count > 0).min().unwrap_or(1)
}

/// The counts, without those that mean nothing on the cluster's service.
pub fn of(demand: &Demand) -> Option<Replication> {
    let service = demand.context.policy.service;
    if service.is_some_and(Service::hides_brokers) {
        return None;
    }
    let min_in_sync = demand.facts.config.and_then(|config| config.min_in_sync);
    let mut replication = count(demand.facts.layout.as_ref()?, min_in_sync);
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

fn count(layout: &[PartitionLayout], min_in_sync: Option<u32>) -> Replication {
    let online = || layout.iter().filter(|partition| partition.leader.is_some());
    let those =
        |test: &dyn Fn(&PartitionLayout) -> bool| online().filter(|p| test(p)).count() as u32;
    // Brokers ask for no more in-sync replicas than a partition has replicas.
    let least = |p: &PartitionLayout| (min_in_sync.unwrap_or(1) as usize).min(p.replicas.len());
    let at_the_edge = online().filter(|partition| partition.in_sync.len() == least(partition));
    let stops_without: BTreeSet<_> = at_the_edge.flat_map(|p| &p.in_sync).copied().collect();
    let leaders: BTreeSet<_> = layout.iter().filter_map(|partition| partition.leader).collect();
    Replication {
        factor: factor(layout),
        offline: (layout.len() - online().count()) as u32,
        under_replicated: those(&|p| p.in_sync.len() < p.replicas.len()),
        at_min_in_sync: min_in_sync.map(|_| those(&|p| p.in_sync.len() == least(p))),
        below_min_in_sync: min_in_sync.map(|_| those(&|p| p.in_sync.len() < least(p))),
        non_preferred_leaders: those(&|p| p.leader.as_ref() != p.replicas.first()),
        leading_brokers: leaders.len() as u32,
        stops_without: stops_without.into_iter().collect(),
    }
}

pub fn conditions(demand: &Demand, replication: Option<&Replication>) -> Vec<Condition> {
    let mut conditions = Vec::from_iter(uneven_spread(demand));
    let Some(replication) = replication else { return conditions };
    let some = |count: u32| (count > 0).then_some(Portion { count, of: demand.partitions() });
    conditions.extend(some(replication.offline).map(Condition::OfflinePartitions));
    conditions.extend(replication.below_min_in_sync.and_then(some).map(Condition::BelowMinInSync));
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
