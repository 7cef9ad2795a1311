//! Reads the user's Prometheus: the offsets that a lag exporter left there, and applications' own metrics.
//!
//! [`api`] sends queries, which [`promql`] builds. [`exporter`] knows each exporter's series, and
//! [`discover`] finds out which one is there. [`offsets`] reads its series, and [`samples`] turns
//! them into the samples that partwise would have taken. [`clients`] reads the applications' metrics.

pub mod api;
pub mod clients;
mod clusters;
pub mod discover;
pub mod exporter;
pub mod offsets;
pub mod promql;
mod samples;
pub mod series;
mod settings;

pub use self::settings::PrometheusSettings;
