//! Judges the pipeline's answers against workloads whose truth is known.
//!
//! Recordings of real consumers are replayed, and simulated ones are watched as the daemon would
//! watch them. `docs/measurements.md` defines what counts as right, and `bench/accuracy` prints the figures.

mod bad_samples;
mod cases;
mod causes;
mod disks;
mod faults;
mod fidelity;
mod fooling;
mod groups;
mod obeyed;
mod recorded;
mod rests;
mod scaling;
mod spring;
mod stalls;
mod state;
mod sweep;
mod weeks;
