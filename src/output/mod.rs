//! Views of a review.

pub mod metrics;
pub mod report;
