//! Whether a group counts, how many consumers it runs, and what it has promised. Advice and the
//! autoscaling signal both take these from here.

use super::facts::{GroupFacts, Role};
use super::policy::{GroupRule, Parallelism, Policy};
use super::time::Seconds;

/// How much a group matters to the advice.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relevance {
    /// Somebody depends on it: it is judged, can be in trouble, and can size its topics.
    Counts,
    /// A reader that came once and went. It is judged, but nothing depends on its keeping up.
    Passing,
    /// One of Kafka's command-line tools. It is not judged.
    Tool,
    /// It is long gone or has a successor, and only its offsets are left.
    Abandoned,
}

impl GroupFacts {
    pub fn relevance(&self) -> Relevance {
        match self.role {
            _ if self.abandoned => Relevance::Abandoned,
            Role::Tool => Relevance::Tool,
            Role::Unknown if self.away.is_some() && !self.may_have_stopped => Relevance::Passing,
            Role::Service | Role::Job | Role::Unknown => Relevance::Counts,
        }
    }

    pub fn counts(&self) -> bool {
        self.relevance() == Relevance::Counts
    }

    /// It reads its topics, or may come back to.
    pub fn is_live(&self) -> bool {
        self.relevance() != Relevance::Abandoned
    }

    /// Its members, or the consumers that were declared for a group that has none.
    pub fn consumers(&self) -> u32 {
        match (self.members, self.parallelism) {
            (0, Parallelism::Member) => self.workers.unwrap_or(0),
            (members, _) => members,
        }
    }

    /// The most lag that it has promised: in its rule or, for a service, by `advice.max_lag`. That
    /// default does not hold for the pauses that a service usually makes.
    pub fn max_lag(&self, rule: &GroupRule, policy: &Policy) -> Option<Seconds> {
        let is_service = self.role == Role::Service && self.is_live() && !self.behind_as_usual;
        let default = if is_service { policy.advice.max_lag } else { None };
        rule.max_lag.or(default).map(|lag| lag.as_secs_f64())
    }
}
