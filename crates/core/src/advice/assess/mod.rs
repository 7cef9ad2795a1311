//! Judges the facts. The result has figures, conditions and remedies, and no sentences.
//!
//! Each layer is worked out from those before it, and nothing changes it afterwards:
//!
//! | Layer | Says |
//! |---|---|
//! | [`GroupLoad`] | How busy a group is, over all its topics |
//! | [`Demand`] | What load a topic must carry |
//! | [`Subscription`] | Which statuses hold for one group on one topic |
//! | [`SizedTopic`] | A topic's status, its partitions and its outlook |
//! | [`TopicAssessment`] | Its conditions and its groups' consumers, and the remedies |
//! | [`ClusterAssessment`] | What the brokers carry, once the advice that is not accepted is applied |

mod acceptances;
mod behaviour;
mod bytes;
mod checklist;
pub mod cluster;
mod consumers;
mod counts;
mod demand;
pub mod forecast;
mod group;
mod headroom;
mod keys;
mod load;
mod outgrowth;
mod partitions;
pub mod remedy;
mod replication;
mod retention;
mod statuses;
pub mod streams;
mod subscription;
mod surplus;
mod topic;
mod topic_status;
pub mod trend;
mod usage;

use std::collections::BTreeMap;

pub use self::acceptances::{Acceptance, Acceptances, Key, Lapse};
pub use self::behaviour::Cause;
pub use self::cluster::ClusterAssessment;
pub use self::counts::Imposed;
pub use self::demand::Demand;
pub use self::group::GroupLoad;
pub use self::headroom::LoadTest;
pub use self::outgrowth::{MONTHS_TO_LAST, Outgrowth};
pub use self::subscription::Subscription;
pub use self::surplus::worst_rate;
pub use self::topic::{GroupAssessment, SizedTopic, TopicAssessment};
use super::hysteresis::Hysteresis;
use crate::model::Name;
use crate::model::facts::Facts;
use crate::model::policy::Policy;
use crate::model::time::Seconds;

/// What every rule may look at.
pub struct Context<'a> {
    pub facts: &'a Facts,
    pub policy: &'a Policy,
    /// The broker count that advice is aligned to.
    pub brokers: Option<u32>,
    pub streams: streams::Streams,
}

impl<'a> Context<'a> {
    pub fn new(facts: &'a Facts, policy: &'a Policy) -> Context<'a> {
        let counted = u32::try_from(facts.brokers.len()).ok();
        let own_brokers = counted.filter(|count| *count > 0 && !policy.hides_brokers());
        Context {
            facts,
            policy,
            brokers: policy.pinned_brokers().or(own_brokers),
            streams: streams::Streams::of(facts),
        }
    }

    /// `advice.peak_window`.
    pub fn window(&self) -> Seconds {
        self.policy.advice.peak_window.as_secs_f64()
    }

    /// In the order of their names.
    pub fn groups(&self) -> Vec<GroupLoad<'a>> {
        self.facts.groups.iter().map(|(name, group)| GroupLoad::new(name, group, self)).collect()
    }

    /// In the order of their names.
    pub fn demands(&'a self) -> Vec<Demand<'a>> {
        self.facts.topics.iter().map(|(name, topic)| Demand::new(name, topic, self)).collect()
    }
}

/// Each topic, in the order of their names, and what the next review must know so as not to flap.
pub fn topics<'a>(
    demands: &'a [Demand<'a>],
    groups: &'a [GroupLoad<'a>],
    previous: &Hysteresis,
) -> (Vec<TopicAssessment<'a>>, Hysteresis) {
    let mut readers: BTreeMap<&Name, Vec<&GroupLoad>> = BTreeMap::new();
    let mut former_readers: BTreeMap<&Name, Vec<&Name>> = BTreeMap::new();
    for group in groups {
        for topic in group.facts.topics.keys() {
            readers.entry(topic).or_default().push(group);
        }
        for topic in &group.facts.left_topics {
            former_readers.entry(topic).or_default().push(group.name);
        }
    }

    let mut next = Hysteresis::default();
    let mut sized = Vec::with_capacity(demands.len());
    for demand in demands {
        let readers = readers.remove(demand.name).unwrap_or_default();
        let before = previous.topics.get(demand.name).map(|held| held.under(demand.inputs()));
        let (topic, held) = SizedTopic::new(demand, &readers, before.unwrap_or_default());
        if !held.held.is_empty() || !held.groups.is_empty() {
            next.topics.insert(demand.name.clone(), held);
        }
        sized.push(topic);
    }

    if let Some(demand) = demands.first() {
        let imposed = counts::imposed(&sized, demand.context);
        for topic in &mut sized {
            topic.impose(imposed.get(topic.demand.name).copied());
        }
    }

    let consumers = consumers::by_group(sized.iter().flat_map(SizedTopic::once_advised));
    let assess = |topic: SizedTopic<'a>| {
        let former_readers = former_readers.remove(topic.demand.name).unwrap_or_default();
        TopicAssessment::new(topic, &former_readers, &consumers)
    };
    (sized.into_iter().map(assess).collect(), next)
}
