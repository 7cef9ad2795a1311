//! What the tests start and drive.

pub mod kafka;
pub mod partwise;
pub mod prometheus;
pub mod shell;
pub mod tier;
pub mod workload;
