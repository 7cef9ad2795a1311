//! Where observations come from: a live cluster, or a simulated one.

use std::collections::BTreeMap;

use crate::model::BrokerId;
use crate::model::observation::{Observation, Probe};
use crate::model::read_plan::{ProbeRequest, ReadPlan};

/// What a source can do at present.
#[derive(Debug, Clone, PartialEq)]
pub struct Capabilities {
    /// Every broker can be asked for the commits of many groups in one request.
    pub joins_groups: bool,
    /// How many brokers each transport reads, for the metrics.
    pub brokers_by_transport: Vec<(&'static str, usize)>,
}

/// A cluster that can be watched as time passes. Calls block, for a bounded time, and a probe runs
/// on one thread while samples are taken on another.
pub trait Source: Send + Sync {
    /// A sample, or silence with its cause.
    fn sample(&self, plan: &ReadPlan) -> Observation;

    /// One probe for each group on each of its topics, in the order of the request.
    fn probe(&self, request: &ProbeRequest) -> Vec<Probe>;

    /// Asked between samples.
    fn capabilities(&self) -> Capabilities {
        Capabilities { joins_groups: true, brokers_by_transport: Vec::new() }
    }

    /// The `host:port` that each broker of the latest sample advertises. Asked between samples.
    fn broker_addresses(&self) -> BTreeMap<BrokerId, String> {
        BTreeMap::new()
    }

    /// Makes calls in progress return soon.
    fn interrupt(&self);
}
