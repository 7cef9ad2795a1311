//! Works out who a group's workers are, from its members and what its owner declared.

use std::collections::BTreeMap;

use super::backlog::Evidence;
use super::worker::{Assignment, Worker};
use crate::model::Name;
use crate::model::observation::GroupSample;
use crate::model::policy::{GroupRule, Parallelism};

/// Brings the workers up to date. Those whose partitions stayed the same keep what is known of them.
pub fn muster(
    workers: &mut Vec<Worker>,
    sample: &GroupSample,
    rule: &GroupRule,
    evidence: &mut Evidence,
) {
    let mut known: BTreeMap<_, Worker> = (workers.drain(..))
        .map(|worker| ((worker.member.clone(), worker.assignment.clone(), worker.threads), worker))
        .collect();
    for key in shifts(sample, rule) {
        workers.push(known.remove(&key).unwrap_or_else(|| Worker::new(key.0, key.1, key.2)));
    }
    known.into_values().for_each(|mut gone| gone.backlog.forget(evidence));
}

/// Each worker's member, partitions and threads.
fn shifts(sample: &GroupSample, rule: &GroupRule) -> Vec<(Option<Name>, Assignment, u32)> {
    let side_by_side = rule.parallelism == Parallelism::Partition;
    let mut shifts: Vec<_> = (sample.members.iter())
        .map(|(id, member)| (Some(id.clone()), member.assignment.clone(), 1))
        .collect();
    if shifts.is_empty() && (side_by_side || rule.consumers.is_some()) {
        let committed = |offsets: &[Option<i64>]| {
            (0..).zip(offsets).filter_map(|(partition, offset)| offset.map(|_| partition)).collect()
        };
        let all: Assignment = sample
            .committed
            .iter()
            .map(|(topic, offsets)| (topic.clone(), committed(offsets)))
            .collect();
        let threads = rule.consumers.unwrap_or(1).clamp(1, size(&all).max(1));
        // With a consumer for each partition, who has which is no longer unknown.
        if threads == size(&all) {
            return one_by_one(None, &all).collect();
        }
        shifts.push((None, all, threads));
    }
    if side_by_side {
        return shifts
            .iter()
            .flat_map(|(member, assignment, _)| one_by_one(member.clone(), assignment))
            .collect();
    }
    shifts.retain(|(_, assignment, _)| size(assignment) > 0);
    shifts
}

fn one_by_one(
    member: Option<Name>,
    all: &Assignment,
) -> impl Iterator<Item = (Option<Name>, Assignment, u32)> {
    let partitions =
        all.iter().flat_map(|(topic, partitions)| partitions.iter().map(move |p| (topic, *p)));
    partitions.map(move |(topic, partition)| {
        (member.clone(), [(topic.clone(), vec![partition])].into(), 1)
    })
}

fn size(assignment: &Assignment) -> u32 {
    assignment.values().map(|partitions| partitions.len() as u32).sum()
}
