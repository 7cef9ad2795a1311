//! Spring's listener timer with observation on, around records, batches and nothing at all.

use partwise_core::model::client_metrics::{BusyReading, ClientMetric, ClientMetrics};
use partwise_core::model::facts::ProcessingTime;
use partwise_core::model::observation::Observation;
use partwise_core::model::time::{MINUTE, Time};
use partwise_core::pipeline::Pipeline;
use partwise_sim::watch::{GROUP, TOPIC, Watch, group, topic};

const RATE: f64 = 24.0;
/// Of the three members together.
const BUSY: f64 = 2.4;

/// What offsets and these metrics give after 20 minutes. Calls and commits are each a second.
fn believed(timed: f64, calls: f64, commits: f64) -> ProcessingTime {
    let reading = |metric, busy| BusyReading {
        metric,
        topic: None,
        busy,
        threads: 3,
        calls_and_commits: None,
    };
    let timer = BusyReading {
        topic: Some(TOPIC.into()),
        calls_and_commits: Some((calls, commits)),
        ..reading(ClientMetric::SpringTimer, timed)
    };
    let groups = [(GROUP.into(), vec![timer, reading(ClientMetric::IoWait, BUSY)])].into();
    let mut metrics = ClientMetrics { time: Time::default(), seconds: 3.0 * MINUTE, groups };
    let mut pipeline = Pipeline::new(Default::default());
    let mut watch = Watch::of(topic(3, RATE), group(3, BUSY / RATE))
        .configure(|it| it.sampling.probe_budget = 0.0);
    watch.run(20.0 * MINUTE, |sample| {
        if sample.time - metrics.time >= MINUTE {
            metrics.time = sample.time;
            pipeline.learn(&Observation::ClientMetrics(metrics.clone()));
        }
        let sample = Observation::Sample(sample);
        pipeline.learn(&sample);
        sample
    });
    pipeline.review().review.topics[0].groups[0].processing_time().unwrap()
}

#[test]
fn only_a_timer_around_each_record_gives_a_lower_bound() {
    let records = believed(BUSY, RATE, 11.0);
    assert!(records.lower.is_some_and(|lower| (0.09..0.1).contains(&lower)), "{records:?}");

    let batches = believed(BUSY, 11.0, 11.0);
    let batches_timed_twice = believed(BUSY, RATE, RATE / 2.0);
    let empty_blocks = believed(RATE * 120e-6, RATE, 11.0);
    for time in [batches, batches_timed_twice, empty_blocks] {
        assert!(time.lower.is_none() && time.upper >= Some(0.1), "{time:?}");
        assert!(time.estimate.is_none_or(|estimate| estimate > 0.09), "{time:?}");
    }
}
