//! Actions with their cautions, bytes, retention, findings and the checklist.

use super::{Story, TODAY, kinds};
use crate::model::capacity::{Action, Check, Date, Verdict};
use crate::model::condition::ActionKind;
use crate::model::facts::DayPeak;
use crate::model::review::Status;
use crate::model::step::StepKind;
use crate::model::time::{DAY, HOUR};
use crate::model::units::{Bytes, BytesPerSecond};

/// 200 messages a second at 20 ms each, on 3 partitions.
fn overloaded(topic: &str) -> Story {
    let mut story = Story::with_brokers(3);
    story.topic(topic, 3, 3, 200.0);
    story.group("billing", topic, 20);
    story
}

fn first_action(story: &Story, topic: &str) -> Action {
    story.review_of(topic).capacity.actions.remove(0)
}

pub fn growth_command(action: &Action) -> Option<&str> {
    action.steps.iter().find(|step| step.kind == StepKind::GrowTopics)?.command.as_deref()
}

fn cautions(story: &Story, topic: &str) -> Vec<&'static str> {
    first_action(story, topic).cautions.iter().map(|caution| caution.kind.into_str()).collect()
}

#[test]
fn an_overloaded_topic_gets_a_command_that_names_it_alone() {
    let mut story = overloaded("orders.eu");
    story.policy.capacity.command_config = Some("my client.properties".into());
    assert_eq!(
        growth_command(&first_action(&story, "orders.eu")).unwrap(),
        "kafka-topics.sh --bootstrap-server kafka:9092 --command-config 'my client.properties' \
         --alter --topic 'orders\\.eu' --partitions 9"
    );
}

#[test]
fn no_command_is_given_where_running_it_would_do_harm() {
    for topic in ["billing-by-user-repartition", "$(reboot)", "a|b"] {
        assert_eq!(growth_command(&first_action(&overloaded(topic), topic)), None, "{topic}");
    }
}

#[test]
fn only_the_cautions_that_apply_are_given() {
    let mut story = overloaded("orders");
    assert_eq!(cautions(&story, "orders"), ["irreversible"]);

    story.topic("billing-totals-changelog", 3, 3, 1.0);
    story.policy.sampling.exclude_groups = vec!["test-.*".parse().unwrap()];
    assert_eq!(cautions(&story, "orders"), ["hidden_groups", "kafka_streams", "irreversible"]);
}

#[test]
fn a_topic_that_growth_will_soon_fill_is_grown_ahead_of_time_and_by_enough() {
    let mut story = Story::with_brokers(3);
    // Three partitions take 118.8 a second at 20 ms; the peak is 100, and gains 1 a day.
    let peak = |day: i32| DayPeak { day: TODAY + day, rate: 100.0 + day as f32 };
    story.topic("orders", 3, 3, 99.0).daily_peaks = (-60..0).map(peak).collect();
    story.group("billing", "orders", 20);
    let topic = story.review_of("orders");
    assert_eq!((topic.status, topic.recommended, topic.drift), (Status::Ok, Some(9), Some(6)));
    assert_eq!(story.review().cluster.total.unwrap().replicas_after, 27);
    assert_eq!(topic.capacity.forecast.unwrap().days_until_under_partitioned, Some(19));
    let action = &topic.capacity.actions[0];
    assert_eq!((action.kind, action.partitions), (ActionKind::PlanPartitions, Some(9)));
    assert!(action.summary.ends_with(&Date(TODAY + 19).to_string()), "{}", action.summary);

    story.policy.groups.clear();
    let topic = story.review_of("orders");
    assert_eq!(topic.capacity.forecast.unwrap().days_until_under_partitioned, None);
    assert_eq!(topic.capacity.actions, []);
}

#[test]
fn last_years_busiest_day_is_held_against_todays_partitions() {
    let mut story = Story::with_brokers(3);
    let peak = |day| DayPeak { day: TODAY + day, rate: if day == -370 { 300.0 } else { 50.0 } };
    story.topic("orders", 3, 3, 50.0).daily_peaks = (-399..0).map(peak).collect();
    story.group("billing", "orders", 20);
    let capacity = story.review_of("orders").capacity;
    let busiest = capacity.busiest_day.unwrap();
    assert_eq!((busiest.date, busiest.required), (Date(TODAY - 370), Some(8)));
    assert_eq!(capacity.checklist[&Check::Throughput], Verdict::Attention);
}

