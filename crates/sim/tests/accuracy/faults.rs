//! Faults that other Kafka monitors have had, as far as they need no broker to show.

use partwise_core::model::condition::ConditionKind;
use partwise_core::model::observation::{GroupSample, Observation, Reading, Sample};
use partwise_core::model::review::Status::*;
use partwise_core::model::time::{DAY, HOUR, MINUTE};
use partwise_sim::watch::{GROUP, START, TOPIC, Watch, group, topic};
use partwise_sim::{Commit, GroupChange::*, GroupSpec, TopicChange, TopicSpec, Traffic};

fn with_group(mut sample: Sample, change: impl FnOnce(&mut GroupSample)) -> Observation {
    if let Some(Reading::Read(group)) = sample.groups.get_mut(GROUP) {
        change(group);
    }
    Observation::Sample(sample)
}

#[test]
fn a_commit_that_lands_between_two_reads_gives_no_negative_lag() {
    let mut watch =
        Watch::of(topic(3, 60.0), GroupSpec { commit: Commit::EachMessage, ..group(3, 0.01) });
    watch.run(10.0 * MINUTE, |sample| {
        with_group(sample, |group| {
            group.committed.values_mut().flatten().flatten().for_each(|offset| *offset += 20)
        })
    });
    let course = watch.timeline.of(TOPIC);
    course.stays_healthy().always("a lag of 0", |moment| moment.lag.is_none_or(|lag| lag == 0));
    course.check(course.group().lag.is_some(), "a lag");
}

#[test]
fn a_partition_without_a_commit_has_no_lag_and_the_rest_stands() {
    let mut watch = Watch::of(topic(3, 60.0), group(3, 0.005));
    watch.run(10.0 * MINUTE, |sample| {
        with_group(sample, |group| {
            group.committed.values_mut().for_each(|offsets| offsets[2] = None)
        })
    });
    let course = watch.timeline.of(TOPIC);
    let group = course.group();
    course.check(matches!(group.partition_lags[..], [Some(_), Some(_), None]), "two lags of three");
    course.check(group.lag.is_some_and(|lag| lag < 400), "a few seconds of lag").is(Ok);
}

#[test]
fn the_marker_that_ends_a_quiet_transactional_topic_is_no_stall() {
    let topic = TopicSpec { transactional: true, ..topic(3, 0.002) };
    let mut watch = Watch::of(topic, group(1, 0.005)).for_days();
    let course = watch.until(6.0 * HOUR);
    course.stays_healthy().check(course.group().lag == Some(3), "a marker on each partition");
    course.check(course.group().lag_seconds.is_none_or(|age| age < MINUTE), "no age to alert on");
}

#[test]
fn a_long_open_transaction_is_told_from_a_stall() {
    let mut watch = Watch::of(TopicSpec { transactional: true, ..topic(3, 20.0) }, group(3, 0.005));
    watch.cluster.change_topic(TOPIC, 5.0 * MINUTE, TopicChange::OpenTransaction);
    watch.cluster.change_topic(TOPIC, 19.0 * MINUTE, TopicChange::CloseTransaction);
    watch.until(19.0 * MINUTE).finds(ConditionKind::OpenTransaction);
    let course = watch.until(30.0 * MINUTE);
    course
        .always("no stall", |moment| !moment.stalled)
        .never(UnderPartitioned)
        .bounds_hold(0.005)
        .is(Ok);
}

#[test]
fn when_all_members_leave_the_lag_grows_and_the_group_is_stalled() {
    let mut watch = Watch::of(topic(3, 60.0), group(3, 0.005));
    watch.cluster.change_group(GROUP, 5.0 * MINUTE, Members(0));
    let course = watch.until(20.0 * MINUTE);
    let group = course.group();
    course.check(group.stalled && group.members == 0, "a stalled, empty group");
    course.check(
        group.lag.is_some_and(|lag| (50_000..56_000).contains(&lag)),
        "15 minutes of messages",
    );
    course.check(
        group.lag_seconds.is_some_and(|age| (820.0..940.0).contains(&age)),
        "15 minutes of age",
    );
    course
        .never(UnderPartitioned)
        .never(NeedsConsumers)
        .check(course.last.drift == Some(0), "no drift");
}

