//! Works out who a group's workers are, from its members and what its owner declared.

use std::collections::BTreeMap;

use smallvec::smallvec;

use crate::history::group::{GroupHistory, GroupRead};
use crate::history::topic::{TopicHistory, with_own_names};
pub use crate::model::assignment::Assignment;
use crate::model::assignment::merged;
use crate::model::observation::{GroupSample, GroupState, Member};
use crate::model::policy::Parallelism;
use crate::model::time::Seconds;
use crate::model::{Assigned, Name, NameMap};

/// Karafka's default `concurrency`. A member with more partitions is a pool, which counts as one worker.
const KARAFKA_THREADS: usize = 5;

/// What makes a worker the same one from sample to sample.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct WorkerId {
    /// `None` for the workers of a share group, or of a group without members.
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

    /// The messages a second that its partitions have lately had.
    pub fn rate(&self, topics: &BTreeMap<Name, TopicHistory>, window: Seconds) -> f64 {
        let on_topic = |(name, partitions): (&Name, &Assigned)| {
            let topic = topics.get(name)?;
            let all = Some(topic.received.total()).filter(|all| *all > 0.0)?;
            Some(topic.meter.last(window).rate()? * topic.received.by(partitions) / all)
        };
        self.assignment.iter().filter_map(on_topic).sum()
    }

    fn one_for_each_partition(&self) -> impl Iterator<Item = WorkerId> {
        self.partitions().map(|(topic, partition)| WorkerId {
            member: self.member.clone(),
            assignment: [(topic.clone(), smallvec![partition])].into(),
            threads: 1,
        })
    }
}

/// Whether the members have a client id that is the default of a client which works on its partitions
/// side by side. A member's id begins with its client id, and is still known while the group is empty.
pub fn has_side_by_side_client(group: &GroupHistory) -> bool {
    let client_ids = group.members.values().filter_map(|member| member.client_id.as_ref());
    let partitions = |member: &Member| member.assignment.values().map(Assigned::len).sum();
    let most_partitions: usize = group.members.values().map(partitions).max().unwrap_or(0);
    client_ids.chain(&group.last_members).any(|id| match id.split('-').next() {
        // A goroutine for each partition. Watermill's subscriber is sarama under another name.
        Some("sarama" | "watermill") => true,
        Some("karafka") => most_partitions <= KARAFKA_THREADS,
        _ => false,
    })
}

pub fn assign_workers(read: &GroupRead, parallelism: Parallelism) -> Vec<WorkerId> {
    let (sample, rule) = (read.sample, read.context.policy.group(read.name));
    if read.history.is_share_group() {
        return sharing(&read.history.members).into_iter().collect();
    }
    let side_by_side = parallelism == Parallelism::Partition;
    let mut workers: Vec<_> = (read.history.members.iter())
        .filter(|(_, member)| !member.is_stand_in())
        .map(|(id, member)| WorkerId {
            member: Some(id.clone()),
            assignment: member.assignment.clone(),
            threads: 1,
        })
        .collect();
    let mut consumers = rule.consumers;
    if let Some(count) = counted_members(sample) {
        workers.clear();
        consumers = consumers.or(Some(count).filter(|count| all_have_partitions(*count, sample)));
    }
    if workers.is_empty() && (side_by_side || consumers.is_some()) {
        let committed = |offsets: &[Option<i64>]| {
            (0..).zip(offsets).filter_map(|(partition, offset)| offset.map(|_| partition)).collect()
        };
        let topics = sample.committed.iter();
        let assignment = topics.map(|(topic, offsets)| (topic.clone(), committed(offsets)));
        let assignment = with_own_names(assignment, read.topics);
        let mut all = WorkerId { member: None, assignment, threads: 1 };
        let partitions = all.partitions().count() as u32;
        all.threads = consumers.unwrap_or(1).clamp(1, partitions.max(1));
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

/// The number of members, where the source does not say what each is assigned, as most exporters don't.
fn counted_members(sample: &GroupSample) -> Option<u32> {
    let untold = sample.members.values().all(|member| member.assignment.is_empty());
    let count = sample.members.len() as u32;
    (sample.state == GroupState::Unknown && untold && count > 0).then_some(count)
}

/// Whether it is certain how many of so many members have a partition. On several topics, the range
/// assignor leaves idle those beyond the widest one's partitions, and the other assignors do not.
fn all_have_partitions(count: u32, sample: &GroupSample) -> bool {
    let widths = || sample.committed.values().map(|offsets| offsets.len() as u32);
    // A partition without a commit has had no work, and may be all that some member has.
    let all_work = sample.committed.values().flatten().all(Option::is_some);
    (all_work || count == 1) && (widths().count() == 1 || widths().max() >= Some(count))
}

/// Any member of a share group may have done any message, so only their sum can be followed.
fn sharing(members: &NameMap<Member>) -> Option<WorkerId> {
    let at_work = members.values().filter(|member| !member.assignment.is_empty());
    let threads = at_work.clone().count() as u32;
    let assignment = merged(at_work.flat_map(|member| member.assignment.clone()));
    (threads > 0).then_some(WorkerId { member: None, assignment, threads })
}
