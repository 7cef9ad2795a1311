//! An unbroken span in which one worker had work, beside the same number of others.
//!
//! Busy periods are cut, weighed and pooled to give the best processing time. A stint is the plain sum,
//! so that workers, and counts of workers, can be compared.

use super::split::Split;
use crate::cost::interval::CommitInterval;
use crate::cost::params::limit::{
    FEWEST_MESSAGES, LONGEST_STINT, SHORTEST_STINT, SHORTEST_STINT_WINDOWS, SIGMAS,
};
use crate::model::bounds::Bounds;
use crate::model::time::Seconds;

#[derive(Debug)]
pub struct Stint {
    pub span: CommitInterval,
    pub split: Split,
    /// For this much of it, the worker is known not to have been waiting on purpose.
    pub known_busy: Seconds,
}

impl Stint {
    /// Adds an interval with work to the stint that it follows on from, or else begins one with it.
    pub fn extended(stint: Option<Box<Stint>>, interval: CommitInterval) -> Box<Stint> {
        match stint {
            Some(mut stint)
                if stint.span.leads_into(&interval) && stint.span.seconds() < LONGEST_STINT =>
            {
                stint.span.extend(&interval);
                stint
            }
            _ => Box::new(Stint { span: interval, split: Split::default(), known_busy: 0.0 }),
        }
    }

    /// Whether it is long enough, and surely enough busy time, to go by.
    pub fn is_telling(&self, window: Seconds) -> bool {
        let span = &self.span;
        span.commits >= 2
            && 2.0 * self.known_busy >= span.seconds()
            && span.seconds() >= shortest_stint(window)
            && span.work.total() >= FEWEST_MESSAGES
    }

    /// Messages a second, of all its threads together.
    pub fn pace(&self) -> Bounds {
        pace_of_one(&[self]).times(self.span.threads.into())
    }
}

/// `window` is `advice.peak_window`.
pub fn shortest_stint(window: Seconds) -> Seconds {
    SHORTEST_STINT.min(SHORTEST_STINT_WINDOWS * window)
}

/// The messages a second of one busy thread, on average over the stints.
pub fn pace_of_one(stints: &[&Stint]) -> Bounds {
    let (mut messages, mut seconds, mut variance_of_seconds) = (0.0, 0.0, 0.0);
    for Stint { span, .. } in stints {
        let threads = f64::from(span.threads);
        messages += span.work.total();
        seconds += span.seconds() * threads;
        // The first and the last commit were each made at some moment within their slack.
        variance_of_seconds += (span.start_slack.hypot(span.end_slack) * threads).powi(2) / 12.0;
    }
    let margin = 1.0 + SIGMAS * (1.0 / messages + variance_of_seconds / seconds.powi(2)).sqrt();
    let pace = messages / seconds;
    Bounds::new(pace / margin, Some(pace), pace * margin)
}
