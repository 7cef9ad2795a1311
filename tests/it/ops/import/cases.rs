//! Series as real setups leave them: incomplete, from two exporters, or under other labels.
//!
//! Each file in tests/data/import comes from a queue model. It is JSON, with `start` and `step` in
//! seconds, and for each of `series` the change at each scrape, or null for no point.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs::File;

use flate2::read::GzDecoder;
use serde::Deserialize;
use serde_json::Value;

use super::import;
use super::store::Blocks;
use crate::support::partwise::topic;

#[derive(Deserialize)]
struct Scrapes {
    start: u64,
    step: u64,
    series: BTreeMap<String, Vec<Option<i64>>>,
}

/// The review of the topic `orders`.
fn orders(case: &str) -> Value {
    let path = format!("{}/tests/data/import/{case}.series.json.gz", env!("CARGO_MANIFEST_DIR"));
    let Scrapes { start, step, series } =
        serde_json::from_reader(GzDecoder::new(File::open(path).unwrap())).unwrap();
    let mut pieces: BTreeMap<u64, String> = BTreeMap::new();
    let mut end = start;
    for (name, changes) in series {
        let mut value = 0;
        for (time, change) in (start..).step_by(step as usize).zip(changes) {
            end = end.max(time + step);
            if let Some(change) = change {
                value += change;
                writeln!(
                    pieces.entry(time / Blocks::SECONDS).or_default(),
                    "{name} {value} {time}"
                )
                .unwrap();
            }
        }
    }
    let blocks = Blocks::of(pieces.into_values());
    let prometheus = blocks.serve(&[], &[]);
    topic(&import(&prometheus.address, end, &[]).json(), "orders").clone()
}

#[track_caller]
fn billing(orders: &Value) -> &Value {
    let groups = orders["groups"].as_array().unwrap();
    groups.iter().find(|group| group["group"] == "billing").unwrap_or_else(|| panic!("{orders}"))
}

fn peak(orders: &Value) -> f64 {
    orders["peak_messages_per_second"].as_f64().unwrap()
}

#[test]
fn an_overload_shows_in_lag_alone_across_two_exporters_and_under_a_renamed_label() {
    for case in ["lag-series-only", "msk-collector", "target-label-group"] {
        let orders = orders(case);
        assert_eq!(orders["status"], "under_partitioned", "{case}");
        assert_eq!(billing(&orders)["stalled"], false, "{case}");
    }
}

#[test]
fn a_dead_service_whose_series_went_with_its_members_has_stalled() {
    assert_eq!(billing(&orders("series-go-with-members"))["stalled"], true);
}

#[test]
fn a_broker_out_of_the_exporters_reach_takes_no_partition_and_no_peak_away() {
    let orders = orders("one-broker-unreached");
    assert_eq!((&orders["status"], &orders["recommended"]), (&"ok".into(), &3.into()));
    assert!((56.0..68.0).contains(&peak(&orders)), "{orders}");
}

#[test]
fn a_stuck_follower_does_not_lower_the_peak() {
    let peak = peak(&orders("stuck-follower"));
    assert!((51.0..62.0).contains(&peak), "{peak}");
}
