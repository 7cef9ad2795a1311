//! x
mod forecast;
