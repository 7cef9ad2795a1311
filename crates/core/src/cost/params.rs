//! Every threshold of the estimator, with its unit and its reason.
//!
//! "Standard deviations" are those of a sum of processing times that vary as much as exponential ones
//! do, which is more than most real handlers' vary. `bench/accuracy` shows what a change here does.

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
    /// Sampling intervals. A worker that has once handled a message this soon after its arrival has no
    /// deliberate delay that could pass for a backlog.
    pub const PROMPT_GAPS: f64 = 1.25;
    /// Sampling intervals. Commits this far apart are of whole fetches. Such a worker counts as having
    /// had work if what it left arrived within about a sample of its previous commit.
    pub const LONG_INTERVAL_GAPS: f64 = 5.0;
    /// Messages in a commit interval. With this many, the end offsets date a message closely.
    pub const FAST_MESSAGES: f64 = 1_000.0;
    /// A factor. An interval that is this far off the pace of those before it, beyond what chance and
    /// late sampling explain, holds a hang or a jump, or the processing time has changed.
    pub const OFF_PACE: f64 = 1.5;
    /// Standard deviations, and also messages, allowed for chance when paces are compared. Every
    /// commit of every worker is tested, so it takes more than a single measurement does.
    pub const PACE_SIGMAS: f64 = 4.0;
    /// A worker finishes messages out of order if this many commit intervals are off its pace.
    pub const SWINGS: u32 = 3;
    /// That count starts again after this many commit intervals in a row at the usual pace.
    pub const SWINGS_WITHIN: u32 = 4;
    /// A factor on its largest commit: what a worker that works out of order may have done uncommitted.
    pub const HIDDEN_JUMPS: f64 = 1.5;
    /// The weight that the pace so far keeps at each commit, so that it follows about the last ten.
    pub const PACE_MEMORY: f64 = 0.9;
    /// A share of the messages. Paces are compared only if their mixes of topics have this much in common.
    pub const SAME_MIX: f64 = 0.85;
    /// A share of the messages. A precise busy period ends where the mix of topics has less in common
    /// with it, because unlike mixes are what tells the topics' processing times apart.
    pub const OTHER_MIX: f64 = 0.6;
    /// A share of its length. A busy period is precise once its ends are known to within this.
    pub const PRECISE: f64 = 0.1;
    /// A busy period ends at this length, so that a drifting processing time is followed.
    pub const LONGEST_PERIOD: Seconds = 5.0 * MINUTE;
    /// Sampling intervals. With slow sampling a busy period may run this long instead, so that seeing
    /// its first and last commits late matters little.
    pub const SHORTEST_PERIOD_GAPS: f64 = 30.0;
    /// Intervals kept for each worker, in case a later drain shows that they were busy.
    pub const PENDING_INTERVALS: usize = 24;
    /// Finished busy periods kept for each group: hours of backlog for a small one, minutes for a
    /// large one.
    pub const PERIODS_KEPT: usize = 64;
    /// Commits that a busy period needs, so that each has been checked against the others.
    pub const FEWEST_COMMITS: u32 = 3;
    /// A share of the length. Busy periods whose ends are less well known are not worth a figure.
    pub const WIDEST_SLACK: f64 = 0.35;
    /// Fewer messages than this say too little about their mean processing time.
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
    /// A share of the processing time. An earlier busy period that is further off shows a change, and
    /// adds no precision.
    pub const SAME_TIME: f64 = 0.05;
    /// An earlier busy period loses half its weight in this time, as times drift with data and code.
    pub const HALF_LIFE: Seconds = DAY;
    /// Rounds of narrowing each topic's bounds by the other topics'. They settle in a few.
    pub const ROUNDS: usize = 12;
    /// Upper over lower. Bounds further apart have no middle worth calling an estimate.
    pub const ESTIMABLE: f64 = 1.6;
}

pub mod throughput {
    use super::*;

