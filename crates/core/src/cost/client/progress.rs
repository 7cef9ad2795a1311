//! Remembers a group's offsets for long enough to say what it did in the span of a reading.

use std::collections::VecDeque;

use crate::cost::interval::Work;
use crate::cost::params::client::{HELD, SETTLING};
use crate::cost::worker::Worker;
use crate::history::clock::HistoryTime;
use crate::history::group::GroupRead;
use crate::model::Name;
use crate::model::time::Seconds;

#[derive(Debug, Default)]
pub struct Progress {
    /// The topics of the marks, each with its number of partitions that have a commit.
    topics: Vec<(Name, usize)>,
    /// Oldest first, with no gap, rebalance or jump between them.
    marks: VecDeque<Mark>,
    since: HistoryTime,
    /// Each partition's commit, and since when it has stood there with work to do.
    commits: Vec<(i64, HistoryTime)>,
}

#[derive(Debug)]
struct Mark {
    time: HistoryTime,
    /// By topic: the sums of the committed offsets, and of the end offsets.
    sums: Vec<[f64; 2]>,
    /// Of the oldest message that waits.
    age: Seconds,
    /// How long the partitions have had work without a commit: the mean, weighted by their lag.
    uncommitted: Seconds,
    busy_workers: u32,
}

/// What the offsets show of the span of one reading.
#[derive(Debug, Clone)]
pub struct Span {
    pub start: HistoryTime,
    pub end: HistoryTime,
    /// Messages a second.
    pub done: Work,
    pub arrived: Work,
    /// The longest time between two commits of a partition, which is how much work the offsets may not
    /// show yet. Workers may commit out of step, as Flink's do in a backlog.
    pub lump: Seconds,
    /// The least age of the oldest message that waited.
    pub least_age: Seconds,
    /// The workers that a backlog kept busy throughout.
    pub busy_workers: u32,
}

impl Span {
    /// Whether more waited, all along, than lies between two commits.
    pub fn has_backlog(&self) -> bool {
        self.least_age > 2.0 * self.lump
    }
}

impl Progress {
    /// Returns whether this read follows on from the last.
    pub fn mark(&mut self, read: &GroupRead, workers: &[Worker], leapt: bool) -> bool {
        let busy = |worker: &&Worker| worker.backlog.running() && worker.backlog.open().is_some();
        let busy_workers = workers.iter().filter(busy).map(|worker| worker.id.threads).sum();
        let mut mark =
            Mark { time: read.now, sums: Vec::new(), age: 0.0, uncommitted: 0.0, busy_workers };
        let (mut topics, mut commits, mut waiting, mut waited) = (Vec::new(), Vec::new(), 0.0, 0.0);
        for (name, subscription) in read.history.reads() {
            let (Some(topic), Some(committed)) =
                (read.topics.get(name), read.sample.committed.get(name))
            else {
                continue;
            };
            let both =
                committed.iter().enumerate().filter_map(|(p, at)| Some([(*at)?, topic.end(p)?]));
            mark.sums.push(
                both.clone().fold([0.0; 2], |sums, new| [0, 1].map(|n| sums[n] + new[n] as f64)),
            );
            mark.age = mark.age.max(subscription.lag(topic, read.now).age);
            for [at, end] in both.clone() {
                let last = self.commits.get(commits.len()).filter(|last| last.0 == at && at < end);
                let since = last.map_or(read.now, |last| last.1);
                let lag = end.saturating_sub(at).max(0) as f64;
                (waiting, waited) = (waiting + lag, waited + lag * (read.now - since));
                commits.push((at, since));
            }
            topics.push((name.clone(), both.count()));
        }
        mark.uncommitted = waited / f64::max(waiting, 1.0);
        let forwards = |last: &Mark| {
            last.sums.iter().zip(&mark.sums).all(|(old, new)| old[0] <= new[0] && old[1] <= new[1])
        };
        let follows = read.gap.is_some()
            && !(read.members_changed || leapt || workers.iter().any(|w| w.commits.compacted))
            && topics == self.topics
            && self.marks.back().is_some_and(forwards);
        if !follows {
            *self = Progress { topics, since: read.now, ..Progress::default() };
        }
        self.commits = commits;
        self.marks.push_back(mark);
        while self.marks.front().is_some_and(|oldest| read.now - oldest.time > HELD) {
            self.marks.pop_front();
        }
        follows
    }

    /// `None` unless the span was watched, and the same members had been at work for a while before it.
    pub fn between(&self, start: HistoryTime, end: HistoryTime) -> Option<Span> {
        let first = self.marks.iter().rposition(|mark| mark.time <= start)?;
        let last = self.marks.iter().position(|mark| mark.time >= end)?;
        if start - self.since < SETTLING || last <= first {
            return None;
        }
        let rates = |which: usize| {
            let at = |time: HistoryTime, (a, b): (&Mark, &Mark), topic: usize| {
                let (from, to) = (a.sums[topic][which], b.sums[topic][which]);
                from + (to - from) * (time - a.time) / (b.time - a.time)
            };
            let around = |index: usize| (&self.marks[index], &self.marks[index + 1]);
            let mut work = Work::default();
            for (topic, (name, _)) in self.topics.iter().enumerate() {
                let messages = at(end, around(last - 1), topic) - at(start, around(first), topic);
                work.add(name, messages / (end - start));
            }
            work
        };
        let marks = || self.marks.range(first..=last);
        let done = |mark: &Mark| mark.sums.iter().map(|sums| sums[0]).sum::<f64>();
        let (mut lump, mut commit) = (0.0_f64, &self.marks[first]);
        for mark in marks() {
            lump = lump.max(mark.time - commit.time).max(mark.uncommitted);
            commit = if done(mark) > done(commit) { mark } else { commit };
        }
        Some(Span {
            start,
            end,
            done: rates(0),
            arrived: rates(1),
            lump,
            least_age: marks().map(|mark| mark.age).fold(f64::INFINITY, f64::min),
            busy_workers: marks().map(|mark| mark.busy_workers).min()?,
        })
    }
}
