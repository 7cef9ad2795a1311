//! Whatever brokers and clocks get wrong, no peak is invented and none is lost.

use std::collections::BTreeMap;
use std::time::Duration;

use partwise_core::model::curve::WINDOW;
use partwise_core::model::observation::{Observation, Reading, Sample, TopicSample};
use partwise_core::model::policy::Policy;
use partwise_core::model::review::TopicReview;
use partwise_core::model::time::{DAY, HOUR, MINUTE, Seconds};
use partwise_core::pipeline::Pipeline;
use partwise_core::state::testing::{bytes_of, memory_of};
use partwise_sim::Random;
use partwise_sim::watch::{START, TOPIC};

const PARTITIONS: usize = 4;
/// Messages a second on each partition: always, and during the first hour of each day.
const RATES: (f64, f64) = (5.0, 50.0);
const PEAK: f64 = RATES.1 * PARTITIONS as f64;

fn end_at(seconds: Seconds) -> i64 {
    let rush = (seconds / DAY).floor() * HOUR + (seconds % DAY).min(HOUR);
    (1e7 + RATES.0 * seconds + (RATES.1 - RATES.0) * rush) as i64
}

/// What the topic's brokers say when they are this many seconds into the story.
fn sample(seconds: Seconds, change: impl FnOnce(&mut Vec<Option<i64>>)) -> Sample {
    let mut topic = TopicSample {
        id: Some("same".into()),
        end: vec![Some(end_at(seconds)); PARTITIONS],
        ..TopicSample::default()
    };
    change(&mut topic.end);
    Sample {
        time: START + seconds,
        topics: [(TOPIC.into(), Reading::of(topic))].into(),
        ..Sample::default()
    }
}

fn policy() -> Policy {
    let mut policy = Policy::default();
    policy.sampling.interval = Duration::from_secs(60);
    policy
}

fn reviewed(pipeline: &mut Pipeline) -> TopicReview {
    pipeline.review().review.topics[0].clone()
}

/// Some minutes of one random fault, after a sound sample. Returns how long that took.
fn fault(pipeline: &mut Pipeline, from: Seconds, random: &mut Random) -> Seconds {
    let (kind, partition) = (random.between(0.0, 8.0) as u32, random.between(0.0, 4.0) as usize);
    let minutes = if kind == 3 { 1 } else { random.between(1.0, 4.5).powi(2) as u32 };
    let (low, ahead) = (random.between(-0.5, 1.0).max(0.0), random.between(-400.0, 400.0) * DAY);
    for now in (1..=minutes).map(|minute| from + f64::from(minute) * MINUTE) {
        let mut sample = sample(now, |ends| match kind {
            0 => ends.truncate(partition.max(1)),
            1 => ends[partition] = Some((end_at(from) as f64 * low) as i64),
            2 => ends[partition] = None,
            3 => ends[partition] = Some(end_at(now) + 1_000_000_000),
            _ => {}
        });
        match kind {
            4 => sample.topics.clear(),
            5 => sample.time = sample.time + ahead,
            6 => continue,
            _ => {}
        }
        pipeline.learn(&Observation::Sample(sample));
    }
    if random.between(0.0, 1.0) < 0.2 {
        *pipeline = Pipeline::resume(policy(), memory_of(&bytes_of(pipeline.memory())).unwrap());
    }
    f64::from(minutes + 1) * MINUTE
}

#[test]
fn no_fault_makes_a_peak_above_what_was_produced_or_loses_a_days() {
    for seed in 0..20 {
        let (mut pipeline, mut random) = (Pipeline::new(policy()), Random::new(seed));
        let (mut now, mut kept) = (0.0, BTreeMap::new());
        while now < 4.0 * DAY {
            pipeline.learn(&Observation::Sample(sample(now, |_| {})));
            let peaks = &pipeline.memory().history.topics[TOPIC].peaks;
            let days: BTreeMap<i32, f32> =
                peaks.year.iter().map(|peak| (peak.day, peak.rate)).collect();
            assert!(
                days.values().all(|rate| f64::from(*rate) <= PEAK * 1.001),
                "seed {seed} at {now}: {days:?}"
            );
            assert!(
                kept.iter().all(|(day, rate)| days.get(day) >= Some(rate)),
                "seed {seed} at {now}: {kept:?}"
            );
            kept = days;
            let faulty = now > 10.0 * MINUTE && random.between(0.0, 1.0) < 0.03;
            now += if faulty { fault(&mut pipeline, now, &mut random) } else { MINUTE };
        }
        let peak = reviewed(&mut pipeline).peak_messages_per_second.unwrap();
        assert!((0.95..1.001).contains(&(peak / PEAK)), "seed {seed}: {peak}");
    }
}

