//! The signal for given facts. `accuracy/scaling` closes the loop.

use super::*;
use crate::model::facts::{Basis, ProcessingTime, SubscriptionFacts, TopicFacts};
use crate::model::observation::GroupState;
use crate::model::scaling::DesiredBasis::{Bound, Load, Members};
use crate::model::time::{MINUTE, Seconds};

struct Story {
    scaling: Scaling,
    facts: Facts,
    policy: Policy,
}

fn measured(seconds: Seconds) -> Option<ProcessingTime> {
    let some = Some(seconds);
    Some(ProcessingTime {
        basis: Basis::Backlog,
        lower: some,
        estimate: some,
        upper: some,
        age: None,
    })
}

fn at_most(seconds: Seconds) -> Option<ProcessingTime> {
    Some(ProcessingTime { basis: Basis::Bound, lower: None, estimate: None, ..measured(seconds)? })
}

impl Story {
    /// A group of so many members, on topics with these partitions, rates and costs.
    fn new(members: u32, topics: &[(u32, f64, Option<ProcessingTime>)]) -> Story {
        let mut facts = Facts::default();
        let mut group = GroupFacts { members, state: GroupState::Stable, ..GroupFacts::default() };
        for (index, &(partitions, rate, processing)) in topics.iter().enumerate() {
            let (name, rate) = (Name::from(index.to_string()), Some(rate));
            facts
                .topics
                .insert(name.clone(), TopicFacts { partitions, rate, ..Default::default() });
            group.topics.insert(
                name,
                SubscriptionFacts {
                    processing: processing.map(Box::new),
                    rate,
                    ..Default::default()
                },
            );
        }
        facts.groups.insert("billing".into(), group);
        Story { scaling: Scaling::default(), facts, policy: Policy::default() }
    }

    fn group(&mut self) -> &mut GroupFacts {
        self.facts.groups.get_mut("billing").unwrap()
    }

    fn topic(&mut self) -> &mut TopicFacts {
        self.facts.topics.get_mut("0").unwrap()
    }

    fn subscription(&mut self) -> &mut SubscriptionFacts {
        self.group().topics.get_mut("0").unwrap()
    }

    /// The signal after a review every minute for so long.
    fn after(&mut self, minutes: u32) -> Option<(u32, DesiredBasis)> {
        let mut desired = None;
        for _ in 0..minutes {
            self.facts.time = self.facts.time + MINUTE;
            let mut summary = [GroupSummary { group: "billing".into(), ..GroupSummary::default() }];
            self.scaling.complete(&mut summary, &self.facts, &self.policy);
            desired = summary[0].desired;
        }
        desired.map(|desired| (desired.consumers, desired.basis))
    }
}

#[test]
fn it_rises_at_once_to_a_count_that_divides_the_partitions_and_never_beyond_them() {
    let mut story = Story::new(2, &[(12, 350.0, measured(0.01))]);
    assert_eq!(story.after(1), Some((6, Load)), "one of five would have three partitions");
    story.topic().rate = Some(1e6);
    assert_eq!(story.after(1), Some((12, Load)));
}

#[test]
fn it_falls_after_a_quarter_of_an_hour_and_not_to_the_very_edge() {
    let mut story = Story::new(12, &[(12, 310.0, measured(0.01))]);
    assert_eq!(story.after(15), Some((12, Load)));
    assert_eq!(story.after(1), Some((6, Load)), "four would be 78% busy");
    story.topic().rate = Some(0.0);
    assert_eq!(story.after(16), Some((1, Load)));
}

#[test]
fn a_rise_is_large_enough_for_kubernetes_to_notice() {
    let mut story = Story::new(20, &[(1, 1_650.0, measured(0.01))]);
    story.group().shares_partitions = true;
    assert_eq!(story.after(1), Some((23, Load)), "21 are needed");
}

#[test]
fn an_unknown_cost_keeps_the_members_through_a_deploy_and_an_outage() {
    let mut story = Story::new(4, &[(12, 100.0, None)]);
    for (members, minutes, desired) in [(4, 30, 4), (5, 3, 4), (3, 3, 4), (0, 30, 4), (6, 6, 6)] {
        story.group().members = members;
        assert_eq!(story.after(minutes), Some((desired, Members)), "with {members}");
    }
    story.topic().rate = Some(0.0);
    assert_eq!(story.after(60), Some((6, Members)));
    story.topic().partitions = 3;
    story.group().idle_members = 3;
    assert_eq!(story.after(1), Some((3, Members)));
}

