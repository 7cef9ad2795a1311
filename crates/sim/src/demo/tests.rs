//! The demo must show every status, whenever it is started and however long it runs.

use std::collections::BTreeSet;

use partwise_core::model::condition::ConditionKind;
use partwise_core::model::review::{Review, Status};
use strum::VariantArray;

use super::started;
use super::*;

/// Ten in the morning on a Monday.
const MONDAY: Time = Time(1_767_607_200.0);

#[track_caller]
fn assert_shows_everything(review: &Review) {
    let line = |t: &partwise_core::model::review::TopicReview| {
        format!("{} {}: {}\n", t.topic, t.status, t.explanation)
    };
    let seen = format!(
        "at {}:\n{}",
        review.time.rfc3339(),
        review.topics.iter().map(line).collect::<String>()
    );
    let statuses: BTreeSet<_> = review.topics.iter().map(|topic| topic.status).collect();
    for status in Status::VARIANTS {
        assert!(statuses.contains(status), "no {status} {seen}");
    }
    let groups = || review.topics.iter().flat_map(|topic| &topic.groups);
    assert!(groups().any(|group| group.stalled), "nothing stalled {seen}");
    assert!(groups().any(|group| group.catch_up_seconds > Some(0.0)), "nothing catching up {seen}");
}

#[test]
fn it_starts_with_every_status_by_day_and_by_night() {
    for now in (0..6).map(|step| MONDAY + f64::from(step) * (DAY + 4.1 * HOUR)) {
        let (_, mut pipeline) = started(now);
        let review = &pipeline.review().review;
        assert_eq!(review.time, now);
        assert_shows_everything(review);
        let found: BTreeSet<_> =
            review.topics.iter().flat_map(|t| &t.findings).map(|f| f.kind).collect();
        for kind in [
            ConditionKind::MaxLagExceeded,
            ConditionKind::RetentionRisk,
            ConditionKind::UnderReplicated,
            ConditionKind::ConsumerSlowed,
        ] {
            assert!(found.contains(&kind), "no {kind} in {found:?}");
        }
    }
}

#[test]
fn it_keeps_showing_every_status() {
    let (demo, mut pipeline) = started(MONDAY + 3.0 * HOUR);
    let mut cluster = demo.cluster.lock();
    for (lasts, step) in [(20.0 * MINUTE, 10.0), (2.0 * DAY, COARSEST), (20.0 * MINUTE, 10.0)] {
        cluster.detail = 6.0;
        for _ in 0..(lasts / step) as u32 {
            let next = cluster.now() + step;
            cluster.advance(next);
            let sample = Observation::Sample(cluster.sample(&pipeline.read_plan()));
            if pipeline.observe(&sample) && step < COARSEST {
                assert_shows_everything(&pipeline.snapshot().review);
            }
        }
    }
}

#[test]
fn it_answers_a_probe_while_it_is_sampled_and_stops_when_interrupted() {
    let demo = Demo::new(MONDAY);
    demo.history(|_| {});
    let groups = [("billing".into(), [("orders.status".into(), vec![2, 0].into())].into())].into();
    let request = ProbeRequest { groups, pace: 0.025, duration: HOUR };
    let probe = std::thread::scope(|scope| {
        let probing = scope.spawn(|| demo.probe(&request));
        let first = demo.sample(&ReadPlan::default()).time();
        while demo.sample(&ReadPlan::default()).time() < first + 0.5 {
            std::thread::sleep(Duration::from_millis(50));
        }
        demo.interrupt();
        probing.join().unwrap().remove(0)
    });
    assert!(probe.cut_short && !probe.reads.is_empty());
    assert!(
        probe
            .reads
            .iter()
            .all(|read| read.committed[1] <= read.end[1] && read.committed[1] > Some(0))
    );
}
