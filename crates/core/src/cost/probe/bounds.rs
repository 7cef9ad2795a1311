//! Adds up the probes of those of a group's workers that read the same topics, and says what they show.

use std::collections::{BTreeMap, VecDeque};

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::follow::{Follower, Leg};
use super::polls::Polls;
use super::queue::{self, Consumer, LANES};
use super::search::{Likelihood, Search};
use super::timer;
use crate::cost::assign::Assignment;
use crate::cost::measured::{Kind, Measured};
use crate::cost::params::probe::*;
use crate::cost::params::restart::DRAIN;
use crate::cost::reads::{TOPICS, WorkerRead};
use crate::history::clock::HistoryTime;
use crate::model::bounds::Bounds;
use crate::model::facts::Unclear;
use crate::model::time::Seconds;

/// A [`Consumer`] on the scales on which it is searched for: see [`Legs::consumer`].
type Point = [f32; 9];

#[derive(Debug, Default)]
pub struct ProbeFit {
    workers: BTreeMap<Assignment, Follower>,
    search: Search<9>,
    /// The unit of the search's times. It stays as long as the search does.
    unit: Option<f32>,
    /// The consumer that explained the legs best, if it was proven.
    best: Option<Consumer>,
    fitted: HistoryTime,
    /// When the workers got their partitions.
    settled: HistoryTime,
    /// The client is known never to commit a message before it is done.
    pub commits_when_done: bool,
    pub result: Option<FitResult>,
    pub unclear: Option<Unclear>,
}

#[derive(Debug, Clone, Copy)]
pub struct FitResult {
    /// The mean time of the messages that were seen.
    pub mixed: Measured,
    /// Each topic's share of those messages, and its own time.
    pub shares: [f64; TOPICS],
    pub by_topic: [Option<Measured>; TOPICS],
}

impl FitResult {
    /// The workers that each topic's `rates` keep busy. The mix that was seen has a
    /// well-known time, and only what differs from it goes by the topics' own looser bounds.
    pub fn load(&self, rates: &[f64]) -> Bounds {
        let all: f64 = rates.iter().sum();
        let (mut lower, mut upper) = (all * self.mixed.least(), all * self.mixed.most());
        for ((rate, share), cost) in rates.iter().zip(self.shares).zip(self.by_topic) {
            let (least, most) = cost.map_or((0.0, f64::MAX), |cost| (cost.least(), cost.most()));
            let more = rate - share * all;
            lower += (more * least).min(more * most);
            upper += (more * least).max(more * most);
        }
        let estimate = self.mixed.bounds.estimate.map(|cost| (all * cost).min(upper).max(lower));
        Bounds::new(lower, estimate, upper)
    }
}

/// What the legs come to, whatever the consumer is like.
struct Legs {
    count: usize,
    chunks: usize,
    messages: f32,
    shares: [f32; TOPICS],
    /// The seconds between two messages, and between two reads.
    spacing: f32,
    pace: f32,
    /// How much too short the waits may seem on average. A batch that came at once is spread over
    /// the time between two reads, and of several commits in it only the last is seen.
    misdated: f32,
    /// The shortest and the usual time from a message's arrival to the commit that ends with it.
    least_wait: f32,
    usual_wait: f32,
    /// The most messages that one poll is known to take.
    largest_poll: f32,
    /// The workers take one message at a time, so a poll's overhead is part of a message's time.
    single: bool,
    /// The share of the messages that came just after a restart.
    cold: f64,
    commits_when_done: bool,
}

/// What a consumer has to explain.
struct Commits<'a> {
    legs: &'a Legs,
    /// By worker.
    sharpened: Vec<VecDeque<Leg>>,
    unit: f32,
}

impl Likelihood<9> for Commits<'_> {
    type Candidate = Consumer;

    fn candidate(&self, point: &Point) -> Option<Consumer> {
        self.legs.consumer(point, self.unit)
    }

    fn scores(&self, consumers: &[Option<Consumer>; LANES]) -> [f32; LANES] {
        let mut sums = [0.0; LANES];
        for legs in &self.sharpened {
            queue::predict(consumers, legs, |lane, _, miss| sums[lane] += miss.score());
        }
        sums
    }
}

impl ProbeFit {
    /// Up to `settled`, a rebalance may have held the worker up.
    pub fn follow(&mut self, worker: &Assignment, reads: &[WorkerRead], settled: HistoryTime) {
        self.settled = settled;
        let follower = self.workers.entry(worker.clone()).or_default();
        reads.iter().for_each(|read| follower.add(*read, settled));
    }

