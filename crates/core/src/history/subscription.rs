//! What is remembered of a subscription: one group on one topic.

use super::clock::HistoryTime;
use super::topic::{TopicHistory, offset};
use super::trend::{LagBucket, LagTrend, Trough};
use crate::model::Offsets;
use crate::model::time::{DAY, Seconds};

/// A lag of one may be a transaction marker, which no consumer is ever handed.
const MARKER: u64 = 1;
/// A factor. One large commit, as in a burst, does not show that a group holds so many messages back.
const IN_HAND_GROWTH: f64 = 1.25;
/// How slowly a group's longest usual pause is forgotten. It must outlast a quiet weekend.
const PAUSE_MEMORY: Seconds = 7.0 * DAY;

#[derive(Debug, Default)]
pub struct Subscription {
    pub committed: Offsets,
    /// By partition. Empty until the group has been seen alive.
    pub waits: Box<[Wait]>,
    /// The longest that a partition waited for a commit twice running, and so is known to be normal.
    pub usual_pause: Seconds,
    /// Messages that one commit of one partition lately covered.
    pub usual_step: f64,
    /// Messages that it is known to gather before it commits, as a sink does for a file.
    pub in_hand: f64,
    /// Its members have settled on other topics, and only its offsets remain here.
    pub left: bool,
    /// Watched seconds for which they have.
    pub unassigned: Seconds,
    /// Some commit lies beyond the end of its partition.
    pub beyond_end: bool,
    pub trend: LagTrend,
    // Boxed, since they are rare and dead groups are many.
    pub rewound: Option<Box<Jump>>,
    pub skipped: Option<Box<Jump>>,
}

/// How long a partition has had work without a commit. Before the first one, it is unknown where the
/// group would begin, so only the time in which messages arrive counts.
#[derive(Debug, Clone, Copy, Default)]
pub struct Wait {
    pub seconds: f32,
    /// How long it waited for its last commit.
    pub before: f32,
    /// Retention had deleted messages ahead of the commit. Applications that delete what they have
    /// processed, as Kafka Streams does, only ever move the start up to it.
    pub overtaken: bool,
    /// A commit has come within a marker of the end. Some clients commit the last offset that they
    /// did instead of the next, and always stand one further back.
    pub reaches_end: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Jump {
    pub at: HistoryTime,
    pub messages: u64,
}

/// The time since the group's last read.
#[derive(Debug, Clone, Copy)]
pub struct SinceLastRead {
    pub now: HistoryTime,
    /// `None` after a gap.
    pub seconds: Option<Seconds>,
    /// The offsets of the last read belong to any log that began by this time. `None` at the first read.
    pub same_log_until: Option<HistoryTime>,
    /// A member moved faster than it can work.
    pub leapt: bool,
    /// No member has work left over, which tells a skip from a consumer that has sped up.
    pub caught_up: bool,
    /// Who works on which partition is unknown.
    pub anonymous: bool,
}

/// How far behind a group is on a topic.
#[derive(Debug, Clone, Copy, Default)]
pub struct Lag {
    pub messages: Option<u64>,
    /// The age of the oldest message that waits.
    pub age: Seconds,
    /// That message is older than the history, so `age` is only the least that it can be.
    pub age_unknown: bool,
}

/// What the commits of one sample came to.
#[derive(Default)]
struct Moves {
    partitions: u32,
    done: u64,
    back: u64,
    /// The longest that one of these partitions had waited.
    waited: Seconds,
    /// The furthest behind that one of these partitions still is.
    left: Lag,
}

impl Subscription {
    /// Takes the new offsets of a group that has shown no life, and so has no progress to follow.
    pub fn note(&mut self, committed: &Offsets) {
        // Not `clone_from`, which would leave spare room in every dead group.
        if self.committed != *committed {
            self.committed = committed.clone();
        }
    }

    /// It takes two reads, since a commit that is read after the end offset may well be past it.
    pub fn check_against_ends(&mut self, committed: &Offsets, topic: &TopicHistory) {
        self.beyond_end = (0..committed.len())
            .any(|p| [committed, &self.committed].iter().all(|read| is_beyond_end(read, topic, p)));
    }

    /// The lag at which the group may have done all that there is to do.
    pub fn resting_lag(&self, partition: usize) -> u64 {
        self.waits.get(partition).copied().unwrap_or_default().resting_lag()
    }

    /// Takes the new offsets of a live group, and returns how far behind it is.
    pub fn follow(
        &mut self,
        committed: &Offsets,
        topic: &TopicHistory,
        step: SinceLastRead,
        window: Seconds,
    ) -> Lag {
        let moves = self.advance(committed, topic, step);
        if moves.back > 0 {
            self.rewound = Some(Box::new(Jump { at: step.now, messages: moves.back }));
        }
        if step.leapt && step.caught_up && moves.done > 0 {
            self.skipped = Some(Box::new(Jump { at: step.now, messages: moves.done }));
        }
        let position = self.lag(topic, step.now);
        let is_work = moves.back == 0 && !step.leapt;
        let (Some(seconds), Some(lag)) = (step.seconds.filter(|_| is_work), position.messages)
        else {
            self.trend.interrupt();
            return position;
        };
        let left = moves.left;
        if let Some(lag) = left.messages {
            self.trend.add_trough(Trough { at: step.now, lag, age: left.age }, window);
        }
        if moves.partitions > 0 {
            self.usual_step = moves.done as f64 / f64::from(moves.partitions);
            let shown =
                if moves.waited >= window { f64::MAX } else { self.in_hand * IN_HAND_GROWTH + 1.0 };
            self.in_hand = self.usual_step.min(shown);
            // Without members, a partition that rests can't be told from one that waits its turn.
            if step.anonymous && left.messages.is_some_and(|lag| lag as f64 > 2.0 * self.usual_step)
            {
                let waits = self.waits.iter_mut().zip(committed);
                waits
                    .filter(|(_, commit)| commit.is_some())
                    .for_each(|(wait, _)| wait.seconds = 0.0);
            }
        }
        let bucket = LagBucket {
            end: step.now,
            seconds: seconds as f32,
            commits: moves.partitions.min(1),
            done: moves.done as f32,
            lag_seconds: (lag as f64 * seconds) as f32,
            least_lag: lag as f32,
            least_age: position.age as f32,
        };
        self.trend.add(bucket, window);
        position
    }

