//! A topic's throughput, peak and skew.

use std::sync::Arc;

use super::context::FactsContext;
use crate::history::topic::{PRESENT, TopicHistory};
use crate::model::facts::TopicFacts;

/// Messages for each partition before their shares say more about the keys than about chance.
const MESSAGES_FOR_SHARES: f64 = 30.0;
/// Standard deviations taken off a count before it is relied on.
const SIGMAS: f64 = 3.0;

pub fn facts(name: &str, topic: &TopicHistory, context: &FactsContext) -> TopicFacts {
    let is_known = context.is_last_known(topic.read_whole);
    let watched = topic.meter.total().seconds;
    let wall = context.history.clock.wall.unwrap_or_default();
    let (counts, received) = (topic.received.by_partition(), topic.received.total());
    let telling =
        watched >= context.window && received >= MESSAGES_FOR_SHARES * counts.len() as f64;
    let shares: Vec<f32> =
        counts.iter().filter(|_| telling).map(|count| (count / received) as f32).collect();
    let retained = (0..topic.ends.len())
        .map(|p| u64::try_from(topic.end(p)?.saturating_sub(topic.start(p)?)).ok());
    let window = topic.meter.last(context.window);
    TopicFacts {
        partitions: topic.ends.len() as u32,
        // Imported days count too.
        watched: watched.max(topic.peaks.count().seconds),
        held: topic
            .peaks
            .held(context.now - context.policy.advice.history.as_secs_f64(), context.window),
        stale: context.is_stale(topic.read_whole),
        rate: if is_known { topic.meter.last(PRESENT * context.window).rate() } else { None },
        window_rate: (is_known && window.seconds > 0.0).then(|| window.messages / context.window),
        window_missed: (1.0 - window.seconds / context.window).max(0.0),
        quiet: topic.quiet,
        hottest_share: least_share(topic, counts.iter().copied().fold(0.0, f64::max)),
        mean_rate: topic.peaks.count().rate(),
        peak: topic.peaks.recurring(context.window),
        shape: topic.load.shape(&topic.peaks, context.window).map(Box::new),
        skew_ratio: shares
            .iter()
            .copied()
            .reduce(f32::max)
            .map(|most| f64::from(most) * shares.len() as f64),
        shares,
        daily_peaks: topic.peaks.year(wall.day()),
        partial_days: topic.peaks.partial_days(),
        chart: Arc::new(topic.chart.chart(context.history.clock.shift())),
        retained_messages: retained
            .into_iter()
            .try_fold(0, |sum: u64, count| Some(sum.saturating_add(count?))),
        layout: topic.layout.clone(),
        config: topic.config,
        records: topic.records,
        on_disk: context.history.disks.of_topic(name),
    }
}

/// The least share of the topic's messages that partitions which received so many can have.
pub fn least_share(topic: &TopicHistory, received: f64) -> f64 {
    let all = topic.received.total();
    if all > 0.0 {
        (received - SIGMAS * (received * topic.lumps.size()).sqrt()).max(0.0) / all
    } else {
        0.0
    }
}
