//! Finds the points that a likelihood leaves plausible, with a population of walkers that step along
//! each other's differences (ter Braak's differential evolution Markov chain). It follows the
//! ridges along which work, polls and delays stand in for each other, and needs no derivatives.

use std::array::from_fn;

use rand::RngExt;
use rand_pcg::Pcg64Mcg;

use super::queue::LANES;
use crate::cost::params::probe::TEMPERATURE;

const WALKERS: usize = 24;
/// Rounds at the final temperature: first to spread out, and then to be kept.
const SETTLING: usize = 8;
const KEPT: usize = 14;
const MOST_ROUNDS: usize = 150;
/// While the middle walker scores this many temperatures below the best, they are still gathering.
const GATHERED: f32 = 5.0;
/// One walker on a narrow peak would keep the others too hot to stay on it. So once they have come no
/// closer for this many rounds, the temperature is lowered by a further factor in each.
const PATIENCE: usize = 20;
const COOLING: f32 = 0.95;
/// A walker this many temperatures below the best is stuck, and joins another.
const STUCK: f32 = 12.0;

#[derive(Debug, Clone, Copy)]
pub struct Walker<const N: usize> {
    pub point: [f32; N],
    pub score: f32,
}

impl<const N: usize> Walker<N> {
    fn unscored(point: [f32; N]) -> Walker<N> {
        Walker { point, score: f32::MIN }
    }
}

/// What is searched.
pub trait Likelihood<const N: usize> {
    type Candidate: Copy;

    /// What the point stands for. `None` if it is out of bounds.
    fn candidate(&self, point: &[f32; N]) -> Option<Self::Candidate>;

    /// Their log-likelihoods. One takes as long as all.
    fn scores(&self, candidates: &[Option<Self::Candidate>; LANES]) -> [f32; LANES];
}

/// Scores up to `LANES` walkers, each with what its point stands for.
fn score<const N: usize, L: Likelihood<N>>(
    walkers: &mut [(L::Candidate, &mut Walker<N>)],
    likelihood: &L,
) {
    let candidates = from_fn(|lane| walkers.get(lane).map(|(candidate, _)| *candidate));
    for ((_, walker), score) in walkers.iter_mut().zip(likelihood.scores(&candidates)) {
        walker.score = if score.is_finite() { score } else { f32::MIN };
    }
}

/// The population, which starts each search from where the last one left it.
#[derive(Debug, Default)]
pub struct Search<const N: usize> {
    walkers: Vec<Walker<N>>,
}

impl<const N: usize> Search<N> {
    /// Returns a sample of the plausible points, which is empty if the walkers never gathered.
    pub fn run(
        &mut self,
        mut guess: impl FnMut(&mut Pcg64Mcg) -> [f32; N],
        likelihood: &impl Likelihood<N>,
        random: &mut Pcg64Mcg,
    ) -> Vec<Walker<N>> {
        self.walkers.iter_mut().for_each(|walker| *walker = Walker::unscored(walker.point));
        self.walkers.resize_with(WALKERS, || Walker::unscored(guess(random)));
        let walkers = self.walkers.iter_mut();
        let in_bounds = walkers.filter_map(|it| Some((likelihood.candidate(&it.point)?, it)));
        in_bounds.collect::<Vec<_>>().chunks_mut(LANES).for_each(|some| score(some, likelihood));
        let (mut sample, mut cool_rounds) = (Vec::new(), 0);
        let (mut lowest_heat, mut stalled, mut cooled) = (f32::INFINITY, 0, 1.0);
        for _ in 0..MOST_ROUNDS {
            self.walkers.sort_by(|a, b| b.score.total_cmp(&a.score));
            let (best, middle) = (self.walkers[0].score, self.walkers[WALKERS / 2].score);
            let heat = (best - middle) / GATHERED;
            (lowest_heat, stalled) =
                if heat < lowest_heat { (heat, 0) } else { (lowest_heat, stalled + 1) };
            cooled *= if stalled > PATIENCE { COOLING } else { 1.0 };
            let temperature = (heat * cooled).max(TEMPERATURE);
            let is_stuck = |walker: &Walker<N>| walker.score < best - STUCK * temperature;
            let moves = from_fn(|index| Stride::new(index, is_stuck(&self.walkers[index]), random));
            self.make(&moves, temperature, likelihood);
            cool_rounds += usize::from(heat <= TEMPERATURE);
            if cool_rounds > SETTLING && heat <= TEMPERATURE {
                sample.extend(self.walkers.iter().filter(|walker| walker.score > f32::MIN));
            }
            if cool_rounds == SETTLING + KEPT {
                return sample;
            }
        }
        Vec::new()
    }

