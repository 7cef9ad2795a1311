//! What becomes of the series when reads fail or are left out. `tests/it/live` has a sound cluster's.

use std::collections::BTreeMap;
use std::sync::Arc;

use partwise_core::model::Offsets;
use partwise_core::model::observation::{GroupSample, GroupType, Reading, Sample, TopicSample};
use partwise_core::model::read_plan::ReadPlan;
use partwise_core::model::review::Review;

use super::super::{DaemonStats, write};
use super::*;

fn sample(id: &str, end: Offsets, group: Reading<GroupSample>) -> Sample {
    let topic = Reading::of(TopicSample { id: Some(id.into()), end, ..TopicSample::default() });
    Sample {
        topics: [("orders".into(), topic.clone()), ("__consumer_offsets".into(), topic)].into(),
        groups: [("billing".into(), group)].into(),
        ..Sample::default()
    }
}

fn committed(topic: &str, offsets: Offsets) -> GroupSample {
    GroupSample { committed: [(topic.into(), offsets)].into(), ..GroupSample::default() }
}

fn after(samples: Vec<Sample>) -> LatestOffsets {
    let take = |latest: LatestOffsets, mut sample| latest.after(&mut sample, &BTreeMap::new());
    samples.into_iter().fold(LatestOffsets::default(), take)
}

fn text(latest: LatestOffsets, stale: bool) -> String {
    let mut stats =
        DaemonStats { samples: 1, offsets: Some(Arc::new(latest)), ..Default::default() };
    stats.sampling.stale = stale;
    let (review, mut text) = (&Review::default(), Vec::new());
    write(&Scrape { review, stats: &stats, per_partition: false }, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

/// The values of the lags by partition, and then of their sum.
fn lags(samples: Vec<Sample>) -> Vec<i64> {
    let text = text(after(samples), false);
    let lines = text.lines().filter(|line| line.starts_with("kafka_consumergroup_lag"));
    lines.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect()
}

fn first() -> Sample {
    sample("a", vec![Some(10), Some(10)], Reading::of(committed("orders", vec![Some(4), Some(7)])))
}

#[test]
fn a_dead_group_that_is_not_read_falls_behind_a_topic_that_grows() {
    let later = sample("a", vec![Some(20), Some(10), Some(5)], Reading::NotAsked);
    assert_eq!(lags(vec![first(), later]), [16, 3, -1, 19]);
}

#[test]
fn what_could_not_be_read_has_no_series_and_no_part_in_a_sum() {
    assert_eq!(lags(vec![first(), sample("a", vec![None, Some(10)], Reading::NotAsked)]), [3]);
    assert_eq!(lags(vec![first(), sample("a", vec![Some(10); 2], Reading::Failed)]), [0; 0]);
    assert!(text(after(vec![first()]), false).contains("\nkafka_"));
    assert!(!text(after(vec![first()]), true).contains("\nkafka_"));
}

#[test]
fn a_topic_that_is_created_anew_has_its_groups_read_again() {
    let skipped = |id| {
        let mut plan = ReadPlan { skip_groups: ["billing".into()].into(), ..ReadPlan::default() };
        after(vec![first(), sample(id, vec![Some(0); 2], Reading::NotAsked)]).widen(&mut plan);
        plan.skip_groups.len()
    };
    assert_eq!((skipped("a"), skipped("b")), (1, 0));
}

#[test]
fn a_share_group_has_no_commits() {
    let group =
        GroupSample { group_type: Some(GroupType::Share), ..committed("orders", vec![Some(1)]) };
    assert_eq!(lags(vec![sample("a", vec![Some(10)], Reading::of(group))]), [0; 0]);
}

#[test]
fn kafkas_own_topics_are_exported_but_go_no_further() {
    let group = committed("__consumer_offsets", vec![Some(1)]);
    let mut sample = sample("a", vec![Some(10)], Reading::of(group));
    let text = text(LatestOffsets::default().after(&mut sample, &BTreeMap::new()), false);
    assert!(text.contains(r#"_lag_sum{consumergroup="billing",topic="__consumer_offsets"} 9"#));
    assert_eq!(sample.topics.keys().map(|name| &**name).collect::<Vec<_>>(), ["orders"]);
    assert_eq!(sample.groups["billing"], Reading::of(GroupSample::default()));
}
