//! Finds the points that a likelihood leaves plausible, with a population of walkers that step along
//! each other's differences (ter Braak's differential evolution Markov chain). It follows the
//! ridges along which work, polls and delays stand in for each other, and needs no derivatives.

use rand::RngExt;
use rand_pcg::Pcg64Mcg;

use crate::cost::params::probe::TEMPERATURE;

const WALKERS: usize = 24;
/// Rounds at the final temperature: first to spread out, and then to be kept.
const SETTLING: usize = 8;
const KEPT: usize = 14;
const MOST_ROUNDS: usize = 150;
/// While the middle walker scores this many temperatures below the best, they are still gathering.
const GATHERED: f32 = 5.0;
/// A walker this many temperatures below the best is stuck, and joins another.
const STUCK: f32 = 12.0;

#[derive(Debug, Clone, Copy)]
pub struct Walker<const N: usize> {
    pub point: [f32; N],
    pub score: f32,
}

/// The population, which starts each search from where the last one left it.
#[derive(Debug, Default)]
pub struct Search<const N: usize> {
    walkers: Vec<Walker<N>>,
}

impl<const N: usize> Search<N> {
    /// Returns a sample of the plausible points, which is empty if the walkers never gathered.
    /// `score` is the log-likelihood, or `None` for a point that is out of bounds.
    pub fn run(
        &mut self,
        mut guess: impl FnMut(&mut Pcg64Mcg) -> [f32; N],
        score: impl Fn(&[f32; N]) -> Option<f32>,
        random: &mut Pcg64Mcg,
    ) -> Vec<Walker<N>> {
        let score = |point: &[f32; N]| score(point).filter(|s| s.is_finite()).unwrap_or(f32::MIN);
        self.walkers.resize_with(WALKERS, || Walker { point: guess(random), score: 0.0 });
        self.walkers.iter_mut().for_each(|walker| walker.score = score(&walker.point));
        let (mut sample, mut cool_rounds) = (Vec::new(), 0);
        for _ in 0..MOST_ROUNDS {
            self.walkers.sort_by(|a, b| b.score.total_cmp(&a.score));
            let (best, middle) = (self.walkers[0].score, self.walkers[WALKERS / 2].score);
            let temperature = ((best - middle) / GATHERED).max(TEMPERATURE);
            for index in 0..WALKERS {
                if self.walkers[index].score < best - STUCK * temperature {
                    self.walkers[index] = self.walkers[random.random_range(0..WALKERS / 2)];
                }
                let point = self.propose(index, random);
                let new = Walker { point, score: score(&point) };
                if new.score - self.walkers[index].score > temperature * random.random::<f32>().ln()
                {
                    self.walkers[index] = new;
                }
            }
            cool_rounds += usize::from(temperature <= TEMPERATURE);
            if cool_rounds > SETTLING && temperature <= TEMPERATURE {
                sample.extend(self.walkers.iter().filter(|walker| walker.score > f32::MIN));
            }
            if cool_rounds == SETTLING + KEPT {
                return sample;
            }
        }
        Vec::new()
    }

    /// A step along the difference of two other walkers, in all coordinates or in some.
    fn propose(&self, index: usize, random: &mut Pcg64Mcg) -> [f32; N] {
        let first = random.random_range(1..WALKERS);
        let second = 1 + (first - 1 + random.random_range(1..WALKERS - 1)) % (WALKERS - 1);
        let [from, to] = [first, second].map(|ahead| self.walkers[(index + ahead) % WALKERS].point);
        let share: f32 = if random.random() { 1.0 } else { 0.3 };
        let length = random.random_range(0.5..2.0) / (share * N as f32).sqrt();
        std::array::from_fn(|axis| {
            let moves = random.random::<f32>() < share;
            let step = (to[axis] - from[axis]) * length * random.random_range(0.95..1.05);
            self.walkers[index].point[axis] + if moves { step } else { 0.0 }
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn it_finds_a_narrow_ridge_from_afar_and_spreads_along_it() {
        let random = &mut Pcg64Mcg::seed_from_u64(1);
        let score = |[x, y]: &[f32; 2]| Some(-((x - 3.0).powi(2) + ((x - y) / 0.01).powi(2)) / 2.0);
        let guess = |random: &mut Pcg64Mcg| [(); 2].map(|()| random.random_range(-50.0..50.0));
        let sample = Search::default().run(guess, score, random);
        let mean = |of: fn(f32) -> f32| {
            sample.iter().map(|walker| of(walker.point[0] - 3.0)).sum::<f32>() / sample.len() as f32
        };
        let variance = mean(|x| x * x) / TEMPERATURE;
        assert!(mean(|x| x).abs() < 0.7 && (0.5..2.0).contains(&variance), "{variance}");
    }
}
