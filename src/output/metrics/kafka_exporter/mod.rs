//! The series of kafka_exporter, under its names and labels, for dashboards and alerts that were
//! written for it. They follow its conventions and not ours: a partition without a commit is -1.

mod offsets;
#[cfg(test)]
mod tests;

use partwise_core::model::observation::PartitionLayout;

pub use self::offsets::LatestOffsets;
use self::offsets::TopicOffsets;
use super::Scrape;
use super::family::{Family, Series, flag};

pub const PREFIX: &str = "kafka_";

const NO_COMMIT: i64 = -1;

const PARTITION: &[&str] = &["partition", "topic"];
const GROUP_PARTITION: &[&str] = &["consumergroup", "partition", "topic"];
const GROUP_TOPIC: &[&str] = &["consumergroup", "topic"];

pub const FAMILIES: &[Family] = &[
    Family::single("brokers", "Brokers that are up.", |scrape| {
        Some(latest(scrape)?.brokers.len() as f64)
    }),
    Family::labelled(
        "broker_info",
        &["address", "id"],
        "Always 1. Carries a broker's address.",
        |scrape, series| {
            for (id, address) in latest(scrape).into_iter().flat_map(|latest| &latest.brokers) {
                series.add(&[address.as_deref().unwrap_or_default(), &id.to_string()], Some(1.0));
            }
        },
    ),
    Family::labelled(
        "topic_partitions",
        &["topic"],
        "Partitions that the topic has.",
        |scrape, series| {
            for (name, topic) in latest(scrape).into_iter().flat_map(|latest| &latest.topics) {
                series.add(&[name], Some(topic.end.len() as f64));
            }
        },
    ),
    Family::labelled(
        "topic_partition_current_offset",
        PARTITION,
        "The partition's end offset.",
        |scrape, series| {
            partitions(scrape, series, |topic, index| Some(topic.end[index]? as f64));
        },
    ),
    Family::labelled(
        "topic_partition_oldest_offset",
        PARTITION,
        "The partition's start offset.",
        |scrape, series| {
            partitions(scrape, series, |topic, index| Some((*topic.start.get(index)?)? as f64));
        },
    ),
    Family::labelled(
        "topic_partition_leader",
        PARTITION,
        "The id of the partition's leader.",
        |scrape, series| {
            layouts(scrape, series, |layout| layout.leader.map(f64::from));
        },
    ),
    Family::labelled(
        "topic_partition_replicas",
        PARTITION,
        "Replicas that the partition has.",
        |scrape, series| {
            layouts(scrape, series, |layout| Some(layout.replicas.len() as f64));
        },
    ),
    Family::labelled(
        "topic_partition_in_sync_replica",
        PARTITION,
        "Replicas of the partition that are in sync.",
        |scrape, series| {
            layouts(scrape, series, |layout| Some(layout.in_sync.len() as f64));
        },
    ),
    Family::labelled(
        "topic_partition_leader_is_preferred",
        PARTITION,
        "1 if the partition's first replica leads it.",
        |scrape, series| {
            layouts(scrape, series, |layout| {
                flag(layout.leader.is_some_and(|leader| layout.replicas.first() == Some(&leader)))
            });
        },
    ),
    Family::labelled(
        "topic_partition_under_replicated_partition",
        PARTITION,
        "1 if a replica of the partition is out of sync.",
        |scrape, series| {
            layouts(scrape, series, |layout| flag(layout.in_sync.len() < layout.replicas.len()));
        },
    ),
    Family::labelled(
        "consumergroup_members",
        &["consumergroup"],
        "Members that the group has.",
        |scrape, series| {
            for (name, group) in latest(scrape).into_iter().flat_map(|latest| &latest.groups) {
                series.add(&[name], Some(group.members as f64));
            }
        },
    ),
    Family::labelled(
        "consumergroup_current_offset",
        GROUP_PARTITION,
        "The group's committed offset, or -1 without one.",
        |scrape, series| {
            commits(scrape, series, Position::offset);
        },
    ),
    Family::labelled(
        "consumergroup_current_offset_sum",
        GROUP_TOPIC,
        "The sum of the group's committed offsets on the topic, with -1 for each that is missing.",
        |scrape, series| {
            sums(scrape, series, Position::offset);
        },
    ),
    Family::labelled(
        "consumergroup_lag",
        GROUP_PARTITION,
        "The end offset less the committed one, or -1 without a commit.",
        |scrape, series| {
            commits(scrape, series, |position| position.lag(NO_COMMIT));
        },
    ),
    Family::labelled(
        "consumergroup_lag_sum",
        GROUP_TOPIC,
        "The group's lag on the topic's partitions that have a commit. Absent while an end offset can't be read.",
        |scrape, series| {
            sums(scrape, series, |position| position.lag(0));
        },
    ),
];

/// Old offsets would read as a cluster on which nothing moves.
fn latest<'a>(scrape: &Scrape<'a>) -> Option<&'a LatestOffsets> {
    scrape.stats.offsets.as_deref().filter(|_| scrape.stats.is_fresh())
}

fn partitions(
    scrape: &Scrape<'_>,
    series: &mut Series<'_>,
    value: impl Fn(&TopicOffsets, usize) -> Option<f64>,
) {
    for (name, topic) in latest(scrape).into_iter().flat_map(|latest| &latest.topics) {
        for index in 0..topic.end.len() {
            series.add(&[&index.to_string(), name], value(topic, index));
        }
    }
}

fn layouts(
    scrape: &Scrape<'_>,
    series: &mut Series<'_>,
    value: fn(&PartitionLayout) -> Option<f64>,
) {
    partitions(scrape, series, |topic, index| value(topic.layout.get(index)?));
}

/// Where a group stands on one partition.
struct Position {
    committed: Option<i64>,
    end: Option<i64>,
}

impl Position {
    fn offset(self) -> Option<f64> {
        Some(self.committed.unwrap_or(NO_COMMIT) as f64)
    }

    fn lag(self, without_commit: i64) -> Option<f64> {
        let end = self.end?;
        Some(self.committed.map_or(without_commit, |at| end.saturating_sub(at)) as f64)
    }
}

/// Each group on each topic that it has a commit on, with its position on every partition.
fn subscriptions<'a>(
    scrape: &Scrape<'a>,
) -> impl Iterator<Item = (&'a str, &'a str, impl Iterator<Item = Position>)> {
    latest(scrape).into_iter().flat_map(|latest| {
        latest.groups.iter().flat_map(move |(name, group)| {
            group.committed.iter().filter_map(move |(topic, committed)| {
                let ends = latest.topics.get(topic)?.end.iter().enumerate();
                let positions = ends.map(move |(index, end)| Position {
                    committed: committed.get(index).copied().flatten(),
                    end: *end,
                });
                Some((&**name, &**topic, positions))
            })
        })
    })
}

fn commits(scrape: &Scrape<'_>, series: &mut Series<'_>, value: fn(Position) -> Option<f64>) {
    for (group, topic, positions) in subscriptions(scrape) {
        for (index, position) in positions.enumerate() {
            series.add(&[group, &index.to_string(), topic], value(position));
        }
    }
}

fn sums(scrape: &Scrape<'_>, series: &mut Series<'_>, value: fn(Position) -> Option<f64>) {
    for (group, topic, positions) in subscriptions(scrape) {
        series.add(&[group, topic], positions.map(value).sum());
    }
}
