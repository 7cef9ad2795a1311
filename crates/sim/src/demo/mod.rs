//! The demo's source: a simulated shop, with a week behind it, that goes on in real time.

mod shop;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use partwise_core::model::observation::{Observation, Probe};
use partwise_core::model::policy::Policy;
use partwise_core::model::read_plan::{ProbeRequest, ReadPlan};
use partwise_core::model::time::{DAY, HOUR, MINUTE, Seconds, Time};
use partwise_core::pipeline::Pipeline;
use partwise_core::source::Source;

use super::Cluster;
use super::traffic::BUSIEST;

/// How long the shop has run when the demo starts, and how much of that was watched throughout.
/// Of the days before, only each one's peak is seen, which is all that the pipeline keeps of them.
const AGE: Seconds = 350.0 * DAY;
const WEEK: Seconds = 7.0 * DAY;

/// The longest time between two samples that the pipeline does not take for a gap.
const COARSEST: Seconds = 150.0;

/// Samples that cover a `peak_window`.
const SAMPLES_AT_PEAK: u32 = 4;

/// The week is sampled more finely the more recent it is, so that the demo starts in seconds. Each
/// stage has the age at which it ends, the time between samples, and the simulation's detail.
const STAGES: [(Seconds, Seconds, Seconds); 3] =
    [(HOUR, COARSEST, 0.0), (10.0 * MINUTE, 10.0, 1.0), (0.0, 10.0, 10.0)];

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
        let cluster = Mutex::new(shop::cluster(now - AGE));
        Demo { cluster, started: Instant::now(), interrupted: AtomicBool::new(false) }
    }

    /// The config that the shop's operators would have written.
    pub fn policy() -> Policy {
        shop::policy()
    }

    /// Runs the shop's past up to now, and hands over its samples.
    pub fn history(&self, mut learn: impl FnMut(&Observation)) {
        let mut cluster = self.cluster.lock();
        let (bare, full) = (ReadPlan::default(), shop::read_everything());
        let first_peak = (BUSIEST - cluster.time().0).rem_euclid(DAY);
        let mut look = |at: Seconds, detail: Seconds, plan: &ReadPlan| {
            cluster.detail = detail;
            cluster.advance(at);
            learn(&Observation::Sample(cluster.sample(plan)));
        };
        for day in 0..((AGE - WEEK) / DAY) as u32 - 1 {
            for sample in 0..SAMPLES_AT_PEAK {
                look(first_peak + f64::from(day) * DAY + f64::from(sample) * COARSEST, 0.0, &bare);
            }
        }
        let mut at = AGE - WEEK;
        for (age, step, detail) in STAGES {
            while at < AGE - age {
                at += step;
                look(at, detail, if at % HOUR < step { &full } else { &bare });
            }
        }
    }

    /// The cluster, moved on to the present.
    fn present(&self) -> MutexGuard<'_, Cluster> {
        let mut cluster = self.cluster.lock();
        cluster.detail = LIVE_DETAIL;
        cluster.advance(AGE + self.started.elapsed().as_secs_f64());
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

    fn probe(&self, request: &ProbeRequest) -> Vec<Probe> {
        let (began, interrupted) = (Instant::now(), || self.interrupted.load(Ordering::Relaxed));
        let (mut probes, mut due) = (request.unstarted(self.present().time()), 0.0);
        while due < request.duration - request.pace / 2.0 && !interrupted() {
            self.present().read_into(&mut probes);
            due += request.pace;
            let wait = Duration::try_from_secs_f64(due - began.elapsed().as_secs_f64());
            std::thread::sleep(wait.unwrap_or_default());
        }
        self.present().end(&mut probes, interrupted());
        probes
    }

    fn interrupt(&self) {
        self.interrupted.store(true, Ordering::Relaxed);
    }
}

/// The demo with its past learnt. Its last days are reviewed too, more often the nearer the present is,
/// so that it can say what has changed and since when.
pub fn started(now: Time) -> (Demo, Pipeline) {
    let (demo, mut pipeline) = (Demo::new(now), Pipeline::new(Demo::policy()).simulated());
    let mut due = now - 5.0 * DAY;
    demo.history(|observation| {
        pipeline.learn(observation);
        if observation.time() >= due {
            pipeline.review();
            due = observation.time() + ((now - observation.time()) / 8.0).max(MINUTE);
        }
    });
    (demo, pipeline)
}
