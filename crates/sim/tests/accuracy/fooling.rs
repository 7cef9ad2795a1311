//! Workloads that look like something they are not.

use partwise_core::model::condition::ConditionKind;
use partwise_core::model::observation::{Observation, Reading, Sample};
use partwise_core::model::policy::{GroupRule, Parallelism};
use partwise_core::model::review::Status::*;
use partwise_core::model::time::{DAY, HOUR, MINUTE};
use partwise_sim::timeline::contains;
use partwise_sim::watch::{GROUP, TOPIC, Watch, group, topic};
use partwise_sim::{Commit, GroupChange::*, GroupSpec, Surge, TopicChange, TopicSpec, Traffic};

fn rule() -> GroupRule {
    GroupRule { pattern: GROUP.parse().ok(), ..GroupRule::default() }
}

#[test]
fn rebalances_outages_and_hangs_are_not_busy_time() {
    let mut watch = Watch::of(topic(3, 90.0), group(3, 0.02));
    let changes = [
        (2, Members(2)),
        (3, Members(3)),
        (5, Members(0)),
        (8, Members(3)),
        (10, Hang(1)),
        (13, Resume),
    ];
    for (minute, change) in changes {
        watch.cluster.change_group(GROUP, f64::from(minute) * MINUTE, change);
    }
    let course = watch.until(35.0 * MINUTE);
    course.never(UnderPartitioned).bounds_hold(0.02).estimates(0.02, 0.02).is(Ok);
}

#[test]
fn a_member_that_pauses_again_and_again_is_not_slow() {
    let mut watch = Watch::of(topic(1, 20.0), group(1, 0.02));
    watch.cluster.change_group(GROUP, 2.0 * MINUTE, Hang(0)).repeats(4.0 * MINUTE);
    watch.cluster.change_group(GROUP, 3.5 * MINUTE, Resume).repeats(4.0 * MINUTE);
    watch.until(30.0 * MINUTE).never(UnderPartitioned).bounds_hold(0.02);
}

#[test]
fn a_retry_topic_with_a_fixed_delay_is_healthy_whatever_its_traffic_does() {
    let mut topic = topic(3, 30.0);
    topic.traffic.surges.push(Surge {
        at: 12.0 * MINUTE,
        lasts: 6.0 * MINUTE,
        every: None,
        factor: 3.0,
    });
    let mut watch = Watch::of(topic, GroupSpec { delay: 2.0 * MINUTE, ..group(3, 0.004) });
    let course = watch.until(30.0 * MINUTE);
    course.never(UnderPartitioned).never(NeedsConsumers).bounds_hold(0.004);
    course.since(8.0 * MINUTE).stays_healthy();
}

#[test]
fn a_sink_that_commits_full_files_is_healthy() {
    let sink = GroupSpec { commit: Commit::FullFile(1_000), ..group(2, 0.002) };
    let mut watch = Watch::of(topic(6, 60.0), sink);
    watch.until(30.0 * MINUTE).stays_healthy().bounds_hold(0.002);
}

#[test]
fn a_consumer_that_waits_to_fill_its_batches_is_not_busy() {
    for gather in [0.5, 3.0, 20.0] {
        let batching = GroupSpec { gather, commit: Commit::EachPoll, ..group(3, 0.01) };
        let mut watch = Watch::of(topic(3, 45.0), batching);
        let course = watch.until(15.0 * MINUTE);
        course.stays_healthy();
        let cheap = course.processing().is_some_and(|time| contains(time, 0.01, 0.011));
        course.check(cheap, "bounds around 10 ms");
    }
}

#[test]
fn a_skip_to_the_end_is_not_work() {
    let mut watch = Watch::of(topic(3, 200.0), group(3, 0.02));
    watch.cluster.change_group(GROUP, 6.0 * MINUTE, SkipToEnd);
    watch.until(12.0 * MINUTE).bounds_hold(0.02).estimates(0.02, 0.02).is(UnderPartitioned);
}

