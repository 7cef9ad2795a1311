//! Reads one worker's commits out of the samples: what each covered, and what was left waiting.

use super::assign::WorkerId;
use super::interval::{CommitInterval, Work};
use super::params::COMMIT_TIMER;
use super::params::backlog::{
    CLEAR_OF_FLOOR, FAST_MESSAGES, FEW_MESSAGES, LONG_INTERVAL_GAPS, PROMPT_GAPS,
};
use crate::history::arrivals::Arrival;
use crate::history::clock::HistoryTime;
use crate::history::group::GroupRead;
use crate::history::topic::{TopicHistory, offset};
use crate::model::Name;
use crate::model::time::Seconds;

/// How far behind a worker is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Depth {
    pub age: Seconds,
    pub messages: f64,
}

impl Depth {
    pub const NONE: Depth = Depth { age: 0.0, messages: 0.0 };
    pub const UNBOUNDED: Depth = Depth { age: f64::INFINITY, messages: f64::INFINITY };

    pub fn min(self, other: Depth) -> Depth {
        Depth { age: self.age.min(other.age), messages: self.messages.min(other.messages) }
    }

    /// Whether it is further behind than a deliberate wait of `floor` explains. `gap` is the sampling interval.
    pub fn is_clear_of(self, floor: Depth, gap: Seconds) -> bool {
        (floor.age <= PROMPT_GAPS * gap || self.age > floor.age * CLEAR_OF_FLOOR)
            && self.messages > floor.messages * CLEAR_OF_FLOOR + FEW_MESSAGES
    }

    pub fn max(self, other: Depth) -> Depth {
        Depth { age: self.age.max(other.age), messages: self.messages.max(other.messages) }
    }
}

/// A commit, with the interval that it ends.
#[derive(Debug)]
pub struct Commit {
    pub interval: CommitInterval,
    /// A message that was there before the interval began is still waiting.
    pub had_work: bool,
    /// The least that the worker was behind by, at either end of the interval.
    pub behind: Depth,
    /// The most that it can have been waiting for on purpose.
    pub reached: Depth,
    /// Seconds between the last two samples.
    pub gap: Seconds,
}

/// What one sample shows of a worker.
pub enum Sighting {
    /// It follows on from the sample before, with a commit if the offsets moved.
    Unbroken(Option<Commit>),
    /// Nothing can be measured across it: a gap, a rebalance, a first commit or a failed read.
    Interrupted,
    /// Offsets went back, or the log was replaced or deleted under the worker.
    Displaced,
    /// It committed on a part of the log that compaction may have thinned, where offsets are not messages.
    Compacted,
}

#[derive(Debug, Default)]
pub struct CommitReader {
    /// In the order of the assignment.
    pub cursors: Vec<Cursor>,
    last: Option<LastCommit>,
    /// Some of the worker's time goes to a topic that can't be seen.
    pub blind: bool,
    /// Its last commit covered a part of the log that compaction may have thinned.
    pub compacted: bool,
    /// The last sample showed a commit that left messages which a late commit does not explain.
    pub left_old_messages: bool,
}

/// Where a worker stands on one partition.
#[derive(Debug, Clone, Copy, Default)]
pub struct Cursor {
    pub committed: Option<i64>,
    /// Messages from this offset on are this worker's own work.
    pub own_from: i64,
    /// Messages from this offset on have yet to show how soon the worker gets to a message.
    untimed_from: i64,
    moved_at: HistoryTime,
    /// Retention had deleted messages ahead of it.
    overtaken: bool,
}

#[derive(Debug, Clone, Copy)]
struct LastCommit {
    seen: HistoryTime,
    /// Seconds since the sample before the one that saw it.
    gap: Seconds,
    /// How much earlier the worker may have stood there.
    slack: Seconds,
    behind: Depth,
    had_work: bool,
    /// It covered many messages, all of one topic.
    was_fast: bool,
}

/// Every partition has a message waiting. Workers that can't be told apart are known to be all busy
/// only then.
#[derive(Clone, Copy)]
struct AllWaiting {
    /// By this time, the waiting message of every partition had arrived.
    arrived_by: HistoryTime,
    /// The last commit of the partition that has gone longest without one.
    oldest_commit: HistoryTime,
}

