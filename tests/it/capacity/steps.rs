//! A count of one's own, and waiting for a step, on the demo.

use serde_json::json;

use crate::support::partwise::{Daemon, Outcome, run, topic};

fn ask(daemon: &Daemon, arguments: &[&str]) -> Outcome {
    run(&[arguments, &["--url", &daemon.url("")]].concat())
}

#[test]
fn a_count_of_ones_own_and_the_wait_for_a_step_have_exit_codes_that_a_script_can_use() {
    let daemon = Daemon::demo();
    daemon.wait_until_ready();
    let name = "notifications.email";
    let now = topic(&daemon.review(), name)["partitions"].as_u64().unwrap();
    let with = |count: u64| ask(&daemon, &["report", "--partitions", &format!("{name}={count}")]);

    let text = with(now + 3).success();
    assert!(text.contains(&format!(r"'notifications\.email' --partitions {}", now + 3)), "{text}");
    for (count, objection) in [(now - 1, "can't reduce"), (90_000, "over its budget")] {
        let outcome = with(count);
        assert!(outcome.code == Some(1) && outcome.stderr.contains(objection), "{outcome:?}");
    }
    ask(&daemon, &["report", "--partitions", "nothing=3"]).refused(2, "no topic \"nothing\"");
    ask(&daemon, &["report", "--partitions", name]).refused(2, "such as orders=12");

    let until = json!({"kind": "partitions", "topics": [name], "count": now + 1}).to_string();
    ask(&daemon, &["wait", "--until", &until, "--within", "1s"]).refused(1, "not done after 1s");
    ask(&daemon, &["wait", "--until", "{}"]).refused(2, "kind");
    ask(&daemon, &["wait", "--topic", name, "--step", "99"]).refused(2, "has no step 99");
    assert_eq!(daemon.get("/api/v1/check?until=7").0, 400);
}
