//! The daemon reads Prometheus beside a real broker.

use std::fmt::Write;
use std::net::TcpListener;
use std::time::{SystemTime, UNIX_EPOCH};

use tempfile::TempDir;

use super::error;
use super::history::DAY;
use super::store::Blocks;
use crate::support::kafka::{Cluster, eventually};
use crate::support::partwise::{Daemon, PATIENCE, command, run, topic, written_so_far};
use crate::support::workload::{commit, produce};

fn config(name: &str, prometheus: &str) -> String {
    format!(
        "prometheus.url = '{prometheus}'\nadvice.interval = '200ms'\n[sampling]\n\
         interval = '200ms'\ntimeout = '30s'\ninclude_topics = ['{name}']\ninclude_groups = ['{name}']"
    )
}

/// Four days of a message a minute up to now, and a consumer that is a quarter busy around now.
fn series(name: &str) -> String {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let mut text = String::new();
    for (offset, time) in (now - 4 * DAY..now).step_by(60).enumerate() {
        let labels = format!(r#"topic="{name}",partition="0""#);
        writeln!(text, "kafka_topic_partition_current_offset{{{labels}}} {offset} {time}").unwrap();
    }
    for time in (now - 600..now + 600).step_by(30) {
        let labels = format!(r#"client_id="consumer-{name}-1""#);
        let waited = 750_000_000 * (time + 600 - now);
        writeln!(text, "kafka_consumer_io_wait_time_ns_total{{{labels}}} {waited} {time}").unwrap();
    }
    text
}

#[test]
fn history_and_client_metrics_come_in_the_background_and_go_into_the_trace() {
    let (kafka, name, dir) = (Cluster::shared(), "has-a-past", TempDir::new().unwrap());
    kafka.create_topic(name, 1, 1);
    produce(kafka, name, 0, 4 * 24 * 60, None);
    commit(kafka, name, name, &[(0, 4 * 24 * 60)]);
    let blocks = Blocks::of([series(name)]);
    let prometheus = blocks.serve(&[], &[]);
    let trace = dir.path().join("trace.jsonl");
    let trace = trace.to_str().unwrap();
    let start = command(&["run", "--bootstrap-servers", &kafka.bootstrap(), "--record", trace]);
    let mut daemon = Daemon::start(start, &config(name, &prometheus.address));

    let review = daemon.wait_for("a recurring peak", PATIENCE, |review| {
        topic(review, name)["peak_provisional"] == false
    });
    let peak = &topic(&review, name)["peak_messages_per_second"];
    assert!(error(peak, &(1.0 / 60.0).into()) < 0.05, "{peak}");
    assert!(review["imported_days"][0].as_str() < review["imported_days"][1].as_str(), "{review}");
    let reading = eventually("client metrics", || {
        written_so_far(trace).into_iter().find(|line| line["kind"] == "client_metrics")
    });
    let usage = &reading["groups"][name][0];
    assert!(usage["metric"] == "io_wait" && usage["threads"] == 1, "{reading}");
    // Prometheus extrapolates a rate, whose last digits vary with the moment of the query.
    assert!(error(&usage["busy"], &0.25.into()) < 1e-9, "{reading}");
    assert_eq!(daemon.metric("prometheus_errors_total", &[]), Some(0.0), "{}", daemon.log());
    assert!(daemon.stop().success());
    let config = daemon.config_file();
    let replayed =
        run(&["replay", trace, "--format", "json", "--config", config.to_str().unwrap()]);
    assert_eq!(&topic(&replayed.json(), name)["peak_messages_per_second"], peak);
}

#[test]
fn samples_go_on_while_prometheus_hangs_and_after_it_has_gone() {
    let (kafka, name) = (Cluster::shared(), "has-no-past");
    kafka.create_topic(name, 1, 1);
    let deaf = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = config(name, &deaf.local_addr().unwrap().to_string());
    let mut daemon =
        Daemon::run(&kafka.bootstrap(), &format!("prometheus.timeout = '1h'\n{config}"));
    daemon.wait_until_ready();
    let samples = |daemon: &Daemon| daemon.metric("samples_total", &[]).unwrap();
    let before = samples(&daemon);
    eventually("more samples", || (samples(&daemon) > before + 5.0).then_some(()));
    assert_eq!(daemon.metric("prometheus_errors_total", &[]), Some(0.0));

    drop(deaf);
    assert!(daemon.wait_for_log("cannot read history from Prometheus").contains("no answer"));
    eventually("the error to be counted", || {
        (daemon.metric("prometheus_errors_total", &[]) >= Some(1.0)).then_some(())
    });
}
