//! Reads the size of each replica, and the room on each broker's disks.
//!
//! That takes a permission which is optional, and which some services never give. So a refusal is no error.

use std::time::{Duration, Instant};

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
                Err(code @ Code::TIMED_OUT) => {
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
        for dir in &mut all {
            let replicas = std::mem::take(&mut dir.replicas).into_iter();
            let included = replicas
                .filter_map(|(name, sizes)| Some((self.catalog.topic(&name)?.0.clone(), sizes)));
            dir.replicas = included.collect();
        }
        all.sort_by(|a, b| (a.broker, &a.path).cmp(&(b.broker, &b.path)));
        all
    }
}
