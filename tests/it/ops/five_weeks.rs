//! Five simulated weeks of habits and incidents, through the shipped rules.
//!
//! `FIVE_WEEKS_SEEDS=100..120` runs other seeds, and `--nocapture` shows the score.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::process::Command;

use partwise_core::model::observation::Observation;
use partwise_core::model::policy::Policy;
use partwise_core::model::review::Review;
use partwise_core::model::time::Seconds;
use partwise_core::pipeline::Pipeline;
use partwise_sim::weeks::{Group, LENGTH, STEP, Weeks};
use serde_json::{Value, json};

use crate::support::prometheus::shipped;
use crate::support::tier;

/// The share of incidents that may alert late.
const LATE: f64 = 0.01;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("FIVE_WEEKS_SEEDS") else { return 1..2 };
    let (first, end) = text.split_once("..").expect("a range such as 100..120");
    first.parse().unwrap()..end.parse().unwrap()
}

/// The series of a review on which a page for a group rests.
fn series(review: &Review, seed: u64) -> Vec<(String, f64)> {
    let mut all = Vec::new();
    for topic in &review.topics {
        let at =
            format!(r#"job="partwise",instance="{seed}",cluster="{seed}",topic="{}""#, topic.topic);
        all.push((format!("partwise_topic_info{{{at}}}"), 1.0));
        for group in topic.groups.iter().filter(|group| group.stalled) {
            let at = format!(r#"{at},group="{}""#, group.group);
            all.push((format!("partwise_group_stalled{{{at}}}"), 1.0));
            all.push((format!(r#"partwise_group_status{{{at},status="{}"}}"#, group.status), 1.0));
        }
        // With no retention, only a stalled group has a countdown: to the end of its offsets.
        for loss in &topic.capacity.data_loss {
            let at = format!(r#"{at},group="{}""#, loss.group);
            all.push((format!("partwise_group_data_loss_in_seconds{{{at}}}"), loss.seconds));
        }
    }
    all
}

/// Adds each series with its value at every step, and returns the groups with their incidents.
fn watch(seed: u64, input: &mut Vec<Value>) -> Vec<Group> {
    let (mut weeks, mut pipeline) = (Weeks::draw(seed), Pipeline::new(Policy::default()));
    let mut all = BTreeMap::<String, Vec<Option<f64>>>::new();
    for (step, sample) in weeks.by_ref().enumerate() {
        pipeline.observe(Observation::Sample(sample));
        for (series, value) in series(&pipeline.snapshot().review, seed) {
            all.entry(series).or_insert_with(|| vec![None; step]).push(Some(value));
        }
        all.values_mut().for_each(|values| values.resize(step + 1, None));
    }
    for (series, values) in all {
        let run = |same: &[Option<f64>]| match (same[0], same.len() - 1) {
            (Some(value), more) => format!("{value}x{more}"),
            (None, 0) => "stale".to_owned(),
            (None, more) => format!("stale _x{more}"),
        };
        let runs: Vec<String> = values.chunk_by(|a, b| a == b).map(run).collect();
        input.push(json!({ "series": series, "values": runs.join(" ") }));
    }
    weeks.groups
}

/// Expects no result from a function of the pages for a group's topic within a span.
fn expect_none(
    function: &str,
    seed: u64,
    group: &Group,
    (from, until): (Seconds, Seconds),
) -> Value {
    let labels =
        format!(r#"alertstate="firing",severity="page",cluster="{seed}",topic="{}""#, group.name);
    let expr = format!("{function}(ALERTS{{{labels}}}[{:.0}s])", until - from);
    json!({ "expr": expr, "eval_time": format!("{until:.0}s") })
}

#[test]
fn no_habit_pages_once_seen_twice_and_incidents_page_in_time() {
    tier::needs("promtool");
    let (mut input, mut checks, mut incidents) = (Vec::new(), Vec::new(), 0);
    for seed in seeds() {
        for group in watch(seed, &mut input) {
            for (from, until) in group.quiet_spans() {
                checks.push(expect_none(
                    "count_over_time",
                    seed,
                    &group,
                    (from, until.min(LENGTH - STEP)),
                ));
            }
            for (from, by) in group.incidents.iter().filter_map(|it| Some((it.from, it.by?))) {
                checks.push(expect_none("absent_over_time", seed, &group, (from, by.min(LENGTH))));
                incidents += 1;
            }
        }
    }
    let every = format!("{STEP}s");
    let test = json!({ "interval": every, "input_series": input, "promql_expr_test": checks });
    let file = tempfile::NamedTempFile::new().unwrap();
    let rules = [shipped("config/alerts.yml")];
    fs::write(
        &file,
        json!({ "rule_files": rules, "evaluation_interval": every, "tests": [test] }).to_string(),
    )
    .unwrap();
    let output =
        Command::new("promtool").args(["test", "rules"]).arg(file.path()).output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();

    let failed = |function: &str| printed.matches(&format!(r#"expr: "{function}"#)).count();
    let (needless, late) = (failed("count_over_time"), failed("absent_over_time"));
    println!(
        "{printed}{needless} spans with a needless page; {late} of {incidents} incidents were late"
    );
    assert!(output.status.success() || needless + late > 0, "promtool failed");
    assert!(incidents >= 25 * seeds().count());
    assert!(needless == 0 && late as f64 <= LATE * incidents as f64);
}
