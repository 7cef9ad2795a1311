//! Remembers when partwise was not watching, so that an import can fill that in.

use crate::model::time::{MINUTE, Seconds, Time};

/// A shorter gap is not worth an import.
const GAP: Seconds = 10.0 * MINUTE;

/// The wall times between which there are gaps that no import has been asked about.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Missed(pub Option<(Time, Time)>);

/// At first, that is all the time before partwise began.
impl Default for Missed {
    fn default() -> Self {
        Missed(Some(Default::default()))
    }
}

impl Missed {
    /// Takes the wall times of two samples in a row.
    pub fn note(&mut self, last: Option<Time>, next: Time) {
        if let Some(last) = last.filter(|last| next - *last > GAP) {
            self.0 = Some((self.0.map_or(last, |(from, _)| from.min(last)), next));
        }
    }
}
