//! Finds the growth in a topic's daily peaks, under their weekly cycle and their noise.
//!
//! A peak's logarithm is taken as a level for its day of the week, plus growth, plus noise. Growth
//! is believed only where it is far beyond the noise and explains the peaks better than one jump.

use crate::model::capacity::Trend;
use crate::model::facts::DayPeak;

const WEEK: usize = 7;
/// In two weeks, growth looks exactly like one jump between them. Most of a third tells them apart.
pub const LEAST_DAYS: usize = 18;
/// The stretches of history to try, in days. The longest that has one trend throughout is used.
const WINDOWS: [f64; 5] = [182.0, 91.0, 56.0, 35.0, 21.0];
/// Growth counts from this many standard errors. Thousands of flat topics are tested every day,
/// and none should get a date by chance.
const SIGNIFICANT: f64 = 5.0;
/// A day this many deviations from its like days is a backfill, an outage or a holiday.
const OUTLIER: f64 = 4.0;
/// However regular the other days are, one within a few times this share of them is no outlier.
const LEAST_DEVIATION: f64 = 0.02;
/// No real traffic repeats more closely than this, so a closer fit proves nothing more.
const LEAST_NOISE: f64 = 0.002;
/// Where each day's error predicts the next one's this well, the trend has the wrong shape.
const MOST_CORRELATION: f64 = 0.7;
/// The last week may be this many standard errors off the trend before the trend counts as broken.
const MOST_RECENT_ERROR: f64 = 3.0;
/// A shape this much less likely than the other is ruled out.
const LEAST_WEIGHT: f64 = 0.05;

#[derive(Debug, Clone, Copy)]
struct Point {
    /// Days from today, so below 0.
    day: f64,
    /// Days from today, modulo a week.
    weekday: usize,
    log: f64,
}

/// What the peaks show.
#[derive(Debug, Clone)]
pub struct Fit {
    pub trend: Trend,
    pub days: u32,
    /// The curves that the peaks allow, best first. Empty unless there is a clear trend.
    pub curves: Vec<Curve>,
}

/// One account of the peaks: a level for each day of the week, and growth of one shape.
#[derive(Debug, Clone, Copy)]
pub struct Curve {
    compound: bool,
    /// Growth a day, as a share of today's level.
    rate: f64,
    /// The logarithm of each weekday's level, as of today.
    levels: [Option<f64>; WEEK],
    /// The standard deviation of one day's logarithm.
    pub noise: f64,
    /// How likely it is, next to the best curve's 1.
    pub weight: f64,
    squares: f64,
    correlation: f64,
    recent_error: f64,
    rate_error: f64,
    /// Halved, since it is added to the rate's error as if the two always went together.
    level_error: f64,
    /// How far the levels fall as the rate rises, for the curve to stay among the peaks.
    pivot: f64,
}

/// The trend of the whole days before `today`, if there are enough of them.
pub fn fit(peaks: &[DayPeak], today: i32) -> Option<Fit> {
    // The first day began before the watch did, and today has not ended.
    let whole = peaks.iter().skip(1).filter(|peak| peak.day < today);
    let points: Vec<Point> = whole
        .map(|peak| (f64::from(peak.day) - f64::from(today), f64::from(peak.rate)))
        .filter(|(day, rate)| *day >= -WINDOWS[0] && *rate > 0.0 && rate.is_finite())
        .map(|(day, rate)| Point {
            day,
            weekday: (day as i64).rem_euclid(7) as usize,
            log: rate.ln(),
        })
        .collect();
    let lately = points.last().is_some_and(|point| point.day >= -(WEEK as f64));
    if points.len() < LEAST_DAYS || !lately {
        return None;
    }
    let usual = without_outliers(&points);
    let mut starts = WINDOWS.map(|days| usual.partition_point(|point| point.day < -days)).to_vec();
    starts.dedup();
    let mut windows = starts.iter().map(|start| &usual[*start..]);
    let unsteady = Fit { trend: Trend::Unsteady, days: points.len() as u32, curves: Vec::new() };
    Some(windows.find_map(fit_window).unwrap_or(unsteady))
}

