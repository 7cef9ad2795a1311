//! Reads the size of each replica, and the room on each broker's disks.
//!
//! That takes a permission which is optional, and which some services never give. So a refusal is no error.

use std::time::{Duration, Instant};

use partwise_core::model::BrokerId;
use partwise_core::model::disk::LogDir;

use super::context::Sampling;
use super::failures::Cause;
use crate::kafka::transport::{Answer, Code, Request, answer};

/// Each refusal is a line in the brokers' audit logs.
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(3_600);

impl Sampling<'_> {
    pub(super) fn read_log_dirs(&mut self) -> Vec<LogDir> {
        let was_refused = self.catalog.log_dirs_refused;
        if !self.plan.log_dirs || was_refused.is_some_and(|at| at.elapsed() < ASK_AGAIN_AFTER) {
            return Vec::new();
        }
        let (mut all, mut refused) = (Vec::new(), false);
        let requests = self.healthy_brokers().into_iter().map(|id| (id, Request::DescribeLogDirs));
        self.exchange.run(requests, self.deadline, |response| {
            let broker = response.broker;
            match answer!(response, LogDirs) {
                Ok(dirs) => {
                    refused |= dirs.is_empty();
                    all.extend(dirs.into_iter().map(|dir| LogDir { broker, ..dir }));
                }
                Err(code @ (Code::TIMED_OUT | Code::CONNECTION_FAILED)) => {
                    self.failures.add(
                        "the disks of broker",
                        || broker.to_string(),
                        Cause::Broker(broker, code),
                    );
                }
                Err(code) => refused |= code.is_from_broker(),
            }
        });
        self.catalog.log_dirs_refused = (refused && all.is_empty()).then(Instant::now);
        if self.catalog.log_dirs_refused.is_some() && was_refused.is_none() {
            tracing::info!(
                "bytes and disks are not measured: that takes the permission Describe on Cluster"
            );
        }
        all.sort_by(|a, b| (a.broker, &a.path).cmp(&(b.broker, &b.path)));
        all
    }

    /// A broker lists every log, whatever the ACLs on its topic. This leaves out those of topics that
    /// are not in the metadata, and returns the brokers that have any.
    pub(super) fn drop_hidden_topics(&self, dirs: &mut [LogDir]) -> Vec<BrokerId> {
        let mut brokers = Vec::new();
        for dir in dirs {
            for (name, sizes) in std::mem::take(&mut dir.replicas) {
                match self.catalog.any_topic(&name) {
                    Some(shared) => _ = dir.replicas.insert(shared.clone(), sizes),
                    None => brokers.push(dir.broker),
                }
            }
        }
        brokers.dedup();
        brokers
    }
}
