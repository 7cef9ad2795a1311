//! Commands for Kafka's own tools, and changes for the tools that own a topic, ready to paste.

use std::borrow::Cow;

use crate::model::capacity::CapacityPolicy;
use crate::model::disk::Limit;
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
pub fn is_legal(topic: &str) -> bool {
    !topic.is_empty() && topic.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

/// Those of the two limits that are given.
fn retention_settings(limit: Limit) -> impl Iterator<Item = (&'static str, i64)> {
    // Kafka reads both as signed numbers.
    let millis = limit.seconds.map(|seconds| ("retention.ms", (seconds * 1e3).ceil() as i64));
    let bytes =
        limit.bytes.map(|bytes| ("retention.bytes", i64::try_from(bytes).unwrap_or(i64::MAX)));
    millis.into_iter().chain(bytes)
}

pub fn set_retention(flags: &str, topic: &str, limit: Limit) -> Option<String> {
    let settings = retention_settings(limit).map(|(key, value)| format!("{key}={value}"));
    let settings = settings.collect::<Vec<_>>().join(",");
    (is_legal(topic) && !settings.is_empty()).then(|| {
        format!("kafka-configs.sh {flags} --alter --topic={topic} --add-config {settings}")
    })
}

pub fn retention_change(manager: Manager, topic: &str, limit: Limit) -> String {
    let settings = retention_settings(limit);
    match manager {
        Manager::Strimzi => {
            let lines: String =
                settings.map(|(key, value)| format!("\n    {key}: {value}")).collect();
            format!("# In the KafkaTopic resource for {topic}\nspec:\n  config:{lines}")
        }
        Manager::Terraform => {
            let lines: String =
                settings.map(|(key, value)| format!("\n\"{key}\" = \"{value}\"")).collect();
            format!("# In the config of the kafka_topic resource for {topic}{lines}")
        }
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
