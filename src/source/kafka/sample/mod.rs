//! One sample, step by step: brokers and topics, groups and their commits, end offsets, the rest.
//!
//! The `ReadPlan` says what is due. Racks and topic ids are not in it: they are metadata, which is
//! cached and read again when it may have changed.

mod catalog;
mod cluster;
mod context;
mod failures;
mod groups;
mod out_of_reach;
mod records;
mod share;
mod topics;

use std::time::Instant;

pub use self::catalog::Catalog;
use self::cluster::GroupListings;
pub use self::context::{Sampling, broker_timeout};
use super::clock::Clock;
use crate::model::observation::Sample;

/// The share of the time left that groups may take. The rest is kept for the end offsets, without
/// which theirs are of no use.
const GROUPS_SHARE: f64 = 0.65;

/// Why there is no sample.
pub enum Refusal {
    Unreachable(String),
    TooLarge(String),
}

impl Sampling<'_> {
    /// `connected` says that the client already knows the catalog's brokers.
    pub fn run(mut self, connected: bool) -> Result<Sample, Refusal> {
        self.catalog.groups.values_mut().for_each(|group| group.listed = false);
        let mut listings = GroupListings::default();
        let metadata = self.discover(&mut listings, connected).map_err(Refusal::Unreachable)?;
        let complete = self.update_catalog(metadata, &listings).map_err(Refusal::TooLarge)?;

        let groups_deadline = self.deadline.within(self.deadline.left().mul_f64(GROUPS_SHARE));
        let (mut groups, share_lags) = self.read_groups(listings.groups, groups_deadline);
        let mut topics = self.read_end_offsets();
        let finished = Instant::now();
        self.catalog.share_progress.advance(share_lags, &mut groups, &topics);
        self.read_what_is_due(&mut topics);
        self.read_racks();
        self.read_records(&mut topics);

        Ok(Sample {
            time: self.clock.time(finished),
            uptime: Some(Clock::uptime(finished)),
            duration: Some(self.clock.started.elapsed().as_secs_f64()),
            cluster_id: self.client.handle.cluster_id(),
            brokers: self.catalog.brokers.clone(),
            topics,
            groups,
            groups_incomplete: !complete,
            errors: self.failures.lines().map(|line| self.settings.redact(&line)).collect(),
        })
    }
}