    /// Fewer messages in a window say too little about their mean processing time.
    pub const FEWEST_MESSAGES: f64 = 20.0;
    /// The share of a window's arrivals that must be committed, or it would mostly measure how late
    /// commits are.
    pub const COVERAGE: f64 = 0.5;
    /// A worker that is far behind never reaches `COVERAGE`, and gets a loose bound after this long.
    pub const LONGEST_WINDOW: Seconds = HOUR;
    /// Standard deviations added to a bound. The lowest of thousands is kept, so it takes more than a
    /// single measurement does.
    pub const SIGMAS: f64 = 4.0;
    /// A factor. New processes may be this much slower than those that they replace, with the same code.
    pub const NEW_PROCESS: f64 = 1.1;
    /// A factor. In a backlog each window is this much longer than the last, so that late commits
    /// matter ever less.
    pub const BACKLOG_WINDOW_GROWTH: f64 = 1.5;
    /// Windows in a backlog stop growing at this length, so that a cheaper deploy still shows soon.
    pub const LONGEST_BACKLOG_WINDOW: Seconds = 5.0 * MINUTE;
}

pub mod probe {
    use super::*;

    /// Messages a second on one worker. Above this, a queue comes and goes between two reads.
    pub const FASTEST: f64 = 100.0;
    /// Probes are kept this long for a sample to show whose partitions they read.
    pub const HELD: Seconds = 4.0 * MINUTE;
    /// A fit takes tens of milliseconds, and holds up the next sample, so further ones wait their turn.
    pub const FITS_A_SAMPLE: usize = 16;
    /// Reads further apart than this date the arrivals between them too loosely to go on from.
    pub const LONGEST_GAP: Seconds = 4.0;
    /// More messages than this waiting on one worker are a backlog, or too cheap to follow one by one.
    pub const MOST_WAITING: i64 = 20_000;
    /// Messages. A worker's rate and batch size are taken from about this many of its latest.
    pub const TRAFFIC_MEMORY: f64 = 1_000.0;
    /// Commits closer together than this, in time or in messages, say much the same, so only the first
    /// is used.
    pub const COMMIT_SPACING: Seconds = 1.0;
    pub const COMMIT_STRIDE: i64 = 6;
    /// A chunk has at most a quarter as many messages as lie between it and its commit.
    pub const FINE_CHUNKS: usize = 4;
    /// Chunks in one fit, which bounds its time and memory. The oldest give way.
    pub const MOST_CHUNKS: usize = 12_000;
    /// Commits older than this are left out, as processing times drift with the data.
    pub const LIFE: Seconds = 6.0 * HOUR;
    /// Refit after 30 s if 35% of the commits are new, or after 3 minutes if 10% are.
    pub const REFITS: [Refit; 2] =
        [Refit { after: 30.0, new_share: 0.35 }, Refit { after: 3.0 * MINUTE, new_share: 0.1 }];

    pub struct Refit {
        pub after: Seconds,
        pub new_share: f64,
    }

    /// Standard deviations. New commits that are this far off the last fit, on the whole, begin a new one.
    pub const CHANGED: f32 = 6.0;
    /// Standard deviations. A commit that is further off follows a pause or a jump.
    pub const ODD: f32 = 3.5;
    /// A factor. A worker's longest wait is left out if it is this many times its next longest.
    pub const LONE_WAIT: f32 = 3.0;
    /// A worker's commits may go back this often, as after a rebalance, before they count as out of order.
    pub const REVERSALS: u32 = 2;

    /// The standard deviations of a commit timer's period that are tried: from a thread of its own, over
    /// one that waits for the poll in hand, to no timer at all.
    pub const TIMER_DRIFTS: [Seconds; 8] = [0.01, 0.02, 0.04, 0.08, 0.16, 0.4, 1.5, 10.0];

