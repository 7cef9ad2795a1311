//! The defaults that `kafka.service` changes.

use partwise_core::model::policy::{Manager, TopicRule};
use partwise_core::model::service::Service;

use super::layers::Layers;

pub fn add_budget(layers: &mut Layers, service: Service) {
    for budget in service.budgets() {
        layers.set_default("capacity", budget.key, &budget.value.to_string(), "kafka.service");
    }
}

/// A service may limit a partition's bandwidth. Under Strimzi, its operator owns every topic that no rule gives another owner.
pub fn topic_rules(mut rules: Vec<TopicRule>, service: Option<Service>) -> Vec<TopicRule> {
    if service == Some(Service::Strimzi) {
        let managed_by = Some(Manager::Strimzi);
        rules.push(TopicRule { pattern: ".*".parse().ok(), managed_by, ..TopicRule::default() });
    }
    if let partition_write @ Some(_) = service.and_then(Service::partition_write) {
        let pattern = ".*".parse().ok();
        rules.push(TopicRule { pattern, partition_write, ..TopicRule::default() });
    }
    rules
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;
    use crate::config::{Config, Flag, Sources, load};

    fn config(settings: &[(&'static str, &str)]) -> Result<Config, String> {
        let flags =
            settings.iter().map(|&(key, value)| Flag { name: key, key, value: value.into() });
        load(&Sources { flags: flags.collect(), ..Sources::default() }).map_err(|error| error.0)
    }

    #[test]
    fn a_service_gives_its_budget_unless_the_user_has() {
        let replicas = |settings| config(settings).unwrap().capacity.broker_replicas;
        assert_eq!(replicas(&[("kafka.service", "msk")]), 1_000);
        assert_eq!(
            replicas(&[("kafka.service", "msk"), ("capacity.broker_replicas", "4000")]),
            4_000
        );
        for service in Service::VARIANTS {
            let config = config(&[("kafka.service", service.into_str())]).unwrap();
            assert_eq!(config.policy().service, Some(*service));
            assert_eq!(
                config.capacity != Config::default().capacity,
                !service.budgets().is_empty()
            );
        }
        assert!(config(&[("kafka.service", "eventhubs")]).unwrap_err().contains("event_hubs"));
    }

    #[test]
    fn a_service_that_throttles_partitions_gives_every_topic_its_limit() {
        let policy = config(&[("kafka.service", "msk_serverless")]).unwrap().policy();
        assert_eq!(policy.topic("any").partition_write.map(|limit| limit.0), Some(5e6));
    }

    #[test]
    fn strimzi_owns_the_topics_that_nothing_else_does() {
        let rule = |name: &str, managed_by| TopicRule {
            pattern: name.parse().ok(),
            managed_by,
            ..TopicRule::default()
        };
        let mut config = config(&[("kafka.service", "strimzi")]).unwrap();
        config.topics = vec![rule("a", Some(Manager::Terraform)), rule("b", None)];
        let owners = ["a", "b", "c"].map(|name| config.policy().topic(name).managed_by.unwrap());
        assert_eq!(owners, [Manager::Terraform, Manager::Strimzi, Manager::Strimzi]);
    }
}
