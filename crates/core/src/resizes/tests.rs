use super::toy::Toy;
use crate::model::review::Status;
use crate::model::time::{DAY, HOUR, MINUTE, Seconds};
use crate::model::verdict::Outcome;

/// 45 messages a second on 3 partitions, whose 3 members do 10 each.
fn overloaded() -> Toy {
    let mut toy = Toy::new(3, 45.0);
    toy.add_group("billing", 3, 10.0);
    toy.pass(15.0 * MINUTE);
    toy
}

/// The producers find the new partitions at once, and the group has not yet.
fn grown_behind_its_back(mut toy: Toy) -> Toy {
    toy.grow(9);
    toy.written = 9;
    toy.pass(4.0 * MINUTE);
    toy
}

fn relaxed() -> Toy {
    let mut toy = Toy::new(3, 45.0);
    toy.add_group("billing", 3, 1_000.0);
    toy.pass(15.0 * MINUTE);
    toy
}

#[track_caller]
fn outcome_after(toy: &mut Toy, seconds: Seconds) -> Outcome {
    toy.pass(seconds);
    let verdicts = toy.resizes().verdicts;
    assert_eq!(verdicts.len(), 1, "{verdicts:#?}");
    verdicts[0].outcome
}

#[test]
fn messages_on_new_partitions_without_an_owner_are_counted_at_once() {
    let mut toy = relaxed();
    toy.grow(9);
    toy.pass(MINUTE);
    assert_eq!(toy.resizes().unowned, [], "nothing is at risk on empty partitions");
    toy.written = 9;
    toy.pass(20.0);
    assert_eq!(toy.resizes().unowned[0].messages, 600);
}

#[test]
fn a_fast_group_may_have_skipped_them_and_the_offsets_are_named() {
    let mut toy = grown_behind_its_back(relaxed());
    toy.run_members("billing", 3);
    assert_eq!(outcome_after(&mut toy, MINUTE), Outcome::MayHaveSkipped);
    assert_eq!(toy.resizes().unowned, []);
    let ranges = &toy.resizes().skipped[0].partitions;
    assert_eq!(ranges.iter().map(|it| it.partition).collect::<Vec<_>>(), [3, 4, 5, 6, 7, 8]);
    // Each got 5 a second for 4 minutes.
    assert!(ranges.iter().all(|it| (it.unowned_messages..=it.before_offset).contains(&1_200)));

    toy.pass_unwatched(DAY);
    assert_eq!(outcome_after(&mut toy, MINUTE), Outcome::MayHaveSkipped);
    assert_eq!(toy.resizes().skipped, [], "a doubt asks for action only for a day");
}

#[test]
fn a_group_that_is_too_slow_to_have_read_them_has_surely_skipped_them_until_it_rewinds() {
    let mut toy = grown_behind_its_back(overloaded());
    toy.restart_partwise();
    toy.run_members("billing", 9);
    assert_eq!(outcome_after(&mut toy, MINUTE), Outcome::Skipped);
    toy.restart_partwise();
    assert_eq!(outcome_after(&mut toy, HOUR), Outcome::Skipped);

    toy.run_members("billing", 0);
    toy.reset_offsets("billing", 3);
    toy.pass(MINUTE);
    assert_eq!(toy.resizes().verdicts[0].skipped, []);
}

#[test]
fn a_group_that_is_seen_to_start_at_the_beginning_has_skipped_nothing() {
    let mut toy = grown_behind_its_back(overloaded());
    toy.groups.get_mut("billing").unwrap().resets_to_earliest = true;
    toy.run_members("billing", 9);
    assert_eq!(outcome_after(&mut toy, MINUTE), Outcome::Settling);
    assert_eq!(outcome_after(&mut toy, 15.0 * MINUTE), Outcome::Worked);
}

#[test]
fn nor_has_one_that_was_there_before_the_messages_and_late_producers_are_no_skew() {
    let mut toy = overloaded();
    toy.grow(9);
    toy.run_members("billing", 9);
    for minute in 0..20 {
        if minute == 4 {
            toy.written = 9;
        }
        let topic = toy.pass(MINUTE);
        assert_ne!(topic.status, Status::Skewed, "in minute {minute}");
        assert_eq!((toy.resizes().unowned, toy.resizes().skipped), (vec![], vec![]));
    }
    let verdict = &toy.resizes().verdicts[0];
    let effect = &verdict.groups[0];
    assert_eq!((verdict.from, verdict.to, verdict.outcome), (3, 9, Outcome::Worked));
    assert_eq!((effect.before.members, effect.before.messages_per_second), (3, 30.0));
    assert!(effect.after.unwrap().messages_per_second >= 45.0);
}

#[test]
fn growth_while_nobody_watched_accuses_no_group() {
    let mut toy = relaxed();
    toy.grow(9);
    toy.run_members("billing", 3);
    toy.written = 9;
    toy.pass_unwatched(HOUR);
    assert_eq!(outcome_after(&mut toy, 15.0 * MINUTE), Outcome::KeepsUp);
}

#[test]
fn a_change_of_members_gets_the_verdict_that_it_deserves() {
    let cases = [
        (2, 6, f64::INFINITY, Outcome::Worked),
        (2, 3, f64::INFINITY, Outcome::NotEnough),
        (2, 6, 20.0, Outcome::DidNotHelp),
        (6, 3, f64::INFINITY, Outcome::Worse),
    ];
    for (from, to, limit, expected) in cases {
        let mut toy = Toy::new(6, 45.0);
        toy.add_group("billing", from, 10.0).limit = limit;
        toy.pass(15.0 * MINUTE);
        toy.run_members("billing", to);
        assert_eq!(outcome_after(&mut toy, 5.0 * MINUTE), Outcome::Settling);
        assert_eq!(outcome_after(&mut toy, 6.0 * MINUTE), expected, "{from} to {to}");
    }
}

#[test]
fn more_members_have_not_worked_just_because_the_rush_is_over() {
    let mut toy = Toy::new(6, 45.0);
    toy.add_group("billing", 2, 10.0).limit = 20.0;
    toy.pass(6.0 * MINUTE);
    toy.run_members("billing", 6);
    toy.rate = 1.0;
    assert_eq!(outcome_after(&mut toy, 15.0 * MINUTE), Outcome::KeepsUp);
}

#[test]
fn a_rolling_deploy_is_no_change() {
    let mut toy = relaxed();
    for members in [4, 2, 3] {
        toy.run_members("billing", members);
        toy.pass(MINUTE);
    }
    assert_eq!(toy.resizes().verdicts, []);
}
