//! Scores candidate processing times: how well does a queue that is fed with the arrivals that were
//! seen stand where the commits say that it stood?
//!
//! How costs vary, and which position a client commits, can't be seen from outside. So every
//! candidate is tried under each of several [`MODELS`], and against delays in which messages cost
//! nothing and merely wait.

use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;
use rand_pcg::Pcg64Mcg;

use super::queue::{Queue, QueueCommit};

/// Candidate costs, as the utilisation that they give the worker that the study is anchored to.
/// They are finest where the status is decided.
pub const UTILISATIONS: [f32; 36] = [
    0.0, 0.02, 0.04, 0.06, 0.085, 0.115, 0.15, 0.19, 0.23, 0.27, 0.31, 0.35, 0.39, 0.43, 0.47,
    0.51, 0.55, 0.585, 0.62, 0.655, 0.69, 0.72, 0.75, 0.78, 0.81, 0.84, 0.87, 0.9, 0.93, 0.96,
    0.99, 1.025, 1.065, 1.11, 1.17, 1.25,
];
pub const CANDIDATES: usize = UTILISATIONS.len();

/// Each commit is predicted this many times, with arrivals and costs drawn afresh.
const RUNS: usize = 20;
/// From the log to the application, and from there to the coordinator, in seconds at most.
const LATENCY: f32 = 0.01;
/// A commit that has to be replicated between zones, or by busy brokers, takes about this long.
const SLOW_COMMIT: f32 = 0.07;
/// The likelihood of a commit that no run comes near, so that one oddity can't decide everything.
const ODDITY: f32 = 1e-3;
/// The delays' delays rise by equal factors from the first to the second, in seconds.
const DELAYS: (f32, f32) = (0.02, 10.0);
/// Heavy-tailed costs: this share of the messages takes half of all the time.
const RARE: f32 = 0.05;
/// Even a fixed cost varies by this share.
const JITTER: f32 = 0.05;

#[derive(Clone, Copy, PartialEq)]
enum Costs {
    Fixed,
    Exponential,
    HeavyTailed,
}

#[derive(Clone, Copy)]
enum Committed {
    /// Messages handed over when a timer fired, as librdkafka commits.
    HandedOver,
    /// Messages finished when a timer fired.
    Finished,
    /// Messages finished when the offsets were read, as for a commit after every message.
    Latest,
    /// Messages finished up to so many seconds earlier: fetches or commits are held back.
    Late(f32),
    /// Whole polls finished when a timer fired, as franz-go commits.
    Polled,
    /// Whole polls finished when the offsets were read, as for a commit between polls.
    LatestPoll,
    /// All that had arrived a poll's length ago, as for a commit that waits for the poll's end.
    AfterPoll,
    /// Messages handed over a little earlier: the commit was slow to reach the coordinator.
    SlowCommit,
}

const MODELS: [(Costs, Committed); 22] = [
    (Costs::Fixed, Committed::HandedOver),
    (Costs::Fixed, Committed::Finished),
    (Costs::Fixed, Committed::Latest),
    (Costs::Fixed, Committed::Late(0.2)),
    (Costs::Fixed, Committed::Late(0.7)),
    (Costs::Fixed, Committed::Late(2.0)),
    (Costs::Fixed, Committed::Polled),
    (Costs::Fixed, Committed::LatestPoll),
    (Costs::Fixed, Committed::SlowCommit),
    (Costs::Exponential, Committed::HandedOver),
    (Costs::Exponential, Committed::Finished),
    (Costs::Exponential, Committed::Latest),
    (Costs::Exponential, Committed::Late(0.2)),
    (Costs::Exponential, Committed::Late(0.7)),
    (Costs::Exponential, Committed::Late(2.0)),
    (Costs::Exponential, Committed::Polled),
    (Costs::Exponential, Committed::LatestPoll),
    (Costs::Exponential, Committed::AfterPoll),
    (Costs::Exponential, Committed::SlowCommit),
    (Costs::HeavyTailed, Committed::HandedOver),
    (Costs::HeavyTailed, Committed::Finished),
    (Costs::HeavyTailed, Committed::Latest),
];
/// Workers that wait so many seconds for a commit after each poll. In a backlog polls are few, so
/// the waits fill spare time without lowering capacity.
const POLL_OVERHEADS: [(Costs, f32); 4] = [
    (Costs::Fixed, 0.03),
    (Costs::Fixed, 0.08),
    (Costs::Exponential, 0.03),
    (Costs::Exponential, 0.08),
];
/// A fixed delay, an evenly spread one, an exponential one, and an evenly spread one behind
/// transactions, where the last offset is a marker that no commit covers.
const DELAY_MODELS: usize = 4;

