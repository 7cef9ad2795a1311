//! The long-running process: the sampling loop, the HTTP server and the state file.
//!
//! The loop has a thread of its own and owns the pipeline. The main thread serves HTTP and handles
//! signals. All that they share is the [`published::Published`], so a request never waits for Kafka.

pub mod client;
mod default_dir;
#[cfg(test)]
mod fuzz;
mod http;
pub mod logging;
mod prometheus;
mod published;
mod reload;
mod sampler;
mod sampling_log;
mod state_dir;
mod supervisor;
mod systemd;

use std::sync::Arc;

use partwise_core::model::time::Time;
use partwise_core::source::Source;
use partwise_sources::kafka::KafkaSource;

pub use self::state_dir::StateDir;
pub use self::supervisor::{TraceFile, demo, record, run};
use crate::config::Config;

fn now() -> Time {
    std::time::SystemTime::now().into()
}

fn connect(config: &Config) -> anyhow::Result<Arc<dyn Source>> {
    Ok(Arc::new(KafkaSource::new(config.kafka.clone(), config.sampling.clone())?))
}
