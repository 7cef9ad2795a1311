//! `partwise` against real brokers: what it reads, what it advises, and what faults do to it.

mod advice;
mod faults;
mod kinds;
mod sampling;
mod situations;
mod watch;
