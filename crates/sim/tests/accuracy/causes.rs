//! Why a simulated group is slow, and what more consumers would do.

use partwise_core::model::condition::ActionKind::*;
use partwise_core::model::condition::ConditionKind;
use partwise_core::model::policy::GroupRule;
use partwise_core::model::review::Status::*;
use partwise_core::model::step::{Step, StepKind, StepState};
use partwise_core::model::time::{DAY, HOUR, MINUTE, Seconds};
use partwise_sim::GroupChange::{Members, ScaleCost};
use partwise_sim::watch::{GROUP, TOPIC, Watch, group, topic};
use partwise_sim::{Commit, GroupSpec, Surge, TopicSpec};

/// Three members get through 20 of 26 messages a second, and one is away from minute 10 to 15.
fn with_one_member_fewer(spec: GroupSpec) -> Watch {
    let mut watch = Watch::sampled(topic(3, 26.0), GroupSpec { variable: true, ..spec });
    watch.cluster.change_group(GROUP, 10.0 * MINUTE, Members(2));
    watch.cluster.change_group(GROUP, 15.0 * MINUTE, Members(3));
    let course = watch.until(10.0 * MINUTE);
    course.is(UnderPartitioned).always("no verdict", |moment| moment.more_consumers_help.is_none());
    watch
}

fn deploy(watch: &mut Watch, at: Seconds, members: u32, factor: f64) {
    watch.cluster.change_group(GROUP, at, Members(0));
    watch.cluster.change_group(GROUP, at, ScaleCost(factor));
    watch.cluster.change_group(GROUP, at + 2.0 * MINUTE, Members(members));
}

#[test]
fn one_member_fewer_shows_that_members_work_independently() {
    for commit in [Commit::HandedOver, Commit::BetweenPolls] {
        let mut watch =
            with_one_member_fewer(GroupSpec { commit, poll_records: 100, ..group(3, 0.15) });
        let course = watch.until(25.0 * MINUTE).since(15.0 * MINUTE);
        course.leads_with(AddPartitions).always("help", |it| it.more_consumers_help == Some(true));
    }
}

#[test]
fn one_member_fewer_shows_a_shared_limit_and_a_restart_keeps_it() {
    let mut watch = with_one_member_fewer(GroupSpec { limit: Some(20.0), ..group(3, 0.05) });
    watch.until(20.0 * MINUTE);
    watch.restart();
    let course = watch.until(HOUR).since(15.0 * MINUTE);
    course.never_advises(AddPartitions).never_advises(FixSkew).never_advises(AddConsumers);
    course.is(Lagging).finds(ConditionKind::DownstreamLimit).leads_with(RaiseLimit);
    course.check(!course.has(ConditionKind::ConsumerSlowed), "no slowdown");
}

#[test]
fn a_shared_limit_is_no_concern_once_the_traffic_is_well_below_it() {
    let mut quiet = TopicSpec { linger: 1.0, ..topic(6, 60.0) };
    quiet.traffic.surges.push(Surge { at: 0.0, lasts: 2.0 * HOUR, every: None, factor: 3.0 });
    let mut watch = Watch::of(quiet, GroupSpec { limit: Some(150.0), ..group(3, 0.005) })
        .configure(|policy| policy.advice.history = std::time::Duration::from_secs_f64(2.0 * DAY))
        .for_days()
        .configure(|policy| policy.sampling.probe_budget = 0.0);
    watch.cluster.change_group(GROUP, HOUR, Members(6));
    watch.until(2.0 * HOUR).finds(ConditionKind::DownstreamLimit);
    let course = watch.until(4.0 * DAY).since(3.5 * DAY);
    course.stays_healthy().always("the limit", |moment| moment.more_consumers_help == Some(false));
}

#[test]
fn a_deliberate_delay_is_no_limit_however_many_members_wait() {
    let mut watch =
        Watch::sampled(topic(6, 60.0), GroupSpec { delay: 2.0 * MINUTE, ..group(3, 0.005) });
    watch.cluster.change_group(GROUP, 15.0 * MINUTE, Members(6));
    watch.until(30.0 * MINUTE).always("no verdict", |moment| moment.more_consumers_help.is_none());
}

#[test]
fn members_with_more_partitions_that_do_as_much_more_work_side_by_side() {
    let lanes = GroupSpec { parallel: true, commit: Commit::Finished, ..group(3, 0.15) };
    let mut watch = with_one_member_fewer(lanes);
    let course = watch.until(25.0 * MINUTE);
    course.never_advises(RaiseLimit).leads_with(AddPartitions).says("side by side");
    course.estimates(0.15, 0.1);
}

#[test]
fn a_slow_deploy_leads_with_the_rollback_and_sizes_nothing() {
    let mut watch = Watch::sampled(topic(2, 14.0), group(2, 0.1));
    deploy(&mut watch, 2.0 * MINUTE, 2, 1.0);
    deploy(&mut watch, 20.0 * MINUTE, 2, 1.55);
    deploy(&mut watch, 45.0 * MINUTE, 2, 1.0 / 1.55);
    watch.until(40.0 * MINUTE).leads_with(RollBack).says("since its deploy at 2026-01-05 00:22");
    let course = watch.until(1.5 * HOUR);
    course.never(UnderPartitioned).never_advises(AddPartitions);
    course.since(HOUR).never_advises(RollBack).is(Ok);
}

