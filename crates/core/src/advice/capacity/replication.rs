//! Resilience: partitions that are offline or short of replicas, and what one more failure would stop.

use std::collections::BTreeSet;

use super::{Subject, finding, listed};
use crate::model::capacity::Replication;
use crate::model::finding::{Finding, FindingKind};
use crate::model::observation::PartitionLayout;
use crate::model::review::TopicReview;

/// The replicas of the partition with the fewest: a reassignment adds some to others for a while.
pub(super) fn factor(layout: &[PartitionLayout]) -> u32 {
    let counts = layout.iter().map(|partition| partition.replicas.len() as u32);
    counts.filter(|count| *count > 0).min().unwrap_or(1)
}

pub(super) fn assess(topic: &mut TopicReview, subject: &Subject) {
    let Some(layout) = &subject.measured.layout else { return };
    let min_in_sync = subject.measured.config.and_then(|config| config.min_in_sync);
    let replication = count(layout, min_in_sync);
    topic.findings.extend(findings(&replication, layout.len()));
    topic.capacity.replication = Some(replication);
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

fn findings(replication: &Replication, partitions: usize) -> Vec<Finding> {
    // With one replica, being at the minimum says nothing that `single_replica` does not.
    let at_min = replication.at_min_in_sync.filter(|_| replication.factor > 1);
    let counts = [
        (FindingKind::OfflinePartitions, replication.offline, "no leader, so no reads or writes"),
        (
            FindingKind::BelowMinInSync,
            replication.below_min_in_sync.unwrap_or(0),
            "fewer in-sync replicas than min.insync.replicas, so writes with acks=all fail",
        ),
        (FindingKind::UnderReplicated, replication.under_replicated, "a replica out of sync"),
        (FindingKind::AtMinInSync, at_min.unwrap_or(0), "no in-sync replica to spare"),
    ];
    let mut findings: Vec<Finding> = (counts.into_iter().filter(|(_, count, _)| *count > 0))
        .map(|(kind, count, what)| finding(kind, format!("{} {what}.", have(count, partitions))))
        .collect();
    if replication.factor == 1 {
        let message = "Its replication factor is 1: a lost disk loses its data.";
        findings.push(finding(FindingKind::SingleReplica, message.to_owned()));
    }
    if !replication.stops_without.is_empty() {
        let any = if replication.stops_without.len() > 1 { "any of " } else { "" };
        let brokers = listed("broker", &replication.stops_without);
        let message = format!("Some writes with acks=all stop if {any}{brokers} fails.");
        findings.push(finding(FindingKind::StopsOnBrokerLoss, message));
    }
    findings
}

/// `1 of 6 partitions has`, `All 6 partitions have`.
pub(super) fn have(count: u32, partitions: usize) -> String {
    match (count as usize, partitions) {
        (_, 1) => "Its partition has".to_owned(),
        (1, _) => format!("1 of {partitions} partitions has"),
        (count, _) if count == partitions => format!("All {partitions} partitions have"),
        (count, _) => format!("{count} of {partitions} partitions have"),
    }
}
