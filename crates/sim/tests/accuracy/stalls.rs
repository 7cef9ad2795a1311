//! A group that commits rarely is not stalled, and one that hangs is.

use partwise_core::model::time::{HOUR, MINUTE, Seconds};
use partwise_sim::watch::{GROUP, TOPIC, Watch, group, topic};
use partwise_sim::{Commit, GroupChange, GroupSpec, TopicChange, TopicSpec};

#[track_caller]
fn assert_never_stalled(mut watch: Watch, until: Seconds) {
    watch.until(until).always("no stall", |moment| !moment.stalled);
}

#[test]
fn polls_that_take_all_that_has_come_may_grow_for_hours() {
    let whole_fetches =
        GroupSpec { commit: Commit::EachPoll, poll_records: 9_000, ..group(2, 2.0) };
    assert_never_stalled(Watch::sampled(topic(2, 3.0), whole_fetches), 2.0 * HOUR);
}

#[test]
fn partitions_wait_their_turn_across_rebalances() {
    let slow = GroupSpec { commit: Commit::EachPoll, poll_records: 25, ..group(1, 4.0) };
    let mut watch = Watch::sampled(topic(30, 0.6), slow);
    watch.cluster.change_group(GROUP, 2.0 * MINUTE, GroupChange::Rebalance).repeats(2.0 * MINUTE);
    assert_never_stalled(watch, 40.0 * MINUTE);
}

#[test]
fn a_sink_whose_producers_stop_keeps_its_open_files() {
    let files = GroupSpec { commit: Commit::FullFile(3_000), ..group(2, 0.001) };
    let mut watch = Watch::sampled(TopicSpec { linger: 0.5, ..topic(2, 100.0) }, files);
    watch.cluster.change_topic(TOPIC, 10.7 * MINUTE, TopicChange::StopProducers);
    assert_never_stalled(watch, HOUR);
}

#[test]
fn a_member_that_hangs_again_and_again_is_stalled_each_time() {
    let mut watch = Watch::sampled(topic(1, 20.0), group(1, 0.04));
    for (hangs, resumes) in [(10.0, 17.0), (18.0, 45.0), (46.0, 90.0)] {
        watch.cluster.change_group(GROUP, hangs * MINUTE, GroupChange::Hang(0));
        watch.cluster.change_group(GROUP, resumes * MINUTE, GroupChange::Resume);
    }
    for minute in [16.5, 34.0, 62.0] {
        let course = watch.until(minute * MINUTE);
        course.check(course.group().stalled, "a stall");
    }
}
