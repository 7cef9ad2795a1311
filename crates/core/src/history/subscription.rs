//! What is remembered of a subscription: one group on one topic.

use super::clock::HistoryTime;
use super::losses::{CommitJump, Jump, Losses};
use super::topic::{TopicHistory, offset};
use super::trend::{LagBucket, LagTrend, Trough};
use super::wait::{MARKER, Wait};
use crate::model::time::{DAY, Seconds};
use crate::model::{Name, Offsets};

/// What a group is known to hold back grows by at most this factor with each commit: one large commit,
/// as in a burst, shows little.
const IN_HAND_GROWTH: f64 = 1.25;
/// How slowly a group's longest usual pause is forgotten. It must outlast a quiet weekend.
const PAUSE_MEMORY: Seconds = 7.0 * DAY;
/// A wait of this share of `advice.peak_window` is long: as a usual pause, it puts a stall off.
const LONG_WAIT: f64 = 1.0 / 3.0;
/// A partition is stuck after this many times the group's longest usual pause.
const UNUSUAL: f64 = 3.0;
/// A sink commits when its file is full, however long that takes: it may hold this many files.
const STEPS_IN_HAND: f64 = 1.5;
/// A commit that covers this many times the usual messages is a jump.
const JUMP: f64 = 10.0;

#[derive(Debug, Default)]
pub struct Subscription {
    pub committed: Offsets,
    /// By partition. Empty until the group has been seen alive.
    pub waits: Box<[Wait]>,
    /// The longest that a partition waited for a commit twice running, and so is known to be normal.
    /// It is dropped once the partitions that waited so have long been prompt.
    pub usual_pause: Seconds,
    /// The same, without the time between the runs of a group that comes and goes.
    pub pause_at_work: Seconds,
    /// Messages that one commit of one partition lately covered.
    pub usual_step: f64,
    /// Messages that it is known to gather before it commits, as a sink does for a file.
    pub in_hand: f64,
    /// Its members have settled on other topics, and only its offsets remain here.
    pub left: bool,
    /// Watched seconds for which its members have had only other topics.
    pub unassigned: Seconds,
    /// Set while no member has the topic, if one was seen to have it.
    pub last_reader: Option<Box<LastReader>>,
    /// Some commit lies beyond the end of its partition.
    pub beyond_end: bool,
    pub trend: LagTrend,
    pub losses: Losses,
    // Boxed, since they are rare and dead groups are many.
    pub rewound: Option<Box<Jump>>,
    pub skipped: Option<Box<Jump>>,
}

/// The newest of the members that last had a topic.
#[derive(Debug, Clone)]
pub struct LastReader {
    pub member: Name,
    pub joined: HistoryTime,
    /// Messages had been waiting for a commit for unusually long.
    pub was_stuck: bool,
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
    /// For how long the group had had members at the last read.
    pub at_work: Seconds,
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

/// What one sample showed of a subscription.
#[derive(Debug, Clone, Copy, Default)]
pub struct Followed {
    pub lag: Lag,
    /// The longest that a partition had waited for a commit which this sample showed.
    pub longest_served: Seconds,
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
    jumps: Vec<CommitJump>,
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

    /// The longest that any of its partitions has been waiting for a commit.
    pub fn longest_wait(&self) -> Seconds {
        self.waits.iter().map(|wait| wait.seconds).fold(0.0, f32::max).into()
    }

    /// Whether a partition has waited for much longer than its commits usually take.
    pub fn is_stuck(&self, waited: Seconds, lag: Option<u64>, window: Seconds) -> bool {
        waited >= window.max(UNUSUAL * self.pause_at_work)
            && !lag.is_some_and(|lag| self.may_hold_back(lag))
    }

    pub fn has_a_stuck_partition(&self, topic: &TopicHistory, window: Seconds) -> bool {
        self.longest_wait() >= window
            && (self.waits.iter().zip(self.lags(topic)))
                .any(|(wait, lag)| lag.is_some() && self.is_stuck(wait.seconds.into(), lag, window))
    }

    /// Whether so many messages may be done, and only wait for a file to fill.
    pub fn may_hold_back(&self, lag: u64) -> bool {
        lag as f64 <= STEPS_IN_HAND * self.in_hand
    }

    /// Takes the new offsets of a live group.
    pub fn follow(
        &mut self,
        committed: &Offsets,
        topic: &TopicHistory,
        step: SinceLastRead,
        window: Seconds,
    ) -> Followed {
        let moves = self.advance(committed, topic, step, window);
        self.losses.learn(&moves.jumps, committed, topic, step.now);
        if moves.back > 0 {
            self.rewound = Some(Box::new(Jump { at: step.now, messages: moves.back }));
        }
        if step.leapt && step.caught_up && moves.done > 0 {
            self.skipped = Some(Box::new(Jump { at: step.now, messages: moves.done }));
        }
        let position = self.lag(topic, step.now);
        let is_work = moves.back == 0 && !step.leapt;
        match (step.seconds, position.messages) {
            (Some(seconds), Some(lag)) if is_work => {
                self.learn_steps(&moves, step, window);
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
            }
            _ => self.trend.interrupt(),
        }
        Followed { lag: position, longest_served: moves.waited }
    }

