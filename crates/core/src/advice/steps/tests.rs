use std::time::Duration;

use crate::advice::story::Story;
use crate::model::capacity::Action;
use crate::model::concern::Trouble;
use crate::model::condition::ActionKind;
use crate::model::facts::Role;
use crate::model::observation::RecordSample;
use crate::model::policy::{GroupRule, Manager};
use crate::model::review::Status;
use crate::model::step::{Step, StepKind, StepState, Until};
use crate::model::time::{HOUR, MINUTE};
use crate::model::verdict::Outcome;
use crate::model::what_if::WhatIf;
use crate::resizes::toy::Toy;

/// billing needs 6 consumers for the 3 partitions of orders.
fn overloaded() -> Story {
    let mut story = Story::with_brokers(3);
    story.topic("orders", 3, 3, 200.0);
    story.group("billing", "orders", 20);
    story
}

/// billing also reads customers, and is a Streams application.
fn joining() -> Story {
    let mut story = overloaded();
    story.topic("customers", 3, 3, 0.1);
    story.group("billing", "customers", 20);
    story.topic("billing-join-changelog", 3, 3, 1.0);
    story
}

fn steps(story: &Story, topic: &str) -> Vec<Step> {
    let actions = story.review_of(topic).capacity.actions;
    actions.into_iter().find(Action::grows).map(|action| action.steps).unwrap_or_default()
}

fn outline(steps: &[Step]) -> String {
    let word = |step: &Step| match &step.group {
        Some(group) => format!("{}:{group}", step.kind),
        None => step.kind.to_string(),
    };
    steps.iter().map(word).collect::<Vec<_>>().join(" ")
}

fn of_kind(steps: &[Step], kind: StepKind) -> &Step {
    steps.iter().find(|step| step.kind == kind).unwrap()
}

fn objections(mut story: Story, counts: &[(&str, u32)]) -> String {
    story.policy.what_if.partitions =
        counts.iter().map(|(name, to)| ((*name).into(), *to)).collect();
    story.review().objections.join(" ")
}

#[test]
fn every_group_that_may_read_the_topic_is_in_the_steps_in_the_way_that_suits_it() {
    let mut story = overloaded();
    for name in ["flink", "gone", "job", "queue", "resting"] {
        story.group(name, "orders", 1);
    }
    for name in ["flink", "gone", "job", "resting"] {
        story.set_members(name, 0);
    }
    let groups = &mut story.facts.groups;
    groups.get_mut("flink").unwrap().assigns_itself = true;
    groups.get_mut("gone").unwrap().abandoned = true;
    groups.get_mut("job").unwrap().role = Role::Job;
    groups.get_mut("queue").unwrap().shares_partitions = true;
    groups.get_mut("resting").unwrap().role = Role::Unknown;
    assert_eq!(
        outline(&steps(&story, "orders")),
        "stop_producers drain:billing drain:flink drain:job stop_group:billing stop_group:flink \
         stop_group:job grow_topics set_offsets:billing set_offsets:flink set_offsets:job \
         set_offsets:resting start_group:billing wait:queue start_producers start_group:flink wait"
    );
}

#[test]
fn producers_of_messages_without_keys_go_on() {
    let mut story = overloaded();
    let records = RecordSample { records: 9, mean_bytes: 9.0, keyed: false };
    story.facts.topics.get_mut("orders").unwrap().records = Some(records);
    assert_eq!(
        outline(&steps(&story, "orders")),
        "stop_group:billing grow_topics set_offsets:billing start_group:billing wait"
    );
}

#[test]
fn a_join_grows_to_one_count_in_one_step_and_its_internal_topics_do_not() {
    let story = joining();
    let (all, count) = (steps(&story, "orders"), story.review_of("orders").recommended);
    assert_eq!(story.review_of("customers").recommended, count);
    assert_eq!(story.review_of("billing-join-changelog").recommended, Some(3));
    let command = of_kind(&all, StepKind::GrowTopics).command.clone().unwrap();
    assert!(command.contains("--alter --topic 'orders|customers' --partitions"), "{command}");
    assert_eq!(of_kind(&all, StepKind::ResetStreams).topics, ["billing-join-changelog"]);
    assert!(of_kind(&all, StepKind::StartGroup).clear_state);
    assert_eq!(outline(&steps(&story, "customers")), "wait");
}

#[test]
fn a_join_keeps_to_the_lowest_limit_and_rests_when_its_shortage_is_accepted() {
    let mut story = joining();
    story.rule("customers").max_partitions = Some(4);
    assert_eq!(story.review_of("orders").recommended, Some(4));
    story.accept("orders", "under_partitioned", 7);
    assert_eq!(steps(&story, "customers"), []);
}

