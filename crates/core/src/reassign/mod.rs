//! Plans a reassignment that evens out replicas and leaders, with few moves, no rack lost and no disk
//! filled. A broker that is left out is emptied whole, or there is no plan.

mod board;
mod cluster;
mod leaders;
mod replicas;
mod throttle;

#[cfg(test)]
mod tests;

use crate::model::review::Review;
use crate::model::units::{Bytes, BytesPerSecond};
use crate::model::{BrokerId, Name};

/// What a plan is asked to keep to.
#[derive(Debug)]
pub struct Wishes<'a> {
    /// The brokers that are to hold the replicas. Empty, it stands for all that are in use.
    pub keep: &'a [BrokerId],
    pub throttle: Option<BytesPerSecond>,
    /// No disk is taken past this share of its size.
    pub disk_limit: f64,
}

/// One partition as it is now.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Partition {
    pub topic: Name,
    pub index: u32,
    /// The first is the preferred leader.
    pub replicas: Vec<BrokerId>,
    pub leader: Option<BrokerId>,
    /// It is offline, or a replica is catching up, so it stays as it is.
    pub pinned: bool,
    /// At the peak. It is 0 where unknown, and so is `bytes`.
    pub messages_per_second: f64,
    pub bytes_per_second: Option<f64>,
    /// Of one replica.
    pub bytes: u64,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Broker {
    pub id: BrokerId,
    pub rack: Option<String>,
    /// It is to be emptied.
    pub leaves: bool,
    /// The bytes that it can take before a disk reaches the limit.
    pub room: Option<u64>,
}

#[derive(Debug)]
pub struct Plan {
    /// A topic's partitions stand together.
    pub partitions: Vec<Partition>,
    /// The replicas that each of `partitions` is to have.
    pub planned: Vec<Vec<BrokerId>>,
    pub brokers: Vec<Broker>,
    /// `None` if a broker that holds replicas is down: Kafka's tool would fail to set a throttle there
    /// (KAFKA-13392).
    pub throttle: Option<BytesPerSecond>,
    /// The most that live traffic takes of any broker's throttle, if that is known.
    pub traffic: Option<BytesPerSecond>,
}

/// Why there is no plan.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("{service} places replicas itself, and would undo or refuse a plan")]
    ServiceBalances { service: &'static str },
    #[error("--brokers takes ids, and the cluster has no {id}: only {known:?}")]
    UnknownBroker { id: BrokerId, known: Vec<BrokerId> },
    #[error("broker {0} is down; wait for it, or leave it out of --brokers to empty it")]
    BrokerDown(BrokerId),
    #[error("a reassignment of {0:?} is under way; plan again once it has ended")]
    UnderWay(Name),
    #[error("the replicas of {0:?} could not be read")]
    Unreadable(Name),
    #[error(
        "cannot empty broker {0}: partwise does not see every topic; give it Describe on Topic '*', \
         or plan with a login that has that"
    )]
    HiddenTopics(BrokerId),
    #[error(
        "cannot empty broker {broker}: partition {index} of {topic:?} is offline or catching up; \
         plan again once it is in sync"
    )]
    Pinned { broker: BrokerId, topic: Name, index: u32 },
    #[error("{topic:?} has {replicas} replicas, which need more brokers than {brokers}")]
    TooFewBrokers { topic: Name, replicas: usize, brokers: usize },
    #[error("broker {0} has not told its free space, as the others have; try again in a minute")]
    RoomUnknown(BrokerId),
    #[error(
        "cannot empty broker {broker}: no broker that may take partition {index} of {topic:?} has \
         room for its {bytes}; add disk space, shorten retention, or raise --disk-limit"
    )]
    NoRoom { broker: BrokerId, topic: Name, index: u32, bytes: Bytes },
    #[error(
        "the copying would never end: live traffic takes {traffic} of a broker's throttle; give a \
         higher --throttle, or none"
    )]
    ThrottleTooLow { traffic: BytesPerSecond },
    #[error("Kafka's tool cannot set a throttle while broker {0} is down; leave out --throttle")]
    CannotThrottle(BrokerId),
}

impl Plan {
    pub fn new(review: &Review, wishes: &Wishes) -> Result<Plan, Refusal> {
        if let Some(service) = review.cluster.service.filter(|service| service.balances_itself()) {
            return Err(Refusal::ServiceBalances { service: service.title() });
        }
        let brokers = cluster::brokers(review, wishes)?;
        let partitions = cluster::partitions(review)?;
        cluster::check_nothing_is_hidden(review, &brokers)?;
        let planned = place(&partitions, &brokers)?;
        let traffic = throttle::live_traffic(&partitions, &planned);
        let mut loads = review.cluster.brokers.iter();
        let down = loads.find(|broker| !broker.up && broker.load.replicas > 0).and_then(|it| it.id);
        let throttle = match (down, wishes.throttle) {
            (Some(broker), Some(_)) => return Err(Refusal::CannotThrottle(broker)),
            (Some(_), None) => None,
            (None, asked) => Some(throttle::choose(asked, traffic)?),
        };
        Ok(Plan { partitions, planned, brokers, throttle, traffic })
    }

    /// The partitions that change, each with its new replicas.
    pub fn changes(&self) -> impl Iterator<Item = (&Partition, &Vec<BrokerId>)> {
        self.partitions.iter().zip(&self.planned).filter(|(old, new)| old.replicas != **new)
    }

    /// Each replica that is copied, with the broker that gets it.
    pub fn copies(&self) -> impl Iterator<Item = (&Partition, BrokerId)> {
        self.changes().flat_map(|(old, new)| {
            new.iter().filter(|id| !old.replicas.contains(id)).map(move |id| (old, *id))
        })
    }

    pub fn leaving(&self) -> Vec<BrokerId> {
        self.brokers.iter().filter(|broker| broker.leaves).map(|broker| broker.id).collect()
    }
}

/// The replicas that each partition should have. `brokers` must have every broker that holds one.
fn place(partitions: &[Partition], brokers: &[Broker]) -> Result<Vec<Vec<BrokerId>>, Refusal> {
    let staying = brokers.iter().filter(|broker| !broker.leaves).count();
    if let Some(wide) = partitions.iter().find(|partition| partition.replicas.len() > staying) {
        let topic = wide.topic.clone();
        return Err(Refusal::TooFewBrokers {
            topic,
            replicas: wide.replicas.len(),
            brokers: staying,
        });
    }
    let mut board = board::Board::new(partitions, brokers)?;
    replicas::empty_leaving_brokers(&mut board)?;
    replicas::even_out(&mut board);
    leaders::even_out(&mut board);
    Ok(board.into_ids())
}
