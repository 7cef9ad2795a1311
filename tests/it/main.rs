//! Tests of the `partwise` binary as its users run it, against real servers on loopback.
#![allow(dead_code)]

mod capacity;
mod daemon;
mod live;
mod ops;
mod support;
