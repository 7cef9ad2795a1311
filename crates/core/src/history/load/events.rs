//! Which of a topic's loads come back. One unbroken load is one event, however many days it touches.

use std::collections::VecDeque;

use super::day_shape::DayShape;
use crate::history::clock::HistoryTime;
use crate::history::peaks::{Peaks, SEPARATE_EVENTS};
use crate::model::curve::{Curve, SPANS, WINDOW};
use crate::model::time::{MINUTE, Seconds};

/// A day's shape stands for the day if it leaves out no more than this of what is known of it.
const UNCOVERED: Seconds = 10.0 * MINUTE;
/// With fewer days, what came on most of them may still be one event.
const DAYS_FOR_A_HABIT: usize = 5;
/// A load has ended once the traffic is below this share of it.
const ENDED: f64 = 2.0 / 3.0;

pub struct Day {
    /// For each of `SPANS`: the most messages, and when that span ended.
    most: [(f64, HistoryTime); SPANS.len()],
    low_before: f64,
    low_after: f64,
}

/// The recent days, oldest first. Of a day without a shape only the peak is known, so that is taken to
/// have lasted for as long as the day's messages allow, and to have ended.
pub fn days(shapes: &VecDeque<DayShape>, peaks: &Peaks, window: Seconds) -> Vec<Day> {
    let day = |recent: &crate::history::peaks::Day| {
        let peak = recent.peak_over(window);
        let is_its = |shape: &&DayShape| {
            shape.day == recent.day
                && shape.window == window
                && shape.most.len() == SPANS.len()
                && shape.seconds + UNCOVERED >= recent.count.seconds
        };
        let Some(shape) = shapes.iter().rfind(is_its) else {
            let all = recent.count.messages.max(peak * window);
            let most = SPANS.map(|span| ((peak * span * window).min(all), recent.peak_at));
            return Day { most, low_before: 0.0, low_after: 0.0 };
        };
        // A long span that ends early in the day is mostly of the day before, so the day's peak caps it.
        let most = std::array::from_fn(|at| {
            let (messages, ended) = shape.most[at];
            (f64::from(messages).min(peak * SPANS[at].max(1.0) * window), ended)
        });
        Day { most, low_before: shape.low_before.into(), low_after: shape.low_after.into() }
    };
    peaks.recent.iter().map(day).collect()
}

pub fn highest(days: &[Day], window: Seconds) -> Curve {
    let most = |at: usize| days.iter().map(|day| day.most[at].0).fold(0.0, f64::max);
    Curve { window, messages: std::array::from_fn(most) }
}

/// `present` is the rate that has held up until now.
pub fn recurring(days: &[Day], present: Option<f64>, window: Seconds) -> Curve {
    let mut ranked: Vec<usize> = (0..days.len()).collect();
    let messages = std::array::from_fn(|span| {
        ranked.sort_by(|a, b| days[*b].most[span].0.total_cmp(&days[*a].most[span].0));
        for (rank, &day) in ranked.iter().enumerate() {
            let messages = days[day].most[span].0;
            let is_usual = days.len() >= DAYS_FOR_A_HABIT && 2 * rank >= days.len();
            // A minute's count is mostly noise, so it is the window's that says how high the load was.
            let at = span.max(WINDOW);
            let level = ENDED * days[day].most[at].0 / (SPANS[at] * window);
            let is_still_there = present.is_some_and(|rate| rate >= level);
            let came_before_or_after = |&other: &usize| {
                let are_apart = |span: usize| {
                    (days[other].most[span].1 - days[day].most[span].1).abs() >= SEPARATE_EVENTS
                };
                if is_still_there {
                    // In a steady load each span has its most at a random time, so they follow the window.
                    are_apart(span) || are_apart(WINDOW)
                } else {
                    are_apart(span) && lowest_between(days, day, other) < level
                }
            };
            if is_usual || messages == 0.0 || ranked[..rank].iter().any(came_before_or_after) {
                return messages;
            }
        }
        0.0
    });
    Curve { window, messages }
}

/// The lowest rate between the peaks of two days.
fn lowest_between(days: &[Day], one: usize, other: usize) -> f64 {
    let pairs = days[one.min(other)..=one.max(other)].windows(2);
    pairs.map(|pair| pair[0].low_after.min(pair[1].low_before)).fold(f64::MAX, f64::min)
}
