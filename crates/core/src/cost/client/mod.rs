//! Evidence from the application's own metrics: so many threads busy, for so many messages a second.
//!
//! A busy share is an upper bound. It is a lower bound too only where fuller polls would not make a
//! message cheaper: the time is that of single records, or a backlog has filled the polls already.
//! A bulk sink is always busy, and meets neither condition while it keeps up.
//!
//! [`progress`] says what the group got through in the span of a reading, [`usage`] sorts the
//! reading's metrics and holds them against the offsets, and [`pool`] turns the two into bounds.

mod pool;
mod progress;
mod usage;

use std::collections::BTreeMap;

pub use self::pool::Findings;
use self::pool::Pool;
use self::progress::Progress;
pub use self::usage::Doubt;
use self::usage::Usage;
use super::params::client::{DISTRUSTED_FOR, HELD, MISMATCH_SHOWN_FOR};
use super::worker::Worker;
use crate::history::clock::HistoryTime;
use crate::history::group::GroupRead;
use crate::model::client_metrics::{BusyReading, ClientMetric};
use crate::model::time::Seconds;

#[derive(Debug, Default)]
pub struct ClientWatch {
    /// Readings wait for a sample that covers their end. Each has that end, and its length.
    held: Vec<(HistoryTime, Seconds, Vec<BusyReading>)>,
    progress: Progress,
    pool: Pool,
    /// The metrics that are not used, each with the last time that it gave cause.
    doubts: BTreeMap<ClientMetric, (Doubt, HistoryTime)>,
}

impl ClientWatch {
    /// `end` must be on the history's clock.
    pub fn hold(&mut self, end: HistoryTime, seconds: Seconds, readings: Vec<BusyReading>) {
        self.held
            .retain(|(earlier, ..)| (0.0..HELD).contains(&(end - *earlier)) && *earlier != end);
        self.held.push((end, seconds, readings));
    }

    /// `leapt` says that some worker's offsets moved faster than it can work.
    pub fn learn(&mut self, read: &GroupRead, workers: &[Worker], leapt: bool) -> Findings {
        if !self.progress.mark(read, workers, leapt) {
            self.pool = Pool::default();
        }
        self.doubts.retain(|_, (doubt, at)| {
            read.now - *at
                < if *doubt == Doubt::Backlog { DISTRUSTED_FOR } else { MISMATCH_SHOWN_FOR }
        });
        let mut findings = Findings::default();
        let due: Vec<_> = self.held.extract_if(.., |(end, ..)| *end <= read.now).collect();
        for (end, seconds, mut readings) in due {
            let Some(span) = self.progress.between(end - seconds, end) else { continue };
            for reading in &readings {
                if let Some(doubt) = usage::doubt(reading, &readings, &span, read, workers) {
                    let lied =
                        self.doubts.get(&reading.metric).is_some_and(|old| old.0 == Doubt::Backlog);
                    findings.void |= doubt == Doubt::Backlog && !lied;
                    if doubt == Doubt::Backlog || !lied {
                        self.doubts.insert(reading.metric, (doubt, read.now));
                    }
                }
            }
            // Series that are not this group's alone make its other metrics suspect too.
            if self.doubts.values().any(|(doubt, _)| matches!(doubt, Doubt::TooManyThreads { .. }))
            {
                continue;
            }
            readings.retain(|reading| !self.doubts.contains_key(&reading.metric));
            if let Some(usage) = Usage::of(&readings, read, workers) {
                self.pool.add(usage, span);
                findings = Findings { void: findings.void, ..self.pool.findings(read, workers) };
            }
        }
        findings
    }

    /// A metric that is not used, and why.
    pub fn dropped(&self) -> Option<(ClientMetric, Doubt)> {
        self.doubts.iter().next().map(|(metric, (doubt, _))| (*metric, *doubt))
    }
}