    fn advance(&mut self, committed: &Offsets, topic: &TopicHistory, step: SinceLastRead) -> Moves {
        let mut moves = Moves::default();
        let seconds = step.seconds.unwrap_or(0.0);
        self.usual_pause *= (-seconds / PAUSE_MEMORY).exp();
        if self.waits.len() != topic.ends.len() {
            let kept = |partition| self.waits.get(partition).copied().unwrap_or_default();
            self.waits = (0..topic.ends.len()).map(kept).collect();
        }
        let same_log = Some(topic.log_since) <= step.same_log_until;
        for (partition, wait) in self.waits.iter_mut().enumerate() {
            let old = if same_log { offset(&self.committed, partition) } else { None };
            let (old, new) = match (old, offset(committed, partition)) {
                (Some(old), Some(new)) => (old, new),
                (None, None) => {
                    let arrived = topic.arrivals.previous_end(partition) < topic.end(partition);
                    wait.seconds += if arrived { seconds as f32 } else { 0.0 };
                    continue;
                }
                // A first commit does not say how much was done, but it shows what is left.
                (None, Some(new)) if wait.seconds > 0.0 => {
                    *wait = Wait::default();
                    let lag = topic.lag(partition, new).unwrap_or(0);
                    moves.leave(lag, wait, (topic, partition), step.now);
                    continue;
                }
                _ => {
                    *wait = Wait::default();
                    continue;
                }
            };
            let (start, lag) =
                (topic.start(partition).unwrap_or(0), topic.lag(partition, new).unwrap_or(0));
            let overtaken = std::mem::replace(&mut wait.overtaken, start > new);
            wait.reaches_end |= lag <= MARKER && new >= start && topic.end(partition) >= Some(new);
            if new == old {
                wait.seconds =
                    if lag > wait.resting_lag() { wait.seconds + seconds as f32 } else { 0.0 };
                continue;
            }
            self.usual_pause = self.usual_pause.max(wait.seconds.min(wait.before).into());
            moves.waited = moves.waited.max(wait.seconds.into());
            (wait.seconds, wait.before) = (0.0, wait.seconds);
            if new < old {
                moves.back = moves.back.saturating_add(old.abs_diff(new));
                continue;
            }
            let first = if overtaken { start.clamp(old, new) } else { old };
            moves.done = moves.done.saturating_add(new.abs_diff(first));
            moves.partitions += 1;
            moves.leave(lag, wait, (topic, partition), step.now);
        }
        self.committed.clone_from(committed);
        moves
    }

    pub fn lags(&self, topic: &TopicHistory) -> impl Iterator<Item = Option<u64>> {
        let partitions = 0..topic.ends.len();
        partitions.map(|partition| {
            let lag = topic.lag(partition, offset(&self.committed, partition)?);
            lag.filter(|_| !(self.beyond_end && is_beyond_end(&self.committed, topic, partition)))
        })
    }

    pub fn lag(&self, topic: &TopicHistory, now: HistoryTime) -> Lag {
        let mut position = Lag::default();
        for (partition, lag) in self.lags(topic).enumerate() {
            let Some(lag) = lag else { continue };
            position.messages = Some(position.messages.unwrap_or(0).saturating_add(lag));
            if lag > self.resting_lag(partition) {
                position.include_age(topic, partition, lag, now);
            }
        }
        position
    }
}

/// Some clients add one to an offset that is already the next.
pub fn is_beyond_end(committed: &Offsets, topic: &TopicHistory, partition: usize) -> bool {
    let ends = offset(committed, partition).zip(topic.end(partition));
    ends.is_some_and(|(committed, end)| committed > end.saturating_add(1))
}

impl Moves {
    /// Notes the lag that a commit has left on a partition.
    fn leave(&mut self, lag: u64, wait: &Wait, place: (&TopicHistory, usize), now: HistoryTime) {
        self.left.messages = self.left.messages.max(Some(lag));
        if lag > wait.resting_lag() {
            self.left.include_age(place.0, place.1, lag, now);
        }
    }
}

impl Wait {
    fn resting_lag(&self) -> u64 {
        MARKER + u64::from(!self.reaches_end)
    }
}

impl Lag {
    fn include_age(&mut self, topic: &TopicHistory, partition: usize, lag: u64, now: HistoryTime) {
        // The second message that waits, since the first may be a marker.
        let second =
            topic.end(partition).unwrap_or(0).saturating_sub_unsigned(lag).saturating_add(1);
        if let Some(arrival) = topic.arrivals.of(partition, second) {
            self.age = self.age.max(now - arrival.about);
            self.age_unknown |= arrival.after.is_none();
        }
    }
}
