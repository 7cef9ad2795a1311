//! A seeded fuzzer of the two files that partwise reads back: traces and state.
//!
//! Damaging bytes tests the readers. Changing values gets past them, and past the checksum, to the
//! pipeline and the outputs. `FUZZ_SEED` and `FUZZ_ROUNDS` make it run longer.

use std::io::{self, Cursor, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Duration;

use clap::ValueEnum;
use partwise_core::model::observation::Observation;
use partwise_core::model::policy::Policy;
use partwise_core::model::what_if::WhatIf;
use partwise_core::pipeline::Pipeline;
use partwise_core::state::testing::{bytes_of, memory_of, tree, with_body};
use partwise_sim::trace::Reader;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;
use rmpv::Value;

use crate::output::metrics::{self, DaemonStats, Scrape};
use crate::output::report::{self, Format};

const WHOLE: [i64; 12] =
    [0, 1, -1, 2, 7, 255, 65_536, 999_999, (1 << 31) - 1, (1 << 32) - 1, i64::MAX, i64::MIN];
const REAL: [f64; 10] = [0.0, -1.0, 1e-300, 1e-9, 0.5, 1e9, 2.5e11, 1e300, f64::INFINITY, f64::NAN];
const NAMES: [&str; 6] = ["", "orders", "failed", "empty", "<b>\"\n=é", "rebalancing"];

/// Runs each round from a seed of its own, and lists the seeds that panicked.
fn rounds(round: impl Fn(&mut Pcg32) -> bool) {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first, count): (u64, u64) = (setting("FUZZ_SEED", 0), setting("FUZZ_ROUNDS", 150));
    let outcome = |seed| {
        catch_unwind(AssertUnwindSafe(|| round(&mut Pcg32::seed_from_u64(seed)))).map_err(|_| seed)
    };
    let outcomes: Vec<_> = (first..first + count).map(outcome).collect();
    let panicked: Vec<u64> = outcomes.iter().filter_map(|outcome| outcome.err()).collect();
    assert!(
        panicked.is_empty(),
        "FUZZ_ROUNDS=1 with one of these as FUZZ_SEED panics: {panicked:?}"
    );
    let read = outcomes.iter().filter(|&outcome| *outcome == Ok(true)).count() as u64;
    println!("{read} of {count} mutants were read, and went through the pipeline");
    assert!(read >= count / 20, "the mutations are too rough to get past the reader");
}

fn damage(bytes: &mut Vec<u8>, random: &mut Pcg32) {
    let at = random.random_range(0..bytes.len());
    let end = bytes.len().min(at + random.random_range(1..40));
    match random.random_range(0..4) {
        0 => bytes[at] = random.random(),
        1 => bytes.truncate(at),
        2 => drop(bytes.drain(at..end)),
        _ => drop(bytes.splice(at..at, bytes[at..end].to_vec())),
    }
}

/// Changes one value somewhere in the tree, mostly into another of its type.
fn mutate(value: &mut Value, random: &mut Pcg32) {
    let (go_down, pick) = (random.random_bool(0.96), random.random::<u32>() as usize);
    match value {
        Value::Map(entries) if !entries.is_empty() => {
            let at = pick % entries.len();
            if go_down { mutate(&mut entries[at].1, random) } else { drop(entries.remove(at)) }
        }
        Value::Array(items) if !items.is_empty() => {
            let at = pick % items.len();
            match random.random_range(0..4) {
                _ if go_down => mutate(&mut items[at], random),
                0 => items.truncate(at),
                1 => items.swap(0, at),
                2 => drop(items.remove(at)),
                _ => items.push(items[at].clone()),
            }
        }
        Value::Binary(bytes) if !bytes.is_empty() => damage(bytes, random),
        Value::Integer(old) if pick % 3 == 0 => {
            *value = old.as_i64().unwrap_or(0).wrapping_add(WHOLE[pick / 3 % WHOLE.len()]).into()
        }
        Value::Integer(_) | Value::Nil => *value = WHOLE[pick / 3 % WHOLE.len()].into(),
        Value::F64(old) if pick % 2 == 0 => {
            *old += random.random_range(-1.0..1.0) * 10_f64.powi(random.random_range(0..9))
        }
        Value::F32(_) | Value::F64(_) => *value = REAL[pick / 2 % REAL.len()].into(),
        Value::Boolean(old) => *old = !*old,
        Value::String(_) => *value = NAMES[pick % NAMES.len()].into(),
        _ => *value = Value::Nil,
    }
}

