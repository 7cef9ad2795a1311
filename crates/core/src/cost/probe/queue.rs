//! Predicts when a given consumer would have made each commit, from the arrivals that were seen.
//!
//! A message is begun when it has arrived and the one before is done (Lindley's recursion). Times
//! vary by chance, so the moment at which the worker is done is carried as a mean and a variance, and
//! each commit corrects both, as in a Kalman filter.
//!
//! This is most of the CPU that probes take. Each chunk waits for the divisions of the one
//! before, so several consumers are taken through the chunks together, in the lanes of a vector.

use std::array::from_fn;
use std::collections::VecDeque;

use wide::f32x8 as Lanes;

use super::follow::{Chunk, Leg};
use crate::cost::params::probe::ODD;
use crate::cost::reads::TOPICS;

/// Consumers that are predicted together.
pub const LANES: usize = 8;

/// Everything about a consumer that shapes its commits. Only the processing times are wanted. The
/// rest is what else could make commits late, and must be allowed for so that it does not pass for
/// work.
#[derive(Debug, Clone, Copy, Default)]
pub struct Consumer {
    /// Seconds for a message of each topic.
    pub costs: [f32; TOPICS],
    /// The standard deviation of the processing time, as a share of its mean.
    pub spread: f32,
    /// Seconds for a poll, which all messages in it share: a bulk insert, or a commit that is waited for.
    pub poll: f32,
    /// Seconds by which every commit is late: latency, or a deliberate wait.
    pub delay: f32,
    /// The standard deviation of that delay.
    pub jitter: f32,
    /// A commit is late by this share of its last message's time in the queue too, as when a timer
    /// commits only whole polls.
    pub staleness: f32,
    /// The seconds that an idle worker may let pass before it commits.
    pub timer: f32,
}

/// The moment at which the worker is done with the messages so far.
#[derive(Clone, Copy, Default)]
struct Done<T = f32> {
    mean: T,
    variance: T,
}

/// The part of several consumers that decides how long their work takes.
struct Workers {
    costs: [Lanes; TOPICS],
    spread: Lanes,
    poll: Lanes,
}

/// How much later a commit came than was predicted.
#[derive(Debug, Clone, Copy)]
pub struct Miss {
    pub deviations: f32,
    /// Seconds in one standard deviation.
    pub deviation: f32,
}

impl Miss {
    /// The log-likelihood: normal, but with tails in which one pause can't decide everything.
    pub fn score(self) -> f32 {
        let size = self.deviations.abs();
        let loss =
            if size <= ODD { size * size / 2.0 } else { ODD * ODD * (0.5 + (size / ODD).ln()) };
        -loss - self.deviation.ln()
    }
}

/// The variance of what is spread evenly over a span.
fn evenly(span: f32) -> f32 {
    span * span / 12.0
}

/// Predicts each of one worker's legs that follows on from the one before, for each of the consumers.
/// `missed` is told which of them it was.
pub fn predict(
    consumers: &[Option<Consumer>; LANES],
    legs: &VecDeque<Leg>,
    mut missed: impl FnMut(usize, &Leg, Miss),
) {
    let present =
        || consumers.iter().enumerate().filter_map(|(lane, it)| Some((lane, it.as_ref()?)));
    // An empty lane does another's work over again, and nothing is made of it.
    let Some((_, stand_in)) = present().next() else { return };
    let workers = Workers::of(consumers.each_ref().map(|it| it.as_ref().unwrap_or(stand_in)));
    let mut done = [Done::default(); LANES];
    for (index, leg) in legs.iter().enumerate() {
        if index == 0 || leg.chunks.is_empty() {
            present().for_each(|(lane, consumer)| done[lane] = consumer.judging_by(leg));
            continue;
        }
        let start = Done {
            mean: Lanes::new(done.map(|done| done.mean - leg.seconds)),
            variance: Lanes::new(done.map(|done| done.variance)),
        };
        let end = leg.chunks.iter().fold(start, |before, chunk| workers.work(before, chunk, leg));
        let (means, variances) = (end.mean.to_array(), end.variance.to_array());
        for (lane, consumer) in present() {
            let predicted = Done { mean: means[lane], variance: variances[lane] };
            let (miss, corrected) = consumer.correct(predicted, leg);
            missed(lane, leg, miss);
            done[lane] = corrected;
        }
    }
}

impl Consumer {
    /// The same for one consumer.
    pub fn predict(self, legs: &VecDeque<Leg>, mut missed: impl FnMut(&Leg, Miss)) {
        predict(&from_fn(|lane| (lane == 0).then_some(self)), legs, |_, leg, miss| {
            missed(leg, miss)
        });
    }

