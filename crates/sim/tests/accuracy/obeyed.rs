//! Whoever does what the steps say ends up cured, and with no partition that does nothing.

use partwise_core::model::condition::ActionKind::{
    AddPartitions, ConfirmShortage, FixSkew, RollBack,
};
use partwise_core::model::time::MINUTE;
use partwise_sim::score::sweep::{Incident, Outcome, Quirk, Workload, judge, obey};
use partwise_sim::watch::{GROUP, TOPIC, Watch, group, topic};
use partwise_sim::{Commit, GroupChange, GroupSpec, Keys, Surge, TopicSpec, Traffic};

fn obeyed(topics: Vec<TopicSpec>, group: GroupSpec) -> Outcome {
    let (incident, quirk, until) = (Incident::None, Quirk::None, 15.0 * MINUTE);
    let workload = Workload { seed: 1, topics, group, incident, quirk, from: 0.0, until };
    let (mut verdict, mut watch) = judge(&workload);
    obey(&workload, &mut watch, &mut verdict);
    println!("{}", watch.timeline.of(TOPIC));
    verdict.outcome
}

#[track_caller]
fn assert_cured_by_growth(outcome: &Outcome) {
    assert_eq!((outcome.cured, outcome.gained), (Some(true), Some(true)), "{outcome:#?}");
}

#[test]
fn members_that_work_side_by_side_are_told_from_a_shared_limit_by_an_uneven_count() {
    let lanes = GroupSpec { parallel: true, commit: Commit::Finished, ..group(2, 0.002) };
    assert_cured_by_growth(&obeyed(vec![TopicSpec { linger: 0.5, ..topic(6, 4_000.0) }], lanes));
}

#[test]
fn a_limit_behind_members_that_work_side_by_side_is_shown_by_stand_ins() {
    for (partitions, members, client_id) in [(4, 1, "sarama"), (3, 3, "sarama"), (5, 2, "mine")] {
        let all = f64::from(partitions) / 0.02;
        let lanes = GroupSpec {
            parallel: true,
            commit: Commit::Finished,
            client_id: Some(client_id.into()),
            ..group(members, 0.02)
        };
        let topics = || vec![TopicSpec { linger: 0.5, ..topic(partitions, 1.2 * all) }];
        let limited = obeyed(topics(), GroupSpec { limit: Some(0.6 * all), ..lanes.clone() });
        assert_eq!((limited.named, limited.gained), (Some(true), None), "{limited:#?}");
        assert_cured_by_growth(&obeyed(topics(), lanes));
    }
}

#[test]
fn a_limit_just_below_the_partitions_gets_none() {
    for (partitions, members) in [(4, 4), (6, 2), (12, 12)] {
        let at_the_limit = 0.75 * f64::from(partitions) / 0.002;
        let limited = GroupSpec { limit: Some(at_the_limit), ..group(members, 0.002) };
        let topic = TopicSpec { linger: 0.5, ..topic(partitions, 1.3 * at_the_limit) };
        let outcome = obeyed(vec![topic], limited);
        assert_eq!((outcome.named, outcome.gained), (Some(true), None), "{outcome:#?}");
    }
}

#[test]
fn a_group_on_two_topics_gets_an_assignor_that_uses_its_consumers() {
    let refunds = TopicSpec::new("refunds", 4, Traffic::steady(1_400.0));
    let topics = [topic(4, 2_400.0), refunds].map(|topic| TopicSpec { linger: 0.5, ..topic });
    let mut both = group(4, 0.002);
    both.costs.push(("refunds".into(), 0.002));
    assert_cured_by_growth(&obeyed(topics.into(), both));
}

#[test]
fn a_sink_that_commits_only_full_files_is_drained_once_it_rests() {
    let files = GroupSpec { commit: Commit::FullFile(700), ..group(3, 0.02) };
    assert_cured_by_growth(&obeyed(vec![TopicSpec { linger: 0.5, ..topic(3, 200.0) }], files));
}

#[test]
fn a_slow_deploy_grows_nothing_where_no_member_had_messages_enough_to_be_timed() {
    let mut watch = Watch::sampled(topic(40, 2.5), group(40, 9.0));
    let deploy = [GroupChange::Members(0), GroupChange::ScaleCost(2.8), GroupChange::Members(40)];
    for (seconds, change) in [600.0, 600.0, 660.0].into_iter().zip(deploy) {
        watch.cluster.change_group(GROUP, seconds, change);
    }
    watch
        .until(45.0 * MINUTE)
        .since(25.0 * MINUTE)
        .never_advises(AddPartitions)
        .leads_with(RollBack);
}

