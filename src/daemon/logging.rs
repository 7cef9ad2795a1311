//! Logs to standard error, as text or JSON.

use std::io::{IsTerminal, stderr};
use std::sync::OnceLock;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Layer, Registry, fmt, reload};

use crate::config::{LogFormat, LogSettings};

static STARTED: OnceLock<(LogFormat, reload::Handle<LevelFilter, Registry>)> = OnceLock::new();

/// Starts logging. A later call changes the level, but not the format.
pub fn apply(settings: LogSettings) {
    let level = LevelFilter::from_level(settings.level.into());
    let (_, handle) = STARTED.get_or_init(|| {
        let (filter, handle) = reload::Layer::new(level);
        let colour = stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        // Reporting a failed write to standard error on standard error would panic.
        let lines = fmt::layer().with_writer(stderr).with_target(false).log_internal_errors(false);
        let lines = match settings.format {
            LogFormat::Text => lines.with_ansi(colour).boxed(),
            LogFormat::Json => lines.json().flatten_event(true).boxed(),
        };
        _ = tracing_subscriber::registry().with(filter).with(lines).try_init();
        (settings.format, handle)
    });
    _ = handle.reload(level);
}

/// Whether everything on standard error has to be JSON.
pub fn is_json() -> bool {
    STARTED.get().is_some_and(|(format, _)| *format == LogFormat::Json)
}
