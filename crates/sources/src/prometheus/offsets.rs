//! Reads an exporter's offsets: as they were scraped, at coarse steps, or reduced to rates by the server.

use std::collections::BTreeSet;

use anyhow::Result;
use partwise_core::model::Name;
use partwise_core::model::observation::Sample;
use partwise_core::model::time::{DAY, HOUR, MINUTE, Seconds, Time};

use super::api::Api;
use super::exporter::{CLIENT_ID, Exporter, GroupSource, Members, Scope};
use super::promql::Selector;
use super::samples::{Known, Samples, Scraped};
use super::series::Series;
use super::{clusters, excursions};

/// The points that are held at a time, at 16 bytes each.
const POINTS_HELD: f64 = 2e6;
/// End offsets are read this share of a piece beyond its end, to see whether a leap comes back. They are
/// read as far before its start, up to [`LOOK_BACK`], to see whether it starts in a dip.
const LOOK_AHEAD: f64 = 0.25;
const LOOK_BACK: Seconds = HOUR;

/// The series of one cluster, which are read from the oldest to the newest.
pub struct Offsets {
    pub exporter: &'static Exporter,
    pub groups: GroupSource,
    pub selector: Selector,
    /// The usual time between two readings.
    pub interval: Seconds,
    /// The last scrape.
    pub last: Time,
    /// About how many series of offsets there are.
    pub series: usize,
    /// The exporter's labels that Prometheus has renamed to `exported_…`, as the scrape target has them too.
    renamed: BTreeSet<&'static str>,
    known: Known,
}

/// One group, with the topics that it reads.
#[derive(Clone, Copy)]
pub struct OneGroup<'a> {
    pub name: &'a str,
    pub topics: &'a [Name],
}

/// Which points to fetch of each series.
#[derive(Clone, Copy)]
struct Span {
    from: Time,
    to: Time,
    /// `None` for every scrape after `from`. Otherwise a point at `from`, and at each step after it.
    step: Option<Seconds>,
}

impl Offsets {
    pub(super) fn new(
        exporter: &'static Exporter,
        groups: GroupSource,
        selector: Selector,
    ) -> Offsets {
        Offsets {
            exporter,
            groups,
            selector,
            interval: MINUTE,
            last: Time::default(),
            series: 1,
            renamed: BTreeSet::new(),
            known: Known::default(),
        }
    }

    pub fn ends(&self) -> Selector {
        self.metric(self.exporter.end, self.exporter.end_matchers)
    }

    pub fn progress(&self) -> Selector {
        self.metric(self.groups.progress.metric(), self.groups.exporter.groups.matchers)
    }

    fn metric(&self, name: &str, matchers: Option<&str>) -> Selector {
        let named = self.selector.named(name);
        matchers.map_or(named.clone(), |matchers| named.and(matchers))
    }

    /// The span whose points, one for each `step`, can be held at a time. It is a multiple of `step`.
    pub fn piece(&self, step: Seconds) -> Seconds {
        (POINTS_HELD / self.series as f64).min(DAY / step).floor().max(4.0) * step
    }

