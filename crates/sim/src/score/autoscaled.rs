//! Runs one simulated group under an autoscaler, and keeps what came of it.

use crate::watch::{GROUP, TOPIC, Watch};
use crate::{Cluster, GroupChange, GroupSpec, Random, TopicSpec};
use partwise_core::model::observation::{Observation, Reading};
use partwise_core::model::read_plan::ReadPlan;
use partwise_core::model::scaling::Desired;
use partwise_core::model::time::{DAY, HOUR, Seconds};

use super::autoscaler::{Autoscaler, SYNC, by_lag};

/// From a new replica to its joining the group. One that is taken away leaves at once.
const POD_START: Seconds = 30.0;
/// Prometheus's interval, by which the signal is later than partwise's review.
const SCRAPE: Seconds = 30.0;
/// The autoscaler's loop runs up to this much late, so it does not lock onto a commit timer.
const DRIFT: Seconds = 0.5;

#[derive(Clone)]
pub struct Workload {
    pub topic: TopicSpec,
    pub group: GroupSpec,
    /// Factors on the cost, each from its instant.
    pub cost_changes: Vec<(Seconds, f64)>,
    /// Spans in which a rolling deploy replaces one pod after another, each with a rebalance.
    pub deploys: Vec<std::ops::Range<Seconds>>,
    pub seed: u64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scaler {
    /// `partwise_group_desired_consumers`, from a partwise with default settings and no history.
    Signal,
    /// KEDA's Kafka scaler, with this `lagThreshold`.
    Lag(u64),
}

/// The group at one sync of the autoscaler.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    pub at: Seconds,
    pub replicas: u32,
    pub lag: u64,
    pub desired: Option<Desired>,
}

pub struct Outcome(pub Vec<Moment>);

impl Workload {
    pub fn new(topic: TopicSpec, group: GroupSpec) -> Workload {
        Workload { topic, group, cost_changes: Vec::new(), deploys: Vec::new(), seed: 1 }
    }

    pub fn run(&self, scaler: Scaler, seconds: Seconds) -> Outcome {
        self.run_with(scaler, seconds, |watch| watch)
    }

    pub fn run_with(
        &self,
        scaler: Scaler,
        seconds: Seconds,
        prepare: fn(Watch) -> Watch,
    ) -> Outcome {
        let mut watch =
            prepare(Watch::new(self.seed, vec![self.topic.clone()], vec![self.group.clone()]));
        for &(at, factor) in &self.cost_changes {
            watch.cluster.change_group(GROUP, at, GroupChange::ScaleCost(factor));
        }
        let (partitions, mut members) = (self.topic.partitions, self.group.members);
        let mut autoscaler = Autoscaler::new(members, partitions);
        let (mut random, mut moments) = (Random::new(self.seed), Vec::<Moment>::new());
        let (mut now, mut scraped, mut desired, mut replaced) = (0.0, 0.0, None, 0.0);
        while now < seconds {
            now += SYNC + random.between(0.0, DRIFT);
            if scaler == Scaler::Signal {
                watch.run(now, Observation::Sample);
                if now - scraped >= SCRAPE {
                    let review = &watch.pipeline().snapshot().review;
                    (scraped, desired) =
                        (now, review.groups.first().and_then(|group| group.desired));
                }
            } else {
                watch.cluster.advance(now);
            }
            let lag = lag(&watch.cluster);
            autoscaler.sync(
                now,
                match scaler {
                    Scaler::Signal => desired.map(|desired| desired.consumers.into()),
                    Scaler::Lag(threshold) => Some(by_lag(lag, threshold, partitions)),
                },
            );
            moments.push(Moment { at: now, replicas: autoscaler.replicas, lag, desired });

            let recent = moments.iter().rev().take((POD_START / SYNC) as usize + 1);
            let started = recent.map(|moment| moment.replicas).min().unwrap_or(members);
            let deploying = self.deploys.iter().any(|span| span.contains(&now));
            if started != members || (deploying && now - replaced >= POD_START) {
                (members, replaced) = (started, now);
                watch.cluster.change_group(GROUP, now, GroupChange::Members(members));
            }
        }
        Outcome(moments)
    }
}

/// Messages beyond the committed offsets.
fn lag(cluster: &Cluster) -> u64 {
    let sample = cluster.sample(&ReadPlan::default());
    let (Reading::Read(topic), Reading::Read(group)) =
        (&sample.topics[TOPIC], &sample.groups[GROUP])
    else {
        panic!("the simulation reads everything");
    };
    let committed = group.committed.values().flatten().flatten();
    (topic.end.iter().flatten().sum::<i64>() - committed.sum::<i64>()) as u64
}

impl Outcome {
    pub fn between(&self, from: Seconds, to: Seconds) -> Outcome {
        let within = self.0.iter().filter(|moment| (from..to).contains(&moment.at));
        let moments: Vec<Moment> = within.copied().collect();
        assert!(!moments.is_empty(), "no sync from {from} to {to} s");
        Outcome(moments)
    }

    pub fn last(&self) -> Moment {
        self.0[self.0.len() - 1]
    }

    pub fn lag_at(&self, quantile: f64) -> u64 {
        let mut lags: Vec<u64> = self.0.iter().map(|moment| moment.lag).collect();
        lags.sort_unstable();
        lags[((lags.len() - 1) as f64 * quantile) as usize]
    }

    pub fn most_replicas(&self) -> u32 {
        self.0.iter().map(|moment| moment.replicas).max().unwrap_or(0)
    }

    pub fn rescalings(&self) -> usize {
        self.0.windows(2).filter(|pair| pair[0].replicas != pair[1].replicas).count()
    }

    pub fn days(&self) -> f64 {
        (self.last().at - self.0[0].at) / DAY
    }

    pub fn consumer_hours(&self) -> f64 {
        let spans = self.0.windows(2);
        spans.map(|pair| f64::from(pair[0].replicas) * (pair[1].at - pair[0].at) / HOUR).sum()
    }
}

impl std::fmt::Display for Outcome {
    /// Every change of the replicas or of the signal.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let runs = self.0.chunk_by(|a, b| (a.replicas, a.desired) == (b.replicas, b.desired));
        for run in runs {
            let Moment { at, replicas, lag, desired } = run[0];
            let most = run.iter().map(|moment| moment.lag).max().unwrap_or(lag);
            let basis = desired.map_or("-", |desired| desired.basis.into_str());
            writeln!(
                f,
                "{:>8.3} h {replicas:>3} replicas, lag {lag} and up to {most}: {basis}",
                at / HOUR
            )?;
        }
        Ok(())
    }
}
