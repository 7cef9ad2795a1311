//! The metrics of the capacity review.

use partwise_core::model::capacity::{Load, Replication};
use partwise_core::model::time::DAY;

use super::Scrape;
use super::family::{Family, Series, flag};

pub const FAMILIES: &[Family] = &[
    Family::labelled(
        "topic_under_partitioned_in_seconds",
        &["topic", "bound"],
        "Time until growth makes the topic under-partitioned: a lower bound, an estimate and an upper bound.",
        forecasts,
    ),
    Family::topic(
        "topic_peak_monthly_growth_ratio",
        "The change of the topic's daily peak over the next 30 days, where it has a clear trend; 0.1 is 10% more.",
        |topic| topic.capacity.forecast?.monthly_growth,
    ),
    Family::topic(
        "topic_busiest_day_messages_per_second",
        "The topic's highest daily peak in the last 400 days.",
        |topic| Some(topic.capacity.busiest_day?.messages_per_second),
    ),
    Family::topic(
        "topic_mean_messages_per_second",
        "The topic's mean throughput over advice.history.",
        |topic| topic.capacity.mean_messages_per_second,
    ),
    Family::topic(
        "topic_partition_capacity_messages_per_second",
        "What one of the topic's partitions takes with headroom, going by its consumers and its bandwidth.",
        |topic| topic.capacity.partition_messages_per_second,
    ),
    Family::topic(
        "topic_message_size_bytes",
        "The size of the topic's messages: configured, or else measured on disk, or else the mean of a few before compression.",
        |topic| Some(topic.capacity.message_size?.bytes),
    ),
    Family::topic("topic_bytes_per_second", "Bytes produced to the topic, at present.", |topic| {
        topic.capacity.bytes_per_second
    }),
    Family::topic(
        "topic_peak_bytes_per_second",
        "Bytes produced to the topic at its recurring peak.",
        |topic| topic.capacity.peak_bytes_per_second,
    ),
    Family::topic(
        "topic_stored_bytes",
        "Disk that all the topic's replicas take: as the brokers report it, or else from its offsets and its message size.",
        |topic| topic.capacity.disk.stored_bytes,
    ),
    Family::topic(
        "topic_projected_disk_bytes",
        "Disk that all the topic's replicas take once its retention is full.",
        |topic| topic.capacity.disk.projected_bytes,
    ),
    Family::topic(
        "topic_replication_factor",
        "Replicas of each of the topic's partitions.",
        |topic| Some(topic.capacity.replication.as_ref()?.factor.into()),
    ),
    Family::labelled(
        "topic_unhealthy_partitions",
        &["topic", "state"],
        "The topic's partitions that are offline, under_replicated, at_min_in_sync, below_min_in_sync or have a non_preferred_leader. No series for none.",
        |scrape, series| {
            for topic in &scrape.review.topics {
                let Some(replication) = &topic.capacity.replication else { continue };
                for (state, count) in STATES {
                    let count = count(replication).filter(|count| *count > 0);
                    series.add(&[&topic.topic, state], count.map(f64::from));
                }
            }
        },
    ),
    Family::labelled(
        "group_data_loss_in_seconds",
        &["group", "topic"],
        "Time until retention deletes what the group has not read, while its lag is over a tenth of the retention and gaining. 0 once it has.",
        |scrape, series| {
            for topic in &scrape.review.topics {
                for loss in &topic.capacity.data_loss {
                    series.add(&[&loss.group, &topic.topic], Some(loss.seconds));
                }
            }
        },
    ),
    Family::single("brokers", "The number of brokers that advice is aligned to.", |scrape| {
        scrape.review.brokers.map(f64::from)
    }),
    Family::labelled(
        "broker_up",
        &["broker", "rack"],
        "1 for a broker that is up, 0 for one that only replica lists name.",
        |scrape, series| {
            for broker in &scrape.review.cluster.brokers {
                let Some(id) = broker.id else { continue };
                let rack = broker.rack.as_deref().unwrap_or_default();
                series.add(&[&id.to_string(), rack], flag(broker.up));
            }
        },
    ),
    Family::labelled(
        "broker_replicas",
        BROKER,
        "Replicas of sampled topics on the broker.",
        |scrape, series| {
            brokers(scrape, series, |load| Some(load.replicas as f64));
        },
    ),
    Family::labelled(
        "broker_recommended_replicas",
        BROKER,
        "Replicas on the broker once all the advice is applied.",
        |scrape, series| brokers(scrape, series, |load| Some(load.replicas_after as f64)),
    ),
    Family::labelled(
        "broker_leaders",
        BROKER,
        "Partitions of sampled topics that the broker leads.",
        |scrape, series| {
            brokers(scrape, series, |load| Some(load.leaders as f64));
        },
    ),
    Family::labelled(
        "broker_recommended_leaders",
        BROKER,
        "Partitions that the broker leads once all the advice is applied.",
        |scrape, series| brokers(scrape, series, |load| Some(load.leaders_after as f64)),
    ),
    Family::labelled(
        "broker_peak_messages_per_second",
        BROKER,
        "The sum of the peaks of the partitions that the broker leads, times growth.",
        |scrape, series| brokers(scrape, series, |load| load.peak_messages_per_second),
    ),
    Family::labelled(
        "broker_peak_in_bytes_per_second",
        BROKER,
        "Bytes into the broker from producers and replication at those peaks, for topics of known message size.",
        |scrape, series| brokers(scrape, series, |load| load.peak_bytes_in_per_second),
    ),
    Family::labelled(
        "broker_peak_out_bytes_per_second",
        BROKER,
        "Bytes out of the broker to groups and followers at those peaks, for topics of known message size.",
        |scrape, series| brokers(scrape, series, |load| load.peak_bytes_out_per_second),
    ),
    Family::labelled(
        "broker_projected_disk_bytes",
        BROKER,
        "Disk that the broker's replicas take once retention is full, for topics of known message size.",
        |scrape, series| brokers(scrape, series, |load| load.disk_bytes),
    ),
    Family::single(
        "broker_replica_budget",
        "The most replicas that one broker should hold.",
        |scrape| total(scrape).map(|_| scrape.review.cluster.budget.broker_replicas as f64),
    ),
    Family::single(
        "cluster_replica_budget",
        "The most replicas that the cluster should hold.",
        |scrape| total(scrape).map(|_| scrape.review.cluster.budget.cluster_replicas as f64),
    ),
    Family::single("cluster_replicas", "Replicas of all sampled topics.", |scrape| {
        Some(total(scrape)?.replicas as f64)
    }),
    Family::single(
        "cluster_recommended_replicas",
        "Replicas of all sampled topics once all the advice is applied.",
        |scrape| Some(total(scrape)?.replicas_after as f64),
    ),
    Family::single(
        "cluster_required_brokers",
        "The fewest brokers that keep to the budgets with today's partitions.",
        |scrape| scrape.review.cluster.brokers_needed.map(f64::from),
    ),
    Family::single(
        "cluster_recommended_brokers",
        "The fewest brokers that keep to the budgets once all the advice is applied.",
        |scrape| scrape.review.cluster.brokers_needed_after.map(f64::from),
    ),
    Family::labelled(
        "cluster_unhealthy_partitions",
        &["state"],
        "Partitions of all topics in each of the states of topic_unhealthy_partitions. Internal and excluded topics count too, but for the two states of min_in_sync.",
        |scrape, series| {
            let others = scrape.review.cluster.other_topics.map(|others| Replication {
                offline: others.offline,
                under_replicated: others.under_replicated,
                non_preferred_leaders: others.non_preferred_leaders,
                ..Replication::default()
            });
            for (state, count) in STATES {
                let topics = scrape.review.topics.iter();
                let sampled = topics.filter_map(|topic| topic.capacity.replication.as_ref());
                let counts = sampled.chain(&others).filter_map(count);
                series.add(&[state], counts.map(f64::from).reduce(|a, b| a + b));
            }
        },
    ),
    Family::single(
        "cluster_reassigning_partitions",
        "Partitions that a reassignment is copying to another broker.",
        |scrape| Some(scrape.review.cluster.replicas.partitions_being_reassigned() as f64),
    ),
];

