//! Moves replicas: off the brokers that leave, then from full brokers to empty ones.

use std::cmp::Reverse;

use super::Refusal;
use super::board::{Board, Holding, Move};
use crate::model::units::Bytes;

struct Replicas;

impl Holding for Replicas {
    fn holders(replicas: &[usize]) -> &[usize] {
        replicas
    }

    fn takers<'a>(board: &'a Board, _: usize) -> &'a [usize] {
        &board.staying
    }

    fn allows(board: &Board, one: Move) -> bool {
        rack_mates(board, one, one.to) <= rack_mates(board, one, one.from)
            && !board.replicas[one.partition].contains(&one.to)
            && !board.partitions[one.partition].pinned
            && has_room(board, one)
    }

    fn apply(board: &mut Board, one: Move) {
        board.room[one.to] -= room_taken(board, one.partition, one.to);
        board.room[one.from] += room_taken(board, one.partition, one.from);
        for broker in &mut board.replicas[one.partition] {
            if *broker == one.from {
                *broker = one.to;
            }
        }
    }
}

/// How many of the partition's other replicas, of those that stay, are in this broker's rack.
fn rack_mates(board: &Board, one: Move, broker: usize) -> usize {
    let others = board.replicas[one.partition].iter();
    let staying = others.filter(|other| **other != one.from && board.stays(**other));
    staying.filter(|other| board.racks[**other] == board.racks[broker]).count()
}

/// A replica takes no new room on a broker that has it today.
fn room_taken(board: &Board, partition: usize, broker: usize) -> u64 {
    let partition = &board.partitions[partition];
    if partition.replicas.contains(&board.ids[broker]) { 0 } else { partition.bytes }
}

/// A broker whose disk is past the limit gets no replica, not even an empty one.
fn has_room(board: &Board, one: Move) -> bool {
    room_taken(board, one.partition, one.to) < board.room[one.to]
}

/// The largest partitions go first, while there is most room.
pub(super) fn empty_leaving_brokers(board: &mut Board) -> Result<(), Refusal> {
    let topics = board.topics.clone();
    let mut totals = Replicas::totals(board);
    let mut by_topic: Vec<_> = topics.iter().map(|it| Replicas::count(board, it.clone())).collect();
    let mut order = Vec::new();
    for (topic, partitions) in topics.into_iter().enumerate() {
        order.extend(partitions.map(|partition| (topic, partition)));
    }
    order.sort_by_key(|(_, partition)| Reverse(board.partitions[*partition].bytes));
    for (topic, partition) in order {
        while let Some(&from) = board.replicas[partition].iter().find(|it| !board.stays(**it)) {
            let ways = ways_out(board, partition, from).into_iter();
            let best = ways.min_by_key(|one| (totals[one.to], by_topic[topic][one.to]));
            let one = best.ok_or_else(|| stuck(board, partition, from))?;
            Replicas::apply(board, one);
            totals[one.to] += 1;
            by_topic[topic][one.to] += 1;
        }
    }
    Ok(())
}

/// The moves to brokers with room, in the racks that have the fewest of the partition's replicas.
fn ways_out(board: &Board, partition: usize, from: usize) -> Vec<Move> {
    if board.partitions[partition].pinned {
        return Vec::new();
    }
    let takers = board.staying.iter().filter(|to| !board.replicas[partition].contains(to));
    let mut moves: Vec<Move> = takers.map(|&to| Move { partition, from, to }).collect();
    let fewest = moves.iter().map(|one| rack_mates(board, *one, one.to)).min();
    moves.retain(|one| Some(rack_mates(board, *one, one.to)) == fewest && has_room(board, *one));
    moves
}

fn stuck(board: &Board, partition: usize, from: usize) -> Refusal {
    let partition = &board.partitions[partition];
    let (broker, topic, index) = (board.ids[from], partition.topic.clone(), partition.index);
    if partition.pinned {
        Refusal::Pinned { broker, topic, index }
    } else {
        Refusal::NoRoom { broker, topic, index, bytes: Bytes(partition.bytes as f64) }
    }
}

pub(super) fn even_out(board: &mut Board) {
    Replicas::level(board, &board.topics.clone());
}
