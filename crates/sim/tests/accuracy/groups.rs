//! Groups that come and go, scale, slow down, catch up or get faster.

use std::time::Duration;

use partwise_core::model::condition::ConditionKind;
use partwise_core::model::facts::Basis;
use partwise_core::model::policy::{GroupKind, GroupRule};
use partwise_core::model::review::Status::*;
use partwise_core::model::time::{HOUR, MINUTE};
use partwise_sim::watch::{GROUP, TOPIC, Watch, group, topic};
use partwise_sim::{Commit, GroupChange::*, GroupSpec, TopicChange, TopicSpec, Traffic};

fn with_rule(watch: Watch, change: impl FnOnce(&mut GroupRule)) -> Watch {
    let mut rule = GroupRule { pattern: GROUP.parse().ok(), ..GroupRule::default() };
    change(&mut rule);
    watch.configure(|policy| policy.groups.push(rule))
}

#[test]
fn a_scheduled_group_is_not_stalled_between_its_runs() {
    let watch = Watch::of(TopicSpec { linger: 1.0, ..topic(3, 30.0) }, group(3, 0.01)).for_days();
    let mut watch = with_rule(watch, |rule| rule.kind = Some(GroupKind::Scheduled));
    watch.cluster.change_group(GROUP, 10.0 * MINUTE, Members(0)).repeats(HOUR);
    watch.cluster.change_group(GROUP, HOUR, Members(3)).repeats(HOUR);
    watch.until(8.5 * HOUR).stays_healthy().bounds_hold(0.01).estimates(0.01, 0.05);
}

#[test]
fn an_autoscaled_group_is_left_to_its_scaler_until_the_partitions_run_out() {
    let scaled = |rate| {
        let watch = Watch::of(TopicSpec { linger: 0.2, ..topic(6, rate) }, group(1, 0.02));
        let mut watch = with_rule(watch, |rule| rule.kind = Some(GroupKind::Autoscaled));
        watch.cluster.change_group(GROUP, 4.0 * MINUTE, Members(6)).repeats(10.0 * MINUTE);
        watch.cluster.change_group(GROUP, 10.0 * MINUTE, Members(1)).repeats(10.0 * MINUTE);
        watch
    };
    scaled(90.0).until(38.0 * MINUTE).stays_healthy().estimates(0.02, 0.02);
    scaled(350.0).until(18.0 * MINUTE).is(UnderPartitioned);
}

/// Ten are busy in all, but those that have a partition of each topic are given 1.3 times what they can do.
#[test]
fn members_that_are_enough_in_all_may_still_have_to_part_their_topics() {
    let refunds = TopicSpec::new("refunds", 4, Traffic::steady(1_400.0));
    let topics = [topic(12, 3_600.0), refunds].map(|topic| TopicSpec { linger: 0.5, ..topic });
    let mut both = group(13, 0.002);
    both.costs.push(("refunds".into(), 0.002));
    let watch = Watch::new(1, topics.into(), vec![both]);
    let mut watch = with_rule(watch, |rule| rule.processing_time = Some(Duration::from_millis(2)));
    let course = watch.until(12.0 * MINUTE);
    course.is(NeedsConsumers).check(course.group().recommended_consumers == Some(16), "sixteen");
}

#[test]
fn a_hung_member_is_named_and_changes_no_sizing() {
    let mut watch = Watch::of(
        topic(3, 60.0),
        GroupSpec { client_id: Some("billing-pod".into()), ..group(3, 0.005) },
    );
    watch.cluster.change_group(GROUP, 5.0 * MINUTE, Hang(1));
    let course = watch.until(15.0 * MINUTE);
    course
        .is(Ok)
        .check(course.group().stalled && course.last.drift == Some(0), "a stall, and no drift");
    let stall = course.last.findings.iter().find(|finding| finding.kind == ConditionKind::Stalled);
    let says = |text: Option<&String>, part: &str| text.is_some_and(|text| text.contains(part));
    let (finding, cause) = (stall.map(|stall| &stall.message), course.group().cause.as_ref());
    for part in ["10.0.1.11", "billing-pod", "at offset "] {
        course.check(says(finding, part), "the member's host and client id, and the offset");
    }
    course.check(
        says(cause, "at offset ") && !says(cause, "billing-pod"),
        "a cause that outlasts a restart of the member",
    );
}

#[test]
fn a_consumer_that_has_slowed_is_lagging_and_not_short_of_partitions() {
    for commit in [Commit::HandedOver, Commit::BetweenPolls] {
        let mut watch = Watch::of(topic(3, 90.0), GroupSpec { commit, ..group(3, 0.01) });
        watch.cluster.change_group(GROUP, 10.0 * MINUTE, ScaleCost(7.0));
        let course = watch.until(25.0 * MINUTE);
        course
            .never(UnderPartitioned)
            .is(Lagging)
            .finds(ConditionKind::ConsumerSlowed)
            .estimates(0.07, 0.02);
    }
}

