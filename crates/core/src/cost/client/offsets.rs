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
pub struct OffsetLog {
    /// The topics of the marks, each with its number of partitions that have a commit.
    topics: Vec<(Name, usize)>,
    /// Oldest first, with no gap, rebalance or jump between them.
    marks: VecDeque<Mark>,
    since: HistoryTime,
    /// Of each partition that has one, in the order of the topics.
    commits: Vec<StandingCommit>,
}

#[derive(Debug, Clone, Copy)]
struct StandingCommit {
    offset: i64,
    /// Since when it has stood there with work to do.
    since: HistoryTime,
}

/// One topic's offsets, added up over its partitions.
#[derive(Debug, Clone, Copy, Default)]
struct OffsetSums {
    committed: f64,
    end: f64,
}

#[derive(Debug)]
struct Mark {
    time: HistoryTime,
    /// By topic.
    sums: Vec<OffsetSums>,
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

impl OffsetLog {
    /// Returns whether this read follows on from the last.
    pub fn mark(&mut self, read: &GroupRead, workers: &[Worker], leapt: bool) -> bool {
        let busy = |worker: &&Worker| worker.backlog.running() && worker.backlog.open().is_some();
        let busy_workers = workers.iter().filter(busy).map(|worker| worker.id.threads).sum();
        let mut mark =
            Mark { time: read.now, sums: Vec::new(), age: 0.0, uncommitted: 0.0, busy_workers };
        let (mut topics, mut commits) = (Vec::new(), Vec::new());
        let (mut all_lag, mut lag_seconds) = (0.0, 0.0);
        for (name, subscription) in read.history.reads() {
            let (Some(topic), Some(committed)) =
                (read.topics.get(name), read.sample.committed.get(name))
            else {
                continue;
            };
            let (mut sums, first_partition) = (OffsetSums::default(), commits.len());
            for (partition, offset) in committed.iter().enumerate() {
                let (Some(offset), Some(end)) = (*offset, topic.end(partition)) else { continue };
                sums.committed += offset as f64;
                sums.end += end as f64;
                let since = match self.commits.get(commits.len()) {
                    Some(last) if last.offset == offset && offset < end => last.since,
                    _ => read.now,
                };
                let lag = end.saturating_sub(offset).max(0) as f64;
                all_lag += lag;
                lag_seconds += lag * (read.now - since);
                commits.push(StandingCommit { offset, since });
            }
            mark.sums.push(sums);
            mark.age = mark.age.max(subscription.lag(topic, read.now).age);
            topics.push((name.clone(), commits.len() - first_partition));
        }
        mark.uncommitted = lag_seconds / f64::max(all_lag, 1.0);
        let forwards = |last: &Mark| {
            last.sums
                .iter()
                .zip(&mark.sums)
                .all(|(old, new)| old.committed <= new.committed && old.end <= new.end)
        };
        let follows = read.gap.is_some()
            && !(read.members_changed || leapt || workers.iter().any(|w| w.commits.compacted))
            && topics == self.topics
            && self.marks.back().is_some_and(forwards);
        if !follows {
            *self = OffsetLog { topics, since: read.now, ..OffsetLog::default() };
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
        let rates = |offset: fn(OffsetSums) -> f64| {
            let at = |time: HistoryTime, (a, b): (&Mark, &Mark), topic: usize| {
                let (from, to) = (offset(a.sums[topic]), offset(b.sums[topic]));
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
        let done = |mark: &Mark| mark.sums.iter().map(|sums| sums.committed).sum::<f64>();
        let (mut lump, mut commit) = (0.0_f64, &self.marks[first]);
        for mark in marks() {
            lump = lump.max(mark.time - commit.time).max(mark.uncommitted);
            commit = if done(mark) > done(commit) { mark } else { commit };
        }
        Some(Span {
            start,
            end,
            done: rates(|sums| sums.committed),
            arrived: rates(|sums| sums.end),
            lump,
            least_age: marks().map(|mark| mark.age).fold(f64::INFINITY, f64::min),
            busy_workers: marks().map(|mark| mark.busy_workers).min()?,
        })
    }
}
