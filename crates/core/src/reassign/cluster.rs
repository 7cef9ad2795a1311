//! Takes from a review the brokers and the partitions that a plan is made of.

use super::{Broker, Partition, Refusal, Wishes};
use crate::model::capacity::BrokerLoad;
use crate::model::disk::DiskOutlook;
use crate::model::observation::PartitionLayout;
use crate::model::replicas::OFFSETS_TOPIC;
use crate::model::review::{Review, TopicReview};
use crate::model::{BrokerId, Name};

/// A broker that has been emptied, or is down and holds nothing, takes part only if `keep` is given.
pub(super) fn brokers(review: &Review, wishes: &Wishes) -> Result<Vec<Broker>, Refusal> {
    let keep = wishes.keep;
    let cluster = &review.cluster;
    let known: Vec<BrokerId> = cluster.brokers.iter().filter_map(|broker| broker.id).collect();
    if let Some(&id) = keep.iter().find(|id| !known.contains(id)) {
        return Err(Refusal::UnknownBroker { id, known });
    }
    let sizes_are_told = cluster.brokers.iter().any(|broker| !broker.disks.is_empty());
    let mut brokers = Vec::new();
    for load in &cluster.brokers {
        let Some(id) = load.id else { continue };
        let is_gone = !load.up && load.load.replicas == 0;
        if keep.is_empty() && (is_gone || cluster.replicas.emptied_brokers.contains(&id)) {
            continue;
        }
        let leaves = !keep.is_empty() && !keep.contains(&id);
        if !leaves && !load.up {
            return Err(Refusal::BrokerDown(id));
        }
        if !leaves && sizes_are_told && load.disks.is_empty() {
            return Err(Refusal::RoomUnknown(id));
        }
        brokers.push(Broker {
            id,
            rack: load.rack.clone(),
            leaves,
            room: room(load, wishes.disk_limit),
        });
    }
    Ok(brokers)
}

/// Kafka puts a new replica in the log directory that has the fewest, whatever its room. So a broker
/// is only sure to have the room of its fullest.
fn room(broker: &BrokerLoad, disk_limit: f64) -> Option<u64> {
    let of_disk = |disk: &DiskOutlook| {
        let reserve = disk.size_bytes? as f64 * (1.0 - disk_limit);
        Some(disk.free_bytes?.saturating_sub(reserve as u64))
    };
    broker.disks.iter().filter_map(of_disk).min()
}

/// Of every topic, in the order of their names.
pub(super) fn partitions(review: &Review) -> Result<Vec<Partition>, Refusal> {
    let replicas = &review.cluster.replicas;
    if let Some(topic) = replicas.copying.keys().next() {
        return Err(Refusal::UnderWay(topic.clone()));
    }
    let mut all = Vec::new();
    for topic in &review.topics {
        let layout = topic.capacity.layout.as_deref().unwrap_or_default();
        let mut partitions = of_topic(review, &topic.topic, layout)?;
        add_peak_traffic(&mut partitions, topic);
        all.append(&mut partitions);
    }
    for (name, layout) in replicas.other_layouts() {
        all.append(&mut of_topic(review, name, layout)?);
    }
    all.sort_by(|a, b| a.topic.cmp(&b.topic));
    Ok(all)
}

fn of_topic(
    review: &Review,
    name: &Name,
    layout: &[PartitionLayout],
) -> Result<Vec<Partition>, Refusal> {
    if layout.is_empty() {
        return Err(Refusal::Unreadable(name.clone()));
    }
    let brokers = &review.cluster.brokers;
    let is_up = |id: &BrokerId| brokers.iter().any(|broker| broker.id == Some(*id) && broker.up);
    let sizes = review.cluster.replicas.sizes.get(name);
    let partitions = layout.iter().enumerate().map(|(index, at)| {
        let catching_up = at.replicas.iter().any(|id| !at.in_sync.contains(id) && is_up(id));
        let growth = sizes.and_then(|sizes| sizes.bytes_per_second.get(index));
        Partition {
            topic: name.clone(),
            index: index as u32,
            replicas: at.replicas.to_vec(),
            leader: at.leader,
            pinned: at.leader.is_none() || catching_up,
            messages_per_second: 0.0,
            bytes_per_second: growth.map(|rate| *rate as f64),
            bytes: sizes.and_then(|sizes| sizes.bytes.get(index)).copied().unwrap_or(0),
        }
    });
    Ok(partitions.collect())
}

fn add_peak_traffic(partitions: &mut [Partition], topic: &TopicReview) {
    let even_share = 1.0 / partitions.len() as f64;
    for (index, partition) in partitions.iter_mut().enumerate() {
        let share =
            topic.capacity.partition_shares.get(index).map_or(even_share, |it| (*it).into());
        partition.messages_per_second = topic.peak_messages_per_second.unwrap_or(0.0) * share;
        if let Some(peak) = topic.capacity.peak_bytes_per_second {
            let lately = partition.bytes_per_second.unwrap_or(0.0);
            partition.bytes_per_second = Some(lately.max(peak * share));
        }
    }
}

/// Kafka leaves out of its metadata the topics that a login may not describe. They show in the log
/// directories, or as groups without an offsets topic.
pub(super) fn check_nothing_is_hidden(review: &Review, brokers: &[Broker]) -> Result<(), Refusal> {
    let replicas = &review.cluster.replicas;
    let has_groups = review.topics.iter().any(|topic| !topic.groups.is_empty());
    let sees_internal_topics = match &replicas.other_topics {
        Some(topics) => !has_groups || topics.contains_key(OFFSETS_TOPIC),
        None => false,
    };
    for broker in brokers.iter().filter(|broker| broker.leaves) {
        if !sees_internal_topics || replicas.hidden_topics_on.contains(&broker.id) {
            return Err(Refusal::HiddenTopics(broker.id));
        }
    }
    Ok(())
}
