//! Weeks of history give the review that partwise would have made, had it been there.

use std::fs;
use std::io::{BufWriter, Write};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

use super::history::{DAY, HOUR, History, START, Shape};
use super::store::{Blocks, victoria_metrics};
use super::{error, import, topics};
use crate::support::partwise::{Daemon, PATIENCE, command, topic};

const SMALL: Shape = Shape { seconds: 22 * DAY + HOUR, topics: 4, partitions: 2, interval: 60 };
const END: u64 = START + SMALL.seconds;

/// The review of a partwise that sampled from so many seconds after the start.
fn watched(mut replay: Command, shape: Shape, from: u64) -> Value {
    replay.args(["-", "--format", "json"]).env("PARTWISE_ADVICE__INTERVAL", "1h");
    replay.env("PARTWISE_SAMPLING__INTERVAL", format!("{}s", shape.interval));
    let mut replay = replay.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = BufWriter::new(replay.stdin.take().unwrap());
    History::new(shape).trace(from).for_each(|line| writeln!(input, "{line}").unwrap());
    drop(input);
    serde_json::from_slice(&replay.wait_with_output().unwrap().stdout).unwrap()
}

/// Returns the errors of the peak, the growth and the days that are left, each from the least to the worst.
#[track_caller]
fn compare(imported: &Value, own: &Value, shape: Shape) -> [Vec<f64>; 3] {
    let mut errors = [const { Vec::new() }; 3];
    for (n, truth) in History::new(shape).topics.iter().enumerate() {
        let [imported, own] = [imported, own].map(|review| topic(review, &format!("t{n}")));
        let figures = [
            "/peak_messages_per_second",
            "/forecast/monthly_growth",
            "/forecast/days_until_under_partitioned",
        ];
        for (errors, figure) in errors.iter_mut().zip(figures) {
            let [imported, own] = [imported, own].map(|topic| {
                topic.pointer(figure).unwrap_or_else(|| panic!("no {figure} in {topic}"))
            });
            assert!(imported.is_number() || !own.is_number(), "t{n} lacks {figure}");
            errors.extend(own.is_number().then(|| error(imported, own)));
        }
        if let Some(days) = own["forecast"]["days_until_under_partitioned"].as_u64() {
            let forecast = &imported["forecast"];
            let [least, most] = ["days_at_least", "days_at_most"].map(|bound| {
                forecast[bound].as_u64().unwrap_or_else(|| panic!("t{n} lacks {bound}: {forecast}"))
            });
            assert!((least..=most).contains(&days), "t{n}: {days} is not in {forecast}");
        }
        for bound in ["days_at_least", "days_at_most"] {
            let [imported, own] = [imported, own].map(|topic| &topic["forecast"]);
            let given = imported[bound].is_number() || !own[bound].is_number();
            assert!(given, "t{n} lacks {bound}: {imported}, where the daemon has {own}");
        }
        let cost = &imported["groups"][0]["processing_time"];
        let [lower, upper] = ["lower", "upper"].map(|bound| cost[bound].as_f64());
        assert!(lower.is_some() && (lower..=upper).contains(&Some(truth.cost)), "t{n}: {cost}");
    }
    errors.iter_mut().for_each(|errors| errors.sort_by(f64::total_cmp));
    assert_eq!([errors[0].len(), errors[1].len()], [shape.topics; 2]);
    errors
}

#[track_caller]
fn assert_alike(imported: &Value, own: &Value) {
    let worst = compare(imported, own, SMALL)
        .map(|errors| *errors.last().expect("some topic has each figure"));
    assert!(worst[0] < 0.05 && worst[1] < 0.2 && worst[2] < 0.2, "{worst:?}");
}

static OWN: LazyLock<Value> = LazyLock::new(|| watched(command(&["replay"]), SMALL, 0));

#[test]
fn prometheus_gives_the_peaks_and_the_forecast_and_adds_them_to_a_state_once() {
    let blocks = Blocks::of(History::new(SMALL).scrapes());
    let prometheus = blocks.serve(&[], &[]);
    let dir = TempDir::new().unwrap();
    let state_dir = ["--state-dir", dir.path().to_str().unwrap()];

    // partwise has watched the last hours itself.
    let own = watched(command(&["replay", state_dir[0], state_dir[1]]), SMALL, 22 * DAY - 2 * HOUR);
    let imported = import(&prometheus.address, END, &state_dir).json();
    assert_alike(&imported, &OWN);
    let once = fs::read(dir.path().join("partwise.state")).unwrap();
    import(&prometheus.address, END, &state_dir).success();
    assert!(fs::read(dir.path().join("partwise.state")).unwrap() == once, "it changed again");

    let deaf = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut run = command(&["run", "--bootstrap-servers", &deaf.local_addr().unwrap().to_string()]);
    run.args(state_dir);
    let daemon = Daemon::start(run, "sampling = { timeout = '300ms', interval = '200ms' }");
    let resumed = daemon.wait_for("the topics", PATIENCE, |review| !topics(review).is_empty());
    let days =
        |review| topic(review, "t0")["daily_peaks"]["messages_per_second"].as_array().unwrap();
    assert!(days(&own).len() <= 2, "the import is what gave the days");
    assert_eq!(days(&resumed)[..21], days(&imported)[..21]);
    let cost = |review| &topic(review, "t0")["groups"][0]["processing_time"]["estimate"];
    assert!(error(cost(&resumed), cost(&imported)) < 0.01);
    import(&prometheus.address, END, &state_dir).refused(1, "in use by another partwise");

    drop(prometheus);
    let limited = blocks.serve(&["--query.max-samples=1500"], &[]);
    assert_eq!(import(&limited.address, END, &[]).json(), imported);
}

#[test]
fn victoria_metrics_gives_the_peaks_and_the_forecast() {
    let server = victoria_metrics(History::new(SMALL).scrapes());
    assert_alike(&import(&server.address, END, &[]).json(), &OWN);
}

/// `bench/import` runs this, with the binary that is to be timed in `PARTWISE`.
#[test]
#[ignore = "a benchmark"]
fn print_a_month_of_500_partitions() {
    let shape = Shape { seconds: 30 * DAY + HOUR, topics: 50, partitions: 10, interval: 30 };
    let binary = std::env::var("PARTWISE").expect("PARTWISE names the binary");
    let blocks = Blocks::of(History::new(shape).scrapes());
    let mut replay = Command::new(&binary);
    replay.arg("replay");
    let own = watched(replay, shape, 0);
    let prometheus = blocks.serve(&[], &[]);
    let mut timed = Command::new("time");
    timed.args(["--format", "%e s, of which partwise's CPU %U s + %S s; %M kB", &binary, "import"]);
    timed.args(["--prometheus", &prometheus.address, "--format", "json"]);
    timed.args(["--from", "2024-01-15", "--to", "2024-02-14T01:00:00Z"]);
    let imported = timed.stderr(Stdio::inherit()).output().expect("GNU time is installed");
    let errors = compare(&serde_json::from_slice(&imported.stdout).unwrap(), &own, shape);
    for (figure, errors) in ["peak", "growth", "days left"].iter().zip(errors) {
        let (count, percent) = (errors.len(), |index: usize| 100.0 * errors[index]);
        let (median, worst) = (percent(count / 2), percent(count - 1));
        println!("{figure}: of {count} topics, median error {median:.1}%, worst {worst:.1}%");
    }
}