    /// About what its legs take.
    pub fn bytes(&self) -> usize {
        let of_worker = |worker: &Follower| {
            let chunks = worker.legs.iter().map(|leg| size_of_val(&leg.chunks[..]));
            worker.legs.capacity() * size_of::<Leg>() + chunks.sum::<usize>()
        };
        self.workers.values().map(of_worker).sum()
    }

    /// Frees all but the result. The next probes begin a fit of their own.
    pub fn release(&mut self) {
        *self = ProbeFit { result: self.result, unclear: self.unclear, ..ProbeFit::default() };
    }

    fn legs(&self) -> impl Iterator<Item = &Leg> {
        let all = self.workers.values().flat_map(|worker| worker.legs.iter().skip(1));
        all.filter(|leg| !leg.chunks.is_empty())
    }

    fn polls(&self) -> impl Iterator<Item = &Polls> {
        self.workers.values().map(|worker| &worker.polls)
    }

    /// Whether there are enough legs for a fit, and enough of them are new.
    pub fn is_due(&mut self, now: HistoryTime) -> bool {
        if self.workers.is_empty() {
            return false;
        }
        self.forget_before(now - LIFE);
        let (all, new) =
            (self.legs().count(), self.legs().filter(|l| l.time > self.fitted).count());
        if self.workers.values().any(|worker| worker.reversals > REVERSALS) {
            self.unclear = Some(Unclear::OutOfOrder);
            return false;
        }
        if all < FEWEST_COMMITS {
            let probed = self.workers.values().map(|worker| worker.probed).fold(0.0, f64::max);
            if probed > PATIENCE {
                self.unclear = Some(Unclear::RareCommits);
            }
            return false;
        }
        let is_met = |refit: &Refit| {
            now - self.fitted >= refit.after && new as f64 >= refit.new_share * all as f64
        };
        REFITS.iter().any(is_met)
    }

    pub fn refit(&mut self, now: HistoryTime) -> Option<FitResult> {
        if self.has_changed() {
            self.forget_before(self.fitted);
            self.search = Search::default();
            self.unit = None;
            self.best = None;
            self.result = None;
            return self.is_due(now).then(|| self.refit(now))?;
        }
        self.keep_newest();
        self.fitted = now;
        self.result = self.fit(now);
        self.result
    }

    fn forget_before(&mut self, time: HistoryTime) {
        for worker in self.workers.values_mut() {
            worker.legs.drain(..worker.legs.partition_point(|leg| leg.time < time));
        }
    }

    fn keep_newest(&mut self) {
        let mut legs: Vec<_> = self.legs().map(|leg| (leg.time, leg.chunks.len())).collect();
        legs.sort_by(|a, b| b.0.0.total_cmp(&a.0.0));
        let mut chunks = 0;
        let too_many = legs.iter().find(|(_, more)| {
            chunks += more;
            chunks > MOST_CHUNKS
        });
        self.forget_before(too_many.map_or(HistoryTime::default(), |(time, _)| *time));
    }

    /// Whether the new commits are all earlier, or all later, than those before them predict.
    fn has_changed(&self) -> bool {
        let Some(best) = self.best else { return false };
        let (mut sum, mut count) = (0.0, 0.0_f32);
        for worker in self.workers.values() {
            best.predict(&worker.legs, |leg, miss| {
                if leg.time > self.fitted {
                    (sum, count) = (sum + miss.deviations.clamp(-ODD, ODD), count + 1.0);
                }
            });
        }
        sum.abs() > CHANGED * count.sqrt()
    }

    /// Why enough commits have not proven a time, if they leave open that the worker is busy.
    fn why_unclear(&self, legs: &Legs, plausible: &[Consumer], mixed: Measured) -> Option<Unclear> {
        let spacing = f64::from(legs.spacing);
        let least_poll = reach(plausible.iter().map(|consumer| consumer.poll).collect(), -1.0);
        if least_poll >= POLLING * spacing {
            Some(Unclear::SmallBatches)
        } else if mixed.most() >= spacing * QUEUES {
            Some(Unclear::Waits)
        } else {
            self.polls().any(Polls::never_rest).then_some(Unclear::SmallBatches)
        }
    }

