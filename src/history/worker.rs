//! Follows one worker, which handles one message at a time, from commit to commit.

use std::collections::BTreeMap;

use super::backlog::{Backlog, Commit, Depth, Evidence, Pace};
use super::clock::Tick;
use super::stretch::{Stretch, Work};
use super::topic::{TopicHistory, offset};
use crate::model::time::{HOUR, MINUTE, Seconds, Time};
use crate::model::{Name, Offsets};

/// A lap must hold this many messages to say anything about their mean cost...
const LAP_MESSAGES: f64 = 20.0;
/// ...and this share of those that arrived in it, or it would mostly measure how late commits are.
const LAP_COVERAGE: f64 = 0.5;
/// A worker that is far behind never reaches that share, and gets a loose bound after this long.
const LONGEST_LAP: Seconds = HOUR;

/// Each stride of a run is this many times as long as the last, so that late commits matter ever less...
const STRIDE_GROWTH: f64 = 1.5;
/// ...up to this length.
const LONGEST_STRIDE: Seconds = 5.0 * MINUTE;

/// Every client's default. Some commit, when it fires, where they stood at the end of their last
/// poll, so a commit can be this much out of date however soon it is seen.
pub const COMMIT_TIMER: Seconds = 5.0;

/// Partitions by topic.
pub type Assignment = BTreeMap<Name, Vec<u32>>;

#[derive(Debug)]
pub struct Worker {
    /// `None` for the workers of a group without members.
    pub member: Option<Name>,
    pub assignment: Assignment,
    /// More than one where several workers share the assignment in an unknown way.
    pub threads: u32,
    /// In the order of the assignment.
    slots: Vec<Slot>,
    mark: Option<Mark>,
    pub backlog: Backlog,
    lap_start: Option<Time>,
    last_lap: Option<Lap>,
    /// While the worker has work throughout: the last stride, and the one that it is in.
    strides: (Option<Stretch>, Option<Stretch>),
    first_seen: Option<Time>,
    /// Some of its time goes to a topic that can't be seen.
    pub blind: bool,
}

#[derive(Debug, Clone, Copy, Default)]
struct Slot {
    committed: Option<i64>,
    /// Messages from this offset on are this worker's own work.
    own_from: i64,
    /// Those from here on have yet to show how soon the worker gets to a message.
    untimed_from: i64,
    end_at_lap_start: Option<i64>,
    moved_at: Time,
    /// Retention had deleted messages ahead of it.
    overtaken: bool,
}

/// The last commit.
#[derive(Debug, Clone, Copy)]
struct Mark {
    seen: Time,
    /// Since the sample before.
    gap: Seconds,
    slack: Seconds,
    behind: Depth,
}

/// Messages that both arrived and were done within so many seconds of a worker's time.
#[derive(Debug, Clone)]
pub struct Lap {
    pub seconds: Seconds,
    pub work: Work,
}

/// What one sample shows of a worker's group.
pub struct View<'a> {
    pub tick: &'a Tick,
    pub now: Time,
    /// Since the last read. `None` after a gap or a rebalance.
    pub gap: Option<Seconds>,
    pub committed: &'a BTreeMap<Name, Offsets>,
    pub topics: &'a BTreeMap<Name, TopicHistory>,
    pub crew: u32,
    pub shortest_lap: Seconds,
}

/// What a sample showed of a worker.
#[derive(Debug, Default)]
pub struct Outcome {
    /// It committed, and had work left over from before its previous commit.
    pub behind: bool,
    /// It moved faster than it can work.
    pub leapt: bool,
    /// Two laps running, so that one jump can't pass for speed.
    pub laps: Option<[Lap; 2]>,
    /// Two stretches running in a backlog, and since when the worker exists. They are too rough for
    /// a bound, but can show that what was measured of its predecessors is out of date.
    pub strides: Option<([Lap; 2], Time)>,
}

/// A worker's partitions, summed up.
struct Scan {
    work: Work,
    /// Something moved that is no measurable work: a first commit, or a read that failed.
    unmeasured: bool,
    /// Offsets went back, or the log was replaced or deleted under the worker.
    displaced: bool,
    /// The message that has waited longest, on a partition that moved, was there by this time.
    oldest: Option<Time>,
    /// The same for the least behind of all partitions, and the oldest of their last commits.
    all_waiting: Option<(Time, Time)>,
    behind: Depth,
    reached: Depth,
    lap: Work,
    lap_arrivals: f64,
}

