//! The time between two commits of one worker, and the messages done in it.

use crate::history::clock::HistoryTime;
use crate::model::bounds::Bounds;
use crate::model::time::Seconds;
use crate::model::{Name, NameMap};

/// Messages done, by topic.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Work(NameMap<f64>);

impl Work {
    pub fn new(topics: NameMap<f64>) -> Work {
        Work(topics)
    }

    pub fn topics(&self) -> &NameMap<f64> {
        &self.0
    }

    pub fn total(&self) -> f64 {
        self.0.values().sum()
    }

    pub fn of(&self, topic: &Name) -> f64 {
        self.0.get(topic).copied().unwrap_or(0.0)
    }

    /// Each of its topics with its messages, and with the other's.
    pub fn beside<'a>(&'a self, other: &'a Work) -> impl Iterator<Item = (&'a Name, f64, f64)> {
        self.0.iter().map(|(topic, mine)| (topic, *mine, other.of(topic)))
    }

    pub fn add(&mut self, topic: &Name, messages: f64) {
        match self.0.get_mut(topic) {
            Some(sum) => *sum += messages,
            None if messages > 0.0 => self.0.insert(topic.clone(), messages),
            None => {}
        }
    }

    pub fn add_all(&mut self, other: &Work, weight: f64) {
        let mut new = Vec::new();
        for (topic, messages) in &other.0 {
            match self.0.get_mut(topic) {
                Some(sum) => *sum += messages * weight,
                None if messages * weight > 0.0 => new.push((topic.clone(), messages * weight)),
                None => {}
            }
        }
        self.0.extend(new);
    }

    /// The topic, if there is just one.
    pub fn only(&self) -> Option<&Name> {
        if self.0.len() == 1 { self.0.keys().next() } else { None }
    }

    /// The share of the messages that the two mixes of topics have in common.
    pub fn likeness(&self, other: &Work) -> f64 {
        let (all_mine, all_theirs) = (self.total(), other.total());
        self.beside(other).map(|(_, mine, theirs)| (mine / all_mine).min(theirs / all_theirs)).sum()
    }
}

/// The time from one commit of a worker to a later one. One in which the worker is known to have
/// been busy throughout is a *busy period*.
#[derive(Debug, Clone, PartialEq)]
pub struct CommitInterval {
    /// When the two commits were seen.
    pub start: HistoryTime,
    pub end: HistoryTime,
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

impl CommitInterval {
    pub fn seconds(&self) -> Seconds {
        self.end - self.start
    }

    /// The seconds of work in it, if its workers were busy throughout.
    pub fn busy(&self) -> Bounds {
        let seconds = self.seconds();
        Bounds::new(seconds - self.end_slack, Some(seconds), seconds + self.start_slack)
            .times(self.threads.into())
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

#[cfg(test)]
mod tests {
    use super::*;

    fn work(topics: &[(&str, f64)]) -> Work {
        let mut work = Work::default();
        topics.iter().for_each(|(topic, messages)| work.add(&Name::from(*topic), *messages));
        work
    }

    #[test]
    fn work_adds_up_by_topic_in_whatever_order_it_comes() {
        let mut sum = work(&[("d", 1.0), ("b", 2.0), ("d", 3.0), ("x", 0.0), ("b", 2.0)]);
        let other = work(&[("e", 2.0), ("a", 2.0), ("d", 4.0)]);
        assert_eq!((sum.likeness(&other), other.likeness(&sum)), (0.5, 0.5));
        sum.add_all(&other, 0.5);
        assert_eq!(sum, work(&[("a", 1.0), ("b", 4.0), ("d", 6.0), ("e", 1.0)]));
        assert_eq!(["a", "c", "e", "x"].map(|topic| sum.of(&topic.into())), [1.0, 0.0, 1.0, 0.0]);
    }
}
