//! A topic's daily peaks, and the one that recurs.

use std::collections::VecDeque;
use std::sync::Arc;

use super::clock::Tick;
use super::meter::Count;
use crate::model::facts::{DayPeak, Peak};
use crate::model::time::{DAY, HOUR, Seconds, Time};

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
    /// The days within `advice.history`, oldest first.
    pub recent: VecDeque<Day>,
}

#[derive(Debug, Clone, Copy)]
pub struct Day {
    pub day: i32,
    pub peak: f64,
    pub peak_at: Time,
    pub count: Count,
}

impl Peaks {
    /// Takes the mean of the window that ends now, and the step that has just been added to it.
    pub fn add(&mut self, tick: &Tick, mean: f64, step: Count, history: Seconds) {
        let (day, now) = (tick.wall.day(), tick.now);
        self.recent.retain(|earlier| now - earlier.peak_at <= history);
        match self.recent.back_mut().filter(|last| last.day == day) {
            Some(today) => {
                today.count.messages += step.messages;
                today.count.seconds += step.seconds;
                if mean >= today.peak {
                    (today.peak, today.peak_at) = (mean, now);
                }
            }
            None => self.recent.push_back(Day { day, peak: mean, peak_at: now, count: step }),
        }
        if self.recent.len() > DAYS_KEPT {
            self.recent.pop_front();
        }
        self.keep_for_the_year(DayPeak { day, rate: mean as f32 });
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
    pub fn recurring(&self) -> Option<Peak> {
        let highest = self.recent.iter().map(|day| day.peak).reduce(f64::max)?;
        let (mut earlier, mut before, mut twice) = (self.recent.iter().peekable(), None, None);
        for day in &self.recent {
            while let Some(apart) = earlier.next_if(|e| day.peak_at - e.peak_at >= SEPARATE_EVENTS)
            {
                before = Some(apart.peak.max(before.unwrap_or(0.0)));
            }
            twice = before.map(|before: f64| before.min(day.peak).max(twice.unwrap_or(0.0)));
        }
        let twice = twice.filter(|_| self.count().seconds >= PROVISIONAL_FOR);
        Some(Peak { rate: twice.unwrap_or(highest), provisional: twice.is_none() })
    }

    /// All that was seen within `advice.history`.
    pub fn count(&self) -> Count {
        self.recent.iter().fold(Count::default(), |sum, day| Count {
            messages: sum.messages + day.count.messages,
            seconds: sum.seconds + day.count.seconds,
        })
    }
}
