//! Writes a trace so that, whenever the process dies, every finished line can be read.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, anyhow};
use flate2::Compression;
use flate2::write::GzEncoder;
use partwise_core::model::observation::Observation;

use super::line::Line;
use super::{FORMAT, VERSION};

type Sink = Box<dyn Write + Send>;

pub struct Writer {
    name: String,
    output: Output,
}

enum Output {
    Plain(Sink),
    Gzip(Box<GzEncoder<Sink>>),
}

impl Writer {
    /// A name that ends in `.gz` is compressed, and `-` is standard output.
    pub fn create(path: &Path, overwrite: bool) -> anyhow::Result<Writer> {
        if path == Path::new("-") {
            return Writer::new("standard output", io::stdout(), false);
        }
        let name = path.display().to_string();
        let file = if overwrite { File::create(path) } else { File::create_new(path) };
        let file = file.map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => {
                anyhow!("{name} exists; choose another name, or replace it with --force")
            }
            _ => anyhow!("cannot create the trace {name}: {error}"),
        })?;
        Writer::new(&name, file, path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gz")))
    }

    pub fn new(
        name: &str,
        sink: impl Write + Send + 'static,
        gzip: bool,
    ) -> anyhow::Result<Writer> {
        let sink: Sink = Box::new(sink);
        let output = match gzip {
            true => Output::Gzip(Box::new(GzEncoder::new(sink, Compression::default()))),
            false => Output::Plain(sink),
        };
        let mut writer = Writer { name: name.to_owned(), output };
        writer
            .write_line(format!(r#"{{"format":"{FORMAT}","version":{VERSION}}}"#).into_bytes())?;
        Ok(writer)
    }

    pub fn write(&mut self, observation: &Observation) -> anyhow::Result<()> {
        let mut line = serde_json::Serializer::new(Vec::new());
        Line::serialize(observation, &mut line)?;
        self.write_line(line.into_inner())
    }

    /// Ends the gzip stream, so that readers can tell that nothing is missing.
    pub fn finish(self) -> anyhow::Result<()> {
        let finished = match self.output {
            Output::Plain(sink) => Ok(sink),
            Output::Gzip(encoder) => encoder.finish(),
        };
        finished.and_then(|mut sink| sink.flush()).with_context(|| failure(&self.name))
    }

    fn write_line(&mut self, mut line: Vec<u8>) -> anyhow::Result<()> {
        line.push(b'\n');
        let output: &mut dyn Write = match &mut self.output {
            Output::Plain(sink) => sink,
            Output::Gzip(encoder) => encoder,
        };
        output.write_all(&line).and_then(|()| output.flush()).with_context(|| failure(&self.name))
    }
}

fn failure(name: &str) -> String {
    format!("cannot write the trace {name}")
}