    /// Makes the moves in turn. The points of the next few are scored together, as if none before them
    /// were accepted. Most are not, and only a move that depends on one that is has to be scored again.
    fn make(
        &mut self,
        moves: &[Stride<N>; WALKERS],
        temperature: f32,
        likelihood: &impl Likelihood<N>,
    ) {
        let mut ahead = [Walker::unscored([f32::NAN; N]); WALKERS];
        for (index, step) in moves.iter().enumerate() {
            let mut wanted = ahead[index..].iter_mut().zip(&moves[index..]).map(|(new, step)| {
                let point = step.point(&self.walkers);
                if new.point == point {
                    return None;
                }
                *new = Walker::unscored(point);
                Some((likelihood.candidate(&point)?, new))
            });
            if let Some(first) = wanted.next().flatten() {
                let next = std::iter::once(first).chain(wanted.flatten());
                score(&mut next.take(LANES).collect::<Vec<_>>(), likelihood);
            }
            let (old, new) = (self.walkers[step.start], ahead[index]);
            let is_accepted = new.score - old.score > temperature * step.luck;
            self.walkers[index] = if is_accepted { new } else { old };
        }
    }
}

/// One walker's step along the difference of two others, in all coordinates or in some.
struct Stride<const N: usize> {
    /// The walker itself, or the one that it joins if it is stuck.
    start: usize,
    along: [usize; 2],
    length: f32,
    /// For each coordinate that moves, a factor close to 1.
    factors: [Option<f32>; N],
    /// The step is accepted if the score gains more than so many temperatures. It is negative.
    luck: f32,
}

impl<const N: usize> Stride<N> {
    fn new(index: usize, is_stuck: bool, random: &mut Pcg64Mcg) -> Stride<N> {
        let start = if is_stuck { random.random_range(0..WALKERS / 2) } else { index };
        let first = random.random_range(1..WALKERS);
        let second = 1 + (first - 1 + random.random_range(1..WALKERS - 1)) % (WALKERS - 1);
        let along = [first, second].map(|ahead| (index + ahead) % WALKERS);
        let share: f32 = if random.random() { 1.0 } else { 0.3 };
        let length = random.random_range(0.5..2.0) / (share * N as f32).sqrt();
        let factors = from_fn(|_| {
            let moves = random.random::<f32>() < share;
            moves.then_some(random.random_range(0.95..1.05))
        });
        Stride { start, along, length, factors, luck: random.random::<f32>().ln() }
    }

    fn point(&self, walkers: &[Walker<N>]) -> [f32; N] {
        let [from, to] = self.along.map(|index| &walkers[index].point);
        from_fn(|axis| {
            let step = |factor| (to[axis] - from[axis]) * self.length * factor;
            walkers[self.start].point[axis] + self.factors[axis].map_or(0.0, step)
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    impl<const N: usize, F: Fn(&[f32; N]) -> Option<f32>> Likelihood<N> for F {
        type Candidate = f32;

        fn candidate(&self, point: &[f32; N]) -> Option<f32> {
            self(point)
        }

        fn scores(&self, scores: &[Option<f32>; LANES]) -> [f32; LANES] {
            scores.map(Option::unwrap_or_default)
        }
    }

    #[test]
    fn it_finds_a_narrow_ridge_from_afar_and_spreads_along_it() {
        let random = &mut Pcg64Mcg::seed_from_u64(1);
        let score = |[x, y]: &[f32; 2]| Some(-((x - 3.0).powi(2) + ((x - y) / 0.01).powi(2)) / 2.0);
        let guess = |random: &mut Pcg64Mcg| [(); 2].map(|()| random.random_range(-50.0..50.0));
        let mut searches: [Search<2>; 20] = Default::default();
        // A first sample is still closing in, which errs on the wide side.
        for most_variance in [4.0, 2.0] {
            let runs = searches.iter_mut().flat_map(|search| search.run(guess, &score, random));
            let off: Vec<f32> = runs.map(|walker| walker.point[0] - 3.0).collect();
            let mean = |of: fn(&f32) -> f32| off.iter().map(of).sum::<f32>() / off.len() as f32;
            let variance = mean(|x| x * x) / TEMPERATURE;
            assert!(
                mean(|x| *x).abs() < 0.3 && (0.7..most_variance).contains(&variance),
                "{variance}"
            );
        }
    }

    #[test]
    fn all_join_a_walker_that_is_alone_on_a_narrow_peak() {
        let random = &mut Pcg64Mcg::seed_from_u64(1);
        let score = |point: &[f32; 6]| {
            let squared: f32 = point.iter().map(|x| x * x).sum();
            (squared < 100.0).then(|| -20.0 * (squared + 1e-4).ln())
        };
        let mut search = Search { walkers: vec![Walker { point: [0.0; 6], score: 0.0 }] };
        let guess = |random: &mut Pcg64Mcg| [(); 6].map(|()| random.random_range(-3.0..3.0));
        let sample = search.run(guess, &score, random);
        assert!(!sample.is_empty() && sample.iter().all(|walker| walker.point[0].abs() < 0.1));
    }
}
