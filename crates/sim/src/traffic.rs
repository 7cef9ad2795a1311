//! How a topic's rate moves: daily and weekly cycles, growth and surges.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use partwise_core::model::time::{DAY, HOUR, Seconds, Time};

/// The daily cycle is highest at this time of the UTC day.
pub const BUSIEST: Seconds = 14.0 * HOUR;

/// Times are seconds from the start of the simulation.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Traffic {
    /// Messages a second at the start, as a weekday's mean.
    pub rate: f64,
    /// The share by which the rate swings above and below its mean each day.
    pub daily_swing: f64,
    /// The share by which Saturday and Sunday are quieter.
    pub weekend_dip: f64,
    /// The share of `rate` that each day from `grows_from` adds.
    pub daily_growth: f64,
    pub grows_from: Seconds,
    pub surges: Vec<Surge>,
}

/// A span in which the rate is multiplied.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Surge {
    pub at: Seconds,
    pub lasts: Seconds,
    pub every: Option<Seconds>,
    pub factor: f64,
}

impl Surge {
    /// Whether it is on at `now`, and when that changes.
    fn state(&self, now: Seconds) -> (bool, Seconds) {
        if now < self.at {
            return (false, self.at);
        }
        let began =
            self.every.map_or(self.at, |every| self.at + ((now - self.at) / every).floor() * every);
        if now < began + self.lasts {
            (true, began + self.lasts)
        } else {
            (false, self.every.map_or(f64::INFINITY, |every| began + every))
        }
    }
}

impl Traffic {
    pub fn steady(rate: f64) -> Traffic {
        Traffic { rate, ..Traffic::default() }
    }

    /// Messages a second, `now` seconds into a simulation that started at `start`.
    pub fn rate_at(&self, start: Time, now: Seconds) -> f64 {
        let time = start + now;
        let daily = 1.0 + self.daily_swing * (TAU * (time.0 - BUSIEST) / DAY).cos();
        // The epoch fell on a Thursday.
        let weekend = matches!(time.day().rem_euclid(7), 2 | 3);
        let weekly = if weekend { 1.0 - self.weekend_dip } else { 1.0 };
        let surging = self.surges.iter().filter(|surge| surge.state(now).0);
        let surge: f64 = surging.map(|surge| surge.factor).product();
        let growth = 1.0 + self.daily_growth * (now - self.grows_from).max(0.0) / DAY;
        self.rate * daily * weekly * surge * growth
    }

    /// When a surge next begins or ends.
    pub fn next_edge(&self, now: Seconds) -> Seconds {
        let edges = self.surges.iter().map(|surge| surge.state(now).1);
        edges.filter(|edge| *edge > now).fold(f64::INFINITY, f64::min)
    }
}
