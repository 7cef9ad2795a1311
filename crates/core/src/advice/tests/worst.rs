//! The one word for the worst thing about a topic or a group.

use super::Story;
use crate::model::condition::ConditionKind;
use crate::model::filter::Filter;
use crate::model::finding::Finding;
use crate::model::review::{Review, Status};
use crate::model::worst::Worst;

fn story() -> Story {
    let mut story = Story::with_brokers(3);
    story.topic("orders", 3, 3, 10.0);
    story.group("audit", "orders", 1);
    story.group("billing", "orders", 1);
    story
}

/// That of the topic, of billing on it, and of billing over all its topics.
fn words(review: &Review) -> [&'static str; 3] {
    let topic = review.topics.iter().find(|it| it.topic == "orders").unwrap();
    let group = topic.groups.iter().find(|it| it.group == "billing").unwrap();
    [topic.worst, group.worst, review.group("billing").unwrap().worst].map(Worst::into_str)
}

#[test]
fn a_stall_is_the_worst_thing_about_a_topic_of_the_right_size() {
    let mut story = story();
    assert_eq!(words(&story.review()), ["ok"; 3]);
    story.stall("billing", "orders", 600.0);
    let review = story.review();
    assert_eq!(review.topics[0].status, Status::Ok);
    assert_eq!(words(&review), ["stalled"; 3]);
}

#[test]
fn what_cannot_be_read_is_unknown_unless_a_problem_is_known() {
    let mut story = story();
    story.facts.groups.get_mut("billing").unwrap().stale = true;
    assert_eq!(words(&story.review()), ["unknown"; 3]);
    story.stall("audit", "orders", 600.0);
    assert_eq!(words(&story.review()), ["stalled", "unknown", "unknown"]);
}

#[test]
fn a_group_is_as_bad_as_on_its_worst_topic() {
    let mut story = story();
    story.topic("refunds", 3, 3, 10.0);
    story.group("billing", "refunds", 1);
    story.stall("billing", "refunds", 600.0);
    assert_eq!(words(&story.review()), ["ok", "ok", "stalled"]);
}

#[test]
fn a_review_of_one_group_leaves_out_the_troubles_of_the_others() {
    let mut story = story();
    story.stall("audit", "orders", 600.0);
    let mut review = story.review();
    assert_eq!(words(&review), ["stalled", "ok", "ok"]);
    Filter { groups: vec!["billing".into()], ..Filter::default() }.apply(&mut review);
    assert_eq!(words(&review), ["ok"; 3]);
}

#[test]
fn a_finding_counts_if_it_holds_a_group_back() {
    let mut review = story().review();
    let mut after_finding = |kind| {
        let finding = Finding { kind, group: Some("billing".into()), message: String::new() };
        review.topics[0].findings.push(finding);
        review.topics[0].find_worst();
        words(&review)
    };
    assert_eq!(after_finding(ConditionKind::IdleMembers)[..2], ["ok"; 2]);
    assert_eq!(after_finding(ConditionKind::ConsumerSlowed)[..2], ["consumer_slowed"; 2]);
}

#[test]
fn each_word_is_read_back_as_it_is_written() {
    for worst in Worst::all() {
        assert_eq!(worst.into_str().parse(), Ok(worst));
    }
}