impl Worker {
    pub fn new(member: Option<Name>, assignment: Assignment, threads: u32) -> Worker {
        Worker {
            member,
            slots: vec![Slot::default(); assignment.values().map(Vec::len).sum()],
            assignment,
            threads,
            mark: None,
            backlog: Backlog::default(),
            lap_start: None,
            last_lap: None,
            strides: (None, None),
            first_seen: None,
            blind: false,
        }
    }

    pub fn step(&mut self, view: &View, evidence: &mut Evidence) -> Outcome {
        let scan = self.scan(view);
        let first_seen = *self.first_seen.get_or_insert(view.now);
        let mut outcome = Outcome::default();
        if scan.displaced {
            self.backlog.forget(evidence);
        }
        let Some(gap) = view.gap.filter(|_| !scan.displaced && !scan.unmeasured) else {
            self.backlog.interrupt();
            (self.mark, self.last_lap, self.strides) = (None, None, (None, None));
            self.start_lap(view);
            return outcome;
        };
        if !scan.work.0.is_empty() {
            let spacing = self.mark.map_or(COMMIT_TIMER, |last| view.now - last.seen);
            let slack = match scan.all_waiting {
                // Workers that can't be told apart commit at different moments.
                Some((_, moved_at)) if self.threads > 1 => gap + (view.now - moved_at),
                _ => gap.max(spacing.min(COMMIT_TIMER)),
            };
            let mark = Mark { seen: view.now, gap, slack, behind: scan.behind };
            if let Some(commit) =
                self.mark.replace(mark).map(|last| self.commit(last, mark, &scan, view))
            {
                outcome.strides = self.stride(&commit).map(|strides| (strides, first_seen));
                outcome.behind = commit.had_work;
                outcome.leapt = !self.blind && self.backlog.add(commit, evidence) == Pace::Fast;
            }
        }
        if outcome.leapt {
            self.last_lap = None;
            self.start_lap(view);
        } else {
            outcome.laps = self.end_lap(scan, view);
        }
        outcome
    }

    fn stride(&mut self, commit: &Commit) -> Option<[Lap; 2]> {
        let (last, open) = std::mem::take(&mut self.strides);
        let stride = match open {
            Some(mut open) => {
                open.extend(&commit.stretch);
                open
            }
            None => commit.stretch.clone(),
        };
        let lap = |of: &Stretch| Lap { seconds: of.busy().most, work: of.work.clone() };
        let laps = last.as_ref().map(|last| [lap(last), lap(&stride)]);
        let length = last.as_ref().map_or(0.0, |last| last.seconds() * STRIDE_GROWTH);
        if commit.had_work {
            let full = stride.seconds() >= length.min(LONGEST_STRIDE);
            self.strides = if full { (Some(stride), None) } else { (last, Some(stride)) };
        }
        laps
    }

    fn commit(&self, last: Mark, mark: Mark, scan: &Scan, view: &View) -> Commit {
        // Only partitions that moved count: a paused one, or one whose file a sink has yet to fill,
        // holds old messages however idle the worker is. Of several workers, all must have had work.
        let oldest = match self.threads {
            1 => scan.oldest,
            _ => scan
                .all_waiting
                .filter(|(_, moved_at)| *moved_at >= last.seen - last.slack)
                .map(|(by, _)| by),
        };
        // End offsets are read a moment after the commits of the same sample.
        let before_last = last.seen - last.gap / 2.0;
        Commit {
            had_work: oldest.is_some_and(|arrived_by| arrived_by <= before_last),
            behind: last.behind.min(mark.behind),
            reached: scan.reached,
            gap: mark.gap,
            stretch: Stretch {
                start: last.seen,
                end: mark.seen,
                start_slack: last.slack,
                end_slack: mark.slack,
                commits: 1,
                work: scan.work.clone(),
                threads: self.threads,
                crew: view.crew,
            },
        }
    }

    fn scan(&mut self, view: &View) -> Scan {
        let mut scan = Scan {
            work: Work::default(),
            unmeasured: false,
            displaced: false,
            oldest: None,
            all_waiting: Some((Time(f64::MIN), view.now)),
            behind: Depth::NONE,
            reached: Depth::UNBOUNDED,
            lap: Work::default(),
            lap_arrivals: 0.0,
        };
        self.blind = false;
        let mut slots = self.slots.iter_mut();
        for (name, partitions) in &self.assignment {
            let slots = slots.by_ref().take(partitions.len());
            let topic = view.topics.get(name).filter(|topic| topic.gone.is_none());
            let (Some(topic), Some(committed)) = (topic, view.committed.get(name)) else {
                // A topic that has never had a message has no commits, and takes no time either.
                self.blind |= topic.is_none_or(|topic| topic.ends.is_empty() || topic.quiet == 0.0);
                slots.for_each(|slot| *slot = Slot::default());
                continue;
            };
            scan.unmeasured |= !topic.read_whole.is_some_and(|read| view.tick.includes(read));
            scan.displaced |= view.gap.is_some_and(|gap| topic.log_since > view.now - gap / 2.0);
            for (slot, partition) in slots.zip(partitions) {
                let partition = *partition as usize;
                scan.slot(slot, offset(committed, partition), (name, topic, partition), view);
            }
        }
        scan
    }

