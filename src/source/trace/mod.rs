//! Reads and writes traces.
