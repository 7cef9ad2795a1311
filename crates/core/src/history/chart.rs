//! A topic's throughput and lag for its chart: up to a week, in a fixed number of steps.

use std::collections::VecDeque;

use smart_default::SmartDefault;

use super::clock::{HistoryTime, Shift};
use crate::model::facts::Chart;
use crate::model::time::{HOUR, Seconds};

/// A week of the longest step.
const STEPS: usize = 168;
/// Room is made for so many steps at once. Doubling would overshoot `STEPS`.
const GROWTH: usize = STEPS / 7;
const LONGEST_STEP: Seconds = HOUR;
/// The step starts short, so that a new installation has a chart within minutes, and doubles.
const SHORTEST_STEP: Seconds = LONGEST_STEP / 128.0;

#[derive(Debug, SmartDefault)]
pub struct ChartHistory {
    pub start: HistoryTime,
    #[default(SHORTEST_STEP)]
    pub step: Seconds,
    /// The highest rate and lag of each step, so that a short rush stays visible.
    pub points: VecDeque<ChartPoint>,
}

#[derive(Debug, Clone, Copy)]
pub struct ChartPoint {
    /// A rate and a lag. NaN stands for one that is unknown, which takes less memory than `Option`.
    values: [f32; 2],
    pub imported: bool,
}

impl ChartPoint {
    const BLANK: ChartPoint = ChartPoint { values: [f32::NAN; 2], imported: false };

    pub fn new(values: [Option<f32>; 2]) -> ChartPoint {
        ChartPoint { values: values.map(|value| value.unwrap_or(f32::NAN)), imported: false }
    }

    pub fn rate(self) -> Option<f32> {
        Some(self.values[0]).filter(|rate| !rate.is_nan())
    }

    pub fn lag(self) -> Option<f32> {
        Some(self.values[1]).filter(|lag| !lag.is_nan())
    }

    fn is_watched(self) -> bool {
        self.rate().is_some() && !self.imported
    }

    /// The higher of each value. An imported point gives way to one that partwise saw itself.
    fn max(self, other: ChartPoint) -> ChartPoint {
        if self.imported && other.is_watched() {
            return other;
        }
        if other.imported && self.is_watched() {
            return self;
        }
        let values = [0, 1].map(|series| self.values[series].max(other.values[series]));
        ChartPoint { values, imported: self.imported || other.imported }
    }
}

impl ChartHistory {
    /// Sets every step that the last `seconds` touch.
    pub fn add(&mut self, now: HistoryTime, seconds: Seconds, rate: Option<f64>, lag: Option<u64>) {
        let from = now - seconds;
        if self.points.is_empty() || from - self.start > 2.0 * STEPS as f64 * LONGEST_STEP {
            *self = ChartHistory { start: from, ..ChartHistory::default() };
        }
        while self.index(now) >= STEPS {
            self.make_room();
        }
        let (first, last) = (self.index(from), self.index(now));
        if self.points.len() <= last {
            self.points.reserve_exact((last + 1).next_multiple_of(GROWTH) - self.points.len());
            self.points.resize(last + 1, ChartPoint::BLANK);
        }
        let point = ChartPoint::new([rate.map(|rate| rate as f32), lag.map(|lag| lag as f32)]);
        self.points.range_mut(first.min(last)..=last).for_each(|kept| *kept = kept.max(point));
    }

    fn imported(chart: &Chart, shift: Shift) -> ChartHistory {
        let points = chart
            .messages_per_second
            .iter()
            .zip(&chart.lag)
            .map(|(rate, lag)| ChartPoint { imported: true, ..ChartPoint::new([*rate, *lag]) });
        let step = chart.step.clamp(SHORTEST_STEP, LONGEST_STEP);
        ChartHistory {
            start: shift.to_history(chart.start),
            step,
            points: points.take(STEPS).collect(),
        }
    }

    /// Whether partwise itself has a rate for the step around that time.
    pub fn was_watched(&self, time: HistoryTime) -> bool {
        self.point(time).is_some_and(ChartPoint::is_watched)
    }

    fn point(&self, time: HistoryTime) -> Option<ChartPoint> {
        if time < self.start { None } else { self.points.get(self.index(time)).copied() }
    }

    /// Blanks the imported steps whose middle passes the test.
    pub fn forget_imported(&mut self, is_forgotten: impl Fn(HistoryTime) -> bool) {
        for (index, point) in self.points.iter_mut().enumerate() {
            if point.imported && is_forgotten(self.start + (index as f64 + 0.5) * self.step) {
                *point = ChartPoint::BLANK;
            }
        }
    }

    /// Gives the steps that are blank, and those before and after, the points of an imported chart.
    pub fn import(&mut self, chart: &Chart, shift: Shift) {
        let other = &ChartHistory::imported(chart, shift);
        let Some(last) = other.points.len().checked_sub(1) else { return };
        let middle =
            |chart: &ChartHistory, index: usize| chart.start + (index as f64 + 0.5) * chart.step;
        if self.points.is_empty() {
            (self.start, self.step) = (other.start, other.step);
            self.points.push_back(ChartPoint::BLANK);
        }
        if middle(other, last) > self.start {
            self.add(middle(other, last), 0.0, None, None);
        }
        while middle(other, 0) < self.start
            && (self.points.len() < STEPS || self.step < LONGEST_STEP)
        {
            if self.points.len() >= STEPS {
                self.make_room();
            }
            self.points.push_front(ChartPoint::BLANK);
            self.start = self.start - self.step;
        }
        for index in 0..self.points.len() {
            if self.points[index].rate().is_none()
                && let Some(point) = other.point(middle(self, index))
                && point.rate().is_some()
            {
                self.points[index] = point;
            }
        }
    }

    fn index(&self, time: HistoryTime) -> usize {
        ((time - self.start) / self.step) as usize
    }

    fn make_room(&mut self) {
        if self.step < LONGEST_STEP {
            self.step = (2.0 * self.step).max(SHORTEST_STEP);
            let pairs = self.points.make_contiguous().chunks(2);
            self.points = pairs.map(|pair| pair[0].max(pair[pair.len() - 1])).collect();
        } else {
            self.points.pop_front();
            self.start = self.start + self.step;
        }
    }

    pub fn chart(&self, shift: Shift) -> Chart {
        Chart {
            start: shift.to_wall(self.start),
            step: self.step,
            messages_per_second: self.points.iter().map(|point| point.rate()).collect(),
            lag: self.points.iter().map(|point| point.lag()).collect(),
        }
    }
}
