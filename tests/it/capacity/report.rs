//! `partwise report` on the demo, and each format on made-up clusters.

use serde_json::Value;

use super::traces::{self, HOSTILE, replay};
use crate::support::partwise::{Daemon, Outcome, run};

fn report(daemon: &Daemon, flags: &str) -> Outcome {
    let url = daemon.url("");
    run(&["report", "--url", &url].into_iter().chain(flags.split_whitespace()).collect::<Vec<_>>())
}

fn topics(review: &Value) -> &Vec<Value> {
    review["topics"].as_array().unwrap()
}

fn shop() -> String {
    let topic = |name: &str, group: &str, rate| (name.to_owned(), group.to_owned(), rate);
    traces::steady(&[topic("audit", "archiver", 30), topic("orders.eu", "billing", 129)])
}

#[test]
fn the_text_opens_with_what_to_do_and_lists_the_worst_topic_first() {
    insta::assert_snapshot!(replay(&shop(), "text"));
}

#[test]
fn markdown_adds_the_arithmetic_and_the_checklist() {
    insta::assert_snapshot!(replay(&shop(), "markdown"));
}

#[test]
fn a_replay_aims_no_command_at_a_cluster_that_nobody_named() {
    let text = run(&["replay", "tests/data/traces/overloaded.jsonl.gz"]).success();
    assert!(text.contains("--bootstrap-server \"$BOOTSTRAP_SERVER\""), "{text}");
    assert!(!text.contains("localhost"), "{text}");
}

#[test]
fn a_replay_lists_what_has_changed_since_a_date() {
    let trace = "tests/data/traces/overloaded.jsonl.gz";
    let time = run(&["replay", trace, "--format", "json"]).json()["time"].take();
    let day = &time.as_str().unwrap()[..10];
    assert!(run(&["replay", trace, "--since", day]).success().contains("WHAT CHANGED"));
    run(&["replay", trace, "--since", "2999-01-01"]).refused(2, "is after the review's time");
    run(&["replay", trace, "--since", "Tuesday"]).refused(2, "nor a date");
}

#[test]
fn every_format_says_that_a_review_is_stale() {
    let trace = traces::gone_silent(shop());
    for (format, mark) in [
        ("text", "STALE: The cluster last answered"),
        ("markdown", "> **Stale.**"),
        ("html", "<strong>Stale</strong>"),
        ("csv", ",Stale,"),
        ("json", "\"stale\":true"),
    ] {
        assert!(replay(&trace, format).contains(mark), "{format}");
    }
}

#[test]
fn growth_is_forecast_from_offsets_alone_and_flat_traffic_is_not() {
    // Three partitions take 118.8 a second, which a peak of 60 that gains 0.8% a day passes on
    // day 86, a Wednesday: 44 days after the trace ends.
    let forecast = |growth| {
        let review: Value = serde_json::from_str(&traces::replay_growth(60.0, growth, 42)).unwrap();
        topics(&review)[0]["forecast"].clone()
    };
    let growing = forecast(0.008);
    let days = growing["days_until_under_partitioned"].as_u64();
    assert!(days.is_some_and(|days| days.abs_diff(44) * 5 <= 44), "{growing}");
    let flat = forecast(0.0);
    assert!(flat["trend"] == "flat" && flat["days_until_under_partitioned"].is_null(), "{flat}");
}

#[test]
fn hostile_names_stay_text_in_every_format() {
    let trace = traces::hostile();
    let [text, markdown, csv, json] =
        ["text", "markdown", "csv", "json"].map(|f| replay(&trace, f));
    for output in [&text, &markdown, &csv, &json, &replay(&trace, "html")] {
        assert!(!output.contains(|c: char| c != '\n' && c.is_control() || c == '\u{202e}'));
    }
    assert!(text.contains(r"two\nlines\r\n# heading") && text.contains(r"\u{1b}[2J"));

    assert!(!markdown.contains('<') && !markdown.contains("\n# heading"));
    assert!(markdown.contains(r"| a\|b \`c\` \*d\* \[e\](http\://example.invalid) |"));

    let mut sheet = csv::Reader::from_reader(csv.as_bytes());
    let rows: Vec<_> = sheet.records().map(Result::unwrap).collect();
    assert_eq!(rows.len(), HOSTILE.len());
    assert!(rows.iter().flatten().all(|cell| !cell.starts_with(['=', '+', '-', '@'])));
    assert!(rows.iter().flatten().any(|cell| cell == format!("'{}", HOSTILE[4])));

    let review: Value = serde_json::from_str(&json).unwrap();
    let names: Vec<_> = topics(&review).iter().map(|topic| &topic["groups"][0]["group"]).collect();
    assert_eq!(names, HOSTILE);
}

