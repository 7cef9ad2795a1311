//! Reads Prometheus beside the sampling loop: history after each gap, and client metrics every minute.
//!
//! Each read has a thread of its own, so that a Prometheus which is slow or down delays no sample.

use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use partwise_core::history::History;
use partwise_core::model::observation::Observation;
use partwise_core::model::past::Past;
use partwise_core::model::policy::Policy;
use partwise_core::model::time::{DAY, Time};
use partwise_sources::prometheus::PrometheusSettings;
use partwise_sources::prometheus::api::Api;
use partwise_sources::prometheus::clients::{self, Directory};
use tracing::{info, warn};

use super::sampling_log::LogLimiter;
use crate::import;

/// The wait after a failed import starts at the first, and doubles up to the second.
const FIRST_RETRY: Duration = Duration::from_secs(30);
const LONGEST_RETRY: Duration = Duration::from_secs(3_600);
/// An import that is under way waits this long for a server that is busy or restarting, and keeps its place.
const IMPORT_PATIENCE: Duration = Duration::from_secs(900);
/// How often an import's progress is logged.
const PROGRESS_EVERY: Duration = Duration::from_secs(30);

/// What one read brought.
#[derive(Default)]
struct Read {
    observations: Vec<Observation>,
    /// What went wrong besides.
    errors: Vec<String>,
    /// What is worth a warning, and is no failure.
    notes: Vec<String>,
}

type Outcome = Result<Read>;

#[derive(Default)]
pub struct PrometheusReader {
    settings: PrometheusSettings,
    import: Job,
    client_metrics: Job,
    /// Reads that failed, since the process started.
    pub errors: u64,
}

#[derive(Default)]
struct Job {
    running: Option<Receiver<Outcome>>,
    started: Option<Instant>,
    /// In a row.
    failures: u32,
    log: LogLimiter,
    /// The notes of the last read. Each is logged when it first appears.
    notes: Vec<String>,
}

impl PrometheusReader {
    /// Reads that are under way with other settings are abandoned.
    pub fn configure(&mut self, settings: &PrometheusSettings) {
        if *settings != self.settings {
            *self = PrometheusReader {
                settings: settings.clone(),
                errors: self.errors,
                ..Default::default()
            };
        }
    }

    /// What has been read since the last call. It never waits.
    pub fn collect(&mut self) -> Vec<Observation> {
        let mut observations = self.import.collect("history", &mut self.errors);
        observations.extend(self.client_metrics.collect("client metrics", &mut self.errors));
        observations
    }

    /// Starts the reads that are due. The cluster must have answered, since they are checked against it.
    pub fn start(&mut self, history: &History, policy: &Policy) {
        let (Some(_), Some(now)) = (&self.settings.url, history.clock.wall) else { return };
        if history.health.stale {
            return;
        }
        let wait = FIRST_RETRY.saturating_mul(1 << self.import.failures.min(8)).min(LONGEST_RETRY);
        if let Some((missed, _)) = history.missed.0.filter(|_| !self.settings.history.is_zero())
            && self.import.is_due(wait)
        {
            let (settings, policy) = (self.settings.clone(), policy.clone());
            self.import.start("import", move || read_history(settings, &policy, missed, now));
        }
        if self.settings.client_metrics
            && self.client_metrics.is_due(Duration::from_secs_f64(clients::EVERY))
        {
            let (settings, directory) =
                (self.settings.clone(), Directory::of(history.members(), policy));
            self.client_metrics.start("client metrics", move || {
                let found = clients::read(&mut Api::new(&settings)?, &directory, now, now)?;
                let observations =
                    found.metrics.into_iter().map(Observation::ClientMetrics).collect();
                Ok(Read { observations, errors: found.errors, notes: found.unmatched })
            });
        }
    }
}

fn read_history(settings: PrometheusSettings, policy: &Policy, missed: Time, now: Time) -> Outcome {
    // Whole days, so that each can be compared with what partwise saw of it.
    let from = Time(f64::from(missed.day()) * DAY).max(now - settings.history.as_secs_f64());
    let mut api = Api::new(&PrometheusSettings { client_metrics: false, ..settings })?
        .with_patience(IMPORT_PATIENCE);
    let mut announce = import::log_progress(PROGRESS_EVERY);
    let topics = match import::run(&mut api, policy, (from, now), &mut announce)? {
        Some(imported) => {
            info!(
                topics = imported.topics.len(),
                from = from.rfc3339(),
                "imported history from Prometheus"
            );
            imported.topics
        }
        // It may be there for client metrics alone, or the selector may be wrong and be mended later.
        None if missed == Time::default() => bail!(import::nothing_found(&api, from, now)),
        None => Default::default(),
    };
    let window = policy.advice.peak_window.as_secs_f64();
    let empty = Past { time: super::now(), from: missed, to: now, window, ..Past::default() };
    let observations =
        import::in_parts(topics, &empty).into_iter().map(Observation::Past).collect();
    Ok(Read { observations, ..Read::default() })
}

impl Job {
    fn is_due(&self, wait: Duration) -> bool {
        self.running.is_none() && self.started.is_none_or(|last| last.elapsed() >= wait)
    }

    fn start(&mut self, name: &str, read: impl FnOnce() -> Outcome + Send + 'static) {
        let (sender, receiver) = mpsc::channel();
        // A thread that panics, or can't be started, drops the sender, which counts as a failure.
        _ = thread::Builder::new().name(name.to_owned()).spawn(move || _ = sender.send(read()));
        (self.running, self.started) = (Some(receiver), Some(Instant::now()));
    }

    fn collect(&mut self, what: &str, errors: &mut u64) -> Vec<Observation> {
        let outcome = match self.running.as_ref().map(Receiver::try_recv) {
            None | Some(Err(TryRecvError::Empty)) => return Vec::new(),
            Some(Err(TryRecvError::Disconnected)) => Err(anyhow!("its thread ended early")),
            Some(Ok(outcome)) => outcome,
        };
        self.running = None;
        let read = outcome
            .unwrap_or_else(|error| Read { errors: vec![format!("{error:#}")], ..Read::default() });
        read.notes
            .iter()
            .filter(|note| !self.notes.contains(note))
            .for_each(|note| warn!("{note}"));
        self.notes = read.notes;
        match read.errors.first() {
            Some(cause) => {
                self.failures += 1;
                *errors += 1;
                if self.log.allows(cause) {
                    warn!(cause, "cannot read {what} from Prometheus; trying again later");
                }
            }
            None => {
                self.failures = 0;
                if self.log.clear() {
                    info!("{what} can be read from Prometheus again");
                }
            }
        }
        read.observations
    }
}
