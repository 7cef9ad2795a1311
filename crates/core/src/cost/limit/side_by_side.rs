//! Recognises members that work on their partitions side by side, by what they do in a backlog.
//!
//! Either of two signs will do:
//!
//! - Members with more partitions get as much more done.
//! - A member's partitions all advance in every commit and keep the same pace more closely than their
//!   arrivals do, yet each strays from it by itself. One thread that works in the order of arrival, or
//!   takes the partitions in turn, does only some of that.

use super::split::{ScatterSums, Split};
use super::stint::{Stint, pace_of_one};
use crate::cost::commits::Cursor;
use crate::cost::params::side_by_side::*;
use crate::cost::worker::Worker;
use crate::history::group::GroupRead;

pub fn is_seen(read: &GroupRead, workers: &[Worker]) -> bool {
    let Some(topic) = workers.first().and_then(|worker| worker.id.assignment.keys().next()) else {
        return false;
    };
    let is_plain_member =
        |worker: &&Worker| worker.id.threads == 1 && worker.id.assignment.keys().eq([topic]);
    let with_stint = |worker: &&Worker| worker.telling_stint().is_some();
    let busy: Vec<&Worker> = workers.iter().filter(with_stint).filter(is_plain_member).collect();
    let splits = || with_several_partitions(&busy).map(|(_, stint)| &stint.split);
    pace_follows_partitions(&busy)
        || (splits().all(Split::advances_together) && keep_one_pace(&busy, read))
}

fn partitions(worker: &Worker) -> usize {
    worker.commits.cursors.len()
}

fn with_several_partitions<'a>(
    busy: &[&'a Worker],
) -> impl Iterator<Item = (&'a Worker, &'a Stint)> {
    let several = busy.iter().filter(|worker| partitions(worker) > 1);
    several.filter_map(|worker| Some((*worker, worker.telling_stint()?)))
}

fn pace_follows_partitions(busy: &[&Worker]) -> bool {
    let counts = || busy.iter().map(|worker| partitions(worker));
    let (Some(fewest), Some(most)) = (counts().min(), counts().max()) else { return false };
    let pace_with = |count: usize| {
        let those = busy.iter().filter(|worker| partitions(worker) == count);
        pace_of_one(&those.filter_map(|worker| worker.telling_stint()).collect::<Vec<_>>())
    };
    let (low, high) = (pace_with(fewest), pace_with(most));
    let expected = most as f64 / fewest as f64;
    let seen = high.likely_or_least() / low.likely_or_least();
    high.least() > low.most() * SAME_PACE
        && (expected / SAME_PACE..expected * SAME_PACE).contains(&seen)
}

fn keep_one_pace(busy: &[&Worker], read: &GroupRead) -> bool {
    let splits = || with_several_partitions(busy).map(|(_, stint)| &stint.split);
    let by_commit = splits().fold(ScatterSums::default(), |all, split| all + split.by_commit.sums);
    let by_block = splits().fold(ScatterSums::default(), |all, split| all + split.by_block.sums);
    let [short, long] = [by_commit, by_block].map(|sums| sums.squares / sums.by_chance);
    // One thread that takes the partitions in turn never lets them drift apart.
    let each_strays =
        by_commit.squares >= LEAST_SQUARE * by_commit.degrees_of_freedom && long >= DRIFTS * short;
    by_commit.degrees_of_freedom >= FEWEST_DEGREES
        && short < MOST_SCATTER
        && each_strays
        && with_several_partitions(busy).any(|(worker, _)| ages_differ(worker, read))
}

/// Whether the worker does not take its messages in the order of their arrival.
fn ages_differ(worker: &Worker, read: &GroupRead) -> bool {
    let age = |((topic, partition), cursor): ((_, u32), &Cursor)| {
        let arrival = read.topics.get(topic)?.arrivals.of(partition as usize, cursor.committed?)?;
        Some(read.now - arrival.about)
    };
    let ages = || worker.id.partitions().zip(&worker.commits.cursors).filter_map(age);
    let (youngest, oldest) = (ages().fold(f64::INFINITY, f64::min), ages().fold(0.0, f64::max));
    oldest > youngest * OTHER_AGE + OTHER_AGE_SECONDS
}
