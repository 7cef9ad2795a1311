//! The `[capacity]` section of the config.

use std::time::Duration;

use serde::Deserialize;
use smart_default::SmartDefault;

use crate::model::pattern::Pattern;
use crate::model::time::{DAY, typed_duration};
use crate::model::units::{Bytes, BytesPerSecond};

/// The `[capacity]` section.
#[derive(Debug, Clone, PartialEq, Deserialize, SmartDefault)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct CapacityPolicy {
    /// The most replicas that one broker should hold.
    /// The default is the top of what Amazon MSK advises for its standard sizes.
    #[default(4_000)]
    pub broker_replicas: u64,
    /// The most replicas that the whole cluster should hold.
    /// The default is fifty brokers at their budget: past it, the controller's recovery time needs testing.
    #[default(200_000)]
    pub cluster_replicas: u64,
    /// The most partitions that it may hold, where a service limits those.
    pub cluster_partitions: Option<u64>,
    /// The same for compacted topics alone.
    pub compacted_partitions: Option<u64>,
    /// The cores of one broker. With `core_replicas`, they lower its budget.
    pub broker_cores: Option<u32>,
    /// By default, a broker of 16 cores gets the usual budget, and one of 4 a quarter of it.
    #[default(250)]
    pub core_replicas: u64,
    /// What one broker can take in, replication included.
    pub broker_bandwidth: Option<BytesPerSecond>,
    /// The disk that one broker may fill.
    pub broker_disk: Option<Bytes>,
    /// A topic that will be under-partitioned within this time gets an action.
    /// The default leaves four weekly reviews in which to agree on a change that can't be undone.
    #[serde(deserialize_with = "typed_duration")]
    #[default(Duration::from_secs_f64(30.0 * DAY))]
    pub plan_ahead: Duration,
    /// A group that will lose data within this time gets a finding.
    #[serde(deserialize_with = "typed_duration")]
    #[default(Duration::from_secs_f64(DAY))]
    pub retention_warning: Duration,
    /// The brokers' `offsets.retention.minutes`: how long a group without members keeps its offsets.
    #[serde(deserialize_with = "typed_duration")]
    #[default(Duration::from_secs_f64(7.0 * DAY))]
    pub offsets_retention: Duration,
    /// What every topic's name should match.
    pub topic_names: Option<Pattern>,
    /// So many tiny topics with like names are a swarm.
    /// The default is more than a team names by hand.
    #[default(50)]
    pub swarm_topics: usize,
    /// The `--bootstrap-server` of printed commands, if not the address that partwise uses.
    pub command_bootstrap_server: Option<String>,
    /// The `--command-config` of printed commands.
    pub command_config: Option<String>,
}

impl CapacityPolicy {
    /// Makes printed commands reach the cluster as partwise does, where the config does not say how.
    pub fn default_commands_to(&mut self, bootstrap_servers: &str, secured: bool) {
        self.command_bootstrap_server.get_or_insert_with(|| bootstrap_servers.to_owned());
        if secured {
            self.command_config.get_or_insert_with(|| "client.properties".to_owned());
        }
    }

    /// Refuses a budget of nothing, which no cluster could keep to.
    pub fn validate(&self) -> Result<(), String> {
        let counts = [
            ("broker_replicas", self.broker_replicas),
            ("cluster_replicas", self.cluster_replicas),
            ("compacted_partitions", self.compacted_partitions.unwrap_or(1)),
            ("cluster_partitions", self.cluster_partitions.unwrap_or(1)),
            ("broker_cores", self.broker_cores.map_or(1, u64::from)),
            ("core_replicas", self.core_replicas),
            ("swarm_topics", self.swarm_topics as u64),
        ];
        match counts.iter().find(|(_, count)| *count == 0) {
            Some((key, _)) => Err(format!("capacity.{key} is 0; it must be at least 1")),
            None => Ok(()),
        }
    }
}