/// A worker's partitions in one sample, summed up.
struct Scan {
    work: Work,
    interrupted: bool,
    displaced: bool,
    compacted: bool,
    /// The message that has waited longest, on a partition that moved, was there by this time.
    oldest: Option<HistoryTime>,
    /// About how long that message has waited.
    oldest_age: Seconds,
    all_waiting: Option<AllWaiting>,
    behind: Depth,
    reached: Depth,
}

impl CommitReader {
    pub fn read(&mut self, worker: &WorkerId, worker_count: u32, read: &GroupRead) -> Sighting {
        let scan = self.scan(worker, read);
        self.left_old_messages = scan.oldest_age >= 2.0 * read.context.interval + COMMIT_TIMER;
        let Some(gap) = read.gap.filter(|_| !scan.displaced && !scan.interrupted) else {
            self.last = None;
            return if scan.displaced { Sighting::Displaced } else { Sighting::Interrupted };
        };
        if scan.work.topics().is_empty() {
            return Sighting::Unbroken(None);
        }
        self.compacted = scan.compacted;
        if scan.compacted {
            self.last = None;
            return Sighting::Compacted;
        }
        let spacing = self.last.map_or(COMMIT_TIMER, |last| read.now - last.seen);
        let slack = match scan.all_waiting {
            // Workers that can't be told apart commit at different moments.
            Some(all) if worker.threads > 1 => gap + (read.now - all.oldest_commit),
            _ => gap.max(spacing.min(COMMIT_TIMER)),
        };
        let was_fast = worker.assignment.len() == 1 && scan.work.total() >= FAST_MESSAGES;
        let this = LastCommit {
            seen: read.now,
            gap,
            slack,
            behind: scan.behind,
            had_work: false,
            was_fast,
        };
        let Some(last) = self.last.replace(this) else { return Sighting::Unbroken(None) };
        let had_work = scan.had_work(worker.threads, &last, &this);
        self.last = Some(LastCommit { had_work, ..this });
        Sighting::Unbroken(Some(Commit {
            had_work,
            behind: last.behind.min(this.behind),
            reached: scan.reached,
            gap,
            interval: CommitInterval {
                start: last.seen,
                end: this.seen,
                start_slack: last.slack,
                end_slack: this.slack,
                commits: 1,
                work: scan.work,
                threads: worker.threads,
                worker_count,
            },
        }))
    }

    pub fn has_committed_since(&self, time: HistoryTime) -> bool {
        self.last.is_some_and(|last| last.seen >= time)
    }

    /// The sum of the committed offsets.
    pub fn total(&self) -> f64 {
        self.cursors.iter().filter_map(|cursor| cursor.committed).map(|offset| offset as f64).sum()
    }

    /// The topics and partitions on which the sample of `now` showed no commit.
    pub fn unmoved(
        &self,
        worker: &WorkerId,
        now: HistoryTime,
    ) -> impl Iterator<Item = (Name, u32)> {
        let all = worker.partitions().zip(&self.cursors);
        let unmoved = all.filter(move |(_, cursor)| cursor.moved_at != now);
        unmoved.map(|((topic, partition), _)| (topic.clone(), partition))
    }

    fn scan(&mut self, worker: &WorkerId, read: &GroupRead) -> Scan {
        let mut scan = Scan {
            work: Work::default(),
            interrupted: false,
            displaced: false,
            compacted: false,
            oldest: None,
            oldest_age: 0.0,
            all_waiting: Some(AllWaiting {
                arrived_by: HistoryTime(f64::MIN),
                oldest_commit: read.now,
            }),
            behind: Depth::NONE,
            reached: Depth::UNBOUNDED,
        };
        self.blind = false;
        self.cursors.resize(worker.partitions().count(), Cursor::default());
        self.cursors.shrink_to_fit();
        let mut cursors = self.cursors.iter_mut();
        for (name, partitions) in &worker.assignment {
            let cursors = cursors.by_ref().take(partitions.len());
            let topic = read.topics.get(name).filter(|topic| topic.gone.is_none());
            let (Some(topic), Some(committed)) = (topic, read.sample.committed.get(name)) else {
                // A topic that has never had a message has no commits, and takes no time either.
                self.blind |= topic.is_none_or(|topic| topic.ends.is_empty() || topic.quiet == 0.0);
                cursors.for_each(|cursor| *cursor = Cursor::default());
                continue;
            };
            scan.interrupted |= !topic.read_in(&read.context.tick);
            scan.displaced |= read.gap.is_some_and(|gap| topic.log_since > read.now - gap / 2.0);
            for (cursor, partition) in cursors.zip(partitions) {
                let partition = *partition as usize;
                scan.add(cursor, offset(committed, partition), (name, topic, partition), read);
            }
        }
        scan
    }
}