    /// How far off the leg's commit was, and when the worker was done in the light of it.
    fn correct(&self, done: Done, leg: &Leg) -> (Miss, Done) {
        let (late, variance) = self.commit_after(done.mean, leg);
        let (miss, slope) = (-(done.mean + late), 1.0 + self.staleness);
        let total = slope * slope * done.variance + variance;
        let deviation = total.sqrt();
        let corrected = if miss.abs() > ODD * deviation {
            self.judging_by(leg)
        } else {
            let mean = done.mean + miss * slope * done.variance / total;
            Done { mean, variance: done.variance * variance / total }
        };
        (Miss { deviations: miss / deviation, deviation }, corrected)
    }

    /// When the worker was done, going by one commit alone.
    fn judging_by(&self, leg: &Leg) -> Done {
        let mean = (self.staleness * leg.last_arrival - self.delay) / (1.0 + self.staleness);
        Done { mean, variance: self.commit_after(mean, leg).1 }
    }

    /// The mean and the variance of the time from being done to the commit.
    fn commit_after(&self, done: f32, leg: &Leg) -> (f32, f32) {
        let stale = self.staleness * (done - leg.last_arrival).max(0.0);
        let idle = (leg.next_arrival - done).clamp(0.0, self.timer);
        let variance =
            self.jitter * self.jitter + leg.commit_variance + evenly(2.0 * stale) + evenly(idle);
        (self.delay + stale + idle / 2.0, variance)
    }
}

impl Workers {
    fn of(consumers: [&Consumer; LANES]) -> Workers {
        Workers {
            costs: from_fn(|topic| Lanes::new(consumers.map(|consumer| consumer.costs[topic]))),
            spread: Lanes::new(consumers.map(|consumer| consumer.spread)),
            poll: Lanes::new(consumers.map(|consumer| consumer.poll)),
        }
    }

    fn work(&self, before: Done<Lanes>, chunk: &Chunk, leg: &Leg) -> Done<Lanes> {
        let [a, b, c] = chunk.by_topic;
        let work = a * self.costs[0] + b * self.costs[1] + c * self.costs[2];
        let deviation = self.spread * work / chunk.messages;
        // Within a long chunk the worker may also run dry by chance, which is as good as a later start.
        let begun = later(before, chunk.arrival + deviation * chunk.wander / 2.0);
        // A poll takes all that waits, which includes what arrives during the polls of this chunk.
        let waiting = leg.batch + leg.rate * (begun.mean - chunk.arrival) + chunk.wander / 2.0;
        let polling = self.poll * chunk.messages;
        let poll_size = (waiting + (waiting * waiting + 4.0 * leg.rate * polling).sqrt()) / 2.0;
        // A worker that is later than expected has fuller polls, and so makes up for it.
        let kept = waiting / poll_size;
        let kept = 1.0 / (2.0 - kept);
        Done {
            mean: begun.mean + work + polling / poll_size,
            variance: (begun.variance + deviation * deviation * chunk.messages) * kept * kept,
        }
    }
}

