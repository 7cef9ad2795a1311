//! A topic's daily peaks, and the one that recurs.

use std::collections::VecDeque;
use std::ops::RangeBounds;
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
pub const SEPARATE_EVENTS: Seconds = 18.0 * HOUR;
/// A day that was watched for less than this share of what is usual may have missed its rush.
const WHOLE_DAY: f64 = 0.75;

#[derive(Debug, Default)]
pub struct Peaks {
    /// In the order of their days.
    pub year: Arc<[DayPeak]>,
    /// The latest days that were watched, as many as `advice.history` has. Oldest first.
    pub recent: VecDeque<Day>,
    /// The days that an import has brought or added to, in order.
    pub imported_days: Vec<i32>,
    /// What partwise saw itself of those days, which is what remains if the import is forgotten.
    pub own_parts: VecDeque<Day>,
    /// The days of `year` that are no longer recent, and were only partly watched.
    pub old_partial_days: Vec<i32>,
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
    pub fn peak_over(&self, window: Seconds) -> f64 {
        if window <= self.window {
            return self.peak;
        }
        (self.peak * self.window / window).max(self.count.messages / self.count.seconds.max(window))
    }
}

/// Adds a step to its day, and returns whether that raised the day's peak.
fn add_to_day(days: &mut VecDeque<Day>, step: Day) -> bool {
    let same = |kept: &&mut Day| kept.day == step.day && kept.window == step.window;
    let Some(today) = days.iter_mut().rfind(same) else {
        days.push_back(step);
        return true;
    };
    let has_risen = step.peak > today.peak;
    today.count += step.count;
    if step.peak >= today.peak {
        today.peak = step.peak;
        today.peak_at = step.peak_at;
    }
    has_risen
}

impl Peaks {
    /// Takes the mean of the window that ends now, and the step that has just been added to it.
    pub fn add(&mut self, context: &SampleContext, mean: f64, step: Traffic) {
        let (day, now, window) = (context.tick.wall.day(), context.tick.now, context.window);
        let seen = Day { day, peak: mean, peak_at: now, count: step, window };
        let has_risen = add_to_day(&mut self.recent, seen);
        if self.imported_days.binary_search(&day).is_ok() {
            add_to_day(&mut self.own_parts, seen);
        }
        self.trim(now, context.policy);
        if has_risen {
            self.keep_for_the_year(DayPeak { day, rate: mean as f32 });
        }
    }

    /// A day gives way only to days that were watched: not to a stop, nor to a clock that ran ahead.
    pub fn trim(&mut self, now: HistoryTime, policy: &Policy) {
        let history = policy.advice.history.as_secs_f64();
        let spare = self.recent.len().saturating_sub((history / DAY).max(1.0) as usize);
        let old = self.recent.iter().take(spare).take_while(|day| now - day.peak_at > history);
        let count = old.count().max(self.recent.len().saturating_sub(DAYS_KEPT));
        if count == 0 {
            return;
        }
        let whole = self.least_of_a_whole_day();
        let partial = self.recent.drain(..count).filter(|day| day.count.seconds < whole);
        self.old_partial_days.extend(partial.map(|day| day.day));
        self.old_partial_days
            .retain(|day| self.year.binary_search_by_key(day, |kept| kept.day).is_ok());
    }

    /// The days whose peak is only a lower bound, since much of them was not watched.
    pub fn partial_days(&self) -> Vec<i32> {
        let whole = self.least_of_a_whole_day();
        let recent = self.recent.iter().filter(|day| day.count.seconds < whole);
        self.old_partial_days.iter().copied().chain(recent.map(|day| day.day)).collect()
    }

    /// Days are held against each other, so that a cluster which is off every night still has whole ones.
    fn least_of_a_whole_day(&self) -> Seconds {
        let mut watched: Vec<Seconds> = self.recent.iter().map(|day| day.count.seconds).collect();
        watched.sort_by(f64::total_cmp);
        watched.get(watched.len() / 2).map_or(0.0, |usual| WHOLE_DAY * usual)
    }

