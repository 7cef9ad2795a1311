//! A daemon that records, so that a test sees both what it read and what it made of it.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::kafka::{Cluster, PATIENCE};
use crate::support::partwise::{self, Daemon, poll};

/// A window short enough for a test, and still many commits and samples long.
pub const WINDOW: Duration = Duration::from_secs(20);

pub struct Watch {
    pub daemon: Daemon,
    trace: BufReader<File>,
    /// A line that has only been written in part.
    partial: String,
    dir: TempDir,
    bootstrap: String,
}

impl Watch {
    /// Watches the topics and groups whose names start with `prefix`, once a second.
    pub fn only(cluster: &Cluster, prefix: &str) -> Watch {
        Watch::start(cluster, &format!("interval = '1s'\n{}", including(prefix)))
    }

    /// `sampling` is the body of that section of the config.
    pub fn start(cluster: &Cluster, sampling: &str) -> Watch {
        let dir = TempDir::new().unwrap();
        let mut command = partwise::command(&["run", "--bootstrap-servers", &cluster.bootstrap()]);
        command.arg("--record").arg(trace_in(&dir));
        let window = WINDOW.as_secs();
        let advice = format!("interval = '2s'\npeak_window = '{window}s'");
        let daemon = Daemon::start(command, &format!("[advice]\n{advice}\n[sampling]\n{sampling}"));
        let trace = poll(PATIENCE, || File::open(trace_in(&dir)).ok()).expect("a trace");
        Watch {
            daemon,
            trace: BufReader::new(trace),
            partial: String::new(),
            dir,
            bootstrap: cluster.bootstrap(),
        }
    }

    /// The next line of the trace, of any kind.
    #[track_caller]
    pub fn next_line(&mut self) -> Value {
        let line = poll(PATIENCE, || {
            self.trace.read_line(&mut self.partial).unwrap();
            assert!(self.daemon.is_running(), "partwise ended:\n{}", self.daemon.log());
            self.partial.ends_with('\n').then(|| std::mem::take(&mut self.partial))
        });
        serde_json::from_str(&line.expect("another line in the trace")).unwrap()
    }

    /// Reads on to a line that satisfies the condition.
    #[track_caller]
    pub fn line_where(&mut self, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let give_up = now() + PATIENCE.as_secs_f64();
        loop {
            let line = self.next_line();
            if holds(&line) {
                return line;
            }
            assert!(now() < give_up, "never saw {what}; the last line is {line}");
        }
    }

    /// The first sample from now on that satisfies the condition.
    #[track_caller]
    pub fn sample_where(&mut self, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let since = now();
        self.line_where(what, |line| began_after(line, since) && holds(line))
    }

    /// Waits until the review covers so much more time.
    #[track_caller]
    pub fn review_after(&self, time: Duration) -> Value {
        let until = now() + time.as_secs_f64();
        self.daemon.wait_for("time pass", time + PATIENCE, |review| {
            review["sampling"]["last_sample"].as_f64() > Some(until)
        })
    }

    /// Stops the daemon, and replays its recording with its config. Returns every review.
    pub fn replay(&mut self) -> Vec<Value> {
        assert!(self.daemon.stop().success(), "{}", self.daemon.log());
        let mut command = partwise::command(&["replay", "--timeline", "--config"]);
        command.arg(self.daemon.config_file()).arg(trace_in(&self.dir));
        // The commands in a review name the cluster, which the daemon was told with a flag.
        command.env("PARTWISE_KAFKA__BOOTSTRAP_SERVERS", &self.bootstrap);
        let timeline = partwise::Outcome::of(&mut command).success();
        timeline.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn trace_in(dir: &TempDir) -> PathBuf {
    dir.path().join("trace.jsonl")
}

/// Config lines that keep a test to its own topics and groups on the shared broker.
pub fn including(prefix: &str) -> String {
    format!("include_topics = ['{prefix}.*']\ninclude_groups = ['{prefix}.*']")
}

pub fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64()
}

/// Whether a line is a sample, all of which was read after `since`.
pub fn began_after(line: &Value, since: f64) -> bool {
    let began = line["time"].as_f64().zip(line["duration"].as_f64()).map(|(end, took)| end - took);
    began > Some(since)
}

/// The keys of a JSON object.
pub fn names(object: &Value) -> Vec<&str> {
    object.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect()
}

/// The first group of a topic in a review.
pub fn reader<'a>(review: &'a Value, topic: &str) -> &'a Value {
    &partwise::topic(review, topic)["groups"][0]
}

/// The kinds of a topic's findings in a review.
pub fn findings<'a>(review: &'a Value, topic: &str) -> Vec<&'a str> {
    let findings = partwise::topic(review, topic)["findings"].as_array().into_iter().flatten();
    findings.filter_map(|finding| finding["kind"].as_str()).collect()
}
