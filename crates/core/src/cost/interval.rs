//! The time between two commits of one worker, and the messages done in it.

use std::cmp::Ordering;

use derive_more::{AddAssign, Mul};

use crate::model::time::{Seconds, Time};
use crate::model::{Name, name_order};

/// Messages done, by topic. A worker may have thousands, so they are kept in the order of their names.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Work(Vec<(Name, f64)>);

impl Work {
    /// Each topic must be there once.
    pub fn new(mut topics: Vec<(Name, f64)>) -> Work {
        topics.sort_by(|(a, _), (b, _)| a.cmp(b));
        Work(topics)
    }

    pub fn topics(&self) -> &[(Name, f64)] {
        &self.0
    }

    pub fn total(&self) -> f64 {
        self.0.iter().map(|(_, messages)| messages).sum()
    }

    pub fn of(&self, topic: &Name) -> f64 {
        self.place(topic).map_or(0.0, |index| self.0[index].1)
    }

    /// Where the topic is, or else where it belongs. Topics mostly come in order.
    fn place(&self, topic: &Name) -> Result<usize, usize> {
        match self.0.last().map_or(Ordering::Less, |(last, _)| name_order(last, topic)) {
            Ordering::Less => Err(self.0.len()),
            Ordering::Equal => Ok(self.0.len() - 1),
            Ordering::Greater => self.0.binary_search_by(|(name, _)| name_order(name, topic)),
        }
    }

    /// Each of its topics with its messages, and with the other's.
    pub fn beside<'a>(&'a self, other: &'a Work) -> impl Iterator<Item = (&'a Name, f64, f64)> {
        let mut others = other.0.iter().peekable();
        self.0.iter().map(move |(topic, mine)| {
            while others.next_if(|(name, _)| name_order(name, topic).is_lt()).is_some() {}
            let theirs = others.next_if(|(name, _)| name == topic);
            (topic, *mine, theirs.map_or(0.0, |(_, messages)| *messages))
        })
    }

    pub fn add(&mut self, topic: &Name, messages: f64) {
        match self.place(topic) {
            Ok(index) => self.0[index].1 += messages,
            Err(index) if messages > 0.0 => {
                if self.0.len() == self.0.capacity() {
                    self.0.reserve_exact(1 + self.0.len() / 2);
                }
                self.0.insert(index, (topic.clone(), messages));
            }
            Err(_) => {}
        }
    }

    pub fn add_all(&mut self, other: &Work, weight: f64) {
        let (mut mine, mut new) = (self.0.iter_mut().peekable(), Vec::new());
        for (topic, messages) in &other.0 {
            while mine.next_if(|(name, _)| name_order(name, topic).is_lt()).is_some() {}
            match mine.next_if(|(name, _)| name == topic) {
                Some((_, sum)) => *sum += messages * weight,
                None if messages * weight > 0.0 => new.push((topic.clone(), messages * weight)),
                None => {}
            }
        }
        if !new.is_empty() {
            self.0.reserve_exact(new.len());
            self.0.append(&mut new);
            self.0.sort_by(|(a, _), (b, _)| a.cmp(b));
        }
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
        let (all_mine, all_theirs) = (self.total(), other.total());
        self.beside(other).map(|(_, mine, theirs)| (mine / all_mine).min(theirs / all_theirs)).sum()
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
#[derive(Debug, Clone, Copy, Default, PartialEq, AddAssign, Mul)]
pub struct Busy {
    pub least: Seconds,
    pub likely: Seconds,
    pub most: Seconds,
}

impl Busy {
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
