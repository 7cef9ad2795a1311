//! How few consumers would have done for the worst that has been seen of a group.

use std::collections::BTreeMap;

use crate::advice::assess::{GroupAssessment, GroupLoad, TopicAssessment, keys, worst_rate};
use crate::model::Name;
use crate::model::policy::{GroupKind, Parallelism};
use crate::model::review::Status;
use crate::sizing::{Workload, fewest_consumers};

/// One consumer is kept to take over from the other.
const FEWEST_MEMBERS: u32 = 2;

/// A group that has more members than it needs.
pub struct SpareConsumers<'a> {
    pub group: &'a GroupLoad<'a>,
    /// The group's owner, or else that of its first topic.
    pub owner: Option<String>,
    pub enough: u32,
    /// The load shows it. Otherwise the rest merely have no partition.
    pub is_by_load: bool,
}

/// The group on one of its topics.
type Reader<'t, 'a> = (&'t TopicAssessment<'a>, &'t GroupAssessment<'a>);

pub fn spare_consumers<'a>(topics: &[TopicAssessment<'a>]) -> Vec<SpareConsumers<'a>> {
    let mut readers: BTreeMap<&Name, Vec<Reader>> = BTreeMap::new();
    for topic in topics {
        for group in topic.groups.iter().filter(|it| is_candidate(it.subscription.group)) {
            readers.entry(group.name()).or_default().push((topic, group));
        }
    }
    readers.values().filter_map(|readers| of_group(readers)).collect()
}

/// A service whose count someone has chosen, and all of whose work is in sight. The members of a Streams
/// application are threads, and those without a partition may hold standby state.
fn is_candidate(group: &GroupLoad) -> bool {
    let facts = group.facts;
    facts.members > FEWEST_MEMBERS
        && facts.counts()
        && facts.kind == GroupKind::Steady
        && !(facts.stale || facts.blind || facts.shares_partitions || facts.has_stream_threads)
}

fn of_group<'a>(readers: &[Reader<'_, 'a>]) -> Option<SpareConsumers<'a>> {
    let (first_topic, first) = readers.first()?;
    let group = first.subscription.group;
    // During a rolling deploy, the old and the new members are there together.
    let is_settled = group.facts.members_for >= first_topic.demand.context.window();
    if !is_settled || readers.len() < group.facts.topics.len() || !readers.iter().all(is_well) {
        return None;
    }
    let by_load = enough_at_worst(group, readers).filter(|count| *count < group.all_partitions);
    let asked_for = readers.iter().filter_map(|(topic, _)| topic.demand.rule.min_consumers).max();
    let floor = first.consumers.max(asked_for).unwrap_or(0).max(FEWEST_MEMBERS);
    let enough = by_load.unwrap_or(group.all_partitions).max(floor);
    let demand = first_topic.demand;
    (enough < group.facts.members).then(|| SpareConsumers {
        group,
        owner: group.rule.owner_of(group.name).or_else(|| demand.rule.owner_of(demand.name)),
        enough,
        is_by_load: by_load.is_some(),
    })
}

/// Nothing is wrong with the group there, and the topic is not about to give it more partitions.
fn is_well((topic, group): &Reader) -> bool {
    let facts = group.subscription.facts;
    group.status == Status::Ok
        && group.troubles().is_empty()
        && !group.conditions.iter().any(|condition| condition.about().is_cause)
        && !facts.behind
        && !topic.demand.facts.stale
        && topic.recommended() <= Some(topic.demand.partitions())
}

/// The count for the busiest day of all its topics at once, if every message takes the longest that it
/// can. Unknown until each topic has been watched for `advice.shrink_after`.
fn enough_at_worst(group: &GroupLoad, readers: &[Reader]) -> Option<u32> {
    if group.facts.parallelism != Parallelism::Member || group.facts.workers? > group.facts.members
    {
        return None;
    }
    // Each topic's work is counted in its own usable share of a consumer.
    let work = |(topic, reader): &Reader| {
        let demand = topic.demand;
        if demand.facts.watched < demand.context.policy.advice.shrink_after.as_secs_f64() {
            return None;
        }
        let busy = worst_rate(demand) * reader.subscription.longest_time()? / demand.usable_share();
        let partitions = demand.partitions();
        Some(Workload {
            busy,
            partitions,
            hottest_share: keys::hottest_share_with(demand.facts, partitions),
        })
    };
    let work: Vec<Workload> = readers.iter().map(work).collect::<Option<_>>()?;
    let busiest_load = |count| work.iter().map(|topic| topic.busiest_load(count)).sum();
    Some(fewest_consumers(group.all_partitions, 1.0, busiest_load))
}
