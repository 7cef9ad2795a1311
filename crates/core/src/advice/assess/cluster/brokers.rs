//! What each broker carries, now and once all the advice is applied.

use std::collections::BTreeMap;

use super::OpenTopic;
use crate::model::BrokerId;
use crate::model::capacity::{BrokerLoad, Load};
use crate::model::facts::Facts;
use crate::model::observation::PartitionLayout;
use crate::model::replicas::{PartitionSizes, replication_factor};

pub struct Loads {
    /// The cluster's own brokers.
    pub brokers: Vec<BrokerLoad>,
    pub total: Load,
    /// No cluster can have fewer brokers than this. Unknown until some topic's replicas have been read.
    pub highest_factor: Option<u32>,
    /// Topics with traffic whose bytes are left out, because their message size is unknown.
    pub topics_without_size: u32,
}

impl Loads {
    pub fn of(topics: &[OpenTopic], facts: &Facts) -> Loads {
        let empty = facts.brokers.iter().map(|broker| {
            let rack = broker.rack.clone();
            (
                broker.id,
                BrokerLoad { id: Some(broker.id), rack, up: broker.up, ..Default::default() },
            )
        });
        let mut brokers: BTreeMap<BrokerId, BrokerLoad> = empty.collect();
        // What the advice would add. Kafka has yet to choose its brokers.
        let mut new_leaders = 0;
        let mut new_replicas = 0;
        let mut highest_factor = None;
        let mut topics_without_size = 0;
        for open in topics {
            let Some(replication) = &open.topic.replication else { continue };
            let demand = open.topic.demand;
            let added = u64::from(open.planned_partitions().saturating_sub(demand.partitions()));
            new_leaders += added;
            new_replicas += added * u64::from(replication.factor);
            highest_factor = highest_factor.max(Some(replication.factor));
            let has_traffic = demand.measured_peak().is_some_and(|peak| peak > 0.0);
            topics_without_size += u32::from(has_traffic && demand.message_size().is_none());
            add_topic(&mut brokers, open);
        }
        for (name, layout) in facts.replicas.other_layouts().filter(|(_, it)| !it.is_empty()) {
            highest_factor = highest_factor.max(Some(replication_factor(layout)));
            add_other_topic(&mut brokers, layout, facts.replicas.sizes.get(name));
        }
        let mut brokers: Vec<BrokerLoad> = brokers.into_values().collect();
        let count = brokers.len();
        for (index, broker) in brokers.iter_mut().enumerate() {
            broker.load.replicas_after += even_part(new_replicas, index, count);
            broker.load.leaders_after += even_part(new_leaders, index, count);
        }
        let total = sum(&brokers);
        brokers.iter_mut().for_each(|broker| zero_where_known(&mut broker.load, &total));
        Loads { brokers, total, highest_factor, topics_without_size }
    }

    /// So many brokers, with the load spread evenly over them.
    pub fn spread_over(&self, count: usize) -> Vec<BrokerLoad> {
        let broker = |index: usize| BrokerLoad {
            up: true,
            load: even_load(&self.total, index, count),
            ..self.brokers.get(index).cloned().unwrap_or_default()
        };
        (0..count).map(broker).collect()
    }
}

fn add_topic(brokers: &mut BTreeMap<BrokerId, BrokerLoad>, open: &OpenTopic) {
    let topic = open.topic;
    let demand = topic.demand;
    let planned = open.planned_partitions() as usize;
    let live_groups = topic.live_groups().count();
    let disk = topic.disk.projected_bytes.or(topic.disk.stored_bytes);
    let peak = demand.measured_peak();
    let peak_bytes = demand.in_bytes(peak);
    for (index, partition) in demand.facts.layout.iter().flat_map(|it| it.iter()).enumerate() {
        let share = demand.facts.share(index);
        let its_part = |peak: Option<f64>| peak.map(|peak| peak * share * demand.growth);
        let bytes = its_part(peak_bytes);
        let stays = u64::from(index < planned);
        let copies = partition.replicas.len();
        for id in &partition.replicas {
            let Some(BrokerLoad { load, .. }) = brokers.get_mut(id) else { continue };
            load.replicas += 1;
            load.replicas_after += stays;
            add(&mut load.peak_bytes_in_per_second, bytes);
            add(&mut load.disk_bytes, disk.map(|disk| disk * share / copies as f64));
            if partition.leader == Some(*id) {
                load.leaders += 1;
                load.leaders_after += stays;
                add(&mut load.peak_messages_per_second, its_part(peak));
                let sent = bytes.map(|bytes| bytes * (live_groups + copies - 1) as f64);
                add(&mut load.peak_bytes_out_per_second, sent);
            }
        }
    }
}

/// An internal or an excluded topic, of which only the replicas and their sizes are known.
fn add_other_topic(
    brokers: &mut BTreeMap<BrokerId, BrokerLoad>,
    layout: &[PartitionLayout],
    sizes: Option<&PartitionSizes>,
) {
    for (index, partition) in layout.iter().enumerate() {
        let bytes = sizes.and_then(|sizes| sizes.bytes.get(index));
        let growth = sizes.and_then(|sizes| sizes.bytes_per_second.get(index));
        for id in &partition.replicas {
            let Some(BrokerLoad { load, .. }) = brokers.get_mut(id) else { continue };
            let leads = u64::from(partition.leader == Some(*id));
            load.replicas += 1;
            load.replicas_after += 1;
            load.leaders += leads;
            load.leaders_after += leads;
            add(&mut load.disk_bytes, bytes.map(|bytes| *bytes as f64));
            add(&mut load.peak_bytes_in_per_second, growth.map(|rate| *rate as f64));
        }
    }
}

fn add(sum: &mut Option<f64>, part: Option<f64>) {
    if let Some(part) = part {
        *sum.get_or_insert(0.0) += part;
    }
}

fn measures(load: &mut Load) -> [&mut Option<f64>; 4] {
    [
        &mut load.peak_messages_per_second,
        &mut load.peak_bytes_in_per_second,
        &mut load.peak_bytes_out_per_second,
        &mut load.disk_bytes,
    ]
}

fn counts(load: &mut Load) -> [&mut u64; 4] {
    [&mut load.replicas, &mut load.leaders, &mut load.replicas_after, &mut load.leaders_after]
}

fn sum(brokers: &[BrokerLoad]) -> Load {
    let mut total = Load::default();
    for mut load in brokers.iter().map(|broker| broker.load) {
        for (sum, part) in counts(&mut total).into_iter().zip(counts(&mut load)) {
            *sum += *part;
        }
        for (sum, part) in measures(&mut total).into_iter().zip(measures(&mut load)) {
            add(sum, *part);
        }
    }
    total
}

/// A broker that holds no measured topic carries none of what was measured.
fn zero_where_known(load: &mut Load, total: &Load) {
    for (part, whole) in measures(load).into_iter().zip(measures(&mut total.clone())) {
        add(part, whole.map(|_| 0.0));
    }
}

fn even_part(total: u64, index: usize, parts: usize) -> u64 {
    total / parts as u64 + u64::from((index as u64) < total % parts as u64)
}

fn even_load(total: &Load, index: usize, brokers: usize) -> Load {
    let mut load = *total;
    for count in counts(&mut load) {
        *count = even_part(*count, index, brokers);
    }
    for measure in measures(&mut load).into_iter().flatten() {
        *measure /= brokers as f64;
    }
    load
}
