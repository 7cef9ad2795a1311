use partwise_core::model::observation::{GroupSample, GroupState};

use super::*;
use crate::prometheus::exporter::EXPORTERS;

fn series(labels: &str, points: &[(f64, f64)]) -> Series {
    let pairs = labels.split(' ').filter_map(|pair| pair.split_once('='));
    Series {
        labels: pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        points: points.iter().map(|&(time, value)| Point { time: Time(time), value }).collect(),
    }
}

fn samples(exporter: &str, scraped: Scraped) -> Vec<Sample> {
    samples_by(exporter, 0, scraped)
}

/// `progress` picks one of the exporter's metrics on groups.
fn samples_by(exporter: &str, progress: usize, scraped: Scraped) -> Vec<Sample> {
    let exporter = EXPORTERS.iter().find(|known| known.name.starts_with(exporter)).unwrap();
    let source = GroupSource { exporter, progress: exporter.groups.progress[progress] };
    Samples::new((exporter, source), scraped, 30.0, &mut Known::default()).collect()
}

fn ends(samples: &[Sample]) -> Vec<(f64, Offsets)> {
    let end = |sample: &Sample| match &sample.topics["t"] {
        Reading::Read(topic) => (sample.time.0, topic.end.clone()),
        other => panic!("{other:?}"),
    };
    samples.iter().map(end).collect()
}

fn group(sample: &Sample) -> &GroupSample {
    let Reading::Read(group) = &sample.groups["g"] else { panic!("{sample:?}") };
    group
}

#[test]
fn one_replica_is_followed_and_the_other_takes_over_when_it_stops() {
    let ends_of = |pod: &str, times: &[f64]| {
        let points: Vec<_> = times.iter().map(|time| (*time, *time)).collect();
        series(&format!("pod={pod} topic=t partition=0"), &points)
    };
    let both = vec![ends_of("a", &[0.0, 30.0]), ends_of("b", &[10.0, 40.0, 70.0, 100.0])];
    let found = ends(&samples("kafka_exporter", Scraped { ends: both, ..Scraped::default() }));
    assert_eq!(found, [0, 30, 70, 100].map(|time| (time as f64, vec![Some(time)])));
}

#[test]
fn no_commit_is_unknown_and_one_that_was_read_after_the_end_stops_there() {
    let each = |labels: &str, values: [f64; 3]| -> Vec<Series> {
        (0..3).map(|p| series(&format!("{labels} partition={p}"), &[(0.0, values[p])])).collect()
    };
    let scraped = Scraped {
        ends: each("topic=t", [50.0; 3]),
        progress: each("consumergroup=g topic=t", [-1.0, f64::NAN, 53.0]),
        members: vec![series("consumergroup=g", &[(0.0, 2.0)])],
        ..Scraped::default()
    };
    let sample = &samples("kafka_exporter", scraped)[0];
    assert_eq!(group(sample).committed["t"], [None, None, Some(50)]);
    assert_eq!((group(sample).members.len(), group(sample).state), (2, GroupState::Unknown));
}

#[test]
fn a_lag_exporters_repeats_are_left_out_and_its_labels_give_the_assignment() {
    let points = [(0.0, 5.0), (15.0, 5.0), (30.0, 9.0), (45.0, 9.0)];
    let scraped = Scraped {
        ends: vec![series("topic=t partition=0", &points)],
        progress: vec![
            series("group=g topic=t partition=0 consumer_id=m client_id=sarama", &points[..2]),
            series("group=g topic=t partition=0 consumer_id=unknown", &points[2..]),
        ],
        ..Scraped::default()
    };
    let found = samples("kafka-lag-exporter", scraped);
    assert_eq!(ends(&found), [(0.0, vec![Some(5)]), (30.0, vec![Some(9)])]);
    let member = &group(&found[0]).members["m"];
    assert_eq!(
        (&member.assignment["t"][..], member.client_id.as_deref()),
        (&[0][..], Some("sarama"))
    );
    assert_eq!(group(&found[1]).state, GroupState::Empty);
}

#[test]
fn of_the_brokers_that_hold_a_partition_the_one_furthest_ahead_counts() {
    let ends_of = vec![
        series("instance=leader topic=t partition=0", &[(0.0, 100.0), (30.0, 130.0)]),
        series("instance=new topic=t partition=0", &[(20.0, 5.0)]),
    ];
    let found = samples("broker JMX", Scraped { ends: ends_of, ..Scraped::default() });
    assert_eq!(ends(&found), [(0.0, vec![Some(100)]), (30.0, vec![Some(130)])]);
    assert!(found[0].groups_incomplete, "any group may read it");
}

#[test]
fn a_partition_without_a_series_is_unread_and_a_stray_number_is_no_partition() {
    let ends_of = vec![
        series("topic=t partition=0", &[(30.0, 5.0), (60.0, 6.0), (90.0, 0.0)]),
        series("topic=t partition=1", &[(30.0, 7.0)]),
        series("topic=t partition=999999", &[(30.0, 7.0)]),
    ];
    let found = samples("kafka_exporter", Scraped { ends: ends_of, ..Scraped::default() });
    let created_anew = (90.0, vec![Some(0)]);
    assert_eq!(
        ends(&found),
        [(30.0, vec![Some(5), Some(7)]), (60.0, vec![Some(6), None]), created_anew]
    );
}

#[test]
fn a_broken_count_leaves_the_members_as_they_were_and_missing_commits_are_unread() {
    let times = [30.0, 60.0, 90.0, 120.0];
    let scraped = Scraped {
        ends: vec![series("topic=t partition=0", &times.map(|time| (time, time)))],
        progress: vec![series("consumergroup=g topic=t partition=0", &[(30.0, 1.0), (60.0, 2.0)])],
        members: vec![series(
            "consumergroup=g",
            &[(30.0, 2.0), (60.0, f64::NAN), (90.0, 2.0), (120.0, 0.0)],
        )],
        ..Scraped::default()
    };
    let found = samples("kafka_exporter", scraped);
    assert_eq!(group(&found[1]).members.len(), 2);
    assert_eq!(found[2].groups["g"], Reading::Failed);
    let stopped = group(&found[3]);
    assert_eq!((stopped.state, &stopped.committed["t"][..]), (GroupState::Empty, &[Some(2)][..]));
}

#[test]
fn a_topics_lag_is_spread_so_that_no_commit_goes_back() {
    let scraped = Scraped {
        ends: vec![
            series("topic=t partition=0", &[(30.0, 900.0), (60.0, 900.0)]),
            series("topic=t partition=1", &[(30.0, 100.0), (60.0, 300.0)]),
        ],
        progress: vec![series("group=g topic=t", &[(30.0, 100.0), (60.0, 150.0)])],
        ..Scraped::default()
    };
    let found = samples_by("kafka-lag-exporter", 2, scraped);
    assert_eq!(group(&found[0]).committed["t"], [Some(810), Some(90)]);
    assert_eq!(group(&found[1]).committed["t"], [Some(855), Some(195)]);
}
