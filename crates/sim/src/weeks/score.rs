//! Watches the five weeks, and has promtool say when the shipped rules would have paged.
//!
//! promtool takes minutes for that many evaluations. But the rules come to rest soon after their
//! inputs do, so it is given only the steps that follow a change.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::RangeInclusive;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use partwise_core::model::observation::Observation;
use partwise_core::model::policy::Policy;
use partwise_core::model::review::Review;
use partwise_core::model::time::{DAY, HOUR, MINUTE, Seconds};
use partwise_core::pipeline::Pipeline;
use serde_json::{Value, json};

use super::{Group, LENGTH, STEP, Weeks};

const RULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../config/alerts.yml");
/// Longer than the `for` of a group's pages, and the three parts of the rules each an evaluation late.
const AT_REST_AFTER: Seconds = 15.0 * MINUTE;

/// The value of each series in one scrape.
type Scrape = BTreeMap<String, f64>;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Miss {
    /// It paged while nothing was wrong.
    Needless,
    /// An incident had not paged by when it had to.
    Late,
    /// A page ended before its incident did.
    Lapsed,
}

#[derive(Debug, Default)]
pub struct Score {
    pub incidents: usize,
    /// Each with the group and the days that it concerns.
    pub misses: Vec<(Miss, String)>,
}

impl Score {
    pub fn count(&self, miss: Miss) -> usize {
        self.misses.iter().filter(|(it, _)| *it == miss).count()
    }
}

/// The scrapes that promtool is given, each with its time in the five weeks.
#[derive(Default)]
struct Recording {
    scrapes: Vec<(Seconds, Scrape)>,
    last_change: Seconds,
}

impl Recording {
    fn add(&mut self, now: Seconds, scrape: Scrape) {
        if self.scrapes.last().is_none_or(|(_, last)| *last != scrape) {
            self.last_change = now;
        }
        if now - self.last_change <= AT_REST_AFTER {
            self.scrapes.push((now, scrape));
        }
    }

    /// The evaluations that stand for a span of the five weeks.
    fn evaluations(&self, from: Seconds, until: Seconds) -> RangeInclusive<usize> {
        let at = |time| self.scrapes.partition_point(|(scraped, _)| *scraped <= time) - 1;
        at(from)..=at(until)
    }

    fn input_series(&self) -> Vec<Value> {
        let mut all = BTreeMap::<&str, Vec<String>>::new();
        for (index, (_, scrape)) in self.scrapes.iter().enumerate() {
            for (series, value) in scrape {
                all.entry(series)
                    .or_insert_with(|| vec!["_".into(); index])
                    .push(value.to_string());
            }
            all.values_mut().for_each(|values| values.resize(index + 1, "stale".into()));
        }
        let series =
            |(series, values): (_, Vec<_>)| json!({ "series": series, "values": values.join(" ") });
        all.into_iter().map(series).collect()
    }
}

