//! A seeded simulation of producers, members and commits.
//!
//! Time runs from one look at the cluster to the next. Producers fill the logs up to the look, and
//! then each worker gets through what it can. What no look could tell apart is done in one piece,
//! so the cost follows the looks and the producers' batches, not the messages.

mod cluster;
pub mod demo;
mod group;
mod log;
mod random;
#[cfg(feature = "test-support")]
pub mod score;
mod spec;
pub mod timeline;
mod topic;
pub mod trace;
mod traffic;
pub mod watch;
pub mod weeks;
mod worker;

pub use cluster::Cluster;
pub use {random::Random, spec::*, traffic::*};