#[test]
fn the_catch_up_time_is_when_the_lag_is_gone() {
    // Ten minutes of 100 a second drain at 50 a second, which takes twenty.
    let mut watch = Watch::of(topic(3, 100.0), group(3, 0.02));
    watch.cluster.change_group(GROUP, 2.0 * MINUTE, Members(0));
    watch.cluster.change_group(GROUP, 12.0 * MINUTE, Members(3));
    let course = watch.until(20.0 * MINUTE);
    let left = 32.0 * MINUTE - course.moments.last().unwrap().at;
    let said = course.group().catch_up_seconds;
    course.check(
        said.is_some_and(|said| (said / left - 1.0).abs() < 0.15),
        &format!("{left} s, not {said:?}"),
    );
    let course = watch.until(36.0 * MINUTE);
    course
        .check(course.group().lag.is_some_and(|lag| lag < 600), "no backlog")
        .never(UnderPartitioned);
}

#[test]
fn a_group_that_falls_behind_has_no_catch_up_time() {
    let mut watch = Watch::of(topic(3, 200.0), group(3, 0.02));
    let course = watch.until(10.0 * MINUTE);
    course.check(course.group().catch_up_seconds.is_none(), "no catch-up time");
}

#[test]
fn a_deploy_that_halves_the_cost_shows_within_minutes() {
    let mut watch = Watch::of(TopicSpec { linger: 0.1, ..topic(3, 180.0) }, group(3, 0.02));
    for (minute, change) in [(40.0, Members(0)), (40.0, ScaleCost(0.5)), (41.0, Members(3))] {
        watch.cluster.change_group(GROUP, minute * MINUTE, change);
    }
    watch.until(40.0 * MINUTE).is(UnderPartitioned);
    watch.until(46.0 * MINUTE).estimates(0.01, 0.05);
    let course = watch.until(60.0 * MINUTE);
    course.is(Ok).check(course.last.drift == Some(0), "no drift");
}

#[test]
fn applying_the_advice_closes_the_loop() {
    let mut watch = Watch::of(topic(3, 200.0), group(3, 0.02));
    let course = watch.until(5.0 * MINUTE);
    course.is(UnderPartitioned);
    let (partitions, consumers) =
        (course.last.recommended.unwrap(), course.group().recommended_consumers.unwrap());
    watch.cluster.change_topic(TOPIC, 5.0 * MINUTE, TopicChange::GrowTo(partitions));
    watch.cluster.change_group(GROUP, 5.5 * MINUTE, Members(consumers));
    let course = watch.until(25.0 * MINUTE).since(6.0 * MINUTE);
    course.never(UnderPartitioned).is(Ok).check(course.last.drift == Some(0), "no drift");
    course.check(course.group().lag.is_some_and(|lag| lag < 1_200), "no backlog");
}

#[test]
fn a_declared_time_is_used_and_reported_when_measurement_disagrees() {
    let watch = Watch::of(topic(3, 200.0), group(3, 0.02));
    let mut watch = with_rule(watch, |rule| rule.processing_time = Some(Duration::from_millis(5)));
    let course = watch.until(10.0 * MINUTE);
    course.check(
        course.processing().is_some_and(|time| time.basis == Basis::Configured),
        "the declared time",
    );
    course.finds(ConditionKind::ConfiguredTimeDisagrees);
}

/// Markers take half of the offsets, so an offset takes half the time of a message.
#[test]
fn a_declared_time_that_the_group_is_seen_to_beat_proves_no_shortage() {
    for rate in [165.0, 200.0] {
        let watch = Watch::of(topic(3, rate), group(3, 0.01));
        let declared = Some(Duration::from_millis(20));
        let mut watch = with_rule(watch, |rule| rule.processing_time = declared);
        let course = watch.until(15.0 * MINUTE).since(10.0 * MINUTE);
        course.never(UnderPartitioned).check(course.last.recommended == Some(3), "no growth");
    }
}

#[test]
fn a_group_that_does_not_size_is_reported_and_leaves_the_topic_alone() {
    let groups = vec![group(3, 0.05), GroupSpec::new("shipping", TOPIC, 3, 0.002)];
    let mut watch =
        with_rule(Watch::new(1, vec![topic(3, 100.0)], groups), |rule| rule.sizes = Some(false));
    let course = watch.until(12.0 * MINUTE);
    course.never(UnderPartitioned).check(course.last.drift == Some(0), "no drift");
    course.check(
        course.group().status == UnderPartitioned && !course.group().sizes,
        "the group's own status",
    );
}

