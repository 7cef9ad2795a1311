//! `partwise plan`: the sizing algorithms as a calculator, with no cluster.

use std::process::ExitCode;

use clap::ArgGroup;
use partwise_core::model::time::{Seconds, parse_duration};
use partwise_core::model::units::{Bytes, BytesPerSecond};
use partwise_core::sizing::{self, Bandwidth, Factors, Question, Work};

use super::{Usage, print};
use crate::output::report::{self, PlainFormat};

/// Kafka numbers partitions with a signed 32-bit integer.
const MOST_PARTITIONS: u32 = i32::MAX as u32;

const EXAMPLES: &str = "\
Examples:
  partwise plan --rate 1000 --producer-time 1ms --consumer-time 100ms --brokers 3
  partwise plan --throughput 60MB/s --partition-write 15MB/s --partition-read 10MB/s \\
      --min-consumers 10 --brokers 5 --growth 1.5

With both kinds of input, the larger result wins.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
#[command(group = ArgGroup::new("size").args(["throughput", "message_size"]))]
pub struct Args {
    /// Messages a second, at the peak
    #[arg(long, value_name = "N", value_parser = rate, help_heading = "By processing time")]
    rate: Option<f64>,
    /// The time that one producer spends on a message [default: one producer is enough]
    #[arg(long, value_name = "TIME", value_parser = time, allow_hyphen_values = true)]
    #[arg(help_heading = "By processing time")]
    producer_time: Option<Seconds>,
    /// The time that one consumer spends on a message, such as 20ms
    #[arg(long, value_name = "TIME", value_parser = time, allow_hyphen_values = true)]
    #[arg(help_heading = "By processing time")]
    consumer_time: Option<Seconds>,
    /// How busy a worker may be
    #[arg(long, value_name = "SHARE", default_value = "0.8", value_parser = share)]
    #[arg(help_heading = "By processing time")]
    load_factor: f64,
    /// The share of workers that is up
    #[arg(long, value_name = "SHARE", default_value = "0.99", value_parser = share)]
    #[arg(help_heading = "By processing time")]
    failure_tolerance: f64,

    /// Bytes a second at the peak, such as 60MB/s
    #[arg(long, value_name = "BANDWIDTH", allow_hyphen_values = true)]
    #[arg(help_heading = "By bandwidth")]
    throughput: Option<BytesPerSecond>,
    /// The size of a message, which with --rate gives the throughput
    #[arg(long, value_name = "SIZE", allow_hyphen_values = true, help_heading = "By bandwidth")]
    message_size: Option<Bytes>,
    /// What one partition can take
    #[arg(long, value_name = "BANDWIDTH", allow_hyphen_values = true)]
    #[arg(help_heading = "By bandwidth")]
    partition_write: Option<BytesPerSecond>,
    /// What a consumer can read from one partition
    #[arg(long, value_name = "BANDWIDTH", allow_hyphen_values = true)]
    #[arg(help_heading = "By bandwidth")]
    partition_read: Option<BytesPerSecond>,

