//! Tests of the config as people write it.
