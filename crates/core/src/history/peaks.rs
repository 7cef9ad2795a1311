//! A topic's daily peaks, and the one that recurs.

use std::collections::VecDeque;
use std::sync::Arc;

use super::clock::HistoryTime;
use super::context::SampleContext;
use super::meter::Traffic;
use crate::model::facts::{DayPeak, Peak};
use crate::model::policy::Policy;
use crate::model::time::{DAY, HOUR, Seconds};

/// A year, with room for a holiday that moves.
const DAYS_KEPT: usize = 400;
/// With less history, a peak has had no fair chance to come again.
const PROVISIONAL_FOR: Seconds = 3.0 * DAY;
/// Peaks closer than this are one event that crossed midnight, while a daily rush may shift by
/// some hours and still count twice.
const SEPARATE_EVENTS: Seconds = 18.0 * HOUR;

#[derive(Debug, Default)]
pub struct Peaks {
    /// In the order of their days.
    pub year: Arc<[DayPeak]>,
    /// The latest days that were watched, as many as `advice.history` has. Oldest first.
    pub recent: VecDeque<Day>,
}

#[derive(Debug, Clone, Copy)]
pub struct Day {
    pub day: i32,
    pub peak: f64,
    pub peak_at: HistoryTime,
    pub count: Traffic,
    /// The `advice.peak_window` that the peak is a mean over.
    pub window: Seconds,
}

impl Day {
    /// The least that the day's peak can be as a mean over `window`.
    fn peak_over(&self, window: Seconds) -> f64 {
        if window <= self.window {
            return self.peak;
        }
        (self.peak * self.window / window).max(self.count.messages / self.count.seconds.max(window))
    }
}

impl Peaks {
    /// Takes the mean of the window that ends now, and the step that has just been added to it.
    pub fn add(&mut self, context: &SampleContext, mean: f64, step: Traffic) {
        let (day, now, window) = (context.tick.wall.day(), context.tick.now, context.window);
        let today = self.recent.iter_mut().rfind(|kept| kept.day == day && kept.window == window);
        let has_risen = today.as_ref().is_none_or(|today| mean > today.peak);
        match today {
            Some(today) => {
                today.count += step;
                if mean >= today.peak {
                    (today.peak, today.peak_at) = (mean, now);
                }
            }
            None => {
                self.recent.push_back(Day { day, peak: mean, peak_at: now, count: step, window })
            }
        }
        self.trim(now, context.policy);
        if has_risen {
            self.keep_for_the_year(DayPeak { day, rate: mean as f32 });
        }
    }

    /// A day gives way only to days that were watched: not to a stop, nor to a clock that ran ahead.
    pub fn trim(&mut self, now: HistoryTime, policy: &Policy) {
        let history = policy.advice.history.as_secs_f64();
        while self.recent.len() > (history / DAY).max(1.0) as usize
            && self.recent.front().is_some_and(|oldest| now - oldest.peak_at > history)
        {
            self.recent.pop_front();
        }
        self.recent.drain(..self.recent.len().saturating_sub(DAYS_KEPT));
    }

    /// Adds a day that was not watched. One that is known, and too old to be recent, stays as it is.
    pub fn insert(&mut self, day: Day) {
        if self.year.binary_search_by_key(&day.day, |kept| kept.day).is_err() {
            self.recent.insert(self.recent.partition_point(|kept| kept.day < day.day), day);
            self.keep_for_the_year(DayPeak { day: day.day, rate: day.peak as f32 });
        }
    }

    /// Changes one of the recent days, whose peak may only rise.
    pub fn replace(&mut self, index: usize, day: Day) {
        self.recent[index] = day;
        self.keep_for_the_year(DayPeak { day: day.day, rate: day.peak as f32 });
    }

    fn keep_for_the_year(&mut self, peak: DayPeak) {
        match self.year.binary_search_by_key(&peak.day, |kept| kept.day) {
            Ok(index) if self.year[index].rate < peak.rate => {
                Arc::make_mut(&mut self.year)[index] = peak;
            }
            Ok(_) => {}
            Err(index) => {
                let mut year = self.year.to_vec();
                year.insert(index, peak);
                // By count and not by date, so that a clock that is wrong for a while costs little.
                self.year = year[year.len().saturating_sub(DAYS_KEPT)..].into();
            }
        }
    }

    /// The days up to `today`. Later ones came from a clock that was ahead.
    pub fn year(&self, today: i32) -> Arc<[DayPeak]> {
        let known = self.year.partition_point(|peak| peak.day <= today);
        if known == self.year.len() { self.year.clone() } else { self.year[..known].into() }
    }

    /// The highest rate that two separate days reached or, while history is short, any day.
    pub fn recurring(&self, window: Seconds) -> Option<Peak> {
        let highest = self.highest(window)?;
        let watched_long_enough = self.count().seconds >= PROVISIONAL_FOR;
        Some(match self.reached_twice(window) {
            Some(rate) if watched_long_enough => Peak { rate, provisional: false },
            _ => Peak { rate: highest, provisional: true },
        })
    }

    /// The highest rate that both a day and an earlier, separate one have reached.
    fn reached_twice(&self, window: Seconds) -> Option<f64> {
        let mut earlier_days = self.recent.iter().peekable();
        let mut highest_earlier: Option<f64> = None;
        let mut twice: Option<f64> = None;
        for day in &self.recent {
            let is_separate = |earlier: &&Day| day.peak_at - earlier.peak_at >= SEPARATE_EVENTS;
            while let Some(earlier) = earlier_days.next_if(is_separate) {
                highest_earlier =
                    Some(earlier.peak_over(window).max(highest_earlier.unwrap_or(0.0)));
            }
            if let Some(earlier) = highest_earlier {
                twice = Some(earlier.min(day.peak_over(window)).max(twice.unwrap_or(0.0)));
            }
        }
        twice
    }

    pub fn highest(&self, window: Seconds) -> Option<f64> {
        self.recent.iter().map(|day| day.peak_over(window)).reduce(f64::max)
    }

    /// The watched seconds whose peaks are from after `since`, and are means over this window.
    pub fn held(&self, since: HistoryTime, window: Seconds) -> Seconds {
        let holds = |day: &&Day| day.peak_at >= since && day.window == window;
        self.recent.iter().filter(holds).map(|day| day.count.seconds).sum()
    }

    /// All that was seen on the recent days.
    pub fn count(&self) -> Traffic {
        self.recent.iter().fold(Traffic::default(), |sum, day| sum + day.count)
    }
}
