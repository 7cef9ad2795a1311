//! Finds out which exporter is there, when it was last scraped, and how often.

use std::collections::BTreeSet;

use anyhow::Result;
use partwise_core::model::time::{DAY, HOUR, MINUTE, Seconds, Time};

use super::api::Api;
use super::exporter::{Brokers, EXPORTERS, Exporter, GroupSource};
use super::offsets::Offsets;
use super::promql::Selector;
use super::series::Series;

/// The span in which the scrape interval is measured. It holds several of the longest that are usable.
const LOOK: Seconds = 11.0 * MINUTE;

pub struct Found {
    pub offsets: Offsets,
    pub brokers: Option<u32>,
    /// Exporters that are there too.
    pub others: Vec<&'static str>,
}

/// `None` if there is no known series in that span.
pub fn discover(api: &mut Api, from: Time, to: Time) -> Result<Option<Found>> {
    let selector = api.settings().selector.clone();
    let Some((hour, names)) = latest_hour(api, &selector, from, to)? else { return Ok(None) };
    let mut present = EXPORTERS.iter().filter(|exporter| names.contains(exporter.end));
    let Some(exporter) = present.next() else { return Ok(None) };
    let mut offsets =
        Offsets::new(exporter, group_source(api, exporter, &selector, hour)?, selector);

    let by_minute = format!("count(count_over_time({}))", offsets.ends().over(MINUTE + 1.0));
    let Some(minute) = last_time(&api.range(&by_minute, hour - HOUR, hour, MINUTE)?) else {
        return Ok(None);
    };
    let scraped = api.raw(&offsets.ends(), minute - LOOK, minute.min(to))?;
    let Some(last) = last_time(&scraped).filter(|last| *last > from) else { return Ok(None) };
    let progress = format!("count(count_over_time({}))", offsets.progress().over(LOOK));
    offsets.last = last;
    offsets.interval = interval(&scraped, exporter.own_timer);
    offsets.series = scraped.len() + value_at(api, &progress, last + 1.0)?.unwrap_or(0) as usize;
    let brokers = broker_count(api, exporter, &offsets.selector, last + 1.0)?;
    Ok(Some(Found { offsets, brokers, others: present.map(|other| other.name).collect() }))
}

/// A query that gives a series for each of the metrics that had a point within `range`.
fn presence<'a>(
    selector: &Selector,
    metrics: impl Iterator<Item = &'a str>,
    range: Seconds,
) -> String {
    let count = |metric| {
        format!("count by (__name__) (last_over_time({}))", selector.named(metric).over(range))
    };
    let counts: Vec<String> = BTreeSet::from_iter(metrics).into_iter().map(count).collect();
    counts.join(" or on (__name__) ")
}

/// The end of the last hour that has any exporter's end offsets, and the names of those metrics.
fn latest_hour(
    api: &mut Api,
    selector: &Selector,
    from: Time,
    to: Time,
) -> Result<Option<(Time, BTreeSet<String>)>> {
    let mut look =
        |start: Time, end: Time, step: Seconds| -> Result<Option<(Time, BTreeSet<String>)>> {
            let query = presence(selector, EXPORTERS.iter().map(|exporter| exporter.end), step);
            let found = api.range(&query, start, end, step)?;
            let Some(last) = last_time(&found) else { return Ok(None) };
            let then = found.iter().filter(|it| it.points.iter().any(|point| point.time == last));
            Ok(Some((last, then.map(|series| series.label("__name__").into()).collect())))
        };
    // Mostly the exporter is still running, and a few minutes settle it.
    let mut found = look(to, to, 5.0 * MINUTE)?;
    let mut end = to;
    while found.is_none() && end > from {
        found = look(end - DAY + HOUR, end, HOUR)?;
        end = end - DAY;
    }
    Ok(found)
}

/// The best that had a point in the hour up to `time`. Failing that, the exporter's own may have earlier ones.
fn group_source(
    api: &mut Api,
    exporter: &'static Exporter,
    selector: &Selector,
    time: Time,
) -> Result<GroupSource> {
    let mut sources = GroupSource::all(exporter);
    let query = presence(selector, sources.clone().map(|source| source.progress.metric()), HOUR);
    let found = api.range(&query, time, time, MINUTE)?;
    let is_there = |source: &GroupSource| {
        found.iter().any(|it| it.label("__name__") == source.progress.metric())
    };
    Ok(sources
        .find(is_there)
        .unwrap_or(GroupSource { exporter, progress: exporter.groups.progress[0] }))
}

fn last_time(series: &[Series]) -> Option<Time> {
    series.iter().filter_map(|series| Some(series.points.last()?.time)).reduce(Time::max)
}

fn value_at(api: &mut Api, query: &str, time: Time) -> Result<Option<u32>> {
    let found = api.range(query, time, time, MINUTE)?;
    Ok(found.first().and_then(|series| series.points.first()).map(|point| point.value as u32))
}

fn broker_count(
    api: &mut Api,
    exporter: &Exporter,
    selector: &Selector,
    time: Time,
) -> Result<Option<u32>> {
    let query = match exporter.brokers {
        Some(Brokers::Counted(metric)) => format!("max({})", selector.named(metric)),
        Some(Brokers::Labelled(metric, label)) => {
            format!("count(count by ({label}) ({}))", selector.named(metric))
        }
        None => return Ok(None),
    };
    Ok(value_at(api, &query, time)?.filter(|count| *count > 0))
}

/// The usual time between two scrapes or, for an exporter on its own timer, between two of its reads.
fn interval(scraped: &[Series], own_timer: bool) -> Seconds {
    let longest = scraped.iter().max_by_key(|series| series.points.len());
    let times: Vec<Time> = longest.iter().flat_map(|s| &s.points).map(|point| point.time).collect();
    let scrape = median_gap(&times).unwrap_or(MINUTE);
    let refresh = if own_timer { refresh_interval(scraped) } else { None };
    scrape.max(refresh.unwrap_or(0.0)).round().max(1.0)
}

/// The usual time between two changes of the partition that changes most often.
fn refresh_interval(scraped: &[Series]) -> Option<Seconds> {
    let changes = |series: &Series| -> Vec<Time> {
        let pairs = series.points.windows(2).filter(|pair| pair[1].value > pair[0].value);
        pairs.map(|pair| pair[1].time).collect()
    };
    median_gap(&scraped.iter().map(changes).max_by_key(Vec::len)?)
}

fn median_gap(times: &[Time]) -> Option<Seconds> {
    let mut gaps: Vec<Seconds> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    gaps.sort_by(f64::total_cmp);
    gaps.get(gaps.len().saturating_sub(1) / 2).copied()
}
