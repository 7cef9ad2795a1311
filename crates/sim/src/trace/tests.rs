//! Traces as they are written, as people pass them on, and as they get damaged.

use std::io::{Cursor, Read, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use partwise_core::model::observation::{GroupState, Observation, Reading, Sample};
use partwise_core::model::time::Time;

use super::*;

const HEADER: &str = "{\"format\":\"partwise-trace\",\"version\":1}\n";
const SAMPLE: &str =
    "{\"time\":5.0,\"brokers\":[1],\"topics\":{\"t\":{\"end\":[1,2]}},\"groups\":{}}\n";

/// The example on this page has every kind of line and every field.
const REFERENCE: &str = include_str!("../../../../docs/formats.md");

fn example() -> &'static str {
    REFERENCE.split_once("```jsonl\n").unwrap().1.split_once("```").unwrap().0
}

/// The observations, and whether the trace was cut off.
fn read(bytes: impl Into<Vec<u8>>) -> Result<(Vec<Observation>, bool), String> {
    let line = |error: anyhow::Error| format!("{error:#}");
    let mut reader = Reader::new("test", Cursor::new(bytes.into())).map_err(line)?;
    let observations = reader.by_ref().collect::<Result<_, _>>().map_err(line)?;
    Ok((observations, reader.cut_off()))
}

fn written(name: &str, observations: &[Observation]) -> Vec<u8> {
    let dir = tempfile::tempdir().unwrap();
    let mut writer = Writer::create(&dir.path().join(name), false).unwrap();
    observations.iter().for_each(|observation| writer.write(observation).unwrap());
    writer.finish().unwrap();
    std::fs::read(dir.path().join(name)).unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn sample(observation: &Observation) -> &Sample {
    let Observation::Sample(sample) = observation else { panic!("{observation:?}") };
    sample
}

#[test]
fn the_documented_trace_is_written_back_to_the_letter() {
    let (observations, _) = read(example()).unwrap();
    assert_eq!(String::from_utf8(written("t.jsonl", &observations)).unwrap(), example());
    assert_eq!(read(written("t.jsonl.gz", &observations)), Ok((observations, false)));
}

#[test]
fn not_asked_failed_and_gone_are_told_apart() {
    let (observations, _) = read(example()).unwrap();
    let last = sample(observations.last().unwrap());
    assert_eq!(last.topics.get("orders"), Some(&Reading::Failed));
    assert_eq!(last.groups.get("billing"), Some(&Reading::NotAsked));
    assert_eq!((last.topics.get("other"), last.groups_incomplete), (None, true));
}

#[test]
fn times_keep_every_bit() {
    let silences = (1..500).map(|step| Observation::Silence {
        time: Time(1.7e9 + f64::from(step) / 7.0),
        error: String::new(),
    });
    let silences: Vec<_> = silences.collect();
    assert_eq!(read(written("t", &silences)).unwrap().0, silences);
}

#[test]
fn what_other_recorders_write_is_understood() {
    let line = r#"{"time":5,"note":1,"topics":{"t":{"end":[3,-1]}},"groups":{"g":{"state":"PreparingRebalance","committed":{"t":[-1001,2]}}}}"#;
    let (observations, _) = read(format!("{HEADER}{{\"kind\":\"later\"}}\n{line}")).unwrap();
    let Reading::Read(group) = &sample(&observations[0]).groups["g"] else { panic!() };
    assert_eq!(
        (group.state, &group.committed["t"]),
        (GroupState::Rebalancing, &vec![None, Some(2)])
    );
}

#[test]
fn a_trace_reads_the_same_however_it_was_saved_or_joined() {
    let (one, clean) = (format!("{HEADER}{SAMPLE}"), format!("{HEADER}{SAMPLE}{SAMPLE}"));
    let forms = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
        format!("\n{}", clean.replace('\n', "\n \n")).into_bytes(),
        clean.trim_end().into(),
        one.repeat(2).into_bytes(),
        gzip(one.as_bytes()).repeat(2),
    ];
    for bytes in forms {
        assert_eq!(read(bytes), read(clean.clone()));
    }
}

#[test]
fn a_recording_that_is_cut_anywhere_gives_what_came_before_the_cut() {
    let (observations, _) = read(example()).unwrap();
    for name in ["t.jsonl", "t.jsonl.gz"] {
        let bytes = written(name, &observations);
        let mut most = 0;
        for length in 2 * HEADER.len()..bytes.len() - 1 {
            let (found, cut_off) =
                read(&bytes[..length]).unwrap_or_else(|error| panic!("{length}: {error}"));
            assert!(found.len() >= most && observations.starts_with(&found), "{name} at {length}");
            let between_lines = name == "t.jsonl" && bytes[length - 1..=length].contains(&b'\n');
            assert_eq!(cut_off, !between_lines, "{name} at {length}");
            most = found.len();
        }
        assert!(most >= observations.len() - 1);
    }
}

