//! When growth will use up a topic's partitions, and whether they would take its busiest day.

use super::Subject;
use super::trend::{self, Curve, Fit};
use crate::advice::hot_key;
use crate::model::capacity::{BusiestDay, Date, Forecast};
use crate::model::review::{Status, TopicReview};
use crate::sizing;

/// No trend holds for longer than this.
const HORIZON_DAYS: f64 = 730.0;
/// One date is given where its standard error is at most this share of the days until it...
const MOST_ERROR: f64 = 0.17;
/// ...or at most a week: the weekly cycle moves a near date by that much.
const WEEK_DAYS: f64 = 7.0;
/// The earliest and the latest date lie this many standard errors out, which covers about 95%.
const BOUND: f64 = 2.0;
/// The recurring peak lies up to this many deviations above the trend by chance alone.
const PEAK_BY_CHANCE: f64 = 2.5;
const MONTH_DAYS: f64 = 30.0;

/// Messages a second that can be taken with headroom: for certain, most likely, and at best.
#[derive(Debug, Clone, Copy, Default)]
pub struct Limit {
    pub least: Option<f64>,
    pub estimate: Option<f64>,
    pub most: Option<f64>,
}

pub(super) fn assess(topic: &mut TopicReview, subject: &Subject) {
    let each = partition_limit(topic, subject);
    topic.capacity.partition_messages_per_second = each.estimate;
    topic.capacity.effective_partitions = hot_key::effective_partitions(subject.measured);

    let peaks = &subject.measured.daily_peaks;
    // Until the first window is full, the day's peak is only a part of one.
    let whole_window = subject.measured.watched >= subject.policy.advice.peak_window.as_secs_f64();
    let busiest = peaks.iter().max_by(|a, b| a.rate.total_cmp(&b.rate)).filter(|_| whole_window);
    topic.capacity.busiest_day = busiest.filter(|peak| peak.rate > 0.0).map(|peak| {
        let rate = f64::from(peak.rate);
        let required = |each: f64| sizing::ceil_ratio(&[rate, subject.growth], &[each]);
        let required = each.estimate.map(required);
        BusiestDay { date: Date(peak.day), messages_per_second: rate, required }
    });

    let partitions = topic.capacity.effective_partitions.unwrap_or(f64::from(topic.partitions));
    let whole = |each: f64| each * partitions / subject.growth;
    let limit = match topic.status {
        Status::UnderPartitioned | Status::Skewed => Limit::default(),
        _ => Limit {
            least: each.least.map(whole),
            estimate: each.estimate.map(whole),
            most: each.most.map(whole),
        },
    };
    let fit = trend::fit(peaks, subject.facts.time.day());
    topic.capacity.forecast = fit.map(|fit| forecast(&fit, topic.peak_messages_per_second, limit));
}

/// What one partition takes: the lower of what its consumers and its bandwidth allow.
fn partition_limit(topic: &TopicReview, subject: &Subject) -> Limit {
    let Some(sizing) = &topic.sizing else { return Limit::default() };
    let by_time = |seconds: Option<f64>| {
        let seconds = seconds.filter(|seconds| *seconds > 0.0)?;
        Some(sizing.load_factor * sizing.failure_tolerance / seconds)
    };
    let bandwidth = subject.rule.partition_bandwidth();
    let by_bytes = bandwidth.zip(topic.capacity.message_size).map(|(all, one)| all / one.bytes);
    let lower = |by_time: Option<f64>| by_time.into_iter().chain(by_bytes).reduce(f64::min);

    // Nothing is certain while one group has no upper bound.
    let slowest = (topic.groups.iter().filter(|group| group.sizes))
        .try_fold(0.0, |slowest, group| Some(group.processing_time()?.upper?.max(slowest)));
    let least = slowest.and_then(|slowest| lower(by_time(Some(slowest))));
    let time = sizing.processing_time;
    let estimate = match by_time(time.and_then(|time| time.estimate)) {
        // Bandwidth alone says nothing while consumers of unknown speed may be the tighter limit.
        None => by_bytes.filter(|_| least == by_bytes || topic.status == Status::UnderPartitioned),
        by_time => lower(by_time),
    };
    Limit { least, estimate, most: lower(by_time(time.and_then(|time| time.lower))) }
}

/// The days until the trend passes `limit`. `peak` is the recurring peak, which sets the status.
pub fn forecast(fit: &Fit, peak: Option<f64>, limit: Limit) -> Forecast {
    // A jump of the last few days is too young for the trend, but it has already used up room.
    let lifted = |curve: &Curve| {
        let by_chance = curve.top() * (PEAK_BY_CHANCE * curve.noise).exp();
        let rising = curve.change_after(1.0) > 0.0;
        curve.scaled(peak.filter(|_| rising).map_or(1.0, |peak| (peak / by_chance).max(1.0)))
    };
    let curves: Vec<Curve> = fit.curves.iter().map(lifted).collect();
    let earliest = |limit: f64| {
        curves.iter().map(|curve| curve.steeper(BOUND).days_until(limit)).reduce(f64::min)
    };
    let latest = |limit: f64| {
        curves.iter().map(|curve| curve.steeper(-BOUND).days_until(limit)).reduce(f64::max)
    };
    let in_sight = |days: f64| (days <= HORIZON_DAYS).then_some(days.round() as u32);
    let best = curves.first();
    // Two days that are busy by chance are enough to change the status.
    let chance = best.map_or(1.0, |curve| curve.noise.exp());
    let at_least = limit.least.and_then(|limit| earliest(limit / chance));
    Forecast {
        trend: fit.trend,
        history_days: fit.days,
        monthly_growth: best.map(|_| weighed(&curves, |curve| curve.change_after(MONTH_DAYS))),
        messages_per_second: best.map(Curve::top),
        days_at_least: at_least
            .filter(|days| days.is_finite() && *days >= WEEK_DAYS)
            .map(|days| days.min(HORIZON_DAYS) as u32),
        days_until_under_partitioned: limit
            .estimate
            .and_then(|limit| one_date(&curves, limit))
            .and_then(in_sight),
        days_at_most: limit.most.and_then(latest).and_then(in_sight),
    }
}

/// The mean of a figure over the curves, by how likely each is. In a few weeks linear and compound
/// growth fit about as well, so the best curve's own figure would jump whenever they change places.
fn weighed(curves: &[Curve], figure: impl Fn(&Curve) -> f64) -> f64 {
    let weights: f64 = curves.iter().map(|curve| curve.weight).sum();
    curves.iter().map(|curve| curve.weight * figure(curve)).sum::<f64>() / weights
}

/// The curves' days until `limit`, if they are sure enough and agree.
fn one_date(curves: &[Curve], limit: f64) -> Option<f64> {
    let days = weighed(curves, |curve| curve.days_until(limit));
    let variance = weighed(curves, |curve| {
        let [early, late] = [1.0, -1.0].map(|errors| curve.steeper(errors).days_until(limit));
        ((late - early) / 2.0).powi(2) + (curve.days_until(limit) - days).powi(2)
    });
    (variance.sqrt() <= (days * MOST_ERROR).max(WEEK_DAYS)).then_some(days)
}
