//! Makes sense of a topic's settings.

use std::borrow::Cow;

use partwise_core::model::disk::{Limit, Storage};
use partwise_core::model::observation::TopicConfig;

/// For Apache Kafka, Confluent Platform and Redpanda: what switches tiered storage on, and how long
/// and how much a broker then keeps on its own disk.
const TIERS: [[&str; 3]; 3] = [
    ["remote.storage.enable", "local.retention.ms", "local.retention.bytes"],
    [
        "confluent.tier.enable",
        "confluent.tier.local.hotset.ms",
        "confluent.tier.local.hotset.bytes",
    ],
    ["redpanda.remote.write", "retention.local.target.ms", "retention.local.target.bytes"],
];

/// From Redpanda 26.1. Unless it is `unset`, it decides in place of `redpanda.remote.write`.
const STORAGE_MODE: &str = "redpanda.storage.mode";

/// A broker passes over the keys that it does not know.
#[rustfmt::skip]
pub const CONFIG_KEYS: &[&str] = &[
    "retention.ms", "retention.bytes", "cleanup.policy", "min.insync.replicas", "segment.ms", "segment.bytes",
    TIERS[0][0], TIERS[0][1], TIERS[0][2], TIERS[1][0], TIERS[1][1], TIERS[1][2], TIERS[2][0], TIERS[2][1], TIERS[2][2],
    STORAGE_MODE,
];

pub fn config(settings: &[(Cow<str>, Cow<str>)]) -> TopicConfig {
    let value =
        |key: &str| settings.iter().find(|(name, _)| name == key).map(|(_, value)| &**value);
    // No limit is written as -1, and "the same as retention" as -2. Neither parses.
    let number = |key| value(key)?.parse::<u64>().ok();
    let limit = |time, size| Limit {
        seconds: number(time).map(|ms| ms as f64 / 1000.0),
        bytes: number(size),
    };
    let policy = value("cleanup.policy").unwrap_or("delete");
    let retention =
        Some(limit("retention.ms", "retention.bytes")).filter(|_| policy.contains("delete"));
    let retention = retention.unwrap_or_default();
    let tier = match value(STORAGE_MODE) {
        None | Some("unset") => {
            TIERS.into_iter().find(|[switch, ..]| value(switch) == Some("true"))
        }
        Some("local") => None,
        Some(_) => Some(TIERS[2]),
    };
    TopicConfig {
        retention_seconds: retention.seconds,
        retention_bytes: retention.bytes,
        compacted: policy.contains("compact"),
        min_in_sync: number("min.insync.replicas").and_then(|count| count.try_into().ok()),
        storage: Some(Storage {
            segment: limit("segment.ms", "segment.bytes"),
            local_retention: tier.map(|[_, time, size]| limit(time, size).within(retention)),
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config_of(settings: &str) -> TopicConfig {
        let pairs = settings.split(' ').filter_map(|pair| pair.split_once('='));
        config(&pairs.map(|(key, value)| (key.into(), value.into())).collect::<Vec<_>>())
    }

    #[test]
    fn retention_counts_only_where_the_policy_deletes() {
        let limits = "retention.ms=1500 retention.bytes=1000 min.insync.replicas=2";
        let both = config_of(&format!("cleanup.policy=compact,delete {limits}"));
        assert_eq!((both.retention_seconds, both.retention_bytes), (Some(1.5), Some(1000)));
        assert_eq!((both.compacted, both.min_in_sync), (true, Some(2)));
        let compacted = config_of(&format!("cleanup.policy=compact {limits}"));
        assert_eq!((compacted.retention_seconds, compacted.retention_bytes), (None, None));
        assert_eq!(config_of("retention.ms=-1").retention_seconds, None);
    }

    #[test]
    fn local_retention_counts_only_with_tiered_storage_and_never_exceeds_retention() {
        let local = |more: &str| {
            let limits = "retention.ms=9000 retention.bytes=700 local.retention.ms=1000 local.retention.bytes=-2";
            config_of(&format!("{limits} {more}")).storage.unwrap().local_retention
        };
        let limit = |seconds, bytes| Some(Limit { seconds: Some(seconds), bytes: Some(bytes) });
        assert_eq!(local("remote.storage.enable=false"), None);
        assert_eq!(local("remote.storage.enable=true"), limit(1.0, 700));
        assert_eq!(
            local("redpanda.remote.write=true retention.local.target.ms=86400000"),
            limit(9.0, 700)
        );
        let tiered = "redpanda.storage.mode=tiered retention.local.target.ms=2000";
        assert_eq!(local(&format!("{tiered} redpanda.remote.write=false")), limit(2.0, 700));
        assert_eq!(local("redpanda.storage.mode=local redpanda.remote.write=true"), None);
    }
}