#[test]
fn a_reset_spares_an_application_whose_id_begins_alike_and_stills_all_its_own_inputs() {
    let mut story = joining();
    story.topic("billing-v2-join-changelog", 3, 3, 1.0);
    story.topic("rates", 1, 3, 0.1);
    story.group("billing-v2", "rates", 1);
    story.group("billing", "rates", 1);
    let all = steps(&story, "orders");
    assert_eq!(of_kind(&all, StepKind::ResetStreams).topics, ["billing-join-changelog"]);
    assert_eq!(all[0].topics, ["orders", "customers", "rates"]);
}

#[test]
fn a_compacted_topic_is_copied_to_a_new_one() {
    let mut story = overloaded();
    story.facts.topics.get_mut("orders").unwrap().config.as_mut().unwrap().compacted = true;
    let all = steps(&story, "orders");
    assert_eq!(
        outline(&all),
        "create_topic stop_producers drain:billing stop_group:billing copy_topic set_offsets:billing \
         start_group:billing start_producers"
    );
    assert_eq!(all.last().unwrap().moves[0].to, all[0].topics[0]);
}

#[test]
fn a_managed_topic_gets_the_same_steps_with_its_own_lines() {
    for (manager, line) in
        [(Manager::Strimzi, "  partitions: "), (Manager::Terraform, "partitions = ")]
    {
        let mut story = overloaded();
        let by_hand = steps(&story, "orders");
        story.rule("orders").managed_by = Some(manager);
        let all = steps(&story, "orders");
        let grow = of_kind(&all, StepKind::GrowTopics);
        assert_eq!(outline(&all), outline(&by_hand));
        assert!(grow.command.is_none() && grow.change.as_ref().unwrap().contains(line));
        assert_eq!(grow.unmanaged_command.is_some(), manager == Manager::Strimzi);
    }
}

#[test]
fn nothing_irreversible_is_printed_without_present_evidence() {
    let changes: [fn(&mut Story); 6] = [
        |story| {
            story.set_rate("orders", 100.0);
            story.policy.advice.growth = 3.0;
        },
        |story| story.policy.what_if = WhatIf::growth(2.0),
        |story| story.policy.what_if.brokers = Some(5),
        |story| story.facts.sampling.stale = true,
        |story| story.facts.groups_unread = true,
        |story| story.facts.groups.get_mut("billing").unwrap().stale = true,
    ];
    for (case, change) in changes.into_iter().enumerate() {
        let mut story = overloaded();
        change(&mut story);
        assert_eq!(outline(&steps(&story, "orders")), "wait", "case {case}");
    }
}

#[test]
fn a_count_of_ones_own_gets_the_steps_and_is_held_against_the_budgets() {
    let mut story = overloaded();
    story.set_rate("orders", 1.0);
    story.policy.what_if.partitions.insert("orders".into(), 7);
    assert_eq!(of_kind(&steps(&story, "orders"), StepKind::GrowTopics).partitions, Some(7));
    let review = story.review();
    assert_eq!((review.cluster.total.unwrap().replicas_after, review.objections.len()), (21, 0));
    story.policy.capacity.broker_replicas = 6;
    assert!(objections(story, &[("orders", 7)]).contains("7 replicas, over its budget of 6"));
}

#[test]
fn a_count_that_would_do_harm_is_objected_to() {
    assert!(objections(overloaded(), &[("orders", 2)]).contains("can't reduce"));
    assert_eq!(objections(overloaded(), &[("orders", 3)]), "");
    assert!(objections(joining(), &[("orders", 9)]).contains("customers, which must get 9"));
    assert!(objections(joining(), &[("orders", 9), ("customers", 6)]).contains("must get"));
    assert_eq!(objections(joining(), &[("orders", 9), ("customers", 9)]), "");
    assert!(objections(joining(), &[("billing-join-changelog", 9)]).contains("Streams made"));
}

/// 45 messages a second on 3 partitions, whose 3 members are declared to do 10 each.
fn toy() -> Toy {
    let mut toy = Toy::new(3, 45.0);
    toy.add_group("billing", 3, 10.0);
    declare(&mut toy, 100);
    toy.pass(15.0 * MINUTE);
    toy
}

fn declare(toy: &mut Toy, millis: u64) {
    let (pattern, processing_time) = ("billing".parse().ok(), Some(Duration::from_millis(millis)));
    toy.policy.groups = vec![GroupRule { pattern, processing_time, ..GroupRule::default() }].into();
    toy.pipeline.set_policy(toy.policy.clone());
}

fn shown(toy: &Toy, kind: ActionKind) -> Vec<Step> {
    let mut actions = toy.topic().capacity.actions.into_iter();
    actions.find(|action| action.kind == kind).map(|action| action.steps).unwrap_or_default()
}

fn next_after(toy: &mut Toy, seconds: f64) -> Option<StepKind> {
    toy.pass(seconds);
    let steps = shown(toy, ActionKind::AddPartitions);
    steps.iter().find(|step| step.state == StepState::Next).map(|step| step.kind)
}

