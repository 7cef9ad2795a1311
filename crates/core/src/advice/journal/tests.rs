//! Stories that go on for weeks: what is dated, what has changed, and what is accepted.

use std::sync::Arc;

use crate::advice::story::Story;
use crate::model::review::{Review, Status};
use crate::model::time::{DAY, HOUR, MINUTE, Timestamp};
use crate::model::what_if::WhatIf;
use crate::pipeline::Memory;
use crate::state::testing::{bytes_of, memory_of};

/// Three partitions take 118.8 a second.
fn shop(rate: f64) -> Story {
    let mut story = Story::with_brokers(3);
    story.topic("orders", 3, 3, rate);
    story.group("billing", "orders", 20);
    story
}

fn restart(story: &mut Story) {
    let memory = Memory { journal: Arc::new(story.journal.clone()), ..Memory::default() };
    let journal = memory_of(&bytes_of(&memory)).unwrap().journal;
    assert_eq!(*journal, story.journal);
    story.journal = Arc::unwrap_or_clone(journal);
}

fn changes(story: &Story, seconds: f64) -> Vec<String> {
    let items = story.journal.changes(story.facts.time, seconds).items;
    items.iter().map(|it| format!("{} {}", it.kind, it.what)).collect()
}

fn open_actions(review: &Review) -> usize {
    review.topics.iter().map(|topic| topic.capacity.actions.len()).sum()
}

#[test]
fn a_shortage_is_new_then_worse_then_better_then_done_across_restarts() {
    let mut story = shop(100.0);
    story.after(0.0);
    let mut began = None;
    for (rate, expected) in
        [(130.0, "new"), (140.0, ""), (260.0, "worse"), (130.0, "better"), (100.0, "done")]
    {
        story.set_rate("orders", rate);
        let topic = story.after(8.0 * DAY).topics.remove(0);
        restart(&mut story);
        let expected =
            Vec::from_iter((!expected.is_empty()).then(|| format!("{expected} under_partitioned")));
        assert_eq!(changes(&story, 7.0 * DAY), expected, "at {rate}");
        if topic.status == Status::UnderPartitioned {
            let began = Some(*began.get_or_insert(Timestamp(story.facts.time)));
            let action = &topic.capacity.actions[0];
            assert_eq!(
                (topic.status_since, topic.groups[0].status_since, action.since),
                (began, began, began)
            );
        }
    }
    story.after(100.0 * DAY);
    assert!(story.journal.topics["orders"].courses.is_empty());
}

#[test]
fn one_status_that_gives_way_to_another_is_one_change() {
    let mut story = shop(100.0);
    story.set_members("billing", 1);
    story.after(0.0);
    story.set_rate("orders", 200.0);
    story.after(2.0 * DAY);
    assert_eq!(changes(&story, DAY), ["worse under_partitioned"]);
    assert!(story.journal.changes(story.facts.time, 7.0 * DAY).cut_short);
}

#[test]
fn a_stall_is_not_done_while_it_is_unknown_nor_new_after_a_short_lull() {
    let mut story = shop(10.0);
    story.stall("billing", "orders", 600.0);
    let since = story.after(0.0).topics[0].capacity.actions[0].since;
    story.subscription("billing", "orders").stall = None;
    story.facts.sampling.stale = true;
    story.facts.groups.get_mut("billing").unwrap().stale = true;
    let cause = story.after(DAY).topics[0].groups[0].cause.clone().unwrap();
    assert!(cause.ends_with("When it last could, it was stalled."), "{cause}");
    assert_eq!(changes(&story, HOUR), [""; 0]);

    story.facts.groups.get_mut("billing").unwrap().stale = false;
    story.facts.sampling.stale = false;
    let topic = story.after(MINUTE).topics.remove(0);
    assert_eq!(changes(&story, HOUR), ["done stalled"]);
    let ok_since = [topic.since(None), topic.since(Some(&topic.groups[0]))];
    assert_eq!(ok_since, [Some(Timestamp(story.facts.time)); 2]);
    story.stall("billing", "orders", 600.0);
    assert_eq!(story.after(5.0 * MINUTE).topics[0].capacity.actions[0].since, since);
    assert_eq!(changes(&story, HOUR), [""; 0]);
}

#[test]
fn a_what_if_dates_nothing_that_it_makes_up() {
    let mut story = shop(100.0);
    story.after(0.0);
    story.policy.what_if = WhatIf::growth(3.0);
    let review = story.review();
    let topic = &review.topics[0];
    assert_eq!(
        (topic.status_since, topic.capacity.actions[0].since, &review.changes),
        (None, None, &None)
    );
}

#[test]
fn accepted_advice_moves_to_its_own_list_with_its_lag_and_lapses_on_its_date() {
    let mut story = shop(130.0);
    story.subscription("billing", "orders").lag_grows = true;
    story.accept("orders", "under_partitioned", 30);
    let review = story.after(0.0);
    let topic = &review.topics[0];
    assert_eq!(
        (topic.status, topic.needs_work(), topic.findings.len()),
        (Status::UnderPartitioned, false, 0)
    );
    let accepted: Vec<_> =
        review.accepted.iter().map(|it| (it.what.into_str(), it.actions.len())).collect();
    assert_eq!(accepted, [("under_partitioned", 1), ("lagging", 0)]);
    assert_eq!(review.cluster.total.unwrap().replicas_after, 9);

    assert_eq!(open_actions(&story.after(30.0 * DAY - 1.0)), 0);
    let review = story.after(1.0);
    assert_eq!(open_actions(&review), 1);
    assert_eq!(review.accepted[0].lapsed.as_deref(), Some("its date has passed"));
}

#[test]
fn it_lapses_for_good_when_things_get_clearly_worse_until_it_is_renewed() {
    let mut story = shop(130.0);
    story.accept("orders", "under_partitioned", 30);
    story.after(0.0);
    for (rate, open) in [(180.0, 0), (200.0, 1), (130.0, 1)] {
        restart(&mut story);
        story.set_rate("orders", rate);
        assert_eq!(open_actions(&story.after(DAY)), open, "at {rate}");
    }
    let lapsed = story.review().accepted.remove(0).lapsed.unwrap();
    assert!(lapsed.contains("from 1.1 to 1.7 times the partitions"), "{lapsed}");
    story.policy.accepted[0].until.0 += 1;
    assert_eq!(open_actions(&story.after(DAY)), 0);
}

#[test]
fn it_covers_neither_another_concern_nor_another_group() {
    let mut story = shop(130.0);
    story.group("audit", "orders", 19);
    let entry = story.accept("orders", "under_partitioned", 30);
    (entry.topic, entry.group) = (None, "billing".parse().ok());
    let topic = story.after(0.0).topics.remove(0);
    assert_eq!((topic.planned_partitions(), topic.accepted), (6, vec![]));

    story.accept("orders", "under_partitioned", 30);
    assert!(!story.after(0.0).topics[0].needs_work());
    story.stall("billing", "orders", 600.0);
    assert!(story.after(0.0).topics[0].needs_work());
}