#[test]
fn a_group_that_has_been_falling_behind_for_hours_is_still_lagging() {
    let flink = GroupSpec { memberless: true, commit: Commit::Finished, ..group(2, 0.0028) };
    let mut watch = Watch::of(TopicSpec { linger: 1.0, ..topic(3, 900.0) }, flink);
    let course = watch.until(8.0 * HOUR).since(15.0 * MINUTE);
    course.always("lagging", |moment| moment.status == Lagging && !moment.stalled);
}

#[test]
fn a_group_without_members_on_a_quiet_topic_is_a_service_and_stalls_when_it_stops() {
    let flink = GroupSpec { memberless: true, commit: Commit::Finished, ..group(1, 0.01) };
    let mut watch = Watch::of(topic(1, 1.0 / HOUR), flink).for_days();
    watch.cluster.change_group(GROUP, 48.0 * HOUR, Members(0));
    watch.until(48.0 * HOUR).stays_healthy();
    let course = watch.until(58.0 * HOUR);
    course.check(course.group().stalled, "a stall");
}

#[test]
fn a_stalled_group_is_warned_before_its_offsets_expire() {
    let mut watch =
        Watch::of(TopicSpec { linger: 5.0, ..topic(1, 1.0) }, group(1, 0.01)).for_days();
    watch.cluster.change_group(GROUP, HOUR, Members(0));
    let mut loss_at = |hours: f64| {
        let course = watch.until(hours * HOUR);
        course.check(course.group().stalled, "a stall");
        course.last.capacity.data_loss.first().map(|loss| (loss.seconds / HOUR).round())
    };
    assert_eq!([5.0 * 24.0, 7.0 * 24.0 - 4.0].map(&mut loss_at), [None, Some(5.0)]);
}

#[test]
fn a_dead_service_is_followed_until_its_data_is_lost_however_long_the_retention() {
    let mut topic = TopicSpec { linger: 5.0, ..topic(1, 1.0) };
    topic.config.retention_seconds = Some(12.0 * 24.0 * HOUR);
    let mut watch = Watch::of(topic, group(1, 0.01)).for_days();
    watch.cluster.change_group(GROUP, HOUR, Members(0));
    let course = watch.until(12.5 * 24.0 * HOUR).since(2.0 * HOUR);
    course.always("a stall", |moment| moment.stalled).finds(ConditionKind::DataLost);
}

#[test]
fn an_overloaded_group_that_commits_many_minutes_apart_is_lagging_from_one_commit_to_the_next() {
    let whole_fetches = (Commit::EachPoll, 9_000);
    let full_files = (Commit::FullFile(3_000), 500);
    for (commit, poll_records) in [whole_fetches, full_files] {
        let slow = GroupSpec { commit, poll_records, ..group(4, 0.25) };
        let mut watch = Watch::of(topic(4, 48.0), slow);
        let course = watch.until(90.0 * MINUTE).since(30.0 * MINUTE);
        course.always("a call to act", |moment| moment.status <= Lagging);
    }
}

#[test]
fn a_sink_with_full_files_that_hangs_once_and_catches_up_is_not_lagging() {
    let sink = GroupSpec { commit: Commit::FullFile(3_000), ..group(1, 0.05) };
    let mut watch = Watch::of(topic(1, 5.0), sink);
    watch.cluster.change_group(GROUP, 35.0 * MINUTE, Hang(0));
    watch.cluster.change_group(GROUP, 50.0 * MINUTE, Resume);
    watch.until(2.0 * HOUR).never(Lagging);
}

#[test]
fn a_shortage_that_a_probe_has_shown_is_watched_for_a_while_longer() {
    let mut watch = Watch::of(topic(2, 38.0), group(2, 0.05));
    let requests = [10.0, 19.0, 25.0, 50.0].map(|minutes| {
        watch.until(minutes * MINUTE).is(UnderPartitioned);
        watch.pipeline().health().probe_requests
    });
    assert!(requests[0] < requests[1] && requests[2] == requests[3], "{requests:?}");
}

#[test]
fn a_consumer_that_takes_seconds_for_a_message_is_watched_once_it_has_a_queue() {
    let mut busy = Watch::of(topic(4, 0.92), group(4, 4.0));
    busy.until(40.0 * MINUTE).is(UnderPartitioned).bounds_hold(4.0);
    let mut idle = Watch::of(topic(4, 0.6), group(4, 0.1));
    idle.until(40.0 * MINUTE).stays_healthy();
    assert_eq!(idle.pipeline().health().probe_requests, 0);
}
