//! All that is concluded about the cluster as a whole.

pub mod balance;
mod brokers;
mod budget;
mod disks;
mod other_topics;
mod remedy;
mod savings;
mod swarms;

use self::brokers::Loads;
pub use self::remedy::{ClusterPlan, ClusterRemedy};
pub use self::savings::{SpareConsumers, spare_consumers};
use super::{Acceptances, Context, TopicAssessment};
use crate::model::capacity::{BrokerLoad, ClusterCapacity};
use crate::model::condition::Condition;
use crate::model::facts::LinkHealth;
use crate::model::policy::Policy;
use crate::model::service::Service;

/// A topic as the cluster counts it: without the advice that is accepted, which won't be followed.
pub struct OpenTopic<'t, 'a> {
    pub topic: &'t TopicAssessment<'a>,
    pub accepted: &'t Acceptances<'a>,
}

impl OpenTopic<'_, '_> {
    /// The partitions that it has once its remedies are applied.
    pub fn planned_partitions(&self) -> u32 {
        let mut open = self.topic.remedies.iter().filter(|it| !self.accepted.covers_remedy(it));
        open.find_map(|remedy| remedy.partitions()).unwrap_or(self.topic.demand.partitions())
    }

    fn conditions(&self) -> impl Iterator<Item = &Condition> {
        let all = self.topic.all_conditions();
        let open = all.filter(|(group, it)| !self.accepted.covers(*group, it.about().severity));
        open.map(|(_, condition)| condition)
    }
}

pub struct ClusterAssessment {
    /// The figures of the review. Its actions, findings and `tool_flags` are words, and still empty.
    pub capacity: ClusterCapacity,
    /// Worst first.
    pub conditions: Vec<Condition>,
}

impl ClusterAssessment {
    /// `topics` are in the order of their names.
    pub fn new(topics: &[OpenTopic], context: &Context) -> ClusterAssessment {
        let policy = context.policy;
        let loads = Loads::of(topics, context.facts);
        let budget = budget::of(&policy.capacity);
        let asked = policy.what_if.brokers.map(|asked| asked as usize);
        let asked = asked.filter(|asked| *asked > 0 && *asked != loads.brokers.len());
        let mut brokers = match asked {
            _ if policy.hides_brokers() => Vec::new(),
            Some(count) => loads.spread_over(count),
            None => loads.brokers.clone(),
        };
        for broker in &mut brokers {
            let is_over = |replicas| budget::brokers_for(&broker.load, replicas, &budget) > 1;
            broker.over_budget = is_over(broker.load.replicas);
            broker.over_budget_after = is_over(broker.load.replicas_after);
        }

        let mut conditions = budget::conditions(&brokers, &loads.total, topics, context);
        let (other_topics, of_other_topics) = other_topics::assess(context);
        conditions.extend(of_other_topics);
        if !policy.hides_brokers() {
            conditions.extend(brokers_down(&loads.brokers));
        }
        conditions.extend(swarms::conditions(topics.iter().map(|it| it.topic), &policy.capacity));
        conditions.extend(no_probes(context.facts.sampling.link, policy));
        if asked.is_none() {
            conditions.extend(add_disks(&mut brokers, topics, context));
            if !policy.service.is_some_and(Service::balances_itself) {
                conditions.extend(balance::conditions(&brokers, topics, &context.facts.replicas));
            }
        }
        conditions.sort_by_key(Condition::kind);

        let needed = |replicas| {
            Some(budget::brokers_for(&loads.total, replicas, &budget).max(loads.highest_factor?))
        };
        let capacity = ClusterCapacity {
            brokers,
            projected: asked.is_some(),
            total: loads.highest_factor.map(|_| loads.total),
            budget,
            brokers_needed: needed(loads.total.replicas),
            brokers_needed_after: needed(loads.total.replicas_after),
            topics_without_size: loads.topics_without_size,
            other_topics,
            replicas: context.facts.replicas.clone(),
            service: policy.service,
            ..ClusterCapacity::default()
        };
        ClusterAssessment { capacity, conditions }
    }
}

fn brokers_down(brokers: &[BrokerLoad]) -> Option<Condition> {
    let down = brokers.iter().filter(|broker| !broker.up && broker.load.replicas > 0);
    let brokers: Box<[_]> = down.filter_map(|broker| broker.id).collect();
    (!brokers.is_empty()).then_some(Condition::BrokerDown { brokers })
}

/// Gives each broker its disks, and returns those that fill soon, the soonest first.
fn add_disks(
    brokers: &mut [BrokerLoad],
    topics: &[OpenTopic],
    context: &Context,
) -> Vec<Condition> {
    let mut filling = Vec::new();
    for disk in disks::forecasts(topics, context) {
        if let Some(broker) = brokers.iter_mut().find(|it| it.id == Some(disk.broker)) {
            broker.disks.push(disk.outlook);
            filling.extend(disk.filling);
        }
    }
    filling.sort_by(|a, b| a.full_in.total_cmp(&b.full_in));
    filling.into_iter().map(|disk| Condition::DiskFilling(Box::new(disk))).collect()
}

/// Distance or a quota rules probes out, so the advice is slower to warn.
pub fn no_probes(link: LinkHealth, policy: &Policy) -> Option<Condition> {
    let hindrance = link.rules_out_watches?;
    let round_trip = link.round_trip.unwrap_or(0.0);
    (policy.sampling.probe_budget > 0.0)
        .then_some(Condition::NoCloseWatches { hindrance, round_trip })
}