#[test]
fn the_demo_can_be_filtered_gated_and_asked_what_if() {
    let daemon = Daemon::demo();
    daemon.wait_until_ready();
    let review = report(&daemon, "--format json").json();
    assert_eq!(topics(&review)[0]["troubles"][0], "losing_data");
    for format in ["text", "markdown", "html", "csv"] {
        let output =
            report(&daemon, &format!("--format {format} --brokers 9")).success().to_lowercase();
        assert!(output.contains("simulated") && output.contains("what if"), "{format}");
    }
    filters_and_gates(&daemon, &review);
    troubles_changes_and_what_is_accepted(&daemon);
    what_ifs(&daemon, &review);
    reassigns(&daemon);

    report(&daemon, "--owner nobody").refused(2, "the owners are");
    report(&daemon, "--status fine").refused(2, "under_partitioned");
    report(&daemon, "--growth -1").refused(2, "above 0");
    report(&daemon, "--brokers 0").refused(2, "at least 1");
    report(&daemon, "--growth no-such-topic=2").refused(2, "no topic");
}

fn filters_and_gates(daemon: &Daemon, review: &Value) {
    let worst = &topics(review)[0];
    let owner = worst["owner"].as_str().unwrap();
    let owned = report(daemon, &format!("--owner {owner} --format json")).json();
    assert!(
        topics(&owned).len() < topics(review).len() && topics(&owned)[0]["topic"] == worst["topic"]
    );
    let idle = report(daemon, "--status idle --format json").json();
    assert!(
        !topics(&idle).is_empty() && topics(&idle).iter().all(|topic| topic["status"] == "idle")
    );

    for flags in
        ["--fail-on under-partitioned", "--fail-on lagging --status ok", "--fail-on stalled"]
    {
        let outcome = report(daemon, flags);
        assert_eq!(outcome.code, Some(1), "{flags}");
        assert!(outcome.stdout.contains("TOPICS") && outcome.stderr.contains("--fail-on caught"));
    }
    let calm = topics(review).iter().filter_map(|topic| topic["owner"].as_str()).find(|owner| {
        let owned =
            report(daemon, &format!("--owner {owner} --status under_partitioned --format json"));
        topics(&owned.json()).is_empty()
    });
    report(daemon, &format!("--owner {} --fail-on under_partitioned", calm.unwrap())).success();
}

fn troubles_changes_and_what_is_accepted(daemon: &Daemon) {
    let on_call = report(daemon, "--group mailer").success();
    assert!(on_call.lines().count() <= 40 && on_call.contains("Cause: It is stuck at offset"));
    assert!(!on_call.contains("billing"), "{on_call}");
    report(daemon, "--group mailr").refused(2, "mailer");
    report(daemon, "--group order-history --fail-on stalled,far_behind").success();

    let changes = report(daemon, "--since 1d").success();
    let new = changes.split("WHAT CHANGED").nth(1).unwrap();
    assert!(new.contains("notifications.email: stalled (mailer), at 20"), "{changes}");
    let slowed = report(daemon, "--group moderation --since 2020-01-01").success();
    assert!(slowed.contains("reviews.submitted: consumer_slowed (moderation), at 20"), "{slowed}");

    let saved = report(daemon, "--owner platform").success();
    assert!(
        saved.contains("CAN BE SAVED") && saved.contains("audit.logins: It can spare"),
        "{saved}"
    );
    assert!(saved.contains("needs no urgent work"), "{saved}");
    let spare = daemon.metric("topic_spare_partitions", &[("topic", "audit.logins")]).unwrap();
    assert_eq!(daemon.metric("owner_spare_partitions", &[("owner", "platform")]), Some(spare));

    let accepted = report(daemon, "--fail-on idle").success();
    assert!(accepted.contains("legacy.invoices: idle, until 2040-01-01: the auditors"));
    let until = [("topic", "legacy.invoices"), ("what", "idle")];
    let until = daemon.metric("topic_accepted_until_timestamp_seconds", &until);
    assert_eq!(until, Some(25_567.0 * 86_400.0));
    assert!(daemon.metric("group_required_consumers", &[("group", "billing")]) > Some(3.0));
}

fn what_ifs(daemon: &Daemon, review: &Value) {
    let only_bounded = |topic: &&Value| {
        topic["status"] == "ok"
            && topic["required"].is_null()
            && topic["proven_growth_ratio"].is_number()
    };
    let name = topics(review).iter().find(only_bounded).unwrap()["topic"].as_str().unwrap();
    let grown = report(daemon, &format!("--growth {name}=1000 --format json")).json();
    let growth = |topic: &&Value| topic["growth"] == 1000.0;
    let affected: Vec<_> =
        topics(&grown).iter().filter(growth).map(|t| (&t["topic"], &t["status"])).collect();
    assert_eq!(affected, [(&name.into(), &"unproven".into())]);

    let wider = report(daemon, "--brokers 7 --format json").json();
    assert_eq!(wider["cluster"]["brokers"].as_array().unwrap().len(), 7);
    let short = topics(&wider).iter().find(|topic| topic["status"] == "under_partitioned");
    assert_eq!(short.unwrap()["recommended"].as_u64().unwrap() % 7, 0);
}

/// The demo has a partition with a replica out of sync, as one has in mid-reassignment.
fn reassigns(daemon: &Daemon) {
    let outcome = run(&["reassign", "--url", &daemon.url(""), "--throttle", "80Mbit/s"]);
    assert!(outcome.stderr.contains("being offline or behind: 1 partition"), "{outcome:?}");
    assert!(outcome.stderr.contains("--execute --throttle 10000000\n"), "{outcome:?}");
    assert!(!outcome.json()["partitions"].as_array().unwrap().is_empty());
}
