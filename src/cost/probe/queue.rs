//! Picks one worker's arrivals and commits out of a probe.

use crate::cost::params::probe::*;
use crate::model::observation::{Probe, ProbeRead};

/// Times are seconds since the probe's first read, and messages count from the first one followed.
#[derive(Debug)]
pub struct Queue {
    /// For each message, the two reads between which it arrived.
    pub arrivals: Vec<Between>,
    /// The commit at which the worker stood before the first message.
    pub start: Between,
    pub commits: Vec<QueueCommit>,
    /// The worker may be committing after each poll.
    pub commits_often: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Between {
    pub after: f32,
    pub by: f32,
}

impl Between {
    pub fn at(self, share: f32) -> f32 {
        self.after + share * (self.by - self.after)
    }
}

#[derive(Debug, Clone, Copy)]
pub struct QueueCommit {
    pub made: Between,
    pub done: usize,
    /// It covers every message that is known to have been there.
    pub caught_up: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Unusable {
    OutOfOrder,
    /// Too few commits, or offsets that could not be read.
    Thin,
}

#[derive(Clone, Copy)]
struct Totals {
    committed_at: f32,
    committed: i64,
    end_at: f32,
    end: i64,
}

impl Queue {
    pub fn of(probe: &Probe, partitions: &[u32]) -> Result<Queue, Unusable> {
        let columns =
            partitions.iter().map(|partition| probe.partitions.iter().position(|p| p == partition));
        let columns: Vec<usize> = columns.collect::<Option<_>>().ok_or(Unusable::Thin)?;
        let origin = probe.reads.first().ok_or(Unusable::Thin)?.committed_at;
        let sum = |offsets: &[Option<i64>]| {
            columns.iter().try_fold(0_i64, |sum, column| sum.checked_add((*offsets.get(*column)?)?))
        };
        let totals = |read: &ProbeRead| {
            Some(Totals {
                committed_at: (read.committed_at - origin) as f32,
                committed: sum(&read.committed).filter(|sum| *sum >= 0)?,
                end_at: (read.end_at - origin) as f32,
                end: sum(&read.end).filter(|sum| *sum >= 0)?,
            })
        };
        let reads: Vec<Totals> = probe.reads.iter().filter_map(totals).collect();
        let steps = || reads.iter().zip(reads.iter().skip(1));
        if steps().any(|(a, b)| b.committed < a.committed) {
            return Err(Unusable::OutOfOrder);
        }
        let sane = |(a, b): (&Totals, &Totals)| {
            b.end >= a.end
                && b.end_at > a.end_at
                && b.committed_at > a.committed_at
                && b.committed <= b.end
        };
        if !steps().all(sane) {
            return Err(Unusable::Thin);
        }

        // Only messages that arrived during the probe have a known time of arrival.
        let mut changes =
            steps().filter(|(a, b)| b.committed > a.committed && b.committed >= reads[0].end);
        let made = |a: &Totals, b: &Totals| Between { after: a.committed_at, by: b.committed_at };
        let (start, first) =
            changes.next().map(|(a, b)| (made(a, b), b.committed)).ok_or(Unusable::Thin)?;
        let mut commits: Vec<QueueCommit> = Vec::new();
        for (a, b) in changes {
            let (last, done_then) =
                commits.last().map_or((start, 0), |commit| (commit.made, commit.done));
            let done = (b.committed - first) as usize;
            if f64::from(b.committed_at - last.by) >= COMMIT_SPACING
                && done >= done_then + COMMIT_STRIDE
            {
                commits.push(QueueCommit {
                    made: made(a, b),
                    done,
                    caught_up: b.committed >= a.end,
                });
            }
        }
        if commits.is_empty() || reads[reads.len() - 1].end - first > MOST_MESSAGES {
            return Err(Unusable::Thin);
        }
        let arrivals = steps().flat_map(|(a, b)| {
            (a.end.max(first)..b.end).map(|_| Between { after: a.end_at, by: b.end_at })
        });
        let seen = steps().filter(|(a, b)| b.committed > a.committed).count();
        let commits_often = f64::from(reads[reads.len() - 1].committed_at) < OFTEN * seen as f64;
        Ok(Queue { arrivals: arrivals.collect(), start, commits, commits_often })
    }
}
