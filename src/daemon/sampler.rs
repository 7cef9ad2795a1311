//! The sampling loop: the one place where the pipeline's wishes flow back to the source.

use std::hash::{BuildHasher, RandomState};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use partwise_core::model::observation::{Observation, Probe};
use partwise_core::model::policy::Policy;
use partwise_core::pipeline::Pipeline;
use partwise_core::source::Source;
use partwise_sim::trace::Writer;
use partwise_sources::prometheus::PrometheusSettings;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::prometheus::PrometheusReader;
use super::published::Published;
use super::sampling_log::{self, SamplingLog};
use super::state_dir::StateDir;
use crate::output::metrics::LatestOffsets;

/// How far an interval may differ from the configured one. At 10 s, it takes a few samples to
/// lose any phase against the clients' 5 s commit timers.
const JITTER: f64 = 0.2;
/// The share of an interval for which the brokers are left alone, however long a sample took.
const LEAST_REST: f64 = 0.25;
/// Time for a review and a save on a slow machine. A loop that is later than that is stuck.
const SLACK: Duration = Duration::from_secs(120);

enum Event {
    Probed(Vec<Probe>),
    Changed(Box<Change>),
    Stop,
}

/// New settings for a running loop.
pub struct Change {
    pub policy: Policy,
    pub save_interval: Duration,
    pub prometheus: PrometheusSettings,
    pub kafka_exporter: bool,
    /// A source to take the place of the present one.
    pub source: Option<Arc<dyn Source>>,
}

/// Where observations are written.
pub struct Recording {
    pub writer: Writer,
    /// The recording is the process's whole job, so it fails with it.
    pub essential: bool,
}

/// Steers the loop from another thread.
pub struct Control {
    events: Sender<Event>,
    stopping: Arc<AtomicBool>,
    source: Arc<dyn Source>,
}

impl Control {
    pub fn change(&mut self, change: Change) {
        if let Some(source) = &change.source {
            let old = std::mem::replace(&mut self.source, source.clone());
            retire(old);
        }
        _ = self.events.send(Event::Changed(Box::new(change)));
    }

    pub fn stop(&self) {
        self.stopping.store(true, Ordering::SeqCst);
        self.source.interrupt();
        _ = self.events.send(Event::Stop);
    }
}

/// Closing a Kafka client may wait for the brokers, so it happens on a thread that nothing waits for.
fn retire(source: Arc<dyn Source>) {
    _ = thread::Builder::new().spawn(move || drop(source));
}

pub struct Sampler {
    pub state: Option<StateDir>,
    pub recording: Option<Recording>,
    pub prometheus: PrometheusReader,
    /// `metrics.kafka_exporter`.
    pub kafka_exporter: bool,
    pipeline: Pipeline,
    policy: Policy,
    source: Arc<dyn Source>,
    published: Arc<Published>,
    log: SamplingLog,
    events: Receiver<Event>,
    sender: Sender<Event>,
    stopping: Arc<AtomicBool>,
    probing: bool,
    /// Every broker is read over a direct connection, where one request carries many groups.
    joins_groups: bool,
    random: Pcg32,
}

impl Sampler {
    /// `policy` is the one that the pipeline has.
    pub fn new(
        pipeline: Pipeline,
        policy: Policy,
        source: Arc<dyn Source>,
        published: Arc<Published>,
    ) -> Sampler {
        let (sender, events) = mpsc::channel();
        published.edit().stats.interval = policy.sampling.interval.as_secs_f64();
        Sampler {
            state: None,
            recording: None,
            prometheus: PrometheusReader::default(),
            kafka_exporter: false,
            pipeline,
            policy,
            source,
            published,
            log: SamplingLog::default(),
            events,
            sender,
            stopping: Arc::default(),
            probing: false,
            joins_groups: false,
            random: Pcg32::seed_from_u64(RandomState::new().hash_one(())),
        }
    }

    pub fn control(&self) -> Control {
        Control {
            events: self.sender.clone(),
            stopping: self.stopping.clone(),
            source: self.source.clone(),
        }
    }

    /// Samples until it is stopped; then saves the history and ends the recording.
    pub fn run(&mut self) -> anyhow::Result<()> {
        let mut due = Instant::now();
        while !self.is_stopping() {
            // A sample may be a few timed-out reads, and a new client's start.
            self.published.edit().expected_by =
                Some(due + 2 * self.policy.sampling.timeout + SLACK);
            match due
                .checked_duration_since(Instant::now())
                .map(|wait| self.events.recv_timeout(wait))
            {
                Some(Ok(event)) => self.handle(event)?,
                _ => due = self.sample()?,
            }
            // A reload may have shortened the interval.
            due = due.min(Instant::now() + self.policy.sampling.interval.mul_f64(1.0 + JITTER));
            self.start_probe();
        }
        let save =
            |state: &mut StateDir| state.save_at_exit(self.pipeline.memory(), &self.published);
        let saved = self.state.as_mut().map_or(Ok(()), save);
        self.recording.take().map_or(Ok(()), |recording| recording.writer.finish()).and(saved)
    }

    fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::SeqCst)
    }

    /// Takes one sample, and returns when the next is due.
    fn sample(&mut self) -> anyhow::Result<Instant> {
        let (started, interval) = (Instant::now(), self.policy.sampling.interval);
        let observation = self.read();
        let took = started.elapsed();
        let capabilities = self.source.capabilities();
        self.joins_groups = capabilities.joins_groups;
        self.published.edit().stats.brokers_by_transport = capabilities.brokers_by_transport;
        // A probe that ended meanwhile comes first, so that observations stay in order.
        while let Ok(event) = self.events.try_recv() {
            self.handle(event)?;
        }
        self.start_probe();
        if matches!(observation, Observation::Sample(_)) && took > interval {
            self.published.edit().stats.overruns += 1;
            self.log.overran(took, interval);
        }
        self.prometheus.collect().into_iter().try_for_each(|read| self.observe(read))?;
        self.published.edit().stats.prometheus_errors = self.prometheus.errors;
        self.observe(observation)?;
        self.prometheus.start(&self.pipeline.memory().history, &self.policy);
        if let Some(state) = &mut self.state {
            state.save_if_due(
                self.pipeline.memory(),
                interval.mul_f64(1.0 + JITTER),
                &self.published,
            );
        }
        let planned = started + interval.mul_f64(1.0 + self.random.random_range(-JITTER..=JITTER));
        Ok(planned.max(Instant::now() + interval.mul_f64(LEAST_REST)))
    }

    /// Reads what the pipeline asks for, and posts the offsets for kafka_exporter's series if those are on.
    fn read(&self) -> Observation {
        let mut plan = self.pipeline.read_plan();
        if !self.kafka_exporter {
            self.published.edit().stats.offsets = None;
            return self.source.sample(&plan);
        }
        let before: Arc<LatestOffsets> = self.published.read().stats.offsets.unwrap_or_default();
        before.widen(&mut plan);
        let mut observation = self.source.sample(&plan);
        if let Observation::Sample(sample) = &mut observation {
            let latest = before.after(sample, &self.source.broker_addresses());
            self.published.edit().stats.offsets = Some(Arc::new(latest));
        }
        observation
    }

    fn handle(&mut self, event: Event) -> anyhow::Result<()> {
        match event {
            Event::Probed(probes) => {
                self.probing = false;
                probes.into_iter().try_for_each(|probe| self.observe(Observation::Probe(probe)))?;
            }
            Event::Changed(change) => self.change(*change),
            Event::Stop => {}
        }
        Ok(())
    }

    fn change(&mut self, change: Change) {
        let Change { policy, save_interval, prometheus, kafka_exporter, source } = change;
        self.kafka_exporter = kafka_exporter;
        self.prometheus.configure(&prometheus);
        if let Some(source) = source {
            retire(std::mem::replace(&mut self.source, source));
        }
        if let Some(state) = &mut self.state {
            state.save_interval = save_interval;
        }
        if policy != self.policy {
            self.published.edit().stats.interval = policy.sampling.interval.as_secs_f64();
            self.pipeline.set_policy(policy.clone());
            self.policy = policy;
            if self.published.edit().stats.samples > 0 {
                self.pipeline.review();
                self.publish();
            }
        }
    }

    fn observe(&mut self, observation: Observation) -> anyhow::Result<()> {
        // What an interrupted call returns says nothing about the cluster.
        if self.is_stopping() {
            return Ok(());
        }
        self.log.observed(&observation);
        self.record(&observation)?;
        if let (Observation::Sample(sample), Some(state)) = (&observation, &mut self.state) {
            let cluster = sample.cluster_id.as_deref();
            if let Some(memory) = state.follow(cluster, self.pipeline.memory(), &self.published)? {
                self.pipeline = Pipeline::resume(self.policy.clone(), memory);
            }
        }
        let is_sample = matches!(observation, Observation::Sample(_));
        if self.pipeline.observe(observation) {
            self.publish();
        }
        let stats = &mut self.published.edit().stats;
        stats.sampling = self.pipeline.health();
        stats.samples += u64::from(is_sample);
        Ok(())
    }

    fn publish(&self) {
        let snapshot = self.pipeline.snapshot();
        sampling_log::changes(&self.published.read().snapshot.review, &snapshot.review);
        self.published.post(snapshot.clone());
    }

    fn record(&mut self, observation: &Observation) -> anyhow::Result<()> {
        let Some(recording) = &mut self.recording else { return Ok(()) };
        match recording.writer.write(observation) {
            Err(error) if !recording.essential => {
                tracing::error!("{error:#}; the recording ends here, and sampling goes on");
                self.recording = None;
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn start_probe(&mut self) {
        if self.probing || self.is_stopping() {
            return;
        }
        let Some(request) = self.pipeline.next_probe(self.joins_groups) else { return };
        let (source, sender) = (self.source.clone(), self.sender.clone());
        let watch = move || {
            // The loop starts no other probe until it has heard of this one.
            let probes = catch_unwind(AssertUnwindSafe(|| source.probe(&request)));
            let unstarted = |_| request.unstarted(SystemTime::now().into());
            _ = sender.send(Event::Probed(probes.unwrap_or_else(unstarted)));
        };
        self.probing = thread::Builder::new().name("probe".to_owned()).spawn(watch).is_ok();
    }
}
