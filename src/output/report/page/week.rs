//! A group's pauses, laid over one week so that its habits show.

use partwise_core::model::review::Review;
use partwise_core::model::time::{DAY, HOUR, Time};
use partwise_core::model::usual::Pause;
use serde::Serialize;

const HOURS: f64 = 168.0;
/// Older pauses no longer count towards a habit.
const WEEKS_SHOWN: f64 = 4.0;

#[derive(Serialize)]
pub(super) struct Week<'a> {
    explanation: &'a str,
    /// Each the hour of the week at which it begins, and its hours.
    bars: Vec<[f32; 2]>,
    now: f32,
}

pub(super) fn of<'a>(group: &str, review: &'a Review) -> Option<Week<'a>> {
    let usual = review.group(group)?.usual.as_deref()?;
    let is_recent = |pause: &&Pause| review.time - pause.ended < WEEKS_SHOWN * HOURS * HOUR;
    let bars = usual.pauses.iter().filter(is_recent).flat_map(bars).collect();
    Some(Week { explanation: &usual.explanation, bars, now: rounded(hour_of_week(review.time)) })
}

/// From Monday's midnight, UTC. The Unix epoch was a Thursday.
fn hour_of_week(time: Time) -> f64 {
    ((time.0 + 3.0 * DAY) / HOUR).rem_euclid(HOURS)
}

/// Two, for a pause that goes on into the next week.
fn bars(pause: &Pause) -> Vec<[f32; 2]> {
    let (from, hours) = (hour_of_week(pause.began), (pause.seconds() / HOUR).min(HOURS));
    let this_week = hours.min(HOURS - from);
    let parts = [[from, this_week], [0.0, hours - this_week]].into_iter();
    parts.filter(|[_, hours]| *hours > 0.0).map(|part| part.map(rounded)).collect()
}

fn rounded(hours: f64) -> f32 {
    ((hours * 100.0).round() / 100.0) as f32
}

#[test]
fn a_weekend_is_drawn_up_to_the_end_of_the_week_and_on_from_its_start() {
    let friday_evening = Time(DAY + 18.0 * HOUR);
    let weekend = Pause {
        began: friday_evening,
        ended: friday_evening + 62.0 * HOUR,
        waited_seconds: 0.0,
        messages: 0.0,
        run_began: friday_evening,
        run_seconds: 0.0,
        away: true,
        imported: false,
    };
    assert_eq!(bars(&weekend), [[114.0, 54.0], [0.0, 8.0]]);
}
