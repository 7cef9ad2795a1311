//! Adds up the readings of a steady spell, and turns them into bounds.

use std::collections::VecDeque;

use super::offsets::Span;
use super::usage::Usage;
use crate::cost::interval::Work;
use crate::cost::measured::{Kind, Measured};
use crate::cost::params::client::*;
use crate::cost::worker::Worker;
use crate::history::clock::HistoryTime;
use crate::history::group::GroupRead;
use crate::model::Name;
use crate::model::bounds::Bounds;
use crate::model::time::Seconds;

/// Oldest first. Their spans overlap.
#[derive(Debug, Default)]
pub struct SteadySpell(VecDeque<(Usage, Span)>);

#[derive(Debug, Default)]
pub struct ClientEvidence {
    pub by_topic: Vec<(Name, Measured)>,
    pub mix: Option<MixedWork>,
    /// A metric has turned out to lie, so that what it showed before says nothing.
    pub void: bool,
}

/// The seconds that a mix of topics took, where their times can't be told apart.
#[derive(Debug)]
pub struct MixedWork {
    pub busy: Bounds,
    pub work: Work,
}

/// What the readings of a spell come to.
struct Means {
    end: HistoryTime,
    seconds: Seconds,
    /// As in [`Usage`].
    threads: u32,
    all: Option<f64>,
    handling: Option<f64>,
    /// The threads never rest.
    is_saturated: bool,
    has_full_polls: bool,
    /// Messages a second, and the share by which that may be off.
    rates: Work,
    slack: f64,
}

impl Means {
    /// The time for one message of a topic that keeps `busy` threads busy at `rate`.
    fn time_for_one(&self, busy: Bounds, rate: f64) -> Measured {
        let chance = (SIGMAS / (rate * self.seconds).sqrt()).max(NARROWEST);
        let margin = (1.0 + chance) * (1.0 + self.slack);
        let estimate = busy.estimate.filter(|busy| *busy > 0.0).map(|busy| busy / rate);
        let bounds =
            Bounds::new(busy.least() / rate / margin, estimate, busy.most() / rate * margin);
        Measured { kind: Kind::Client, bounds, time: self.end, worker_count: self.threads }
    }

    fn mixed_work(&self, busy: Bounds) -> MixedWork {
        let mut work = Work::default();
        work.add_all(&self.rates, self.seconds);
        let margin = 1.0 + self.slack;
        let busy = Bounds::new(busy.least() / margin, busy.lower, busy.most() * margin);
        MixedWork { busy: busy.times(self.seconds), work }
    }
}

impl SteadySpell {
    pub fn add(&mut self, usage: Usage, span: Span) {
        if !self.continues_with(&usage, &span) {
            self.0.clear();
        }
        self.0.retain(|(_, old)| span.end - old.start <= POOLED);
        self.0.push_back((usage, span));
    }

    /// Whether the same metrics show the same kind of work, at much the same pace.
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
        let noise = SAME_TIME + SIGMAS / (rate * seconds).sqrt() + span.lump / seconds;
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

    pub fn evidence(&self, read: &GroupRead, workers: &[Worker]) -> ClientEvidence {
        let Some(means) = self.means() else { return ClientEvidence::default() };
        let busy = self.busy_threads(&means, read, workers);
        let by_topic = self.mean_work(|usage, _| &usage.by_topic);
        // A batch is timed under the topic of its first record.
        let is_told_apart = busy.lower.is_some()
            && !by_topic.topics().is_empty()
            && self.handles_single_records(&means.rates);
        let mut evidence = ClientEvidence::default();
        for (topic, rate) in means.rates.topics() {
            let on_topic = if is_told_apart {
                let own = by_topic.of(topic);
                let untold = (busy.most() - by_topic.total()).max(0.0);
                Bounds::new(own, Some(own), own + untold)
            } else if means.rates.only().is_some() {
                busy
            } else {
                Bounds::at_most(busy.most())
            };
            if rate * means.seconds >= FEWEST_MESSAGES && on_topic.most() > 0.0 {
                evidence.by_topic.push((topic.clone(), means.time_for_one(on_topic, *rate)));
            }
        }
        if busy.lower.is_some() && means.rates.topics().len() > 1 && !is_told_apart {
            evidence.mix = Some(means.mixed_work(busy));
        }
        evidence
    }

