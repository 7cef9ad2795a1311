//! What each broker carries against its budget, now and once all the advice is applied.

use std::collections::BTreeMap;

use super::{Subject, finding, listed};
use crate::model::BrokerId;
use crate::model::capacity::{BrokerLoad, Budget, CapacityPolicy, ClusterCapacity, Load};
use crate::model::facts::Facts;
use crate::model::finding::{Finding, FindingKind};
use crate::model::policy::Policy;
use crate::model::review::TopicReview;
use crate::model::units::{Bytes, BytesPerSecond, counted, number};

/// The brokers' loads, as topics are added to them.
pub(super) struct Tally {
    brokers: BTreeMap<BrokerId, BrokerLoad>,
    /// What the advice would add. Kafka has yet to choose its brokers.
    new_leaders: u64,
    new_replicas: u64,
    /// No cluster can have fewer brokers than this.
    highest_factor: Option<u32>,
    topics_without_size: u32,
}

impl Tally {
    pub(super) fn new(facts: &Facts) -> Tally {
        let brokers = facts.brokers.iter().map(|broker| {
            let (id, rack, up) = (Some(broker.id), broker.rack.clone(), broker.up);
            (broker.id, BrokerLoad { id, rack, up, ..BrokerLoad::default() })
        });
        Tally {
            brokers: brokers.collect(),
            new_leaders: 0,
            new_replicas: 0,
            highest_factor: None,
            topics_without_size: 0,
        }
    }

    pub(super) fn add(&mut self, topic: &TopicReview, subject: &Subject) {
        let capacity = &topic.capacity;
        let (Some(layout), Some(replication)) = (&capacity.layout, &capacity.replication) else {
            return;
        };
        let after = topic.planned_partitions();
        let added = u64::from(after.saturating_sub(topic.partitions));
        self.new_leaders += added;
        self.new_replicas += added * u64::from(replication.factor);
        self.highest_factor = self.highest_factor.max(Some(replication.factor));
        let busy = topic.peak_messages_per_second.is_some_and(|peak| peak > 0.0);
        self.topics_without_size += u32::from(busy && capacity.message_size.is_none());

        let live_groups = subject.live_groups().count();
        let disk = capacity.disk.projected_bytes.or(capacity.disk.stored_bytes);
        for (index, partition) in layout.iter().enumerate() {
            let share = subject.measured.share(index);
            let grown = |peak: Option<f64>| peak.map(|peak| peak * share * subject.growth);
            let bytes = grown(capacity.peak_bytes_per_second);
            let stays = u64::from(index < after as usize);
            for id in &partition.replicas {
                let Some(BrokerLoad { load, .. }) = self.brokers.get_mut(id) else { continue };
                let copies = partition.replicas.len();
                load.replicas += 1;
                load.replicas_after += stays;
                add(&mut load.peak_bytes_in_per_second, bytes);
                add(&mut load.disk_bytes, disk.map(|disk| disk * share / copies as f64));
                if partition.leader == Some(*id) {
                    load.leaders += 1;
                    load.leaders_after += stays;
                    add(&mut load.peak_messages_per_second, grown(topic.peak_messages_per_second));
                    let sent = bytes.map(|bytes| bytes * (live_groups + copies - 1) as f64);
                    add(&mut load.peak_bytes_out_per_second, sent);
                }
            }
        }
    }

    pub(super) fn judge(self, policy: &Policy) -> ClusterCapacity {
        let budget = budget(&policy.capacity);
        let mut brokers: Vec<BrokerLoad> = self.brokers.into_values().collect();
        let count = brokers.len();
        for (index, broker) in brokers.iter_mut().enumerate() {
            broker.load.replicas_after += even_part(self.new_replicas, index, count);
            broker.load.leaders_after += even_part(self.new_leaders, index, count);
        }
        let total = sum(&brokers);
        let mut findings = Vec::from_iter(down(&brokers));
        let asked = policy.what_if.brokers.map(|asked| asked as usize);
        let asked = asked.filter(|asked| *asked != count && *asked > 0);
        if let Some(asked) = asked {
            brokers.resize(asked, BrokerLoad::default());
        }
        for (index, broker) in brokers.iter_mut().enumerate() {
            if let Some(asked) = asked {
                (broker.load, broker.up) = (even_load(&total, index, asked), true);
            }
            zero_where_known(&mut broker.load, &total);
            broker.over_budget = brokers_for(&broker.load, broker.load.replicas, &budget) > 1;
            broker.over_budget_after =
                brokers_for(&broker.load, broker.load.replicas_after, &budget) > 1;
        }
        findings.extend(over_budget(&brokers, &total, &budget));
        let needed =
            |replicas| Some(brokers_for(&total, replicas, &budget).max(self.highest_factor?));
        ClusterCapacity {
            findings,
            brokers,
            projected: asked.is_some(),
            total: self.highest_factor.map(|_| total),
            budget,
            brokers_needed: needed(total.replicas),
            brokers_needed_after: needed(total.replicas_after),
            topics_without_size: self.topics_without_size,
            ..ClusterCapacity::default()
        }
    }
}

