//! One thread of a consumer: it fetches, works on one message at a time, and commits.

use std::collections::VecDeque;

use partwise_core::model::time::Seconds;

use super::log::Log;
use super::random::Random;
use super::spec::{Commit, GroupSpec};
use super::topic::Topic;

/// From a write to the waiting consumer's hands.
const FETCH_SECONDS: Seconds = 0.002;

/// Small records in `max.partition.fetch.bytes`.
const FETCH_RECORDS: i64 = 9_000;

/// librdkafka's `queued.min.messages`. With a larger backlog it reads whole fetches, not each
/// write as it comes.
const PREFETCHED_RECORDS: i64 = 100_000;

/// Variable work is done in pieces that end this many standard deviations before the next look,
/// so that the last messages before it are worked on one by one.
const DEVIATIONS: f64 = 3.0;

/// In a heavy tail, this share of the messages takes this many times as long as the others.
const TAIL_SHARE: f64 = 0.005;
const TAIL_FACTOR: f64 = 100.0;
/// The mean time for a message then, in times of one of the others.
const TAIL_MEAN: f64 = 1.0 + TAIL_SHARE * (TAIL_FACTOR - 1.0);

/// A worker's place in one partition.
#[derive(Debug, Clone, Default)]
pub struct Cursor {
    /// Indexes into the cluster's topics, the group's costs and the topic's logs.
    pub topic: usize,
    pub cost_index: usize,
    pub partition: usize,
    pub cost: Seconds,
    pub done: i64,
    pub committed: Option<i64>,
    /// Seconds spent, and the messages that they were spent on.
    pub busy: Seconds,
    pub worked: i64,
    /// The commit that is on its way to the broker.
    sent: Option<i64>,
    /// `done`, as of the last poll.
    polled: i64,
    fetched: i64,
    /// When the message at `fetched` can be had, and the end of its write.
    next: Option<(Seconds, i64)>,
}

impl Cursor {
    pub fn new(topic: usize, cost_index: usize, partition: usize) -> Cursor {
        Cursor { topic, cost_index, partition, ..Cursor::default() }
    }

    pub fn log<'a>(&self, topics: &'a [Topic]) -> &'a Log {
        &topics[self.topic].logs[self.partition]
    }

    pub fn seek(&mut self, offset: i64) {
        (self.done, self.polled, self.fetched, self.next, self.sent) =
            (offset, offset, offset, None, None);
    }

    fn look_ahead(&mut self, log: &Log, delay: Seconds) {
        self.next = (self.fetched < log.readable).then(|| {
            let write = log.write_of(self.fetched);
            (write.at + FETCH_SECONDS + delay, write.end)
        });
    }
}

/// Offsets `from..to` of one cursor, fetched and not yet begun.
#[derive(Debug)]
struct Fetched {
    cursor: usize,
    from: i64,
    to: i64,
}

/// Messages of one partition that are in hand.
#[derive(Debug, Clone, Copy)]
struct Run {
    cursor: usize,
    count: i64,
    began: Seconds,
    ends: Seconds,
}

/// What a worker needs from its surroundings.
pub struct Context<'a> {
    pub spec: &'a GroupSpec,
    pub topics: &'a [Topic],
    pub random: &'a mut Random,
}

#[derive(Debug, Default)]
pub struct Worker {
    pub member: u32,
    pub cursors: Vec<Cursor>,
    pub hung: bool,
    /// The instant from which it is free, but for `run`.
    clock: Seconds,
    joined: Seconds,
    buffer: VecDeque<Fetched>,
    run: Option<Run>,
    /// Messages in the present poll, and how many of them are not yet begun.
    poll: i64,
    poll_left: i64,
    next_fetch: Seconds,
    next_commit: Seconds,
    /// When the commit that was sent takes effect.
    arrives: Option<Seconds>,
}

impl Worker {
    pub fn new(
        member: u32,
        cursors: Vec<Cursor>,
        starts: Seconds,
        first_commit: Seconds,
    ) -> Worker {
        Worker {
            member,
            cursors,
            clock: starts,
            joined: starts,
            next_commit: first_commit,
            ..Worker::default()
        }
    }

    /// Works up to the next look, and leaves the committed offsets as that look finds them.
    pub fn advance(&mut self, look: Seconds, context: &mut Context) {
        let spec = context.spec;
        for cursor in &mut self.cursors {
            if cursor.next.is_none() {
                cursor.look_ahead(cursor.log(context.topics), spec.delay);
            }
        }
        if matches!(spec.commit, Commit::HandedOver | Commit::Finished | Commit::FinishedPolls) {
            self.skip_commits(look - spec.commit_seconds, spec);
            while self.next_commit <= look {
                self.work(self.next_commit, context);
                self.commit(self.next_commit, spec);
                self.next_commit += spec.commit_interval;
            }
        }
        self.work(look, context);
        if matches!(spec.commit, Commit::EachMessage | Commit::FullFile(_)) {
            self.commit(look - spec.commit_seconds, spec);
        }
        if self.arrives.is_some_and(|arrives| arrives <= look + f64::from(f32::EPSILON)) {
            self.deliver_commit();
        }
    }

