//! Closes the loop: a simulated group is scaled by the signal, as KEDA and Kubernetes would do it.

use partwise_core::model::scaling::DesiredBasis;
use partwise_core::model::time::{HOUR, MINUTE, Seconds};
use partwise_sim::watch::{group, topic};
use partwise_sim::{GroupSpec, Surge, TopicSpec};

use partwise_sim::score::autoscaled::{Outcome, Scaler, Workload};

/// One consumer does 50 messages a second.
const COST: Seconds = 0.02;

/// 48 partitions, and two consumers for traffic that keeps three busy: a backlog soon measures them.
fn short_of_consumers(surge: Option<(Seconds, f64)>) -> Workload {
    let mut topic = TopicSpec { linger: 1.0, ..topic(48, 150.0) };
    let surge = surge.map(|(lasts, factor)| Surge { at: HOUR, lasts, every: None, factor });
    topic.traffic.surges.extend(surge);
    Workload::new(topic, group(2, COST))
}

/// Probes would take most of the time.
fn scaled(workload: &Workload, seconds: Seconds) -> Outcome {
    workload.run_with(Scaler::Signal, seconds, |watch| {
        watch.configure(|policy| policy.sampling.probe_budget = 0.0)
    })
}

/// In the last half hour, the group keeps up with so many consumers throughout.
#[track_caller]
fn assert_settles(outcome: &Outcome, consumers: std::ops::RangeInclusive<u32>) {
    let end = outcome.between(outcome.last().at - 30.0 * MINUTE, f64::MAX);
    let settled = consumers.contains(&end.last().replicas) && end.rescalings() == 0;
    assert!(settled && end.lag_at(1.0) < 1_500, "{outcome}");
}

#[test]
fn a_burst_is_met_within_minutes_and_its_consumers_go_afterwards() {
    let outcome = scaled(&short_of_consumers(Some((20.0 * MINUTE, 3.0))), 2.5 * HOUR);
    assert_settles(&outcome.between(0.0, HOUR), 4..=5);
    let met = outcome.between(HOUR + 10.0 * MINUTE, HOUR + 20.0 * MINUTE);
    assert!(met.lag_at(1.0) < 4_000, "{outcome}");
    assert_settles(&outcome, 4..=5);
    assert!(outcome.rescalings() <= 12, "{outcome}");
}

#[test]
fn a_saturated_database_does_not_run_the_group_up_to_its_partitions() {
    let mut workload = short_of_consumers(Some((HOUR, 2.5)));
    workload.group.limit = Some(300.0);
    let outcome = scaled(&workload, 4.0 * HOUR);
    let saturated = outcome.between(HOUR + 15.0 * MINUTE, 2.0 * HOUR);
    assert_eq!(saturated.last().desired.unwrap().basis, DesiredBasis::DownstreamLimit, "{outcome}");
    // The arrivals take 10 or 12, and each trial doubles that for some minutes.
    assert!(outcome.most_replicas() <= 24, "{outcome}");
    assert!(saturated.consumer_hours() / (24.0 * saturated.days()) < 16.0, "{outcome}");
    assert_settles(&outcome, 4..=6);
    assert_eq!(workload.run(Scaler::Lag(100), 2.0 * HOUR).last().replicas, 48);
}

#[test]
fn consumers_that_have_become_slower_are_given_company() {
    let workload = Workload { cost_changes: vec![(HOUR, 3.0)], ..short_of_consumers(None) };
    assert_settles(&scaled(&workload, 2.5 * HOUR), 12..=16);
}

/// Doubling gives 16 members, of which those with one partition keep up and those with two do not.
#[test]
fn a_backlog_on_the_members_with_the_most_partitions_gets_more_members() {
    for (rate, slowdown) in [(250.0, 2.6), (250.0, 3.0), (280.0, 2.5)] {
        let topic = TopicSpec { linger: 1.0, ..topic(24, rate) };
        let workload = Workload::new(topic, group(4, COST));
        let outcome =
            scaled(&Workload { cost_changes: vec![(HOUR, slowdown)], ..workload }, 2.5 * HOUR);
        assert_settles(&outcome, 24..=24);
    }
}

#[test]
fn a_group_that_was_never_measured_is_left_as_it_is() {
    let workload = Workload { group: group(6, COST), ..short_of_consumers(None) };
    let outcome = scaled(&workload, HOUR);
    assert_eq!((outcome.rescalings(), outcome.last().replicas), (0, 6), "{outcome}");
    assert_eq!(outcome.last().desired.unwrap().basis, DesiredBasis::Members);
}

#[test]
fn a_deliberate_delay_is_not_chased() {
    let group = GroupSpec { delay: 10.0 * MINUTE, ..group(4, COST) };
    let workload = Workload { group, ..short_of_consumers(None) };
    let outcome = workload.run_with(Scaler::Signal, 4.0 * HOUR, |watch| {
        watch.configure(|policy| {
            policy.sampling.probe_budget = 0.0;
            policy.groups.push(toml::from_str("match = '.*'\nprocessing_time = '20ms'").unwrap());
        })
    });
    assert!(outcome.most_replicas() <= 10, "{outcome}");
    assert!(outcome.consumer_hours() / 4.0 < 5.5, "{outcome}");
}