    fn fit(&mut self, now: HistoryTime) -> Option<FitResult> {
        let legs = Legs::of(self);
        let unit = *self.unit.get_or_insert(legs.spacing);
        let workers = self.workers.values();
        let mut sharpened: Vec<_> = workers.map(|worker| timer::sharpened(&worker.legs)).collect();
        sharpened.iter_mut().for_each(leave_out_lone_wait);
        let commits = Commits { legs: &legs, sharpened, unit };
        let random = &mut Pcg64Mcg::seed_from_u64(legs.chunks as u64);
        let mut sample = self.search.run(|random| legs.guess(random), &commits, random);
        sample.sort_by(|a, b| b.score.total_cmp(&a.score));
        let plausible: Vec<_> =
            sample.iter().filter_map(|walker| legs.consumer(&walker.point, unit)).collect();
        let best = *plausible.first()?;
        let mixed = legs.bounds(&plausible, |consumer| legs.mean_cost(consumer), 1.0, now);
        let busy = mixed.bounds.estimate? / f64::from(legs.spacing) >= QUEUES;
        let enough = legs.count >= FEWEST_COMMITS_FOR_LOWER;
        let proven = busy && enough && mixed.most() <= mixed.least() * ESTIMABLE;
        self.unclear =
            if proven || !enough { None } else { self.why_unclear(&legs, &plausible, mixed) };
        self.best = proven.then_some(best);

        let finish = |cost: Measured, share: f32| {
            if proven && cost.most() <= cost.least() * ESTIMABLE {
                return cost;
            }
            let margin = UNPROVEN_MARGIN * f64::from(legs.spacing / share);
            Measured::at_most(cost.most() + margin, Kind::Probe, now)
        };
        let by_topic = std::array::from_fn(|topic| {
            let share = Some(legs.shares[topic]).filter(|share| *share > 0.0)?;
            Some(finish(
                legs.bounds(&plausible, |consumer| consumer.costs[topic], share, now),
                share,
            ))
        });
        Some(FitResult { mixed: finish(mixed, 1.0), shares: legs.shares.map(f64::from), by_topic })
    }
}

impl Legs {
    fn of(fit: &ProbeFit) -> Legs {
        let legs: Vec<&Leg> = fit.legs().collect();
        let chunks = || legs.iter().flat_map(|leg| &leg.chunks);
        let messages: f32 = chunks().map(|chunk| chunk.messages).sum();
        let quantile = |share: f32, of: &dyn Fn(&Leg) -> f32| {
            let mut values: Vec<f32> = legs.iter().map(|leg| of(leg)).collect();
            values.sort_by(f32::total_cmp);
            values[(share * (values.len() - 1) as f32) as usize]
        };
        let least_wait = quantile(0.0, &|leg| -leg.last_arrival).max(0.0);
        let usual_wait = quantile(0.5, &|leg| -leg.last_arrival).max(0.0);
        let share =
            |topic: usize| chunks().map(|chunk| chunk.by_topic[topic]).sum::<f32>() / messages;
        let cold = legs.iter().filter(|leg| (0.0..DRAIN).contains(&(leg.time - fit.settled)));
        let cold: f32 = cold.flat_map(|leg| &leg.chunks).map(|chunk| chunk.messages).sum();
        let pace = quantile(0.5, &|leg| leg.blur);
        let in_batches = quantile(0.5, &|leg| (leg.batch - 1.0) / (leg.rate * leg.blur).max(1.0));
        let hidden_commits = fit.polls().map(|polls| polls.commit_share().powi(2) as f32);
        Legs {
            misdated: pace / 2.0 * hidden_commits.fold(in_batches, f32::max).min(1.0),
            commits_when_done: fit.commits_when_done,
            cold: f64::from(cold / messages),
            count: legs.len(),
            chunks: chunks().count(),
            messages,
            shares: std::array::from_fn(share),
            spacing: legs.iter().map(|leg| leg.seconds).sum::<f32>() / messages,
            pace,
            single: fit.polls().any(Polls::are_single),
            least_wait,
            usual_wait,
            largest_poll: quantile(0.9, &|leg| leg.batch - leg.rate * leg.last_arrival).max(1.0),
        }
    }

    fn mean_cost(&self, consumer: &Consumer) -> f32 {
        consumer.costs.iter().zip(self.shares).map(|(cost, share)| cost * share).sum()
    }