/// Drops each day that lies far to one side of the two nearest days of its weekday.
fn without_outliers(points: &[Point]) -> Vec<Point> {
    let mut weekdays: [Vec<Point>; WEEK] = Default::default();
    for point in points {
        weekdays[point.weekday].push(*point);
    }
    let pairs = || weekdays.iter().flat_map(|days| days.windows(2));
    let slope = median(pairs().map(|p| (p[1].log - p[0].log) / (p[1].day - p[0].day)).collect());
    let above = |a: &Point, b: &Point| a.log - b.log - slope * (a.day - b.day);
    // 1.48 turns a median deviation into a standard one.
    let deviation = 1.48 * median(pairs().map(|p| above(&p[1], &p[0]).abs()).collect());
    let limit = OUTLIER * deviation.max(LEAST_DEVIATION);
    let mut seen = [0_usize; WEEK];
    let usual = |point: &&Point| {
        let (days, at) = (&weekdays[point.weekday], seen[point.weekday]);
        seen[point.weekday] += 1;
        let first = at.saturating_sub(1).min(days.len().saturating_sub(3));
        let gaps = || {
            let others = days.iter().skip(first).take(3).filter(|other| other.day != point.day);
            others.map(|other| above(point, other))
        };
        days.len() < 3 || !(gaps().all(|gap| gap > limit) || gaps().all(|gap| gap < -limit))
    };
    points.iter().filter(usual).copied().collect()
}

fn median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(middle, f64::total_cmp).1 }
}

/// `None` where these days do not follow one trend.
fn fit_window(points: &[Point]) -> Option<Fit> {
    // A few of the fewest days may have been outliers.
    if points.len() < LEAST_DAYS - 2 {
        return None;
    }
    let compound = Curve::through(points, true, 0.0);
    let mut curves = vec![compound];
    if compound.rate > SIGNIFICANT * compound.rate_error / 2.0 {
        // The straight line with the same two ends is a good start, and each pass doubles its digits.
        let first = points[0].day;
        let mut rate = (compound.rate * first).exp_m1() / first;
        for _ in 0..2 {
            rate = Line::through(points, false, rate).rate.min(-0.99 / first);
        }
        curves.push(Curve::through(points, false, rate));
        curves.retain(|curve| curve.rate > 0.0 && curve.squares.is_finite());
        curves.sort_by(|a, b| a.squares.total_cmp(&b.squares));
    }
    let best = *curves.first()?;
    let clear = best.rate.abs() > SIGNIFICANT * best.rate_error;
    let broken = best.correlation > MOST_CORRELATION || best.recent_error > MOST_RECENT_ERROR;
    if broken || (clear && squares_after_one_jump(points) < best.squares) {
        return None;
    }
    for curve in &mut curves {
        let worse = (curve.squares - best.squares) / (best.noise * best.inflation()).powi(2);
        curve.weight = (-worse / 2.0).exp();
    }
    curves.retain(|curve| clear && curve.weight >= LEAST_WEIGHT);
    let trend = match (clear, best.rate > 0.0, best.compound) {
        (false, ..) => Trend::Flat,
        (true, false, _) => Trend::Shrinking,
        (true, true, true) => Trend::Compound,
        (true, true, false) => Trend::Linear,
    };
    Some(Fit { trend, days: points.len() as u32, curves })
}

/// The squared errors left by the best account of the peaks as flat, with one jump.
fn squares_after_one_jump(points: &[Point]) -> f64 {
    let (mut counts, mut sums) = ([0.0; WEEK], [0.0; WEEK]);
    for point in points {
        counts[point.weekday] += 1.0;
        sums[point.weekday] += point.log;
    }
    let (mut squares, mut best) = (0.0, 0.0_f64);
    let (mut before, mut covariance, mut variance) = ([0.0; WEEK], 0.0, 0.0);
    for point in points {
        let count = counts[point.weekday];
        let error = point.log - sums[point.weekday] / count;
        squares += error * error;
        covariance += error;
        variance += 1.0 - (2.0 * before[point.weekday] + 1.0) / count;
        before[point.weekday] += 1.0;
        if variance > 1e-6 {
            best = best.max(covariance * covariance / variance);
        }
    }
    squares - best
}

/// The logarithm of the growth from today to `day`, and its derivative by the rate.
fn growth(compound: bool, rate: f64, day: f64) -> (f64, f64) {
    if compound { (rate * day, day) } else { ((rate * day).ln_1p(), day / (1.0 + rate * day)) }
}

/// One pass of least squares, with the growth taken as straight around a guess of its rate.
struct Line {
    rate: f64,
    levels: [Option<f64>; WEEK],
    variance: f64,
    mean_derivative: f64,
    /// Each point's error.
    errors: Vec<f64>,
}

