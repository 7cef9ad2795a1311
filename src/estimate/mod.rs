//! Turns history into facts.
