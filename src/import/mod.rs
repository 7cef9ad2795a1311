//! Runs the offsets that Prometheus holds through the pipeline, as if partwise had been there.
//!
//! Weeks of scrapes are too many to read. So the last hours are read whole, and [`survey`] reads the
//! time before them at coarse steps, which give upper bounds and show where the backlogs were. The
//! server works out the rates that [`peaks`] needs, and [`backlogs`] reads the scrapes around each backlog.

mod backlogs;
mod peaks;
mod summary;
mod survey;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use partwise_core::history::topic::TopicHistory;
use partwise_core::model::Name;
use partwise_core::model::client_metrics::ClientMetrics;
use partwise_core::model::observation::Observation;
use partwise_core::model::past::{Past, PastDay, PastTopic};
use partwise_core::model::policy::Policy;
use partwise_core::model::review::Review;
use partwise_core::model::time::{HOUR, MINUTE, Seconds, Time};
use partwise_core::pipeline::{Memory, Pipeline};
use partwise_sources::prometheus::api::Api;
use partwise_sources::prometheus::clients::{self, Directory};
use partwise_sources::prometheus::discover::{Found, discover};
use partwise_sources::prometheus::offsets::Offsets;

pub use self::summary::Summary;
use self::survey::Survey;

/// The span that is read whole is as long as this many points allow, within these limits.
const WHOLE_POINTS: f64 = 3e6;
const SHORTEST_WHOLE: Seconds = 40.0 * MINUTE;
const LONGEST_WHOLE: Seconds = 6.0 * HOUR;
/// Reviews are made over this last stretch, since a status depends on the ones before it.
const REVIEWED: Seconds = 40.0 * MINUTE;
/// Topics in one `Past`, which must fit a line of a trace.
const TOPICS_A_PART: usize = 1_000;

pub struct Imported {
    /// As of the last scrape.
    pub review: Review,
    pub summary: Summary,
    /// To be added to another history.
    pub topics: BTreeMap<Name, PastTopic>,
}

/// `None` if Prometheus has no known series in that span. `progress` is told the share that has been read.
pub fn run(
    api: &mut Api,
    policy: &Policy,
    (from, to): (Time, Time),
    progress: &mut dyn FnMut(&Summary, f64),
) -> Result<Option<Imported>> {
    let Some(Found { mut offsets, brokers, others }) = discover(api, from, to)? else {
        return Ok(None);
    };
    let last = offsets.last;
    let mut summary = Summary::new(&offsets, others);
    progress(&summary, 0.0);
    let mut policy = policy.clone();
    policy.advice.brokers = policy.advice.brokers.or(brokers);
    policy.sampling.interval = Duration::from_secs_f64(offsets.interval);

    let whole = (WHOLE_POINTS / offsets.series as f64 * offsets.interval)
        .clamp(SHORTEST_WHOLE, LONGEST_WHOLE);
    let mut survey = Survey::new(&offsets, &policy, (from, last - whole));
    while let Some(share) = survey.read_next(api, &mut offsets, &mut summary)? {
        progress(&summary, share);
    }
    let since = survey.end().max(from);
    let (memory, days) = survey.finish();
    let mut pipeline = Pipeline::resume(policy.clone(), memory);
    read_whole(api, &mut offsets, &mut pipeline, &policy, (since, last), &mut summary)?;

    let mut review = Review::clone(&pipeline.review().review);
    summary.count(&review);
    review.imported = Some(summary.to_string());
    Ok(Some(Imported { review, topics: topics(pipeline.memory(), days), summary }))
}

/// Logs what was found, and then the share that has been read, at most once in `every`.
pub fn log_progress(every: Duration) -> impl FnMut(&Summary, f64) {
    let mut logged_at = Instant::now();
    move |summary, share| {
        if share == 0.0 {
            tracing::info!("importing history from Prometheus: {}", summary.found());
        } else if logged_at.elapsed() >= every {
            tracing::info!("read {:.0}% of the history", share * 100.0);
            logged_at = Instant::now();
        }
    }
}

