//! `partwise import`: the capacity review from the history in Prometheus, with no Kafka login.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use anyhow::ensure;
use partwise_core::model::observation::Observation;
use partwise_core::model::past::Past;
use partwise_core::model::time::{DAY, Time};
use partwise_core::model::units::counted;
use partwise_core::pipeline::Pipeline;
use partwise_sources::io::secret::Secret;
use partwise_sources::prometheus::api::Api;
use tracing::{info, warn};

use super::options::{FileArgs, flag, logged, positive_duration};
use super::{Usage, print};
use crate::config::{self, Config};
use crate::daemon::StateDir;
use crate::import;
use crate::output::report::{self, Format};

/// Daily peaks are kept no longer.
const LONGEST_DAYS: f64 = 400.0;
/// How often progress is logged.
const PROGRESS_EVERY: Duration = Duration::from_secs(3);

const EXAMPLES: &str = "\
Examples:
  partwise import --prometheus http://prometheus:9090
  partwise import --prometheus http://prometheus:9090 --selector 'cluster=\"eu\"' --format html > review.html
  partwise import --prometheus https://mimir/prometheus --header 'X-Scope-OrgID: shop' --from 90d
  partwise import --config partwise.toml --state-dir /var/lib/partwise
  partwise import --forget --state-dir /var/lib/partwise";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Prometheus, or a server with its query API [default: prometheus.url]
    #[arg(long, value_name = "URL")]
    prometheus: Option<String>,
    /// Label matchers that pick one cluster's exporter, such as cluster="eu"
    #[arg(long, value_name = "MATCHERS")]
    selector: Option<String>,
    /// Label matchers that pick that cluster's applications, for their client metrics
    #[arg(long, value_name = "MATCHERS")]
    client_selector: Option<String>,
    /// The start: a duration ago, or an RFC 3339 time [default: 30 days before the end]
    #[arg(long, value_name = "TIME", value_parser = moment, allow_hyphen_values = true)]
    from: Option<Time>,
    /// The end, likewise [default: now]
    #[arg(long, value_name = "TIME", value_parser = moment, allow_hyphen_values = true)]
    to: Option<Time>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Also add what was learnt to the history there, in place of earlier imports of the same days
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// Import nothing, and take all that was imported out of the history in --state-dir
    #[arg(long, requires = "state_dir", conflicts_with_all = ["prometheus", "selector", "from", "to"])]
    forget: bool,
    #[command(flatten)]
    file: FileArgs,

    /// The user for basic authentication
    #[arg(long, value_name = "NAME", help_heading = "The login")]
    user: Option<String>,
    /// A file that holds that user's password
    #[arg(long, value_name = "FILE", help_heading = "The login")]
    password_file: Option<String>,
    /// A file that holds a bearer token
    #[arg(long, value_name = "FILE", help_heading = "The login")]
    bearer_token_file: Option<String>,
    /// The authority that signed the server's TLS certificate, in PEM
    #[arg(long, value_name = "FILE", help_heading = "The login")]
    ca_file: Option<String>,
    /// A further header, such as 'X-Scope-OrgID: shop'. Secret ones belong in the config
    #[arg(long, value_name = "NAME: VALUE", help_heading = "The login")]
    header: Vec<String>,
}

fn moment(text: &str) -> Result<Time, String> {
    let (text, now) = (text.trim(), Time::from(SystemTime::now()));
    let ago = text.trim_start_matches("now").trim_start_matches('-').trim_end_matches("ago").trim();
    let stamp = text.parse::<jiff::Timestamp>().or_else(|_| format!("{text}T00:00:00Z").parse());
    match (stamp, positive_duration(ago)) {
        (Ok(stamp), _) => Ok(Time(stamp.as_duration().as_secs_f64())),
        (_, Ok(ago)) => Ok(now - ago.as_secs_f64()),
        _ if text == "now" => Ok(now),
        _ => {
            Err("expected a duration ago such as 30d, or a time such as 2026-01-05T10:00:00Z"
                .into())
        }
    }
}

