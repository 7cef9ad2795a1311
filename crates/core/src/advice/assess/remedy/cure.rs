//! The cheaper cure for a shortage: a faster consumer. It is also the only one that can be undone.

use crate::advice::assess::Subscription;
use crate::model::time::Seconds;
use crate::sizing::Factors;

/// A time for a message at which a group's work would fit.
#[derive(Debug, Clone, Copy)]
pub struct Cure {
    /// What a message takes, and what it may take.
    pub now: Seconds,
    pub seconds: Seconds,
    /// What that follows from: workers with even shares, their headroom, and messages a second.
    pub workers: f64,
    pub factors: Factors,
    pub rate: f64,
}

impl Cure {
    /// For so many workers with even shares. `None` if the work fits already, or has no one time.
    pub fn new(subscription: &Subscription, workers: f64) -> Option<Cure> {
        let need = subscription.need()?;
        let rate = need.messages_per_second?;
        let now = need.processing_seconds?;
        let factors = subscription.demand.factors;
        let exact = workers * factors.load_factor * factors.failure_tolerance / rate;
        // Rounded down to what is printed, so that the figure as it stands is enough.
        let step = if exact < 1.0 { 10_f64.powf(exact.log10().floor() - 2.0) } else { 0.1 };
        let seconds = (exact / step + 1e-9).floor() * step;
        (seconds > 0.0 && exact < now).then_some(Cure { now, seconds, workers, factors, rate })
    }
}
