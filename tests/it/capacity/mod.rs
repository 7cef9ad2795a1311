//! The calculator and the capacity review.
