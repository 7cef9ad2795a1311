//! Sorts the metrics of one reading by what they cover, and notices those that can't be true.

use super::offsets::Span;
use crate::cost::interval::Work;
use crate::cost::params::client::{CONTRADICTED, FAINT, OVER_FULL};
use crate::cost::worker::Worker;
use crate::history::group::GroupRead;
use crate::model::client_metrics::{BusyReading, ClientMetric};
use crate::model::observation::GroupType;

/// Why a metric is not used.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rejection {
    /// It showed idle time while a backlog kept the workers busy.
    Backlog,
    /// More threads report it than the group has.
    TooManyThreads { threads: u32, members: u32 },
    /// It shows more than a second of work a second.
    OverFull,
}

/// Seconds of work a second, over the whole group.
#[derive(Debug, Clone, PartialEq)]
pub struct Usage {
    /// All the time in which the threads did not wait for messages.
    pub all: Option<f64>,
    /// The time in the code that handles messages.
    pub handling: Option<f64>,
    /// The same by topic, where the metric tells them apart.
    pub by_topic: Work,
    /// Where that code may be handed whole batches: its calls a second, and its commits a second.
    pub calls_and_commits: Option<(f64, f64)>,
    /// The threads that can have work.
    pub threads: u32,
}

pub fn rejection(
    reading: &BusyReading,
    all: &[BusyReading],
    span: &Span,
    read: &GroupRead,
    workers: &[Worker],
) -> Option<Rejection> {
    let members = (read.history.members.len() as u32).max(worker_count(workers));
    let same = all.iter().filter(|other| other.metric == reading.metric);
    let busy: f64 = same.map(|other| other.busy).sum();
    match reading.metric {
        ClientMetric::IoWait if waits_on_another_thread(read) => None,
        _ if !read.history.members.is_empty() && reading.threads > members => {
            Some(Rejection::TooManyThreads { threads: reading.threads, members })
        }
        ClientMetric::Expression if busy > OVER_FULL * f64::from(reading.threads) => {
            Some(Rejection::OverFull)
        }
        // Threads that do not report may be the busy ones.
        _ => {
            let reporting =
                span.busy_workers.saturating_sub(members.saturating_sub(reading.threads));
            (busy < CONTRADICTED * f64::from(reporting)).then_some(Rejection::Backlog)
        }
    }
}

/// The newer protocols have a thread for the network, which waits however busy the application is.
/// An exporter shows such a group without members.
fn waits_on_another_thread(read: &GroupRead) -> bool {
    read.history.members.is_empty()
        || read.history.group_type.is_some_and(|protocol| protocol != GroupType::Classic)
}

fn worker_count(workers: &[Worker]) -> u32 {
    workers.iter().map(|worker| worker.id.threads).sum()
}

/// A listener's timer is believed only if it shows this share of the time in which the threads did not wait.
const LEAST_TIMED: f64 = 0.25;

impl Usage {
    /// `None` if the readings say nothing that can be used.
    pub fn of(readings: &[BusyReading], read: &GroupRead, workers: &[Worker]) -> Option<Usage> {
        let of = |metric| readings.iter().filter(move |reading| reading.metric == metric);
        let members = read.history.members.len() as u32;
        let declared = of(ClientMetric::Expression).next();
        let io_wait =
            if waits_on_another_thread(read) { None } else { of(ClientMetric::IoWait).next() };
        let all = declared.or(io_wait).filter(|reading| reading.threads >= members);
        let mut handlers = Vec::new();
        if declared.is_none() {
            handlers.extend(of(ClientMetric::SpringTimer));
            if handlers.is_empty() {
                handlers.extend(of(ClientMetric::StreamsRatio));
            }
        }

        let reporting = all.into_iter().chain(handlers.iter().copied()).map(|r| r.threads).max()?;
        let threads = Some(worker_count(workers)).filter(|count| *count > 0);
        let mut usage = Usage {
            all: all.map(|reading| reading.busy),
            handling: handlers.iter().map(|reading| reading.busy).reduce(|a, b| a + b),
            by_topic: Work::default(),
            calls_and_commits: handlers.iter().find_map(|reading| reading.calls_and_commits),
            threads: threads.unwrap_or(reporting.max(members)),
        };
        if handlers.iter().all(|reading| reading.topic.is_some()) {
            let named = handlers.iter().filter_map(|r| Some((r.topic.as_ref()?, r.busy)));
            named.for_each(|(topic, busy)| usage.by_topic.add(topic, busy));
        }
        // With more time than the polling threads have, the listener runs on other threads. With a
        // tiny part of it, the timer is around something else: Spring's `recordObservationsInBatch`
        // times an empty block for each record.
        let is_timer = handlers.iter().any(|reading| reading.metric == ClientMetric::SpringTimer);
        let least = if is_timer { LEAST_TIMED * usage.all.unwrap_or(0.0) } else { 0.0 };
        let room = usage.all.unwrap_or(usage.threads.into());
        if usage.handling.is_some_and(|busy| !(least..=OVER_FULL * room).contains(&busy)) {
            (usage.handling, usage.by_topic, usage.calls_and_commits) = Default::default();
        }
        // A thread that only hands messages on looks just like one that has little to do.
        let faint =
            declared.is_none() && usage.all.or(usage.handling)? < FAINT * f64::from(usage.threads);
        (!faint).then_some(usage)
    }
}
