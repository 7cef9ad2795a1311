//! Plans a reassignment that evens out replicas and leaders, with few moves and no rack lost.

mod leaders;
mod replicas;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};

use crate::model::observation::Broker;
use crate::model::{BrokerId, Name};

/// Where one partition's replicas are. The first is the preferred leader.
#[derive(Debug, Clone, PartialEq)]
pub struct Placement {
    pub topic: Name,
    pub partition: u32,
    pub replicas: Vec<BrokerId>,
    /// Messages a second at the peak; 0 where unknown.
    pub traffic: f64,
}

/// The replicas that each of `current` should have, in the same order, all on `targets`.
///
/// A topic's partitions must stand together. `brokers` gives the racks, of those that go too.
pub fn plan(
    current: &[Placement],
    brokers: &[Broker],
    targets: &[BrokerId],
) -> Result<Vec<Vec<BrokerId>>, String> {
    if let Some(wide) = current.iter().find(|placement| placement.replicas.len() > targets.len()) {
        let (topic, replicas, count) = (&wide.topic, wide.replicas.len(), targets.len());
        return Err(format!(
            "{topic:?} has {replicas} replicas, which need more brokers than {count}"
        ));
    }
    let mut ids = targets.to_vec();
    let mut index_of = |id: &BrokerId| {
        ids.iter().position(|known| known == id).unwrap_or_else(|| {
            ids.push(*id);
            ids.len() - 1
        })
    };
    let replicas = current.iter().map(|p| p.replicas.iter().map(&mut index_of).collect()).collect();
    let mut board = Board {
        replicas,
        traffic: current.iter().map(|placement| placement.traffic).collect(),
        topics: topics_by_traffic(current),
        racks: rack_numbers(&ids, brokers),
        targets: targets.len(),
    };
    replicas::even_out(&mut board);
    leaders::even_out(&mut board);
    Ok(board.replicas.iter().map(|brokers| brokers.iter().map(|at| ids[*at]).collect()).collect())
}

/// The plan in the making. Brokers are indexes, and the first `targets` of them stay.
struct Board {
    replicas: Vec<Vec<usize>>,
    traffic: Vec<f64>,
    /// Each topic's partitions, the busiest topic first.
    topics: Vec<std::ops::Range<usize>>,
    racks: Vec<usize>,
    targets: usize,
}

fn topics_by_traffic(current: &[Placement]) -> Vec<std::ops::Range<usize>> {
    let mut start = 0;
    let mut topics: Vec<_> = (current.chunk_by(|a, b| a.topic == b.topic))
        .map(|partitions| {
            start += partitions.len();
            (start - partitions.len()..start, partitions.iter().map(|p| p.traffic).sum::<f64>())
        })
        .collect();
    topics.sort_by(|a, b| b.1.total_cmp(&a.1));
    topics.into_iter().map(|(range, _)| range).collect()
}

/// A broker without a rack shares one with no other.
fn rack_numbers(ids: &[BrokerId], brokers: &[Broker]) -> Vec<usize> {
    let mut first_in: BTreeMap<&str, usize> = BTreeMap::new();
    let rack_of = |id: &BrokerId| brokers.iter().find(|broker| broker.id == *id)?.rack.as_deref();
    let number =
        |(index, id)| rack_of(id).map_or(index, |rack| *first_in.entry(rack).or_insert(index));
    ids.iter().enumerate().map(number).collect()
}

/// One replica, or one leadership, going from one broker to another.
#[derive(Debug, Clone, Copy)]
struct Step {
    partition: usize,
    from: usize,
    to: usize,
}

/// Something that brokers hold and can hand to each other: replicas, or the lead of partitions.
trait Holding {
    fn holders(replicas: &[usize]) -> &[usize];
    fn allows(board: &Board, step: Step) -> bool;
    fn apply(board: &mut Board, step: Step);

    fn count(board: &Board, partitions: std::ops::Range<usize>) -> Vec<i64> {
        let mut counts = vec![0; board.racks.len()];
        for broker in board.replicas[partitions].iter().flat_map(|all| Self::holders(all)) {
            counts[*broker] += 1;
        }
        counts
    }

    fn totals(board: &Board) -> Vec<i64> {
        Self::count(board, 0..board.replicas.len())
    }

