//! Reads an exporter's offsets: as they were scraped, at coarse steps, or reduced to rates by the server.

use anyhow::Result;
use partwise_core::model::Name;
use partwise_core::model::time::{DAY, HOUR, MINUTE, Seconds, Time};

use super::api::Api;
use super::clusters;
use super::exporter::{Exporter, Members, Scope};
use super::promql::Selector;
use super::samples::{Samples, Scraped};
use super::series::Series;

/// The points that are held at a time, at 16 bytes each.
const POINTS_HELD: f64 = 2e6;

/// One exporter's series of one cluster.
#[derive(Clone)]
pub struct Offsets {
    pub exporter: &'static Exporter,
    pub selector: Selector,
    /// The usual time between two of its readings.
    pub interval: Seconds,
    /// About how many series of offsets it has.
    pub series: usize,
}

/// One group, with the topics that it reads.
#[derive(Clone, Copy)]
pub struct OneGroup<'a> {
    pub name: &'a str,
    pub topics: &'a [Name],
}

impl Offsets {
    pub fn ends(&self) -> Selector {
        let named = self.selector.named(self.exporter.end);
        self.exporter.end_matchers.map_or(named.clone(), |matchers| named.and(matchers))
    }

    /// The span whose points, one for each `step`, can be held at a time. It is a multiple of `step`.
    pub fn piece(&self, step: Seconds) -> Seconds {
        (POINTS_HELD / self.series as f64).min(DAY / step).floor().max(4.0) * step
    }

    /// The samples that the exporter took after `from` and up to `to`.
    pub fn scraped(
        &self,
        api: &mut Api,
        from: Time,
        to: Time,
        only: Option<OneGroup>,
    ) -> Result<Samples> {
        let mut found = self.read(api, only, |api, series| api.raw(series, from, to))?;
        if let Some(start) = self.exporter.start {
            found.starts = api.raw(&self.of_topics(self.selector.named(start), only), from, to)?;
        }
        Ok(Samples::new(self.exporter, found, self.interval))
    }

    /// A sample at `from` and every `step` after it, each as of a scrape shortly before.
    pub fn coarse(&self, api: &mut Api, from: Time, to: Time, step: Seconds) -> Result<Samples> {
        // A bare selector would look back for five minutes, or on VictoriaMetrics for a whole step.
        let fresh = (2.0 * self.interval).max(2.0 * MINUTE).min(step.max(self.interval));
        let found = self.read(api, None, |api, series| {
            api.range(&format!("last_over_time({})", series.over(fresh)), from, to, step)
        })?;
        Ok(Samples::new(self.exporter, found, step))
    }

    /// Each topic's messages a second, as means over about `window`. The label `topic` names it.
    pub fn rates(
        &self,
        api: &mut Api,
        from: Time,
        to: Time,
        window: Seconds,
    ) -> Result<Vec<(Name, Series)>> {
        let Exporter { topic, partition, .. } = self.exporter;
        let rate = format!("rate({})", self.ends().over(self.rate_range(window)));
        let query = match self.exporter.scope {
            // An exporter that has just started has seen only part of the window.
            Scope::Cluster => format!("max by ({topic}) (sum without ({partition}) ({rate}))"),
            // A replica that is catching up grows faster than its partition does.
            Scope::Broker => format!("sum by ({topic}) (min by ({topic}, {partition}) ({rate}))"),
        };
        let found = api.range(&query, from, to, self.rate_step(window))?;
        Ok(found.into_iter().map(|series| (series.label(topic).into(), series)).collect())
    }

    /// The range that holds scrapes a window apart. Where a reading may be older than its scrape, a
    /// longer one keeps that from making a peak.
    pub fn rate_range(&self, window: Seconds) -> Seconds {
        let least = if self.exporter.own_timer { 20.0 } else { 2.0 } * self.interval;
        window.max(least) + self.interval
    }

    /// A whole number of minutes.
    pub fn rate_step(&self, window: Seconds) -> Seconds {
        (window / 5.0 / MINUTE).floor().clamp(1.0, HOUR / MINUTE) * MINUTE
    }

    fn of_topics(&self, series: Selector, only: Option<OneGroup>) -> Selector {
        let Some(group) = only else { return series };
        series.among(self.exporter.topic, group.topics.iter().map(|topic| &**topic))
    }

    fn read(
        &self,
        api: &mut Api,
        only: Option<OneGroup>,
        ask: impl Fn(&mut Api, &Selector) -> Result<Vec<Series>>,
    ) -> Result<Scraped> {
        let mut found =
            Scraped { ends: ask(api, &self.of_topics(self.ends(), only))?, ..Scraped::default() };
        if let Some(line) = clusters::several(self.exporter, &found.ends).filter(|_| only.is_none())
        {
            return Err(api.error(line));
        }
        let Some(groups) = self.exporter.groups.as_ref().filter(|_| !found.ends.is_empty()) else {
            return Ok(found);
        };
        let named = |one: OneGroup| self.selector.among(groups.group, [one.name]);
        let selector = only.map_or_else(|| self.selector.clone(), named);
        found.progress = ask(api, &selector.named(groups.progress.metric()))?;
        if let Members::Counted(metrics) = groups.members {
            found.members = ask(api, &selector.among("__name__", metrics.iter().copied()))?;
        }
        Ok(found)
    }
}