impl Args {
    fn config(&self) -> anyhow::Result<Config> {
        let mut sources = self.file.sources();
        let flags = [
            ("--prometheus", "prometheus.url", &self.prometheus),
            ("--selector", "prometheus.selector", &self.selector),
            ("--client-selector", "prometheus.client_selector", &self.client_selector),
            ("--user", "prometheus.username", &self.user),
            ("--password-file", "prometheus.password_file", &self.password_file),
            ("--bearer-token-file", "prometheus.bearer_token_file", &self.bearer_token_file),
            ("--ca-file", "prometheus.ca_file", &self.ca_file),
        ];
        sources.flags.extend(
            flags.into_iter().filter_map(|(name, key, value)| flag(name, key, value.as_ref())),
        );
        let mut config = logged(config::load(&sources)?);
        for header in &self.header {
            let wrong = || Usage("--header takes a name, a colon and a value".into());
            let (name, value) = header.split_once(':').ok_or_else(wrong)?;
            config.prometheus.headers.insert(name.to_owned(), Secret(value.to_owned()));
        }
        if config.prometheus.url.is_none() {
            return Err(Usage("give --prometheus URL, or set prometheus.url".into()).into());
        }
        config.aim_printed_commands_if_known();
        Ok(config)
    }

    fn span(&self) -> Result<(Time, Time), Usage> {
        let now = Time::from(SystemTime::now());
        let to = self.to.map_or(now, |to| to.min(now));
        match self.from.unwrap_or(to - 30.0 * DAY).max(Time::default()) {
            from if from >= to => Err(Usage("--from must lie before --to, and in the past".into())),
            from if to - from > (LONGEST_DAYS + 1.0) * DAY => Err(Usage(format!(
                "--from is too early: the limit is {LONGEST_DAYS} days of history"
            ))),
            from => Ok((from, to)),
        }
    }
}

fn forget(dir: &Path, file: &FileArgs) -> anyhow::Result<ExitCode> {
    let config = logged(config::load(&file.sources())?);
    ensure!(dir.is_dir(), Usage(format!("there is no state directory {}", dir.display())));
    let (state, mut memory) = StateDir::open(dir, &config)?;
    let topics = memory.forget_imports();
    state.seed(&memory)?;
    print(&format!("Forgot the imported history of {}.", counted(topics, "topic")))?;
    Ok(ExitCode::SUCCESS)
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if let (true, Some(dir)) = (args.forget, &args.state_dir) {
        return forget(dir, &args.file);
    }
    let (config, (from, to)) = (args.config()?, args.span()?);
    let policy = config.policy();
    let mut api = Api::new(&config.prometheus).map_err(|error| Usage(format!("{error:#}")))?;
    // Before the long part, so that a directory which is in use is refused at once.
    let state = args.state_dir.as_deref().map(|dir| StateDir::open(dir, &config)).transpose()?;

    let mut progress = import::log_progress(PROGRESS_EVERY);
    let imported = import::run(&mut api, &policy, (from, to), &mut progress)?;
    let imported = imported.ok_or_else(|| import::nothing_found(&api, from, to))?;
    imported.summary.errors.iter().for_each(|error| warn!("{error}"));
    info!("{}", imported.summary);

    if let Some((state, memory)) = state {
        let window = policy.advice.peak_window.as_secs_f64();
        let empty = Past { time: imported.review.time, from, to, window, ..Past::default() };
        let mut pipeline = Pipeline::with_memory(policy, memory);
        let parts = import::in_parts(imported.topics, &empty);
        parts.into_iter().for_each(|part| pipeline.learn(&Observation::Past(part)));
        state.seed(pipeline.memory())?;
    }
    print(&report::render(&imported.review, args.format)?)?;
    Ok(ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_a_duration_ago_or_a_date_in_any_zone() {
        for text in [
            "2026-01-05T00:00:00Z",
            "2026-01-05T02:00:00+02:00",
            "2026-01-05 00:00:00z",
            "2026-01-05",
        ] {
            assert_eq!(moment(text), Ok(Time(1_767_571_200.0)), "{text}");
        }
        for text in ["30d", "-30d", "now-30d", "30 days ago"] {
            let ago = Time::from(SystemTime::now()) - moment(text).unwrap();
            assert_eq!((ago / DAY).round(), 30.0, "{text}");
        }
        assert!(
            ["30", "2026-01-05T10:00:00", "yesterday"].iter().all(|text| moment(text).is_err())
        );
    }
}
