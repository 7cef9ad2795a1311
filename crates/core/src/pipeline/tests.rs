//! Imported history, as the pipeline checks, replaces and forgets it.

use super::*;
use crate::cost::measured::Kind;
use crate::model::facts::Chart;
use crate::model::observation::{Reading, Sample, TopicSample};
use crate::model::past::{PastCost, PastDay, PastTopic};
use crate::model::time::HOUR;

/// Noon of the day on which the import ends and sampling begins.
const NOW: Time = Time(1_000.5 * DAY);
const END: i64 = 50_000_000;

/// Yesterday and this morning, each with that peak.
fn past(end: i64, peak: f64, cost: Seconds) -> Observation {
    let day = |peak_at| PastDay { shape: None, peak, peak_at, messages: 1e5, seconds: 12.0 * HOUR };
    let costs = vec![PastCost { lower: cost, estimate: Some(cost), upper: cost, time: NOW - HOUR }];
    let topic = PastTopic {
        ends: vec![Some(end)],
        read: NOW,
        days: vec![day(NOW - DAY), day(NOW - 6.0 * HOUR)],
        chart: Chart {
            start: NOW - 8.0 * HOUR,
            step: HOUR,
            messages_per_second: vec![Some(peak as f32); 8],
            lag: vec![None; 8],
        },
        costs: [("billing".into(), costs)].into(),
        ..PastTopic::default()
    };
    let topics = [("orders".into(), topic)].into();
    Observation::Past(Past { time: NOW, from: NOW - 2.0 * DAY, to: NOW, window: 300.0, topics })
}

/// The import, and then ten minutes of ten messages a second.
fn sampled_after(import: &Observation) -> Pipeline {
    let mut pipeline = Pipeline::new(Policy::default());
    pipeline.learn(import);
    for second in (10..600).step_by(10) {
        let topic = TopicSample { end: vec![Some(END + 10 * second)], ..TopicSample::default() };
        let topics = [("orders".into(), Reading::of(topic))].into_iter().collect();
        let time = NOW + second as f64;
        pipeline.learn(&Observation::Sample(Sample { time, topics, ..Sample::default() }));
    }
    pipeline
}

/// The daily peaks, and the imported processing times.
fn kept(memory: &Memory) -> (Vec<f32>, Vec<Seconds>) {
    let peaks = &memory.history.topics["orders"].peaks;
    let year: Vec<f32> = peaks.year.iter().map(|day| day.rate).collect();
    assert_eq!(year, Vec::from_iter(peaks.recent.iter().map(|day| day.peak as f32)));
    let costs = memory.estimator.groups.values().flat_map(|group| group.subscriptions.values());
    let imported = costs.flat_map(|cost| &cost.measurements).filter(|it| it.kind == Kind::Imported);
    (year, imported.map(|piece| piece.most()).collect())
}

#[test]
fn the_first_live_read_keeps_this_clusters_import_and_drops_anothers() {
    assert_eq!(
        kept(&sampled_after(&past(END, 300.0, 0.005)).memory),
        (vec![300.0; 2], vec![0.005])
    );
    for end in [END / 2, END * 2] {
        let memory = sampled_after(&past(end, 300.0, 0.005)).memory;
        assert_eq!((kept(&memory), memory.history.imported), ((vec![10.0], vec![]), None));
    }
}

#[test]
fn a_later_import_replaces_peaks_and_processing_times_that_samples_have_added_to() {
    let mut pipeline = sampled_after(&past(END, 3e6, 0.005));
    pipeline.learn(&past(END, 30.0, 0.05));
    assert_eq!(kept(&pipeline.memory), (vec![30.0; 2], vec![0.05]));
}

#[test]
fn forgetting_leaves_what_partwise_saw_itself() {
    let mut memory = sampled_after(&past(END, 3e6, 0.005)).memory;
    assert_eq!(memory.forget_imports(), 1);
    assert_eq!(kept(&memory), (vec![10.0], vec![]));
    assert_eq!(memory.history.topics["orders"].peaks.count().seconds, 580.0);
}

#[test]
fn a_charts_imported_points_are_replaced_and_forgotten_on_a_day_that_partwise_has_watched_too() {
    let highest = |memory: &Memory| {
        let points = memory.history.topics["orders"].chart.points.iter();
        points.filter_map(|point| point.rate()).fold(0.0, f32::max)
    };
    let saved = crate::state::testing::bytes_of(&sampled_after(&past(END, 3e6, 0.005)).memory);
    let memory = crate::state::testing::memory_of(&saved).unwrap();
    let mut pipeline = Pipeline::resume(Policy::default(), memory);
    assert_eq!(highest(&pipeline.memory), 3e6);
    pipeline.learn(&past(END, 30.0, 0.05));
    assert_eq!(highest(&pipeline.memory), 30.0);
    pipeline.memory.forget_imports();
    assert_eq!(highest(&pipeline.memory), 10.0);
}
