//! Each exporter's series, and those that can't be used.

use std::fmt::Write;

use super::history::START;
use super::store::Blocks;
use super::{error, import};
use crate::support::partwise::topic;

const SECONDS: u64 = 3_600;
/// A name that would end a string, a regular expression and a selector.
const GROUP: &str = r#"a"} or {b=~".*\|<i>"#;

/// By the value of the label `site`: each partition's lines, in which `$t`, `$p` and `$g` are the topic,
/// the partition and the group, and `$end`, `$done` and `$lag` its figures.
const EXPORTERS: [(&str, &str); 6] = [
    (
        "kafka_exporter",
        r#"kafka_topic_partition_current_offset{topic=$t,partition=$p} $end
        kafka_consumergroup_current_offset{topic=$t,partition=$p,consumergroup=$g} $done
        kafka_consumergroup_members{consumergroup=$g} 2"#,
    ),
    (
        "kminion",
        r#"kminion_kafka_topic_partition_high_water_mark{topic_name=$t,partition_id=$p} $end
        kminion_kafka_consumer_group_topic_partition_lag{topic_name=$t,partition_id=$p,group_id=$g} $lag
        kminion_kafka_consumer_group_members{group_id=$g} 2"#,
    ),
    (
        "kafka-lag-exporter",
        r#"kafka_partition_latest_offset{cluster_name="eu",topic=$t,partition=$p} $end
        kafka_consumergroup_group_offset{cluster_name="eu",topic=$t,partition=$p,group=$g,consumer_id=$p} $done"#,
    ),
    (
        "OpenTelemetry",
        r#"kafka_partition_current_offset_ratio{topic=$t,partition=$p} $end
        kafka_consumer_group_offset_ratio{topic=$t,partition=$p,group=$g} $done
        kafka_consumer_group_members{group=$g} 2"#,
    ),
    (
        "Redpanda",
        r#"redpanda_kafka_max_offset{redpanda_namespace="kafka",redpanda_topic=$t,redpanda_partition=$p} $end
        redpanda_kafka_consumer_group_committed_offset{redpanda_topic=$t,redpanda_partition=$p,redpanda_group=$g} $done
        redpanda_kafka_consumer_group_consumers{redpanda_group=$g} 2"#,
    ),
    (
        "broker JMX",
        r#"kafka_log_Log_Value{name="LogEndOffset",instance="leader",topic=$t,partition=$p} $end
        kafka_log_Log_Value{name="LogEndOffset",instance="follower",topic=$t,partition=$p} $end"#,
    ),
];

/// An hour in which each of two partitions gets 13 messages a second, and its member does 10.
pub fn overload(site: &str, first_offset: u64) -> String {
    let lines = EXPORTERS.iter().find(|(name, _)| site.starts_with(name)).unwrap().1;
    series(site, lines, first_offset)
}

fn series(site: &str, lines: &str, first_offset: u64) -> String {
    let mut text = String::new();
    for second in (0..=SECONDS).step_by(30) {
        let (end, done) = (first_offset + 13 * second, first_offset + 10 * second);
        for line in lines.lines().map(str::trim) {
            for partition in 0..if line.contains("$p") { 2 } else { 1 } {
                let line = line
                    .replacen('{', &format!("{{site={site:?},"), 1)
                    .replace("$t", r#""orders""#)
                    .replace("$p", &format!(r#""{partition}""#))
                    .replace("$end", &end.to_string())
                    .replace("$done", &done.to_string())
                    .replace("$lag", &(end - done).to_string())
                    .replace("$sum", &(2 * (end - done)).to_string())
                    .replace("$g", &format!("{GROUP:?}"));
                writeln!(text, "{line} {}", START + second).unwrap();
            }
        }
    }
    text
}

#[test]
fn each_exporter_is_found_and_gives_what_it_can() {
    let blocks = Blocks::of([EXPORTERS.map(|(site, _)| overload(site, 0)).concat()]);
    let prometheus = blocks.serve(&[], &[]);
    for (site, _) in EXPORTERS {
        let selector = format!("site={site:?}");
        let review =
            import(&prometheus.address, START + SECONDS, &["--selector", &selector]).json();
        assert!(review["imported"].as_str().unwrap().contains(site), "{}", review["imported"]);
        let orders = topic(&review, "orders");
        assert!(error(&orders["peak_messages_per_second"], &26.into()) < 0.01, "{orders}");
        if site == "broker JMX" {
            assert!(["ok", "learning"].contains(&orders["status"].as_str().unwrap()), "{orders}");
            continue;
        }
        let group = &orders["groups"][0];
        assert_eq!([&group["group"], &group["status"]], [GROUP, "under_partitioned"], "{site}");
        assert!(error(&group["processing_time"]["estimate"], &0.1.into()) < 0.02, "{group}");
    }
}

#[test]
fn with_less_than_commits_and_members_an_overload_still_shows_and_the_setting_is_named() {
    let ends = r#"kafka_partition_latest_offset{topic=$t,partition=$p} $end"#;
    let by_topic =
        format!("{ends}\nkafka_consumergroup_group_topic_sum_lag{{topic=$t,group=$g}} $sum");
    let msk = r#"kafka_log_Log_Value{name="LogEndOffset",topic=$t,partition=$p} $end
        kafka_consumer_group_ConsumerLagMetrics_Value{name="OffsetLag",topic=$t,partition=$p,groupId=$g} $lag
        kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedTimeLag",topic=$t,partition=$p,groupId=$g} 9e9"#;
    let sites = [("none", ends), ("by-topic", &by_topic), ("msk", msk)];
    let blocks = Blocks::of([sites.map(|(site, lines)| series(site, lines, 1_000)).concat()]);
    let prometheus = blocks.serve(&[], &[]);
    let of = |site: &str| {
        import(&prometheus.address, START + SECONDS, &["--selector", &format!("site={site}")])
            .json()
    };
    let says = |review: &serde_json::Value, text: &str| {
        review["imported"].as_str().unwrap().contains(text)
    };

    let none = of("none");
    assert!(says(&none, r#"granularity = "partition""#), "{}", none["imported"]);
    assert!(!topic(&none, "orders")["findings"].to_string().contains("unread"));
    for (site, setting) in [("by-topic", r#"granularity = "partition""#), ("msk", "A lag exporter")]
    {
        let review = of(site);
        let group = &topic(&review, "orders")["groups"][0];
        assert_eq!(
            (&group["status"], &group["lag"]),
            (&"lagging".into(), &(6 * SECONDS).into()),
            "{site}"
        );
        assert!(says(&review, setting), "{}", review["imported"]);
    }
}

#[test]
fn several_clusters_and_no_known_series_each_get_a_line() {
    let both = overload("kafka_exporter-eu", 0) + &overload("kafka_exporter-us", 9_000_000);
    let blocks = Blocks::of([both]);
    let prometheus = blocks.serve(&[], &[]);
    let quietly = |more: &[&str]| {
        import(&prometheus.address, START + SECONDS, &[&["--log-level", "warn"], more].concat())
    };
    quietly(&[]).refused(1, r#"clusters (site="kafka_exporter-eu", site="kafka_exporter-us")"#);
    quietly(&["--selector", "site=mars"]).refused(1, "no known series");
    quietly(&["--selector", r#"site="x"} or {a="b""#]).refused(2, "expected matchers");
    quietly(&["--selector", "site=kafka_exporter-us"]).success();
}
