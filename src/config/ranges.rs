//! Checks that each setting lies where it makes sense.

use std::ops::RangeInclusive;
use std::time::Duration;

use humantime::format_duration;
use partwise_core::model::accepted::AcceptedRule;
use partwise_core::model::policy::{AdvicePolicy, GroupRule, SamplingPolicy, TopicRule};

use super::{Config, HttpSettings, Problem};

type Checked = Result<(), Problem>;

const HOUR: Duration = Duration::from_secs(3_600);
const DAY: Duration = Duration::from_secs(86_400);
/// Anything faster floods the brokers, or the disk.
const SHORTEST_PERIOD: Duration = Duration::from_millis(10);
/// Daily peaks are kept no longer.
const LONGEST_HISTORY: Duration = Duration::from_secs(400 * 86_400);
const TIME_PER_MESSAGE: RangeInclusive<Duration> = Duration::from_nanos(1)..=DAY;
const MAX_LAG: RangeInclusive<Duration> = Duration::from_millis(1)..=LONGEST_HISTORY;
/// No cluster has more brokers, and no group more consumers.
const COUNT: RangeInclusive<u32> = 1..=1_000_000;
/// Beyond this it is a typing mistake.
const MOST_GROWTH: f64 = 1e6;

pub fn check(config: &Config) -> Checked {
    http(&config.http)?;
    period("state.save_interval", config.state.save_interval, SHORTEST_PERIOD..=DAY)?;
    period("prometheus.history", config.prometheus.history, Duration::ZERO..=LONGEST_HISTORY)?;
    period("prometheus.timeout", config.prometheus.timeout, SHORTEST_PERIOD..=HOUR)?;
    sampling(&config.sampling)?;
    advice(&config.advice)?;
    for (index, rule) in config.topics.iter().enumerate() {
        topic(rule).map_err(|problem| problem.within(&format!("topics[{index}]")))?;
    }
    for (index, rule) in config.groups.iter().enumerate() {
        group(rule).map_err(|problem| problem.within(&format!("groups[{index}]")))?;
    }
    for (index, rule) in config.accepted.iter().enumerate() {
        accepted(rule).map_err(|problem| problem.within(&format!("accepted[{index}]")))?;
    }
    Ok(())
}

impl Problem {
    fn within(self, section: &str) -> Problem {
        Problem { key: format!("{section}.{}", self.key), ..self }
    }
}

fn http(http: &HttpSettings) -> Checked {
    count("http.max_connections", http.max_connections, 1..=10_000)?;
    period("http.timeout", http.timeout, SHORTEST_PERIOD..=HOUR)?;
    given(http.external_url.as_ref(), |url| {
        let plain = url.split_once("://").is_some_and(|(scheme, rest)| {
            ["http", "https"].contains(&scheme)
                && !rest.is_empty()
                && !rest.contains(['@', '#', '?', ' '])
        });
        require(
            "http.external_url",
            plain,
            "must be like https://partwise.example.com, with no password or query",
        )
    })?;
    let Some(auth) = &http.basic_auth else { return Ok(()) };
    let usable = !auth.username.is_empty() && !auth.username.contains(':');
    require("http.basic_auth.username", usable, "must not be empty or hold a colon")?;
    let one = auth.password.is_some() != auth.password_file.is_some();
    require("http.basic_auth", one, "needs either password or password_file")?;
    let filled = auth.password.as_ref().is_none_or(|password| !password.0.is_empty());
    require("http.basic_auth.password", filled, "must not be empty")
}

fn sampling(sampling: &SamplingPolicy) -> Checked {
    period("sampling.interval", sampling.interval, SHORTEST_PERIOD..=HOUR)?;
    period("sampling.timeout", sampling.timeout, SHORTEST_PERIOD..=HOUR)?;
    count("sampling.probe_budget", sampling.probe_budget, 0.0..=10_000.0)?;
    count("sampling.probe_partition_budget", sampling.probe_partition_budget, 0.0..=1e6)?;
    count("sampling.max_partitions", sampling.max_partitions, 1..=100_000_000)?;
    count("sampling.max_groups", sampling.max_groups, 1..=100_000_000)
}