#[test]
fn a_recreated_topic_is_not_work() {
    let mut watch = Watch::of(topic(3, 60.0), group(3, 0.02));
    watch.cluster.change_topic(TOPIC, 6.0 * MINUTE, TopicChange::Recreate);
    let course = watch.until(15.0 * MINUTE);
    course.stays_healthy().bounds_hold(0.02);
    course.always("the true rate", |moment| {
        moment.rate.is_none_or(|rate| (45.0..75.0).contains(&rate))
    });
}

#[test]
fn retention_that_overtakes_the_consumer_is_not_work() {
    let mut topic = TopicSpec { linger: 0.1, ..topic(3, 450.0) };
    topic.config.retention_seconds = Some(10.0 * MINUTE);
    let mut watch = Watch::of(topic, group(3, 0.02));
    watch.until(HOUR).bounds_hold(0.02).estimates(0.02, 0.02).is(UnderPartitioned);
}

/// Two members with a cheap topic and a costly one, 130% busy in all.
fn two_topics(costly_surge: Option<Surge>) -> Watch {
    let mut costly = TopicSpec::new("refunds", 6, Traffic::steady(60.0));
    costly.traffic.surges.extend(costly_surge);
    let mut group = GroupSpec { commit: Commit::BetweenPolls, ..group(2, 0.002) };
    group.costs.push((costly.name.clone(), 0.04));
    Watch::new(1, vec![topic(6, 100.0), costly], vec![group])
}

#[test]
fn topics_that_share_a_member_are_not_each_charged_all_its_time() {
    let surge =
        Surge { at: 5.0 * MINUTE, lasts: 3.0 * MINUTE, every: Some(6.0 * MINUTE), factor: 0.3 };
    for mix in [None, Some(surge)] {
        let mut watch = two_topics(mix);
        watch.until(20.0 * MINUTE).never(UnderPartitioned).bounds_hold(0.002);
        let costly = watch.timeline.of("refunds");
        costly.never(UnderPartitioned).bounds_hold(0.04);
        costly.check(costly.first(NeedsConsumers).is_some(), "advice for the group");
    }
}

#[test]
fn a_member_with_a_topic_out_of_sight_gives_upper_bounds_only() {
    let mut watch = two_topics(None);
    watch.run(15.0 * MINUTE, |mut sample| {
        sample.topics.remove("refunds");
        if let Some(Reading::Read(group)) = sample.groups.get_mut(GROUP) {
            group.committed.retain(|topic, _| &**topic != "refunds");
        }
        Observation::Sample(sample)
    });
    let course = watch.timeline.of(TOPIC);
    course.always("no lower bound", |moment| {
        moment.processing.is_none_or(|time| time.lower.is_none())
    });
    course.never(UnderPartitioned).bounds_hold(0.002).is(Lagging);
}

#[test]
fn a_group_without_members_is_sized_only_once_its_consumers_are_declared() {
    let flink = || Watch::of(topic(4, 260.0), GroupSpec { memberless: true, ..group(4, 0.02) });
    let mut unknown = flink();
    let course = unknown.until(12.0 * MINUTE);
    course
        .never(UnderPartitioned)
        .is(Lagging)
        .check(course.last.required.is_none(), "no required count");
    let rate = course.group().messages_per_second;
    course.check(rate.is_some_and(|rate| (180.0..220.0).contains(&rate)), "its rate");

    let mut declared =
        flink().configure(|policy| policy.groups.push(GroupRule { consumers: Some(4), ..rule() }));
    declared.until(12.0 * MINUTE).is(UnderPartitioned).estimates(0.02, 0.05);
}

#[test]
fn a_member_that_works_on_partitions_side_by_side_looks_fast_until_that_is_declared() {
    let go = || Watch::of(topic(6, 400.0), GroupSpec { parallel: true, ..group(2, 0.02) });
    go().until(10.0 * MINUTE).estimates(0.02 / 3.0, 0.05).never(UnderPartitioned);
    let side_by_side = GroupRule { parallelism: Some(Parallelism::Partition), ..rule() };
    let mut declared = go().configure(|policy| policy.groups.push(side_by_side));
    declared.until(10.0 * MINUTE).estimates(0.02, 0.02).is(UnderPartitioned);
}

