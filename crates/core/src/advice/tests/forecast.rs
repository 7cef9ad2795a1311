//! Forecasts of simulated traffic whose true course is known.

use std::f64::consts::TAU;

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

use super::TODAY;
use crate::advice::assess::forecast::forecast;
use crate::advice::assess::trend::fit;
use crate::model::bounds::Bounds;
use crate::model::capacity::{Forecast, Trend};
use crate::model::facts::DayPeak;

const WEEKS: [[f64; 7]; 3] = [
    [1.0, 1.0, 1.0, 1.0, 1.0, 0.6, 0.5],
    [0.7, 0.7, 0.75, 0.8, 1.0, 0.9, 0.6],
    [1.0, 0.98, 0.95, 0.9, 0.85, 0.9, 0.97],
];

/// Each day's highest hour, of traffic with a daily cycle that follows `level`, days from today.
fn peaks(days: i32, noise: f64, random: &mut Pcg64, level: impl Fn(i32) -> f64) -> Vec<DayPeak> {
    let mut peak = |day: i32| {
        let luck = (noise * random.sample::<f64, _>(StandardNormal)).exp();
        // The watch began in the evening, and today has only reached the morning.
        let hours = if day == -days { 20..24 } else { 0..if day == 0 { 6 } else { 24 } };
        let cycle = hours.map(|hour| 0.6 - 0.4 * (f64::from(hour) / 24.0 * TAU).cos());
        DayPeak { day: TODAY + day, rate: (level(day) * luck * cycle.fold(0.0, f64::max)) as f32 }
    };
    (-days..=0).map(&mut peak).collect()
}

fn outlook(peaks: &[DayPeak], limit: f64) -> Option<Forecast> {
    let limit = Bounds { lower: Some(limit), estimate: Some(limit), upper: Some(limit) };
    let mut lately: Vec<f64> = peaks.iter().rev().take(15).map(|p| f64::from(p.rate)).collect();
    lately.sort_by(|a, b| b.total_cmp(a));
    Some(forecast(&fit(peaks, TODAY)?, Some(lately[1]), limit))
}

fn weekly(shape: usize, day: i32) -> f64 {
    WEEKS[shape % WEEKS.len()][(day + shape as i32).rem_euclid(7) as usize]
}

#[test]
fn the_date_is_within_a_fifth_of_the_true_one() {
    let mut random = Pcg64::seed_from_u64(1);
    let (mut all_dated, mut all_close) = (0, 0);
    for noise in [0.0, 0.02, 0.05, 0.1] {
        for history in [28, 56, 120, 400] {
            let (mut cases, mut dated, mut close, mut bounded, mut bounds) = (0, 0, 0, 0, 0);
            for case in 0..240 {
                let rate = [0.003, 0.005, 0.01, 0.02][case % 4];
                let compound = case / 4 % 2 == 0;
                let level = |day: i32| {
                    let age = rate * f64::from(day + history);
                    1000.0 * weekly(case, day) * if compound { age.exp() } else { 1.0 + age }
                };
                let around = random.random_range(30..90);
                let limit = level(around) / weekly(case, around);
                let truth = (0..).find(|day| level(*day) > limit).unwrap() as u32;
                let found = outlook(&peaks(history, noise, &mut random, level), limit).unwrap();
                cases += 1;
                if let Some(days) = found.days_until_under_partitioned {
                    dated += 1;
                    close += u32::from(days.abs_diff(truth) * 5 <= truth);
                }
                if let Some(most) = found.days_at_most {
                    bounds += 1;
                    bounded +=
                        u32::from((found.days_at_least.unwrap_or(0)..=most).contains(&truth));
                }
            }
            println!(
                "noise {noise}, {history} days: {dated} of {cases} dated, {close} within 20%; \
                 {bounded} of {bounds} bounds hold"
            );
            if noise == 0.0 {
                assert_eq!((dated, close), (cases, cases));
            }
            if noise <= 0.02 && history >= 56 {
                assert!(dated * 100 >= cases * 85);
            }
            (all_dated, all_close) = (all_dated + dated, all_close + close);
        }
    }
    assert!(all_close * 100 >= all_dated * 97, "{all_close} of {all_dated}");
}

