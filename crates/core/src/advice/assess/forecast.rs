//! When growth will use up a topic's partitions, and whether they would take its busiest day.

use super::demand::Demand;
use super::keys;
use super::partitions::{Readers, Size};
use super::trend::{self, Curve, Fit};
use crate::model::bounds::Bounds;
use crate::model::capacity::{BusiestDay, Date, Forecast};
use crate::model::facts::DayPeak;
use crate::model::review::Status;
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

pub struct Outlook {
    /// The messages a second that one partition takes with headroom, at the best estimate.
    pub partition_rate: Option<f64>,
    /// With a hot partition: how many like it would carry all the traffic.
    pub effective_partitions: Option<f64>,
    /// The share of the peak that its most exacting group must be sized for.
    pub peak_share: f64,
    pub busiest_day: Option<BusiestDay>,
    pub forecast: Option<Forecast>,
}

impl Outlook {
    pub fn of(readers: &Readers, status: Status, size: Option<&Size>) -> Outlook {
        let demand = readers.demand;
        let each = size.map(|size| partition_rate(readers, status, size)).unwrap_or_default();
        let effective_partitions = keys::effective_partitions(demand.facts);
        let partitions = effective_partitions.unwrap_or(f64::from(demand.partitions()));
        // The trend is that of the whole peak, of which only this much needs partitions.
        let peak_share = readers.sizers().map(|it| it.peak_share.certain).reduce(f64::max);
        let peak_share = peak_share.unwrap_or_else(|| demand.byte_share());
        // A topic that is already too small has no date on which it will be.
        let limit = match status {
            Status::UnderPartitioned | Status::Skewed => Bounds::default(),
            _ => each.map(|each| each * partitions / (demand.growth * peak_share)),
        };
        let fit = trend::fit(&whole_days(demand), demand.context.facts.time.day());
        Outlook {
            partition_rate: each.estimate,
            effective_partitions,
            peak_share,
            busiest_day: busiest_day(demand, each.estimate),
            forecast: fit.map(|fit| forecast(&fit, demand.measured_peak(), limit)),
        }
    }
}

/// Without the days that may have missed their rush. The fit leaves out the first day itself.
fn whole_days(demand: &Demand) -> Vec<DayPeak> {
    let Some((first, later)) = demand.facts.daily_peaks.split_first() else { return Vec::new() };
    let whole = later.iter().filter(|peak| !demand.facts.partial_days.contains(&peak.day));
    [first].into_iter().chain(whole).copied().collect()
}

fn busiest_day(demand: &Demand, partition_rate: Option<f64>) -> Option<BusiestDay> {
    let peak = demand.facts.daily_peaks.iter().max_by(|a, b| a.rate.total_cmp(&b.rate))?;
    let rate = f64::from(peak.rate);
    // Until the first window is full, the day's peak is only a part of one.
    (rate > 0.0 && demand.facts.watched >= demand.context.window()).then(|| BusiestDay {
        date: Date(peak.day),
        messages_per_second: rate,
        required: partition_rate.map(|each| sizing::ceil_ratio(&[rate, demand.growth], &[each])),
    })
}

/// The messages a second that one partition takes: the lower of what its consumers and its bandwidth allow.
fn partition_rate(readers: &Readers, status: Status, size: &Size) -> Bounds {
    let demand = readers.demand;
    let by_time =
        |seconds: Option<f64>| Some(demand.usable_share() / seconds.filter(|s| *s > 0.0)?);
    let bandwidth = demand.rule.partition_bandwidth();
    let by_bytes = bandwidth.zip(demand.message_size()).map(|(all, one)| all / one.bytes);
    let tighter = |by_time: Option<f64>| by_time.into_iter().chain(by_bytes).reduce(f64::min);

    // Nothing is certain while one group has no upper bound.
    let slowest = readers.sizers().try_fold(0.0, |most, it| Some(it.bounds().upper?.max(most)));
    let lower = slowest.and_then(|slowest| tighter(by_time(Some(slowest))));
    let time = size.sizing.processing_time.map(|time| time.bounds()).unwrap_or_default();
    let estimate = match by_time(time.estimate) {
        Some(rate) => tighter(Some(rate)),
        None if lower == by_bytes || status == Status::UnderPartitioned => by_bytes,
        // Bandwidth alone says nothing while consumers of unknown speed may be the tighter limit.
        None => None,
    };
    Bounds { lower, estimate, upper: tighter(by_time(time.lower)) }
}

/// The days until the trend passes `limit`, which is in messages a second. `peak` is the recurring
/// peak, which sets the status.
pub fn forecast(fit: &Fit, peak: Option<f64>, limit: Bounds) -> Forecast {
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
    let at_least = limit.lower.and_then(|limit| earliest(limit / chance));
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
        days_at_most: limit.upper.and_then(latest).and_then(in_sight),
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
