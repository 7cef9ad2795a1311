//! The metrics of topics.

use std::collections::BTreeSet;

use super::Scrape;
use super::family::{Family, Series, flag};

pub const FAMILIES: &[Family] = &[
    Family::labelled(
        "topic_info",
        &["topic", "owner"],
        "Always 1. Carries the topic's configured owner.",
        |scrape, series| {
            for topic in &scrape.review.topics {
                series.add(&[&topic.topic, topic.owner.as_deref().unwrap_or_default()], Some(1.0));
            }
        },
    ),
    Family::labelled(
        "topic_worst",
        &["topic", "worst"],
        "1 for the worst thing about the topic or its groups: a trouble, a status, a doubt, a cause of lag, or unknown.",
        |scrape, series| {
            for topic in &scrape.review.topics {
                series.add(&[&topic.topic, topic.worst.into_str()], Some(1.0));
            }
        },
    ),
    Family::labelled(
        "topic_status",
        &["topic", "status"],
        "1 for the topic's current status. Other statuses have no series.",
        |scrape, series| {
            for topic in &scrape.review.topics {
                series.add(&[&topic.topic, topic.status.into_str()], Some(1.0));
            }
        },
    ),
    Family::labelled(
        "topic_headroom",
        &["topic", "headroom"],
        "1 for what is known of the topic's headroom: the worst of its live groups'.",
        |scrape, series| {
            for topic in &scrape.review.topics {
                series.add(&[&topic.topic, topic.headroom.into_str()], Some(1.0));
            }
        },
    ),
    Family::topic("topic_partitions", "Partitions that the topic has.", |topic| {
        Some(topic.partitions.into())
    }),
    Family::topic(
        "topic_required_partitions",
        "The fewest partitions that give the topic's most demanding group its headroom.",
        |topic| topic.required.map(f64::from),
    ),
    Family::topic(
        "topic_ideal_partitions",
        "Partitions that the sizing algorithm would create the topic with today.",
        |topic| topic.ideal.map(f64::from),
    ),
    Family::topic(
        "topic_recommended_partitions",
        "Partitions that the topic should have: its current count, unless it is under- or over-partitioned, or growth will soon use it up.",
        |topic| topic.recommended.map(f64::from),
    ),
    Family::topic(
        "topic_partition_drift",
        "Recommended minus current partitions. Above 0 means: add partitions.",
        |topic| topic.drift.map(|drift| drift as f64),
    ),
    Family::topic(
        "topic_recommended_producers",
        "Producers that the topic's peak needs, at its configured time per message.",
        |topic| topic.recommended_producers.map(f64::from),
    ),
    Family::topic(
        "topic_messages_per_second",
        "Messages a second that the topic receives at present.",
        |topic| topic.messages_per_second,
    ),
    Family::topic(
        "topic_peak_messages_per_second",
        "The topic's recurring peak in messages a second, before any growth factor.",
        |topic| topic.peak_messages_per_second,
    ),
    Family::topic(
        "topic_peak_provisional",
        "1 if the peak rests on under three days of history, and so may be a one-off.",
        |topic| flag(topic.peak_provisional),
    ),
    Family::topic(
        "topic_skew_ratio",
        "The busiest partition's share of the topic's messages, as a multiple of an even share.",
        |topic| topic.skew_ratio,
    ),
    Family::topic(
        "topic_proven_growth_ratio",
        "How many times its peak the topic is known to take.",
        |topic| topic.proven_growth_ratio,
    ),
    Family::topic(
        "topic_stale",
        "1 if the topic's offsets could not be read lately, so that its advice is the last known.",
        |topic| flag(topic.stale),
    ),
    Family::labelled(
        "finding",
        &["kind", "topic", "group"],
        "1 for each finding of the review. One about the whole cluster has no topic.",
        findings,
    ),
];

/// A kind may be found twice with different words, and Prometheus refuses a series that comes twice.
fn findings(scrape: &Scrape<'_>, series: &mut Series<'_>) {
    let of_topics = scrape.review.topics.iter().map(|topic| (&*topic.topic, &topic.findings));
    for (topic, findings) in of_topics.chain([("", &scrape.review.cluster.findings)]) {
        let distinct: BTreeSet<_> = findings
            .iter()
            .map(|finding| (finding.kind, finding.group.as_deref().unwrap_or_default()))
            .collect();
        for (kind, group) in distinct {
            series.add(&[kind.into_str(), topic, group], Some(1.0));
        }
    }
}
