//! The alert rules: on made-up series, and all the way from a slow consumer to a receiver.

use std::fs;
use std::sync::mpsc;
use std::time::Duration;

use partwise_core::model::capacity::Urgency;
use partwise_core::model::concern::Concern;
use partwise_core::model::condition::ConditionKind;
use regex::Regex;
use serde_json::{Value, json};
use strum::VariantArray;

use super::web;
use crate::support::kafka::{Cluster, eventually};
use crate::support::partwise::Daemon;
use crate::support::prometheus::{Alertmanager, Prometheus, promtool, shipped, with_cluster_label};
use crate::support::workload::{Consumers, Traffic};

fn read(path: &str) -> String {
    fs::read_to_string(shipped(path)).unwrap()
}

/// What the first group of `pattern` captures in the rules.
fn in_rules(pattern: &str) -> Vec<String> {
    let rules = read("config/alerts.yml");
    Regex::new(pattern).unwrap().captures_iter(&rules).map(|found| found[1].to_owned()).collect()
}

#[test]
fn the_rules_pass_their_tests() {
    promtool(&["check", "config", "config/prometheus.yml"], "");
    promtool(&["check", "config", "--syntax-only", "deploy/compose-prometheus.yml"], "");
    promtool(&["check", "rules", "--lint-fatal", "config/alerts.yml"], "");
    promtool(&["test", "rules", "config/alerts.test.yml"], "");
}

#[test]
fn each_alert_is_tested_firing_and_quiet_and_has_its_section_of_the_runbook() {
    let (tests, runbook) = (read("config/alerts.test.yml"), read("docs/runbook.md"));
    let alerts = in_rules(r"- alert: (\w+)");
    let anchors: Vec<String> = alerts.iter().map(|alert| alert.to_lowercase()).collect();
    assert_eq!(in_rules(r"runbook_url: docs/runbook.md#(\w+)"), anchors);
    for alert in alerts {
        assert!(tests.contains(&format!("alertname: {alert}\n")), "{alert} never fires");
        assert!(tests.contains(&format!("alertname: {alert}}}")), "{alert} is never quiet");
        assert!(runbook.contains(&format!("\n## {alert}\n")), "{alert} is not in the runbook");
    }
}

