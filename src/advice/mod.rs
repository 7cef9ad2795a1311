//! Turns facts into a review.

pub mod capacity;
