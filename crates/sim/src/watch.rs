//! Watches a simulated cluster as the daemon's loop would: jittered samples, with probes between.

use partwise_core::model::observation::{Observation, Probe, Sample};
use partwise_core::model::policy::Policy;
use partwise_core::model::read_plan::ProbeRequest;
use partwise_core::model::time::{MINUTE, Seconds, Time};
use partwise_core::pipeline::Pipeline;

use super::timeline::{Course, Timeline};
use crate::{Cluster, GroupSpec, Random, TopicSpec, Traffic};

/// Midnight, UTC, on a Monday.
pub const START: Time = Time(1_767_571_200.0);

/// The names in a story with one topic and one group.
pub const TOPIC: &str = "orders";
pub const GROUP: &str = "billing";

/// The share of the interval by which samples come early or late.
const JITTER: f64 = 0.2;

pub fn topic(partitions: u32, rate: f64) -> TopicSpec {
    TopicSpec::new(TOPIC, partitions, Traffic::steady(rate))
}

pub fn group(members: u32, cost: Seconds) -> GroupSpec {
    GroupSpec::new(GROUP, TOPIC, members, cost)
}

struct Probing {
    request: ProbeRequest,
    probes: Vec<Probe>,
    next_read: Seconds,
    ends: Seconds,
}

pub struct Watch {
    pub cluster: Cluster,
    pub timeline: Timeline,
    pipeline: Pipeline,
    policy: Policy,
    next_sample: Seconds,
    probing: Option<Probing>,
    random: Random,
}

impl Watch {
    pub fn new(seed: u64, topics: Vec<TopicSpec>, groups: Vec<GroupSpec>) -> Watch {
        Watch::on_brokers(3, seed, topics, groups)
    }

    pub fn on_brokers(
        count: i32,
        seed: u64,
        topics: Vec<TopicSpec>,
        groups: Vec<GroupSpec>,
    ) -> Watch {
        let mut cluster = Cluster::new(seed, START, count);
        topics.into_iter().for_each(|topic| cluster.add_topic(topic));
        groups.into_iter().for_each(|group| cluster.add_group(group));
        let mut random = Random::new(seed).fork();
        Watch {
            cluster,
            timeline: Timeline::new(START),
            pipeline: Pipeline::new(Policy::default()),
            policy: Policy::default(),
            next_sample: random.between(0.0, 10.0),
            probing: None,
            random,
        }
    }

    pub fn of(topic: TopicSpec, group: GroupSpec) -> Watch {
        Watch::new(1, vec![topic], vec![group])
    }

    /// Without probes, which take most of the time and see nothing in a backlog.
    pub fn sampled(topic: TopicSpec, group: GroupSpec) -> Watch {
        Watch::of(topic, group).configure(|policy| policy.sampling.probe_budget = 0.0)
    }

    pub fn configure(mut self, change: impl FnOnce(&mut Policy)) -> Watch {
        self.reconfigure(change);
        self
    }

    pub fn reconfigure(&mut self, change: impl FnOnce(&mut Policy)) {
        change(&mut self.policy);
        self.pipeline.set_policy(self.policy.clone());
    }

    /// Makes days cheap: a sample a minute, a small probe budget, and exact arrivals only for the
    /// last commit interval before each sample.
    pub fn for_days(mut self) -> Watch {
        self.cluster.detail = 6.0;
        self.configure(|policy| {
            policy.sampling.interval = std::time::Duration::from_secs_f64(MINUTE);
            policy.sampling.probe_budget = 0.1;
        })
    }

    /// Stops partwise, and starts it again from its state file.
    #[cfg(feature = "test-support")]
    pub fn restart(&mut self) {
        use partwise_core::state::testing::{bytes_of, memory_of};
        let memory = memory_of(&bytes_of(self.pipeline.memory())).expect("it was just written");
        self.pipeline = Pipeline::resume(self.policy.clone(), memory);
        self.probing = None;
    }

    /// Lets time pass with nobody watching.
    pub fn look_away(&mut self, seconds: Seconds) {
        self.next_sample += seconds;
    }

    /// Watches up to an instant, and returns the course of [`TOPIC`].
    #[track_caller]
    pub fn until(&mut self, end: Seconds) -> Course<'_> {
        self.run(end, Observation::Sample);
        self.timeline.of(TOPIC)
    }

    /// Watches up to an instant, with every sample passed through `seen`.
    pub fn run(&mut self, end: Seconds, mut seen: impl FnMut(Sample) -> Observation) {
        while self.next_sample <= end {
            match &self.probing {
                Some(probing) if probing.next_read < self.next_sample => self.read(),
                _ => {
                    self.cluster.advance(self.next_sample);
                    let interval = self.policy.sampling.interval.as_secs_f64();
                    self.next_sample += interval * self.random.between(1.0 - JITTER, 1.0 + JITTER);
                    self.observe(&seen(self.cluster.sample(&self.pipeline.read_plan())));
                    self.start_probe();
                }
            }
        }
    }

    fn read(&mut self) {
        let Some(probing) = &mut self.probing else { return };
        self.cluster.advance(probing.next_read);
        if probing.next_read < probing.ends {
            self.cluster.read_into(&mut probing.probes);
            probing.next_read += probing.request.pace;
        } else if let Some(mut over) = self.probing.take() {
            self.cluster.end(&mut over.probes, false);
            over.probes.into_iter().for_each(|probe| self.observe(&Observation::Probe(probe)));
            self.start_probe();
        }
    }

    fn observe(&mut self, observation: &Observation) {
        if self.pipeline.observe(observation) {
            self.timeline.note(&self.pipeline.snapshot().review);
        }
    }

    fn start_probe(&mut self) {
        if self.probing.is_none() {
            let now = self.cluster.now();
            self.probing = self.pipeline.next_probe(true).map(|request| Probing {
                probes: request.unstarted(self.cluster.time()),
                next_read: now,
                ends: now + request.duration - request.pace / 2.0,
                request,
            });
        }
    }

    pub fn pipeline(&self) -> &Pipeline {
        &self.pipeline
    }
}
