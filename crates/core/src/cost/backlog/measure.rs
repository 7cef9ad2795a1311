//! Turns a group's busy periods into processing times.

use std::collections::BTreeMap;

use crate::cost::interval::{Busy, CommitInterval, ThroughputWindow, Work};
use crate::cost::measured::{Kind, Measured};
use crate::cost::params::backlog::*;
use crate::history::clock::HistoryTime;
use crate::model::Name;
use crate::model::time::Seconds;

/// Busy periods, added up.
#[derive(Debug, Clone, Default)]
pub struct Pool {
    pub busy: Busy,
    pub work: Work,
    pub end: HistoryTime,
    pub worker_count: u32,
    /// The standard deviations of the busy periods, in messages, added up.
    pub deviations: f64,
}

impl Pool {
    fn of(periods: &[&CommitInterval]) -> Pool {
        let mut pool = Pool::default();
        periods.iter().for_each(|period| pool.add(period, 1.0));
        pool
    }

    fn add(&mut self, period: &CommitInterval, weight: f64) {
        self.busy += period.busy() * weight;
        self.work.add_all(&period.work, weight);
        self.deviations += period.work.total().sqrt() * weight;
        if period.end >= self.end {
            (self.end, self.worker_count) = (period.end, period.worker_count);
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
            least: (least / (1.0 + chance.hypot(selection))).min(likely * (1.0 - NARROWEST)),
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
    pub fn ruled_out_by(&self, window: &ThroughputWindow) -> bool {
        let times = self.work.beside(&window.work).map(|(_, before, since)| since / before);
        times.fold(f64::INFINITY, f64::min) * self.expected().least > window.seconds
    }
}

/// The busy periods that can be used, newest first.
pub fn usable<'a>(periods: impl Iterator<Item = &'a CommitInterval>) -> Vec<&'a CommitInterval> {
    let mut usable: Vec<_> = periods.filter(|period| period.commits >= FEWEST_COMMITS).collect();
    usable.sort_by(|a, b| b.end.0.total_cmp(&a.end.0));
    usable
}

/// The cost of each topic that the busy periods show.
pub fn measure(periods: &[&CommitInterval]) -> BTreeMap<Name, Measured> {
    let mut alone: BTreeMap<&Name, Vec<&CommitInterval>> = BTreeMap::new();
    for period in periods {
        if let Some(topic) = period.work.only() {
            alone.entry(topic).or_default().push(period);
        }
    }
    let mut costs = separate(periods);
    for (topic, periods) in alone {
        let Some(pool) = pool(&periods) else { continue };
        if costs.get(topic).is_none_or(|mixed| mixed.estimate.is_none() || mixed.time <= pool.end) {
            let (Busy { least, likely, most }, messages) = (pool.expected(), pool.work.total());
            let bounds = (least / messages, Some(likely / messages), most / messages);
            costs.insert(topic.clone(), measured(bounds, &pool));
        }
    }
    costs
}

/// What the latest backlog showed of a group whose workers divide their time between topics.
pub fn latest_mix(periods: &[&CommitInterval]) -> Option<Pool> {
    let newest = periods.first()?.end;
    let recent = periods.iter().take_while(|period| newest - period.end <= 3.0 * TOGETHER);
    Some(Pool::of(&recent.copied().collect::<Vec<_>>()))
        .filter(|pool| pool.telling() && pool.work.topics().len() > 1)
}

fn measured(
    (lower, estimate, upper): (Seconds, Option<Seconds>, Seconds),
    pool: &Pool,
) -> Measured {
    Measured {
        kind: Kind::Backlog,
        lower,
        estimate,
        upper,
        time: pool.end,
        worker_count: pool.worker_count,
    }
}

/// The newest backlog that says something, sharpened by all earlier ones that agree with it.
fn pool(periods: &[&CommitInterval]) -> Option<Pool> {
    let periods =
        &periods[periods.iter().position(|period| period.busy().slack() <= WIDEST_SLACK)?..];
    let newest = periods[0];
    let together = |period: &&&CommitInterval| {
        newest.end - period.end <= TOGETHER && period.worker_count == newest.worker_count
    };
    let (latest, earlier) = periods.split_at(periods.iter().take_while(together).count());
    let mut pool = Pool::of(&without_odd_ones(latest));
    for period in earlier {
        if pool.agrees_with(&Pool::of(&[period])) && period.busy().slack() <= WIDEST_SLACK {
            pool.add(period, 0.5_f64.powf((newest.end - period.end) / HALF_LIFE));
        }
    }
    pool.telling().then_some(pool)
}

