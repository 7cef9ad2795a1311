//! Tests of the `partwise` binary as its users run it, against real servers on loopback.
//!
//! A test that needs Kafka, Prometheus or Chromium lies in a module called `live` or `ops`, at any
//! depth. `tools/test --quick` runs the others.

mod capacity;
mod daemon;
mod live;
mod ops;
mod support;
