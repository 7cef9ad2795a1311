//! Loads and checks the layered config.
