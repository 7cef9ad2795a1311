//! Stories of clusters, and what the capacity review says of them.

mod brokers;
mod counts;
mod cures;
mod forecast;
mod load;
mod savings;
mod services;
mod topics;
mod worst;

use crate::advice::story::{Story, TODAY, kinds};
