//! Decides what to read next: dead groups rarely, doubtful ones closely.
//!
//! Each half keeps its own state, none of which is saved: after a restart everything is due.

mod batch;
mod probe;
mod sample;

pub use self::probe::ProbeSchedule;
pub use self::sample::SampleSchedule;