    /// Puts down what it has fetched, keeping what it has finished.
    pub fn stop(&mut self, now: Seconds) {
        self.deliver_commit();
        for index in 0..self.cursors.len() {
            let finished = self.finished(index, now);
            self.cursors[index].seek(finished);
        }
        (self.run, self.poll, self.poll_left) = (None, 0, 0);
        (self.clock, self.joined) = (self.joined.max(now), self.joined.max(now));
        self.buffer.clear();
    }

    /// Moves the timer to its last firing before an instant: a later commit hides earlier ones.
    fn skip_commits(&mut self, before: Seconds, spec: &GroupSpec) {
        let hidden = ((before - self.next_commit) / spec.commit_interval).floor();
        self.next_commit += hidden.max(0.0) * spec.commit_interval;
    }

    fn work(&mut self, until: Seconds, context: &mut Context) {
        if self.hung {
            self.clock = self.clock.max(until);
            return;
        }
        loop {
            if let Some(run) = self.run {
                if run.ends > until {
                    return;
                }
                self.finish(run, context.spec);
            }
            if self.clock > until || (self.buffer.is_empty() && !self.fetch(until, context)) {
                return;
            }
            self.begin(until, context);
        }
    }

    fn finish(&mut self, run: Run, spec: &GroupSpec) {
        let cursor = &mut self.cursors[run.cursor];
        cursor.done += run.count;
        cursor.worked += run.count;
        cursor.busy += run.ends - run.began;
        (self.run, self.clock) = (None, run.ends);
        if !spec.commit.polls() || self.poll_left > 0 {
            return;
        }
        let polls = (self.poll as f64 / spec.poll_records as f64).ceil();
        match spec.commit {
            Commit::EachPoll => {
                let waited = spec.commit_seconds * polls;
                cursor.busy += waited;
                self.clock += waited;
                self.commit(self.clock - spec.commit_seconds, spec);
            }
            Commit::BetweenPolls if self.clock >= self.next_commit => {
                self.commit(self.clock, spec);
                self.next_commit = self.clock + spec.commit_interval;
            }
            Commit::FinishedPolls => {
                self.cursors.iter_mut().for_each(|cursor| cursor.polled = cursor.done)
            }
            _ => {}
        }
    }

    /// Waits for messages and fills the buffer. False if none come in time.
    fn fetch(&mut self, until: Seconds, context: &Context) -> bool {
        let spec = context.spec;
        let (mut oldest, mut ready) = (0, f64::INFINITY);
        for (index, cursor) in self.cursors.iter().enumerate() {
            if let Some((at, _)) = cursor.next
                && at < ready
            {
                (oldest, ready) = (index, at);
            }
        }
        let wakes = ready.max(self.clock).max(self.next_fetch);
        self.clock = wakes.min(until);
        if spec.commit == Commit::BetweenPolls && self.next_commit <= self.clock {
            // The timer ran out while it waited inside a poll.
            self.commit(self.next_commit, spec);
            self.skip_commits(self.clock, spec);
            self.next_commit += spec.commit_interval;
        }
        if wakes > until {
            return false;
        }
        if spec.commit.polls() || spec.drains || spec.gather > 0.0 {
            (0..self.cursors.len()).for_each(|index| self.take(index, true, context));
            // A full fetch has no batch left to fill.
            let full = self.cursors.iter().any(|c| c.next.is_some_and(|(at, _)| at <= self.clock));
            self.next_fetch = self.clock + if full { 0.0 } else { spec.gather };
        } else {
            let cursor = &self.cursors[oldest];
            let backlog =
                (cursor.log(context.topics).readable - cursor.fetched) * self.cursors.len() as i64;
            self.take(oldest, ready < self.joined || backlog > PREFETCHED_RECORDS, context);
        }
        true
    }

    /// Buffers a partition's next write, or as many as one fetch holds.
    fn take(&mut self, index: usize, whole_fetch: bool, context: &Context) {
        let cursor = &mut self.cursors[index];
        let Some((_, write_end)) = cursor.next.filter(|(at, _)| *at <= self.clock) else { return };
        let (log, delay) = (cursor.log(context.topics), context.spec.delay);
        let from = cursor.fetched.max(log.start);
        let mut to = write_end;
        if whole_fetch || from > cursor.fetched {
            to = to.max(log.readable_at(self.clock - FETCH_SECONDS - delay));
        }
        // With one partition, where one fetch ends and the next begins changes nothing.
        let alone = self.cursors.len() == 1 && log.start == 0;
        let cursor = &mut self.cursors[index];
        cursor.fetched = if alone { to } else { to.clamp(from, from + FETCH_RECORDS) };
        self.buffer.push_back(Fetched { cursor: index, from, to: cursor.fetched });
        cursor.look_ahead(log, delay);
    }

