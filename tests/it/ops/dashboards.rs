//! The dashboards and the rules, on a real Prometheus that scrapes `partwise demo`.

use std::fs;
use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};

use regex::Regex;
use serde_json::{Value, json};

use crate::support::kafka::eventually;
use crate::support::partwise::Daemon;
use crate::support::prometheus::{Prometheus, promtool, shipped, with_cluster_label};

const VIEWS: [&str; 4] = ["fleet", "topic", "group", "capacity"];
static LABEL_VALUES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^label_values\((.+), (\w+)\)$").unwrap());

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Each choice that a dashboard's variables offer, as the text that replaces each `$name`.
fn choices(prometheus: &Prometheus, dashboard: &Value) -> Vec<Vec<(String, String)>> {
    let mut choices = vec![Vec::new()];
    for variable in items(&dashboard["templating"]["list"]).filter(|it| it["type"] == "query") {
        let query = LABEL_VALUES.captures(text(&variable["query"])).unwrap();
        let extend = |chosen: Vec<(String, String)>| {
            let selector = filled(&query[1], &chosen);
            let values =
                prometheus.api(&format!("label/{}/values", &query[2]), &[("match[]", &selector)]);
            let name = format!("${}", text(&variable["name"]));
            let with = |value| [chosen.clone(), vec![(name.clone(), text(value).into())]].concat();
            items(&values).map(with).collect::<Vec<_>>()
        };
        choices = choices.into_iter().flat_map(extend).collect();
    }
    choices
}

fn filled(expression: &str, choice: &[(String, String)]) -> String {
    choice.iter().fold(expression.to_owned(), |text, (name, value)| text.replace(name, value))
}

/// Runs a panel's query as Grafana does: at an instant, or over a range.
fn has_data(prometheus: &Prometheus, target: &Value, choice: &[(String, String)]) -> bool {
    let expression = filled(text(&target["expr"]), choice);
    assert!(!expression.contains('$'), "{expression} has a variable that nothing defines");
    if target["instant"] == true {
        return !prometheus.query(&expression).is_empty();
    }
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() + 1;
    let (start, end) = ((now - 60).to_string(), now.to_string());
    let range = [("query", &*expression), ("start", &start), ("end", &end), ("step", "15")];
    items(&prometheus.api("query_range", &range)["result"]).next().is_some()
}

