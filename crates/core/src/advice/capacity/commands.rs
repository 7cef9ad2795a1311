//! Commands for Kafka's own tools, and changes for the tools that own a topic, ready to paste.

use std::borrow::Cow;

use crate::model::capacity::CapacityPolicy;
use crate::model::observation::TopicConfig;
use crate::model::policy::Manager;

/// One word for a POSIX shell.
pub fn quoted(word: &str) -> Cow<'_, str> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_.,:/".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''")).into()
}

/// The flags with which Kafka's tools reach the cluster. A trace does not say where that is.
pub fn tool_flags(policy: &CapacityPolicy) -> String {
    let address = policy.command_bootstrap_server.as_deref();
    let address = address.map_or("\"$BOOTSTRAP_SERVER\"".into(), quoted);
    match &policy.command_config {
        Some(file) => format!("--bootstrap-server {address} --command-config {}", quoted(file)),
        None => format!("--bootstrap-server {address}"),
    }
}

/// Whether Kafka would accept the name. Any other came from a trace, and gets no command.
pub(super) fn is_legal(topic: &str) -> bool {
    !topic.is_empty() && topic.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

pub(super) fn alter(flags: &str, topic: &str, partitions: u32) -> String {
    // `--topic` is a regular expression: unescaped, `orders.eu` would grow `orders-eu` as well.
    let pattern = topic.replace('.', r"\.");
    format!(
        "kafka-topics.sh {flags} --alter --topic {} --partitions {partitions}",
        quoted(&pattern)
    )
}

/// Doubles the topic's own limits, so that the command can never shorten what the topic keeps.
pub(super) fn raise_retention(flags: &str, topic: &str, config: TopicConfig) -> Option<String> {
    let doubled = |limit: u64| limit.saturating_mul(2).min(i64::MAX as u64);
    let millis = config.retention_seconds.map(|seconds| (seconds * 1e3).ceil() as u64);
    let by_age = millis.map(|millis| format!("retention.ms={}", doubled(millis)));
    let by_size = config.retention_bytes.map(|bytes| format!("retention.bytes={}", doubled(bytes)));
    let limits: Vec<String> = by_age.into_iter().chain(by_size).collect();
    (is_legal(topic) && !limits.is_empty()).then(|| {
        let limits = limits.join(",");
        format!("kafka-configs.sh {flags} --alter --topic={topic} --add-config {limits}")
    })
}

pub(super) fn change(manager: Manager, topic: &str, partitions: u32) -> String {
    match manager {
        Manager::Strimzi => {
            format!("# In the KafkaTopic resource for {topic}\nspec:\n  partitions: {partitions}")
        }
        Manager::Terraform => format!(
            "# In the kafka_topic resource for {topic} (confluent_kafka_topic: partitions_count)\n\
             partitions = {partitions}"
        ),
    }
}

pub fn elect_leaders(flags: &str) -> String {
    // Every release takes this tool's old flag for the file, and only the latest take the new one.
    let old = flags.replace(" --command-config ", " --admin.config ");
    let note = if old == flags { "" } else { " # Kafka 4.2 and later prefer --command-config" };
    format!("kafka-leader-election.sh {old} --election-type preferred --all-topic-partitions{note}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_election_has_the_flag_that_every_release_takes_and_names_the_newer_one() {
        let command = elect_leaders("--bootstrap-server k:1 --command-config c.properties");
        assert!(shlex::split(&command).unwrap().join(" ").contains("k:1 --admin.config c.prop"));
        assert!(command.ends_with("prefer --command-config"));
        assert!(!elect_leaders("--bootstrap-server k:1").contains('#'));
    }

    #[test]
    fn a_quoted_word_reaches_the_program_as_it_was() {
        for word in ["a:9092,b:9092", "it's $(here) `now`", "", "[::1]:9092", "a\nb", r"a\.b", "~"]
        {
            assert_eq!(shlex::split(&quoted(word)), Some(vec![word.to_owned()]));
        }
        assert_eq!(quoted("a:9092,b:9092"), "a:9092,b:9092");
        assert_eq!(quoted("$HOME"), "'$HOME'");
    }
}