#[test]
fn a_malformed_trace_is_refused_with_its_line_and_cause() {
    let after_header = |line: &str| format!("{HEADER}{SAMPLE}{line}\n{SAMPLE}");
    let cases = [
        (String::new(), "it is empty"),
        (format!("{HEADER}{SAMPLE}").replace('\n', "\r"), "CR alone"),
        (SAMPLE.to_owned(), "not a partwise trace"),
        (HEADER.replace('1', "2"), "it has version 2"),
        (after_header("{\"time\":"), "line 3: not JSON"),
        (after_header("[1]"), "line 3: "),
        (after_header("{\"time\":6}"), "line 3: missing field `topics`"),
        (
            after_header(r#"{"time":6,"topics":{"t":{"end":["x"]}}}"#),
            "line 3: invalid type: string \"x\"",
        ),
        (after_header(r#"{"time":1767607200250,"topics":{}}"#), "not in seconds"),
        (
            after_header(
                r#"{"time":6,"topics":{},"groups":{"g":{"members":{"m":{"t":[4000000000]}},"committed":{}}}}"#,
            ),
            "group \"g\": partition 4000000000 is over the limit",
        ),
        (
            after_header(
                r#"{"kind":"probe","time":6,"group":"g","topic":"t","partitions":[0],"reads":[[5,[],5,[]]]}"#,
            ),
            "one offset for each",
        ),
    ];
    for (text, cause) in cases {
        let error = read(text).unwrap_err();
        assert!(error.contains(cause) && !error.contains('\n'), "{error:?} lacks {cause:?}");
    }
    let mut damaged = gzip(format!("{HEADER}{SAMPLE}").as_bytes());
    *damaged.iter_mut().nth_back(5).unwrap() ^= 1;
    assert!(read(damaged).unwrap_err().contains("checksum"));
}

#[test]
fn a_short_line_that_would_take_huge_memory_is_refused() {
    let groups: Vec<_> =
        (0..1_000).map(|n| format!(r#""g{n}":{{"committed":{{"t":[]}}}}"#)).collect();
    let (end, groups) = (vec![0; 10_000], groups.join(","));
    let line = format!(r#"{{"time":1,"topics":{{"t":{{"end":{end:?}}}}},"groups":{{{groups}}}}}"#);
    assert!(
        read(format!("{HEADER}{line}"))
            .unwrap_err()
            .contains("10010000 partitions, over the limit")
    );
}

#[test]
fn an_endless_trace_of_nothing_is_refused() {
    for (filler, cause) in [(b'\n', "lines in a row"), (b' ', "limit of 64 MiB")] {
        let mut reader =
            Reader::new("test", HEADER.as_bytes().chain(std::io::repeat(filler))).unwrap();
        assert!(format!("{:#}", reader.next().unwrap().unwrap_err()).contains(cause));
        assert!(reader.next().is_none());
    }
    assert!(Reader::new("test", std::io::repeat(0)).is_err());
}

fn kept(every: f64, observations: impl IntoIterator<Item = Observation>) -> Vec<Observation> {
    let mut thinner = Thinner::new(every);
    observations.into_iter().filter_map(|observation| thinner.pass(observation)).collect()
}

#[test]
fn thinning_recorded_traces_gives_the_interval_asked_for() {
    let traces = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/data/traces");
    for name in ["overloaded", "overloaded-java", "restart"] {
        let reader = Reader::open(&traces.join(format!("{name}.jsonl.gz"))).unwrap();
        let all: Vec<_> = reader.map(Result::unwrap).collect();
        assert_eq!(kept(1.0, all.clone()).len(), all.len(), "{name}");
        for every in [10.0, 30.0] {
            let few = kept(every, all.clone());
            let mean = (few.last().unwrap().time() - few[0].time()) / (few.len() - 1) as f64;
            assert!((mean - every).abs() < 0.1, "{name}: {mean}");
        }
    }
}

#[test]
fn thinning_keeps_jittered_samples_at_their_own_interval_and_goes_on_after_a_clock_jump() {
    let at = |time| Observation::Sample(Sample { time: Time(time), ..Sample::default() });
    assert_eq!(kept(10.0, [100.0, 108.0, 120.0, 128.0, 131.0, 143.0, 50.0, 58.0].map(at)).len(), 8);
}

#[test]
fn thinning_loses_no_probe_no_silence_and_nothing_that_is_seldom_read() {
    let line =
        |time, more| format!("{{\"time\":{time},\"topics\":{{\"t\":{{\"end\":[9]{more}}}}}}}\n");
    let silence = "{\"kind\":\"silence\",\"time\":1.5}\n";
    let probe = "{\"kind\":\"probe\",\"time\":1.6,\"group\":\"g\",\"topic\":\"t\",\"partitions\":[],\"reads\":[]}\n";
    let (first, start) = (line(0, ""), ",\"start\":[4]");
    let whole =
        format!("{HEADER}{first}{}{silence}{probe}{}{}", line(1, start), line(2, ""), line(3, ""));
    let thinned = format!("{HEADER}{first}{silence}{probe}{}", line(3, start));
    assert_eq!(kept(3.0, read(whole).unwrap().0), read(thinned).unwrap().0);
}