    pub const FEWEST_COMMITS: usize = 12;
    /// A lower bound can lead to advice that can't be undone, so it takes more.
    pub const FEWEST_COMMITS_FOR_LOWER: usize = 24;
    /// A worker that has too few commits after being probed for this long commits too rarely.
    pub const PATIENCE: Seconds = 15.0 * MINUTE;
    /// The search divides the log-likelihood by this, so that it also visits the less likely consumers.
    pub const TEMPERATURE: f32 = 2.0;
    /// Standard deviations to each bound.
    pub const SIGMAS: f64 = 2.8;
    /// The bounds are never narrower than this share of the estimate, as no model is exactly right.
    pub const NARROWEST: f64 = 0.03;
    /// The bounds of a worker that is mostly idle are widened by this share of the pace (or of two
    /// arrivals' time), as the moment of each arrival and commit is all that there is to go by.
    pub const RESOLUTION: f64 = 0.15;
    /// Upper over lower. Bounds further apart mean that waiting explains the commits as well as work does.
    pub const ESTIMABLE: f64 = 1.6;
    /// Where work is not shown to be the explanation, the model may not fit, so the upper bound is
    /// raised by this much utilisation.
    pub const UNPROVEN_MARGIN: f64 = 0.1;
    /// A rare slow message adds more to the mean than to the queue at most commits, so the upper bound
    /// is raised by this factor.
    pub const RARE_SLOW_MESSAGES: f64 = 1.05;
    /// A factor. A process that has just started is slower than it will be, while it compiles its code
    /// and fills its caches. A lower bound from commits within `restart::DRAIN` is lowered by this.
    pub const WARM_UP: f64 = 1.1;
    /// Below this utilisation a worker hardly ever has a queue, so its work can't be told from its
    /// client's latency. An upper bound is all that anyone needs there.
    pub const QUEUES: f64 = 0.55;
    /// A share of the time between two messages. Polls that take this long keep a worker mostly busy
    /// by themselves.
    pub const POLLING: f64 = 0.5;
    /// Messages. With this many waiting, a client that takes batches never takes just one.
    pub const DEEP: i64 = 6;
    /// A consumer handles one message at a time if, with 6 or more waiting, at least 12 commits and 30%
    /// of all advance by exactly one.
    pub const MIN_SINGLE_COMMITS: f64 = 12.0;
    pub const MIN_SINGLE_SHARE: f64 = 0.3;
    /// A worker has paused if it has work, and makes no commit while this many more messages arrive.
    pub const PAUSE_IN_MESSAGES: f64 = 6.0;
    /// A worker that spends more of its time in pauses fetches in batches, however it commits.
    pub const MOST_PAUSED_SHARE: f64 = 0.05;
    /// Messages that wait, on average, for a worker that takes them in batches.
    pub const SEVERAL: f64 = 2.5;
    /// If this share of the reads see a commit, the worker commits more often than it is read.
    pub const EVERY_READ: f64 = 0.8;
    /// Where commits are that frequent, a longer wait than this comes of slow polls, and not of the
    /// network.
    pub const SLOW_POLL: Seconds = 0.2;
}

pub mod restart {
    use super::*;

    /// How long after its members are back a group counts as working off its restart.
    pub const DRAIN: Seconds = 2.0 * MINUTE;
    /// Commits in each half of a span. The slower half counts, so that one jump can't pass for speed.
    pub const HALF: usize = 2;
    /// Fewer messages than this say too little about their mean processing time.
    pub const FEWEST_MESSAGES: f64 = 40.0;
    /// Standard deviations added to the bound. The lowest of many spans is kept, so it takes more than
    /// a single measurement does.
    pub const SIGMAS: f64 = 4.0;
}

pub mod client {
    use super::*;

    /// Offsets are remembered for this long, which covers the span of a reading that comes late.
    pub const HELD: Seconds = 8.0 * MINUTE;
    /// Micrometer finds a new consumer's metrics within a minute, and the old one's linger for a scrape.
    pub const SETTLING: Seconds = 75.0;
    /// Readings of up to this long are added up, so that a drifting processing time is followed.
    pub const POOLED: Seconds = 20.0 * MINUTE;
    /// A share of the processing time. A reading that is further off the spell than this and chance
    /// begins a new one.
    pub const SAME_TIME: f64 = 0.1;
    /// Fewer messages than this say too little about their mean processing time.
    pub const FEWEST_MESSAGES: f64 = 100.0;
    /// Standard deviations between the estimate and each bound.
    pub const SIGMAS: f64 = 3.0;
    /// A share of the estimate. The bounds are never closer, as scrapes and samples are not aligned.
    pub const NARROWEST: f64 = 0.03;
    /// A busy share. Threads that are this busy never rest, whether or not they could do more.
    pub const SATURATED: f64 = 0.97;
    /// A busy share. Below it, the thread may only be handing messages to others.
    pub const FAINT: f64 = 0.05;
    /// A factor. Lumps in a counter make a busy time at most this much more than the time that there is.
    pub const OVER_FULL: f64 = 1.1;
    /// A busy share. A metric that shows less of workers that a backlog keeps busy is not about their
    /// work.
    pub const CONTRADICTED: f64 = 0.5;
    /// A metric that a backlog has contradicted is left out for this long, which outlasts the time
    /// between two weekly backlogs.
    pub const DISTRUSTED_FOR: Seconds = 8.0 * DAY;
    /// A metric with the wrong series or unit is left out for this long after it was last seen so.
    pub const MISMATCH_SHOWN_FOR: Seconds = 3.0 * MINUTE;
    /// Seconds a second. A backlog whose age changes by less may be a deliberate delay.
    pub const DRIFT: f64 = 0.05;
    /// Calls for each commit. A listener with more is called for each record, and not once for each poll.
    pub const CALLS_A_COMMIT: f64 = 1.03;
    /// A listener that is called less often than this for each offset takes batches.
    pub const CALLS_A_MESSAGE: f64 = 0.9;
}