    fn start_lap(&mut self, view: &View) {
        self.lap_start = Some(view.now);
        let ends = self.assignment.iter().flat_map(|(name, partitions)| {
            let topic = view.topics.get(name);
            let topic =
                topic.filter(|topic| topic.read_whole.is_some_and(|read| view.tick.includes(read)));
            partitions.iter().map(move |partition| topic?.end(*partition as usize))
        });
        self.slots.iter_mut().zip(ends).for_each(|(slot, end)| slot.end_at_lap_start = end);
    }

    fn end_lap(&mut self, scan: Scan, view: &View) -> Option<[Lap; 2]> {
        let seconds = view.now - self.lap_start?;
        let messages = scan.lap.total();
        let covered = messages >= LAP_COVERAGE * scan.lap_arrivals || seconds >= LONGEST_LAP;
        if seconds < view.shortest_lap || messages < LAP_MESSAGES || !covered {
            return None;
        }
        self.start_lap(view);
        let lap = Lap { seconds: seconds * f64::from(self.threads), work: scan.lap };
        Some([self.last_lap.replace(lap.clone())?, lap])
    }
}

impl Scan {
    fn slot(
        &mut self,
        slot: &mut Slot,
        new: Option<i64>,
        place: (&Name, &TopicHistory, usize),
        view: &View,
    ) {
        let (name, topic, partition) = place;
        let old = std::mem::replace(&mut slot.committed, new);
        let (Some(old), Some(new), Some(end)) = (old, new, topic.end(partition)) else {
            self.unmeasured |= old != new;
            self.all_waiting = None;
            (slot.own_from, slot.untimed_from) = (new.unwrap_or(0), new.unwrap_or(0));
            return;
        };
        if view.gap.is_none() || new < old {
            (slot.own_from, slot.untimed_from) = (new, new);
        }
        let overtaken = std::mem::replace(&mut slot.overtaken, topic.start(partition) > Some(new));
        self.displaced |= new < old || new > end || overtaken;
        if let Some(from) = slot.end_at_lap_start {
            self.lap.add(name, new.saturating_sub(from.max(slot.own_from)).max(0) as f64);
            self.lap_arrivals += end.saturating_sub(from) as f64;
        }
        // The message after the next, since a partition's last offset may be a transaction marker.
        let waiting = topic.arrivals.of(partition, new.saturating_add(1));
        let waiting =
            waiting.filter(|_| !topic.blocked_at(partition, new)).map(|arrival| arrival.by);
        if new > old {
            slot.moved_at = view.now;
            self.moved(slot, old, new, place, view);
            if let Some(by) = waiting {
                self.oldest = Some(self.oldest.map_or(by, |oldest| oldest.min(by)));
                let age = view.now - view.gap.unwrap_or(0.0) - by;
                let messages =
                    topic.arrivals.previous_end(partition).map_or(0, |end| end.saturating_sub(new));
                self.behind = self.behind.max(Depth { age, messages: messages as f64 });
            }
        }
        let both = self.all_waiting.zip(waiting);
        self.all_waiting =
            both.map(|((latest, moved_at), by)| (latest.max(by), moved_at.min(slot.moved_at)));
    }

    fn moved(
        &mut self,
        slot: &mut Slot,
        old: i64,
        new: i64,
        place: (&Name, &TopicHistory, usize),
        view: &View,
    ) {
        let (name, topic, partition) = place;
        self.work.add(name, new.abs_diff(old) as f64);
        // librdkafka commits a message on handing it over, so only the one before is surely done.
        let done = Some(new.saturating_sub(2)).filter(|done| *done >= slot.untimed_from);
        if done.is_some() {
            slot.untimed_from = new;
        }
        let arrived_after = done.and_then(|done| topic.arrivals.of(partition, done)?.after);
        self.reached = self.reached.min(Depth {
            age: arrived_after.map_or(f64::INFINITY, |after| view.now - after),
            messages: topic.lag(partition, new).map_or(f64::INFINITY, |lag| lag as f64),
        });
    }
}
