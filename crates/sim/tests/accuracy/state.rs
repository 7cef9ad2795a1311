//! State files as earlier versions wrote them, and as accidents leave them.

use std::fs;
use std::io::Cursor;

use partwise_core::model::observation::{Observation, PartitionLayout};
use partwise_core::model::past::{Past, PastDay, PastTopic};
use partwise_core::model::policy::Policy;
use partwise_core::model::review::Review;
use partwise_core::model::time::Time;
use partwise_core::model::usual::Outlook;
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

#[test]
fn while_kafka_is_silent_the_last_advice_stands_and_so_it_does_after_a_restart() {
    let advice = |pipeline: &mut Pipeline| {
        let topic = pipeline.review().review.topics[0].clone();
        let actions: Vec<_> =
            topic.capacity.actions.iter().map(|it| (it.kind, it.consumers)).collect();
        (topic.status, topic.troubles, topic.recommended, actions)
    };
    for trace in [
        "cases/control-service-dies",
        "cases/alerts/old-backlog-near-retention",
        "traces/few-consumers",
    ] {
        let mut pipeline = Pipeline::new(Policy::default());
        for observation in Reader::open(format!("{DATA}/{trace}.jsonl.gz").as_ref()).unwrap() {
            pipeline.observe(observation.unwrap());
        }
        let (before, last) = (advice(&mut pipeline), pipeline.memory().last_sample().unwrap());
        assert!(!before.3.is_empty(), "{trace} has no action");
        let mut resumed =
            Pipeline::resume(Policy::default(), memory_of(&bytes_of(pipeline.memory())).unwrap());
        for pipeline in [&mut pipeline, &mut resumed] {
            for minute in 1..=30 {
                let time = last + 60.0 * f64::from(minute);
                pipeline.observe(Observation::Silence { time, error: "no answer".into() });
            }
            assert_eq!(advice(pipeline), before, "{trace}");
            assert_eq!(pipeline.snapshot().review.topics[0].groups[0].lag, None);
        }
    }
}

#[test]
fn a_nightly_job_is_still_known_after_an_upgrade_and_a_restart() {
    let upgraded =
        memory_of(&fs::read(format!("{DATA}/state/v2-nightly-job.state")).unwrap()).unwrap();
    let mut pipeline =
        Pipeline::resume(Policy::default(), memory_of(&bytes_of(&upgraded)).unwrap());
    let usual = pipeline.review().review.groups[0].usual.clone().unwrap();
    assert_eq!(usual.pauses.len(), 5);
    assert!(
        matches!(usual.outlook, Outlook::Usual { seconds_left: Some(left), .. } if left > 12.0 * 3_600.0)
    );
}

/// The hours before the end at which a new daemon first calls a nightly job stalled. It starts so many
/// hours before the end, with an import of the time up to then or earlier.
///
/// The job has last run 32 hours before the end, and was due 8 hours before it.
fn stalled_after_an_import(imported_to: f64, started: f64) -> f64 {
    let trace = format!("{DATA}/cases/control-nightly-job-misses.jsonl.gz");
    let all: Vec<Observation> = Reader::open(trace.as_ref()).unwrap().map(Result::unwrap).collect();
    let end = all.last().unwrap().time();
    let index = |hours: f64| all.partition_point(|it| end - it.time() > hours * 3_600.0);
    let (earlier, later) = (&all[..=index(imported_to)], &all[index(started)..]);
    let mut survey = Pipeline::new(Policy::default());
    earlier.iter().for_each(|observation| survey.learn(observation));
    let (history, time) = (&survey.memory().history, earlier.last().unwrap().time());
    let topic = PastTopic {
        ends: history.topics["orders"].ends.clone(),
        read: time,
        pauses: [("shipper".into(), history.groups["shipper"].past_pauses(time).unwrap())].into(),
        days: vec![PastDay { peak: 1e3, peak_at: time, messages: 0.0, seconds: 0.0, shape: None }],
        ..PastTopic::default()
    };
    let past =
        Past { time, window: 300.0, topics: [("orders".into(), topic)].into(), ..Past::default() };

    let mut daemon = Pipeline::new(Policy::default());
    daemon.observe(&later[0]);
    daemon.observe(Observation::Past(past));
    let is_stalled = |observation: &&Observation| {
        daemon.observe(*observation);
        daemon.snapshot().review.topics[0].groups[0].stalled
    };
    later[1..].iter().find(is_stalled).map_or(0.0, |stalled| (end - stalled.time()) / 3_600.0)
}

#[test]
fn imported_pauses_let_a_new_daemon_expect_a_jobs_rest_and_see_its_missed_run() {
    for (imported_to, started) in [(31.0, 31.0), (20.0, 20.0), (20.0, 10.0)] {
        assert_eq!(stalled_after_an_import(imported_to, started).round(), 6.0, "{started}");
    }
}

#[test]
fn a_run_between_an_import_and_the_first_sample_is_not_taken_for_a_missed_one() {
    assert!(stalled_after_an_import(40.0, 31.0) < 7.0);
}