pub mod upper_bounds {
    use super::*;

    /// An upper bound is tightest at the peak, so it is kept until a weekly one can come again.
    pub const LIFE: Seconds = 8.0 * DAY;
    /// New members may run other code, so after a deploy a bound is kept only until a daily peak can
    /// come again.
    pub const LIFE_AFTER_DEPLOY: Seconds = DAY + 2.0 * HOUR;
    /// Upper bounds kept for each subscription: the lowest, the newest, and a few successors.
    pub const KEPT: usize = 5;
}

pub mod belief {
    use super::*;

    /// The processing time is at most this many times the residence time, plus the allowance. It can
    /// exceed the residence time at all because librdkafka commits a message as it hands it over.
    pub const RESIDENCE_FACTOR: f64 = 2.0;
    pub const RESIDENCE_ALLOWANCE: Seconds = 30.0;
}

pub mod change {
    use super::*;

    /// A factor. A consumer has slowed if its lower bound is this many times its earlier upper bound.
    pub const SLOWED: f64 = 1.5;
    /// A slowdown that lasts this long is the new normal, and no passing trouble downstream.
    pub const LASTING: Seconds = DAY;
    /// A factor on its earlier estimate. After a deploy, this much is a slowdown too.
    pub const SLOWED_BY_DEPLOY: f64 = 1.25;
    /// A rolling deploy can show in the processing time this long before its last member is replaced.
    pub const ROLLOUT: Seconds = 30.0 * MINUTE;
    /// A slowdown that is first seen later than this after a deploy is not put down to it.
    pub const SEEN_AFTER_DEPLOY: Seconds = 6.0 * HOUR;
    /// Enough for the deploys of the day in which a slowdown is news.
    pub const DEPLOYS_KEPT: usize = 8;
    /// Entries in a subscription's record: a month of days, with a few deploys.
    pub const RECORDS_KEPT: usize = 40;
}

pub mod limit {
    use super::*;

    /// A stint must last this long, so that a pause or a few slow messages don't decide its pace.
    pub const SHORTEST_STINT: Seconds = 2.0 * MINUTE;
    /// In multiples of `advice.peak_window`. Where that is less, it is enough.
    pub const SHORTEST_STINT_WINDOWS: f64 = 0.4;
    /// A new stint begins after this long, so that a change of pace shows.
    pub const LONGEST_STINT: Seconds = 20.0 * MINUTE;
    /// Fewer messages in a stint say too little about its pace.
    pub const FEWEST_MESSAGES: f64 = 20.0;
    /// Standard deviations between a pace and each of its bounds.
    pub const SIGMAS: f64 = 3.0;
    /// A share of the estimate. A point of the curve with wider bounds could decide nothing.
    pub const WIDEST_SLACK: f64 = 0.3;
    /// A share. Two runs of the same workers can differ by this much, as new processes are slower.
    pub const NARROWEST: f64 = 0.12;
    /// A factor. Two counts of workers must differ by this much to be worth comparing.
    pub const OTHER_COUNT: f64 = 1.2;
    /// Added workers that bring less than this share of what they should have met a shared limit.
    pub const WORTHWHILE: f64 = 2.0 / 3.0;
    /// A share. If more workers did less than this of what fewer did, something else has changed too.
    pub const UNLIKE_RUNS: f64 = 0.7;
    /// A factor. A count of workers whose pace has changed by this much outdates the other counts.
    pub const CHANGED: f64 = 1.25;
    /// A share of the messages. Counts are compared only on mixes of topics with this much in common.
    pub const SAME_MIX: f64 = 0.9;
    /// For this long, a point of the curve gives way only to a more precise one.
    pub const POINT_STANDS: Seconds = DAY;
    /// A share of the workers, whose throughput must be known for a point of the curve.
    pub const KNOWN_SHARE: f64 = 0.8;
    /// Counts of workers that are remembered. The one that was seen longest ago gives way.
    pub const POINTS_KEPT: usize = 12;
    /// What a count of workers got done, and a cap, are forgotten after this long.
    pub const LIFE: Seconds = 30.0 * DAY;
    /// A factor. A limit has been lifted once the group gets through this much more for a window.
    pub const OUTDONE: f64 = 1.25;
    /// A factor. A busy member is slow if the others get through this much more than it can.
    pub const SLOW_MEMBER: f64 = 1.5;
    /// A member must be slow for this long, since a quota also holds back one member after another.
    pub const SLOW_FOR: Seconds = 4.0 * MINUTE;
    /// If a larger share of the other members is slow too, the group is.
    pub const MOST_SLOW_SHARE: f64 = 0.3;
}

