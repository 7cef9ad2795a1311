//! What is known of the cluster between samples: its brokers, topics and groups, and where each lives.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use partwise_core::model::observation::{Broker, GroupState, GroupType, Layouts, PartitionLayout};
use partwise_core::model::policy::{SamplingPolicy, is_internal_topic};
use partwise_core::model::replicas::OFFSETS_TOPIC;
use partwise_core::model::{BrokerId, Name};

use super::failures::{Cause, Failures};
use super::share::ShareProgress;
use crate::io::address::Address;
use crate::kafka::transport::{Code, ListedGroup, Metadata, TopicMetadata};

/// A group on its way to another coordinator can be in no listing, without any error. So one is
/// gone only when it has been missing twice, and for this long.
const GROUP_MOVE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct KnownTopic {
    /// `None` where the topic's metadata is an error.
    pub layout: Option<Arc<[PartitionLayout]>>,
    /// The sum of its end offsets when they were last all read. It falls when the topic is
    /// created anew, and is `None` while the topic's id is still to be read.
    pub written: Option<i128>,
    /// Whether it is in the metadata that is being taken in.
    seen: bool,
}

pub struct KnownGroup {
    pub coordinator: BrokerId,
    pub state: GroupState,
    pub group_type: GroupType,
    /// Whether it was in this sample's listings.
    pub listed: bool,
    /// Since when complete listings have been without it.
    pub missing_since: Option<Instant>,
    /// When its coordinator last answered a request for its offsets.
    pub read: Option<Instant>,
}

#[derive(Default)]
pub struct Catalog {
    pub brokers: Vec<Broker>,
    pub addresses: BTreeMap<BrokerId, Address>,
    /// When the racks were read, if no broker has joined since.
    pub racks_read: Option<Instant>,
    /// The topics whose offsets are read.
    pub topics: BTreeMap<Name, KnownTopic>,
    /// The internal and the excluded topics.
    pub other_topics: Layouts,
    /// Whether a sample has handed on `other_topics` as they now are.
    pub other_topics_told: bool,
    /// The included groups.
    pub groups: BTreeMap<Name, KnownGroup>,
    /// When the brokers last refused to describe their log directories.
    pub log_dirs_refused: Option<Instant>,
    pub share_progress: ShareProgress,
    /// A partition of the offsets topic has no leader, so nobody lists its groups.
    pub groups_offline: bool,
}

impl Catalog {
    pub fn broker_ids(&self) -> Vec<BrokerId> {
        self.brokers.iter().map(|broker| broker.id).collect()
    }

    /// The brokers' addresses, with commas between.
    pub fn servers(&self) -> String {
        self.addresses.values().map(Address::to_string).collect::<Vec<_>>().join(",")
    }

    pub fn update_brokers(&mut self, metadata: &Metadata) {
        let before = std::mem::take(&mut self.brokers);
        self.addresses.clear();
        for (id, host, port) in metadata.brokers() {
            let known = before.iter().find(|broker| broker.id == id).cloned();
            self.racks_read = self.racks_read.filter(|_| known.is_some());
            self.brokers.push(known.unwrap_or(Broker { id, rack: None }));
            self.addresses.insert(id, Address { host: host.into_owned(), port: port as u16 });
        }
        self.brokers.sort_by_key(|broker| broker.id);
    }

    /// Refuses more partitions than the policy allows, before it spends memory on them.
    pub fn update_topics(
        &mut self,
        metadata: &Metadata,
        policy: &SamplingPolicy,
        internal_topics: bool,
        failures: &mut Failures,
    ) -> Result<(), String> {
        let includes = |name: &str| match internal_topics {
            true => policy.selects_topic(name),
            false => policy.includes_topic(name),
        };
        let included = metadata.topics().filter(|topic| includes(&topic.name()));
        let included: Vec<TopicMetadata> = included.collect();
        let partitions = included.iter().map(|topic| topic.partitions().len()).sum();
        check_limit(partitions, policy.max_partitions, "partitions", "topics")?;
        for found in included {
            let name = found.name();
            let topic = match self.topics.get_mut(&*name) {
                Some(topic) => topic,
                None => self.topics.entry(name.into()).or_default(),
            };
            topic.update(&found, failures);
        }
        self.topics.retain(|_, topic| std::mem::take(&mut topic.seen));
        self.update_other_topics(metadata);
        let offsets_topic = metadata.topics().filter(|topic| topic.name() == OFFSETS_TOPIC);
        self.groups_offline =
            offsets_topic.flat_map(|t| t.partitions()).any(|p| p.leader.is_none());
        Ok(())
    }

