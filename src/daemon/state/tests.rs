//! State files as earlier versions wrote them, and as accidents leave them.

use std::io::Cursor;

use rmpv::Value;
use tempfile::TempDir;

use super::*;
use crate::model::observation::{Observation, Sample};
use crate::model::policy::Policy;
use crate::model::review::Status;
use crate::model::time::Time;
use crate::pipeline::Pipeline;
use crate::source::Source;
use crate::source::sim::demo::Demo;
use crate::source::trace::Reader;

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data");

pub fn bytes_of(memory: &Memory) -> Vec<u8> {
    let mut bytes = Vec::new();
    envelope::write(memory, &mut bytes).unwrap();
    bytes
}

pub fn memory_of(bytes: &[u8]) -> Option<Memory> {
    envelope::read(Cursor::new(bytes)).ok()
}

/// The line with the version, and the history.
pub fn parts(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes[..bytes.len() - 4].split_at(bytes.iter().position(|&byte| byte == b'\n').unwrap() + 1)
}

pub fn tree(bytes: &[u8]) -> Value {
    rmpv::decode::read_value(&mut parts(bytes).1).unwrap()
}

/// A committed sample. `WRITE_STATE_SAMPLES=1 cargo test --lib state` writes those of the current version.
fn sample(version: u32, name: &str, learn: fn() -> Pipeline) -> Vec<u8> {
    let path = format!("{DATA}/state/v{version}-{name}.state");
    if version == envelope::VERSION && std::env::var_os("WRITE_STATE_SAMPLES").is_some() {
        fs::write(&path, bytes_of(learn().memory())).unwrap();
    }
    fs::read(path).unwrap()
}

fn overloaded() -> Pipeline {
    let mut pipeline = Pipeline::new(Policy::default());
    for observation in
        Reader::open(Path::new(&format!("{DATA}/traces/overloaded.jsonl.gz"))).unwrap()
    {
        let Ok(Observation::Sample(sample)) = observation else { panic!("{observation:?}") };
        pipeline
            .observe(&Observation::Sample(Sample { cluster_id: Some("sample".into()), ..sample }));
    }
    pipeline
}

/// A week of every kind of workload, so that every part of the history is filled in.
fn demo() -> Pipeline {
    let (demo, mut pipeline) = (Demo::new(Time(1_767_607_200.0)), Pipeline::new(Demo::policy()));
    demo.history(|observation| pipeline.learn(observation));
    pipeline.review();
    if let Some(request) = pipeline.next_probe() {
        pipeline.observe(&Observation::Probe(demo.probe(&request)));
    }
    pipeline
}

/// Everything that `old` holds must be in `new`, which may have more fields.
fn assert_kept(old: &Value, new: &Value, path: &str) {
    match (old, new) {
        (Value::Map(old), Value::Map(new)) => {
            for (key, value) in old {
                let kept = new.iter().find(|(other, _)| other == key);
                let (_, kept) = kept.unwrap_or_else(|| panic!("{path}/{key} is lost"));
                assert_kept(value, kept, &format!("{path}/{key}"));
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).for_each(|(old, new)| assert_kept(old, new, path));
        }
        // As text, so that NaN equals itself.
        _ => assert_eq!(format!("{old:?}"), format!("{new:?}"), "{path}"),
    }
}

/// The history in a sample, once it has been shown that reading it lost nothing.
fn opened_whole(bytes: &[u8]) -> Memory {
    let memory = envelope::read(Cursor::new(bytes)).unwrap();
    assert_kept(&tree(bytes), &tree(&bytes_of(&memory)), "");
    memory
}

#[test]
fn the_version_1_sample_of_an_overload_opens_whole_and_gives_its_advice() {
    let memory = opened_whole(&sample(1, "overloaded", overloaded));
    let review = Pipeline::resume(Policy::default(), memory).review().review.clone();
    let topic = &review.topics[0];
    assert_eq!((&*topic.topic, topic.status), ("overloaded", Status::UnderPartitioned));
    let seconds = topic.groups[0].processing_time.unwrap().estimate.unwrap();
    assert!((0.0195..0.021).contains(&seconds) && topic.drift > Some(0), "{topic:?}");
}

