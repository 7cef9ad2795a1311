//! Recordings of groups that more consumers would or would not help. Beside each lies its table.

use std::collections::BTreeMap;
use std::fs;

use partwise_core::model::condition::ActionKind::*;
use partwise_core::model::condition::ConditionKind;
use partwise_core::model::observation::{Observation, Reading};
use partwise_core::model::review::Status;
use partwise_core::model::step::{StepKind, StepState};
use partwise_sim::score::recording::{read_trace, replay, test_data};
use partwise_sim::timeline::Timeline;

/// When the trial's operator began, in seconds.
const ACTED: f64 = 1_080.0;

fn observations(name: &str) -> Vec<Observation> {
    read_trace(&test_data().join(format!("causes/{name}.jsonl.gz")))
}

fn replayed(name: &str) -> Timeline {
    replay(&observations(name), 0.0)
}

/// The last column of a recording's table, by group.
fn truth(name: &str) -> BTreeMap<String, String> {
    let table = fs::read_to_string(test_data().join(format!("causes/{name}.txt"))).unwrap();
    let rows = table.lines().filter(|line| !line.starts_with('#')).map(|line| {
        let cells: Vec<&str> = line.split_whitespace().collect();
        (cells[0].to_owned(), cells[cells.len() - 1].to_owned())
    });
    rows.collect()
}

/// No group gets the name of a cause that it does not have.
#[track_caller]
fn assert_no_false_cause(timeline: &Timeline, name: &str, groups: usize) {
    let truth = truth(name);
    assert_eq!(truth.len(), groups);
    for (group, needs) in truth {
        let course = timeline.of(&group);
        course.never_advises(ReplaceMember).never_advises(ShortenPolls).never_advises(RollBack);
        // A pool with a place for each member is shared, but has not been reached.
        let helps = needs != "shared" || group == "pool-of-3";
        course.always("no false verdict", |moment| moment.more_consumers_help != Some(!helps));
    }
}

#[test]
fn four_minutes_with_one_member_fewer_tell_a_shared_limit_from_its_twin() {
    let timeline = replayed("one-member-fewer");
    assert_no_false_cause(&timeline, "one-member-fewer", 22);
    for group in ["hot-row", "pool", "rate-limit"] {
        let course = timeline.of(group).since(700.0);
        course.never_advises(AddPartitions).finds(ConditionKind::DownstreamLimit);
        course.leads_with(RaiseLimit);
    }
    for group in ["own-row", "no-pool"] {
        let course = timeline.of(group).since(700.0);
        course.always("help", |it| it.more_consumers_help == Some(true)).leads_with(AddPartitions);
    }
}

/// With fewer members, one of the pool's gets further than partwise has ever seen it.
#[test]
fn so_they_do_for_groups_that_have_never_been_seen_to_keep_up() {
    let timeline = replayed("in-a-backlog");
    assert_no_false_cause(&timeline, "in-a-backlog", 3);
    timeline.of("pool").since(800.0).never_advises(AddPartitions).leads_with(RaiseLimit);
    timeline.of("no-pool").since(800.0).always("help", |it| it.more_consumers_help == Some(true));
}

#[test]
fn the_trial_names_its_limits_and_measures_its_fast_consumers() {
    let timeline = replayed("trial");
    assert_no_false_cause(&timeline, "trial", 20);
    for group in ["rate-limit", "quota", "pool"] {
        let course = timeline.of(group).since(900.0);
        course.never_advises(AddPartitions).never_advises(FixSkew).says("A quota or a rate limit");
    }
    timeline.of("hot-row").leads_with(RaiseLimit);
    // Starting the new members held these two up for some seconds.
    timeline.of("fast-near").bounds_hold(0.0006).estimates(0.0006, 0.05);
    timeline.of("sticky-near").bounds_hold(0.003).estimates(0.003, 0.05);
    for group in ["fast-ok", "sticky-ok", "swing-ok", "tail-ok"] {
        timeline.of(group).never_advises(AddPartitions).never_advises(AddConsumers).is(Status::Ok);
    }
    timeline.of("lanes-over").before(ACTED).never_advises(AddConsumers);
}