    fn update_other_topics(&mut self, metadata: &Metadata) {
        let mut others = BTreeMap::new();
        for found in metadata.topics() {
            let name = found.name();
            let has_layout = self.topics.get(&*name).is_some_and(|topic| topic.layout.is_some());
            if has_layout && !is_internal_topic(&name) {
                continue;
            }
            let known = self.other_topics.get_key_value(&*name);
            let layout = layout_of(&found, known.map(|(_, layout)| layout)).unwrap_or_default();
            others.insert(known.map_or_else(|| name.into(), |(name, _)| name.clone()), layout);
        }
        if others != *self.other_topics {
            self.other_topics = Arc::new(others);
            self.other_topics_told = false;
        }
    }

    /// The shared name of any topic in the metadata.
    pub fn any_topic(&self, name: &str) -> Option<&Name> {
        let included = self.topics.get_key_value(name).map(|(name, _)| name);
        included.or_else(|| Some(self.other_topics.get_key_value(name)?.0))
    }

    /// Returns whether there was room for the group.
    pub fn list_group(&mut self, found: ListedGroup, coordinator: BrokerId, room: usize) -> bool {
        let ListedGroup { name, state, group_type } = found;
        let group = KnownGroup {
            coordinator,
            state,
            group_type,
            listed: true,
            missing_since: None,
            read: None,
        };
        if let Some(known) = self.groups.get_mut(&*name) {
            *known = KnownGroup { read: known.read, ..group };
        } else if self.groups.len() < room {
            self.groups.insert(name.into(), group);
        } else {
            return false;
        }
        true
    }

    /// Counts as listed, and as empty, those of `names` that no broker has listed. Returns those.
    pub fn follow_unlisted_groups(&mut self, names: &BTreeSet<Name>) -> Vec<Name> {
        let mut unlisted = Vec::new();
        for name in names {
            let known = self.groups.get(name);
            if known.is_some_and(|group| group.listed) {
                continue;
            }
            let coordinator = known.map(|group| group.coordinator);
            let Some(coordinator) = coordinator.or(self.brokers.first().map(|it| it.id)) else {
                continue;
            };
            let group = ListedGroup {
                name: name.as_str().into(),
                state: GroupState::Empty,
                group_type: GroupType::Classic,
            };
            self.list_group(group, coordinator, usize::MAX);
            unlisted.push(name.clone());
        }
        unlisted
    }

    /// Forgets the groups that are gone. Only complete listings can show that.
    pub fn forget_unlisted_groups(&mut self, complete: bool) {
        let now = Instant::now();
        self.groups.retain(|_, group| {
            if !group.listed && !complete {
                group.missing_since = None;
            }
            group.listed || !complete || now - *group.missing_since.get_or_insert(now) < GROUP_MOVE
        });
    }

    /// The shared name of an included topic, and its partition count.
    pub fn topic(&self, name: &str) -> Option<(&Name, usize)> {
        let (name, topic) = self.topics.get_key_value(name)?;
        Some((name, topic.layout.as_ref()?.len()))
    }
}

impl KnownTopic {
    fn update(&mut self, found: &TopicMetadata, failures: &mut Failures) {
        self.seen = true;
        let layout = layout_of(found, self.layout.as_ref());
        if let Err(code) = layout {
            failures.add_named("topic", &found.name(), Cause::Metadata(code));
        }
        self.layout = layout.ok();
    }
}

/// Shares the `known` layout where that still holds, which saves memory and later comparisons.
fn layout_of(
    found: &TopicMetadata,
    known: Option<&Arc<[PartitionLayout]>>,
) -> Result<Arc<[PartitionLayout]>, Code> {
    found.check()?;
    let numbered = found.partitions().zip(0..).all(|(partition, index)| partition.index == index);
    if !numbered || found.partitions().len() == 0 {
        return Err(Code::BAD_REPLY);
    }
    if let Some(known) = known {
        let before = known.iter().map(|it| (it.leader, &it.replicas[..], &it.in_sync[..]));
        if before.eq(found.partitions().map(|it| (it.leader, it.replicas, it.in_sync))) {
            return Ok(Arc::clone(known));
        }
    }
    let layout = found.partitions().map(|partition| PartitionLayout {
        leader: partition.leader,
        replicas: partition.replicas[..].into(),
        in_sync: partition.in_sync[..].into(),
    });
    Ok(layout.collect())
}

/// `things` and `patterns` are the words in the names of the settings.
pub fn check_limit(count: usize, limit: usize, things: &str, patterns: &str) -> Result<(), String> {
    if count <= limit {
        return Ok(());
    }
    Err(format!(
        "{count} {things} are included, and sampling.max_{things} is {limit}: raise it, or include \
         fewer with sampling.include_{patterns} or sampling.exclude_{patterns}"
    ))
}
