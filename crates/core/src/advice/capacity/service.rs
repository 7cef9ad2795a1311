//! Fits the review to a managed service: drops what means nothing there, and uses its limits and tools.

use super::{commands, finding};
use crate::model::capacity::{Action, ActionKind, Caution, CautionKind};
use crate::model::finding::FindingKind as Kind;
use crate::model::policy::Policy;
use crate::model::review::{Review, TopicReview};
use crate::model::service::Service;
use crate::model::units::{counted, number};

fn means_something(kind: Kind, service: Service) -> bool {
    match kind {
        Kind::OfflinePartitions | Kind::SingleReplica | Kind::BrokerDown => {
            !service.hides_brokers()
        }
        Kind::UnderReplicated
        | Kind::AtMinInSync
        | Kind::BelowMinInSync
        | Kind::StopsOnBrokerLoss => service.tells_in_sync_replicas(),
        Kind::NonPreferredLeaders
        | Kind::UnevenLeaders
        | Kind::UnevenReplicas
        | Kind::UnevenTraffic => !service.balances_itself(),
        _ => true,
    }
}

/// Before the checklist and the actions are drawn from the findings.
pub(super) fn trim_topic(topic: &mut TopicReview, policy: &Policy) {
    let Some(service) = policy.service else { return };
    topic.findings.retain(|finding| means_something(finding.kind, service));
    topic.capacity.replication.take_if(|_| service.hides_brokers());
    if let Some(replication) = &mut topic.capacity.replication {
        if !service.tells_in_sync_replicas() {
            (replication.at_min_in_sync, replication.below_min_in_sync) = (None, None);
            replication.stops_without.clear();
        }
        if service.balances_itself() {
            replication.non_preferred_leaders = 0;
        }
    }
}

/// Before the cluster's actions are drawn from its findings.
pub(super) fn trim_cluster(review: &mut Review, policy: &Policy) {
    let cluster = &mut review.cluster;
    cluster.service = policy.service;
    let Some(service) = policy.service else { return };
    cluster.findings.retain(|finding| means_something(finding.kind, service));
    if service.hides_brokers() {
        cluster.brokers.clear();
    }
    let over = cluster.brokers.iter().any(|broker| {
        broker.load.replicas.max(broker.load.replicas_after) > cluster.budget.broker_replicas
    });
    // The brokers' replicas are the first budget that is told of.
    if let Some(first) =
        cluster.findings.iter_mut().find(|found| over && found.kind == Kind::OverBudget)
    {
        first.message += &whose_budget(policy, "broker_replicas", cluster.budget.broker_replicas);
    }
}

/// Where the budget is the service's default, words that say so: the user's cluster may be larger.
fn whose_budget(policy: &Policy, key: &str, value: u64) -> String {
    match policy
        .service
        .and_then(Service::budget)
        .filter(|budget| (budget.key, budget.value) == (key, value))
    {
        Some(budget) => {
            format!(" That is the limit of {}; set capacity.{key} if yours differs.", budget.of)
        }
        None => String::new(),
    }
}

/// Services limit a cluster's partitions, however many replicas they keep of each.
pub(super) fn partition_budget(review: &mut Review, policy: &Policy) -> Option<Action> {
    let budget = policy.capacity.cluster_partitions?;
    let total = |count: fn(&TopicReview) -> u32| {
        review.topics.iter().map(|t| u64::from(count(t))).sum::<u64>()
    };
    let (now, after) =
        (total(|t| t.partitions), total(|t| t.recommended.unwrap_or(0).max(t.partitions)));
    let (when, count) = [("", now), ("Once the advice is applied: ", after)]
        .into_iter()
        .find(|(_, count)| *count > budget)?;
    let message = format!(
        "{when}{} in all, over the cluster's budget of {}.{}",
        counted(count, "partition"),
        number(budget as f64),
        whose_budget(policy, "cluster_partitions", budget)
    );
    review.cluster.findings.push(finding(Kind::OverBudget, message.clone()));
    let action =
        Action::new(ActionKind::AddBrokers, "Shed partitions, or move to a larger cluster");
    Some(Action { reason: Some(message), ..action })
}

/// Puts the service's own command in the place of Kafka's, where its users would not run that.
pub(super) fn use_own_tools(topic: &mut TopicReview, policy: &Policy) {
    let (name, now) = (commands::quoted(&topic.topic), topic.partitions);
    for action in &mut topic.capacity.actions {
        let Some(to) = action.partitions.filter(|to| *to > now) else { continue };
        let command = match policy.service {
            // rpk takes the number to add, so running it twice adds twice.
            Some(Service::Redpanda) => {
                format!("rpk topic add-partitions --num {} -- {name}", to - now)
            }
            Some(Service::EventHubs) => {
                let message = "Event Hubs adds partitions only on Premium, up to 100, and on Dedicated, up to 1,024. \
                    On Standard it takes a new event hub, of at most 32.";
                action
                    .cautions
                    .insert(0, Caution { kind: CautionKind::Managed, message: message.into() });
                format!(
                    "az eventhubs eventhub update --resource-group \"$RESOURCE_GROUP\" \
                     --namespace-name \"$NAMESPACE\" --name={name} --partition-count {to}"
                )
            }
            _ => continue,
        };
        action.command = action.command.take().and(Some(command));
    }
}
