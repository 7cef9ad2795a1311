//! Seeded random workloads, watched with default settings, probes included.

mod verdict;
mod workload;

use std::fmt;
use std::ops::Range;

use partwise_core::model::facts::Basis;
use verdict::{Verdict, judge};
use workload::Workload;

/// The share of overloads that must be reported, and of bounds that must contain the truth.
const REQUIRED: f64 = 0.99;

/// How many of a question's answers were yes.
struct Tally {
    yes: usize,
    of: usize,
}

impl Tally {
    /// Rounded in the pipeline's favour to a whole workload, which matters only in a small sweep.
    fn suffices(&self) -> bool {
        self.of > 0
            && self.yes >= (self.of as f64 * REQUIRED).min(self.of as f64 - 1.0).ceil() as usize
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} ({:.2}%)", self.yes, self.of, 100.0 * self.yes as f64 / self.of as f64)
    }
}

struct Sweep(Vec<(Workload, Verdict)>);

impl Sweep {
    fn run(seeds: Range<u64>) -> Sweep {
        let judged = |workload| {
            let verdict = judge(&workload).0;
            (workload, verdict)
        };
        Sweep(seeds.map(Workload::draw_with_frameworks).map(judged).collect())
    }

    fn tally<A: IntoIterator<Item = bool>>(&self, question: impl Fn(&Verdict) -> A) -> Tally {
        let answers: Vec<_> = self.0.iter().flat_map(|(_, verdict)| question(verdict)).collect();
        Tally { yes: answers.iter().filter(|yes| **yes).count(), of: answers.len() }
    }

    fn errors(&self, basis: Basis) -> String {
        let all = self.0.iter().flat_map(|(_, verdict)| &verdict.errors);
        let mut errors: Vec<_> =
            all.filter(|(of, _)| *of == basis).map(|(_, error)| error * 100.0).collect();
        errors.sort_by(f64::total_cmp);
        match errors.len() {
            0 => "none".into(),
            n => format!("{:.1}% / {:.1}%, of {n}", errors[n / 2], errors[n * 95 / 100]),
        }
    }

    fn passes(&self) -> bool {
        self.tally(|verdict| [verdict.false_alarm]).yes == 0
            && self.tally(|verdict| verdict.reported).suffices()
            && self.tally(|verdict| verdict.contained.clone()).suffices()
    }
}

impl fmt::Display for Sweep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (workload, verdict) in
            self.0.iter().filter(|(_, verdict)| !verdict.complaints.is_empty())
        {
            writeln!(f, "{workload}\n    {}", verdict.complaints.join("\n    "))?;
        }
        writeln!(f, "\n| Figure | Result |\n|---|---|")?;
        let tallies = [
            ("Workloads with a false `under_partitioned`", self.tally(|v| [v.false_alarm])),
            ("Sustained overloads reported", self.tally(|v| v.reported)),
            ("Last bounds that contain the truth", self.tally(|v| v.contained.clone())),
            (
                "Topics whose bounds contain it in every review",
                self.tally(|v| v.always_contained.clone()),
            ),
            (
                "Steady overloads of the partitions called `under_partitioned`",
                self.tally(|v| v.named),
            ),
            ("Steady loads of 85% to 100% called `under_partitioned`", self.tally(|v| v.warned)),
            (
                "The same, at 100 messages a second or fewer on a worker",
                self.tally(|v| v.warned_in_range),
            ),
            ("Steady loads of 60% or less that were ever told to act", self.tally(|v| v.nagged)),
            ("Groups that never stopped, but were ever called stalled", self.tally(|v| v.paged)),
        ];
        tallies.iter().try_for_each(|(figure, tally)| writeln!(f, "| {figure} | {tally} |"))?;
        [Basis::Backlog, Basis::Probe].iter().try_for_each(|basis| {
            writeln!(
                f,
                "| Error of `{basis}` estimates, median / 95th percentile | {} |",
                self.errors(*basis)
            )
        })
    }
}

#[test]
fn a_few_random_workloads_raise_no_false_alarm() {
    let sweep = Sweep::run(0..60);
    assert!(sweep.passes(), "see one with `bench/accuracy seed N`:\n{sweep}");
}

#[track_caller]
fn assert_true_and_quiet(workload: &Workload, case: &str) {
    let verdict = judge(workload).0;
    let contained = verdict.contained == vec![true; workload.topics.len()];
    assert!(contained && !verdict.false_alarm, "{case}: {workload}\n{verdict:?}");
}

#[test]
fn workloads_that_are_known_to_be_hard_get_true_bounds_and_no_false_alarm() {
    let hard = [
        (100_222, "slow messages of varying cost queue up by chance"),
        (100_152, "a deploy halves the cost in a deep and steady backlog"),
        (103_925, "a deploy changes the costs of two topics that share a member"),
        (101_518, "a deploy raises the cost a little"),
        (103_951, "a probe contradicts a backlog"),
        (101_858, "commits trail batches of messages"),
        (102_984, "a member waits for a commit after each poll"),
        (200_980, "a member waits long for a commit after each poll"),
        (101_106, "commits trail transaction markers"),
    ];
    for (seed, case) in hard {
        assert_true_and_quiet(&Workload::draw(seed), case);
    }
}

#[test]
fn a_hang_amid_two_topics_is_not_taken_for_the_cost_of_one() {
    let verdict = judge(&Workload::draw_with_frameworks(2_491)).0;
    assert!(verdict.reported == Some(true) && !verdict.false_alarm, "{:?}", verdict.complaints);
}

#[test]
fn busy_looking_workloads_within_their_headroom_raise_no_false_alarm() {
    let hard = [
        (401_906, "a backlog on two topics is not worked off in the order of arrival"),
        (602_305, "nor are large batches on two topics"),
        (602_702, "a member commits each message, and waits between fetches"),
        (701_804, "a hang between two rare commits comes with a burst"),
        (600_288, "slow messages queue up by chance behind a delay"),
    ];
    for (seed, case) in hard {
        assert_true_and_quiet(&Workload::draw_with_frameworks(seed), case);
    }
}

#[test]
#[ignore = "takes minutes; bench/accuracy runs it, on ACCURACY=\"[COUNT [FIRST]]\""]
fn print_sweep() {
    let arguments = super::arguments();
    let number =
        |index: usize, default| arguments.get(index).map_or(default, |n| n.parse().unwrap());
    let sweep = Sweep::run(number(1, 0)..number(1, 0) + number(0, 1_000));
    println!("{sweep}");
    assert!(sweep.passes());
}

#[test]
#[ignore = "prints the timelines of ACCURACY=\"SEED...\" for bench/accuracy"]
fn print_seeds() {
    for seed in super::arguments() {
        let workload = Workload::draw_with_frameworks(seed.parse().unwrap());
        let (verdict, timeline) = judge(&workload);
        println!("{workload}");
        workload.topics.iter().for_each(|topic| print!("{}", timeline.of(&topic.name)));
        println!("{}", verdict.complaints.join("\n"));
    }
}
