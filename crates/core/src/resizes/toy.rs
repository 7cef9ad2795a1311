//! For tests: one topic whose clients find new partitions only when they are told to, and a pipeline
//! that watches it.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::sync::Arc;

use crate::model::Name;
use crate::model::observation::{
    Broker, GroupSample, GroupState, Member, Observation, Reading, Sample, TopicSample,
};
use crate::model::policy::Policy;
use crate::model::review::{Review, TopicReview};
use crate::model::time::{Seconds, Time};
use crate::model::verdict::ResizeFacts;
use crate::pipeline::Pipeline;
use crate::state;

pub const TOPIC: &str = "orders";
const INTERVAL: Seconds = 10.0;

pub struct Toy {
    pub pipeline: Pipeline,
    pub policy: Policy,
    now: Time,
    ends: Vec<f64>,
    /// Messages a second.
    pub rate: f64,
    /// The partitions that the producers know of.
    pub written: usize,
    pub groups: BTreeMap<&'static str, ToyGroup>,
}

pub struct ToyGroup {
    members: usize,
    /// Messages a second that one member can do, and that all can do together.
    pub pace: f64,
    pub limit: f64,
    pub resets_to_earliest: bool,
    /// By partition, for those that it knows of.
    positions: Vec<f64>,
    committed: Vec<Option<i64>>,
}

impl Toy {
    pub fn new(partitions: usize, rate: f64) -> Toy {
        Toy {
            pipeline: Pipeline::new(Policy::default()),
            policy: Policy::default(),
            now: Time(1_767_571_200.0),
            ends: vec![0.0; partitions],
            rate,
            written: partitions,
            groups: BTreeMap::new(),
        }
    }

    pub fn add_group(&mut self, name: &'static str, members: usize, pace: f64) -> &mut ToyGroup {
        self.groups.entry(name).or_insert(ToyGroup {
            members,
            pace,
            limit: f64::INFINITY,
            resets_to_earliest: false,
            positions: self.ends.clone(),
            committed: vec![None; self.ends.len()],
        })
    }

    pub fn grow(&mut self, partitions: usize) {
        self.ends.resize(partitions, 0.0);
        self.groups.values_mut().for_each(|group| group.committed.resize(partitions, None));
    }

    /// Restarts the group with so many members, which find every partition.
    pub fn run_members(&mut self, name: &str, members: usize) {
        let group = self.groups.get_mut(name).unwrap();
        let start = |(committed, end): (&Option<i64>, &f64)| match committed {
            Some(offset) => *offset as f64,
            None if group.resets_to_earliest => 0.0,
            None => end.floor(),
        };
        group.positions = group.committed.iter().zip(&self.ends).map(start).collect();
        group.members = members;
    }

    /// As Kafka's tool does, for the partitions from `first` on.
    pub fn reset_offsets(&mut self, name: &str, first: usize) {
        let group = self.groups.get_mut(name).unwrap();
        assert_eq!(group.members, 0, "offsets can't be set while {name} runs");
        group.committed[first..].fill(Some(0));
    }

    pub fn pass(&mut self, seconds: Seconds) -> TopicReview {
        for _ in 0..(seconds / INTERVAL).ceil() as usize {
            self.step();
            self.pipeline.observe(Observation::Sample(self.sample()));
        }
        self.pipeline.review();
        self.topic()
    }

    pub fn pass_unwatched(&mut self, seconds: Seconds) {
        (0..(seconds / INTERVAL) as usize).for_each(|_| self.step());
    }

    pub fn review(&self) -> Arc<Review> {
        self.pipeline.snapshot().review.clone()
    }

    pub fn topic(&self) -> TopicReview {
        self.review().topics[0].clone()
    }

    pub fn resizes(&self) -> ResizeFacts {
        self.pipeline.snapshot().facts.resizes.get(TOPIC).cloned().unwrap_or_default()
    }

    /// Goes on from a state file.
    pub fn restart_partwise(&mut self) {
        let mut file = Vec::new();
        state::write(self.pipeline.memory(), &mut file).unwrap();
        self.pipeline = Pipeline::resume(
            self.policy.clone(),
            state::read(Cursor::new(file), self.policy.advice.peak_window).unwrap(),
        );
    }

    fn step(&mut self) {
        self.now = self.now + INTERVAL;
        let each = self.rate * INTERVAL / self.written as f64;
        self.ends[..self.written].iter_mut().for_each(|end| *end += each);
        for group in self.groups.values_mut().filter(|group| group.members > 0) {
            let pace = group.pace.min(group.limit / group.members as f64);
            for member in 0..group.members {
                let mine = || (member..group.positions.len()).step_by(group.members);
                let waiting = |partition: usize| self.ends[partition] - group.positions[partition];
                let share = (pace * INTERVAL / mine().map(waiting).sum::<f64>()).min(1.0);
                let done: Vec<_> = mine().map(|it| (it, share * waiting(it))).collect();
                for (partition, messages) in done.into_iter().filter(|(_, count)| *count > 0.0) {
                    group.positions[partition] += messages;
                    group.committed[partition] = Some((group.positions[partition] + 1e-6) as i64);
                }
            }
        }
    }

    fn sample(&self) -> Sample {
        let end = self.ends.iter().map(|end| Some((end + 1e-6) as i64)).collect();
        let topic = TopicSample { id: Some("id".into()), end, ..TopicSample::default() };
        let groups =
            self.groups.iter().map(|(name, it)| (Name::from(*name), Reading::of(it.sample())));
        Sample {
            time: self.now,
            brokers: vec![Broker { id: 1, rack: None }],
            topics: [(TOPIC.into(), Reading::of(topic))].into_iter().collect(),
            groups: groups.collect(),
            ..Sample::default()
        }
    }
}

impl ToyGroup {
    fn sample(&self) -> GroupSample {
        let member = |index: usize| {
            let partitions = (index as u32..self.positions.len() as u32).step_by(self.members);
            let assignment = [(TOPIC.into(), partitions.collect())].into_iter().collect();
            (format!("member-{index}").into(), Member { assignment, ..Member::default() })
        };
        GroupSample {
            state: if self.members > 0 { GroupState::Stable } else { GroupState::Empty },
            members: (0..self.members).map(member).collect(),
            committed: [(TOPIC.into(), self.committed.clone())].into_iter().collect(),
            ..GroupSample::default()
        }
    }
}
