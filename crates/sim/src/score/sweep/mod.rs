//! Seeded random workloads, watched with default settings, probes included.

mod operator;
mod outcome;
mod verdict;
mod workload;

use std::fmt;
use std::ops::Range;

pub use outcome::{Outcome, obey};
use partwise_core::model::facts::Basis;
pub use verdict::{Verdict, judge};
pub use workload::{Incident, Quirk, Workload};

/// The share of overloads that must be reported, and of bounds that must contain the truth.
const REQUIRED: f64 = 0.99;
/// The share of the overloads that can be cured that must be.
const CURED: f64 = 0.95;

/// How many of a question's answers were yes.
struct Tally {
    yes: usize,
    of: usize,
}

impl Tally {
    fn reaches(&self, share: f64) -> bool {
        self.of > 0 && self.yes as f64 >= share * self.of as f64
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} ({:.2}%)", self.yes, self.of, 100.0 * self.yes as f64 / self.of as f64)
    }
}

pub struct Sweep(Vec<(Workload, Verdict)>);

impl Sweep {
    /// Nobody acts on the advice.
    pub fn watched(seeds: Range<u64>) -> Sweep {
        let judged = |workload| {
            let verdict = judge(&workload).0;
            (workload, verdict)
        };
        Sweep(seeds.map(Workload::draw).map(judged).collect())
    }

    /// An operator then follows the advice.
    pub fn obeyed(seeds: Range<u64>) -> Sweep {
        let judged = |workload| {
            let (mut verdict, mut watch) = judge(&workload);
            obey(&workload, &mut watch, &mut verdict);
            (workload, verdict)
        };
        Sweep(seeds.map(Workload::draw).map(judged).collect())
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

    pub fn passes(&self) -> bool {
        self.tally(|verdict| [verdict.false_alarm]).yes == 0
            && self.tally(|verdict| verdict.nagged).yes == 0
            && self.tally(|verdict| verdict.reported).reaches(REQUIRED)
            && self.tally(|verdict| verdict.contained.clone()).reaches(REQUIRED)
    }

    pub fn cures(&self) -> bool {
        self.tally(|verdict| verdict.outcome.gained).reaches(REQUIRED)
            && self.tally(|verdict| verdict.outcome.cured).reaches(CURED)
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
            ("Overloads that can be cured, and were", self.tally(|v| v.outcome.cured)),
            ("Grown topics that gained a tenth or more", self.tally(|v| v.outcome.gained)),
            (
                "Limits first reached after a growth, and then named",
                self.tally(|v| v.outcome.later_limit_named),
            ),
            (
                "Limits that one worker had to itself before a growth, and then named",
                self.tally(|v| v.outcome.lone_limit_named),
            ),
            (
                "Overloads that can't be cured, with their cause named",
                self.tally(|v| v.outcome.named),
            ),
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