/// Log-likelihoods: by model or waiter and candidate cost, and by delay_model and delay.
#[derive(Debug, Clone)]
pub struct Scores {
    pub queues: [[f32; CANDIDATES]; MODELS.len()],
    pub poll_overheads: [[f32; CANDIDATES]; POLL_OVERHEADS.len()],
    pub delays: [[f32; CANDIDATES]; DELAY_MODELS],
}

/// The draws of one run, which all candidates share so that chance does not tell them apart.
struct Run {
    arrivals: Vec<f32>,
    start: f32,
    /// For each commit: when it was made, an even draw and an exponential one.
    commits: Vec<(f32, f32, f32)>,
}

/// How one run goes at one cost, for each message.
#[derive(Clone, Default)]
struct Course {
    finishes: Vec<f32>,
    /// The first message of its poll, for a client that polls for all that has arrived.
    poll_starts: Vec<usize>,
}

impl Scores {
    pub const EMPTY: Scores = Scores {
        queues: [[0.0; CANDIDATES]; MODELS.len()],
        poll_overheads: [[0.0; CANDIDATES]; POLL_OVERHEADS.len()],
        delays: [[0.0; CANDIDATES]; DELAY_MODELS],
    };

    pub fn cells(&mut self) -> impl Iterator<Item = &mut f32> {
        self.queues.iter_mut().chain(&mut self.poll_overheads).chain(&mut self.delays).flatten()
    }

    /// `saturation_cost` is the cost, in seconds, that stands for a utilisation of 1.
    pub fn add(&mut self, queue: &Queue, saturation_cost: f32, seed: u64) {
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let runs: Vec<Run> = (0..RUNS).map(|index| Run::draw(queue, index, &mut random)).collect();
        let mut courses = vec![Course::default(); RUNS];
        for costs in [Costs::Fixed, Costs::Exponential, Costs::HeavyTailed] {
            let draws: Vec<Vec<f32>> =
                (0..RUNS).map(|_| costs.draw(queue.arrivals.len(), &mut random)).collect();
            for (candidate, utilisation) in UTILISATIONS.into_iter().enumerate() {
                let work = |pause, courses: &mut [Course]| {
                    for ((run, draws), course) in runs.iter().zip(&draws).zip(courses) {
                        run.work(draws, utilisation * saturation_cost, pause, course);
                    }
                };
                let fit = |position, courses: &[Course]| {
                    score(queue, |run, index, commit| {
                        runs[run].position(position, &courses[run], index, commit)
                    })
                };
                work(0.0, &mut courses);
                for (scores, (_, position)) in
                    self.queues.iter_mut().zip(MODELS).filter(|(_, (of, _))| *of == costs)
                {
                    scores[candidate] += fit(position, &courses);
                }
                for (scores, (_, pause)) in self
                    .poll_overheads
                    .iter_mut()
                    .zip(POLL_OVERHEADS)
                    .filter(|(_, (of, _))| *of == costs)
                {
                    scores[candidate] += if queue.commits_often {
                        work(pause, &mut courses);
                        fit(Committed::LatestPoll, &courses)
                    } else {
                        ODDITY.ln() * queue.commits.len() as f32
                    };
                }
            }
        }
        for (delay_model, scores) in self.delays.iter_mut().enumerate() {
            for (step, sum) in scores.iter_mut().enumerate() {
                let delay =
                    DELAYS.0 * (DELAYS.1 / DELAYS.0).powf(step as f32 / (CANDIDATES - 1) as f32);
                *sum += score(queue, |run, index, commit| {
                    let (made, even, exponential) = runs[run].commits[index];
                    let (factor, markers) =
                        [(1.0, 0), (2.0 * even, 0), (exponential, 0), (2.0 * even, 1)][delay_model];
                    count_by(&runs[run].arrivals, made - delay * factor, commit.done)
                        .saturating_sub(markers)
                });
            }
        }
    }
}

impl Costs {
    /// Costs with a mean of 1.
    fn draw(self, count: usize, random: &mut Pcg64Mcg) -> Vec<f32> {
        let draw = |_| match self {
            Costs::Fixed => 1.0 + JITTER * random.random_range(-1.0..1.0),
            Costs::Exponential => random.sample(Exp1),
            Costs::HeavyTailed => {
                let share = if random.random::<f32>() < RARE { RARE } else { 1.0 - RARE };
                random.sample::<f32, _>(Exp1) / 2.0 / share
            }
        };
        (0..count).map(draw).collect()
    }
}

