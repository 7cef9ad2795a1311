//! What a simulation is made of: topics, groups, and what happens to them.

use partwise_core::model::Name;
use partwise_core::model::observation::{RecordSample, TopicConfig};
use partwise_core::model::time::Seconds;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use super::random::Random;
use super::traffic::Traffic;

/// A commit's round trip, as measured on a broker on loopback.
const COMMIT_SECONDS: Seconds = 0.006;

/// The Java client's `max.poll.records`.
const POLL_RECORDS: i64 = 500;

/// Every client's `auto.commit.interval.ms`.
const COMMIT_INTERVAL: Seconds = 5.0;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TopicSpec {
    pub name: Name,
    pub partitions: u32,
    /// Arrivals are Poisson at this rate.
    pub traffic: Traffic,
    /// How long producers hold a partition's first message for others to join it. The simulation
    /// costs at most one step for each partition and `linger`.
    pub linger: Seconds,
    /// Messages that arrive together on one partition.
    pub batch: i64,
    /// The share of messages that goes to partition 0 before the rest is spread.
    pub hot_share: f64,
    /// The keys by which the rest is spread. Without any, it is spread evenly.
    pub keys: Option<Keys>,
    /// A marker follows each write. Costs are then for each offset, not for each message.
    pub transactional: bool,
    pub replicas: usize,
    /// It is older than the cluster's other brokers, and lives on the first so many.
    pub brokers: Option<usize>,
    pub config: TopicConfig,
    pub records: Option<RecordSample>,
}

impl TopicSpec {
    pub fn new(name: &str, partitions: u32, traffic: Traffic) -> TopicSpec {
        TopicSpec {
            name: name.into(),
            partitions,
            traffic,
            batch: 1,
            replicas: 3,
            ..TopicSpec::default()
        }
    }

    /// The share of the messages that each of so many partitions gets.
    pub fn shares(&self, partitions: u32) -> Vec<f64> {
        let mut shares = match self.keys {
            Some(keys) => keys.shares(partitions),
            None => vec![1.0 / f64::from(partitions); partitions as usize],
        };
        shares.iter_mut().for_each(|share| *share *= 1.0 - self.hot_share);
        shares[0] += self.hot_share;
        shares
    }
}

/// Keys whose traffic follows Zipf's law, hashed to partitions.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Keys {
    pub count: u32,
    /// With 0, all keys are equally busy.
    pub exponent: f64,
    /// Decides their hashes.
    pub seed: u64,
}

impl Keys {
    fn shares(self, partitions: u32) -> Vec<f64> {
        let weight = |rank: u32| f64::from(rank).powf(-self.exponent);
        let all: f64 = (1..=self.count).map(weight).sum();
        let mut hashes = Random::new(self.seed);
        let mut shares = vec![0.0; partitions as usize];
        for rank in 1..=self.count {
            let hash = hashes.between(0.0, u32::MAX.into()) as u32;
            shares[(hash % partitions) as usize] += weight(rank) / all;
        }
        shares
    }
}

/// When a client commits, and which position.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Commit {
    /// librdkafka's default: on a timer, the messages handed over, finished or not.
    HandedOver,
    /// On a timer, the messages finished: librdkafka with offsets stored after processing.
    Finished,
    /// franz-go's default: on a timer, the polls finished.
    FinishedPolls,
    /// The Java client's default: at the first poll after the timer has run out.
    BetweenPolls,
    /// After every poll, waiting for the answer.
    EachPoll,
    /// After every message. The cost includes the wait.
    EachMessage,
    /// Whenever a partition has filled a file of so many records.
    FullFile(i64),
}

impl Commit {
    /// Whether the client hands over whole polls, and fetches only when it has run dry. The others
    /// fetch ahead, as librdkafka does.
    pub fn polls(self) -> bool {
        matches!(self, Commit::FinishedPolls | Commit::BetweenPolls | Commit::EachPoll)
    }
}

#[derive(Debug, Clone, SmartDefault, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GroupSpec {
    pub name: Name,
    /// Its topics, with the seconds of work for each message.
    pub costs: Vec<(Name, Seconds)>,
    pub members: u32,
    #[default(Commit::HandedOver)]
    pub commit: Commit,
    #[default(COMMIT_INTERVAL)]
    pub commit_interval: Seconds,
    /// From a commit's request to its answer.
    #[default(COMMIT_SECONDS)]
    pub commit_seconds: Seconds,
    #[default(POLL_RECORDS)]
    pub poll_records: i64,
    /// What each poll costs besides its messages, as a bulk insert does. Only for clients that poll.
    pub poll_seconds: Seconds,
    /// Its members' `client.id`.
    pub client_id: Option<Name>,
    /// It fetches only when it has run dry, even if it commits as librdkafka does.
    pub drains: bool,
    /// The work is exponentially distributed around its cost.
    pub variable: bool,
    /// One message in 200 takes 100 times as long as the others. The cost is the mean of all.
    pub heavy_tail: bool,
    /// The workers assign themselves partitions, so the broker knows no members.
    pub memberless: bool,
    /// Its assignor deals out the partitions of all topics together, and not each topic in ranges.
    pub balances_topics: bool,
    /// A member works on its partitions side by side.
    pub parallel: bool,
    /// A message is left until it is this old.
    pub delay: Seconds,
    /// A worker fetches at most this often, so that its batches fill.
    pub gather: Seconds,
    /// Messages a second that something downstream takes from all the workers together.
    pub limit: Option<f64>,
    /// The workers compete for the limit, as for a quota, so that each one's share comes and goes.
    pub competes: bool,
}

impl GroupSpec {
    pub fn new(name: &str, topic: &str, members: u32, cost: Seconds) -> GroupSpec {
        let costs = vec![(topic.into(), cost)];
        GroupSpec { name: name.into(), costs, members, ..GroupSpec::default() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TopicChange {
    GrowTo(u32),
    /// What they would have sent meanwhile is never sent.
    StopProducers,
    StartProducers,
    /// Deleted and created again. Its groups lose their offsets.
    Recreate,
    /// A transaction opens on every partition, and consumers can't read past it.
    OpenTransaction,
    CloseTransaction,
    /// The last replica of partition 0 falls out of sync.
    LoseReplica,
    /// The second replica of partition 0 takes over as its leader.
    MoveLeader,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum GroupChange {
    /// A rebalance to so many members. With 0, all leave.
    Members(u32),
    /// A rebalance of the members that it has.
    Rebalance,
    /// It has so many further members, which do nothing with their partitions.
    StandIns(u32),
    /// It changes its assignor, with effect from the next rebalance.
    BalanceTopics,
    /// It is given an offset at the start of each partition that has none.
    SetMissingOffsets,
    /// Every cost is multiplied.
    ScaleCost(f64),
    /// A member stops working without leaving, until `Resume`.
    Hang(u32),
    Resume,
    SkipToEnd,
    /// Back to the messages that arrived so long ago.
    Rewind(Seconds),
}