fn advice(advice: &AdvicePolicy) -> Checked {
    let second = Duration::from_secs(1);
    period("advice.interval", advice.interval, SHORTEST_PERIOD..=DAY)?;
    share("advice.load_factor", advice.load_factor)?;
    share("advice.failure_tolerance", advice.failure_tolerance)?;
    growth("advice.growth", advice.growth)?;
    period("advice.peak_window", advice.peak_window, second..=DAY)?;
    period("advice.history", advice.history, second..=LONGEST_HISTORY)?;
    period("advice.shrink_after", advice.shrink_after, Duration::ZERO..=LONGEST_HISTORY)?;
    given(advice.max_lag, |lag| period("advice.max_lag", lag, MAX_LAG))?;
    given(advice.brokers, |brokers| count("advice.brokers", brokers, COUNT))
}

fn topic(rule: &TopicRule) -> Checked {
    given(rule.producer_time, |time| period("producer_time", time, TIME_PER_MESSAGE))?;
    given(rule.min_consumers, |consumers| count("min_consumers", consumers, COUNT))?;
    given(rule.max_partitions, |most| count("max_partitions", most, COUNT))?;
    let ladder = || rule.allowed_partitions.iter().flatten().copied();
    ladder().try_for_each(|rung| count("allowed_partitions", rung, COUNT))?;
    given(ladder().min().zip(rule.max_partitions), |(least, most)| {
        require("max_partitions", least <= most, "is below every count in allowed_partitions")
    })?;
    given(rule.load_factor, |factor| share("load_factor", factor))?;
    given(rule.failure_tolerance, |factor| share("failure_tolerance", factor))?;
    given(rule.growth, |factor| growth("growth", factor))?;
    given(rule.message_size, |size| positive("message_size", size.0))?;
    given(rule.partition_write, |rate| positive("partition_write", rate.0))?;
    given(rule.partition_read, |rate| positive("partition_read", rate.0))
}

fn group(rule: &GroupRule) -> Checked {
    given(rule.processing_time, |time| period("processing_time", time, TIME_PER_MESSAGE))?;
    given(rule.consumers, |consumers| count("consumers", consumers, COUNT))?;
    given(rule.max_pause, |pause| {
        period("max_pause", pause, Duration::from_secs(1)..=LONGEST_HISTORY)
    })?;
    given(rule.max_lag, |lag| period("max_lag", lag, MAX_LAG))
}

fn accepted(rule: &AcceptedRule) -> Checked {
    let names = rule.topic.is_some() || rule.group.is_some();
    require("topic", names, "is missing: an entry names a topic, a group or both")?;
    require("what", !rule.what.is_calm(), format!("{} needs no accepting", rule.what))?;
    require("reason", !rule.reason.trim().is_empty(), "must say why, for whoever reads the review")
}

fn given<T>(value: Option<T>, check: impl FnOnce(T) -> Checked) -> Checked {
    value.map_or(Ok(()), check)
}

fn require(key: &str, holds: bool, message: impl Into<String>) -> Checked {
    if holds { Ok(()) } else { Err(Problem { key: key.to_owned(), message: message.into() }) }
}

fn count<T: PartialOrd + std::fmt::Display>(
    key: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Checked {
    let message = format!("must be from {} to {}, not {value}", range.start(), range.end());
    require(key, range.contains(&value), message)
}

fn period(key: &str, value: Duration, range: RangeInclusive<Duration>) -> Checked {
    let show = |time: &Duration| match time.as_secs() / DAY.as_secs() {
        // `humantime` would write months and fractions of a day.
        days if days > 1 => format!("{days}d"),
        _ => format_duration(*time).to_string(),
    };
    let (least, most) = (show(range.start()), show(range.end()));
    require(
        key,
        range.contains(&value),
        format!("must be from {least} to {most}, not {}", show(&value)),
    )
}

fn share(key: &str, value: f64) -> Checked {
    require(key, value > 0.0 && value <= 1.0, format!("must be above 0 and at most 1, not {value}"))
}

fn growth(key: &str, value: f64) -> Checked {
    let message = format!("must be above 0 and at most {MOST_GROWTH}, not {value}");
    require(key, value > 0.0 && value <= MOST_GROWTH, message)
}

fn positive(key: &str, value: f64) -> Checked {
    require(key, value > 0.0 && value.is_finite(), format!("must be above 0, not {value}"))
}
