//! Evens out preferred leaders and their traffic by reordering replicas, which copies no data.

use super::board::{Board, Holding, Move};

/// Leaders are exchanged for their traffic only while a broker has this multiple of an even share.
const UNEVEN_TRAFFIC: f64 = 1.1;
/// An exchange that relieves a broker of less than this part of an even share is not worth an election.
const LEAST_RELIEF: f64 = 0.01;
/// A few partitions carry most of any cluster's traffic, so a few exchanges a broker are enough.
const EXCHANGES_PER_BROKER: usize = 20;

struct Leaders;

impl Holding for Leaders {
    fn holders(replicas: &[usize]) -> &[usize] {
        replicas.get(..1).unwrap_or_default()
    }

    fn takers<'a>(board: &'a Board, partition: usize) -> &'a [usize] {
        board.replicas[partition].get(1..).unwrap_or_default()
    }

    fn allows(board: &Board, one: Move) -> bool {
        !board.partitions[one.partition].pinned
    }

    fn apply(board: &mut Board, one: Move) {
        let replicas = &mut board.replicas[one.partition];
        if let Some(at) = replicas.iter().position(|broker| *broker == one.to) {
            replicas[..=at].rotate_right(1);
        }
    }
}

pub(super) fn even_out(board: &mut Board) {
    // Each topic is spread first. The quietest then make up the totals, as they matter least.
    let mut topics = board.topics.clone();
    // Leaders that are already within one of even stay, so that a plan once applied is the last.
    let totals = &Leaders::totals(board)[..board.staying.len()];
    if totals.iter().max().zip(totals.iter().min()).is_some_and(|(most, least)| most - least > 1) {
        Leaders::sweep(board, &topics, 2, |totals, one| totals[one.from] > totals[one.to]);
    }
    topics.reverse();
    Leaders::level(board, &topics);
    even_out_traffic(board);
}

fn even_out_traffic(board: &mut Board) {
    let mut loads = vec![0.0; board.staying.len()];
    let mut movable = vec![Vec::new(); board.staying.len()];
    for (index, (partition, replicas)) in board.partitions.iter().zip(&board.replicas).enumerate() {
        for leader in Leaders::holders(replicas) {
            loads[*leader] += partition.messages_per_second;
        }
        if !partition.pinned {
            replicas.iter().for_each(|broker| movable[*broker].push(index));
        }
    }
    for _ in 0..EXCHANGES_PER_BROKER * loads.len() {
        let Some(moves) = best_exchange(board, &loads, &movable) else { break };
        for one in moves {
            Leaders::apply(board, one);
            loads[one.from] -= board.partitions[one.partition].messages_per_second;
            loads[one.to] += board.partitions[one.partition].messages_per_second;
        }
    }
}

/// Trades the lead of a busy partition of the busiest broker for that of a quiet one of another.
/// `movable` lists for each broker the partitions of which it has a replica.
fn best_exchange(board: &Board, loads: &[f64], movable: &[Vec<usize>]) -> Option<[Move; 2]> {
    let traffic = |partition: usize| board.partitions[partition].messages_per_second;
    let even_share = loads.iter().sum::<f64>() / loads.len() as f64;
    let busiest = (0..loads.len()).max_by(|a, b| loads[*a].total_cmp(&loads[*b]))?;
    if loads[busiest] <= even_share * UNEVEN_TRAFFIC {
        return None;
    }
    let mut quietest_led_by: Vec<Option<usize>> = vec![None; loads.len()];
    for &partition in &movable[busiest] {
        let quietest = &mut quietest_led_by[board.replicas[partition][0]];
        if quietest.is_none_or(|other| traffic(partition) < traffic(other)) {
            *quietest = Some(partition);
        }
    }
    let mut best = None;
    let mut most_relief = even_share * LEAST_RELIEF;
    for &given in movable[busiest].iter().filter(|it| board.replicas[**it][0] == busiest) {
        for &other in Leaders::takers(board, given) {
            let Some(taken) = quietest_led_by[other] else { continue };
            let shifted = traffic(given) - traffic(taken);
            let relief = shifted.min(loads[busiest] - loads[other] - shifted);
            if relief > most_relief {
                most_relief = relief;
                best = Some([
                    Move { partition: given, from: busiest, to: other },
                    Move { partition: taken, from: other, to: busiest },
                ]);
            }
        }
    }
    best
}