#[test]
fn transaction_markers_count_in_the_rate_and_the_cost_alike() {
    // One marker for each message: twice the offsets, at half of 20 ms each.
    let topic = TopicSpec { transactional: true, ..topic(3, 200.0) };
    let mut watch = Watch::of(topic, group(3, 0.01));
    let course = watch.until(10.0 * MINUTE);
    course
        .is(UnderPartitioned)
        .check(matches!(course.last.required, Some(5 | 6)), "room for 4 busy consumers");
}

#[test]
fn more_members_without_more_throughput_mean_a_limit_downstream() {
    let mut watch = Watch::of(topic(6, 200.0), GroupSpec { limit: Some(150.0), ..group(3, 0.005) });
    watch.cluster.change_group(GROUP, 10.0 * MINUTE, Members(6));
    watch.until(10.0 * MINUTE).is(NeedsConsumers);
    watch
        .until(25.0 * MINUTE)
        .never(UnderPartitioned)
        .finds(ConditionKind::DownstreamLimit)
        .is(Lagging);
}

#[test]
fn a_group_abandoned_long_ago_is_reported_and_sizes_nothing() {
    let (slow, current) = (group(3, 0.1), GroupSpec::new("successor", TOPIC, 3, 0.005));
    let mut watch =
        Watch::new(1, vec![TopicSpec { linger: 1.0, ..topic(3, 60.0) }], vec![slow, current])
            .for_days();
    watch.cluster.change_group(GROUP, HOUR, Members(0));
    watch.until(HOUR).is(UnderPartitioned);
    let course = watch.until(9.0 * DAY);
    course.finds(ConditionKind::Abandoned).is(Ok);
    let old = course.last.groups.iter().find(|group| &*group.group == GROUP);
    course.check(
        old.is_some_and(|old| !old.sizes && !old.stalled),
        "a group that neither sizes nor pages",
    );
}

#[test]
fn failed_and_partial_samples_are_gaps_and_never_zeros() {
    let mut watch = Watch::of(topic(3, 90.0), group(3, 0.02));
    let mut count = 0;
    watch.run(30.0 * MINUTE, |mut sample: Sample| {
        count += 1;
        let topic = sample.topics.get_mut(TOPIC).unwrap();
        match (count % 45, topic) {
            (10..=25, _) => {
                return Observation::Silence { time: sample.time, error: "timed out".into() };
            }
            (29 | 30, topic) => *topic = Reading::Failed,
            (33..=35, Reading::Read(topic)) => topic.end[1] = None,
            (38..=40, _) => *sample.groups.get_mut(GROUP).unwrap() = Reading::Failed,
            (43, _) => (sample.groups, sample.groups_incomplete) = (Default::default(), true),
            _ => {}
        }
        Observation::Sample(sample)
    });
    let course = watch.until(32.0 * MINUTE - 30.0);
    course.stays_healthy().bounds_hold(0.02);
    course.always("the true rate", |moment| {
        moment.rate.is_none_or(|rate| (75.0..105.0).contains(&rate))
    });
    course.always("no higher peak", |moment| moment.peak.is_none_or(|peak| peak < 100.0));
}

#[test]
fn a_consumer_that_commits_after_every_poll_is_not_charged_for_slow_commits() {
    // It is hardly ever idle, yet a third of its time would do: fuller polls share one commit.
    for (commit_seconds, cost, rate) in
        [(0.025, 0.01, 99.0), (0.08, 0.025, 40.0), (0.2, 0.05, 20.0)]
    {
        let per_poll = GroupSpec { commit: Commit::EachPoll, commit_seconds, ..group(3, cost) };
        Watch::of(topic(3, rate), per_poll).until(20.0 * MINUTE).stays_healthy();
    }
}
