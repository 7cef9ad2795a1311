//! Puts the fortnight's metrics through the shipped rules, with Prometheus's own promtool.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use partwise_core::model::time::{HOUR, MINUTE, Seconds};
use partwise_sim::fortnight::{INCIDENTS, LENGTH, SETTLED, as_seen, cluster};
use serde_json::{Value, json};

use crate::output::metrics::{self, DaemonStats, Scrape};

const RULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/config/alerts.yml");
/// Between two scrapes and two evaluations: as long as it can be before series count as stale.
const STEP: Seconds = 4.0 * MINUTE;

/// Every scrape's value of each series that the rules' conditions read.
fn scrapes() -> BTreeMap<String, Vec<String>> {
    let rules = fs::read_to_string(RULES).unwrap();
    let conditions = &rules[..rules.find("- alert:").unwrap()];
    let (mut watch, mut all) = (cluster(), BTreeMap::<String, Vec<String>>::new());
    for step in 0..(LENGTH / STEP) as usize {
        watch.run(step as f64 * STEP, as_seen);
        let stats = DaemonStats {
            samples: 1,
            sampling: watch.pipeline().health(),
            ..DaemonStats::default()
        };
        let (review, mut text) = (&watch.pipeline().snapshot().review, Vec::new());
        metrics::write(&Scrape { review, stats: &stats, per_partition: false }, &mut text).unwrap();
        for (series, value) in
            String::from_utf8(text).unwrap().lines().filter_map(|line| line.rsplit_once(' '))
        {
            let (name, labels) = series.split_once('{').unwrap_or((series, "}"));
            if name.starts_with("partwise_") && conditions.contains(name) {
                let series =
                    format!(r#"{name}{{job="partwise",instance="a",cluster="main",{labels}"#);
                all.entry(series)
                    .or_insert_with(|| vec!["_".to_owned(); step])
                    .push(value.to_owned());
            }
        }
        all.values_mut().for_each(|values| values.resize(step + 1, "stale".to_owned()));
    }
    all
}

/// The evaluations between two times at which such alerts fired.
fn firing(labels: &str, from: Seconds, until: Seconds) -> String {
    let ago = LENGTH - until;
    format!(
        r#"count_over_time(ALERTS{{alertstate="firing",{labels}}}[{:.0}s] offset {:.0}s)"#,
        until - from,
        ago + 1.0
    )
}

fn expect_none(expr: String) -> Value {
    json!({ "expr": expr, "eval_time": format!("{LENGTH}s") })
}

#[test]
fn only_incidents_page_and_each_stays_alerted_until_it_ends() {
    let names = INCIDENTS.map(|incident| incident.group).join("|");
    let mut checks = vec![expect_none(firing(
        &format!(r#"severity="page",group!="",group!~"{names}""#),
        SETTLED,
        LENGTH,
    ))];
    for incident in INCIDENTS {
        let group = format!(r#"group="{}""#, incident.group);
        checks.push(expect_none(firing(
            &format!(r#"{group},severity="page""#),
            SETTLED,
            incident.from,
        )));
        checks.push(expect_none(firing(
            &format!(r#"{group},severity="page""#),
            incident.until + HOUR,
            LENGTH,
        )));
        let during = firing(
            &format!(r#"{group},alertname="{}""#, incident.alert),
            incident.by,
            incident.until,
        );
        let evaluations = ((incident.until - incident.by) / STEP).floor();
        checks.push(expect_none(format!("(max({during}) or vector(0)) < {evaluations}")));
    }
    checks.push(expect_none(r#"count_over_time(ALERTS{alertname="PartwiseTopicUnderPartitioned",alertstate="firing"}[14d])"#.to_owned()));
    let series = scrapes()
        .into_iter()
        .map(|(series, values)| json!({ "series": series, "values": values.join(" ") }));
    let every = format!("{STEP}s");
    let test = json!({ "interval": every, "input_series": series.collect::<Vec<_>>(), "promql_expr_test": checks });
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(
        &file,
        json!({ "rule_files": [RULES], "evaluation_interval": every, "tests": [test] }).to_string(),
    )
    .unwrap();
    let output = Command::new("promtool").args(["test", "rules"]).arg(file.path()).output();
    let output = output.expect("promtool is installed: run tools/setup");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
    );
}
