//! Traces: observations as JSON Lines, plain or gzip. `docs/formats.md` describes the format.

mod entry;
mod line;
mod reader;
mod sanity;
#[cfg(test)]
mod tests;
mod thin;
mod writer;

pub use reader::Reader;
pub use thin::Thinner;
pub use writer::Writer;

const FORMAT: &str = "partwise-trace";
const VERSION: u64 = 1;