#[test]
fn a_rise_with_a_deploy_is_still_known_days_later() {
    let mut watch = Watch::of(TopicSpec { linger: 1.0, ..topic(2, 50.0) }, group(2, 0.02))
        .for_days()
        .configure(|policy| policy.sampling.probe_budget = 0.0);
    for (hour, factor) in [(10.0, 1.0), (34.0, 1.5), (58.0, 1.0)] {
        watch.cluster.change_group(GROUP, hour * HOUR - 20.0 * MINUTE, Members(0));
        deploy(&mut watch, hour * HOUR, 2, factor);
    }
    watch.until(2.0 * DAY);
    watch.restart();
    let course = watch.until(4.0 * DAY);
    course.says("ms until its deploy at 2026-01-06 10:0");
    let times = course.group().processing_history.iter().map(|it| (it.estimate * 100.0).round());
    assert_eq!(times.collect::<Vec<_>>(), [2.0, 3.0, 3.0]);
}

/// The steps of the topic's first action that are not done.
fn steps_to_do(watch: &Watch) -> Vec<Step> {
    let actions = &watch.timeline.of(TOPIC).last.capacity.actions;
    let steps = actions.first().into_iter().flat_map(|action| &action.steps);
    steps.filter(|step| step.state != StepState::Done).cloned().collect()
}

/// From minute 10 to 30, sets the members whenever that is the next step. Returns the counts that it ran.
fn follow_the_test(watch: &mut Watch) -> Vec<u32> {
    let mut counts = Vec::new();
    for now in (20..60).map(|half_minutes| f64::from(half_minutes) * 30.0) {
        watch.until(now);
        let next =
            steps_to_do(watch).into_iter().next().filter(|it| it.kind == StepKind::ScaleGroup);
        if let Some(count) = next.and_then(|it| it.consumers).filter(|it| counts.last() != Some(it))
        {
            watch.cluster.change_group(GROUP, now, Members(count));
            counts.push(count);
        }
    }
    counts
}

#[test]
fn growth_begins_with_a_test_and_goes_on_only_where_more_consumers_help() {
    for (partitions, members, expected) in
        [(3, 3, &[2, 3][..]), (12, 12, &[9, 12]), (6, 3, &[4, 6])]
    {
        let (rate, capacity) = (9.0 * f64::from(partitions), 6.5 * f64::from(partitions) / 2.0);
        let spec = GroupSpec { variable: true, ..group(members, 1.0 / 6.5) };
        let mut independent = Watch::sampled(topic(partitions, rate), spec.clone());
        assert_eq!(follow_the_test(&mut independent), expected);
        assert_eq!(steps_to_do(&independent)[0].kind, StepKind::StopProducers);

        let shared = GroupSpec { limit: Some(capacity), ..group(members, 0.05) };
        let mut shared =
            Watch::sampled(topic(partitions, rate), GroupSpec { variable: true, ..shared });
        assert_eq!(follow_the_test(&mut shared)[0], expected[0]);
        shared
            .until(30.0 * MINUTE)
            .since(20.0 * MINUTE)
            .leads_with(RaiseLimit)
            .never_advises(AddPartitions);
    }
}

#[test]
fn no_test_is_asked_for_that_would_break_a_promise() {
    let max_lag = Some(std::time::Duration::from_secs(200));
    let rule = GroupRule { pattern: GROUP.parse().ok(), max_lag, ..GroupRule::default() };
    let mut watch =
        Watch::sampled(topic(3, 26.0), group(3, 0.15)).configure(|policy| policy.groups.push(rule));
    let course = watch.until(10.0 * MINUTE);
    let reason = course.leads_with(AddPartitions).last.capacity.actions[0].reason.clone();
    assert!(reason.is_some_and(|reason| reason.ends_with("share no lock, pool or quota.")));
    assert_eq!(steps_to_do(&watch)[0].kind, StepKind::StopProducers);
}

#[test]
fn a_fast_group_is_offered_a_stop_that_tells_whether_it_is_near_its_limit() {
    for (seconds, status) in [(0.0006, UnderPartitioned), (0.00025, Ok)] {
        let mut watch =
            Watch::of(TopicSpec { linger: 0.04, ..topic(2, 3_000.0) }, group(2, seconds));
        let course = watch.until(10.0 * MINUTE);
        course.is(Ok).finds(ConditionKind::TooQuickToTime).leads_with(LoadTest);
        let stop = course.last.capacity.actions[0].stop_seconds.unwrap();
        watch.cluster.change_group(GROUP, 10.0 * MINUTE, Members(0));
        watch.cluster.change_group(GROUP, 10.0 * MINUTE + stop, Members(2));
        let course = watch.until(20.0 * MINUTE);
        course.is(status).bounds_hold(seconds);
        course.check(!course.has(ConditionKind::TooQuickToTime), "no doubt left");
    }
}
