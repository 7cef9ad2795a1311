//! Finds out which exporter is there, when it was last scraped, and how often.

use std::collections::BTreeSet;

use anyhow::Result;
use partwise_core::model::time::{DAY, HOUR, MINUTE, Seconds, Time};

use super::api::Api;
use super::exporter::{Brokers, EXPORTERS, Exporter};
use super::offsets::Offsets;
use super::promql::Selector;
use super::series::Series;

/// The scrapes of so long are looked at. It holds several of the longest that Prometheus allows for.
const LOOK: Seconds = 11.0 * MINUTE;

pub struct Found {
    pub offsets: Offsets,
    /// The last scrape.
    pub last: Time,
    pub brokers: Option<u32>,
    /// Exporters that are there too.
    pub others: Vec<&'static str>,
}

/// `None` if there is no known series in that span.
pub fn discover(api: &mut Api, from: Time, to: Time) -> Result<Option<Found>> {
    let selector = api.settings().selector.clone();
    let ends = selector.among("__name__", EXPORTERS.iter().map(|exporter| exporter.end));
    let Some((hour, names)) = latest_hour(api, &ends, from, to)? else { return Ok(None) };
    let mut present = EXPORTERS.iter().filter(|exporter| names.contains(exporter.end));
    let Some(exporter) = present.next() else { return Ok(None) };
    let mut offsets = Offsets { exporter, selector, interval: MINUTE, series: 1 };

    let by_minute = format!("count(count_over_time({}))", offsets.ends().over(MINUTE + 1.0));
    let Some(minute) = last_time(&api.range(&by_minute, hour - HOUR, hour, MINUTE)?) else {
        return Ok(None);
    };
    let scraped = api.raw(&offsets.ends(), minute - LOOK, minute.min(to))?;
    let Some(last) = last_time(&scraped).filter(|last| *last > from) else { return Ok(None) };
    offsets.interval = interval(&scraped, exporter.own_timer);
    offsets.series = scraped.len();
    if let Some(groups) = &exporter.groups {
        let progress = offsets.selector.named(groups.progress.metric()).over(LOOK);
        let count = value_at(api, &format!("count(count_over_time({progress}))"), last + 1.0)?;
        offsets.series += count.unwrap_or(0) as usize;
    }
    let brokers = broker_count(api, exporter, &offsets.selector, last + 1.0)?;
    Ok(Some(Found { offsets, last, brokers, others: present.map(|other| other.name).collect() }))
}

/// The end of the last hour that has any of the series, and their names.
fn latest_hour(
    api: &mut Api,
    ends: &Selector,
    from: Time,
    to: Time,
) -> Result<Option<(Time, BTreeSet<String>)>> {
    // Mostly the exporter is still running, and a few minutes settle it.
    let (mut end, mut step, mut span) = (to, 5.0 * MINUTE, 0.0);
    while end > from {
        let query = format!("count by (__name__) (last_over_time({}))", ends.over(step));
        let found = api.range(&query, end - span, end, step)?;
        if let Some(last) = last_time(&found) {
            let then =
                found.iter().filter(|series| series.points.iter().any(|point| point.time == last));
            return Ok(Some((last, then.map(|series| series.label("__name__").into()).collect())));
        }
        (end, step, span) = (if span > 0.0 { end - DAY } else { end }, HOUR, DAY - HOUR);
    }
    Ok(None)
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
    let median_gap = |times: &[Time]| {
        let mut gaps: Vec<Seconds> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
        gaps.sort_by(f64::total_cmp);
        gaps.get(gaps.len().saturating_sub(1) / 2).copied()
    };
    let longest = scraped.iter().max_by_key(|series| series.points.len());
    let times: Vec<Time> = longest.iter().flat_map(|s| &s.points).map(|point| point.time).collect();
    let scrape = median_gap(&times).unwrap_or(MINUTE);
    let changes = |series: &Series| -> Vec<Time> {
        let pairs = series.points.windows(2).filter(|pair| pair[1].value > pair[0].value);
        pairs.map(|pair| pair[1].time).collect()
    };
    let busiest = scraped.iter().filter(|_| own_timer).map(changes).max_by_key(Vec::len);
    let refresh = busiest.and_then(|times| median_gap(&times)).unwrap_or(0.0);
    scrape.max(refresh).round().max(1.0)
}
