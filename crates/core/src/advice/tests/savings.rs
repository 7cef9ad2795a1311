//! What can be spared, and what a group's record of times says has changed.

use std::time::Duration;

use crate::advice::story::{Story, TODAY};
use crate::model::change::ChangeKind;
use crate::model::facts::{DayPeak, PastTime};
use crate::model::filter::Filter;
use crate::model::policy::GroupKind;
use crate::model::review::Status;
use crate::model::time::{DAY, HOUR, Timestamp};

/// 24 members, each of which takes 10 ms for a message, on 100 messages a second.
fn roomy() -> Story {
    let mut story = Story::with_brokers(3);
    story.topic("orders", 24, 3, 100.0);
    story.group("billing", "orders", 10);
    story.facts.groups.get_mut("billing").unwrap().members_for = HOUR;
    story
}

fn enough(story: &Story) -> Option<u32> {
    Some(story.review().savings.first()?.groups.first()?.enough)
}

#[test]
fn the_consumers_that_are_left_take_the_busiest_day_on_record() {
    let mut story = roomy();
    assert_eq!(enough(&story), Some(2));
    story.topic("orders", 24, 3, 0.0).daily_peaks =
        [DayPeak { day: TODAY - 300, rate: 400.0 }].into();
    assert_eq!(enough(&story), Some(6));

    story.set_members("billing", 6);
    story.set_rate("orders", 400.0);
    assert_eq!((story.review_of("orders").groups[0].status, enough(&story)), (Status::Ok, None));
}

#[test]
fn the_work_of_all_a_groups_topics_counts() {
    let mut story = roomy();
    story.topic("refunds", 24, 3, 200.0);
    story.group("billing", "refunds", 10);
    assert_eq!(enough(&story), Some(4));
}

#[test]
fn no_consumer_is_spare_without_the_evidence_or_while_anything_is_wrong() {
    let changes: [fn(&mut Story); 7] = [
        |story| story.policy.groups[0].processing_time = None,
        |story| story.topic("orders", 24, 3, 0.0).watched = 2.0 * DAY,
        |story| story.set_behind("billing", "orders", HOUR),
        |story| story.stall("billing", "orders", HOUR),
        |story| story.facts.groups.get_mut("billing").unwrap().stale = true,
        |story| story.facts.groups.get_mut("billing").unwrap().members_for = 10.0,
        |story| story.facts.groups.get_mut("billing").unwrap().kind = GroupKind::Autoscaled,
    ];
    for (index, change) in changes.into_iter().enumerate() {
        let mut story = roomy();
        change(&mut story);
        assert_eq!(enough(&story), None, "change {index}");
    }
}

#[test]
fn members_beyond_the_partitions_are_spare_whatever_a_message_takes() {
    let mut story = roomy();
    story.topic("orders", 24, 3, 0.0).watched = HOUR;
    story.set_members("billing", 30);
    assert_eq!(enough(&story), Some(24));
}

#[test]
fn savings_are_added_up_by_owner_and_follow_a_filter() {
    let mut story = roomy();
    story.topic("logins", 60, 3, 1.0).held = 10.0 * DAY;
    story.group("audit", "logins", 1);
    story.set_members("audit", 1);
    story.rule("logins").owner = Some("platform".into());
    story.policy.groups[0].owner = Some("finance".into());
    let totals = |story: &Story, owners: Vec<String>| {
        let mut review = story.review();
        Filter { owners, ..Filter::default() }.apply(&mut review);
        let owners = review.savings.into_iter();
        Vec::from_iter(
            owners.map(|it| (it.owner.unwrap(), it.spare_partitions, it.spare_consumers)),
        )
    };
    let spare = u64::from(60 - story.review_of("logins").recommended.unwrap());
    let (finance, platform) = (("finance".to_owned(), 0, 22), ("platform".to_owned(), spare, 0));
    assert_eq!(totals(&story, vec![]), [finance.clone(), platform.clone()]);
    assert_eq!(totals(&story, vec!["platform".into()]), [platform]);
    story.accept("logins", "over_partitioned", 30);
    assert_eq!(totals(&story, vec![]), [finance]);
}

/// What has changed in so many days, for a group with these milliseconds on each of the last days.
fn slowdowns(milliseconds: &[u64], days: f64) -> Vec<String> {
    let mut story = roomy();
    let first_day = story.facts.time - milliseconds.len() as f64 * DAY;
    let entry = |(day, millis): (usize, &u64)| {
        let estimate = Duration::from_millis(*millis).as_secs_f64();
        let since = Timestamp(first_day + day as f64 * DAY + HOUR);
        PastTime {
            since,
            deploy: day == 1,
            lower: estimate * 0.95,
            estimate,
            upper: estimate * 1.05,
        }
    };
    story.subscription("billing", "orders").processing_history =
        milliseconds.iter().enumerate().map(entry).collect();
    let changes = crate::advice::changes(&story.facts, &story.journal, days * DAY).items;
    assert!(changes.iter().all(|change| change.kind == ChangeKind::Worse));
    changes.into_iter().filter_map(|change| change.detail).collect()
}

#[test]
fn a_slowdown_is_among_the_changes_for_as_long_as_it_holds() {
    let [said] = &slowdowns(&[20, 28, 28, 28, 28], 4.0)[..] else { panic!() };
    assert!(
        said.starts_with("a message took 20 ms until its deploy at")
            && said.ends_with("28 ms since"),
        "{said}"
    );
    assert_eq!(slowdowns(&[20, 22, 24, 27, 30], 7.0).len(), 1, "a creep");
    assert_eq!(slowdowns(&[20, 28, 28, 28, 28], 2.0).len(), 0, "before the span");
    assert_eq!(slowdowns(&[20, 40, 40, 20, 20], 4.0).len(), 0, "rolled back");
    assert_eq!(slowdowns(&[20, 22, 19, 23, 21], 7.0).len(), 0, "noise");
}
