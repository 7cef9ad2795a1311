//! Every threshold of the estimator, with its unit and its reason.
//!
//! "Standard deviations" are those of a sum of costs that vary as much as exponential ones do, which
//! is more than most real handlers' vary. `bench/accuracy` shows what a change here does.

use crate::model::time::{DAY, HOUR, MINUTE, Seconds};

/// The auto-commit interval of the Java client, librdkafka and franz-go. Some clients commit, when it
/// fires, where they stood at the end of their last poll, so a commit can be this much out of date.
pub const COMMIT_TIMER: Seconds = 5.0;

pub mod backlog {
    use super::*;

    /// A factor. To count as busy, a worker must be this much further behind, in age and in messages,
    /// than the least it has been seen at, since a deliberate delay varies a little too.
    pub const CLEAR_OF_FLOOR: f64 = 1.1;
    /// Messages, added to that least lag: at low rates, the lag of a consumer that waits varies by a few.
    pub const FEW_MESSAGES: f64 = 3.0;
    /// Sampling intervals. A worker that has once got to a message within this many can't be waiting
    /// on purpose for long enough to leave one across two commits.
    pub const PROMPT_GAPS: f64 = 1.25;
    /// A factor. An interval that is this far off the pace of those before it, beyond what chance and
    /// late sampling explain, holds a hang or a jump, or the cost has changed.
    pub const OFF_PACE: f64 = 1.5;
    /// Standard deviations, and also messages, allowed for chance when paces are compared. Every
    /// commit of every worker is tested, so it takes more than a single measurement does.
    pub const PACE_SIGMAS: f64 = 4.0;
    /// The weight that the pace so far keeps at each commit, so that it follows about the last ten.
    pub const PACE_MEMORY: f64 = 0.9;
    /// A share of the messages. Paces are compared only if their mixes of topics have this much in common.
    pub const SAME_MIX: f64 = 0.85;
    /// A share of the messages. A precise busy period ends where the mix of topics has less in common
    /// with it, because unlike mixes are what tells the topics' costs apart.
    pub const OTHER_MIX: f64 = 0.6;
    /// A share of its length. A busy period is precise once its ends are known to within this.
    pub const PRECISE: f64 = 0.1;
    /// A busy period ends at this length, so that a drifting cost is followed.
    pub const LONGEST_PERIOD: Seconds = 5.0 * MINUTE;
    /// Sampling intervals. No busy period is ended for its length before this many, so that seeing its
    /// first and last commits late matters little.
    pub const SHORTEST_PERIOD_GAPS: f64 = 30.0;
    /// Intervals kept for each worker, in case a later drain shows that they were busy.
    pub const PENDING_INTERVALS: usize = 24;
    /// Finished busy periods kept for each group: hours of backlog for a small one, minutes for a large one.
    pub const PERIODS_KEPT: usize = 64;
    /// Commits that a busy period needs, so that each has been checked against the others.
    pub const FEWEST_COMMITS: u32 = 3;
    /// A share of the length. Busy periods whose ends are less well known are not worth a figure.
    pub const WIDEST_SLACK: f64 = 0.35;
    /// Fewer messages than this say too little about their mean cost.
    pub const FEWEST_MESSAGES: f64 = 20.0;
    /// A share of the estimate. The bounds are never closer, as the client's own overhead is in it.
    pub const NARROWEST: f64 = 0.02;
    /// Standard deviations between the estimate and each bound.
    pub const SIGMAS: f64 = 3.0;
    /// Standard deviations for each busy period. A queue that comes of chance comes of slow messages,
    /// and unlike chance itself, that does not even out over many periods.
    pub const SELECTION: f64 = 1.0;
    /// Busy periods that end this close to the newest are other workers in the same backlog.
    pub const TOGETHER: Seconds = 2.0 * MINUTE;
    /// A factor. A worker this far off the median is sick or skipping, and does not speak for all.
    pub const ODD_MEMBER: f64 = 1.5;
    /// A share of the cost. An earlier busy period that is further off shows a change, and adds no precision.
    pub const SAME_COST: f64 = 0.05;
    /// An earlier busy period loses half its weight in this time, as costs drift with data and code.
    pub const HALF_LIFE: Seconds = DAY;
    /// Rounds of narrowing each topic's bounds by the other topics'. They settle in a few.
    pub const ROUNDS: usize = 12;
    /// Upper over lower. Bounds further apart have no middle worth calling an estimate.
    pub const ESTIMABLE: f64 = 1.6;
}

pub mod throughput {
    use super::*;

