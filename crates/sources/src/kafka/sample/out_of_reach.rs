//! Finds the share and Streams groups where there are no direct connections to read them.
//!
//! librdkafka leaves them out of its listing, and their topics would then seem to have no readers. Its
//! older call lists every group, and describes those that are not classic as dead.

use std::time::{Duration, Instant};

use partwise_core::model::Name;

use super::context::{Sampling, broker_timeout};
use super::failures::Cause;
use crate::kafka::clock::Deadline;

/// That call describes every group of the cluster, so it is made rarely.
const EVERY: Duration = Duration::from_secs(300);

impl Sampling<'_> {
    pub(super) fn groups_out_of_reach(&mut self, deadline: Deadline) -> Vec<Name> {
        if matches!(self.client.direct, Some(Ok(_))) {
            return Vec::new();
        }
        let is_due = self.catalog.out_of_reach_read.is_none_or(|read| read.elapsed() >= EVERY);
        if is_due && self.healthy_brokers().len() == self.catalog.brokers.len() {
            self.catalog.out_of_reach_read = Some(Instant::now());
            let limit = broker_timeout(self.policy).min(deadline.left()) / 2;
            if let Some(all) =
                self.client.call(deadline, move |handle| handle.classic_groups(limit))
            {
                let others = all.iter().filter(|group| group.state == "Dead");
                self.catalog.out_of_reach = others.map(|group| group.name.into()).collect();
            }
        }
        let (groups, policy) = (&self.catalog.groups, self.policy);
        self.catalog
            .out_of_reach
            .retain(|name| policy.includes_group(name) && !groups.contains_key(name));
        for name in &self.catalog.out_of_reach {
            self.failures.add_named("group", name, Cause::NeedsDirectReads);
        }
        self.catalog.out_of_reach.clone()
    }
}
