//! Decides what to read next: dead groups rarely, doubtful ones closely.

mod probe;
mod sample;

pub use self::probe::next_probe;
pub use self::sample::read_plan;