#[test]
fn bandwidth_is_a_partitions_limit_only_where_no_consumer_may_be_slower() {
    let mut story = Story::with_brokers(3);
    story.topic("clicks", 3, 3, 100.0);
    let rule = story.rule("clicks");
    (rule.message_size, rule.partition_write) = (Some(Bytes(1e3)), Some(BytesPerSecond(1e7)));
    let limit = |story: &Story| story.review_of("clicks").capacity.partition_messages_per_second;
    assert_eq!(limit(&story), Some(10_000.0));

    story.group("analytics", "clicks", 20);
    assert_eq!(limit(&story).map(f64::floor), Some(39.0));
    story.policy.groups.clear();
    assert_eq!(limit(&story), None);
}

#[test]
fn disk_follows_the_tighter_retention_and_the_replicas() {
    let mut story = Story::with_brokers(3);
    story.topic("orders", 4, 3, 100.0).retained_messages = Some(1000);
    assert_eq!(story.review_of("orders").capacity.disk, Default::default());

    story.rule("orders").message_size = Some(Bytes(1000.0));
    let capacity = story.review_of("orders").capacity;
    assert_eq!(
        (capacity.peak_bytes_per_second, capacity.disk.stored_bytes),
        (Some(1e5), Some(3e6))
    );
    assert_eq!(capacity.disk.projected_bytes, Some(3e5 * 7.0 * DAY));

    let config = story.topic("orders", 4, 3, 0.0).config.as_mut().unwrap();
    config.retention_bytes = Some(1_000_000_000);
    assert_eq!(story.review_of("orders").capacity.disk.projected_bytes, Some(12e9));

    let config = story.topic("orders", 4, 3, 0.0).config.as_mut().unwrap();
    (config.retention_bytes, config.retention_seconds, config.compacted) = (None, None, true);
    let disk = story.review_of("orders").capacity.disk;
    assert_eq!(
        (disk.stored_bytes, disk.projected_bytes, disk.daily_bytes),
        (None, None, Some(3e5 * DAY))
    );
}

#[test]
fn a_lag_is_a_risk_only_close_to_retention_or_soon_to_be() {
    // Days behind, seconds gained a second, days left, and whether that is a finding.
    let cases = [
        (0.01, 1.0, None, false),
        (3.0, 1.0, Some(4.0), false),
        (6.5, 1.0, Some(0.5), true),
        (6.0, 0.5, Some(2.0), true),
        (6.0, 0.0, None, true),
        (3.0, -1.0, None, false),
    ];
    for (behind, gain, left, risky) in cases {
        let mut story = Story::with_brokers(3);
        story.topic("orders", 3, 3, 10.0);
        let consumer = story.group("billing", "orders", 1);
        (consumer.lag, consumer.lag_seconds) = (Some(1000), Some(behind * DAY));
        consumer.lag_seconds_growth = Some(gain);
        let topic = story.review_of("orders");
        assert_eq!(topic.capacity.data_loss.first().map(|loss| loss.seconds / DAY), left);
        assert_eq!(kinds(&topic.findings).contains(&"retention_risk"), risky, "{behind} {gain}");
    }
}

#[test]
fn retention_by_size_can_be_the_nearer_limit_and_a_loss_comes_first() {
    let mut story = Story::with_brokers(3);
    story.topic("orders", 1, 3, 100.0).config.as_mut().unwrap().retention_bytes = Some(720_000_000);
    story.rule("orders").message_size = Some(Bytes(1000.0));
    let consumer = story.group("billing", "orders", 1);
    (consumer.lag, consumer.lag_seconds, consumer.lag_seconds_growth) =
        (Some(9), Some(HOUR), Some(1.0));
    assert_eq!(story.review_of("orders").capacity.data_loss[0].seconds, HOUR);

    story.group("billing", "orders", 1).lost_messages = 12;
    let topic = story.review_of("orders");
    assert_eq!(
        (kinds(&topic.findings), topic.capacity.data_loss[0].seconds),
        (vec!["data_lost"], 0.0)
    );
    assert_eq!(topic.capacity.actions[0].kind, ActionKind::SaveData);
}

