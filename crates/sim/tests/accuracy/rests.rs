//! A settled group is watched rarely, and a change is still noticed.

use partwise_core::model::review::Status;
use partwise_core::model::time::{HOUR, MINUTE};
use partwise_sim::watch::{GROUP, Watch, group, topic};
use partwise_sim::{GroupChange, Surge};

const CHANGE: f64 = 2.5 * HOUR;

/// Three members that are 45% busy, until their traffic is multiplied.
fn settled(factor: f64) -> Watch {
    let mut orders = topic(3, 13.5);
    orders.traffic.surges.push(Surge { at: CHANGE, lasts: HOUR, every: None, factor });
    let mut watch = Watch::of(orders, group(3, 0.1));
    let requests = |watch: &Watch| watch.pipeline().health().probe_requests;
    watch.until(HOUR);
    let in_first_hour = requests(&watch);
    watch.until(CHANGE).stays_healthy();
    assert!(
        in_first_hour > 0 && requests(&watch) == in_first_hour,
        "{in_first_hour}, {}",
        requests(&watch)
    );
    watch
}

#[test]
fn more_traffic_that_takes_a_resting_group_to_nine_tenths_is_noticed_within_half_an_hour() {
    settled(2.0).until(CHANGE + 30.0 * MINUTE).is(Status::UnderPartitioned);
}

#[test]
fn groups_that_slow_down_minutes_apart_come_back_in_the_same_round_and_are_timed() {
    let first_probed = |after: f64| {
        let (mut watch, slows) = (settled(1.0), CHANGE + after * MINUTE);
        watch.cluster.change_group(GROUP, slows, GroupChange::ScaleCost(2.0));
        let before = watch.pipeline().health().probe_requests;
        let minute = (1..30).find(|minute| {
            watch.until(CHANGE + f64::from(*minute) * MINUTE);
            watch.pipeline().health().probe_requests > before
        });
        watch.until(slows + 30.0 * MINUTE).estimates(0.2, 0.1);
        minute
    };
    assert_eq!([1.0, 4.0].map(first_probed), [Some(11); 2]);
}

#[test]
fn slower_work_is_noticed_within_half_an_hour_even_just_after_a_watch() {
    let mut watch = Watch::of(topic(3, 13.5), group(3, 0.1));
    watch.cluster.change_group(GROUP, 20.0 * MINUTE, GroupChange::ScaleCost(2.0));
    watch.until(50.0 * MINUTE).estimates(0.2, 0.1);
}

#[test]
fn a_deploy_that_takes_a_resting_group_to_nine_tenths_is_noticed_within_half_an_hour() {
    let mut watch = settled(1.0);
    watch.cluster.change_group(GROUP, CHANGE + 20.0, GroupChange::Members(0));
    watch.cluster.change_group(GROUP, CHANGE + 21.0, GroupChange::ScaleCost(2.0));
    watch.cluster.change_group(GROUP, CHANGE + 25.0, GroupChange::Members(3));
    let course = watch.until(CHANGE + 30.0 * MINUTE);
    course.estimates(0.2, 0.1);
    let review = watch.timeline.review();
    let orders = &review.topics[0];
    assert!(orders.status != Status::Ok || !orders.findings.is_empty(), "{orders:?}");
}
