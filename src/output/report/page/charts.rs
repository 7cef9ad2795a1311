//! The data of a topic's and a group's charts. The page draws them when they are opened, at the width they get.

use std::fmt::Write;

use partwise_core::model::capacity::Date;
use partwise_core::model::review::{GroupReview, TopicReview};
use partwise_core::model::time::{DAY, Seconds, Time};
use serde::Serialize;

/// The points that one kind of chart may have on the whole page, so that it stays small.
const PAGE_POINTS: usize = 100_000;
/// The fewest that still show a week's days, and the most that a chart has room for.
pub(super) const FEWEST_POINTS: usize = 56;
const MOST_POINTS: usize = 400;

#[derive(Serialize, Default)]
pub(super) struct Chart {
    /// `line` or `steps` over time, `days` over dates, or `bars` over partitions.
    kind: &'static str,
    title: &'static str,
    unit: &'static str,
    /// Where the first value stands on the horizontal axis, and how far apart they are.
    start: i64,
    step: f64,
    /// Separated by commas; a gap is empty.
    values: String,
    /// For `steps`: the time from which each value holds, and the times of the deploys.
    times: Vec<i64>,
    deploys: Vec<i64>,
    /// A level to draw across, and its name.
    limit: Option<(f32, &'static str)>,
    /// The forecast, as today's time and value and the time at which it meets the limit.
    ahead: Option<String>,
}

pub(super) fn for_topic(topic: &TopicReview, today: Date, topics: usize) -> Vec<Chart> {
    let points = if topic.needs_work() { PAGE_POINTS } else { PAGE_POINTS / topics.max(1) };
    let points = points.clamp(FEWEST_POINTS, MOST_POINTS);
    let (capacity, recent) = (&topic.capacity, &topic.capacity.chart);
    let growth = topic.growth;
    let name = if growth == 1.0 { "limit" } else { "limit, less growth" };
    let each = capacity.partition_messages_per_second.map(|rate| rate / growth);
    let limit = each.map(|each| ((each * topic.effective_partitions()) as f32, name));

    let over_time = |title, unit| {
        let (start, step) = (recent.start.0 as i64, recent.step);
        Chart { kind: "line", title, unit, start, step, ..Chart::default() }
    };
    let throughput = Chart { limit, ..over_time("Throughput", "msg/s") };
    let daily = capacity.daily_peaks.every_day().filter(|(_, rates)| rates.len() > 2);
    let daily = daily.and_then(|(first, mut rates)| {
        // Until today has had its peak, it would look like a fall.
        if capacity.daily_peaks.0.last().is_some_and(|peak| peak.day == today.0)
            && rates.last() < rates.get(rates.len() - 2)
        {
            rates.pop();
        }
        let ahead = capacity.forecast.and_then(|forecast| {
            let (now, rate) = (today.midnight().0, forecast.messages_per_second? as f32);
            let then = now + f64::from(forecast.days_until_under_partitioned?) * DAY;
            Some(format!("{now},{rate},{then}"))
        });
        let (start, title) = (first.midnight().0 as i64, "Daily peak");
        let chart =
            Chart { kind: "days", start, step: DAY, limit, ahead, ..over_time(title, "msg/s") };
        chart.with(&rates, points)
    });
    let by_partition = topic.peak_messages_per_second.and_then(|peak| {
        let loads: Vec<_> =
            capacity.partition_shares.iter().map(|s| Some(s * peak as f32)).collect();
        let (title, limit) =
            ("Load per partition at the peak", each.map(|each| (each as f32, name)));
        let chart = Chart { kind: "bars", start: 0, step: 1.0, limit, ..over_time(title, "msg/s") };
        chart.with(&loads, MOST_POINTS)
    });
    let charts = [
        throughput.with(&recent.messages_per_second, points),
        lag(topic, "Lag of the slowest group", points),
        daily,
        by_partition,
    ];
    charts.into_iter().flatten().collect()
}

pub(super) fn lag(topic: &TopicReview, title: &'static str, points: usize) -> Option<Chart> {
    let recent = &topic.capacity.chart;
    let (start, step) = (recent.start.0 as i64, recent.step);
    let chart = Chart { kind: "line", title, unit: "messages", start, step, ..Chart::default() };
    chart.with(&recent.lag, points)
}

/// `enough` is the time at which the group's work would fit. `None` if it has never been timed.
pub(super) fn time_for_a_message(
    group: &GroupReview,
    enough: Option<Seconds>,
    now: Time,
) -> Option<Chart> {
    let record = &group.processing_history;
    let milliseconds = |seconds: Seconds| (seconds * 1e3) as f32;
    let entries = record.iter().map(|it| (it.since.0, it.estimate));
    let points = entries.chain([(now, record.last()?.estimate)]);
    let (times, values): (Vec<i64>, Vec<_>) =
        points.map(|(time, seconds)| (time.0 as i64, Some(milliseconds(seconds)))).unzip();
    let chart = Chart {
        kind: "steps",
        title: "Time for a message",
        unit: "ms",
        times,
        deploys: record.iter().filter(|it| it.deploy).map(|it| it.since.0.0 as i64).collect(),
        limit: enough.map(|seconds| (milliseconds(seconds), "fast enough")),
        ..Chart::default()
    };
    chart.with(&values, values.len())
}

impl Chart {
    /// With at most so many points, each the highest of those that it stands for. `None` if empty.
    fn with(mut self, values: &[Option<f32>], points: usize) -> Option<Chart> {
        let first = values.iter().position(Option::is_some)?;
        let merged = (values.len() - first).div_ceil(points);
        self.start = self.start.saturating_add((first as f64 * self.step) as i64);
        self.step *= merged as f64;
        for chunk in values[first..].chunks(merged) {
            if let Some(value) = chunk.iter().flatten().copied().reduce(f32::max) {
                let decimals =
                    if value > 0.0 { (2.0 - value.log10().floor()).clamp(0.0, 6.0) } else { 0.0 };
                _ = write!(self.values, "{value:.*}", decimals as usize);
            }
            self.values.push(',');
        }
        self.values.pop();
        Some(self)
    }
}
