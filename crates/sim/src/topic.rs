//! One topic: its producers, its logs and where its replicas are.

use std::sync::Arc;

use partwise_core::model::observation::{Broker, PartitionLayout, TopicSample};
use partwise_core::model::read_plan::ReadPlan;
use partwise_core::model::time::{MINUTE, Seconds, Time};
use partwise_core::model::{Name, Offsets, Replicas};

use super::log::Log;
use super::random::Random;
use super::spec::{TopicChange, TopicSpec};

/// The rate is taken as constant for this long, or for this share of the time between two looks.
const PIECE: Seconds = 5.0 * MINUTE;
const PIECE_SHARE: f64 = 0.34;

/// The broker's `log.retention.check.interval.ms`.
const RETENTION_CHECK: Seconds = 5.0 * MINUTE;

/// What producers hold for one partition.
#[derive(Debug)]
enum Producer {
    /// The next message comes once this many are expected to have come.
    Waiting { expected: f64 },
    /// It has a message, and expects `others` to have joined it.
    Lingering { until: Seconds, others: f64 },
}

#[derive(Debug)]
pub struct Topic {
    pub spec: TopicSpec,
    pub logs: Vec<Log>,
    pub layout: Arc<[PartitionLayout]>,
    producers: Vec<Producer>,
    /// Of the messages, by partition.
    shares: Vec<f64>,
    producers_are_stopped: bool,
    /// Where its replicas start among the brokers.
    position: usize,
    id: Name,
    next_check: Seconds,
    random: Random,
}

impl Topic {
    pub fn new(spec: TopicSpec, position: usize, brokers: &[Broker], random: Random) -> Topic {
        let mut topic = Topic {
            id: spec.name.clone(),
            spec,
            logs: Vec::new(),
            layout: Arc::default(),
            producers: Vec::new(),
            shares: Vec::new(),
            producers_are_stopped: false,
            position,
            next_check: 0.0,
            random,
        };
        topic.create_partitions(brokers);
        topic
    }

    fn create_partitions(&mut self, brokers: &[Broker]) {
        let count = self.spec.partitions as usize;
        let brokers = &brokers[..self.spec.brokers.unwrap_or(usize::MAX).min(brokers.len())];
        self.shares = self.spec.shares(self.spec.partitions);
        self.logs.resize_with(count, Log::default);
        self.producers
            .resize_with(count, || Producer::Waiting { expected: self.random.exponential() });
        let place = |partition| {
            let from_leader = brokers.iter().cycle().skip(self.position + partition);
            let replicas: Replicas =
                from_leader.take(self.spec.replicas.min(brokers.len())).map(|b| b.id).collect();
            PartitionLayout {
                leader: replicas.first().copied(),
                in_sync: replicas.clone(),
                replicas,
            }
        };
        self.layout = (0..count).map(place).collect();
    }

    pub fn change(&mut self, change: TopicChange, now: Seconds, brokers: &[Broker]) {
        match change {
            TopicChange::GrowTo(partitions) => {
                self.spec.partitions = partitions;
                self.create_partitions(brokers);
            }
            TopicChange::StopProducers => {
                self.producers_are_stopped = true;
                self.producers
                    .fill_with(|| Producer::Waiting { expected: self.random.exponential() });
            }
            TopicChange::StartProducers => self.producers_are_stopped = false,
            TopicChange::Recreate => {
                self.id = format!("{}@{now}", self.spec.name).into();
                self.logs.fill_with(Log::default);
            }
            TopicChange::OpenTransaction => {
                self.logs.iter_mut().for_each(|log| log.open_at = Some(log.end))
            }
            TopicChange::CloseTransaction => {
                self.logs.iter_mut().for_each(|log| log.close_transaction(now))
            }
            TopicChange::LoseReplica => {
                Arc::make_mut(&mut self.layout)[0].in_sync.pop();
            }
            TopicChange::MoveLeader => {
                let first = &mut Arc::make_mut(&mut self.layout)[0];
                first.leader = first.replicas.get(1).copied().or(first.leader);
            }
        }
    }

