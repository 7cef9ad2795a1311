//! How old a backlog is that began before the history, and how soon the log's start will reach it.

use super::view::SubscriptionView;
use crate::history::topic::{TopicHistory, offset};
use crate::model::facts::Closing;
use crate::model::time::Seconds;

/// A partition's rate is trusted once it has had so many messages.
const FEWEST_MESSAGES: i64 = 20;
/// A lag under this share of what a log holds gets no countdown.
const WORTH_COUNTING: f64 = 0.1;
/// The start closes in only if it is faster than the group by more than this share, which is noise.
const SIGNIFICANT: f64 = 0.02;
/// A log whose oldest message has this share of `retention.ms` is trimmed by age, and the setting says when.
const TRIMMED_BY_AGE: f64 = 0.5;

/// The age of the oldest message that waits, where that is older than the history.
pub fn estimated_age(view: &SubscriptionView) -> Option<Seconds> {
    let age = |(partition, lag): (usize, Option<u64>)| {
        let lag = lag.filter(|lag| *lag > view.subscription.resting_lag(partition))?;
        age_of(view, partition, view.topic.end(partition)?.saturating_sub_unsigned(lag))
    };
    view.subscription.lags(view.topic).enumerate().filter_map(age).reduce(f64::max)
}

/// Before the history, messages are taken to have come at the rate seen since. If the log is trimmed by
/// age, its start gives a second estimate, and the younger one counts.
fn age_of(view: &SubscriptionView, partition: usize, offset: i64) -> Option<Seconds> {
    let (topic, now) = (view.topic, view.context.now);
    let arrival = topic.arrivals.of(partition, offset)?;
    if arrival.after.is_some() {
        return Some(now - arrival.about);
    }
    let (first_read, first_end) = topic.arrivals.earliest(partition)?;
    let (known, since) = (now - first_read, topic.end(partition)?.saturating_sub(first_end));
    if known < view.context.window || since < FEWEST_MESSAGES {
        return None;
    }
    let older = first_end.saturating_sub(offset) as f64;
    let by_rate = known + older * known / since as f64;
    let by_start = || {
        let retention = topic.config?.retention_seconds?;
        let start = topic.start(partition).filter(|start| *start > 0)?;
        let share = older / first_end.saturating_sub(start).max(1) as f64;
        Some(known + (retention - known).max(0.0) * share)
    };
    Some(by_start().map_or(by_rate, |by_start| by_start.min(by_rate)))
}

/// Seconds that the oldest waiting message ages each second, going by the rates alone.
pub fn ageing_by_rates(view: &SubscriptionView) -> Option<f64> {
    let done = view.subscription.trend.latest(view.context.window, 1)?;
    let arriving = view.topic.meter.total().rate().filter(|rate| *rate > 0.0)?;
    Some(1.0 - done.rate() / arriving)
}

/// The partition whose start will reach the group's commit first, going by offsets alone. This needs
/// neither the topic's settings nor the size of its messages.
pub fn closing(view: &SubscriptionView) -> Option<Closing> {
    if !view.subscription.losses.trimmed_by_retention {
        return None;
    }
    let partitions = (0..view.topic.ends.len()).filter_map(|partition| closing_on(view, partition));
    partitions.min_by(|a, b| a.seconds.total_cmp(&b.seconds))
}

fn closing_on(view: &SubscriptionView, partition: usize) -> Option<Closing> {
    let SubscriptionView { subscription, topic, context, .. } = *view;
    let (start, committed) = (topic.start(partition)?, offset(&subscription.committed, partition)?);
    let lag =
        topic.lag(partition, committed).filter(|lag| *lag > subscription.resting_lag(partition))?;
    let retained = topic.end(partition)?.saturating_sub(start) as f64;
    if (lag as f64) < WORTH_COUNTING * retained || is_trimmed_by_age(view, partition, start) {
        return None;
    }
    let share = topic.received.by(&[partition as u32]) / topic.received.total();
    let start_pace = share * start_pace(topic, context.window)?;
    let waited = subscription.waits.get(partition).map_or(0.0, |wait| wait.seconds.into());
    let done = subscription.trend.latest(context.window, 1)?.rate();
    let is_stuck = waited >= context.window.max(2.0 * subscription.usual_pause);
    let closing_pace = start_pace - if is_stuck { 0.0 } else { share * done };
    // The start moves a segment at a time, so part of its next step is already due.
    let due = topic
        .trims
        .of(partition)
        .map_or(0.0, |trim| (start_pace * (context.now - trim.at)).min(trim.messages.into()));
    let room = (retained - lag as f64 - due).max(0.0);
    (closing_pace > SIGNIFICANT * start_pace)
        .then(|| Closing { seconds: room / closing_pace, lag_share: lag as f64 / retained })
}

/// Messages a second that leave the topic. A limit in bytes pushes out as many as come in, and any
/// other limit does so in the long run.
fn start_pace(topic: &TopicHistory, window: Seconds) -> Option<f64> {
    if topic.config.is_some_and(|config| config.retention_bytes.is_some()) {
        topic.meter.last(window).rate()
    } else {
        topic.peaks.count().rate()
    }
}

fn is_trimmed_by_age(view: &SubscriptionView, partition: usize, start: i64) -> bool {
    let retention = view.topic.config.and_then(|config| config.retention_seconds);
    retention.is_some_and(|retention| {
        age_of(view, partition, start).is_none_or(|age| age >= TRIMMED_BY_AGE * retention)
    })
}