#[test]
fn hot_partitions_idle_members_unread_and_misnamed_topics_are_found() {
    let mut story = Story::with_brokers(3);
    let hot = story.topic("shop.orders", 3, 3, 10.0);
    (hot.shares, hot.skew_ratio, hot.hottest_share) = (vec![0.1, 0.8, 0.1], Some(2.4), 0.7);
    story.group("billing", "shop.orders", 1);
    story.facts.groups.get_mut("billing").unwrap().idle_members = 1;
    story.topic("Scratch", 3, 3, 10.0);
    story.policy.capacity.topic_names = r"[a-z]+\.[a-z]+".parse().ok();
    assert_eq!(kinds(&story.review_of("shop.orders").findings), ["idle_members", "hot_partition"]);
    assert_eq!(kinds(&story.review_of("Scratch").findings), ["unread", "misnamed"]);

    story.policy.sampling.exclude_groups = vec!["other-.*".parse().unwrap()];
    assert_eq!(kinds(&story.review_of("Scratch").findings), ["misnamed"]);
}

#[test]
fn many_tiny_topics_with_like_names_are_one_swarm_but_busy_ones_are_not() {
    let mut story = Story::with_brokers(3);
    for id in 0..60 {
        story.topic(&format!("user-{id}-inbox"), 3, 3, 0.01);
        story.topic(&format!("shard-{id}"), 3, 3, 50.0);
    }
    let findings = story.review().cluster.findings;
    assert_eq!(kinds(&findings), ["topic_swarm"]);
    assert!(findings[0].message.starts_with("60 topics named like user-*-inbox"));
}

#[test]
fn the_checklist_leaves_unknown_what_was_not_measured() {
    let mut story = Story::with_brokers(3);
    let bare = story.topic("orders", 3, 3, 10.0);
    (bare.layout, bare.config) = (None, None);
    story.policy.sampling.exclude_groups = vec![".*".parse().unwrap()];
    let checklist = story.review_of("orders").capacity.checklist;
    let known: Vec<_> =
        checklist.iter().filter(|(_, verdict)| **verdict != Verdict::Unknown).collect();
    assert_eq!(checklist.len(), 10);
    assert_eq!(
        known,
        [(&Check::Throughput, &Verdict::Ok), (&Check::Monitoring, &Verdict::Attention)]
    );
}

#[test]
fn saving_data_never_lowers_a_retention_and_expiring_offsets_have_their_own_remedy() {
    let mut story = Story::with_brokers(3);
    let config = story.topic("ledger", 3, 3, 10.0).config.as_mut().unwrap();
    (config.retention_seconds, config.retention_bytes) = (Some(90.0 * DAY), Some(1 << 40));
    story.group("auditor", "ledger", 1);
    story.stall("auditor", "ledger", 89.5 * DAY);
    let command = first_action(&story, "ledger").command.unwrap();
    let limits = format!("retention.ms={},retention.bytes={}", 180 * 86_400_000_u64, 2_u64 << 40);
    assert!(command.ends_with(&format!("--topic=ledger --add-config {limits}")), "{command}");

    story.stall("auditor", "ledger", 6.8 * DAY);
    story.facts.groups.get_mut("auditor").unwrap().away = Some(6.8 * DAY);
    let action = first_action(&story, "ledger");
    assert_eq!(action.summary, "Start auditor before Kafka forgets its offsets");
    assert_eq!(action.command, None);
}

#[test]
fn no_topic_that_streams_made_is_grown() {
    for name in [
        "billing-by-user-repartition",
        "billing-join-subscription-response-topic",
        "billing-KTABLE-FK-JOIN-SUBSCRIPTION-REGISTRATION-0000000006-topic",
    ] {
        let topic = overloaded(name).review_of(name);
        assert_eq!((topic.status, topic.drift), (Status::UnderPartitioned, Some(0)), "{name}");
        assert_eq!(topic.capacity.actions[0].kind, ActionKind::SpeedUp);
    }
}
