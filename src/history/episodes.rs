//! Turns a group's busy episodes into processing times.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::cost::Measured;
use super::stretch::{Busy, Stretch, Work};
use super::worker::Lap;
use crate::model::Name;
use crate::model::facts::Basis;
use crate::model::time::{DAY, MINUTE, Seconds, Time};

/// An episode needs several commits, so that each has been checked against the others.
const FEWEST_COMMITS: u32 = 3;
/// Evidence with wider bounds than this is not worth a figure.
const WIDEST_SLACK: f64 = 0.35;
const FEWEST_MESSAGES: f64 = 20.0;
/// The client's own overhead is in the measurement, so the bounds are never narrower than this.
const NARROWEST: f64 = 0.02;
/// Standard deviations allowed for, if costs vary as much as exponential ones do.
const SIGMAS: f64 = 3.0;
/// A queue that comes of chance comes of slow messages, so an episode tends to be this many standard
/// deviations slower than the mean. Unlike chance itself, that does not even out over many.
const SELECTION: f64 = 1.0;
/// Episodes that end this close to the newest are other members in the same backlog.
const TOGETHER: Seconds = 2.0 * MINUTE;
/// A member that is this many times off the median is sick or skipping, and does not speak for all.
const ODD_MEMBER: f64 = 1.5;
/// An earlier episode adds precision only if its cost is this close; otherwise the cost has changed.
const SAME_COST: f64 = 0.05;
const HALF_LIFE: Seconds = DAY;
/// Rounds of narrowing each topic's bounds by the others'. It settles in a few.
const ROUNDS: usize = 12;
/// Bounds further apart than this ratio have no middle worth calling an estimate.
const ESTIMABLE: f64 = 1.6;

/// Episodes, added up.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Pool {
    pub busy: Busy,
    pub work: Work,
    pub end: Time,
    crew: u32,
    /// The standard deviations of the episodes, in messages, added up.
    #[serde(default)]
    deviations: f64,
}

impl Pool {
    fn of(episodes: &[&Stretch]) -> Pool {
        let mut pool = Pool::default();
        episodes.iter().for_each(|episode| pool.add(episode, 1.0));
        pool
    }

    fn add(&mut self, episode: &Stretch, weight: f64) {
        self.busy.add(episode.busy(), weight);
        self.work.add_all(&episode.work, weight);
        self.deviations += episode.work.total().sqrt() * weight;
        if episode.end >= self.end {
            (self.end, self.crew) = (episode.end, episode.crew);
        }
    }

    fn cost(&self) -> Seconds {
        self.busy.likely / self.work.total()
    }

    fn telling(&self) -> bool {
        self.busy.slack() <= WIDEST_SLACK && self.work.total() >= FEWEST_MESSAGES
    }

    /// The seconds that this work takes on average, as opposed to those that it took this time.
    pub fn expected(&self) -> Busy {
        let Busy { least, likely, most } = self.busy;
        let chance = SIGMAS / self.work.total().sqrt();
        let selection = SELECTION * self.deviations / self.work.total();
        Busy {
            least: (least / (1.0 + chance.max(selection))).min(likely * (1.0 - NARROWEST)),
            likely,
            most: (most / (1.0 - chance.min(0.9))).max(likely * (1.0 + NARROWEST)),
        }
    }

    fn agrees_with(&self, other: &Pool) -> bool {
        let chance = SIGMAS * (1.0 / self.work.total() + 1.0 / other.work.total()).sqrt();
        let sampling = (self.busy.slack() + other.busy.slack()) / 2.0;
        (other.cost() / self.cost()).ln().abs() <= SAME_COST.max(sampling) + chance
    }

    /// Whether a worker has since done more of every topic than this evidence allows.
    pub fn ruled_out_by(&self, lap: &Lap) -> bool {
        let times = self.work.0.iter().map(|(topic, messages)| lap.work.of(topic) / messages);
        times.fold(f64::INFINITY, f64::min) * self.expected().least > lap.seconds
    }
}

/// The episodes that can be used, newest first.
pub fn usable<'a>(episodes: impl Iterator<Item = &'a Stretch>) -> Vec<&'a Stretch> {
    let mut usable: Vec<_> = episodes.filter(|episode| episode.commits >= FEWEST_COMMITS).collect();
    usable.sort_by(|a, b| b.end.0.total_cmp(&a.end.0));
    usable
}

/// The cost of each topic that the episodes show.
pub fn measure(episodes: &[&Stretch]) -> BTreeMap<Name, Measured> {
    let mut alone: BTreeMap<&Name, Vec<&Stretch>> = BTreeMap::new();
    for episode in episodes {
        if let Some(topic) = episode.work.only() {
            alone.entry(topic).or_default().push(episode);
        }
    }
    let mut costs = separate(episodes);
    for (topic, episodes) in alone {
        let Some(pool) = pool(&episodes) else { continue };
        if costs.get(topic).is_none_or(|mixed| mixed.estimate.is_none() || mixed.time <= pool.end) {
            let (Busy { least, likely, most }, messages) = (pool.expected(), pool.work.total());
            let bounds = (least / messages, Some(likely / messages), most / messages);
            costs.insert(topic.clone(), measured(bounds, &pool));
        }
    }
    costs
}

