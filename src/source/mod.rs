//! Where observations come from: a cluster, a trace or a simulation.

pub mod kafka;
pub mod sim;
pub mod trace;

use crate::model::observation::{Observation, Probe};
use crate::model::read_plan::{ProbeRequest, ReadPlan};

/// A cluster that can be watched as time passes. Calls block, for a bounded time, and a probe runs
/// on one thread while samples are taken on another.
pub trait Source: Send + Sync {
    /// A sample, or silence with its cause.
    fn sample(&self, plan: &ReadPlan) -> Observation;

    fn probe(&self, request: &ProbeRequest) -> Probe;

    /// How many brokers each transport reads. Asked between samples.
    fn brokers_by_transport(&self) -> Vec<(&'static str, usize)> {
        Vec::new()
    }

    /// Makes calls in progress return soon.
    fn interrupt(&self);
}
