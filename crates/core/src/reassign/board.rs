//! The plan in the making, and the search for moves that even out what brokers hold.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use super::{Broker, Partition, Refusal};
use crate::model::BrokerId;

/// Partitions and brokers are indexes here. The brokers that stay come first.
pub(super) struct Board<'a> {
    pub partitions: &'a [Partition],
    pub ids: Vec<BrokerId>,
    /// `0..n`, for the `n` brokers that stay.
    pub staying: Vec<usize>,
    /// Brokers in one rack have the same number.
    pub racks: Vec<usize>,
    /// The bytes that each broker can still take. What leaves a broker makes no room, since Kafka
    /// deletes it only after the copying.
    pub room: Vec<u64>,
    /// As planned so far.
    pub replicas: Vec<Vec<usize>>,
    /// Each topic's partitions, the busiest topic first.
    pub topics: Vec<Range<usize>>,
}

impl<'a> Board<'a> {
    pub fn new(partitions: &'a [Partition], brokers: &[Broker]) -> Result<Board<'a>, Refusal> {
        let mut brokers: Vec<&Broker> = brokers.iter().collect();
        brokers.sort_by_key(|broker| broker.leaves);
        let index_of: BTreeMap<BrokerId, usize> = brokers.iter().map(|it| it.id).zip(0..).collect();
        let as_indexes = |partition: &Partition| {
            let indexes = partition.replicas.iter().map(|id| index_of.get(id).copied());
            let indexes: Option<Vec<usize>> = indexes.collect();
            indexes.ok_or_else(|| Refusal::Unreadable(partition.topic.clone()))
        };
        Ok(Board {
            partitions,
            ids: brokers.iter().map(|broker| broker.id).collect(),
            staying: (0..brokers.partition_point(|broker| !broker.leaves)).collect(),
            racks: rack_numbers(&brokers),
            room: brokers.iter().map(|broker| broker.room.unwrap_or(u64::MAX)).collect(),
            replicas: partitions.iter().map(as_indexes).collect::<Result<_, _>>()?,
            topics: topics_by_traffic(partitions),
        })
    }

    pub fn stays(&self, broker: usize) -> bool {
        broker < self.staying.len()
    }

    pub fn into_ids(self) -> Vec<Vec<BrokerId>> {
        let ids = |brokers: &Vec<usize>| brokers.iter().map(|broker| self.ids[*broker]).collect();
        self.replicas.iter().map(ids).collect()
    }
}

fn topics_by_traffic(partitions: &[Partition]) -> Vec<Range<usize>> {
    let mut topics = Vec::new();
    let mut start = 0;
    for topic in partitions.chunk_by(|a, b| a.topic == b.topic) {
        let traffic: f64 = topic.iter().map(|partition| partition.messages_per_second).sum();
        topics.push((start..start + topic.len(), traffic));
        start += topic.len();
    }
    topics.sort_by(|a, b| b.1.total_cmp(&a.1));
    topics.into_iter().map(|(range, _)| range).collect()
}

/// A broker without a rack shares one with no other.
fn rack_numbers(brokers: &[&Broker]) -> Vec<usize> {
    let mut first_in: BTreeMap<&str, usize> = BTreeMap::new();
    let numbers = brokers.iter().enumerate().map(|(index, broker)| match &broker.rack {
        Some(rack) => *first_in.entry(rack).or_insert(index),
        None => index,
    });
    numbers.collect()
}

/// One replica, or one leadership, going from one broker to another.
#[derive(Debug, Clone, Copy)]
pub(super) struct Move {
    pub partition: usize,
    pub from: usize,
    pub to: usize,
}

/// Something that brokers hold and can hand to each other: replicas, or the lead of partitions.
pub(super) trait Holding {
    fn holders(replicas: &[usize]) -> &[usize];
    /// The brokers that are worth asking [`Holding::allows`] about.
    fn takers<'a>(board: &'a Board, partition: usize) -> &'a [usize];
    fn allows(board: &Board, one: Move) -> bool;
    fn apply(board: &mut Board, one: Move);

    /// How many of these partitions each broker holds.
    fn count(board: &Board, partitions: Range<usize>) -> Vec<i64> {
        let mut counts = vec![0; board.ids.len()];
        for broker in board.replicas[partitions].iter().flat_map(|all| Self::holders(all)) {
            counts[*broker] += 1;
        }
        counts
    }

    fn totals(board: &Board) -> Vec<i64> {
        Self::count(board, 0..board.replicas.len())
    }

