//! Evidence from probes: a worker that keeps up is seldom behind, but the busier it is, the longer
//! the queue that its commits leave behind.
//!
//! [`follow`] cuts a worker's reads into legs, from commit to commit, [`polls`] notes their size,
//! and [`timer`] dates them more closely. [`queue`] predicts when a given consumer would have made
//! each commit, [`search`] finds the consumers that predict them well, and
//! [`bounds`] says what their processing times have in common.

mod bounds;
mod follow;
mod polls;
mod queue;
mod search;
mod timer;

pub use self::bounds::ProbeFit;
