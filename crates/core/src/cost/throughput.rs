//! Evidence from throughput: a worker that did n messages within s seconds of their arrival needs at
//! most s / n for one. It gives upper bounds only, and needs no backlog.

use super::assign::WorkerId;
use super::commits::{Commit, Cursor};
use super::interval::{CommitInterval, ThroughputWindow, Work};
use super::params::throughput::*;
use crate::history::clock::HistoryTime;
use crate::history::group::GroupRead;
use crate::history::subscription::Subscription;
use crate::history::topic::PRESENT;
use crate::model::Name;
use crate::model::time::Seconds;

/// Two windows in a row. A bound takes the slower, so that one jump can't pass for speed.
pub type WindowPair = [ThroughputWindow; 2];

/// The most that a message of each topic can take.
pub fn upper_bounds(pair: &WindowPair) -> impl Iterator<Item = (&Name, Seconds)> {
    let bounds = pair[0].work.beside(&pair[1].work).map(move |(topic, first, second)| {
        (topic, bound(pair[0].seconds, first).max(bound(pair[1].seconds, second)))
    });
    bounds.filter(|(_, upper)| upper.is_finite())
}

/// The most that a message can have taken so many workers, going by all that they committed in a span.
pub fn of_group(
    subscription: &Subscription,
    workers: u32,
    (from, to): (HistoryTime, HistoryTime),
) -> Option<Seconds> {
    let span = subscription.trend.between(from, to)?;
    // The first commit of each partition covers work from before the span.
    let earlier = subscription.usual_step * subscription.committed.len() as f64;
    let messages = f64::from(span.done) - earlier;
    let seconds = f64::from(span.seconds) * f64::from(workers);
    (messages >= FEWEST_MESSAGES).then(|| bound(seconds, messages) * NEW_PROCESS)
}

fn bound(seconds: Seconds, messages: f64) -> Seconds {
    seconds / messages * (1.0 + SIGMAS / messages.sqrt())
}

/// Counts the messages that both arrived and were done within one window after another.
#[derive(Debug, Default)]
pub struct Windows {
    start: HistoryTime,
    /// The end offsets at the start, in the order of the assignment.
    ends: Vec<Option<i64>>,
    last: Option<ThroughputWindow>,
}

impl Windows {
    /// Begins a window that does not follow on from the last.
    pub fn restart(&mut self, worker: &WorkerId, read: &GroupRead) {
        (self.start, self.last) = (read.now, None);
        self.ends.clear();
        self.ends.reserve_exact(worker.partitions().count());
        for (name, partitions) in &worker.assignment {
            let topic = read.topics.get(name).filter(|topic| topic.read_in(&read.context.tick));
            self.ends.extend(partitions.iter().map(|partition| topic?.end(*partition as usize)));
        }
    }

    /// Ends the window if it is full, and returns it with the one before.
    pub fn advance(
        &mut self,
        worker: &WorkerId,
        cursors: &[Cursor],
        read: &GroupRead,
    ) -> Option<WindowPair> {
        let seconds = read.now - self.start;
        if seconds < PRESENT * read.context.window {
            return None;
        }
        let (mut work, mut arrived) = (Work::default(), 0.0);
        let mut positions = cursors.iter().zip(&self.ends);
        for (name, partitions) in &worker.assignment {
            let (topic, mut done) = (read.topics.get(name), 0.0);
            for (partition, (cursor, from)) in partitions.iter().zip(&mut positions) {
                let end = topic.and_then(|topic| topic.end(*partition as usize));
                if let (Some(from), Some(committed), Some(end)) = (*from, cursor.committed, end) {
                    done += committed.saturating_sub(from.max(cursor.own_from)).max(0) as f64;
                    arrived += end.saturating_sub(from) as f64;
                }
            }
            work.add(name, done);
        }
        let covered = work.total() >= COVERAGE * arrived || seconds >= LONGEST_WINDOW;
        if work.total() < FEWEST_MESSAGES || !covered {
            return None;
        }
        let window = ThroughputWindow { seconds: seconds * f64::from(worker.threads), work };
        let before = self.last.take();
        self.restart(worker, read);
        self.last = Some(window.clone());
        Some([before?, window])
    }
}

/// Windows from commit to commit, while a worker is too far behind to reach new arrivals. They are
/// too rough for a bound, but can show that what was measured of its predecessors is out of date.
#[derive(Debug, Default)]
pub struct BacklogWindows {
    // Boxed, since most workers are not behind.
    last: Option<Box<CommitInterval>>,
    open: Option<Box<CommitInterval>>,
}

impl BacklogWindows {
    pub fn advance(&mut self, commit: &Commit) -> Option<WindowPair> {
        let BacklogWindows { last, mut open } = std::mem::take(self);
        if last.is_none() && !commit.had_work {
            return None;
        }
        open.iter_mut().for_each(|open| open.extend(&commit.interval));
        let open = open.unwrap_or_else(|| Box::new(commit.interval.clone()));
        let window = |of: &CommitInterval| ThroughputWindow {
            seconds: of.busy().most(),
            work: of.work.clone(),
        };
        let pair = last.as_ref().map(|last| [window(last), window(&open)]);
        let length = last.as_ref().map_or(0.0, |last| last.seconds() * BACKLOG_WINDOW_GROWTH);
        if commit.had_work {
            let full = open.seconds() >= length.min(LONGEST_BACKLOG_WINDOW);
            (self.last, self.open) = if full { (Some(open), None) } else { (last, Some(open)) };
        }
        pair
    }
}
