//! Adds up the readings of a steady spell, and turns them into bounds.

use std::collections::VecDeque;

use super::progress::Span;
use super::usage::Usage;
use crate::cost::interval::{Busy, Work};
use crate::cost::measured::{Kind, Measured};
use crate::cost::params::client::*;
use crate::cost::worker::Worker;
use crate::history::group::GroupRead;
use crate::model::Name;
use crate::model::time::Seconds;

/// Oldest first. Their spans overlap.
#[derive(Debug, Default)]
pub struct Pool(VecDeque<(Usage, Span)>);

#[derive(Debug, Default)]
pub struct Findings {
    pub by_topic: Vec<(Name, Measured)>,
    /// The seconds that a mix of topics took, where their costs can't be told apart.
    pub mix: Option<(Busy, Work)>,
    /// A metric has turned out to lie, so that what it showed before says nothing.
    pub void: bool,
}

impl Pool {
    pub fn add(&mut self, usage: Usage, span: Span) {
        if !self.continues_with(&usage, &span) {
            self.0.clear();
        }
        self.0.retain(|(_, old)| span.end - old.start <= POOLED);
        self.0.push_back((usage, span));
    }

    /// Whether the same metrics show the same kind of work, at much the same cost.
    fn continues_with(&self, usage: &Usage, span: &Span) -> bool {
        let Some((last, last_span)) = self.0.back() else { return true };
        let kind = |usage: &Usage, span: &Span| {
            let metrics =
                (usage.all.is_some(), usage.handling.is_some(), usage.by_topic.topics().is_empty());
            (metrics, usage.threads, span.has_backlog())
        };
        let busy = |usage: &Usage| usage.handling.or(usage.all).unwrap_or(0.0);
        let (seconds, rate) = (span.end - span.start, span.done.total());
        let before = self.mean(|usage, _| busy(usage)) / self.mean(|_, span| span.done.total());
        let noise = SAME_COST + SIGMAS / (rate * seconds).sqrt() + span.lump / seconds;
        kind(last, last_span) == kind(usage, span)
            && span.start <= last_span.end
            && (busy(usage) / rate / before).ln().abs() <= noise
    }

    fn mean(&self, of: impl Fn(&Usage, &Span) -> f64) -> f64 {
        self.0.iter().map(|(usage, span)| of(usage, span)).sum::<f64>() / self.0.len() as f64
    }

    fn mean_work(&self, of: impl for<'a> Fn(&'a Usage, &'a Span) -> &'a Work) -> Work {
        let mut mean = Work::default();
        self.0
            .iter()
            .for_each(|(usage, span)| mean.add_all(of(usage, span), 1.0 / self.0.len() as f64));
        mean
    }

    pub fn findings(&self, read: &GroupRead, workers: &[Worker]) -> Findings {
        let (Some((_, first)), Some((usage, last))) = (self.0.front(), self.0.back()) else {
            return Findings::default();
        };
        let seconds = last.end - first.start;
        let lump = self.0.iter().map(|(_, span)| span.lump).fold(0.0, f64::max);
        let all = usage.all.map(|_| self.mean(|usage, _| usage.all.unwrap_or(0.0)));
        let handling = usage.handling.map(|_| self.mean(|usage, _| usage.handling.unwrap_or(0.0)));
        let threads = f64::from(usage.threads);
        let saturated = all.or(handling) >= Some(SATURATED * threads);

        // Commits come in lumps. A group that has time to spare gets through just what arrives.
        let (done, arrived) =
            (self.mean_work(|_, span| &span.done), self.mean_work(|_, span| &span.arrived));
        let keeps_up = (arrived.total() - done.total()).abs() <= lump / seconds * done.total();
        let (rates, slack) =
            if keeps_up && !saturated { (arrived, 0.0) } else { (done, lump / seconds) };

        // A consumer that sleeps until a message is old enough is always busy too, but stays as far behind.
        let drift = (last.least_age - first.least_age).abs();
        let full_polls = saturated && last.has_backlog() && drift > lump + DRIFT * seconds;
        let by_record = handling.filter(|_| self.handles_single_records(&rates));
        let declared = all.filter(|_| read.context.policy.group(read.name).one_at_a_time);
        let least = match full_polls {
            true => all.or(handling),
            false => by_record.or(declared).filter(|_| !saturated),
        };
        // Time that goes to a topic which can't be seen is no cost of the others.
        let least = least.filter(|_| !workers.iter().any(|worker| worker.commits.blind));
        let likely = least.or(all.filter(|_| !saturated));
        let most = all.unwrap_or(threads).max(least.unwrap_or(0.0));

        let by_topic = self.mean_work(|usage, _| &usage.by_topic);
        let all_topics = by_topic.total();
        let told_apart = least.is_some() && !by_topic.topics().is_empty();
        let cost = |(topic, rate): (&Name, &f64)| {
            let margin = (1.0 + (SIGMAS / (rate * seconds).sqrt()).max(NARROWEST)) * (1.0 + slack);
            let (least, likely, most) = match rates.only() {
                _ if told_apart => {
                    let own = by_topic.of(topic);
                    (Some(own), Some(own), own + (most - all_topics).max(0.0))
                }
                Some(_) => (least, likely, most),
                None => (None, None, most),
            };
            let measured = Measured {
                kind: Kind::Client,
                lower: least.unwrap_or(0.0) / rate / margin,
                estimate: likely.filter(|busy| *busy > 0.0).map(|busy| busy / rate),
                upper: most / rate * margin,
                time: last.end,
                worker_count: usage.threads,
            };
            (rate * seconds >= FEWEST_MESSAGES && most > 0.0).then(|| (topic.clone(), measured))
        };
        let mix = least.filter(|_| rates.topics().len() > 1 && !told_apart).map(|least| {
            let mut work = Work::default();
            work.add_all(&rates, seconds);
            let over = |busy: f64| -> Seconds { busy * seconds };
            (
                Busy {
                    least: over(least / (1.0 + slack)),
                    likely: over(least),
                    most: over(most * (1.0 + slack)),
                },
                work,
            )
        });
        Findings { by_topic: rates.topics().iter().filter_map(cost).collect(), mix, void: false }
    }

    /// A listener that takes batches is called once for each poll, and Spring commits after each poll.
    /// One that takes records is called once for each offset, and so at times more often than that.
    fn handles_single_records(&self, rates: &Work) -> bool {
        if self.0.iter().all(|(usage, _)| usage.calls_and_commits.is_none()) {
            return true;
        }
        let calls = self.mean(|usage, _| usage.calls_and_commits.unwrap_or_default().0);
        let commits = self.mean(|usage, _| usage.calls_and_commits.unwrap_or_default().1);
        commits > 0.0
            && calls >= CALLS_A_COMMIT * commits
            && calls >= CALLS_A_MESSAGE * rates.total()
    }
}
