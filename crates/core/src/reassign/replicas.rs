//! Moves replicas: off the brokers that go, then from full brokers to empty ones.

use super::{Board, Holding, Step};

struct Replicas;

impl Holding for Replicas {
    fn holders(replicas: &[usize]) -> &[usize] {
        replicas
    }

    fn allows(board: &Board, step: Step) -> bool {
        let crowding = |broker| crowding(board, step, broker);
        !board.replicas[step.partition].contains(&step.to)
            && crowding(step.to) <= crowding(step.from)
    }

    fn apply(board: &mut Board, step: Step) {
        let replicas = board.replicas[step.partition].iter_mut();
        replicas.filter(|broker| **broker == step.from).for_each(|broker| *broker = step.to);
    }
}

/// How many of the partition's other replicas, of those that stay, are in this broker's rack.
fn crowding(board: &Board, step: Step, broker: usize) -> usize {
    let others = board.replicas[step.partition].iter();
    let staying = others.filter(|other| **other != step.from && **other < board.targets);
    staying.filter(|other| board.racks[**other] == board.racks[broker]).count()
}

pub(super) fn even_out(board: &mut Board) {
    let topics = board.topics.clone();
    let mut totals = Replicas::totals(board);
    for topic in &topics {
        let mut own = Replicas::count(board, topic.clone());
        for partition in topic.clone() {
            while let Some(step) = way_out(board, partition, &totals, &own) {
                Replicas::apply(board, step);
                totals[step.to] += 1;
                own[step.to] += 1;
            }
        }
    }
    Replicas::level(board, &topics);
}

/// The best new home for a replica on a broker that goes: an unused rack, then an empty broker.
fn way_out(board: &Board, partition: usize, totals: &[i64], own: &[i64]) -> Option<Step> {
    let replicas = &board.replicas[partition];
    let from = *replicas.iter().find(|broker| **broker >= board.targets)?;
    let homes = (0..board.targets).filter(|to| !replicas.contains(to));
    let steps = homes.map(|to| Step { partition, from, to });
    steps.min_by_key(|step| (crowding(board, *step, step.to), totals[step.to], own[step.to]))
}
