//! What to know before adding partitions: the dangers that no step can take away.

use crate::advice::assess::TopicAssessment;
use crate::model::Name;
use crate::model::service::Service;

#[derive(Debug, Clone)]
pub enum Danger<'a> {
    /// Not every tier of Event Hubs can add partitions.
    EventHubsTier,
    ProvisionalPeak,
    /// The config hides some groups, so the steps may leave a reader out.
    HiddenGroups,
    /// These applications lose their state.
    KafkaStreams {
        applications: Vec<&'a Name>,
    },
    Irreversible {
        replicas: Option<u64>,
    },
}

pub fn of_growing<'a>(topic: &TopicAssessment<'a>, to: u32) -> Vec<Danger<'a>> {
    let (demand, policy) = (topic.demand, topic.demand.context.policy);
    let added = u64::from(to.saturating_sub(demand.partitions()));
    let replicas = topic.replication.as_ref().map(|it| added * u64::from(it.factor));
    let dangers = [
        (policy.service == Some(Service::EventHubs)).then_some(Danger::EventHubsTier),
        demand.peak_is_provisional().then_some(Danger::ProvisionalPeak),
        policy.sampling.hides_groups().then_some(Danger::HiddenGroups),
        streams(topic),
        Some(Danger::Irreversible { replicas }),
    ];
    dangers.into_iter().flatten().collect()
}

fn streams<'a>(topic: &TopicAssessment<'a>) -> Option<Danger<'a>> {
    let streams = &topic.demand.context.streams;
    let groups = topic.live_groups().map(|group| group.name());
    let applications: Vec<&Name> =
        groups.filter(|name| streams.internal_topics(name).is_some()).collect();
    (!applications.is_empty()).then_some(Danger::KafkaStreams { applications })
}
