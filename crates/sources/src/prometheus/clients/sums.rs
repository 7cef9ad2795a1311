//! Adds up the series of a group's threads, for each moment.

use std::collections::BTreeMap;

use partwise_core::model::Name;
use partwise_core::model::client_metrics::{BusyReading, ClientMetric, ClientMetrics};
use partwise_core::model::time::{Seconds, Time};

use crate::prometheus::series::Series;

/// What a series measures.
#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub group: &'a Name,
    pub metric: ClientMetric,
    /// Empty for all of the group's topics.
    pub topic: &'a str,
}

/// By the time in milliseconds, and by group.
#[derive(Default)]
pub struct Sums(BTreeMap<i64, BTreeMap<Name, GroupSums>>);

#[derive(Default)]
struct GroupSums {
    readings: Vec<BusyReading>,
    /// Of its Spring listeners and of its consumers, each a second.
    calls: f64,
    commits: f64,
}

impl Sums {
    /// Adds a series that is one thread's busy share.
    pub fn add_share(&mut self, Key { group, metric, topic }: Key, series: &Series) {
        let topic = (!topic.is_empty()).then(|| Name::from(topic));
        self.add(group, series, |sums, share| {
            match sums.readings.iter_mut().find(|it| it.metric == metric && it.topic == topic) {
                Some(reading) => {
                    reading.busy += share;
                    reading.threads += 1;
                }
                None => sums.readings.push(BusyReading {
                    metric,
                    topic: topic.clone(),
                    busy: share,
                    threads: 1,
                    calls_and_commits: None,
                }),
            }
        });
    }

    pub fn add_calls(&mut self, group: &Name, series: &Series) {
        self.add(group, series, |sums, rate| sums.calls += rate);
    }

    pub fn add_commits(&mut self, group: &Name, series: &Series) {
        self.add(group, series, |sums, rate| sums.commits += rate);
    }

    fn add(&mut self, group: &Name, series: &Series, add: impl Fn(&mut GroupSums, f64)) {
        for point in series.points.iter().filter(|point| point.value.is_finite()) {
            let moment = self.0.entry((point.time.0 * 1e3).round() as i64).or_default();
            add(moment.entry(group.clone()).or_default(), point.value.max(0.0));
        }
    }

    /// Each sum is a mean over `seconds`.
    pub fn finish(self, seconds: Seconds) -> Vec<ClientMetrics> {
        let metrics = |(millis, groups): (i64, BTreeMap<Name, GroupSums>)| {
            let groups = groups.into_iter().filter(|(_, sums)| !sums.readings.is_empty());
            let groups = groups.map(|(name, sums)| (name, sums.into_readings())).collect();
            ClientMetrics { time: Time(millis as f64 / 1e3), seconds, groups }
        };
        self.0.into_iter().map(metrics).filter(|metrics| !metrics.groups.is_empty()).collect()
    }
}

impl GroupSums {
    /// Any Spring listener may take batches, so each reading of the timer carries the group's counts.
    fn into_readings(mut self) -> Vec<BusyReading> {
        for timer in self.readings.iter_mut().filter(|it| it.metric == ClientMetric::SpringTimer) {
            timer.calls_and_commits = Some((self.calls, self.commits));
        }
        self.readings
    }
}
