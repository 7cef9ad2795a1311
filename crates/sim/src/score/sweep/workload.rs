//! Draws a random workload from a seed.

use serde::{Deserialize, Serialize};

use crate::watch::{self, GROUP, TOPIC, Watch};
use crate::{Commit, GroupChange, GroupSpec, Keys, Random, Surge, TopicSpec, Traffic};
use partwise_core::model::policy::{GroupRule, Parallelism};
use partwise_core::model::time::{MINUTE, Seconds};

const RATES: std::ops::RangeInclusive<f64> = 0.01..=100_000.0;

/// Faster producers linger until they write about this often, which bounds a workload's cost.
const WRITES_PER_SECOND: f64 = 150.0;

/// Operators lower `max.poll.records` until a poll stays well within `max.poll.interval.ms`.
const LONGEST_POLL: Seconds = 2.0 * MINUTE;

/// Something that happens to the group.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Incident {
    None,
    Outage { at: Seconds, lasts: Seconds },
    Rebalances { every: Seconds },
    Hang { at: Seconds, lasts: Seconds },
    Deploy { at: Seconds, factor: f64 },
    SkipToEnd { at: Seconds },
    Rewind { at: Seconds, by: Seconds },
}

/// Something unusual about the producers or the consumers. The specs have its details.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Quirk {
    None,
    HotKey,
    Transactions,
    SecondTopic,
    Delay,
    Files,
    Gathering,
    Memberless,
    /// A member works on its partitions side by side, and that is declared.
    Parallel,
    /// The same, undeclared, under sarama's default client id.
    Sarama,
    /// The same under another client id, so that nothing gives it away.
    HiddenParallel,
    /// The workers wait for one lock or pool.
    SharedLimit,
    /// They compete for a fixed total.
    Quota,
    HeavyTail,
    UnevenKeys,
    /// One burst, on a group that is otherwise comfortable.
    Backfill,
    /// A deploy makes a comfortable group several times slower.
    SlowDeploy,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Workload {
    /// Decides the arrivals and the time of each message.
    pub seed: u64,
    pub topics: Vec<TopicSpec>,
    pub group: GroupSpec,
    pub incident: Incident,
    pub quirk: Quirk,
    /// The span in which it is watched. It may have run for a while before that.
    pub from: Seconds,
    pub until: Seconds,
}

fn log_uniform(random: &mut Random, low: f64, high: f64) -> f64 {
    random.between(low.ln(), high.ln()).exp()
}

fn chance(random: &mut Random, share: f64) -> bool {
    random.between(0.0, 1.0) < share
}

fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[random.between(0.0, choices.len() as f64) as usize]
}

/// A rate and a cost that keep so many workers nearly idle, comfortable, near the limit or overloaded.
fn draw_load(random: &mut Random, workers: u32) -> (f64, Seconds) {
    let (low, high) = match random.between(0.0, 1.0) {
        ..0.15 => (1e-6, 0.1),
        ..0.35 => (0.1, 0.6),
        ..0.55 => (0.6, 0.79),
        ..0.7 => (0.79, 1.1),
        _ => (1.1, 4.0),
    };
    loop {
        let cost = log_uniform(random, 10e-6, 10.0);
        let rate = log_uniform(random, low, high) * f64::from(workers) / cost;
        if RATES.contains(&rate) {
            return (rate, cost);
        }
    }
}

fn draw_topic(random: &mut Random, name: &str, partitions: u32, rate: f64) -> TopicSpec {
    let mut topic = TopicSpec::new(name, partitions, Traffic::steady(rate));
    if chance(random, 0.25) {
        // Each partition still gets a batch every half minute or so.
        let largest = (30.0 * rate / f64::from(partitions)).clamp(1.0, 1_000.0);
        topic.batch = log_uniform(random, 1.0, largest).round() as i64;
    }
    topic.linger = pick(random, &[0.0, 0.005, 0.1]);
    if rate / topic.batch as f64 > WRITES_PER_SECOND {
        topic.linger = topic.linger.max(f64::from(partitions) / WRITES_PER_SECOND);
    }
    topic
}

fn draw_bursts(random: &mut Random) -> Surge {
    let (lasts, factor) = (log_uniform(random, 5.0, 3.0 * MINUTE), random.between(1.5, 6.0));
    Surge { at: random.between(0.0, 7.0 * MINUTE), lasts, every: Some(7.0 * MINUTE), factor }
}

