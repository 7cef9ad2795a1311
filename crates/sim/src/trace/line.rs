//! The lines of a trace, and their translation from and to observations, which loses nothing.

use std::collections::BTreeMap;
use std::sync::Arc;

use partwise_core::model::client_metrics::ClientMetrics;
use partwise_core::model::disk::LogDir;
use partwise_core::model::observation::{
    Broker, GroupSample, GroupState, GroupType, Member, Observation, PartitionLayout, Probe,
    ProbeRead, RecordSample, Sample, TopicConfig, TopicSample,
};
use partwise_core::model::past::Past;
use partwise_core::model::time::{Seconds, Time};
use partwise_core::model::{Assigned, BrokerId, Name, NameMap, Offsets, Replicas};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_with::skip_serializing_none;

use super::entry::{Entry, Written};

/// How an observation is written. Serde's `remote` checks it against the working type, and never builds
/// one. A sample is the line without a `kind`. The reader picks a struct below by the `kind`.
#[derive(Serialize)]
#[serde(remote = "Observation", tag = "kind", rename_all = "snake_case")]
pub enum Line {
    Silence {
        time: Time,
        error: String,
    },
    Probe(#[serde(with = "ProbeLine")] Probe),
    ClientMetrics(ClientMetrics),
    Past(Past),
    #[serde(untagged)]
    Sample(#[serde(serialize_with = "write_sample")] Sample),
}

fn write_sample<S: Serializer>(sample: &Sample, output: S) -> Result<S::Ok, S::Error> {
    SampleLine::from(sample.clone()).serialize(output)
}

#[derive(Deserialize)]
pub struct SilenceLine {
    pub time: Time,
    #[serde(default)]
    pub error: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Probe")]
pub struct ProbeLine {
    time: Time,
    group: Name,
    topic: Name,
    partitions: Vec<u32>,
    #[serde(serialize_with = "write_reads", deserialize_with = "read_reads")]
    reads: Vec<ProbeRead>,
    #[serde(default)]
    requests: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    cut_short: bool,
}

fn write_reads<S: Serializer>(reads: &[ProbeRead], output: S) -> Result<S::Ok, S::Error> {
    output.collect_seq(reads.iter().map(|it| (it.committed_at, &it.committed, it.end_at, &it.end)))
}

fn read_reads<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<ProbeRead>, D::Error> {
    let read = |(committed_at, committed, end_at, end)| ProbeRead {
        committed_at,
        committed: known(committed),
        end_at,
        end: known(end),
    };
    Ok(Vec::deserialize(input)?.into_iter().map(read).collect())
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
pub struct SampleLine {
    /// These two are only read, to tell whether the line is a plain sample.
    #[serde(skip_serializing)]
    kind: Option<IgnoredAny>,
    #[serde(skip_serializing)]
    format: Option<IgnoredAny>,
    time: Time,
    uptime: Option<Seconds>,
    duration: Option<Seconds>,
    cluster_id: Option<String>,
    #[serde(default)]
    brokers: Vec<BrokerId>,
    #[serde(default, skip_serializing_if = "is_default")]
    racks: BTreeMap<BrokerId, String>,
    topics: NameMap<Entry<TopicSample>>,
    other_topics: Option<BTreeMap<Name, Vec<Placement>>>,
    /// Absent where groups were not listed at all.
    groups: Option<NameMap<Entry<GroupSample>>>,
    #[serde(default, skip_serializing_if = "is_default")]
    groups_incomplete: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    log_dirs: Vec<LogDir>,
    #[serde(default, skip_serializing_if = "is_default")]
    hidden_topics_on: Vec<BrokerId>,
    #[serde(default, skip_serializing_if = "is_default")]
    strict_min_in_sync: bool,
    round_trip: Option<Seconds>,
    #[serde(default, skip_serializing_if = "is_default")]
    throttled: Seconds,
    #[serde(default, skip_serializing_if = "is_default")]
    errors: Vec<String>,
}

impl SampleLine {
    /// A sample as partwise writes it, which is read in one pass. Any other line is first asked what it is.
    pub fn plain(text: &[u8]) -> Option<SampleLine> {
        let line = text.starts_with(b"{\"time\"").then(|| serde_json::from_slice(text).ok())?;
        line.filter(|line: &SampleLine| line.kind.is_none() && line.format.is_none())
    }
}

/// The leader, the replicas and the in-sync replicas.
type Placement = (Option<BrokerId>, Replicas, Replicas);

fn write_layout(layout: &[PartitionLayout]) -> Vec<Placement> {
    layout.iter().map(|it| (it.leader, it.replicas.clone(), it.in_sync.clone())).collect()
}

fn read_layout(placements: Vec<Placement>) -> Arc<[PartitionLayout]> {
    let partition = |(leader, replicas, in_sync)| PartitionLayout { leader, replicas, in_sync };
    placements.into_iter().map(partition).collect()
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
pub struct TopicEntry {
    end: Offsets,
    id: Option<Name>,
    time: Option<Time>,
    start: Option<Offsets>,
    local_start: Option<Offsets>,
    stable: Option<Offsets>,
    layout: Option<Vec<Placement>>,
    config: Option<TopicConfig>,
    records: Option<RecordSample>,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
pub struct GroupEntry {
    #[serde(rename = "type", default, deserialize_with = "any_type")]
    group_type: Option<GroupType>,
    coordinator: Option<BrokerId>,
    #[serde(default, deserialize_with = "any_state")]
    state: GroupState,
    time: Option<Time>,
    #[serde(default)]
    members: NameMap<NameMap<Assigned>>,
    #[serde(default, skip_serializing_if = "is_default")]
    hosts: BTreeMap<Name, Name>,
    #[serde(default, skip_serializing_if = "is_default")]
    client_ids: BTreeMap<Name, Name>,
    committed: NameMap<Offsets>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Takes Kafka's own names for a state too, in any of its clients' spellings.
fn any_state<'de, D: Deserializer<'de>>(input: D) -> Result<GroupState, D::Error> {
    let name = Option::<String>::deserialize(input)?.unwrap_or_default().trim().to_lowercase();
    Ok(match name.as_str() {
        "stable" => GroupState::Stable,
        "empty" => GroupState::Empty,
        "dead" => GroupState::Dead,
        "assigning" | "reconciling" => GroupState::Rebalancing,
        _ if name.contains("rebalanc") => GroupState::Rebalancing,
        _ => GroupState::Unknown,
    })
}

/// Takes Kafka's capitals too. A type that is not known is left unsaid.
fn any_type<'de, D: Deserializer<'de>>(input: D) -> Result<Option<GroupType>, D::Error> {
    Ok(Option::<String>::deserialize(input)?.and_then(|name| GroupType::named(name.trim())))
}

/// Kafka's tools write -1 or -1001 for an offset that they do not have.
fn known(offsets: Offsets) -> Offsets {
    offsets.into_iter().map(|offset| offset.filter(|&offset| offset >= 0)).collect()
}

impl From<Sample> for SampleLine {
    fn from(sample: Sample) -> SampleLine {
        SampleLine {
            kind: None,
            format: None,
            time: sample.time,
            uptime: sample.uptime,
            duration: sample.duration,
            cluster_id: sample.cluster_id,
            brokers: sample.brokers.iter().map(|broker| broker.id).collect(),
            racks: sample.brokers.into_iter().filter_map(|b| Some((b.id, b.rack?))).collect(),
            topics: sample.topics.map(|_, reading| Entry(reading)),
            groups: Some(sample.groups.map(|_, reading| Entry(reading))),
            groups_incomplete: sample.groups_incomplete,
            other_topics: sample.other_topics.map(|topics| {
                topics.iter().map(|(name, layout)| (name.clone(), write_layout(layout))).collect()
            }),
            log_dirs: sample.log_dirs,
            hidden_topics_on: sample.hidden_topics_on,
            strict_min_in_sync: sample.strict_min_in_sync,
            round_trip: sample.round_trip,
            throttled: sample.throttled,
            errors: sample.errors,
        }
    }
}

impl From<SampleLine> for Sample {
    fn from(mut line: SampleLine) -> Sample {
        let broker = |id| Broker { id, rack: line.racks.remove(&id) };
        Sample {
            time: line.time,
            uptime: line.uptime,
            duration: line.duration,
            cluster_id: line.cluster_id,
            brokers: line.brokers.into_iter().map(broker).collect(),
            topics: line.topics.map(|_, entry| entry.0),
            groups_incomplete: line.groups_incomplete || line.groups.is_none(),
            groups: line.groups.unwrap_or_default().map(|_, entry| entry.0),
            other_topics: line.other_topics.map(|topics| {
                Arc::new(topics.into_iter().map(|(name, it)| (name, read_layout(it))).collect())
            }),
            log_dirs: line.log_dirs,
            hidden_topics_on: line.hidden_topics_on,
            strict_min_in_sync: line.strict_min_in_sync,
            round_trip: line.round_trip,
            throttled: line.throttled,
            errors: line.errors,
        }
    }
}

impl Written for TopicSample {
    type Form = TopicEntry;
}

impl From<TopicSample> for TopicEntry {
    fn from(topic: TopicSample) -> TopicEntry {
        let TopicSample { id, time, end, start, local_start, stable, layout, config, records } =
            topic;
        let layout = layout.as_deref().map(write_layout);
        TopicEntry { end, id, time, start, local_start, stable, layout, config, records }
    }
}

impl From<TopicEntry> for TopicSample {
    fn from(entry: TopicEntry) -> TopicSample {
        TopicSample {
            id: entry.id,
            time: entry.time,
            end: known(entry.end),
            start: entry.start.map(known),
            local_start: entry.local_start.map(known),
            stable: entry.stable.map(known),
            layout: entry.layout.map(read_layout),
            config: entry.config,
            records: entry.records,
        }
    }
}

impl Written for GroupSample {
    type Form = GroupEntry;
}

impl From<GroupSample> for GroupEntry {
    fn from(group: GroupSample) -> GroupEntry {
        let GroupSample { time, group_type, coordinator, state, members, committed } = group;
        let by_member = |field: fn(&Member) -> &Option<Name>| {
            members.iter().filter_map(|(id, m)| Some((id.clone(), field(m).clone()?))).collect()
        };
        let (hosts, client_ids) = (by_member(|m| &m.host), by_member(|m| &m.client_id));
        let members = members.map(|_, member| member.assignment);
        GroupEntry { group_type, coordinator, state, time, members, hosts, client_ids, committed }
    }
}

impl From<GroupEntry> for GroupSample {
    fn from(mut entry: GroupEntry) -> GroupSample {
        let member = |id: &Name, assignment| {
            let (host, client_id) = (entry.hosts.remove(id), entry.client_ids.remove(id));
            Member { host, client_id, assignment }
        };
        GroupSample {
            time: entry.time,
            group_type: entry.group_type,
            coordinator: entry.coordinator,
            state: entry.state,
            members: entry.members.map(member),
            committed: entry.committed.map(|_, offsets| known(offsets)),
        }
    }
}
