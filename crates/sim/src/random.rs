//! The simulation's source of chance.

use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, Gamma, Poisson};
use rand_pcg::Pcg64Mcg;

#[derive(Debug, Clone)]
pub struct Random(Pcg64Mcg);

impl Random {
    pub fn new(seed: u64) -> Random {
        Random(Pcg64Mcg::seed_from_u64(seed))
    }

    /// A stream of its own, so that one part of a simulation does not disturb another's draws.
    pub fn fork(&mut self) -> Random {
        Random::new(self.0.random())
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.0.random::<f64>()
    }

    /// With a mean of 1.
    pub fn exponential(&mut self) -> f64 {
        self.0.sample(Exp1)
    }

    /// The sum of `count` exponential draws.
    pub fn exponentials(&mut self, count: f64) -> f64 {
        Gamma::new(count, 1.0).map_or(count, |gamma| self.0.sample(gamma))
    }

    pub fn poisson(&mut self, mean: f64) -> i64 {
        Poisson::new(mean).map_or(0, |poisson| self.0.sample::<f64, _>(poisson) as i64)
    }
}