#[test]
fn flat_traffic_gets_no_date() {
    let mut random = Pcg64::seed_from_u64(2);
    for case in 0..4000 {
        let (noise, history) = ([0.0, 0.02, 0.05, 0.2][case % 4], random.random_range(19..200));
        let peaks = peaks(history, noise, &mut random, |day| 1000.0 * weekly(case / 4, day));
        let found = outlook(&peaks, 1500.0).unwrap();
        let dates = (found.days_until_under_partitioned, found.days_at_most);
        assert_eq!(dates, (None, None), "case {case}: {found:?}");
    }
}

#[test]
fn one_jump_is_not_growth() {
    let mut random = Pcg64::seed_from_u64(3);
    for case in 0..600 {
        let history = random.random_range(21..200);
        let (when, by) = (-random.random_range(1..history), random.random_range(1.3..3.0));
        let level = |day| 1000.0 * weekly(case, day) * if day >= when { by } else { 1.0 };
        let found = outlook(&peaks(history, 0.03, &mut random, level), 1300.0 * by).unwrap();
        assert_eq!(found.days_until_under_partitioned, None, "case {case}: {found:?}");
    }
}

#[test]
fn backfills_and_outages_do_not_move_the_date() {
    let level = |day| 1000.0 * weekly(0, day) * (0.01 * f64::from(day)).exp();
    let mut peaks = peaks(60, 0.02, &mut Pcg64::seed_from_u64(4), level);
    peaks[58].rate *= 8.0;
    peaks[30].rate *= 5.0;
    peaks[10].rate *= 0.1;
    peaks.drain(40..44);
    let days = outlook(&peaks, 1000.0 * 0.5_f64.exp()).unwrap().days_until_under_partitioned;
    assert!(days.is_some_and(|days| (45..=55).contains(&days)), "{days:?}");
}

#[test]
fn growth_that_began_lately_is_followed_and_growth_that_ended_is_not() {
    let mut random = Pcg64::seed_from_u64(5);
    let began = |day: i32| 1000.0 * weekly(0, day) * (0.01 * f64::from(day.max(-60))).exp();
    let found = outlook(&peaks(400, 0.02, &mut random, began), 1000.0 * 0.5_f64.exp()).unwrap();
    assert!(
        found.days_until_under_partitioned.is_some_and(|d| (40..=60).contains(&d)),
        "{found:?}"
    );

    let ended = |day: i32| 1000.0 * weekly(0, day) * (0.01 * f64::from(day.min(-60))).exp();
    assert_eq!(outlook(&peaks(400, 0.02, &mut random, ended), 700.0).unwrap().trend, Trend::Flat);
}

#[test]
fn two_weeks_are_too_few_and_a_falling_peak_has_no_date() {
    let mut random = Pcg64::seed_from_u64(6);
    let rising = peaks(14, 0.0, &mut random, |day| 1000.0 + 10.0 * f64::from(day));
    assert_eq!(outlook(&rising, 1200.0), None);

    let falling = peaks(60, 0.01, &mut random, |day| 1000.0 * (-0.01 * f64::from(day)).exp());
    let found = outlook(&falling, 1500.0).unwrap();
    assert_eq!((found.trend, found.days_until_under_partitioned), (Trend::Shrinking, None));
    assert!((found.monthly_growth.unwrap() + 0.26).abs() < 0.02, "{found:?}");
}

#[test]
fn the_growth_does_not_jump_where_linear_and_compound_change_places() {
    let found = (0..=100).map(|step| {
        let compound = f64::from(step) / 100.0;
        let level = |day: i32| {
            let age = f64::from(day + 30) / 30.0;
            let growth = compound * 1.6_f64.powf(age) + (1.0 - compound) * (1.0 + 0.6 * age);
            1000.0 * weekly(0, day) * growth
        };
        outlook(&peaks(30, 0.01, &mut Pcg64::seed_from_u64(7), level), 5000.0).unwrap()
    });
    let found: Vec<Forecast> = found.collect();
    assert_eq!((found[0].trend, found[100].trend), (Trend::Linear, Trend::Compound));
    for pair in found.windows(2) {
        let [before, after] = [0, 1].map(|index| pair[index].monthly_growth.unwrap());
        assert!((after / before - 1.0).abs() < 0.05, "{pair:?}");
    }
}