    /// `None` for a point that no real consumer is like.
    fn consumer(&self, point: &Point, unit: f32) -> Option<Consumer> {
        let [load, poll, spread, delay, jitter, staleness, timer, second, third] = *point;
        let weights = [0.0, second, third].map(f32::exp);
        let mean_weight: f32 = weights.iter().zip(self.shares).map(|(w, share)| w * share).sum();
        let consumer = Consumer {
            costs: weights.map(|weight| load * unit * weight / mean_weight),
            spread: spread.exp(),
            poll: if self.single { 0.0 } else { poll * poll * unit },
            delay: delay * unit,
            jitter: jitter.exp() * unit,
            staleness: staleness * staleness,
            timer: timer.exp() * unit,
        };
        // librdkafka commits a message before it is done.
        let earliest = -self.misdated - if self.commits_when_done { 0.0 } else { load * unit };
        let real = load > 0.0
            && (0.05..3.0).contains(&consumer.spread)
            && consumer.delay > earliest
            && ((0.0..1e3).contains(&poll) && jitter > -3.0)
            && (0.0..1.2).contains(&staleness)
            && [timer, second, third].iter().all(|log| log.abs() < 6.0);
        real.then_some(consumer)
    }

    fn guess(&self, random: &mut Pcg64Mcg) -> Point {
        let (least, usual) = (self.least_wait / self.spacing, self.usual_wait / self.spacing + 0.5);
        let mut between = |low: f32, high: f32| low + (high - low) * random.random::<f32>();
        let mut point = [
            between(0.01, 1.2),
            between(0.0, (usual - least).sqrt() / 2.0),
            between(-1.5, 0.5),
            least + between(-0.5, 0.5) * (usual - least),
            between(-1.0, (usual - least).ln() + 0.5),
            between(0.0, 0.7),
            between(-3.0, 4.0),
            between(-2.0, 2.0),
            between(-2.0, 2.0),
        ];
        point[3] = point[3].max(0.0);
        point
    }

    /// The bounds of a time over the plausible consumers, best first. `share` of the messages have it.
    fn bounds(
        &self,
        plausible: &[Consumer],
        cost: impl Fn(&Consumer) -> f32,
        share: f32,
        now: HistoryTime,
    ) -> Measured {
        let best = &plausible[..plausible.len().div_ceil(10)];
        let estimate = f64::from(best.iter().map(&cost).sum::<f32>()) / best.len() as f64;
        // Fuller polls than were seen may be cheaper, so only the upper bound has the poll's share.
        let with_poll = |consumer: &Consumer| cost(consumer) + consumer.poll / self.largest_poll;
        let lower = reach(plausible.iter().map(&cost).collect(), -1.0);
        let upper = reach(plausible.iter().map(with_poll).collect(), 1.0);
        let idle = f64::from(1.0 - self.mean_cost(&plausible[0]) / self.spacing).max(0.0);
        let chance = SIGMAS * f64::from(plausible[0].spread / (self.messages * share).sqrt());
        let narrowest = NARROWEST.hypot(chance) * estimate
            + RESOLUTION * f64::from(self.pace.min(2.0 * self.spacing)) * idle;
        let upper: Seconds = upper.max(estimate + narrowest) * RARE_SLOW_MESSAGES;
        let lower = lower.min(estimate - narrowest).max(0.0) / WARM_UP.powf(self.cold);
        let bounds = Bounds::new(lower, Some(estimate), upper);
        Measured { kind: Kind::Probe, bounds, time: now, worker_count: 0 }
    }
}

/// One long wait may be a hang between two commits, which would pass for work, and outweigh all the
/// short ones.
fn leave_out_lone_wait(legs: &mut VecDeque<Leg>) {
    let mut longest: Vec<&mut Leg> = legs.iter_mut().filter(|leg| !leg.chunks.is_empty()).collect();
    longest.sort_by(|a, b| a.last_arrival.total_cmp(&b.last_arrival));
    if let [first, second, _, ..] = &mut longest[..]
        && -first.last_arrival > LONE_WAIT * (first.blur - second.last_arrival)
    {
        first.chunks.clear();
    }
}

/// How far the values reach to one side: from their median, by that side's own spread.
fn reach(mut values: Vec<f32>, side: f64) -> f64 {
    values.sort_by(f32::total_cmp);
    let median = f64::from(values[values.len() / 2]);
    let beyond = values.iter().map(|value| ((f64::from(*value) - median) * side).max(0.0));
    let variance = 2.0 * beyond.map(|far| far * far).sum::<f64>() / values.len() as f64;
    median + side * SIGMAS * (variance / f64::from(TEMPERATURE)).sqrt()
}