    /// Learns how much the group's commits cover, and how much they leave.
    fn learn_steps(&mut self, moves: &Moves, step: SinceLastRead, window: Seconds) {
        if let Some(lag) = moves.left.messages {
            self.trend.add_trough(Trough { at: step.now, lag, age: moves.left.age }, window);
        }
        if moves.partitions == 0 {
            return;
        }
        let step_before = self.usual_step;
        self.usual_step = moves.done as f64 / f64::from(moves.partitions);
        let waited = moves.waited.min(step.at_work);
        self.in_hand = if waited >= window {
            self.usual_step
        } else if waited == 0.0 && moves.left.messages <= Some(MARKER) {
            // It took all that there was, as soon as it could.
            0.0
        } else if self.usual_step == step_before {
            self.usual_step
        } else {
            self.usual_step.min(self.in_hand * IN_HAND_GROWTH + 1.0)
        };
        // Without members, a partition that rests can't be told from one that waits its turn.
        let is_behind = moves.left.messages.is_some_and(|lag| lag as f64 > 2.0 * self.usual_step);
        if step.anonymous && is_behind {
            for (wait, commit) in self.waits.iter_mut().zip(&self.committed) {
                if commit.is_some() {
                    wait.seconds = 0.0;
                }
            }
        }
    }

    fn advance(
        &mut self,
        committed: &Offsets,
        topic: &TopicHistory,
        step: SinceLastRead,
        window: Seconds,
    ) -> Moves {
        let mut moves = Moves::default();
        let seconds = step.seconds.unwrap_or(0.0);
        self.usual_pause *= (-seconds / PAUSE_MEMORY).exp();
        if self.waits.len() != topic.ends.len() {
            let kept = |partition| self.waits.get(partition).copied().unwrap_or_default();
            self.waits = (0..topic.ends.len()).map(kept).collect();
        }
        let same_log = Some(topic.log_since) <= step.same_log_until;
        for partition in 0..self.waits.len() {
            let old = if same_log { offset(&self.committed, partition) } else { None };
            let wait = &mut self.waits[partition];
            match (old, offset(committed, partition)) {
                (Some(old), Some(new)) => {
                    self.advance_partition(
                        (topic, partition),
                        (old, new),
                        step,
                        window,
                        &mut moves,
                    );
                }
                (None, None) if topic.arrivals.previous_end(partition) < topic.end(partition) => {
                    wait.seconds += seconds as f32;
                }
                (None, None) => {}
                // A first commit does not say how much was done, but it shows what is left.
                (None, Some(new)) if wait.seconds > 0.0 => {
                    *wait = Wait::default();
                    let lag = topic.lag(partition, new).unwrap_or(0);
                    moves.leave(lag, wait, (topic, partition), step.now);
                }
                _ => *wait = Wait::default(),
            }
        }
        if self.usual_pause >= LONG_WAIT * window
            && self.waits.iter().all(|wait| wait.prompt_commits_owed == 0)
        {
            self.usual_pause = 0.0;
        }
        self.pause_at_work = self.pause_at_work.min(self.usual_pause);
        self.committed.clone_from(committed);
        moves
    }

    /// For a partition that had a commit before, and has one now.
    fn advance_partition(
        &mut self,
        (topic, partition): (&TopicHistory, usize),
        (old, new): (i64, i64),
        step: SinceLastRead,
        window: Seconds,
        moves: &mut Moves,
    ) {
        let wait = &mut self.waits[partition];
        let start = topic.start(partition).unwrap_or(0);
        let lag = topic.lag(partition, new).unwrap_or(0);
        let overtaken = std::mem::replace(&mut wait.overtaken, start > new);
        wait.reaches_end |= lag <= MARKER && new >= start && topic.end(partition) >= Some(new);
        if new == old {
            return wait.go_on(step.seconds.unwrap_or(0.0), lag);
        }
        let waited = f64::from(wait.seconds);
        moves.waited = moves.waited.max(waited);
        let waited_before = wait.before_at_work;
        let twice = wait.end(step.at_work);
        self.usual_pause = self.usual_pause.max(twice.seconds);
        self.pause_at_work = self.pause_at_work.max(twice.at_work);
        if new < old {
            moves.back = moves.back.saturating_add(old.abs_diff(new));
            return wait.count_commit(0.0, LONG_WAIT * window);
        }
        let jumped = waited >= window || new.abs_diff(old) as f64 > JUMP * self.usual_step.max(1.0);
        // Across a gap, the group may have read what has been deleted since.
        if jumped && (overtaken || step.seconds.is_some()) {
            moves.jumps.push(CommitJump { at: step.now, partition, from: old, to: new, overtaken });
        }
        let first = if overtaken { start.clamp(old, new) } else { old };
        moves.done = moves.done.saturating_add(new.abs_diff(first));
        moves.partitions += 1;
        let age_left = moves.leave(lag, wait, (topic, partition), step.now);
        wait.count_commit(age_left, LONG_WAIT * window);
        wait.follow_polls(waited_before, age_left, step.seconds.unwrap_or(0.0));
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
    /// Notes the lag that a commit has left on a partition, and returns its age.
    fn leave(
        &mut self,
        lag: u64,
        wait: &Wait,
        (topic, partition): (&TopicHistory, usize),
        now: HistoryTime,
    ) -> Seconds {
        let mut left = Lag::default();
        if lag > wait.resting_lag() {
            left.include_age(topic, partition, lag, now);
        }
        self.left.messages = self.left.messages.max(Some(lag));
        self.left.age = self.left.age.max(left.age);
        left.age
    }
}

impl Lag {
    fn include_age(&mut self, topic: &TopicHistory, partition: usize, lag: u64, now: HistoryTime) {
        // The second message that waits, if there is one, since the first may be a marker.
        let from_the_end = lag.saturating_sub(MARKER).max(1);
        let oldest = topic.end(partition).unwrap_or(0).saturating_sub_unsigned(from_the_end);
        if let Some(arrival) = topic.arrivals.of(partition, oldest) {
            self.age = self.age.max(now - arrival.about);
            self.age_unknown |= arrival.after.is_none();
        }
    }
}