    /// The brokers to spread the partitions over
    #[arg(long, value_name = "N", default_value = "1", value_parser = count)]
    brokers: u32,
    /// The consumers that are planned in any case
    #[arg(long, value_name = "N", default_value = "1", value_parser = count)]
    min_consumers: u32,
    /// Plan for this many times the load; 1.5 to 2 is usual for a new topic
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = factor)]
    growth: f64,
    #[arg(long, value_enum, default_value_t)]
    format: PlainFormat,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let question = args.question().map_err(|problem| Usage(problem.to_owned()))?;
    let answer = sizing::answer(&question);
    // Growth below 1 could bring a count that has saturated back into range.
    let least = question
        .bandwidth
        .and_then(|it| sizing::bandwidth_minimum(it.throughput, it.write, it.read));
    if answer.partitions.max(least.unwrap_or(0)) > MOST_PARTITIONS {
        let problem = "this load needs more partitions than Kafka can number; check the units";
        return Err(Usage(problem.to_owned()).into());
    }
    print(&report::plan(&question, &answer, args.format)?)?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn question(&self) -> Result<Question, &'static str> {
        let (work, bandwidth) = (self.work()?, self.bandwidth()?);
        if work.is_none() && bandwidth.is_none() {
            return Err("nothing to plan from: give --rate and --consumer-time, \
                        or --throughput and --partition-write or --partition-read");
        }
        Ok(Question {
            work,
            bandwidth,
            brokers: self.brokers,
            min_consumers: self.min_consumers,
            growth: self.growth,
        })
    }

    fn work(&self) -> Result<Option<Work>, &'static str> {
        let factors =
            Factors { load_factor: self.load_factor, failure_tolerance: self.failure_tolerance };
        let producer_time = self.producer_time;
        match (self.rate, self.consumer_time) {
            (Some(rate), Some(consumer_time)) => {
                Ok(Some(Work { rate, producer_time, consumer_time, factors }))
            }
            (None, None) if producer_time.is_none() => Ok(None),
            (None, _) => Err("a processing time needs --rate, in messages a second"),
            (Some(_), None) if self.message_size.is_some() && producer_time.is_none() => Ok(None),
            (Some(_), None) => Err("--rate needs --consumer-time, such as 20ms"),
        }
    }

    fn bandwidth(&self) -> Result<Option<Bandwidth>, &'static str> {
        let throughput = match (self.message_size, self.rate) {
            (Some(size), Some(rate)) => Some(BytesPerSecond(sizing::product(size.0, rate))),
            (Some(_), None) => return Err("--message-size needs --rate, in messages a second"),
            (None, _) => self.throughput,
        };
        let (write, read) = (self.partition_write, self.partition_read);
        match (throughput, write.or(read)) {
            (Some(throughput), Some(_)) => Ok(Some(Bandwidth { throughput, write, read })),
            (Some(_), None) if self.message_size.is_some() => {
                Err("--message-size sizes by bandwidth, which needs --partition-write or \
                 --partition-read too; to size by time alone, leave it out")
            }
            (Some(_), None) => Err("a throughput needs --partition-write or --partition-read"),
            (None, Some(_)) => Err("a partition's bandwidth needs --throughput or --message-size"),
            (None, None) => Ok(None),
        }
    }
}

fn finite(text: &str) -> Option<f64> {
    text.trim().replace('_', "").parse().ok().filter(|number: &f64| number.is_finite())
}

fn rate(text: &str) -> Result<f64, &'static str> {
    finite(text.trim().trim_end_matches("/s"))
        .filter(|rate| *rate >= 0.0)
        .ok_or("a rate is a number of messages a second, 0 or more")
}

fn share(text: &str) -> Result<f64, &'static str> {
    let share = match text.trim().strip_suffix('%') {
        Some(percent) => finite(percent).map(|percent| sizing::product(percent, 0.01)),
        None => finite(text),
    };
    share.filter(|share| *share > 0.0 && *share <= 1.0).ok_or("it must be above 0 and at most 1")
}

pub(super) fn factor(text: &str) -> Result<f64, &'static str> {
    finite(text.trim().trim_end_matches(['x', '×']))
        .filter(|factor| *factor > 0.0)
        .ok_or("it must be a factor above 0, such as 1.5")
}

pub(super) fn count(text: &str) -> Result<u32, &'static str> {
    let count = text.trim().parse().ok();
    count.filter(|count| *count > 0).ok_or("it must be a whole number, at least 1")
}

fn time(text: &str) -> Result<Seconds, &'static str> {
    parse_duration(text)
        .filter(|time| !time.is_zero())
        .map(sizing::seconds)
        .ok_or("it must be a time above 0 with its unit, such as 20ms, 250us or 1.5s")
}