#[test]
fn uneven_keys_are_sized_by_the_busiest_partition() {
    let hot = TopicSpec { linger: 0.5, hot_share: 0.09, ..topic(6, 3_000.0) };
    assert_cured_by_growth(&obeyed(vec![hot], group(6, 0.002)));

    let keys = Some(Keys { count: 1_000, exponent: 0.3, seed: 1 });
    let hashed = TopicSpec { linger: 0.5, keys, ..topic(6, 3_600.0) };
    assert_cured_by_growth(&obeyed(vec![hashed], group(6, 0.002)));
}

#[test]
fn a_partition_that_keeps_up_without_headroom_is_named() {
    let uneven = TopicSpec { hot_share: 0.13, ..topic(7, 24.0) };
    let mut watch = Watch::sampled(uneven, group(7, 0.15));
    for (minute, members) in [(6.0, 0), (8.0, 7)] {
        watch.cluster.change_group(GROUP, minute * MINUTE, GroupChange::Members(members));
    }
    watch.until(60.0 * MINUTE).leads_with(FixSkew);
}

#[test]
fn a_member_that_has_one_partition_too_many_is_given_company() {
    let outcome = obeyed(vec![TopicSpec { linger: 0.5, ..topic(6, 1_800.0) }], group(5, 0.002));
    assert_eq!((outcome.cured, outcome.gained), (Some(true), None), "{outcome:#?}");
}

/// With a backlog its polls take 12 minutes, which is longer than the first test.
#[test]
fn a_test_that_measured_nothing_lets_no_growth_through() {
    let whole_fetches =
        GroupSpec { commit: Commit::FinishedPolls, poll_records: 4_500, ..group(4, 0.12) };
    let outcome = obeyed(vec![topic(4, 32.0)], GroupSpec { limit: Some(25.0), ..whole_fetches });
    assert_eq!(outcome.gained, None, "{outcome:#?}");
    assert!(outcome.steps[0].contains("As a test"), "{outcome:#?}");
}

#[test]
fn one_backfill_grows_nothing_whenever_it_comes() {
    for at in (2..16).map(|half_minutes| f64::from(half_minutes) * 30.0) {
        let mut quiet = TopicSpec { linger: 0.5, ..topic(2, 20.0) };
        quiet.traffic.surges.push(Surge { at, lasts: 45.0, every: None, factor: 9.0 });
        Watch::sampled(quiet, group(2, 0.04)).until(20.0 * MINUTE).never_advises(AddPartitions);
    }
}

#[test]
fn a_shortage_that_swings_is_sized_for_its_highs() {
    let mut swinging = TopicSpec { linger: 0.5, ..topic(3, 20.0) };
    let every = Some(10.0 * MINUTE);
    swinging.traffic.surges.push(Surge { at: 0.0, lasts: 5.0 * MINUTE, every, factor: 1.6 });
    let mut watch = Watch::sampled(swinging, group(3, 0.15));
    let course = watch.until(30.0 * MINUTE).since(12.0 * MINUTE);
    course.always("nine partitions", |moment| moment.recommended == Some(9));
}

/// Each partition's thread is 90% busy, which looks like one member that needs company.
#[test]
fn members_that_work_side_by_side_without_headroom_are_cured_in_three_rounds() {
    let lanes = GroupSpec { parallel: true, commit: Commit::Finished, ..group(1, 0.06) };
    let outcome = obeyed(vec![topic(3, 45.0)], lanes);
    assert_eq!(outcome.gained, Some(true), "{outcome:#?}");
}

/// Its one member is 90% busy on each partition, and so are the members that it is then given.
#[test]
fn consumers_that_are_not_seen_to_have_helped_are_tested() {
    let lanes = GroupSpec { parallel: true, commit: Commit::Finished, ..group(1, 0.0006) };
    let mut watch = Watch::sampled(TopicSpec { linger: 0.5, ..topic(3, 4_500.0) }, lanes);
    for (minute, members) in [(6.0, 0), (6.5, 1), (20.0, 2)] {
        watch.cluster.change_group(GROUP, minute * MINUTE, GroupChange::Members(members));
    }
    watch.until(35.0 * MINUTE);
    watch.timeline.of(TOPIC).leads_with(ConfirmShortage);
}
