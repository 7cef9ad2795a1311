//! Reads the user's Prometheus: the offsets that a lag exporter left there, and applications' own metrics.
//!
//! [`api`] sends queries, which [`promql`] builds, and `reply` judges what comes back. [`exporter`]
//! knows each exporter's series, and [`discover`] finds out which are there. [`offsets`] reads them,
//! `excursions` takes out readings that later ones refute, and `samples` turns the rest into the
//! samples that partwise would have taken. [`clients`] reads the applications' metrics.

pub mod api;
pub mod clients;
mod clusters;
pub mod discover;
mod excursions;
pub mod exporter;
pub mod offsets;
pub mod promql;
mod reply;
mod samples;
pub mod series;
mod settings;

pub use self::settings::PrometheusSettings;
