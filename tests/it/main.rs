//! Tests of the `partwise` binary as its users run it, against real servers on loopback.

mod capacity;
mod daemon;
mod live;
mod ops;
mod support;