/// The error for a span in which [`run`] found nothing.
pub fn nothing_found(api: &Api, from: Time, to: Time) -> anyhow::Error {
    let selector = &api.settings().selector;
    let matching =
        if selector.is_empty() { String::new() } else { format!(" that match {selector}") };
    api.error(format!(
        "it has no known series of end offsets{matching} from {} to {}; partwise knows those of kafka_exporter, kminion, kafka-lag-exporter, klag-exporter, OpenTelemetry, Redpanda and broker JMX",
        from.rfc3339(),
        to.rfc3339()
    ))
}

fn read_whole(
    api: &mut Api,
    offsets: &mut Offsets,
    pipeline: &mut Pipeline,
    policy: &Policy,
    (mut from, to): (Time, Time),
    summary: &mut Summary,
) -> Result<()> {
    while from < to {
        let end = to.min(from + offsets.piece(offsets.interval));
        let mut readings: Option<Vec<ClientMetrics>> = None;
        for sample in offsets.scraped(api, from, end)? {
            let time = sample.time;
            summary.saw(time);
            while let Some(due) =
                readings.as_mut().and_then(|all| all.pop_if(|next| next.time <= time))
            {
                pipeline.learn(&Observation::ClientMetrics(due));
            }
            if to - time <= REVIEWED {
                pipeline.observe(Observation::Sample(sample));
            } else {
                pipeline.learn(&Observation::Sample(sample));
            }
            // The first sample with groups says whose metrics to look for.
            if readings.is_none()
                && api.settings().client_metrics
                && !pipeline.memory().history.groups.is_empty()
            {
                let directory = Directory::of(pipeline.memory().history.members(), policy);
                let found = clients::read(api, &directory, time, end)?;
                summary.note_client_metrics(&found);
                readings = Some(found.metrics.into_iter().rev().collect());
            }
        }
        from = end;
    }
    Ok(())
}

/// `surveyed` has the days that are too old for the history to hold in full.
fn topics(
    memory: &Memory,
    mut surveyed: BTreeMap<Name, Vec<PastDay>>,
) -> BTreeMap<Name, PastTopic> {
    let shift = memory.history.clock.shift();
    let past = |(name, topic): (&Name, &TopicHistory)| {
        let recent = &topic.peaks.recent;
        let mut days = surveyed.remove(name).unwrap_or_default();
        days.retain(|old| recent.iter().all(|day| day.day != old.peak_at.day()));
        days.extend(recent.iter().map(|day| PastDay {
            shape: topic.load.past_shape(day.day, shift),
            peak: day.peak,
            peak_at: shift.to_wall(day.peak_at),
            messages: day.count.messages,
            seconds: day.count.seconds,
        }));
        let (ends, read, chart) =
            (topic.ends.clone(), shift.to_wall(topic.read?.time), topic.chart.chart(shift));
        Some((name.clone(), PastTopic { ends, read, days, chart, ..PastTopic::default() }))
    };
    let present = memory.history.topics.iter().filter(|(_, topic)| topic.gone.is_none());
    let mut topics: BTreeMap<Name, PastTopic> = present.filter_map(past).collect();
    for (name, group) in &memory.history.groups {
        if let Some(pauses) = group.past_pauses(shift.to_wall(memory.history.clock.now))
            && let Some(topic) = group.reads().next().and_then(|(topic, _)| topics.get_mut(topic))
        {
            topic.pauses.insert(name.clone(), pauses);
        }
    }
    for (group, costs) in &memory.estimator.groups {
        for (name, cost) in &costs.subscriptions {
            if let Some(topic) = topics.get_mut(name) {
                topic.costs.insert(group.clone(), cost.lasting(shift));
            }
        }
    }
    topics
}

/// In parts of bounded size, of which there is at least one. `empty` has all but the topics.
pub fn in_parts(topics: BTreeMap<Name, PastTopic>, empty: &Past) -> Vec<Past> {
    let (count, mut rest) = (topics.len().div_ceil(TOPICS_A_PART).max(1), topics.into_iter());
    let part = |_| Past { topics: rest.by_ref().take(TOPICS_A_PART).collect(), ..empty.clone() };
    (0..count).map(part).collect()
}