pub mod fixed_sum {
    use super::*;

    /// Samples closer together than this are left out, so that a row stands for about ten seconds.
    pub const ROW_SPACING: Seconds = 7.0;
    /// Rows over which paces are compared: about a minute, beside which commit timers matter little.
    pub const SPAN: usize = 6;
    /// Eight minutes of rows give a first verdict, and a quarter of an hour is kept.
    pub const FEWEST_ROWS: usize = 48;
    pub const MOST_ROWS: usize = 90;
    /// Larger groups are not followed, which bounds the memory.
    pub const MOST_WORKERS: usize = 128;
    /// A worker that commits in a smaller share of the rows shows its commits, and not its pace.
    pub const LEAST_COMMIT_SHARE: f64 = 1.0 / 3.0;
    /// A factor. Paces vary if the variance over `SPAN` rows is this many times that over one.
    pub const LEAST_GROWTH: f64 = 2.5;
    /// The variance of the sum, over the sum of the variances. On a real broker, a rate limit, a quota
    /// and a pool gave 0.04 to 0.17, and independent workers 0.7 or more.
    pub const CAPPED: f64 = 0.2;
    pub const INDEPENDENT: f64 = 0.7;
}

pub mod redelivery {
    use super::*;

    /// Kafka locks a record for 30 s by default, and samples see a little less of a silence than it lasts.
    pub const SILENCE: Seconds = 25.0;
    /// A share group outlasts its locks if it has this many such silences within this time.
    pub const SILENCES: usize = 2;
    pub const WITHIN: Seconds = 15.0 * MINUTE;
}

pub mod side_by_side {
    use super::*;

    /// A share of a member's commits, in which all its partitions must have advanced.
    pub const TOGETHER: f64 = 0.9;
    /// A factor. Paces that differ by less are the same.
    pub const SAME_PACE: f64 = 1.15;
    /// Commits in a block, over which partitions that each keep their own pace drift apart.
    pub const BLOCK: u32 = 6;
    /// A share of the scatter that chance gives. One thread in the order of arrival gives about 1, and
    /// a thread for each partition the squared variation of the processing time.
    pub const MOST_SCATTER: f64 = 0.4;
    /// Commits, times the partitions beyond each member's first. With this many, chance takes a scatter
    /// of 1 below `MOST_SCATTER` in about one of 100,000 backlogs.
    pub const FEWEST_DEGREES: f64 = 60.0;
    /// Messages, squared. Partitions that are taken strictly in turn differ by less.
    pub const LEAST_SQUARE: f64 = 2.0;
    /// The scatter by block over that by commit: 1 if partitions drift apart, and 1 / `BLOCK` if not.
    pub const DRIFTS: f64 = 0.5;
    /// Two partitions' oldest messages differ in age if one is older by this factor, and these seconds.
    pub const OTHER_AGE: f64 = 1.02;
    pub const OTHER_AGE_SECONDS: Seconds = 1.0;
}
