//! Holds the brokers' loads and the cluster's counts against their budgets.

use super::OpenTopic;
use crate::advice::assess::Context;
use crate::model::capacity::{BrokerLoad, Budget, CapacityPolicy, Load};
use crate::model::condition::Condition;
use crate::model::evidence::{Overrun, Portion, Resource};
use crate::model::policy::{Policy, is_internal_topic};
use crate::model::service::Service;

pub fn of(policy: &CapacityPolicy) -> Budget {
    let by_cores = |cores: u32| u64::from(cores).saturating_mul(policy.core_replicas);
    Budget {
        broker_replicas: policy.broker_replicas.min(policy.broker_cores.map_or(u64::MAX, by_cores)),
        cluster_replicas: policy.cluster_replicas,
        cluster_partitions: policy.cluster_partitions,
        broker_bytes_in_per_second: policy.broker_bandwidth.map(|bandwidth| bandwidth.0),
        broker_disk_bytes: policy.broker_disk.map(|disk| disk.0),
    }
}

/// The fewest brokers among which a load, with so many replicas, keeps to every budget.
pub fn brokers_for(load: &Load, replicas: u64, budget: &Budget) -> u32 {
    let ratio = |used: Option<f64>, allowed: Option<f64>| Some(used? / allowed?);
    let ratios = [
        Some(replicas as f64 / budget.broker_replicas as f64),
        ratio(load.peak_bytes_in_per_second, budget.broker_bytes_in_per_second),
        ratio(load.disk_bytes, budget.broker_disk_bytes),
    ];
    ratios.into_iter().flatten().fold(1.0, f64::max).ceil() as u32
}

/// Each budget that is exceeded now or, failing that, once the advice is applied.
pub fn conditions(
    brokers: &[BrokerLoad],
    total: &Load,
    topics: &[OpenTopic],
    context: &Context,
) -> Vec<Condition> {
    let policy = context.policy;
    let budget = of(&policy.capacity);
    let each_broker = |resource, allowed: Option<f64>, used: fn(&Load) -> Option<f64>| {
        let allowed = allowed?;
        let over = || brokers.iter().filter_map(|it| used(&it.load)).filter(|used| *used > allowed);
        let brokers = Some(Portion { count: over().count() as u32, of: brokers.len() as u32 });
        Some(Overrun { brokers, ..overrun(resource, over().reduce(f64::max)?, allowed, policy) })
    };
    let whole = |resource, allowed: Option<u64>, used: u64| {
        let allowed = allowed.filter(|allowed| used > *allowed)?;
        Some(overrun(resource, used as f64, allowed as f64, policy))
    };
    let now_or_after = |now: Option<Overrun>, after: Option<Overrun>| {
        now.or(after.map(|overrun| Overrun { after_advice: true, ..overrun }))
    };
    let broker_replicas = Some(budget.broker_replicas as f64);
    let cluster_replicas = Some(budget.cluster_replicas);
    let overruns = [
        now_or_after(
            each_broker(Resource::BrokerReplicas, broker_replicas, |it| Some(it.replicas as f64)),
            each_broker(Resource::BrokerReplicas, broker_replicas, |it| {
                Some(it.replicas_after as f64)
            }),
        ),
        now_or_after(
            whole(Resource::ClusterReplicas, cluster_replicas, total.replicas),
            whole(Resource::ClusterReplicas, cluster_replicas, total.replicas_after),
        ),
        each_broker(Resource::BrokerBandwidth, budget.broker_bytes_in_per_second, |it| {
            it.peak_bytes_in_per_second
        }),
        each_broker(Resource::BrokerDisk, budget.broker_disk_bytes, |it| it.disk_bytes),
    ];
    let overruns = overruns.into_iter().flatten().chain(partition_overruns(topics, context));
    overruns.map(|it| Condition::OverBudget(Box::new(it))).collect()
}

/// Services limit a cluster's partitions, however many replicas they keep of each. They do not count
/// Kafka's own topics.
fn partition_overruns(topics: &[OpenTopic], context: &Context) -> Vec<Overrun> {
    let policy = context.policy;
    let others = context.facts.replicas.other_layouts();
    let excluded = others.filter(|(name, _)| !is_internal_topic(name));
    let excluded: u64 = excluded.map(|(_, layout)| layout.len() as u64).sum();
    let check = |resource, allowed: Option<u64>, topics: Vec<&OpenTopic>, besides: u64| {
        let mut now = besides;
        let mut after = besides;
        for open in topics {
            let partitions = open.topic.demand.partitions();
            now += u64::from(partitions);
            after += u64::from(open.planned_partitions().max(partitions));
        }
        let allowed = allowed.filter(|allowed| after > *allowed)?;
        let after_advice = now <= allowed;
        let used = if after_advice { after } else { now };
        Some(Overrun { after_advice, ..overrun(resource, used as f64, allowed as f64, policy) })
    };
    let all = topics.iter().collect();
    let compacted = topics.iter().filter(|open| open.topic.demand.is_compacted()).collect();
    let overruns = [
        check(Resource::ClusterPartitions, policy.capacity.cluster_partitions, all, excluded),
        check(Resource::CompactedPartitions, policy.capacity.compacted_partitions, compacted, 0),
    ];
    overruns.into_iter().flatten().collect()
}

fn overrun(resource: Resource, used: f64, allowed: f64, policy: &Policy) -> Overrun {
    let mut of_service = policy.service.into_iter().flat_map(Service::budgets);
    let default = of_service.find(|it| it.key == resource.into_str() && it.value as f64 == allowed);
    let default_of = default.map(|budget| budget.of);
    Overrun { resource, used, allowed, after_advice: false, brokers: None, default_of }
}
