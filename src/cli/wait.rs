//! `partwise wait`: returns once a running daemon sees that a step is done.

use std::process::ExitCode;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::bail;
use partwise_core::advice::steps::until::Check;
use partwise_core::model::review::Review;
use partwise_core::model::step::{Step, StepState, Until};
use partwise_core::model::what_if::WhatIf;

use super::options::positive_duration;
use super::{RemoteArgs, Usage};
use crate::output::report::numbered_steps;

const EXAMPLES: &str = "\
Examples:
  partwise wait --topic orders --step 2 --within 30m
  partwise wait --until '{\"kind\":\"drained\",\"group\":\"billing\",\"topics\":[\"orders\"]}'

The exit code is 0 once the step is done, 1 if the time is up first, and 2 for bad usage.";

const PAUSE: Duration = Duration::from_millis(500);

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A step's condition: its `until` in the review's JSON
    #[arg(long, value_name = "JSON", value_parser = condition)]
    #[arg(required_unless_present = "topic", conflicts_with_all = ["topic", "step"])]
    until: Option<Until>,
    /// The topic whose steps are meant: those that are under way, or else the longest list
    #[arg(long, value_name = "NAME", requires = "step")]
    topic: Option<String>,
    /// The step's number in that list, as the report prints it
    #[arg(long, value_name = "N", requires = "topic")]
    step: Option<std::num::NonZeroUsize>,
    /// Give up after this long
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = positive_duration)]
    within: Duration,

    #[command(flatten, next_help_heading = "The daemon")]
    daemon: RemoteArgs,
}

fn condition(text: &str) -> Result<Until, String> {
    serde_json::from_str(text).map_err(|error| error.to_string())
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let until = match args.topic.as_deref().zip(args.step) {
        Some((topic, number)) => {
            let review = args.daemon.review(&WhatIf::default(), None)?;
            let step = numbered_step(&review, topic, number.get())?;
            if step.state == StepState::Done {
                return Ok(ExitCode::SUCCESS);
            }
            step.until.clone()
        }
        None => args.until.ok_or(Usage("give --until, or --topic and --step".into()))?,
    };
    let began = Instant::now();
    // The first answer may rest on a sample from before the step was taken.
    let first = args.daemon.check(&until)?;
    loop {
        sleep(PAUSE);
        // A daemon that restarts is no reason to give up.
        let why = match args.daemon.check(&until) {
            Ok(Check { last_sample, .. }) if last_sample == first.last_sample => {
                "the daemon has reviewed no new sample".to_owned()
            }
            Ok(Check { holds: Some(true), .. }) => return Ok(ExitCode::SUCCESS),
            Ok(Check { holds: Some(false), .. }) => "its condition does not hold".to_owned(),
            Ok(Check { holds: None, .. }) => "the daemon can't read what it concerns".to_owned(),
            Err(error) => format!("{error:#}"),
        };
        if began.elapsed() >= args.within {
            bail!("the step is not done after {}: {why}", humantime::format_duration(args.within));
        }
    }
}

fn numbered_step<'a>(review: &'a Review, name: &str, number: usize) -> Result<&'a Step, Usage> {
    let Some(topic) = review.topics.iter().find(|topic| topic.topic == name) else {
        return Err(Usage(format!("the review has no topic {name:?}")));
    };
    let steps = numbered_steps(review, topic);
    let missing = || Usage(format!("{name} has no step {number}; it has {}", steps.len()));
    steps.get(number - 1).copied().ok_or_else(missing)
}
