//! What an action says is needed, why it advises more, and what would be cheaper.

use std::time::Duration;

use super::{Story, TODAY, kinds};
use crate::model::capacity::{Action, Urgency};
use crate::model::concern::Trouble;
use crate::model::condition::ActionKind;
use crate::model::facts::{Basis, DayPeak, Peak, ProcessingTime, Role};
use crate::model::review::Status;
use crate::model::time::{DAY, HOUR};
use crate::model::units::{Bytes, BytesPerSecond};
use crate::model::what_if::{Factor, WhatIf};

fn story(partitions: u32, rate: f64, millis: u64) -> Story {
    let mut story = Story::with_brokers(6);
    story.topic("orders", partitions, 3, rate);
    story.group("billing", "orders", millis);
    story
}

fn actions(story: &Story) -> Vec<Action> {
    story.review_of("orders").capacity.actions
}

fn action_kinds(story: &Story) -> Vec<&'static str> {
    actions(story).iter().map(|action| action.kind.into_str()).collect()
}

#[test]
fn growing_leads_with_the_need_then_the_roomier_count_then_the_cheaper_cure() {
    let mut story = story(3, 170.0, 20);
    let action = actions(&story).remove(0);
    assert_eq!(
        action.summary,
        "billing needs 6 consumers, and has 3. Grow from 3 to 12 partitions and run 6 consumers, or cut its time for a message from 20 ms to 13.9 ms"
    );
    assert_eq!(
        action.reason.unwrap(),
        "billing gets 170 messages a second at the peak, and takes 20 ms for each. That is too much work for the \
         topic's 3 partitions (only one consumer can read each)."
    );
    let sums = action.arithmetic.unwrap();
    for step in ["170 a second × 20 ms = 3.4 busy", "take 5 to 7", "up to 12", "handed out whole"]
    {
        assert!(sums.contains(step), "{step} in {sums}");
    }
    assert_eq!((action.required_consumers, action.consumers), (Some(5), Some(6)));

    story.policy.groups[0].processing_time = action.processing_seconds.map(Duration::from_secs_f64);
    assert_eq!(story.review_of("orders").status, Status::Ok);
}

#[test]
fn the_cheaper_cure_also_says_that_it_takes_a_consumer_on_each_partition() {
    let mut story = story(3, 170.0, 20);
    story.set_members("billing", 2);
    let action = actions(&story).remove(0);
    assert!(
        action.summary.ends_with(
            "or cut its time for a message from 20 ms to 13.9 ms with a consumer on each partition"
        ),
        "{action:?}"
    );

    story.policy.groups[0].processing_time = action.processing_seconds.map(Duration::from_secs_f64);
    assert_eq!(story.review_of("orders").status, Status::NeedsConsumers);
    story.set_members("billing", 3);
    assert_eq!(story.review_of("orders").status, Status::Ok);
}

#[test]
fn a_what_if_does_not_blame_todays_lag_on_a_shortage_that_it_supposes() {
    let mut story = story(6, 60.0, 42);
    story.set_members("billing", 2);
    story.set_behind("billing", "orders", 1801.0);
    story.policy.groups[0].max_lag = Some(Duration::from_secs(1800));
    let reason = |story: &Story| actions(story).remove(0).reason.unwrap();
    let behind = "billing is just over 30 min behind, which is past its limit of 30 min.";
    assert!(reason(&story).starts_with(&format!("{behind} It has too few consumers")));
    story.policy.what_if = WhatIf::growth(3.0);
    assert!(reason(&story).starts_with(&format!("{behind} With the what-if's traffic, the topic")));
}

#[test]
fn a_group_that_is_far_behind_is_not_told_to_stop_now() {
    let mut story = story(3, 10.0, 20);
    let (basis, upper) = (Basis::Bound, Some(0.2));
    story.subscription("billing", "orders").processing =
        Some(Box::new(ProcessingTime { basis, lower: None, estimate: None, upper, age: None }));
    story.policy.groups.clear();
    story.policy.what_if = WhatIf::growth(3.0);
    assert!(actions(&story)[0].summary.starts_with("Load-test billing: stop it for"));
    story.set_behind("billing", "orders", 42.0 * HOUR);
    let summary = actions(&story).pop().unwrap().summary;
    assert!(summary.starts_with("Load-test billing once this backlog is gone: stop"), "{summary}");
}

#[test]
fn too_few_consumers_are_counted_from_the_figure_that_the_arithmetic_gives() {
    let mut story = story(6, 55.0, 42);
    story.topic("orders", 6, 3, 0.0).peak = Some(Peak { rate: 58.0, provisional: false });
    story.set_members("billing", 2);
    // As Flink does, it assigns itself its partitions.
    story.facts.groups.get_mut("billing").unwrap().members = 0;
    let action = actions(&story).remove(0);
    assert_eq!(
        action.summary,
        "billing needs 6 consumers, and has 2. Run 6, or cut its time for a message from 42 ms to 27.3 ms"
    );
    let sums = action.arithmetic.unwrap();
    assert!(sums.contains("58 a second × 42 ms") && sums.contains("handed out whole"), "{sums}");
}