fn draw_incident(random: &mut Random, at: Seconds) -> Incident {
    use Incident::*;
    let lasts = log_uniform(random, 10.0, 5.0 * MINUTE);
    let incidents = [
        Outage { at, lasts },
        Rebalances { every: 1.5 * MINUTE + lasts },
        Hang { at, lasts },
        SkipToEnd { at },
        Deploy { at, factor: 0.5 },
        Deploy { at, factor: 1.3 },
        Rewind { at, by: lasts },
    ];
    pick(random, &incidents)
}

fn draw_group(random: &mut Random, members: u32, cost: Seconds) -> GroupSpec {
    use Commit::*;
    let mut group = watch::group(members, cost);
    let commits = [
        HandedOver,
        HandedOver,
        BetweenPolls,
        BetweenPolls,
        Finished,
        FinishedPolls,
        EachPoll,
        EachMessage,
    ];
    group.commit = pick(random, &commits);
    // On loopback, and where commits are replicated across zones or the brokers are busy.
    group.commit_seconds = pick(random, &[0.006, 0.006, 0.025, 0.08]);
    if group.commit == EachMessage && cost < group.commit_seconds {
        group.commit = EachPoll;
    }
    group.commit_interval = pick(random, &[5.0, 5.0, 5.0, 5.0, 1.0, 30.0]);
    group.poll_records = group.poll_records.min((LONGEST_POLL / cost) as i64);
    group.variable = chance(random, 0.5);
    group.drains = group.commit == Finished && chance(random, 0.5);
    group
}

impl Workload {
    /// A workload whose group commits as a plain client does.
    fn draw_plain(seed: u64) -> Workload {
        let random = &mut Random::new(seed);
        let partitions = log_uniform(random, 1.0, 101.0) as u32;
        let members = match random.between(0.0, 1.0) {
            ..0.6 => partitions,
            ..0.9 => 1 + random.between(0.0, f64::from(partitions)) as u32,
            _ => partitions + 2,
        };
        let (rate, cost) = draw_load(random, members.min(partitions));
        let group = draw_group(random, members, cost);
        let from = if chance(random, 0.4) { random.between(1.0, 10.0) * MINUTE } else { 0.0 };
        // Slow messages make for long polls and few commits.
        let duration = if cost < 0.1 { 20.0 * MINUTE } else { 40.0 * MINUTE };
        let mut topic = draw_topic(random, TOPIC, partitions, rate);
        if chance(random, 0.15) {
            topic.traffic.surges.push(draw_bursts(random));
        }
        let at = from + random.between(0.1, 0.5) * duration;
        let incident =
            if chance(random, 0.35) { draw_incident(random, at) } else { Incident::None };
        let (topics, until) = (vec![topic], from + duration);
        let mut workload =
            Workload { seed, topics, group, incident, quirk: Quirk::None, from, until };
        if chance(random, 0.35) {
            workload.add_quirk(random);
        }
        workload
    }

    fn add_quirk(&mut self, random: &mut Random) {
        use Quirk::*;
        let lasts = log_uniform(random, 10.0, 5.0 * MINUTE);
        let (topic, group) = (&mut self.topics[0], &mut self.group);
        let (partitions, rate, cost) = (topic.partitions, topic.traffic.rate, group.costs[0].1);
        let quirks =
            [HotKey, Transactions, SecondTopic, Delay, Files, Gathering, Memberless, Parallel];
        self.quirk = pick(random, &quirks);
        match self.quirk {
            HotKey => topic.hot_share = random.between(0.1, 0.8),
            Transactions => topic.transactional = true,
            Delay => group.delay = lasts,
            Files => {
                group.commit =
                    Commit::FullFile((lasts * rate / f64::from(partitions)).ceil() as i64)
            }
            Gathering => group.gather = log_uniform(random, 0.1, 20.0),
            Memberless => group.memberless = true,
            Parallel => (group.parallel, group.members) = (true, group.members.div_ceil(3)),
            SecondTopic => {
                // The two share the load that was drawn for one.
                let (share, other_cost) =
                    (random.between(0.1, 0.9), cost * log_uniform(random, 0.1, 10.0));
                topic.traffic.rate *= share;
                let other = draw_topic(
                    random,
                    "refunds",
                    partitions,
                    rate * (1.0 - share) * cost / other_cost,
                );
                group.costs.push((other.name.clone(), other_cost));
                self.topics.push(other);
            }
            _ => {}
        }
    }

