use super::*;
use crate::model::time::{HOUR, MINUTE};
use crate::model::usual::Habit;

const WINDOW: Seconds = 5.0 * MINUTE;

/// Watches a group for so many hours, a sample a minute. A message comes each minute, and is done at
/// once if the group `runs` at that hour. Returns the record, and the hours at which it counted as stalled.
fn watch(hours: f64, runs: impl Fn(f64) -> bool) -> (Usual, Vec<f64>) {
    let (mut usual, mut stalled, mut away) = (None, Vec::new(), 0_u32);
    for minute in 0..(hours * 60.0) as u32 {
        let (now, hour) = (Time(f64::from(minute) * MINUTE), f64::from(minute) / 60.0);
        let before = f64::from(away) * MINUTE;
        away = if runs(hour) { 0 } else { away + 1 };
        if away == 0 {
            usual.get_or_insert_with(|| Usual::new(now, minute == 0));
        }
        let Some(usual) = &mut usual else { continue };
        let waited = f64::from(away) * MINUTE;
        let seen = Sighting {
            now,
            watched: Some(MINUTE),
            has_members: away == 0,
            committed: away == 0,
            dormant: waited,
            longest_served: before,
            longest_waiting: waited,
            is_stuck: false,
            messages: away.into(),
            age: waited,
        };
        usual.learn(seen, WINDOW);
        let outlook = usual.outlook(now, WINDOW, false);
        if waited >= WINDOW && matches!(outlook, Outlook::Steady | Outlook::Overdue { .. }) {
            stalled.push(hour);
        }
    }
    (usual.unwrap(), stalled)
}

/// The first hour from `from` on at which it counted as stalled.
fn first_stall(from: f64, hours: f64, runs: impl Fn(f64) -> bool) -> Option<f64> {
    watch(hours, runs).1.into_iter().find(|hour| *hour >= from).map(f64::floor)
}

fn by_day(hour: f64) -> bool {
    (7.0..19.0).contains(&(hour % 24.0))
}

fn on_weekdays(hour: f64) -> bool {
    hour % 168.0 < 120.0
}

#[test]
fn a_service_that_is_off_at_night_is_stalled_only_by_day_from_its_third_night() {
    assert_eq!(first_stall(60.0, 200.0, by_day), None);
    for crash in [103.2, 105.0, 110.0] {
        let runs = |hour| by_day(hour) && hour < crash;
        assert_eq!(first_stall(60.0, 200.0, runs), Some(crash.floor()));
    }
    assert_eq!(first_stall(60.0, 200.0, |hour| by_day(hour) && hour < 120.0), Some(129.0));
}

#[test]
fn a_punctual_service_that_stops_early_has_crashed_and_one_whose_hours_vary_has_not() {
    let closing = 7.0 * 24.0 + 19.0;
    for minutes in [15.0, 30.0, 45.0] {
        let crash = closing - minutes / 60.0;
        let punctual = |hour| by_day(hour) && hour < crash;
        assert_eq!(first_stall(60.0, closing + 3.0, punctual), Some(crash.floor()));
        let varying =
            |hour: f64| punctual(hour) && by_day(hour + 0.1 * (hour / 24.0 % 4.0).floor());
        assert_eq!(first_stall(60.0, closing + 3.0, varying), None);
    }
}

#[test]
fn a_punctual_service_may_stop_late_and_earlier_hours_are_usual_once_seen_twice() {
    let closes_at = |new: f64| {
        move |hour: f64| (7.0..if hour < 168.0 { 19.0 } else { new }).contains(&(hour % 24.0))
    };
    assert_eq!(first_stall(60.0, 400.0, closes_at(19.5)), None);
    assert_eq!(first_stall(168.0 + 60.0, 400.0, closes_at(18.5)), None);
}

#[test]
fn a_change_of_the_clocks_is_no_stall() {
    for shift in [-1.0, 1.0] {
        let local = |hour: f64| if hour > 146.0 { hour + shift } else { hour };
        assert_eq!(first_stall(60.0, 400.0, |hour| by_day(local(hour))), None);
        let hourly = |hour| by_day(local(hour)) && hour % 1.0 < 0.15;
        assert_eq!(first_stall(60.0, 400.0, hourly), None);
    }
}

#[test]
fn an_incident_does_not_excuse_another_a_day_or_a_week_later() {
    for apart in [24.0, 168.0] {
        let is_down =
            |hour: f64| [30.0, 30.0 + apart].iter().any(|at| (*at..at + 6.0).contains(&hour));
        assert_eq!(first_stall(40.0, 220.0, |hour| !is_down(hour)), Some(30.0 + apart));
    }
}

#[test]
fn a_weekday_job_is_expected_to_rest_on_its_second_weekend_and_not_midweek() {
    let job = |hour: f64| on_weekdays(hour) && (6.0..6.2).contains(&(hour % 24.0));
    assert_eq!(first_stall(175.0, 900.0, job), None);
    assert_eq!(first_stall(175.0, 900.0, |hour| job(hour) && hour < 380.0), Some(392.0));
}

#[test]
fn an_office_job_that_is_run_once_at_night_is_next_due_in_the_morning() {
    let job = |hour: f64| (by_day(hour) && hour % 0.5 < 0.15) || (118.0..118.2).contains(&hour);
    assert_eq!(first_stall(60.0, 140.0, job), None);
    assert_eq!(first_stall(60.0, 140.0, |hour| job(hour) && hour < 120.0), Some(129.0));
}

#[test]
fn runs_by_hand_that_happen_to_end_at_one_hour_make_no_habit() {
    let starts = [1.0, 10.0, 21.0, 58.0, 78.0, 130.0];
    let runs = |hour: f64| starts.iter().any(|at| (*at..at + 0.1).contains(&hour));
    assert_eq!(first_stall(0.0, 300.0, runs), None);
}

#[test]
fn a_service_that_keeps_crashing_stays_a_service() {
    let runs = |hour: f64| {
        hour < 30.0 || [31.3, 31.9, 33.9, 37.0].iter().any(|at| (*at..at + 0.2).contains(&hour))
    };
    assert_eq!(first_stall(37.1, 40.0, runs), Some(37.0));
}

#[test]
fn a_group_that_is_run_by_hand_is_never_stalled() {
    let runs =
        |hour: f64| [1.0, 31.0, 40.0, 130.0].iter().any(|at| (*at..at + 0.1).contains(&hour));
    assert_eq!(first_stall(0.0, 400.0, runs), None);
}

#[test]
fn a_monthly_job_may_take_the_longest_month_and_no_more() {
    let runs = |hour: f64| {
        [1.0, 32.0, 60.0, 91.0].iter().any(|day| (0.0..0.2).contains(&(hour - day * 24.0)))
    };
    let stalled_on_day = first_stall(0.0, 130.0 * 24.0, runs).map(|hour| (hour / 24.0).floor());
    assert_eq!(stalled_on_day, Some(123.0));
}

#[test]
fn the_record_is_bounded_and_keeps_weekends_beside_hundreds_of_short_pauses() {
    let job = |hour: f64| on_weekdays(hour) && by_day(hour) && hour % 0.5 < 0.1;
    let (usual, stalled) = watch(6.0 * 168.0 - 20.0, job);
    assert_eq!(
        (usual.pauses.len(), stalled.iter().find(|hour| **hour > 180.0)),
        (PAUSES_KEPT, None)
    );
    let outlook = usual.outlook(Time((6.0 * 168.0 - 20.0) * HOUR), WINDOW, false);
    assert!(matches!(outlook, Outlook::Usual { habit: Habit::Weekly { .. }, .. }), "{outlook:?}");
}
