//! `partwise report`: the capacity review, from a running daemon.

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::{bail, ensure};

use super::plan::{count, factor};
use super::{RemoteArgs, Usage, print};
use crate::model::pattern::Pattern;
use crate::model::policy::WhatIf;
use crate::model::review::{Review, Status, TopicReview};
use crate::model::units::counted;
use crate::output::report::{self, Format};

/// Topics named in the line that says why `--fail-on` failed.
const NAMED: usize = 5;

const EXAMPLES: &str = "\
Examples:
  partwise report
  partwise report --format html > review.html
  partwise report --owner checkout --fail-on under_partitioned
  partwise report --growth 2 --topics 'orders\\..*' --brokers 5";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Only the topics that these owners own, or read with a group of theirs
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    owner: Vec<String>,
    /// Only the topics with one of these statuses: under_partitioned, needs_consumers, skewed,
    /// lagging, unproven, idle, over_partitioned, learning, ok
    #[arg(long, value_delimiter = ',', value_parser = status)]
    status: Vec<Status>,
    /// Exit with 1 if a topic has one of these statuses, or if the review is stale. Each of the
    /// first five statuses stands for those before it too
    #[arg(long, value_name = "STATUS", value_delimiter = ',', value_parser = status)]
    fail_on: Vec<Status>,

    /// Review for this many times the traffic
    #[arg(long, value_name = "FACTOR", value_parser = factor, help_heading = "What if")]
    growth: Option<f64>,
    /// Apply --growth only to the topics whose whole name matches this regular expression
    #[arg(long, value_name = "PATTERN", requires = "growth", help_heading = "What if")]
    topics: Option<Pattern>,
    /// Review for a cluster of so many brokers
    #[arg(long, value_name = "N", value_parser = count, help_heading = "What if")]
    brokers: Option<u32>,

    #[command(flatten, next_help_heading = "The daemon")]
    daemon: RemoteArgs,
}

/// A status by its name, which people also type with a hyphen.
fn status(text: &str) -> Result<Status, String> {
    let name = text.trim().to_lowercase().replace('-', "_");
    Status::ALL.iter().copied().find(|status| status.name() == name).ok_or_else(|| {
        let names: Vec<&str> = Status::ALL.iter().map(|status| status.name()).collect();
        format!("the statuses are {}", names.join(", "))
    })
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let question = WhatIf { growth: args.growth, topics: args.topics, brokers: args.brokers };
    let mut review = args.daemon.review(&question)?;
    if let Some(pattern) = &question.topics
        && !review.topics.iter().any(|topic| pattern.matches(&topic.topic))
    {
        bail!(Usage(format!("--topics {pattern} matches the whole name of no topic")));
    }
    keep_owners(&mut review, &args.owner)?;
    // The gate looks at all of the owner's topics, whichever statuses are printed.
    let gate = gate(&review, &args.fail_on);
    if !args.status.is_empty() {
        review.topics.retain(|topic| args.status.contains(&topic.status));
    }
    let printed = print(&report::render(&review, args.format)?);
    gate.and(printed).map(|()| ExitCode::SUCCESS)
}

fn keep_owners(review: &mut Review, owners: &[String]) -> Result<(), Usage> {
    if owners.is_empty() {
        return Ok(());
    }
    let known: BTreeSet<&str> =
        review.topics.iter().flat_map(|topic| report::owners(topic, review)).collect();
    // A mistyped owner would otherwise pass every --fail-on.
    if let Some(unknown) = owners.iter().find(|owner| !known.contains(owner.as_str())) {
        let others = match Vec::from_iter(known).join(", ") {
            none if none.is_empty() => "the daemon's config names no owner".to_owned(),
            all => format!("the owners are {all}"),
        };
        return Err(Usage(format!("no topic or group belongs to {unknown:?}; {others}")));
    }
    let mut topics = std::mem::take(&mut review.topics);
    topics.retain(|topic| report::owners(topic, review).any(|one| owners.iter().any(|o| o == one)));
    review.topics = topics;
    let reads = |group| review.topics.iter().flat_map(|t| &t.groups).any(|g| g.group == group);
    review.groups.retain(|summary| reads(summary.group.clone()));
    review.cluster.actions.clear();
    Ok(())
}

fn gate(review: &Review, fail_on: &[Status]) -> anyhow::Result<()> {
    if fail_on.is_empty() {
        return Ok(());
    }
    // A topic shows only its worst status, so a gate on a trouble must catch the worse ones too.
    let covers =
        |asked: Status, found| found == asked || (asked <= Status::Unproven && found < asked);
    let fails = |topic: &&TopicReview| fail_on.iter().any(|asked| covers(*asked, topic.status));
    let failed: Vec<_> = review.topics.iter().filter(fails).collect();
    if !failed.is_empty() {
        let named = failed.iter().take(NAMED).map(|t| format!("{} is {}", t.topic, t.status));
        let more = if failed.len() > NAMED { ", ..." } else { "" };
        let named = named.collect::<Vec<_>>().join(", ");
        bail!("--fail-on caught {}: {named}{more}", counted(failed.len(), "topic"));
    }
    let fresh = review.sampling.last_sample.is_some() && !review.sampling.stale;
    ensure!(fresh, "--fail-on can't pass: the daemon has no fresh sample of the cluster");
    Ok(())
}
