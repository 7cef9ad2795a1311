//! Which load sizes a topic, by how much, and what a smaller one must survive.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Story, TODAY};
use crate::model::curve::{Curve, LoadShape};
use crate::model::facts::{DayPeak, Peak};
use crate::model::review::Status;
use crate::model::time::{DAY, HOUR};
use crate::model::what_if::WhatIf;

/// Three partitions get through 150 a second, and 118.8 with headroom.
fn with_burst(rate: f64, seconds: f64, is_recurring: bool) -> Story {
    let mut story = Story::with_brokers(3);
    let highest = Curve::of_burst(20.0, rate, seconds);
    let recurring = if is_recurring { highest } else { Curve::of_burst(0.0, 0.0, 0.0) };
    let topic = story.topic("orders", 3, 3, 20.0);
    topic.peak = Some(Peak { rate: highest.peak(), provisional: !is_recurring });
    topic.shape = Some(Box::new(LoadShape { highest, recurring, present: Some(20.0) }));
    story.group("billing", "orders", 20);
    story
}

#[test]
fn a_dump_that_is_cleared_in_time_needs_nothing_unless_the_group_has_promised_less() {
    let mut story = with_burst(900.0, 120.0, true);
    let topic = story.review_of("orders");
    assert_eq!((topic.status, topic.recommended), (Status::Ok, Some(3)));
    assert_eq!(topic.delay.unwrap().seconds.round(), 600.0);

    story.policy.groups[0].max_lag = Some(Duration::from_secs(120));
    let topic = story.review_of("orders");
    assert_eq!(topic.status, Status::UnderPartitioned);
    assert!(topic.delay.unwrap().recommended_seconds <= 120.0);
}

#[test]
fn a_rush_that_leaves_the_group_far_behind_shows_the_choice() {
    let topic = with_burst(300.0, HOUR, true).review_of("orders");
    let reason = topic.capacity.actions[0].reason.as_ref().unwrap();
    assert!(reason.contains("up to 60 min with 3 partitions, and not at all with 12"), "{reason}");
}

#[test]
fn a_load_seen_once_sizes_a_topic_only_while_it_is_there() {
    let mut story = with_burst(300.0, HOUR, false);
    let topic = story.review_of("orders");
    assert_eq!((topic.status, topic.capacity.actions.len()), (Status::Ok, 0));
    assert!(topic.explanation.contains("seen only once"), "{}", topic.explanation);

    story.topic("orders", 3, 3, 0.0).shape.as_mut().unwrap().present = Some(130.0);
    assert_eq!(story.review_of("orders").recommended, Some(6));
}

#[test]
fn spreading_over_the_brokers_never_more_than_doubles_a_count() {
    let mut story = Story::with_brokers(23);
    story.topic("hooks", 1, 3, 60.0);
    story.group("sender", "hooks", 20);
    let topic = story.review_of("hooks");
    assert_eq!((topic.recommended, topic.ideal), (Some(3), Some(23)));
}

#[test]
fn a_smaller_topic_must_take_the_busiest_day_and_a_week_must_have_been_seen() {
    let mut story = Story::with_brokers(3);
    story.topic("reports", 24, 3, 5.0).held = 10.0 * DAY;
    story.group("printer", "reports", 20);
    assert_eq!(story.review_of("reports").recommended, Some(3));
    story.topic("reports", 24, 3, 0.0).watched = 3.0 * DAY;
    assert_eq!(story.review_of("reports").recommended, Some(24));
    let topic = story.topic("reports", 24, 3, 0.0);
    topic.watched = 60.0 * DAY;
    topic.daily_peaks = [DayPeak { day: TODAY - 40, rate: 600.0 }].into();
    assert_eq!(story.review_of("reports").recommended, Some(24));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn more_traffic_never_advises_fewer_partitions(
        brokers in 3..32,
        partitions in 1_u32..40,
        rate in 1.0..500.0,
        millis in 1_u64..60,
        producer_millis in prop::option::of(1_u64..40),
        configured_growth in prop::option::of(1.0..10.0),
        hot_share in prop::option::of(0.0..0.5),
        daily_growth in prop::option::of(0.002_f32..0.015),
        burst in prop::option::of((1.0..20.0, 60.0..4_000.0, any::<bool>())),
    ) {
        let mut story = Story::with_brokers(brokers);
        let topic = story.topic("orders", partitions, 3, rate);
        topic.held = 10.0 * DAY;
        if let Some(growth) = daily_growth {
            let peak = |day: i32| DayPeak { day: TODAY + day, rate: rate as f32 * (1.0 + growth * day as f32) };
            topic.daily_peaks = (-30..0).map(peak).collect();
        } else if let Some((times, seconds, provisional)) = burst {
            let highest = Curve::of_burst(rate, rate * times, seconds);
            let recurring = if provisional { Curve::of_burst(rate, rate, 0.0) } else { highest };
            topic.peak = Some(Peak { rate: highest.peak(), provisional });
            topic.shape = Some(Box::new(LoadShape { highest, recurring, present: Some(rate) }));
        }
        if let Some(extra) = hot_share.filter(|_| partitions > 1) {
            let even = 1.0 / f64::from(partitions);
            story.set_hot("orders", even + extra * extra * (1.0 - even));
        }
        story.group("billing", "orders", millis);
        let rule = story.rule("orders");
        rule.producer_time = producer_millis.map(Duration::from_millis);
        rule.growth = configured_growth;
        let mut before = story.review_of("orders").recommended;
        for factor in [1.0, 1.05, 1.1, 1.25, 1.5, 2.0, 3.0, 5.0, 10.0] {
            story.policy.what_if = WhatIf::growth(factor);
            let now = story.review_of("orders").recommended;
            prop_assert!(now >= before, "{before:?} and then {now:?} at {factor}");
            before = now;
        }
    }
}
