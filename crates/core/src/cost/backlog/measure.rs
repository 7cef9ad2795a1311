//! Turns a group's busy periods into processing times.

use std::collections::BTreeMap;

use super::mixed;
use super::total::BusyTotal;
use crate::cost::interval::CommitInterval;
use crate::cost::measured::Measured;
use crate::cost::params::backlog::*;
use crate::model::Name;

/// The busy periods that can be used, newest first.
pub fn usable<'a>(periods: impl Iterator<Item = &'a CommitInterval>) -> Vec<&'a CommitInterval> {
    let mut usable: Vec<_> = periods.filter(|period| period.commits >= FEWEST_COMMITS).collect();
    usable.sort_by(|a, b| b.end.0.total_cmp(&a.end.0));
    usable
}

/// The time of each topic that the busy periods show.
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
        let says_less =
            |mixed: &Measured| mixed.bounds.estimate.is_none() || mixed.time <= pool.end;
        if costs.get(topic).is_none_or(says_less) {
            let bounds = pool.expected().map(|seconds| seconds / pool.work.total());
            costs.insert(topic.clone(), pool.shows(bounds));
        }
    }
    costs
}

/// What the latest backlog showed of a group whose workers divide their time between topics.
pub fn latest_mix(periods: &[&CommitInterval]) -> Option<BusyTotal> {
    let newest = periods.first()?.end;
    let recent = periods.iter().take_while(|period| newest - period.end <= 3.0 * TOGETHER);
    Some(BusyTotal::of(&recent.copied().collect::<Vec<_>>()))
        .filter(|pool| pool.is_telling() && pool.work.topics().len() > 1)
}

/// The newest backlog that says something, sharpened by all earlier ones that agree with it.
fn pool(periods: &[&CommitInterval]) -> Option<BusyTotal> {
    let periods =
        &periods[periods.iter().position(|period| period.busy().slack() <= WIDEST_SLACK)?..];
    let newest = periods[0];
    let together = |period: &&&CommitInterval| {
        newest.end - period.end <= TOGETHER && period.worker_count == newest.worker_count
    };
    let (latest, earlier) = periods.split_at(periods.iter().take_while(together).count());
    let mut pool = BusyTotal::of(&without_odd_ones(latest));
    for period in earlier {
        if pool.agrees_with(&BusyTotal::of(&[period])) && period.busy().slack() <= WIDEST_SLACK {
            pool.add(period, 0.5_f64.powf((newest.end - period.end) / HALF_LIFE));
        }
    }
    pool.is_telling().then_some(pool)
}

fn without_odd_ones<'a>(periods: &[&'a CommitInterval]) -> Vec<&'a CommitInterval> {
    let telling = periods.iter().filter(|period| period.busy().slack() <= WIDEST_SLACK);
    let mut pools: Vec<(&CommitInterval, BusyTotal)> =
        telling.map(|period| (*period, BusyTotal::of(&[period]))).collect();
    pools.sort_by(|(_, a), (_, b)| a.seconds_each().total_cmp(&b.seconds_each()));
    let median = pools[(pools.len() - 1) / 2].1.clone();
    let usual = |pool: &BusyTotal| {
        (pool.seconds_each() / median.seconds_each()).ln().abs() <= ODD_MEMBER.ln()
            || pool.agrees_with(&median)
    };
    pools.iter().filter(|(_, pool)| usual(pool)).map(|(period, _)| *period).collect()
}

/// Each busy period says that its messages, at their topics' times, add up to its seconds. Where the mix
/// varies, that pins the times down; where it doesn't, only upper bounds are left. Older busy periods
/// are taken in for as long as some set of times fits them all.
fn separate(periods: &[&CommitInterval]) -> BTreeMap<Name, Measured> {
    let pools: Vec<BusyTotal> = periods
        .iter()
        .map(|period| BusyTotal::of(&[period]))
        .filter(BusyTotal::is_telling)
        .collect();
    if pools.iter().all(|pool| pool.work.only().is_some()) {
        return BTreeMap::new();
    }
    let counts = std::iter::successors(Some(pools.len()), |count| (*count > 1).then(|| count / 2));
    counts.filter_map(|count| mixed::narrow(&pools[..count])).next().unwrap_or_default()
}