    /// Writes what arrives between two instants. What arrives before `blurred_until` is written in
    /// advance and in one piece: a worker can get through that just if it could have kept up.
    pub fn produce(&mut self, start: Time, mut from: Seconds, blurred_until: Seconds, to: Seconds) {
        if from >= self.next_check {
            self.next_check = from + RETENTION_CHECK;
            self.delete_expired(from);
        }
        self.logs.iter_mut().for_each(|log| log.merge_old_writes(from));
        let piece = PIECE.max((to - from) * PIECE_SHARE);
        while from < to && !self.producers_are_stopped {
            let blurred = from < blurred_until;
            let last = if blurred { blurred_until } else { to };
            let until = last.min(from + piece).min(self.spec.traffic.next_edge(from));
            let batches =
                self.spec.traffic.rate_at(start, (from + until) / 2.0) / self.spec.batch as f64;
            for partition in 0..self.logs.len() {
                let rate = batches * self.shares[partition];
                if blurred {
                    self.produce_in_advance(partition, rate, from, until);
                } else {
                    self.produce_in_time(partition, rate, from, until);
                }
            }
            from = until;
        }
    }

    fn produce_in_advance(&mut self, partition: usize, rate: f64, from: Seconds, until: Seconds) {
        let (held, others) = match self.producers[partition] {
            Producer::Waiting { .. } => (0, 0.0),
            Producer::Lingering { others, .. } => {
                self.producers[partition] =
                    Producer::Waiting { expected: self.random.exponential() };
                (1, others)
            }
        };
        let batches = held + self.random.poisson(others + rate * (until - from));
        self.write(partition, from, batches);
    }

    fn produce_in_time(&mut self, partition: usize, rate: f64, mut now: Seconds, end: Seconds) {
        loop {
            match &mut self.producers[partition] {
                Producer::Waiting { expected } => {
                    if *expected >= rate * (end - now) {
                        *expected -= rate * (end - now);
                        return;
                    }
                    now += *expected / rate;
                    self.producers[partition] =
                        Producer::Lingering { until: now + self.spec.linger, others: 0.0 };
                }
                Producer::Lingering { until, others } => {
                    *others += rate * (until.min(end) - now);
                    if *until > end {
                        return;
                    }
                    now = *until;
                    let batches = 1 + self.random.poisson(*others);
                    self.write(partition, now, batches);
                    self.producers[partition] =
                        Producer::Waiting { expected: self.random.exponential() };
                }
            }
        }
    }

    fn write(&mut self, partition: usize, at: Seconds, batches: i64) {
        if batches > 0 {
            self.logs[partition].append(
                at,
                batches * self.spec.batch,
                i64::from(self.spec.transactional),
            );
        }
    }

    fn delete_expired(&mut self, now: Seconds) {
        let Some(retention) = self.spec.config.retention_seconds else { return };
        for log in &mut self.logs {
            log.start = log.start.max(log.readable_at(now - retention));
        }
    }

    pub fn sample(&self, plan: &ReadPlan) -> TopicSample {
        let name = &self.spec.name;
        let offsets = |of: fn(&Log) -> i64| -> Offsets {
            self.logs.iter().map(|log| Some(of(log))).collect()
        };
        TopicSample {
            id: Some(self.id.clone()),
            end: offsets(|log| log.end),
            start: plan.start_offsets.contains(name).then(|| offsets(|log| log.start)),
            stable: plan
                .stable_offsets
                .contains(name)
                .then(|| offsets(|log| log.open_at.unwrap_or(log.end))),
            layout: Some(self.layout.clone()),
            config: plan.configs.contains(name).then_some(self.spec.config),
            records: self.spec.records.filter(|_| plan.records.contains(name)),
            ..TopicSample::default()
        }
    }
}
