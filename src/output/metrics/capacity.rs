//! The metrics of the capacity review.

use super::family::Family;

pub const FAMILIES: &[Family] =
    &[Family::single("brokers", "The number of brokers that advice is aligned to.", |scrape| {
        scrape.review.brokers.map(f64::from)
    })];
