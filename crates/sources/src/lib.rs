//! What partwise reads from the outside world: a Kafka cluster, and the user's Prometheus.

pub mod io;
pub mod kafka;
pub mod prometheus;