fn budget(policy: &CapacityPolicy) -> Budget {
    let by_cores = |cores: u32| u64::from(cores).saturating_mul(policy.core_replicas);
    Budget {
        broker_replicas: policy.broker_replicas.min(policy.broker_cores.map_or(u64::MAX, by_cores)),
        cluster_replicas: policy.cluster_replicas,
        cluster_partitions: policy.cluster_partitions,
        broker_bytes_in_per_second: policy.broker_bandwidth.map(|bandwidth| bandwidth.0),
        broker_disk_bytes: policy.broker_disk.map(|disk| disk.0),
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

/// The fewest brokers among which a load, with so many replicas, keeps to every budget.
fn brokers_for(load: &Load, replicas: u64, budget: &Budget) -> u32 {
    let ratio = |used: Option<f64>, allowed: Option<f64>| Some(used? / allowed?);
    let ratios = [
        Some(replicas as f64 / budget.broker_replicas as f64),
        ratio(load.peak_bytes_in_per_second, budget.broker_bytes_in_per_second),
        ratio(load.disk_bytes, budget.broker_disk_bytes),
    ];
    ratios.into_iter().flatten().fold(1.0, f64::max).ceil() as u32
}

fn down(brokers: &[BrokerLoad]) -> Option<Finding> {
    let ids: Vec<BrokerId> =
        brokers.iter().filter(|b| !b.up && b.load.replicas > 0).filter_map(|b| b.id).collect();
    (!ids.is_empty()).then(|| {
        let are = if ids.len() == 1 { "is" } else { "are" };
        let message =
            format!("Replicas are assigned to {}, which {are} down.", listed("broker", &ids));
        finding(FindingKind::BrokerDown, message)
    })
}

fn over_budget(brokers: &[BrokerLoad], total: &Load, budget: &Budget) -> Vec<Finding> {
    let replicas = |count: f64| counted(count as u64, "replica");
    let exceeded = |used: fn(&Load) -> Option<f64>, allowed: f64, write: &dyn Fn(f64) -> String| {
        let over = || brokers.iter().filter_map(|b| used(&b.load)).filter(|used| *used > allowed);
        let most = over().reduce(f64::max)?;
        let (count, all) = (over().count(), counted(brokers.len(), "broker"));
        let (most, allowed) = (write(most), write(allowed));
        Some(format!("{count} of {all} over the budget of {allowed}; the fullest has {most}."))
    };
    let after = |message: String| format!("Once the advice is applied: {message}");
    let (each, all) = (budget.broker_replicas as f64, budget.cluster_replicas);
    let whole = |used: u64| {
        let (used, all) = (replicas(used as f64), number(all as f64));
        format!("{used} in all, over the cluster's budget of {all}.")
    };
    let messages = [
        exceeded(|load| Some(load.replicas as f64), each, &replicas).or_else(|| {
            exceeded(|load| Some(load.replicas_after as f64), each, &replicas).map(after)
        }),
        (total.replicas > all)
            .then(|| whole(total.replicas))
            .or_else(|| (total.replicas_after > all).then(|| after(whole(total.replicas_after)))),
        budget.broker_bytes_in_per_second.and_then(|allowed| {
            let write = |rate| format!("{} in", BytesPerSecond(rate));
            exceeded(|load| load.peak_bytes_in_per_second, allowed, &write)
        }),
        budget.broker_disk_bytes.and_then(|allowed| {
            exceeded(|load| load.disk_bytes, allowed, &|bytes| format!("{} of disk", Bytes(bytes)))
        }),
    ];
    messages.into_iter().flatten().map(|text| finding(FindingKind::OverBudget, text)).collect()
}
