//! Evidence from backlogs: a worker that had work waiting throughout a span was busy throughout it,
//! so the processing time is the span's seconds over the messages done.

mod detect;
mod measure;
mod mixed;
mod swings;
mod total;

pub use self::detect::{BacklogDetector, BusyPeriods, Pace};
pub use self::measure::{latest_mix, measure, usable};
pub use self::total::BusyTotal;