    /// The samples that the exporter took after `from` and up to `to`.
    pub fn scraped(&mut self, api: &mut Api, from: Time, to: Time) -> Result<Samples<'_>> {
        let found = self.read(api, Span { from, to, step: None }, None)?;
        Ok(Samples::new((self.exporter, self.groups), found, self.interval, &mut self.known))
    }

    /// The same for one group alone. It may be asked for any span, whatever has been read before.
    pub fn scraped_of(
        &mut self,
        api: &mut Api,
        (from, to): (Time, Time),
        group: OneGroup,
    ) -> Result<Vec<Sample>> {
        let found = self.read(api, Span { from, to, step: None }, Some(group))?;
        let known = &mut Known::default();
        Ok(Samples::new((self.exporter, self.groups), found, self.interval, known).collect())
    }

    /// A sample at `from` and every `step` after it, each as of a scrape shortly before.
    pub fn coarse(
        &mut self,
        api: &mut Api,
        from: Time,
        to: Time,
        step: Seconds,
    ) -> Result<Vec<Sample>> {
        let found = self.read(api, Span { from, to, step: Some(step) }, None)?;
        Ok(Samples::new((self.exporter, self.groups), found, step, &mut self.known).collect())
    }

    /// Each topic's messages a second, as means over about `window`.
    pub fn rates(
        &self,
        api: &mut Api,
        from: Time,
        to: Time,
        window: Seconds,
    ) -> Result<Vec<(Name, Series)>> {
        let (topic, partition) =
            (self.label(self.exporter.topic), self.label(self.exporter.partition));
        let rate = format!("rate({})", self.ends().over(self.rate_range(window)));
        let query = match self.exporter.scope {
            // An exporter that has just started has seen only part of the window.
            Scope::Cluster => format!("max by ({topic}) (sum without ({partition}) ({rate}))"),
            // A replica that is catching up grows faster than its partition does, and a stuck one not at all.
            Scope::Broker => {
                let slowest = format!("min by ({topic}, {partition})");
                format!("sum by ({topic}) ({slowest} ({rate} > 0) or {slowest} ({rate}))")
            }
        };
        let found = api.range(&query, from, to, self.rate_step(window))?;
        Ok(found.into_iter().map(|series| (series.label(&topic).into(), series)).collect())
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

    /// What one of the exporter's labels is called in Prometheus.
    fn label(&self, own: &str) -> String {
        if self.renamed.contains(own) { format!("exported_{own}") } else { own.to_owned() }
    }

    fn of_topics(&self, series: Selector, only: Option<OneGroup>) -> Selector {
        let Some(group) = only else { return series };
        series.among(&self.label(self.exporter.topic), group.topics.iter().map(|topic| &**topic))
    }

    fn of_group(&self, series: Selector, only: Option<OneGroup>) -> Selector {
        let Some(group) = only else { return series };
        series.among(&self.label(self.groups.exporter.groups.group), [group.name])
    }

    fn read(&mut self, api: &mut Api, span: Span, only: Option<OneGroup>) -> Result<Scraped> {
        let mut found = Scraped { ends: self.read_ends(api, span, only)?, ..Scraped::default() };
        if found.ends.is_empty() {
            return Ok(found);
        }
        if let Some(metric) = self.exporter.partition_count {
            let counts = self.of_topics(self.selector.named(metric), only);
            found.partition_counts = self.fetch(api, &counts, span)?;
        }
        if let (Some(metric), None) = (self.exporter.start, span.step) {
            found.starts =
                self.fetch(api, &self.of_topics(self.selector.named(metric), only), span)?;
        }
        found.progress = self.fetch(api, &self.of_group(self.progress(), only), span)?;
        if let Members::Counted(metrics) = self.groups.members() {
            for metric in metrics {
                let counts = self.of_group(self.selector.named(metric), only);
                found.members.extend(self.fetch(api, &counts, span)?);
            }
        }
        Ok(found)
    }

    /// The end offsets in the span, without those that the readings around them refute.
    fn read_ends(
        &mut self,
        api: &mut Api,
        span: Span,
        only: Option<OneGroup>,
    ) -> Result<Vec<Series>> {
        let step = span.step.unwrap_or(self.interval);
        let margin = LOOK_AHEAD * (span.to - span.from);
        let wider = Span {
            from: span.from - (margin.min(LOOK_BACK) / step).ceil().max(1.0) * step,
            to: (span.to + margin).min(self.last).max(span.to),
            ..span
        };
        let after = span.step.map_or(span.from, |step| span.from - step / 2.0);
        let mut ends = self.fetch(api, &self.of_topics(self.ends(), only), wider)?;
        for series in &mut ends {
            excursions::blank(&mut series.points);
            series.keep_between(after, span.to);
        }
        ends.retain(|series| !series.points.is_empty());
        match clusters::several(self.exporter, &ends) {
            Some(line) if only.is_none() => Err(api.error(line)),
            _ => Ok(ends),
        }
    }

    /// The series, with their labels named as the exporter names them.
    fn fetch(&mut self, api: &mut Api, series: &Selector, span: Span) -> Result<Vec<Series>> {
        let mut found = match span.step {
            None => api.raw(series, span.from, span.to)?,
            Some(step) => {
                // A bare selector would look back for five minutes, or on VictoriaMetrics for a whole step.
                let fresh = (2.0 * self.interval).max(2.0 * MINUTE).min(step.max(self.interval));
                let query = format!("last_over_time({})", series.over(fresh));
                api.range(&query, span.from, span.to, step)?
            }
        };
        let (ends, groups) = (self.exporter, self.groups.exporter);
        for own in [
            ends.topic,
            ends.partition,
            groups.topic,
            groups.partition,
            groups.groups.group,
            CLIENT_ID,
        ] {
            let exported = format!("exported_{own}");
            for series in &mut found {
                if let Some(value) = series.labels.remove(&exported) {
                    series.labels.insert(own.to_owned(), value);
                    self.renamed.insert(own);
                }
            }
        }
        Ok(found)
    }
}
