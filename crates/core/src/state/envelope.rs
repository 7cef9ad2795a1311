//! The bytes of a state file: a line with the version, the body as MessagePack, and a CRC-32.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::time::Duration;

use flate2::{CrcReader, CrcWriter};

use super::{convert, migrate};
use crate::pipeline::Memory;

const NAME: &str = "partwise-state ";
/// It rises only when older programs would misread the file. A new field with a default needs none.
pub const VERSION: u32 = 3;
const LONGEST_HEADER: u64 = 32;
const CHECKSUM_BYTES: u64 = 4;
const BUFFER_BYTES: usize = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("{0}")]
    Damaged(String),
    #[error("it has version {0}, and this partwise reads up to version {VERSION}")]
    Newer(u32),
    /// Its checksum is right, so it is as some partwise wrote it, and that one can still read it.
    #[error("it is whole, but holds what this partwise does not know ({0:.200})")]
    Unknown(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

fn damaged(cause: &str) -> Unreadable {
    Unreadable::Damaged(cause.to_owned())
}

pub fn write(memory: &Memory, mut output: impl Write) -> io::Result<()> {
    writeln!(output, "{NAME}{VERSION}")?;
    let mut body = BufWriter::with_capacity(BUFFER_BYTES, CrcWriter::new(&mut output));
    rmp_serde::encode::write_named(&mut body, &convert::save(memory)).map_err(
        |error| match error {
            rmp_serde::encode::Error::InvalidValueWrite(error) => io::Error::from(error),
            other => io::Error::other(other),
        },
    )?;
    let checksum = body.into_inner()?.crc().sum();
    output.write_all(&checksum.to_be_bytes())
}

/// `peak_window` is the present `advice.peak_window`, which stands in where a file does not name its own.
pub fn read(input: impl Read + Seek, peak_window: Duration) -> Result<Memory, Unreadable> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
    let (version, start) = read_header(&mut input)?;
    let length = input.seek(SeekFrom::End(0))?.checked_sub(start + CHECKSUM_BYTES);
    let length = length.ok_or_else(|| damaged("it ends too soon"))?;
    // Checked before it is decoded, so that the decoder never meets a damaged length.
    input.seek(SeekFrom::Start(start))?;
    verify(&mut input, length)?;
    input.seek(SeekFrom::Start(start))?;
    let body = input.take(length);
    let file = match version {
        1 => rmp_serde::from_read(body).map(migrate::from_v1),
        _ => rmp_serde::from_read(body),
    };
    let mut file = file.map_err(|error| Unreadable::Unknown(error.to_string()))?;
    migrate::pauses_from_runs(&mut file);
    migrate::assume_window(&mut file, peak_window.as_secs_f64());
    Ok(convert::load(file))
}

/// Returns the version, and the header's length.
fn read_header(input: &mut impl BufRead) -> Result<(u32, u64), Unreadable> {
    let mut header = Vec::new();
    input.take(LONGEST_HEADER).read_until(b'\n', &mut header)?;
    let text = String::from_utf8_lossy(&header);
    match text.strip_prefix(NAME).and_then(|rest| rest.strip_suffix('\n')?.parse().ok()) {
        Some(version @ 1..=VERSION) => Ok((version, header.len() as u64)),
        Some(version) if version > VERSION => Err(Unreadable::Newer(version)),
        _ => Err(damaged("it does not start as a state file does")),
    }
}

fn verify(input: &mut impl Read, length: u64) -> Result<(), Unreadable> {
    let mut body = CrcReader::new(input.take(length));
    io::copy(&mut body, &mut io::sink())?;
    let computed = body.crc().sum();
    let mut stored = [0; CHECKSUM_BYTES as usize];
    input.read_exact(&mut stored)?;
    if stored == computed.to_be_bytes() { Ok(()) } else { Err(damaged("its checksum is wrong")) }
}
