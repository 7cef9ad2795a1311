//! The one word that says the worst thing about a topic or a group.

use std::fmt;
use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::VariantArray;

use super::concern::Concern;
use super::condition::ConditionKind;
use super::review::{GroupReview, Status, TopicReview};

/// The worst of a topic's or a group's troubles, status and doubts, and of the findings that hold a group
/// back. The order is worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr)]
pub enum Worst {
    /// Harm, a shortage, or a cause of lag. While offsets can't be read, it is the last known.
    Problem(Concern),
    /// No problem is known, but offsets could not be read lately, so there may be one.
    Unknown,
    /// Growth will soon use up the partitions.
    Outgrowing,
    /// `idle`, `over_partitioned`, `learning` or `ok`.
    Calm(Status),
}

impl Worst {
    /// Every value, worst first.
    pub fn all() -> Vec<Worst> {
        let causes = ConditionKind::VARIANTS.iter().filter_map(|kind| Worst::of_finding(*kind));
        let mut all: Vec<Worst> =
            Concern::main().map(Worst::from).chain(causes).chain([Worst::Unknown]).collect();
        all.sort();
        all
    }

    pub fn into_str(self) -> &'static str {
        match self {
            Worst::Problem(concern) => concern.into_str(),
            Worst::Unknown => "unknown",
            Worst::Outgrowing => Concern::Outgrowing.into_str(),
            Worst::Calm(status) => status.into_str(),
        }
    }

    /// A finding counts if it is a cause of lag, and is not a trouble or a status under another name.
    fn of_finding(kind: ConditionKind) -> Option<Worst> {
        let about = kind.about();
        let counts = about.is_cause && about.severity == Concern::Finding(kind);
        counts.then_some(Worst::Problem(about.severity))
    }

    fn among(
        labels: Vec<Concern>,
        findings: impl Iterator<Item = ConditionKind>,
        is_unread: bool,
    ) -> Worst {
        let known =
            labels.into_iter().map(Worst::from).chain(findings.filter_map(Worst::of_finding));
        known.chain(is_unread.then_some(Worst::Unknown)).min().unwrap_or_default()
    }
}

impl TopicReview {
    /// Sets its `worst`, and that of each of its groups, from the other fields.
    pub fn find_worst(&mut self) {
        let findings = &self.findings;
        let of_group = |group: &GroupReview| {
            let theirs = findings.iter().filter(|it| it.group.as_ref() == Some(&group.group));
            Worst::among(group.labels(), theirs.map(|it| it.kind), group.stale)
        };
        for group in &mut self.groups {
            group.worst = of_group(group);
        }
        let kinds = findings.iter().map(|finding| finding.kind);
        self.worst = Worst::among(self.labels(), kinds, self.is_partly_unread());
    }
}

impl Default for Worst {
    fn default() -> Worst {
        Worst::Calm(Status::default())
    }
}

impl From<Concern> for Worst {
    fn from(concern: Concern) -> Worst {
        match concern {
            Concern::Status(status) if !Status::SHORTFALLS.contains(&status) => Worst::Calm(status),
            Concern::Outgrowing => Worst::Outgrowing,
            problem => Worst::Problem(problem),
        }
    }
}

impl FromStr for Worst {
    type Err = String;

    fn from_str(text: &str) -> Result<Worst, String> {
        if text == Worst::Unknown.into_str() {
            return Ok(Worst::Unknown);
        }
        text.parse::<Concern>().map(Worst::from)
    }
}

impl fmt::Display for Worst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.into_str())
    }
}
