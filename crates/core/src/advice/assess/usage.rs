//! The conditions that come of how a topic is used and named.

use super::demand::Demand;
use super::keys;
use super::partitions::Readers;
use crate::model::condition::Condition;
use crate::model::relevance::Relevance;
use crate::model::review::Status;

/// The topics of Kafka Streams, Connect, MirrorMaker and Debezium, for where settings can't be read or
/// do not give them away.
const STATE_SUFFIXES: [&str; 8] = [
    "-changelog",
    "connect-configs",
    "connect-offsets",
    "connect-status",
    ".internal",
    "heartbeats",
    "schema-history",
    "schemahistory",
];

pub fn conditions(readers: &Readers, status: Status) -> Vec<Condition> {
    let found = [hot_partition(readers.demand), unread(readers, status), misnamed(readers.demand)];
    found.into_iter().flatten().collect()
}

/// The measured share must be hot, and its lower bound must show that this is more than chance.
fn hot_partition(demand: &Demand) -> Option<Condition> {
    let topic = demand.facts;
    let even_shares = topic.skew_ratio?;
    let (partition, share) = keys::busiest_partition(topic)?;
    let is_beyond_chance = topic.hottest_share * f64::from(topic.partitions) > 1.0;
    (is_beyond_chance && keys::is_hot(share, topic.partitions)).then_some(Condition::HotPartition {
        partition,
        share,
        even_shares,
    })
}

fn unread(readers: &Readers, status: Status) -> Option<Condition> {
    let demand = readers.demand;
    let rate = demand.facts.mean_rate.filter(|rate| *rate > 0.0)?;
    let may_have_unseen_readers = demand.context.policy.sampling.hides_groups()
        || demand.context.facts.groups_unread
        || status == Status::Learning
        || holds_state(demand);
    let has_reader = readers.live().any(|it| it.group.facts.relevance() != Relevance::Tool);
    (!may_have_unseen_readers && !has_reader)
        .then(|| Condition::Unread { rate: rate * demand.supposed_factor.unwrap_or(1.0) })
}

fn misnamed(demand: &Demand) -> Option<Condition> {
    let pattern = demand.context.policy.capacity.topic_names.as_ref()?;
    (!pattern.matches(demand.name))
        .then(|| Condition::Misnamed { pattern: pattern.to_string().into() })
}

/// Whether an application or the platform keeps its state in the topic. That is written rarely, and is
/// read without a group, by whoever starts.
pub fn holds_state(demand: &Demand) -> bool {
    demand.is_compacted()
        || demand.name.starts_with('_')
        || STATE_SUFFIXES.iter().any(|suffix| demand.name.ends_with(suffix))
}
