//! `partwise report`: the capacity review, from a running daemon.

use std::process::ExitCode;

use anyhow::{bail, ensure};
use partwise_core::model::change::Since;
use partwise_core::model::concern::Concern;
use partwise_core::model::filter::Filter;
use partwise_core::model::review::{Review, TopicReview};
use partwise_core::model::units::{counted, joined};
use partwise_core::model::what_if::{Factor, WhatIf};

use super::plan::{count, factor};
use super::{RemoteArgs, Usage, print};
use crate::output::report::{self, Format};

const EXAMPLES: &str = "\
Examples:
  partwise report --since 7d
  partwise report --group billing
  partwise report --topic orders --partitions orders=12
  partwise report --format html > review.html
  partwise report --owner checkout --fail-on stalled,under_partitioned
  partwise report --growth 'orders\\..*=3' --growth 1.5 --brokers 5";

/// Narrows a review down.
#[derive(Debug, clap::Args)]
pub struct FilterArgs {
    /// Only the topics that this owner owns, or reads with a group; repeat it for more
    #[arg(long, value_name = "NAME")]
    owner: Vec<String>,
    /// Only these topics, in a view that fits a screen
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    topic: Vec<String>,
    /// Only this group, likewise; repeat it for more
    #[arg(long, value_name = "NAME")]
    group: Vec<String>,
    /// Only the topics that are losing_data, unavailable, stalled, far_behind, under_partitioned,
    /// needs_consumers, skewed, lagging, unproven, idle, over_partitioned, learning, ok, likely_short
    /// or outgrowing, or have a finding of this kind. Long lists are then printed whole
    #[arg(long, value_delimiter = ',')]
    status: Vec<Concern>,
}

impl FilterArgs {
    fn into_filter(self) -> Filter {
        let FilterArgs { owner: owners, topic: topics, group: groups, status: statuses } = self;
        Filter { owners, statuses, topics, groups }
    }

    /// The filter, if the review has everything that it names.
    pub fn checked(self, review: &Review) -> anyhow::Result<Filter> {
        let filter = self.into_filter();
        // With no data, the review's banner is the better answer.
        if review.sampling.last_sample.is_some() {
            filter.check(review).map_err(Usage)?;
        }
        Ok(filter)
    }
}

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    filter: FilterArgs,
    /// Also list what is new, worse, better and done within this time or since this date in UTC, such
    /// as 7d, 2026-01-06 or 2026-01-06T14:00
    #[arg(long, value_name = "WHEN")]
    #[arg(conflicts_with_all = ["growth", "brokers", "partitions"])]
    since: Option<Since>,
    /// Exit with 1 if a topic has one of these statuses and that is not accepted, or if the review is
    /// stale. A topic shows only the first of under_partitioned, needs_consumers, skewed, lagging and
    /// unproven that it has, so naming one of these also catches those to its left
    #[arg(long, value_name = "STATUS", value_delimiter = ',')]
    fail_on: Vec<Concern>,

    /// Review for this many times the traffic. Repeat it as PATTERN=FACTOR to give the topics that
    /// match a factor of their own; the first that matches applies
    #[arg(long, value_name = "FACTOR", value_parser = growth, help_heading = "What if")]
    growth: Vec<Factor>,
    /// Review for a cluster of so many brokers
    #[arg(long, value_name = "N", value_parser = count, help_heading = "What if")]
    brokers: Option<u32>,
    /// Give the steps and the budgets for this count, such as orders=12; repeat it for more topics.
    /// Exit with 1 if it would do harm
    #[arg(long, value_name = "TOPIC=N", value_delimiter = ',', help_heading = "What if")]
    partitions: Vec<String>,

    #[command(flatten, next_help_heading = "The daemon")]
    daemon: RemoteArgs,
}

fn growth(text: &str) -> Result<Factor, String> {
    let (topics, growth) = text.rsplit_once('=').map_or((None, text), |(a, b)| (Some(a), b));
    Ok(Factor { growth: factor(growth)?, topics: topics.map(str::parse).transpose()? })
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let question = WhatIf::new(args.growth, args.brokers).map_err(Usage)?;
    let question = question.with_partitions(&args.partitions).map_err(Usage)?;
    let filter = args.filter.into_filter();
    let mut asked = filter.clone();
    // The gate looks at all of the owner's topics, whichever statuses are printed.
    let after_gate =
        if args.fail_on.is_empty() { Vec::new() } else { std::mem::take(&mut asked.statuses) };
    let mut review = args.daemon.narrowed_review(&question, args.since, &asked)?;
    let gate = judge_counts(&review, &question).and(gate(&review, &args.fail_on));
    Filter { statuses: after_gate, ..Filter::default() }.apply(&mut review);
    review.filter = filter;
    let printed = print(&report::render(&review, args.format)?);
    gate.and(printed).map(|()| ExitCode::SUCCESS)
}

fn judge_counts(review: &Review, question: &WhatIf) -> anyhow::Result<()> {
    ensure!(review.objections.is_empty(), "--partitions fails: {}", review.objections.join(" "));
    ensure!(
        review.what_if.partitions == question.partitions,
        "--partitions can't pass: the daemon has no sample of the cluster"
    );
    Ok(())
}

/// What is the matter with a topic and is not accepted. For a report on groups, only with those.
fn open_concerns(topic: &TopicReview, filter: &Filter) -> Vec<Concern> {
    let own = topic.labels().into_iter().filter(|_| filter.groups.is_empty());
    let own = own.filter(|label| !topic.accepted.contains(label));
    let of_groups = topic.groups.iter().flat_map(|group| {
        let counts = |label: &Concern| group.sizes || !matches!(label, Concern::Status(_));
        let labels = group.labels().into_iter().filter(|label| !group.accepted.contains(label));
        labels.filter(move |it| !filter.groups.is_empty() || (counts(it) && !it.is_calm()))
    });
    let found = topic.findings.iter().map(|found| Concern::Finding(found.kind));
    own.chain(of_groups).chain(found).collect()
}

fn gate(review: &Review, fail_on: &[Concern]) -> anyhow::Result<()> {
    if fail_on.is_empty() {
        return Ok(());
    }
    // A topic shows only its worst status, so a gate on a shortage must catch the worse ones too.
    let covers = |asked: Concern, found: Concern| match (asked, found) {
        (Concern::Status(asked), Concern::Status(found)) if found.may_hide(asked) => true,
        _ => found == asked,
    };
    let caught = |topic: &TopicReview| {
        let mut open = open_concerns(topic, &review.filter).into_iter();
        let found = open.find(|found| fail_on.iter().any(|asked| covers(*asked, *found)))?;
        Some(format!("{} is {found}", topic.topic))
    };
    let failed: Vec<String> = review.topics.iter().filter_map(caught).collect();
    if !failed.is_empty() {
        bail!("--fail-on caught {}: {}", counted(failed.len(), "topic"), joined(&failed));
    }
    ensure!(
        review.is_fresh(),
        "--fail-on can't pass: the daemon has no fresh sample of the cluster"
    );
    let unread = review.topics.iter().filter(|topic| topic.is_partly_unread());
    let unread: Vec<_> = unread.map(|topic| &topic.topic).collect();
    ensure!(
        unread.is_empty() || !fail_on.iter().any(|asked| matches!(asked, Concern::Trouble(_))),
        "--fail-on can't pass: the lag on {} could not be read",
        joined(&unread)
    );
    Ok(())
}