impl Run {
    fn draw(queue: &Queue, index: usize, random: &mut Pcg64Mcg) -> Run {
        let latency = LATENCY * random.random::<f32>();
        let mut arrivals: Vec<f32> =
            queue.arrivals.iter().map(|between| between.at(random.random()) + latency).collect();
        arrivals.sort_unstable_by(f32::total_cmp);
        // The runs divide each commit's uncertainty evenly between them, which is steadier than chance.
        let share = |random: &mut Pcg64Mcg| (index as f32 + random.random::<f32>()) / RUNS as f32;
        let commits = queue
            .commits
            .iter()
            .map(|commit| (commit.made.at(share(random)), random.random(), random.sample(Exp1)))
            .collect();
        Run { arrivals, start: queue.start.at(random.random()), commits }
    }

    fn work(&self, draws: &[f32], cost: f32, pause: f32, course: &mut Course) {
        let Course { finishes, poll_starts } = course;
        finishes.clear();
        poll_starts.clear();
        let (mut free, mut polled_at, mut poll_start) = (self.start, f32::MIN, 0);
        for (index, (arrival, draw)) in self.arrivals.iter().zip(draws).enumerate() {
            let mut begins = free;
            if *arrival > polled_at {
                begins = if free + pause > *arrival { free + pause } else { *arrival };
                (polled_at, poll_start) = (begins, index);
            }
            free = begins + cost * draw;
            finishes.push(free);
            poll_starts.push(poll_start);
        }
    }

    fn position(
        &self,
        position: Committed,
        course: &Course,
        index: usize,
        commit: &QueueCommit,
    ) -> usize {
        let (made, even, _) = self.commits[index];
        let finished = |time| count_by(&course.finishes, time, commit.done);
        let whole_polls = |done: usize| course.poll_starts.get(done).copied().unwrap_or(done);
        let in_hand = |done: usize, time| self.arrivals.get(done).is_some_and(|at| *at <= time);
        let handed_over = |time| {
            let done = finished(time);
            done + usize::from(in_hand(done, time))
        };
        match position {
            Committed::HandedOver => handed_over(made),
            Committed::SlowCommit => handed_over(made - SLOW_COMMIT),
            Committed::Finished => finished(made),
            Committed::Latest => finished(commit.made.by),
            Committed::Late(seconds) => finished(made - seconds * even),
            Committed::Polled => whole_polls(finished(made)),
            Committed::LatestPoll => whole_polls(finished(commit.made.by)),
            Committed::AfterPoll => {
                let done = finished(made);
                let poll = if in_hand(done, made) { self.poll_seconds(course, done) } else { 0.0 };
                count_by(&self.arrivals, made - poll, commit.done)
            }
        }
    }

    /// How long the poll that holds a message takes.
    fn poll_seconds(&self, course: &Course, message: usize) -> f32 {
        let first = course.poll_starts[message];
        let last = course.poll_starts.partition_point(|start| *start <= first) - 1;
        let free = first.checked_sub(1).map_or(self.start, |before| course.finishes[before]);
        course.finishes[last] - free.max(self.arrivals[first])
    }
}

/// How many of the sorted times are no later than `time`. The answer is mostly close to `near`.
fn count_by(times: &[f32], time: f32, near: usize) -> usize {
    const CLOSE: usize = 4;
    let (low, high) =
        (near.saturating_sub(CLOSE).min(times.len()), (near + CLOSE).min(times.len()));
    let within =
        (low == 0 || times[low - 1] <= time) && (high == times.len() || times[high] > time);
    let (low, high) = if within { (low, high) } else { (0, times.len()) };
    low + times[low..high].partition_point(|other| *other <= time)
}

/// The log-likelihood of the commits, given what `predict` says for each run and commit.
fn score(queue: &Queue, predict: impl Fn(usize, usize, &QueueCommit) -> usize) -> f32 {
    let likelihood = |(index, commit): (usize, &QueueCommit)| {
        let misses: [f32; RUNS] =
            std::array::from_fn(|run| predict(run, index, commit) as f32 - commit.done as f32);
        let mean = misses.iter().sum::<f32>() / RUNS as f32;
        let spread = misses.iter().map(|miss| (miss - mean).abs()).sum::<f32>() / RUNS as f32;
        // A few runs stand for a whole distribution, so each is smeared, the more the wider they lie.
        let fall = (spread + 0.5) / (spread + 4.0);
        let near: f32 = misses.iter().map(|miss| fall.powi(miss.abs() as i32)).sum();
        (near / RUNS as f32 * (1.0 - fall) / (1.0 + fall) + ODDITY).ln()
    };
    queue.commits.iter().enumerate().map(likelihood).sum()
}