    /// Goes once through `topics`, and takes each step that is `wanted`, given the totals, and that
    /// goes to a broker with at least `gap` fewer of that topic. Returns whether it took any.
    fn sweep(
        board: &mut Board,
        topics: &[std::ops::Range<usize>],
        gap: i64,
        wanted: impl Fn(&[i64], Step) -> bool,
    ) -> bool {
        let (mut totals, mut moved) = (Self::totals(board), false);
        for topic in topics {
            let mut own = Self::count(board, topic.clone());
            for partition in topic.clone() {
                let holders = Self::holders(&board.replicas[partition]);
                let steps = holders.iter().flat_map(|&from| {
                    (0..board.targets).map(move |to| Step { partition, from, to })
                });
                let best = steps
                    .filter(|step| own[step.from] - own[step.to] >= gap && wanted(&totals, *step))
                    .filter(|step| Self::allows(board, *step))
                    .max_by_key(|s| (own[s.from] - own[s.to], totals[s.from] - totals[s.to]));
                let Some(step) = best else { continue };
                Self::apply(board, step);
                for counts in [&mut own, &mut totals] {
                    counts[step.from] -= 1;
                    counts[step.to] += 1;
                }
                moved = true;
            }
        }
        moved
    }

    /// Takes steps until no two brokers differ by two, or none can. Those that also even out their
    /// own topic go first, and those from a broker above its final count to one below it.
    fn level(board: &mut Board, topics: &[std::ops::Range<usize>]) {
        let quotas = quotas(&Self::totals(board)[..board.targets]);
        let direct = |totals: &[i64], s: Step| {
            totals[s.from] > quotas[s.from] && totals[s.to] < quotas[s.to]
        };
        let downhill = |totals: &[i64], step: Step| totals[step.from] - totals[step.to] >= 2;
        for gap in [2, 1, i64::MIN] {
            while Self::sweep(board, topics, gap, direct) {}
        }
        // Racks can put the even counts out of reach; then brokers get as close as they may.
        for gap in [2, 1, i64::MIN] {
            while Self::sweep(board, topics, gap, downhill) {}
        }
        while let Some(chain) = Self::chain(board) {
            chain.into_iter().for_each(|step| Self::apply(board, step));
        }
    }

    /// The shortest run of steps from a broker, by way of others, to one with at least two fewer.
    fn chain(board: &Board) -> Option<Vec<Step>> {
        let totals = &Self::totals(board)[..board.targets];
        let least = *totals.iter().min()?;
        let mut held = vec![Vec::new(); board.targets];
        for (partition, replicas) in board.replicas.iter().enumerate() {
            Self::holders(replicas).iter().for_each(|broker| held[*broker].push(partition));
        }
        (0..board.targets).filter(|start| totals[*start] - least >= 2).find_map(|start| {
            let mut reached = vec![false; board.targets];
            reached[start] = true;
            let mut queue = VecDeque::from([(start, Vec::<Step>::new())]);
            while let Some((from, path)) = queue.pop_front() {
                if totals[start] - totals[from] >= 2 {
                    return Some(path);
                }
                for (to, reached) in reached.iter_mut().enumerate().filter(|(_, done)| !**done) {
                    let unused =
                        held[from].iter().filter(|p| path.iter().all(|s| s.partition != **p));
                    let mut steps = unused.map(|&partition| Step { partition, from, to });
                    if let Some(step) = steps.find(|step| Self::allows(board, *step)) {
                        *reached = true;
                        queue.push_back((to, [&path[..], &[step]].concat()));
                    }
                }
            }
            None
        })
    }
}

/// Even counts. The odd ones out go to the brokers that hold the most, which saves a move each.
fn quotas(totals: &[i64]) -> Vec<i64> {
    let (all, brokers) = (totals.iter().sum::<i64>(), totals.len().max(1) as i64);
    let mut fullest: Vec<usize> = (0..totals.len()).collect();
    fullest.sort_by_key(|broker| -totals[*broker]);
    let mut quotas = vec![all / brokers; totals.len()];
    fullest.iter().take((all % brokers) as usize).for_each(|broker| quotas[*broker] += 1);
    quotas
}