impl Line {
    fn through(points: &[Point], compound: bool, guess: f64) -> Line {
        let straightened = |point: &Point| {
            let (growth, derivative) = growth(compound, guess, point.day);
            (point.weekday, derivative, point.log - growth + guess * derivative)
        };
        let rows: Vec<(usize, f64, f64)> = points.iter().map(straightened).collect();
        let (mut counts, mut xs, mut ys) = ([0.0; WEEK], [0.0; WEEK], [0.0; WEEK]);
        let (mut variance, mut covariance) = (0.0, 0.0);
        for &(weekday, x, y) in &rows {
            counts[weekday] += 1.0;
            xs[weekday] += x;
            ys[weekday] += y;
            variance += x * x;
            covariance += x * y;
        }
        for weekday in (0..WEEK).filter(|weekday| counts[*weekday] > 0.0) {
            variance -= xs[weekday] * xs[weekday] / counts[weekday];
            covariance -= xs[weekday] * ys[weekday] / counts[weekday];
        }
        let rate = covariance / variance;
        let level = |weekday: usize| (ys[weekday] - rate * xs[weekday]) / counts[weekday];
        let levels = std::array::from_fn(|day| (counts[day] > 0.0).then(|| level(day)));
        let error = |&(weekday, x, y): &(usize, f64, f64)| y - rate * x - level(weekday);
        let mean_derivative = xs.iter().sum::<f64>() / rows.len() as f64;
        Line { rate, levels, variance, mean_derivative, errors: rows.iter().map(error).collect() }
    }
}

impl Curve {
    fn through(points: &[Point], compound: bool, guess: f64) -> Curve {
        let line = Line::through(points, compound, guess);
        let (count, weekdays) = (points.len() as f64, line.levels.iter().flatten().count() as f64);
        let freedom = count - weekdays - 1.0;
        let squares: f64 = line.errors.iter().map(|error| error * error).sum();
        let noise = (squares / freedom).sqrt().max(LEAST_NOISE);
        let lagged: f64 = line.errors.windows(2).map(|pair| pair[0] * pair[1]).sum();
        let last_week: f64 = line.errors.iter().rev().take(WEEK).sum();
        let mut curve = Curve {
            compound,
            rate: line.rate,
            levels: line.levels,
            noise,
            weight: 1.0,
            squares,
            correlation: (lagged / (noise * noise * freedom)).clamp(0.0, 0.99),
            recent_error: last_week.abs() / (noise * (WEEK as f64).sqrt()),
            rate_error: noise / line.variance.sqrt(),
            level_error: noise / (count / weekdays).sqrt() / 2.0,
            pivot: line.mean_derivative,
        };
        // The noise is itself a guess, and a poor one from few days (Student's t).
        curve.rate_error *= curve.inflation() * (1.0 + 4.0 / freedom);
        curve
    }

    /// Days whose errors go together are worth fewer than their number.
    fn inflation(&self) -> f64 {
        ((1.0 + self.correlation) / (1.0 - self.correlation)).sqrt()
    }

    /// The curve that rises faster by so many standard errors, or slower if they are below 0.
    pub fn steeper(mut self, errors: f64) -> Curve {
        let change = errors * self.rate_error;
        self.rate += change;
        let lift = errors * self.level_error - change * self.pivot;
        self.scaled(lift.exp())
    }

    pub fn scaled(mut self, factor: f64) -> Curve {
        self.levels = self.levels.map(|level| level.map(|level| level + factor.ln()));
        self
    }

    /// Today's value, were today the busiest day of the week.
    pub fn top(&self) -> f64 {
        self.levels.iter().flatten().fold(f64::NEG_INFINITY, |a, b| a.max(*b)).exp()
    }

    /// The change after so many days, as a share of today's level.
    pub fn change_after(&self, days: f64) -> f64 {
        growth(self.compound, self.rate, days).0.exp_m1()
    }

    /// The days until a day's peak first exceeds `limit`; infinite if none ever does.
    pub fn days_until(&self, limit: f64) -> f64 {
        let first_on = |(weekday, level): (usize, &Option<f64>)| {
            let gap = limit.ln() - (*level)?;
            let days = if self.compound { gap } else { gap.exp_m1() } / self.rate;
            let (weekday, week) = (weekday as f64, WEEK as f64);
            Some(weekday + ((days - weekday) / week).ceil().max(0.0) * week)
        };
        let days = self.levels.iter().enumerate().filter_map(first_on);
        days.filter(|_| self.rate > 0.0).fold(f64::INFINITY, f64::min)
    }
}
