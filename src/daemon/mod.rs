//! The loop that drives a source and serves its review.
