//! Random workloads, and the hard cases that sweeps have found.

use std::collections::BTreeMap;

use partwise_sim::score::sweep::{Sweep, Workload, judge};

#[test]
fn a_few_random_workloads_are_all_judged_right() {
    let sweep = Sweep::watched(0..60);
    assert!(sweep.passes(), "see one with `bench/accuracy seed N`:\n{sweep}");
}

fn hard_cases() -> BTreeMap<String, Workload> {
    toml::from_str(include_str!("hard_cases.toml")).unwrap()
}

#[test]
fn hard_cases_get_true_bounds_and_no_false_alarm() {
    let cases = hard_cases();
    assert!(cases.len() >= 15);
    for (case, workload) in cases {
        let verdict = judge(&workload).0;
        let contained = verdict.contained == vec![true; workload.topics.len()];
        let right = contained && !verdict.false_alarm && verdict.reported != Some(false);
        assert!(right, "{case}: {workload}\n{verdict:?}");
    }
}
