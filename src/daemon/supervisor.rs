//! Starts the loop and the server, and answers to signals and to systemd.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use partwise_core::pipeline::Pipeline;
use partwise_sim::demo::Demo;
use partwise_sim::trace::Writer;
use tokio::runtime::Runtime;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::oneshot;
use tracing::info;
use tracing::subscriber::NoSubscriber;

use super::http::Server;
use super::published::Published;
use super::reload::Reloader;
use super::sampler::{Control, Recording, Sampler};
use super::{connect, default_dir, systemd};
use crate::config::{Config, Sources};

/// Under the 30 s that Kubernetes waits before it kills.
const STOP_WITHIN: Duration = Duration::from_secs(25);
/// `timeout` and some shells signal both the process and its group. So soon after, it is one request.
const SAME_SIGNAL: Duration = Duration::from_secs(1);
/// A recording of a cluster that has not answered this often from the start would hold nothing.
const ATTEMPTS_TO_RECORD: u64 = 3;

/// A trace to write.
pub struct TraceFile {
    pub path: PathBuf,
    pub overwrite: bool,
}

/// The daemon on a real cluster. `config` is what `sources` gave.
pub fn run(sources: Sources, config: Config, trace: Option<TraceFile>) -> anyhow::Result<()> {
    let (runtime, signals) = start()?;
    let published = Arc::new(Published::new());
    let server = Server::bind(&config, published.clone())?;
    let (state, memory) = default_dir::open(&config)?.unzip();
    let pipeline = Pipeline::resume(config.policy(), memory.unwrap_or_default());
    let mut sampler = Sampler::new(pipeline, config.policy(), connect(&config)?, published.clone());
    sampler.recording = trace.map(|trace| recording(&trace, false)).transpose()?;
    sampler.state = state;
    sampler.kafka_exporter = config.metrics.kafka_exporter;
    sampler.prometheus.configure(&config.prometheus);
    let reloader = Reloader { sources, config, site: server.site(), simulated: false };
    serve(runtime, signals, server, sampler, reloader, &published)
}

/// The daemon on the simulated cluster, which takes only `[http]`, `[metrics]` and `[log]` from the config.
pub fn demo(sources: Sources, config: Config) -> anyhow::Result<()> {
    let (runtime, signals) = start()?;
    let published = Arc::new(Published::new());
    let server = Server::bind(&config, published.clone())?;
    // What the simulated past would log is no news.
    let start = || partwise_sim::demo::started(super::now());
    let (demo, mut pipeline) = tracing::subscriber::with_default(NoSubscriber::default(), start);
    published.post(pipeline.review().clone());
    info!("this is a simulated cluster with a week of history; nothing connects to Kafka");
    let mut sampler = Sampler::new(pipeline, Demo::policy(), Arc::new(demo), published.clone());
    sampler.kafka_exporter = config.metrics.kafka_exporter;
    let reloader = Reloader { sources, config, site: server.site(), simulated: true };
    serve(runtime, signals, server, sampler, reloader, &published)
}