#[test]
fn the_steps_keep_their_place_through_the_change_and_a_restart_and_end_with_the_verdict() {
    let mut toy = toy();
    let grow = of_kind(&shown(&toy, ActionKind::AddPartitions), StepKind::GrowTopics).clone();
    let to = grow.partitions.unwrap() as usize;
    toy.rate = 0.0;
    assert_eq!(next_after(&mut toy, MINUTE), Some(StepKind::Drain));
    assert_eq!(next_after(&mut toy, 10.0 * MINUTE), Some(StepKind::StopGroup));
    toy.run_members("billing", 0);
    assert_eq!(next_after(&mut toy, MINUTE), Some(StepKind::GrowTopics));
    toy.grow(to);
    assert_eq!(next_after(&mut toy, MINUTE), Some(StepKind::SetOffsets));
    toy.restart_partwise();
    assert_eq!(next_after(&mut toy, 20.0 * MINUTE), Some(StepKind::SetOffsets));
    assert_eq!(toy.topic().capacity.actions.len(), 1);
    toy.reset_offsets("billing", 3);
    assert_eq!(next_after(&mut toy, MINUTE), Some(StepKind::StartGroup));
    toy.run_members("billing", to);
    assert_eq!(next_after(&mut toy, MINUTE), Some(StepKind::StartProducers));
    (toy.rate, toy.written) = (45.0, to);
    assert_eq!(next_after(&mut toy, MINUTE), Some(StepKind::Wait));
    assert_eq!(next_after(&mut toy, 11.0 * MINUTE), None);

    let verdicts = toy.topic().capacity.verdicts;
    assert_eq!((verdicts.len(), verdicts[0].outcome), (1, Outcome::Worked), "{verdicts:#?}");
    assert_eq!(toy.pipeline.snapshot().since(HOUR).changes.unwrap().verdicts, verdicts);
    assert_eq!(toy.pipeline.snapshot().since(MINUTE).changes.unwrap().verdicts, []);
    let until = Until::Verdict { topic: "orders".into() };
    assert_eq!(toy.pipeline.snapshot().check(&until).holds, Some(true));
}

#[test]
fn producers_that_come_back_too_soon_put_the_steps_back_to_the_first() {
    let mut toy = toy();
    toy.rate = 0.0;
    assert_eq!(next_after(&mut toy, 11.0 * MINUTE), Some(StepKind::StopGroup));
    toy.rate = 45.0;
    assert_eq!(next_after(&mut toy, MINUTE), None, "the load has yet to hold up for a window");
    assert_eq!(next_after(&mut toy, 5.0 * MINUTE), Some(StepKind::StopProducers));
}

#[test]
fn steps_that_were_skipped_say_so() {
    let mut toy = toy();
    let to = toy.topic().recommended.unwrap() as usize;
    toy.run_members("billing", 0);
    toy.pass(30.0);
    toy.grow(to);
    assert_eq!(next_after(&mut toy, 30.0), Some(StepKind::SetOffsets));
    let states: Vec<_> = shown(&toy, ActionKind::AddPartitions).iter().map(|it| it.state).collect();
    assert_eq!(
        states[..4],
        [StepState::Skipped, StepState::Skipped, StepState::Done, StepState::Done]
    );
}

#[test]
fn a_status_that_only_lingers_has_no_command() {
    let mut toy = toy();
    toy.groups.get_mut("billing").unwrap().pace = 50.0;
    declare(&mut toy, 50);
    assert_eq!(toy.pass(MINUTE).status, Status::UnderPartitioned);
    assert_eq!(outline(&shown(&toy, ActionKind::AddPartitions)), "wait");
    let question = WhatIf { partitions: [("orders".into(), 6)].into(), ..WhatIf::default() };
    let review = toy.pipeline.snapshot().what_if(question);
    assert!(review.topics[0].capacity.actions[0].steps.iter().any(|step| step.irreversible));
}

#[test]
fn a_bare_alter_is_a_trouble_until_the_group_has_been_set_back() {
    let mut toy = toy();
    toy.grow(9);
    toy.written = 9;
    assert_eq!(toy.pass(MINUTE).troubles, [Trouble::LosingData]);
    toy.run_members("billing", 9);
    assert_eq!(toy.pass(MINUTE).troubles, [Trouble::LosingData]);
    let rewind = shown(&toy, ActionKind::ReadNewPartitions)[1].command.clone().unwrap();
    assert!(rewind.ends_with("billing --topic orders:3,4,5,6,7,8 --to-earliest --execute"));

    toy.run_members("billing", 0);
    toy.pass(MINUTE);
    toy.reset_offsets("billing", 3);
    assert!(!toy.pass(MINUTE).troubles.contains(&Trouble::LosingData));
    assert_eq!(shown(&toy, ActionKind::ReadNewPartitions)[2].state, StepState::Next);
}
