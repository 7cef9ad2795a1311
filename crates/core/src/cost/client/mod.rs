//! Evidence from the application's own metrics: how busy its threads are, at a known throughput.
//!
//! A busy share is an upper bound. It is a lower bound too only where fuller polls would not make a
//! message cheaper: the time is that of single records, or a backlog has filled the polls already.
//! A bulk sink is always busy, and meets neither condition while it keeps up.
//!
//! [`offsets`] says what the group got through in the span of a reading, [`usage`] sorts the
//! reading's metrics and holds them against the offsets, and [`spell`] turns the two into bounds.

mod offsets;
mod spell;
mod usage;

use std::collections::BTreeMap;

use self::offsets::OffsetLog;
use self::spell::SteadySpell;
pub use self::spell::{ClientEvidence, MixedWork};
pub use self::usage::Rejection;
use self::usage::Usage;
use super::params::client::{DISTRUSTED_FOR, HELD, MISMATCH_SHOWN_FOR};
use super::worker::Worker;
use crate::history::clock::HistoryTime;
use crate::history::group::GroupRead;
use crate::model::client_metrics::{BusyReading, ClientMetric};
use crate::model::time::Seconds;

#[derive(Debug, Default)]
pub struct ClientReadings {
    held: Vec<HeldReadings>,
    offsets: OffsetLog,
    spell: SteadySpell,
    /// The metrics that are not used.
    rejected: BTreeMap<ClientMetric, Rejected>,
}

/// Readings that wait for a sample which covers their end.
#[derive(Debug)]
struct HeldReadings {
    end: HistoryTime,
    seconds: Seconds,
    readings: Vec<BusyReading>,
}

#[derive(Debug, Clone, Copy)]
struct Rejected {
    reason: Rejection,
    /// When the metric last gave that reason.
    at: HistoryTime,
}

impl Rejected {
    fn holds_at(self, now: HistoryTime) -> bool {
        let lasts = match self.reason {
            Rejection::Backlog => DISTRUSTED_FOR,
            Rejection::TooManyThreads { .. } | Rejection::OverFull => MISMATCH_SHOWN_FOR,
        };
        now - self.at < lasts
    }
}

impl ClientReadings {
    pub fn hold(&mut self, end: HistoryTime, seconds: Seconds, readings: Vec<BusyReading>) {
        self.held.retain(|old| old.end < end && end - old.end < HELD);
        self.held.push(HeldReadings { end, seconds, readings });
    }

    /// `leapt` says that some worker's offsets moved faster than it can work.
    pub fn learn(&mut self, read: &GroupRead, workers: &[Worker], leapt: bool) -> ClientEvidence {
        if !self.offsets.mark(read, workers, leapt) {
            self.spell = SteadySpell::default();
        }
        self.rejected.retain(|_, rejected| rejected.holds_at(read.now));
        let mut evidence = ClientEvidence::default();
        let due: Vec<_> = self.held.extract_if(.., |held| held.end <= read.now).collect();
        for HeldReadings { end, seconds, mut readings } in due {
            let Some(span) = self.offsets.between(end - seconds, end) else { continue };
            for reading in &readings {
                if let Some(reason) = usage::rejection(reading, &readings, &span, read, workers) {
                    evidence.void |= self.reject(reading.metric, reason, read.now);
                }
            }
            // Series that are not this group's alone make its other metrics suspect too.
            let mut reasons = self.rejected.values().map(|rejected| rejected.reason);
            if reasons.any(|reason| matches!(reason, Rejection::TooManyThreads { .. })) {
                continue;
            }
            readings.retain(|reading| !self.rejected.contains_key(&reading.metric));
            if let Some(usage) = Usage::of(&readings, read, workers) {
                self.spell.add(usage, span);
                evidence =
                    ClientEvidence { void: evidence.void, ..self.spell.evidence(read, workers) };
            }
        }
        evidence
    }

    /// Returns whether a backlog contradicts the metric for the first time. No other reason replaces that.
    fn reject(&mut self, metric: ClientMetric, reason: Rejection, at: HistoryTime) -> bool {
        let was_contradicted =
            self.rejected.get(&metric).is_some_and(|old| old.reason == Rejection::Backlog);
        let is_contradicted = reason == Rejection::Backlog;
        if is_contradicted || !was_contradicted {
            self.rejected.insert(metric, Rejected { reason, at });
        }
        is_contradicted && !was_contradicted
    }

    /// A metric that is not used, and why.
    pub fn dropped(&self) -> Option<(ClientMetric, Rejection)> {
        self.rejected.iter().next().map(|(metric, rejected)| (*metric, rejected.reason))
    }
}