#[test]
fn the_version_1_sample_of_a_week_opens_whole_and_gives_its_advice() {
    let memory = opened_whole(&sample(1, "week", demo));
    let review = Pipeline::resume(Demo::policy(), memory).review().review.clone();
    for status in [Status::UnderPartitioned, Status::OverPartitioned, Status::Ok] {
        assert!(review.topics.iter().any(|topic| topic.status == status), "no topic is {status}");
    }
}

#[test]
fn a_resumed_pipeline_gives_the_advice_of_the_one_that_was_saved() {
    let mut saved = overloaded();
    let memory = memory_of(&bytes_of(saved.memory())).unwrap();
    let mut resumed = Pipeline::resume(Policy::default(), memory);
    let advice = |pipeline: &mut Pipeline| {
        let topic = pipeline.review().review.topics[0].clone();
        (topic.status, topic.required, topic.recommended, topic.sizing)
    };
    assert_eq!(advice(&mut resumed), advice(&mut saved));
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
        saved.observe(&with_members(1e9, r#"{"old": {"t": [0]}}"#));
        let memory = memory_of(&bytes_of(saved.memory())).unwrap();
        let mut resumed = Pipeline::resume(Policy::default(), memory);
        resumed.observe(&with_members(1e9 + 60.0, &format!(r#"{{"{member}": {{"t": [0]}}}}"#)));
        let history = &tree(&bytes_of(resumed.memory()))["history"];
        history["groups"]["g"]["consumers"]["t"]["cost"]["deployed"].as_f64().unwrap() > 0.0
    };
    assert_eq!((is_deployed_by("old"), is_deployed_by("new")), (false, true));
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

fn learnt_from(cluster: &str) -> Pipeline {
    let mut pipeline = Pipeline::new(Policy::default());
    let sample = Sample { time: Time(1e9), cluster_id: Some(cluster.into()), ..Sample::default() };
    pipeline.observe(&Observation::Sample(sample));
    pipeline
}

#[test]
fn a_damaged_file_never_takes_the_place_of_an_earlier_one() {
    let dir = TempDir::new().unwrap();
    for text in ["first", "second"] {
        fs::write(dir.path().join(FILE), text).unwrap();
        StateDir::open(dir.path(), Duration::ZERO).unwrap();
    }
    let kept = |name| fs::read_to_string(dir.path().join(name)).unwrap();
    assert_eq!(
        [kept("partwise.state.damaged"), kept("partwise.state.damaged.2")],
        ["first", "second"]
    );
}

#[test]
fn a_failed_save_leaves_the_last_good_file() {
    let (dir, board) = (TempDir::new().unwrap(), Board::new());
    let (mut state, _) = StateDir::open(dir.path(), Duration::ZERO).unwrap();
    let good = bytes_of(learnt_from("a").memory());
    fs::write(dir.path().join(FILE), &good).unwrap();
    std::os::unix::fs::symlink("/dev/full", dir.path().join(UNFINISHED)).unwrap();
    state.unsaved = true;
    state.save(&Memory::default(), &board);
    assert_eq!(
        (fs::read(dir.path().join(FILE)).unwrap(), board.read().vitals.save_errors),
        (good, 1)
    );
}

#[test]
fn a_history_comes_back_with_its_cluster() {
    let (dir, board) = (TempDir::new().unwrap(), Board::new());
    let (mut state, empty) = StateDir::open(dir.path(), Duration::ZERO).unwrap();
    let mut follow = |cluster, memory| {
        let taken_up = state.follow(cluster, memory, &board).unwrap();
        taken_up.map(|memory: Memory| memory.cluster_id().map(str::to_owned))
    };
    let (first, second) = (learnt_from("../a"), learnt_from("b"));
    assert_eq!(follow(Some("../a"), &empty), None);
    assert_eq!(follow(None, first.memory()), None);
    assert_eq!(follow(Some("b"), first.memory()), Some(None));
    assert_eq!(follow(Some("../a"), second.memory()), Some(Some("../a".to_owned())));
    assert_eq!(follow(Some("b"), first.memory()), Some(Some("b".to_owned())));
    assert!(dir.path().join("partwise.state.cluster-..%2Fa").exists());
}
