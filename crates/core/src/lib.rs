//! The middle of partwise: observations in, reviews out, with no clock, socket, file or async.
//!
//! The modules stand in the order in which data flows through them, and `pipeline` puts them together.
//! `docs/architecture.md` explains each.

pub mod model;
pub mod sizing;
pub mod source;

pub mod history;

pub mod cost;

mod facts;
pub mod resizes;

pub mod advice;
pub mod reassign;
mod scaling;
mod schedule;

pub mod pipeline;
pub mod state;