#[test]
fn an_upper_bound_takes_consumers_away_but_adds_none() {
    let mut story = Story::new(4, &[(12, 100.0, at_most(0.05))]);
    assert_eq!(story.after(30), Some((4, Members)));
    story.topic().rate = Some(25.0);
    assert_eq!(story.after(16), Some((2, Bound)));
    story.group().members = 2;
    story.after(6);
    story.topic().rate = Some(100.0);
    assert_eq!(story.after(30), Some((2, Members)));
}

#[test]
fn a_backlog_at_most_doubles_the_group_and_one_behind_a_transaction_adds_nothing() {
    let mut story = Story::new(3, &[(24, 200.0, measured(0.01))]);
    (story.subscription().behind, story.subscription().lag) = (true, Some(10_000_000));
    story.subscription().blocked_partition = Some(0);
    assert_eq!(story.after(30), Some((3, Load)));
    story.subscription().blocked_partition = None;
    assert_eq!(story.after(30), Some((6, Load)));
    story.group().members = 0;
    assert_eq!(story.after(30), Some((6, Load)), "nor does a group that crashes grow further");
}

#[test]
fn a_cost_that_rose_with_the_members_adds_none_to_a_group_that_keeps_up() {
    let mut story = Story::new(4, &[(24, 450.0, measured(0.01))]);
    assert_eq!(story.after(1), Some((6, Load)));
    story.group().members = 6;
    story.subscription().processing = measured(0.012).map(Box::new);
    assert_eq!(story.after(30), Some((6, Load)));
    story.group().members = 4;
    story.subscription().processing = measured(0.013).map(Box::new);
    assert_eq!(story.after(1), Some((8, Load)), "with the same members, it is the code");
}

#[test]
fn several_topics_allow_the_widest_ones_partitions_unless_the_members_show_more() {
    let topics = [(3, 200.0, measured(0.01)), (3, 200.0, measured(0.01))];
    assert_eq!(Story::new(2, &topics).after(1), Some((3, Load)));
    assert_eq!(Story::new(4, &topics).after(1), Some((6, Load)));
}

#[test]
fn work_that_cannot_be_counted_keeps_the_members() {
    let light = (12, 10.0, measured(0.01));
    assert_eq!(Story::new(4, &[light, (12, 10.0, None)]).after(30), Some((4, Members)));
    assert_eq!(Story::new(4, &[light, (12, 0.0, None)]).after(30), Some((1, Load)));
    let mut blind = Story::new(20, &[light]);
    blind.group().blind = true;
    assert_eq!(blind.after(30), Some((20, Members)));
    let mut side_by_side = Story::new(4, &[light]);
    side_by_side.group().parallelism = Parallelism::Partition;
    assert_eq!(side_by_side.after(30), Some((4, Members)));
}

#[test]
fn there_is_no_signal_for_a_group_that_is_dead_or_cannot_be_read() {
    assert_eq!(Story::new(0, &[(12, 100.0, measured(0.01))]).after(1), None);
    let mut story = Story::new(2, &[(12, 100.0, measured(0.01))]);
    story.topic().stale = true;
    assert_eq!(story.after(1), None);
    (story.topic().stale, story.group().stale) = (false, true);
    assert_eq!(story.after(1), None);
    story.group().stale = false;
    assert_eq!(story.after(1), Some((2, Load)));
    (story.group().members, story.group().abandoned) = (0, true);
    assert_eq!(story.after(1), None);
}

#[test]
fn the_default_promise_hurries_a_backlog_as_one_in_a_rule_does() {
    let desired = |promise: fn(&mut Policy, Option<std::time::Duration>)| {
        let mut story = Story::new(12, &[(48, 100.0, measured(0.01))]);
        story.subscription().behind = true;
        story.subscription().lag = Some(20_000);
        promise(&mut story.policy, Some(std::time::Duration::from_secs(10)));
        story.after(1).unwrap().0
    };
    let by_rule = desired(|policy, max_lag| {
        let pattern = "billing".parse().ok();
        policy.groups.push(crate::model::policy::GroupRule {
            pattern,
            max_lag,
            ..Default::default()
        });
    });
    assert_eq!(desired(|policy, max_lag| policy.advice.max_lag = max_lag), by_rule);
    assert!(desired(|_, _| {}) < by_rule);
}

#[test]
fn a_backlog_that_nothing_has_measured_doubles_the_group_only_if_it_grows_fast() {
    let desired = |done: f64| {
        let mut story = Story::new(2, &[(12, 100.0, None)]);
        story.group().workers = Some(2);
        story.topic().window_rate = Some(100.0);
        let it = story.subscription();
        (it.behind, it.lag_grows, it.lag, it.rate) = (true, true, Some(1_000_000), Some(done));
        story.after(1).unwrap().0
    };
    assert_eq!([40.0, 97.0].map(desired), [4, 2]);
}
