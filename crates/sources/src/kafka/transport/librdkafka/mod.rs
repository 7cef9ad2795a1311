//! The transport through librdkafka, by the calls that rdkafka's safe API lacks. This is the
//! crate's only `unsafe` code.
#![allow(unsafe_code)]

pub mod code;
pub mod fetch;
pub mod handle;
pub mod listing;
mod pointer;
pub mod queue;
mod reply;