#[test]
fn one_message_an_hour_is_healthy() {
    for commit in [Commit::HandedOver, Commit::BetweenPolls] {
        let mut watch =
            Watch::of(topic(3, 1.0 / HOUR), GroupSpec { commit, ..group(1, 0.5) }).for_days();
        watch.until(3.0 * DAY).stays_healthy().bounds_hold(0.5);
    }
}

#[test]
fn offsets_rewound_on_purpose_give_one_finding_and_harm_no_estimate() {
    let mut watch =
        Watch::of(TopicSpec { linger: 0.5, ..topic(3, 60.0) }, group(3, 0.02)).for_days();
    watch.cluster.change_group(GROUP, HOUR, Rewind(30.0 * MINUTE));
    let course = watch.until(5.0 * HOUR);
    let found = course.changes(|moment| moment.findings.contains(&ConditionKind::OffsetsRewound));
    course.check(found == 2, "a finding that comes and goes once");
    course.never(UnderPartitioned).bounds_hold(0.02).estimates(0.02, 0.02).is(Ok);
}

#[test]
fn a_deleted_topic_a_leaderless_partition_and_a_forbidden_group_leave_the_rest_standing() {
    let other = |name| TopicSpec::new(name, 2, Traffic::steady(5.0));
    let groups = vec![group(3, 0.02), GroupSpec::new("forbidden", TOPIC, 1, 0.001)];
    let mut watch =
        Watch::new(1, vec![topic(3, 200.0), other("deleted"), other("leaderless")], groups);
    watch.until(MINUTE);
    watch.run(8.0 * MINUTE, |mut sample| {
        sample.topics.remove("deleted");
        if let Some(Reading::Read(topic)) = sample.topics.get_mut("leaderless") {
            topic.end[0] = None;
        }
        sample.groups.insert("forbidden".into(), Reading::Failed);
        sample.errors.push("group forbidden: not authorised".into());
        Observation::Sample(sample)
    });
    let mut topics: Vec<_> =
        watch.timeline.review().topics.iter().map(|topic| &*topic.topic).collect();
    topics.sort_unstable();
    assert_eq!(topics, ["leaderless", TOPIC]);
    assert!(watch.pipeline().health().errors >= 35);
    watch.timeline.of(TOPIC).is(UnderPartitioned).estimates(0.02, 0.02);
}

#[test]
fn a_dead_group_is_read_rarely_and_noticed_when_it_comes_back() {
    let mut watch =
        Watch::of(TopicSpec { linger: 1.0, ..topic(3, 6.0) }, group(3, 0.002)).for_days();
    watch.cluster.change_group(GROUP, HOUR, Members(0));
    watch.cluster.change_group(GROUP, 9.0 * DAY, Members(3));
    let (mut samples, mut reads) = (0, 0);
    watch.run(9.0 * DAY, |sample| {
        if sample.time - START > 8.0 * DAY {
            samples += 1;
            reads += i32::from(sample.groups[GROUP] != Reading::NotAsked);
        }
        Observation::Sample(sample)
    });
    assert!(reads > 0 && reads * 4 < samples, "read in {reads} of {samples} samples");
    let course = watch.until(9.0 * DAY + 2.0 * HOUR);
    course.check(
        !course.has(ConditionKind::Abandoned) && course.group().members == 3,
        "a live group",
    );
}

#[test]
fn a_group_that_commits_at_rare_checkpoints_is_read_in_every_sample() {
    let flink = GroupSpec {
        memberless: true,
        commit: Commit::Finished,
        commit_interval: 15.0 * MINUTE,
        ..group(1, 0.005)
    };
    let mut watch = Watch::of(topic(1, 5.0), flink);
    watch.until(20.0 * MINUTE);
    watch.run(2.0 * HOUR, |sample| {
        assert!(matches!(sample.groups[GROUP], Reading::Read(_)));
        Observation::Sample(sample)
    });
    watch.timeline.of(TOPIC).always("no stall", |moment| !moment.stalled);
}
