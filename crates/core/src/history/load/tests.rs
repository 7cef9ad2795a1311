//! Days of traffic, and the load that comes of them.

use super::*;
use crate::history::peaks::Day;
use crate::model::time::{DAY, HOUR, MINUTE};

const PEAK_WINDOW: Seconds = 300.0;

/// The shape after so many days, with `rate` giving the messages a second at each time.
fn shape(days: f64, rate: impl Fn(Seconds) -> f64) -> LoadShape {
    let (mut load, mut peaks) = (LoadHistory::default(), Peaks::default());
    let mut raw = Totals::default();
    for minute in 0..(days * DAY / MINUTE) as u32 {
        let time = f64::from(minute) * MINUTE;
        let (now, day) = (HistoryTime(time), (time / DAY) as i32);
        let step = Traffic { messages: rate(time) * MINUTE, seconds: MINUTE };
        load.add(step, now, day, PEAK_WINDOW, 15);
        raw.add(step, PEAK_WINDOW);
        if peaks.recent.back().is_none_or(|last| last.day != day) {
            let count = Traffic::default();
            peaks.recent.push_back(Day {
                day,
                peak: 0.0,
                peak_at: now,
                count,
                window: PEAK_WINDOW,
            });
        }
        let today = peaks.recent.back_mut().unwrap();
        today.count += step;
        today.peak = today.peak.max(raw.last(PEAK_WINDOW) / PEAK_WINDOW);
    }
    assert!(load.totals.points.len() < 80, "{} points", load.totals.points.len());
    load.shape(&peaks, PEAK_WINDOW).unwrap()
}

fn sized_for(days: f64, rate: impl Fn(Seconds) -> f64) -> f64 {
    shape(days, rate).recurring.rate_to_size_for(15.0 * MINUTE, 0.8).round()
}

fn during(time: Seconds, from: Seconds, lasts: Seconds) -> bool {
    (from..from + lasts).contains(&time)
}

#[test]
fn a_rush_counts_from_its_second_day_at_whatever_hour() {
    for hour in [0.5, 11.0, 23.5] {
        let rush = |time: f64| {
            if during((time + DAY - hour * HOUR) % DAY, 0.0, HOUR) { 90.0 } else { 10.0 }
        };
        assert_eq!(sized_for(2.2, rush), 90.0, "at {hour}");
    }
}

#[test]
fn one_backfill_is_one_event_however_long_and_whenever_it_ends() {
    for lasts in [10.0 * MINUTE, 7.0 * HOUR, 1.5 * DAY, 2.96 * DAY] {
        for from in [DAY, 1.4 * DAY, 1.99 * DAY] {
            let rate = |time| if during(time, from, lasts) { 200.0 } else { 10.0 };
            assert_eq!(sized_for(9.0, rate), 10.0, "{lasts} from {from}");
        }
    }
}

#[test]
fn a_rise_counts_on_its_second_day_while_it_lasts_and_a_usual_load_through_a_pause() {
    let rise = |time| if time > 6.1 * DAY { 50.0 } else { 10.0 };
    assert_eq!([6.5, 7.5].map(|days| sized_for(days, rise)), [10.0, 50.0]);
    assert_eq!(sized_for(6.1, |time| if time > 6.0 * DAY { 0.0 } else { 50.0 }), 50.0);
}

#[test]
fn making_up_for_a_silence_is_no_load_but_a_batch_after_one_is() {
    let mirror = |time: f64| match time % (2.0 * DAY) {
        time if during(time, 5.0 * HOUR, 2.0 * HOUR) => 0.0,
        time if during(time, 7.0 * HOUR, 10.0 * MINUTE) => 13.0 * 40.0,
        _ => 40.0,
    };
    assert_eq!(sized_for(6.0, mirror), 40.0);
    let batch = |time: f64| if during(time % DAY, HOUR, 10.0 * MINUTE) { 500.0 } else { 0.0 };
    assert_eq!(sized_for(6.0, batch), 0.8 * 500.0 * 10.0 / 25.0);
}

#[test]
fn the_present_load_is_what_has_held_up() {
    let present = |rate: fn(Seconds) -> f64| shape(HOUR / DAY, rate).present.unwrap().round();
    assert_eq!(present(|time| if time >= 54.0 * MINUTE { 80.0 } else { 10.0 }), 80.0);
    assert_eq!(present(|time| if time >= 58.0 * MINUTE { 80.0 } else { 10.0 }), 10.0);
    let in_batches = present(|time| if time % (5.0 * MINUTE) == 0.0 { 50.0 } else { 0.0 });
    assert!((9.0..=11.0).contains(&in_batches), "{in_batches}");
}