/// Two Kafka clusters under one Thanos `cluster`, with a group of the same name on each.
#[test]
fn the_rules_keep_clusters_apart_by_a_chosen_label() {
    let rules = with_cluster_label("config/alerts.yml", "chosen");
    let in_prose = Regex::new(r"(?m)^[^#]* chosen([ .']|$)").unwrap();
    assert_eq!(in_prose.find(&rules).map(|found| found.as_str()), None);

    let mut series = Vec::new();
    for (kafka, members) in [("eu", 2), ("us", 3)] {
        let on_topic = r#"group="g",topic="t""#;
        for (name, labels, value) in [
            ("page_info", format!(r#"url="https://{kafka}""#), 1),
            ("topic_info", r#"topic="t""#.to_owned(), 1),
            ("group_members", r#"group="g""#.to_owned(), members),
            ("group_status", format!(r#"{on_topic},status="needs_consumers""#), 1),
            ("group_recommended_consumers", on_topic.to_owned(), 2 * members),
        ] {
            let target = format!(r#"cluster="thanos",chosen="{kafka}",instance="{kafka}:1""#);
            let name = format!("partwise_{name}{{{target},{labels}}}");
            series.push(json!({ "series": name, "values": format!("{value}x40") }));
        }
    }
    let alerts = [("eu", "4 consumers (it has 2)"), ("us", "6 consumers (it has 3)")].map(|(kafka, run)| {
        json!({
            "exp_labels": { "cluster": "thanos", "chosen": kafka, "group": "g", "topic": "t", "severity": "ticket" },
            "exp_annotations": {
                "summary": "g needs more consumers on t",
                "description": format!(
                    "partwise gives no cause just now. First: run {run}. It has worked when the link no \
                     longer asks for consumers, and the waiting messages go down."
                ),
                "page_url": format!("https://{kafka}/#topic=t&group=g"),
                "runbook_url": "docs/runbook.md#partwisegroupneedsconsumers",
            },
        })
    });
    let check = json!({ "alertname": "PartwiseGroupNeedsConsumers", "eval_time": "35m", "exp_alerts": alerts });
    let test = json!({ "interval": "1m", "input_series": series, "alert_rule_test": [check] });
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, rules).unwrap();
    let tests = json!({ "rule_files": [file.path()], "tests": [test] });
    promtool(&["test", "rules", "/dev/stdin"], &tests.to_string());
}

/// Mimir's defaults for `-ruler.max-rules-per-rule-group` and `-ruler.max-rule-groups-per-tenant`.
#[test]
fn the_rules_fit_mimirs_default_limits() {
    let rules = read("config/alerts.yml");
    let count =
        |group: &str| group.matches("- record:").count() + group.matches("- alert:").count();
    let sizes: Vec<usize> = rules.split("\n  - name: ").skip(1).map(count).collect();
    assert!((1..=70).contains(&sizes.len()), "{sizes:?}");
    assert!(sizes.iter().all(|size| (1..=20).contains(size)), "{sizes:?}");
}

/// The series that a condition puts on /metrics, each with its labels and value, and the alert that is to follow.
fn signs_of(kind: ConditionKind) -> Option<(Vec<(String, u32)>, &'static str)> {
    use ConditionKind::*;
    let of_group = |name: &str, labels: &str, value| {
        (format!(r#"{name}{{group="g",topic="t",{labels}}}"#), value)
    };
    let finding = of_group("finding", &format!(r#"kind="{kind}""#), 1);
    let unhealthy =
        |state| vec![(format!(r#"cluster_unhealthy_partitions{{state="{state}"}}"#), 1)];
    let lag = of_group("group_lag_seconds", "", 3_600);
    Some(match kind {
        DataLost | RetentionRisk => (vec![finding], "PartwiseGroupRetention"),
        OfflinePartitions | OtherTopicsOffline => {
            (unhealthy("offline"), "PartwisePartitionsUnavailable")
        }
        BelowMinInSync | TooFewReplicas => {
            (unhealthy("below_min_in_sync"), "PartwisePartitionsUnavailable")
        }
        DiskFilling => (
            vec![(r#"broker_disk_full_in_seconds{broker="1",path="/"}"#.to_owned(), 3_600)],
            "PartwiseDiskAboutToFill",
        ),
        // Its replicas are out of sync.
        BrokerDown => (unhealthy("under_replicated"), "PartwisePartitionsUnderReplicated"),
        Stalled => (vec![of_group("group_stalled", "", 1)], "PartwiseGroupStalled"),
        MaxLagExceeded => {
            (vec![lag, of_group("group_max_lag_seconds", "", 60)], "PartwiseGroupPastMaxLag")
        }
        FarBehind => (
            vec![lag, of_group("group_trouble", r#"trouble="far_behind""#, 1)],
            "PartwiseGroupFarBehind",
        ),
        MissesNewPartitions => {
            (vec![of_group("group_unowned_messages", "", 9)], "PartwiseGroupAboutToSkip")
        }
        NeverCommits | MayHaveStopped => (vec![finding], "PartwiseGroupFinding"),
        _ => return None,
    })
}

#[test]
fn whatever_a_review_calls_urgent_reaches_an_alert() {
    let mut tests = Vec::new();
    for &kind in ConditionKind::VARIANTS {
        let about = kind.about();
        let is_urgent = matches!(about.severity, Concern::Trouble(_))
            || about.remedy.is_some_and(|remedy| remedy.urgency() == Urgency::Now);
        let Some((mut series, alert)) = signs_of(kind) else {
            assert!(!is_urgent, "{kind} is urgent: give it an alert, and its series here");
            continue;
        };
        series.push((r#"topic_info{topic="t"}"#.to_owned(), 1));
        series.push((r#"group_status{group="g",topic="t",status="ok"}"#.to_owned(), 1));
        let input = |(series, value)| json!({ "series": format!("partwise_{series}"), "values": format!("{value}x70") });
        let silent = format!(r#"absent(ALERTS{{alertname="{alert}",alertstate="firing"}})"#);
        tests.push(json!({
            "name": kind.to_string(),
            "interval": "1m",
            "input_series": series.into_iter().map(input).collect::<Vec<_>>(),
            "promql_expr_test": [{ "expr": silent, "eval_time": "65m" }],
        }));
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(
        &file,
        json!({ "rule_files": [shipped("config/alerts.yml")], "tests": tests }).to_string(),
    )
    .unwrap();
    promtool(&["test", "rules", file.path().to_str().unwrap()], "");
}

/// The rule tests make their own series, so they would not notice a misspelt or renamed metric.
#[test]
fn the_rules_use_only_documented_metrics() {
    let reference = read("docs/metrics.md");
    for metric in in_rules(r"[^:]partwise_(\w+)") {
        assert!(reference.contains(&format!("{metric}`")), "partwise_{metric} does not exist");
    }
}

#[test]
fn an_overloaded_topics_ticket_reaches_a_receiver_with_its_owner_and_numbers() {
    const TOPIC: &str = "alerted-orders";
    let cluster = Cluster::shared();
    cluster.create_topic(TOPIC, 3, 1);
    let _traffic = Traffic::start(cluster, TOPIC, 200.0);
    let _billing =
        Consumers::new(cluster, "alerted-billing", TOPIC, Duration::from_millis(20)).members(3);
    let daemon = Daemon::run(
        &cluster.bootstrap(),
        r#"
        sampling = { interval = "1s", include_topics = ["alerted-.*"] }
        advice = { interval = "2s", peak_window = "20s" }
        topics = [{ match = "alerted-.*", owner = "checkout" }]
        "#,
    );
    let (sender, received) = mpsc::channel();
    let receiver = web::serve(None, move |request| {
        let _ = sender.send(request);
        (200, "{}".into())
    });
    let alertmanager = Alertmanager::delivering_to(&receiver);
    let prometheus = Prometheus::scraping(&daemon.address, Some(&alertmanager));

    let (path, alert) = eventually("the ticket", || {
        let request = received.try_recv().ok()?;
        let alert = serde_json::from_str::<Value>(&request.body).unwrap()["alerts"][0].take();
        (alert["labels"]["alertname"] == "PartwiseTopicUnderPartitioned")
            .then_some((request.path, alert))
    });

    assert_eq!(path, "/tickets");
    for (label, value) in [("topic", TOPIC), ("owner", "checkout"), ("cluster", "main")] {
        assert_eq!(alert["labels"][label], value, "{alert}");
    }
    let numbers =
        r"^Its 3 partitions are too few for alerted-billing .* They end with \d+ partitions";
    let description = alert["annotations"]["description"].as_str().unwrap();
    assert!(Regex::new(numbers).unwrap().is_match(description), "{description}");
    assert_eq!(prometheus.query("partwise_topic_partition_drift > 0").len(), 1);
    assert_eq!(promtool(&["check", "metrics"], &daemon.metrics()), "");
}

#[test]
fn a_hung_listener_of_a_shared_group_id_pages() {
    let (cluster, topics) = (Cluster::shared(), ["listened-orders", "listened-refunds"]);
    topics.iter().for_each(|topic| cluster.create_topic(topic, 1, 1));
    let _traffic = topics.map(|topic| Traffic::start(cluster, topic, 20.0));
    let [_orders, refunds] = topics.map(|topic| {
        Consumers::new(cluster, "listened-shop", topic, Duration::ZERO)
            .property("session.timeout.ms", "6000")
            .property("heartbeat.interval.ms", "1000")
            .property("max.poll.interval.ms", "6000")
            .members(1)
    });
    let daemon = Daemon::run(
        &cluster.bootstrap(),
        r#"
        sampling = { interval = "1s", include_topics = ["listened-.*"] }
        advice = { interval = "2s", peak_window = "20s" }
        "#,
    );
    let prometheus = Prometheus::scraping(&daemon.address, None);
    let holds = |expression: &str| prometheus.query(expression).pop();
    eventually("both listeners to commit", || {
        holds(r#"count(partwise_group_messages_per_second{group="listened-shop"} > 0) == 2"#)
    });
    refunds.hang();
    eventually("its client to leave", || {
        holds(r#"partwise_group_members{group="listened-shop"} == 1"#)
    });

    let pages = r#"ALERTS{alertname="PartwiseGroupStalled",alertstate="firing",severity="page"}"#;
    assert_eq!(eventually("the page", || holds(pages))["metric"]["topic"], topics[1]);
    assert_eq!(prometheus.query(pages).len(), 1);
    assert!(holds(r#"partwise_group_cause_info{detail=~".*listener.*"}"#).is_some());
}