#[test]
fn a_ladder_and_a_cap_bound_the_advice_and_leave_the_ideal_alone() {
    let advice = |ladder: &[u32], cap| {
        let mut story = story(3, 170.0, 20);
        let rule = story.rule("orders");
        (rule.allowed_partitions, rule.max_partitions) = (Some(ladder.to_vec()), cap);
        let mut topic = story.review_of("orders");
        assert_eq!((topic.status, topic.ideal), (Status::UnderPartitioned, Some(12)));
        (topic.recommended.unwrap(), topic.capacity.actions.remove(0).summary)
    };
    assert_eq!(advice(&[32, 8, 16], None).0, 16);
    assert_eq!(advice(&[32, 8, 16], Some(10)).0, 8);
    let (count, summary) = advice(&[], Some(4));
    assert!(
        count == 4
            && summary
                .ends_with("4 consumers, and cut its time for a message from 20 ms to 18.6 ms"),
        "{summary}"
    );
    let (count, summary) = advice(&[1, 2], None);
    assert!(
        count == 3
            && summary
                .starts_with("Make billing faster: cut its time for a message from 20 ms to 13.9"),
        "{summary}"
    );
}

#[test]
fn partitions_are_never_advised_for_a_hot_key() {
    let mut story = story(6, 120.0, 16);
    story.set_hot("orders", 0.58);
    assert!(story.review_of("orders").proven_growth_ratio < Some(1.0));
    for growth in [1.0, 3.0, 100.0] {
        story.policy.what_if = WhatIf::growth(growth);
        let topic = story.review_of("orders");
        assert_eq!((topic.status, topic.drift), (Status::Skewed, Some(0)), "at {growth}");
        assert!(topic.explanation.contains("More partitions won't help"));
        assert_eq!(action_kinds(&story), ["fix_skew"]);
    }

    // Nor ahead of time, nor for its bytes.
    let mut story = self::story(6, 75.0, 16);
    story.set_hot("orders", 0.58);
    let peak = |day: i32| DayPeak { day: TODAY + day, rate: 75.0 + day as f32 / 2.0 };
    story.topic("orders", 6, 3, 0.0).daily_peaks = (-60..0).map(peak).collect();
    assert_eq!(
        (story.review_of("orders").drift, action_kinds(&story)),
        (Some(0), vec!["fix_skew"])
    );
    story.facts.groups.clear();
    let rule = story.rule("orders");
    (rule.message_size, rule.partition_write) = (Some(Bytes(1e6)), Some(BytesPerSecond(1e7)));
    assert_eq!(
        (story.review_of("orders").drift, action_kinds(&story)),
        (Some(0), vec!["fix_skew"])
    );
}

#[test]
fn what_is_stalled_far_behind_or_losing_data_keeps_its_status_and_comes_first() {
    let mut story = story(3, 170.0, 20);
    for topic in ["calm", "index", "mail"] {
        story.topic(topic, 3, 3, 1.0);
        story.group(topic, topic, 1);
    }
    story.stall("mail", "mail", 6.8 * DAY);
    story.set_behind("index", "index", 42.0 * HOUR);
    let topics = story.review().topics;
    let labels: Vec<String> =
        topics.iter().map(|it| format!("{} {}", it.topic, it.labels()[0])).collect();
    assert_eq!(
        labels,
        ["mail losing_data", "index far_behind", "orders under_partitioned", "calm ok"]
    );
    assert!(topics[..2].iter().all(|topic| topic.status == Status::Ok && topic.needs_work()));
}

#[test]
fn a_broken_promise_is_for_now_and_only_services_get_the_default_one() {
    let mut story = story(3, 170.0, 20);
    story.set_behind("billing", "orders", 600.0);
    story.subscription("billing", "orders").lag_seconds_at_least = true;
    assert_eq!(action_kinds(&story), ["add_partitions"]);

    story.policy.advice.max_lag = Some(Duration::from_secs(300));
    let first = actions(&story).remove(0);
    assert_eq!((first.kind, first.urgency), (ActionKind::CatchUp, Urgency::Now));
    assert!(
        first
            .reason
            .unwrap()
            .starts_with("billing is at least 10 min behind, which is past its limit of 5 min")
    );
    for role in [Role::Tool, Role::Job, Role::Unknown] {
        story.facts.groups.get_mut("billing").unwrap().role = role;
        assert!(!story.review_of("orders").troubles.contains(&Trouble::FarBehind), "{role:?}");
    }
}

