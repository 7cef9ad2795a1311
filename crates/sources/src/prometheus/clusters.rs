//! Notices that a selector matches more than one Kafka cluster. No standard label tells them apart.

use std::collections::{BTreeMap, BTreeSet};

use partwise_core::model::time::Time;

use super::exporter::{Exporter, Scope};
use super::promql::quoted;
use super::series::{Labels, Series};

/// Words in the names of labels that tell clusters apart, the most telling first.
const TELLING: [&str; 6] = ["cluster", "env", "region", "namespace", "job", "service"];
/// Values named in the message.
const NAMED: usize = 5;
/// The targets that are compared, each with every other.
const MOST_TARGETS: usize = 200;

/// What one target reported of one partition.
struct Course {
    times: (Time, Time),
    offsets: (f64, f64),
}

type Target<'a> = BTreeMap<(&'a str, &'a str), Course>;

/// One line that says so, if the end offsets are those of several clusters.
pub fn several(exporter: &Exporter, ends: &[Series]) -> Option<String> {
    let mut targets: BTreeMap<Labels, Target> = BTreeMap::new();
    for series in ends {
        let known = || series.points.iter().filter(|point| point.value >= 0.0);
        let (Some(first), Some(last)) = (known().next(), known().next_back()) else { continue };
        let offsets = (first.value.min(last.value), first.value.max(last.value));
        let partition = (series.label(exporter.topic), series.label(exporter.partition));
        let target = targets.entry(series.target(&[exporter.topic, exporter.partition]));
        target.or_default().insert(partition, Course { times: (first.time, last.time), offsets });
    }
    let all: Vec<_> = targets.iter().take(MOST_TARGETS).collect();
    let mut pairs = (0..all.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
    let (a, b) = pairs.find(|&(a, b)| are_apart(exporter, all[a], all[b]))?;
    let label = differing(all[a].0, all[b].0).min_by_key(|name| {
        TELLING.iter().position(|word| name.contains(word)).unwrap_or(TELLING.len())
    })?;
    let values: BTreeSet<String> =
        targets.keys().map(|labels| quoted(labels.get(label).map_or("", String::as_str))).collect();
    let named = values.iter().take(NAMED).map(|value| format!("{label}={value}"));
    let more = if values.len() > NAMED { ", ..." } else { "" };
    Some(format!(
        "it holds several Kafka clusters ({}{more}); pick one with --selector or prometheus.selector",
        named.collect::<Vec<_>>().join(", ")
    ))
}

fn differing<'a>(a: &'a Labels, b: &'a Labels) -> impl Iterator<Item = &'a String> {
    a.keys().chain(b.keys()).filter(|name| a.get(*name) != b.get(*name))
}

/// Two targets that ran at the same time watch one cluster if they agree on the partitions that both
/// report. Without such partitions, only a label can tell.
fn are_apart(exporter: &Exporter, a: (&Labels, &Target), b: (&Labels, &Target)) -> bool {
    let (mut agree, mut differ) = (0, 0);
    for (one, other) in a.1.iter().filter_map(|(partition, one)| Some((one, b.1.get(partition)?))) {
        let shared = one.times.1.min(other.times.1) - one.times.0.max(other.times.0);
        if shared <= 0.0 || one.offsets.1.max(other.offsets.1) == 0.0 {
            continue;
        }
        // They are scraped at different moments, so either may be ahead by some of what it gained.
        let gained = (one.offsets.1 - one.offsets.0).max(other.offsets.1 - other.offsets.0);
        let apart = (one.offsets.0 - other.offsets.1).max(other.offsets.0 - one.offsets.1);
        *(if apart > gained / 4.0 { &mut differ } else { &mut agree }) += 1;
    }
    // A broker that has just been added disagrees with the others until it has caught up.
    let by_offsets = differ > agree && (exporter.scope == Scope::Cluster || agree == 0);
    let in_both = |name: &&String| a.0.contains_key(*name) && b.0.contains_key(*name);
    let named = || differing(a.0, b.0).filter(in_both).any(|name| name.contains("cluster"));
    by_offsets || (agree == 0 && named())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prometheus::exporter::EXPORTERS;
    use crate::prometheus::series::Point;

    /// A partition that gains 600 messages in the ten minutes from `start`.
    fn ends(label: (&str, &str), topic: &str, start: f64, offset: f64) -> Series {
        let labels = [label, ("topic", topic), ("partition", "0")];
        let point = |after: f64| Point { time: Time(start + after), value: offset + after };
        Series {
            labels: labels.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
            points: vec![point(0.0), point(600.0)],
        }
    }

    fn with_second(label: &str, topic: &str, start: f64, offset: f64) -> Option<String> {
        let both = [ends((label, "a"), "t", 0.0, 5e3), ends((label, "b"), topic, start, offset)];
        several(&EXPORTERS[0], &both)
    }

    #[test]
    fn replicas_restarts_and_shards_are_one_cluster() {
        assert_eq!(with_second("pod", "t", 15.0, 5_015.0), None);
        assert_eq!(with_second("pod", "t", 9_000.0, 14e3), None);
        assert_eq!(with_second("pod", "other", 0.0, 9e6), None);
        assert_eq!(with_second("cluster", "t", 0.0, 5e3), None, "two sites watch one Kafka");
    }

    #[test]
    fn other_offsets_or_another_cluster_label_are_another_cluster() {
        assert!(with_second("site", "t", 0.0, 9e6).unwrap().contains(r#"(site="a", site="b")"#));
        assert!(with_second("kafka_cluster", "other", 0.0, 5e3).is_some());
    }
}
