//! A seeded simulation of producers, members and commits.