#[test]
fn every_panel_has_data_and_every_rule_evaluates_on_the_demo() {
    let demo = Daemon::demo();
    demo.wait_until_ready();
    assert_eq!(promtool(&["check", "metrics"], &demo.metrics()), "");
    let prometheus = Prometheus::scraping(&demo.address, None);

    let mut empty = Vec::new();
    for name in VIEWS {
        let json = fs::read_to_string(shipped(&format!("dashboards/{name}.json"))).unwrap();
        let dashboard: Value = serde_json::from_str(&json).unwrap();
        let choices = choices(&prometheus, &dashboard);
        for panel in items(&dashboard["panels"]).filter(|panel| panel["type"] != "row") {
            assert!(
                !text(&panel["description"]).is_empty() && items(&panel["targets"]).count() > 0
            );
            for target in items(&panel["targets"]) {
                // No query may fail for any topic, though not every topic has every series.
                let with_data = choices.iter().filter(|it| has_data(&prometheus, target, it));
                // The demo's brokers describe no disks. The fleet's own test has that column.
                if with_data.count() == 0 && !text(&target["expr"]).contains("broker_disk_free") {
                    empty.push(format!("{name}, {}: {}", panel["title"], text(&target["expr"])));
                }
            }
        }
    }
    assert!(empty.is_empty(), "no data for:\n{}", empty.join("\n"));
    a_trouble_is_shown_in_place_of_ok(&prometheus);

    for alert in [
        "PartwiseTopicUnderPartitioned",
        "PartwiseTopicSkewed",
        "PartwiseGroupNeedsConsumers",
        "PartwiseGroupStalled",
        "PartwiseGroupPastMaxLag",
    ] {
        let firing = format!(r#"ALERTS{{alertname="{alert}", alertstate="firing", owner!=""}}"#);
        eventually(alert, || prometheus.query(&firing).pop());
    }
    let rules = prometheus.api("rules", &[]);
    for rule in items(&rules["groups"]).flat_map(|group| items(&group["rules"])) {
        assert_ne!(rule["health"], "err", "{rule}");
        assert!(!rule["alerts"].to_string().contains("error expanding template"), "{rule}");
    }
}

/// The demo's mailer is stalled and about to lose data, on a topic whose status is `ok`.
fn a_trouble_is_shown_in_place_of_ok(prometheus: &Prometheus) {
    let choice = [("$cluster", ".*"), ("$topic", "notifications.email"), ("$group", "mailer")]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
    let panels = [
        ("fleet", "Topics that need attention", "status"),
        ("topic", "Status", "worst"),
        ("group", "Topics", "worst"),
    ];
    for (name, title, label) in panels {
        let json = fs::read_to_string(shipped(&format!("dashboards/{name}.json"))).unwrap();
        let dashboard: Value = serde_json::from_str(&json).unwrap();
        let panel = items(&dashboard["panels"]).find(|panel| panel["title"] == title).unwrap();
        let rows = prometheus.query(&filled(text(&panel["targets"][0]["expr"]), &choice));
        let labels = rows.iter().map(|row| &row["metric"]);
        let theirs =
            labels.filter(|it| it["topic"].is_null() || it["topic"] == "notifications.email");
        assert_eq!(theirs.map(|it| text(&it[label])).collect::<Vec<_>>(), ["losing_data"]);
    }
}

#[test]
fn the_fleet_shows_no_all_clear_while_kafka_is_unreachable_and_misleads_in_nothing_else() {
    let read = |name| fs::read_to_string(shipped(&format!("dashboards/{name}.json"))).unwrap();
    let fleet: Value = serde_json::from_str(&read("fleet")).unwrap();
    let stalled = items(&fleet["panels"]).find(|panel| panel["title"] == "Stalled").unwrap();
    let expr = text(&stalled["targets"][0]["expr"]).replace("$cluster", ".*");
    let test = json!({
        "interval": "1m",
        "input_series": [{"series": "partwise_sampling_stale", "values": "0 1"}],
        "promql_expr_test": [
            {"expr": expr, "eval_time": "0m", "exp_samples": [{"labels": "{}", "value": 0}]},
            {"expr": expr, "eval_time": "1m"},
        ],
    });
    promtool(&["test", "rules", "/dev/stdin"], &json!({"tests": [test]}).to_string());
    // Grafana gives a missing value the first colour, and rounds with the unit `short`.
    assert_eq!(stalled["fieldConfig"]["defaults"]["thresholds"]["steps"][0]["color"], "text");
    assert!(VIEWS.iter().all(|name| !read(name).contains("\"short\"")));
    assert_eq!(fleet["links"][0]["includeVars"], false);
    assert!(!read("topic").contains("expected_lag"));
}

/// Two Kafka clusters under one Thanos `cluster`. The first has two replicas of partwise.
#[test]
fn the_fleet_keeps_clusters_apart_by_a_chosen_label_and_counts_replicas_once() {
    let fleet = with_cluster_label("dashboards/fleet.json", "kafka");
    let fleet: Value = serde_json::from_str(&fleet).unwrap();
    let query = |title: &str, metric: &str| {
        let panel = items(&fleet["panels"]).find(|panel| panel["title"] == title).unwrap();
        let mut queries = items(&panel["targets"]).map(|target| text(&target["expr"]));
        queries.find(|query| query.contains(metric)).unwrap().replace("$kafka", ".*")
    };
    let mut series = Vec::new();
    for (kafka, instance, spare) in [("eu", "a", 18), ("eu", "b", 18), ("us", "c", 0)] {
        let mut add = |name: &str, labels: &str, value: u32| {
            let target = format!(r#"cluster="thanos",kafka="{kafka}",instance="{instance}""#);
            let name = format!("partwise_{name}{{{target},{labels}}}");
            series.push(json!({ "series": name, "values": value.to_string() }));
        };
        add("group_stalled", r#"group="g",topic="t""#, 1);
        add("owner_spare_partitions", "", spare);
        add("sampling_stale", "", 0);
        add("broker_disk_size_bytes", r#"broker="1""#, 100);
        add("broker_disk_free_bytes", r#"broker="1""#, if kafka == "eu" { 25 } else { 50 });
        if spare > 0 {
            add("topic_spare_partitions", r#"topic="t""#, spare);
        }
    }
    let rows = |eu: f64, us: f64| json!([{ "labels": r#"{kafka="eu"}"#, "value": eu }, { "labels": r#"{kafka="us"}"#, "value": us }]);
    let checks = json!([
        { "expr": query("Stalled", "stalled"), "exp_samples": [{ "labels": "{}", "value": 2 }] },
        { "expr": query("What can be saved", "spare_partitions"), "exp_samples": rows(18.0, 0.0) },
        { "expr": query("Capacity", "disk_free"), "exp_samples": rows(0.75, 0.5) },
    ]);
    let test = json!({ "interval": "1m", "input_series": series, "promql_expr_test": checks });
    promtool(&["test", "rules", "/dev/stdin"], &json!({ "tests": [test] }).to_string());
}

#[test]
fn choosing_the_clusters_label_changes_no_title_or_description() {
    let prose = Regex::new(r#""(title|description)": .*chosen_label"#).unwrap();
    for name in VIEWS {
        let dashboard = with_cluster_label(&format!("dashboards/{name}.json"), "chosen_label");
        assert!(dashboard.contains("$chosen_label"));
        assert_eq!(prose.find(&dashboard).map(|found| found.as_str()), None);
    }
}
