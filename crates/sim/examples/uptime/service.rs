//! A group and its topic, in a few hundred bytes however long they run.
//!
//! The simulated cluster keeps its logs, which would hide partwise's own memory. Here a member draws
//! its messages twice from the same seed: once as they arrive, and again as it works on them.

use std::sync::Arc;

use partwise_core::model::observation::{
    GroupSample, GroupState, Member, PartitionLayout, TopicConfig, TopicSample,
};
use partwise_core::model::read_plan::ReadPlan;
use partwise_core::model::time::{DAY, HOUR, Seconds};
use partwise_core::model::{BrokerId, Name, Offsets};
use partwise_sim::Random;

pub const BROKERS: usize = 3;
const PARTITIONS: usize = 10;
/// These follow `tools/populate-cluster`: a tenth of the groups are near their limit, and a tenth past it.
const MEMBERS: [usize; 6] = [1, 2, 3, 3, 5, 10];
const LOADS: [f64; 10] = [0.02, 0.05, 0.1, 0.1, 0.2, 0.3, 0.4, 0.6, 0.9, 1.3];
const COMMIT_INTERVAL: Seconds = 5.0;
/// Each group is deployed this often, from the third hour on.
const DEPLOYS_APART: Seconds = 2.0 * DAY;

/// One member's messages, in order.
#[derive(Clone)]
struct Stream {
    random: Random,
    /// The next message: when it arrives, on which of the member's partitions, and its share of the mean work.
    arrives: Seconds,
    place: usize,
    effort: f64,
}

impl Stream {
    fn draw_next(&mut self, rate: f64, places: usize) {
        self.arrives += self.random.exponential() / rate;
        let draw = self.random.between(0.0, places as f64);
        (self.place, self.effort) = (draw as usize, 0.5 + draw.fract());
    }
}

struct Worker {
    partitions: Vec<u32>,
    arriving: Stream,
    waiting: Stream,
    /// When it finished its last message.
    free_from: Seconds,
    first_commit: Seconds,
}

pub struct Service {
    /// Of both the group and the topic.
    pub name: Name,
    pub coordinator: BrokerId,
    pub layout: Arc<[PartitionLayout]>,
    pub ends: [i64; PARTITIONS],
    pub committed: [i64; PARTITIONS],
    workers: Vec<Worker>,
    /// Messages a second on each partition.
    rate: f64,
    seconds_each: Seconds,
    first_deploy: Seconds,
}

impl Service {
    pub fn draw(number: usize, random: &mut Random) -> Service {
        let members = MEMBERS[random.between(0.0, MEMBERS.len() as f64) as usize];
        let rate = 0.05 * 100_f64.powf(random.between(0.0, 1.0));
        let worker = |member| {
            let stream = Stream { random: random.fork(), arrives: 0.0, place: 0, effort: 1.0 };
            Worker {
                partitions: (member as u32..PARTITIONS as u32).step_by(members).collect(),
                arriving: stream.clone(),
                waiting: stream,
                free_from: 0.0,
                first_commit: random.between(0.0, COMMIT_INTERVAL),
            }
        };
        let workers = (0..members).map(worker).collect();
        let broker = |index: usize| (index % BROKERS + 1) as BrokerId;
        let place = |partition| PartitionLayout {
            leader: Some(broker(number + partition)),
            replicas: (0..BROKERS).map(|n| broker(number + partition + n)).collect(),
            in_sync: (0..BROKERS).map(|n| broker(number + partition + n)).collect(),
        };
        Service {
            name: format!("service-{number:05}").into(),
            coordinator: broker(number),
            layout: (0..PARTITIONS).map(place).collect(),
            ends: [0; PARTITIONS],
            committed: [0; PARTITIONS],
            workers,
            rate,
            seconds_each: LOADS[number % LOADS.len()] * members as f64 / (rate * PARTITIONS as f64),
            first_deploy: 2.0 * HOUR + random.between(0.0, DEPLOYS_APART),
        }
    }

    pub fn advance(&mut self, now: Seconds) {
        for Worker { partitions, arriving, waiting, free_from, first_commit } in &mut self.workers {
            let rate = self.rate * partitions.len() as f64;
            while arriving.arrives <= now {
                self.ends[partitions[arriving.place] as usize] += 1;
                arriving.draw_next(rate, partitions.len());
            }
            let last_commit = now - (now - *first_commit).rem_euclid(COMMIT_INTERVAL);
            loop {
                let done = free_from.max(waiting.arrives) + self.seconds_each * waiting.effort;
                if done > last_commit {
                    break;
                }
                *free_from = done;
                self.committed[partitions[waiting.place] as usize] += 1;
                waiting.draw_next(rate, partitions.len());
            }
        }
    }

    pub fn topic(&self, plan: &ReadPlan) -> TopicSample {
        let is_due = |names: &std::collections::BTreeSet<Name>| names.contains(&self.name);
        TopicSample {
            end: offsets(self.ends),
            start: is_due(&plan.start_offsets).then(|| offsets([0; PARTITIONS])),
            stable: is_due(&plan.stable_offsets).then(|| offsets(self.ends)),
            config: is_due(&plan.configs).then(TopicConfig::default),
            layout: Some(self.layout.clone()),
            ..TopicSample::default()
        }
    }

    pub fn group(&self, now: Seconds) -> GroupSample {
        let release = ((now - self.first_deploy) / DEPLOYS_APART).floor() as i64 + 1;
        let member = |(index, worker): (usize, &Worker)| {
            let partitions = worker.partitions.iter().copied().collect();
            let assignment = [(self.name.clone(), partitions)].into();
            let id = format!("consumer-{}-{index}-{:036}", self.name, release.max(0));
            (id.into(), Member { assignment, ..Member::default() })
        };
        GroupSample {
            state: GroupState::Stable,
            coordinator: Some(self.coordinator),
            members: self.workers.iter().enumerate().map(member).collect(),
            committed: [(self.name.clone(), offsets(self.committed))].into(),
            ..GroupSample::default()
        }
    }
}

fn offsets(all: [i64; PARTITIONS]) -> Offsets {
    all.map(Some).into()
}
