//! What whoever runs the brokers should do.

use crate::advice::capacity::{commands, has, listed};
use crate::model::capacity::{Action, ActionKind as Do, ClusterCapacity};
use crate::model::finding::FindingKind as Kind;
use crate::model::review::Review;

const UNEVEN: [Kind; 3] = [Kind::UnevenReplicas, Kind::UnevenLeaders, Kind::UnevenTraffic];

pub fn for_cluster(review: &Review) -> Vec<Action> {
    let cluster = &review.cluster;
    let topics_with = |kinds: &[Kind]| {
        let topics = review.topics.iter().filter(|topic| has(&topic.findings, kinds));
        let names: Vec<_> = topics.map(|topic| &topic.topic).collect();
        (!names.is_empty()).then(|| listed("topic", &names))
    };
    let because = |kind, summary: &str, reason: String| Action {
        reason: Some(reason),
        ..Action::new(kind, summary)
    };
    let mut actions = Vec::new();

    let stopped = topics_with(&[Kind::OfflinePartitions, Kind::BelowMinInSync]);
    let mut outage = messages(cluster, &[Kind::BrokerDown]);
    outage.extend(stopped.map(|topics| format!("Writes fail on {topics}.")));
    let healthy = outage.is_empty();
    if !healthy {
        actions.push(because(
            Do::RestoreBrokers,
            "Bring the missing replicas back",
            outage.join(" "),
        ));
    }
    actions.extend(more_room(cluster));

    // While replicas are missing, these would only tell of the outage again.
    let fragile = topics_with(&[Kind::StopsOnBrokerLoss]);
    if let Some(topics) = fragile.filter(|_| healthy && cluster.brokers.len() > 1) {
        let reason = format!("One broker's failure would stop writes to {topics}.");
        actions.push(because(Do::RaiseReplication, "Give every topic a replica to spare", reason));
    }
    let uneven = messages(cluster, &UNEVEN);
    if !uneven.is_empty() {
        let command = Some("partwise reassign --output reassignment.json".to_owned());
        let action = because(Do::Reassign, "Even out the brokers", uneven.join(" "));
        let what = cluster.findings.iter().find(|found| UNEVEN.contains(&found.kind));
        let what = what.map_or(action.what, |found| found.kind.into());
        actions.push(Action { command, what, ..action });
    }
    let displaced = topics_with(&[Kind::NonPreferredLeaders]);
    if let Some(topics) = displaced.filter(|_| healthy) {
        let reason = format!("Other replicas lead partitions of {topics}.");
        let command = Some(commands::elect_leaders(&cluster.tool_flags));
        let action = because(Do::ElectLeaders, "Elect the preferred leaders", reason);
        actions.push(Action { command, ..action });
    }
    actions
}

fn messages(cluster: &ClusterCapacity, kinds: &[Kind]) -> Vec<String> {
    let found = cluster.findings.iter().filter(|finding| kinds.contains(&finding.kind));
    found.map(|finding| finding.message.clone()).collect()
}

fn more_room(cluster: &ClusterCapacity) -> Option<Action> {
    let (needed, count) = (cluster.brokers_needed_after?, cluster.brokers.len());
    let mut reasons = messages(cluster, &[Kind::OverBudget]);
    let summary = if cluster.total?.replicas_after > cluster.budget.cluster_replicas {
        "Shed partitions, or split the cluster".to_owned()
    } else if needed as usize > count {
        format!("Grow the cluster from {count} to {needed} brokers")
    } else if !reasons.is_empty() {
        "Move load off the brokers that are over budget".to_owned()
    } else {
        return None;
    };
    if reasons.is_empty() {
        reasons.push(format!("A topic has {needed} replicas of each partition."));
    }
    Some(Action { reason: Some(reasons.join(" ")), ..Action::new(Do::AddBrokers, summary) })
}
