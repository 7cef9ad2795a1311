//! A seeded simulation of producers, members and commits.
//!
//! Time runs from one look at the cluster to the next. Producers fill the logs up to the look, and
//! then each worker gets through what it can. What no look could tell apart is done in one piece,
//! so the cost follows the looks and the producers' batches, not the messages.
#![cfg_attr(
    not(test),
    allow(dead_code, reason = "the demo has no use for some of the cases that tests need")
)]

mod cluster;
pub mod demo;
mod group;
mod log;
mod random;
mod spec;
mod topic;
mod traffic;
mod worker;

pub use cluster::Cluster;
#[cfg(test)]
pub use {random::Random, spec::*, traffic::*};
