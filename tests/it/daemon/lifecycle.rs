//! Starting without Kafka, reloading, stopping, and what systemd hears of it.

use std::fs;
use std::os::unix::net::UnixDatagram;

use serde_json::Value;
use tempfile::TempDir;

use super::{DeafBroker, run_on_kafka, watching};
use crate::support::kafka::Cluster;
use crate::support::partwise::{Daemon, PATIENCE, poll, topic};

#[test]
fn without_kafka_it_keeps_serving_says_why_and_tries_again() {
    let broker = DeafBroker::new();
    let mut daemon = broker.daemon("log.format = 'json'");
    let tried = poll(PATIENCE, || {
        daemon.metric("sample_errors_total", &[]).filter(|&errors| errors >= 3.0)
    });
    assert!(tried.is_some(), "{}", daemon.log());
    assert_eq!(daemon.metric("sampling_stale", &[]), Some(1.0));
    assert_eq!(daemon.metric("last_sample_timestamp_seconds", &[]), None);
    assert_eq!((daemon.get("/healthz").0, daemon.get("/").0), (200, 200));
    let (status, cause) = daemon.get("/readyz");
    assert!(status == 503 && cause.contains("no broker"), "{status} {cause}");
    assert!(daemon.review()["sampling"]["last_error"].as_str().unwrap().contains("no broker"));

    assert!(daemon.stop().success());
    let lines: Vec<Value> =
        daemon.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        lines.iter().any(|line| line["level"] == "WARN" && line["cause"].is_string()),
        "{lines:?}"
    );
}

#[test]
fn a_sample_that_hangs_holds_up_neither_requests_nor_the_stop() {
    let broker = DeafBroker::new();
    let mut command = broker.command(&["run"]);
    command.env("PARTWISE_SAMPLING__TIMEOUT", "1h");
    let mut daemon = Daemon::start(command, "");
    assert_eq!(daemon.review()["sampling"]["stale"], true);
    assert_eq!(daemon.metric("samples_total", &[]), Some(0.0));
    assert!(daemon.stop().success(), "{}", daemon.log());
}

#[test]
fn systemd_hears_of_the_start_the_watchdog_a_reload_and_the_stop() {
    let (broker, dir) = (DeafBroker::new(), TempDir::new().unwrap());
    let systemd = UnixDatagram::bind(dir.path().join("notify")).unwrap();
    systemd.set_read_timeout(Some(PATIENCE)).unwrap();
    let hear = |start: &str| loop {
        let mut buffer = [0; 256];
        let length = systemd.recv(&mut buffer).unwrap_or_else(|_| panic!("never heard {start}"));
        let message = String::from_utf8_lossy(&buffer[..length]).into_owned();
        if message.starts_with(start) {
            break message;
        }
        assert_eq!(message, "WATCHDOG=1\n");
    };
    let mut command = broker.command(&["run"]);
    command.env("NOTIFY_SOCKET", dir.path().join("notify")).env("WATCHDOG_USEC", "3000000");
    command.env("STATE_DIRECTORY", dir.path().join("state"));
    let mut daemon = Daemon::start(command, "");
    hear("READY=1");
    hear("WATCHDOG=1");
    hear("WATCHDOG=1");
    daemon.signal("HUP");
    assert!(hear("RELOADING=1").contains("MONOTONIC_USEC="));
    hear("READY=1");
    assert!(daemon.stop().success());
    hear("STOPPING=1");
    assert!(dir.path().join("state/partwise.lock").exists());
}

mod live {
    use super::*;

    #[test]
    fn a_reload_keeps_the_history_and_a_bad_file_changes_nothing() {
        let kafka = Cluster::shared();
        kafka.create_topic("reload-first", 1, 1);
        kafka.create_topic("reload-second", 1, 1);
        let mut daemon = run_on_kafka(&[], &watching("reload-first", "500ms"));
        let has_rate =
            |review: &Value| topic(review, "reload-first")["messages_per_second"].is_number();
        daemon.wait_for("a rate", PATIENCE, has_rate);

        fs::write(daemon.config_file(), "[advice]\nload_factor = 7").unwrap();
        daemon.signal("HUP");
        assert!(daemon.wait_for_log("the reload failed").contains("advice.load_factor"));
        assert_eq!(daemon.metric("config_last_reload_successful", &[]), Some(0.0));
        assert_eq!(daemon.metric("sample_interval_seconds", &[]), Some(0.5));

        fs::write(daemon.config_file(), "").unwrap();
        daemon.signal("HUP");
        daemon.wait_for_log("the config file is empty");

        let rule = "[[topics]]\nmatch = '.*'\nowner = 'web'";
        fs::write(daemon.config_file(), watching("reload-", "400ms") + rule).unwrap();
        daemon.signal("HUP");
        let first = daemon.wait_for("the owner", PATIENCE, |review| {
            topic(review, "reload-first")["owner"] == "web"
        });
        assert!(has_rate(&first), "the history was lost: {first}");
        daemon.wait_for("the other topic", PATIENCE, |review| {
            topic(review, "reload-second")["owner"] == "web"
        });
        assert_eq!(daemon.metric("config_last_reload_successful", &[]), Some(1.0));
        assert!(daemon.stop().success());
    }

    #[test]
    fn a_sample_that_overruns_is_counted_and_logged() {
        let kafka = Cluster::shared();
        let mut daemon = run_on_kafka(&[], &watching("overrun", "10ms"));
        daemon.wait_until_ready();
        // Pausing the daemon in mid-sample is as good as a slow broker, and leaves the shared one alone.
        let overran = poll(PATIENCE, || {
            daemon.signal("STOP");
            std::thread::sleep(std::time::Duration::from_millis(50));
            daemon.signal("CONT");
            daemon.metric("sample_overruns_total", &[]).filter(|&count| count > 0.0)
        });
        assert!(overran.is_some(), "{}", daemon.log());
        assert!(daemon.wait_for_log("overran").contains("delays the next"));
        assert_eq!(daemon.metric("cluster_info", &[("cluster_id", kafka.id())]), Some(1.0));
    }
}
