//! Simulated weeks: what recurs sizes a topic, what happens once does not, and advice stays put.

use partwise_core::model::condition::ConditionKind;
use partwise_core::model::observation::Observation;
use partwise_core::model::review::Status::*;
use partwise_core::model::time::{DAY, HOUR, MINUTE, Seconds};
use partwise_sim::watch::{GROUP, TOPIC, Watch, group, topic};
use partwise_sim::{Cluster, Commit, GroupChange, GroupSpec, Surge, TopicSpec, Traffic};

const COST: Seconds = 0.02;
const WEEK: Seconds = 7.0 * DAY;

/// Keeps weeks cheap to simulate.
const LINGER: Seconds = 1.0;

/// Three consumers at 40%, with the given surge.
fn shop(surge: Option<Surge>) -> Watch {
    let mut topic = TopicSpec { linger: LINGER, ..topic(3, 60.0) };
    topic.traffic.surges.extend(surge);
    Watch::of(topic, group(3, COST)).for_days()
}

fn rush(every: Seconds) -> Option<Surge> {
    Some(Surge {
        at: 12.0 * HOUR + 2.0 * MINUTE,
        lasts: 40.0 * MINUTE,
        every: Some(every),
        factor: 4.0,
    })
}

fn deploy_daily(cluster: &mut Cluster, group: &str, members: u32) {
    cluster.change_group(group, 10.0 * HOUR, GroupChange::Members(0)).repeats(DAY);
    cluster
        .change_group(group, 10.0 * HOUR + 5.0 * MINUTE, GroupChange::Members(members))
        .repeats(DAY);
}

/// Each load is a share of what the members can do. Some sit right on a threshold.
fn assert_steady(loads: &[(u32, u32, f64)]) {
    let (mut topics, mut groups) = (Vec::new(), Vec::new());
    for (index, &(partitions, members, busy)) in loads.iter().enumerate() {
        let name = format!("{members}-on-{partitions}-at-{busy}");
        let traffic = Traffic::steady(busy * f64::from(members) / COST);
        topics.push(TopicSpec { linger: LINGER, ..TopicSpec::new(&name, partitions, traffic) });
        let commit = [Commit::HandedOver, Commit::BetweenPolls][index % 2];
        groups.push(GroupSpec {
            commit,
            variable: index % 3 == 0,
            ..GroupSpec::new(&name, &name, members, COST)
        });
    }
    let mut watch = Watch::new(2, topics, groups.clone()).for_days();
    groups.iter().for_each(|group| deploy_daily(&mut watch.cluster, &group.name, group.members));
    watch.run(16.0 * DAY, Observation::Sample);
    for group in groups {
        let course = watch.timeline.of(&group.name);
        course.check(course.last.status != Learning, "a status");
        course.check(course.changes(|moment| moment.status) <= 2, "at most two changes of status");
        course.check(
            course.changes(|moment| moment.recommended) <= 2,
            "at most two changes of recommendation",
        );
    }
}

#[test]
fn a_steady_load_gets_steady_advice() {
    assert_steady(&[(3, 3, 0.3), (3, 3, 0.92), (2, 2, 1.3), (18, 1, 0.2)]);
}

#[test]
fn a_steady_load_on_a_threshold_gets_steady_advice() {
    assert_steady(&[(3, 3, 0.78), (3, 3, 0.8), (2, 2, 0.82), (4, 2, 0.8), (4, 2, 0.81)]);
}

#[test]
fn a_daily_rush_that_leaves_the_group_far_behind_sizes_the_topic() {
    let mut watch = shop(rush(DAY));
    let course = watch.until(WEEK).since(2.0 * DAY);
    course.always("under_partitioned", |moment| moment.status == UnderPartitioned);
    // 240 a second at 20 ms need 7 consumers, and 9 when padded.
    course.check(
        course.last.required >= Some(6) && course.last.recommended >= Some(8),
        "room for the rush",
    );
    course.check(course.changes(|moment| moment.recommended) <= 1, "a recommendation that stands");
}

#[test]
fn a_weekly_rush_sizes_the_topic_once_it_has_come_twice() {
    let mut watch = shop(rush(WEEK));
    watch.until(WEEK + 12.0 * HOUR).since(4.0 * DAY).never(UnderPartitioned);
    let course = watch.until(3.0 * WEEK + DAY).since(WEEK + DAY + HOUR);
    course.always("under_partitioned", |moment| moment.status == UnderPartitioned);
}

#[test]
fn a_daily_rush_that_is_soon_cleared_does_not_size_the_topic() {
    let brief = rush(DAY).map(|rush| Surge { lasts: 10.0 * MINUTE, ..rush });
    shop(brief).until(WEEK).since(DAY).never(UnderPartitioned);
}

#[test]
fn a_daily_burst_of_one_minute_does_not_size_the_topic() {
    let burst = rush(DAY).map(|rush| Surge { lasts: MINUTE, ..rush });
    shop(burst).until(WEEK).never(UnderPartitioned).is(Ok);
}

#[test]
fn a_single_backfill_does_not_size_the_topic_even_across_midnight() {
    for at in [4.5 * DAY, 5.0 * DAY - 30.0 * MINUTE] {
        let mut watch = shop(Some(Surge { at, lasts: HOUR, every: None, factor: 5.0 }));
        let course = watch.until(WEEK);
        course.check(
            course.first(Lagging).or(course.first(NeedsConsumers)).is_some(),
            "the backfill to show",
        );
        course.never(UnderPartitioned).is(Ok).check(course.last.drift == Some(0), "no drift");
    }
}

#[test]
fn an_hour_of_slow_database_does_not_size_the_topic() {
    for cost_was_measured in [true, false] {
        let mut watch = shop(None);
        if cost_was_measured {
            deploy_daily(&mut watch.cluster, GROUP, 3);
        }
        watch.cluster.change_group(GROUP, 4.0 * DAY, GroupChange::ScaleCost(5.0));
        watch.cluster.change_group(GROUP, 4.0 * DAY + HOUR, GroupChange::ScaleCost(0.2));
        watch.until(4.0 * DAY + HOUR).is(Lagging).finds(ConditionKind::ConsumerSlowed);
        let course = watch.until(WEEK);
        course
            .never(UnderPartitioned)
            .is(Ok)
            .check(!course.has(ConditionKind::ConsumerSlowed), "a recovery");
    }
}

#[test]
fn a_cost_that_stays_high_for_a_day_sizes_the_topic() {
    let mut watch = shop(None);
    deploy_daily(&mut watch.cluster, GROUP, 3);
    watch.cluster.change_group(GROUP, 4.0 * DAY, GroupChange::ScaleCost(3.0));
    watch.until(5.0 * DAY - HOUR).never(UnderPartitioned).finds(ConditionKind::ConsumerSlowed);
    watch.until(5.0 * DAY + HOUR).is(UnderPartitioned).estimates(3.0 * COST, 0.05);
}

#[test]
fn daily_and_weekly_cycles_within_the_headroom_raise_nothing() {
    let traffic = Traffic { daily_swing: 0.6, weekend_dip: 0.5, ..Traffic::steady(60.0) };
    let topic = TopicSpec { linger: LINGER, ..TopicSpec::new(TOPIC, 3, traffic) };
    Watch::of(topic, group(3, COST)).for_days().until(9.0 * DAY).stays_healthy().bounds_hold(COST);
}
