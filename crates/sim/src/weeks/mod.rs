//! Five weeks of groups with habits, drawn by seed, with a change of the clocks and incidents at random hours.
//!
//! Only when a group reads matters here, so there are no workers: a running group takes a fixed number
//! of messages in each step. That makes weeks cheap.

mod group;
mod schedule;
#[cfg(feature = "test-support")]
pub mod score;

use partwise_core::model::observation::{Broker, Sample};
use partwise_core::model::past::Past;
use partwise_core::model::time::{DAY, HOUR, MINUTE, Seconds};
use strum::VariantArray;

pub use self::group::{Fault, Group, Incident};
use self::schedule::Kind;
use crate::Random;
use crate::watch::START;

pub const LENGTH: Seconds = 35.0 * DAY;
/// Between two samples.
pub const STEP: Seconds = 2.5 * MINUTE;

pub struct Weeks {
    pub groups: Vec<Group>,
    now: Seconds,
    /// When the clocks change, and by how much.
    clocks_change: (Seconds, Seconds),
    /// How far local time is ahead of UTC at first.
    zone: Seconds,
}

impl Weeks {
    pub fn draw(seed: u64) -> Weeks {
        let random = &mut Random::new(seed);
        let zone = random.between(-8.0, 9.0).floor() * HOUR;
        let sunday = (7.0 * random.between(0.0, 4.0).floor() + 6.0) * DAY + 2.0 * HOUR - zone;
        let by = if random.between(0.0, 1.0) < 0.5 { HOUR } else { -HOUR };
        let groups = Kind::VARIANTS.iter().map(|kind| Group::draw(*kind, zone, random.fork()));
        Weeks { groups: groups.collect(), now: 0.0, clocks_change: (sunday, by), zone }
    }

    /// What an import brings at the start: the habits that five weeks are too short to show.
    pub fn past(&self) -> Past {
        let topics =
            self.groups.iter().filter_map(|group| Some((group.name.clone(), group.past()?)));
        Past { time: START, from: START, to: START, window: 5.0 * MINUTE, topics: topics.collect() }
    }
}

impl Iterator for Weeks {
    type Item = Sample;

    fn next(&mut self) -> Option<Sample> {
        if self.now >= LENGTH {
            return None;
        }
        let (changes_at, by) = self.clocks_change;
        let local = self.now + self.zone + if self.now >= changes_at { by } else { 0.0 };
        let (mut topics, mut groups) = (Vec::new(), Vec::new());
        for group in &mut self.groups {
            group.step(self.now, local);
            topics.extend(group.topics());
            groups.extend(group.samples());
        }
        let sample = Sample {
            time: START + self.now,
            brokers: vec![Broker { id: 1, rack: None }],
            topics: topics.into_iter().collect(),
            groups: groups.into_iter().collect(),
            ..Sample::default()
        };
        self.now += STEP;
        Some(sample)
    }
}
