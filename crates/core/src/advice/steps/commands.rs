//! The commands of steps, for Kafka's own tools or a service's, and the changes for tools that own a topic.

use crate::advice::commands::tool_flags;
pub use crate::advice::commands::{is_legal, quoted};
use crate::model::Name;
use crate::model::client_id::STAND_IN;
use crate::model::facts::TopicFacts;
use crate::model::observation::TopicConfig;
use crate::model::policy::{Manager, Policy};
use crate::model::service::Service;
use crate::model::step::Until;
use crate::model::time::Seconds;

pub fn wait(until: &Until) -> Option<String> {
    Some(format!("partwise wait --until {}", quoted(&serde_json::to_string(until).ok()?)))
}

/// Where a group is to go on from.
#[derive(Debug, Clone, Copy)]
pub enum Position {
    Earliest,
    Latest,
}

/// A new topic with the settings of an old one, as far as they are known.
#[derive(Debug, Clone, Copy)]
pub struct NewTopic<'a> {
    pub name: &'a str,
    pub partitions: u32,
    pub like: &'a TopicFacts,
}

impl NewTopic<'_> {
    fn replicas(self) -> Option<usize> {
        self.like.layout.as_ref()?.iter().map(|partition| partition.replicas.len()).min()
    }

    fn settings(self) -> Vec<(&'static str, String)> {
        let Some(config) = self.like.config else { return Vec::new() };
        let TopicConfig { retention_seconds, retention_bytes, min_in_sync, .. } = config;
        let mut settings = Vec::new();
        if retention_seconds.is_none() && retention_bytes.is_none() {
            settings.push(("cleanup.policy", "compact".to_owned()));
        } else {
            let millis = retention_seconds.map_or(-1, |seconds| (seconds * 1e3) as i64);
            settings.push(("cleanup.policy", "compact,delete".to_owned()));
            settings.push(("retention.ms", millis.to_string()));
            settings.extend(retention_bytes.map(|bytes| ("retention.bytes", bytes.to_string())));
        }
        settings.extend(min_in_sync.map(|count| ("min.insync.replicas", count.to_string())));
        settings
    }
}

pub struct Tools {
    flags: String,
    service: Option<Service>,
}

impl Tools {
    pub fn new(policy: &Policy) -> Tools {
        Tools { flags: tool_flags(&policy.capacity), service: policy.service }
    }

    /// Grows the topics, which all have `from` partitions.
    pub fn grow(&self, topics: &[Name], from: u32, to: u32) -> String {
        let each = |command: &dyn Fn(&str) -> String| {
            topics.iter().map(|name| command(&quoted(name))).collect::<Vec<_>>().join(" && ")
        };
        match self.service {
            // rpk takes the number to add, so running it twice adds twice.
            Some(Service::Redpanda) => {
                each(&|name| format!("rpk topic add-partitions --num {} -- {name}", to - from))
            }
            Some(Service::EventHubs) => each(&|name| {
                format!(
                    "az eventhubs eventhub update --resource-group \"$RESOURCE_GROUP\" \
                     --namespace-name \"$NAMESPACE\" --name={name} --partition-count {to}"
                )
            }),
            _ => self.topics(&format!("--alter --topic {} --partitions {to}", pattern(topics))),
        }
    }

    /// Fails unless the topic exists.
    pub fn describe(&self, topic: &Name) -> String {
        self.topics(&format!("--describe --topic {}", pattern(std::slice::from_ref(topic))))
    }

    pub fn create(&self, topic: NewTopic) -> String {
        let mut flags =
            format!("--create --topic {} --partitions {}", topic.name, topic.partitions);
        flags.extend(topic.replicas().map(|count| format!(" --replication-factor {count}")));
        flags
            .extend(topic.settings().iter().map(|(key, value)| format!(" --config {key}={value}")));
        self.topics(&flags)
    }

    fn topics(&self, flags: &str) -> String {
        format!("kafka-topics.sh {} {flags}", self.flags)
    }

    /// This also serves a group on the streams protocol. The tool for those refuses a partition on which
    /// the group has no offset yet.
    pub fn set_offsets(
        &self,
        group: &str,
        topic: &str,
        partitions: &[u32],
        position: Position,
    ) -> String {
        let position = match position {
            Position::Earliest => "--to-earliest",
            Position::Latest => "--to-latest",
        };
        let partitions = partitions.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        format!(
            "kafka-consumer-groups.sh {} --reset-offsets --group {} --topic {} {position} --execute",
            self.flags,
            quoted(group),
            quoted(&format!("{topic}:{partitions}"))
        )
    }

    /// Starts members in the background that commit nothing, and leave after so many seconds.
    pub fn stand_ins(&self, count: u32, group: &str, topic: &str, seconds: Seconds) -> String {
        // Every release takes this tool's old flags for the file and for a property.
        let flags = self.flags.replace(" --command-config ", " --consumer.config ");
        let one = format!(
            "timeout {seconds:.0} kafka-console-consumer.sh {flags} --group {} --topic {} \
             --consumer-property enable.auto.commit=false --consumer-property client.id={STAND_IN} \
             > /dev/null 2>&1 &",
            quoted(group),
            quoted(topic)
        );
        if count == 1 { one } else { format!("for _ in $(seq {count}); do {one} done") }
    }

    /// Deletes these internal topics alone, and moves no offset. Without the list, the tool would also
    /// delete those of any application whose id begins with this one's.
    pub fn reset_streams(&self, application: &str, topics: &[Name]) -> String {
        // Every release takes this tool's old flag for the file.
        let flags = self.flags.replace(" --command-config ", " --config-file ");
        let topics = topics.iter().map(Name::as_str).collect::<Vec<_>>().join(",");
        format!(
            "kafka-streams-application-reset.sh {flags} --application-id {} --internal-topics {}",
            quoted(application),
            quoted(&topics)
        )
    }
}

/// `--topic` is a regular expression: unescaped, `orders.eu` would grow `orders-eu` as well.
fn pattern(topics: &[Name]) -> String {
    let escaped: Vec<String> = topics.iter().map(|name| name.replace('.', r"\.")).collect();
    quoted(&escaped.join("|")).into_owned()
}

pub fn growth_change(manager: Manager, topic: &str, partitions: u32) -> String {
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

pub fn creation_change(manager: Manager, old: &str, new: NewTopic) -> String {
    let NewTopic { name, partitions, .. } = new;
    match manager {
        Manager::Strimzi => format!(
            "# In a copy of the KafkaTopic resource for {old}, under a name of its own\n\
             spec:\n  topicName: {name}\n  partitions: {partitions}"
        ),
        Manager::Terraform => format!(
            "# In a copy of the kafka_topic resource for {old} (confluent_kafka_topic: topic_name, \
             partitions_count)\nname       = \"{name}\"\npartitions = {partitions}"
        ),
    }
}
