//! The routes, and what a client may cost.

use std::collections::BTreeSet;
use std::io::{Read, Write};

use flate2::read::GzDecoder;
use serde_json::Value;

use super::{DeafBroker, connect, exchange};
use crate::support::partwise::{Daemon, command, run};
use crate::support::prometheus::promtool;

fn demo() -> Daemon {
    Daemon::start(command(&["demo"]), "metrics.per_partition = true")
}

#[test]
fn the_demo_serves_every_status_from_its_first_answer() {
    let demo = demo();
    let metrics = demo.metrics();
    let statuses = metrics.lines().filter(|line| line.starts_with("partwise_topic_status"));
    let statuses: BTreeSet<_> = statuses.filter_map(|line| line.rsplit('"').nth(1)).collect();
    let all = "learning under_partitioned needs_consumers skewed lagging unproven idle over_partitioned ok";
    assert_eq!(statuses, all.split(' ').collect());
    assert_eq!(demo.metric("cluster_info", &[("simulated", "true")]), Some(1.0));
    assert!(
        metrics.contains("partwise_partition_lag_messages{")
            && metrics.contains("\nprocess_cpu_seconds_total ")
    );

    let series: Vec<_> = metrics.lines().filter(|line| !line.starts_with('#')).collect();
    let distinct: BTreeSet<_> =
        series.iter().map(|line| line.rsplit_once(' ').unwrap().0).collect();
    assert_eq!(distinct.len(), series.len(), "a series comes twice");
}

#[test]
fn the_review_and_the_page_answer_a_what_if_and_keep_nothing_of_it() {
    let demo = demo();
    let (status, body) = demo.get("/api/v1/review?growth=50&brokers=7&topics=");
    let asked: Value = serde_json::from_str(&body).unwrap();
    assert_eq!(
        (status, &asked["brokers"], &asked["what_if"]["factors"][0]["growth"]),
        (200, &7.into(), &50.0.into())
    );
    let short = |review: &Value| {
        review["topics"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|topic| topic["status"] == "under_partitioned")
            .count()
    };
    let plain = demo.review();
    assert!(short(&asked) > short(&plain) && plain["what_if"]["factors"][0].is_null());

    let (head, page) = exchange(connect(&demo), "GET /?growth=2", "");
    assert!(
        head.contains(" 200 ")
            && head.contains("text/html")
            && head.contains("content-security-policy")
    );
    assert!(String::from_utf8(page).unwrap().contains("</html>"));
    for query in ["brokers=0", "growth=-1", "topics=(", "growth=3&topics=nothing"] {
        let (status, body) = demo.get(&format!("/api/v1/review?{query}"));
        assert_eq!((status, body.lines().count()), (400, 1), "{query}: {body}");
        let (status, page) = demo.get(&format!("/?{query}"));
        assert!(status == 400 && page.contains("This is the real review."), "{query}");
        assert!(!page.contains("times the traffic"), "{query}");
    }
}

#[test]
fn the_daemon_narrows_the_review_and_refuses_a_parameter_or_a_name_that_it_does_not_know() {
    let demo = demo();
    let whole = demo.review();
    let group = whole["groups"][0]["group"].as_str().unwrap();
    let (status, body) = demo.get(&format!("/api/v1/review?group={group}"));
    let narrowed: Value = serde_json::from_str(&body).unwrap();
    let topics = narrowed["topics"].as_array().unwrap();
    assert!(status == 200 && !topics.is_empty());
    for topic in topics {
        assert_eq!(
            Vec::from_iter(topic["groups"].as_array().unwrap().iter().map(|it| &it["group"])),
            [group]
        );
    }
    assert_eq!(
        demo.review()["groups"].as_array().unwrap().len(),
        whole["groups"].as_array().unwrap().len()
    );

    for (query, cause) in
        [("groups=a", "no parameter"), ("owner=nobody", "no owner"), ("status=fine", "not one of")]
    {
        for path in ["/api/v1/review", "/"] {
            let (status, body) = demo.get(&format!("{path}?{query}"));
            assert!(status == 400 && body.contains(cause), "{path}?{query}: {status}");
        }
    }
}

#[test]
fn it_answers_get_and_head_on_its_routes_and_compresses_when_asked() {
    let broker = DeafBroker::new();
    let daemon = broker.daemon("");
    let ask = |line, headers| exchange(connect(&daemon), line, headers);
    assert!(ask("GET /nothing", "").0.contains(" 404 "));
    assert!(ask("POST /metrics", "").0.contains("allow: GET, HEAD"));
    let (head, body) = ask("HEAD /metrics", "");
    assert!(head.contains(" 200 ") && head.contains("version=0.0.4") && body.is_empty(), "{head}");

    let (head, body) = ask("GET /metrics", "Accept-Encoding: br, GZIP;q=0.5\r\n");
    let mut text = String::new();
    GzDecoder::new(body.as_slice()).read_to_string(&mut text).unwrap();
    assert!(head.contains("content-encoding: gzip") && text.contains("partwise_build_info"));
    assert!(!ask("GET /metrics", "Accept-Encoding: gzip;q=0\r\n").0.contains("content-encoding"));
}

#[test]
fn huge_headers_are_refused() {
    let broker = DeafBroker::new();
    let daemon = broker.daemon("");
    let with_cookie = |bytes| {
        exchange(connect(&daemon), "GET /healthz", &format!("Cookie: {}\r\n", "x".repeat(bytes))).0
    };
    assert!(with_cookie(16 << 10).contains(" 200 "));
    assert!(!with_cookie(40 << 10).contains(" 200 "));
    assert_eq!(daemon.get("/healthz").0, 200);
}

#[test]
fn held_connections_give_way_to_a_health_check_the_oldest_first() {
    let broker = DeafBroker::new();
    let mut daemon = broker.daemon("[http]\nmax_connections = 2\ntimeout = '1h'");
    let [mut oldest, newer] = [connect(&daemon), connect(&daemon)];
    assert!(exchange(connect(&daemon), "GET /healthz", "").0.contains(" 200 "));
    daemon.wait_for_log("http.max_connections");
    assert_eq!(oldest.read(&mut [0]).unwrap(), 0);
    assert!(exchange(newer, "GET /healthz", "").0.contains(" 200 "));
}

#[test]
fn a_client_that_stalls_while_asking_or_reading_loses_its_place() {
    let broker = DeafBroker::new();
    let mut daemon = broker.daemon("log.level = 'debug'\nhttp.timeout = '2s'");
    let mut asking = connect(&daemon);
    asking.write_all(b"GET /metrics HTTP/1.1\r\nHost: ").unwrap();
    // More answers than the sockets' buffers hold, none of which is read.
    let mut reading = connect(&daemon);
    let writer = std::thread::spawn(move || {
        while reading.write_all(b"GET /metrics HTTP/1.1\r\nHost: partwise\r\n\r\n").is_ok() {}
    });
    asking.read_to_end(&mut Vec::new()).expect("the daemon closes the connection");
    daemon.wait_for_log("timed out");
    writer.join().unwrap();
}

#[test]
fn health_tells_alive_from_ready() {
    let broker = DeafBroker::new();
    let daemon = broker.daemon("");
    assert_eq!(run(&["health", "--listen", &daemon.address]).success(), "ok\n");
    run(&["health", "--ready", "--listen", &daemon.address])
        .refused(1, "no fresh sample from Kafka");
}

mod live {
    use super::*;

    #[test]
    fn promtool_finds_no_fault_in_the_demos_metrics() {
        assert_eq!(promtool(&["check", "metrics"], &demo().metrics()), "");
    }
}