    /// A plain workload or, half of the time, one that commits as a framework does.
    fn draw_client(seed: u64) -> Workload {
        let mut workload = Workload::draw_plain(seed);
        let random = &mut Random::new(!seed);
        let Workload { topics, group, quirk, .. } = &mut workload;
        if *quirk == Quirk::Files || chance(random, 0.5) {
            return workload;
        }
        group.drains = false;
        match random.between(0.0, 6.0) as u32 {
            // Spring Kafka, and any bulk sink.
            0 | 1 => group.commit = Commit::EachPoll,
            // Kafka Streams and Connect.
            2 => (group.commit, group.commit_interval) = (Commit::Finished, 30.0),
            3 => (group.commit, group.commit_interval) = (Commit::BetweenPolls, 60.0),
            // kafkajs hands over a whole fetch.
            4 => (group.commit, group.poll_records) = (Commit::EachPoll, 9_000),
            _ => {
                (group.commit, group.commit_interval) = (Commit::Finished, 1.0);
                if *quirk == Quirk::None && group.members >= topics[0].partitions {
                    *quirk = pick(random, &[Quirk::Sarama, Quirk::HiddenParallel]);
                    (group.parallel, group.members) = (true, group.members.div_ceil(3));
                    group.client_id = (*quirk == Quirk::Sarama).then(|| "sarama".into());
                }
            }
        }
        if group.commit != Commit::HandedOver && seed.is_multiple_of(2) {
            // The Java client's default, which partwise recognises.
            group.client_id.get_or_insert("consumer-billing-1".into());
        }
        if group.commit.polls() && chance(random, 0.6) {
            // Traffic falls so that the load at full polls stays as it was drawn.
            group.poll_seconds = log_uniform(random, 0.001, 1.0);
            let share = group.poll_seconds / group.poll_records as f64;
            for (topic, (_, cost)) in topics.iter_mut().zip(&group.costs) {
                topic.traffic.rate *= cost / (cost + share);
            }
        }
        workload
    }

    /// Two in five of those that have no other quirk get one that can mislead advice.
    pub fn draw(seed: u64) -> Workload {
        let mut workload = Workload::draw_client(seed);
        let random = &mut Random::new(seed).fork().fork();
        if workload.quirk == Quirk::None && chance(random, 0.4) {
            workload.add_trap(random);
        }
        workload
    }

    fn add_trap(&mut self, random: &mut Random) {
        use Quirk::*;
        let busy = self.utilization();
        let at = self.from + random.between(0.2, 0.8) * (self.until - self.from);
        let (topic, group) = (&mut self.topics[0], &mut self.group);
        self.quirk =
            pick(random, &[SharedLimit, Quota, HeavyTail, UnevenKeys, Backfill, SlowDeploy]);
        match self.quirk {
            SharedLimit | Quota => {
                // From well below what its workers could do to well above.
                let unlimited = topic.traffic.rate / busy;
                group.limit = Some(unlimited * log_uniform(random, 0.4, 1.5));
                group.competes = self.quirk == Quota;
            }
            // A slow message must fit into a poll.
            HeavyTail if group.costs[0].1 * 100.0 > LONGEST_POLL => self.quirk = None,
            HeavyTail => group.heavy_tail = true,
            UnevenKeys => {
                let count = topic.partitions * log_uniform(random, 10.0, 300.0) as u32;
                topic.keys =
                    Some(Keys { count, exponent: random.between(0.0, 1.2), seed: self.seed });
            }
            Backfill => {
                let (lasts, factor) =
                    (random.between(0.5, 3.0) * MINUTE, random.between(3.0, 12.0));
                topic.traffic.rate *= (random.between(0.2, 0.5) / busy).min(1.0);
                topic.traffic.surges = vec![Surge { at, lasts, every: Option::None, factor }];
            }
            _ => {
                let factor = random.between(2.0, 4.0);
                let longest = (LONGEST_POLL / (factor * group.costs[0].1)) as i64;
                group.poll_records = group.poll_records.min(longest);
                topic.traffic.surges.clear();
                self.incident = Incident::None;
                let busy = self.utilization();
                self.topics[0].traffic.rate *= (random.between(0.4, 0.7) / busy).min(1.0);
                self.incident =
                    Incident::Deploy { at: (self.from + at) / 2.0 + 2.0 * MINUTE, factor };
            }
        }
    }