impl Scan {
    /// Whether the worker had work throughout the interval between two commits.
    fn had_work(&self, threads: u32, last: &LastCommit, this: &LastCommit) -> bool {
        // Only partitions that moved count: a paused one, or one whose file a sink has yet to fill,
        // holds old messages however idle the worker is. Of several workers, all must have had work.
        let oldest = match threads {
            1 => self.oldest,
            _ => (self.all_waiting.filter(|all| all.oldest_commit >= last.seen - last.slack))
                .map(|all| all.arrived_by),
        };
        let Some(arrived_by) = oldest else { return false };
        // A client that commits only whole fetches, as kafkajs does, leaves just what came after the
        // commit before.
        if this.seen - last.seen >= LONG_INTERVAL_GAPS * this.gap {
            return arrived_by <= last.seen + 1.5 * this.gap;
        }
        // A fast worker drains a backlog of seconds. Once it is further behind than a late commit
        // explains, it has work for as long as it leaves a message that the last commit's sample saw.
        let is_fast = threads == 1
            && last.was_fast
            && this.was_fast
            && this.seen - last.seen < 1.5 * this.gap;
        let is_draining = last.had_work || self.oldest_age >= this.gap + COMMIT_TIMER;
        if is_fast && is_draining {
            return arrived_by <= last.seen + this.gap / 2.0;
        }
        // End offsets are read a moment after the commits of the same sample.
        arrived_by <= last.seen - last.gap / 2.0
    }

    fn add(
        &mut self,
        cursor: &mut Cursor,
        new: Option<i64>,
        (name, topic, partition): (&Name, &TopicHistory, usize),
        read: &GroupRead,
    ) {
        let old = std::mem::replace(&mut cursor.committed, new);
        let (Some(old), Some(new), Some(end)) = (old, new, topic.end(partition)) else {
            self.interrupted |= old != new;
            self.all_waiting = None;
            (cursor.own_from, cursor.untimed_from) = (new.unwrap_or(0), new.unwrap_or(0));
            return;
        };
        if read.gap.is_none() || new < old {
            (cursor.own_from, cursor.untimed_from) = (new, new);
        }
        let overtaken =
            std::mem::replace(&mut cursor.overtaken, topic.start(partition) > Some(new));
        self.displaced |= new < old || new > end || overtaken;
        // The message after the next, since a partition's last offset may be a transaction marker.
        let waiting = topic.arrivals.of(partition, new.saturating_add(1));
        let waiting = if topic.blocked_at(partition, new) { None } else { waiting };
        if new > old {
            cursor.moved_at = read.now;
            self.compacted |= topic.may_be_compacted(partition, old, read.now);
            self.work.add(name, new.abs_diff(old) as f64);
            self.reached = self.reached.min(cursor.reached(new, topic, partition, read.now));
            if let Some(Arrival { by, about, .. }) = waiting {
                self.oldest_age = self.oldest_age.max(read.now - about);
                self.oldest = Some(self.oldest.map_or(by, |oldest| oldest.min(by)));
                let age = read.now - read.gap.unwrap_or(0.0) - by;
                let messages =
                    topic.arrivals.previous_end(partition).map_or(0, |end| end.saturating_sub(new));
                self.behind = self.behind.max(Depth { age, messages: messages as f64 });
            }
        }
        self.all_waiting = self.all_waiting.zip(waiting).map(|(all, arrival)| AllWaiting {
            arrived_by: all.arrived_by.max(arrival.by),
            oldest_commit: all.oldest_commit.min(cursor.moved_at),
        });
    }
}

impl Cursor {
    /// The most that the newest message which a commit covers can have waited, and what is left.
    fn reached(
        &mut self,
        new: i64,
        topic: &TopicHistory,
        partition: usize,
        now: HistoryTime,
    ) -> Depth {
        // librdkafka commits a message on handing it over, so only the one before is surely done.
        let done = Some(new.saturating_sub(2)).filter(|done| *done >= self.untimed_from);
        if done.is_some() {
            self.untimed_from = new;
        }
        let arrived_after = done.and_then(|done| topic.arrivals.of(partition, done)?.after);
        Depth {
            age: arrived_after.map_or(f64::INFINITY, |after| now - after),
            messages: topic.lag(partition, new).map_or(f64::INFINITY, |lag| lag as f64),
        }
    }
}