    fn begin(&mut self, until: Seconds, context: &mut Context) {
        let spec = context.spec;
        let cost = self.cursors[self.buffer[0].cursor].cost;
        if spec.commit.polls() && self.poll_left == 0 {
            self.poll = self.poll_size(until, spec);
            self.poll_left = self.poll;
        }
        let most = if spec.commit.polls() {
            self.poll_left
        } else {
            fitting(until - self.clock, cost, spec).max(1)
        };
        let next = &mut self.buffer[0];
        let count = most.min(next.to - next.from);
        let work = draw_work(count as f64, spec, context.random);
        let ends_poll = spec.commit.polls() && count == self.poll_left;
        let polls =
            if ends_poll { (self.poll as f64 / spec.poll_records as f64).ceil() } else { 0.0 };
        self.run = Some(Run {
            cursor: next.cursor,
            count,
            began: self.clock,
            ends: self.clock + work * cost + polls * spec.poll_seconds,
        });
        // These differ only where retention has deleted what lay between.
        self.cursors[next.cursor].done = next.from;
        next.from += count;
        self.poll_left = (self.poll_left - count).max(0);
        if next.from == next.to {
            self.buffer.pop_front();
        }
    }

    /// One poll's records, or those of as many polls as end before anything can be seen of them.
    fn poll_size(&mut self, until: Seconds, spec: &GroupSpec) -> i64 {
        let (mut buffered, mut cost) = (0, 0.0_f64);
        for fetched in &self.buffer {
            buffered += fetched.to - fetched.from;
            cost = cost.max(self.cursors[fetched.cursor].cost);
        }
        let mut unseen_until = until;
        if spec.commit == Commit::BetweenPolls {
            self.skip_commits(
                until
                    - spec.commit_interval
                    - 2.0 * (cost * spec.poll_records as f64 + spec.poll_seconds),
                spec,
            );
            unseen_until = until.min(self.next_commit);
        }
        let with_commit =
            cost + (spec.commit_seconds + spec.poll_seconds) / spec.poll_records as f64;
        let polls = fitting(unseen_until - self.clock, with_commit, spec) / spec.poll_records;
        buffered.min(polls.max(1) * spec.poll_records)
    }

    /// The offset after the last message that is finished at an instant.
    fn finished(&self, index: usize, at: Seconds) -> i64 {
        let in_run = match self.run {
            Some(run) if run.cursor == index && run.count > 1 => {
                let share = (at - run.began) / (run.ends - run.began);
                ((share * run.count as f64) as i64).clamp(0, run.count - 1)
            }
            _ => 0,
        };
        self.cursors[index].done + in_run
    }

    fn commit(&mut self, at: Seconds, spec: &GroupSpec) {
        self.deliver_commit();
        for index in 0..self.cursors.len() {
            let finished = self.finished(index, at);
            let in_hand = self.run.is_some_and(|run| run.cursor == index);
            let cursor = &mut self.cursors[index];
            let offset = match spec.commit {
                Commit::HandedOver => finished + i64::from(in_hand),
                Commit::FinishedPolls => cursor.polled,
                Commit::FullFile(records) => finished - finished % records,
                _ => finished,
            };
            // Only the Java client commits a partition on which it has read nothing.
            cursor.sent = (offset > 0 || spec.commit == Commit::BetweenPolls).then_some(offset);
        }
        self.arrives = Some(at + spec.commit_seconds);
    }

    fn deliver_commit(&mut self) {
        if self.arrives.take().is_some() {
            for cursor in &mut self.cursors {
                cursor.committed = cursor.sent.take().or(cursor.committed);
            }
        }
    }
}

/// What so many messages take, in multiples of the mean cost.
fn draw_work(count: f64, spec: &GroupSpec, random: &mut Random) -> f64 {
    if spec.heavy_tail {
        (count + (TAIL_FACTOR - 1.0) * random.poisson(TAIL_SHARE * count) as f64) / TAIL_MEAN
    } else if spec.variable {
        random.exponentials(count)
    } else {
        count
    }
}

/// How many messages are all but sure to be done in a time.
fn fitting(time: Seconds, cost: Seconds, spec: &GroupSpec) -> i64 {
    let mean = time.max(0.0) / cost;
    let deviation_of_one = if spec.heavy_tail {
        TAIL_SHARE.sqrt() * TAIL_FACTOR / TAIL_MEAN
    } else {
        f64::from(u8::from(spec.variable))
    };
    (mean - DEVIATIONS * deviation_of_one * mean.sqrt()) as i64
}
