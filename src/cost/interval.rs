//! The time between two commits of one worker, and the messages done in it.

use crate::model::Name;
use crate::model::time::{Seconds, Time};

/// Messages done, by topic.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Work(pub Vec<(Name, f64)>);

impl Work {
    pub fn total(&self) -> f64 {
        self.0.iter().map(|(_, messages)| messages).sum()
    }

    pub fn of(&self, topic: &str) -> f64 {
        self.0.iter().find(|(name, _)| &**name == topic).map_or(0.0, |(_, messages)| *messages)
    }

    pub fn add(&mut self, topic: &Name, messages: f64) {
        match self.0.iter_mut().find(|(name, _)| name == topic) {
            Some((_, sum)) => *sum += messages,
            None if messages > 0.0 => self.0.push((topic.clone(), messages)),
            None => {}
        }
    }

    pub fn add_all(&mut self, other: &Work, weight: f64) {
        other.0.iter().for_each(|(topic, messages)| self.add(topic, messages * weight));
    }

    /// The topic, if there is just one.
    pub fn only(&self) -> Option<&Name> {
        match &self.0[..] {
            [(topic, _)] => Some(topic),
            _ => None,
        }
    }

    /// The share of the messages that the two mixes of topics have in common.
    pub fn likeness(&self, other: &Work) -> f64 {
        let (mine, theirs) = (self.total(), other.total());
        self.0.iter().map(|(topic, messages)| (messages / mine).min(other.of(topic) / theirs)).sum()
    }
}

/// The time from one commit of a worker to a later one. One in which the worker is known to have
/// been busy throughout is a *busy period*.
#[derive(Debug, Clone, PartialEq)]
pub struct CommitInterval {
    /// When the two commits were seen.
    pub start: Time,
    pub end: Time,
    /// How much earlier each of them may have been made.
    pub start_slack: Seconds,
    pub end_slack: Seconds,
    /// The commits after the first.
    pub commits: u32,
    pub work: Work,
    /// The workers behind these commits: more than one where they can't be told apart.
    pub threads: u32,
    /// The workers that the whole group had.
    pub worker_count: u32,
}

/// Messages that a worker did within so many seconds of its time, busy or not.
#[derive(Debug, Clone)]
pub struct ThroughputWindow {
    pub seconds: Seconds,
    pub work: Work,
}

/// Seconds of work: the least, the likeliest and the most.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Busy {
    pub least: Seconds,
    pub likely: Seconds,
    pub most: Seconds,
}

impl Busy {
    pub fn add(&mut self, other: Busy, weight: f64) {
        self.least += other.least * weight;
        self.likely += other.likely * weight;
        self.most += other.most * weight;
    }

    /// How far the bounds lie from the likeliest, as a share of it.
    pub fn slack(self) -> f64 {
        (self.most - self.least) / 2.0 / self.likely
    }
}

impl CommitInterval {
    pub fn seconds(&self) -> Seconds {
        self.end - self.start
    }

    pub fn busy(&self) -> Busy {
        let threads = f64::from(self.threads);
        Busy {
            least: (self.seconds() - self.end_slack).max(0.0) * threads,
            likely: self.seconds() * threads,
            most: (self.seconds() + self.start_slack) * threads,
        }
    }

    pub fn leads_into(&self, next: &CommitInterval) -> bool {
        self.end == next.start && self.worker_count == next.worker_count
    }

    /// Joins the interval that follows. The commit that they share, with its uncertainty, drops out.
    pub fn extend(&mut self, next: &CommitInterval) {
        (self.end, self.end_slack) = (next.end, next.end_slack);
        self.commits += next.commits;
        self.work.add_all(&next.work, 1.0);
    }
}
