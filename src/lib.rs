//! partwise tells how many partitions and consumers each Kafka topic needs, from offsets alone.
//!
//! The product is the `partwise` binary. This library holds its commands, settings, daemon and output,
//! and `crates/` the rest. `docs/architecture.md` explains the modules.

mod cli;
mod config;
mod daemon;
mod import;
mod output;
mod schemas;

/// Runs the command that the process's arguments name, and returns its exit code.
#[must_use]
pub fn main() -> std::process::ExitCode {
    cli::main()
}