fn mutate_line(line: &mut String, random: &mut Pcg32) {
    let packed =
        rmp_serde::to_vec(&serde_json::from_str::<serde_json::Value>(line).unwrap()).unwrap();
    let mut value = rmpv::decode::read_value(&mut packed.as_slice()).unwrap();
    mutate(&mut value, random);
    *line = rmp_serde::from_slice::<serde_json::Value>(&pack(&value)).unwrap().to_string();
}

fn pack(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, value).unwrap();
    bytes
}

/// Stretches of real traces, and the documented one, which has every field, as lines of JSON.
fn corpus() -> Vec<Vec<String>> {
    let documented =
        include_str!("../../docs/formats.md").lines().filter(|line| line.starts_with("{\""));
    let mut corpus = vec![documented.map(str::to_owned).collect()];
    for name in ["overloaded", "two-topics", "hung-consumer", "restart", "hot-key", "memberless"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join(format!("tests/data/traces/{name}.jsonl.gz"));
        let text =
            io::read_to_string(flate2::read::GzDecoder::new(std::fs::File::open(path).unwrap()))
                .unwrap();
        corpus.push(text.lines().step_by(12).map(str::to_owned).collect());
    }
    corpus
}

fn read(bytes: Vec<u8>) -> anyhow::Result<Vec<Observation>> {
    Reader::new("mutant", Cursor::new(bytes))?.collect()
}

/// Short windows, so that a short trace reaches every status.
fn policy() -> Policy {
    let mut policy = Policy::default();
    policy.advice.peak_window = Duration::from_secs(60);
    policy.advice.shrink_after = Duration::from_secs(120);
    policy
}

/// Does all that the daemon would, and checks that what it writes can be read back.
fn exercise(mut pipeline: Pipeline, observations: &[Observation]) {
    for observation in observations {
        pipeline.observe(observation);
        pipeline.read_plan();
        pipeline.next_probe(true);
    }
    let snapshot = pipeline.review().clone();
    snapshot.what_if(WhatIf { brokers: Some(5), ..WhatIf::growth(3.0) });
    let scrape =
        Scrape { review: &snapshot.review, stats: &DaemonStats::default(), per_partition: true };
    metrics::write(&scrape, &mut io::sink()).unwrap();
    for &format in Format::value_variants() {
        report::render(&snapshot.review, format).unwrap();
    }
    assert!(memory_of(&bytes_of(pipeline.memory())).is_some());
}

#[test]
fn no_trace_causes_a_panic() {
    let corpus = corpus();
    rounds(|random| {
        let mut lines = corpus.choose(random).unwrap().clone();
        for _ in 0..random.random_range(1..6) {
            let at = random.random_range(1..lines.len());
            // The same change to many lines is a new state of affairs, and not just a glitch.
            let (end, same) = (if random.random() { at + 1 } else { lines.len() }, random.random());
            for line in &mut lines[at..end] {
                mutate_line(line, &mut Pcg32::seed_from_u64(same));
            }
        }
        let mut bytes = lines.join("\n").into_bytes();
        if random.random_bool(0.1) {
            let mut encoder =
                flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(&bytes).unwrap();
            bytes = encoder.finish().unwrap();
        }
        if random.random_bool(0.25) {
            damage(&mut bytes, random);
        }
        read(bytes).map(|observations| exercise(Pipeline::new(policy()), &observations)).is_ok()
    });
}

#[test]
fn no_state_file_causes_a_panic() {
    let halves = |lines: &Vec<String>| {
        let mut before = read(lines.join("\n").into_bytes()).unwrap();
        let (after, mut pipeline) =
            (before.split_off(before.len() * 2 / 3), Pipeline::new(policy()));
        before.iter().for_each(|observation| _ = pipeline.observe(observation));
        (bytes_of(pipeline.memory()), after)
    };
    let corpus: Vec<_> = corpus().iter().map(halves).collect();
    rounds(|random| {
        let (file, after) = corpus.choose(random).unwrap();
        let mut value = tree(file);
        (0..random.random_range(1..3)).for_each(|_| mutate(&mut value, random));
        let mut body = pack(&value);
        if random.random_bool(0.25) {
            damage(&mut body, random);
        }
        memory_of(&with_body(file, &body))
            .map(|memory| exercise(Pipeline::resume(policy(), memory), after))
            .is_some()
    });
}
