//! Remembers what was observed, in bounded memory.