    /// Fewer messages in a window say too little about their mean cost.
    pub const FEWEST_MESSAGES: f64 = 20.0;
    /// The share of a window's arrivals that must be committed, or it would mostly measure how late commits are.
    pub const COVERAGE: f64 = 0.5;
    /// A worker that is far behind never reaches that coverage, and gets a loose bound after this long.
    pub const LONGEST_WINDOW: Seconds = HOUR;
    /// Standard deviations added to a bound. The lowest of thousands is kept, so it takes more than a
    /// single measurement does.
    pub const SIGMAS: f64 = 4.0;
    /// A factor. In a backlog each window is this much longer than the last, so that late commits matter ever less.
    pub const BACKLOG_WINDOW_GROWTH: f64 = 1.5;
    /// Windows in a backlog stop growing at this length, so that a cheaper deploy still shows soon.
    pub const LONGEST_BACKLOG_WINDOW: Seconds = 5.0 * MINUTE;
}

pub mod probe {
    use super::*;

    /// Messages a second on one worker. Above this, a queue comes and goes between two reads.
    pub const FASTEST: f64 = 100.0;
    /// A fit begins anew after this long without a probe.
    pub const LIFE: Seconds = 6.0 * HOUR;
    /// A fit begins anew once the traffic has changed by this factor, which moves the costs that matter.
    pub const OTHER_TRAFFIC: f64 = 1.3;
    /// A fit begins anew when one probe by itself scores the best candidate so far this much below its own.
    pub const CONTRADICTION: f32 = 20.0;
    /// The weight that earlier probes keep with each new one.
    pub const MEMORY: f32 = 0.95;
    /// Candidates that score within this of the best are within the bounds. Independent evidence would
    /// need 2 for 95%; commits are correlated, and no model is exactly right.
    pub const PLAUSIBLE: f32 = 5.0;
    /// Work must explain the commits this much better than any mere delay does.
    pub const BEATS_RIVALS: f32 = 10.0;
    pub const FEWEST_COMMITS: u32 = 15;
    /// A lower bound can lead to advice that can't be undone, so it takes more.
    pub const FEWEST_COMMITS_FOR_LOWER: u32 = 30;
    /// A worker that is never seen caught up may be waiting on purpose; if not, it has a backlog.
    pub const FEWEST_CAUGHT_UP: u32 = 3;
    /// The bounds are never narrower than this share of the estimate.
    pub const NARROWEST: f64 = 0.05;
    /// The bounds are never narrower than so many standard deviations of the mean of that many varying costs.
    pub const SIGMAS: f64 = 3.5;
    /// The bounds are widened by this share of the pace (or of two arrivals' time) for a worker that is mostly idle, as the moment of each arrival
    /// and commit is all that there is to go by. A busy one's errors spread over its queue.
    pub const RESOLUTION: f64 = 0.15;
    /// Where work is not shown to be the explanation, the models may not fit, so the upper bound is
    /// raised by this much utilisation.
    pub const UNPROVEN_MARGIN: f64 = 0.12;
    /// A rare slow message adds more to the mean than to the queue at most commits, so the upper bound
    /// is raised by this factor.
    pub const RARE_COSTS: f64 = 1.05;
    /// Below this utilisation a worker hardly ever has a queue, so its work can't be told from its
    /// client's latency. An upper bound is all that anyone needs there.
    pub const QUEUES: f32 = 0.55;

    /// Commits closer together than this, in time or in messages, say much the same, so only the first
    /// is used.
    pub const COMMIT_SPACING: Seconds = 1.5;
    pub const COMMIT_STRIDE: usize = 8;
    /// Commits further apart than this on average follow a timer, or polls too long for a wait to matter.
    pub const OFTEN: Seconds = 2.5;
    /// More messages than this on one worker are too cheap to follow one by one.
    pub const MOST_MESSAGES: i64 = 20_000;
}

pub mod upper_bounds {
    use super::*;

    /// An upper bound is tightest at the peak, so it is kept until a weekly one can come again.
    pub const LIFE: Seconds = 8.0 * DAY;
    /// New members may run other code, so after a deploy a bound is kept only until a daily peak can come again.
    pub const LIFE_AFTER_DEPLOY: Seconds = DAY + 2.0 * HOUR;
    /// Upper bounds kept for each subscription: the lowest, the newest, and a few successors.
    pub const KEPT: usize = 5;
}

pub mod change {
    use super::*;

    /// A factor. A consumer has slowed if its lower bound is this many times its earlier upper bound.
    pub const SLOWED: f64 = 1.5;
    /// A slowdown that lasts this long is the new cost, and no passing trouble downstream.
    pub const LASTING: Seconds = DAY;
    /// A factor. Two numbers of workers must differ by this much for their throughputs to be worth comparing.
    pub const OTHER_SIZE: f64 = 1.2;
    /// Added workers that bring less than this share of what they should have met a limit downstream.
    pub const WASTED_WORKERS: f64 = 0.3;
}
