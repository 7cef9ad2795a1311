//! What every part of the history needs in order to take in a sample.

use super::clock::Tick;
use crate::model::policy::Policy;
use crate::model::time::Seconds;

pub struct SampleContext<'a> {
    pub tick: Tick,
    pub policy: &'a Policy,
    /// `advice.peak_window`.
    pub window: Seconds,
    /// `sampling.interval`.
    pub interval: Seconds,
}
