//! The demo's source: a simulated shop, with a week behind it, that goes on in real time.

mod shop;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::Cluster;
use crate::model::observation::{Observation, Probe};
use crate::model::policy::Policy;
use crate::model::read_plan::{ProbeRequest, ReadPlan};
use crate::model::time::{DAY, HOUR, MINUTE, Seconds, Time};
use crate::source::Source;

/// How long the shop has run when the demo starts.
const HISTORY: Seconds = 7.0 * DAY;

/// History is sampled more finely the more recent it is, so that the demo starts in seconds. Each
/// stage has the age at which it ends, the time between samples, and the simulation's detail.
const STAGES: [(Seconds, Seconds, Seconds); 3] =
    [(2.0 * HOUR, 150.0, 0.0), (15.0 * MINUTE, 30.0, 6.0), (0.0, 10.0, 10.0)];

/// After a longer pause, as when a laptop wakes, the arrivals of the meantime are written at once.
const LIVE_DETAIL: Seconds = MINUTE;

pub struct Demo {
    cluster: Mutex<Cluster>,
    /// The instant at which the history ends.
    started: Instant,
    interrupted: AtomicBool,
}

impl Demo {
    pub fn new(now: Time) -> Demo {
        let cluster = Mutex::new(shop::cluster(now - HISTORY));
        Demo { cluster, started: Instant::now(), interrupted: AtomicBool::new(false) }
    }

    /// The config that the shop's operators would have written.
    pub fn policy() -> Policy {
        shop::policy()
    }

    /// Runs the simulated week up to now, and hands over its samples.
    pub fn history(&self, mut learn: impl FnMut(&Observation)) {
        let mut cluster = self.lock();
        let (bare, full) = (ReadPlan::default(), shop::read_everything());
        for (age, step, detail) in STAGES {
            cluster.detail = detail;
            while cluster.now() < HISTORY - age {
                let next = cluster.now() + step;
                cluster.advance(next);
                let plan = if next % HOUR < step { &full } else { &bare };
                learn(&Observation::Sample(cluster.sample(plan)));
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, Cluster> {
        self.cluster.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The cluster, moved on to the present.
    fn present(&self) -> MutexGuard<'_, Cluster> {
        let mut cluster = self.lock();
        cluster.detail = LIVE_DETAIL;
        cluster.advance(HISTORY + self.started.elapsed().as_secs_f64());
        cluster
    }
}

impl Source for Demo {
    fn sample(&self, plan: &ReadPlan) -> Observation {
        let began = Instant::now();
        let mut sample = self.present().sample(plan);
        sample.duration = Some(began.elapsed().as_secs_f64());
        Observation::Sample(sample)
    }

    fn probe(&self, request: &ProbeRequest) -> Probe {
        let began = Instant::now();
        let mut probe = self.present().begin_probe(request);
        while began.elapsed().as_secs_f64() < request.duration && !probe.cut_short {
            self.present().read_into(&mut probe);
            let due = request.pace * probe.reads.len() as f64 - began.elapsed().as_secs_f64();
            std::thread::sleep(Duration::try_from_secs_f64(due).unwrap_or_default());
            probe.cut_short |= self.interrupted.load(Ordering::Relaxed);
        }
        probe
    }

    fn interrupt(&self) {
        self.interrupted.store(true, Ordering::Relaxed);
    }
}
