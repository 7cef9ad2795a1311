//! How a command ends: its result on standard output, or one line on standard error, and a code.

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use crate::config::ConfigError;
use crate::daemon::logging;

const BAD_USAGE: u8 = 2;

/// The command was called wrongly, which ends it with exit code 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// Whoever read the output has stopped, as `head` does. That is no failure.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
struct ReaderLeft;

/// Writes a result, and ends its last line.
pub fn print(text: &str) -> anyhow::Result<()> {
    let end = if text.ends_with('\n') { "" } else { "\n" };
    let mut output = io::stdout().lock();
    match write!(output, "{text}{end}").and_then(|()| output.flush()) {
        Ok(()) => Ok(()),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(ReaderLeft.into()),
        Err(error) => Err(anyhow::anyhow!("cannot write to standard output: {error}")),
    }
}

pub fn failed(error: &anyhow::Error) -> ExitCode {
    if error.is::<ReaderLeft>() {
        return ExitCode::SUCCESS;
    }
    let line = one_line(&format!("{error:#}"));
    if logging::is_json() {
        tracing::error!("{line}");
    } else {
        _ = writeln!(io::stderr(), "error: {line}");
    }
    if error.is::<Usage>() || error.is::<ConfigError>() {
        BAD_USAGE.into()
    } else {
        ExitCode::FAILURE
    }
}

/// Prints help or the version as clap has them, and its errors as one line.
pub fn not_parsed(mut error: clap::Error) -> ExitCode {
    use clap::error::ContextKind;
    use clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand as OnlyHelp;
    if !error.use_stderr() || error.kind() == OnlyHelp {
        _ = error.print();
        return if error.use_stderr() { BAD_USAGE.into() } else { ExitCode::SUCCESS };
    }
    error.remove(ContextKind::Usage);
    // clap points to `--help` only for a command that has it.
    let error = error.with_cmd(&clap::Command::new("").disable_help_flag(true));
    let paragraphs: Vec<String> = error.to_string().trim().split("\n\n").map(one_line).collect();
    _ = writeln!(io::stderr(), "{}", paragraphs.join("; "));
    BAD_USAGE.into()
}

/// Errors quote files and clusters, whose text must neither break the line nor steer the terminal.
fn one_line(text: &str) -> String {
    let joined = text.lines().map(str::trim).collect::<Vec<_>>().join(" ");
    joined.replace(char::is_control, "\u{fffd}")
}
