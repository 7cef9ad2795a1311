//! Works out who a group's workers are, from its members and what its owner declared.

use std::collections::BTreeMap;

use crate::model::Name;
use crate::model::observation::GroupSample;
use crate::model::policy::{GroupRule, Parallelism};

/// Partitions by topic.
pub type Assignment = BTreeMap<Name, Vec<u32>>;

/// What makes a worker the same one from sample to sample.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct WorkerId {
    /// `None` for the workers of a group without members.
    pub member: Option<Name>,
    pub assignment: Assignment,
    /// More than one where several workers share the assignment in an unknown way.
    pub threads: u32,
}

impl WorkerId {
    pub fn partitions(&self) -> impl Iterator<Item = (&Name, u32)> {
        self.assignment
            .iter()
            .flat_map(|(topic, all)| all.iter().map(move |partition| (topic, *partition)))
    }

    fn one_for_each_partition(&self) -> impl Iterator<Item = WorkerId> {
        self.partitions().map(|(topic, partition)| WorkerId {
            member: self.member.clone(),
            assignment: [(topic.clone(), vec![partition])].into(),
            threads: 1,
        })
    }
}

pub fn assign_workers(sample: &GroupSample, rule: &GroupRule) -> Vec<WorkerId> {
    let side_by_side = rule.parallelism == Parallelism::Partition;
    let mut workers: Vec<_> = (sample.members.iter())
        .map(|(id, member)| WorkerId {
            member: Some(id.clone()),
            assignment: member.assignment.clone(),
            threads: 1,
        })
        .collect();
    if workers.is_empty() && (side_by_side || rule.consumers.is_some()) {
        let committed = |offsets: &[Option<i64>]| {
            (0..).zip(offsets).filter_map(|(partition, offset)| offset.map(|_| partition)).collect()
        };
        let topics = sample.committed.iter();
        let assignment = topics.map(|(topic, offsets)| (topic.clone(), committed(offsets)));
        let mut all = WorkerId { member: None, assignment: assignment.collect(), threads: 1 };
        let partitions = all.partitions().count() as u32;
        all.threads = rule.consumers.unwrap_or(1).clamp(1, partitions.max(1));
        // With a consumer for each partition, who has which is no longer unknown.
        if all.threads == partitions {
            return all.one_for_each_partition().collect();
        }
        workers.push(all);
    }
    if side_by_side {
        return workers.iter().flat_map(WorkerId::one_for_each_partition).collect();
    }
    workers.retain(|worker| worker.partitions().next().is_some());
    workers
}
