//! Reads a trace a line at a time, in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, anyhow, bail};
use flate2::bufread::MultiGzDecoder;
use partwise_core::model::observation::Observation;
use serde::Deserialize;

use super::line::{ProbeLine, SampleLine, SilenceLine};
use super::{FORMAT, VERSION, sanity};

/// A sample of 500,000 partitions with a group on each takes about half of this.
const MAX_LINE_BYTES: usize = 64 << 20;
/// The header is short, so a file of something else is refused before much of it is read.
const MAX_HEADER_BYTES: usize = 64 << 10;
/// Lines in a row that hold no observation. It ends a gzip file of nothing but line ends.
const MAX_SKIPPED_LINES: usize = 100_000;

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";

/// The observations of a trace, in order. It ends after the first error.
pub struct Reader {
    name: String,
    input: Box<dyn BufRead>,
    line: Vec<u8>,
    number: usize,
    ended: bool,
    cut_off: bool,
}

/// The fields that tell what a line is.
#[derive(Deserialize)]
struct Label {
    format: Option<String>,
    version: Option<serde_json::Value>,
    kind: Option<String>,
}

impl Reader {
    /// `-` is standard input.
    pub fn open(path: &Path) -> anyhow::Result<Reader> {
        if path == Path::new("-") {
            return Reader::new("standard input", io::stdin());
        }
        let name = path.display().to_string();
        let file = File::open(path).with_context(|| format!("cannot open the trace {name}"))?;
        Reader::new(&name, file)
    }

    /// Tells gzip by its content, and checks the header.
    pub fn new(name: &str, input: impl Read + 'static) -> anyhow::Result<Reader> {
        let input = decompressed(input).with_context(|| format!("cannot read the trace {name}"))?;
        let name = name.to_owned();
        let mut reader =
            Reader { name, input, line: Vec::new(), number: 0, ended: false, cut_off: false };
        reader.header().with_context(|| format!("trace {}", reader.name))?;
        Ok(reader)
    }

    /// Once the trace has been read: whether it stopped in mid-stream, as a killed recording does.
    pub fn cut_off(&self) -> bool {
        self.cut_off
    }

    fn header(&mut self) -> anyhow::Result<()> {
        let expected =
            format!(r#"its first line must be {{"format":"{FORMAT}","version":{VERSION}}}"#);
        for _ in 0..MAX_SKIPPED_LINES {
            if !self.read_line(MAX_HEADER_BYTES)? {
                bail!("it is empty; {expected}");
            }
            match self.text() {
                [] => continue,
                [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => bail!("it is UTF-16; save it as UTF-8"),
                text if text.windows(3).any(|three| three == b"}\r{") => {
                    bail!("its lines end in CR alone; save it with LF or CRLF")
                }
                text => match serde_json::from_slice::<Label>(text) {
                    Ok(label) if label.format.as_deref() == Some(FORMAT) => {
                        return check_version(&label);
                    }
                    _ => break,
                },
            }
        }
        bail!("it is not a partwise trace; {expected}")
    }

    /// Reads at most `limit` bytes and one more. Returns whether there was a line.
    fn read_line(&mut self, limit: usize) -> anyhow::Result<bool> {
        self.line.clear();
        self.number += 1;
        match (&mut self.input).take(limit as u64 + 1).read_until(b'\n', &mut self.line) {
            Ok(length) => Ok(length > 0),
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                self.cut_off = true;
                Ok(false)
            }
            Err(error) => Err(anyhow!("cannot read it: {error}")),
        }
    }

    fn text(&self) -> &[u8] {
        self.line.strip_prefix(UTF8_MARK).unwrap_or(&self.line).trim_ascii()
    }

    /// Whether the line is good as far as it goes, and the trace ends in it.
    fn is_unfinished(&self, error: &serde_json::Error) -> bool {
        let at_end = error.is_eof() || error.is_syntax() && error.column() >= self.text().len();
        at_end && self.text().starts_with(b"{") && !self.line.ends_with(b"\n")
    }

    fn next_observation(&mut self) -> anyhow::Result<Option<Observation>> {
        for _ in 0..MAX_SKIPPED_LINES {
            if !self.read_line(MAX_LINE_BYTES)? {
                return Ok(None);
            }
            if self.line.len() > MAX_LINE_BYTES {
                bail!("it is longer than the limit of {} MiB", MAX_LINE_BYTES >> 20);
            }
            if self.text().is_empty() {
                continue;
            }
            if let Some(sample) = SampleLine::plain(self.text()) {
                return checked(Observation::Sample(sample.into())).map(Some);
            }
            let label = match serde_json::from_slice::<Label>(self.text()) {
                Err(error) if self.is_unfinished(&error) => {
                    self.cut_off = true;
                    return Ok(None);
                }
                label => label.map_err(|error| describe(&error))?,
            };
            if let Some(observation) = parse(&label, self.text())? {
                return checked(observation).map(Some);
            }
        }
        bail!("{MAX_SKIPPED_LINES} lines in a row hold no sample")
    }
}

impl Iterator for Reader {
    type Item = anyhow::Result<Observation>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ended {
            return None;
        }
        let next = self
            .next_observation()
            .with_context(|| format!("trace {}, line {}", self.name, self.number));
        self.ended = !matches!(next, Ok(Some(_)));
        next.transpose()
    }
}