fn without_odd_ones<'a>(periods: &[&'a CommitInterval]) -> Vec<&'a CommitInterval> {
    let telling = periods.iter().filter(|period| period.busy().slack() <= WIDEST_SLACK);
    let mut pools: Vec<(&CommitInterval, Pool)> =
        telling.map(|period| (*period, Pool::of(&[period]))).collect();
    pools.sort_by(|(_, a), (_, b)| a.cost().total_cmp(&b.cost()));
    let median = pools[(pools.len() - 1) / 2].1.clone();
    let usual = |pool: &Pool| {
        (pool.cost() / median.cost()).ln().abs() <= ODD_MEMBER.ln() || pool.agrees_with(&median)
    };
    pools.iter().filter(|(_, pool)| usual(pool)).map(|(period, _)| *period).collect()
}

/// Each busy period says that its messages, at their topics' costs, add up to its seconds. Where the mix
/// varies, that pins the costs down; where it doesn't, only upper bounds are left. Older busy periods
/// are taken in for as long as some set of costs fits them all.
fn separate(periods: &[&CommitInterval]) -> BTreeMap<Name, Measured> {
    let pools: Vec<Pool> =
        periods.iter().map(|period| Pool::of(&[period])).filter(Pool::telling).collect();
    if pools.iter().all(|pool| pool.work.only().is_some()) {
        return BTreeMap::new();
    }
    let counts = std::iter::successors(Some(pools.len()), |count| (*count > 1).then(|| count / 2));
    counts.filter_map(|count| narrow(&pools[..count])).next().unwrap_or_default()
}

/// `None` if no costs fit all the pools.
fn narrow(pools: &[Pool]) -> Option<BTreeMap<Name, Measured>> {
    // Each topic's messages, with the index of their pool.
    let mut done = Vec::with_capacity(pools.iter().map(|pool| pool.work.topics().len()).sum());
    for (index, pool) in pools.iter().enumerate() {
        done.extend(pool.work.topics().iter().map(|(topic, messages)| (topic, *messages, index)));
    }
    done.sort_by_key(|(topic, ..)| *topic);
    // Each pool's seconds, and its messages by their topic's place in `bounds`.
    let mut rows: Vec<_> = pools.iter().map(|pool| (pool.expected(), Vec::new())).collect();
    let (mut bounds, mut newest) = (Vec::new(), Vec::new());
    for of_topic in done.chunk_by(|a, b| a.0 == b.0) {
        let mut upper = f64::INFINITY;
        for &(_, messages, index) in of_topic {
            let (busy, work) = &mut rows[index];
            // The mean of a topic's few messages may be well below that of all its messages.
            upper = upper.min(busy.most / messages * (1.0 + SIGMAS / messages.sqrt()));
            work.push((bounds.len(), messages));
        }
        bounds.push((0.0, upper));
        newest.push((of_topic[0].0, &pools[of_topic[0].2]));
    }
    for (busy, work) in std::iter::repeat_n(&rows, ROUNDS).flatten() {
        let (least, most) = work.iter().fold((0.0, 0.0), |(least, most), &(place, messages)| {
            (least + bounds[place].0 * messages, most + bounds[place].1 * messages)
        });
        for &(place, messages) in work.iter().filter(|(_, messages)| *messages >= FEWEST_MESSAGES) {
            let (lower, upper): (Seconds, Seconds) = bounds[place];
            let chance = 1.0 + SIGMAS / messages.sqrt();
            let others = (least - lower * messages, most - upper * messages);
            let lower = lower.max((busy.least - others.1) / messages / chance);
            let upper = upper.min((busy.most - others.0) / messages * chance);
            if lower > upper {
                return None;
            }
            bounds[place] = (lower, upper);
        }
    }
    let measure = |((topic, pool), (lower, upper)): ((&Name, &Pool), (Seconds, Seconds))| {
        let estimate = (upper <= lower * ESTIMABLE).then(|| (lower + upper) / 2.0);
        (topic.clone(), measured((lower, estimate, upper), pool))
    };
    Some(newest.into_iter().zip(bounds).map(measure).collect())
}
