//! The text that a review becomes, and the page that lists the metrics.

use partwise_core::model::condition::ConditionKind;
use partwise_core::model::facts::{Basis, ProcessingTime};
use partwise_core::model::finding::Finding;
use partwise_core::model::review::{GroupReview, Status, TopicReview};

use super::*;

fn scrape(topic: TopicReview, per_partition: bool) -> String {
    let review = Review { topics: vec![topic], ..Review::default() };
    let mut text = Vec::new();
    write(&Scrape { review: &review, stats: &DaemonStats::default(), per_partition }, &mut text)
        .unwrap();
    String::from_utf8(text).unwrap()
}

fn series<'a>(text: &'a str, name: &str) -> Vec<&'a str> {
    text.lines().filter_map(|line| line.strip_prefix("partwise_")?.strip_prefix(name)).collect()
}

fn orders(group: GroupReview) -> TopicReview {
    TopicReview { topic: "orders".into(), groups: vec![group], ..TopicReview::default() }
}

#[test]
fn what_is_unknown_has_no_series() {
    let time = ProcessingTime {
        basis: Basis::Bound,
        lower: None,
        estimate: None,
        upper: Some(2.5e-7),
        age: None,
    };
    let group = GroupReview {
        group: "billing".into(),
        processing_time: Some(Box::new(time)),
        lag_seconds: Some(f64::NAN),
        catch_up_seconds: Some(f64::INFINITY),
        ..GroupReview::default()
    };
    let text = scrape(orders(group), false);
    assert_eq!(
        series(&text, "group_processing_seconds"),
        [r#"{group="billing",topic="orders",bound="upper"} 2.5e-7"#]
    );
    for name in ["lag_seconds", "catch_up", "lag_messages", "drift", "last_sample_timestamp"] {
        assert!(!text.contains(name), "{name} in {text}");
    }
    assert_eq!(series(&text, "sampling_stale"), [" 1"]);
}

#[test]
fn only_the_current_status_has_a_series_and_drift_keeps_its_sign() {
    let topic = TopicReview {
        status: Status::OverPartitioned,
        drift: Some(-40),
        ..orders(GroupReview::default())
    };
    let text = scrape(topic, false);
    assert_eq!(series(&text, "topic_status"), [r#"{topic="orders",status="over_partitioned"} 1"#]);
    assert_eq!(series(&text, "topic_partition_drift"), [r#"{topic="orders"} -40"#]);
}

#[test]
fn a_name_cannot_break_out_of_its_label() {
    let group = GroupReview { group: "a\"} 1\nb\\".into(), lag: Some(7), ..GroupReview::default() };
    let text = scrape(orders(group), false);
    assert_eq!(series(&text, "group_lag_messages"), [r#"{group="a\"} 1\nb\\",topic="orders"} 7"#]);
}

#[test]
fn a_kind_that_is_found_twice_is_one_series() {
    let finding = |message: &str| Finding {
        kind: ConditionKind::Stalled,
        group: Some("billing".into()),
        message: message.into(),
    };
    let topic = TopicReview {
        findings: vec![finding("on 0"), finding("on 1")],
        ..orders(GroupReview::default())
    };
    assert_eq!(
        series(&scrape(topic, false), "finding"),
        [r#"{kind="stalled",topic="orders",group="billing"} 1"#]
    );
}

#[test]
fn series_for_each_partition_are_opt_in() {
    let topic = orders(GroupReview {
        group: "g".into(),
        partition_lags: [None, Some(3)].into(),
        ..GroupReview::default()
    });
    assert!(!scrape(topic.clone(), false).contains("partition=\""));
    assert_eq!(
        series(&scrape(topic, true), "partition_lag_messages"),
        [r#"{group="g",topic="orders",partition="1"} 3"#]
    );
}

#[test]
fn the_reference_lists_every_metric_as_it_is_exported() {
    const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/metrics.md");
    const MARK: &str = "<!-- The rest is generated: UPDATE_DOCS=1 cargo test --lib metrics -->\n";
    let page = std::fs::read_to_string(PAGE).unwrap();
    let mut expected = page.split_once(MARK).unwrap().0.to_owned() + MARK;
    for (heading, families) in SECTIONS {
        expected += &format!("\n## {heading}\n\n| Metric | Labels | Meaning |\n|---|---|---|\n");
        for Family { name, labels, help, .. } in families {
            expected += &format!("| `partwise_{name}` | {} | {help} |\n", labels.join(", "));
        }
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, &expected).unwrap();
    } else {
        assert!(page == expected, "docs/metrics.md is out of date. {MARK}");
    }
}

#[test]
fn a_group_that_cannot_be_read_is_unknown_and_not_healthy() {
    use partwise_core::model::observation::{Observation, Reading};
    use partwise_core::model::time::MINUTE;
    use partwise_sim::watch::{GROUP, Watch, group, topic};

    let mut watch = Watch::of(topic(3, 60.0), group(3, 0.005));
    watch.until(5.0 * MINUTE);
    watch.run(8.0 * MINUTE, |mut sample| {
        sample.groups.insert(GROUP.into(), Reading::Failed);
        Observation::Sample(sample)
    });
    let (stats, mut text) = (DaemonStats { samples: 1, ..DaemonStats::default() }, Vec::new());
    super::write(
        &Scrape { review: watch.timeline.review(), stats: &stats, per_partition: false },
        &mut text,
    )
    .unwrap();
    let text = String::from_utf8(text).unwrap();
    assert!(
        text.contains("partwise_sampling_incomplete 1") && !text.contains("partwise_group_stalled"),
        "{text}"
    );
    for name in ["topic_worst", "group_worst"] {
        let [only] = series(&text, name)[..] else { panic!("{text}") };
        assert!(only.ends_with(r#"worst="unknown"} 1"#), "{only}");
    }
}
