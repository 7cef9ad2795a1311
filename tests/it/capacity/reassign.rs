//! `partwise reassign`, from the review of a recorded cluster.

use serde_json::{Value, json};

use crate::ops::web;
use crate::support::partwise::{Outcome, run};
use crate::support::prometheus::shipped;

fn review_of(case: &str) -> Value {
    let trace = shipped(&format!("tests/data/cases/{case}.jsonl.gz"));
    run(&["replay", trace.to_str().unwrap(), "--format", "json"]).json()
}

fn reassign(review: &Value, flags: &[&str]) -> Outcome {
    let review = review.to_string();
    let url = format!("http://{}", web::serve(None, move |_| (200, review.clone())));
    run(&[&["reassign", "--url", &url], flags].concat())
}

#[test]
fn a_plan_fills_no_disk_and_its_throttle_exceeds_the_traffic() {
    // Each partition of `clicks` has about 41 GB, and takes about 9 MB/s.
    let mut review = review_of("reassign-fills-disk");
    let copies_to = |plan: &Value, broker: i32| {
        let clicks =
            plan["partitions"].as_array().unwrap().iter().filter(|it| it["topic"] == "clicks");
        clicks.filter(|it| it["replicas"].as_array().unwrap().contains(&json!(broker))).count()
    };
    let plan = reassign(&review, &[]).json();
    for broker in [3, 4] {
        let disk = &review["cluster"]["brokers"][broker as usize - 1]["disks"][0];
        let room =
            disk["free_bytes"].as_f64().unwrap() - 0.15 * disk["size_bytes"].as_f64().unwrap();
        assert_eq!(copies_to(&plan, broker), (room / 41e9) as usize, "{plan}");
    }

    for broker in review["cluster"]["brokers"].as_array_mut().unwrap() {
        broker["disks"][0]["free_bytes"] = json!(1_000_000_000_000_u64);
    }
    let plan = reassign(&review, &[]).json();
    assert_eq!((copies_to(&plan, 3), copies_to(&plan, 4)), (5, 5), "{plan}");
    let command = plan["steps"][0]["command"].as_str().unwrap();
    let throttle: f64 = command.rsplit_once("--throttle ").unwrap().1.parse().unwrap();
    assert!(throttle > 5.0 * 9e6 + 50e6, "{command}");
    reassign(&review, &["--throttle", "40MB/s"]).refused(1, "the copying would never end");
}

#[test]
fn a_broker_that_cannot_be_emptied_whole_gets_no_plan() {
    let mut review = review_of("reassign-fills-disk");
    let retire = |review: &Value| reassign(review, &["--brokers", "2,3,4"]);
    retire(&review).refused(1, "does not see every topic");

    let on_broker_1 = json!({"leader": 1, "replicas": [1], "in_sync": [1]});
    review["cluster"]["replicas"]["other_topics"] = json!({"__consumer_offsets": [on_broker_1]});
    retire(&review).refused(1, "has room for its");

    review["cluster"]["replicas"]["hidden_topics_on"] = json!([1]);
    retire(&review).refused(1, "does not see every topic");

    review["cluster"]["replicas"]["other_topics"]["failing"] = json!([]);
    retire(&review).refused(1, "the replicas of \"failing\" could not be read");

    reassign(&review_of("reassigning"), &[]).refused(1, "is under way");
}