const BROKER: &[&str] = &["broker"];

type Count = fn(&Replication) -> Option<u32>;

const STATES: [(&str, Count); 5] = [
    ("offline", |replication| Some(replication.offline)),
    ("under_replicated", |replication| Some(replication.under_replicated)),
    ("at_min_in_sync", |replication| replication.at_min_in_sync),
    ("below_min_in_sync", |replication| replication.below_min_in_sync),
    ("non_preferred_leader", |replication| Some(replication.non_preferred_leaders)),
];

fn total(scrape: &Scrape<'_>) -> Option<Load> {
    scrape.review.cluster.total
}

fn brokers(scrape: &Scrape<'_>, series: &mut Series<'_>, value: fn(&Load) -> Option<f64>) {
    for broker in scrape.review.cluster.brokers.iter().filter(|_| total(scrape).is_some()) {
        let Some(id) = broker.id else { continue };
        series.add(&[&id.to_string()], value(&broker.load));
    }
}

fn forecasts(scrape: &Scrape<'_>, series: &mut Series<'_>) {
    for topic in &scrape.review.topics {
        let Some(forecast) = topic.capacity.forecast else { continue };
        let bounds = [
            ("lower", forecast.days_at_least),
            ("estimate", forecast.days_until_under_partitioned),
            ("upper", forecast.days_at_most),
        ];
        for (bound, days) in bounds {
            series.add(&[&topic.topic, bound], days.map(|days| f64::from(days) * DAY));
        }
    }
}