    /// Goes once through `topics`, and makes each move that is `wanted`, given the brokers' totals, and
    /// that goes to a broker with at least `gap` fewer of that topic. Returns whether it made any.
    fn sweep(
        board: &mut Board,
        topics: &[Range<usize>],
        gap: i64,
        wanted: impl Fn(&[i64], Move) -> bool,
    ) -> bool {
        let mut totals = Self::totals(board);
        let mut moved = false;
        for topic in topics {
            let mut of_topic = Self::count(board, topic.clone());
            for partition in topic.clone() {
                let mut best = None;
                for &from in Self::holders(&board.replicas[partition]) {
                    for &to in Self::takers(board, partition) {
                        let one = Move { partition, from, to };
                        let gain = (of_topic[from] - of_topic[to], totals[from] - totals[to]);
                        if gain.0 >= gap
                            && wanted(&totals, one)
                            && best.is_none_or(|(_, most)| gain >= most)
                            && Self::allows(board, one)
                        {
                            best = Some((one, gain));
                        }
                    }
                }
                let Some((one, _)) = best else { continue };
                Self::apply(board, one);
                for counts in [&mut of_topic, &mut totals] {
                    counts[one.from] -= 1;
                    counts[one.to] += 1;
                }
                moved = true;
            }
        }
        moved
    }

    /// Makes moves until no two brokers differ by two, or none is allowed. Those that also even out their
    /// own topic go first, and those from a broker above its final count to one below it.
    fn level(board: &mut Board, topics: &[Range<usize>]) {
        let even = even_counts(&Self::totals(board)[..board.staying.len()]);
        let towards_even = |totals: &[i64], one: Move| {
            totals[one.from] > even[one.from] && totals[one.to] < even[one.to]
        };
        for gap in [2, 1, i64::MIN] {
            while Self::sweep(board, topics, gap, towards_even) {}
        }
        // Racks and disks can put the even counts out of reach. Brokers then get as close as they may.
        let downhill = |totals: &[i64], one: Move| totals[one.from] - totals[one.to] >= 2;
        for gap in [2, 1, i64::MIN] {
            while Self::sweep(board, topics, gap, downhill) {}
        }
        while let Some(chain) = Self::chain(board) {
            for one in chain {
                Self::apply(board, one);
            }
        }
    }

    /// A short run of moves from a broker, by way of others, to one with at least two fewer.
    fn chain(board: &Board) -> Option<Vec<Move>> {
        let totals = &Self::totals(board)[..board.staying.len()];
        let least = *totals.iter().min()?;
        let mut held = vec![Vec::new(); totals.len()];
        for (partition, replicas) in board.replicas.iter().enumerate() {
            for broker in Self::holders(replicas) {
                held[*broker].push(partition);
            }
        }
        // The fullest go first. A broker that leads them to no goal leads the emptier ones to none either.
        let mut starts = board.staying.clone();
        starts.retain(|start| totals[*start] - least >= 2);
        starts.sort_by_key(|start| -totals[*start]);
        let mut reached = vec![false; totals.len()];
        for start in starts {
            if std::mem::replace(&mut reached[start], true) {
                continue;
            }
            let mut queue = VecDeque::from([(start, Vec::<Move>::new())]);
            while let Some((from, path)) = queue.pop_front() {
                let unused = |partition: &&usize| path.iter().all(|it| it.partition != **partition);
                for &partition in held[from].iter().filter(unused) {
                    for &to in Self::takers(board, partition) {
                        let one = Move { partition, from, to };
                        if reached[to] || !Self::allows(board, one) {
                            continue;
                        }
                        let longer = [&path[..], &[one]].concat();
                        if totals[start] - totals[to] >= 2 {
                            return Some(longer);
                        }
                        reached[to] = true;
                        queue.push_back((to, longer));
                    }
                }
            }
        }
        None
    }
}

/// What is left over goes to the brokers that hold the most, which saves a move each.
fn even_counts(totals: &[i64]) -> Vec<i64> {
    let all: i64 = totals.iter().sum();
    let brokers = totals.len().max(1) as i64;
    let mut fullest: Vec<usize> = (0..totals.len()).collect();
    fullest.sort_by_key(|broker| -totals[*broker]);
    let mut counts = vec![all / brokers; totals.len()];
    for broker in fullest.into_iter().take((all % brokers) as usize) {
        counts[broker] += 1;
    }
    counts
}
