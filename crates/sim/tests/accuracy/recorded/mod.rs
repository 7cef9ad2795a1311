//! Recordings of real consumers, held against what those measured themselves.

mod causes;
mod fleet;
mod probes;
mod traces;