    pub fn watch(&self) -> Watch {
        let mut watch = Watch::new(self.seed, self.topics.clone(), vec![self.group.clone()]);
        watch.look_away(self.from);
        let members = GroupChange::Members(self.group.members);
        let changes = match self.incident {
            Incident::Outage { at, lasts } => {
                vec![(at, GroupChange::Members(0)), (at + lasts, members)]
            }
            Incident::Hang { at, lasts } => {
                vec![(at, GroupChange::Hang(0)), (at + lasts, GroupChange::Resume)]
            }
            Incident::Rebalances { every } => {
                (1..30).map(|n| (f64::from(n) * every, GroupChange::Rebalance)).collect()
            }
            Incident::SkipToEnd { at } => vec![(at, GroupChange::SkipToEnd)],
            Incident::Rewind { at, by } => vec![(at, GroupChange::Rewind(by))],
            Incident::Deploy { at, factor } => {
                vec![
                    (at, GroupChange::Members(0)),
                    (at, GroupChange::ScaleCost(factor)),
                    (at + MINUTE, members),
                ]
            }
            _ => Vec::new(),
        };
        for (at, change) in changes {
            watch.cluster.change_group(GROUP, at, change);
        }
        let parallelism = (self.quirk == Quirk::Parallel).then_some(Parallelism::Partition);
        let rule = GroupRule { pattern: GROUP.parse().ok(), parallelism, ..GroupRule::default() };
        watch.configure(|policy| policy.groups.push(rule))
    }

    /// How a deploy has changed the costs by the end.
    pub fn cost_factor(&self) -> f64 {
        if let Incident::Deploy { factor, .. } = self.incident { factor } else { 1.0 }
    }

    /// Seconds per message of a worker that is never idle, with its work scaled by `factor`.
    pub fn saturated_cost(&self, topic: usize, factor: f64) -> Seconds {
        self.cost_with(self.first_workers(), topic, factor)
    }

    /// The same, beside another count of workers.
    pub fn cost_with(&self, workers: u32, topic: usize, factor: f64) -> Seconds {
        let commits =
            if self.group.commit == Commit::EachPoll { self.group.commit_seconds } else { 0.0 };
        let turn = self.group.limit.map_or(0.0, |limit| f64::from(workers) / limit);
        (self.group.costs[topic].1 * factor).max(turn)
            + (commits + self.group.poll_seconds) / self.group.poll_records as f64
    }

    /// The workers that have a partition, of so many partitions and members.
    pub fn workers(&self, partitions: u32, members: u32) -> u32 {
        if self.group.parallel { partitions } else { partitions.min(members) }
    }

    fn first_workers(&self) -> u32 {
        self.workers(self.topics[0].partitions, self.group.members)
    }

    /// The share of its workers' time that the group needs at the end, outside bursts.
    pub fn utilization(&self) -> f64 {
        let load = |(index, topic): (usize, &TopicSpec)| {
            topic.traffic.rate * self.saturated_cost(index, self.cost_factor())
        };
        let load: f64 = self.topics.iter().enumerate().map(load).sum();
        load / f64::from(self.first_workers())
    }
}

impl std::fmt::Display for Workload {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (topic, group) = (&self.topics[0], &self.group);
        let (seed, busy) = (self.seed, self.utilization() * 100.0);
        write!(
            f,
            "seed {seed}: {busy:.0}% busy, {} partitions, {} members, ",
            topic.partitions, group.members
        )?;
        write!(
            f,
            "{:.2}/s by {} with linger {:.3}, ",
            topic.traffic.rate, topic.batch, topic.linger
        )?;
        let spread = if group.variable { "variable" } else { "fixed" };
        write!(
            f,
            "{:.3} ms {spread}, {:?} {} s, ",
            group.costs[0].1 * 1e3,
            group.commit,
            group.commit_interval
        )?;
        write!(f, "commits of {} s, ", group.commit_seconds)?;
        write!(f, "polls of {} for {:.3} s, ", group.poll_records, group.poll_seconds)?;
        if let Some(Surge { lasts, factor, .. }) = topic.traffic.surges.first() {
            write!(f, "bursts of {factor:.1} for {lasts:.0} s, ")?;
        }
        write!(f, "from {:.0} s, {:.1?}, {:?}", self.from, self.incident, self.quirk)?;
        match self.quirk {
            Quirk::Delay | Quirk::Gathering => write!(f, " {:.1} s", group.delay + group.gather),
            Quirk::HotKey => write!(f, " {:.2}", topic.hot_share),
            Quirk::SharedLimit | Quirk::Quota => {
                write!(f, " {:.2}/s", group.limit.unwrap_or_default())
            }
            Quirk::UnevenKeys => {
                let most = topic.shares(topic.partitions).into_iter().fold(0.0, f64::max);
                write!(f, " {:.2} even shares", most * f64::from(topic.partitions))
            }
            _ => Ok(()),
        }
    }
}
