//! State files as earlier versions wrote them, and as accidents leave them.

use std::fs;
use std::io::Cursor;

use partwise_core::model::observation::PartitionLayout;
use partwise_core::model::policy::Policy;
use partwise_core::model::review::Review;
use partwise_core::model::time::Time;
use partwise_core::pipeline::{Memory, Pipeline};
use partwise_core::state::testing::{bytes_of, learnt_from, memory_of};
use partwise_sim::demo::Demo;
use partwise_sim::trace::Reader;
use serde_json::{Value as Json, json};

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/data");

/// What a history is kept for: each topic's peaks and advice, and each group's cost.
fn meaning(review: &Review) -> Json {
    let topics = review.topics.iter().map(|topic| {
        let costs = topic.groups.iter().map(|group| {
            let cost =
                group.processing_time().map(|c| json!([c.basis, c.lower, c.estimate, c.upper]));
            (group.group.to_string(), cost.unwrap_or_default())
        });
        let meaning = json!({
            "peak": topic.peak_messages_per_second,
            "busiest_day": topic.capacity.busiest_day.map(|day| day.messages_per_second),
            "status": topic.status,
            "required": topic.required,
            // The samples' release recommended only for today's peak, and not ahead of growth.
            "recommended": if topic.capacity.outgrowing { Some(topic.partitions) } else { topic.recommended },
            "costs": Json::Object(costs.collect()),
        });
        (topic.topic.to_string(), meaning)
    });
    Json::Object(topics.collect())
}

fn meaning_of(bytes: &[u8], policy: &Policy) -> Json {
    let memory = partwise_core::state::read(Cursor::new(bytes), policy.advice.peak_window).unwrap();
    meaning(&Pipeline::resume(policy.clone(), memory).review().review)
}

/// Beside each sample stands what the release that wrote it made of it. Neither is ever written again.
#[test]
fn every_released_sample_opens_with_its_peaks_costs_and_advice_and_keeps_them_when_saved() {
    let policy = Policy::default();
    for name in ["v1-overloaded", "v1-week", "v2-nightly-job"] {
        let read = |extension| fs::read(format!("{DATA}/state/{name}.{extension}")).unwrap();
        let (file, expected) =
            (read("state"), serde_json::from_slice::<Json>(&read("json")).unwrap());
        let saved_again = bytes_of(&memory_of(&file).unwrap());
        for bytes in [&file, &saved_again] {
            let mut found = meaning_of(bytes, &policy);
            // Shrinking asks for more evidence than those releases did.
            for (topic, was) in expected.as_object().unwrap() {
                if was["status"] == "over_partitioned" && found[topic]["status"] == "ok" {
                    found[topic]["status"] = was["status"].clone();
                    found[topic]["recommended"] = was["recommended"].clone();
                }
            }
            assert_eq!(found, expected, "{name}");
        }
    }
}

#[test]
fn a_resumed_pipeline_gives_the_advice_of_the_one_that_was_saved() {
    let (demo, mut saved) = (Demo::new(Time(1_767_607_200.0)), Pipeline::new(Demo::policy()));
    demo.history(|observation| saved.learn(observation));
    let before = meaning(&saved.review().review);
    assert!(before.to_string().contains("under_partitioned"));
    assert_eq!(meaning_of(&bytes_of(saved.memory()), &Demo::policy()), before);
}

#[test]
fn a_deploy_while_partwise_was_down_is_noticed() {
    let with_members = |time: f64, members: &str| {
        let lines = format!(
            r#"{{"format": "partwise-trace", "version": 1}}
            {{"time": {time}, "brokers": [1], "topics": {{"t": {{"end": [9]}}}}, "groups": {{"g": {{"members": {members}, "committed": {{"t": [9]}}}}}}}}"#
        );
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, lines).unwrap();
        Reader::open(file.path()).unwrap().next().unwrap().unwrap()
    };
    let is_deployed_by = |member: &str| {
        let mut saved = Pipeline::new(Policy::default());
        saved.observe(with_members(1e9, r#"{"old": {"t": [0]}}"#));
        let memory = memory_of(&bytes_of(saved.memory())).unwrap();
        let mut resumed = Pipeline::resume(Policy::default(), memory);
        resumed.observe(with_members(1e9 + 60.0, &format!(r#"{{"{member}": {{"t": [0]}}}}"#)));
        resumed.memory().history.groups["g"].member_left != Default::default()
    };
    assert_eq!((is_deployed_by("old"), is_deployed_by("new")), (false, true));
}

#[test]
fn a_stored_layout_that_names_no_replicas_is_unknown() {
    let sample = fs::read(format!("{DATA}/state/v1-week.state")).unwrap();
    let has_layouts = |memory: &Memory| memory.history.topics.values().any(|t| t.layout.is_some());
    let mut memory = memory_of(&sample).unwrap();
    assert!(has_layouts(&memory));
    for topic in memory.history.topics.values_mut() {
        topic.layout = Some(topic.ends.iter().map(|_| PartitionLayout::default()).collect());
    }
    assert!(!has_layouts(&memory_of(&bytes_of(&memory)).unwrap()));
}

#[test]
fn no_flipped_bit_and_no_cut_goes_unnoticed() {
    let whole = bytes_of(learnt_from("a").memory());
    for at in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[at] ^= 1 << (at % 8);
        assert!(memory_of(&flipped).is_none() && memory_of(&whole[..at]).is_none(), "at {at}");
    }
}