/// The later of an uncertain moment and a certain one. The first is taken as evenly spread.
fn later(done: Done<Lanes>, arrival: Lanes) -> Done<Lanes> {
    let (lead, span_squared) = (done.mean - arrival, 12.0 * done.variance);
    let (is_clear, is_ahead) =
        ((4.0 * lead * lead).simd_ge(span_squared), lead.simd_gt(Lanes::ZERO));
    let clear = Done {
        mean: is_ahead.select(done.mean, arrival),
        variance: is_ahead.select(done.variance, Lanes::ZERO),
    };
    // This spares a root and a division, for which the next chunk would have to wait.
    if is_clear.all() {
        return clear;
    }
    let span = span_squared.sqrt();
    let busy = 0.5 + lead / span;
    Done {
        mean: is_clear.select(clear.mean, arrival + span * busy * busy / 2.0),
        variance: is_clear
            .select(clear.variance, done.variance * busy * busy * busy * (4.0 - 3.0 * busy)),
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64Mcg;

    use super::*;
    use crate::history::clock::HistoryTime;

    /// Two legs, the second with ten messages that arrived together so long before its commit.
    fn miss(consumer: Consumer, arrived: f32) -> f32 {
        let chunk =
            Chunk { arrival: -arrived, by_topic: [6.0, 4.0, 0.0], messages: 10.0, wander: 0.0 };
        let leg = |chunks| Leg {
            time: HistoryTime(0.0),
            chunks,
            seconds: 5.0,
            commits: 1,
            blur: 0.1,
            commit_variance: evenly(0.1),
            last_arrival: -arrived,
            next_arrival: -arrived,
            rate: 1e-6,
            batch: 10.0,
        };
        let mut misses = Vec::new();
        let legs = [leg(Vec::new()), leg(vec![chunk])].into();
        consumer.predict(&legs, |_, miss| misses.push(miss.deviations * miss.deviation));
        assert_eq!(misses.len(), 1);
        (misses[0] * 100.0).round() / 100.0
    }

    #[test]
    fn work_begins_at_the_later_of_its_arrival_and_the_commit_before() {
        let consumer = Consumer { costs: [0.1, 0.35, 0.0], ..Consumer::default() };
        assert_eq!([2.0, 3.0, 60.0].map(|arrived| miss(consumer, arrived)), [0.0, 1.0, 3.0]);
    }

    /// [`Workers::work`] for one consumer, in plain arithmetic.
    fn plain_work(consumer: &Consumer, before: Done, chunk: &Chunk, leg: &Leg) -> Done {
        let work: f32 = chunk.by_topic.iter().zip(consumer.costs).map(|(n, time)| n * time).sum();
        let deviation = consumer.spread * work / chunk.messages;
        let begun = plain_later(before, chunk.arrival + deviation * chunk.wander / 2.0);
        let waiting = leg.batch + leg.rate * (begun.mean - chunk.arrival) + chunk.wander / 2.0;
        let polling = consumer.poll * chunk.messages;
        let poll_size = (waiting + (waiting.powi(2) + 4.0 * leg.rate * polling).sqrt()) / 2.0;
        let kept = 1.0 / (2.0 - waiting / poll_size);
        Done {
            mean: begun.mean + work + polling / poll_size,
            variance: (begun.variance + deviation.powi(2) * chunk.messages) * kept.powi(2),
        }
    }

    fn plain_later(done: Done, arrival: f32) -> Done {
        let span = (12.0 * done.variance).sqrt();
        if done.mean - span / 2.0 > arrival {
            return done;
        }
        if done.mean + span / 2.0 <= arrival {
            return Done { mean: arrival, variance: 0.0 };
        }
        let busy = 0.5 + (done.mean - arrival) / span;
        Done {
            mean: arrival + span * busy.powi(2) / 2.0,
            variance: done.variance * busy.powi(3) * (4.0 - 3.0 * busy),
        }
    }

    fn plain_misses(consumer: &Consumer, legs: &VecDeque<Leg>) -> Vec<f32> {
        let (mut done, mut misses) = (consumer.judging_by(&legs[0]), Vec::new());
        for leg in legs.iter().skip(1) {
            done.mean -= leg.seconds;
            for chunk in &leg.chunks {
                done = plain_work(consumer, done, chunk, leg);
            }
            let (miss, corrected) = consumer.correct(done, leg);
            misses.push(miss.deviations);
            done = corrected;
        }
        misses
    }

    fn random_leg(random: &mut Pcg64Mcg) -> Leg {
        let chunk = |second| {
            let by_topic = from_fn(|_| f32::from(random.random_range(1_u8..5)));
            let messages: f32 = by_topic.iter().sum();
            let arrival = second + random.random::<f32>();
            Chunk { arrival, by_topic, messages, wander: messages.sqrt() - 1.0 }
        };
        let chunks: Vec<Chunk> = [-6.0, -5.0, -4.0, -3.0, -2.0].map(chunk).into();
        Leg {
            time: HistoryTime(0.0),
            seconds: 5.0,
            commits: 1,
            blur: 0.1,
            commit_variance: evenly(0.1),
            last_arrival: chunks[4].arrival,
            next_arrival: -0.5,
            rate: 7.5,
            batch: 2.0,
            chunks,
        }
    }

    fn random_consumer(random: &mut Pcg64Mcg) -> Consumer {
        let mut up_to = |most: f32| random.random_range(0.0..most);
        Consumer {
            costs: from_fn(|_| up_to(0.25)),
            spread: up_to(2.0),
            poll: up_to(0.2),
            delay: up_to(1.0),
            jitter: up_to(0.5),
            staleness: up_to(1.0),
            timer: up_to(2.0),
        }
    }

    #[test]
    fn each_lane_predicts_what_plain_arithmetic_does() {
        let random = &mut Pcg64Mcg::seed_from_u64(1);
        for _ in 0..50 {
            let legs: VecDeque<Leg> = (0..10).map(|_| random_leg(random)).collect();
            let consumers = from_fn(|_| random.random_bool(0.8).then(|| random_consumer(random)));
            let mut misses: [Vec<f32>; LANES] = Default::default();
            predict(&consumers, &legs, |lane, _, miss| misses[lane].push(miss.deviations));
            for (consumer, misses) in consumers.iter().zip(misses) {
                let plain = consumer.map_or(Vec::new(), |consumer| plain_misses(&consumer, &legs));
                assert_eq!(misses.len(), plain.len());
                let agree = misses.iter().zip(&plain).all(|(a, b)| (a - b).abs() < 1e-3);
                assert!(agree, "{consumer:?}: {misses:?} against {plain:?}");
            }
        }
    }

    #[test]
    fn a_batch_pays_for_one_poll() {
        let consumer = Consumer { costs: [0.1; TOPICS], poll: 0.5, ..Consumer::default() };
        assert_eq!(miss(consumer, 1.5), 0.0);
    }
}
