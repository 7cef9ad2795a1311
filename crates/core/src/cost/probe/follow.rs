//! Follows one worker from read to read, and cuts what it did into legs, from commit to commit.

use std::collections::VecDeque;

use super::polls::Polls;
use crate::cost::params::probe::*;
use crate::cost::reads::{TOPICS, WorkerRead, total};
use crate::history::clock::HistoryTime;
use crate::model::time::Seconds;

/// A commit, and the messages since the one before. Its seconds count from the commit, so most are
/// negative.
#[derive(Debug, Clone)]
pub struct Leg {
    pub time: HistoryTime,
    /// The messages since the commit before, grouped by their arrival. Empty if that commit was not seen:
    /// the leg then only marks a starting point.
    pub chunks: Vec<Chunk>,
    /// From the commit before.
    pub seconds: f32,
    /// The reads in that time that saw a commit.
    pub commits: u32,
    /// The commit was made at some moment in a span of this length.
    pub blur: f32,
    /// Of that moment.
    pub commit_variance: f32,
    /// When the last message that it covers arrived, and the first that it does not.
    pub last_arrival: f32,
    pub next_arrival: f32,
    /// Messages a second, and how many of them arrive together.
    pub rate: f32,
    pub batch: f32,
}

impl Leg {
    /// The commit was made `later` than was thought, and the one before it `before` later.
    pub fn move_commit(&mut self, later: f32, before: f32, variance: f32) {
        (self.time, self.commit_variance) = (self.time + f64::from(later), variance);
        self.seconds += if self.chunks.is_empty() { 0.0 } else { later - before };
        self.last_arrival -= later;
        self.next_arrival -= later;
        self.chunks.iter_mut().for_each(|chunk| chunk.arrival -= later);
    }
}

/// Messages that can't be begun before the first of them has arrived.
#[derive(Debug, Clone, Copy)]
pub struct Chunk {
    pub arrival: f32,
    pub by_topic: [f32; TOPICS],
    pub messages: f32,
    /// √messages − 1: how far chance strays within the chunk, in messages.
    pub wander: f32,
}

#[derive(Debug, Clone, Copy)]
struct ProbedArrival {
    at: HistoryTime,
    topic: usize,
}

/// A commit that was made between two reads.
#[derive(Debug, Clone, Copy)]
struct LegEnd {
    after: HistoryTime,
    by: HistoryTime,
    offsets: [i64; TOPICS],
    /// Which it is of those that were seen since the last leg's, from 1.
    number: u32,
}

#[derive(Debug, Default)]
pub struct Follower {
    pub legs: VecDeque<Leg>,
    /// How often the commits have gone back.
    pub reversals: u32,
    pub probed: Seconds,
    pub polls: Polls,
    last: Option<WorkerRead>,
    /// The messages from `offsets` on. Those that were there before the probe have no known time.
    waiting: VecDeque<ProbedArrival>,
    offsets: [i64; TOPICS],
    /// A commit ends a leg once the message after it has arrived.
    open: Option<LegEnd>,
    /// The last leg's commit, if the next can follow on from it.
    previous: Option<HistoryTime>,
    /// The commits that have been seen since the last leg's.
    commits: u32,
    traffic: ArrivalSums,
}

/// Fading sums over the spans between reads.
#[derive(Debug, Default)]
struct ArrivalSums {
    seconds: f64,
    messages: f64,
    /// Of each span's messages squared, and of its seconds squared.
    messages_squared: f64,
    seconds_squared: f64,
}

impl ArrivalSums {
    fn add(&mut self, seconds: Seconds, messages: f64) {
        let kept = (-messages / TRAFFIC_MEMORY).exp();
        self.seconds = self.seconds * kept + seconds;
        self.messages = self.messages * kept + messages;
        self.messages_squared = self.messages_squared * kept + messages * messages;
        self.seconds_squared = self.seconds_squared * kept + seconds * seconds;
    }

    fn rate(&self) -> f64 {
        self.messages / self.seconds
    }

    /// The variance of arrivals over their mean is 1 for single messages, and n for batches of n.
    fn batch(&self) -> f64 {
        let expected = self.rate() * self.seconds_squared / self.seconds;
        (self.messages_squared / self.messages - expected).max(1.0)
    }
}

impl Follower {
    /// Up to `settled`, a rebalance may have held the worker up.
    pub fn add(&mut self, read: WorkerRead, settled: HistoryTime) {
        let last = self.last.replace(read);
        self.reversals += u32::from(last.is_some_and(|last| read.committed() < last.committed()));
        let Some(last) = last.filter(|last| self.can_go_on(last, &read)) else {
            self.waiting.clear();
            (self.offsets, self.open, self.previous) = (read.ends, None, None);
            return;
        };
        self.probed += read.end_at - last.end_at;
        self.polls.add(&last, &read);
        self.note_arrivals(&last, &read);
        self.commits += u32::from(read.committed() > last.committed());
        let (after, by) = (last.committed_at, read.committed_at);
        let commit = LegEnd { after, by, offsets: read.commits, number: self.commits };
        let apart = self.previous.is_none_or(|previous| commit.by - previous >= COMMIT_SPACING);
        let dated = commit.offsets.iter().zip(self.offsets).all(|(new, old)| *new >= old);
        let far = read.committed() - total(self.offsets) >= COMMIT_STRIDE;
        if read.committed() > last.committed() && dated && far && apart {
            self.open.get_or_insert(commit);
        }
        if let Some(commit) = self.open.take_if(|commit| total(commit.offsets) < read.end()) {
            self.end_leg(commit, settled);
        }
    }

