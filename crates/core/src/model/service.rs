//! The services and distributions that speak Kafka's protocol, and how each differs from Apache Kafka.

use serde::{Deserialize, Serialize};

use super::units::BytesPerSecond;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Service {
    Msk,
    MskExpress,
    MskServerless,
    ConfluentCloud,
    Strimzi,
    Redpanda,
    Aiven,
    EventHubs,
    #[serde(rename = "warpstream")]
    #[strum(serialize = "warpstream")]
    WarpStream,
}

/// A key of `[capacity]` to which a service gives another default.
pub struct ServiceBudget {
    pub key: &'static str,
    pub value: u64,
    /// Whose limit that is, since it differs between a service's sizes.
    pub of: &'static str,
}

impl Service {
    pub fn title(self) -> &'static str {
        match self {
            Service::Msk => "Amazon MSK",
            Service::MskExpress => "MSK Express",
            Service::MskServerless => "MSK Serverless",
            Service::ConfluentCloud => "Confluent Cloud",
            Service::Strimzi => "Strimzi",
            Service::Redpanda => "Redpanda",
            Service::Aiven => "Aiven",
            Service::EventHubs => "Event Hubs",
            Service::WarpStream => "WarpStream",
        }
    }

    /// The brokers that it names are not the user's to count, size or repair.
    pub fn hides_brokers(self) -> bool {
        use Service::*;
        matches!(self, MskServerless | ConfluentCloud | EventHubs | WarpStream)
    }

    /// It chooses leaders and moves replicas itself, and would undo or refuse a plan of ours.
    pub fn balances_itself(self) -> bool {
        self.hides_brokers()
            || matches!(self, Service::MskExpress | Service::Redpanda | Service::Aiven)
    }

    /// Redpanda writes to a majority, and lists every replica as in sync whatever its state.
    pub fn tells_in_sync_replicas(self) -> bool {
        !self.hides_brokers() && self != Service::Redpanda
    }

    /// Event Hubs keeps the offsets of a group without members, but leaves the group out of its listing.
    pub fn lists_empty_groups(self) -> bool {
        self != Service::EventHubs
    }

    pub fn budgets(self) -> Vec<ServiceBudget> {
        let budget = |key, value, of| ServiceBudget { key, value, of };
        match self {
            Service::Msk | Service::MskExpress => {
                vec![budget("broker_replicas", 1_000, "Amazon MSK's large and xlarge brokers")]
            }
            Service::MskServerless => vec![
                budget("cluster_partitions", 2_400, "an MSK Serverless cluster"),
                budget("compacted_partitions", 120, "an MSK Serverless cluster"),
            ],
            Service::ConfluentCloud => {
                vec![budget("cluster_partitions", 2_500, "a Standard cluster of Confluent Cloud")]
            }
            Service::Redpanda => vec![budget("core_replicas", 1_000, "one of Redpanda's cores")],
            Service::Strimzi | Service::Aiven | Service::EventHubs | Service::WarpStream => {
                Vec::new()
            }
        }
    }

    /// What one partition may take in, where the service throttles it.
    pub fn partition_write(self) -> Option<BytesPerSecond> {
        match self {
            Service::MskExpress => Some(BytesPerSecond(15e6)),
            Service::MskServerless => Some(BytesPerSecond(5e6)),
            _ => None,
        }
    }
}
