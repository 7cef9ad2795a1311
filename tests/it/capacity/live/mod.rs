//! The page in Chromium, and the advice carried out on real brokers.

mod browser;
mod cluster;
mod habits;
mod page;
mod retire;