#[test]
fn the_tests_of_the_trial_name_its_limits_and_its_backfill_grows_nothing() {
    let timeline = replayed("steps-followed");
    for (group, needs) in truth("steps-followed") {
        let helps = needs != "shared";
        timeline.of(&group).always("no false verdict", |it| it.more_consumers_help != Some(!helps));
    }
    for group in ["hot-row", "pool", "rate-limit", "quota"] {
        timeline
            .of(group)
            .since(1_200.0)
            .never_advises(AddPartitions)
            .finds(ConditionKind::DownstreamLimit);
    }
    timeline.of("backfill").never_advises(AddPartitions);
    // Its traffic swings, and six partitions left the busiest without headroom.
    let course = timeline.of("no-pool").since(900.0).before(1_200.0);
    course.always("room for its highs", |it| it.recommended >= Some(8));
    // Its keys left one of its 7 partitions 95% busy.
    timeline.of("zipf").leads_with(FixSkew);
}

/// franz-go commits only whole fetches, so 4 minutes with one member fewer measured nothing.
#[test]
fn a_test_that_ends_between_two_commits_is_asked_for_again() {
    let mut observations = observations("second-table");
    let start = observations[0].time();
    observations.retain(|observation| observation.time() - start < 1_700.0);
    let timeline = replay(&observations, 0.0);
    let course = timeline.of("geocoder");
    let steps = &course.leads_with(AddPartitions).last.capacity.actions[0].steps;
    let next = steps.iter().find(|step| step.state == StepState::Next).unwrap();
    assert_eq!((next.kind, next.consumers), (StepKind::ScaleGroup, Some(3)), "{steps:#?}");
    for group in ["ledger", "sms", "exporter"] {
        timeline.of(group).leads_with(RaiseLimit);
    }
}

/// As if each client had an id of its own.
fn without_client_ids(mut observations: Vec<Observation>) -> Vec<Observation> {
    for observation in &mut observations {
        let Observation::Sample(sample) = observation else { continue };
        for group in sample.groups.values_mut() {
            let Reading::Read(group) = group else { continue };
            let members = std::mem::take(&mut group.members).into_iter();
            let renamed = members.map(|(id, mut member)| {
                member.client_id = None;
                (format!("app-{id}").into(), member)
            });
            group.members = renamed.collect();
        }
    }
    observations
}

#[test]
fn members_that_work_side_by_side_are_recognised_by_what_they_do_and_no_others_are() {
    let mut observations = without_client_ids(observations("trial"));
    let start = observations[0].time();
    observations.retain(|observation| observation.time() - start < ACTED);
    let timeline = replay(&observations, 0.0);
    timeline.of("lanes-over").leads_with(AddPartitions).estimates(0.1, 0.05);
    timeline.of("tail-over").always("two workers", |moment| moment.workers.is_none_or(|n| n == 2));

    let timeline = replayed("one-member-fewer");
    let serial: Vec<_> =
        truth("one-member-fewer").into_keys().filter(|it| it.starts_with("s-")).collect();
    assert_eq!(serial.len(), 7);
    for group in serial {
        timeline.of(&group).always("one worker", |moment| moment.workers.is_none_or(|n| n == 1));
    }
}

#[test]
fn share_consumers_that_outlast_their_locks_get_smaller_polls_and_no_more_members() {
    let timeline = replayed("share-groups");
    let truth = truth("share-groups");
    assert_eq!(truth.len(), 4);
    for (group, redelivered) in truth {
        let course = timeline.of(&group);
        if redelivered == "0%" {
            course.never_advises(ShortenPolls).leads_with(AddConsumers);
        } else {
            course.finds(ConditionKind::Redelivery).leads_with(ShortenPolls);
            course.since(600.0).never_advises(AddConsumers);
        }
    }
}

/// A queue model: 6 members became 9, one at a time, under a cap of 120 messages a second.
#[test]
fn members_that_are_added_one_at_a_time_show_a_limit_too() {
    let timeline = replayed("quota-one-by-one");
    let course = timeline.of("ledger.entries").since(2_000.0);
    course.never_advises(AddPartitions).is(Status::Lagging).leads_with(RaiseLimit);
}

/// A queue model: one of 6 members is throttled to under half of what the others are given.
#[test]
fn one_slow_member_is_named() {
    let timeline = replayed("one-slow-pod");
    let course = timeline.of("shipments");
    course.never_advises(AddPartitions).is(Status::Lagging).leads_with(ReplaceMember);
    course.says("consumer-tracker-5 on /10.1.0.15");
}
