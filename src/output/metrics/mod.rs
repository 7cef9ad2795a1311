//! The review as Prometheus metrics.