#[test]
fn offsets_that_leap_and_fall_back_much_later_leave_no_peak() {
    let leap_at = DAY + 22.0 * HOUR;
    for (minutes, by) in [(2.0, 1e9), (40.0, 1e9), (600.0, 1e9), (600.0, 50_000.0)] {
        let mut pipeline = Pipeline::new(policy());
        for now in (0..3 * 24 * 60).map(|minute| f64::from(minute) * MINUTE) {
            let is_wrong = (leap_at..leap_at + minutes * MINUTE).contains(&now);
            let leap = |ends: &mut Vec<Option<i64>>| {
                ends.fill(Some(end_at(now) + if is_wrong { by as i64 } else { 0 }));
            };
            pipeline.learn(&Observation::Sample(sample(now, leap)));
        }
        let days = &pipeline.memory().history.topics[TOPIC].peaks.year;
        let highest = days.iter().map(|day| f64::from(day.rate)).fold(0.0, f64::max);
        assert!((0.95..1.001).contains(&(highest / PEAK)), "{by} for {minutes}: {days:?}");
    }
}

/// Half an hour into the only rush, the clock goes wrong. partwise restarts then, and when it is put right.
#[test]
fn a_clock_that_jumps_across_restarts_does_not_make_one_rush_recur() {
    let (rush, jump) = (4.5 * DAY, 4.5 * DAY + HOUR / 2.0);
    for (days, wrong_for) in [(-3.0, 10.0 * MINUTE), (3.0, 10.0 * MINUTE), (3.0, DAY * 9.0)] {
        let (mut pipeline, mut was_wrong) = (Pipeline::new(policy()), false);
        for now in (0..3 * 24 * 60).map(|step| f64::from(step) * 2.0 * MINUTE) {
            let is_wrong = (jump..jump + wrong_for).contains(&now);
            if std::mem::replace(&mut was_wrong, is_wrong) != is_wrong {
                let memory = memory_of(&bytes_of(pipeline.memory())).unwrap();
                pipeline = Pipeline::resume(policy(), memory);
            }
            let end = RATES.0 * now + (RATES.1 - RATES.0) * (now - rush).clamp(0.0, HOUR);
            let time = now + if is_wrong { days * DAY } else { 0.0 };
            pipeline.learn(&Observation::Sample(sample(time, |ends| ends.fill(Some(end as i64)))));
        }
        let topic = &pipeline.memory().history.topics[TOPIC];
        let recurring = topic.load.shape(&topic.peaks, 5.0 * MINUTE).unwrap().recurring;
        let rate = recurring.messages[WINDOW] / recurring.window;
        assert!(rate < PEAK / 5.0, "{days} days for {wrong_for} s: {rate}");
    }
}

#[test]
fn a_longer_window_lowers_the_peaks_that_are_kept_and_the_old_one_brings_them_back() {
    let mut pipeline = Pipeline::new(policy());
    (0..180).for_each(|minute| {
        pipeline.learn(&Observation::Sample(sample(f64::from(minute) * MINUTE, |_| {})))
    });
    let mut peak_over = |minutes: u64| {
        let mut policy = policy();
        policy.advice.peak_window = Duration::from_secs(60 * minutes);
        pipeline.set_policy(policy);
        reviewed(&mut pipeline).peak_messages_per_second.unwrap()
    };
    // The busiest two hours are the rush and an hour at a tenth of it.
    assert!((0.3..=0.55).contains(&(peak_over(120) / PEAK)));
    assert_eq!(peak_over(5), PEAK);
}
