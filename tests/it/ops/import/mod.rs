//! `partwise import`, and the daemon's reads of Prometheus, against real servers.

mod cases;
mod clients;
mod daemon;
mod exporters;
mod faults;
mod fleet;
mod history;
mod logins;
mod second_thoughts;
mod store;
mod weeks;

use std::time::{Duration, UNIX_EPOCH};

use serde_json::Value;

use crate::support::partwise::{Outcome, run};

/// `partwise import` as JSON, up to `to` in seconds since the epoch.
fn import(url: &str, to: u64, more: &[&str]) -> Outcome {
    let to = humantime::format_rfc3339(UNIX_EPOCH + Duration::from_secs(to)).to_string();
    run(&[&["import", "--prometheus", url, "--to", &to, "--format", "json"], more].concat())
}

fn topics(review: &Value) -> &[Value] {
    review["topics"].as_array().expect("a review has topics")
}

/// How far a figure is off, as a share of the right one.
#[track_caller]
fn error(figure: &Value, right: &Value) -> f64 {
    let number = |value: &Value| value.as_f64().expect("the figure is known");
    (number(figure) / number(right) - 1.0).abs()
}
