//! Recordings of real consumers, held against what those measured themselves.

mod fleet;
mod probes;
mod traces;
