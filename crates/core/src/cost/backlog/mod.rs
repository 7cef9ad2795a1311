//! Evidence from backlogs: a worker that had work waiting throughout a span was busy throughout it,
//! so the cost is the span's seconds over the messages done.

mod detect;
mod measure;
mod swings;

pub use self::detect::{Backlog, BusyPeriods, Pace};
pub use self::measure::{Pool, latest_mix, measure, usable};
