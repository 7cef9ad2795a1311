//! The cheaper cure for a shortage: a faster consumer. It is also the only one that can be undone.

use crate::model::review::{GroupReview, Need, Sizing};
use crate::model::time::Seconds;
use crate::model::units::{counted, duration, number};

/// A time for a message at which a group's work would fit.
pub struct Cure {
    pub seconds: Seconds,
    /// `get 20 ms down to 13.9 ms`.
    pub what: String,
    /// `3 × 0.8 × 0.99 / 170 a second`.
    pub steps: String,
}

impl Cure {
    /// For so many workers with even shares. `None` if the work fits already, or has no one time.
    pub fn new(need: &Need, workers: f64, sizing: &Sizing) -> Option<Cure> {
        let (rate, now) = need.messages_per_second.zip(need.processing_seconds)?;
        let (load, up) = (sizing.load_factor, sizing.failure_tolerance);
        let exact = workers * load * up / rate;
        // Rounded down to what is printed, so that the figure as it stands is enough.
        let step = if exact < 1.0 { 10_f64.powf(exact.log10().floor() - 2.0) } else { 0.1 };
        let seconds = (exact / step + 1e-9).floor() * step;
        (seconds > 0.0 && exact < now).then(|| Cure {
            seconds,
            what: format!("get {} down to {}", duration(now), duration(seconds)),
            steps: format!("{} × {load} × {up} / {} a second", number(workers), number(rate)),
        })
    }

    /// A sentence that says what would then be enough.
    pub fn sentence(&self, enough: &str) -> String {
        format!(" At {} a message ({}), {enough} would do.", duration(self.seconds), self.steps)
    }
}

/// `billing needs 5 consumers`, or partitions for a group that works on them side by side.
pub fn needs(group: &GroupReview) -> String {
    let least =
        if group.need.as_ref().is_some_and(|need| need.at_least) { "at least " } else { "" };
    match group.required_consumers {
        Some(count) => format!("{} needs {least}{}", group.group, counted(count, "consumer")),
        None => format!("{} needs more partitions", group.group),
    }
}
