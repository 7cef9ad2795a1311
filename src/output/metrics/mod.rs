//! The review as Prometheus metrics.
//!
//! Each scrape is written straight from the review, in pieces. Nothing is registered or cached, so
//! a series that the review lacks is gone, and a large cluster costs no second copy in memory.

mod attention;
mod capacity;
mod daemon;
mod disks;
mod family;
mod groups;
mod kafka_exporter;
mod process;
mod savings;
mod scaling;
#[cfg(test)]
mod tests;
mod topics;

use std::io::{self, Write};

use partwise_core::model::review::Review;

pub use self::daemon::DaemonStats;
use self::family::{Family, Series};
pub use self::kafka_exporter::LatestOffsets;

const PREFIX: &str = "partwise_";

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// What one scrape shows.
#[derive(Debug, Clone, Copy)]
pub struct Scrape<'a> {
    pub review: &'a Review,
    pub stats: &'a DaemonStats,
    pub per_partition: bool,
}

/// Every metric, under the headings of `docs/metrics.md`.
const SECTIONS: [(&str, &[Family]); 8] = [
    ("Topics", topics::FAMILIES),
    ("Groups", groups::FAMILIES),
    ("Troubles, and what is accepted", attention::FAMILIES),
    ("Autoscaling", scaling::FAMILIES),
    ("Capacity", capacity::FAMILIES),
    ("Savings", savings::FAMILIES),
    ("Disks", disks::FAMILIES),
    ("The daemon", daemon::FAMILIES),
];

/// Writes the Prometheus text format.
pub fn write(scrape: &Scrape<'_>, output: &mut dyn Write) -> io::Result<()> {
    let mut series = Series::new(output);
    for family in SECTIONS.iter().flat_map(|(_, families)| *families) {
        series.write_family(PREFIX, family, scrape)?;
    }
    for family in kafka_exporter::FAMILIES {
        series.write_family(kafka_exporter::PREFIX, family, scrape)?;
    }
    series.finish()?;
    process::write(output)
}
