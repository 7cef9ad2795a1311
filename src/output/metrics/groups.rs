//! The metrics of consumer groups.

use super::Scrape;
use super::family::{Family, Series, flag};

pub const FAMILIES: &[Family] = &[
    Family::labelled(
        "group_info",
        &["group", "owner"],
        "Always 1. Carries the group's configured owner.",
        |scrape, series| {
            for group in &scrape.review.groups {
                series.add(&[&group.group, group.owner.as_deref().unwrap_or_default()], Some(1.0));
            }
        },
    ),
    Family::labelled(
        "group_members",
        &["group"],
        "Members that the consumer group has.",
        |scrape, series| {
            for group in &scrape.review.groups {
                series.add(&[&group.group], Some(group.members.into()));
            }
        },
    ),
    Family::labelled(
        "group_utilization_ratio",
        &["group"],
        "The share of its workers' time that the group's present load takes, over all its topics.",
        |scrape, series| {
            for group in &scrape.review.groups {
                series.add(&[&group.group], group.utilization);
            }
        },
    ),
    Family::labelled(
        "group_worst",
        &["group", "topic", "worst"],
        "1 for the worst thing about the group on the topic: a trouble, a status, a doubt, a cause of lag, or unknown.",
        |scrape, series| {
            for (topic, group) in scrape.consumers() {
                series.add(&[&group.group, &topic.topic, group.worst.into_str()], Some(1.0));
            }
        },
    ),
    Family::labelled(
        "group_status",
        &["group", "topic", "status"],
        "1 for the group's current status on the topic. Other statuses have no series.",
        |scrape, series| {
            for (topic, group) in scrape.consumers() {
                series.add(&[&group.group, &topic.topic, group.status.into_str()], Some(1.0));
            }
        },
    ),
    Family::labelled(
        "group_headroom",
        &["group", "topic", "headroom"],
        "1 for what is known of the group's headroom on the topic: measured, bounded, likely_short or unknown.",
        |scrape, series| {
            for (topic, group) in scrape.consumers() {
                series.add(&[&group.group, &topic.topic, group.headroom.into_str()], Some(1.0));
            }
        },
    ),
    Family::consumer(
        "group_stalled",
        "1 if messages wait on the topic and a consumer of the group has stopped or hung. Absent while that is unknown.",
        |group| flag(group.stalled).filter(|_| !group.stale),
    ),
    Family::consumer(
        "group_stale",
        "1 if the group's offsets or the topic's could not be read lately.",
        |group| flag(group.stale),
    ),
    Family::labelled(
        "group_cause_info",
        &["group", "topic", "detail"],
        "Always 1. Carries the cause of the group's trouble on the topic, for alerts to quote. Absent while it has none.",
        |scrape, series| {
            for (topic, group) in scrape.consumers() {
                if let Some(cause) = &group.cause {
                    series.add(&[&group.group, &topic.topic, cause], Some(1.0));
                }
            }
        },
    ),
    Family::consumer(
        "group_lag_messages",
        "Messages between the group's committed offsets and the end of the topic.",
        |group| group.lag.map(|lag| lag as f64),
    ),
    Family::consumer(
        "group_lag_seconds",
        "The age of the oldest message that waits for the group.",
        |group| group.lag_seconds,
    ),
    Family::labelled(
        "group_lag_seconds_info",
        &["group", "topic", "basis"],
        "Always 1. Present while that message is older than the history: its age is then an estimate, or a lower_bound.",
        |scrape, series| {
            for (topic, group) in scrape.consumers() {
                let basis = match (group.lag_seconds_estimated, group.lag_seconds_at_least) {
                    (true, _) => "estimate",
                    (false, true) => "lower_bound",
                    (false, false) => continue,
                };
                series.add(&[&group.group, &topic.topic, basis], Some(1.0));
            }
        },
    ),
    Family::consumer(
        "group_max_lag_seconds",
        "The most lag that the group has promised, from the config.",
        |group| group.max_lag_seconds,
    ),
    Family::consumer(
        "group_expected_lag_messages",
        "Messages that the group is working on: its rate times its processing time. Healthy lag is higher, by those that wait for a commit.",
        |group| group.expected_lag,
    ),
    Family::consumer(
        "group_catch_up_seconds",
        "Time until the group's backlog is gone, at present rates. Absent while it is not draining.",
        |group| group.catch_up_seconds,
    ),
    Family::consumer(
        "group_messages_per_second",
        "Messages a second that the group gets through on the topic.",
        |group| group.messages_per_second,
    ),
    Family::consumer(
        "group_residence_seconds",
        "Mean time from a message's arrival to its commit: lag over rate. It is not the processing time.",
        |group| group.residence_seconds,
    ),
    Family::consumer(
        "group_required_consumers",
        "The fewest consumers that would keep the group's headroom if they could share the work evenly. It may exceed the partitions. To act, use the recommended consumers.",
        |group| group.required_consumers.map(f64::from),
    ),
    Family::consumer(
        "group_recommended_consumers",
        "Consumers that the group should run, once any advised partitions are added. The same on each of its topics.",
        |group| group.recommended_consumers.map(f64::from),
    ),
    Family::labelled(
        "group_processing_seconds",
        &["group", "topic", "bound"],
        "Time that one worker of the group spends on one message. The bound is lower, estimate or upper.",
        processing_bounds,
    ),
    Family::labelled(
        "group_processing_info",
        &["group", "topic", "basis"],
        "Always 1. Carries what the processing time rests on: configured, backlog, probe, client or bound.",
        |scrape, series| {
            for (topic, group) in scrape.consumers() {
                if let Some(time) = group.processing_time() {
                    series.add(&[&group.group, &topic.topic, time.basis.into_str()], Some(1.0));
                }
            }
        },
    ),
    Family::consumer(
        "group_earlier_processing_seconds",
        "The time that a message took before the group slowed, at most. Absent unless it has slowed.",
        |group| group.earlier_processing_seconds,
    ),
    Family::consumer(
        "group_processing_age_seconds",
        "How long ago the evidence for the group's processing time was last seen.",
        |group| group.processing_time()?.age,
    ),
    Family::labelled(
        "partition_lag_messages",
        &["group", "topic", "partition"],
        "The group's lag on one partition. Only with metrics.per_partition.",
        partition_lags,
    ),
];

fn processing_bounds(scrape: &Scrape<'_>, series: &mut Series<'_>) {
    for (topic, group) in scrape.consumers() {
        let Some(time) = group.processing_time() else { continue };
        for (bound, seconds) in
            [("lower", time.lower), ("estimate", time.estimate), ("upper", time.upper)]
        {
            series.add(&[&group.group, &topic.topic, bound], seconds);
        }
    }
}

fn partition_lags(scrape: &Scrape<'_>, series: &mut Series<'_>) {
    for (topic, group) in scrape.consumers().filter(|_| scrape.per_partition) {
        for (partition, lag) in group.partition_lags.iter().enumerate() {
            series.add(
                &[&group.group, &topic.topic, &partition.to_string()],
                lag.map(|lag| lag as f64),
            );
        }
    }
}
