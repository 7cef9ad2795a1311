//! Holds the pipeline's answers against a known truth, for the accuracy tests and `bench/accuracy`.

pub mod autoscaled;
mod autoscaler;
pub mod probed;
pub mod recording;
pub mod sweep;
