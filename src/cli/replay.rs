//! `partwise replay`: a trace through the daemon's pipeline.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use partwise_core::model::change::Since;
use partwise_core::model::observation::Observation;
use partwise_core::model::review::Review;
use partwise_core::pipeline::{Pipeline, Snapshot};
use partwise_sim::trace::{Reader, Thinner};

use super::options::{FileArgs, logged, positive_duration};
use super::report::FilterArgs;
use super::{Usage, print};
use crate::config;
use crate::daemon::StateDir;
use crate::output::report::{self, Format};

const EXAMPLES: &str = "\
Examples:
  partwise replay monday.jsonl.gz
  partwise replay monday.jsonl.gz --config partwise.toml --format html > review.html
  partwise replay monday.jsonl.gz --every 30s --timeline | jq -r '.topics[0].status'";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A trace, plain or gzip; - is standard input
    trace: PathBuf,
    /// Keep only one sample in this time
    #[arg(long, value_name = "DURATION", value_parser = positive_duration, allow_hyphen_values = true)]
    every: Option<Duration>,
    /// Print every review, as a line of JSON each
    #[arg(long, conflicts_with_all = ["owner", "topic", "group", "status"])]
    timeline: bool,
    /// Also list what is new, worse, better and done within this time of the trace's end, or since this
    /// date in UTC, such as 7d or 2026-01-06
    #[arg(long, value_name = "WHEN", conflicts_with = "timeline")]
    since: Option<Since>,
    /// The form of the last review [default: text]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Also save what was learnt there, for `partwise run` to resume from; it must hold no history yet
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    file: FileArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if args.timeline && args.format.is_some_and(|format| format != Format::Json) {
        return Err(
            Usage("--timeline prints JSON lines, so it takes no other --format".into()).into()
        );
    }
    let mut config = logged(config::load(&args.file.sources())?);
    config.aim_printed_commands_if_known();
    let mut policy = config.policy();
    let every = args.every.unwrap_or_default();
    // Or else the gaps that thinning leaves would count as outages.
    policy.sampling.interval = policy.sampling.interval.max(every);

    let mut pipeline = Pipeline::new(policy);
    let mut thinner = Thinner::new(every.as_secs_f64());
    let mut reader = Reader::open(&args.trace)?;
    let state = args.state_dir.as_deref().map(|dir| StateDir::create(dir, &config)).transpose()?;
    let (mut samples, mut reviewed) = (0_u64, false);
    for observation in &mut reader {
        let Some(observation) = thinner.pass(observation?) else { continue };
        samples += u64::from(matches!(observation, Observation::Sample(_)));
        reviewed = pipeline.observe(observation);
        if reviewed && args.timeline {
            print_line(&pipeline.snapshot().review)?;
        }
    }

    let name = args.trace.display();
    let why =
        if reader.cut_off() { "is cut off before its first sample" } else { "holds no sample" };
    ensure!(samples > 0, "trace {name} {why}");
    if reader.cut_off() {
        tracing::warn!("trace {name} is cut off; replayed the {samples} samples before the cut");
    }
    let last = if reviewed { pipeline.snapshot() } else { pipeline.review() }.clone();
    if let Some(state) = state {
        state.seed(pipeline.memory())?;
    }
    // The report can then take their memory.
    drop((reader, pipeline));
    if !args.timeline {
        let filter = args.filter.checked(&last.review)?;
        let mut review = with_changes(last, args.since)?;
        if !filter.is_empty() {
            filter.apply(Arc::make_mut(&mut review));
        }
        print(&report::render(&review, args.format.unwrap_or_default())?)?;
    } else if !reviewed {
        print_line(&last.review)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn with_changes(last: Snapshot, since: Option<Since>) -> Result<Arc<Review>, Usage> {
    let Some(since) = since else { return Ok(last.review) };
    let seconds = since.seconds_before(last.review.time);
    Ok(Arc::new(last.since(seconds.map_err(|cause| Usage(format!("--since {cause}")))?)))
}

fn print_line(review: &Review) -> anyhow::Result<()> {
    print(&serde_json::to_string(review)?)
}
