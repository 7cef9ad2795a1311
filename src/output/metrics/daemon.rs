//! The metrics that tell how partwise itself is doing.

use std::collections::BTreeSet;
use std::sync::Arc;

use partwise_core::model::facts::SamplingHealth;
use partwise_core::model::time::{Seconds, Time};

use super::family::{Family, flag};
use super::{LatestOffsets, Scrape};

/// How the daemon is doing at this moment. A review is older by up to `advice.interval`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct DaemonStats {
    pub sampling: SamplingHealth,
    pub interval: Seconds,
    pub samples: u64,
    pub overruns: u64,
    pub brokers_by_transport: Vec<(&'static str, usize)>,
    pub reload_failed: bool,
    pub last_save: Option<Time>,
    pub save_errors: u64,
    pub prometheus_errors: u64,
    /// Only with `metrics.kafka_exporter`.
    pub offsets: Option<Arc<LatestOffsets>>,
    /// `http.external_url`.
    pub external_url: Option<String>,
}

impl DaemonStats {
    pub fn is_fresh(&self) -> bool {
        self.samples > 0 && !self.sampling.stale
    }
}

pub const FAMILIES: &[Family] = &[
    Family::labelled(
        "build_info",
        &["version", "librdkafka"],
        "Always 1. Carries the versions of partwise and of its Kafka client.",
        |_, series| {
            series.add(
                &[env!("CARGO_PKG_VERSION"), &rdkafka::util::get_rdkafka_version().1],
                Some(1.0),
            )
        },
    ),
    Family::labelled(
        "cluster_info",
        &["cluster_id", "simulated"],
        "Always 1. Carries the cluster's id, and whether it is the demo's simulation.",
        |scrape, series| {
            let id = scrape.review.cluster_id.as_deref().unwrap_or_default();
            series.add(&[id, &scrape.review.simulated.to_string()], Some(1.0));
        },
    ),
    Family::labelled(
        "scope_info",
        &["scope"],
        "Always 1. Carries a checksum of the topics and groups that are included and excluded. Replicas have the same.",
        |scrape, series| series.add(&[&scrape.review.scope], Some(1.0)),
    ),
    Family::labelled(
        "cluster_name_info",
        &["name"],
        "Always 1. Carries cluster.name. Absent without one.",
        |scrape, series| {
            if let Some(name) = &scrape.review.cluster_name {
                series.add(&[name], Some(1.0));
            }
        },
    ),
    Family::single(
        "sampling_stale",
        "1 if the cluster has not answered for several intervals, or not yet at all.",
        |scrape| flag(!scrape.stats.is_fresh()),
    ),
    Family::single(
        "sampling_incomplete",
        "1 if the cluster answers, but some topic or group could not be read.",
        |scrape| {
            flag(
                scrape.stats.is_fresh()
                    && (scrape.review.groups_unread || unreadable(scrape) != [0, 0]),
            )
        },
    ),
    Family::labelled(
        "unreadable",
        &["kind"],
        "Topics and groups whose offsets could not be read lately. The kind is topic or group.",
        |scrape, series| {
            for (kind, count) in ["topic", "group"].into_iter().zip(unreadable(scrape)) {
                series.add(&[kind], Some(count as f64));
            }
        },
    ),
    Family::labelled(
        "page_info",
        &["url"],
        "Always 1. Carries http.external_url, from which alerts make their links. Absent without one.",
        |scrape, series| {
            if let Some(url) = &scrape.stats.external_url {
                series.add(&[url.trim_end_matches('/')], Some(1.0));
            }
        },
    ),
    Family::single(
        "last_sample_timestamp_seconds",
        "When the cluster last answered, since the Unix epoch.",
        |scrape| Some(scrape.stats.sampling.last_sample?.0),
    ),
    Family::single(
        "last_review_timestamp_seconds",
        "When the advice was last worked out, since the Unix epoch.",
        |scrape| Some(scrape.review.time.0),
    ),
    Family::single(
        "sample_interval_seconds",
        "The configured mean time between samples of the cluster.",
        |scrape| Some(scrape.stats.interval),
    ),
    Family::single(
        "sample_duration_seconds",
        "How long the latest sample of the cluster took.",
        |scrape| scrape.stats.sampling.sample_duration,
    ),
    Family::single(
        "samples_total",
        "Samples that the cluster has answered, in whole or in part.",
        |scrape| Some(scrape.stats.samples as f64),
    ),
    Family::single(
        "sample_errors_total",
        "Samples, and reads within samples, that failed.",
        |scrape| Some(scrape.stats.sampling.errors as f64),
    ),
    Family::single(
        "sample_overruns_total",
        "Samples that took longer than the interval, and so delayed the next.",
        |scrape| Some(scrape.stats.overruns as f64),
    ),
    Family::labelled(
        "kafka_transport_brokers",
        &["transport"],
        "Brokers whose offsets are read over `direct` connections, or through `librdkafka` alone, which takes more requests and CPU, and can't read disks, share groups or Streams groups. `partwise check` says why.",
        |scrape, series| {
            for &(transport, brokers) in &scrape.stats.brokers_by_transport {
                series.add(&[transport], Some(brokers as f64));
            }
        },
    ),
    Family::single(
        "kafka_round_trip_seconds",
        "The time of a quick request to the farthest broker.",
        |scrape| scrape.stats.sampling.link.round_trip,
    ),
    Family::single(
        "kafka_throttled_seconds_total",
        "The pauses that brokers have asked for because of a quota.",
        |scrape| Some(scrape.stats.sampling.link.throttled_seconds),
    ),
    Family::single(
        "probe_requests_total",
        "Requests that probes have sent to the brokers.",
        |scrape| Some(scrape.stats.sampling.probe_requests as f64),
    ),
    Family::single(
        "config_last_reload_successful",
        "0 if the latest reload was refused, so that an older config is in force.",
        |scrape| flag(!scrape.stats.reload_failed),
    ),
    Family::single(
        "state_last_save_timestamp_seconds",
        "When this process last saved its history, since the Unix epoch.",
        |scrape| Some(scrape.stats.last_save?.0),
    ),
    Family::single(
        "state_save_errors_total",
        "Attempts to save the history that failed.",
        |scrape| Some(scrape.stats.save_errors as f64),
    ),
    Family::single(
        "prometheus_errors_total",
        "Reads of history or client metrics from Prometheus that failed.",
        |scrape| Some(scrape.stats.prometheus_errors as f64),
    ),
];

/// The topics, and the groups.
fn unreadable(scrape: &Scrape<'_>) -> [usize; 2] {
    let groups = scrape.consumers().filter(|(topic, group)| group.stale && !topic.stale);
    let groups: BTreeSet<_> = groups.map(|(_, group)| &group.group).collect();
    [scrape.review.topics.iter().filter(|topic| topic.stale).count(), groups.len()]
}