/// Runs the loop without a server, and writes what it sees until the time is up or a signal comes.
pub fn record(config: &Config, trace: &TraceFile, duration: Duration) -> anyhow::Result<()> {
    let (runtime, mut signals) = start()?;
    let published = Arc::new(Published::new());
    let mut sampler = Sampler::new(
        Pipeline::new(config.policy()),
        config.policy(),
        connect(config)?,
        published.clone(),
    );
    sampler.recording = Some(recording(trace, true)?);
    sampler.prometheus.configure(&config.prometheus);
    let name = trace.path.display();
    info!("recording to {name} for {}; Ctrl-C ends it early", humantime::format_duration(duration));
    let (mut running, started) = (Running::start(sampler)?, Instant::now());
    runtime.block_on(async {
        let mut tick = tokio::time::interval(Duration::from_millis(100));
        let goes_on = || match published.read().stats {
            stats if stats.samples > 0 => started.elapsed() < duration,
            // However short the time, the first attempt is waited for.
            stats => {
                stats.sampling.errors
                    < if started.elapsed() < duration { ATTEMPTS_TO_RECORD } else { 1 }
            }
        };
        while goes_on() {
            tokio::select! {
                outcome = running.ended() => return outcome,
                () = signals.stop.received() => break,
                // The terminal has gone.
                _ = signals.hangup.recv() => break,
                _ = tick.tick() => {}
            }
        }
        running.stop(&mut signals.stop).await
    })?;
    let stats = published.read().stats;
    if stats.samples == 0 {
        // It holds nothing, and would stand in the way of the next try.
        if !trace.overwrite && trace.path != Path::new("-") {
            _ = std::fs::remove_file(&trace.path);
        }
        let cause = stats.sampling.last_error.unwrap_or_default();
        bail!("nothing was recorded, since the cluster did not answer: {cause}");
    }
    info!("recorded {} samples to {name}", stats.samples);
    Ok(())
}

fn recording(trace: &TraceFile, essential: bool) -> anyhow::Result<Recording> {
    Ok(Recording { writer: Writer::create(&trace.path, trace.overwrite)?, essential })
}

/// Signals are caught from the very start, so that an early SIGHUP does not kill.
fn start() -> anyhow::Result<(Runtime, Signals)> {
    // Done first, this keeps OpenSSL from tearing itself down at exit under librdkafka's threads.
    openssl::init();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let signals = {
        let _inside = runtime.enter();
        let stop =
            StopSignals([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]);
        Signals { stop, hangup: signal(SignalKind::hangup())? }
    };
    Ok((runtime, signals))
}

struct Signals {
    stop: StopSignals,
    hangup: Signal,
}

struct StopSignals([Signal; 2]);

impl StopSignals {
    async fn received(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }

    async fn received_again(&mut self) {
        let first = Instant::now();
        while first.elapsed() < SAME_SIGNAL {
            self.received().await;
        }
    }
}

fn serve(
    runtime: Runtime,
    mut signals: Signals,
    server: Server,
    sampler: Sampler,
    mut reloader: Reloader,
    published: &Arc<Published>,
) -> anyhow::Result<()> {
    let outcome = runtime.block_on(async {
        server.start()?;
        let mut running = Running::start(sampler)?;
        tokio::spawn(systemd::feed_watchdog(published.clone()));
        systemd::ready();
        loop {
            tokio::select! {
                outcome = running.ended() => return outcome,
                () = signals.stop.received() => break,
                _ = signals.hangup.recv() => reloader.reload(&mut running.control, published),
            }
        }
        systemd::stopping();
        running.stop(&mut signals.stop).await.inspect(|()| info!("stopped"))
    });
    // A slow client's answer is not waited for.
    runtime.shutdown_background();
    outcome
}

/// The loop on its thread.
struct Running {
    control: Control,
    outcome: oneshot::Receiver<anyhow::Result<()>>,
}

impl Running {
    fn start(mut sampler: Sampler) -> anyhow::Result<Running> {
        let (report, outcome) = oneshot::channel();
        let control = sampler.control();
        thread::Builder::new()
            .name("sampler".to_owned())
            .spawn(move || _ = report.send(sampler.run()))?;
        Ok(Running { control, outcome })
    }

    async fn ended(&mut self) -> anyhow::Result<()> {
        (&mut self.outcome)
            .await
            .ok()
            .context("the sampling loop crashed, which is a bug in partwise")?
    }

    async fn stop(&mut self, signals: &mut StopSignals) -> anyhow::Result<()> {
        self.control.stop();
        tokio::select! {
            outcome = self.ended() => outcome,
            () = signals.received_again() => bail!("stopped at once by a second signal"),
            () = tokio::time::sleep(STOP_WITHIN) => bail!("the sampling loop did not stop within {STOP_WITHIN:?}"),
        }
    }
}