#[test]
fn a_backlog_that_drains_needs_no_inquiry_and_a_rebalance_storm_is_named() {
    let mut story = story(12, 170.0, 20);
    story.set_behind("billing", "orders", 400.0);
    story.subscription("billing", "orders").lag_grows = true;
    story.facts.groups.get_mut("billing").unwrap().rebalancing = Some(900.0);
    let (topic, hysteresis, _) =
        crate::advice::review(&story.facts, &story.policy, &Default::default(), &story.journal);
    assert_eq!(kinds(&topic.topics[0].findings), ["rebalancing"]);
    assert_eq!(actions(&story)[0].summary, "Find out why billing keeps rebalancing");

    story.facts.groups.get_mut("billing").unwrap().rebalancing = None;
    let draining = story.subscription("billing", "orders");
    (draining.lag_grows, draining.catch_up) = (false, Some(516.0));
    let (review, ..) =
        crate::advice::review(&story.facts, &story.policy, &hysteresis, &story.journal);
    let topic = &review.topics[0];
    assert_eq!((topic.status, &topic.capacity.actions[..]), (Status::Lagging, &[][..]));
    assert_eq!(topic.explanation, "billing fell behind, and will catch up in about 8.6 min.");
}

#[test]
fn in_the_first_window_the_peak_is_no_less_than_the_mean() {
    let mut story = story(3, 204.0, 1);
    let topic = story.topic("orders", 3, 3, 0.0);
    (topic.watched, topic.peak) = (60.0, Some(Peak { rate: 40.5, provisional: true }));
    topic.daily_peaks = [DayPeak { day: TODAY, rate: 40.5 }].into();
    let topic = story.review_of("orders");
    assert_eq!((topic.peak_messages_per_second, topic.capacity.busiest_day), (Some(204.0), None));
}

#[test]
fn time_that_was_not_watched_does_not_make_a_group_look_less_busy() {
    let mut story = story(3, 180.0, 20);
    let topic = story.topic("orders", 3, 3, 0.0);
    (topic.window_rate, topic.window_missed) = (Some(45.0), 0.75);
    assert!((story.review().groups[0].utilization.unwrap() - 1.2).abs() < 1e-9);

    story.topic("refunds", 3, 3, 10.0);
    story.group("billing", "refunds", 20);
    assert_eq!(story.review().groups[0].utilization, None);
}

#[test]
fn a_what_if_takes_a_factor_for_each_team_and_ranks_the_unproven_by_risk() {
    let mut story = Story::with_brokers(3);
    for (name, rate, upper) in
        [("a.roomy", 100.0, 0.012), ("a.tight", 10.0, 0.29), ("b.x", 10.0, 0.29)]
    {
        story.topic(name, 3, 3, rate);
        let (basis, upper) = (Basis::Bound, Some(upper));
        story.group(name, name, 1).processing =
            Some(Box::new(ProcessingTime { basis, lower: None, estimate: None, upper, age: None }));
    }
    story.topic("tail", 3, 3, 10.0);
    story.group("console-consumer-1", "tail", 1);
    story.facts.groups.get_mut("console-consumer-1").unwrap().role = Role::Tool;
    story.policy.groups.clear();
    let factors = vec![
        Factor { growth: 1.5, topics: None },
        Factor { growth: 3.0, topics: r"a\..*".parse().ok() },
    ];
    story.policy.what_if = WhatIf::new(factors, None).unwrap();
    let topics = story.review().topics;
    let ranked: Vec<_> = topics.iter().map(|it| (&*it.topic, it.growth, it.needs_work())).collect();
    assert_eq!(
        ranked,
        [("a.tight", 3.0, true), ("b.x", 1.5, true), ("a.roomy", 3.0, true), ("tail", 1.5, false)]
    );
}

#[test]
fn a_what_if_also_tells_who_would_need_consumers() {
    let mut story = story(12, 50.0, 20);
    story.set_members("billing", 2);
    assert_eq!(actions(&story), []);
    story.policy.what_if = WhatIf::growth(3.0);
    assert!(actions(&story)[0].summary.starts_with("billing needs 4 consumers, and has 2. Run 4"));
}

#[test]
fn a_load_test_outlasts_neither_a_stall_nor_a_promise_nor_the_retention() {
    let mut story = story(3, 10.0, 20);
    let (basis, upper) = (Basis::Bound, Some(0.2));
    story.subscription("billing", "orders").processing =
        Some(Box::new(ProcessingTime { basis, lower: None, estimate: None, upper, age: None }));
    story.policy.groups.clear();
    story.policy.advice.growth = 3.0;
    story.topic("orders", 3, 3, 0.0).window_rate = Some(0.5);
    let test = actions(&story).remove(0);
    assert!(test.summary.starts_with("Load-test billing at its peak: stop"), "{}", test.summary);
    assert_eq!(test.stop_seconds, Some(180.0));

    story.policy.advice.max_lag = Some(Duration::from_secs(180));
    assert_eq!(actions(&story)[0].stop_seconds, None);
    story.policy.advice.max_lag = None;
    story.topic("orders", 3, 3, 0.0).config.as_mut().unwrap().retention_seconds = Some(600.0);
    assert_eq!(actions(&story)[0].stop_seconds, None);
}