    fn means(&self) -> Option<Means> {
        let ((_, first), (usage, last)) = (self.0.front()?, self.0.back()?);
        let seconds = last.end - first.start;
        let lump = self.0.iter().map(|(_, span)| span.lump).fold(0.0, f64::max);
        let all = usage.all.map(|_| self.mean(|usage, _| usage.all.unwrap_or(0.0)));
        let handling = usage.handling.map(|_| self.mean(|usage, _| usage.handling.unwrap_or(0.0)));
        let is_saturated = all.or(handling) >= Some(SATURATED * f64::from(usage.threads));

        // Commits come in lumps. A group that has time to spare gets through just what arrives.
        let done = self.mean_work(|_, span| &span.done);
        let arrived = self.mean_work(|_, span| &span.arrived);
        let keeps_up = (arrived.total() - done.total()).abs() <= lump / seconds * done.total();
        let has_time_to_spare = keeps_up && !is_saturated;

        // A consumer that sleeps until a message is old enough is always busy too, but stays as far
        // behind.
        let drift = (last.least_age - first.least_age).abs();
        Some(Means {
            end: last.end,
            seconds,
            threads: usage.threads,
            all,
            handling,
            is_saturated,
            has_full_polls: is_saturated && last.has_backlog() && drift > lump + DRIFT * seconds,
            rates: if has_time_to_spare { arrived } else { done },
            slack: if has_time_to_spare { 0.0 } else { lump / seconds },
        })
    }

    /// The threads that the messages would keep busy if every poll were full.
    fn busy_threads(&self, means: &Means, read: &GroupRead, workers: &[Worker]) -> Bounds {
        let is_declared_single = read.context.policy.group(read.name).is_one_at_a_time();
        let lower = if workers.iter().any(|worker| worker.commits.blind) {
            // Some of the time goes to a topic that can't be seen.
            None
        } else if means.has_full_polls {
            means.all.or(means.handling)
        } else if means.is_saturated {
            None
        } else if means.handling.is_some() && self.handles_single_records(&means.rates) {
            means.handling
        } else if is_declared_single {
            means.all
        } else {
            None
        };
        let estimate = if means.is_saturated { lower } else { lower.or(means.all) };
        let most = means.all.unwrap_or(means.threads.into()).max(lower.unwrap_or(0.0));
        Bounds { lower, estimate, upper: Some(most) }
    }

    /// A listener that takes batches is called once for each poll, and Spring commits after each poll.
    /// One that takes records is called once for each offset, and so at times more often than that.
    fn handles_single_records(&self, rates: &Work) -> bool {
        // Streams' ratio has no counts, and is always of single records.
        if self.0.iter().all(|(usage, _)| usage.calls_and_commits.is_none()) {
            return true;
        }
        let calls = self.mean(|usage, _| usage.calls_and_commits.unwrap_or_default().0);
        let commits = self.mean(|usage, _| usage.calls_and_commits.unwrap_or_default().1);
        // With observation on, Spring 4.2.0 times each batch twice.
        let is_observed = self.0.iter().any(|(usage, _)| !usage.by_topic.topics().is_empty());
        let twice = 2.0 * commits / CALLS_A_COMMIT..2.0 * commits * CALLS_A_COMMIT;
        commits > 0.0
            && calls >= CALLS_A_COMMIT * commits
            && !(is_observed && twice.contains(&calls))
            && calls >= CALLS_A_MESSAGE * rates.total()
    }
}