    fn can_go_on(&self, last: &WorkerRead, read: &WorkerRead) -> bool {
        let spans = [read.committed_at - last.committed_at, read.end_at - last.end_at];
        spans.iter().all(|span| *span > 0.0 && *span <= LONGEST_GAP)
            && read.committed() >= last.committed()
            && read.commits.iter().zip(read.ends).all(|(commit, end)| *commit <= end)
            && last.ends.iter().zip(read.ends).all(|(before, now)| (0..=now).contains(before))
            && read.end() - total(self.offsets) <= MOST_WAITING
    }

    /// Spreads each topic's new messages evenly between the two reads.
    fn note_arrivals(&mut self, last: &WorkerRead, read: &WorkerRead) {
        let (span, mut new) = (read.end_at - last.end_at, Vec::new());
        for topic in 0..TOPICS {
            let count = read.ends[topic] - last.ends[topic];
            let at = |index| last.end_at + span * index as f64 / (count + 1) as f64;
            new.extend((1..=count).map(|index| ProbedArrival { at: at(index), topic }));
        }
        new.sort_by(|a, b| a.at.0.total_cmp(&b.at.0));
        self.traffic.add(span, new.len() as f64);
        self.waiting.extend(new);
    }

    /// A client with much to do takes one partition after the other, so each topic has its own place.
    fn take_done(&mut self, commit: &LegEnd) -> Vec<ProbedArrival> {
        let mut done = Vec::new();
        self.waiting.retain(|message| {
            let is_done = self.offsets[message.topic] < commit.offsets[message.topic];
            self.offsets[message.topic] += i64::from(is_done);
            done.extend(is_done.then_some(*message));
            !is_done
        });
        done
    }

    fn end_leg(&mut self, commit: LegEnd, settled: HistoryTime) {
        let time = commit.after + (commit.by - commit.after) / 2.0;
        let done = self.take_done(&commit);
        let previous = self.previous.replace(time).filter(|previous| *previous > settled);
        self.commits -= commit.number;
        self.legs.push_back(Leg {
            time,
            chunks: previous.map_or(Vec::new(), |_| chunks(&done, time, self.traffic.rate())),
            seconds: previous.map_or(0.0, |previous| (time - previous) as f32),
            commits: commit.number,
            blur: (commit.by - commit.after) as f32,
            commit_variance: (commit.by - commit.after).powi(2) as f32 / 12.0,
            last_arrival: (done[done.len() - 1].at - time) as f32,
            next_arrival: (self.waiting[0].at - time) as f32,
            rate: self.traffic.rate() as f32,
            batch: self.traffic.batch() as f32,
        });
    }
}

/// The further a message lies before the commit, the less its timing matters, so chunks grow. Each
/// begins at the message that came latest for its place, where the worker is likeliest to have run dry.
fn chunks(done: &[ProbedArrival], commit: HistoryTime, rate: f64) -> Vec<Chunk> {
    let lateness = |index: &usize| (done[*index].at - commit) - *index as f64 / rate;
    let (mut chunks, mut searched, mut end) = (Vec::new(), done.len(), done.len());
    while end > 0 {
        let from = searched.saturating_sub(((done.len() - searched) / FINE_CHUNKS).max(1));
        let latest = (from..searched).max_by(|a, b| lateness(a).total_cmp(&lateness(b)));
        let first = latest.unwrap_or(0);
        let (mut by_topic, messages) = ([0.0; TOPICS], (end - first) as f32);
        done[first..end].iter().for_each(|message| by_topic[message.topic] += 1.0);
        let arrival = (done[first].at - commit) as f32;
        chunks.push(Chunk { arrival, by_topic, messages, wander: messages.sqrt() - 1.0 });
        (searched, end) = (from, first);
    }
    chunks.reverse();
    chunks
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads twice a second, with 10 messages a second and a commit every 30 s that leaves 3 behind.
    fn follow(follower: &mut Follower, reads: std::ops::Range<i64>, settled: f64) {
        for read in reads {
            let (at, end) = (HistoryTime(read as f64 / 2.0), 1_000 + 5 * read);
            let committed = 997 + 300 * (read / 60);
            let read = WorkerRead {
                committed_at: at,
                commits: [committed, 0, 0],
                end_at: at,
                ends: [end, 0, 0],
            };
            follower.add(read, HistoryTime(settled));
        }
    }

    fn messages(follower: &Follower) -> Vec<f32> {
        let sum = |leg: &Leg| leg.chunks.iter().map(|chunk| chunk.messages).sum();
        follower.legs.iter().map(sum).collect()
    }

    #[test]
    fn a_leg_has_every_message_between_two_commits_in_few_chunks() {
        let mut follower = Follower::default();
        follow(&mut follower, 0..200, 0.0);
        assert_eq!(messages(&follower), [0.0, 300.0, 300.0]);
        let leg = &follower.legs[2];
        assert_eq!((leg.seconds, leg.blur, leg.batch), (30.0, 0.5, 1.0));
        assert!((leg.rate - 10.0).abs() < 0.01 && leg.chunks.len() < 40, "{leg:?}");
    }

    #[test]
    fn no_leg_spans_a_gap_in_the_reads_or_a_rebalance() {
        let mut follower = Follower::default();
        follow(&mut follower, 0..130, 0.0);
        follow(&mut follower, 150..250, 0.0);
        follow(&mut follower, 250..370, 130.0);
        assert_eq!(messages(&follower), [0.0, 300.0, 0.0, 300.0, 0.0, 300.0]);
    }
}
