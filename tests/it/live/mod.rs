//! Advice and faults on real brokers.