/// What the latest backlog showed of a group whose workers divide their time between topics.
pub fn latest_mix(episodes: &[&Stretch]) -> Option<Pool> {
    let newest = episodes.first()?.end;
    let recent = episodes.iter().take_while(|episode| newest - episode.end <= 3.0 * TOGETHER);
    Some(Pool::of(&recent.copied().collect::<Vec<_>>()))
        .filter(|pool| pool.telling() && pool.work.0.len() > 1)
}

fn measured(
    (lower, estimate, upper): (Seconds, Option<Seconds>, Seconds),
    pool: &Pool,
) -> Measured {
    Measured { basis: Basis::Backlog, lower, estimate, upper, time: pool.end, crew: pool.crew }
}

/// The newest backlog that says something, sharpened by all earlier ones that agree with it.
fn pool(episodes: &[&Stretch]) -> Option<Pool> {
    let episodes =
        &episodes[episodes.iter().position(|episode| episode.busy().slack() <= WIDEST_SLACK)?..];
    let newest = episodes[0];
    let together =
        |episode: &&&Stretch| newest.end - episode.end <= TOGETHER && episode.crew == newest.crew;
    let (latest, earlier) = episodes.split_at(episodes.iter().take_while(together).count());
    let mut pool = Pool::of(&without_odd_ones(latest));
    for episode in earlier {
        if pool.agrees_with(&Pool::of(&[episode])) && episode.busy().slack() <= WIDEST_SLACK {
            pool.add(episode, 0.5_f64.powf((newest.end - episode.end) / HALF_LIFE));
        }
    }
    pool.telling().then_some(pool)
}

fn without_odd_ones<'a>(episodes: &[&'a Stretch]) -> Vec<&'a Stretch> {
    let telling = episodes.iter().filter(|episode| episode.busy().slack() <= WIDEST_SLACK);
    let mut pools: Vec<(&Stretch, Pool)> =
        telling.map(|episode| (*episode, Pool::of(&[episode]))).collect();
    pools.sort_by(|(_, a), (_, b)| a.cost().total_cmp(&b.cost()));
    let median = pools[(pools.len() - 1) / 2].1.clone();
    let usual = |pool: &Pool| {
        (pool.cost() / median.cost()).ln().abs() <= ODD_MEMBER.ln() || pool.agrees_with(&median)
    };
    pools.iter().filter(|(_, pool)| usual(pool)).map(|(episode, _)| *episode).collect()
}

/// Each episode says that its messages, at their topics' costs, add up to its seconds. Where the mix
/// varies, that pins the costs down; where it doesn't, only upper bounds are left. Older episodes
/// are taken in for as long as some set of costs fits them all.
fn separate(episodes: &[&Stretch]) -> BTreeMap<Name, Measured> {
    let pools: Vec<Pool> =
        episodes.iter().map(|episode| Pool::of(&[episode])).filter(Pool::telling).collect();
    if pools.iter().all(|pool| pool.work.only().is_some()) {
        return BTreeMap::new();
    }
    let counts = std::iter::successors(Some(pools.len()), |count| (*count > 1).then(|| count / 2));
    let bounds = counts.filter_map(|count| narrow(&pools[..count])).next().unwrap_or_default();
    let measure = |(topic, (lower, upper)): (&Name, (Seconds, Seconds))| {
        let estimate = (upper <= lower * ESTIMABLE).then(|| (lower + upper) / 2.0);
        let newest = pools.iter().find(|pool| pool.work.of(topic) > 0.0)?;
        Some((topic.clone(), measured((lower, estimate, upper), newest)))
    };
    bounds.into_iter().filter_map(measure).collect()
}

/// `None` if no costs fit all the pools.
fn narrow(pools: &[Pool]) -> Option<BTreeMap<&Name, (Seconds, Seconds)>> {
    let mut bounds: BTreeMap<&Name, (Seconds, Seconds)> = BTreeMap::new();
    for pool in pools {
        for (topic, messages) in &pool.work.0 {
            // The mean of a topic's few messages may be well below that of all its messages.
            let upper = pool.expected().most / messages * (1.0 + SIGMAS / messages.sqrt());
            let (_, least_upper) = bounds.entry(topic).or_insert((0.0, upper));
            *least_upper = least_upper.min(upper);
        }
    }
    for pool in std::iter::repeat_n(pools, ROUNDS).flatten() {
        let busy = pool.expected();
        let (least, most) =
            pool.work.0.iter().fold((0.0, 0.0), |(least, most), (topic, messages)| {
                (least + bounds[topic].0 * messages, most + bounds[topic].1 * messages)
            });
        for (topic, messages) in
            pool.work.0.iter().filter(|(_, messages)| *messages >= FEWEST_MESSAGES)
        {
            let (lower, upper) = bounds[topic];
            let chance = 1.0 + SIGMAS / messages.sqrt();
            let others = (least - lower * messages, most - upper * messages);
            let lower = lower.max((busy.least - others.1) / messages / chance);
            let upper = upper.min((busy.most - others.0) / messages * chance);
            if lower > upper {
                return None;
            }
            bounds.insert(topic, (lower, upper));
        }
    }
    Some(bounds)
}
