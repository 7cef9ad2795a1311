//! How soon the default probe budget gets round a whole fleet.

use partwise_core::model::observation::Observation;
use partwise_core::model::review::Status;
use partwise_core::model::time::{HOUR, MINUTE};
use partwise_sim::timeline::{contains, in_milliseconds};
use partwise_sim::watch::Watch;
use partwise_sim::{Commit, GroupSpec, Random, TopicSpec, Traffic};

const BROKERS: i32 = 6;
/// The share of the groups that are this busy. The others are 5% to 60% busy.
const NEAR_LIMIT: (f64, f64) = (0.2, 0.9);

#[test]
#[ignore = "takes minutes; bench/accuracy runs it, on ACCURACY=\"[GROUPS [SEED]]\""]
fn print_coverage() {
    let arguments = super::arguments();
    let number =
        |index: usize, default| arguments.get(index).map_or(default, |n| n.parse().unwrap());
    let (mut random, mut topics, mut groups, mut near) =
        (Random::new(number(1, 1)), vec![], vec![], vec![]);
    for index in 0..number(0, 300) {
        let (name, members) = (format!("t{index}"), random.between(2.0, 7.0) as u32);
        let (rate, is_near) =
            (100_f64.powf(random.between(0.0, 1.0)), random.between(0.0, 1.0) < NEAR_LIMIT.0);
        let busy = if is_near { NEAR_LIMIT.1 } else { random.between(0.05, 0.6) };
        let (commit, commit_interval) = [
            (Commit::HandedOver, 5.0),
            (Commit::BetweenPolls, 5.0),
            (Commit::EachPoll, 5.0),
            (Commit::Finished, 1.0),
            (Commit::BetweenPolls, 30.0),
        ][random.between(0.0, 5.0) as usize];
        topics.push(TopicSpec::new(&name, members, Traffic::steady(rate * f64::from(members))));
        let variable = random.between(0.0, 1.0) < 0.5;
        groups.push(GroupSpec {
            commit,
            commit_interval,
            variable,
            ..GroupSpec::new(&name, &name, members, busy / rate)
        });
        near.push(is_near);
    }
    let mut watch = Watch::on_brokers(BROKERS, number(1, 1), topics, groups.clone());
    watch.run(HOUR, Observation::Sample);
    let warned = |group: &GroupSpec| watch.timeline.of(&group.name).first(Status::UnderPartitioned);
    let those = |are_near: bool| {
        groups.iter().zip(&near).filter(move |(_, near)| **near == are_near).map(|(group, _)| group)
    };
    those(true).filter(|group| warned(group).is_none()).for_each(|group| {
        let seen = in_milliseconds(watch.timeline.of(&group.name).processing());
        let (members, truth) = (group.members, group.costs[0].1 * 1e3);
        println!(
            "not warned: {members} members, {:?} {} s, {truth:.1} ms ({seen})",
            group.commit, group.commit_interval
        );
    });
    let (all, false_alarms) = (those(true).count(), those(false).filter_map(warned).count());
    let by =
        |minutes: f64| those(true).filter_map(warned).filter(|at| *at <= minutes * MINUTE).count();
    let requests = watch.pipeline().health().probe_requests as f64 / HOUR;
    println!(
        "Of {all} groups at 90% load, warned within 15, 30 and 60 minutes: {:?}",
        [15.0, 30.0, 60.0].map(by)
    );
    let holds = |group: &&GroupSpec| {
        let (time, truth) = (watch.timeline.of(&group.name).processing(), group.costs[0].1);
        time.is_some_and(|time| {
            contains(time, truth, truth + group.commit_seconds / group.poll_records as f64)
        })
    };
    println!(
        "Last bounds that contain the truth: {} of {}",
        groups.iter().filter(holds).count(),
        groups.len()
    );
    println!("False alarms: {false_alarms}. Requests a second: {requests:.1}");
    assert!(false_alarms == 0 && 10 * by(60.0) >= 9 * all);
}
