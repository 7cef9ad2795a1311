//! For tests: state files as bytes, and their parts.

use std::io::Cursor;

use rmpv::Value;

use super::envelope;
use crate::model::observation::{Observation, Sample};
use crate::model::policy::Policy;
use crate::model::time::Time;
use crate::pipeline::{Memory, Pipeline};

pub fn bytes_of(memory: &Memory) -> Vec<u8> {
    let mut bytes = Vec::new();
    envelope::write(memory, &mut bytes).unwrap();
    bytes
}

pub fn memory_of(bytes: &[u8]) -> Option<Memory> {
    envelope::read(Cursor::new(bytes), Policy::default().advice.peak_window).ok()
}

/// The line with the version, and the history.
pub fn parts(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes[..bytes.len() - 4].split_at(bytes.iter().position(|&byte| byte == b'\n').unwrap() + 1)
}

pub fn tree(bytes: &[u8]) -> Value {
    rmpv::decode::read_value(&mut parts(bytes).1).unwrap()
}

/// The file with another body, and the checksum that goes with it.
pub fn with_body(file: &[u8], body: &[u8]) -> Vec<u8> {
    let mut checksum = flate2::Crc::new();
    checksum.update(body);
    [parts(file).0, body, &checksum.sum().to_be_bytes()].concat()
}

pub fn learnt_from(cluster: &str) -> Pipeline {
    let mut pipeline = Pipeline::new(Policy::default());
    let sample = Sample { time: Time(1e9), cluster_id: Some(cluster.into()), ..Sample::default() };
    pipeline.observe(Observation::Sample(sample));
    pipeline
}