fn checked(observation: Observation) -> anyhow::Result<Observation> {
    sanity::check(&observation).map_err(|cause| anyhow!(cause))?;
    Ok(observation)
}

fn decompressed(mut input: impl Read + 'static) -> io::Result<Box<dyn BufRead>> {
    let mut start = Vec::new();
    (&mut input).take(GZIP_MAGIC.len() as u64).read_to_end(&mut start)?;
    let gzip = start == GZIP_MAGIC;
    let whole = BufReader::new(io::Cursor::new(start).chain(input));
    Ok(if gzip { Box::new(BufReader::new(MultiGzDecoder::new(whole))) } else { Box::new(whole) })
}

fn check_version(label: &Label) -> anyhow::Result<()> {
    match &label.version {
        Some(version) if version.as_f64() == Some(VERSION as f64) => Ok(()),
        Some(other) => bail!(
            "it has version {:.20}, and this partwise reads version {VERSION}",
            other.to_string()
        ),
        None => bail!("its header has no version"),
    }
}

fn parse(label: &Label, text: &[u8]) -> anyhow::Result<Option<Observation>> {
    // Traces that were joined with `cat` have a header in the middle.
    if label.format.as_deref() == Some(FORMAT) {
        return check_version(label).map(|()| None);
    }
    let input = &mut serde_json::Deserializer::from_slice(text);
    let observation = match label.kind.as_deref() {
        None | Some("sample") => {
            SampleLine::deserialize(input).map(Into::into).map(Observation::Sample)
        }
        Some("silence") => SilenceLine::deserialize(input)
            .map(|SilenceLine { time, error }| Observation::Silence { time, error }),
        Some("probe") => ProbeLine::deserialize(input).map(Observation::Probe),
        Some("client_metrics") => Deserialize::deserialize(input).map(Observation::ClientMetrics),
        Some("past") => Deserialize::deserialize(input).map(Observation::Past),
        // A later partwise may add kinds without a new version.
        Some(_) => return Ok(None),
    };
    observation.map(Some).map_err(|error| describe(&error))
}

/// The parser sees one line at a time, so its own line number is always 1.
fn describe(error: &serde_json::Error) -> anyhow::Error {
    /// The parser quotes a string that it did not expect, however long.
    const LONGEST: usize = 200;
    let text = error.to_string();
    let cause = text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause);
    let cause =
        cause.replace("struct Label", "an object").replace("expected f64", "expected a number");
    let whole =
        |cause: String, name| cause.replace(&format!("expected {name}"), "expected a whole number");
    let cause = ["i32", "i64", "u32", "u64"].into_iter().fold(cause, whole);
    let what = if error.is_data() { "" } else { "not JSON: " };
    anyhow!("{what}{cause:.LONGEST$} at column {}", error.column())
}