/// The series of a review on which a page for a group rests.
fn scrape(review: &Review) -> Scrape {
    let mut all = Scrape::new();
    for topic in &review.topics {
        let at = format!(r#"job="partwise",instance="a",cluster="main",topic="{}""#, topic.topic);
        all.insert(format!("partwise_topic_info{{{at}}}"), 1.0);
        for group in &topic.groups {
            // With no retention, the only countdown is to the end of a group's offsets.
            let loss = topic.capacity.data_loss.iter().find(|loss| loss.group == group.group);
            if !group.stalled && loss.is_none() {
                continue;
            }
            let at = format!(r#"{at},group="{}""#, group.group);
            all.insert(format!("partwise_group_stalled{{{at}}}"), group.stalled.into());
            all.insert(format!(r#"partwise_group_status{{{at},status="{}"}}"#, group.status), 1.0);
            if let Some(loss) = loss {
                // In whole hours of its last day, so that it seldom changes.
                let seconds = (loss.seconds.min(DAY) / HOUR).floor() * HOUR;
                all.insert(format!("partwise_group_data_loss_in_seconds{{{at}}}"), seconds);
            }
        }
    }
    all
}

/// A span of a group's life, and what it would be to miss there.
struct Check<'a> {
    miss: Miss,
    group: &'a Group,
    from: Seconds,
    until: Seconds,
}

impl Check<'_> {
    fn all_of(group: &Group) -> Vec<Check<'_>> {
        let check =
            |miss, from, until: Seconds| Check { miss, group, from, until: until.min(LENGTH) };
        let quiet = group.quiet_spans().into_iter();
        let mut all: Vec<_> =
            quiet.map(|(from, until)| check(Miss::Needless, from, until)).collect();
        for incident in &group.incidents {
            let Some(by) = incident.by else { continue };
            all.push(check(Miss::Late, incident.from, by));
            all.push(check(Miss::Lapsed, by.min(LENGTH), incident.until.unwrap_or(LENGTH) - STEP));
        }
        all.retain(|check| check.from <= check.until);
        all
    }

    /// A query that has a result only for a miss. promtool prints the queries that had one, so this has a number.
    fn test(&self, number: usize, recording: &Recording) -> Value {
        let (first, last) = recording.evaluations(self.from, self.until).into_inner();
        let count = last - first + 1;
        let labels = format!(r#"alertstate="firing",severity="page",topic="{}""#, self.group.name);
        let pages = format!("ALERTS{{{labels}}}[{:.0}s]", count as f64 * STEP - 1.0);
        let query = match self.miss {
            Miss::Needless => format!("count_over_time({pages})"),
            Miss::Late => format!("absent_over_time({pages})"),
            Miss::Lapsed => format!("(max(count_over_time({pages})) or vector(0)) < {count}"),
        };
        let time = format!("{:.0}s", last as f64 * STEP);
        json!({ "expr": format!("{query} # check {number}."), "eval_time": time })
    }
}

/// Needs promtool.
pub fn score(seed: u64) -> Result<Score> {
    let (mut weeks, mut pipeline) = (Weeks::draw(seed), Pipeline::new(Policy::default()));
    let (mut past, mut recording) = (Some(weeks.past()), Recording::default());
    for (step, sample) in weeks.by_ref().enumerate() {
        pipeline.observe(Observation::Sample(sample));
        if let Some(past) = past.take() {
            pipeline.observe(Observation::Past(past));
        }
        recording.add(step as f64 * STEP, scrape(&pipeline.snapshot().review));
    }
    let checks: Vec<Check> = weeks.groups.iter().flat_map(Check::all_of).collect();
    let tests = checks.iter().enumerate().map(|(number, check)| check.test(number, &recording));
    let printed = promtool(recording.input_series(), tests.collect())?;
    let missed =
        (0..).zip(&checks).filter(|(number, _)| printed.contains(&format!("# check {number}.")));
    let describe = |(_, check): (usize, &Check)| {
        let (from, until) = (check.from / DAY, check.until / DAY);
        (check.miss, format!("{} of seed {seed}, days {from:.3} to {until:.3}", check.group.name))
    };
    Ok(Score {
        incidents: checks.iter().filter(|check| check.miss == Miss::Late).count(),
        misses: missed.map(describe).collect(),
    })
}

/// What it printed about the tests that failed.
fn promtool(input: Vec<Value>, tests: Vec<Value>) -> Result<String> {
    let every = format!("{STEP}s");
    let test = json!({ "interval": every, "input_series": input, "promql_expr_test": tests });
    let file = json!({ "rule_files": [RULES], "evaluation_interval": every, "tests": [test] });
    let mut command = Command::new("promtool");
    command.args(["test", "rules", "/dev/stdin"]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().context("cannot run promtool")?;
    child.stdin.take().context("no pipe")?.write_all(file.to_string().as_bytes())?;
    let output = child.wait_with_output()?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let ran_all = printed.contains("# check") && !printed.contains("err:");
    ensure!(output.status.success() || ran_all, "promtool failed: {printed}");
    Ok(printed)
}
