//! One sample, step by step: brokers and topics, groups and their commits, end offsets, the rest.
//!
//! The `ReadPlan` says what is due. Racks and topic ids are not in it: they are metadata, which is
//! cached and read again when it may have changed.

mod catalog;
mod cluster;
mod context;
mod disks;
mod failures;
mod groups;
mod idle_groups;
mod records;
mod settings;
mod share;
mod topics;

use std::time::Instant;

use partwise_core::model::observation::{Layouts, Sample};

pub use self::catalog::Catalog;
use self::cluster::GroupListings;
pub use self::context::{Sampling, broker_timeout};
pub use self::failures::Refusal;
use self::groups::GroupReads;
use super::clock::Clock;
use super::transport::ConnectionErrors;

/// The share of the time left that groups may take. The rest is kept for the end offsets, without
/// which theirs are of no use.
const GROUPS_SHARE: f64 = 0.65;

impl Sampling<'_> {
    /// `connected` says that the client already knows the catalog's brokers.
    pub fn run(mut self, connected: bool) -> Result<Sample, Refusal> {
        self.catalog.groups.values_mut().for_each(|group| group.listed = false);
        let mut listings = GroupListings::default();
        let metadata = self.discover(&mut listings, connected)?;
        let complete = self.update_catalog(metadata, &listings).map_err(Refusal::TooLarge)?;

        let groups_deadline = self.deadline.within(self.deadline.left().mul_f64(GROUPS_SHARE));
        let GroupReads { mut groups, share_lags } = self.read_groups(complete, groups_deadline);
        let mut topics = self.read_end_offsets();
        let finished = Instant::now();
        self.catalog.share_progress.advance(share_lags, &mut groups, &topics);
        // Sizes are compared with end offsets, so they follow them closely.
        let mut log_dirs = self.read_log_dirs();
        let hidden_topics_on = self.drop_hidden_topics(&mut log_dirs);
        self.read_what_is_due(&mut topics);
        self.read_racks();
        self.read_records(&mut topics);

        self.client.take_notices(self.settings, &mut ConnectionErrors::default());
        let (round_trip, throttled) = self.client.link.end_sample();
        let failures = std::mem::take(&mut self.failures);
        let errors = failures.lines(self.client.link.throttle().is_some());
        Ok(Sample {
            time: self.clock.time(finished),
            uptime: Some(Clock::uptime(finished)),
            duration: Some(self.clock.started.elapsed().as_secs_f64()),
            cluster_id: self.client.handle.cluster_id(),
            brokers: self.catalog.brokers.clone(),
            topics: topics.into_iter().collect(),
            other_topics: self.other_topics_if_due(),
            groups: groups.into_iter().collect(),
            groups_incomplete: !complete,
            log_dirs,
            hidden_topics_on,
            strict_min_in_sync: self.client.has_broker_before_3_7(),
            round_trip: round_trip.map(|time| time.as_secs_f64()),
            throttled: throttled.as_secs_f64(),
            errors: errors.map(|line| self.settings.redact(&line)).collect(),
        })
    }

    /// They may be many, and seldom change. So a sample has them when they do, and with the sizes.
    fn other_topics_if_due(&mut self) -> Option<Layouts> {
        let told = std::mem::replace(&mut self.catalog.other_topics_told, true);
        (!told || self.plan.log_dirs).then(|| self.catalog.other_topics.clone())
    }
}
