//! `partwise` against real brokers: what it reads, what it advises, and what faults do to it.

mod advice;
mod autoscaling;
mod disguised;
mod disks;
mod faults;
mod kafka_exporter;
mod kinds;
mod quota;
mod sampling;
mod situations;
mod steps;
mod watch;