    /// Drops the recent days that pass the test.
    pub fn drop_days(&mut self, is_spoilt: impl Fn(&Day) -> bool) {
        let gone: Vec<i32> =
            self.recent.iter().filter(|it| is_spoilt(it)).map(|it| it.day).collect();
        self.recent.retain(|kept| !gone.contains(&kept.day));
        self.own_parts.retain(|kept| !is_spoilt(kept));
        self.year = self.year.iter().filter(|kept| !gone.contains(&kept.day)).copied().collect();
    }

    /// Adds an imported day. One that is known, and too old to be recent, stays as it is.
    pub fn import_day(&mut self, day: Day) {
        if self.year.binary_search_by_key(&day.day, |kept| kept.day).is_err() {
            self.mark_imported(day.day);
            self.insert(day);
        }
    }

    /// Changes one of the recent days by an import. Its peak may only rise.
    pub fn import_into(&mut self, index: usize, day: Day) {
        self.mark_imported(day.day);
        self.recent[index] = day;
        self.keep_for_the_year(DayPeak { day: day.day, rate: day.peak as f32 });
    }

    /// Leaves only what partwise saw itself of these days. Returns those that had been imported.
    pub fn forget_imported(&mut self, days: impl RangeBounds<i32>) -> Vec<i32> {
        let gone: Vec<i32> = self.imported_days.extract_if(.., |day| days.contains(day)).collect();
        if gone.is_empty() {
            return gone;
        }
        let stays = |day: i32| gone.binary_search(&day).is_err();
        self.recent.retain(|kept| stays(kept.day));
        self.old_partial_days.retain(|day| stays(*day));
        self.year = self.year.iter().filter(|kept| stays(kept.day)).copied().collect();
        for own in std::mem::take(&mut self.own_parts) {
            if stays(own.day) {
                self.own_parts.push_back(own);
            } else {
                self.insert(own);
            }
        }
        gone
    }

    fn mark_imported(&mut self, day: i32) {
        let Err(index) = self.imported_days.binary_search(&day) else { return };
        self.imported_days.insert(index, day);
        self.own_parts.extend(self.recent.iter().filter(|own| own.day == day));
        if self.imported_days.len() > DAYS_KEPT {
            let oldest = self.imported_days.remove(0);
            self.own_parts.retain(|own| own.day != oldest);
        }
    }

    fn insert(&mut self, day: Day) {
        self.recent.insert(self.recent.partition_point(|kept| kept.day <= day.day), day);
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
        // After the wall clock was set back, an earlier day may hold the later peak.
        let mut days: Vec<&Day> = self.recent.iter().collect();
        days.sort_by(|a, b| a.peak_at.0.total_cmp(&b.peak_at.0));
        let mut earlier_days = days.iter().copied().peekable();
        let mut highest_earlier: Option<f64> = None;
        let mut twice: Option<f64> = None;
        for day in &days {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn partly_watched_days_are_known_after_they_have_ceased_to_be_recent() {
        for usual_hours in [24.0, 10.0] {
            let mut peaks = Peaks::default();
            for day in 0..60 {
                let share = if [7, 8, 55].contains(&day) { 0.4 } else { 1.0 };
                let count = Traffic { messages: 0.0, seconds: share * usual_hours * HOUR };
                let peak_at = HistoryTime(f64::from(day) * DAY);
                peaks.insert(Day { day, peak: 1.0, peak_at, count, window: 300.0 });
                peaks.trim(peak_at, &Policy::default());
            }
            assert!(peaks.recent.len() < 20);
            assert_eq!(peaks.partial_days(), [7, 8, 55]);
        }
    }

    #[test]
    fn one_surge_that_a_clock_set_back_has_entered_on_two_days_does_not_recur() {
        let day = |(day, peak, hour): (i32, f64, f64)| Day {
            day,
            peak,
            peak_at: HistoryTime(hour * HOUR),
            count: Traffic { messages: 0.0, seconds: DAY },
            window: 300.0,
        };
        let days = [(0, 30.0, 12.0), (1, 300.0, 108.0), (2, 30.0, 132.0), (4, 300.0, 107.5)];
        let recent = days.into_iter().map(day).collect();
        assert_eq!(Peaks { recent, ..Peaks::default() }.reached_twice(300.0), Some(30.0));
    }
}
