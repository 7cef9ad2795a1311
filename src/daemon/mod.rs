//! The long-running process: the sampling loop, the HTTP server and the state file.

pub mod client;
pub mod logging;
